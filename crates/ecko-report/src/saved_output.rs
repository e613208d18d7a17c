//! `--save-output`: a file for what each case printed.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ecko_events::event::{Event, Summary};

use crate::reporter::Reporter;

const MAX_NAME_BYTES: usize = 100;

pub(crate) struct SavedOutput {
    directory: PathBuf,
    /// Counts through the whole run, which is what keeps the names apart.
    number: usize,
}

impl SavedOutput {
    pub fn open(directory: &Path) -> io::Result<SavedOutput> {
        fs::create_dir_all(directory)?;
        if fs::read_dir(directory)?.next().is_some() {
            return Err(io::Error::other("the directory is not empty"));
        }
        Ok(SavedOutput { directory: directory.to_owned(), number: 0 })
    }
}

impl Reporter for SavedOutput {
    fn event(&mut self, _: &mut dyn Write, _: &str, event: &Event) -> io::Result<()> {
        let Event::Case(case) = event else { return Ok(()) };
        self.number += 1;
        let name = &case.declared.name;
        let name = name[..name.floor_char_boundary(MAX_NAME_BYTES)]
            .replace(|character: char| !character.is_alphanumeric() && character != '-', "_");
        fs::write(self.directory.join(format!("{}-{name}.log", self.number)), &case.output)
    }

    fn finish(&mut self, _: &mut dyn Write, _: &Summary) -> io::Result<()> {
        Ok(())
    }
}
