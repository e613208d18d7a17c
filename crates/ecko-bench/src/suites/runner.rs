//! `ecko test` beside `bun test`, its properties beside fast-check, and its search for test files
//! beside `find`.

use std::fs;
use std::iter::once;
use std::path::Path;

use anyhow::Result;

use crate::job::{Job, Output, Tool};
use crate::race::Bench;
use crate::table::{Comparison, print_heading};

const CASES_PER_FILE: usize = 20;

pub fn run(bench: &Bench) -> Result<()> {
    print_heading("runner", "whole processes; memory is that of the largest one");
    run_cases(&bench.repeated(4))?;
    properties(bench)?;
    discover(bench)
}

fn run_cases(bench: &Bench) -> Result<()> {
    let tools = bench.contenders(&[Tool::Bun]);
    let mut table = Comparison::start(&tools);
    let rows: [(_, _, &[_], &[_]); 2] = [
        ("200 files of 20 cases", 200, &["test", "--jobs", "4"], &["test", "--parallel"]),
        ("one file of 20 cases", 1, &["test"], &["test"]),
    ];
    for (row, files, ecko_args, bun_args) in rows.into_iter().filter(|row| bench.selects(row.0)) {
        let (ecko, bun) = (tempfile::tempdir()?, tempfile::tempdir()?);
        for file in 0..files {
            fs::write(ecko.path().join(format!("f{file}_test.ecko")), ecko_tests())?;
            fs::write(bun.path().join(format!("f{file}.test.js")), bun_tests(CASES_PER_FILE))?;
        }
        let job = |&tool| match tool {
            Tool::Bun => Job::new(tool, bun.path(), bun_args).answering(bun_passes),
            _ => Job::new(tool, ecko.path(), ecko_args).answering(ecko_passes),
        };
        table.add(row, &bench.race(row, &tools.iter().map(job).collect::<Vec<_>>())?);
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
    Ok(fs::write(root.join("part57/module31/found_test.ecko"), ecko_cases(1))?)
}

fn ecko_tests() -> String {
    ecko_cases(CASES_PER_FILE)
}

fn ecko_cases(cases: usize) -> String {
    let case = |n| {
        format!("test.case(\"doubles {n}\", fn() {{\n    test.eq(double({n}), {})\n}})\n", n * 2)
    };
    let head = "import std.test\nfn double(n) = n * 2\n";
    once(head.to_owned()).chain((0..cases).map(case)).collect()
}

fn bun_tests(cases: usize) -> String {
    let case = |n| {
        format!("test(\"doubles {n}\", () => {{\n  expect(double({n})).toBe({});\n}});\n", n * 2)
    };
    let head = "import { expect, test } from \"bun:test\";\nconst double = (n) => n * 2;\n";
    once(head.to_owned()).chain((0..cases).map(case)).collect()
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
