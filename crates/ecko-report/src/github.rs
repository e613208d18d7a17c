//! The pretty report on GitHub Actions, followed by an annotation for each failure.

use std::env;
use std::io::{self, Write};
use std::path::PathBuf;

use ecko_events::event::{Case, Event, Status, Summary};
use ecko_events::text;

use crate::pretty::{self, Pretty};
use crate::reporter::{Covered, Reporter};
use crate::spool::Spool;

const MAX_MESSAGE: usize = 4000;

pub(crate) struct Github {
    pretty: Pretty,
    /// Until this is printed again, nothing that a test prints is taken for a command.
    token: String,
    /// The working directory below the checkout, to which annotations' paths are relative.
    directory: PathBuf,
    annotations: Spool,
}

impl Github {
    pub fn new(pretty: Pretty) -> Github {
        let below_checkout = || {
            let checkout = env::var_os("GITHUB_WORKSPACE")?;
            Some(env::current_dir().ok()?.strip_prefix(checkout).ok()?.to_owned())
        };
        Github {
            pretty,
            token: format!("{:032x}", fastrand::u128(..)),
            directory: below_checkout().unwrap_or_default(),
            annotations: Spool::new(),
        }
    }

    fn annotate(&mut self, file: &str, case: &Case) -> io::Result<()> {
        let (file, line) = case.place().map_or((file, 1), |place| (&place.file, place.line));
        let file = property(&text::of_path(&self.directory.join(file)));
        let title = property(&pretty::shown_name(&case.full_name()));
        let message = data(&text::cut(&case.explanation(), MAX_MESSAGE));
        writeln!(self.annotations.0, "::error file={file},line={line},title={title}::{message}")
    }
}

impl Reporter for Github {
    fn start(&mut self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "::stop-commands::{}", self.token)
    }

    fn event(&mut self, out: &mut dyn Write, file: &str, event: &Event) -> io::Result<()> {
        if let Event::Case(case) = event
            && case.status == Status::Failed
        {
            self.annotate(file, case)?;
        }
        // Stderr comes this way too: GitHub reads the two apart, and might see it after the token.
        self.pretty.event(out, file, event)
    }

    fn coverage(&mut self, out: &mut dyn Write, files: &[Covered]) -> io::Result<()> {
        self.pretty.coverage(out, files)
    }

    fn finish(&mut self, out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
        self.pretty.finish(out, summary)?;
        writeln!(out, "::{}::", self.token)?;
        self.annotations.empty_into(out)
    }
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
