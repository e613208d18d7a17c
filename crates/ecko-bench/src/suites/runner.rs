//! `ecko test` beside `bun test`, its properties beside fast-check, and its search for test files
//! beside `find`.

use std::path::Path;
use std::{fs, io};

use anyhow::Result;

use super::projects::{CASES_PER_FILE, Language, Project};
use crate::job::{Job, Output, Tool};
use crate::race::Bench;
use crate::table::{Comparison, print_heading};

/// Like `--parallel`, this runs one file on each processor.
pub const IN_PARALLEL: [&str; 3] = ["test", "--jobs", "auto"];

pub fn run(bench: &Bench) -> Result<()> {
    print_heading("runner", "whole processes; memory is that of the largest one");
    run_cases(bench)?;
    properties(bench)?;
    discover(bench)
}

fn run_cases(bench: &Bench) -> Result<()> {
    let tools = bench.contenders(&[Tool::Bun]);
    let mut table = Comparison::start(&tools);
    let mut race = |bench: &Bench, row: &str, is_parallel, write: &dyn Fn(&Path, _) -> _| {
        if !bench.selects(row) {
            return Ok(());
        }
        let (ecko, bun) = (tempfile::tempdir()?, tempfile::tempdir()?);
        io::Result::and(
            write(ecko.path(), Language::Ecko),
            write(bun.path(), Language::TypeScript),
        )?;
        let (ecko_args, bun_args): (&[_], &[_]) = match is_parallel {
            true => (&IN_PARALLEL, &["test", "--parallel"]),
            false => (&["test"], &["test"]),
        };
        let job = |&tool| match tool {
            Tool::Bun => Job::new(tool, bun.path(), bun_args).answering(bun_passes),
            _ => Job::new(tool, ecko.path(), ecko_args).answering(ecko_passes),
        };
        table.add(row, &bench.race(row, &tools.iter().map(job).collect::<Vec<_>>())?);
        anyhow::Ok(())
    };
    for (row, project) in Project::ALL {
        race(bench, row, true, &|root, language| project.write(root, language))?;
    }
    for (row, files) in [("200 files without imports", 200), ("one file without imports", 1)] {
        race(&bench.repeated(4), row, files > 1, &|root, language| {
            fs::create_dir(root.join("tests"))?;
            let text = doubling(language, CASES_PER_FILE);
            (0..files).try_for_each(|file| fs::write(root.join(language.test_path(file)), &text))
        })?;
    }
    Ok(())
}

/// Each reverses two million lists of ints twice. Those of `List<Int>` are as long on average.
fn properties(bench: &Bench) -> Result<()> {
    const FAST_CHECK: &str = "const fc = require('fast-check');
        const same = (a, b) => a.length === b.length && a.every((item, at) => item === b[at]);
        const lists = fc.array(fc.integer(), { maxLength: 10 });
        fc.assert(fc.property(lists, (xs) => same(xs.toReversed().toReversed(), xs)), { numRuns: 2e6 });
        console.log(1)";
    let by_hand = "() { let xs = test.list_of(fn() random.int(-2147483648, 2147483647), max: 10);";
    let rows =
        [("a property of List<Int>", "(xs: List<Int>) {"), ("a property of list_of", by_hand)];
    let tools = bench.contenders(&[Tool::FastCheck]);
    let mut table = Comparison::start(&tools);
    for (row, head) in rows.into_iter().filter(|row| bench.selects(row.0)) {
        let directory = tempfile::tempdir()?;
        let body = format!("fn{head} test.eq(reverse(reverse(xs)), xs) }}");
        let code = format!(
            "import std.random\nimport std.test\ntest.property(\"p\", {body}, runs: 2_000_000)"
        );
        fs::write(directory.path().join("a_test.ecko"), code)?;
        let job = |&tool| match tool {
            Tool::FastCheck => Job::new(tool, directory.path(), &["-e", FAST_CHECK])
                .answering(|output| Some(output.stdout.trim().to_owned())),
            _ => Job::new(tool, directory.path(), &["test"]).answering(ecko_passes),
        };
        table.add(row, &bench.race(row, &tools.iter().map(job).collect::<Vec<_>>())?);
    }
    Ok(())
}

/// Ecko's time includes running the one test that the tree holds.
fn discover(bench: &Bench) -> Result<()> {
    let row = "discovery in 100,000 files";
    if !bench.selects(row) {
        return Ok(());
    }
    let tree = tempfile::tempdir()?;
    write_tree(tree.path())?;
    let tools = bench.contenders(&[Tool::Find]);
    let job = |&tool| match tool {
        Tool::Find => {
            let args = [".", "-name", "*_test.ecko", "-o", "-path", "*/tests/*.ecko"];
            Job::new(tool, tree.path(), &args)
                .answering(|output| Some(output.stdout.lines().count().to_string()))
        }
        _ => Job::new(tool, tree.path(), &["test"]).answering(ecko_passes),
    };
    let samples = bench.race(row, &tools.iter().map(job).collect::<Vec<_>>())?;
    Comparison::start(&tools).add(row, &samples);
    Ok(())
}

fn write_tree(root: &Path) -> Result<()> {
    for number in 0..5000 {
        let directory = root.join(format!("part{}/module{}", number / 50, number % 50));
        fs::create_dir_all(&directory)?;
        for (file, extension) in ["ecko", "json", "md", "txt"].repeat(5).iter().enumerate() {
            fs::File::create(directory.join(format!("file{file}.{extension}")))?;
        }
    }
    Ok(fs::write(root.join("part57/module31/found_test.ecko"), doubling(Language::Ecko, 1))?)
}

/// A test file that has its subject in itself.
fn doubling(language: Language, cases: usize) -> String {
    let subject = match language {
        Language::Ecko => "fn double(n) = n * 2\n",
        Language::TypeScript => "const double = (n) => n * 2;\n",
    };
    let case = |n: usize| {
        language.case(&format!("doubles {n}"), &format!("double({n})"), &(n * 2).to_string())
    };
    [language.test_import(), subject, &(0..cases).map(case).collect::<String>()].concat()
}

fn ecko_passes(output: &Output) -> Option<String> {
    word_before(&output.stdout, " passed,")
}

fn bun_passes(output: &Output) -> Option<String> {
    word_before(&output.stderr, " pass\n")
}

pub fn word_before(text: &str, marker: &str) -> Option<String> {
    text.rsplit_once(marker)?.0.split_whitespace().next_back().map(str::to_owned)
}
