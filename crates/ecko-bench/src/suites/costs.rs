//! Work that must take time in proportion to its size, and `pmap` beside `map`.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::self_timing_script;
use crate::job::{Job, Sample, Tool};
use crate::race::Bench;
use crate::table::{millis, print_heading, print_row, time_ratio, times};

/// Work this slow at the small size is likely quadratic, and would take minutes at the large one.
const HOPELESS: Duration = Duration::from_secs(1);

/// A name, the set-up, the timed work, and an expression that must then equal `n`.
type Case = [&'static str; 4];

#[rustfmt::skip]
const CASES: &[Case] = &[
    ["push", "mut v = []", "for i in 0..n { v = push(v, i) }", "len(v)"],
    ["push to a local", "fn build() { mut v = []; for i in 0..n { v = push(v, i) }; v }", "v = build()", "len(v)"],
    ["push to a captured list", "fn build() { mut v = []; add = fn(x) { v = push(v, x) }; for i in 0..n { add(i) }; v }", "v = build()", "len(v)"],
    ["push to a top-level list", "mut v = []\nfn add(x) { v = push(v, x) }", "for i in 0..n { add(i) }", "len(v)"],
    ["push inside try", "mut v = []", "for i in 0..n { try { v = push(v, i) } }", "len(v)"],
    ["push to a field", "mut r = { items: [] }", "for i in 0..n { r.items = push(r.items, i) }", "len(r.items)"],
    ["push to a struct field", "type Bag { items: List }\nmut r = Bag([])", "for i in 0..n { r.items = push(r.items, i) }", "len(r.items)"],
    ["push to a map entry", "mut m = { a: [], b: [] }", r#"for i in 0..n { k = if i % 2 == 0 { "a" } else { "b" }; m[k] = push(m[k], i) }"#, "len(m.a) + len(m.b)"],
    ["push to a cell", "c = cell([])", "for i in 0..n { cell_update(c, fn(v) push(v, i)) }", "len(cell_get(c))"],
    ["push through a function", "fn add(v, x) = push(v, x)\nmut v = []", "for i in 0..n { v = add(v, i) }", "len(v)"],
    ["push in a pipeline", "mut v = []", "for i in 0..n { v = v |> push(i) }", "len(v)"],
    ["push in reduce", "", "v = reduce(0..n, fn(v, i) push(v, i), [])", "len(v)"],
    ["list +", "mut v = []", "for i in 0..n { v = v + [i] }", "len(v)"],
    ["list set", "mut v = [0] * n", "for i in 0..n { v = set(v, i, 1) }", "sum(v)"],
    ["list v[i] = x", "mut v = [0] * n", "for i in 0..n { v[i] = 1 }", "sum(v)"],
    ["list v[i][j] = x", "mut v = [[0] * n]", "for i in 0..n { v[0][i] = 1 }", "sum(v[0])"],
    ["list pop", "mut v = [0] * n", "for _ in 0..n { v = pop(v) }", "n - len(v)"],
    ["list take", "mut v = [0] * n", "for _ in 0..n { v = take(v, len(v) - 1) }", "n - len(v)"],
    ["list drop", "mut v = [0] * n", "for _ in 0..n { v = drop(v, 1) }", "n - len(v)"],
    ["list prepend", "mut v = []", "for i in 0..n { v = [i] + v }", "len(v)"],
    ["push to a shared list", "fn add(v, x) = [push(v, x), v]\nmut v = []", "for i in 0..n { v = add(v, i)[0] }", "len(v)"],
    ["push with annotations", "fn add(v: List<Int>, x: Int) -> List<Int> = push(v, x)\nmut v = []", "for i in 0..n { v = add(v, i) }", "len(v)"],
    ["set in a shared map", "fn add(m, k) = [set(m, k, 0), m]\nmut m = {}", r#"for i in 0..n { m = add(m, "k{i}")[0] }"#, "len(m)"],
    ["first key of a changing map", "mut m = frequencies(0..n)", "while m { for (k, _) in m { m = remove(m, k); break } }", "n - len(m)"],
    ["map insert", "mut m = {}", r#"for i in 0..n { m = insert(m, "k{i}", i) }"#, "len(m)"],
    ["map set", "mut m = {}", r#"for i in 0..n { m = set(m, "k{i}", i) }"#, "len(m)"],
    ["map m[k] = x", "mut m = {}", r#"for i in 0..n { m["k{i}"] = i }"#, "len(m)"],
    ["map insert in reduce", "", r#"m = reduce(0..n, fn(m, i) insert(m, "k{i}", (get(m, "k{i}") ?? 0) + 1), {})"#, "len(m)"],
    ["string +", r#"mut s = """#, r#"for _ in 0..n { s = s + "x" }"#, "len(s)"],
    ["string + chain", r#"mut s = """#, r#"for i in 0..n { s = s + string(i % 10) + "," }"#, "len(s) // 2"],
    ["string interpolation", r#"mut s = """#, r#"for i in 0..n { s = "{s}{i % 10}" }"#, "len(s)"],
    ["string + in reduce", "", r#"s = reduce(0..n, fn(s, _) s + "x", "")"#, "len(s)"],
    ["+ on a shared string", "fn add(s) = [s + \"x\", s]\nmut s = \"\"", "for _ in 0..n { s = add(s)[0] }", "len(s)"],
    ["rest of a string", "mut s = \"é\" * n", "while s { s = s[1..] }", "n - len(s)"],
    ["ASCII len and index", "s = \"x\" * n\nmut i = 0", r#"while i < len(s) and s[i] == "x" { i += 1 }"#, "i"],
    ["non-ASCII len and index", "s = \"é\" * n\nmut i = 0", r#"while i < len(s) and s[i] == "é" { i += 1 }"#, "i"],
    ["non-ASCII slices", "s = \"é\" * n\nmut total = 0", "for i in 0..n { total += len(s[i..i + 1]) }", "total"],
    ["passing a list", "v = [1] * n\nfn at(v, i) = v[i]\nmut total = 0", "for i in 0..n { total += at(v, i) }", "total"],
    ["capturing a list", "fn reader(v, i) = fn() v[i]\nv = [1] * n\nmut total = 0", "for i in 0..n { total += reader(v, i)() }", "total"],
    ["snapshotting a list", "mut v = [1] * n", "ones = pmap(0..n, fn(i) v[i])", "sum(ones)"],
    ["nesting and comparing", "fn nest() = reduce(0..n, fn(v, _) [v], [])", "same = nest() == nest()", "if same { n } else { 0 }"],
];

const BUSY: &str = "
fn busy(seed) {
    mut x = seed
    for _ in 0..2000000 { x = x * 48271 % 2147483647 }
    x
}";

pub fn run(bench: &Bench) -> Result<()> {
    print_heading("costs", "linear work grows about 10x, quadratic work 100x");
    let directory = tempfile::tempdir()?;
    print_row("", ["100,000 ms", "1,000,000 ms", "growth"]);
    for [row, setup, work, count] in CASES.iter().filter(|case| bench.selects(case[0])) {
        let at_size = |n: u32| -> Result<Sample> {
            let script = self_timing_script(&format!("let n = {n}\n{setup}"), work, count);
            let job = job(directory.path(), "work.ecko", &script)?;
            let sample = bench.measure(row, &[job])?.remove(0);
            ensure!(sample.answer == n.to_string(), "{row}: {} items of {n}", sample.answer);
            Ok(sample)
        };
        let small = at_size(100_000)?;
        if small.time > HOPELESS {
            print_row(row, [&millis(&small), "not run", "too slow"]);
            continue;
        }
        let large = at_size(1_000_000)?;
        print_row(row, [millis(&small), millis(&large), times(time_ratio(&large, &small))]);
    }

    let row = "pmap over busy work";
    if bench.selects(row) {
        let using = |map| {
            let script = self_timing_script(BUSY, &format!("v = {map}(1..=64, busy)"), "v");
            job(directory.path(), &format!("{map}.ecko"), &script)
        };
        let samples = bench.race(row, &[using("map")?, using("pmap")?])?;
        let (map, pmap) = (&samples[0], &samples[1]);
        print_row("", ["map ms", "pmap ms", "speed-up"]);
        print_row(row, [millis(map), millis(pmap), times(time_ratio(map, pmap))]);
    }
    Ok(())
}

fn job(directory: &Path, file: &str, script: &str) -> Result<Job> {
    std::fs::write(directory.join(file), script)?;
    Ok(Job::new(Tool::Ecko, directory, &[file]).timing_itself())
}
