//! Each provider's adapter, and what all of them share: keys, addresses, fallbacks and limits.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::server::*;

/// Replays exchanges that `.ci/sdks/run --write` has made. It builds their replies from the types of
/// the provider's official SDK, and validates their requests against those types.
fn replay(cases: &str) {
    assert!(cases.lines().count() > 10);
    for case in cases.lines().map(|line| serde_json::from_str::<Json>(line).unwrap()) {
        let text = |json: &Json| json.as_str().unwrap().to_owned();
        let (name, exchanges) = (&case["case"], case["exchanges"].as_array().unwrap());
        let world = World::new(exchanges.iter().map(|exchange| {
            let headers =
                format!("retry-after: 0\r\ncontent-type: {}\r\n", text(&exchange["mime"]));
            http(exchange["status"].as_u64().unwrap() as u16, &headers, &text(&exchange["body"]))
        }));
        let url = world.url.replace("/v1", &text(&case["base"]));
        let world =
            world.with("ECKO_AI_PROVIDER", &text(&case["provider"])).with("ECKO_AI_BASE_URL", &url);
        assert_eq!(world.run(&text(&case["script"])), text(&case["prints"]), "{name}");
        assert_eq!(world.seen().len(), exchanges.len(), "{name}");
        for (seen, exchange) in world.seen().iter().zip(exchanges) {
            assert_eq!(seen.body, exchange["request"], "{name}: see `.ci/sdks/run`");
            let headers = exchange["headers"].as_object().unwrap().iter();
            let lines = headers.map(|(name, value)| format!("{name}: {}\r\n", text(value)));
            for line in lines.chain([format!("post {} ", text(&exchange["path"]))]) {
                assert!(
                    seen.head.contains(&line.to_lowercase()),
                    "{name}: {line} in {}",
                    seen.head
                );
            }
        }
    }
}

macro_rules! replayed {
    ($($protocol:ident),*) => {
        $(#[test]
        fn $protocol() {
            replay(include_str!(concat!("exchanges/", stringify!($protocol), ".jsonl")));
        })*
    };
}

replayed!(responses, chat_completions, openrouter, anthropic, gemini, ollama);

fn ok(body: Json) -> Answer {
    http(200, "content-type: application/json\r\n", &body.to_string())
}

const NOW: &str = r#"@tool("The time") fn now(zone = "") = "noon {zone}""#;

#[test]
fn a_turn_goes_back_whole_and_only_to_its_maker() {
    let function = json!({ "name": "now", "arguments": "{}" });
    let signature = json!({ "google": { "thought_signature": "SIG" } });
    let call =
        json!({ "id": "c1", "type": "function", "function": function, "extra_content": signature });
    let turn = json!({ "role": "assistant", "content": null, "reasoning_content": "RC", "tool_calls": [call] });
    let thought = json!({ "content": "private", "reasoning_content": "about private" });
    let anthropic =
        json!({ "content": [{ "type": "text", "text": "b" }], "stop_reason": "end_turn" });
    let answers = [
        completion(turn.clone(), "tool_calls"),
        completion(thought, "stop"),
        ok(anthropic),
        says("c"),
    ];
    let world = World::new(answers);
    world.run(&format!(
        r#"{NOW}
        chat = session()
        ai "a" using [now] with chat
        ai "b" with chat via model("anthropic", "m", base_url: "URL", key: "k")
        cell_set(chat, map(cell_get(chat), fn(turn) if turn.content == "private" {{ merge(turn, {{ content: "x" }}) }} else {{ turn }}))
        ai "c" with chat"#
    ));
    let [_, second, elsewhere, edited] = &world.seen()[..] else { panic!() };
    assert_eq!(second.body["messages"][1], turn);
    let used = json!([{ "type": "tool_use", "id": "c1", "name": "now", "input": {} }]);
    assert_eq!(elsewhere.body["messages"][1]["content"], used);
    assert!(
        edited.body["messages"][1] == turn && !edited.raw.contains("private"),
        "{}",
        edited.raw
    );
}

