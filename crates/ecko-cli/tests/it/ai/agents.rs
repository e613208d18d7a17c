//! What a provider gets from an agent, and what is counted of its replies.

use serde_json::{Value as Json, json};

use super::server::*;
use crate::project::assert_has;

fn roles(seen: &Seen) -> Vec<&str> {
    let messages = seen.body["messages"].as_array().unwrap();
    messages.iter().map(|turn| turn["role"].as_str().unwrap()).collect()
}

const REFUND: &str = r#"
    mut refunds = []
    @tool("Pays money back")
    fn refund(
        ## As on the receipt.
        order: String,
    ) { refunds = push(refunds, order); "refunded" }
"#;

fn wants_refund() -> Answer {
    wants(&[("refund", r#"{ "order": "A1" }"#)])
}

#[test]
fn a_contracts_retry_continues_the_conversation() {
    let world = World::new([wants_refund(), says("Far too long"), wants_refund(), says("Done")]);
    let script = r#"
        @ensures(len(result) < 5) fn answer() = ai "Please" using [refund] with session()
        print(answer(), refunds)"#;
    assert_eq!(world.run(&format!("{REFUND}{script}")), "Done [A1]\n");
    let seen = world.seen();
    assert_eq!(roles(&seen[2]), ["user", "assistant", "tool", "assistant", "user"]);
    assert_has(
        &seen[2].raw,
        &["refunded", "Far too long", "len(result) < 5", "As on the receipt."],
    );
}

#[test]
fn a_stored_session_goes_on_with_what_the_provider_needs_back() {
    let world = World::new([wants_refund(), says("Done"), says("Bye")]);
    let first = r#"
        chat = session(system: "Be brief")
        ai "Please" using [refund] with chat
        write_file("chat.json", json_encode(cell_get(chat)))"#;
    world.run(&format!("{REFUND}{first}"));
    world.run(r#"ai "Thanks" with cell(json_decode(read_file("chat.json")))"#);
    let seen = world.seen();
    assert_eq!(roles(&seen[2]), ["system", "user", "assistant", "tool", "assistant", "user"]);
    let turns = &seen[2].body["messages"];
    assert_eq!(turns[2]["reasoning_details"][0]["data"], "abc");
    assert_eq!(turns[2]["tool_calls"][0]["id"], turns[3]["tool_call_id"]);
}

#[test]
fn the_tools_of_a_failed_call_follow_a_prompt_in_the_next_request() {
    let world = World::new([wants_refund(), http(400, "", "no"), says("Done already")]);
    let script = r#"
        chat = session()
        try { ai "Secret words" using [refund] with chat }
        ai "Again" using [refund] with chat"#;
    world.run(&format!("{REFUND}{script}"));
    let last = &world.seen()[2];
    assert_eq!(roles(last), ["user", "assistant", "tool", "user"]);
    assert!(last.raw.contains("refunded") && !last.raw.contains("Secret words"));
}

#[test]
fn names_are_mapped_to_what_providers_allow_and_back() {
    let long = "x".repeat(64);
    let aliases = ["a_b_2", "a_b", "a_b_3", "_9", &long, &format!("{}_2", &long[..62])];
    let world = World::new([wants(&aliases.map(|alias| (alias, "{}"))), says("Done")]);
    let script = r#"
        names = ["a.b", "a_b", "aéb", "9", "x" * 100, "x" * 128]
        chat = session()
        tools = map(names, fn(name) { name: name, description: "", schema: {}, call: fn(_) name })
        ai "Go" using tools with chat
        ran = filter(cell_get(chat), fn(entry) entry.role == "tool")
        print(map(ran, fn(it) it.name) == names, map(ran, fn(it) it.content) == names)"#;
    assert_eq!(world.run(script), "true true\n");
    let second = &world.seen()[1].body;
    for listed in [&second["tools"], &second["messages"][1]["tool_calls"]] {
        let names = listed.as_array().unwrap().iter().map(|it| &it["function"]["name"]);
        assert_eq!(names.collect::<Vec<_>>(), aliases);
    }
}

#[test]
fn options_and_files_are_sent_and_only_a_hash_is_kept() {
    let world = World::new(["1", "2", "3"].map(says)).with("ECKO_AI_TRACE", "trace");
    let script = r#"
        fn ask(file, heat) = ai "a" on file via model(temperature: heat, headers: { "x-team": "blue-team" }, extra: { user: "u" })
        print(ask(b"%PDF-1", 0), ask(b"%PDF-1", 0), ask(b"%PDF-2", 0), ask(b"%PDF-1", 1))"#;
    let world = world.with("ECKO_AI_CACHE", "cache");
    assert_eq!(world.run(script), "1 1 2 3\n");
    let first = &world.seen()[0];
    assert_eq!((&first.body["temperature"], &first.body["user"]), (&json!(0.0), &json!("u")));
    assert!(first.head.contains("x-team: blue-team") && first.raw.contains("JVBERi0x"));
    let trace = world.read("trace");
    assert!(trace.contains(r#""files":[""#) && !trace.contains("JVBERi0x"), "{trace}");
}

const PRICED: &str =
    r#"{ "prices": { "m": [1000000, 2000000] }, "environment": { "ECKO_AI_MODEL": "m" } }"#;

#[test]
fn usage_is_what_the_provider_reports_at_the_projects_prices() {
    let cut_off = completion(json!({ "role": "assistant", "content": "Onc" }), "length");
    let world = World::new([wants_refund(), says("Done"), cut_off, http(400, "", "no"), says("x")]);
    let world = world.with("ECKO_AI_TRACE", "trace");
    let script = r#"
        import std.llm
        run = llm.track(fn() { ai "a" using [refund]; try { ai "b" }; try { ai "c" } })
        print(run.calls, run.tokens_in, run.tokens_out, run.cost, cost("m", 1, 1))
        print(llm.track(fn() ai "d" via "other").cost)"#;
    world.write("ecko.json", PRICED);
    assert_eq!(world.run(&format!("{REFUND}{script}")), "4 33 9 51 3\nnull\n");
    let line: Json = serde_json::from_str(world.read("trace").lines().next().unwrap()).unwrap();
    let call = json!({ "name": "refund", "args": { "order": "A1" }, "content": "refunded", "is_error": false });
    assert_eq!((&line["cost_usd"], &line["tool_calls"]), (&json!(34.0), &json!([call])));
}

#[test]
fn max_cost_stops_at_its_limit_and_at_a_cost_that_is_unknown() {
    let silent =
        || http(200, "", r#"{"choices":[{"message":{"content":"x"},"finish_reason":"stop"}]}"#);
    for (answers, call, requests, said) in [
        (vec![says("x"), says("x"), says("x")], r#"loop { ai "a" }"#, 2, "of $20 spent"),
        (vec![says("x")], r#"ai "a" via "other""#, 0, "'other' has no price"),
        (vec![silent(), silent()], r#"loop { ai "a" }"#, 1, "did not say"),
    ] {
        let world = World::new(answers);
        let script = format!(
            "import std.llm\nprint(try {{ llm.track(fn() {{ {call} }}, max_cost: 20) }} catch (e) {{ e }})"
        );
        assert_has(&world.write("ecko.json", PRICED).run(&script), &["budget", said]);
        assert_eq!(world.seen().len(), requests);
    }
}

#[test]
fn a_cost_that_the_provider_reports_needs_no_price() {
    let body =
        r#"{"choices":[{"message":{"content":"x"},"finish_reason":"stop"}],"usage":{"cost":0.25}}"#;
    let world = World::new([http(200, "", body)]).with("ECKO_AI_PROVIDER", "openrouter");
    let script = r#"import std.llm; run = llm.track(fn() ai "a", max_cost: 1); print(run.cost, run.tokens_in)"#;
    assert_eq!(world.run(script), "0.25 null\n");
}

#[test]
fn a_trace_that_cannot_be_written_is_named_once() {
    let world = World::new([says("1"), says("2")]).with("ECKO_AI_TRACE", "nowhere/trace");
    let run = world.ecko(&["-e", r#"print(ai "a", ai "b")"#]);
    assert_eq!(run.stderr.matches("can't write the trace to nowhere/trace").count(), 1);
    assert_eq!(run.ok(), "1 2\n");
}

#[test]
fn a_budget_error_counts_the_requests_that_were_under_way() {
    let script = r#"import std.llm
        e = try { llm.track(fn() pmap(0..20, fn(_) ai "a"), max_calls: 3) } catch (e) { e }
        print(e.calls, e.tokens_in, e.tokens_out)"#;
    assert_eq!(World::new(["1", "2", "3"].map(says)).run(script), "3 33 9\n");
}
