//! What goes over the wire, held against the providers' API references.

use std::io::{Read, Write};
use std::time::{Duration, SystemTime};

use serde_json::{Value as Json, json};

use super::server::*;

#[test]
fn an_untyped_call_is_one_user_message() {
    let world = World::new([says(" Hi! ")]);
    assert_eq!(world.run(r#"print("[{[1, 2] |> ai "Greet {secret(1)}"}]")"#), "[ Hi! ]\n");
    let [seen] = &world.seen()[..] else { panic!() };
    assert!(seen.head.starts_with("post /v1/chat/completions "));
    assert!(seen.head.contains(&format!("authorization: bearer {KEY}\r\n")));
    assert!(seen.head.contains("content-type: application/json\r\n"));
    let messages = json!([{ "role": "user", "content": "Greet [secret]\n\n[1, 2]" }]);
    assert_eq!(seen.body, json!({ "model": "gpt-6-luna", "messages": messages, "stream": false }));
}

/// The rules of OpenAI's strict mode, for one schema and all that is in it.
fn assert_strict(schema: &Json, root: &Json) {
    let keywords = [
        "type",
        "description",
        "properties",
        "required",
        "additionalProperties",
        "items",
        "enum",
        "anyOf",
        "$ref",
        "$defs",
    ];
    assert!(
        schema.as_object().unwrap().keys().all(|key| keywords.contains(&key.as_str())),
        "{schema}"
    );
    assert!(["type", "anyOf", "$ref"].iter().any(|key| schema.get(key).is_some()), "{schema}");
    if let Some(target) = schema["$ref"].as_str() {
        assert!(
            root.pointer(&target[1..]).is_some() && schema.as_object().unwrap().len() == 1,
            "{schema}"
        );
    }
    if schema["type"] == "object" {
        assert_eq!(schema["additionalProperties"], false);
        let required = schema["required"].as_array().unwrap();
        assert!(
            schema["properties"]
                .as_object()
                .unwrap()
                .keys()
                .all(|key| required.contains(&json!(key))),
            "{schema}"
        );
    }
    let named = ["properties", "$defs"]
        .into_iter()
        .filter_map(|key| schema[key].as_object())
        .flat_map(|map| map.values());
    let parts =
        named.chain(schema.get("items")).chain(schema["anyOf"].as_array().into_iter().flatten());
    parts.for_each(|part| assert_strict(part, root));
}

#[test]
fn schemas_keep_to_strict_mode_and_to_declared_order() {
    let tree =
        r#"{"why":"w","size":null,"note":null,"kids":[],"shape":{"__type__":"Box","side":2}}"#;
    let world = World::new([
        says(tree),
        says(r#"{"value":{"__type__":"Dot"}}"#),
        says(r#"{"value":null}"#),
    ]);
    let printed = world.run(
        r#"
        type Shape = Dot | Box { side: Float }
        type Tree { why: String, size: Int = 7, note: String?, kids: List<Tree>, shape: Shape }
        tree = ai[Tree] "a"
        print(tree.size, tree.note, tree.shape.side, ai[Shape] "b", ai[Tree?] "c")
        "#,
    );
    assert_eq!(printed, "7 null 2 Dot null\n");
    for seen in world.seen() {
        let format = &seen.body["response_format"];
        assert_eq!(
            (&format["type"], &format["json_schema"]["strict"]),
            (&json!("json_schema"), &json!(true))
        );
        let schema = &format["json_schema"]["schema"];
        assert!(schema["type"] == "object" && schema.get("anyOf").is_none());
        assert_strict(schema, schema);
    }
    let raw = &world.seen()[0].raw;
    let positions = ["why", "size", "note", "kids", "shape"]
        .map(|name| raw.find(&format!(r#""{name}":{{"#)).unwrap());
    assert!(positions.is_sorted(), "{raw}");
}

#[test]
fn a_type_that_strict_mode_cannot_describe_is_sent_without_it() {
    let world = World::new([says(r#"{"a":1}"#), says(r#"{"value":[1,"x"]}"#)]);
    assert_eq!(world.run(r#"print((ai[Map<String, Int>] "a").a, len(ai[json] "b"))"#), "1 2\n");
    let formats: Vec<_> = world
        .seen()
        .iter()
        .map(|seen| seen.body["response_format"]["json_schema"].clone())
        .collect();
    assert!(formats.iter().all(|format| format["strict"] == false));
    assert_eq!(
        formats[0]["schema"],
        json!({ "type": "object", "additionalProperties": { "type": "integer" } })
    );
}

const TOOLS: &str = r#"
    @tool("Adds") fn add(a: Int, b: Int = 10, c: Int = 100) = { sum: a + b + c }
    @tool("Fails") fn fail(why) = error(why)
"#;

#[test]
fn tool_calls_are_answered_in_order_by_id() {
    let calls = [
        ("add", r#"{"a":1,"c":2}"#),
        ("fail", r#"{"why":"no luck"}"#),
        ("nope", ""),
        ("add", r#"{"a":1,"z":1}"#),
        ("add", "{"),
    ];
    let world = World::new([wants(&calls), says("done")]);
    assert_eq!(world.run(&format!(r#"{TOOLS} print((ai "Go" using [add, fail]).sum)"#)), "13\n");
    let [first, second] = &world.seen()[..] else { panic!() };
    let integer = json!({ "type": "integer" });
    let properties = json!({ "a": integer, "b": integer, "c": integer });
    let parameters = json!({ "type": "object", "properties": properties, "required": ["a"], "additionalProperties": false });
    let function = json!({ "name": "add", "description": "Adds", "parameters": parameters });
    assert_eq!(first.body["tools"][0], json!({ "type": "function", "function": function }));

    let [_, asked, results @ ..] = &second.body["messages"].as_array().unwrap()[..] else {
        panic!()
    };
    assert_eq!((&asked["role"], &asked["content"]), (&json!("assistant"), &Json::Null));
    let call = json!({ "id": "call_0", "type": "function", "function": { "name": "add", "arguments": calls[0].1 } });
    assert_eq!(asked["tool_calls"][0], call);
    assert_eq!(asked["reasoning_details"][0]["data"], "abc");
    let expected = [
        r#"{"sum":13}"#,
        "Error: no luck",
        "no tool called `nope`",
        "no parameter `z`",
        "not a JSON object",
    ];
    assert_eq!(results.len(), expected.len());
    for (index, (result, expected)) in results.iter().zip(expected).enumerate() {
        assert_eq!(
            (&result["role"], &result["tool_call_id"]),
            (&json!("tool"), &json!(format!("call_{index}")))
        );
        assert!(result["content"].as_str().unwrap().contains(expected), "{result}");
    }
}

#[test]
fn ollama_needs_no_key_and_gets_no_format_beside_tools() {
    let world = World::new([wants(&[("add", r#"{"a":1}"#)]), says("111")]);
    let world = world.with("ECKO_AI_API_KEY", "").with("ECKO_AI_REASONING", "low");
    world.write("main.ecko", &format!(r#"{TOOLS} print(ai[Int] "Go" using [add])"#));
    assert_eq!(world.ecko(&["--provider", "ollama", "main.ecko"]).ok(), "111\n");
    let seen = &world.seen()[0];
    assert!(!seen.head.contains("authorization") && seen.body.get("response_format").is_none());
    assert_eq!(
        (&seen.body["model"], &seen.body["reasoning_effort"]),
        (&json!("llama3.2"), &json!("low"))
    );
    assert!(seen.body["messages"][0]["content"].as_str().unwrap().contains("integer"));
}

#[test]
fn openrouter_takes_reasoning_as_an_object() {
    let world = World::new([says("a")]).with("OPENROUTER_API_KEY", "or-key-123");
    world.run(r#"ai "a" via model("openrouter", "x/y", base_url: "URL", reasoning: "high")"#);
    let seen = &world.seen()[0];
    assert!(seen.head.contains("bearer or-key-123"));
    assert_eq!(
        (&seen.body["model"], &seen.body["reasoning"]),
        (&json!("x/y"), &json!({ "effort": "high" }))
    );
}

const READ_STREAM: &str = r#"for piece in ai "Go" -> stream { print("<{piece}>") }"#;

#[test]
fn a_stream_is_server_sent_events() {
    let role = r#"data: {"choices":[{"delta":{"role":"assistant","content":"","refusal":null}}],"usage":null}"#;
    let end = r#"data:{"choices":[{"delta":{},"finish_reason":"stop"}]}"#;
    let usage =
        "data: {\"choices\":[],\ndata: \"usage\":{\"prompt_tokens\":5,\"completion_tokens\":2}}";
    let body = format!(
        ": OPENROUTER PROCESSING\n\n{role}\r\n\r\n{}{}{end}\n\n{usage}\n\ndata: [DONE]\n\n",
        delta("He"),
        delta("llo é")
    );
    let world = World::new([events(body)]).with("ECKO_AI_TRACE", "trace");
    assert_eq!(world.run(READ_STREAM), "<He>\n<llo é>\n");
    let body = &world.seen()[0].body;
    assert_eq!(
        (&body["stream"], &body["stream_options"]),
        (&json!(true), &json!({ "include_usage": true }))
    );
    assert!(world.read("trace").contains(r#""tokens_in":5,"tokens_out":2"#));
}

#[test]
fn a_piece_arrives_while_the_stream_is_still_open() {
    let endless: Answer = Box::new(|socket| {
        _ = write!(socket, "{EVENTS_HEAD}{}", delta("first"));
        _ = socket.read(&mut [0]);
    });
    assert_eq!(
        World::new([endless]).run(r#"for piece in ai "Go" -> stream { print(piece); break }"#),
        "first\n"
    );
}

#[test]
fn a_stream_that_breaks_raises_after_its_pieces_and_is_not_begun_again() {
    let error = r#"data: {"error":{"code":502,"message":"upstream died"},"choices":[{"delta":{"content":""},"finish_reason":"error"}]}"#;
    for (ending, expected) in
        [(format!("{error}\n\n"), "upstream died"), (String::new(), "ended before the reply")]
    {
        let world = World::new([events(delta("a") + &ending)]);
        let printed =
            world.run(&format!("try {{ {READ_STREAM} }} catch (e) {{ print(e.kind, e.message) }}"));
        assert!(printed.starts_with("<a>\nai ") && printed.contains(expected), "{printed}");
        assert_eq!(world.seen().len(), 1);
    }
}

#[test]
fn refusals_and_cut_off_replies_raise_and_are_not_retried() {
    for (message, finish_reason, reason, text) in [
        (json!({ "content": null, "refusal": "I can't help" }), "stop", "refusal", "I can't help"),
        (json!({ "content": null }), "content_filter", "refusal", "content filter"),
        (json!({ "content": "12" }), "length", "length", "cut off"),
    ] {
        let world = World::new([completion(message, finish_reason)]);
        let error = world.error(r#"ai[Int] "a""#);
        assert_eq!((&error["kind"], &error["reason"]), (&json!("ai"), &json!(reason)));
        assert!(error["message"].as_str().unwrap().contains(text), "{error}");
        assert_eq!(world.seen().len(), 1);
    }
}

#[test]
fn an_error_body_gives_the_providers_own_words() {
    for (status, body, expected_status, message) in [
        (
            401,
            r#"{"error":{"message":"Bad key","type":"invalid_request_error","param":null,"code":"invalid_api_key"}}"#,
            401,
            "Bad key",
        ),
        (404, r#"{"error":"model 'x' not found"}"#, 404, "model 'x' not found"),
        (
            400,
            r#"{"error":{"code":400,"message":"Provider error","metadata":{"raw":"too long"}}}"#,
            400,
            "Provider error: too long",
        ),
        (200, r#"{"error":{"code":402,"message":"No credit"}}"#, 402, "No credit"),
        (403, "<h1>Blocked</h1>\n", 403, "<h1>Blocked</h1>"),
        (307, "", 307, "HTTP 307 Temporary Redirect"),
    ] {
        let world = World::new([http(status, "location: /elsewhere\r\n", body)]);
        let expected = json!({ "kind": "ai", "reason": "provider", "status": expected_status, "message": message });
        assert_eq!(world.error(r#"ai "a""#), expected);
        assert_eq!(world.seen().len(), 1);
    }
    for body in ["<html>", "{}", r#"{"choices":[]}"#] {
        assert_eq!(World::new([http(200, "", body)]).error(r#"ai "a""#)["reason"], "provider");
    }
}

#[test]
fn retry_after_is_honoured() {
    let world = World::new([http(429, "retry-after: 1\r\n", ""), says("now")])
        .with("ECKO_AI_MAX_CALLS", "1");
    assert_eq!(world.run(r#"print(ai "a")"#), "now\n");
    let [first, second] = &world.seen()[..] else { panic!() };
    assert!(second.at - first.at >= Duration::from_secs(1));
    assert_eq!(first.raw, second.raw);

    let tomorrow = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(86_400));
    let world = World::new([http(429, &format!("retry-after: {tomorrow}\r\n"), "")]);
    assert_eq!((world.error(r#"ai "a""#)["status"].as_i64(), world.seen().len()), (Some(429), 1));
}

#[test]
fn a_transient_failure_is_retried_twice() {
    let world = World::new(
        [408, 503, 500, 500].map(|status| http(status, "retry-after-ms: 1\r\n", "busy")),
    );
    assert_eq!((world.error(r#"ai "a""#)["status"].as_i64(), world.seen().len()), (Some(500), 3));
    let hang_up: Answer = Box::new(|_| {});
    assert_eq!(World::new([hang_up, says("back")]).run(r#"print(ai "a")"#), "back\n");
}

#[test]
fn a_silent_provider_does_not_hold_the_script() {
    let silence = || -> [Answer; 1] { [Box::new(|socket| _ = socket.read(&mut [0]))] };
    assert_eq!(
        World::new(silence()).with("ECKO_AI_READ_TIMEOUT_MS", "50").error(r#"ai "a""#)["reason"],
        "timeout"
    );
    assert_eq!(World::new(silence()).error(r#"with_timeout(50, fn() ai "a")"#)["kind"], "timeout");
}

#[test]
fn embeddings_are_put_in_order_by_index() {
    let body = r#"{"object":"list","data":[{"index":1,"embedding":[0,1]},{"index":0,"embedding":[0.5,0]}]}"#;
    let world =
        World::new([http(200, "", body), http(200, "", body)]).with("ECKO_AI_MAX_CALLS", "0");
    assert_eq!(
        world.run(r#"print(embed_all([]), embed_all(["a", "b"]))"#),
        "[] [[0.5, 0], [0, 1]]\n"
    );
    let [seen] = &world.seen()[..] else { panic!() };
    assert!(seen.head.starts_with("post /v1/embeddings "));
    assert_eq!(
        seen.body,
        json!({ "model": "text-embedding-3-small", "input": ["a", "b"], "encoding_format": "float" })
    );
    assert_eq!(world.error(r#"embed("a")"#)["message"], "got 2 embeddings for 1 texts");
}

#[test]
fn an_uncaught_failure_names_its_status() {
    let world = World::new([http(404, "", "no such page")]);
    world.ecko(&["-e", r#"ai "a""#]).exits(1).complains("no such page").complains("HTTP 404");
}
