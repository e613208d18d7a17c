//! Any reply is read as a value of its type or refused, and a value that was read reads back as
//! itself.

#![no_main]

use ecko::Engine;
use ecko::ai::{Failure, Listener, Provider, Reply, Request};

const KINDS: [&str; 9] = [
    "Tree",
    "Shape",
    "List<Lane>",
    "Map<String, Decimal?>",
    "{ a: Int, b: Bytes? }",
    "Int",
    "Bool?",
    "String",
    "json",
];

struct Echo;

impl Provider for Echo {
    fn chat(&self, request: &Request, _: &Listener) -> Result<Reply, Failure> {
        Ok(Reply::text(&request.prompt))
    }
}

fn engine() -> Engine {
    let mut code = "
        type Lane = Billing | InProgress
        type Shape = Dot | Box { side: Int }
        type Tree { tree: Tree?, name: String = \"\", shapes: List<Shape> = [] }
    "
    .to_owned();
    for (index, kind) in KINDS.iter().enumerate() {
        code += &format!(
            r#"
            fn read{index}(reply) -> {kind} = ai[{kind}] "{{reply}}"
            fn check{index}(reply) {{
                let read = try {{ [read{index}(reply)] }} catch (e) {{ return e.reason == "coercion" }}
                # A value as deep as the limit allows has no room for the wrapper.
                let again = try {{ json_encode({{ value: read[0] }}) }} catch (e) {{ return true }}
                read{index}(if {is_map} {{ json_encode(read[0]) }} else {{ again }}) == read[0]
            }}"#,
            is_map = kind.starts_with("Map"),
        );
    }
    let mut engine =
        Engine::builder().provider(Echo).variable("ECKO_AI_MAX_RETRIES", Some("0")).build();
    engine.eval::<()>(&code).unwrap();
    engine
}

thread_local! {
    static ENGINE: std::cell::RefCell<Engine> = engine().into();
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((kind, Ok(reply))) =
        bytes.split_first().map(|(kind, rest)| (kind, str::from_utf8(rest)))
    else {
        return;
    };
    let check = format!("check{}", usize::from(*kind) % KINDS.len());
    assert!(ENGINE.with_borrow_mut(|engine| engine.call::<bool>(&*check, (reply,))).unwrap());
});
