//! Diagnostics as you type, and the life of the server.

use serde_json::{Value, json};

use super::client::Client;
use crate::project::Project;

#[test]
fn positions_count_utf16_units_whatever_the_line_ends() {
    let mut client = Client::new(Project::new());
    for (mark, line_end) in [("", "\n"), ("", "\r\n"), ("\u{feff}", "\n"), ("\u{feff}", "\r\n")] {
        let text = format!("{mark}print(\"😀\", zzz){line_end}print(\"é😀\", qqq){line_end}");
        let first = 12 + mark.chars().count() as u32;
        let expected = [
            format!("0:{first}-0:{} unknown name `zzz`", first + 3),
            "1:13-1:16 unknown name `qqq`".to_owned(),
        ];
        assert_eq!(client.open("é b.ecko", &text), expected);
        assert_eq!(client.edit("é b.ecko", (1, 13), (1, 16), "1"), expected[..1]);
        assert_eq!(client.edit("é b.ecko", (0, first), (0, 999), "1)"), [""; 0]);
    }
}

#[test]
fn a_file_that_does_not_parse_still_has_its_other_errors() {
    let mut client = Client::new(Project::new());
    let found = client.open("a.ecko", "print(zzzz)\nlet b = 1 + * 2\nlet c = 3\nprint(b)\n");
    assert_eq!(
        found,
        ["1:12-1:13 expected an expression, found `*`", "0:6-0:10 unknown name `zzzz`"]
    );

    let found = client.open("a.ecko", "fn a() = b()\nfn c() {\nfn b() = 1\n");
    assert_eq!(found, ["1:7-1:8 this `{` is never closed"]);
    let found = client.open("a.ecko", "lett total = 1\nlet a = 1\nprint(total)\n");
    assert_eq!(found.len(), 1, "{found:?}");
}

#[test]
fn an_error_in_an_import_shows_there_until_it_is_mended() {
    let project = Project::new().and("one.ecko", "").and("lib/two.ecko", "import \"deep.ecko\"");
    let mut client = Client::new(project.and("lib/deep.ecko", "\nprint(zzzz)"));
    let found =
        client.open("a.ecko", "import \"one.ecko\"\nimport \"lib/two.ecko\"\nprint(one, two)");
    assert_eq!(found, ["1:7-1:21 in deep.ecko, line 2: unknown name `zzzz`"]);
    client.save("lib/deep.ecko", "");
    assert_eq!(client.diagnostics("a.ecko"), [""; 0]);
}

#[test]
fn a_broken_manifest_hides_nothing_and_closing_clears() {
    let mut client = Client::new(Project::new().and("ecko.json", "{"));
    let found = client.open("a.ecko", "let unread = 1");
    assert!(found[0].contains("ecko.json is not a valid JSON object"), "{found:?}");
    assert!(found[1].starts_with("0:4-0:10 "), "{found:?}");
    client.notify(
        "textDocument/didClose",
        json!({ "textDocument": { "uri": client.uri("a.ecko") } }),
    );
    assert_eq!(client.diagnostics("a.ecko"), [""; 0]);
}

#[test]
#[cfg(unix)]
fn importing_a_pipe_does_not_hang_the_server() {
    let project = Project::new();
    assert!(project.command("mkfifo", &["pipe.ecko"]).status().unwrap().success());
    let found = Client::new(project).open("a.ecko", "import \"pipe.ecko\"\nprint(pipe)");
    assert!(found[0].ends_with("pipe.ecko is not a file"), "{found:?}");
}

#[test]
fn wrong_messages_get_errors_and_the_server_goes_on() {
    let mut client = Client::new(Project::new());
    assert_eq!(client.request("no/such", Value::Null).unwrap_err().code, -32601);
    assert_eq!(client.request("textDocument/hover", json!({})).unwrap_err().code, -32602);
    client.notify("textDocument/didOpen", json!(7));
    assert!(client.message().starts_with("textDocument/didOpen: invalid type"));
    assert_eq!(client.request("shutdown", Value::Null).unwrap(), Value::Null);
    client.notify("exit", Value::Null);
    assert_eq!(client.server.wait().unwrap().code(), Some(0));

    let mut client = Client::new(Project::new());
    client.notify("exit", Value::Null);
    assert_eq!(client.server.wait().unwrap().code(), Some(1));
}
