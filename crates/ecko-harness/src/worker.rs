//! From a job to its verdict: what can be done before a fork, and what the test process then does.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ecko::{Builder, Engine, Script, Source};
use ecko_events::protocol::{Job, SCENARIO_ENDINGS};
use ecko_project::{Graph, Purpose, read_source};

use crate::door::{Diagnostic, with_stack};
use crate::module::MODULE;
use crate::scenario::{self, Suite};
use crate::session::{Aside, Channel, Session};

/// What all files have in common.
pub struct Harness {
    pub(crate) builder: Builder,
    exit: fn(i32) -> !,
}

/// An engine that is set up for one file, and has run nothing.
pub struct Stage {
    pub(crate) session: Arc<Session>,
    pub(crate) engine: ecko::Result<Engine>,
    pub(crate) output: Arc<Aside>,
    pub(crate) exit: fn(i32) -> !,
    /// The file, if it has been read.
    pub(crate) subject: Option<Subject>,
}

pub(crate) enum Subject {
    Script(Arc<Source>),
    Compiled(ecko::Result<Script>),
    Scenarios(Suite),
    Unreadable(Diagnostic),
}

impl Harness {
    /// `exit` is called when a test process has sent its last message.
    pub fn new(builder: Builder, exit: fn(i32) -> !) -> Harness {
        // Finding the stack's bounds is slow, and forks inherit them.
        with_stack(|| ());
        Harness { builder: builder.native_module(&MODULE).keep_state(false).permanent(), exit }
    }

    /// Sets an engine up for `job`.
    pub fn set_up(self, job: Job, channel: Box<dyn Channel>) -> Stage {
        let Harness { builder, exit } = self;
        let session = Session::new(job, channel, exit);
        let output = Arc::new(Aside::new(session.clone()));
        let builder = session.lab.iter().fold(builder, |builder, lab| lab.equip(builder));
        let path = session.source().is_none().then(|| session.path());
        let engine = builder.shared_output(output.clone()).program(path).map(|builder| {
            // After the manifest has had its say, since that may set a key.
            if session.records() { builder } else { builder.mock_ai() }.build()
        });
        engine.iter().for_each(|engine| session.observe(engine.runtime()));
        Stage { session, engine, output, exit, subject: None }
    }
}

impl Stage {
    /// Whether the file is run for the sake of mutants.
    pub fn is_for_mutants(&self) -> bool {
        self.session.lab.is_some()
    }

    /// Runs the file, and ends the process.
    pub fn run(mut self) -> ! {
        let session = &self.session;
        match &mut self.engine {
            Ok(engine) => {
                if let Err(error) = run_file(engine, session, self.subject.take(), self.exit) {
                    session.refuse(error.diagnostics());
                }
            }
            Err(error) => session.refuse(error.diagnostics()),
        }
        // Freeing every value would only delay the next file.
        (self.exit)(0)
    }
}

impl Subject {
    pub fn read(engine: &mut Engine, session: &Session) -> Subject {
        if let Some((name, text)) = session.source() {
            return Subject::Script(Source::new(name, text));
        }
        let path = session.path();
        if is_scenario(path) {
            return Subject::Scenarios(scenario::read(engine, &session.file, path));
        }
        read_source(path).map_or_else(|fault| Subject::Unreadable(fault.into()), Subject::Script)
    }

    /// What is to be compiled.
    pub fn source(&self) -> Option<&Arc<Source>> {
        match self {
            Subject::Script(source) | Subject::Scenarios(Ok((_, source))) => Some(source),
            Subject::Compiled(_) | Subject::Scenarios(Err(_)) | Subject::Unreadable(_) => None,
        }
    }
}

fn is_scenario(path: &Path) -> bool {
    SCENARIO_ENDINGS.iter().any(|ending| path.to_string_lossy().ends_with(ending))
}

fn run_file(
    engine: &mut Engine,
    session: &Arc<Session>,
    subject: Option<Subject>,
    exit: fn(i32) -> !,
) -> ecko::Result<()> {
    if let Some(lab) = &session.lab {
        let script = match is_scenario(session.path()) {
            true => scenario::compile(engine, session.path()),
            false => engine.compile_file(session.path()).ok(),
        };
        lab.begin(engine, script.as_ref());
    }
    let script = match subject.unwrap_or_else(|| Subject::read(engine, session)) {
        Subject::Script(source) => {
            engine.compile_source(source, session.source().is_none().then(|| session.path()))?
        }
        Subject::Compiled(script) => script?,
        Subject::Scenarios(suite) => return scenario::run(engine, session, suite),
        Subject::Unreadable(error) => {
            session.refuse(&[error]);
            return Ok(());
        }
    };
    engine.run_with(&script, |vm, top_level| {
        session.run(vm, top_level);
        exit(0)
    })
}

/// The canonical paths of the files that the test file at `path` imports, directly or not, or
/// `None` if it does not compile. None of them runs.
pub fn imports_of(path: &Path, builder: Builder) -> Option<Vec<PathBuf>> {
    let builder = builder.native_module(&MODULE).program(Some(path)).ok()?;
    let source = match is_scenario(path) {
        // Decoding YAML makes values, which takes an engine.
        true => scenario::read(&mut Engine::new(), "", path).ok()?.1,
        false => read_source(path).ok()?,
    };
    let module = builder.load(&mut Graph::default(), source, Some(path), Purpose::Run);
    module.is_sound().then(|| module.files())
}
