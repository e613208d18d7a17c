//! Reading a model's reply as a type: what is accepted, and that nothing else becomes a value.

use ecko::Engine;
use ecko::ai::{Failure, Listener, Provider, Reply, Request};
use serde_json::{Value as Json, json};

const TYPES: &str = "
    type Lane = Billing | InProgress | A
    type Shape = Dot | Box { side: Int }
    type Person { name: String, home_city: String? }
    type Place { city: String?, zip: Int = 0 }
    type Node { node: Node?, label: String? }
    type Twins { a_b: Int?, ab: Int? }
";

/// Answers with the prompt.
struct Echo;

impl Provider for Echo {
    fn chat(&self, request: &Request, _: &Listener) -> Result<Reply, Failure> {
        Ok(Reply::text(&request.prompt))
    }
}

fn engine() -> Engine {
    let mut engine =
        Engine::builder().provider(Echo).variable("ECKO_AI_MAX_RETRIES", Some("0")).build();
    engine.eval::<()>(TYPES).unwrap();
    engine
}

/// The JSON of the value that `reply` is read as, or the message of its refusal.
fn read(engine: &mut Engine, kind: &str, reply: &str) -> Result<String, String> {
    engine.set("reply", reply).unwrap();
    let code = format!(r#"json_encode(ai[{kind}] "{{reply}}")"#);
    engine.eval(&code).map_err(|error| error.message().to_string())
}

#[test]
fn a_wrapping_is_taken_off_where_one_reading_is_left() {
    let bo = r#"{"__type__":"Person","home_city":null,"name":"Bo"}"#;
    let oslo = r#"{"__type__":"Place","city":"Oslo","zip":0}"#;
    let engine = &mut engine();
    for (kind, reply, expected) in [
        ("Person", "Sure:\n```json\n{\"name\":\"Bo\"}\n```", bo),
        ("Person", "~~~JSON\r\n{\"name\":\"Bo\"}\r\n~~~\r\nAnything else?", bo),
        ("Person", "```json {\"name\":\"Bo\"}```", bo),
        ("Person", "```json\n{\"name\":\"Bo\"}", bo),
        ("Person", "\u{feff}{\"name\":\"Bo\",}", bo),
        ("Person", r#"<think>{"name":"Al"}? No {</think>{"name":"Bo"}"#, bo),
        ("Person", "Is it {\"name\":\"Al\"}?\n</think>\n\n{\"name\":\"Bo\"}", bo),
        ("Person", r#"Well. <thinking>{"name":"Al"}</thinking> {"name":"Bo"}"#, bo),
        ("Person", r#"From [1] and [the form], {name} is :-[ this: {"name":"Bo"}."#, bo),
        ("Person", r#"{"type":"object"} {"name":"Bo"} or {"name": "Bo"}"#, bo),
        ("Person", r#""{\"name\":\"Bo\"}""#, bo),
        ("Person", r#"{"Person":{"Name":"Bo"}}"#, bo),
        ("Person", r#"{"value":{"person":{"NAME":"Bo"}}}"#, bo),
        ("Person?", r#"{"name":"Bo","name":"Bo"}"#, bo),
        ("Place", r#"{"City":"Oslo"}"#, oslo),
        ("Place", r#"{"value":{"city":"Oslo"}}"#, oslo),
        ("Place", r#"{"place":{"city":"Oslo"}}"#, oslo),
        ("Place", "{}", r#"{"__type__":"Place","city":null,"zip":0}"#),
        ("{ home_city: String }", r#"{"homeCity":"a"}"#, r#"{"home_city":"a"}"#),
        ("{ a: String }", r#"Here: {"a":"x</think> ,] ```"}"#, r#"{"a":"x</think> ,] ```"}"#),
        ("{ a: List<Int> }", r#"{"a":"[1, 2,]"}"#, r#"{"a":[1,2]}"#),
        ("Twins", r#"{"ab":1}"#, r#"{"__type__":"Twins","a_b":null,"ab":1}"#),
        ("List<String>", r#"{"value":"[\"a\"]"}"#, r#"["a"]"#),
        ("List<String>", r#"As [1] says: ["a"]"#, r#"["a"]"#),
        ("List<Lane>", r#"{"lanes":["in progress"]}"#, r#"[{"__type__":"InProgress"}]"#),
        ("Lane", r#"{"lane":"billing"}"#, r#"{"__type__":"Billing"}"#),
        ("Lane", "<think>hm</think>\n`Billing`", r#"{"__type__":"Billing"}"#),
        ("Shape", r#"{"Box":{"side":2}}"#, r#"{"__type__":"Box","side":2}"#),
        ("Shape", r#"{"type":"box","side":2}"#, r#"{"__type__":"Box","side":2}"#),
        ("Int", "It is:\n```\n42\n```", "42"),
        ("Int", r#"{"Value":42,"why":"because"}"#, "42"),
        ("String", r#"<think>ok</think>{"value":"Bo"}"#, r#""Bo""#),
        ("String", r#"{"why":"because","value":"Bo"}"#, r#""Bo""#),
        ("String", "<think>ok</think>\nBo", r#""Bo""#),
        ("String", r#"Sure: {"value":"[1]",}"#, r#""[1]""#),
        ("String", r#"Set {"a": [1} or so"#, r#""Set {\"a\": [1} or so""#),
        ("String", "`a` or `b`", r#""`a` or `b`""#),
        ("String?", "42", r#""42""#),
        ("json", r#"{"Value":1}"#, r#"{"Value":1}"#),
        ("List<Int>", "The numbers: [1]. Is that all?", "[1]"),
        ("List<Int>", "The primes are [2, 3] as asked", "[2,3]"),
        ("List<Int>", "None.\n```json []```", "[]"),
        ("json", "plain [words]", r#""plain [words]""#),
        ("json", r#"{"value":"[1]"}"#, r#""[1]""#),
        ("json", "[18446744073709551617, 1.5]", "[18446744073709551617,1.5]"),
    ] {
        assert_eq!(read(engine, kind, reply).as_deref(), Ok(expected), "{kind} of {reply}");
    }
}

#[test]
fn a_refusal_names_the_real_fault() {
    let engine = &mut engine();
    for (kind, reply, fault) in [
        (
            "Person",
            r#"{"name": "Bo" "x": 1}"#,
            "not valid JSON: expected `,` or `}` at line 1 column 15",
        ),
        ("Person", r#"{"name":"Al","friend":{"name":"Bo"}"#, "not valid JSON: EOF"),
        ("Person", r#"{name: "Al", friend: {"name":"Bo"}"#, "key must be a string"),
        ("Person", r#"{'a': {"name":"Bo"}}"#, "key must be a string"),
        ("Person", r#"Like {"name":"X"}. So: {"name":"Bo"#, "not valid JSON"),
        ("Person", r#"Like {"name":"X"}. So: {"name":7}"#, "`name` should be a string"),
        ("Person", r#"Like {"name":"X"}. So: {name: "Bo"}"#, "key must be a string"),
        ("Person", r#"{"name":"Al"} or {"name":"Bo"}"#, "two different answers"),
        ("Person", r#"{"name":"Al","name":"Bo"}"#, "the key `name` twice"),
        ("Person", r#"{"Name":"Al","NAME":"Bo"}"#, "more than one key that could be `name`"),
        ("Person", r#"<think>{"name":"Al"}"#, "holds no answer"),
        ("Person", r#"[{"name":"Bo"}]"#, "should be an object"),
        ("Person", r#"{"value":{"name":7}}"#, "`name` should be a string"),
        ("Person", "I can't tell.", "should be an object"),
        ("Place", r#"{"town":"Oslo"}"#, "has the key `town`, but none of `city`, `zip`"),
        ("Place", r#"{"city":null,"City":"Oslo"}"#, "more than one key"),
        ("List<Place>", r#"[{"error":"none"}]"#, "`[0]` has the key `error`"),
        ("Twins", r#"{"AB":1}"#, "spelled exactly"),
        ("Node", r#"{"Node":{"label":"x"}}"#, "two different answers"),
        ("List<Int>", "[,]", "not valid JSON"),
        ("List<Int>", "[1,,]", "not valid JSON"),
        ("List<Int>", "Not [3] but [1, 2", "not valid JSON"),
        ("List<String>", "I cannot tell which [] you mean.", "is a sentence"),
        ("List<Int>", "According to [1], there are none.", "is a sentence"),
        ("List<Int>", "- [ ] none", "is a sentence"),
        ("List<Int>", "Not [3, 4], but [5].", "two different answers"),
        ("json", "I could not find it. See [1].", "is a sentence"),
        ("Place", "Sorry; the template {} was empty.", "is a sentence"),
        ("String", r#"Put this there: {"value": "1.0"} and restart."#, "is a sentence"),
        ("Lane", "A-", "one of Billing"),
        ("Int", "It is not 42", "should be an integer"),
        ("String", r#"{"value":"Bo"#, "not valid JSON"),
        ("String", "<think>and so", "holds no answer"),
        ("json", r#"{"a": [1, 2]"#, "not valid JSON"),
    ] {
        let read = read(engine, kind, reply);
        assert!(read.as_ref().is_err_and(|why| why.contains(fault)), "{kind} of {reply}: {read:?}");
    }
}

/// Text with the marks that the reader looks for.
fn random_text(random: &mut fastrand::Rng) -> String {
    let marks = [
        "{", "}", "[", "]", ",", "\"", "\\", "```", "\n", "<think>", "</think>", "é", " ", "a", "1",
    ];
    (0..random.usize(..6)).map(|_| marks[random.usize(..marks.len())]).collect()
}

/// A type, a value of it, and that value as a careless model writes it.
fn random_value(random: &mut fastrand::Rng, depth: u32) -> (String, Json, String) {
    let comma = if random.bool() { ",\n" } else { "" };
    let (kind, value, written) = match random.u32(..if depth == 0 { 3 } else { 6 }) {
        0 => ("Int".to_owned(), json!(random.i64(..)), None),
        1 => ("Bool?".to_owned(), json!(random.bool().then(|| random.bool())), None),
        2 => ("String".to_owned(), json!(random_text(random)), None),
        3 => {
            let (kind, item, text) = random_value(random, depth - 1);
            (format!("List<{kind}>"), json!([item, item]), Some(format!("[{text}, {text}{comma}]")))
        }
        4 => {
            let (kind, item, text) = random_value(random, depth - 1);
            let key = ["my_key", "myKey", "My Key", "MY-KEY"][random.usize(..4)];
            let text = format!(r#"{{"{key}": {text}{comma}}}"#);
            (format!("{{ my_key: {kind} }}"), json!({ "my_key": item }), Some(text))
        }
        _ => {
            let name = json!(random_text(random));
            let text = format!(r#"{{"Name": {name}{comma}}}"#);
            let text = if random.bool() { format!(r#"{{"Person": {text}}}"#) } else { text };
            let person = json!({ "__type__": "Person", "name": name, "home_city": null });
            ("Person".to_owned(), person, Some(text))
        }
    };
    let in_string =
        |text: String| if random.u32(..4) == 0 { json!(text).to_string() } else { text };
    let written = written.map(in_string).unwrap_or_else(|| value.to_string());
    (kind, value, written)
}

#[test]
fn a_value_in_any_wrapping_reads_back_as_itself() {
    let engine = &mut engine();
    let seeds = std::env::var("ECKO_SEEDS").map_or(1000, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let random = &mut fastrand::Rng::with_seed(seed);
        let (kind, value, mut reply) = random_value(random, 3);
        let has_prose = random.bool();
        if random.bool() || (has_prose && !reply.starts_with(['{', '['])) {
            reply = format!(r#"{{"value": {reply}}}"#);
        }
        if random.bool() {
            let fence = ["```", "````", "~~~"][random.usize(..3)];
            let language = ["", "json", "JSON ", "json5"][random.usize(..4)];
            reply = format!("{fence}{language}\n{reply}\n{fence}");
        }
        if has_prose {
            reply = format!("Here's the \"answer\" [in full] for {{you}}:\n{reply}\nIs 1 < 2?");
        }
        if random.bool() {
            let thought = random_text(random).replace("</think>", "");
            reply = format!("<think>{thought}[7]</think>{reply}");
        }
        let read = read(engine, &kind, &reply).map(|json| serde_json::from_str(&json).unwrap());
        assert_eq!(read, Ok::<Json, _>(value), "seed {seed}: {kind} of {reply}");
    }
}

/// Each of these takes a reader that goes back over the text some hours.
#[test]
fn a_long_reply_of_awkward_marks_is_dealt_with() {
    let engine = &mut engine();
    let marks =
        ["[", "{a", "[a]", "{}", "\"", "[\"", "```a ", "```\na\n", "<think>", "</think>", "<"];
    for mark in marks {
        let reply = format!("So {} {{}}", mark.repeat((1 << 19) / mark.len()));
        assert!(read(engine, "Person", &reply).is_err(), "{mark}");
    }
    let commas = format!("[{}]", "[1,],".repeat(100_000));
    assert_eq!(read(engine, "List<List<Int>>", &commas).map(|json| json.len()), Ok(400_001));
}
