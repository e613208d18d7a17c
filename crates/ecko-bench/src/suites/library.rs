//! The standard library beside CPython's. Each script times its own work, without its set-up.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;

use super::self_timing_script;
use crate::job::{Job, Tool};
use crate::race::Bench;
use crate::table::{Comparison, megabytes, millis, print_heading, print_row};

/// A label, the input's size, and how often the work is repeated.
const SIZES: [(&str, usize, u32); 2] = [("2 kB", 2_000, 2000), ("50 MB", 50_000_000, 1)];

/// In each language: the set-up, the timed expression, and an answer made from its `result`.
struct Case {
    name: &'static str,
    input: Input,
    ecko: [&'static str; 3],
    python: [&'static str; 3],
}

#[rustfmt::skip]
const CASES: &[Case] = &[
    Case {
        name: "JSON decode",
        input: Input::Json,
        ecko: ["import std.json", "json.decode(text)", "len(result), result[-1].name"],
        python: ["import json", "json.loads(text)", "len(result), result[-1]['name']"],
    },
    Case {
        name: "JSON encode",
        input: Input::Json,
        ecko: ["import std.json\ndata = json.decode(text)", "json.encode(data)", "len(result)"],
        python: ["import json\ndata = json.loads(text)", "json.dumps(data, separators=(',', ':'), ensure_ascii=False)", "len(result)"],
    },
    Case {
        name: "CSV read",
        input: Input::Csv,
        ecko: ["import std.csv", r#"csv.read("input")"#, "len(result), result[-1].note"],
        python: ["import csv", "list(csv.DictReader(open('input', newline='', encoding='utf-8')))", "len(result), result[-1]['note']"],
    },
    Case {
        name: "write lines",
        input: Input::Numbers,
        ecko: [
            "import std.fs\nimport std.io\ndata = lines(text)\n\
             fn save() {\nlet out = fs.open('out', 'w')\nfor n in data { io.write(out, \"line {n}\\n\") }\nio.close(out)\nfs.size('out')\n}",
            "save()",
            "result",
        ],
        python: [
            "import os\ndata = text.splitlines()\n\
             def save():\n with open('out', 'w') as out:\n  for n in data: out.write(f'line {n}\\n')\n return os.path.getsize('out')",
            "save()",
            "result",
        ],
    },
    Case {
        name: "regex scan",
        input: Input::Prose,
        ecko: ["import std.re", r#"re.find_all(r"[a-z0-9]+@[a-z]+\.[a-z]+", text)"#, "len(result), result[-1]"],
        python: ["import re", r"re.findall(r'[a-z0-9]+@[a-z]+\.[a-z]+', text)", "len(result), result[-1]"],
    },
    Case {
        name: "split and join",
        input: Input::Prose,
        ecko: ["", r#"join(split(text, " "), ", ")"#, "len(result)"],
        python: ["", "', '.join(text.split(' '))", "len(result)"],
    },
    Case {
        name: "sort text",
        input: Input::Prose,
        ecko: ["data = lines(text)", "sort(data)", "result[len(result) // 2]"],
        python: ["data = text.splitlines()", "sorted(data)", "result[len(result) // 2]"],
    },
    Case {
        name: "sort ints",
        input: Input::Numbers,
        ecko: ["data = map(lines(text), int)", "sort(data)", "result[len(result) // 2]"],
        python: ["data = list(map(int, text.splitlines()))", "sorted(data)", "result[len(result) // 2]"],
    },
];

/// Readers that hold one record at a time. Each leaves the number of records in `records`.
const STREAMS: [(&str, &str, &str); 2] = [
    (
        "io.lines, 1 GB",
        "import std.fs\nimport std.io\nmut records = -1",
        r#"for _ in io.lines(fs.open("input")) { records += 1 }"#,
    ),
    (
        "csv.each, 1 GB",
        "import std.csv\nmut records = 0",
        r#"csv.each("input", fn(_) { records += 1 })"#,
    ),
];

pub fn run(bench: &Bench) -> Result<()> {
    print_heading("library", "the work alone; memory is the whole process's");
    let directory = tempfile::tempdir()?;
    let directory = directory.path();
    let tools = bench.contenders(&[Tool::Python]);
    let mut table = Comparison::start(&tools);
    for (size, bytes, repeats) in SIZES {
        for case in CASES {
            let row = format!("{}, {size}", case.name);
            if bench.selects(&row) {
                case.input.write(directory, bytes)?;
                let jobs = tools.iter().map(|&tool| case.job(tool, directory, repeats));
                table.add(&row, &bench.race(&row, &jobs.collect::<Result<Vec<_>>>()?)?);
            }
        }
    }
    table.finish();
    stream(bench, directory)
}

fn stream(bench: &Bench, directory: &Path) -> Result<()> {
    let selected: Vec<_> = STREAMS.iter().filter(|stream| bench.selects(stream.0)).collect();
    if selected.is_empty() {
        return Ok(());
    }
    let records = Input::Csv.write(directory, 1_000_000_000)?;
    print_row("", ["Ecko ms", "Ecko MB"]);
    for (row, setup, work) in selected {
        fs::write(directory.join("work.ecko"), self_timing_script(setup, work, "records"))?;
        let job = Job::new(Tool::Ecko, directory, &["work.ecko"]).timing_itself();
        let sample = &bench.measure(row, &[job])?[0];
        anyhow::ensure!(sample.answer == records.to_string(), "{row}: {} records", sample.answer);
        print_row(row, [millis(sample), megabytes(sample)]);
    }
    Ok(())
}

impl Case {
    fn job(&self, tool: Tool, directory: &Path, repeats: u32) -> Result<Job> {
        let (file, script) = if tool == Tool::Python {
            let [setup, work, answer] = self.python;
            let script = format!(
                "import time\ntext = open('input', encoding='utf-8').read()\n{setup}\n\
                 started = time.perf_counter_ns()\nfor _ in range({repeats}): result = {work}\n\
                 elapsed = time.perf_counter_ns() - started\nprint({answer})\nprint(elapsed)\n"
            );
            ("work.py", script)
        } else {
            let [setup, work, answer] = self.ecko;
            let setup = format!("text = read_file(\"input\")\n{setup}\nmut result = null");
            let work = format!("for _ in 0..{repeats} {{ result = {work} }}");
            ("work.ecko", self_timing_script(&setup, &work, answer))
        };
        fs::write(directory.join(file), script)?;
        Ok(Job::new(tool, directory, &[file]).timing_itself())
    }
}

#[derive(Clone, Copy)]
enum Input {
    Json,
    Csv,
    Prose,
    Numbers,
}

impl Input {
    /// Writes about `bytes` to the file `input`, and returns the number of records.
    fn write(self, directory: &Path, bytes: usize) -> Result<u64> {
        let (opening, separator, closing) = match self {
            Input::Json => ("[\n", ",\n", "\n]\n"),
            Input::Csv => ("id,name,city,price,note\n", "\n", "\n"),
            Input::Prose | Input::Numbers => ("", "\n", "\n"),
        };
        let mut file = BufWriter::new(File::create(directory.join("input"))?);
        let mut random = fastrand::Rng::with_seed(1);
        let (mut written, mut records) = (0, 0);
        while written < bytes {
            let record = self.record(records, &mut random);
            write!(file, "{}{record}", if records == 0 { opening } else { separator })?;
            written += record.len() + separator.len();
            records += 1;
        }
        file.write_all(closing.as_bytes())?;
        file.flush()?;
        Ok(records)
    }

    fn record(self, id: u64, random: &mut fastrand::Rng) -> String {
        const NAMES: [&str; 6] = ["ada", "grace", "edsger", "barbara", "niklaus", "frances"];
        const CITIES: [&str; 5] = ["Oslo", "Lima", "Cape Town", "Zürich", "Kyoto"];
        let name = NAMES[random.usize(..NAMES.len())];
        let city = CITIES[random.usize(..CITIES.len())];
        let number = random.u32(..1_000_000_000);
        let price = f64::from(random.u32(..100_000)) / 100.0;
        match self {
            Input::Json => format!(
                r#"{{"id": {id}, "name": "{name}{number}", "price": {price:?}, "active": {}, "tags": ["new", "sale"], "address": {{"city": "{city}", "floor": null}}}}"#,
                random.bool()
            ),
            Input::Csv => format!(r#"{id},{name},{city},{price},"order {number}, by post""#),
            Input::Prose => format!(
                "{number} was sent from {city} for {price} to {name}{id}@example.org and signed for"
            ),
            Input::Numbers => number.to_string(),
        }
    }
}
