//! `ecko check` and the editor know a host from the definitions that it writes.

use std::collections::HashMap;

use ecko::{Builder, Callback, Decimal, Engine, HostType, Instance, Members, Module, Value};
use serde_json::json;

use super::client::Client;
use crate::project::{Project, Run};

struct Cart;

impl HostType for Cart {
    fn declare(cart: Members<Cart>) -> Members<Cart> {
        cart.doc("A basket.")
            .field("total", |_| 350)
            .doc("In cents.")
            .field("owner: { name: String }", |_| json!({ "name": "Ada" }))
            .method("split(ways, note)", |_: &Cart, _: u8, _: Option<String>| {
                vec![Instance::new(Cart)]
            })
            .doc("Shares it out.")
            .index(|_, _: String| Some(1.5))
            .items(|_| [Instance::new(Cart)])
    }
}

fn host() -> Builder {
    let shop = Module::new("shop")
        .doc("The shop's own data.")
        .host_type::<Cart>()
        .constant("CURRENCY", "EUR")
        .define("find(id)", |_: i64| Ok::<_, String>(Some(Instance::new(Cart))))
        .doc("The cart with this id.")
        .define("sum", |all: Vec<i64>, _: Decimal| all.len());
    let builder = Engine::builder().module(shop).host_type::<Cart>().withhold("std.os");
    builder.define("audit(text)", |_: String| ()).doc("Keeps a note.").declare("cart: Cart")
}