#[test]
fn content_may_be_parts_and_a_stream_may_idle() {
    let thinking = json!({ "type": "thinking", "thinking": [{ "type": "text", "text": "hm" }] });
    let parts = json!({ "content": [thinking, { "type": "text", "text": "h" }, { "type": "text", "text": "i" }] });
    let end = r#"data: {"choices":[{"delta":{"content":"b"},"finish_reason":"stop"}]}"#;
    let stream = format!("\u{feff}{}data: \n\ndata:\n\nevent: ping\n\n{end}", delta("a"));
    let world = World::new([completion(parts, "stop"), events(stream)]);
    assert_eq!(world.run(r#"print(ai "x", string(ai "x" -> stream))"#), "hi ab\n");
}

#[test]
fn reasoning_that_is_left_in_the_text_is_no_part_of_the_reply() {
    let stream = |pieces: &[&str]| {
        let end = "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\n";
        events(pieces.iter().map(|piece| delta(piece)).collect::<String>() + end)
    };
    let world = World::new([
        says("<think>x</think>\n\na <think>"),
        stream(&["\n<th", "ink>é, at some length</th", "ink>", "\n", "b", " <think>"]),
        stream(&["<", "b>"]),
        says("<think>x</think>"),
    ]);
    let script = r#"
        print(ai "a")
        for _ in 0..2 { for piece in ai "a" -> stream { print("[{piece}]") } }
        print(try { ai "a" } catch (e) { e.reason })"#;
    assert_eq!(world.run(script), "a <think>\n[b]\n[ <think>]\n[<b>]\nprovider\n");
}

#[test]
fn calls_with_one_id_are_given_their_own() {
    let call = json!({ "id": "same", "function": { "name": "now", "arguments": "{}" } });
    let world =
        World::new([completion(json!({ "tool_calls": [call, call] }), "tool_calls"), says("ok")]);
    world.run(&format!(r#"{NOW}; ai "a" using [now]"#));
    let messages = &world.seen()[1].body["messages"];
    let ids = [0, 1].map(|index| &messages[1]["tool_calls"][index]["id"]);
    assert!(
        ids[0] != ids[1] && ids == [2, 3].map(|index| &messages[index]["tool_call_id"]),
        "{messages}"
    );
}

#[test]
fn streamed_calls_are_told_apart_without_their_index() {
    let call = |id: &str, zone: &str| {
        let function = json!({ "name": "now", "arguments": json!({ "zone": zone }).to_string() });
        let piece = json!({ "index": 0, "id": id, "function": function });
        format!("data: {}\n\n", json!({ "choices": [{ "delta": { "tool_calls": [piece] } }] }))
    };
    let end = "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\n";
    let world = World::new([
        events([&call("a", "A"), &call("b", "B"), &call("", "C"), end].concat()),
        says("ok"),
    ]);
    world.run(&format!(r#"{NOW}; string(ai "a" using [now] -> stream)"#));
    let messages = world.seen()[1].body["messages"].clone();
    assert_eq!(
        [2, 3, 4].map(|index| messages[index]["content"].clone()),
        ["noon A", "noon B", "noon C"]
    );
}

#[test]
fn text_is_a_success_only_if_the_provider_says_that_it_finished() {
    let unfinished =
        json!({ "choices": [{ "message": { "content": "So" }, "finish_reason": null }] });
    for (answer, message) in [
        (
            completion(json!({ "content": "So" }), "insufficient_system_resource"),
            "(insufficient_system",
        ),
        (ok(unfinished), "no finished reply"),
        (events(delta("So") + "data: [DONE]\n\n"), "no finished reply"),
        (completion(json!({ "content": null }), "stop"), "no content"),
        (completion(json!({ "content": "", "reasoning_content": "hm" }), "stop"), "no content"),
        (completion(json!({ "content": "So" }), "tool_calls"), "named none"),
        (wants(&[("now", "{}")]), "the call has none"),
    ] {
        let error = World::new([answer]).error(r#"ai "a""#);
        assert!(
            error["reason"] == "provider" && error["message"].as_str().unwrap().contains(message),
            "{error}"
        );
    }
}

#[test]
fn an_imitation_of_responses_that_reaches_the_limit_has_cut_its_reply_off() {
    let message =
        json!({ "type": "message", "content": [{ "type": "output_text", "text": "So" }] });
    let world = World::new([ok(
        json!({ "status": "completed", "output": [message], "usage": { "output_tokens": 2 } }),
    )]);
    let url = format!("{}/responses", world.url);
    assert_eq!(
        world.with("ECKO_AI_BASE_URL", &url).error(r#"ai "a" via model(max_tokens: 2)"#)["reason"],
        "length"
    );
}

#[test]
fn a_tools_numbers_keep_their_digits() {
    let arguments = r#"{"amount":12345678901234567.891}"#;
    for (provider, asks) in [
        (
            "anthropic",
            r#"{"content":[{"type":"tool_use","id":"a","name":"pay","input":@}],"stop_reason":"tool_use"}"#,
        ),
        (
            "gemini",
            r#"{"candidates":[{"content":{"parts":[{"functionCall":{"name":"pay","args":@}}]},"finishReason":"STOP"}]}"#,
        ),
        (
            "ollama",
            r#"{"message":{"tool_calls":[{"function":{"name":"pay","arguments":@}}]},"done":true,"done_reason":"stop"}"#,
        ),
    ] {
        let world = World::new([http(200, "", &asks.replace('@', arguments))]);
        let url = world.url.replace("/v1", "");
        let world = world.with("ECKO_AI_PROVIDER", provider).with("ECKO_AI_BASE_URL", &url);
        let script =
            r#"@tool("Pays") fn pay(amount: Decimal) = print(amount); try { ai "a" using [pay] }"#;
        assert_eq!(world.run(script), "12345678901234567.891\n", "{provider}");
    }
}

#[test]
fn a_refused_schema_goes_in_the_prompt_for_the_rest_of_the_run() {
    let refusal = r#"{"error":{"message":"This response_format type is unavailable now"}}"#;
    let world = World::new([http(400, "", refusal), says("1"), says("2"), says("3")])
        .with("ECKO_AI_MAX_CALLS", "3");
    assert_eq!(world.run(r#"print(ai[Int] "a", ai[Int] "b", ai[Int] "c" via "other")"#), "1 2 3\n");
    let places = world.seen().into_iter().map(|seen| {
        assert_eq!(seen.raw.matches("integer").count(), 1);
        seen.body.get("response_format").is_some()
    });
    assert_eq!(places.collect::<Vec<_>>(), [true, false, false, true]);

    let world = World::new([http(400, "", "The prompt is too long")]);
    assert_eq!(
        (world.error(r#"ai[Int] "a""#)["status"].as_u64(), world.seen().len()),
        (Some(400), 1)
    );
}

#[test]
fn a_limit_on_tokens_is_renamed_for_a_server_that_asks() {
    let refusal = || http(400, "", "Unsupported parameter. Use 'max_completion_tokens' instead.");
    let world = World::new([refusal(), says("a"), refusal()]);
    world.error(r#"for _ in 0..2 { ai "a" via model(max_tokens: 9) }"#);
    let has = |seen: &Seen| ["max_tokens", "max_completion_tokens"].map(|key| seen.body[key] == 9);
    let names: Vec<_> = world.seen().iter().map(has).collect();
    assert_eq!(names, [[true, false], [false, true], [false, true]]);
}

#[test]
fn a_server_that_ignores_the_schema_is_shown_it() {
    let world = World::new([says("Seven, I think"), says("7")]);
    assert_eq!(world.run(r#"print(ai[Int] "a")"#), "7\n");
    assert!(world.seen()[1].body["messages"][0]["content"].as_str().unwrap().contains("integer"));
}

#[test]
fn ollamas_context_is_widened_for_a_long_prompt() {
    let reply =
        || ok(json!({ "message": { "content": "a" }, "done": true, "done_reason": "stop" }));
    let too_long = || http(400, "", r#"{"error":"the input length exceeds the context length"}"#);
    let world = World::new([too_long(), reply(), reply(), too_long()]);
    let url = world.url.replace("/v1", "");
    let world = world.with("ECKO_AI_PROVIDER", "ollama").with("ECKO_AI_BASE_URL", &url);
    let script =
        r#"long = "word " * 4000; print(ai long, ai "b", try { ai long } catch (e) { e.status })"#;
    assert_eq!(world.run(script), "a a 400\n");
    let contexts: Vec<_> =
        world.seen().iter().map(|seen| seen.body["options"]["num_ctx"].as_u64()).collect();
    assert_eq!(contexts, [None, Some(16384), Some(16384), Some(16384)]);
}

#[test]
fn a_base_url_keeps_its_query_at_the_end() {
    for (provider, base, path) in [
        ("openai", "/v1/?api-version=1", "/v1/chat/completions?api-version=1"),
        ("openai", "/v1/chat/completions?a=b/", "/v1/chat/completions?a=b/"),
        ("openai", "/v1/responses?a=b", "/v1/responses?a=b"),
        ("anthropic", "/v1?a=b", "/v1/messages?a=b"),
        ("gemini", "/v1?a=b", "/v1/models/m:streamgeneratecontent?alt=sse&a=b"),
        ("ollama", "/api", "/api/chat"),
    ] {
        let world = World::new([]).with("ECKO_AI_PROVIDER", provider).with("ECKO_AI_MODEL", "m");
        let url = world.url.replace("/v1", base);
        let world = world.with("ECKO_AI_BASE_URL", &url);
        world.error(r#"string(ai "a" -> stream)"#);
        assert!(
            world.seen()[0].head.starts_with(&format!("post {path} ")),
            "{}",
            world.seen()[0].head
        );
    }
    let world = World::new([]).with("ECKO_AI_PROVIDER", "gemini");
    assert!(
        world.error(r#"ai "a" via "../files?x""#)["message"]
            .as_str()
            .unwrap()
            .contains("no name of")
    );
}

#[test]
fn headers_and_extra_fields_are_laid_over_the_request() {
    let world = World::new([http(401, "", "neither gateway-secret nor url-secret will do")]);
    let url = format!("{}?sig=url-secret", world.url);
    let world = world.with("ECKO_AI_BASE_URL", &url);
    let error = world.error(
        r#"string(ai "a" -> stream via model(
            headers: { Authorization: "Basic gateway-secret" },
            extra: { top_k: 4, stream_options: { more: true }, model: null }
        ))"#,
    );
    assert_eq!(error["message"], "neither [secret] nor [secret] will do");
    let seen = &world.seen()[0];
    assert!(seen.head.contains("authorization: basic gateway-secret") && !seen.head.contains(KEY));
    assert_eq!(seen.body["stream_options"], json!({ "include_usage": true, "more": true }));
    assert!(seen.body["top_k"] == 4 && seen.body.get("model").is_none());
    let diverted = world.error(r#"ai "a" via model(headers: { Host: "localhost" })"#);
    assert_eq!(diverted["message"], "headers: `host` can't be set");
}

const OWN_KEYS: [(&str, &str); 5] = [
    ("openai", "OPENAI_API_KEY"),
    ("openrouter", "OPENROUTER_API_KEY"),
    ("anthropic", "ANTHROPIC_API_KEY"),
    ("gemini", "GEMINI_API_KEY"),
    ("", "GOOGLE_API_KEY"),
];

fn with_every_key(world: World) -> World {
    let with =
        |world: World, (name, variable)| world.with(variable, &format!("key-of-{name}-only"));
    OWN_KEYS.into_iter().fold(world, with)
}

#[test]
fn a_key_goes_only_to_its_own_provider() {
    for provider in ["openai", "openrouter", "anthropic", "gemini", "ollama"] {
        let world = with_every_key(World::new([]))
            .with("ECKO_AI_API_KEY", "")
            .with("ECKO_AI_PROVIDER", provider);
        let error = world.error(r#"ai "a""#);
        // `openai` at another address is not OpenAI.
        if provider == "openai" {
            assert_eq!((&error["reason"], world.seen().len()), (&json!("no_provider"), 0));
            continue;
        }
        let (head, has_key) = (&world.seen()[0].head, provider != "ollama");
        assert_eq!(head.matches("key-of-").count(), usize::from(has_key), "{head}");
        assert_eq!(head.contains(&format!("key-of-{provider}-only")), has_key, "{head}");
    }
}

#[test]
fn a_test_has_no_key_and_reaches_no_provider() {
    let world = with_every_key(World::new([]));
    let variables = json!(OWN_KEYS.map(|(_, variable)| variable));
    let script = format!(
        r#"import std.test
        import std.os
        test.case("offline", fn() {{
            for variable in {variables} {{ test.eq(os.env(variable), null) }}
            for name in ["openai", "openrouter", "anthropic", "gemini", "ollama"] {{
                test.eq(ai "a" via model(name, "m", base_url: "URL", key: "own"), "[AI Mock] a")
            }}
        }})"#
    );
    world.write("a_test.ecko", &script).ecko(&["test", "a_test.ecko"]).ok();
    assert!(world.seen().is_empty());
}

#[test]
fn embeddings_go_in_batches_that_providers_take() {
    let vectors = |count| ok(json!({ "data": vec![json!({ "embedding": [1] }); count] }));
    let world = World::new([100, 1, 2, 1].map(vectors));
    let script = r#"print(len(embed_all(["a"] * 101)), len(embed_all(["a" * 140_000] * 3)))"#;
    assert_eq!(world.run(script), "101 3\n");
    let world = World::new([]).with("ECKO_AI_PROVIDER", "anthropic");
    assert_eq!(world.error(r#"embed("a")"#)["message"], "anthropic has no embeddings");
}

#[test]
fn requests_in_flight_stay_within_the_limit() {
    let counts = Arc::new([AtomicUsize::new(0), AtomicUsize::new(0)]);
    // The first three are held until all three are there, so they have to overlap.
    let first_three = Arc::new(std::sync::Barrier::new(3));
    let answer = |position| -> Answer {
        let (counts, first_three) = (counts.clone(), first_three.clone());
        Box::new(move |socket| {
            let mut socket = socket.try_clone().unwrap();
            std::thread::spawn(move || {
                let [now, most] = &*counts;
                most.fetch_max(now.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
                if position < 3 {
                    first_three.wait();
                }
                std::thread::sleep(Duration::from_millis(30));
                now.fetch_sub(1, Ordering::SeqCst);
                says("a")(&mut socket);
            });
        })
    };
    let world = World::new((0..12).map(answer)).with("ECKO_AI_CONCURRENCY", "3");
    assert_eq!(world.run(r#"print(join(pmap(0..12, fn(n) ai "a"), ""))"#), "a".repeat(12) + "\n");
    assert_eq!(counts[1].load(Ordering::SeqCst), 3);
}

#[test]
fn requests_are_spaced_by_the_rate() {
    let world = World::new(["a"; 4].map(says)).with("ECKO_AI_RPM", "600");
    let began = std::time::Instant::now();
    world.run(r#"pmap(0..4, fn(n) ai "a")"#);
    assert!(world.seen()[3].at - began >= Duration::from_millis(300));
}

#[test]
fn a_rate_limit_holds_every_caller_back() {
    let answers = [http(429, "retry-after-ms: 400\r\n", ""), says("a"), says("a")];
    let world = World::new(answers).with("ECKO_AI_CONCURRENCY", "1");
    assert_eq!(world.run(r#"print(pmap(0..2, fn(n) ai "a"))"#), "[a, a]\n");
    assert!(world.seen()[1].at - world.seen()[0].at >= Duration::from_millis(400));
}

#[test]
fn a_batch_gets_through_a_rate_limit_and_a_lone_call_gives_up() {
    let limited = || http(429, "retry-after-ms: 1\r\n", "");
    let answers = (0..6).map(|_| limited()).chain((0..20).map(|_| says("a")));
    assert_eq!(World::new(answers).run(r#"print(len(pmap(0..20, fn(n) ai "a")))"#), "20\n");
    let world = World::new((0..12).map(|_| limited()));
    assert_eq!((world.error(r#"ai "a""#)["status"].as_u64(), world.seen().len()), (Some(429), 11));
}

#[test]
fn a_call_that_gives_up_waiting_leaves_the_queue() {
    let answers = [says("a"), says("c")];
    let world = World::new(answers).with("ECKO_AI_RPM", "30").with("ECKO_AI_CONCURRENCY", "1");
    let script = r#"ai "a"; try { with_timeout(1, fn() ai "b") }; print(ai "c")"#;
    assert_eq!(world.run(script), "c\n");
}
