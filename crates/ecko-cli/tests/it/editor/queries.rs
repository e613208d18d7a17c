//! Completion, hover, definitions, symbols and formatting.

use serde_json::Value;

use super::client::{Client, position_after, range};
use crate::project::{Project, Run};

const SHAPES: &str = "\
## Plane figures.

## The area of a square 😀.
## example:
##     area(2)
export fn area(side: Int) -> Int = side * side
export type Door = Shut | Ajar { degrees: Int }
fn hidden() = 1
";

fn client() -> Client {
    let project = Project::new()
        .and("lib/shapes.ecko", &format!("\u{feff}{}", SHAPES.replace('\n', "\r\n")))
        .and(
            "all.ecko",
            "export * from \"all.ecko\"\nexport { area as size } from \"lib/shapes.ecko\"",
        )
        .and("ecko.json", r#"{ "dependencies": { "tools": "example.test/a/tools" } }"#)
        .and("vendor/example.test/a/tools/main.ecko", "\nexport let hammer = 1");
    Client::new(project)
}

fn labels(client: &mut Client, marked: &str) -> Vec<String> {
    let items = client.ask_at("completion", marked);
    items.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap().into()).collect()
}

#[test]
fn completion_offers_what_is_in_sight() {
    let mut client = client();
    let mut check = |marked: &str, present: &str, absent: &str| {
        let labels = labels(&mut client, marked);
        let has = |word: &str| labels.iter().any(|label| label == word);
        assert!(present.split(' ').all(has) && !absent.split(' ').any(has), "{marked}: {labels:?}");
    };
    check(
        "fn f(given) {\n { let gone = 1 }\n let near = 1\n for item in [] { ‸ }\n let later = 1\n}\nlet global = 1",
        "f given near item global print while Ok core",
        "gone later",
    );
    check("let above = 1\nab‸\nlet below = 1\nfn hoisted() = 1", "above hoisted", "below");
    check("fn f(given) {\n  print(\"😀 {gi‸}\"", "given", "gi");
    check("match 1 { [first] => ‸\n other => 2 }", "first", "other");
    check("type Pin { x: Int }\nfn f(pin: ‸) = 1", "Pin Int", "print");
    check("import std.math\nmath.‸\nprint(1)", "sqrt pi", "print");
    check("import std.test as t\nprint(t.e‸)", "eq each", "print");
    check("core.‸", "print", "while");
    check("import std.‸", "json test", "std.json print");
    check("import ‸", "std.json", "print");
    check("import std.json { ‸ }", "encode", "print");
    check("import tools\ntools.‸", "hammer", "print");
    check("import \"all.ecko\"\nall.‸", "size", "area");
    check("import \"lib/shapes.ecko\"\nshapes.‸", "area Door Shut Ajar", "hidden");
    for silent in
        ["# pr‸", "\"pr‸\"", "print(\"pr‸", "let pr‸", "1.‸", "let m = {}\nm.‸", "import \"‸\""]
    {
        assert_eq!(labels(&mut client, silent), [""; 0], "{silent}");
    }
}

#[test]
fn hover_shows_declarations_and_their_docs() {
    let mut client = client();
    let mut hover = |marked: &str| {
        client.ask_at("hover", marked)["contents"]["value"].as_str().unwrap_or_default().to_owned()
    };
    let area = "```ecko\nfn area(side: Int) -> Int\n```\n\nThe area of a square 😀.\n\n```ecko\narea(2)\n```";
    assert_eq!(hover("import \"lib/shapes.ecko\"\nprint(\"😀\", shapes.ar‸ea(1))"), area);
    assert_eq!(hover("import \"all.ecko\" { size }\nsi‸ze(1"), area);
    assert_eq!(hover("import \"lib/sh‸apes.ecko\""), "```ecko\nshapes.ecko\n```\n\nPlane figures.");
    assert_eq!(hover("## Most.\nlet cap = 3\n‸cap"), "```ecko\nlet cap = 3\n```\n\nMost.");
    assert_eq!(hover("fn f(len: Int?) = le‸n"), "```ecko\nlen: Int?\n```");
    assert_eq!(hover("import std.math\nmath.p‸i"), "```ecko\nmath.pi: Float\n```");
    let len = ecko_stdlib::BUILTINS.get("len").unwrap().signature;
    assert_eq!(hover("le‸n([])"), format!("```ecko\n{len}\n```\n\n{}", len.doc.trim_end()));
    assert!(
        hover("import std.test\ntest.ca‸se").contains("test.case(name: String, f: Fn; tags: List")
    );
    assert_eq!(hover("let m = { len: 1 }\nm.le‸n"), "```ecko\nlen: Int\n```");
}

