//! What a worker does to get ready, and what each of its test processes then does.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ecko::{Builder, Engine, Source};
use ecko_events::protocol::{Job, SCENARIO_ENDING};
use ecko_project::{Graph, Purpose, read_source};

use crate::module::MODULE;
use crate::scenario;
use crate::session::{Aside, Channel, Session};

/// Does what all files have in common, and returns what runs one. That calls `exit` when it has
/// sent its last message, or returns.
pub fn prepare(builder: Builder, exit: fn(i32) -> !) -> impl FnOnce(Job, Box<dyn Channel>) {
    let builder = builder.native_module(&MODULE).keep_state(false).permanent();
    move |job, channel| {
        let session = Session::new(job, channel, exit);
        if let Err(error) = run_file(builder, &session, exit) {
            session.refuse(error.diagnostics());
        }
    }
}

/// Compiles a line of the runner's own. Whatever a process sets up on first use (tables of
/// natives, the stack's bounds, CPU features) is then inherited instead of made for each file.
pub fn warm_up() {
    let mut engine = Engine::builder().native_module(&MODULE).build();
    // Short text is decoded without a look at the processor.
    let text = format!("{:256}import std.test; test.eq(len([]), 0)", "");
    _ = Source::decode("", text.as_bytes()).map(|source| engine.compile_source(source, None));
}

/// Returns only if the file cannot be run.
fn run_file(builder: Builder, session: &Arc<Session>, exit: fn(i32) -> !) -> ecko::Result<()> {
    let source = session.source().map(|(name, text)| Source::new(name, text));
    let path = source.is_none().then(|| session.path());
    let builder = session.lab.iter().fold(builder, |builder, lab| lab.equip(builder));
    let mut builder = builder.output(Aside(session.clone())).program(path)?;
    // After the manifest has had its say, since that may set a key.
    if !session.records() {
        builder = builder.mock_ai();
    }
    let mut engine = builder.build();
    session.observe(engine.runtime());
    let is_scenario = path.is_some_and(|path| path.to_string_lossy().ends_with(SCENARIO_ENDING));
    if let Some(lab) = &session.lab {
        let script = match is_scenario {
            true => scenario::compile(&mut engine, session.path()),
            false => engine.compile_file(session.path()).ok(),
        };
        lab.begin(&mut engine, script.as_ref());
    }
    if is_scenario {
        scenario::run(&mut engine, session)?;
        exit(0);
    }
    let script = match source {
        Some(source) => engine.compile_source(source, None)?,
        None => engine.compile_file(session.path())?,
    };
    engine.run_with(&script, |vm, top_level| {
        session.run(vm, top_level);
        // Freeing every value would only delay the next file.
        exit(0)
    })
}

/// The canonical paths of the files that the test file at `path` imports, directly or not, or
/// `None` if it does not compile. None of them runs.
pub fn imports_of(path: &Path, builder: Builder) -> Option<Vec<PathBuf>> {
    let builder = builder.native_module(&MODULE).program(Some(path)).ok()?;
    if path.to_string_lossy().ends_with(SCENARIO_ENDING) {
        return Some(scenario::compile(&mut builder.build(), path)?.files().to_vec());
    }
    let module =
        builder.load(&mut Graph::default(), read_source(path).ok()?, Some(path), Purpose::Run);
    module.is_sound().then(|| module.files())
}
