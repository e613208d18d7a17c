//! `ecko get`, `install`, `update` and `remove`.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ecko_packages::Packages;
use signal_hook::consts::TERM_SIGNALS;

use crate::report::{self, SUCCESS};

/// What a shell reports for a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Fetch a package into vendor/, and pin it
    Get {
        /// The package, and an exact version [default: its highest]
        #[arg(value_name = "HOST/OWNER/REPO[@VERSION]")]
        package: String,
        /// The name to import it by [default: the repository's]
        #[arg(long = "as", value_name = "ALIAS")]
        alias: Option<String>,
    },
    /// Make vendor/ again from ecko.lock
    Install,
    /// Move packages to their highest versions, or to those newly written in ecko.json
    Update {
        /// The packages [default: all]
        #[arg(value_name = "ALIAS")]
        aliases: Vec<String>,
    },
    /// Delete a package and its entries
    Remove {
        /// The name that it is imported by
        alias: String,
    },
}

pub fn obey(command: &Command) -> u8 {
    let interrupted = Arc::new(AtomicBool::new(false));
    let signals = TERM_SIGNALS.iter().copied();
    #[cfg(unix)]
    let signals = signals.chain([signal_hook::consts::SIGHUP]);
    for signal in signals {
        if let Err(error) = signal_hook::flag::register(signal, interrupted.clone()) {
            return report::fault(format_args!("can't watch for Ctrl-C: {error}"));
        }
    }
    let done = Packages::open(Path::new("."), &interrupted).and_then(|packages| match command {
        Command::Get { package, alias } => packages.get(package, alias.as_deref()),
        Command::Install => packages.install(),
        Command::Update { aliases } => packages.update(aliases),
        Command::Remove { alias } => packages.remove(alias),
    });
    match done {
        Ok(lines) => {
            let lines =
                if lines.is_empty() { vec!["there is nothing to fetch".into()] } else { lines };
            report::say(&(lines.join("\n") + "\n"));
            SUCCESS
        }
        Err(_) if interrupted.load(Ordering::Relaxed) => {
            report::fault("interrupted, so nothing was changed");
            INTERRUPTED
        }
        Err(reason) => report::fault(reason),
    }
}
