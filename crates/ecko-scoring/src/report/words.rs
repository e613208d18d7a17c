//! The phrases that the text reports share. None is escaped yet.

use ecko_events::text::{counted, cut, first_line};

use crate::statistics::Interval;
use crate::verdict::{Comparison, Findings, Judged, Measure, Verdict};

/// How many rows a report names in one place.
const NAMED: usize = 10;
const ERRORS_SHOWN: usize = 3;

pub(super) const DRY_RUN: &str =
    "dry run: the mock made every answer up, so these scores mean nothing";

impl Measure {
    /// A share is in percent, or in points of it.
    fn figure(&self, value: f64) -> String {
        if self.is_share { format!("{:.1}", value * 100.0) } else { format!("{value:.3}") }
    }

    pub(super) fn level(&self, value: f64) -> String {
        self.figure(value) + if self.is_share { "%" } else { "" }
    }

    fn signed(&self, value: f64) -> String {
        format!("{}{}", if value < 0.0 { "-" } else { "+" }, self.figure(value.abs()))
    }

    pub(super) fn estimate(&self) -> String {
        self.level(self.mean) + &ends(self.interval, |end| self.figure(end))
    }

    pub(super) fn change(&self, comparison: &Comparison) -> String {
        self.signed(comparison.change) + &ends(comparison.interval, |end| self.signed(end))
    }

    pub(super) fn verdict(&self) -> String {
        let compared = self.comparison.as_ref().map(|comparison| match comparison.verdict {
            Verdict::Better => "better".to_owned(),
            Verdict::Worse => "worse".to_owned(),
            Verdict::Unclear => "no clear change".to_owned(),
        });
        let least = self.at_least.filter(|_| self.is_too_low());
        let low = least.map(|least| format!("below the {} required", self.level(least)));
        compared.into_iter().chain(low).collect::<Vec<_>>().join(", ")
    }

    /// Which rows moved, and what could have been seen.
    pub(super) fn remarks(&self) -> Vec<String> {
        let Some(Comparison { rows, fixed, broken, verdict, detectable, .. }) = &self.comparison
        else {
            return Vec::new();
        };
        let mut moved = format!("{} fixed, {} broken", fixed.len(), broken.len());
        if !broken.is_empty() {
            let more = if broken.len() > NAMED { " ..." } else { "" };
            moved += &format!(": {}{more}", broken[..broken.len().min(NAMED)].join(" "));
        }
        let rows = counted(*rows, "row");
        let reach = (*verdict == Verdict::Unclear).then(|| match detectable {
            Some(size) => {
                let unit = if self.is_share { " points" } else { "" };
                format!("{rows} can show a change of about {}{unit} or more", self.figure(*size))
            }
            None => format!("{rows}: too few, or too alike, to say what change would show"),
        });
        [moved].into_iter().chain(reach).collect()
    }
}

fn ends(interval: Option<Interval>, show: impl Fn(f64) -> String) -> String {
    interval.map(|[low, high]| format!(" ({} to {})", show(low), show(high))).unwrap_or_default()
}

impl Judged {
    pub(super) fn title(&self) -> String {
        let repeats = self.rows.first().map_or(1, |it| it.row.samples.len());
        let repeats = if repeats > 1 { format!(" x {repeats}") } else { String::new() };
        format!("{} ({}{repeats}, {})", self.name, counted(self.rows.len(), "row"), self.model)
    }

    pub(super) fn reference(&self) -> &str {
        self.compared_with.as_deref().map_or("baseline", |name| name.trim_start_matches("the "))
    }

    /// Errors, notes and usage.
    pub(super) fn remarks(&self) -> Vec<String> {
        let raised: Vec<_> =
            self.rows.iter().filter_map(|it| Some((&it.row.label, it.row.error()?))).collect();
        let mut lines = Vec::new();
        if !raised.is_empty() {
            lines.push(format!("{} raised an error, which scores 0", counted(raised.len(), "row")));
        }
        let shown = raised.iter().take(ERRORS_SHOWN);
        lines.extend(shown.map(|(row, error)| format!("{row}: {}", cut(first_line(error), 200))));
        lines.extend(self.notes.iter().cloned());
        let usage = [
            Some(counted(self.usage.calls, "call")),
            self.usage.tokens.map(|tokens| format!("{tokens} tokens")),
            self.usage.cost.map(|cost| format!("${cost:.4}")),
            Some(format!("median {:.1} s", self.median_seconds)),
        ];
        lines.push(usage.into_iter().flatten().collect::<Vec<_>>().join(", "));
        lines
    }
}

impl Findings {
    pub(super) fn conclusion(&self) -> String {
        let result = if self.passed { "passed" } else { "failed" };
        if self.mock { format!("{result} as a {DRY_RUN}") } else { result.to_owned() }
    }
}
