//! Who read what, and how it was when they did.
//!
//! An event only says where to look. A file has changed for a reader if its stamp is not the one
//! taken just before that read, so a save is neither lost nor counted twice, whenever it comes.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use ecko_events::stamp::Stamp;
use ecko_stdlib::MANIFEST;

/// What is read for each of `scripts` before it runs: itself, and the manifests that it has or could
/// come to have below `here`.
pub(super) fn of_scripts<'a>(
    scripts: impl IntoIterator<Item = &'a Path>,
    here: &Path,
) -> Vec<HashMap<PathBuf, Stamp>> {
    let mut by_directory = HashMap::new();
    let reads = |script: &'a Path| {
        let known = by_directory.entry(script.parent()).or_insert_with(|| manifests(script, here));
        let mut reads = known.clone();
        reads.insert(script.to_owned(), Stamp::of(script));
        reads
    };
    scripts.into_iter().map(reads).collect()
}

fn manifests(script: &Path, here: &Path) -> HashMap<PathBuf, Stamp> {
    let mut reads = HashMap::new();
    for directory in script.ancestors().skip(1) {
        let manifest = directory.join(MANIFEST);
        let stamp = Stamp::of(&manifest);
        let exists = stamp != Stamp::Missing;
        if exists || directory.starts_with(here) {
            reads.insert(manifest, stamp);
        }
        if exists {
            break;
        }
    }
    reads
}

#[derive(Default)]
pub(super) struct Inputs {
    /// For each input, the scripts that read it and the stamp that each saw.
    readers: BTreeMap<PathBuf, HashMap<PathBuf, Stamp>>,
    /// For each script, its inputs.
    read_by: HashMap<PathBuf, Vec<PathBuf>>,
}

impl Inputs {
    pub fn add(&mut self, reader: &Path, reads: HashMap<PathBuf, Stamp>) {
        self.read_by.entry(reader.to_owned()).or_default().extend(reads.keys().cloned());
        for (path, stamp) in reads {
            self.readers.entry(path).or_default().insert(reader.to_owned(), stamp);
        }
    }

    pub fn forget(&mut self, reader: &Path) {
        for path in self.read_by.remove(reader).unwrap_or_default() {
            if let Entry::Occupied(mut readers) = self.readers.entry(path) {
                readers.get_mut().remove(reader);
                if readers.get().is_empty() {
                    readers.remove();
                }
            }
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.readers.keys()
    }

    /// The inputs that an event at `path` may have changed: it, those below, and its directory.
    pub fn near<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        let from_path = self.readers.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
        let directory = path.parent().and_then(|parent| self.readers.get_key_value(parent));
        let below = from_path.take_while(move |(input, _)| input.starts_with(path));
        below.chain(directory).map(|(input, _)| input)
    }

    /// The stamp that each reader of `path` saw.
    pub fn seen(&self, path: &Path) -> impl Iterator<Item = &Stamp> {
        self.readers.get(path).into_iter().flat_map(HashMap::values)
    }

    /// Takes `path` as it is now, and returns the readers that saw it otherwise.
    pub fn refresh(&mut self, path: &Path, now: Stamp) -> Vec<PathBuf> {
        let readers = self.readers.get_mut(path).into_iter().flatten();
        let behind = readers.filter_map(|(reader, seen)| {
            (std::mem::replace(seen, now.clone()) != now).then(|| reader.clone())
        });
        behind.collect()
    }
}
