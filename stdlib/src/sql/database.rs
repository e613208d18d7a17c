//! A connection that tasks take turns at.
//!
//! An open transaction has a [`Claim`], which the task that began it keeps as a context. So the
//! tasks that it starts have it too, and it is dropped when the last of them ends.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use ecko_eval::sync::{Simulation, Task, Waiters};
use ecko_eval::{Capability, Error, Object, ObjectArgument, Result, Vm};
use parking_lot::{Mutex, MutexGuard};
use rusqlite::limits::Limit;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::guard::{Guard, LOCK_WAIT, refuse_uri};
use crate::files::{Links, Place};
use crate::observer::Watched;
use crate::waiting::{Patience, failure};

const LOCKED: &str = "database is locked by another task's transaction";
const STARTED_INSIDE: &str = "this task was started inside a transaction that has been rolled back";

/// Why a statement failed.
pub(super) enum Fault {
    Sqlite(rusqlite::Error),
    Raised(Error),
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Fault {
        Fault::Sqlite(error)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Fault {
        Fault::Raised(error)
    }
}

pub(super) fn sql_error(function: &str, reason: impl std::fmt::Display) -> Error {
    Error::new("sql", format!("{function}: {reason}"))
}

pub(super) struct Database {
    state: Mutex<State>,
    pub(super) guard: Arc<Guard>,
    /// Woken when a transaction ends.
    waiters: Waiters,
    watched: Watched,
}

/// Closing can move a journal's contents into the file.
impl Drop for Database {
    fn drop(&mut self) {
        let _writing = self.watched.writing();
        self.state.get_mut().connection = None;
    }
}

struct State {
    /// `None` once closed.
    connection: Option<Connection>,
    /// Set while a transaction is open. Its [`Claim`] shares it, and the flag says that it stands.
    owner: Option<Arc<AtomicBool>>,
    /// Whether SQLite has rolled the transaction back over an error, and its owner has yet to end it.
    /// What the owner ran meanwhile would be committed piece by piece.
    is_undone: bool,
}

struct Claim {
    database: Weak<Database>,
    stands: Arc<AtomicBool>,
    /// The task that began the transaction, if it was a task.
    beginner: Option<Weak<Task>>,
    /// The beginner has rolled back and let go of the claim. Whoever still has it was started inside
    /// the transaction, and what it ran now would be kept.
    is_void: AtomicBool,
}

/// The claims of one thread of work.
struct Claims(Vec<Arc<Claim>>);

impl Claims {
    fn of(vm: &Vm) -> &[Arc<Claim>] {
        vm.borrow_context::<Claims>().map_or(&[], |claims| &claims.0)
    }

    /// The caller has just rolled back the transaction of `owner`.
    fn void(vm: &mut Vm, owner: Option<Arc<AtomicBool>>) {
        let Some(owner) = owner else { return };
        let caller = vm.task().as_ref().map(Arc::as_ptr);
        let (void, kept): (Vec<_>, _) = Claims::of(vm).iter().cloned().partition(|claim| {
            Arc::ptr_eq(&claim.stands, &owner)
                && claim.beginner.as_ref().map(Weak::as_ptr) == caller
        });
        void.iter().for_each(|claim| claim.is_void.store(true, SeqCst));
        vm.set_context(Some(Arc::new(Claims(kept))));
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(database) = self.database.upgrade().filter(|_| self.stands.load(SeqCst)) {
            database.roll_back(&mut database.state.lock());
        }
    }
}

impl State {
    fn is_owned_by(&self, vm: &Vm) -> bool {
        let is_claimed = |owner| Claims::of(vm).iter().any(|it| Arc::ptr_eq(&it.stands, owner));
        self.owner.as_ref().is_some_and(is_claimed)
    }
}

impl Database {
    pub(super) fn open(vm: &Vm, path: &str) -> Result<Database> {
        refuse_uri(path).map_err(|reason| sql_error("sql.open", reason))?;
        let (file, watched) = match path {
            ":memory:" => (path.into(), Watched::default()),
            "" => {
                return Err(sql_error(
                    "sql.open",
                    "the path is empty; use \":memory:\" for no file",
                ));
            }
            _ => {
                let (write, links) = (Capability::FsWrite, Links::Follow);
                let file = Place::check(&vm.grants(), "sql.open", path, write, links)?.path;
                crate::Access::Read(&file).announce(vm.runtime());
                let watched = Watched::new(vm.runtime(), &file);
                (file, watched)
            }
        };
        let _writing = watched.writing();
        let guard = Arc::new(Guard::default());
        let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI;
        let opened = Connection::open_with_flags(file, flags).and_then(|mut connection| {
            let longest = i32::try_from(vm.runtime().limits().allocation).unwrap_or(i32::MAX);
            connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, longest)?;
            connection.set_prepared_statement_cache_capacity(64);
            connection.execute_batch("pragma foreign_keys = on")?;
            guard.install(&mut connection).map(|()| connection)
        });
        let connection = Some(opened.map_err(|error| sql_error("sql.open", error))?);
        let state = Mutex::new(State { connection, owner: None, is_undone: false });
        Ok(Database { state, guard, waiters: Waiters::default(), watched })
    }

