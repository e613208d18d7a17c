//! When a recording goes stale, and how one that was cut short is finished.

use super::server::*;
use crate::project::assert_has;

const AGENT: &str = r#"
    import std.test
    type Claim {
        ## The order's number.
        order: String,
    }
    @tool("Looks up") fn lookup() = "shipped"
    test.replay("a.jsonl")
    test.case("first", fn() {
        chat = session(system: "Be brief")
        ai[Claim] "Read" on b"%PDF-1" via model(name: "small", temperature: 0)
        ai "Where?" using [lookup] with chat
    })
    test.case("second", fn() test.eq([embed("text"), ai "Last"], [[0.5], "End"]))"#;

fn answers() -> Vec<Answer> {
    let embedding = http(200, "", r#"{"data":[{"index":0,"embedding":[0.5]}]}"#);
    vec![
        says(r#"{"order":"A1"}"#),
        wants(&[("lookup", "{}")]),
        says("Sent"),
        embedding,
        says("End"),
    ]
}

#[test]
fn a_recording_goes_stale_with_anything_that_the_script_sends() {
    let world = World::new(answers());
    world.write("a_test.ecko", AGENT).ecko(&["--record", "a_test.ecko"]).ok();
    world.ecko(&["test"]).ok();
    let tape = world.read("a.jsonl");
    assert!(!tape.contains("JVBER") && !tape.contains("state"), "{tape}");
    assert!(!world.path("a.jsonl.partial").exists());
    for (from, to, parts) in [
        (
            "shipped",
            "lost",
            &["other results from its tools", "- tool: shipped", "+ tool: lost"][..],
        ),
        ("small", "large", &["another `via`", "large"]),
        (r#"name: "small", "#, "", &["another `via`"]),
        ("temperature: 0", "temperature: 1", &["another `via`"]),
        ("%PDF-1", "%PDF-2", &["other files"]),
        ("order's number", "invoice's number", &["another type", "invoice's"]),
        ("Be brief", "Be kind", &["another history", "+ system: Be kind"]),
    ] {
        let report = world.write("a_test.ecko", &AGENT.replace(from, to)).ecko(&["test"]).failed();
        assert_has(&report, parts);
    }
}

#[test]
fn recording_again_after_a_failure_asks_only_for_the_rest() {
    // The provider fails once, at each of the five requests in turn.
    for failing in 0..5 {
        let mut first = answers();
        first[failing] = http(400, "", "no");
        let skipped = match failing {
            0..=2 => failing + 1..3,
            _ => failing + 1..5,
        };
        first.drain(skipped.clone());
        let rest = answers().into_iter().skip(failing).take(skipped.len() + 1);
        let world = World::new(first.into_iter().chain(rest));
        world.write("a_test.ecko", AGENT).write("a.jsonl", "old");
        assert_has(&world.ecko(&["--record", "a_test.ecko"]).failed(), &["a.jsonl.partial"]);
        assert_eq!(world.read("a.jsonl"), "old");
        // As if a crash had cut a line short.
        world.write("a.jsonl.partial", &(world.read("a.jsonl.partial") + r#"{"version":2,"ki"#));

        world.ecko(&["--record", "a_test.ecko"]).ok();
        let seen = world.seen();
        assert_eq!(seen.len(), 6);
        assert!(failing != 2 || seen[5].raw.contains("reasoning.encrypted"));
        assert!(!world.path("a.jsonl.partial").exists());
        world.ecko(&["test"]).ok();
    }
}

#[test]
fn what_was_paid_for_outlasts_a_failed_case_but_not_a_change_of_model() {
    let script = |end| {
        format!(
            "import std.test\ntest.replay(\"a.jsonl\")\ntest.case(\"a\", fn() {{ ai \"a\"; {end} }})"
        )
    };
    for (model, requests) in [("m", 2), ("other", 3)] {
        let world = World::new(["1", "2", "3"].map(says));
        world
            .write("a.ecko", &script(r#"error("a typo")"#))
            .ecko(&["--record", "--model", "m", "a.ecko"])
            .failed();
        world
            .write("a.ecko", &script(r#"ai "b""#))
            .ecko(&["--record", "--model", model, "a.ecko"])
            .ok();
        assert_eq!((world.seen().len(), world.read("a.jsonl").lines().count()), (requests, 2));
    }
}

#[test]
fn a_recording_of_version_1_goes_stale_with_what_it_holds() {
    let script = include_str!("../../../../../tests/ai/version_1_test.ecko");
    let world = World::new([]);
    world.write("version_1.jsonl", include_str!("../../../../../tests/ai/version_1.jsonl"));
    for (from, to, said) in [
        (r#"via "small""#, r#"via "tiny""#, "another `via`"),
        ("days: Int", "days: Float", "another type"),
        ("Be brief", "Be kind", "another history"),
        (r#""Read the letter""#, r#""Read the letter" on b"%PDF-1""#, "other files"),
    ] {
        let report = world.write("a_test.ecko", &script.replace(from, to)).ecko(&["test"]).failed();
        assert_has(&report, &[said, " 1 failed"]);
    }
}

#[test]
fn a_recording_of_version_1_has_piped_strings_without_quotes() {
    let line = r#"{"version":1,"kind":"chat","prompt":"Sort\n\n[a, b, c]","occurrence":1,"model":"m","reply":"ok"}"#;
    let script = r#"import std.test
        test.replay("a.jsonl")
        test.case("a", fn() test.eq(["a, b", "c"] |> ai "Sort", "ok"))"#;
    World::new([]).write("a.jsonl", line).write("a_test.ecko", script).ecko(&["test"]).ok();
}
