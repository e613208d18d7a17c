//! Editors that can do less, or spell things otherwise.

use serde_json::{Value, json};

use super::client::Client;
use crate::project::Project;

#[test]
fn a_request_after_shutdown_is_refused_and_the_exit_is_clean() {
    let mut client = Client::new(Project::new());
    client.request("shutdown", Value::Null).unwrap();
    client.notify("textDocument/didSave", json!({}));
    assert_eq!(client.request("textDocument/hover", json!({})).unwrap_err().code, -32600);
    client.notify("exit", Value::Null);
    assert_eq!(client.server.wait().unwrap().code(), Some(0));
}

#[test]
fn an_address_with_unescaped_characters_comes_back_as_it_was_sent() {
    let mut client = Client::new(Project::new().and("[é] 100%/lib.ecko", "export let one = 1"));
    let uri = client.uri("") + "[é] 100%/a b.ecko";
    let text = "import \"lib.ecko\"\nlet x = lib.one\nprint(x, zzzz)";
    let document = json!({ "uri": uri, "languageId": "ecko", "version": 0, "text": text });
    client.notify("textDocument/didOpen", json!({ "textDocument": document }));
    let published = client.expect(|it| it.params["uri"] == uri);
    assert_eq!(published["diagnostics"].as_array().unwrap().len(), 1, "{published}");
    let place =
        json!({ "textDocument": { "uri": uri }, "position": { "line": 2, "character": 6 } });
    assert_eq!(client.request("textDocument/definition", place).unwrap()["uri"], uri);
}

#[test]
fn an_editor_that_claims_nothing_gets_plain_text_and_flat_symbols() {
    let mut client = Client::start(Project::new(), Value::Null, json!({}));
    let code = "## Doubles it.\nfn twice(n) = n * 2\ntype T = A | B\n";
    let hover = client.ask_at("hover", &format!("{code}tw‸ice(1)"));
    let expected = json!({ "kind": "plaintext", "value": "fn twice(n)\n\nDoubles it." });
    assert_eq!(hover["contents"], expected);

    let offers = client.ask_at("completion", &format!("{code}tw‸"));
    let offer = offers.as_array().unwrap().iter().find(|it| it["label"] == "twice").unwrap();
    assert_eq!(offer["documentation"], "Doubles it.");

    let symbols = client.ask("documentSymbol", "main.ecko", Value::Null);
    assert_eq!((&symbols[2]["name"], &symbols[2]["containerName"]), (&json!("A"), &json!("T")));
    assert_eq!(symbols[2]["location"]["uri"], client.uri("main.ecko"));
}

#[test]
fn an_unsaved_edit_shows_in_the_files_that_import_it() {
    let mut client = Client::new(Project::new().and("lib.ecko", "export let one = 1"));
    assert_eq!(client.open("a.ecko", "import \"lib.ecko\"\nprint(lib.one)"), [""; 0]);
    client.open("lib.ecko", "export let one = 1");
    assert_eq!(client.diagnostics("a.ecko"), [""; 0]);
    client.edit("lib.ecko", (0, 11), (0, 14), "first");
    assert_eq!(client.diagnostics("a.ecko"), ["1:10-1:13 `lib.ecko` has no member `one`"]);
    let document = json!({ "textDocument": { "uri": client.uri("lib.ecko") } });
    client.notify("textDocument/didClose", document);
    assert_eq!(client.diagnostics("a.ecko"), [""; 0]);
}
