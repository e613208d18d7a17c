//! How a command ends: its exit status, and a word on stderr.

use std::io::{self, ErrorKind};

use ecko_events::event::Summary;
use ecko_report::Share;

use crate::options::{Options, Rerun};
use crate::runner::Interrupt;
use crate::stderr::say;

pub(crate) const PASSED: u8 = 0;
pub(crate) const FAILED: u8 = 1;
pub(crate) const WRONG_CALL: u8 = 2;

/// The exit status for a run, with a word on why if its report does not say. `is_spare_shard` is
/// asked about a run without cases, and says whether other shards have some.
pub(crate) fn conclude(
    options: &Options,
    interrupt: &Interrupt,
    result: io::Result<Summary>,
    is_spare_shard: impl FnOnce() -> bool,
) -> u8 {
    let status = match result {
        Ok(_) if interrupt.status().is_some() => FAILED,
        Ok(summary) => judge(options, &summary, is_spare_shard),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {
            interrupt.stdout_closed();
            FAILED
        }
        Err(error) => {
            say(format_args!("error: {error}"));
            return FAILED;
        }
    };
    interrupt.status().unwrap_or(status)
}

fn judge(options: &Options, summary: &Summary, is_spare_shard: impl FnOnce() -> bool) -> u8 {
    if summary.tally.cases() + summary.listed > 0 {
        let (hit, all) = summary.lines;
        let is_short = falls_short("line coverage", Share { hit, all }, options.min_coverage);
        return if summary.tally.failed > 0 || is_short { FAILED } else { PASSED };
    }
    let is_shard = options.rerun.is_none() && is_spare_shard();
    match (options.rerun, options.quoted_selection()) {
        (Some(_), Some(selection)) => say(format_args!("nothing to rerun matches {selection}")),
        (Some(Rerun::Failed), _) => say(format_args!("nothing to rerun: no failure is on record")),
        (Some(Rerun::Missed), _) => say(format_args!("nothing to rerun: every case is on record")),
        (None, _) if is_shard => say(format_args!("this shard has no test case to run")),
        (None, Some(selection)) => say(format_args!("no test case matches {selection}")),
        (None, None) => say(format_args!("no test cases found")),
    }
    if options.allow_empty || options.rerun.is_some() || is_shard { PASSED } else { FAILED }
}

/// Whether `share` is below a `least` percentage. If so, says that of `what`.
pub(crate) fn falls_short(what: &str, Share { hit, all }: Share, least: Option<f64>) -> bool {
    let percent = (hit * 100) as f64 / all.max(1) as f64;
    let Some(least) = least.filter(|least| all > 0 && percent < *least) else { return false };
    // Rounded down, so that it never reads as enough.
    let shown = (percent * 10.0).floor() / 10.0;
    say(format_args!("{what} is {shown}% ({hit} of {all}), below the {least}% that is required"));
    true
}

pub(crate) fn wrong_call(message: &str) -> u8 {
    say(format_args!("error: {message}"));
    WRONG_CALL
}
