//! An `ecko` that a case starts runs the mutant too, and is held to the same rules.
//!
//! A variable names a *ticket*: a file that has the mutant, and the way to the test process. The child
//! asks there before each deed, and during a survey tells what it reaches.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{env, fs, process, thread};

use ecko::{Builder, Engine, Script, Source};
use ecko_events::mutation::{Change, digest};
use ecko_events::observation::Mark;
use ecko_events::protocol::{encode, receive};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::deeds::{Act, Deeds, command_line};
use crate::door::{Console, Deed, Listener, Output, Probes, Vm};
use crate::outline::mark;

pub(super) const VARIABLE: &str = "ECKO_TEST_MUTANT";

#[derive(Serialize, Deserialize)]
pub(super) struct Orders {
    pub scratch: OsString,
    /// `None` for a survey.
    pub max_memory: Option<usize>,
    pub change: Option<Change>,
}

#[derive(Serialize, Deserialize)]
struct Ticket {
    port: u16,
    /// Any user of the machine can connect, but only this one can read the ticket.
    secret: u128,
    orders: Orders,
}

/// What a child says. It waits for the answer, which is a bool.
#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    /// Answered with whether the test started it directly.
    Here {
        pid: u32,
        command_line: u64,
    },
    /// Answered only if the deed may go ahead.
    Intends(Act),
    /// It has loaded the file at this path, whose text has this digest.
    Loaded(OsString, u64),
    Reached(OsString, Mark),
    /// Its values take this many bytes.
    Uses(usize),
}

pub(super) fn ticket_path(scratch: &Path) -> PathBuf {
    scratch.with_added_extension("ticket")
}

fn send(mut to: impl Write, value: &impl Serialize) -> io::Result<()> {
    let mut frame = Vec::new();
    encode(value, &mut frame);
    to.write_all(&frame)
}

/// Writes the ticket, and has `answer` hear every child from now on.
pub(super) fn attend(
    orders: Orders,
    answer: impl Fn(Report) -> bool + Clone + Send + 'static,
) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let (port, path) = (listener.local_addr()?.port(), ticket_path(orders.scratch.as_ref()));
    let mut secret = [0; 16];
    getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
    let ticket = Ticket { port, secret: u128::from_le_bytes(secret), orders };
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    send(&mut file, &ticket)?;
    file.persist(path)?;
    let converse = move |mut child: TcpStream| -> io::Result<()> {
        let mut shown = [0; 16];
        io::Read::read_exact(&mut child, &mut shown)?;
        if shown != secret {
            return Ok(());
        }
        loop {
            send(&child, &answer(receive(&child)?))?;
        }
    };
    let accept = move || {
        for child in listener.incoming().flatten() {
            let converse = converse.clone();
            _ = thread::Builder::new().spawn(move || converse(child));
        }
    };
    thread::Builder::new().spawn(accept).map(drop)
}

/// This process, as one that a case has started under `ecko test --mutate`.
pub struct Offspring {
    ticket: Ticket,
    /// Set once it runs the mutant.
    line: OnceLock<Line>,
}

struct Line {
    parent: Mutex<TcpStream>,
    is_direct: bool,
}

fn ask(parent: &TcpStream, report: &Report) -> bool {
    // Without the test process, nothing more can be allowed.
    send(parent, report).and_then(|()| receive(parent)).unwrap_or_else(|_| process::exit(1))
}

impl Offspring {
    /// `None` in any other process.
    pub fn find() -> Option<Arc<Offspring>> {
        let ticket = receive(fs::File::open(env::var_os(VARIABLE)?).ok()?).ok()?;
        Some(Arc::new(Offspring { ticket, line: OnceLock::new() }))
    }

    /// Gives the engine the mutant's limits, and `output` to print to.
    pub fn equip(self: &Arc<Offspring>, builder: Builder, output: Arc<dyn Output>) -> Builder {
        let builder = self.ticket.orders.max_memory.into_iter().fold(builder, Builder::max_memory);
        builder.output(Overheard { offspring: self.clone(), output })
    }

