//! `http.serve` beside Node's `http`, under wrk, on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use super::runner::word_before;
use crate::race::Bench;
use crate::table::{print_heading, print_row, times};

const SECONDS: u32 = 3;
const TARGET: &str = "/item?id=7";
const ANSWER: &str = r#"{"id":7,"in_stock":true,"name":"tea","tags":["green","loose"]}"#;

/// Each prints its port.
const ECKO: &str = r#"import std.http
fn item(request) {
    http.json({ id: int(request.params.id), in_stock: true, name: "tea", tags: ["green", "loose"] })
}
let server = (async fn() http.serve(0, item))()
while http.port() == null { sleep(1) }
print(http.port())
await server
"#;
const NODE: &str = r#"const { parse } = require("node:querystring");
const server = require("node:http").createServer((request, response) => {
  const id = Number(parse(request.url.split("?")[1]).id);
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ id, in_stock: true, name: "tea", tags: ["green", "loose"] }));
});
server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));
"#;

pub fn run(bench: &Bench) -> Result<()> {
    let unit = if bench.cpu { "second of the server's CPU time" } else { "second" };
    print_heading("serving", &format!("requests to a small JSON handler in a {unit}"));
    let (Ok(node), Ok(wrk)) = (which::which("node"), which::which("wrk")) else {
        println!("This needs `node` and `wrk` on the PATH.");
        return Ok(());
    };
    let scripts = tempfile::tempdir()?;
    let servers = [(&bench.ecko, "server.ecko", ECKO), (&node, "server.js", NODE)];
    print_row("", ["Ecko", "Node", "Ratio"]);
    for (row, connections) in [("64 connections", 64), ("one connection", 1)] {
        if !bench.selects(row) {
            continue;
        }
        let mut best = [0.0; 2];
        for _ in 0..bench.rounds {
            for ((program, name, code), best) in servers.iter().zip(&mut best) {
                let script = scripts.path().join(name);
                fs::write(&script, code)?;
                let rate = Server::start(program, &script)?.load(&wrk, connections, bench.cpu)?;
                *best = rate.max(*best);
            }
        }
        let [ecko, node] = best;
        print_row(row, [format!("{ecko:.0}"), format!("{node:.0}"), times(ecko / node)]);
    }
    Ok(())
}

struct Server {
    /// `None` once it has been waited for.
    process: Option<Child>,
    port: u16,
}

impl Server {
    fn start(program: &Path, script: &Path) -> Result<Server> {
        let mut process = Command::new(program).arg(script).stdout(Stdio::piped()).spawn()?;
        let mut lines = BufReader::new(process.stdout.take().context("no pipe")?).lines();
        let mut server = Server { process: Some(process), port: 0 };
        server.port = lines.next().context("the server did not start")??.parse()?;

        let (mut stream, mut response) =
            (TcpStream::connect(("127.0.0.1", server.port))?, String::new());
        write!(stream, "GET {TARGET} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")?;
        stream.read_to_string(&mut response)?;
        ensure!(response.ends_with(ANSWER), "{} answered\n{response}", program.display());
        Ok(server)
    }

    /// The requests that it answers in a second.
    fn load(mut self, wrk: &Path, connections: u32, by_cpu: bool) -> Result<f64> {
        let url = format!("http://127.0.0.1:{}{TARGET}", self.port);
        let requests_in = |seconds: u32| -> Result<f64> {
            let arguments = ["-t1", &format!("-c{connections}"), &format!("-d{seconds}"), &url];
            let report = String::from_utf8(Command::new(wrk).args(arguments).output()?.stdout)?;
            ensure!(!report.contains("Non-2xx") && !report.contains("errors"), "{report}");
            Ok(word_before(&report, " requests in").context("wrk failed")?.parse()?)
        };
        // Node compiles its hot code in the first second.
        let (warm_up, requests) = (requests_in(1)?, requests_in(SECONDS)?);
        let mut process = self.process.take().context("no server")?;
        process.kill()?;
        let used = process.wait4()?.rusage;
        Ok(match by_cpu {
            true => (warm_up + requests) / (used.utime + used.stime).as_secs_f64(),
            false => requests / f64::from(SECONDS),
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            _ = process.kill();
            _ = process.wait();
        }
    }
}
