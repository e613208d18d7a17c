//! Files that one worker runs in turn have their imports loaded once, which none can tell.

use std::fs;

use crate::project::{PASSES, Project, eventually};

/// A file that expects `lib.value` to be `expected`, and then does `change`.
fn expects(expected: &str, change: &str) -> String {
    format!(
        r#"import "lib.ecko" as lib
        test.case("sees", fn() test.eq(lib.value, {expected}))
        {change}"#
    )
}

#[track_caller]
fn assert_passes(project: &Project, cases: usize) {
    assert_eq!(project.test(&[]).exits(0).passed().len(), cases);
}

#[test]
fn each_file_runs_an_import_afresh() {
    let project = Project::new().and(
        "lib.ecko",
        r#"import std.random
        print("loading")
        export let calls = cell(0)
        export let token = random.int(0, 1_000_000_000_000)
        mut count = 0
        export fn next() { count += 1; count }"#,
    );
    for file in 0..4 {
        let code = r#"import "lib.ecko" as lib
        test.case("fresh", fn() {
            test.eq([cell_get(lib.calls), lib.next()], [0, 1])
            cell_set(lib.calls, 5)
            test.ok(not fs.exists("{lib.token}"))
            fs.write("{lib.token}", "")
            test.eq(os.env("LEFT"), null)
            os.set_env("LEFT", "over")
        })"#;
        project.script(&format!("f{file}_test.ecko"), code);
    }
    assert_eq!(project.test(&[]).exits(0).stdout.matches("loading").count(), 4);
}

#[test]
fn a_change_is_seen_though_the_size_and_the_time_stay_the_same() {
    let change = r#"test.run("sh", ["-c", "cp -p inner.ecko old; cat new > inner.ecko; touch -r old inner.ecko"], code: 0)"#;
    let project = Project::new()
        .file("inner.ecko", "export let value = 1")
        .file("new", "export let value = 2")
        .file("lib.ecko", "import \"inner.ecko\" as inner\nexport let value = inner.value")
        .and("a_test.ecko", &expects("1", change))
        .and("b_test.ecko", PASSES)
        .and("c_test.ecko", &expects("2", ""))
        .and("d_test.ecko", &expects("2", ""));
    assert_passes(&project, 4);
}

