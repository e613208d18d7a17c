//! What the editor knows from types.

use super::client::{Client, range};
use crate::project::Project;

const BILLING: &str = "export type Party { name: String, city: String? }
export type Invoice { total: Decimal, buyer: Party, lines: List<{ sku: String }> }
export fn read(text: String) -> Invoice = ai[Invoice] text";

fn client() -> Client {
    Client::new(Project::new().and("billing.ecko", BILLING))
}

#[test]
fn fields_are_completed_from_annotations_results_and_typed_replies() {
    let mut client = client();
    for (marked, expected) in [
        ("fn f(invoice: billing.Invoice) = invoice.‸", "buyer lines total"),
        ("billing.read(\"\").buyer.‸", "city name"),
        ("let p = ai[billing.Party] \"who\"\nprint(p.ci‸)", "city name"),
        ("for line in billing.read(\"\").lines { line.‸ }", "sku"),
        ("fn f(unknown) = unknown.‸", ""),
    ] {
        let offers = client.ask_at("completion", &format!("import \"billing.ecko\"\n{marked}"));
        let labels = offers.as_array().unwrap().iter().map(|it| it["label"].as_str().unwrap());
        assert_eq!(labels.collect::<Vec<_>>().join(" "), expected, "{marked}");
    }
}

#[test]
fn a_field_leads_to_its_declaration() {
    let mut client = client();
    let marked = "import \"billing.ecko\" { read }\nprint(read(\"\").to‸tal)";
    assert_eq!(client.ask_at("hover", marked)["contents"]["value"], "```ecko\ntotal: Decimal\n```");
    let place = client.ask_at("definition", marked);
    assert_eq!(place["uri"], client.uri("billing.ecko"));
    assert_eq!(range(&place["range"]), "1:22-1:27");
}

#[test]
fn a_wrong_argument_points_at_the_parameter_in_the_other_file() {
    let mut client = client();
    client.open("a.ecko", "import \"billing.ecko\"\nprint(billing.read(\"\"))");
    let change = serde_json::json!({
        "textDocument": { "uri": client.uri("a.ecko"), "version": 1 },
        "contentChanges": [{ "text": "import \"billing.ecko\"\nprint(billing.read(7))" }],
    });
    client.notify("textDocument/didChange", change);
    let found = &client.expect(|it| it.params["version"] == 1)["diagnostics"][0];
    assert_eq!(range(&found["range"]), "1:19-1:20");
    let place = &found["relatedInformation"][0]["location"];
    assert_eq!(place["uri"], client.uri("billing.ecko"));
    assert!(range(&place["range"]).starts_with("2:15-"), "{found}");
}
