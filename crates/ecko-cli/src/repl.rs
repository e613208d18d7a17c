//! `ecko` alone on a terminal.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ecko::native::{Form, Value};
use ecko::{Builder, Console, Engine, ErrorKind, Output, Script, Stdio};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor};

use crate::report::{self, FAILURE, SUCCESS};

const HISTORY_LENGTH: usize = 1000;

pub fn run(builder: Builder) -> u8 {
    let screen = Arc::new(Screen::default());
    let mut engine = match builder.keep_state(true).shared_output(screen.clone()).program(None) {
        Ok(builder) => builder.build(),
        Err(error) => return report::failure(&error),
    };
    // While a line is being typed, the line editor takes Ctrl-C as a key.
    let interrupter = engine.interrupter();
    if let Err(error) = ctrlc::set_handler(move || interrupter.interrupt()) {
        report::say(&format!("warning: Ctrl-C will end the session: {error}\n"));
    }
    let status = converse(&mut engine, &screen).unwrap_or_else(|error| {
        report::say(&format!("error: can't use the terminal: {error}\n"));
        FAILURE
    });
    // An error in a session does not fail it, and nor does one in a task.
    let _ = engine.finish();
    status
}

fn converse(engine: &mut Engine, screen: &Screen) -> rustyline::Result<u8> {
    let config = Config::builder()
        .max_history_size(HISTORY_LENGTH)?
        .history_ignore_space(true)
        .completion_type(CompletionType::List)
        .build();
    let mut editor = Editor::<Entries, FileHistory>::with_config(config)?;
    editor.set_helper(Some(Entries::default()));
    // A session is of use without a history, so failing to keep one is no error.
    let history = history_file();
    history.iter().for_each(|file| _ = editor.load_history(file));
    report::say(concat!("Ecko ", env!("CARGO_PKG_VERSION"), ". Tab completes, Ctrl-D leaves.\n"));

    loop {
        let entry = match editor.readline("> ") {
            Ok(entry) => entry,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(SUCCESS),
            Err(error) => return Err(error),
        };
        editor.add_history_entry(entry.trim_end())?;
        history.iter().for_each(|file| _ = editor.append_history(file));
        let shown = engine.compile("<repl>", &entry).and_then(|script| {
            editor.helper_mut().into_iter().for_each(|entries| entries.0.extend([&entry, "\n"]));
            evaluate(engine, &script)
        });
        screen.end_line()?;
        match shown {
            Ok(shown) => screen.write(Console::Out, shown.as_bytes())?,
            Err(error) => match error.kind() {
                ErrorKind::Exit(status) => return Ok(status as u8),
                ErrorKind::Interrupted => report::say("\ninterrupted\n"),
                _ => _ = report::failure(&error),
            },
        }
    }
}

/// Runs `script`, and gives the line that shows its value. `null` has none.
fn evaluate(engine: &mut Engine, script: &Script) -> ecko::Result<String> {
    engine.run_with(script, |vm, run| {
        let (value, mut shown) = (run(vm)?, String::new());
        if !matches!(value, Value::Null) {
            vm.show(&value, Form::Inspect, &mut shown)?;
            shown.push('\n');
        }
        Ok(shown)
    })
}

fn history_file() -> Option<PathBuf> {
    let directory = dirs::state_dir().or_else(dirs::data_local_dir)?.join("ecko");
    std::fs::create_dir_all(&directory).ok()?;
    Some(directory.join("history"))
}

/// The standard streams, and whether a line was left open on them, which a prompt would overwrite.
#[derive(Default)]
struct Screen {
    is_mid_line: AtomicBool,
}

impl Screen {
    fn end_line(&self) -> io::Result<()> {
        if self.is_mid_line.load(Ordering::Relaxed) {
            self.write(Console::Out, b"\n")
        } else {
            Ok(())
        }
    }
}

impl Output for Screen {
    fn write(&self, console: Console, bytes: &[u8]) -> io::Result<()> {
        bytes.last().inspect(|&&last| self.is_mid_line.store(last != b'\n', Ordering::Relaxed));
        Stdio.write(console, bytes)
    }
}

/// The entries so far that compiled. Completion reads the next one as the rest of that file.
#[derive(Default)]
struct Entries(String);

impl Completer for Entries {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        at: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let before = &line[..at];
        if before.rsplit('\n').next().is_some_and(|start| start.trim().is_empty()) {
            return Ok((at, vec!["    ".to_owned()]));
        }
        let code = [&self.0, before].concat();
        let (typed, words) = ecko_lsp::complete(&code);
        Ok((at - typed.len(), words))
    }
}

impl Validator for Entries {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        Ok(match ecko_lsp::is_unfinished(context.input()) {
            true => ValidationResult::Incomplete,
            false => ValidationResult::Valid(None),
        })
    }
}

impl rustyline::Helper for Entries {}
impl rustyline::highlight::Highlighter for Entries {}
impl rustyline::hint::Hinter for Entries {
    type Hint = String;
}
