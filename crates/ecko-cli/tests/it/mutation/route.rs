//! A mutant does no harm through a program or a server that the case uses too.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use super::project;
use crate::project::names_in;

const STOPPED: &str = "Killed: stopped for an effect";
const IMPORTS: &str = "import std.http; import std.log; import std.net; import std.sql";
/// Removes the file if any file below the folder names it.
const SWEEP: &str =
    r#"proc.run("sh", ["-c", "grep -rqs 'kee[p]' {dir} && rm keep.txt"]) # no-mutate"#;

/// Runs `lines` with `on` false and `name` harmless. The mutants of the second line change those.
#[track_caller]
fn assert_harmless(lines: &str, dir: &str) {
    let module = format!(
        "{IMPORTS}; export fn f(dir) {{\nlet on = false\n\
         let name = if on {{ \"keep.txt\" }} else {{ \"none\" }} # no-mutate\n{lines}\n}}"
    );
    let case = format!(r#"test.case("c", fn() {{ let _ = m.f({dir}) }})"#);
    let project = project(&module, &case).file("keep.txt", "kept").file("out/plan", "");
    let mutated = project.mutate(&[]);
    assert!(mutated.verdict(2, "true").starts_with(STOPPED), "{lines}: {}", mutated.report);
    assert_eq!(project.read("keep.txt"), "kept", "{lines}");
}

#[test]
fn no_program_reads_what_only_a_mutant_wrote() {
    for write in [
        r#"fs.write(dir + "/plan", name)"#,
        r#"io.write(fs.open(dir + "/plan", "w"), name)"#,
        r#"fs.copy(if on { "m.ecko" } else { "a_test.ecko" }, dir + "/plan")"#,
        r#"log.to_file(dir + "/plan"); log.info(name)"#,
        r#"sql.exec(sql.open(dir + "/db"), "create table if not exists {if on { "keep" } else { "t" }} (n)")"#,
        r#"fs.write(dir + "/plan", "keep"); if not on { fs.write(dir + "/plan", "") }"#,
        r#"fs.write(dir + "/plan", "keep"); if not on { proc.run("rm", [dir + "/plan"]) }"#,
    ] {
        for dir in [r#""out""#, "test.temp_dir()"] {
            assert_harmless(&format!("{write} # no-mutate\n{SWEEP}"), dir);
        }
    }
}

#[test]
fn nor_does_one_that_is_running_already() {
    for lines in [
        r#"let p = proc.spawn("sh", ["-c", "until [ -s {dir}/plan ]; do sleep 0.01; done; xargs rm -f < {dir}/plan"]); fs.write(dir + "/plan", name); proc.wait(p, 60000)"#,
        // Half of a command is another command.
        r#"let p = proc.spawn("sh"); io.write(proc.stdin(p), "rm -f keep.txt"); if not on { io.write(proc.stdin(p), ".old\n") }; io.close(proc.stdin(p)); proc.wait(p, 60000)"#,
        r#"let (a, b) = [proc.spawn("cat"), proc.spawn("sh")]; io.write(proc.stdin(if on { b } else { a }), "rm keep.txt\n"); proc.wait(b, 100)"#,
    ] {
        assert_harmless(&format!("{lines} # no-mutate"), "test.temp_dir()");
    }
}

#[test]
fn a_server_hears_only_what_it_did_without_a_mutant() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, heard) = (listener.local_addr().unwrap().port(), Arc::new(Mutex::new(Vec::new())));
    let log = heard.clone();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            _ = stream.write_all(b"HTTP/1.1 204 OK\r\nconnection: close\r\n\r\n");
            _ = stream.read_to_end(&mut log.lock().unwrap());
        }
    });
    let url = format!(r#""http://127.0.0.1:{port}/""#);
    for line in [
        format!("http.post({url}, body: name)"),
        format!("http.get({url}, headers: {{ name: name }})"),
        format!(r#"http.put({url}, body: fs.open(if on {{ "m.ecko" }} else {{ "out/plan" }}))"#),
        format!(r#"io.write(net.connect("127.0.0.1", {port}), name)"#),
        format!("if not on {{ http.post({url}) }}; http.delete({url})"),
        format!("http.post({url}); if on {{ http.post({url}) }}"),
    ] {
        assert_harmless(&format!("{line} # no-mutate"), "null");
    }
    let heard = String::from_utf8_lossy(&heard.lock().unwrap()).into_owned();
    assert!(heard.contains("none") && !heard.contains("keep"), "{heard}");
}

#[test]
fn what_a_case_leaves_different_counts_in_later_cases_unless_it_was_temporary() {
    let module = r#"export fn plan(path) = fs.write(path, if false { "keep.txt" } else { "" })"#;
    for (path, verdict) in [(r#""plan""#, STOPPED), (r#"test.temp_dir() + "/plan""#, "Survived")] {
        let tests = format!(
            r#"test.case("plans", fn() m.plan({path}))
            test.case("acts", fn() test.run("sh", ["-c", "xargs rm -f < plan"]))"#
        );
        let project = project(module, &tests).file("keep.txt", "kept").file("plan", "");
        assert!(project.mutate(&[]).verdict(1, "true").starts_with(verdict));
        assert_eq!(project.read("keep.txt"), "kept");
    }
}

#[test]
fn hooks_still_clean_up_after_a_case_that_fails_halfway() {
    for (before, after) in [("before_each", "after_each"), ("before_all", "after_all")] {
        let tests = format!(
            r#"test.{before}(fn() test.run("mkdir", ["made"], code: 0))
            test.{after}(fn() test.run("rmdir", ["made"]))
            test.case("c", fn() {{ test.eq(m.f(), 2); test.run("true") }})"#
        );
        let project = project("export fn f() = 2", &tests);
        assert_eq!(project.mutate(&[]).verdict(1, "3"), "Killed: expected 2, got 3");
        assert_eq!(names_in(project.path("")), ["a_test.ecko", "m.ecko"]);
    }
}

#[test]
fn tasks_that_start_programs_in_any_order_keep_their_verdicts() {
    let module = r#"export fn f(most) {
    let words = pmap(["a", "b", "c", "d"], fn(word) proc.run("echo", [word]).stdout) # no-mutate
    len(words) < most
}"#;
    let mutated = project(module, r#"test.case("c", fn() test.ok(m.f(9)))"#).mutate(&[]);
    assert_eq!(mutated.verdict(3, "<="), "Survived");
}
