//! A typed call to the mock, beside one to pydantic-ai's `TestModel`.

use anyhow::Result;

use super::self_timing_script;
use crate::job::{Job, Tool};
use crate::race::Bench;
use crate::table::{print_heading, print_row, time_ratio, times};

const CALLS: u32 = 500;

/// A row's name, and its output type, which both languages declare.
const ROWS: [(&str, &str); 2] = [("an enum", "Lane"), ("a nested record", "Ticket")];

pub(super) const ECKO_TYPES: &str = "
type Lane = Billing | Outage | Other
type Customer { name: String, seats: Int }
type Ticket { lane: Lane, urgency: Int, summary: String, tags: List<String>, customer: Customer }
";

pub(super) const PYTHON_TYPES: &str = "
import asyncio, enum, time
from pydantic import BaseModel
from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel
Lane = enum.Enum('Lane', {name: name for name in ('Billing', 'Outage', 'Other')})
class Customer(BaseModel):
    name: str
    seats: int
class Ticket(BaseModel):
    lane: Lane
    urgency: int
    summary: str
    tags: list[str]
    customer: Customer
";

pub fn run(bench: &Bench) -> Result<()> {
    print_heading("ai", "one mocked typed call; the peer's `python3.14` needs pydantic-ai-slim");
    let directory = tempfile::tempdir()?;
    let tools = bench.contenders(&[Tool::Python]);
    print_row("", ["Ecko us", "peer us", "peer/Ecko"]);
    for (row, output) in ROWS.into_iter().filter(|(row, _)| bench.selects(row)) {
        let job = |&tool: &Tool| {
            let (file, script) = match tool {
                Tool::Ecko => ("calls.ecko", ecko_script(output)),
                _ => ("calls.py", python_script(output)),
            };
            std::fs::write(directory.path().join(file), script)?;
            Ok(Job::new(tool, directory.path(), &[file]).timing_itself())
        };
        let samples = bench.race(row, &tools.iter().map(job).collect::<Result<Vec<_>>>()?)?;
        let each = samples.iter().map(|sample| sample.time.as_secs_f64() * 1e6 / f64::from(CALLS));
        let ratio = samples.get(1).map(|peer| times(time_ratio(peer, &samples[0])));
        print_row(row, each.map(|micros| format!("{micros:.1}")).chain(ratio));
    }
    Ok(())
}

/// The mock is forced, so that a key in the environment costs nobody anything.
fn ecko_script(output: &str) -> String {
    let setup = format!("import std.os\nos.set_env(\"ECKO_AI_MOCK\", \"1\")\n{ECKO_TYPES}");
    let work = format!("let results = map(0..{CALLS}, fn(n) ai[{output}] \"Sort ticket {{n}}\")");
    self_timing_script(&setup, &work, r#"count(results, fn(r) type_of(r) == "struct")"#)
}

/// The agent and the event loop are made, and warmed, before the clock starts.
fn python_script(output: &str) -> String {
    format!(
        "{PYTHON_TYPES}
async def main():
    agent = Agent(TestModel(), output_type={output})
    await agent.run('warm up')
    started = time.monotonic_ns()
    results = [(await agent.run(f'Sort ticket {{n}}')).output for n in range({CALLS})]
    elapsed = time.monotonic_ns() - started
    print(sum(isinstance(result, {output}) for result in results))
    print(elapsed)
asyncio.run(main())
"
    )
}
