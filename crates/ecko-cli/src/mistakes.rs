//! What was probably meant by `ecko WORD`, when WORD is no file.

use std::path::Path;

use clap::CommandFactory;

use crate::report;

/// Says why `word` cannot be run, if there is more to say than that it cannot be read.
pub fn explain(word: &str) -> Option<u8> {
    let path = Path::new(word);
    let (problem, hint) = if path.is_dir() {
        let hint = format!("name a file in it, or run its tests with `ecko test {word}`");
        (format!("{word} is a directory"), hint)
    } else if path.exists() || path.extension().is_some() {
        return None;
    } else {
        (format!("there is no command or file called '{word}'"), hint(word))
    };
    Some(report::wrong_call(format!("{problem}\nhint: {hint}")))
}

fn hint(word: &str) -> String {
    let ecko = crate::Arguments::command();
    let commands: Vec<_> = ecko.get_subcommands().map(clap::Command::get_name).collect();
    let script = format!("{word}.ecko");
    let meant = match word {
        _ if commands.contains(&word) => {
            return format!(
                "`ecko {word}` comes first, and has options of its own: see `ecko {word} --help`"
            );
        }
        _ if Path::new(&script).is_file() => script,
        "run" => return "run a script with `ecko FILE`".into(),
        "repl" => return "`ecko` alone starts the REPL".into(),
        "pack" | "publish" => {
            return "a package is published by pushing a tag such as v1.0.0".into();
        }
        "add" => "get".into(),
        "scaffold" => "init".into(),
        "format" => "fmt".into(),
        "lint" => "check".into(),
        "new" => "init".into(),
        "version" => "--version".into(),
        _ => match ecko_check::nearest(word, commands) {
            Some(command) => command,
            None => return "`ecko --help` lists the commands".into(),
        },
    };
    format!("did you mean `ecko {meant}`?")
}
