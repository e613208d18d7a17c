//! `ecko FILE`, `ecko -` and `ecko -e CODE`.

use std::io::{ErrorKind, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ecko::{BufferedStdio, Builder, Engine, Script, Source};
use ecko_packages::executable::Attached;
use ecko_project::Bundle;

use crate::report::{self, FAILURE, SUCCESS};

#[derive(clap::Args)]
pub struct Options {
    /// Run CODE in place of a file
    #[arg(short = 'e', long = "eval", value_name = "CODE", allow_hyphen_values = true)]
    code: Option<String>,
    /// The script, or - for standard input, and then its arguments [default: the REPL]
    #[arg(value_names = ["FILE", "ARGS"], num_args = 1.., trailing_var_arg = true)]
    words: Vec<String>,
    #[command(flatten)]
    ai: crate::ai::Options,
}

/// What every command's engine starts from.
pub fn builder() -> Builder {
    Engine::builder().allow_all().keep_state(false).native_module(&ecko_test::MODULE)
}

enum Program {
    File(String),
    Text(Arc<Source>),
    /// With the folder of its embedded files.
    Built(Arc<Bundle>, Option<PathBuf>),
}

impl Program {
    fn set_up(&self, builder: Builder) -> ecko::Result<Builder> {
        match self {
            Program::File(path) => builder.program(Some(Path::new(path))),
            Program::Text(_) => builder.program(None),
            Program::Built(bundle, embedded) => builder.bundle(bundle.clone(), embedded.clone()),
        }
    }

    fn compile(&self, engine: &mut Engine) -> ecko::Result<Script> {
        match self {
            Program::File(path) => engine.compile_file(path),
            Program::Text(source) => engine.compile_source(source.clone(), None),
            Program::Built(bundle, _) => {
                engine.compile_source(bundle.entry_source(), Some(&bundle.entry))
            }
        }
    }

    fn run_as_test(&self, arguments: Vec<String>, ai: &crate::ai::Options) -> u8 {
        let script = match self {
            Program::File(path) => ecko_test::Script::File(Path::new(path)),
            Program::Text(source) => ecko_test::Script::Text(source),
            Program::Built(..) => return report::wrong_call("a built program can't run tests"),
        };
        let run = if ai.record { ecko_test::record_script } else { ecko_test::run_script };
        run(script, || ai.apply(builder()).arguments(arguments))
    }
}

fn read_stdin() -> Result<Arc<Source>, String> {
    let mut bytes = Vec::new();
    std::io::stdin()
        .read_to_end(&mut bytes)
        .map_err(|error| format!("can't read standard input: {error}"))?;
    Source::decode("<stdin>", &bytes).map_err(|diagnostic| diagnostic.message)
}

pub fn run(Options { code, mut words, ai }: Options) -> u8 {
    let file = (code.is_none() && !words.is_empty()).then(|| words.remove(0));
    let program = match (code, file) {
        (Some(code), _) => Program::Text(Source::new("<eval>", &code)),
        (_, Some(file)) if file != "-" => Program::File(file),
        (None, None) if std::io::stdin().is_terminal() => {
            return crate::repl::run(ai.apply(builder()));
        }
        _ => match read_stdin() {
            Ok(source) => Program::Text(source),
            Err(message) => return report::wrong_call(message),
        },
    };

    if ecko_test::is_worker() {
        return program.run_as_test(words, &ai);
    }

    execute(&program, words, &ai)
}

/// Runs the program that `ecko build` attached to this executable. Every argument is its own.
pub fn built(attached: Attached) -> u8 {
    let words = std::env::args_os().skip(1).map(|word| word.into_string());
    let words = match words.collect() {
        Ok(words) => words,
        Err(word) => return report::wrong_call(format_args!("{word:?} is not valid UTF-8")),
    };
    match attached.load(|| Some(dirs::cache_dir()?.join("ecko/embedded"))) {
        Ok((bundle, embedded)) => {
            execute(&Program::Built(Arc::new(bundle), embedded), words, &Default::default())
        }
        Err(reason) => report::fault(reason),
    }
}

fn execute(program: &Program, words: Vec<String>, ai: &crate::ai::Options) -> u8 {
    let output = Arc::new(BufferedStdio::default());
    let offspring = ecko_test::Offspring::find().filter(|_| !matches!(program, Program::Built(..)));
    let at_exit = (output.clone(), offspring.clone());
    let end = move |status| {
        let (output, offspring) = &at_exit;
        offspring.iter().for_each(|offspring| offspring.end(status));
        conclude(output, status)
    };
    let exit = end.clone();
    let builder = ai
        .apply(builder())
        .permanent()
        .arguments(words.clone())
        .shared_output(output.clone())
        .on_exit(move |status| std::process::exit(exit(status as u8).into()));
    let builder = offspring.iter().fold(builder, |builder, it| it.equip(builder, output.clone()));
    let status = program.set_up(builder).and_then(|builder| {
        // Freeing every value would only delay the exit.
        let engine = Box::leak(Box::new(builder.build()));
        ecko_stdlib::buffer_files(engine.runtime());
        engine.runtime().report_deadlocks();
        let script = program.compile(engine)?;
        if script.imports(ecko_test::MODULE.name) {
            return Ok(program.run_as_test(words, ai));
        }
        if ai.record {
            return Ok(report::wrong_call("--record needs a file that imports std.test"));
        }
        let script = match &offspring {
            Some(it) => it.take_over(engine, script, |engine| program.compile(engine))?,
            None => script,
        };
        let status =
            engine.execute(&script).map_or_else(|error| report::failure(&error), |()| SUCCESS);
        Ok(if engine.finish() { status } else { status.max(FAILURE) })
    });
    let failure = |error: ecko::Error| match program {
        Program::File(word) if error.kind() == ecko::ErrorKind::Setup => {
            crate::mistakes::explain(word).unwrap_or_else(|| report::failure(&error))
        }
        _ => report::failure(&error),
    };
    end(status.unwrap_or_else(failure))
}

/// Output that could not be written fails the run, unless its reader has just stopped listening.
fn conclude(output: &BufferedStdio, mut status: u8) -> u8 {
    for message in ecko_stdlib::finish_files() {
        report::say(&format!("error: {message}\n"));
        status = status.max(FAILURE);
    }
    match output.finish() {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            report::say(&format!("error: can't write output: {error}\n"));
            status.max(FAILURE)
        }
        _ => status,
    }
}
