//! What the outcomes of a run amount to. This is also the shape of the JSON report.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::baseline::Rows;
use crate::outcome::{AtLeast, Outcome, Row, Score, Scores, Totals};
use crate::statistics::{self, ALPHA, Interval};
use crate::suite::ONLY_SCORE;

#[derive(Serialize)]
pub(crate) struct Findings {
    pub version: u32,
    pub passed: bool,
    /// Whether it was a dry run.
    pub mock: bool,
    pub suites: Vec<Judged>,
}

/// One suite against one model.
#[derive(Serialize)]
pub(crate) struct Judged {
    pub file: String,
    pub name: String,
    pub model: String,
    pub complete: bool,
    /// `baseline`, or the first of several models.
    pub compared_with: Option<String>,
    pub scores: Vec<Measure>,
    /// Why it fails, apart from its scores.
    pub problems: Vec<String>,
    pub notes: Vec<String>,
    #[serde(flatten)]
    pub usage: Totals,
    pub median_seconds: f64,
    pub rows: Vec<JudgedRow>,
}

#[derive(Serialize)]
pub(crate) struct JudgedRow {
    #[serde(flatten)]
    pub row: Row,
    pub scores: Scores,
    /// Its scores in what the suite is compared with.
    pub before: Option<Scores>,
}

#[derive(Serialize)]
pub(crate) struct Measure {
    pub name: String,
    /// Whether it is made of bools.
    pub is_share: bool,
    pub rows: usize,
    pub mean: f64,
    pub interval: Option<Interval>,
    pub at_least: Option<f64>,
    pub comparison: Option<Comparison>,
}

/// Over the rows that both sides have.
#[derive(Serialize)]
pub(crate) struct Comparison {
    pub rows: usize,
    pub before: f64,
    pub change: f64,
    pub interval: Option<Interval>,
    /// Adjusted for the other comparisons of the run.
    pub p: f64,
    pub verdict: Verdict,
    pub detectable: Option<f64>,
    pub fixed: Vec<String>,
    pub broken: Vec<String>,
    #[serde(skip)]
    differences: Vec<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub(crate) enum Verdict {
    #[serde(rename = "better")]
    Better,
    #[serde(rename = "worse")]
    Worse,
    #[serde(rename = "no clear change")]
    Unclear,
}

impl Measure {
    pub fn is_too_low(&self) -> bool {
        // A mean that is the bar on paper may be a hair below it after rounding.
        self.at_least.is_some_and(|least| self.mean < least - 1e-12 * least.abs())
    }

    pub fn is_worse(&self) -> bool {
        self.comparison.as_ref().is_some_and(|it| it.verdict == Verdict::Worse)
    }
}

impl Judged {
    /// The start of each problem that a new baseline mends.
    pub const NOT_COMPARED: &str = "not compared";

    /// `reference` is what to compare with, and its name. A dry run is held to no bar.
    pub fn new(outcome: Outcome, reference: Option<(&str, &Rows)>, is_mock: bool) -> Judged {
        let Outcome { file, suite: name, model, at_least, rows } = outcome;
        let kinds = kinds_of_score(&rows);
        let complete = rows.iter().all(|row| row.unanswered().is_none());
        let reference = reference.filter(|_| complete && !is_mock);
        let mut usage = Totals::default();
        let samples = || rows.iter().flat_map(|row| &row.samples);
        samples().for_each(|sample| usage.add(sample.usage));
        let mut times: Vec<_> =
            samples().filter(|it| it.unanswered.is_none()).map(|it| it.seconds).collect();
        times.sort_by(f64::total_cmp);

        let judge = |row: Row| JudgedRow {
            scores: row.scores(kinds.keys()),
            before: reference.and_then(|(_, before)| before.get(&row.id).cloned()),
            row,
        };
        let rows: Vec<_> = rows.into_iter().map(judge).collect();
        let bar = |name: &String| match &at_least {
            AtLeast::Every(least) => Some(*least),
            AtLeast::ByName(all) => all.get(name).copied(),
        };
        let measures = kinds.iter().filter_map(|(name, is_share)| {
            measure(name, *is_share, bar(name).filter(|_| complete && !is_mock), &rows)
        });
        let mut judged = Judged {
            file,
            name,
            model,
            complete,
            compared_with: reference.map(|(name, _)| name.to_owned()),
            scores: measures.collect(),
            problems: Vec::new(),
            notes: Vec::new(),
            usage,
            median_seconds: times.get(times.len() / 2).copied().unwrap_or(0.0),
            rows,
        };
        judged.look_for_problems(&at_least, reference, is_mock);
        judged
    }

