//! Checks what a file has declared, and reads what its functions give.

use std::collections::{BTreeMap, HashMap};

use ecko_eval::{Error, Result, Value, Vm};
use ecko_stdlib::evals::Suite;

use crate::journal::hash;
use crate::outcome::{AtLeast, Score};

/// The name of a score that is not in a map.
pub(crate) const ONLY_SCORE: &str = "score";

/// A suite that is fit to run.
pub(crate) struct Checked {
    pub declared: Suite,
    pub ids: Vec<String>,
    pub at_least: AtLeast,
}

pub(crate) fn check(vm: &mut Vm, suites: Vec<Suite>) -> Result<Vec<Checked>> {
    let mut checked: Vec<Checked> = Vec::new();
    for suite in suites {
        let fault = |problem: &str| Error::bug(format!("the suite '{}' {problem}", suite.name));
        if checked.iter().any(|earlier| earlier.declared.name == suite.name) {
            return Err(fault("is declared twice"));
        }
        if suite.rows.is_empty() {
            return Err(fault("has no rows"));
        }
        if suite.repeats == Some(0) {
            return Err(fault("has `repeats: 0`"));
        }
        let at_least = read_at_least(suite.at_least.as_deref())
            .ok_or_else(|| fault("needs a number, or a map of numbers, as `at_least`"))?;
        let ids =
            suite.rows.iter().map(|row| id_of(vm, &suite, row)).collect::<Result<Vec<_>>>()?;
        let mut seen = HashMap::new();
        for (id, second) in ids.iter().zip(1..) {
            let Some(first) = seen.insert(id, second) else { continue };
            return Err(match suite.id {
                Some(_) => fault(&format!("has the id '{id}' in rows {first} and {second}")),
                None => fault(&format!("has rows {first} and {second} alike"))
                    .hint("remove one, or tell them apart with `id:`"),
            });
        }
        checked.push(Checked { declared: suite, ids, at_least });
    }
    Ok(checked)
}

fn id_of(vm: &mut Vm, suite: &Suite, row: &Value) -> Result<String> {
    let Some(function) = &suite.id else { return Ok(hash(&row.inspect())[..16].to_owned()) };
    match vm.call(function, [row.clone()])? {
        id @ (Value::Str(_) | Value::Int(_)) => Ok(id.to_string()),
        other => Err(Error::bug(format!(
            "an id in the suite '{}' must be a string or an int, got {}",
            suite.name,
            other.brief()
        ))),
    }
}

fn number(value: &Value) -> Option<f64> {
    let is_number = matches!(value, Value::Int(_) | Value::Float(_) | Value::Decimal(_));
    is_number.then(|| value.to_string().parse().ok())?.filter(|number: &f64| number.is_finite())
}

fn read_at_least(given: Option<&Value>) -> Option<AtLeast> {
    match given {
        None | Some(Value::Null) => Some(AtLeast::ByName(BTreeMap::new())),
        Some(Value::Map(all)) => {
            let pairs = all.iter().map(|(name, least)| Some((name.to_string(), number(least)?)));
            pairs.collect::<Option<_>>().map(AtLeast::ByName)
        }
        Some(least) => number(least).map(AtLeast::Every),
    }
}

/// The scores in what a suite's function gave, or what is wrong with it.
pub(crate) fn read_scores(value: &Value) -> Result<BTreeMap<String, Score>, String> {
    let score = |name: &str, value: &Value| {
        let score = value.as_bool().map(Score::Bool).or_else(|| number(value).map(Score::Number));
        let wrong =
            || format!("the score `{name}` must be a bool or a number, got {}", value.brief());
        Ok((name.to_owned(), score.ok_or_else(wrong)?))
    };
    match value {
        Value::Map(all) if !all.is_empty() => {
            all.iter().map(|(name, it)| score(name, it)).collect()
        }
        _ => [score(ONLY_SCORE, value)].into_iter().collect(),
    }
}
