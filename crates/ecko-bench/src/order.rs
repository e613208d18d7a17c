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

pub fn write(ecko: &Path) -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let scratch = tempfile::tempdir()?;
    fs::write(scratch.path().join("hello.ecko"), "print(\"hello\")\n")?;
    for file in 0..3 {
        fs::write(scratch.path().join(format!("f{file}_test.ecko")), runner::ecko_tests(3))?;
    }
    let (programs, trace) =
        (programs::directory(), |at: &Path, words: &[&str]| trace(ecko, at, words));
    let each_program = programs::program_names(&programs)?
        .into_iter()
        .map(|name| trace(&programs, &[&format!("{}/{name}.ecko", programs.display())]));
    let each_test =
        ["tests/language", "tests/builtins", "examples"].map(|part| trace(&root, &["test", part]));
    let groups = [
        vec![UNSEEN.split(' ').map(String::from).collect()],
        trace(scratch.path(), &["hello.ecko"])?,
        each_program.collect::<Result<Vec<_>>>()?.concat(),
        trace(scratch.path(), &["test", "--jobs", "2"])?,
        each_test.into_iter().collect::<Result<Vec<_>>>()?.concat(),
    ];

    let (mut order, mut seen) = (String::new(), BTreeSet::new());
    for processes in &groups {
        let mut users = BTreeMap::<_, usize>::new();
        processes.iter().flatten().for_each(|function| *users.entry(function).or_default() += 1);
        let mut functions: Vec<_> = users.into_iter().collect();
        functions.sort_by_key(|(_, users)| Reverse(*users));
        for function in functions.into_iter().flat_map(|(function, _)| variants(function)) {
            if seen.insert(function.clone()) {
                order.extend([&function, "\n"]);
            }
        }
    }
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
