//! `ecko test --mutate`, end to end.

#[cfg(unix)]
mod children;
mod command;
#[cfg(unix)]
mod harm;
#[cfg(unix)]
mod route;
mod truth;

use serde_json::Value;

use crate::project::{Project, Run};

/// The name of the module in [`project`].
const MODULE: &str = "m.ecko";

/// A module, and a test file that imports it as `m`.
fn project(module: &str, tests: &str) -> Project {
    Project::with(&format!("import \"{MODULE}\" as m\n{tests}")).and(MODULE, module)
}

/// A run of `--mutate`, with its JSON.
struct Mutated {
    run: Run,
    report: Value,
}

impl Project {
    #[track_caller]
    fn mutate(&self, arguments: &[&str]) -> Mutated {
        let path = self.path("../mutants.json");
        let report = format!("mutation:{}", path.display());
        let run = self.test(&[&["--mutate", "--report", &report], arguments].concat());
        run.exits(0);
        Mutated { run, report: serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap() }
    }
}

impl Mutated {
    fn mutants(&self) -> impl Iterator<Item = (&str, &Value)> {
        let files = self.report["files"].as_object().unwrap().iter();
        files.flat_map(|(name, file)| {
            file["mutants"].as_array().unwrap().iter().map(|mutant| (name.as_str(), mutant))
        })
    }

    /// The status and its reason, for the first mutant on `line` that has this replacement.
    #[track_caller]
    fn verdict(&self, line: u64, replacement: &str) -> String {
        let found = self.mutants().map(|(_, mutant)| mutant).find(|mutant| {
            mutant["location"]["start"]["line"] == line && mutant["replacement"] == replacement
        });
        let mutant = found.unwrap_or_else(|| panic!("no such mutant in {}", self.report));
        let words = [&mutant["status"], &mutant["statusReason"]].map(Value::as_str);
        words.into_iter().flatten().collect::<Vec<_>>().join(": ")
    }
}
