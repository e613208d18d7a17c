//! `ecko test --mutate` beside mutmut, on the same functions and cases.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::job::{Job, Output, Sample, Tool};
use crate::race::Bench;
use crate::table::{megabytes, millis, print_heading, print_row, times};

const FUNCTIONS_PER_MODULE: usize = 20;

/// A function of 10 lines, in Ecko and in Python, in which `NAME` and `SIZE` are to be filled in.
struct Shape {
    ecko: &'static str,
    python: &'static str,
    /// Its result for a size and an argument.
    result: fn(i64, i64) -> i64,
}

const SHAPES: [Shape; 2] = [
    Shape {
        ecko: "export fn NAME(n: Int) -> Int {\n    if n < 0 {\n        return 0\n    }\n    \
            if n >= SIZE {\n        return n * 2 - SIZE\n    }\n    n + 1\n}\n\n",
        python: "def NAME(n):\n    if n < 0:\n        return 0\n    if n >= SIZE:\n        \
            return n * 2 - SIZE\n    return n + 1\n\n",
        result: |size, n| match n {
            ..0 => 0,
            _ if n >= size => n * 2 - size,
            _ => n + 1,
        },
    },
    Shape {
        ecko: "export fn NAME(n: Int) -> Int {\n    mut total = SIZE\n    for i in 0..n {\n        \
            if i % 3 == 0 {\n            total += i\n        }\n    }\n    total\n}\n\n",
        python: "def NAME(n):\n    total = SIZE\n    for i in range(0, n):\n        \
            if i % 3 == 0:\n            total += i\n    return total\n\n",
        result: |size, n| size + (0..n).step_by(3).sum::<i64>(),
    },
];

pub fn run(bench: &Bench) -> Result<()> {
    print_heading(
        "mutation",
        "Ecko's rate is for its whole process; mutmut's is the one it reports",
    );
    let tools = bench.contenders(&[Tool::Mutmut]);
    print_row("", ["mutants", "Ecko ms", "Ecko MB", "a second", "mutmut's", "ratio"]);
    let rows: [(_, _, &[_]); 2] =
        [("20 functions, 60 cases", 1, &[-2, 3, 40]), ("10,000 lines, 2,000 cases", 50, &[3, 40])];
    for (row, modules, arguments) in rows.into_iter().filter(|row| bench.selects(row.0)) {
        let project = tempfile::tempdir()?;
        write_ecko(project.path(), modules, arguments)?;
        let job = Job::new(Tool::Ecko, project.path(), &["test", "--mutate"]).answering(mutants);
        let sample = bench.measure(row, &[job])?.remove(0);
        let rate = number(&sample)? / sample.time.as_secs_f64();
        let mut cells =
            vec![sample.answer.clone(), millis(&sample), megabytes(&sample), format!("{rate:.0}")];
        if modules == 1 && tools.contains(&Tool::Mutmut) {
            let theirs = mutmut_rate(bench, arguments)?;
            cells.extend([format!("{theirs:.1}"), times(rate / theirs)]);
        }
        print_row(row, cells);
    }
    Ok(())
}

/// The best of its turns. Each needs a new project, since mutmut remembers its verdicts.
fn mutmut_rate(bench: &Bench, arguments: &[i64]) -> Result<f64> {
    let mut best = 0f64;
    for _ in 0..bench.rounds.min(2) {
        let project = tempfile::tempdir()?;
        write_python(project.path(), arguments)?;
        let job = Job::new(Tool::Mutmut, project.path(), &["run"]).answering(reported_rate);
        best = best.max(number(&job.run(&Tool::Mutmut.locate(&bench.ecko)?, bench.cpu)?)?);
    }
    Ok(best)
}

/// The text of a module and of its cases. `case` is given a name, a call and its result.
fn module(
    code: fn(&Shape) -> &str,
    arguments: &[i64],
    case: fn(&str, &str, i64) -> String,
) -> (String, String) {
    let (mut module, mut cases) = (String::new(), String::new());
    for (index, shape) in SHAPES.iter().cycle().take(FUNCTIONS_PER_MODULE).enumerate() {
        let (name, size) = (format!("f{index}"), index as i64 + 10);
        module += &code(shape).replace("NAME", &name).replace("SIZE", &size.to_string());
        for (number, argument) in arguments.iter().enumerate() {
            let call = format!("m.{name}({argument})");
            cases += &case(&format!("{name}_{number}"), &call, (shape.result)(size, *argument));
        }
    }
    (module, cases)
}

/// Every test file imports every module, as when they all go through a package's main file.
fn write_ecko(root: &Path, modules: usize, arguments: &[i64]) -> Result<()> {
    let case = |name: &str, call: &str, result| {
        format!("test.case(\"{name}\", fn() test.eq({call}, {result}))\n")
    };
    let (code, cases) = module(|shape| shape.ecko, arguments, case);
    let mut main = String::new();
    for number in 0..modules {
        main += &format!("import \"m{number}.ecko\"\n");
        fs::write(root.join(format!("m{number}.ecko")), &code)?;
        let imports =
            format!("import std.test\nimport \"main.ecko\"\nimport \"m{number}.ecko\" as m\n");
        fs::write(root.join(format!("m{number}_test.ecko")), imports + cases.as_str())?;
    }
    Ok(fs::write(root.join("main.ecko"), main)?)
}

fn write_python(root: &Path, arguments: &[i64]) -> Result<()> {
    let case = |name: &str, call: &str, result| {
        format!("def test_{name}():\n    assert {call} == {result}\n")
    };
    let (code, cases) = module(|shape| shape.python, arguments, case);
    for (path, text) in [
        ("src/m.py", code),
        ("tests/test_m.py", format!("import m\n{cases}")),
        ("setup.cfg", "[mutmut]\nsource_paths=src/\n".to_owned()),
    ] {
        fs::create_dir_all(root.join(path).with_file_name(""))?;
        fs::write(root.join(path), text)?;
    }
    Ok(())
}

fn mutants(output: &Output) -> Option<String> {
    super::runner::word_before(&output.stdout, " mutants: ")
}

fn reported_rate(output: &Output) -> Option<String> {
    super::runner::word_before(&output.stdout, " mutations/second")
}

fn number(sample: &Sample) -> Result<f64> {
    sample.answer.parse().with_context(|| format!("{:?} is no number", sample.answer))
}
