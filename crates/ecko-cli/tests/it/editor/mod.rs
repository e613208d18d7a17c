//! `ecko lsp`, the REPL, `ecko init` and `ecko completions`, end to end.

mod client;
mod commands;
mod diagnostics;
mod fields;
mod hosts;
mod neovim;
mod protocol;
mod queries;
mod references;
#[cfg(target_os = "linux")]
mod repl;
mod signatures;
mod testing;
