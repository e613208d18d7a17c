//! One line per failure, in the form that editors' error lists read.

use std::io::{self, Write};

use ecko_events::event::{Case, Event, Summary};
use ecko_events::text::{cut, first_line, one_line};

use crate::pretty;
use crate::reporter::{Reporter, is_aside};
use crate::terminal::Palette;

const MAX_STORY: usize = 600;

pub(crate) struct Short;

impl Reporter for Short {
    fn event(&mut self, out: &mut dyn Write, file: &str, event: &Event) -> io::Result<()> {
        match event {
            Event::Case(case) => write_failures(out, file, case),
            _ => Ok(()),
        }
    }

    fn finish(&mut self, out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
        writeln!(out, "{}", pretty::summary_line(summary, Palette::default()))
    }

    fn carries(&self, event: &Event) -> bool {
        !is_aside(event)
    }
}

pub(crate) fn write_failures(out: &mut dyn Write, file: &str, case: &Case) -> io::Result<()> {
    for failure in case.shown_failures() {
        let place = failure.place.as_ref().or(case.declared.place.as_ref());
        let (file, line, column) =
            place.map_or((file, 1, 1), |place| (&place.file, place.line, place.column));
        let (name, why) =
            (pretty::shown_name(&case.full_name()), one_line(first_line(&failure.message)));
        let story: String = failure.story().flat_map(|step| ["; ", step]).collect();
        let story = one_line(&cut(&story, MAX_STORY)).into_owned();
        writeln!(out, "{}:{line}:{column}: {name} - {why}{story}", one_line(file))?;
    }
    Ok(())
}
