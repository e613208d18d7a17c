//! Exit statuses, and messages on standard error.

use std::io::{IsTerminal, Write};

pub const SUCCESS: u8 = 0;
pub const FAILURE: u8 = 1;
/// The command itself was wrong, and nothing was done.
pub const WRONG_CALL: u8 = 2;

/// Whether messages on standard error may be coloured.
pub fn color() -> bool {
    std::io::stderr().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Unlike `eprint!`, this does not panic when standard error is closed.
pub fn say(text: &str) {
    _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn fault(message: impl std::fmt::Display) -> u8 {
    say(&format!("error: {message}\n"));
    FAILURE
}

pub fn wrong_call(message: impl std::fmt::Display) -> u8 {
    fault(message);
    WRONG_CALL
}

/// Reports `error`, and gives the exit status for it.
pub fn failure(error: &ecko::Error) -> u8 {
    if let ecko::ErrorKind::Exit(status) = error.kind() {
        return status as u8;
    }
    say(&error.render(color()));
    if error.kind() == ecko::ErrorKind::Setup { WRONG_CALL } else { FAILURE }
}
