//! MCP servers that are programs. The server is the command itself, running a script.

use std::fs;

use rustix::process::{Pid, test_kill_process};

use crate::project::{Project, Run, eventually};

const ANSWERS: &str = include_str!("../../../../../tests/stdlib/mcp_server.ecko");
const SERVER: &str = r#"
    import std.io
    import std.os
    import std.signal
    import "./answers.ecko" { answer }
    let mode = os.args()[0]
    write_file("pid", string(os.pid()))
    let deaf = if mode == "stubborn" { signal.on() }
    print("a banner, which is no message")
    for line in io.lines() {
        let message = json_decode(line)
        if message.method == "notifications/cancelled" { write_file("cancelled", "") }
        match get(get(message, "params"), "name") {
            "hang" => write_file("hanging", "")
            "crash" => error("out of luck")
            _ => if has(message, "id") { print(json_encode(answer(message, mode != "old"))) }
        }
    }
    write_file("left", "")
    if mode == "stubborn" { sleep(60_000) }
"#;

fn project(mode: &str, code: &str) -> Project {
    let ecko = env!("CARGO_BIN_EXE_ecko");
    let start = format!(
        "import std.fs\nimport std.mcp\nimport std.os\nimport std.signal
        fn start(env = {{}}) = mcp.start(r\"{ecko}\", ['server.ecko', '{mode}'], env: env)\n"
    );
    Project::of_main(&(start + code)).file("server.ecko", SERVER).file("answers.ecko", ANSWERS)
}

#[test]
fn either_revision_lists_calls_and_cancels() {
    for mode in ["new", "old"] {
        let project = project(
            mode,
            "tools = mcp.tools(start())
            print(map(tools, fn(tool) tool.name), pmap(0..3, fn(n) tools[0].call({ text: string(n) })))
            server = start()
            call = (async fn() mcp.call(server, 'hang'))()
            while not fs.exists('hanging') { sleep(1) }
            cancel(call)
            print(try { await call } catch (e) { e.kind })
            while not fs.exists('cancelled') { sleep(1) }
            print(len(mcp.call(server, 'text.echo', { text: 'x' * 1_000_000 })))
            print(try { mcp.call(server, 'crash') } catch (e) { [e.kind, 'out of luck' in e.message] })",
        );
        assert_eq!(project.run(), "[text.echo, fail] [0, 1, 2]\ncancelled\n1000000\n[mcp, true]\n");
    }
}

#[test]
fn a_server_gets_a_providers_key_only_by_name() {
    let project = project(
        "new",
        "server = start({ GEMINI_API_KEY: 'given' })
        names = ['REGION', 'OPENAI_API_KEY', 'GEMINI_API_KEY']
        print(map(names, fn(name) mcp.call(server, 'variable', { name: name })))",
    );
    let variables =
        [("REGION", "eu"), ("OPENAI_API_KEY", "made-up"), ("GEMINI_API_KEY", "made-up")];
    assert_eq!(project.run_with(&variables).0, "[eu, unset, given]\n");
}

#[test]
fn a_server_ends_with_the_program_or_its_last_handle() {
    let dropped = "server = null\nwhile not fs.exists('left') { sleep(1) }";
    for (mode, ending) in [
        ("new", ""),
        ("new", dropped),
        ("new", "signal.raise('term')"),
        ("stubborn", "os.exit(3)"),
        ("stubborn", "error('on purpose')"),
    ] {
        let project = project(mode, &format!("mut server = start()\nmcp.tools(server)\n{ending}"));
        Run::of(&mut project.main());
        let pid = fs::read_to_string(project.path("pid")).unwrap();
        // Where nothing reaps orphans, one that has ended stays as a zombie.
        let state = || fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        let pid = Pid::from_raw(pid.parse().unwrap()).unwrap();
        eventually("the server ended", || {
            test_kill_process(pid).is_err() || state().contains(") Z ")
        });
    }
}
