//! Events from the file system, gathered into whole saves.
//!
//! Directories are watched and never files, since a save by rename replaces the file.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use ecko_events::stamp::Stamp;
use notify::event::{AccessKind, AccessMode, CreateKind, ModifyKind, RenameMode};
use notify::{Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::inputs::Inputs;
use crate::discover;
use crate::stderr::say;

/// How often a wait looks up, to see whether it should end.
const TICK: Duration = Duration::from_millis(50);
/// The silence that ends a save of several files.
const QUIET: Duration = Duration::from_millis(2);
/// The silence that ends a save of which a part is known to be missing. Only Linux says when a
/// writer has closed its file, so elsewhere every save in place takes this long.
const UNFINISHED: Duration =
    Duration::from_millis(if cfg!(target_os = "linux") { 100 } else { 20 });
/// How long a stream of changes that never pauses can hold a run back.
const LONGEST_SAVE: Duration = Duration::from_millis(500);

pub(super) struct Changes {
    watcher: RecommendedWatcher,
    events: Receiver<notify::Result<Event>>,
    /// The directories in which new files matter too, with all below them.
    trees: Vec<PathBuf>,
    watched: BTreeSet<PathBuf>,
    has_warned: bool,
}

impl Changes {
    pub fn new(trees: Vec<PathBuf>) -> Result<Changes, String> {
        let (sender, events) = mpsc::channel();
        let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let watcher =
            RecommendedWatcher::new(sender, notify::Config::default().with_event_kinds(kinds))
                .map_err(|error| format!("cannot watch for changes: {error}"))?;
        let mut changes =
            Changes { watcher, events, trees, watched: BTreeSet::new(), has_warned: false };
        changes.trees.clone().iter().for_each(|tree| changes.watch_tree(tree));
        Ok(changes)
    }

    /// Hears of every file in `tree` from now on.
    pub fn add_tree(&mut self, tree: &Path) {
        if !self.trees.iter().any(|known| known == tree) {
            self.trees.push(tree.to_owned());
            self.watch_tree(tree);
        }
    }

    /// Whether a search of the trees could come across the file at `path`.
    pub fn is_in_tree(&self, path: &Path) -> bool {
        self.trees.iter().any(|tree| path.strip_prefix(tree).is_ok_and(discover::is_entered))
    }

    fn watch_tree(&mut self, tree: &Path) {
        // Each directory is watched before it is listed, so that none can appear unnoticed.
        let mut pending = vec![tree.to_owned()];
        while let Some(directory) = pending.pop() {
            self.watch(&directory);
            pending.extend(discover::entered_from(&directory));
        }
    }

    /// Makes sure that a change to `input` is heard of, even if its directory has yet to be made.
    pub fn watch_input(&mut self, input: &Path) {
        if input.is_dir() {
            self.watch(input);
        }
        let exists = |directory: &&Path| self.watched.contains(*directory) || directory.is_dir();
        if let Some(directory) = input.ancestors().skip(1).find(exists) {
            self.watch(directory);
        }
    }

    fn watch(&mut self, directory: &Path) {
        if self.watched.contains(directory) {
            return;
        }
        match self.watcher.watch(directory, RecursiveMode::NonRecursive) {
            Ok(()) => _ = self.watched.insert(directory.to_owned()),
            Err(error) if directory.is_dir() && !std::mem::replace(&mut self.has_warned, true) => {
                say(format_args!(
                    "warning: saves in {} will be missed: {error}",
                    directory.display()
                ))
            }
            Err(_) => {}
        }
    }

    /// Follows a directory that came, went or was replaced at `path`. Says whether there was one.
    fn rewatch(&mut self, path: &Path) -> bool {
        let below = self.watched.range(path.to_owned()..).take_while(|it| it.starts_with(path));
        let gone: Vec<_> = below.cloned().collect();
        for directory in &gone {
            _ = self.watcher.unwatch(directory);
            self.watched.remove(directory);
        }
        let entered = self.trees.iter().filter_map(|tree| match tree.starts_with(path) {
            true => Some(tree.clone()),
            false => discover::is_entered(path.strip_prefix(tree).ok()?).then(|| path.to_owned()),
        });
        let is_directory = |path: &PathBuf| path.symlink_metadata().is_ok_and(|it| it.is_dir());
        let entered: Vec<_> = entered.filter(is_directory).collect();
        entered.iter().for_each(|directory| self.watch_tree(directory));
        !gone.is_empty() || !entered.is_empty()
    }

    /// Waits for a save of something that `matters`, and for that save to be complete. `saved` has
    /// paths that are already known to have changed. `None` if `goes_on` says no first.
    pub fn wait(
        &mut self,
        mut saved: Saved,
        matters: impl Fn(&Path) -> bool,
        mut goes_on: impl FnMut() -> bool,
    ) -> Option<Saved> {
        let mut unfinished = HashSet::new();
        // When the save began, and when it was last heard of.
        let mut heard = (!saved.paths.is_empty()).then(|| (Instant::now(), Instant::now()));
        while goes_on() {
            let patience = heard.map_or(TICK, |(first, last)| {
                let silence = if unfinished.is_empty() { QUIET } else { UNFINISHED };
                (last + silence).min(first + LONGEST_SAVE).saturating_duration_since(Instant::now())
            });
            let is_overdue = heard.is_some_and(|(first, _)| first.elapsed() > LONGEST_SAVE);
            let event = (!is_overdue).then(|| self.events.recv_timeout(patience).ok()).flatten();
            let (kind, paths) = match event {
                None if heard.is_some() => return Some(saved),
                None => continue,
                Some(Ok(event)) if !event.need_rescan() => (event.kind, event.paths),
                // Events were lost, so anything may have happened anywhere.
                Some(_) => {
                    let tops = self.watched.iter().filter_map(|it| it.ancestors().last());
                    let tops: BTreeSet<_> = tops.map(Path::to_owned).collect();
                    (EventKind::Other, tops.into_iter().collect())
                }
            };
            for path in paths {
                let reshapes = may_replace(kind) && self.rewatch(&path);
                if !reshapes && !matters(&path) {
                    continue;
                }
                match progress(kind).filter(|_| !reshapes) {
                    Some(Progress::Begun) => _ = unfinished.insert(path.clone()),
                    Some(Progress::Done) => _ = unfinished.remove(&path),
                    None => {}
                }
                saved.reshapes |= reshapes;
                saved.paths.insert(path);
                heard = Some((heard.map_or_else(Instant::now, |(first, _)| first), Instant::now()));
            }
        }
        None
    }
}

/// Where something may have changed.
#[derive(Default)]
pub(super) struct Saved {
    pub paths: BTreeSet<PathBuf>,
    /// Whether a watched directory came or went.
    pub reshapes: bool,
}

fn may_replace(kind: EventKind) -> bool {
    use ModifyKind::Name;
    match kind {
        // Its two halves have been reported by themselves.
        EventKind::Modify(Name(RenameMode::Both)) | EventKind::Access(_) => false,
        EventKind::Modify(how) => matches!(how, Name(_)),
        _ => true,
    }
}

enum Progress {
    /// The file is half written, or has been moved away to make room for the new one.
    Begun,
    Done,
}

fn progress(kind: EventKind) -> Option<Progress> {
    match kind {
        EventKind::Access(AccessKind::Close(AccessMode::Write))
        | EventKind::Modify(ModifyKind::Name(RenameMode::To)) => Some(Progress::Done),
        EventKind::Modify(ModifyKind::Name(RenameMode::Both) | ModifyKind::Metadata(_))
        | EventKind::Create(CreateKind::Folder) => None,
        EventKind::Create(_) | EventKind::Modify(_) | EventKind::Remove(_) => Some(Progress::Begun),
        _ => None,
    }
}

/// The inputs that events at `paths` have really changed, each with the readers that are behind.
pub(super) fn refresh(
    inputs: &mut Inputs,
    changes: &mut Changes,
    paths: &BTreeSet<PathBuf>,
) -> Vec<(PathBuf, Vec<PathBuf>)> {
    let near: BTreeSet<_> = paths.iter().flat_map(|path| inputs.near(path)).cloned().collect();
    let changed = near.into_iter().map(|input| {
        // Its directory may have been made or replaced.
        changes.watch_input(&input);
        let readers = inputs.refresh(&input, Stamp::of(&input));
        (input, readers)
    });
    changed.filter(|(_, readers)| !readers.is_empty()).collect()
}