    /// Each of these would otherwise let a run pass that nothing had checked.
    fn look_for_problems(
        &mut self,
        at_least: &AtLeast,
        reference: Option<(&str, &Rows)>,
        is_mock: bool,
    ) {
        let all = self.rows.len();
        let unanswered: Vec<_> = self.rows.iter().filter_map(|it| it.row.unanswered()).collect();
        if let Some(why) = unanswered.first() {
            return self.problems.push(format!(
                "incomplete: {} of {all} rows have no score, since {why}; --resume asks only for the rest",
                unanswered.len()
            ));
        }
        if self.rows.iter().flat_map(|it| &it.row.samples).all(|sample| sample.error.is_some()) {
            // Made-up answers may well break every contract.
            return self
                .problems
                .extend((!is_mock).then(|| "every row raised an error".to_owned()));
        }
        let has = |name: &String| self.scores.iter().any(|score| score.name == *name);
        if let AtLeast::ByName(bars) = at_least {
            let unknown = bars.keys().filter(|name| !has(name));
            self.problems.extend(
                unknown.map(|name| format!("`at_least` names `{name}`, which no row gave")),
            );
        }
        if self.rows.iter().any(|it| it.row.error().is_some()) {
            let all = self.rows.iter().flat_map(|it| it.before.iter().flatten().chain(&it.scores));
            let negative: BTreeSet<_> = all.filter(|(_, it)| **it < 0.0).map(|it| it.0).collect();
            self.problems.extend(negative.iter().map(|name| {
                format!("a row that raises scores 0, which beats a negative `{name}`: catch the error, and score it")
            }));
        }
        let Some((other, before)) = reference else { return };
        let shared = self.rows.iter().filter(|it| it.before.is_some()).count();
        if shared > 0 && 2 * shared < before.len() {
            let (gone, had) = (before.len() - shared, before.len());
            self.problems.push(format!(
                "{}: {gone} of the {had} rows of {other} are gone; with `id:`, an edited row is still compared",
                Judged::NOT_COMPARED
            ));
        } else if shared < all.max(before.len()) {
            let (new, gone) = (all - shared, before.len() - shared);
            self.notes.push(format!("rows compared: {shared}; new: {new}; gone: {gone}"));
        }
        let names: BTreeSet<_> = before.values().flat_map(Scores::keys).collect();
        for name in names {
            let had = |it: &&JudgedRow| it.before.as_ref().is_some_and(|it| it.contains_key(name));
            let had: Vec<_> = self.rows.iter().filter(had).collect();
            let lost = had.iter().filter(|it| !it.scores.contains_key(name)).count();
            let what = format!("{lost} of {} rows no longer give `{name}`", had.len());
            // A score may apply only to some answers, so a few can come and go.
            if 2 * lost > had.len() {
                self.problems.push(format!("{}: {what}", Judged::NOT_COMPARED));
            } else if lost > 0 {
                self.notes.push(what);
            }
        }
        if self.scores.iter().all(|score| score.comparison.is_none()) {
            self.problems
                .push(format!("{}: no row and score is shared with {other}", Judged::NOT_COMPARED));
        }
    }

