//! The line that shows progress on a terminal, and names what has been running the longest.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ecko_events::event::{Event, Tally};
use ecko_events::text;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::terminal::Palette;

/// A run that is over in a blink needs no progress.
const DELAY: Duration = Duration::from_millis(100);
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const SPINNER_STEP_MS: u128 = 80;
/// The room that the name of what is running gets before the counts give way.
const MIN_NAME_WIDTH: usize = 24;

pub struct StatusLine {
    palette: Palette,
    began: Instant,
    pub(crate) file_count: usize,
    files_done: usize,
    tally: Tally,
    /// By the index of the file.
    running: BTreeMap<usize, Activity>,
}

struct Activity {
    file: String,
    case: Option<(String, Instant)>,
}

impl StatusLine {
    pub(crate) fn new(colour: bool) -> StatusLine {
        StatusLine {
            palette: Palette::new(colour),
            began: Instant::now(),
            file_count: 0,
            files_done: 0,
            tally: Tally::default(),
            running: BTreeMap::new(),
        }
    }

    /// Takes a file's events as they happen, which may be long before their turn in the report.
    pub fn update(
        &mut self,
        index: usize,
        file: &str,
        case: Option<(String, Instant)>,
        events: &[Event],
    ) {
        self.running.insert(index, Activity { file: file.to_owned(), case });
        for event in events {
            match event {
                Event::Case(case) => self.tally.count(case.status),
                Event::FileFinished { .. } => {
                    self.files_done += 1;
                    self.running.remove(&index);
                }
                _ => {}
            }
        }
    }

    pub(crate) fn render(&self) -> Option<String> {
        let elapsed = self.began.elapsed();
        if elapsed < DELAY {
            return None;
        }

        // A line that wraps could not be erased, and some terminals wrap at the last column.
        let width = crate::terminal::terminal_width()?.saturating_sub(1);

        let Palette { passed, failed, faint, busy, .. } = self.palette;
        let spinner = SPINNER[(elapsed.as_millis() / SPINNER_STEP_MS) as usize % SPINNER.len()];
        let mut parts =
            vec![(busy, format!("{spinner} {}/{} files", self.files_done, self.file_count))];
        if self.tally.failed > 0 {
            parts.push((failed, format!("  {} failed", self.tally.failed)));
        }
        let room = |parts: &[(_, String)]| {
            width.checked_sub(parts.iter().map(|(_, text)| text.width()).sum())
        };
        parts.insert(1, (passed, format!("  {} passed", self.tally.passed)));
        if room(&parts).is_none_or(|room| room < MIN_NAME_WIDTH) {
            parts.remove(1);
        }
        parts.push((faint, self.activity(room(&parts)?)));
        Some(parts.iter().map(|(style, text)| format!("{style}{text}{style:#}")).collect())
    }

    /// The first unfinished file, for which the report is waiting, and its case.
    fn activity(&self, room: usize) -> String {
        let Some(Activity { file, case }) = self.running.values().next() else {
            return String::new();
        };
        let seconds = case.as_ref().map_or(0, |(_, began)| began.elapsed().as_secs());
        let mut after = if seconds > 0 { format!(" {seconds}s") } else { String::new() };
        if self.running.len() > 1 {
            after += &format!(" (+{})", self.running.len() - 1);
        }
        let Some(room) = room.checked_sub(after.len() + 3) else { return String::new() };
        let name = match case {
            Some((case, _)) if file.width() + case.width() + 2 <= room => {
                &format!("{file}: {case}")
            }
            Some((case, _)) => case,
            None => file,
        };
        format!("  {}{after}", fit(&text::one_line(name), room))
    }
}

/// As much of the text as takes `room` columns, and one more for an ellipsis.
fn fit(text: &str, room: usize) -> String {
    let mut used = 0;
    let fits = |character: &char| {
        // An emoji selector widens the character before it.
        used += if *character == '\u{fe0f}' { 1 } else { character.width().unwrap_or(0) };
        used <= room
    };
    let kept: String = text.chars().take_while(fits).collect();
    if kept.len() < text.len() { kept + "…" } else { kept }
}