#[test]
fn definitions_are_found_across_files() {
    let mut client = client();
    let root = client.uri("");
    let definition = |client: &mut Client, marked: &str| {
        let found = client.ask_at("definition", marked);
        format!("{} {}", found["uri"].as_str().unwrap().replace(&root, ""), range(&found["range"]))
    };
    for (marked, expected) in [
        ("let a = 1\nprint(\"😀\"); let a = 2\nprint(‸a)", "main.ecko 1:17-1:18"),
        ("import \"lib/shapes.ecko\"\nshapes.‸area", "lib/shapes.ecko 5:10-5:14"),
        ("import \"all.ecko\" { si‸ze as s }", "lib/shapes.ecko 5:10-5:14"),
        (
            "import \"lib/shapes.ecko\" as s\nmatch 1 { s.Aj‸ar(d) => d }",
            "lib/shapes.ecko 6:26-6:30",
        ),
        ("import \"lib/shapes.ecko\" as s\nfn f(d: s.Do‸or) = d", "lib/shapes.ecko 6:12-6:16"),
        ("import \"al‸l.ecko\"", "all.ecko 0:0-0:0"),
        ("import tools\ntools.ham‸mer", "vendor/example.test/a/tools/main.ecko 1:11-1:17"),
    ] {
        assert_eq!(definition(&mut client, marked), expected, "{marked}");
    }
    client.open("lib/shapes.ecko", "export fn unsaved() = 1");
    let found = definition(&mut client, "import \"lib/shapes.ecko\"\nshapes.un‸saved");
    assert_eq!(found, "lib/shapes.ecko 0:10-0:17");
}

#[test]
fn symbols_nest() {
    fn show(symbols: &Value) -> String {
        let one = |symbol: &Value| match &symbol["children"] {
            Value::Null => symbol["name"].as_str().unwrap().to_owned(),
            children => format!("{}[{}]", symbol["name"].as_str().unwrap(), show(children)),
        };
        symbols.as_array().unwrap().iter().map(one).collect::<Vec<_>>().join(" ")
    }
    let tests = "import std.test\nmut n = 0\nn = 1\nfn outer() { let local = 1; fn inner() = 1 }\n\
        test.group(\"g\", fn() { test.case(\"c\", outer) })\nfn ‸";
    let symbols = client().ask_at("documentSymbol", &[SHAPES, tests].concat());
    assert_eq!(show(&symbols), "area Door[Shut Ajar] hidden n outer[inner] g[c]");
}

fn apply(text: &str, edits: &Value) -> String {
    let offset = |position: &Value| {
        let mut places = text.char_indices().map(|(at, _)| at).chain([text.len()]);
        places.find(|&at| position_after(&text[..at]) == *position).unwrap()
    };
    edits.as_array().unwrap().iter().rev().fold(text.to_owned(), |mut result, edit| {
        let replaced = offset(&edit["range"]["start"])..offset(&edit["range"]["end"]);
        result.replace_range(replaced, edit["newText"].as_str().unwrap());
        result
    })
}

#[test]
fn formatting_agrees_with_the_command_and_keeps_line_ends() {
    let mut client = client();
    let messy = "let  a=\"😀\"\nprint(a)\n\n\n\nfn f( x ){ x }\nprint(a)\nprint( \"😀\" )";
    client.project.write("messy.ecko", messy);
    Run::of(&mut client.project.ecko(&["fmt", "messy.ecko"])).exits(0);
    for (mark, line_end) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let save = |text: &str| format!("{mark}{}", text.replace('\n', line_end));
        let edits = client.ask_at("formatting", &(save(messy) + "‸"));
        assert_eq!(apply(&save(messy), &edits), save(&client.project.read("messy.ecko")));
    }
    assert_eq!(client.ask_at("formatting", "let  a = (‸"), Value::Null);
}

#[test]
fn every_request_is_answered_in_half_written_code() {
    let whole = format!(
        "{SHAPES}import std.test {{ case }}\nimport \"all.ecko\" as all\n@ensures(result > 0)\n\
         async fn f(a: List<all.T> = [1]) = (a)\ntemplate t(xs) = \"{{for x in xs}}é{{x}}{{end}}\"\n\
         case(\"😀 {{t}}\", fn() try {{ match 1 {{ Ajar {{ degrees }} => all.size }} }} catch (e) {{ e }})\n"
    );
    let (mut client, mut random) = (client(), fastrand::Rng::with_seed(7));
    for _ in 0..150 {
        let mut characters: Vec<_> = whole.chars().collect();
        let start = random.usize(..characters.len());
        characters.drain(start..characters.len().min(start + random.usize(..30)));
        let before: String = characters[..start].iter().collect();
        client.open("main.ecko", &characters.iter().collect::<String>());
        for what in ["completion", "hover", "definition", "codeLens", "formatting"] {
            client.ask(what, "main.ecko", position_after(&before));
        }
        let symbols = client.ask("documentSymbol", "main.ecko", Value::Null);
        assert!(symbols.as_array().unwrap().iter().all(|symbol| symbol["name"] != ""));
    }
}
