//! Signature help.

use super::client::Client;
use crate::project::Project;

/// The signature, with the active parameter in angle brackets.
fn help(client: &mut Client, marked: &str) -> String {
    let help = client.ask_at("signatureHelp", marked);
    let signature = &help["signatures"][0];
    let Some(mut label) = signature["label"].as_str().map(String::from) else {
        return "none".into();
    };
    let active = &signature["parameters"][help["activeParameter"].as_u64().unwrap() as usize];
    for (end, mark) in [(1, '>'), (0, '<')] {
        active["label"][end].as_u64().inspect(|at| label.insert(*at as usize, mark));
    }
    label
}

#[test]
fn the_parameter_at_the_cursor_is_marked() {
    let library =
        "export fn pad(text: String, width = 8) -> String = text\nexport type P { x: Int, y: Int }";
    let mut client = Client::new(Project::new().and("lib.ecko", library));
    let [first, second] =
        ["pad(<text: String>, width?) -> String", "pad(text: String, <width?>) -> String"];
    for (marked, expected) in [
        ("lib.pad(‸)", first),
        ("lib.pad(\"a\"‸, 2)", first),
        ("lib.pad(\"a\", ‸)", second),
        ("lib.pad(\"a\", ‸", second),
        ("fn f() {\n  print(lib.pad(\"a\", ‸\n}", second),
        ("lib.pad(width: ‸)", second),
        ("lib.pad(width: 2, text: \"‸\")", first),
        ("\"a\" |> lib.pad(‸)", second),
        ("lib.pad(string(1), ‸)", second),
        ("lib.pad(1, 2, ‸)", "pad(text: String, width?) -> String"),
        ("lib.P(1, ‸)", "P(x: Int, <y: Int>) -> P"),
        ("lib.P { y: ‸ }", "P(x: Int, <y: Int>) -> P"),
        ("let add = fn(a, b) a + b\nadd(1, ‸)", "fn(a, <b>)"),
        ("print(1, 2, ‸)", "print(<...values>)"),
        ("lib.pad(\"a\")‸", "none"),
        ("map([], fn(x) { ‸ })", "none"),
    ] {
        assert_eq!(
            help(&mut client, &format!("import \"lib.ecko\"\n{marked}")),
            expected,
            "{marked}"
        );
    }
    let native = help(&mut client, "import std.json\njson.encode(1, pretty: ‸)");
    assert!(native.contains("; <pretty: Bool>"), "{native}");
}
