//! A mutant can do no harm.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use super::project;
use crate::project::{Project, Run, eventually, names_in};

const STOPPED: &str = "Killed: stopped for an effect";
const IMPORTS: &str = "import std.http; import std.image; import std.encoding; import std.log; \
    import std.mcp; import std.net; import std.signal; import std.sql; ";

/// A project whose one case calls each of `effects` behind a condition that is false, a line for
/// each. Every error is caught, so only a real stop shows as one.
fn guarded(effects: &[&str], set_up: &str) -> Project {
    let lines: String =
        effects.iter().map(|effect| format!("    if on {{ try {{ {effect} }} }}\n")).collect();
    let module = format!("{IMPORTS}export fn f(on, dir) {{ {set_up}\n{lines}}}");
    project(&module, r#"test.case("c", fn() { let _ = m.f(false, test.temp_dir()) })"#)
}

#[track_caller]
fn assert_all_stopped(project: &Project, effects: &[&str]) {
    let mutated = project.mutate(&[]);
    for (line, effect) in (2..).zip(effects) {
        let verdict = mutated.verdict(line, "true");
        assert!(verdict.starts_with(STOPPED), "{effect}: {verdict}");
    }
    assert_eq!(names_in(project.temp()), [""; 0]);
}

/// A server that answers every request, and counts its connections.
fn server() -> (u16, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, count) = (listener.local_addr().unwrap().port(), Arc::new(AtomicUsize::new(0)));
    let counted = count.clone();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            counted.fetch_add(1, Ordering::SeqCst);
            _ = stream.read(&mut [0; 4096]);
            _ = stream.write_all(b"HTTP/1.1 204 OK\r\nconnection: close\r\n\r\n");
        }
    });
    (port, count)
}

#[test]
fn no_file_is_changed() {
    let effects = [
        r#"fs.remove("keep.txt")"#,
        r#"fs.write("keep.txt", "x")"#,
        r#"fs.append("keep.txt", "x")"#,
        r#"fs.open("keep.txt", "w")"#,
        r#"fs.chmod("keep.txt", "000")"#,
        r#"fs.rename("keep.txt", dir + "/moved")"#,
        r#"fs.copy("m.ecko", "new")"#,
        r#"fs.mkdir("new")"#,
        r#"write_file("new", "x")"#,
        r#"fs.write(dir + "/../../../new", "x")"#,
        r#"fs.symlink(fs.canonical("keep.txt"), dir + "/link"); fs.write(dir + "/link", "x")"#,
        r#"fs.symlink(fs.canonical("."), dir + "/up"); fs.remove(dir + "/up/keep.txt")"#,
        r#"log.to_file("new")"#,
        r#"sql.open("new")"#,
        r#"sql.exec(sql.open(":memory:"), "attach 'new' as other")"#,
        r#"sql.exec(sql.open(":memory:"), "attach ? as other", ["new"])"#,
        r#"os.set_env("ECKO_AI_TRACE", "new"); ai "hello""#,
        r#"image.save(image.decode(encoding.base64_decode("iVBORw0KGgoAAAANSUhEUgAAAAIAAAABCAAAAADRSSBWAAAAC0lEQVR42mNg+A8AAQIBANEay48AAAAASUVORK5CYII=")), "new.png")"#,
        r#"pmap([1, 2], fn(n) fs.remove("keep.txt"))"#,
        r#"await (async fn() fs.remove("keep.txt"))()"#,
    ];
    let project = guarded(&effects, "").file("keep.txt", "kept");
    assert_all_stopped(&project, &effects);
    assert_eq!(names_in(project.path("")), ["a_test.ecko", "keep.txt", "m.ecko"]);
    assert_eq!(project.read("keep.txt"), "kept");
}

