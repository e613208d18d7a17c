//! The embedding API, used as a host uses it.

mod conversion;
mod cycles;
mod deadlines;
mod evaluation;
mod functions;
#[cfg(feature = "async")]
mod futures;
mod generated;
mod host_errors;
mod host_types;
mod leftovers;
mod limits;
mod long_blocks;
mod memory;
mod models;
mod process;
mod programs;
mod replies;
mod sandbox;
mod tasks;
mod threads;

use ecko::{Engine, Error, Value};

/// The error that `code` ends in.
#[track_caller]
fn failure(engine: &mut Engine, code: &str) -> Error {
    engine.eval::<Value>(code).expect_err(code)
}

/// What the value of `code` looks like.
#[track_caller]
fn shown(engine: &mut Engine, code: &str) -> String {
    engine.eval::<Value>(code).expect(code).to_string()
}
