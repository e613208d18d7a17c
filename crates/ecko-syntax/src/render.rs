//! Draws a [`Diagnostic`] for a terminal.

use std::fmt::{self, Display, Write};
use std::ops::Range;

use ariadne::{Cache, CharSet, Color, Config, Fmt, LabelAttach, Report, ReportKind};

use crate::{Call, Diagnostic, Location, Severity, Source};

/// A source line is shown up to this many characters.
const WIDTH: usize = 300;
/// Of a place further along its line, this many bytes are quoted on each side.
const EXCERPT: usize = 40;
/// A longer call stack shows this many lines, half from each end.
const MAX_CALL_LINES: usize = 20;

impl Diagnostic {
    /// The whole report, ending in a newline. `color` is for a terminal: it adds ANSI escapes, and
    /// draws with box characters in place of ASCII.
    pub fn render(&self, color: bool) -> String {
        let (word, tint) = match self.severity {
            Severity::Error => ("error", Color::Red),
            Severity::Warning => ("warning", Color::Yellow),
        };
        let paint = |text: &str, tint: Color| text.fg(color.then_some(tint)).to_string();
        let head = self.rule.map_or(word.to_owned(), |rule| format!("{word}[{rule}]"));
        let mut out = format!("{}: {}\n", paint(&head, tint), self.message);

        let main = self.location.iter().map(|at| Mark { at, text: "here", tint });
        let others = (self.labels.iter()).map(|label| Mark {
            at: &label.location,
            text: &label.text,
            tint: Color::Cyan,
        });
        let (near, far): (Vec<_>, Vec<_>) =
            main.chain(others).partition(|mark| mark.at.column() <= WIDTH);
        // Writing to a string cannot fail.
        for Mark { at, text, .. } in far {
            let _ = writeln!(out, "  {at}: {text}: ...{}", excerpt(at));
        }
        if !near.is_empty() {
            out += &Marks(&near).draw(color);
        }
        if let Some(hint) = &self.hint {
            let _ = writeln!(out, "{}: {hint}", paint("hint", Color::Cyan));
        }
        for line in call_lines(&self.calls) {
            let _ = writeln!(out, "  {line}");
        }
        out
    }
}

/// A place to point at.
struct Mark<'a> {
    at: &'a Location,
    text: &'a str,
    tint: Color,
}

/// To ariadne each mark is in a file of its own, which gets it a heading with its line and column.
struct Marks<'a>(&'a [Mark<'a>]);

impl Marks<'_> {
    fn draw(&self, color: bool) -> String {
        let span = |index: usize| (index, first_line_of(self.0[index].at));
        let labels = self.0.iter().enumerate().map(|(index, mark)| {
            ariadne::Label::new(span(index)).with_message(mark.text).with_color(mark.tint)
        });
        let config = Config::new()
            .with_color(color)
            .with_char_set(if color { CharSet::Unicode } else { CharSet::Ascii })
            .with_label_attach(LabelAttach::Start);
        let report = Report::build(ReportKind::Error, span(0)).with_config(config);
        let mut drawn = Vec::new();
        (report.with_labels(labels).finish().write(self, &mut drawn))
            .expect("writing to memory cannot fail");
        // ariadne has no way to leave out its title, and always colours one in our words.
        String::from_utf8_lossy(&drawn)
            .lines()
            .skip(1)
            .flat_map(|row| [row.trim_end(), "\n"])
            .collect()
    }
}

impl Cache<usize> for &Marks<'_> {
    type Storage = String;

    fn fetch(&mut self, index: &usize) -> Result<&ariadne::Source, impl fmt::Debug> {
        Ok::<_, ()>(shown(&self.0[*index].at.source))
    }

    fn display<'a>(&self, index: &'a usize) -> Option<impl Display + 'a> {
        Some(self.0[*index].at.source.name().to_owned())
    }
}

/// Control characters would act on the terminal, and ariadne takes some for line ends.
fn visible(character: char) -> char {
    let is_hidden = character.is_control() || matches!(character, '\u{2028}' | '\u{2029}');
    if is_hidden && character != '\t' { char::REPLACEMENT_CHARACTER } else { character }
}

/// The file with its lines and columns where they were, but no line longer than [`WIDTH`].
fn shown(source: &Source) -> &ariadne::Source {
    source.shown.get_or_init(|| {
        let mut text = String::new();
        for line in source.text().split('\n') {
            let mut characters = line.chars().map(visible);
            text.extend(characters.by_ref().take(WIDTH));
            text += if characters.next().is_some() { "...\n" } else { "\n" };
        }
        ariadne::Source::from(text)
    })
}

/// The characters of the [`shown`] file that `at` covers on its first line: one at least.
fn first_line_of(at: &Location) -> Range<usize> {
    let line = shown(&at.source).line(at.line() - 1).expect("every line is shown");
    let start = line.offset() + at.column() - 1;
    let covered = at.source.text().get(at.span.range()).unwrap_or_default().chars();
    let length = covered.take(WIDTH + 1 - at.column()).take_while(|&it| it != '\n').count();
    start..start + length.max(1)
}

fn excerpt(at: &Location) -> String {
    let (text, start) = (at.source.text(), at.span.start as usize);
    let around =
        text.floor_char_boundary(start - EXCERPT)..text.ceil_char_boundary(start + EXCERPT);
    text[around].chars().take_while(|&it| it != '\n').map(visible).collect()
}

fn call_lines(calls: &[Call]) -> Vec<String> {
    let same = |a: &Call, b: &Call| {
        a.name == b.name
            && a.location.span == b.location.span
            && a.location.source.name() == b.location.source.name()
    };
    let runs: Vec<&[Call]> = calls.chunk_by(same).collect();
    let line = |run: &&[Call]| match run.len() {
        1 => format!("{} at {}", run[0].name, run[0].location),
        times => format!("{} at {} ({times} times)", run[0].name, run[0].location),
    };
    if runs.len() <= MAX_CALL_LINES + 1 {
        return runs.iter().map(line).collect();
    }
    let (outer, rest) = runs.split_at(MAX_CALL_LINES / 2);
    let (folded, inner) = rest.split_at(rest.len() - MAX_CALL_LINES / 2);
    let gap = format!("... {} more calls ...", folded.iter().map(|run| run.len()).sum::<usize>());
    outer.iter().map(line).chain([gap]).chain(inner.iter().map(line)).collect()
}

/// Shows the message alone; [`Diagnostic::render`] gives the whole report.
impl Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}