#[test]
fn no_program_is_started_and_no_server_hears_of_it() {
    let (port, connections) = server();
    let requests = [
        format!(r#"http.get("http://127.0.0.1:{port}/")"#),
        format!(r#"http.delete("http://127.0.0.1:{port}/")"#),
        format!(r#"mcp.connect("http://127.0.0.1:{port}/")"#),
        format!(r#"net.connect("127.0.0.1", {port})"#),
    ];
    let programs = [
        r#"proc.run("touch", ["new"])"#,
        r#"proc.spawn("touch", ["new"], detach: true)"#,
        r#"os.exec("touch", ["new"])"#,
        r#"mcp.start("touch", ["new"])"#,
        r#"net.listen(0, "127.0.0.1")"#,
        r#"signal.on()"#,
    ];
    let effects: Vec<_> = requests.iter().map(String::as_str).chain(programs).collect();
    let project = guarded(&effects, "");
    assert_all_stopped(&project, &effects);
    assert_eq!(names_in(project.path("")), ["a_test.ecko", "m.ecko"]);
    assert_eq!(connections.load(Ordering::SeqCst), 0);
}

#[test]
fn what_the_case_does_gives_no_leave_for_more() {
    let (port, _) = server();
    let set_up = format!(
        r#"fs.mkdir("out"); fs.append("log", ""); proc.run("touch", ["log"]); url = "http://127.0.0.1:{port}/a"; http.get(url); db = sql.open("db"); shell = proc.spawn("sh") # no-mutate"#
    );
    let effects = [
        r#"fs.remove("out")"#,
        r#"fs.write("out/keep.txt", "x")"#,
        r#"fs.remove("log")"#,
        r#"proc.run("touch", ["new"])"#,
        r#"os.set_env("OTHER", "1"); proc.run("touch", ["log"])"#,
        r#"for n in 0..50 { proc.run("touch", ["log"]) }"#,
        r#"io.write(proc.stdin(shell), "touch new\n")"#,
        r#"http.delete(url)"#,
        r#"http.get(url + "/b")"#,
        r#"sql.exec(db, "create table t (n)")"#,
    ];
    let project = guarded(&effects, &set_up).file("out/keep.txt", "kept");
    assert_all_stopped(&project, &effects);
    assert_eq!(names_in(project.path("")), ["a_test.ecko", "db", "log", "m.ecko", "out"]);
    assert_eq!([project.read("out/keep.txt"), project.read("db")], ["kept", ""]);
}

#[test]
fn temporary_files_doubles_and_its_own_server_are_free() {
    let module = r#"import std.http
export fn f(dir, base) {
    fs.write(dir + "/a", "")
    fs.write(fs.temp_file(".b"), "")
    proc.run("deploy", ["c"])
    http.get(base + "/d")
}"#;
    let tests = r#"import std.http
test.case("c", fn() {
    test.stub_proc("deploy", { code: 0 })
    (async fn() http.serve(0, fn(request) "ok"))()
    while http.port() == null { sleep(1) }
    try { m.f(test.temp_dir(), "http://127.0.0.1:{http.port()}") } finally { http.stop() }
})"#;
    let project = project(module, tests);
    let mutated = project.mutate(&[]);
    assert_eq!(mutated.verdict(3, "\"mutant\""), "Survived");
    for line in 4..=6 {
        let verdicts = mutated.mutants().filter(|(_, it)| it["location"]["start"]["line"] == line);
        assert!(
            verdicts
                .filter(|(_, it)| it["replacement"] == "\"\"")
                .any(|(_, it)| it["status"] == "Survived")
        );
    }
}

#[test]
fn files_that_the_case_writes_are_put_back() {
    let module = r#"export fn f() {
    fs.write("out.txt", "right")
    fs.write("lock", "")
    fs.rename("data", "aside")
    assert(1 < 2)
    fs.rename("aside", "data")
    fs.remove("lock")
}"#;
    let project =
        project(module, r#"test.case("c", fn() m.f())"#).file("data/deep/keep.txt", "kept");
    let mutated = project.mutate(&[]);
    assert_eq!(mutated.verdict(2, ""), "Survived");
    assert!(mutated.verdict(5, ">=").starts_with("Killed: assert"));
    assert_eq!(names_in(project.path("")), ["a_test.ecko", "data", "m.ecko", "out.txt"]);
    assert_eq!([project.read("out.txt"), project.read("data/deep/keep.txt")], ["right", "kept"]);
}

#[test]
fn a_case_whose_effects_vary_is_left_out_and_kills_nothing() {
    let tests = r#"test.case("varies", fn() { m.f(); fs.mkdir("{os.pid()}"); fs.remove("{os.pid()}") })
test.case("steady", fn() test.eq(m.g(), 2))"#;
    let mutated = project("export fn f() = 1\nexport fn g() = 2", tests).mutate(&[]);
    mutated.run.complains("no mutant is tried with 'varies' of a_test.ecko: its effects differ");
    assert_eq!(mutated.verdict(1, "0"), "Ignored: a case that reaches it was left out");
    assert!(mutated.run.stdout.contains("not tried: m.ecko:1\n"), "{}", mutated.run.stdout);
    assert_eq!(mutated.verdict(2, "3"), "Killed: expected 2, got 3");
}

#[test]
fn exits_and_work_without_end_do_not_stop_the_run() {
    let effects = [
        "os.exit(0)",
        "loop { try { while true { } } }",
        r#"mut all = []; loop { all = push(all, "x" * 10000000 + "{len(all)}") }"#,
        "sleep(100000000)",
    ];
    let mutated = guarded(&effects, "").mutate(&[]);
    assert!(mutated.verdict(2, "true").contains("exited with status 0"));
    assert_eq!(mutated.verdict(3, "true"), "Timeout");
    assert_ne!(mutated.verdict(4, "true"), "Survived");
    assert_eq!(mutated.verdict(5, "true"), "Timeout");

    let module = "export fn depth(n) = if n == 0 { 0 } else { 1 + depth(n - 1) }";
    let mutated = project(module, r#"test.case("c", fn() test.eq(m.depth(3), 3))"#).mutate(&[]);
    assert!(mutated.verdict(1, "false").starts_with("Killed"));
}

#[test]
fn a_mutant_that_only_takes_longer_survives() {
    let module = "export fn f() {\n    for _ in 0..400000 { break }\n    1\n}";
    let mutated = project(module, r#"test.case("c", fn() test.eq(m.f(), 1))"#).mutate(&[]);
    assert_eq!(mutated.verdict(2, "null"), "Survived");
}

#[test]
fn a_mutant_cannot_fill_the_disk() {
    let module = r#"export fn f(on, path) {
    let file = fs.open(path, "w") # no-mutate
    if on { io.seek(file, 1000000000) }
    io.write(file, "x") # no-mutate
    io.close(file) # no-mutate
}"#;
    let tests = r#"test.case("c", fn() m.f(false, test.temp_dir() + "/a"))"#;
    let verdict = project(module, tests).mutate(&[]).verdict(3, "true");
    assert!(verdict.contains("too large"), "{verdict}");
}

#[test]
fn an_interrupt_leaves_nothing_behind() {
    let module = r#"export fn f(on) {
    fs.write(fs.temp_dir() + "/a", "") # no-mutate
    fs.write("out.txt", if on { "wrong {os.pid()}" } else { "right" })
    if fs.read("out.txt") != "right" { sleep(100000000) } # no-mutate
}"#;
    let project = project(module, r#"test.case("c", fn() m.f(false))"#);
    let mut runner = project.ecko(&["test", "--mutate"]).stdout(Stdio::null()).spawn().unwrap();
    let written = || fs::read_to_string(project.path("out.txt")).unwrap_or_default();
    eventually("a mutant writes", || written().starts_with("wrong"));
    let mutant = written().replace("wrong ", "/proc/");
    Command::new("kill").args(["-INT", &runner.id().to_string()]).status().unwrap();
    assert_eq!(runner.wait().unwrap().code(), Some(130));
    assert_eq!(written(), "right");
    assert!(!fs::exists(mutant).unwrap());
    // The one that is left is from the ordinary run, which never removed it.
    assert_eq!(names_in(project.temp()).len(), 1);
}

#[test]
fn a_trace_keeps_no_call_of_a_mutant() {
    let project =
        project(r#"export fn f(n) = ai "Count to {n + 2}""#, r#"test.case("c", fn() m.f(1))"#);
    let mut command = project.ecko(&["test", "--mutate"]);
    Run::of(command.env("ECKO_AI_TRACE", "trace.jsonl")).exits(0).has("survived: operator");
    assert!(project.read("trace.jsonl").lines().all(|line| line.contains("Count to 3")));
}
