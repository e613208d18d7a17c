//! Tests that run on a save, or from a lens.

use serde_json::{Value, json};

use super::client::{Client, range};
use crate::project::{Project, eventually, names_in};

const CART: &str = "export let prices = [5, 7, 9]";
const CART_TEST: &str = r#"import std.test
import "../shop.ecko"
test.group("cart", fn() {
    test.case("prices (all)", fn() {
        print("😀"); test.eq(shop.prices, [5, 7, 9])
    })
})
"#;
const MARKS: &str = r#"test.case("other", fn() fs.write("ran", ""))"#;

fn shop() -> Project {
    let project =
        Project::new().and("cart.ecko", CART).and("shop.ecko", "export * from \"cart.ecko\"");
    project.write("tests/cart_test.ecko", CART_TEST);
    project.and("tests/other_test.ecko", MARKS)
}

fn on_save(project: Project) -> Client {
    Client::with_options(project, json!({ "runOnSave": true }))
}

fn run_lens(client: &mut Client, name: &str, index: usize) -> String {
    let lenses = client.ask("codeLens", name, Value::Null);
    client.request("workspace/executeCommand", lenses[index]["command"].clone()).unwrap();
    client.message()
}

#[test]
fn a_save_runs_the_tests_that_import_the_file() {
    let mut client = on_save(shop());
    client.save("cart.ecko", "export let prices = [5, 7, 8]");
    let failure =
        "cart > prices (all): expected [5, 7, 9], got [5, 7, 8]\n  5\n  7\n- 9\n+ 8\noutput:\n😀";
    assert_eq!(client.diagnostics("tests/cart_test.ecko"), [format!("4:21-4:52 {failure}")]);
    assert_eq!(client.message(), "ecko test: 0 passed, 1 failed");

    assert_eq!(client.open("tests/cart_test.ecko", CART_TEST).len(), 1);
    let moved = client.edit("tests/cart_test.ecko", (2, 0), (2, 0), "\n\n");
    assert_eq!(moved, [format!("6:21-6:52 {failure}")]);

    client.save("cart.ecko", CART);
    assert_eq!(client.message(), "ecko test: 1 passed, 0 failed");
    assert_eq!(client.latest_diagnostics("tests/cart_test.ecko"), [""; 0]);
    assert!(!client.project.path("ran").exists());
}

#[test]
fn a_save_that_breaks_an_import_fails_its_tests() {
    let mut client = on_save(shop());
    client.save("cart.ecko", "export let prices = zzzz");
    let found = client.diagnostics("tests/cart_test.ecko");
    assert!(found[0].contains("(file): ") && found[0].contains("cart.ecko:1"), "{found:?}");
}

#[test]
fn a_scenario_is_affected_by_its_module() {
    let project = Project::new().and("sums.ecko", "").and("other.ecko", "export fn one() = 1");
    for module in ["sums", "other"] {
        let scenario = format!(
            "module: ../{module}.ecko\nscenarios:\n  - name: one\n    when: [{{ call: one, as: n }}]\n    then:\n      local: {{ n: 1 }}\n"
        );
        project.write(&format!("tests/{module}.scenario.yaml"), &scenario);
    }
    let mut client = on_save(project);
    client.save("sums.ecko", "export fn one() = 2");
    assert_eq!(client.message(), "ecko test: 0 passed, 1 failed");
    let found = client.diagnostics("tests/sums.scenario.yaml");
    assert!(found[0].starts_with("5:0-"), "{found:?}");
}

#[test]
fn nothing_runs_until_the_editor_says_so() {
    let setting = r#"{ "runOnSave": true, "ecko": { "runOnSave": true } }"#;
    let mut client =
        Client::new(shop().and("ecko.json", setting).and(".vscode/settings.json", setting));
    let other = client.project.read("tests/other_test.ecko");
    client.open("tests/other_test.ecko", &other);
    client.save("tests/other_test.ecko", &other);
    // Runs are made in order, so one that the save had started would come before this one.
    client.open("tests/cart_test.ecko", CART_TEST);
    assert_eq!(run_lens(&mut client, "tests/cart_test.ecko", 0), "ecko test: 1 passed, 0 failed");
    assert!(!client.project.path("ran").exists());

    client.notify(
        "workspace/didChangeConfiguration",
        json!({ "settings": { "ecko": { "runOnSave": true } } }),
    );
    client.save("tests/other_test.ecko", &other);
    assert_eq!(client.message(), "ecko test: 1 passed, 0 failed");
    assert!(client.project.path("ran").exists());
}

