//! The run of one file, from its first line to the message that it is finished.

use std::sync::Arc;
use std::time::Duration;

use ecko_events::event::{Declaration, Detail, Failure, Status};
use ecko_events::protocol::Message;
use ecko_events::text::counted;
use regex::Regex;

use crate::case::Case;
use crate::door::{Error, Result, Stop, Value, Vm};
use crate::doubles::{self, Recordings};
use crate::progress::Position;
use crate::session::Session;

/// How long tasks that are still at work at the end of the file get to finish.
const FILE_GRACE: Duration = Duration::from_secs(2);
/// How long cancelled tasks get for their `finally` blocks.
const CLEAN_UP_GRACE: Duration = Duration::from_secs(1);
/// How many tasks or cases are named before the rest are counted.
const MAX_NAMED: usize = 20;

impl Session {
    /// Runs the file, whose code `top_level` evaluates, and all that follows its last line.
    pub fn run(self: &Arc<Session>, vm: &mut Vm, top_level: impl FnOnce(&mut Vm) -> Result<Value>) {
        let file =
            Case::new(self.clone(), Declaration::top_level(), Vec::new(), Position::NONE, None);
        vm.runtime().set_state(file.clone());
        doubles::install(vm);
        self.begin_snapshots();
        self.lab.iter().for_each(|lab| lab.start_counting(vm.runtime()));
        let result = file.enter(vm, |vm| {
            self.start_stretch(vm);
            let result = top_level(vm).and_then(|_| vm.poll());
            self.leave_scope(vm, result)
        });
        if let Err(error) = &result {
            file.blame(error);
            self.report_unreached(error);
        }
        let tasks_ended = self.end_tasks(vm, &file, result.is_ok());

        let skipped = file.take_skip();
        let whole = (result.is_ok() || skipped.is_some()) && !self.progress.lock().left_out;
        if result.is_err() && skipped.is_none() {
            self.send(&Message::CutShort);
        }
        if let Some(reason) = skipped {
            self.note(Status::Skipped);
            // The cases that it never declared are not known to match a selection.
            if self.selection.is_everything() && !self.settings.only_lists {
                self.send(&Message::FileSkipped(reason));
            }
        }
        for saved in self.attachments.get::<Recordings>().save(whole) {
            match saved {
                Ok(notice) => self.send(&Message::Notice(notice)),
                Err(message) => self.fail_file(Failure::new(message)),
            }
        }
        let is_spotless = tasks_ended && !self.is_blemished();
        let saw_every_case = result.is_ok() && !self.progress.lock().cut_short;
        self.end_snapshots(saw_every_case, whole && self.selection.is_everything() && is_spotless);
        if let vanished @ [_, ..] = &self.selection.vanished()[..]
            && result.is_ok()
        {
            self.send(&Message::Vanished(vanished.to_vec()));
        }
        self.send(&Message::Finished { whole });
    }

    /// Waits for the tasks that are at work, reports their errors and cancels the rest. Says whether
    /// none was cut off.
    fn end_tasks(&self, vm: &mut Vm, file: &Case, ended_well: bool) -> bool {
        vm.replace_deadline(None);
        self.send(&Message::Settling(FILE_GRACE + CLEAN_UP_GRACE));
        let unfinished = vm.runtime().settle_tasks(FILE_GRACE);
        // A task may have exited, or used up a limit.
        if let Some(error) = vm.poll().err().filter(|_| ended_well) {
            file.blame(&error);
        }
        file.report_unawaited();
        for task in unfinished.iter().take(MAX_NAMED) {
            self.name_unfinished(task.name(), "started", task.site());
        }
        if unfinished.len() > MAX_NAMED {
            let more = counted(unfinished.len() - MAX_NAMED, "more task");
            self.send(&Message::Notice(format!("{more} had not finished")));
        }
        vm.runtime().cancel_tasks(CLEAN_UP_GRACE);
        vm.runtime().finish();
        unfinished.is_empty()
    }

    /// Fails the file if a limit of the host has ended it. Its later cases were never declared, so
    /// their names are taken from its text.
    fn report_unreached(&self, error: &Error) {
        if error.stop() != Some(Stop::Halted) && error.genuine_kind() != Some("limit") {
            return;
        }
        let text = match self.source() {
            Some((_, text)) => text.to_owned(),
            None => std::fs::read_to_string(self.path()).unwrap_or_default(),
        };
        let declaration =
            Regex::new(r#"(?m)^[^#\n]*?\.(?:case|each|property|explore)\(\s*"([^"\n]*)""#);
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
