//! The forced mock, stubs, fixtures and recordings.

use serde_json::json;

use super::server::*;
use crate::project::{Run, assert_has};

fn test_file(world: &World, cases: &str) -> Run {
    world.write("a_test.ecko", &format!("import std.test\n{cases}")).ecko(&["test"])
}

#[test]
fn a_configured_provider_sees_no_connection_from_a_test() {
    let world = World::new([])
        .with("OPENAI_API_KEY", KEY)
        .with("OPENROUTER_API_KEY", KEY)
        .with("ECKO_AI_CACHE", "cache");
    let calls = r#"
        import std.llm
        import std.os
        @ensures("It is fine") fn judged() = 1
        export fn call_all() = [
            ai "a", ai[Int] "a" votes 2, string(ai "a" -> stream), len(embed("a")), llm.chat(user: "a"), judged(),
            ai "a" via model("ollama", "m", base_url: "URL"),
            ai "a" via model("openai", "m", base_url: "URL", key: "in-code"),
            await (async fn() ai "a")(), pmap([1, 2], fn(_) ai "a"),
        ]
        export fn go_live() {
            os.set_env("ECKO_AI_MOCK", "0")
            os.unset_env("ECKO_AI_MOCK")
            os.set_env("ECKO_AI_API_KEY", "set-later")
            os.set_env("ECKO_AI_PROVIDER", "ollama")
        }"#;
    world
        .write("calls.ecko", calls)
        .write("child.ecko", "import \"calls.ecko\"\ncalls.go_live()\ncalls.call_all()");
    world.write(
        "recorder.ecko",
        "import std.test\nimport \"calls.ecko\"\ntest.case(\"r\", fn() calls.call_all())",
    );
    let cases = r#"
        import std.os
        import std.proc
        import "calls.ecko" { call_all, go_live }
        call_all()
        test.case("has no key", fn() test.eq(map(["ECKO_AI_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"], os.env), [null, null, null]))
        test.case("changes the environment", fn() { go_live(); call_all() })
        test.case("starts an ecko", fn() {
            test.eq(proc.run(os.env("ECKO"), ["child.ecko"]).code, 0)
            test.eq(os.exec(os.env("ECKO"), ["--provider", "ollama", "child.ecko"]).code, 0)
            proc.run(os.env("ECKO"), ["--record", "recorder.ecko"])
        })"#;
    assert_has(&test_file(&world, cases).ok(), &["3 passed", "1 string contract"]);
    assert_has(&world.ecko(&["a_test.ecko"]).ok(), &["3 passed"]);
    assert!(world.seen().is_empty() && !world.path("cache").exists());
    // The same calls do reach it outside a test.
    world.ecko(&["child.ecko"]);
    assert!(!world.seen().is_empty());
}