    fn release(&self, state: &mut State) {
        state.is_undone = false;
        if let Some(owner) = state.owner.take() {
            owner.store(false, SeqCst);
            self.waiters.wake_all();
        }
    }

    fn roll_back(&self, state: &mut State) {
        let _writing = self.watched.writing();
        // A connection that cannot roll back must not go on with the work in it. Closing undoes it.
        state.connection.take_if(|connection| {
            if ecko_eval::Deed::are_supervised() && !connection.is_autocommit() {
                _ = super::statement::announce(connection, "rollback", false);
            }
            !connection.is_autocommit() && connection.execute_batch("rollback").is_err()
        });
        self.release(state);
    }

    /// Rolls back the caller's transaction, if it is still open. Nothing interrupts this.
    pub(super) fn abandon(&self, vm: &mut Vm) {
        let mut state = self.state.lock();
        if state.is_owned_by(vm) {
            let owner = state.owner.clone();
            self.roll_back(&mut state);
            Claims::void(vm, owner);
        }
    }

    /// Waits for any statement that is running, and for another task's transaction.
    fn turn(&self, vm: &mut Vm, function: &str) -> Result<MutexGuard<'_, State>> {
        let mut began = None;
        loop {
            let state = Patience::new(vm, None).lock(&self.state);
            let state =
                state.map_err(|error| failure(vm, &error, |why| sql_error(function, why)))?;
            let Some(owner) = state.owner.clone().filter(|_| !state.is_owned_by(vm)) else {
                return Ok(state);
            };
            drop(state);
            let left = LOCK_WAIT
                .saturating_sub(began.get_or_insert_with(std::time::Instant::now).elapsed());
            let ended = vm
                .wait_until(&[&self.waiters], Some(left), || (!owner.load(SeqCst)).then_some(()))?;
            ended.ok_or_else(|| sql_error(function, LOCKED))?;
        }
    }

    /// Waits for another task's transaction in virtual time. [`Database::turn`] would hold that still,
    /// and so keep a transaction that sleeps from ending.
    fn await_simulated_turn(&self, vm: &mut Vm, function: &str) -> Result<()> {
        if vm.context::<Simulation>().is_none() {
            return Ok(());
        }
        vm.switch_point();
        let other_owner = |vm: &Vm| {
            let state = self.state.try_lock()?;
            state.owner.clone().filter(|_| !state.is_owned_by(vm))
        };
        while let Some(owner) = other_owner(vm) {
            let has_ended = || (!owner.load(SeqCst)).then_some(());
            let ended = vm.wait_at_most(&[&self.waiters], LOCK_WAIT, has_ended)?;
            ended.ok_or_else(|| sql_error(function, LOCKED))?;
        }
        Ok(())
    }

    pub(super) fn close(&self, vm: &mut Vm) -> Result<()> {
        let mut state = self.turn(vm, "sql.close")?;
        let _writing = self.watched.writing();
        state.connection = None;
        self.release(&mut state);
        Ok(())
    }

    /// Has `work` run the statement `text` in the caller's turn, under the caller's grants and deadlines.
    pub(super) fn with_connection<T>(
        self: &Arc<Database>,
        vm: &mut Vm,
        function: &str,
        text: &str,
        work: impl FnOnce(&Connection, &Vm) -> Result<T, Fault>,
    ) -> Result<T> {
        self.await_simulated_turn(vm, function)?;
        // The turn is given up inside `blocking`, which may have to wait for a task's slot on leaving.
        let in_turn = |vm: &mut Vm| {
            let mut state = self.turn(vm, function)?;
            let is_any = |verbs: &[&str]| {
                let verb = text.trim_start().split(|letter: char| !letter.is_alphabetic()).next();
                verbs.iter().any(|known| known.eq_ignore_ascii_case(verb.unwrap_or_default()))
            };
            let is_void = |claim: &Arc<Claim>| {
                claim.is_void.load(SeqCst) && claim.database.as_ptr() == Arc::as_ptr(self)
            };
            if Claims::of(vm).iter().any(is_void) {
                return Err(sql_error(function, STARTED_INSIDE));
            }
            let owner = state.owner.clone();
            if state.is_undone {
                if is_any(&["begin", "commit", "end", "rollback"]) {
                    self.release(&mut state);
                    Claims::void(vm, owner.clone());
                }
                if is_any(&["rollback"]) {
                    // So that there is something to roll back.
                    state
                        .connection
                        .iter()
                        .for_each(|connection| drop(connection.execute_batch("begin")));
                } else if !is_any(&["begin"]) {
                    return Err(sql_error(
                        function,
                        "an earlier error has rolled the transaction back",
                    ));
                }
            }
            let connection = state.connection.as_ref();
            let connection =
                connection.ok_or_else(|| sql_error(function, "the database is closed"))?;
            let _writing = self.watched.writing();
            self.guard.enter(vm);
            let outcome = work(connection, vm);
            let refusal = self.guard.leave(function);
            match (connection.is_autocommit(), state.owner.is_some()) {
                (true, true) if outcome.is_err() && !is_any(&["commit", "end"]) => {
                    state.is_undone = true
                }
                (true, _) => {
                    self.release(&mut state);
                    Claims::void(vm, owner.filter(|_| is_any(&["rollback"])));
                }
                (false, false) => state.owner = Some(self.claim(vm)),
                (false, true) => {}
            }
            outcome.map_err(|fault| match fault {
                Fault::Raised(error) => error,
                Fault::Sqlite(error) => {
                    refusal.or(vm.poll().err()).unwrap_or_else(|| explain(vm, function, error))
                }
            })
        };
        vm.queueing(|vm| vm.blocking(in_turn))
    }

    fn claim(self: &Arc<Database>, vm: &mut Vm) -> Arc<AtomicBool> {
        let mut claims = Claims::of(vm).to_vec();
        claims.retain(|claim| {
            let matters = claim.stands.load(SeqCst) || claim.is_void.load(SeqCst);
            matters && claim.database.strong_count() > 0
        });
        let stands = Arc::new(AtomicBool::new(true));
        claims.push(Arc::new(Claim {
            database: Arc::downgrade(self),
            stands: stands.clone(),
            beginner: vm.task().as_ref().map(Arc::downgrade),
            is_void: AtomicBool::new(false),
        }));
        vm.set_context(Some(Arc::new(Claims(claims))));
        stands
    }
}

fn explain(vm: &Vm, function: &str, error: rusqlite::Error) -> Error {
    use rusqlite::Error::{InvalidParameterCount, MultipleStatement, SqlInputError};
    match error {
        _ if error.sqlite_error_code() == Some(ErrorCode::TooBig) => vm.runtime().too_large(),
        SqlInputError { msg, .. } => sql_error(function, msg),
        InvalidParameterCount(given, wanted) => {
            sql_error(function, format!("the statement has {wanted} parameter(s), but got {given}"))
        }
        MultipleStatement => {
            sql_error(function, "only `exec` without parameters runs several statements")
        }
        other => sql_error(function, other),
    }
}

impl Object for Database {
    fn type_name(&self) -> &'static str {
        "database"
    }
}

impl ObjectArgument for Database {
    const ACCEPTS: &'static str = "Database";
}