    /// The script to run in place of `script`, which `compile` has made and can make again.
    pub fn take_over(
        self: &Arc<Offspring>,
        engine: &mut Engine,
        script: Script,
        compile: impl FnOnce(&mut Engine) -> ecko::Result<Script>,
    ) -> ecko::Result<Script> {
        let Ok(line) = self.connect() else { return Ok(script) };
        self.line.get_or_init(|| line);
        let Orders { scratch, max_memory, change } = &self.ticket.orders;
        let (this, deeds) = (self.clone(), Deeds::new(scratch.into()));
        Deed::supervise(move |deed| {
            _ = deeds.examine(deed).map(|it| this.ask(Report::Intends(it)))
        });
        if max_memory.is_none() {
            self.survey(engine, &script);
        }
        let Some(Change { path, version, edit }) = change else { return Ok(script) };
        let (path, modules) = (Path::new(path), script.module().reachable());
        let position = modules.iter().position(|module| module.path() == Some(path));
        let source = position.map(|position| &modules[position].syntax.source);
        let Some(source) = source.filter(|source| digest(source.text()) == *version) else {
            return Ok(script);
        };
        let text = edit.apply(source.text());
        if position == Some(0) {
            return engine.compile_source(Source::new(source.name(), &text), Some(path));
        }
        engine.substitute(&script, path, &text);
        compile(engine)
    }

    /// Called before the process exits with `status`.
    pub fn end(&self, status: u8) {
        self.give_out(format_args!("status {status}"));
    }

    fn connect(&self) -> io::Result<Line> {
        let mut parent = TcpStream::connect((Ipv4Addr::LOCALHOST, self.ticket.port))?;
        parent.set_nodelay(true)?;
        parent.write_all(&self.ticket.secret.to_le_bytes())?;
        let command_line = command_line(env::args_os().skip(1));
        let is_direct = ask(&parent, &Report::Here { pid: process::id(), command_line });
        Ok(Line { parent: Mutex::new(parent), is_direct })
    }

    fn ask(&self, report: Report) {
        self.line.get().inspect(|line| _ = ask(&line.parent.lock(), &report));
    }

    /// What goes to a shell or the like is input to a program that nobody supervises.
    fn give_out(&self, what: std::fmt::Arguments) {
        if self.line.get().is_some_and(|line| !line.is_direct) {
            Deed::Other("output to a program", what).announce();
        }
    }

    fn survey(self: &Arc<Offspring>, engine: &Engine, script: &Script) {
        let mut paths = HashMap::new();
        for module in script.module().reachable() {
            let (Some(path), source) = (module.path(), &module.syntax.source) else { continue };
            self.ask(Report::Loaded(path.into(), digest(source.text())));
            paths.insert(source.name().to_owned(), OsString::from(path));
        }
        let this = self.clone();
        let listener_for = move |source: &Arc<Source>| {
            let (this, path) = (this.clone(), paths.get(source.name())?.clone());
            let told = Mutex::new((HashSet::new(), 0));
            let hear = move |vm: &Vm, point| {
                let (points, memory) = &mut *told.lock();
                if points.insert(point) {
                    this.ask(Report::Reached(path.clone(), mark(point)));
                }
                if vm.runtime().memory_in_use() / 2 > *memory {
                    *memory = vm.runtime().memory_in_use();
                    this.ask(Report::Uses(*memory));
                }
            };
            Some(Listener { hear: Arc::new(hear), repeats: true })
        };
        engine.runtime().set_state(Arc::new(Probes(Box::new(listener_for))));
    }
}

struct Overheard {
    offspring: Arc<Offspring>,
    output: Arc<dyn Output>,
}

impl Output for Overheard {
    fn write(&self, console: Console, bytes: &[u8]) -> io::Result<()> {
        self.offspring.give_out(format_args!("{} {}", console as u8, bytes.escape_ascii()));
        self.output.write(console, bytes)
    }

    fn flush(&self) {
        self.output.flush();
    }
}
