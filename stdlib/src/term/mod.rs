//! `std.term`: what the terminal can do.

mod keys;
pub(crate) mod raw;

use std::io::{IsTerminal, stdout};

use ecko_eval::{Map, Native, NativeModule, Vm, map, native};

use crate::Process;

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.term",
    "What the terminal can do, and its keys. Styling is left to packages.",
    &[&[&COLOR_ENABLED, &IS_TTY, &SIZE], keys::NATIVES, raw::NATIVES],
);

/// Whether standard output is a terminal.
///
/// ```ecko
/// import std.term
/// print(type_of(term.is_tty()))  # => bool
/// ```
#[native(module = "term")]
fn is_tty(vm: &mut Vm) -> bool {
    vm.runtime().state::<Process>().inherits && stdout().is_terminal()
}

/// Whether to write colours: yes under `CLICOLOR_FORCE` unless it is empty or `0`, no under
/// `NO_COLOR`, and otherwise only to a terminal.
///
/// ```ecko
/// import std.os
/// import std.term
/// os.set_env("CLICOLOR_FORCE", "1")
/// print(term.color_enabled())  # => true
/// ```
#[native(module = "term")]
fn color_enabled(vm: &mut Vm) -> bool {
    let process = vm.runtime().state::<Process>();
    process.variable("CLICOLOR_FORCE").is_some_and(|force| !matches!(&*force, "" | "0"))
        || process.variable("NO_COLOR").is_none() && is_tty(vm)
}

/// `{ rows, cols }` of the terminal, or 24 and 80 without one.
///
/// ```ecko
/// import std.term
/// print(keys(term.size()))  # => [cols, rows]
/// ```
#[native(module = "term")]
fn size(vm: &mut Vm) -> Map {
    let found =
        vm.runtime().state::<Process>().inherits.then(terminal_size::terminal_size).flatten();
    let (cols, rows) = found.map_or((80, 24), |(width, height)| (width.0, height.0));
    map! { "rows" => u32::from(rows), "cols" => u32::from(cols) }
}
