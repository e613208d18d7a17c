//! A batch of typed calls to a Chat Completions server on loopback, beside pydantic-ai.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use super::ai::{ECKO_TYPES, PYTHON_TYPES};
use crate::job::{Job, Tool};
use crate::race::Bench;
use crate::table::{print_heading, print_row, times};

const CALLS: u32 = 2000;
const CONCURRENCY: u32 = 64;
const LATENCY: Duration = Duration::from_millis(100);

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
                    Tool::Ecko => ("calls.ecko", ecko_script(&server.url, calls)),
                    _ => ("calls.py", python_script(&server.url, calls)),
                };
                std::fs::write(directory.path().join(file), script)?;
                let job = Job::new(tool, directory.path(), &[file]);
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

fn ecko_script(url: &str, calls: u32) -> String {
    format!(
        r#"import std.os
os.set_env("ECKO_AI_PROVIDER", "openai")
os.set_env("ECKO_AI_BASE_URL", "{url}")
os.set_env("ECKO_AI_API_KEY", "none")
os.set_env("ECKO_AI_CONCURRENCY", "{CONCURRENCY}")
{ECKO_TYPES}
let results = pmap(0..{calls}, fn(n) try {{ ai[Ticket] "Sort ticket {{n}}" }} catch (e) {{ null }})
print(count(results, fn(result) result != null))
"#
    )
}

/// It asks for the schema as `response_format`, as Ecko does, and keeps its own default retries.
fn python_script(url: &str, calls: u32) -> String {
    format!(
        "{PYTHON_TYPES}
from pydantic_ai import NativeOutput
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
async def main():
    model = OpenAIChatModel('gpt-6-luna', provider=OpenAIProvider(base_url='{url}', api_key='none'))
    agent, places = Agent(model, output_type=NativeOutput(Ticket)), asyncio.Semaphore({CONCURRENCY})
    async def ask(n):
        async with places:
            return (await agent.run(f'Sort ticket {{n}}')).output
    results = await asyncio.gather(*map(ask, range({calls})), return_exceptions=True)
    print(sum(isinstance(result, Ticket) for result in results))
asyncio.run(main())
"
    )
}

/// Its threads last until the command ends.
struct Server {
    url: String,
    tally: Arc<Mutex<Tally>>,
}

#[derive(Default)]
struct Tally {
    first_request: Option<Instant>,
    /// From the first request to the last reply.
    busy: Duration,
    refused: u32,
    /// The rate is limited by a bucket that holds a second's requests. This is when it is full again.
    full_at: Option<Instant>,
}

impl Tally {
    fn admits(&mut self, limit: Option<u32>) -> bool {
        let (now, second) = (Instant::now(), Duration::from_secs(1));
        self.first_request.get_or_insert(now);
        let Some(limit) = limit else { return true };
        let full_at = self.full_at.unwrap_or(now).max(now) + second / limit;
        let has_room = full_at <= now + second;
        match has_room {
            true => self.full_at = Some(full_at),
            false => self.refused += 1,
        }
        has_room
    }
}

impl Server {
    fn start(limit: Option<u32>) -> io::Result<Server> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let (url, tally) = (format!("http://{}/v1", listener.local_addr()?), Arc::default());
        let shared = Arc::clone(&tally);
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let tally = Arc::clone(&shared);
                std::thread::spawn(move || serve(&socket, &tally, limit));
            }
        });
        Ok(Server { url, tally })
    }
}

fn serve(mut socket: &TcpStream, tally: &Mutex<Tally>, limit: Option<u32>) -> io::Result<()> {
    let customer = json!({ "name": "Ada", "seats": 3 });
    let ticket = json!({ "lane": "Outage", "urgency": 4, "summary": "Nothing loads", "tags": ["web"], "customer": customer });
    let message = json!({ "role": "assistant", "content": ticket.to_string() });
    let completion = json!({
        "id": "chat-1", "object": "chat.completion", "created": 1, "model": "m",
        "choices": [{ "index": 0, "message": message, "finish_reason": "stop" }],
        "usage": { "prompt_tokens": 90, "completion_tokens": 30, "total_tokens": 120 },
    });
    let answer = |head: &str, body: String| {
        let length = body.len();
        format!(
            "HTTP/1.1 {head}\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\r\n{body}"
        )
    };
    let refusal = json!({ "error": { "message": "Slow down", "code": "rate_limit_exceeded" } });
    let refusal = answer("429 Too Many Requests\r\nretry-after: 1", refusal.to_string());
    let completion = answer("200 OK", completion.to_string());
    socket.set_nodelay(true)?;
    let mut reader = BufReader::new(socket);
    loop {
        let mut head = String::new();
        while reader.read_line(&mut head)? > 2 {}
        let head = head.to_lowercase();
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let Some(length) = length else { return Ok(()) };
        io::copy(&mut reader.by_ref().take(length), &mut io::sink())?;
        if !tally.lock().unwrap().admits(limit) {
            socket.write_all(refusal.as_bytes())?;
            continue;
        }
        std::thread::sleep(LATENCY);
        let mut tally = tally.lock().unwrap();
        tally.busy = tally.first_request.map_or(Duration::ZERO, |first| first.elapsed());
        drop(tally);
        socket.write_all(completion.as_bytes())?;
    }
}
