//! What a test file has read, written and reached, as far as the runner has yet to hear of it.

use std::collections::{HashMap, HashSet};
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ecko_events::observation::{Mark, Observation};
use ecko_events::stamp::{Stamp, Version};
use ecko_stdlib::{Access, follow_path, resolve_path};

/// What a session has seen of its file.
#[derive(Default)]
pub(crate) struct Sightings {
    /// The file behind each imported source's name.
    pub modules: HashMap<String, Arc<Path>>,
    read: HashSet<PathBuf>,
    /// How the engine's modules looked when they were last stamped, for this file or an earlier one.
    stamps: HashMap<PathBuf, Stamp>,
    /// The cases' own directories, which no save concerns.
    temp_dirs: HashSet<PathBuf>,
    /// Reached, and not yet sent.
    pub reached: HashMap<Arc<Path>, Vec<Mark>>,
}

impl Sightings {
    /// Takes over from the session of the file that the engine compiled before.
    pub fn follow(&mut self, earlier: &mut Sightings) {
        self.stamps = mem::take(&mut earlier.stamps);
    }

    pub fn add_module(&mut self, path: &Path, name: &str) {
        self.modules.insert(name.to_owned(), path.into());
        self.reached.entry(path.into()).or_default();
    }

    /// Leaves out all that happens in a temporary `directory`.
    pub fn ignore(&mut self, directory: &Path) {
        self.temp_dirs.extend(resolve_path(directory));
    }

    /// The points that have been reached since the last call.
    pub fn take_reached(&mut self) -> impl Iterator<Item = Observation> + use<> {
        let reached = mem::take(&mut self.reached).into_iter();
        reached.map(|(path, marks)| Observation::Reached((*path).into(), marks))
    }

    /// Tells what is new about an access.
    pub fn observe(&mut self, access: Access, tell: impl Fn(Observation)) {
        let (Access::Import(path, _)
        | Access::Follow(path)
        | Access::Read(path)
        | Access::Write(path)
        | Access::Wrote(path)) = access
        else {
            return tell(Observation::Spawned);
        };
        let Sightings { read, stamps, temp_dirs, .. } = self;
        let is_temporary = |path: &PathBuf| path.ancestors().any(|above| temp_dirs.contains(above));
        let paths = match access {
            Access::Import(..) | Access::Follow(_) => vec![path.to_owned()],
            Access::Read(_) => way_to(path),
            _ => resolve_path(path).into_iter().chain(link(path)).collect(),
        };
        for path in paths.into_iter().filter(|path| !is_temporary(path)) {
            let named = path.clone().into();
            tell(match access {
                Access::Write(_) => Observation::Writing(named, Version::of(&path)),
                Access::Wrote(_) => Observation::Wrote(named, Version::of(&path)),
                _ if !read.insert(path.clone()) => continue,
                // The engine compares the text itself, so it need not be hashed again.
                Access::Import(..)
                    if let Some(stamp) = stamps.get(&path)
                        && stamp.version() == Version::of(&path) =>
                {
                    Observation::Read(named, stamp.clone())
                }
                _ if let Some(stamp) = Stamp::of_input(&path) => {
                    if matches!(access, Access::Import(..)) {
                        stamps.insert(path, stamp.clone());
                    }
                    Observation::Read(named, stamp)
                }
                _ => continue,
            });
        }
    }
}

/// The links that `path` leads through, and where it ends.
fn way_to(path: &Path) -> Vec<PathBuf> {
    let mut way = Vec::new();
    let end = follow_path(path, &mut way);
    way.extend(end);
    way
}

/// Where the link at the end of `path` lies, if that is one.
fn link(path: &Path) -> Option<PathBuf> {
    let (parent, name) = path.parent().zip(path.file_name()).filter(|_| path.is_symlink())?;
    Some(resolve_path(parent).ok()?.join(name))
}
