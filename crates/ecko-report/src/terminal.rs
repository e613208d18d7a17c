//! Colours, and what can be known of a terminal.

use std::env;
use std::io::{self, IsTerminal};

use anstyle::{AnsiColor, Style};

#[derive(Clone, Copy, Default)]
pub struct Palette {
    pub passed: Style,
    pub failed: Style,
    pub skipped: Style,
    pub removed: Style,
    pub heading: Style,
    pub faint: Style,
    pub busy: Style,
}

impl Palette {
    pub fn new(colour: bool) -> Palette {
        if !colour {
            return Palette::default();
        }
        Palette {
            passed: AnsiColor::Green.on_default(),
            failed: AnsiColor::Red.on_default().bold(),
            skipped: AnsiColor::Yellow.on_default(),
            removed: AnsiColor::Red.on_default(),
            heading: Style::new().bold(),
            faint: Style::new().dimmed(),
            busy: AnsiColor::Cyan.on_default(),
        }
    }
}

pub(crate) fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty())
}

pub(crate) fn is_terminal(stream: impl IsTerminal) -> bool {
    stream.is_terminal() && env::var_os("TERM").is_none_or(|term| term != "dumb")
}

pub fn stdout_palette() -> Palette {
    Palette::new(is_terminal(io::stdout()) && !is_set("NO_COLOR"))
}

pub fn stderr_palette() -> Palette {
    Palette::new(is_terminal(io::stderr()) && !is_set("NO_COLOR"))
}

/// Asked afresh each time, since a window can be resized.
pub(crate) fn terminal_width() -> Option<usize> {
    terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into())
}
