//! `--trace-lines`.

use std::collections::VecDeque;
use std::sync::Arc;

use ecko::Source;
use ecko_events::event::Detail;
use ecko_events::text;

const TRAIL_LINES: usize = 10;
const MAX_LINE: usize = 120;

/// The last lines that a case ran, with its tasks.
#[derive(Default)]
pub(crate) struct Trail(VecDeque<(Arc<Source>, usize)>);

impl Trail {
    pub fn push(&mut self, source: &Arc<Source>, line: usize) {
        if self.0.back().is_some_and(|last| Arc::ptr_eq(&last.0, source) && last.1 == line) {
            return;
        }
        if self.0.len() == TRAIL_LINES {
            self.0.pop_front();
        }
        self.0.push_back((source.clone(), line));
    }

    /// The lines as a failure shows them. A later failure shows only those run after this one.
    pub fn take(&mut self) -> Vec<Detail> {
        let place = |(source, line): &(Arc<Source>, usize)| format!("{}:{line}", source.name());
        let Some(width) = self.0.iter().map(|step| place(step).chars().count()).max() else {
            return Vec::new();
        };
        let lines = self.0.drain(..).map(|step| {
            let (source, line) = &step;
            let code = text::first_line(&source.text()[source.line_starts()[line - 1] as usize..]);
            format!("  {:width$}  {}", place(&step), text::cut(code.trim(), MAX_LINE))
        });
        ["last lines run:".to_owned()].into_iter().chain(lines).map(Detail::Note).collect()
    }
}
