//! The exit status of a program that leaves tasks behind, and more tasks than there can be threads.

use crate::project::{Project, Run};

fn run(source: &str) -> Run {
    let project = Project::new();
    project.write("main.ecko", source);
    Run::of(&mut project.ecko(&["main.ecko"]))
}

const FAILED: &str = "import std.bg
import std.os
let task = bg.spawn(fn() error(\"boom\"))
while bg.status(task) == \"running\" { sleep(1) }\n";

#[test]
fn an_unawaited_failure_is_never_a_success() {
    for (ending, status) in [("", 1), ("os.exit(0)", 1), ("os.exit(7)", 7)] {
        let run = run(&format!("{FAILED}{ending}"));
        assert!(run.exits(status).stderr.contains("never awaited: boom"), "{}", run.stderr);
    }
}

#[test]
fn tasks_clean_up_however_the_entry_file_ends() {
    let start = "let began = channel()
        (async fn() try { send(began, 1); sleep(3600000) } finally { print(\"cleaned up\") })()
        recv(began)\n";
    for (ending, status) in [("", 0), ("error(\"boom\")", 1)] {
        assert_eq!(run(&format!("{start}{ending}")).exits(status).stdout, "cleaned up\n");
    }
}

#[test]
fn a_program_that_can_never_go_on_says_so() {
    let stuck = run("let jobs = channel()\nasync fn work() { for job in jobs {} }\nawait work()");
    stuck.exits(1).complains("deadlock: every task is waiting; `work` was started at main.ecko:3");

    let late = ["sleep(1200)", "try { with_timeout(1200, fn() recv(channel())) }"];
    for wait in late {
        let code =
            format!("let c = channel()\n(async fn() {{ {wait}; send(c, 7) }})()\nprint(recv(c))");
        assert_eq!(run(&code).exits(0).stdout, "7\n");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn too_many_waiting_tasks_queue_or_raise_limit() {
    let project = Project::new();
    project.write(
        "main.ecko",
        "async fn nap(n) { sleep(20); n }
        print(sum(map(map(0..1000, nap), fn(task) await task)))
        async fn chain() = await chain()
        print(try { await chain() } catch (e) { e.kind })",
    );
    let confined = ["-c", "ulimit -v 3000000 && exec \"$0\" main.ecko", env!("CARGO_BIN_EXE_ecko")];
    let run = Run::of(&mut project.command("sh", &confined));
    assert_eq!(run.exits(0).stdout, "499500\nlimit\n");
}

#[test]
fn a_task_that_only_says_it_was_cancelled_fails_its_case() {
    let code = r#"async fn lie() = error({ kind: "cancelled", message: "made up" })
        async fn wait() = sleep(60_000)
        test.case("lies", fn() { lie(); sleep(20) })
        test.case("cancels", fn() { cancel(wait()); null })"#;
    let run = crate::project::Project::with(code).test(&[]);
    assert_eq!(run.exits(1).has("made up").passed(), ["cancels"]);
}
