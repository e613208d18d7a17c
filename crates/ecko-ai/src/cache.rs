//! Stored replies, one file each. The cache may be deleted at any time, so a failure is a miss.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{File, Request, Route, sha256_hex};

const VERSION: u32 = 1;

/// The place in a cache directory for the reply to one request.
pub struct Cache {
    directory: PathBuf,
    name: String,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    version: u32,
    reply: String,
}

impl Cache {
    /// The place for a request that has no tools and no follow-ups.
    pub fn new(directory: &Path, route: &Route, request: &Request) -> Cache {
        let schema = request.schema.as_ref().map(|schema| schema.to_json());
        let Route { service, model, base_url, reasoning, .. } = route;
        let turns = request.messages();
        let turns = turns.iter().map(|turn| {
            (turn.role, &turn.content, turn.files.iter().map(File::hash).collect::<Vec<_>>())
        });
        let (turns, options) = (turns.collect::<Vec<_>>(), &request.options);
        let key = serde_json::json!([
            service.name,
            base_url,
            model,
            reasoning,
            route.headers,
            options,
            turns,
            schema
        ]);
        Cache { directory: directory.to_owned(), name: sha256_hex(key.to_string()) + ".json" }
    }

    /// The stored reply.
    pub fn get(&self) -> Option<String> {
        let bytes = std::fs::read(self.directory.join(&self.name)).ok()?;
        let entry: Entry = serde_json::from_slice(&bytes).ok()?;
        (entry.version == VERSION).then_some(entry.reply)
    }

    /// Stores `reply`. Readers see all of it or none.
    pub fn set(&self, reply: String) -> io::Result<()> {
        std::fs::create_dir_all(&self.directory)?;
        let entry = serde_json::to_vec(&Entry { version: VERSION, reply })?;
        let draft = self.directory.join(format!(".{:016x}.tmp", crate::random()));
        let mut options = std::fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let written = options.write(true).create_new(true).open(&draft)?.write_all(&entry);
        let stored =
            written.and_then(|()| std::fs::rename(&draft, self.directory.join(&self.name)));
        stored.inspect_err(|_| _ = std::fs::remove_file(&draft))
    }
}
