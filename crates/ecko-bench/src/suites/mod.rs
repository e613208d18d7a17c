//! One module per suite.

mod ai;
mod annotations;
mod costs;
mod coverage;
mod editor;
#[cfg(feature = "embedding")]
mod embedding;
mod evals;
mod frontend;
mod library;
pub mod limits;
mod many_calls;
mod memory;
mod mutation;
mod programs;
mod projects;
mod runner;
mod serving;
mod startup;
mod tasks;
mod watch;

use anyhow::Result;
use clap::ValueEnum;

use crate::race::Bench;

#[derive(Clone, Copy, ValueEnum)]
pub enum Suite {
    /// Whole programs, beside LuaJIT's interpreter and Lua; `--peers` can add Luau, CPython and Rhai
    Programs,
    /// The memory that the programs take above an idle script's, beside Lua
    Memory,
    /// The programs under a step limit and as a test case; with `--features host`, under all limits
    Limits,
    /// The programs without their annotations, and with them
    Annotations,
    /// Starting and printing one line, beside Lua
    Startup,
    /// How time grows from 100,000 to 1,000,000 items, and `pmap` beside `map`
    Costs,
    /// Short tasks and cycles, beside CPython
    Tasks,
    /// Checking 10,000 lines, beside CPython's `compile`
    Frontend,
    /// The test runner beside `bun test`, and its discovery beside `find`
    Runner,
    /// From a save to its verdict under `ecko test --watch`
    Watch,
    /// The programs under `ecko test`, without and with coverage
    Coverage,
    /// `ecko test --mutate` beside mutmut
    Mutation,
    /// JSON, CSV, regular expressions, text and sorting, beside CPython
    Library,
    /// `http.serve` beside Node's `http`, under wrk
    Serving,
    /// A mocked typed call, beside pydantic-ai's `TestModel`
    Ai,
    /// 2,000 typed calls to a slow server and to one that limits their rate, beside pydantic-ai
    ManyCalls,
    /// `ecko eval` on 10,000 rows, beside pydantic-evals
    Evals,
    /// The language server's speed and memory over 5,000 edits
    Editor,
    /// Creating an engine and calling across it, beside Rhai and mlua; needs `--features embedding`
    Embedding,
}

impl Suite {
    pub fn run(self, bench: &Bench) -> Result<()> {
        match self {
            Suite::Programs => programs::run(bench),
            Suite::Memory => memory::run(bench),
            Suite::Limits => limits::run(bench),
            Suite::Annotations => annotations::run(bench),
            Suite::Startup => startup::run(bench),
            Suite::Costs => costs::run(bench),
            Suite::Tasks => tasks::run(bench),
            Suite::Frontend => frontend::run(bench),
            Suite::Runner => runner::run(bench),
            Suite::Watch => watch::run(bench),
            Suite::Coverage => coverage::run(bench),
            Suite::Mutation => mutation::run(bench),
            Suite::Library => library::run(bench),
            Suite::Serving => serving::run(bench),
            Suite::Ai => ai::run(bench),
            Suite::ManyCalls => many_calls::run(bench),
            Suite::Evals => evals::run(bench),
            Suite::Editor => editor::run(bench),
            #[cfg(feature = "embedding")]
            Suite::Embedding => embedding::run(bench),
            #[cfg(not(feature = "embedding"))]
            Suite::Embedding => {
                crate::table::print_heading("embedding", "build with `--features embedding`");
                Ok(())
            }
        }
    }
}

/// An Ecko script that runs `setup`, times `work`, and prints `answer` and then the nanoseconds.
fn self_timing_script(setup: &str, work: &str, answer: &str) -> String {
    format!(
        "import std.time\n{setup}\nlet started = time.monotonic_ns()\n{work}\n\
         let elapsed = time.monotonic_ns() - started\nprint({answer})\nprint(elapsed)\n"
    )
}
