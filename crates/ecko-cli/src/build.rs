//! `ecko build`.

use std::path::{Path, PathBuf};

use ecko_project::{Graph, Origin, Purpose};

use crate::report::{self, FAILURE, SUCCESS};

#[derive(clap::Args)]
pub struct Options {
    /// The script to start from
    file: PathBuf,
    /// The executable to write [default: the script's stem]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

pub fn build(Options { file, output }: Options) -> u8 {
    let Some(module) = crate::sources::load_sound(&mut Graph::default(), &file, Purpose::Run)
    else {
        return FAILURE;
    };
    let harness = Origin::Native(ecko_test::MODULE.name.into());
    if module.reachable().iter().any(|module| module.origin == harness) {
        return report::wrong_call("a program that imports std.test can't be built");
    }
    let stem = Path::new(file.file_stem().unwrap_or_default());
    let output =
        output.unwrap_or_else(|| stem.with_added_extension(std::env::consts::EXE_EXTENSION));
    match ecko_packages::executable::build(&module, &output) {
        Ok(()) => {
            report::say(&format!("built {}\n", output.display()));
            SUCCESS
        }
        Err(reason) => report::fault(reason),
    }
}