    pub fn scores_by_id(&self) -> Rows {
        self.rows.iter().map(|it| (it.row.id.clone(), it.scores.clone())).collect()
    }
}

/// The name of each score, and whether all its values are bools.
fn kinds_of_score(rows: &[Row]) -> BTreeMap<String, bool> {
    let mut kinds = BTreeMap::new();
    for (name, score) in rows.iter().flat_map(|row| &row.samples).flat_map(|it| &it.scores) {
        *kinds.entry(name.clone()).or_insert(true) &= matches!(score, Score::Bool(_));
    }
    if kinds.is_empty() {
        kinds.insert(ONLY_SCORE.to_owned(), true);
    }
    kinds
}

fn measure(
    name: &str,
    is_share: bool,
    at_least: Option<f64>,
    rows: &[JudgedRow],
) -> Option<Measure> {
    let values: Vec<f64> = rows.iter().filter_map(|row| row.scores.get(name).copied()).collect();
    values.first()?;
    Some(Measure {
        name: name.to_owned(),
        is_share,
        rows: values.len(),
        mean: statistics::mean(&values),
        interval: if is_share {
            Some(statistics::wilson(&values))
        } else {
            statistics::student(&values)
        },
        at_least,
        comparison: compare(name, rows),
    })
}

fn compare(name: &str, rows: &[JudgedRow]) -> Option<Comparison> {
    let pair = |it: &JudgedRow| Some((*it.before.as_ref()?.get(name)?, *it.scores.get(name)?));
    let mut paired: Vec<_> = rows.iter().filter_map(|it| Some((&it.row, pair(it)?))).collect();
    paired.first()?;
    // So that the order of the rows cannot sway a sampled test.
    paired.sort_by_key(|(row, _)| &row.id);
    // Reading a baseline's digits may be off in the last place, which is no change.
    let difference = |(before, now): (f64, f64)| {
        if (now - before).abs() <= 1e-12 * now.abs() { 0.0 } else { now - before }
    };
    let differences: Vec<f64> = paired.iter().map(|(_, pair)| difference(*pair)).collect();
    let moved = |sign: f64| {
        let moved =
            rows.iter().filter(|it| pair(it).is_some_and(|pair| difference(pair) * sign > 0.0));
        moved.map(|it| it.row.label.clone()).collect()
    };
    Some(Comparison {
        rows: paired.len(),
        before: statistics::mean(
            &paired.iter().map(|(_, (before, _))| *before).collect::<Vec<_>>(),
        ),
        change: statistics::mean(&differences),
        interval: statistics::student(&differences),
        p: statistics::sign_flip(&differences),
        verdict: Verdict::Unclear,
        detectable: None,
        fixed: moved(1.0),
        broken: moved(-1.0),
        differences,
    })
}

impl Findings {
    /// Gives the verdicts, which depend on how many comparisons the run makes. With `accepts_worse`
    /// the scores are about to become the baseline.
    pub fn new(mut suites: Vec<Judged>, mock: bool, accepts_worse: bool) -> Findings {
        let measures = suites.iter_mut().flat_map(|suite| &mut suite.scores);
        let mut compared: Vec<_> =
            measures.filter_map(|it| Some((it.is_share, it.comparison.as_mut()?))).collect();
        let adjusted = statistics::holm(&compared.iter().map(|(_, it)| it.p).collect::<Vec<_>>());
        let alpha = ALPHA / compared.len() as f64;
        for ((is_share, comparison), p) in compared.iter_mut().zip(adjusted) {
            comparison.p = p;
            if p > ALPHA {
                comparison.detectable =
                    statistics::detectable(&comparison.differences, *is_share, alpha);
            } else {
                comparison.verdict =
                    if comparison.change > 0.0 { Verdict::Better } else { Verdict::Worse };
            }
        }
        let fails = |score: &Measure| score.is_too_low() || score.is_worse() && !accepts_worse;
        let passed = suites.iter().all(|it| it.problems.is_empty() && !it.scores.iter().any(fails));
        Findings { version: 1, passed, mock, suites }
    }
}
