//! An eval of one typed call a row, against a server on loopback, beside pydantic-evals.

use anyhow::Result;

use super::ai::ECKO_TYPES;
use super::many_calls::{CONCURRENCY, ecko_env, python_setup};
use crate::job::{Job, Tool};
use crate::race::Bench;
use crate::server::Server;
use crate::table::{megabytes, print_heading, print_row, times};

/// A name, who runs, on how many rows, and with what arguments. The first is the base of the ratios.
const RUNS: [(&str, Tool, u32, &[&str]); 3] = [
    ("Ecko", Tool::Ecko, 10_000, &["eval"]),
    ("Ecko, HTML report", Tool::Ecko, 10_000, &["eval", "--report", "html:report.html"]),
    ("pydantic-evals", Tool::Python, 500, &["lanes.py"]),
];

pub fn run(bench: &Bench) -> Result<()> {
    let about = "a typed call a row, 64 at a time; the peer's `python3.14` needs pydantic-evals \
                 and pydantic-ai-slim[openai]";
    print_heading("evals", about);
    let tools = bench.contenders(&[Tool::Python]);
    print_row("", ["rows", "in flight", "peak MB", "CPU us/row", "over Ecko's"]);
    let mut ecko_cpu = None;
    for (name, tool, rows, args) in RUNS.into_iter().filter(|run| tools.contains(&run.1)) {
        let evaluate = |rows| -> Result<_> {
            let (server, directory) = (Server::start(None)?, tempfile::tempdir()?);
            let (file, script) = match tool {
                Tool::Ecko => ("lanes_eval.ecko", ecko_script(rows)),
                _ => ("lanes.py", python_script(&server.url, rows)),
            };
            std::fs::write(directory.path().join(file), script)?;
            let job = Job::new(tool, directory.path(), args).with_env(ecko_env(&server.url));
            Ok((job.run(&tool.locate(&bench.ecko)?, true)?, server))
        };
        // Starting up and importing are no part of a row's cost.
        let ((start_up, _), (sample, server)) = (evaluate(1)?, evaluate(rows)?);
        let cpu = sample.time.saturating_sub(start_up.time) / (rows - 1);
        let cells = [
            rows.to_string(),
            server.tally.lock().unwrap().most_in_flight.to_string(),
            megabytes(&sample),
            cpu.as_micros().to_string(),
            times(cpu.div_duration_f64(*ecko_cpu.get_or_insert(cpu))),
        ];
        print_row(name, cells);
    }
    Ok(())
}

/// It fails unless every row is answered and right, as the peer's does.
fn ecko_script(rows: u32) -> String {
    format!(
        r#"import std.eval
{ECKO_TYPES}
let rows = map(0..{rows}, fn(n) {{ id: "t-{{n}}", text: "Sort ticket {{n}}", lane: "Outage" }})
eval.suite("lanes", rows, fn(row) {{
    ticket = eval.show(ai[Ticket] row.text)
    {{ correct: type_name(ticket.lane) == row.lane }}
}}, id: fn(row) row.id, at_least: {{ correct: 1 }})
"#
    )
}

fn python_script(url: &str, rows: u32) -> String {
    let setup = python_setup(url);
    format!(
        "{setup}
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected
async def sort(text):
    return (await agent.run(text)).output.lane.name
cases = [Case(name=f't-{{n}}', inputs=f'Sort ticket {{n}}', expected_output='Outage') for n in range({rows})]
dataset = Dataset(name='lanes', cases=cases, evaluators=[EqualsExpected()])
report = dataset.evaluate_sync(sort, max_concurrency={CONCURRENCY}, progress=False)
assert len(report.cases) == {rows} and report.averages().assertions == 1
"
    )
}
