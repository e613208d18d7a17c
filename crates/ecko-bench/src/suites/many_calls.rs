//! A batch of typed calls to a Chat Completions server on loopback, beside pydantic-ai.

use anyhow::Result;

use super::ai::{ECKO_TYPES, PYTHON_TYPES};
use crate::job::{Job, Tool};
use crate::race::Bench;
use crate::server::{LATENCY, Server};
use crate::table::{print_heading, print_row, times};

const CALLS: u32 = 2000;
pub(super) const CONCURRENCY: u32 = 64;

/// A row's name, and the requests that the server takes in a second.
const ROWS: [(&str, Option<u32>); 2] = [("100 ms", None), ("100 ms, 200 a second", Some(200))];

pub fn run(bench: &Bench) -> Result<()> {
    let about =
        "2,000 typed calls, 64 at a time; the peer's `python3.14` needs pydantic-ai-slim[openai]";
    print_heading("many-calls", about);
    let directory = tempfile::tempdir()?;
    let tools = bench.contenders(&[Tool::Python]);
    print_row("", ["of ideal", "lost", "429s", "CPU us/call", "over Ecko's"]);
    for (row, limit) in ROWS.into_iter().filter(|(row, _)| bench.selects(row)) {
        let mut ecko_cpu = None;
        for &tool in &tools {
            let batch = |calls| -> Result<_> {
                let server = Server::start(limit)?;
                let (file, script) = match tool {
                    Tool::Ecko => ("calls.ecko", ecko_script(calls)),
                    _ => ("calls.py", python_script(&server.url, calls)),
                };
                std::fs::write(directory.path().join(file), script)?;
                let job = Job::new(tool, directory.path(), &[file]).with_env(ecko_env(&server.url));
                Ok((job.run(&tool.locate(&bench.ecko)?, true)?, server))
            };
            // Starting up and importing are no part of a call's cost.
            let ((start_up, _), (sample, server)) = (batch(1)?, batch(CALLS)?);
            let cpu = sample.time.saturating_sub(start_up.time) / (CALLS - 1);
            let answered: u32 = sample.answer.trim().parse()?;
            let tally = server.tally.lock().unwrap();
            let fastest = f64::from(CONCURRENCY) / LATENCY.as_secs_f64();
            // A bucket that starts full lets its first second's requests through at once.
            let least = limit.map_or(f64::from(CALLS) / fastest, |limit| {
                f64::from(CALLS - limit) / f64::from(limit)
            });
            let rate = f64::from(answered) / tally.busy.as_secs_f64();
            let cells = [
                format!("{:.0}%", 100.0 * rate * least / f64::from(CALLS)),
                (CALLS - answered).to_string(),
                tally.refused.to_string(),
                cpu.as_micros().to_string(),
                times(cpu.div_duration_f64(*ecko_cpu.get_or_insert(cpu))),
            ];
            print_row(&format!("{row}: {tool:?}"), cells);
        }
    }
    Ok(())
}

/// The variables that send Ecko's calls to the server at `url`.
pub(super) fn ecko_env(url: &str) -> Vec<(&'static str, String)> {
    vec![
        ("ECKO_AI_PROVIDER", "openai".to_owned()),
        ("ECKO_AI_BASE_URL", url.to_owned()),
        ("ECKO_AI_API_KEY", "none".to_owned()),
        ("ECKO_AI_CONCURRENCY", CONCURRENCY.to_string()),
    ]
}

fn ecko_script(calls: u32) -> String {
    format!(
        r#"{ECKO_TYPES}
let results = pmap(0..{calls}, fn(n) try {{ ai[Ticket] "Sort ticket {{n}}" }} catch (e) {{ null }})
print(count(results, fn(result) result != null))
"#
    )
}

/// Its `agent` asks for the schema as `response_format`, as Ecko does, and keeps its default retries.
pub(super) fn python_setup(url: &str) -> String {
    format!(
        "{PYTHON_TYPES}
from pydantic_ai import NativeOutput
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
model = OpenAIChatModel('gpt-6-luna', provider=OpenAIProvider(base_url='{url}', api_key='none'))
agent = Agent(model, output_type=NativeOutput(Ticket))"
    )
}

fn python_script(url: &str, calls: u32) -> String {
    let setup = python_setup(url);
    format!(
        "{setup}
async def main():
    places = asyncio.Semaphore({CONCURRENCY})
    async def ask(n):
        async with places:
            return (await agent.run(f'Sort ticket {{n}}')).output
    results = await asyncio.gather(*map(ask, range({calls})), return_exceptions=True)
    print(sum(isinstance(result, Ticket) for result in results))
asyncio.run(main())
"
    )
}
