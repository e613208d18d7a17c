//! `ai` in an embedded engine.

use ecko::Engine;
use ecko::ai::{Failure, Listener, Provider, Reply, Request};

use super::{failure, shown};

/// Gets a typed call wrong at first, and streams an untyped one letter by letter.
struct Learner;

impl Provider for Learner {
    fn chat(&self, request: &Request, listener: &Listener) -> Result<Reply, Failure> {
        assert_ne!(request.prompt, "panic");
        if request.stream {
            request.prompt.chars().for_each(|letter| _ = listener(&letter.to_string()));
        }
        Ok(Reply::text(if request.follow_ups.is_empty() { &request.prompt } else { "7" }))
    }
}

#[test]
fn the_mock_answers_only_if_the_host_asks_for_it() {
    assert!(failure(&mut Engine::new(), r#"ai[Int] "a""#).message().contains("no model to ask"));
    let mut forced =
        Engine::builder().provider(Learner).mock_ai().variable("ECKO_AI_MOCK", None).build();
    assert_eq!(shown(&mut forced, r#"ai[Int] "a""#), "42");
}

#[test]
fn a_hosts_provider_gets_the_whole_pipeline() {
    let mut engine =
        Engine::builder().provider(Learner).variable("ECKO_AI_MAX_CALLS", Some("4")).build();
    assert_eq!(shown(&mut engine, r#"ai[Int] "a""#), "7");
    let streamed =
        r#"mut all = []; for piece in ai "ab" -> stream { all = push(all, piece) }; all"#;
    assert_eq!(shown(&mut engine, streamed), "[a, b]");
    assert_eq!(failure(&mut engine, r#"ai "panic""#).message(), "the provider panicked");
    assert!(failure(&mut engine, r#"embed("a")"#).message().contains("no embeddings"));
    assert!(failure(&mut engine, r#"ai "a""#).message().contains("budget"));
}

/// A type whose declared parts are among the first `declared`, or any of them behind a `?` or list.
fn random_type(random: &mut fastrand::Rng, declared: usize, depth: u32) -> String {
    let simple = ["Int", "Float", "Decimal", "Bool", "String", "Bytes", "json"];
    let inner = |random: &mut fastrand::Rng, declared| random_type(random, declared, depth - 1);
    match random.u32(..if depth == 0 { 2 } else { 6 }) {
        1 if declared > 0 => format!("T{}", random.usize(..declared)),
        2 => format!("{}?", inner(random, TYPES)),
        3 => format!("List<{}>", inner(random, TYPES)),
        4 => format!("Map<String, {}>", inner(random, TYPES)),
        5 => format!("{{ value: {}, b: {} }}", inner(random, declared), inner(random, declared)),
        _ => simple[random.usize(..simple.len())].to_owned(),
    }
}

const TYPES: usize = 3;

#[test]
fn the_mock_of_any_type_fits_it_at_the_first_attempt() {
    for seed in 0..60 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut code = String::new();
        for n in 0..TYPES {
            let (any, earlier) = (random_type(random, TYPES, 2), random_type(random, n, 2));
            code += &match random.u32(..3) {
                0 => format!("type T{n} {{ a: {earlier} }}\n"),
                1 => format!("type T{n} = A{n} | B{n}\n"),
                _ => format!("type T{n} = A{n} {{ a: {any} }} | B{n} {{ b: {earlier} }}\n"),
            };
        }
        let wanted = random_type(random, TYPES, 3);
        code += &format!("fn ask() -> {wanted} = ai[{wanted}] \"p\"\nask() != null");
        let mut engine =
            Engine::builder().mock_ai().variable("ECKO_AI_MAX_RETRIES", Some("0")).build();
        assert_eq!(shown(&mut engine, &code), "true", "{code}");
    }
}