#[test]
fn a_link_that_is_moved_leads_to_the_other_file() {
    let project = Project::new()
        .file("one.ecko", "export let value = 1")
        .file("two.ecko", "export let value = 2")
        .file("lib.ecko", "import \"link.ecko\" as inner\nexport let value = inner.value")
        .and("a_test.ecko", &expects("1", r#"test.run("ln", ["-sf", "two.ecko", "link.ecko"])"#))
        .and("b_test.ecko", &expects("2", ""));
    std::os::unix::fs::symlink("one.ecko", project.path("link.ecko")).unwrap();
    assert_passes(&project, 2);
}

#[test]
fn an_import_that_goes_or_breaks_fails_the_next_file_and_no_later_one() {
    for harm in [r#"fs.remove("lib.ecko")"#, r#"fs.write("lib.ecko", "export let = ")"#] {
        let project = Project::new()
            .file("lib.ecko", "export let value = 1")
            .and("a_test.ecko", &expects("1", harm))
            .and("b_test.ecko", &expects("1", ""))
            .and("c_test.ecko", r#"fs.write("lib.ecko", "export let value = 3")"#)
            .and("d_test.ecko", &expects("3", ""));
        project.test(&[]).exits(1).has("b_test.ecko\n  FAIL (file)").has("2 passed, 1 failed");
    }
}

#[test]
fn each_file_has_the_settings_of_its_own_place() {
    let project = Project::new().and(
        "lib.ecko",
        "import std.defaults\nexport let value = [os.env(\"WHERE\"), get(defaults, \"name\")]",
    );
    for name in ["a", "b"] {
        let manifest = format!(r#"{{ "name": "{name}", "environment": {{ "WHERE": "{name}" }} }}"#);
        project.write(&format!("{name}/ecko.json"), &manifest);
    }
    let files = [
        ("a/x", r#"["a", "a"]"#),
        ("a/y", r#"["a", "a"]"#),
        ("a/z/x", r#"["a", null]"#),
        ("b/x", r#"["b", "b"]"#),
        ("c/x", "[null, null]"),
    ];
    for (file, expected) in files {
        let own = format!(r#"test.ok(ends_with(os.script(), "/{file}_test.ecko"))"#);
        let up = "../".repeat(file.matches('/').count());
        let code = expects(expected, &own).replace("lib.ecko", &format!("{up}lib.ecko"));
        project.script(&format!("{file}_test.ecko"), &code);
    }
    assert_passes(&project, files.len());
}

#[test]
fn a_package_has_only_what_is_granted_at_the_time() {
    let manifest = |grant: &str| {
        format!(
            r#"{{ "dependencies": {{ "reader": {{ "dir": "../reader", "grant": [{grant}] }} }} }}"#
        )
    };
    // The manifest that lists the package is not the one of the test files.
    let project = Project::new()
        .and("reader/main.ecko", r#"export fn read() = fs.read("secret")"#)
        .file("secret", "read")
        .file("app/ecko.json", &manifest(r#""fs:read""#))
        .file("revoked.json", &manifest(""))
        .file(
            "app/use.ecko",
            "import reader\nexport let value = try { reader.read() } catch (e) { e.kind }",
        )
        .file("lib.ecko", "import \"app/use.ecko\" as app\nexport let value = app.value")
        .and("a_test.ecko", &expects("\"read\"", r#"fs.copy("revoked.json", "app/ecko.json")"#))
        .and("b_test.ecko", &expects("\"capability\"", ""));
    assert_passes(&project, 2);
}

#[test]
fn a_scenario_sees_a_change_too() {
    let scenario = |value: usize| {
        format!(
            "module: lib.ecko\nscenarios:\n  - name: sees\n    when: [{{ call: read, as: value }}]\n    then: {{ local: {{ value: {value} }} }}\n"
        )
    };
    let project = Project::new()
        .file("lib.ecko", "export fn read() = 1")
        .file("tests/a.scenario.yaml", &scenario(1).replace("lib", "../lib"))
        .and("tests/b_test.ecko", r#"fs.write("lib.ecko", "export fn read() = 2")"#)
        .file("tests/c.scenario.yaml", &scenario(2).replace("lib", "../lib"));
    assert_passes(&project, 2);
}

#[test]
fn a_change_is_seen_in_an_import_that_only_later_files_share() {
    let project = Project::with(PASSES).file("lib.ecko", "\u{feff}export let value = 1\r\n");
    for file in ["b", "c", "d"] {
        project.script(&format!("{file}_test.ecko"), &expects("1", ""));
    }
    project.script("e_test.ecko", &expects("1", r#"fs.write("lib.ecko", "export let value = 2")"#));
    assert_passes(&project.and("f_test.ecko", &expects("2", "")), 6);
}

#[test]
fn what_is_loaded_ahead_of_its_files_neither_runs_nor_goes_stale() {
    let project = Project::new();
    for module in 0..6 {
        let code = format!("print(\"loading {module}\")\nexport let value = {module}");
        project.write(&format!("m{module}.ecko"), &code);
        for name in ["a", "b"] {
            let code = format!(
                "import std.test\nimport \"m{module}.ecko\" as it\ntest.case(\"c\", fn() test.eq(it.value, {module}))"
            );
            project.write(&format!("f{module}{name}_test.ecko"), &code);
        }
    }
    project.script("f4c_test.ecko", r#"fs.write("m5.ecko", "export let value = 50")"#);
    let run = project.test(&[]);
    run.exits(1).has("10 passed, 2 failed").has("expected 5, got 50").lacks("loading 5");
    assert_eq!(run.stdout.matches("loading 4").count(), 2);
}

#[test]
fn messages_spell_an_import_as_their_own_file_does() {
    let project = Project::new().file("lib.ecko", "export fn fail() = error(\"no\")");
    std::os::unix::fs::symlink("lib.ecko", project.path("link.ecko")).unwrap();
    for name in ["lib", "link"] {
        let code = format!("import \"{name}.ecko\" as it; test.case(\"c\", fn() it.fail())");
        project.script(&format!("{name}_test.ecko"), &code);
    }
    project.test(&[]).exits(1).has("raised at lib.ecko:1").has("raised at link.ecko:1");
}

#[test]
fn files_that_share_little_all_run() {
    let project = Project::new();
    for file in 0..40 {
        let padding = "# Only the size of this text matters.\n".repeat(600);
        project
            .write(&format!("{file:02}/lib.ecko"), &format!("{padding}export let value = {file}"));
        for name in ["a", "b"] {
            project.script(&format!("{file:02}/{name}_test.ecko"), &expects(&file.to_string(), ""));
        }
    }
    assert_passes(&project, 80);
}

#[cfg(target_os = "linux")]
#[test]
fn the_death_of_a_parent_fails_one_file_and_leaves_nothing_running() {
    let project = Project::with(
        r#"test.case("orphaned", fn() {
            fs.write("pid", "{proc.pid(proc.spawn("sleep", ["600"]))}")
            test.run("sh", ["-c", "kill -KILL $(ps -o ppid= -p {os.pid()})"])
            sleep(60_000)
        })"#,
    )
    .and("b_test.ecko", PASSES);
    project
        .test(&[])
        .exits(1)
        .has("FAIL orphaned - the process was killed by SIGKILL")
        .has("ok passes");
    let process = format!("/proc/{}", project.read("pid"));
    eventually("the program ends", || !fs::exists(&process).unwrap());
}

#[test]
fn a_constant_is_unset_until_its_declaration_has_run() {
    let too_early = r#"test.case("early", fn() test.err(read, "before its declaration has run"))"#;
    let project = Project::new()
        .file("lib.ecko", "export let value = 1\nexport fn read() = value")
        .and("a_test.ecko", &expects("1", "test.eq(lib.read(), 1)"))
        .and("b_test.ecko", &format!("fn read() = LATE\n{too_early}\nlet LATE = 1"))
        .and(
            "c_test.ecko",
            &format!("fn read() = lib.read()\n{too_early}\nimport \"lib.ecko\" as lib"),
        )
        .and("d_test.ecko", &expects("1", ""));
    assert_passes(&project, 4);
}

#[test]
fn a_file_finds_none_of_the_variables_or_types_of_the_one_before() {
    let project = Project::new();
    for file in 0..6 {
        let code = format!(
            r#"let OWN = {file}
            type Kind = Only{file} {{ n: Int }}
            fn late() = LATE
            test.case("own", fn() {{
                test.eq(Only{file}(OWN).n, {file})
                test.eq(ai[Kind] "any", Only{file}((ai[Kind] "any").n))
                test.err(late, "before its declaration has run")
            }})
            let LATE = {file}"#
        );
        project.script(&format!("f{file}_test.ecko"), &code);
    }
    assert_passes(&project, 6);
}

#[test]
fn a_constant_below_a_return_stays_unset() {
    let reads = r#"import "lib.ecko" as lib
        test.case("unset", fn() test.err(fn() lib.LIMIT, "before its declaration has run"))"#;
    let project = Project::with(reads)
        .and("b_test.ecko", reads)
        .file("lib.ecko", "let mode = if false { 1 } else { return }\nexport let LIMIT = 2");
    assert_passes(&project, 2);
}
