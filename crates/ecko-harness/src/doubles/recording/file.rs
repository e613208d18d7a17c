//! A recording on disk.
//!
//! One that is being made replaces the old only when it is whole. Meanwhile each answer is added to
//! a second file as it arrives, so that however the run ends, the next need not pay for it again.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ecko_events::{files, text};
use parking_lot::Mutex;

use super::contents::{Contents, Entry};
use crate::case::Case;
use crate::session::Session;

pub(super) struct Recording {
    pub path: PathBuf,
    pub is_being_made: bool,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub contents: Contents,
    /// What earlier runs paid for. An answer moves to the contents when it is asked for.
    pub paid: Contents,
    /// Whether a call went unanswered while recording. The file on disk is then left as it is.
    pub is_spoiled: bool,
    /// The cases that have asked while recording.
    pub cases: Vec<Arc<Case>>,
}

/// The recordings that one test file has opened.
#[derive(Default)]
pub(crate) struct Recordings(Mutex<BTreeMap<PathBuf, Arc<Recording>>>);

impl Recordings {
    /// Writes those that were being made, and says what became of each. `whole` is whether every
    /// case ran.
    pub fn save(&self, whole: bool) -> Vec<Result<String, String>> {
        let recordings = self.0.lock();
        let made = recordings.values().filter(|recording| recording.is_being_made);
        made.map(|recording| recording.save(whole)).collect()
    }
}

fn unfinished(path: &Path) -> PathBuf {
    path.with_added_extension("partial")
}

fn read(path: &Path) -> Result<Contents, String> {
    let name = path.display();
    let text = fs::read_to_string(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            format!("there is no recording {name}: make it with `ecko --record FILE`")
        }
        _ => format!("cannot read {name}: {error}"),
    })?;
    let mut contents = Contents::default();
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
    for (line, number) in lines.filter(|(line, _)| !line.trim().is_empty()) {
        contents.read(line, true).map_err(|problem| format!("{name}:{number}: {problem}"))?;
    }
    Ok(contents)
}

/// A line that a crash cut short only means that its question is asked again.
fn read_paid(path: &Path) -> Contents {
    let (bytes, mut paid) = (fs::read(unfinished(path)).unwrap_or_default(), Contents::default());
    String::from_utf8_lossy(&bytes).lines().for_each(|line| _ = paid.read(line, false));
    paid
}

impl Recording {
    /// The recording at `path`, which starts at the test file's directory.
    pub fn open(session: &Session, path: &str) -> Result<Arc<Recording>, String> {
        let path = session.path().with_file_name("").join(path);
        let recordings = session.attachments.get::<Recordings>();
        let mut opened = recordings.0.lock();
        if let Some(recording) = opened.get(&path) {
            return Ok(recording.clone());
        }
        let (is_being_made, mut state) = (session.settings.record, State::default());
        if !is_being_made {
            session.saw(ecko_stdlib::Access::Read(&path));
            state.contents = read(&path)?;
        } else if path.extension().is_some_and(|extension| extension == "ecko") {
            return Err(format!(
                "will not write a recording over the Ecko file {}",
                path.display()
            ));
        } else {
            state.paid = read_paid(&path);
        }
        let recording = Recording { path: path.clone(), is_being_made, state: Mutex::new(state) };
        Ok(opened.entry(path).or_insert(Arc::new(recording)).clone())
    }

    /// Stores answers that have just been paid for.
    pub fn keep(&self, entries: impl Iterator<Item = Entry>) -> io::Result<()> {
        let path = unfinished(&self.path);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        // The first line end closes a line that an earlier run may have left open.
        let lines: String =
            ["\n".to_owned()].into_iter().chain(entries.map(Entry::into_line)).collect();
        OpenOptions::new().create(true).append(true).open(path)?.write_all(lines.as_bytes())
    }

    fn save(&self, whole: bool) -> Result<String, String> {
        let (state, name, kept) = (self.state.lock(), self.path.display(), unfinished(&self.path));
        let resumption = match kept.exists() {
            true => format!(
                "; recording again asks only for what {} lacks, so delete that to ask anew",
                kept.display()
            ),
            false => String::new(),
        };
        let not_written = |why| Err(format!("{name} was not written, since {why}{resumption}"));
        if !whole {
            return not_written("the file did not run to its end");
        }
        if state.is_spoiled {
            return not_written("the model did not answer every call");
        }
        let lines = state.contents.lines();
        files::replace(&self.path, |file| file.write_all(lines.concat().as_bytes()))
            .map_err(|error| format!("cannot write {name}: {error}"))?;
        let recorded = format!("recorded {} in {name}", text::counted(lines.len(), "answer"));
        // A case that failed may not have got to all of its calls.
        if state.cases.iter().any(|case| case.has_failed()) {
            return Ok(recorded + &resumption);
        }
        match fs::remove_file(&kept) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(format!("cannot remove {}: {error}", kept.display()))
            }
            _ => Ok(recorded),
        }
    }
}
