//! Changes several files and folders of a project together, or none of them.

use std::fs;
use std::path::{Path, PathBuf};

use ecko_project::resolve_path;
use tempfile::TempDir;

use crate::{Result, cannot};

/// Everything new is made in a hidden folder of the project. Only `commit` touches anything else.
pub(crate) struct Transaction {
    scratch: TempDir,
    /// Each place to change, and what is to go there.
    changes: Vec<(PathBuf, Option<PathBuf>)>,
}

impl Transaction {
    pub fn new(project: &Path) -> Result<Transaction> {
        let scratch = TempDir::with_prefix_in(".ecko-", project);
        Ok(Transaction {
            scratch: scratch.map_err(cannot("write in", project))?,
            changes: Vec::new(),
        })
    }

    /// A new empty folder, whose name a package cannot know.
    pub fn folder(&self) -> Result<PathBuf> {
        let scratch = self.scratch.path();
        // Unlike a temporary folder's, its permissions are the usual ones.
        let made = tempfile::Builder::new()
            .disable_cleanup(true)
            .make_in(scratch, |it| fs::create_dir(it));
        Ok(made.map_err(cannot("write in", scratch))?.path().to_owned())
    }

    /// Has `place` replaced by `new`, or with `None` removed.
    pub fn replace(&mut self, place: PathBuf, new: Option<PathBuf>) {
        self.changes.push((place, new));
    }

    /// Has `text` written to `file`, unless it is there already. A link and permissions stay.
    pub fn write(&mut self, file: &Path, text: &str) -> Result<()> {
        let file = resolve_path(file).map_err(cannot("find", file))?;
        if fs::read(&file).is_ok_and(|old| old == text.as_bytes()) {
            return Ok(());
        }
        self.write_new(file, text)
    }

    /// Has a file with `text` take the place of whatever is at `file`, a link included.
    pub fn write_new(&mut self, file: PathBuf, text: &str) -> Result<()> {
        let new = self.folder()?.join("text");
        fs::write(&new, text).map_err(cannot("write", &file))?;
        if let Some(old) = file.metadata().ok().filter(|old| old.is_file()) {
            fs::set_permissions(&new, old.permissions()).map_err(cannot("write", &file))?;
        }
        self.replace(file, Some(new));
        Ok(())
    }

    pub fn commit(self) -> Result<()> {
        let (mut moved, mut made) = (Vec::new(), Vec::new());
        let Err(fault) = self.apply(&mut moved, &mut made) else { return Ok(()) };
        if !moved.iter().rev().all(|(from, to)| fs::rename(to, from).is_ok()) {
            let kept = self.scratch.keep();
            return Err(format!("{fault}; what could not be put back is in {}", kept.display()));
        }
        made.iter().rev().for_each(|folder| _ = fs::remove_dir(folder));
        Err(fault)
    }

    fn apply(&self, moved: &mut Vec<(PathBuf, PathBuf)>, made: &mut Vec<PathBuf>) -> Result<()> {
        for (place, new) in &self.changes {
            let missing: Vec<_> = place.ancestors().skip(1).take_while(|it| !it.exists()).collect();
            for folder in missing.into_iter().rev().filter(|_| new.is_some()) {
                fs::create_dir(folder).map_err(cannot("make", folder))?;
                made.push(folder.to_owned());
            }
            let away = place.symlink_metadata().is_ok().then(|| self.folder()).transpose()?;
            let away = away.map(|folder| (place.clone(), folder.join("old")));
            for (from, to) in away.into_iter().chain(new.clone().map(|new| (new, place.clone()))) {
                fs::rename(&from, &to).map_err(cannot("replace", place))?;
                moved.push((from, to));
            }
        }
        Ok(())
    }
}
