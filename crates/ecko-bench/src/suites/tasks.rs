//! Many short tasks beside CPython's `asyncio`, and cycles beside its collector.

use anyhow::Result;

use super::self_timing_script;
use crate::job::{Job, Tool};
use crate::race::Bench;
use crate::table::{Comparison, print_heading};

const ECKO: &str = "
async fn double(n) = n * 2
fn knot(n) { mut go = null; go = fn(k) if k == 0 { n } else { go(k - 1) }; go(2) }
fn tree(n) { parent = cell(null); cell_set(parent, { kids: [cell({ parent: parent })] }); n }
mut total = 0";

const PYTHON: &str = "
import asyncio, time
async def double(n): return n * 2
def knot(n):
    go = lambda k: n if k == 0 else go(k - 1)
    return go(2)
def tree(n):
    parent = [None]
    parent[0] = {'kids': [[{'parent': parent}]]}
    return n
async def main():
    started, total = time.perf_counter_ns(), 0
    WORK
    print(total, time.perf_counter_ns() - started, sep='\\n')
asyncio.run(main())
";

/// A name, and the work in each language.
const ROWS: [[&str; 3]; 4] = [
    [
        "100,000 tasks at once",
        "for task in map(0..100000, double) { total += await task }",
        "for task in [asyncio.create_task(double(n)) for n in range(100000)]: total += await task",
    ],
    [
        "100,000 tasks in turn",
        "for n in 0..100000 { total += await double(n) }",
        "for n in range(100000): total += await asyncio.create_task(double(n))",
    ],
    [
        "lambdas that call themselves",
        "for n in 0..1000000 { total += knot(n) }",
        "for n in range(1000000): total += knot(n)",
    ],
    [
        "cells that hold each other",
        "for n in 0..1000000 { total += tree(n) }",
        "for n in range(1000000): total += tree(n)",
    ],
];

pub fn run(bench: &Bench) -> Result<()> {
    print_heading("tasks", "the work alone; memory is the whole process's");
    let directory = tempfile::tempdir()?;
    let tools = bench.contenders(&[Tool::Python]);
    let mut table = Comparison::start(&tools);
    for [row, ecko, python] in ROWS.into_iter().filter(|row| bench.selects(row[0])) {
        let job = |&tool: &Tool| {
            let (file, script) = match tool {
                Tool::Ecko => ("work.ecko", self_timing_script(ECKO, ecko, "total")),
                _ => ("work.py", PYTHON.replace("WORK", python)),
            };
            std::fs::write(directory.path().join(file), script)?;
            Ok(Job::new(tool, directory.path(), &[file]).timing_itself())
        };
        table.add(row, &bench.race(row, &tools.iter().map(job).collect::<Result<Vec<_>>>()?)?);
    }
    table.finish();
    Ok(())
}
