//! `ecko dev`: one script, started again whenever it or an import is saved.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use ecko::Builder;
use ecko_events::stamp::Stamp;
use ecko_stdlib::{Access, Observer, follow_path};
use parking_lot::Mutex;

use super::changes::{Changes, Saved, refresh};
use super::inputs::{self, Inputs};
use super::remarks::{announce, remark};
use crate::discover::working_directory;
use crate::process::{Family, describe};
use crate::runner::Interrupt;
use crate::status::wrong_call;

/// Starts what `command` gives, which is to run `script`, and again after each change to the
/// script or its imports. The earlier process and its descendants are ended first. `builder` sets
/// up an engine that finds the imports and runs nothing. Returns an exit status once interrupted.
pub fn dev(script: &Path, command: impl Fn() -> Command, builder: impl Fn() -> Builder) -> u8 {
    supervise(script, command, builder).unwrap_or_else(|message| wrong_call(&message))
}

fn supervise(
    script: &Path,
    command: impl Fn() -> Command,
    builder: impl Fn() -> Builder,
) -> Result<u8, String> {
    if !script.is_file() {
        return Err(format!("there is no file {}", script.display()));
    }
    let interrupt = (Interrupt::watch_signals())
        .map_err(|error| format!("cannot watch for signals: {error}"))?;
    let (mut changes, here) = (Changes::new(Vec::new())?, working_directory());
    loop {
        let (mut inputs, mut links) = (Inputs::default(), Vec::new());
        let real_path = follow_path(script, &mut links)
            .map_err(|error| format!("cannot find {}: {error}", script.display()))?;
        inputs.add(&real_path, links.iter().map(|it| (it.clone(), Stamp::of(it))).collect());
        inputs.add(&real_path, inputs::of_scripts([&*real_path], &here).remove(0));
        inputs.add(&real_path, imports(script, &builder));
        let mut family = Family::start(command())
            .map_err(|error| format!("cannot run {}: {error}", script.display()))?;
        let mut has_ended = false;
        let mut goes_on = || {
            if interrupt.status().is_some() {
                return false;
            }
            if !has_ended && let Some(status) = family.status() {
                has_ended = true;
                remark(&format!("{} {}; waiting for a change", script.display(), describe(status)));
            }
            true
        };

        // A save may have come before its directory was watched.
        let mut paths: BTreeSet<_> = inputs.all().cloned().collect();
        let causes = loop {
            let changed = refresh(&mut inputs, &mut changes, &paths);
            if !changed.is_empty() {
                break changed.into_iter().map(|(path, _)| path).collect();
            }
            let matters = |path: &Path| inputs.near(path).next().is_some();
            match changes.wait(Saved::default(), matters, &mut goes_on) {
                Some(saved) => paths = saved.paths,
                None => return Ok(interrupt.status().unwrap_or_default()),
            }
        };
        drop(family);
        announce("changed", &causes, &here);
    }
}

/// The files that compiling `script` reads or looks for, even if it does not compile.
fn imports(script: &Path, builder: impl Fn() -> Builder) -> HashMap<PathBuf, Stamp> {
    let reads = Arc::new(Mutex::new(HashMap::new()));
    let noted = reads.clone();
    let mut engine = builder().program(Some(script)).unwrap_or_else(|_| builder()).build();
    engine.runtime().set_state(Arc::new(Observer(Box::new(move |access| {
        if let Access::Import(path, _) | Access::Follow(path) | Access::Read(path) = access {
            noted.lock().entry(path.to_owned()).or_insert_with(|| Stamp::of(path));
        }
    }))));
    // The script's own process reports its errors.
    _ = engine.compile_file(script);
    std::mem::take(&mut *reads.lock())
}
