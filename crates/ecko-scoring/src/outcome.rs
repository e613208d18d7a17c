//! What came of running a suite's rows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A row's scores by name, each the mean over its repeats.
pub(crate) type Scores = BTreeMap<String, f64>;

/// One call of a suite's function.
#[derive(Default, Serialize)]
pub(crate) struct Sample {
    pub scores: BTreeMap<String, Score>,
    /// What the function raised. It then scores 0.
    pub error: Option<String>,
    /// Why a request got no reply. It then has no score.
    pub unanswered: Option<String>,
    pub shown: Vec<String>,
    pub turns: Vec<Turn>,
    #[serde(flatten)]
    pub usage: Totals,
    pub seconds: f64,
}

#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
pub(crate) enum Score {
    Bool(bool),
    Number(f64),
}

#[derive(Serialize)]
pub(crate) struct Turn {
    pub role: ecko_ai::Role,
    pub content: String,
}

/// What some requests used. A figure is unknown if it is for any one of them.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub calls: usize,
    pub tokens: Option<u64>,
    pub cost: Option<f64>,
}

impl Default for Totals {
    fn default() -> Totals {
        Totals { calls: 0, tokens: Some(0), cost: Some(0.0) }
    }
}

impl Totals {
    pub fn add(&mut self, more: Totals) {
        self.calls += more.calls;
        self.tokens = self.tokens.zip(more.tokens).map(|(sum, more)| sum.saturating_add(more));
        self.cost = self.cost.zip(more.cost).map(|(sum, more)| sum + more);
    }
}

#[derive(Serialize)]
pub(crate) struct Row {
    pub id: String,
    /// What reports call it.
    pub label: String,
    pub input: String,
    pub samples: Vec<Sample>,
}

impl Row {
    pub fn unanswered(&self) -> Option<&str> {
        self.samples.iter().find_map(|sample| sample.unanswered.as_deref())
    }

    pub fn error(&self) -> Option<&str> {
        self.samples
            .iter()
            .find_map(|sample| sample.error.as_deref())
            .filter(|_| self.unanswered().is_none())
    }

    /// Its mean for each of `names` that it has. A sample that raised has 0 for all.
    pub fn scores<'a>(&self, names: impl Iterator<Item = &'a String>) -> Scores {
        let mean = |name: &String| {
            let value = |sample: &Sample| match sample.scores.get(name) {
                Some(Score::Bool(truth)) => Some(f64::from(*truth)),
                Some(Score::Number(number)) => Some(*number),
                None => sample.error.as_ref().map(|_| 0.0),
            };
            let values: Vec<_> = self.samples.iter().filter_map(value).collect();
            (!values.is_empty()).then(|| (name.clone(), crate::statistics::mean(&values)))
        };
        names.filter(|_| self.unanswered().is_none()).filter_map(mean).collect()
    }
}

/// One suite, run against one model.
pub(crate) struct Outcome {
    pub file: String,
    pub suite: String,
    pub model: String,
    pub at_least: AtLeast,
    pub rows: Vec<Row>,
}

/// The lowest means that pass.
#[derive(Clone)]
pub(crate) enum AtLeast {
    Every(f64),
    ByName(Scores),
}
