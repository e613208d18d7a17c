//! Typing in a large file and in a large project, with `ecko lsp` driven over its standard streams.

use std::io::{BufReader, BufWriter};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use wait4::Wait4;

use super::frontend::{ECKO_UNIT, repeat_unit};
use crate::race::Bench;
use crate::table::{print_heading, print_row};

const LINES: usize = 5_000;
const EDITS: usize = 5_000;
const EDITS_PER_ROW: usize = 500;
const FILES: usize = 200;
const LINES_PER_FILE: usize = 100;

/// The middle line is set to each in turn. The file is then sound, has an unknown name, or does not
/// parse, and the number is how many diagnostics that should give.
const STATES: [(&str, usize); 3] = [("print(1)", 0), ("print(missing)", 1), ("print(1 +)", 1)];

struct Server {
    child: Child,
    input: BufWriter<ChildStdin>,
    output: BufReader<ChildStdout>,
}

impl Server {
    fn notify(&mut self, method: &str, params: Value) -> Result<()> {
        Ok(Message::from(Notification::new(method.into(), params)).write(&mut self.input)?)
    }

    fn receive(&mut self) -> Result<Message> {
        Message::read(&mut self.output)?.context("the server has ended")
    }

    fn request(&mut self, method: &str, params: Value) -> Result<()> {
        Message::from(Request::new(0.into(), method.into(), params)).write(&mut self.input)?;
        self.receive().map(drop)
    }

    fn count_diagnostics(&mut self) -> Result<usize> {
        let Message::Notification(published) = self.receive()? else {
            anyhow::bail!("expected diagnostics");
        };
        Ok(published.params["diagnostics"].as_array().context("expected diagnostics")?.len())
    }

    fn resident_megabytes(&self) -> Result<f64> {
        let id = self.child.id().to_string();
        let listed =
            Command::new("ps").args(["-o", "rss=", "-p", &id]).output().context("no ps")?;
        Ok(String::from_utf8(listed.stdout)?.trim().parse::<f64>()? * 1024.0 / 1e6)
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    print_heading("editor", "from an edit to its diagnostics, and the server's memory");
    if bench.selects("file") {
        println!("In one file of 5,000 lines:");
        // Units end with a blank line.
        let line = (LINES / 2).next_multiple_of(ECKO_UNIT.lines().count()) - 1;
        type_in(bench, "untitled:large.ecko", &repeat_unit(ECKO_UNIT, LINES), line, EDITS)?;
    }
    if bench.selects("project") {
        println!("In a file whose imports lead to 199 others of 100 lines:");
        let directory = tempfile::tempdir()?;
        for number in 0..FILES {
            std::fs::write(directory.path().join(format!("m{number}.ecko")), module(number))?;
        }
        let uri = format!("file://{}/m{}.ecko", directory.path().display(), FILES - 1);
        type_in(bench, &uri, &module(FILES - 1), 0, EDITS / 5)?;
    }
    Ok(())
}

/// A module that starts with a blank line, and uses up to three of those before it.
fn module(number: usize) -> String {
    let mut text = format!("\nexport type Part{number} {{ name: String, cost: Int }}\n");
    let mut imported = vec![number.saturating_sub(1), number / 2, number / 3];
    imported.dedup();
    for other in imported.into_iter().filter(|&other| other != number) {
        text += &format!("import \"m{other}.ecko\"\n");
        text += &format!("export fn cost{other}(part: m{other}.Part{other}) -> Int = part.cost\n");
    }
    text.push_str(&repeat_unit(ECKO_UNIT, LINES_PER_FILE));
    text
}

/// Opens `text`, and replaces one blank `line` of it again and again.
fn type_in(bench: &Bench, uri: &str, text: &str, line: usize, edits: usize) -> Result<()> {
    let mut command = Command::new(&bench.ecko);
    let mut child = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let input = BufWriter::new(child.stdin.take().context("no pipe")?);
    let output = BufReader::new(child.stdout.take().context("no pipe")?);
    let mut server = Server { child, input, output };
    server.request("initialize", json!({ "capabilities": {} }))?;
    server.notify("initialized", json!({}))?;

    let document = json!({ "uri": uri, "languageId": "ecko", "version": 0, "text": text });
    server.notify("textDocument/didOpen", json!({ "textDocument": document }))?;
    let at_first = server.count_diagnostics()?;

    print_row("", ["median ms", "95% ms", "worst ms", "MB"]);
    let range = json!({ "start": { "line": line, "character": 0 }, "end": { "line": line, "character": 99 } });
    let mut times = Vec::new();
    for (edit, (text, expected)) in (1..=edits).zip(STATES.into_iter().cycle()) {
        let params = json!({
            "textDocument": { "uri": uri, "version": edit },
            "contentChanges": [{ "range": range, "text": text }],
        });
        let start = Instant::now();
        server.notify("textDocument/didChange", params)?;
        let found = server.count_diagnostics()?;
        times.push(start.elapsed());
        ensure!(found == at_first + expected, "`{text}` gave {found} diagnostics");
        if times.len() == EDITS_PER_ROW {
            times.sort();
            let millis = |time: Duration| format!("{:.2}", time.as_secs_f64() * 1e3);
            let cells = [50, 95, 100].map(|share| millis(times[times.len() * share / 100 - 1]));
            let memory = format!("{:.1}", server.resident_megabytes()?);
            let name = format!("edits {} to {edit}", edit + 1 - EDITS_PER_ROW);
            print_row(&name, cells.into_iter().chain([memory]));
            times.clear();
        }
    }
    server.request("shutdown", Value::Null)?;
    server.notify("exit", Value::Null)?;
    let ended = server.child.wait4()?;
    ensure!(ended.status.success(), "the server failed as it ended");
    let cpu = (ended.rusage.utime + ended.rusage.stime).as_secs_f64() * 1e3 / edits as f64;
    println!("The server took {cpu:.2} ms of CPU time an edit.");
    Ok(())
}
