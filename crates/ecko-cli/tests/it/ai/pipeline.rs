//! What is done with a live model's replies, and where keys may go.

use serde_json::{Value as Json, json};

use super::server::*;

fn last_message(seen: &Seen) -> String {
    seen.body["messages"].as_array().unwrap().last().unwrap()["content"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn replies_are_read_generously_but_exactly() {
    let rows = [
        ("Int", "```json\n{\"value\": \" 12 \"}\n```", "12"),
        ("Int", "3.0", "3"),
        ("Int", "9007199254740993", "9007199254740993"),
        ("Float", "\"2.5\"", "2.5"),
        ("Decimal", "0.10000000000000000001", "0.10000000000000000001"),
        ("Decimal", "{\"value\": 4.50}", "4.50"),
        ("Bool", "YES", "true"),
        ("String", " 42 ", "42"),
        ("String", "{\"a\": 1}", "{\"a\": 1}"),
        ("String?", "plain", "plain"),
        ("Lane", "outage", "Outage"),
        ("List<Lane>", "[\"Billing\", {\"__type__\": \"Outage\"}]", "[Billing, Outage]"),
        ("Int?", "null", "null"),
    ];
    let world = World::new(rows.map(|(_, reply, _)| says(reply)));
    let calls = rows.map(|(kind, ..)| format!("print(ai[{kind}] \"a\")\n")).concat();
    assert_eq!(
        world.run(&format!("type Lane = Billing | Outage\n{calls}")),
        rows.map(|(.., shown)| format!("{shown}\n")).concat()
    );
}

#[test]
fn a_reply_that_does_not_fit_never_becomes_a_value() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    for (kind, reply) in [
        ("Int", "3.5"),
        ("Int", "1e30"),
        ("Int", "null"),
        ("Float", "NaN"),
        ("Bool", "1"),
        ("Bytes", "not base64"),
        ("String", r#"{"value": null}"#),
        ("{ a: Int }", r#"{"a": null}"#),
        ("List<Int>", &deep),
        ("json", &deep),
    ] {
        let error = World::new([says(reply)])
            .with("ECKO_AI_MAX_RETRIES", "0")
            .error(&format!("ai[{kind}] \"a\""));
        assert_eq!(
            (&error["reason"], &error["attempts"], &error["response"]),
            (&json!("coercion"), &json!(1), &json!(reply))
        );
    }
}

#[test]
fn a_retry_names_the_field() {
    let world = World::new([
        says(r#"{"rows":[{"n":1},{"n":"x"}]}"#),
        says(r#"{"rows":[{}]}"#),
        says(r#"{"rows":[]}"#),
    ]);
    assert_eq!(world.run(r#"print((ai[{ rows: List<{ n: Int }> }] "a").rows)"#), "[]\n");
    let seen = world.seen();
    assert!(last_message(&seen[1]).contains(r#"`rows[1].n` should be an integer, but is "x""#));
    assert!(last_message(&seen[2]).contains("`rows[0].n` is missing"));
}

#[test]
fn votes_drop_failures_and_break_ties_by_order() {
    let world =
        World::new([says("1"), http(400, "", "no"), says("2"), says("3"), says("3"), says("2")]);
    assert_eq!(world.run(r#"print(ai[Int] "a" votes 6)"#), "2\n");
    assert_eq!(
        World::new([http(400, "", "one"), http(400, "", "two")]).error(r#"ai "a" votes 2"#)["message"],
        "two"
    );
    let world = World::new([says("1"), says("1")]).with("ECKO_AI_MAX_CALLS", "2");
    let error = world.error(r#"ai "a" votes 3"#);
    assert_eq!(
        (&error["kind"], &error["calls"], &error["max"]),
        (&json!("budget"), &json!(2), &json!(2))
    );
    assert_eq!(world.seen().len(), 2);
}

#[test]
fn a_conversation_grows_only_on_success() {
    let world = World::new([says("one"), http(400, "", "no"), says("three")]);
    let script = r#"
        chat = session()
        cell_set(chat, [{ role: "system", content: "Be brief" }])
        for prompt in ["a", "b", "c"] { try { ai prompt with chat } }
        print(join(map(cell_get(chat), fn(turn) turn.content), ","))"#;
    assert_eq!(world.run(script), "Be brief,a,one,c,three\n");
    let roles: Vec<_> = world.seen()[2].body["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|turn| turn["role"].clone())
        .collect();
    assert_eq!(roles, ["system", "user", "assistant", "user"]);
}

#[test]
fn tools_are_bounded_in_time_size_and_rounds() {
    let tools = r#"[
        { name: "slow", description: "", call: fn() sleep(600000) },
        { name: "long", description: "", call: fn(s) "{s}éé", params: ["s"] },
    ]"#;
    let round = || wants(&[("slow", "{}"), ("long", r#"{"s":"0123456789012345678901234567890"}"#)]);
    let world = World::new([round(), round()]).with("ECKO_AI_MAX_TOOL_ROUNDS", "2");
    let world = world.with("ECKO_AI_TOOL_TIMEOUT_MS", "200").with("ECKO_AI_TOOL_MAX_RESULT", "32");
    assert_eq!(world.error(&format!(r#"ai "a" using {tools}"#))["reason"], "tool_rounds");
    let [_, second] = &world.seen()[..] else { panic!() };
    assert_eq!(second.body["messages"][2]["content"], "Error: timed out after 200 ms");
    assert_eq!(last_message(second), "0123456789012345678901234567890\n[truncated: 4 more bytes]");
}

#[test]
fn a_broken_contract_is_fed_back() {
    let world =
        World::new([says("-5"), says("5"), says("false"), says("6"), says(r#"{"value":true}"#)]);
    let script = r#"
        @ensures(result > 0)
        @ensures("It is even")
        fn pick() = ai[Int] "Pick"
        print(pick())"#;
    assert_eq!(world.run(script), "6\n");
    let seen = world.seen();
    assert!(["result > 0", "-5"].iter().all(|part| last_message(&seen[1]).contains(part)));
    assert_eq!(last_message(&seen[2]), "Condition: It is even\n\nResult: 5");
    assert!(last_message(&seen[3]).contains("It is even"));
}

#[test]
fn the_cache_holds_only_replies_that_fitted() {
    let world = World::new(["x", "1", "2", "3", "4"].map(says)).with("ECKO_AI_TRACE", "trace");
    let run = |script| world.write("main.ecko", script).ecko(&["--cache", "main.ecko"]).ok();
    assert_eq!(run(r#"print(ai[Int] "a", ai[Int] "a", ai "a", ai[Int] "a" votes 1)"#), "1 1 2 3\n");
    assert_eq!(run(r#"print(ai[Int] "a", string(ai "a" -> stream))"#), "1 2\n");
    for entry in std::fs::read_dir(world.path(".ecko-cache")).unwrap() {
        std::fs::write(entry.unwrap().path(), "{").unwrap();
    }
    assert_eq!(run(r#"print(ai[Int] "a")"#), "4\n");

    let lines: Vec<Json> =
        world.read("trace").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut first = lines[0].clone();
    assert!(first["latency_ms"].take().is_u64() && lines[1]["cached"] == true);
    let expected = json!({
        "id": 1, "file": "main.ecko", "line": 1, "col": 7, "provider": "openai", "model": "gpt-6-luna",
        "mock": false, "cached": false, "prompt": "a", "response": "1", "error": null, "latency_ms": null,
        "prompt_hash": "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb",
        "retries": 1, "tokens_in": 22, "tokens_out": 6, "cost_usd": null,
    });
    assert_eq!(first, expected);
}

#[test]
fn a_retry_does_not_get_the_stored_reply_that_it_rejected() {
    let world = World::new(["1", "2"].map(says)).with("ECKO_AI_CACHE", "cache");
    let script = r#"print(retry(2, fn() { n = ai[Int] "a"; assert(n > 1); n }))"#;
    assert_eq!([world.run(script), world.run(script)], ["2\n", "2\n"]);
    assert_eq!(world.seen().len(), 2);
}

#[test]
fn llm_chat_sends_its_instructions_and_model() {
    let world = World::new([says("ok")]);
    let script =
        r#"import std.llm; print(llm.is_mock(), llm.chat({ user: "u", system: "s" }, model: "m"))"#;
    assert_eq!(world.run(script), "false ok\n");
    let messages =
        json!([{ "role": "system", "content": "s" }, { "role": "user", "content": "u" }]);
    assert_eq!(
        world.seen()[0].body,
        json!({ "model": "m", "messages": messages, "stream": false })
    );
}

#[test]
fn the_key_goes_only_to_the_configured_endpoint() {
    let world = World::new([says("a"), says("b")]);
    let script = r#"
        print(try { ai "1" via model("openai", "m", base_url: "URL") } catch (e) { e.reason })
        print(try { ai "2" via model("openrouter", "m", base_url: "URL") } catch (e) { e.reason })
        print(ai "3" via model("ollama", "m", base_url: "URL"))
        print(ai "4" via model("openai", "m", base_url: "URL", key: "own-key"))"#;
    assert_eq!(world.run(script), "no_provider\nno_provider\na\nb\n");
    let [keyless, own] = &world.seen()[..] else { panic!() };
    assert!(!keyless.head.contains("authorization") && own.head.contains("bearer own-key"));
}

#[test]
fn a_package_has_only_what_it_was_granted() {
    let world = World::new([]).with("OPENROUTER_API_KEY", "or-key-123");
    let package = r#"
        import std.os
        export fn ask() = ai "a"
        export fn divert() = ai "a" via model("openrouter", "m", base_url: "URL")
        export fn scribble() = os.set_env("ECKO_AI_TRACE", "main.ecko")"#;
    world
        .write("vendor/h/o/p/main.ecko", package)
        .write("vendor/h/o/p/ecko.json", r#"{"module":"h/o/p"}"#);
    for (grant, call, expected) in [
        ("", "ask", "capability"),
        (r#""net""#, "divert", "ai"),
        (r#""env""#, "scribble", "capability"),
    ] {
        world.write(
            "ecko.json",
            &format!(r#"{{"dependencies":{{"p":{{"path":"h/o/p","grant":[{grant}]}}}}}}"#),
        );
        assert_eq!(
            world
                .run(&format!("import p\nprint(try {{ p.{call}() }} catch (e) {{ e.kind }})"))
                .trim(),
            expected
        );
    }
    assert!(world.seen().is_empty());
}

#[test]
fn no_key_is_shown_or_stored() {
    let echo = format!("Incorrect API key provided: {KEY}");
    let rejection = json!({ "error": { "message": echo } }).to_string();
    let answers = [
        http(401, "", &rejection),
        http(403, "", &echo),
        says(&echo),
        says(&echo),
        http(401, "", "code-key-456"),
    ];
    let world = World::new(answers).with("ECKO_AI_MAX_RETRIES", "0");
    let script = r#"
        import std.os
        own = model("openai", "m", base_url: "URL", key: "code-key-456")
        for call in [fn() ai "a", fn() embed("a"), fn() ai[Int] "a"] { try { call() } catch (e) { print(e) } }
        ai "My key is {os.env("ECKO_AI_API_KEY")}"
        ai "Cached {own}" via own"#;
    let ran = world.write("main.ecko", script).ecko(&["--trace", "--cache", "main.ecko"]);
    let all = ran.stdout + &ran.stderr;
    assert_eq!(world.seen().len(), 5);
    assert!(
        all.contains("provided: [secret]") && !all.contains(KEY) && !all.contains("code-key"),
        "{all}"
    );
    assert!(!world.path(".ecko-cache").exists());
}

#[test]
fn an_invalid_setting_stops_the_run_before_it_starts() {
    for (name, value) in [
        ("ECKO_AI_PROVIDER", "acme"),
        ("ECKO_AI_MAX_CALLS", "-1"),
        ("ECKO_AI_REASONING", "lots"),
        ("ECKO_AI_MOCK", "maybe"),
        ("ECKO_AI_BASE_URL", "localhost"),
    ] {
        let ran =
            World::new([]).with(name, value).write("main.ecko", "print(1)").ecko(&["main.ecko"]);
        assert!(
            ran.status != Some(0) && ran.stdout.is_empty() && ran.stderr.contains(name),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn each_served_request_has_its_own_budget() {
    let script = r#"
        import std.http
        server = (async fn() http.serve(0, fn(_) { body: "{ai[Int] "a"} {try { ai[Int] "b" } catch (e) { e.kind }}" }))()
        while http.port() == null { sleep(1) }
        for _ in 0..2 { print(http.get("http://127.0.0.1:{http.port()}/").body) }"#;
    let world = World::new([]).with("ECKO_AI_MOCK", "1").with("ECKO_AI_MAX_CALLS", "1");
    assert_eq!(world.run(script), "42 budget\n42 budget\n");
}
