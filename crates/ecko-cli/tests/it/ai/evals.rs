//! `ecko eval` against a provider on loopback.

use serde_json::Value as Json;

use super::server::*;
use crate::project::assert_has;

const SUITE: &str = r#"
    import std.eval
    eval.suite("s", range(0, 8), fn(n) { right: eval.show(ai "Row {n}") == "y" }, id: fn(n) "r{n}")"#;

/// A provider that gives one letter for each request, and fails for a `!`. Rows run in turn.
fn world(letters: &str, suite: &str) -> World {
    let answer =
        |letter: char| if letter == '!' { http(400, "", "no") } else { says(&letter.to_string()) };
    let world = World::new(letters.chars().filter(|letter| *letter != ' ').map(answer));
    world.write("a_eval.ecko", suite);
    world.with("ECKO_AI_CONCURRENCY", "1").with("ECKO_AI_MODEL", "m")
}

fn eval(world: &World, flags: &[&str]) -> crate::project::Run {
    world.ecko(&[&["eval"], flags].concat())
}

#[test]
fn a_run_is_compared_with_the_baseline_row_by_row() {
    let world = world("yyyyyyyn nyyyyyyy nnnnnnnn nnnnnnnn yyyyyyyy", SUITE);
    assert_has(&eval(&world, &["--update"]).ok(), &["87.5% (52.9 to 97.8)", "8 calls, 112 tokens"]);
    let baseline = world.read("__evals__/a_eval.jsonl");
    assert!(baseline.lines().count() == 9 && !baseline.contains("Row"), "{baseline}");
    let same_total =
        ["no clear change", "1 fixed, 1 broken: r0", "8 rows can show a change of about"];
    assert_has(&eval(&world, &[]).ok(), &same_total);
    let reports = ["--report", "junit:r.xml", "--report", "markdown:r.md"];
    assert_has(&eval(&world, &reports).failed(), &["baseline 87.5%   -87.5", "worse"]);
    assert_has(&world.read("r.xml"), &["<failure", "s &gt; m &gt; right"]);
    assert_has(&world.read("r.md"), &["Evals failed", "| worse |"]);
    assert_eq!(world.read("__evals__/a_eval.jsonl"), baseline);
    eval(&world, &["--update"]).ok();
    world.write("a_eval.ecko", &SUITE.replace("range(0, 8)", "reverse(range(1, 9))"));
    assert_has(&eval(&world, &[]).ok(), &["better", "rows compared: 7; new: 1; gone: 1"]);
}

#[test]
fn an_error_scores_nothing_and_a_providers_failure_is_no_score() {
    let suite = r#"
        import std.eval
        eval.suite("s", [1, 2, 3], fn(n) 1 / int(try { ai "Row {n}" } catch { "1" }), at_least: 0.7)"#;
    let world = world("1!x 1", suite);
    assert_has(
        &eval(&world, &["--update"]).failed(),
        &["incomplete: 1 of 3 rows", "provider failed: no"],
    );
    assert!(!world.path("__evals__/a_eval.jsonl").exists());
    let parts = ["0.667", "below the 0.700 required", "1 row raised an error", "#3: ", "3 calls"];
    assert_has(&eval(&world, &["--resume"]).failed(), &parts);
    assert_eq!(world.seen().len(), 4);
}