#[test]
fn a_lens_runs_its_own_cases_and_keeps_the_others_failures() {
    let code = r#"import std.test as t
import std.test { each }
t.case("a.", fn() t.fail("first"))
t.case("ab", fn() t.fail("second"))
for n in 0..2 { t.case("n {n}", fn() 1) }
each("row", [1, 2, 3], fn(_) 1)
fn _unrelated(t) = t.case("not a test", 1)
"#;
    let project = Project::new();
    project.write("a_test.ecko", code);
    let mut client = Client::new(project);
    client.open("a_test.ecko", code);
    let lenses = client.ask("codeLens", "a_test.ecko", Value::Null);
    let places: Vec<_> = lenses.as_array().unwrap().iter().map(|it| range(&it["range"])).collect();
    assert_eq!(places, ["2:0-2:11", "3:0-3:11", "4:16-4:30", "5:0-5:10"]);
    for (index, verdict) in
        ["0 passed, 1", "0 passed, 1", "2 passed, 0", "3 passed, 0"].iter().enumerate()
    {
        assert_eq!(
            run_lens(&mut client, "a_test.ecko", index),
            format!("ecko test: {verdict} failed")
        );
    }
    assert_eq!(
        client.latest_diagnostics("a_test.ecko"),
        ["2:18-2:34 a.: first", "3:18-3:35 ab: second"]
    );

    client.edit("a_test.ecko", (0, 0), (0, 0), "# unsaved\n");
    assert!(run_lens(&mut client, "a_test.ecko", 0).starts_with("Save the file first"));
}

#[test]
fn a_save_replaces_a_run_that_never_ends_and_leaving_ends_one() {
    let hangs = "import std.test; import std.fs\n\
        test.case(\"hangs\", fn() { test.temp_dir(); fs.write(\"ready\", \"\"); sleep(600_000) }, timeout_ms: 0)";
    let start_hanging = |client: &mut Client| {
        client.save("a_test.ecko", hangs);
        let ready = client.project.path("ready");
        eventually("the case starts", || std::fs::remove_file(&ready).is_ok());
    };
    let mut client = on_save(Project::new());
    start_hanging(&mut client);
    client.save("a_test.ecko", "import std.test\ntest.case(\"ends\", fn() 1)");
    assert_eq!(client.message(), "ecko test: 1 passed, 0 failed");

    start_hanging(&mut client);
    drop(client.server.stdin.take());
    client.server.wait().unwrap();
    assert!(cfg!(windows) || names_in(client.project.temp()).is_empty());
}

#[test]
fn a_project_below_a_directory_called_tests_is_not_all_tests() {
    let project = Project::new()
        .and("tests/shop/main.ecko", "fs.write(\"ran\", \"\")")
        .and("tests/shop/a_test.ecko", "test.case(\"a\", fn() 1)");
    let mut client = on_save(project);
    let [old, new] =
        ["", "tests/shop"].map(|name| json!([{ "uri": client.uri(name), "name": name }]));
    client.notify(
        "workspace/didChangeWorkspaceFolders",
        json!({ "event": { "added": new, "removed": old } }),
    );
    for name in ["tests/shop/main.ecko", "tests/shop/a_test.ecko"] {
        client.save(name, &client.project.read(name));
    }
    assert_eq!(client.message(), "ecko test: 1 passed, 0 failed");
    assert!(!client.project.path("tests/shop/ran").exists());
}

#[test]
fn a_lens_runs_a_searched_case() {
    let text = "import std.test
test.property(\"small\", fn(n: Int) test.ok(n < 5))
test.explore(\"either\", fn() test.ok((ai[Bool] \"x\") != null))\n";
    let mut client = Client::new(Project::new().file("a_test.ecko", text));
    client.open("a_test.ecko", text);
    assert_eq!(run_lens(&mut client, "a_test.ecko", 1), "ecko test: 1 passed, 0 failed");
    assert_eq!(run_lens(&mut client, "a_test.ecko", 0), "ecko test: 0 passed, 1 failed");
    let shown = client.latest_diagnostics("a_test.ecko").concat();
    assert!(shown.starts_with("1:") && shown.contains("n = 5"), "{shown}");
}
