//! The replies of a file's last run against one model, each stored as it arrives.

use std::collections::HashMap;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use ecko_ai::{Failure, Reply, ToolCall};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use crate::baseline::folder_of;
use crate::outcome::Totals;

const VERSION: u32 = 1;

/// 128 bits of the SHA-256 of `text`, in hex.
pub(crate) fn hash(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Stored {
    Reply {
        text: String,
        tool_calls: Vec<ToolCall>,
        state: Option<Json>,
    },
    /// A refusal or a cut-off reply, which is the model's answer as well.
    Failure(Box<Failure>),
    Vectors(Vec<Vec<f64>>),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub stored: Stored,
    pub tokens: [Option<u64>; 2],
    pub cost: Option<f64>,
    pub seconds: f64,
}

impl Entry {
    pub fn usage(&self) -> Totals {
        let tokens = self.tokens[0].zip(self.tokens[1]).map(|(a, b)| a.saturating_add(b));
        Totals { calls: 1, tokens, cost: self.cost }
    }

    pub fn into_outcome(self) -> Option<Result<Reply, Failure>> {
        let ([tokens_in, tokens_out], cost) = (self.tokens, self.cost);
        match self.stored {
            Stored::Reply { text, tool_calls, state: reasoning } => Some(Ok(Reply {
                tool_calls,
                reasoning,
                tokens_in,
                tokens_out,
                cost,
                ..Reply::text(text)
            })),
            Stored::Failure(failure) => Some(Err(*failure)),
            Stored::Vectors(_) => None,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Line<K, E> {
    version: u32,
    key: K,
    entry: E,
}

pub(crate) struct Journal {
    pub path: PathBuf,
    /// What earlier runs stored, in reverse. Each is given out once.
    earlier: Mutex<HashMap<String, Vec<Entry>>>,
    /// With whether it still holds an earlier run's replies that this run does not go on from.
    file: Mutex<(File, bool)>,
}

impl Journal {
    /// It stays locked, so that two runs do not mix their replies.
    pub fn open(eval_file: &Path, model: &str, goes_on: bool) -> Result<Journal, String> {
        let folder = folder_of(eval_file).join(".replies");
        let name = eval_file.file_stem().unwrap_or_default().to_string_lossy();
        let path = folder.join(format!("{name}-{}.jsonl", &hash(model)[..12]));
        let open = || {
            fs::create_dir_all(&folder)?;
            fs::write(folder.join(".gitignore"), "*\n")?;
            let file = OpenOptions::new().create(true).read(true).append(true).open(&path)?;
            if matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)) {
                return Err(io::Error::other("another run is using it"));
            }
            let earlier = if goes_on { read(&file)? } else { HashMap::new() };
            Ok((file, earlier))
        };
        let (file, earlier) = open()
            .map_err(|error| format!("cannot store replies in {}: {error}", path.display()))?;
        Ok(Journal { path, earlier: Mutex::new(earlier), file: Mutex::new((file, !goes_on)) })
    }

    pub fn is_empty(&self) -> bool {
        self.earlier.lock().is_empty()
    }

    pub fn take(&self, key: &str) -> Option<Entry> {
        self.earlier.lock().get_mut(key)?.pop()
    }

    pub fn add(&self, key: &str, entry: &Entry) -> io::Result<()> {
        // The line end goes first, and so closes a line that a crash left open.
        let line = format!("\n{}", serde_json::to_string(&Line { version: VERSION, key, entry })?);
        let (file, is_outdated) = &mut *self.file.lock();
        // Only now, so that a run which gets no reply leaves the last one's.
        if std::mem::take(is_outdated) {
            file.set_len(0)?;
        }
        file.write_all(line.as_bytes())
    }
}

/// A line that cannot be read only means that its request is made again.
fn read(file: &File) -> io::Result<HashMap<String, Vec<Entry>>> {
    let mut earlier = HashMap::<_, Vec<_>>::new();
    for line in BufReader::new(file).split(b'\n') {
        if let Ok(Line { version: VERSION, key, entry }) = serde_json::from_slice(&line?) {
            earlier.entry(key).or_insert_with(|| Vec::with_capacity(1)).insert(0, entry);
        }
    }
    Ok(earlier)
}
