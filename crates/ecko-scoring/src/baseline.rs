//! The scores that later runs are compared with. The book gives the format.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use ecko_events::files;
use serde::{Deserialize, Serialize};

use crate::outcome::Scores;

const VERSION: u32 = 1;

/// The scores of each row, by its id.
pub(crate) type Rows = BTreeMap<String, Scores>;

/// Those of one eval file: for each suite, its model and rows.
pub(crate) type Baselines = BTreeMap<String, (String, Rows)>;

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Line {
    Suite { version: u32, suite: String, model: String, rows: usize },
    Row { id: String, scores: Scores },
}

/// The folder beside an eval file that holds its baseline and replies.
pub(crate) fn folder_of(file: &Path) -> PathBuf {
    file.with_file_name("__evals__")
}

pub(crate) fn path_of(file: &Path) -> PathBuf {
    folder_of(file).join(file.file_name().unwrap_or_default()).with_extension("jsonl")
}

/// A baseline in the folder of `file` that has `suite`, and whose own eval file is gone.
pub(crate) fn orphan_with(suite: &str, file: &Path) -> Option<PathBuf> {
    let stored = std::fs::read_dir(folder_of(file)).ok()?.flatten();
    let owners = stored.map(|entry| file.with_file_name(entry.file_name()).with_extension("ecko"));
    let has_suite = |owner: &PathBuf| read(owner).is_ok_and(|all| all.contains_key(suite));
    owners.filter(|owner| !owner.exists()).filter(has_suite).map(|owner| path_of(&owner)).min()
}

pub(crate) fn read(file: &Path) -> Result<Baselines, String> {
    let path = path_of(file);
    let name = path.display();
    match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Baselines::new()),
        Err(error) => Err(format!("cannot read the baseline {name}: {error}")),
        Ok(text) => parse(&text).map_err(|(line, problem)| {
            format!("{name}:{line}: the baseline is damaged: {problem}; restore it, or delete it and run with --update")
        }),
    }
}

fn parse(text: &str) -> Result<Baselines, (usize, String)> {
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
    let mut lines = lines.filter(|(line, _)| !line.trim().is_empty()).map(|(line, number)| {
        let unreadable = |_| (number, "this is neither a suite nor a row".to_owned());
        serde_json::from_str(line).map(|line: Line| (line, number)).map_err(unreadable)
    });
    let mut baselines = Baselines::new();
    while let Some((line, number)) = lines.next().transpose()? {
        let Line::Suite { version, suite, model, rows: count } = line else {
            return Err((number, "this row is one more than its suite has".to_owned()));
        };
        if version != VERSION {
            return Err((number, format!("this Ecko reads version {VERSION}, not {version}")));
        }
        let mut rows = Rows::new();
        while rows.len() < count {
            let Some((Line::Row { id, scores }, number)) = lines.next().transpose()? else {
                return Err((number, format!("'{suite}' has {} of its {count} rows", rows.len())));
            };
            if rows.insert(id.clone(), scores).is_some() {
                return Err((number, format!("the id '{id}' is repeated")));
            }
        }
        if baselines.insert(suite.clone(), (model, rows)).is_some() {
            return Err((number, format!("the suite '{suite}' is repeated")));
        }
    }
    if baselines.is_empty() { Err((1, "it is empty".to_owned())) } else { Ok(baselines) }
}

/// Replaces the suites in `new`, and keeps the file's others.
pub(crate) fn update(file: &Path, new: Baselines) -> Result<(), String> {
    let _lock = files::lock(file.parent().unwrap_or(Path::new(".")));
    let (mut baselines, path) = (read(file)?, path_of(file));
    baselines.extend(new);
    let lines = baselines.into_iter().flat_map(|(suite, (model, rows))| {
        let head = Line::Suite { version: VERSION, suite, model, rows: rows.len() };
        [head].into_iter().chain(rows.into_iter().map(|(id, scores)| Line::Row { id, scores }))
    });
    let text: String = lines
        .map(|line| serde_json::to_string(&line).expect("a line is valid JSON") + "\n")
        .collect();
    files::replace(&path, |out| out.write_all(text.as_bytes()))
        .map_err(|error| format!("cannot write {}: {error}", path.display()))
}
