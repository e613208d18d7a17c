//! The `ECKO_LIMIT_*` variables, and input that must end in a clear error rather than a crash.

use crate::project::{Project, Run};

fn run(source: &str, variables: &[(&str, &str)]) -> Run {
    let project = Project::new();
    project.write("main.ecko", source);
    Run::of(project.ecko(&["main.ecko"]).envs(variables.iter().copied()))
}

#[track_caller]
fn prints(source: &str, variables: &[(&str, &str)]) -> String {
    let run = run(source, variables);
    run.exits(0).stdout.trim_end().to_owned()
}

#[track_caller]
fn assert_error(run: &Run, reason: &str) {
    let start: String = run.stderr.chars().take(2000).collect();
    assert!(matches!(run.status, Some(1 | 2)), "status {:?}\n{start}", run.status);
    assert!(run.stderr.contains(reason), "no {reason:?} in\n{start}");
    assert!(!run.stderr.contains("panicked"), "{start}");
    assert!(run.stderr.len() < 20_000, "{} bytes of report\n{start}", run.stderr.len());
    assert_eq!(run.stdout, "");
}

/// A program that prints the value of `work`, or the fields of the limit that stopped it.
fn trying(work: &str) -> String {
    format!(
        "fn depth(n) = if n == 0 {{ 0 }} else {{ 1 + depth(n - 1) }}\n\
         print(try {{ {work} }} catch (e) {{ [e.kind, e.limit, e.env] }})"
    )
}

#[test]
fn a_missing_file_is_named() {
    assert_error(&Run::of(&mut Project::new().ecko(&["absent.ecko"])), "absent.ecko");
}

#[test]
fn a_syntax_error_or_unknown_name_stops_the_run_before_it_starts() {
    assert_error(&run("print(1)\nlet = 2", &[]), "main.ecko:2");
    assert_error(&run("print(1)\nprint(totl)", &[]), "totl");
}

#[test]
fn runaway_recursion_gives_a_short_report() {
    let run = run("fn forever(n) = 1 + forever(n + 1)\nforever(0)", &[]);
    assert_error(&run, "recursion limit exceeded");
    run.exits(1);
}

#[test]
fn a_hundred_thousand_open_brackets_are_refused() {
    for opening in ["(", "[", "{", "{ a: ", "f(", "fn() ", "if true { "] {
        assert_error(&run(&opening.repeat(100_000), &[]), "ECKO_LIMIT_PARSE_DEPTH");
    }
}

#[test]
fn long_chains_are_not_nesting() {
    assert_eq!(prints(&format!("x = 1\nprint(x{})", " + x".repeat(20_000)), &[]), "20001");
    assert_eq!(prints(&format!("print(-1{})", " |> abs".repeat(5000)), &[]), "1");
    let branches: String = (0..5000).map(|n| format!("if x == {n} {{ {n} }} else ")).collect();
    assert_eq!(prints(&format!("x = 4999\nprint({branches}{{ null }})"), &[]), "4999");
}

#[test]
fn depth_can_be_lowered_or_raised_past_the_native_stack() {
    let low = [("ECKO_LIMIT_DEPTH", "50")];
    assert_eq!(prints(&trying("depth(45)"), &low), "45");
    assert_eq!(prints(&trying("depth(55)"), &low), "[limit, 50, ECKO_LIMIT_DEPTH]");
    let high = [("ECKO_LIMIT_DEPTH", "200000")];
    assert_eq!(prints(&trying("depth(100000)"), &high), "100000");
    assert_eq!(prints(&trying("await (async fn() depth(100000))()"), &high), "100000");
}

const FEW_STEPS: [(&str, &str); 1] = [("ECKO_LIMIT_STEPS", "10000")];

#[test]
fn steps_count_loop_passes_and_calls() {
    assert_eq!(prints(&trying("for _ in 0..9000 {}"), &FEW_STEPS), "null");
    for work in [
        "loop {}",
        "while true {}",
        "for _ in 0..11000 {}",
        "map(0..11000, fn(n) n)",
        "for _ in 0..11 { depth(1000) }",
    ] {
        let source = format!("fn depth(n) = n == 0 or depth(n - 1)\n{work}");
        assert_error(&run(&source, &FEW_STEPS), "step limit exceeded");
    }
}

#[test]
fn spent_steps_stay_spent() {
    assert_error(&run("loop { try { loop {} } }", &FEW_STEPS), "step limit exceeded");
    let caught = "e = try { loop {} } catch (e) { e }\nerror(\"{e.kind} of {e.limit}\")";
    assert_error(&run(caught, &FEW_STEPS), "limit of 10000");
}

#[test]
fn steps_are_shared_by_tasks_and_workers() {
    for work in ["for _ in 0..20 { await (async fn() spin(0))() }", "pmap(0..20, spin)"] {
        let source = format!("fn spin(_) {{ for _ in 0..1000 {{}} }}\n{work}");
        assert_error(&run(&source, &FEW_STEPS), "step limit exceeded");
    }
}