#[test]
fn stored_replies_answer_only_the_same_request() {
    let world = world("ynyny nyn yyyyyyyy", SUITE);
    world.write("ecko.json", r#"{ "prices": { "m": [1000000, 0] } }"#);
    assert_has(&eval(&world, &["--max-calls", "2"]).failed(), &["6 of 8 rows", "--max-calls 2"]);
    assert_has(&eval(&world, &["--resume", "--max-cost", "33"]).failed(), &["3 of 8 rows"]);
    let whole = eval(&world, &["--resume"]).ok();
    assert_has(&whole, &["50.0%", "8 calls", "$88.0000"]);

    world.write("a_eval.ecko", &SUITE.replace(r#"== "y""#, r#"!= "x""#));
    assert_has(&eval(&world, &["--offline"]).ok(), &["100.0%"]);
    world.write("a_eval.ecko", &SUITE.replace("Row", "Line"));
    assert_has(
        &eval(&world, &["--offline"]).failed(),
        &["8 of 8 rows", "no reply to this request"],
    );
    assert_eq!(world.seen().len(), 8);
    assert_has(&eval(&world, &["--resume"]).ok(), &["100.0%"]);
}

#[test]
fn repeats_are_sampled_anew_and_models_are_paired() {
    let suite = r#"
        import std.eval
        eval.suite("s", [1], fn(_) [ai "a", ai "Judge" via "judge"][0] == "y", repeats: 2)"#;
    let world = world("y-n- y-y-", suite).with("ECKO_AI_CACHE", "cache");
    let report = eval(&world, &["--model", "a", "--model", "b", "--format", "json"]).ok();
    let second = &serde_json::from_str::<Json>(&report).unwrap()["suites"][1];
    assert_eq!(second["compared_with"], "a");
    let comparison = &second["scores"][0]["comparison"];
    assert!(comparison["change"] == 0.5 && comparison["verdict"] == "no clear change");
    assert_eq!(second["rows"][0]["samples"][1]["turns"][2]["content"], "Judge");
    let models: Vec<_> = world.seen().iter().map(|seen| seen.body["model"].clone()).collect();
    assert_eq!(models, ["a", "judge", "a", "judge", "b", "judge", "b", "judge"]);
}

#[test]
fn mistakes_in_any_file_are_named_before_a_request_is_made() {
    let suite = |arguments: &str| format!("import std.eval\neval.suite(\"t\", {arguments})");
    let head = r#"{"version":1,"suite":"s","model":"m","rows":2}"#;
    for (file, text, said) in [
        ("z_eval.ecko", suite("[], fn(n) 1"), "'t' has no rows"),
        ("z_eval.ecko", suite("[1, 2, 1], fn(n) 1"), "rows 1 and 3 alike"),
        ("z_eval.ecko", suite("[1, 2], fn(n) 1, id: fn(n) 7"), "the id '7' in rows 1 and 2"),
        ("z_eval.ecko", suite("[1], fn(n) 1, at_least: \"high\""), "`at_least`"),
        ("z_eval.ecko", "print(1)".to_owned(), "declares no `eval.suite`"),
        ("__evals__/a_eval.jsonl", head.to_owned(), "has 0 of its 2 rows"),
        ("__evals__/a_eval.jsonl", format!("{head}\n<<<<<<< ours"), "a_eval.jsonl:2"),
        ("__evals__/a_eval.jsonl", head.replace(":1,", ":2,"), "version 1, not 2"),
    ] {
        let world = world("", SUITE);
        eval(world.write(file, &text), &[]).exits(1).complains(said);
        assert!(world.seen().is_empty());
    }
    let world = world("", SUITE);
    assert_has(&eval(&world, &["--max-cost", "1"]).failed(), &["the price of 'm'"]);
    assert!(world.seen().is_empty());
}

#[test]
fn a_run_that_checks_nothing_fails() {
    for (from, to, said) in [
        (
            r#" == "y""#,
            "",
            r#"row r0 of 's': the score `right` must be a bool or a number, got "y""#,
        ),
        ("id: fn", "at_least: { rihgt: 0 }, id: fn", "`at_least` names `rihgt`"),
        ("r{n}", "other{n}", "no row and score is shared"),
        (r#"== "y""#, r#"== error("typo")"#, "every row raised"),
    ] {
        let world = world("yyyyyyyy yyyyyyyy", SUITE);
        eval(&world, &["--update"]).ok();
        let run = eval(world.write("a_eval.ecko", &SUITE.replace(from, to)), &["--resume"]);
        assert_has(&(run.stdout.clone() + &run.exits(1).stderr), &[said]);
    }
}

#[test]
fn only_a_labelled_dry_run_gets_the_mock_and_tests_pass_evals_by() {
    for (name, value) in [("ECKO_AI_API_KEY", ""), ("ECKO_AI_MOCK", "1")] {
        let world = world("", SUITE).with(name, value);
        eval(&world, &[]).exits(2).complains("no model to score");
        assert_has(&eval(&world, &["--mock"]).ok(), &["dry run"]);
        assert!(!world.path("__evals__").exists());
    }
    let world = world("", SUITE);
    world
        .write("tests/b_eval.ecko", SUITE)
        .write("tests/c.ecko", "import std.test\ntest.case(\"a\", fn() 1)");
    assert_has(&world.ecko(&["test"]).ok(), &["1 file(s)"]);
}

#[test]
fn what_a_model_wrote_stays_text() {
    let reply = "</script><script>alert(1)</script> | \u{1b}[31m";
    let world = World::new([says(reply), says("y")]).with("ECKO_AI_CONCURRENCY", "1");
    world.write(
        "a_eval.ecko",
        r#"import std.eval; eval.suite("s", [1, 2], fn(n) ai_said(ai "a"))
        fn ai_said(reply) = reply == "y" or error(reply)"#,
    );
    let printed = eval(&world, &["--report", "html:r.html", "--report", "markdown:r.md"]).ok();
    assert!(printed.contains("alert(1)") && !printed.contains('\u{1b}'));
    for report in [world.read("r.html"), world.read("r.md")] {
        assert!(report.contains("alert(1)") && !report.contains("<script>alert"), "{report}");
    }
}

#[test]
fn a_run_that_escapes_its_baseline_does_not_pass() {
    let suite = |name: &str, body: &str| {
        format!("import std.eval\neval.suite(\"{name}\", range(0, 8), fn(n) {body})")
    };
    let world = world("", &suite("s", "{ ok: true, cost: -3 }"));
    eval(&world, &["--update"]).ok();
    for (name, body, problem) in [
        ("renamed", "{ ok: false, cost: -3 }", "the baseline has a suite 's'"),
        ("s", "{ good: false, cost: -3 }", "8 of 8 rows no longer give `ok`"),
        ("s", "if n > 1 { { cost: -3 } } else { { ok: true, cost: -3 } }", "6 of 8 rows no longer"),
        (
            "s",
            "if n > 0 { error(\"x\") } else { { ok: true, cost: -3 } }",
            "beats a negative `cost`",
        ),
    ] {
        world.write("a_eval.ecko", &suite(name, body));
        assert_has(&eval(&world, &[]).failed(), &[problem]);
    }
    world.write("a_eval.ecko", &suite("s", "{ ok: n < 8, cost: -3 }").replace("0, 8", "6, 14"));
    assert_has(&eval(&world, &[]).failed(), &["6 of the 8 rows of the baseline are gone"]);
    world.write("a_eval.ecko", &suite("renamed", "true"));
    eval(&world, &["--update"]).ok();
    eval(&world, &[]).ok();
    std::fs::rename(world.path("a_eval.ecko"), world.path("b_eval.ecko")).unwrap();
    assert_has(&eval(&world, &[]).failed(), &["a_eval.jsonl has this suite"]);
}
