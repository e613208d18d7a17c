//! References and rename.

use serde_json::{Value, json};

use super::client::{CURSOR, Client, position_after, range};
use crate::project::Project;

const GEO: &str =
    "export fn area(side) = side * side\nexport type Shape = Dot | Box { side: Int }\n";

fn client() -> Client {
    Client::new(
        Project::new()
            .and("geo.ecko", GEO)
            .and("facade.ecko", "export { area as surface } from \"geo.ecko\"")
            .and("lib/far.ecko", "import \"../facade.ecko\" { surface }\nprint(surface(side: 2))")
            .and("other.ecko", "fn area(side) = 0\nprint(area(side: 1))"),
    )
}

fn ask(client: &mut Client, what: &str, marked: &str, more: Value) -> Result<Value, String> {
    let (before, after) = marked.split_once(CURSOR).unwrap();
    let text = [before, after].concat();
    client.project.write("main.ecko", &text);
    client.open("main.ecko", &text);
    let mut params = more;
    params["textDocument"] = json!({ "uri": client.uri("main.ecko") });
    params["position"] = position_after(before);
    client.request(&format!("textDocument/{what}"), params).map_err(|error| error.message)
}

fn name_of(client: &Client, uri: &str) -> String {
    uri.strip_prefix(&client.uri("")).unwrap().to_owned()
}

/// The new text of each file that changes. Every edit lies within a line of ASCII.
fn rename(marked: &str, new: &str) -> Result<Vec<(String, String)>, String> {
    let mut client = client();
    let answer = ask(&mut client, "rename", marked, json!({ "newName": new }))?;
    let apply = |(uri, edits): (&String, &Value)| {
        let name = name_of(&client, uri);
        let text = std::fs::read_to_string(client.project.path(&name)).unwrap();
        let mut lines: Vec<_> = text.split('\n').map(String::from).collect();
        for edit in edits.as_array().unwrap().iter().rev() {
            let at = |end: &str, part: &str| edit["range"][end][part].as_u64().unwrap() as usize;
            let columns = at("start", "character")..at("end", "character");
            lines[at("start", "line")].replace_range(columns, edit["newText"].as_str().unwrap());
        }
        (name, lines.join("\n"))
    };
    Ok(answer["changes"].as_object().unwrap().iter().map(apply).collect())
}

#[track_caller]
fn assert_renames(marked: &str, new: &str, expected: &[(&str, &str)]) {
    let expected = expected.iter().map(|(name, text)| (name.to_string(), text.to_string()));
    assert_eq!(rename(marked, new), Ok(expected.collect()));
}

#[test]
fn references_follow_imports_and_aliases_and_skip_namesakes() {
    let mut client = client();
    let mut places = |marked, with_declaration: bool| -> Vec<String> {
        let context = json!({ "context": { "includeDeclaration": with_declaration } });
        let found = ask(&mut client, "references", marked, context).unwrap();
        let show = |it: &Value| {
            format!("{} {}", name_of(&client, it["uri"].as_str().unwrap()), range(&it["range"]))
        };
        found.as_array().unwrap().iter().map(show).collect()
    };
    let expected = [
        "facade.ecko 0:9-0:13",
        "facade.ecko 0:17-0:24",
        "geo.ecko 0:10-0:14",
        "lib/far.ecko 0:26-0:33",
        "lib/far.ecko 1:6-1:13",
        "main.ecko 1:4-1:8",
    ];
    assert_eq!(places("import \"geo.ecko\"\ngeo.ar‸ea(1)", true), expected);
    let shadowed = "let x = 1\nfn f(x) = x\nprint(‸x, f(x))";
    assert_eq!(places(shadowed, false), ["main.ecko 2:6-2:7", "main.ecko 2:11-2:12"]);
}

#[test]
fn a_rename_reaches_every_file_and_stops_at_an_alias() {
    assert_renames(
        "import \"geo.ecko\" { area }\nprint(\"{ar‸ea(1)} area\")",
        "size",
        &[
            ("facade.ecko", "export { size as surface } from \"geo.ecko\""),
            ("geo.ecko", &GEO.replace("area", "size")),
            ("main.ecko", "import \"geo.ecko\" { size }\nprint(\"{size(1)} area\")"),
        ],
    );
    assert_renames(
        "import \"facade.ecko\" as f\nf.sur‸face(1)",
        "skin",
        &[
            ("facade.ecko", "export { area as skin } from \"geo.ecko\""),
            ("lib/far.ecko", "import \"../facade.ecko\" { skin }\nprint(skin(side: 2))"),
            ("main.ecko", "import \"facade.ecko\" as f\nf.skin(1)"),
        ],
    );
    let renamed = "import \"geo.ecko\" as shapes\nshapes.area(1)";
    assert_renames("import \"geo.ecko\" as g\n‸g.area(1)", "shapes", &[("main.ecko", renamed)]);
}

#[test]
fn labels_patterns_and_annotations_are_renamed_too() {
    assert_renames(
        "import \"geo.ecko\"\ngeo.area(si‸de: 1)",
        "edge",
        &[
            ("geo.ecko", &GEO.replacen("side", "edge", 3)),
            ("lib/far.ecko", "import \"../facade.ecko\" { surface }\nprint(surface(edge: 2))"),
            ("main.ecko", "import \"geo.ecko\"\ngeo.area(edge: 1)"),
        ],
    );
    assert_renames(
        "import \"geo.ecko\"\nmatch geo.D‸ot { Dot => 1, _ => 2 }",
        "Point",
        &[
            ("geo.ecko", &GEO.replace("Dot", "Point")),
            ("main.ecko", "import \"geo.ecko\"\nmatch geo.Point { Point => 1, _ => 2 }"),
        ],
    );
    let renamed = "match { id: 1 } { { id: key } => key }";
    assert_renames("match { id: 1 } { { id } => i‸d }", "key", &[("main.ecko", renamed)]);
    let record = "type Pin { x: Int }\nfn f(p: P‸in) = Pin { x: p.x }";
    let renamed = record.replace(CURSOR, "").replace("Pin", "Nail");
    assert_renames(record, "Nail", &[("main.ecko", &renamed)]);
}

#[test]
fn a_rename_that_would_change_the_program_is_refused() {
    for (marked, new, reason) in [
        ("let a = 1\nfn f(b) = ‸a + b", "b", "would mean something else in main.ecko"),
        ("let ‸a = [1]\nprint(len(a))", "len", "would mean something else"),
        ("let ‸a = 1", "match", "is a keyword"),
        ("let ‸a = 1", "two words", "is not a name"),
        ("type T = A | B\nmatch A { ‸A => 1, B => 2 }", "a", "would mean something else"),
        ("pri‸nt(1)", "say", "belongs to the library"),
        ("import \"geo.ecko\"\ng‸eo.area(1)", "g", "with `as`"),
        ("type P { ‸x: Int }\nprint(P(1).x)", "y", "is a field"),
        ("let ‸a = 1\nprint(a +)", "b", "does not parse"),
    ] {
        let refusal = rename(marked, new).unwrap_err();
        assert!(refusal.contains(reason), "{marked}: {refusal}");
    }
}
