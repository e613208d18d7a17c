//! What could be reached in a file, in the terms in which a test process reports what was.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use ecko::Source;
use ecko_events::observation::Mark;

use crate::door::{self, Point};

/// The marks in one file, each behind its line.
pub struct Outline {
    /// Where each statement, arm or function body starts.
    pub starts: Vec<(usize, Mark)>,
    /// Each `if` and `match`, with the start of each way through it.
    pub decisions: Vec<(usize, Vec<Mark>)>,
    /// Each named function, under a name that no other in the file has.
    pub functions: Vec<(usize, String, Mark)>,
}

impl Outline {
    /// Reads the file at `path`. An error says why it has no outline.
    pub fn of(path: &Path) -> Result<Outline, String> {
        let bytes = fs::read(path).map_err(|error| error.to_string())?;
        let source = Source::decode("it", &bytes).map_err(|error| error.message)?;
        let (file, errors) = ecko_syntax::parse(&source, ecko_syntax::DEFAULT_MAX_DEPTH);
        if let Some(error) = errors.first() {
            let line = error.location.as_ref().map_or(1, |location| location.line());
            return Err(format!("syntax error on line {line}"));
        }
        let door::Outline { starts, decisions, functions, .. } = door::Outline::of(&file);
        let starts =
            starts.into_iter().map(|span| (source.line(span.start), mark(Point::Start(span))));
        let decisions = (decisions.into_iter())
            .map(|(span, ways)| (source.line(span.start), ways.into_iter().map(mark).collect()));
        let mut names = HashSet::new();
        let functions = functions.into_iter().map(|(span, entry)| {
            let (line, name) = (source.line(span.start), source.slice(span));
            let name = match names.insert(name) {
                true => name.to_owned(),
                false => format!("{name}:{line}:{}", source.column(span.start)),
            };
            (line, name, mark(entry))
        });
        Ok(Outline {
            starts: starts.collect(),
            decisions: decisions.collect(),
            functions: functions.collect(),
        })
    }
}

pub(crate) fn mark(point: Point) -> Mark {
    let (Point::Start(span) | Point::Bypass(span)) = point;
    Mark { start: span.start, end: span.end, is_bypass: matches!(point, Point::Bypass(_)) }
}
