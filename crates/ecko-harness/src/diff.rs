//! Line diffs that stay quick and short for inputs of any size.

use std::time::{Duration, Instant};

use ecko_events::event::Detail;
use ecko_events::text::{self, counted};
use similar::{Algorithm, DiffOp, DiffTag};

const CONTEXT: usize = 3;
/// Up to this many lines a side, every line is shown.
const SHOWN_WHOLE: usize = 20;
const MAX_SHOWN: usize = 200;
/// The most lines shown of one side of one change, so that the other side gets its turn.
const MAX_RUN: usize = 50;
const MAX_WIDTH: usize = 240;
/// Lines are aligned this many at a time, since no more than the first changes are shown.
const WINDOW: usize = 20_000;
const DEADLINE: Duration = Duration::from_millis(500);

/// The diff of two texts.
pub(crate) fn of_texts(expected: &str, actual: &str) -> Vec<Detail> {
    // A final line break is an empty last line only when it is what differs.
    let both = expected.strip_suffix('\n').zip(actual.strip_suffix('\n'));
    let (expected, actual) = both.unwrap_or((expected, actual));
    let [expected_lines, actual_lines] = [expected, actual].map(|text| text.split('\n').collect());
    let (expected_lines, actual_lines): (Vec<_>, Vec<_>) = (expected_lines, actual_lines);
    let mut details = of_lines(&expected_lines, &actual_lines);
    if both.is_none() && expected.ends_with('\n') != actual.ends_with('\n') {
        let side = if expected.ends_with('\n') { "expected" } else { "actual" };
        details.push(Detail::Note(format!("only the {side} text ends in a line break")));
    }
    details
}

/// The diff of two sequences of lines.
pub(crate) fn of_lines(expected: &[&str], actual: &[&str]) -> Vec<Detail> {
    let shown_whole = expected.len().max(actual.len()) <= SHOWN_WHOLE;
    let mut diff =
        Diff { details: Vec::new(), context: if shown_whole { SHOWN_WHOLE } else { CONTEXT } };
    let deadline = Instant::now() + DEADLINE;
    // Lines up to `old` and `new` are dealt with, except for the `same` equal ones just before.
    let (mut old, mut new, mut same) = (0, 0, 0);
    loop {
        let equal = expected[old..].iter().zip(&actual[new..]).take_while(|(a, b)| a == b).count();
        (old, new, same) = (old + equal, new + equal, same + equal);
        if old == expected.len() && new == actual.len() {
            diff.unchanged(&expected[old - same..], None);
            return diff.details;
        }
        for op in align_start(&expected[old..], &actual[new..], deadline) {
            let (gone, came) = (op.old_range().len(), op.new_range().len());
            if op.tag() == DiffTag::Equal {
                same += gone;
            } else if diff.details.len() >= MAX_SHOWN {
                diff.details.push(Detail::Note(format!(
                    "... more differences, in the last {} expected and {} actual lines",
                    expected.len() - old + same,
                    actual.len() - new + same,
                )));
                return diff.details;
            } else {
                diff.unchanged(&expected[old - same..old], Some(old + 1));
                diff.changed(&expected[old..][..gone], &actual[new..][..came]);
                same = 0;
            }
            (old, new) = (old + gone, new + came);
        }
    }
}

/// Aligns at least the first change of two sequences.
fn align_start(old: &[&str], new: &[&str], deadline: Instant) -> Vec<DiffOp> {
    let (old_start, new_start) = (&old[..old.len().min(WINDOW)], &new[..new.len().min(WINDOW)]);
    let mut ops = similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        old_start,
        new_start,
        Some(deadline),
    );
    // A change at the edge of the window may be the window's own doing.
    if old.len().max(new.len()) > WINDOW
        && let Some(last_equal) = ops.iter().rposition(|op| op.tag() == DiffTag::Equal)
    {
        ops.truncate(last_equal + 1);
    }
    ops
}

struct Diff {
    details: Vec<Detail>,
    context: usize,
}

