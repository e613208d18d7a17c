//! `ecko fmt`.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use ecko::{Diagnostic, Source};
use rayon::prelude::*;

use crate::report::{self, FAILURE, SUCCESS};

const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(clap::Args)]
pub struct Options {
    /// Files or directories, or `-` for standard input [default: the working directory]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Change nothing, and fail if a file is not formatted
    #[arg(long)]
    check: bool,
}

/// Whether the input needed formatting, or why it was left alone.
type Outcome = Result<bool, Vec<Diagnostic>>;

pub fn fmt(Options { paths, check }: &Options) -> u8 {
    if paths.iter().any(|path| path == "-") {
        if paths.len() > 1 {
            return report::wrong_call("`-` reads standard input, and takes no other path");
        }
        let outcome = format_stdin(*check);
        show("<stdin>".as_ref(), &outcome, check.then_some("not formatted"));
        return status(&[outcome], *check);
    }
    let files = match crate::sources::find(paths) {
        Ok(files) => files,
        Err(message) => return report::wrong_call(message),
    };
    let outcomes: Vec<_> = files.par_iter().map(|path| format_file(path, *check)).collect();
    let verdict = if *check { "not formatted" } else { "formatted" };
    files.iter().zip(&outcomes).for_each(|(path, outcome)| show(path, outcome, Some(verdict)));
    let changed = outcomes.iter().filter(|outcome| matches!(outcome, Ok(true))).count();
    let failed = outcomes.iter().filter(|outcome| outcome.is_err()).count();
    report::say(&format!("{} file(s): {changed} {verdict}, {failed} with errors\n", files.len()));
    status(&outcomes, *check)
}

fn show(path: &Path, outcome: &Outcome, verdict: Option<&str>) {
    match (outcome, verdict) {
        (Err(errors), _) => {
            errors.iter().for_each(|error| report::say(&(error.render(report::color()) + "\n")))
        }
        (Ok(true), Some(verdict)) => report::say(&format!("{verdict}: {}\n", path.display())),
        (Ok(_), _) => {}
    }
}

fn status(outcomes: &[Outcome], check: bool) -> u8 {
    let is_fine = |outcome: &Outcome| outcome.as_ref().is_ok_and(|&differs| !(check && differs));
    if outcomes.iter().all(is_fine) { SUCCESS } else { FAILURE }
}

fn cannot(action: &str, name: &str) -> impl FnOnce(io::Error) -> Vec<Diagnostic> {
    move |error| vec![Diagnostic::error(format!("can't {action} {name}: {error}"))]
}

fn format_stdin(check: bool) -> Outcome {
    let mut saved = Vec::new();
    io::stdin().read_to_end(&mut saved).map_err(cannot("read", "standard input"))?;
    let text = formatted("<stdin>", &saved)?;
    if !check {
        io::stdout().write_all(text.as_bytes()).map_err(cannot("write to", "standard output"))?;
    }
    Ok(text.as_bytes() != saved)
}

fn format_file(path: &Path, check: bool) -> Outcome {
    let name = path.display().to_string();
    let saved = fs::read(path).map_err(cannot("read", &name))?;
    let text = formatted(&name, &saved)?;
    let differs = text.as_bytes() != saved;
    if differs && !check {
        replace(path, &text).map_err(cannot("write", &name))?;
    }
    Ok(differs)
}

/// The formatted text, with the byte order mark of `saved` and the line end of its first line.
fn formatted(name: &str, saved: &[u8]) -> Result<String, Vec<Diagnostic>> {
    let source = Source::decode(name, saved).map_err(|error| vec![error])?;
    let Ok(saved) = str::from_utf8(saved) else {
        let error = Diagnostic::error(format!("{name} is UTF-16, and only UTF-8 is formatted"));
        return Err(vec![error.hint("save it as UTF-8")]);
    };
    let mut text = ecko_fmt::format(&source)?;
    let line_end = saved.trim_start_matches(|it| it != '\r' && it != '\n');
    if line_end.starts_with('\r') {
        let has_feed = line_end.trim_start_matches('\r').starts_with('\n');
        text = text.replace('\n', if has_feed { "\r\n" } else { "\r" });
    }
    if saved.starts_with(BYTE_ORDER_MARK) {
        text.insert_str(0, BYTE_ORDER_MARK);
    }
    Ok(text)
}

/// Swaps in the new text in one step, so that nothing ever sees half a file.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    // A symbolic link stays, and the file that it leads to is replaced.
    let path = fs::canonicalize(path)?;
    let metadata = fs::metadata(&path)?;
    // Renaming asks only for rights to the directory, so it would ignore both of these.
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    } else if metadata.permissions().readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    let mut temporary = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    temporary.write_all(text.as_bytes())?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root can give a file away, and it is root who would otherwise take it over.
        _ = fchown(temporary.as_file(), Some(metadata.uid()), Some(metadata.gid()));
    }
    temporary.as_file().set_permissions(metadata.permissions())?;
    temporary.as_file().sync_all()?;
    temporary.persist(&path)?;
    Ok(())
}
