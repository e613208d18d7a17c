//! Asks the disk again about modules that were loaded earlier.
//!
//! This writes to no module, not even a count of references, so a forked process that asks goes on
//! sharing their memory with its parent.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use ecko_syntax::{Source, with_stack};
use foldhash::HashSet;

use crate::graph::{key_of, stem_of};
use crate::home::{Home, Trail};
use crate::{Import, Module, World};

impl Module {
    /// Whether loading this entry from `path` into an empty graph would give it the imports that it
    /// has: the same files, under the same names, with the same text and the same rights. `world`
    /// hears of each file as it would in a load, and must supply no modules of its own.
    pub fn has_current_imports(&self, world: &dyn World, path: &Path) -> bool {
        let home = Home::of_entry(Some(path), self.path().map(Path::to_owned), self.grants.clone());
        Confirmation { world, modules: HashSet::default(), edges: HashSet::default() }
            .imports(self, &home)
    }
}

struct Confirmation<'a> {
    world: &'a dyn World,
    modules: HashSet<*const Module>,
    /// The directory, wording and target of each import that was seen outside packages.
    edges: HashSet<(Option<&'a OsStr>, &'a str, *const Module)>,
}

impl<'a> Confirmation<'a> {
    fn imports(&mut self, module: &'a Module, home: &Home) -> bool {
        let directory = module.path().and_then(Path::parent).map(Path::as_os_str);
        module.imports.iter().all(|import| {
            // One that leads nowhere has just been tried, and a native module cannot change.
            let Some(target) = import.module().filter(|it| it.path().is_some()) else {
                return true;
            };
            let edge = (directory, import.source.path.written(), &raw const **target);
            home.package.is_none() && !self.edges.insert(edge)
                || with_stack(|| self.import(import, target, home))
        })
    }

    fn import(&mut self, import: &Import, target: &'a Module, importer: &Home) -> bool {
        let mut trail = Trail::default();
        let found = importer.of_import(&import.source.path, &mut trail);
        trail.tell(self.world);
        let Ok(home @ Home { file: Some(file), .. }) = &found else { return false };
        if key_of(&file.to_string_lossy(), &target.origin, home) != target.key
            || trail.manifests != import.manifests
        {
            return false;
        }
        if !self.modules.insert(target) {
            return true;
        }
        let (shown, source) = (home.shown.to_string_lossy(), &target.syntax.source);
        self.world.will_import(file, &shown);
        (source.name(), &*target.name) == (&*shown, &*stem_of(import.source.path.written()))
            && target.grants == home.grants
            && has_text(file, source.text())
            && self.imports(target, home)
    }
}

fn has_text(file: &Path, text: &str) -> bool {
    // Reading a device or a pipe may never end.
    let Some(found) = file.metadata().ok().filter(|found| found.is_file()) else { return false };
    let has_bytes = |mut file: File| {
        let mut buffer = [0; 8192];
        text.as_bytes().chunks(buffer.len()).all(|chunk| {
            let read = &mut buffer[..chunk.len()];
            file.read_exact(read).is_ok() && read == chunk
        })
    };
    let decodes_alike =
        |bytes: Vec<u8>| Source::decode("", &bytes).is_ok_and(|source| source.text() == text);
    found.len() == text.len() as u64 && File::open(file).is_ok_and(has_bytes)
        || fs::read(file).is_ok_and(decodes_alike)
}
