//! The `ecko` command: arguments in, exit status out.

mod ai;
mod build;
mod check;
mod completions;
mod dev;
mod doc;
mod fmt;
mod init;
mod lsp;
mod mistakes;
mod packages;
mod repl;
mod report;
mod run;
mod sources;

use std::process::ExitCode;

use clap::{Arg, ArgAction, CommandFactory, Parser, Subcommand};
use ecko_packages::executable::Attached;

/// Runs, tests and checks Ecko programs.
#[derive(Parser)]
#[command(
    name = "ecko",
    version,
    args_conflicts_with_subcommands = true,
    override_usage = "ecko [OPTIONS] [FILE] [ARGS]...\n       ecko <COMMAND>",
    after_help = "`ai` needs ECKO_AI_API_KEY, or --provider ollama, or --mock."
)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: run::Options,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    #[command(about = TEST_ABOUT)]
    Test(TestOptions),
    /// Score a real model with *_eval.ecko, and compare it with the baseline
    Eval(ecko_scoring::Options),
    /// Run a script, and again whenever it or an import is saved
    #[command(
        override_usage = "ecko dev FILE [ARGS]...",
        after_help = "Model settings come from the ECKO_AI_* variables."
    )]
    Dev(dev::Options),
    /// Report errors and warnings without running anything
    Check(check::Options),
    /// Rewrite source files in the canonical style
    Fmt(fmt::Options),
    /// Make a project with one module and one test
    Init(init::Options),
    #[command(flatten)]
    Packages(packages::Command),
    /// Write Markdown pages from the ## comments of exports
    Doc(doc::Options),
    /// Make one executable of a script and all that it imports
    Build(build::Options),
    /// Serve an editor over the Language Server Protocol
    Lsp(lsp::Options),
    /// Print a shell's completion script
    Completions(completions::Options),
}

const TEST_ABOUT: &str = "Run the tests: *_test.ecko, and the Ecko files and scenarios in tests/";

#[derive(clap::Args)]
#[group(skip)]
#[command(about = TEST_ABOUT, version, display_name = "ecko", disable_help_flag = true, arg = short_help())]
struct TestOptions {
    #[command(flatten)]
    options: Box<ecko_test::Options>,
    /// Taken only to say where it belongs
    #[arg(long, hide = true)]
    record: bool,
}

/// Left to itself, clap gives `--help` three lines for each option once values have descriptions.
fn short_help() -> Arg {
    Arg::new("help").short('h').long("help").help("Print help").action(ArgAction::HelpShort)
}

fn main() -> ExitCode {
    ExitCode::from(Attached::find().map_or_else(|| obey(Arguments::parse()), run::built))
}

fn obey(arguments: Arguments) -> u8 {
    match arguments.command {
        Some(Command::Test(TestOptions { record: true, .. })) => report::wrong_call(
            "`ecko test` never calls a model; make recordings with `ecko --record FILE`",
        ),
        Some(Command::Test(TestOptions { options, .. })) => ecko_test::run(&options, run::builder),
        Some(Command::Eval(options)) => ecko_scoring::run(&options, run::builder),
        Some(Command::Dev(options)) => dev::dev(&options),
        Some(Command::Check(options)) => check::check(&options),
        Some(Command::Fmt(options)) => fmt::fmt(&options),
        Some(Command::Init(options)) => init::init(options),
        Some(Command::Packages(command)) => packages::obey(&command),
        Some(Command::Doc(options)) => doc::doc(options),
        Some(Command::Build(options)) => build::build(options),
        Some(Command::Lsp(_)) => lsp::serve(),
        Some(Command::Completions(options)) => completions::print(&options, Arguments::command()),
        None => run::run(arguments.run),
    }
}
