//! SQLite's callbacks, which hold a statement to the grants and deadlines of the code that runs it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ecko_eval::{Capability, Error, Grants, Portable, Vm, Watcher};
use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Connection, ffi};

use super::database::sql_error;
use crate::files::{Links, Place};

/// How long a lock is awaited.
pub(super) const LOCK_WAIT: Duration = Duration::from_secs(5);
/// How many of SQLite's instructions run between two looks for a reason to stop.
const INSTRUCTIONS: i32 = 10_000;

#[derive(Default)]
pub(super) struct Guard(Mutex<Option<Caller>>);

struct Caller {
    grants: Arc<Grants>,
    watcher: Watcher,
    refusal: Option<Refusal>,
    /// Whether the statement acts while it is prepared, or is only checked then.
    uncacheable: bool,
}

enum Refusal {
    Always(&'static str),
    Denied(Portable<Error>),
}

/// A URI could name any file, or another way to reach one.
pub(super) fn refuse_uri(name: &str) -> Result<(), &'static str> {
    if name.starts_with("file:") {
        Err("file names that start with `file:` are refused")
    } else {
        Ok(())
    }
}

impl Caller {
    fn judge(&mut self, action: AuthAction) -> Result<(), Refusal> {
        let denied = |error| Refusal::Denied(Portable::new(error));
        match action {
            AuthAction::Attach { filename } => {
                self.uncacheable = true;
                refuse_uri(filename).map_err(Refusal::Always)?;
                if !matches!(filename, "" | ":memory:") {
                    let write = Capability::FsWrite;
                    Place::check(&self.grants, "attach", filename, write, Links::Follow)
                        .map_err(denied)?;
                    // SQLite takes the name as it is, so one with escaped bytes would be another file.
                    if crate::paths::to_path(filename).as_os_str() != filename {
                        return Err(Refusal::Always(
                            "only a file with a UTF-8 name can be attached",
                        ));
                    }
                }
            }
            // The name is computed, so it could be any.
            AuthAction::Unknown { code: ffi::SQLITE_ATTACH, .. } => {
                ecko_eval::Deed::Other("attaching a database", format_args!("")).announce();
                self.uncacheable = true;
                self.grants
                    .require_unscoped(Capability::FsWrite)
                    .map_err(|it| denied(it.into()))?;
            }
            AuthAction::Pragma { pragma_name, .. } => {
                self.uncacheable = true;
                let refused = ["temp_store_directory", "data_store_directory"];
                if refused.iter().any(|name| name.eq_ignore_ascii_case(pragma_name)) {
                    return Err(Refusal::Always("pragmas that choose a directory are refused"));
                }
            }
            AuthAction::Function { function_name: "load_extension" } => {
                return Err(Refusal::Always("loading extensions is refused"));
            }
            _ => {}
        }
        Ok(())
    }
}

impl Guard {
    pub(super) fn install(self: &Arc<Guard>, connection: &mut Connection) -> rusqlite::Result<()> {
        // Otherwise a misspelt "column" is read as a string.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        let guard = self.clone();
        connection
            .authorizer(Some(move |context: AuthContext<'_>| guard.authorize(context.action)))?;
        let guard = self.clone();
        connection.progress_handler(INSTRUCTIONS, Some(move || guard.must_stop()))?;
        let (guard, mut began) = (self.clone(), Instant::now());
        connection.busy_handler(Some(move |attempts: i32| {
            if attempts == 0 {
                began = Instant::now();
            }
            std::thread::sleep(Duration::from_millis(attempts.clamp(1, 10) as u64));
            began.elapsed() < LOCK_WAIT && !guard.must_stop()
        }))
    }

    fn authorize(&self, action: AuthAction) -> Authorization {
        // Without a caller, only our own rollback runs.
        let Some(caller) = &mut *self.0.lock() else { return Authorization::Allow };
        let Err(refusal) = caller.judge(action) else { return Authorization::Allow };
        caller.refusal = Some(refusal);
        Authorization::Deny
    }

    fn must_stop(&self) -> bool {
        self.0.lock().as_ref().is_some_and(|caller| caller.watcher.must_stop())
    }

    pub(super) fn enter(&self, vm: &Vm) {
        let (grants, watcher) = (vm.grants(), vm.watcher());
        *self.0.lock() = Some(Caller { grants, watcher, refusal: None, uncacheable: false });
    }

    pub(super) fn may_cache(&self) -> bool {
        self.0.lock().as_ref().is_some_and(|caller| !caller.uncacheable)
    }

    /// Ends the caller's turn, and gives the error for anything that was refused in it.
    pub(super) fn leave(&self, function: &str) -> Option<Error> {
        Some(match self.0.lock().take()?.refusal? {
            Refusal::Always(reason) => sql_error(function, reason),
            Refusal::Denied(error) => error.into_inner(),
        })
    }
}
