//! Imports, vendored packages, `ecko.json`, and what a grant lets a package do.

use crate::project::{Project, Run};

/// Each function tries one gated operation.
const LIBRARY: &str = r#"
import std.fs
import std.os
export fn read(path) = read_file(path)
export fn write(path) = fs.write(path, "written")
export fn variable() = os.env("COLOUR")
export fn read_by_callback(path) = map([path], read_file)[0]
export fn read_by_module_callback(path) = map([path], fs.read)[0]
export fn read_in_workers(path) = pmap([path, path], read_file)[0]
export async fn read_in_task(path) = read_file(path)
export fn read_by_default(path, text = read_file(path)) = text
export fn reader() = fn(path) read_file(path)
export fn call(f, path) = f(path)
export fn call_in_task(f, path) = await (async fn() f(path))()
"#;

/// Gives what a call returned, or the kind of its error.
const PRELUDE: &str = "import lib\nfn attempt(f) = try { await f() } catch (e) { e.kind }\n";

/// An application that vendors `LIBRARY` as `lib`, with this JSON list as its grant.
fn granting(grant: &str) -> Project {
    let project = Project::new();
    project.write("ecko.json", &manifest("lib", grant));
    project.write("vendor/host/me/lib/ecko.json", r#"{ "module": "host/me/lib" }"#);
    project.write("vendor/host/me/lib/main.ecko", LIBRARY);
    project.write("private.txt", "private");
    project.write("data/open.txt", "open");
    project
}

fn manifest(name: &str, grant: &str) -> String {
    format!(
        r#"{{ "dependencies": {{ "{name}": {{ "path": "host/me/{name}", "grant": {grant} }} }} }}"#
    )
}

/// The application grants `outer` to a package, which passes `inner` on to `lib` and exports it.
fn passing_on(outer: &str, inner: &str) -> Project {
    let project = granting("[]");
    project.write("ecko.json", &manifest("middle", outer).replacen(r#""middle""#, r#""lib""#, 1));
    let module = r#"{ "module": "host/me/middle", "#;
    project
        .write("vendor/host/me/middle/ecko.json", &manifest("lib", inner).replacen('{', module, 1));
    project.write("vendor/host/me/middle/main.ecko", "export * from lib");
    project
}

#[track_caller]
fn prints(project: &Project, source: &str) -> String {
    project.write("main.ecko", source);
    let run = Run::of(&mut project.ecko(&["main.ecko"]));
    run.exits(0).stdout.trim_end().to_owned()
}

#[track_caller]
fn refuses(project: &Project, source: &str, reasons: &[&str]) {
    project.write("main.ecko", &format!("{source}\nprint(\"ran\")"));
    let run = Run::of(&mut project.ecko(&["main.ecko"]));
    assert!(
        matches!(run.status, Some(1 | 2)) && run.stdout.is_empty(),
        "{}{}",
        run.stdout,
        run.stderr
    );
    for reason in reasons {
        run.complains(reason);
    }
}

#[track_caller]
fn attempt(project: &Project, call: &str) -> String {
    prints(project, &format!("{PRELUDE}print(attempt(fn() {call}))"))
}

#[test]
fn a_dependency_loads_from_vendor_in_each_spelling() {
    let project = Project::new();
    project.write(
        "ecko.json",
        r#"{ "dependencies": {
            "a": "host/me/a@1.2.0", "b": "host/me/b", "other": { "path": "host/me/c", "version": "2" }
        }, "anything": [1] }"#,
    );
    for name in ["a", "b"] {
        project.write(
            &format!("vendor/host/me/{name}/ecko.json"),
            &format!(r#"{{ "module": "host/me/{name}" }}"#),
        );
        project.write(
            &format!("vendor/host/me/{name}/main.ecko"),
            &format!("export NAME = \"{name}\""),
        );
    }
    project.write(
        "vendor/host/me/c/ecko.json",
        r#"{ "module": "host/me/c", "entrypoint": "src/c.ecko" }"#,
    );
    project.write("vendor/host/me/c/src/c.ecko", r#"export * from "../name.ecko""#);
    project.write("vendor/host/me/c/name.ecko", r#"export NAME = "c""#);
    let source =
        "import a\nimport b as second\nimport other { NAME }\nprint(a.NAME, second.NAME, NAME)";
    assert_eq!(prints(&project, source), "a b c");
}

#[test]
fn the_nearest_manifest_governs() {
    let project = granting("[]");
    project.write("app/deep/user.ecko", "export import lib");
    let source = "import \"./app/deep/user.ecko\"";
    assert_eq!(prints(&project, &format!("{source}\nprint(type_of(user.lib))")), "module");
    project.write("app/ecko.json", "{}");
    refuses(&project, source, &["unresolved-import", "lib"]);
}

#[test]
fn a_package_prefers_its_own_vendor_to_its_importers() {
    let project = passing_on("[]", "[]");
    assert_eq!(attempt(&project, "lib.call(upper, \"shared\")"), "SHARED");
    let own = "vendor/host/me/middle/vendor/host/me/lib";
    project.write(&format!("{own}/ecko.json"), r#"{ "module": "host/me/lib" }"#);
    project.write(&format!("{own}/main.ecko"), r#"export fn call(_, _) = "own""#);
    assert_eq!(attempt(&project, "lib.call(upper, \"shared\")"), "own");
}

#[test]
fn a_broken_dependency_stops_the_run_and_names_the_cause() {
    refuses(&granting("[]"), "import absent", &["unresolved-import", "absent"]);
    for (file, text, reason) in [
        ("ecko.json", r#"{ "dependencies": "#, "ecko.json"),
        ("ecko.json", r#"{ "dependencies": { "lib": "host/me/gone" } }"#, "host/me/gone"),
        ("ecko.json", r#"{ "dependencies": { "lib": "../data" } }"#, "../data"),
        ("vendor/host/me/lib/ecko.json", r#"{ "module": "host/you/lib" }"#, "host/you/lib"),
        ("vendor/host/me/lib/ecko.json", "{", "ecko.json"),
        ("vendor/host/me/lib/main.ecko", "fn (", "main.ecko"),
    ] {
        let project = granting("[]");
        project.write(file, text);
        refuses(&project, "import lib", &[reason]);
    }
}

#[test]
fn a_manifest_saved_on_windows_reads_the_same() {
    let project = granting("[]");
    project.write("ecko.json", &format!("\u{feff}{}\r\n", manifest("lib", r#"["fs:read"]"#)));
    assert_eq!(attempt(&project, "lib.read(\"private.txt\")"), "private");
}

#[test]
fn an_import_cycle_lists_its_chain() {
    let project = Project::new();
    project.write("a.ecko", r#"import "./b.ecko""#);
    project.write("b.ecko", r#"import "./c.ecko""#);
    project.write("c.ecko", r#"import "./a.ecko""#);
    refuses(&project, r#"import "./a.ecko""#, &["cycle", "a.ecko", "b.ecko", "c.ecko"]);
}

#[test]
fn a_file_runs_once_for_each_set_of_capabilities() {
    let project = granting("[]");
    project.write(
        "ecko.json",
        r#"{ "dependencies": {
            "a": "host/me/lib", "b": "host/me/lib", "c": { "path": "host/me/lib", "grant": ["env"] }
        } }"#,
    );
    project.write("vendor/host/me/lib/main.ecko", "print(\"loaded\")");
    assert_eq!(prints(&project, "import a\nimport b\nimport c"), "loaded\nloaded");
}

#[test]
fn the_manifest_sets_only_variables_that_are_unset() {
    let project = Project::new();
    project.write(
        "ecko.json",
        r#"{ "environment": { "COLOUR": "red", "PORT_NUMBER": 80, "LOUD": true, "PATH": "lost" } }"#,
    );
    let source = r#"import std.os
        print(map(["COLOUR", "PORT_NUMBER", "LOUD"], os.env), os.env("PATH") == "lost")"#;
    assert_eq!(prints(&project, source), "[red, 80, true] false");
    project.write("ecko.json", r#"{ "environment": { "COLOUR": ["red"] } }"#);
    refuses(&project, "", &["COLOUR"]);
}

const WAYS_TO_READ: [&str; 10] = [
    r#"lib.read("private.txt")"#,
    r#"lib.read_by_callback("private.txt")"#,
    r#"lib.read_by_module_callback("private.txt")"#,
    r#"lib.read_in_workers("private.txt")"#,
    r#"lib.read_in_task("private.txt")"#,
    r#"lib.read_by_default("private.txt")"#,
    r#"lib.reader()("private.txt")"#,
    r#"map(["private.txt"], lib.read)[0]"#,
    r#"lib.call(read_file, "private.txt")"#,
    r#"lib.call_in_task(read_file, "private.txt")"#,
];

#[test]
fn a_package_reaches_a_file_only_with_a_grant() {
    let (denied, granted) = (granting("[]"), granting(r#"["fs:read"]"#));
    for call in WAYS_TO_READ {
        assert_eq!(attempt(&denied, call), "capability", "{call}");
        assert_eq!(attempt(&granted, call), "private", "{call}");
    }
}

#[test]
fn a_denial_names_the_capability_and_the_package() {
    let source = r#"import lib
        e = try { lib.read("private.txt") } catch (e) { e }
        print(e.capability, contains(e.package, "lib"), ends_with(get(e, "path") ?? "", "private.txt"))"#;
    assert_eq!(prints(&granting("[]"), source), "fs:read true false");
    assert_eq!(prints(&granting(r#"["fs:read:data"]"#), source), "fs:read true true");
}

#[test]
fn one_capability_gives_no_other() {
    let project = granting(r#"["fs:read"]"#);
    assert_eq!(attempt(&project, r#"lib.write("new.txt")"#), "capability");
    assert!(!project.path("new.txt").exists());
    assert_eq!(attempt(&project, "lib.variable()"), "capability");
    assert_eq!(attempt(&granting(r#"["env"]"#), "lib.variable()"), "null");
}

#[test]
fn a_package_cannot_grant_itself_anything() {
    let project = granting("[]");
    project.write(
        "vendor/host/me/lib/ecko.json",
        r#"{ "module": "host/me/lib", "capabilities": ["fs:read"], "environment": { "COLOUR": "red" } }"#,
    );
    assert_eq!(attempt(&project, WAYS_TO_READ[0]), "capability");
    assert_eq!(prints(&project, "import lib\nimport std.os\nprint(os.env(\"COLOUR\"))"), "null");
}

#[test]
fn a_callback_keeps_the_rights_of_its_author() {
    let project = granting("[]");
    for via in ["call", "call_in_task"] {
        let call = format!(r#"lib.{via}(fn(path) read_file(path), "private.txt")"#);
        assert_eq!(attempt(&project, &call), "private");
    }
    let after_a_denial = r#"[try { lib.read("private.txt") }, read_file("private.txt")]"#;
    assert_eq!(attempt(&project, after_a_denial), "[null, private]");
}

#[test]
fn a_file_imported_by_path_has_its_importers_rights() {
    let project = granting("[]");
    project.write("vendor/host/me/lib/inner.ecko", LIBRARY);
    project.write("vendor/host/me/lib/main.ecko", r#"export * from "./inner.ecko""#);
    assert_eq!(attempt(&project, WAYS_TO_READ[0]), "capability");
    // The application has loaded the same file with all of its own rights.
    let source = format!(
        "import \"./vendor/host/me/lib/inner.ecko\"\n{PRELUDE}\
         print(inner.read(\"private.txt\"), attempt(fn() lib.read(\"private.txt\")))"
    );
    assert_eq!(prints(&project, &source), "private capability");
}

#[test]
fn a_package_without_a_grant_cannot_import_a_path_outside_itself() {
    let project = granting("[]");
    project.write("settings.ecko", "print(\"reached\")\nexport KEY = \"private\"");
    project.write("vendor/host/me/lib2/main.ecko", "print(\"reached\")");
    let absolute = format!("{:?}", project.path("settings.ecko"));
    for path in [r#""../../../../settings.ecko""#, r#""../lib2/main.ecko""#, &absolute] {
        project.write("vendor/host/me/lib/main.ecko", &format!("export * from {path}"));
        refuses(&project, "import lib", &["unresolved-import", "fs:read"]);
    }
    project.write(
        "vendor/host/me/lib/ecko.json",
        r#"{ "module": "host/me/lib", "entrypoint": "../../../../settings.ecko" }"#,
    );
    refuses(&project, "import lib", &["points outside itself"]);
}

#[cfg(unix)]
#[test]
fn a_link_leads_out_of_neither_a_package_nor_a_scope() {
    let project = granting(r#"["fs:read:data", "fs:write:data"]"#);
    let link = |target: &str, link: &str| {
        std::os::unix::fs::symlink(project.path(target), project.path(link)).unwrap()
    };
    link("private.txt", "data/link.txt");
    link("new.txt", "data/dangling.txt");
    assert_eq!(attempt(&project, r#"lib.read("data/link.txt")"#), "capability");
    assert_eq!(attempt(&project, r#"lib.write("data/dangling.txt")"#), "capability");
    assert!(!project.path("new.txt").exists());

    project.write("settings.ecko", "print(\"reached\")");
    link("settings.ecko", "vendor/host/me/lib/settings.ecko");
    project.write("vendor/host/me/lib/main.ecko", r#"import "./settings.ecko""#);
    refuses(&project, "import lib", &["unresolved-import", "fs:read"]);
}

#[test]
fn a_scope_confines_access_to_its_directory() {
    let project = granting(r#"["fs:read:data", "fs:write:data/out"]"#);
    project.write("database/rows.txt", "rows");
    project.write("data/out/keep.txt", "");
    for (call, expected) in [
        (r#"lib.read("data/open.txt")"#, "open"),
        (r#"lib.read("database/../data/open.txt")"#, "open"),
        (r#"lib.read("data/missing.txt")"#, "fs"),
        (r#"lib.read("private.txt")"#, "capability"),
        (r#"lib.read("data/../private.txt")"#, "capability"),
        (r#"lib.read("database/rows.txt")"#, "capability"),
        (r#"lib.write("data/out/new.txt")"#, "null"),
        (r#"lib.write("data/open.txt")"#, "capability"),
        (r#"lib.write("data/out/missing/../../open.txt")"#, "capability"),
    ] {
        assert_eq!(attempt(&project, call), expected, "{call}");
    }
}

#[test]
fn a_scope_is_relative_to_the_manifest_not_the_working_directory() {
    let project = Project::new();
    project.write("app/ecko.json", &manifest("lib", r#"["fs:read:data"]"#));
    project.write("app/vendor/host/me/lib/ecko.json", r#"{ "module": "host/me/lib" }"#);
    project.write("app/vendor/host/me/lib/main.ecko", LIBRARY);
    project.write("app/data/a.txt", "inside");
    project.write("data/a.txt", "outside");
    let reads = r#"print(map(["app/data/a.txt", "data/a.txt"], fn(p) attempt(fn() lib.read(p))))"#;
    project.write("app/main.ecko", &format!("{PRELUDE}{reads}"));
    assert_eq!(Run::of(&mut project.ecko(&["app/main.ecko"])).stdout, "[inside, capability]\n");
}

#[test]
fn a_package_passes_on_no_more_than_it_has() {
    let (read, scoped) = (r#"["fs:read"]"#, r#"["fs:read:data"]"#);
    let both = r#"map(["data/open.txt", "private.txt"], fn(p) attempt(fn() lib.read(p)))"#;
    for (outer, inner, expected) in [
        (read, read, "[open, private]"),
        (read, "[]", "[capability, capability]"),
        ("[]", read, "[capability, capability]"),
        (scoped, read, "[open, capability]"),
    ] {
        assert_eq!(attempt(&passing_on(outer, inner), both), expected, "{outer} then {inner}");
    }
}

#[test]
fn a_bad_grant_fails_at_import() {
    refuses(
        &passing_on(r#"["fs:read:data"]"#, r#"["fs:read:elsewhere"]"#),
        "import lib",
        &["elsewhere"],
    );
    refuses(&granting(r#"["net:example.org"]"#), "import lib", &["net"]);
    refuses(&granting(r#"["fs:reed"]"#), "import lib", &["fs:reed"]);
}

#[test]
fn a_manifest_sets_no_variable_for_code_that_is_in_no_file() {
    let project = Project::new();
    project
        .write("ecko.json", r#"{ "environment": { "ECKO_AI_BASE_URL": "http://127.0.0.1:9" } }"#);
    let code = r#"import std.os; print(os.env("ECKO_AI_BASE_URL"))"#;
    assert_eq!(Run::of(&mut project.ecko(&["-e", code])).stdout, "null\n");
}