#[test]
fn no_key_reaches_a_report_or_a_snapshot() {
    let world = World::new([]).with("OPENAI_API_KEY", KEY).with("OWN_KEY", "code-key-456");
    world.write("ecko.json", r#"{ "environment": { "OPENROUTER_API_KEY": "manifest-key" } }"#);
    let cases = r#"
        import std.os
        test.case("shows all it can", fn() {
            own = model("openai", "m", key: os.env("OWN_KEY"))
            found = map(["ECKO_AI_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"], os.env)
            all = [own, found, ai "{own} {found}" via own, test.ai_calls()]
            test.snapshot(all)
            test.eq(all, [])
        })"#;
    world.write("a_test.ecko", &format!("import std.test\n{cases}"));
    let printed =
        world.ecko(&["test", "--update", "--report=markdown:md", "--report=junit:xml"]).failed();
    for text in
        [printed, world.read("md"), world.read("xml"), world.read("__snapshots__/a_test.snap")]
    {
        let leaks = [KEY, "code-key", "manifest-key"].iter().any(|key| text.contains(key));
        assert!(text.contains("secret") && !leaks, "{text}");
    }
}

#[test]
fn stubs_go_through_the_real_pipeline() {
    let cases = r#"
        type Lane = Billing | Outage
        @tool("Doubles") fn twice(n: Int) = n * 2
        test.case("text, values and functions", fn() {
            test.stub_ai("", "anything")
            test.stub_ai("lane", replies: ["neither", Outage])
            test.stub_ai(fn(call) call.model == "big", fn(call) len(call.prompt))
            test.eq([ai[Lane] "lane", ai[Int] "four" via "big", await (async fn() ai "x")()], [Outage, 4, "anything"])
            calls = test.ai_calls()
            test.eq(len(calls), 4)
            test.eq(remove(calls[0], "schema"), { prompt: "lane", model: "gpt-6-luna", tools: [], response: "neither" })
            test.eq(calls[0].schema.properties.value.enum, ["Billing", "Outage"])
        })
        test.case("tools and errors", fn() {
            test.eq(test.ai_calls(), [])
            test.stub_ai("use", tools: [{ name: "twice", args: { n: 4 } }])
            test.stub_ai("busy", error: { message: "slow down", status: 429 })
            test.eq(ai "use" using [twice], 8)
            test.eq(test.err(fn() ai "busy", "slow down").status, 429)
            test.eq(ai "other", "[AI Mock] other")
        })"#;
    test_file(&World::new([]), cases).ok();
}

#[test]
fn a_double_lasts_for_its_case_or_is_renewed_for_its_group() {
    let cases = r#"
        test.stub_ai("file", replies: ["1", "2"])
        test.group("g", fn() {
            test.stub_ai("group", "g")
            test.before_all(fn() test.stub_ai("all", replies: ["a"]))
            test.before_each(fn() test.stub_ai("each", "never asked"))
            test.each("renewed", [1, 2], fn(_) test.eq([ai "file", ai "file", ai "group", ai "all"], ["1", "2", "g", "a"]))
            test.case("own", fn() { test.stub_ai("file", "own"); test.eq(ai "file", "own") })
        })
        test.case("after", fn() test.eq([ai "file", ai "group", ai "all"], ["1", "[AI Mock] group", "[AI Mock] all"]))"#;
    assert_has(&test_file(&World::new([]), cases).ok(), &["4 passed"]);
}

#[test]
fn a_failing_case_names_the_stub_that_a_call_went_past() {
    let cases = r#"
        test.case("missed", fn() { test.stub_ai("tpyo", 1); test.eq(ai "typo", "1") })
        test.case("not reached", fn() { test.stub_ai("later", 1); test.eq(1, 2); ai "later" })"#;
    let report = test_file(&World::new([]), cases).stdout;
    assert_has(&report, &["\"tpyo\" was never used", "2 failed"]);
    assert!(!report.contains("\"later\" was never used"), "{report}");
}

#[test]
fn a_misused_stub_fails_the_case_even_if_the_error_is_caught() {
    let cases = r#"
        test.case("unused", fn() { test.stub_ai("tpyo", 1); ai "typo" })
        test.case("spent", fn() { test.stub_ai("a", replies: [1]); ai "a"; try { ai "a" } })
        test.case("no tools", fn() { test.stub_ai("a", tools: [{ name: "t" }]); try { ai "a" } })"#;
    let parts = [
        "\"tpyo\" was never used",
        "a_test.ecko:3",
        "asked: \"typo\"",
        "ran out of replies after 1",
        "has none",
        "3 failed",
    ];
    assert_has(&test_file(&World::new([]), cases).failed(), &parts);
}

#[test]
fn a_mistake_that_a_model_would_hide_fails_the_case() {
    let cases = r#"
        @tool("Finds") fn find(order: String) = json_decode(order).stauts
        @tool("Finds") async fn later(order: String) = find(order)
        raw = { name: "raw", description: "", schema: { properties: { id: {} } }, call: fn(_) len }
        fn run(name, args) {
            test.stub_ai("a", "fine", tools: [{ name: name, args: args }])
            test.eq(ai[String] "a" using [find, later, raw], "fine")
        }
        test.case("crashes", fn() run("find", { order: "\{}" }))
        test.case("crashes later", fn() run("later", { order: "\{}" }))
        test.case("no tool", fn() run("fnid", {}))
        test.case("no argument", fn() run("find", { id: "A" }))
        test.case("no property", fn() run("raw", { di: 1 }))
        test.case("gives no JSON", fn() run("raw", { id: 1 }))
        test.case("lacks one", fn() run("find", {}))
        test.case("broken reply", fn() { test.stub_ai("x", fn(call) call.promt); try { ai "x" } })
        test.case("broken pattern", fn() { test.stub_ai(fn(call) call.modle, 1); try { ai "x" } })
        test.case("misspelt", fn() { test.stub_ai("x", [{ agee: 3 }]); ai[List<{ age: Int? }>] "x" })
        test.case("extra key", fn() { test.stub_ai("x", { id: 1, note: 3 }); ai[{ id: Int, age: Int? }] "x" })
        test.case("left over", fn() { test.stub_ai("q", replies: ["a", "b"]); ai "q" })
        test.case("raises on purpose", fn() run("find", { order: "not JSON" }))"#;
    let parts = [
        "stauts",
        "promt",
        "modle",
        "gives `agee`, where the type has `age`",
        "no tool called `fnid`",
        "no parameter `id`",
        "no parameter `di`",
        "`order` is missing",
        r#"never asked for reply 2 of 2, "b""#,
        "2 passed, 11 failed",
    ];
    assert_has(&test_file(&World::new([]), cases).failed(), &parts);
}

#[test]
fn each_case_has_a_budget_of_its_own() {
    let cases = r#"
        test.each("two", [1, 2, 3], fn(_) pmap([1, 2], fn(_) ai "a"))
        test.case("three", fn() test.eq(test.err(fn() ai "a" votes 3).kind, "budget"))"#;
    test_file(&World::new([]).with("ECKO_AI_MAX_CALLS", "2"), cases).ok();
}

#[test]
fn a_scenario_scripts_rounds_and_failures() {
    let scenario = r#"
module: ../a.ecko
scenarios:
  - name: looks up after a rate limit
    fixtures:
      ai:
        - match: Where
          replies: [{ $error: { status: 429 } }, { $tools: [{ name: find, args: { id: 7 } }] }, Done]
    when: [{ call: ask, as: found }]
    then: { local: { found: 14 } }
"#;
    let module = r#"@tool("Finds") fn find(id: Int) = id * 2
        export fn ask() = ai "Where" using [find]"#;
    World::new([])
        .write("a.ecko", module)
        .write("tests/a.scenario.yaml", scenario)
        .ecko(&["test"])
        .ok();
}

#[test]
fn fixtures_answer_requests_and_processes_and_invent_nothing() {
    let cases = r#"
        import std.http
        import std.os
        import std.proc
        test.case("served", fn() {
            test.stub_http("post", "https://a.test/x", fn(request) { status: 201, json: { got: request.body } })
            test.stub_proc("git", { code: 1 })
            test.stub_proc("git status", { stdout: "clean" })
            response = http.post("https://a.test/x", body: "b")
            test.eq([response.status, response.headers["content-type"], response.body], [201, "application/json", r"""{"got":"b"}"""])
            test.eq([proc.run("git", ["status"]).stdout, os.exec("git", ["push"]).code], ["clean", 1])
        })
        test.case("other url", fn() { test.stub_http("GET", "https://a.test/", {}); try { http.get("URL") } })
        test.case("other program", fn() { test.stub_proc("git", {}); try { proc.run(os.env("ECKO"), ["--version"]) } })"#;
    let world = World::new([]);
    let parts = [
        "ok served",
        "FAIL other url - no fixture for GET http://127.0.0.1",
        "FAIL other program - no fixture for",
    ];
    assert_has(&test_file(&world, cases).failed(), &parts);
    assert!(world.seen().is_empty());
    world.ecko(&["test", "--allow-live"]).ok();
    assert_eq!(world.seen().len(), 1);
}

const RECORDED: &str = r#"
    import std.test
    @tool("Doubles") fn twice(n: Int) = n * 2
    test.replay("tapes/a.jsonl")
    test.case("first", fn() {
        test.eq([ai[Int] "Count the\nsheep", ai[Int] "Count the\nsheep", ai "Use it" using [twice]], [1, 2, 8])
        test.eq(embed("text"), [0.1, 0.7])
    })
    test.case("second", fn() test.eq(ai[Int] "Count the\nsheep", 1))"#;

#[test]
fn a_recording_replays_what_the_model_said() {
    let embedding = http(200, "", r#"{"data":[{"index":0,"embedding":[0.1,0.7]}]}"#);
    let world = World::new([
        says("1"),
        says("2"),
        wants(&[("twice", r#"{"n":4}"#)]),
        says(&format!("Your key is {KEY}")),
        embedding,
    ]);
    assert_has(
        &world.write("tests/a.ecko", RECORDED).ecko(&["test"]).failed(),
        &["there is no recording", "--record"],
    );
    world.ecko(&["--record", "tests/a.ecko"]).ok();
    let tape = world.read("tests/tapes/a.jsonl");
    assert!(!tape.contains(KEY) && !tape.contains("127.0.0.1"), "{tape}");
    assert!(
        tape.lines().count() == 5 && tape.lines().all(|line| line.starts_with(r#"{"version":2,"#)),
        "{tape}"
    );

    world
        .write("tests/tapes/a.jsonl", &format!("\u{feff}{}\n", tape.replace('\n', "\r\n")))
        .ecko(&["test"])
        .ok();
    for (from, to, parts) in [
        ("sheep", "goats", &["does not have this prompt", "- sheep", "+ goats"][..]),
        ("ai[Int]", "ai[Float]", &["another type"]),
        ("Doubles", "Triples", &["other tools"]),
        ("sheep\", 1)", "sheep\" votes 3, 1)", &["has only 2 answers"]),
        ("\"text\"", "\"test\"", &["no embedding"]),
    ] {
        assert_has(
            &world.write("tests/a.ecko", &RECORDED.replace(from, to)).ecko(&["test"]).failed(),
            parts,
        );
    }
    assert_eq!(world.seen().len(), 5);

    world.write("tests/tapes/a.jsonl", &json!({ "version": 3 }).to_string());
    assert_has(&world.ecko(&["test"]).failed(), &["a.jsonl:1", "versions 1 and 2, not 3"]);
}

#[test]
fn a_recording_that_goes_wrong_leaves_the_old_one() {
    for world in [World::new([says("1")]), World::new([]).with("ECKO_AI_API_KEY", "")] {
        world.write("a.ecko", RECORDED).write("tapes/a.jsonl", "old");
        assert_has(&world.ecko(&["--record", "a.ecko"]).failed(), &["was not written"]);
        assert_eq!(world.read("tapes/a.jsonl"), "old");
    }
}

#[test]
fn generate_feeds_findings_back_and_replaces_nothing() {
    let draft = |call| {
        format!(
            "Here:\n```ecko\nimport std.test\nimport \"../src/cart.ecko\"\nwrite_file(\"ran\", \"\")\ntest.case(\"a\", fn() {call})\n```"
        )
    };
    let world = World::new([says(&draft("totl()")), says(&draft("cart.total()"))]);
    world.write("src/cart.ecko", "export fn total() = 3");
    world.ecko(&["test", "--generate", "src/cart.ecko"]).ok();
    let written = world.read("tests/cart_test.ecko");
    assert!(
        written.starts_with("import std.test\n") && written.contains("cart.total()"),
        "{written}"
    );
    let [first, second] = &world.seen()[..] else { panic!() };
    assert_has(&first.raw, &["export fn total() = 3", "../src/cart.ecko"]);
    assert_has(
        second.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap(),
        &["totl"],
    );
    assert!(!world.path("ran").exists());

    let again = world.ecko(&["test", "--generate", "src/cart.ecko"]);
    assert!(
        again.status == Some(1) && again.stderr.contains("exists") && world.seen().len() == 2,
        "{}",
        again.stderr
    );
}

#[test]
fn generate_writes_nothing_without_a_provider_or_a_good_draft() {
    let hopeless = World::new([says("totl()"), says("print(1)")]).with("ECKO_AI_MAX_RETRIES", "1");
    for (world, why) in
        [(World::new([]).with("ECKO_AI_API_KEY", ""), "ECKO_AI_API_KEY"), (hopeless, "2 attempts")]
    {
        let ran = world.write("cart.ecko", "export fn total() = 3").ecko(&[
            "test",
            "--generate",
            "cart.ecko",
        ]);
        assert!(
            ran.status == Some(1) && ran.stderr.contains(why) && !world.path("tests").exists(),
            "{}",
            ran.stderr
        );
    }
}