fn project() -> Project {
    let manifest = Project::new().file("ecko.json", r#"{ "definitions": "host.ecko.json" }"#);
    manifest.file("host.ecko.json", &host().definitions().unwrap())
}

fn check(project: &Project, code: &str) -> Run {
    project.write("main.ecko", code);
    Run::of(&mut project.ecko(&["check", "--strict"]))
}

#[test]
fn what_runs_in_the_host_passes_the_check() {
    let code = r#"import shop
import shop { Cart as Basket, find }
fn fee(a: Cart, b: shop.Cart?, c: List<Basket>) -> Int = a.total + b.total + c[0].total
for part in cart { audit(part.owner.name + shop.CURRENCY) }
print(fee(cart, find(1), cart.split(2)), cart["tea"] + 1, list(cart)[0].total, cart == find(2))
print(shop.sum(0..3, 1.5), map([1], cart.split))
"#;
    let mut engine = host().output(ecko::Captured::default()).build();
    engine.set("cart", Instance::new(Cart)).unwrap();
    engine.eval::<()>(code).unwrap();
    check(&project(), code).exits(0);
}

#[test]
fn mistakes_in_using_the_host_are_found() {
    let project = project();
    for (code, message) in [
        ("shop.fnd(1)", "`shop` has no member `fnd`"),
        ("shop.find()", "'shop.find' needs at least 1 argument(s), got 0"),
        ("shop.find(id: 1)", "'shop.find' takes no named arguments"),
        (r#"shop.find("1")"#, "parameter `id` of `shop.find` expects Int, got string"),
        ("shop.find(1).totl", "did you mean `total`?"),
        ("cart.split(1, 2)", "parameter `note` of `Cart.split` expects String?, got int"),
        ("for it in cart { it.nope }", "`Cart` has no field or method `nope`"),
        ("audit(cart.total)", "parameter `text` of `audit` expects String, got int"),
        ("fn f(c: Cart) = c\nf({ total: 1 })", "expects Cart, got map"),
        ("import std.os", "the host has no std.os"),
        ("import shap", "has to be in its definitions"),
    ] {
        check(&project, &format!("import shop\n{code}")).exits(1).complains(message);
    }
}

#[test]
fn definitions_belong_to_one_project_and_to_checks_only() {
    let project = project().file("other/ecko.json", "{}").file("other/a.ecko", "audit(\"a\")");
    check(&project, "audit(\"a\")").exits(1).complains("2 file(s): 1 error(s)").complains("a.ecko");
    project.write("main.ecko", "import shop");
    Run::of(&mut project.ecko(&["main.ecko"])).exits(1).complains("runs only in that host");
}

#[test]
fn a_definitions_file_is_read_as_it_was_saved_or_refused_by_name() {
    let (project, text) = (project(), host().definitions().unwrap());
    project.write("host.ecko.json", &format!("\u{feff}{}", text.replace('\n', "\r\n")));
    check(&project, "audit(\"a\")").exits(0);
    for (text, reason) in [
        (text.replace("\"version\": 1", "\"version\": 2").as_str(), "it has version 2"),
        (&text.replace("\"Int\"", "\"Int<\""), "`Int<` is not a type"),
        ("[]", "it has no `version`"),
        ("{", "EOF while parsing"),
    ] {
        project.write("host.ecko.json", text);
        check(&project, "print(1)").exits(1).complains("host.ecko.json").complains(reason);
    }
}

#[test]
fn types_come_from_rust_unless_they_are_written() {
    type Nested = HashMap<String, Vec<Option<f32>>>;
    let builder = Engine::builder()
        .define("a", |_: Nested, _: (u8, bool), _: Callback, _: Option<Value>| {
            Ok::<_, String>(['x'; 2])
        })
        .define("b(user: { id: Int }) -> Bool", |_: Value| Value::from(true));
    let written: serde_json::Value = serde_json::from_str(&builder.definitions().unwrap()).unwrap();
    let a = json!([
        { "name": "arg1", "type": "Map<String, List<Float?>>" },
        { "name": "arg2", "type": "List" },
        { "name": "arg3", "type": "Fn" },
        { "name": "arg4", "type": "Any", "optional": true },
    ]);
    let expected = json!({
        "a": { "parameters": a, "returns": "List<String>" },
        "b": { "parameters": [{ "name": "user", "type": "{ id: Int }" }], "returns": "Bool" },
    });
    assert_eq!(written["globals"]["functions"], expected);
    for (head, fault) in
        [("f(a, b)", "names 2 parameter(s), but takes 1"), ("f(a", "does not parse")]
    {
        let error = Engine::builder().define(head, |n: i64| n).definitions().unwrap_err();
        assert!(error.message().contains(fault), "{error}");
    }
}

#[test]
fn the_editor_completes_what_the_host_offers() {
    let mut client = Client::new(project());
    let mut labels = |marked: &str| -> Vec<_> {
        let offers = client.ask_at("completion", marked);
        offers
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["label"].as_str().unwrap().to_owned())
            .collect()
    };
    assert_eq!(labels("import shop\nshop.‸"), ["CURRENCY", "Cart", "find", "sum"]);
    for marked in ["cart.‸", "import shop\nshop.find(1).‸", "fn f(c: Cart) = c.‸"] {
        assert_eq!(labels(marked), ["owner", "split", "total"], "{marked}");
    }
    for (marked, label) in [("import ‸", "shop"), ("au‸", "audit"), ("fn f(c: ‸) = c", "Cart")]
    {
        assert!(labels(marked).contains(&label.to_owned()), "{marked}");
    }
}

#[test]
fn hover_shows_the_hosts_documentation() {
    let mut client = Client::new(project());
    for (marked, code, doc) in [
        ("import sh‸op", "shop", "The shop's own data."),
        ("import shop { find }\nfi‸nd(1)", "shop.find(id: Int) -> Cart?", "The cart with this id."),
        ("cart.to‸tal", "Cart.total: Int", "In cents."),
        ("cart.sp‸lit(1)", "Cart.split(ways: Int, note?: String?) -> List<Cart>", "Shares it out."),
        ("au‸dit(\"\")", "audit(text: String)", "Keeps a note."),
        ("fn f(c: Ca‸rt) = c", "type Cart", "A basket."),
    ] {
        let shown = client.ask_at("hover", marked);
        assert_eq!(
            shown["contents"]["value"],
            format!("```ecko\n{code}\n```\n\n{doc}"),
            "{marked}"
        );
    }
    let help = client.ask_at("signatureHelp", "cart.split(‸");
    assert_eq!(help["signatures"][0]["documentation"]["value"], "Shares it out.");
}

#[test]
fn the_editor_follows_a_change_of_the_definitions() {
    let mut client = Client::new(project().file("lib.ecko", "export fn f() = audit(\"\")"));
    let code = "import shop\nimport \"lib.ecko\"\nprint(shop.find(1), lib.f())";
    assert_eq!(client.open("a.ecko", code), [""; 0]);
    let later = Engine::builder().module(Module::new("shop")).definitions().unwrap();
    client.project.write("host.ecko.json", &later);
    let found = client.open("b.ecko", code).join("\n");
    assert!(found.contains("no member `find`") && found.contains("`audit`"), "{found}");
}
