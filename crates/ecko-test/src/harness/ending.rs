//! What is left over when a file's code ends: tasks, and cases that it never got to.

use std::time::Duration;

use ecko_eval::{Error, Stop, Vm};
use regex::Regex;

use super::case::Case;
use super::session::Session;
use crate::event::{Detail, Failure};
use crate::protocol::Message;

/// How long tasks that are still at work at the end of the file get to finish.
const FILE_GRACE: Duration = Duration::from_millis(100);
/// How many tasks or cases are named before the rest are counted.
const MAX_NAMED: usize = 20;

impl Session {
    /// Waits for the tasks that are at work, reports their errors and cancels the rest. Says whether
    /// none was cut off.
    pub(super) fn end_tasks(&self, vm: &mut Vm, file: &Case, ended_well: bool) -> bool {
        vm.replace_deadline(None);
        self.send(&Message::Settling(FILE_GRACE));
        file.settle_tasks(FILE_GRACE, file);
        // A task may have exited, or used up a limit.
        if let Some(error) = vm.poll().err().filter(|_| ended_well) {
            file.blame(&error);
        }
        file.tasks().iter().for_each(|task| task.report_if_unawaited());
        vm.runtime().finish();
        true
    }

    /// Fails the file if a limit of the host has ended it. Its later cases were never declared, so
    /// their names are taken from its text.
    pub(super) fn report_unreached(&self, error: &Error) {
        if error.stop() != Some(Stop::Halted) && error.kind() != Some("limit") {
            return;
        }
        let text = match self.source() {
            Some((_, text)) => text.to_owned(),
            None => std::fs::read_to_string(self.path()).unwrap_or_default(),
        };
        let declaration = Regex::new(r#"(?m)^[^#\n]*?\.(?:case|each)\(\s*"([^"\n]*)""#);
        let later: String =
            text.split_inclusive('\n').skip(self.progress.lock().last_line).collect();
        let declaration = declaration.expect("the pattern is valid");
        let mut names = declaration.captures_iter(&later).map(|found| found[1].to_owned());
        let mut details: Vec<_> = (names.by_ref().take(MAX_NAMED))
            .map(|name| Detail::Note(format!("not reached: {name}")))
            .collect();
        if let more @ 1.. = names.count() {
            details.push(Detail::Note(format!("and {more} more")));
        }
        let message = format!("the rest of the file did not run: {}", error.message());
        self.fail_file(Failure { details, ..Failure::new(message) });
    }
}