impl Diff {
    /// Shows the ends of an equal stretch that touch a change. `next_change` is a line number.
    fn unchanged(&mut self, lines: &[&str], next_change: Option<usize>) {
        let head = if self.details.is_empty() { 0 } else { self.context };
        let tail = if next_change.is_some() { self.context } else { 0 };
        let same = |line: &&str| Detail::Same(visible(line, 0));
        let left_out = lines.len().saturating_sub(head + tail);
        if left_out <= 1 {
            return self.details.extend(lines.iter().map(same));
        }
        let resumes = next_change.map(|line| format!(", then line {}", line - tail));
        let note = format!("... {left_out} equal lines{}", resumes.unwrap_or_default());
        self.details.extend(lines[..head].iter().map(same));
        self.details.push(Detail::Note(note));
        self.details.extend(lines[head + left_out..].iter().map(same));
    }

    fn changed(&mut self, expected: &[&str], actual: &[&str]) {
        self.side(expected, actual, Detail::Expected, "more expected line");
        self.side(actual, expected, Detail::Actual, "more actual line");
    }

    fn side(&mut self, lines: &[&str], others: &[&str], detail: fn(String) -> Detail, noun: &str) {
        for (index, line) in lines.iter().enumerate().take(MAX_RUN) {
            let other = others.get(index);
            let focus = other.map_or(0, |other| text::first_difference(line, other));
            let mut shown = visible(line, focus);
            // A tab, say, against the two characters `\t`.
            if other.is_some_and(|other| other != line && visible(other, focus) == shown) {
                shown = text::cut_around(line, focus, MAX_WIDTH).escape_default().to_string();
            }
            self.details.push(detail(shown));
        }
        if lines.len() > MAX_RUN {
            self.details
                .push(Detail::Note(format!("... {}", counted(lines.len() - MAX_RUN, noun))));
        }
    }
}

/// The part of a line around `focus`, with nothing in it that the eye would miss.
fn visible(line: &str, focus: usize) -> String {
    let line = text::cut_around(line, focus, MAX_WIDTH);
    let trimmed = line.trim_end_matches(' ');
    text::escape(trimmed, text::is_invisible).into_owned() + &"·".repeat(line.len() - trimmed.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(expected: &str, actual: &str) -> String {
        of_texts(expected, actual).iter().map(|detail| format!("{detail}\n")).collect()
    }

    #[test]
    fn a_short_diff_holds_both_sides_whole() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let [old, new] = [(); 2].map(|()| {
                let length = random.usize(..=SHOWN_WHOLE);
                (0..length).map(|_| ["a", "b", "c"][random.usize(..3)]).collect::<Vec<_>>()
            });
            let (mut expected, mut actual) = (Vec::new(), Vec::new());
            for detail in of_lines(&old, &new) {
                if let Detail::Same(line) | Detail::Expected(line) = &detail {
                    expected.push(line.clone());
                }
                if let Detail::Same(line) | Detail::Actual(line) = detail {
                    actual.push(line);
                }
            }
            assert!(old == new || expected == old && actual == new, "{old:?} {new:?}");
        }
    }

    #[test]
    fn changes_further_apart_than_the_window_are_both_found() {
        let expected: String = (1..=50_000).map(|line| format!("{line}\n")).collect();
        let actual = expected.replace("\n10\n", "\n").replace("\n49990\n", "\nx\n");
        assert_eq!(
            shown(&expected, &actual),
            "... 6 equal lines, then line 7\n  7\n  8\n  9\n- 10\n  11\n  12\n  13\n\
             ... 49973 equal lines, then line 49987\n  49987\n  49988\n  49989\n- 49990\n+ x\n  \
             49991\n  49992\n  49993\n... 7 equal lines\n"
        );
    }

    #[test]
    fn look_alikes_are_told_apart() {
        assert_eq!(shown("a \nb\r\n", "a\nb\n"), "- a·\n- b\\r\n+ a\n+ b\n");
        assert_eq!(shown("\t\n", "\\t\n"), "- \\t\n+ \\\\t\n");
        assert_eq!(shown("a\n", "a"), "  a\n- \nonly the expected text ends in a line break\n");
    }
}
