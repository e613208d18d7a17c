//! `ecko test --generate`: has a model draft a test file, and holds the draft to `ecko check`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use ecko::{Builder, Engine, Function, Severity, Source};
use ecko_harness::MODULE;

const PRIMER: &str = include_str!("primer.md");
const DIRECTORY: &str = "tests";

/// Gives the function that has the conversation.
const ASKER: &str = r#"
import std.llm
if llm.is_mock() { error("there is no model to ask: set ECKO_AI_API_KEY, or ECKO_AI_PROVIDER=ollama") }
let chat = cell([])
fn(primer, prompt) {
    if len(cell_get(chat)) == 0 { cell_set(chat, [{ role: "system", content: primer }]) }
    ai prompt with chat
}
"#;

/// Writes the tests of `file`, and says where.
pub(crate) fn generate(file: &Path, builder: Builder) -> Result<PathBuf, String> {
    let unreadable = |error| format!("cannot read {}: {error}", file.display());
    let source = Source::decode(file.display().to_string(), &fs::read(file).map_err(unreadable)?);
    let source = source.map_err(|diagnostic| diagnostic.message)?;
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let target = Path::new(DIRECTORY).join(format!("{stem}_test.ecko"));
    if target.symlink_metadata().is_ok() {
        return Err(format!("{} exists, and is left as it is", target.display()));
    }
    let import = import_path(file).map_err(unreadable)?;
    let request =
        format!("Write tests for this file, which you import as {import:?}:\n\n{}", source.text());
    let mut engine = builder.native_module(&MODULE).program(Some(file)).map_err(message)?.build();

    // The draft's imports are resolved through the directory, so it has to be there.
    let made_directory = fs::create_dir(DIRECTORY).is_ok();
    let written = draft(&mut engine, request, &target).and_then(|text| {
        let written = fs::File::create_new(&target).and_then(|mut out| writeln!(out, "{text}"));
        written.map_err(|error| format!("cannot write {}: {error}", target.display()))
    });
    if written.is_err() && made_directory {
        _ = fs::remove_dir(DIRECTORY);
    }
    written.map(|()| target)
}

fn message(error: ecko::Error) -> String {
    error.message().to_owned()
}

/// The way from the tests' directory to `file`.
fn import_path(file: &Path) -> std::io::Result<String> {
    let (file, here) = (file.canonicalize()?, Path::new(".").canonicalize()?);
    let path =
        file.strip_prefix(here).map_or_else(|_| file.clone(), |below| Path::new("..").join(below));
    Ok(ecko_events::text::of_path(&path))
}

fn draft(engine: &mut Engine, mut prompt: String, target: &Path) -> Result<String, String> {
    let retries = ecko_stdlib::ai::check_settings(&engine.runtime().state())?.max_retries;
    let ask: Function = engine.eval(ASKER).map_err(message)?;
    let mut findings = String::new();
    for _ in 0..=retries {
        let reply: String = engine.call(&ask, (PRIMER, prompt)).map_err(message)?;
        let code = code_in(&reply);
        findings = check(engine, code, target);
        if findings.is_empty() {
            return Ok(code.to_owned());
        }
        prompt =
            format!("That does not pass `ecko check`. Send the whole file again.\n\n{findings}");
    }
    let attempts = ecko_events::text::counted(retries as usize + 1, "attempt");
    Err(format!(
        "no draft passed `ecko check` in {attempts}, so nothing was written. The last:\n{}",
        ecko_events::text::printable(&findings)
    ))
}

/// What lies between the first fence and the last, or all of a reply that has none.
fn code_in(reply: &str) -> &str {
    let fenced = || reply.split_once("```")?.1.split_once('\n')?.1.rsplit_once("```");
    fenced().map_or(reply, |(code, _)| code).trim()
}

/// What is wrong with a draft. Nothing of it runs.
fn check(engine: &mut Engine, code: &str, target: &Path) -> String {
    let findings = engine.check(Source::new(target.display().to_string(), code), Some(target));
    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error);
    let mut report: String = errors.map(|error| error.render(false)).collect();
    if !code.contains("test.case(") && !code.contains("test.each(") {
        report += "error: the file has no `test.case`\n";
    }
    report
}