#[test]
fn parse_depth_bounds_source_and_json() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    let low = [("ECKO_LIMIT_PARSE_DEPTH", "10")];
    assert_eq!(prints(&format!("print({})", nested(5)), &low), nested(5));
    assert_error(&run(&nested(20), &low), "ECKO_LIMIT_PARSE_DEPTH");
    let decode =
        format!("print(try {{ len(json_decode(\"{}\")) }} catch (e) {{ e.kind }})", nested(200));
    assert_eq!(prints(&decode, &[]), "parse");

    let high = [("ECKO_LIMIT_PARSE_DEPTH", "1000")];
    assert_eq!(prints(&decode, &high), "1");
    assert_eq!(prints(&format!("print(len({}))", nested(500)), &high), "1");
}

#[test]
fn alloc_bounds_one_allocation() {
    let small = [("ECKO_LIMIT_ALLOC", "10000")];
    assert_eq!(prints(&trying("len(\"x\" * 10000)"), &small), "10000");
    for work in [
        r#""x" * 10001"#,
        "[0] * 10001",
        "list(0..10001)",
        r#"mut s = "x"; for _ in 0..20 { s += s }"#,
        r#"mut s = "x"; for _ in 0..20 { s = "{s}{s}" }"#,
        "mut v = [0]; for _ in 0..20 { v += v }",
        r#"join(["x" * 9000] * 2, "")"#,
        r#"write_file("big", "x" * 10000); fs.append("big", "x"); read_file("big")"#,
    ] {
        let source = format!("import std.fs\n{}", trying(work));
        assert_eq!(prints(&source, &small), "[limit, 10000, ECKO_LIMIT_ALLOC]", "{work}");
    }
}

/// Runs `work` eight times in the way that `start` says, and prints the most that ran at once.
fn most_at_once(start: &str, variable: &str) -> String {
    let source = format!(
        "state = cell({{ now: 0, most: 0 }})
        fn work(_) {{
            cell_update(state, fn(s) {{ now: s.now + 1, most: max(s.most, s.now + 1) }})
            for _ in 0..200000 {{}}
            cell_update(state, fn(s) {{ now: s.now - 1, most: s.most }})
        }}
        {start}
        print(cell_get(state).most)"
    );
    prints(&source, &[(variable, "1")])
}

#[test]
fn parallel_bounds_the_workers_of_pmap() {
    assert_eq!(most_at_once("pmap(0..8, work)", "ECKO_LIMIT_PARALLEL"), "1");
}

#[test]
fn tasks_bounds_the_running_tasks() {
    let start = "for task in map(0..8, async fn(n) work(n)) { await task }";
    assert_eq!(most_at_once(start, "ECKO_LIMIT_TASKS"), "1");
}

#[test]
fn a_waiting_task_gives_up_its_place() {
    let source = "
        gate = channel()
        async fn nap() = sleep(3600000)
        async fn listen() = recv(gate)
        async fn chain(n) = if n == 0 { send(gate, 7) } else { await chain(n - 1) }
        (napping, listening) = [nap(), listen()]
        await chain(3)
        print(await listening, type_of(napping))";
    assert_eq!(prints(source, &[("ECKO_LIMIT_TASKS", "1")]), "7 task");
}

#[test]
fn an_error_that_nobody_awaits_is_reported() {
    // The task holds the only place until it has ended, so the second one starts after that.
    let source = "
        begun = channel()
        async fn doomed() {
            send(begun, true)
            error(\"nobody listened\")
        }
        task = doomed()
        recv(begun)
        await (async fn() null)()";
    let run = run(source, &[("ECKO_LIMIT_TASKS", "1")]);
    run.complains("nobody listened");
}

const LIMITS: [&str; 6] = ["DEPTH", "STEPS", "PARSE_DEPTH", "ALLOC", "PARALLEL", "TASKS"];

#[test]
fn an_unreadable_setting_stops_the_run() {
    for limit in LIMITS {
        let name = format!("ECKO_LIMIT_{limit}");
        for value in ["lots", "-1"] {
            assert_error(&run("print(1)", &[(&name, value)]), &name);
        }
    }
}

#[test]
fn an_old_name_stops_the_run_and_gives_the_new_one() {
    for limit in LIMITS {
        let run = run("print(1)", &[(&format!("ECKO_MAX_{limit}"), "100")]);
        assert_error(&run, &format!("ECKO_LIMIT_{limit}"));
    }
    assert_error(&run("print(1)", &[("ECKO_API_KEY", "unused")]), "ECKO_AI_API_KEY");
    assert_error(&run("print(1)", &[("ECKO_TRACE", "1")]), "ECKO_AI_TRACE");
}

#[test]
fn the_manifest_can_set_a_limit() {
    let project = Project::new();
    project.write("ecko.json", r#"{ "environment": { "ECKO_LIMIT_DEPTH": 50 } }"#);
    project.write("main.ecko", &trying("depth(55)"));
    assert_eq!(
        Run::of(&mut project.ecko(&["main.ecko"])).stdout,
        "[limit, 50, ECKO_LIMIT_DEPTH]\n"
    );
}
