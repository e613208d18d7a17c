//! The example host has a `test` command of its own.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

const PRICES: &str = r#"
import std.fs
import std.test
test.case("knows tea", fn() test.eq(price("tea"), 350))
test.case("has only what the host granted", fn() test.eq(test.err(fn() fs.read("x")).kind, "capability"))
test.case("knows coffee", fn() test.eq(price("coffee"), 400))
"#;

fn host(directory: &Path) -> Command {
    // Cargo builds the examples for a test run, in a directory beside this binary's.
    let binary = env::current_exe().unwrap();
    let mut host = Command::new(binary.ancestors().nth(2).unwrap().join("examples/host"));
    host.args(["test", "--format", "short"])
        .current_dir(directory)
        .env("XDG_CACHE_HOME", directory);
    host
}

#[test]
fn a_hosts_functions_are_in_each_test_process() {
    let project = tempfile::tempdir().unwrap();
    // The first file has to be killed, so the second runs in a worker that is started anew.
    let stuck = r#"import std.test
        test.case("stuck", fn() { try { loop {} } finally { sleep(600_000) } }, timeout_ms: 1)"#;
    for (name, code) in [("a_test.ecko", PRICES), ("b_test.ecko", stuck), ("c_test.ecko", PRICES)] {
        fs::write(project.path().join(name), code).unwrap();
    }
    let output = host(project.path()).output().unwrap();

    let report = String::from_utf8(output.stdout).unwrap();
    assert_eq!(report.matches("knows coffee - expected 400, got null").count(), 2, "{report}");
    assert!(report.contains("7 case(s): 4 passed, 3 failed"), "{report}");
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn tests_import_their_project_without_a_grant() {
    let root = tempfile::tempdir().unwrap();
    let importing = |path: &str| {
        format!(
            "import std.test\nimport \"{path}\" {{ tea }}
            test.case(\"tea\", fn() test.eq(tea(), 350))
            test.case(\"no files\", fn() test.eq(test.err(fn() read_file(\"rules.ecko\")).kind, \"capability\"))"
        )
    };
    for (name, text) in [
        ("shop/rules.ecko", "export * from \"lib/tea.ecko\""),
        ("shop/lib/tea.ecko", "export fn tea() = price(\"tea\")"),
        ("shop/key.txt", "hunter2 )"),
        ("shop/tests/good.ecko", &importing("../rules.ecko")),
        ("shop/tests/text.ecko", &importing("../key.txt")),
        ("shop/tests/outside.ecko", &importing("../../other/tea.ecko")),
        ("other/tea.ecko", "export fn tea() = 350"),
        ("empty/none", ""),
    ] {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    for (directory, paths) in
        [("shop", &[][..]), ("shop/tests", &["."]), ("empty", &["../shop/tests"])]
    {
        let output = host(&root.path().join(directory)).args(paths).output().unwrap();
        let report = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(report.contains("2 passed"), "{report}");
        assert_eq!(report.matches("can't import from there").count(), 2, "{report}");
        assert!(!report.contains("hunter2"), "{report}");
    }
}
