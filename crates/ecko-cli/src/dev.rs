//! `ecko dev FILE`.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use crate::{report, run};

#[derive(clap::Args)]
pub struct Options {
    /// The script, and then its arguments
    #[arg(value_names = ["FILE", "ARGS"], num_args = 1.., required = true, trailing_var_arg = true)]
    words: Vec<OsString>,
}

pub fn dev(Options { words }: &Options) -> u8 {
    let program = match std::env::current_exe() {
        Ok(program) => program,
        Err(error) => return report::wrong_call(format!("can't find this program: {error}")),
    };
    let command = || {
        let mut command = Command::new(&program);
        // A script may be called `test`.
        command.arg("--").args(words);
        command
    };
    ecko_test::dev(Path::new(&words[0]), command, run::builder)
}
