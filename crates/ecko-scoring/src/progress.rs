//! The line that shows a terminal how far a suite has got.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use ecko_events::text;

use crate::outcome::{Sample, Score, Totals};

const WIDTH: usize = 20;
const EVERY: Duration = Duration::from_millis(100);

pub(crate) struct Progress {
    /// `None` if nobody is looking.
    name: Option<String>,
    all: usize,
    done: usize,
    /// The sum and count of each sample's first score.
    scored: (f64, usize),
    shown_at: Option<Instant>,
}

impl Progress {
    pub fn new(suite: &str, all: usize) -> Progress {
        let name = std::io::stderr()
            .is_terminal()
            .then(|| text::one_line(suite).chars().take(16).collect());
        Progress { name, all, done: 0, scored: (0.0, 0), shown_at: None }
    }

    pub fn add(&mut self, sample: &Sample, paid: Totals) {
        let Some(name) = &self.name else { return };
        self.done += 1;
        if sample.unanswered.is_none() {
            self.scored.1 += 1;
            self.scored.0 += match sample.scores.values().next() {
                Some(Score::Bool(truth)) => f64::from(*truth),
                Some(Score::Number(number)) => *number,
                None => 0.0,
            };
        }
        if self.shown_at.is_some_and(|at| at.elapsed() < EVERY) {
            return;
        }
        self.shown_at = Some(Instant::now());
        let Progress { all, done, scored: (sum, count), .. } = self;
        let (bar, score) = ("#".repeat(*done * WIDTH / *all), *sum / (*count).max(1) as f64);
        let spent = paid
            .cost
            .map_or_else(|| text::counted(paid.calls, "call"), |cost| format!("${cost:.2}"));
        _ = write!(
            std::io::stderr(),
            "\r\x1b[K{name} [{bar:WIDTH$}] {done}/{all}  score {score:.3}  {spent}"
        );
    }

    pub fn erase(&self) {
        self.shown_at.inspect(|_| _ = write!(std::io::stderr(), "\r\x1b[K"));
    }
}
