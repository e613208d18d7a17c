//! The mock answers only where it is asked for.

use super::server::*;
use crate::project::{Project, Run};

const SET_UP: &str = r#"
    import std.llm
    @tool("Pays") fn pay() = print("paid")
    @requires("It is fine") fn judged() = 1
"#;

const CALLS: [&str; 12] = [
    r#"ai "a""#,
    r#"ai[Bool] "a" votes 3"#,
    r#"ai "pay" using [pay]"#,
    r#"ai "a" with session()"#,
    r#"string(ai "a" -> stream)"#,
    r#"ai "a" via "other""#,
    r#"ai "a" via model("openrouter", "m")"#,
    r#"pmap([1, 2], fn(_) ai "a")"#,
    r#"embed("a")"#,
    r#"embed_all(["a"])"#,
    r#"llm.chat(user: "a")"#,
    "judged()",
];

#[test]
fn every_kind_of_call_raises_without_a_provider() {
    let project = Project::new();
    for call in CALLS {
        let code = format!("{SET_UP}assert(llm.is_mock())\n{call}\nprint(\"went on\")");
        let run = Run::of(&mut project.ecko(&["-e", &code]));
        assert_eq!(run.stdout, "", "{call}");
        run.exits(1).complains("_API_KEY").complains("--mock");
    }
}

#[test]
fn the_flag_and_the_variable_ask_for_the_mock_even_beside_a_key() {
    let code = format!("{SET_UP}{}\nprint(llm.is_mock(), ai[Int] \"a\")", CALLS.join("\n"));
    let world = World::new([]);
    assert_eq!(world.ecko(&["--mock", "-e", &code]).ok(), "paid\ntrue 42\n");
    let world = world.with("ECKO_AI_MOCK", "1");
    assert_eq!(world.ecko(&["-e", &code]).ok(), "paid\ntrue 42\n");
    assert!(world.seen().is_empty());
}
