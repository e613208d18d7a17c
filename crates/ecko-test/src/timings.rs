//! `--timings`: orders and shards the files by how long they took in an earlier JSON report.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs;
use std::path::Path;

use ecko::Source;
use serde::Deserialize;

use crate::discover::TestFile;
use crate::options::Shard;

/// What any file costs, however quick its cases, in microseconds.
const OVERHEAD: u64 = 500;

#[derive(Deserialize)]
struct Line {
    event: String,
    file: Option<String>,
    duration_ms: Option<f64>,
}

/// The microseconds that each file's cases took, by its name.
pub(crate) struct Timings(HashMap<String, u64>);

impl Timings {
    /// Reads one report, or several that have been joined.
    pub fn read(path: &Path) -> Result<Timings, String> {
        let name = path.display().to_string();
        let bytes = fs::read(path).map_err(|error| format!("cannot read {name}: {error}"))?;
        let source = Source::decode(&name, &bytes).map_err(|error| error.message)?;
        let mut timings = HashMap::new();
        for line in serde_json::Deserializer::from_str(source.text()).into_iter() {
            let Line { event, file, duration_ms } = line
                .map_err(|error| format!("{name} is not a report in the json format: {error}"))?;
            if let Some((file, ms)) = file.zip(duration_ms).filter(|_| event == "case") {
                let time: &mut u64 = timings.entry(file).or_default();
                *time = time.saturating_add((ms * 1000.0) as u64);
            }
        }
        Ok(Timings(timings))
    }

    /// The files of `shard`, or all of them, the slowest first. One that is new counts as average.
    pub fn arrange(&self, mut files: Vec<TestFile>, shard: Option<Shard>) -> Vec<TestFile> {
        let total: u128 = self.0.values().copied().map(u128::from).sum();
        let average = total.checked_div(self.0.len() as u128).unwrap_or(0) as u64;
        let time = |file: &TestFile| {
            self.0.get(&file.name).copied().unwrap_or(average).saturating_add(OVERHEAD)
        };
        files.sort_by_cached_key(|file| Reverse(time(file)));
        if let Some(Shard { index, count }) = shard {
            // Each file goes to the shard that has the least so far, which all shards agree on.
            let mut loads = vec![0u64; count.min(files.len())];
            files.retain(|file| {
                let lightest = (0..loads.len()).min_by_key(|at| loads[*at]).unwrap_or(0);
                loads[lightest] = loads[lightest].saturating_add(time(file));
                lightest + 1 == index
            });
        }
        files
    }
}
