//! Writes the order in which the linker lays out the `ecko` command, by seeing what common runs call.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::suites::{programs, runner};

/// Long enough for a program to have been everywhere that it goes, but for its last lines.
const SECONDS: &str = "5";

/// What glibc calls at every start, except under valgrind.
const UNSEEN: &str =
    "_dl_new_object _dl_lookup_symbol_x _dl_setup_hash __strcmp_evex __strstr_avx512 frame_dummy";

const TEST_FILES: usize = 8;

/// In how many processes of each kind a function is called.
#[derive(Clone, Copy, Default)]
struct Users {
    starts: usize,
    programs: usize,
    small_tests: usize,
    other_tests: usize,
}

impl Users {
    /// Sorts so that each kind of run finds its functions in one stretch. Those of a test process come
    /// first, and end with the ones that a script needs too.
    fn place(self) -> impl Ord {
        let is_per_file = self.small_tests >= TEST_FILES;
        let is_shared = is_per_file && self.starts + self.programs > 0;
        let counts = [self.starts.min(1), self.programs, self.small_tests, self.other_tests];
        (!is_per_file, is_shared, Reverse(counts))
    }
}

pub fn write(ecko: &Path) -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let scratch = tempfile::tempdir()?;
    fs::write(scratch.path().join("hello.ecko"), "print(\"hello\")\n")?;
    for file in 0..TEST_FILES {
        fs::write(scratch.path().join(format!("f{file}_test.ecko")), runner::ecko_tests())?;
    }

    let starts = Users { starts: 1, ..Users::default() };
    let mut functions: BTreeMap<_, _> =
        UNSEEN.split(' ').map(|name| (name.to_owned(), starts)).collect();
    let mut count = |directory: &Path, words: &[&str], kind: fn(&mut Users) -> &mut usize| {
        for function in trace(ecko, directory, words)?.into_iter().flatten() {
            *kind(functions.entry(function).or_default()) += 1;
        }
        anyhow::Ok(())
    };
    count(scratch.path(), &["hello.ecko"], |users| &mut users.starts)?;
    count(scratch.path(), &["test", "--jobs", "2"], |users| &mut users.small_tests)?;
    for name in programs::program_names(&programs::directory())? {
        let path = format!("{}/{name}.ecko", programs::directory().display());
        count(&root, &[&path], |users| &mut users.programs)?;
    }
    for part in ["tests/language", "tests/builtins", "examples"] {
        count(&root, &["test", part], |users| &mut users.other_tests)?;
    }

    let mut functions: Vec<_> = functions.into_iter().collect();
    functions.sort_by_key(|(_, users)| users.place());
    let mut seen = BTreeSet::new();
    let order = functions.iter().flat_map(|(function, _)| variants(function));
    let order: String =
        order.filter(|name| seen.insert(name.clone())).map(|name| name + "\n").collect();
    fs::write(root.join("crates/ecko-cli/link/order.txt"), order)?;
    println!("{} functions; build again to use their order", seen.len());
    Ok(())
}

/// The functions that each process of a run called.
fn trace(ecko: &Path, directory: &Path, words: &[&str]) -> Result<Vec<BTreeSet<String>>> {
    let profiles = tempfile::tempdir()?;
    let run = Command::new("timeout")
        .args(["--signal=INT", SECONDS, "valgrind", "--tool=callgrind"])
        .args(["--demangle=no", "--compress-strings=no", "--show-below-main=yes"])
        // A child would otherwise count all that its parent did.
        .arg("--dump-before=fork")
        .arg(format!("--callgrind-out-file={}/%p", profiles.path().display()))
        .arg(ecko)
        .args(words)
        .current_dir(directory)
        .output()
        .context("cannot run `timeout`")?;
    let mut processes = Vec::new();
    for profile in profiles.path().read_dir()? {
        let profile = fs::read_to_string(profile?.path())?;
        // A recursive call has its depth after a quote, and code without a name has its address.
        let names = profile.lines().filter_map(|line| line.strip_prefix("fn=")?.split('\'').next());
        processes.push(names.filter(|name| !name.starts_with('0')).map(String::from).collect());
    }
    ensure!(
        !processes.is_empty(),
        "valgrind gave no profile\n{}",
        String::from_utf8_lossy(&run.stderr)
    );
    Ok(processes)
}

/// `function`, and what glibc picks in its place on processors with more than valgrind emulates.
fn variants(function: &str) -> Vec<String> {
    let emulated = ["_avx2", "_avx"]
        .into_iter()
        .find(|it| function.contains(it) && !function.starts_with("_Z"));
    let others = emulated
        .into_iter()
        .flat_map(|it| ["_evex", "_avx512"].map(|real| function.replace(it, real)));
    [function.to_owned()].into_iter().chain(others).collect()
}
