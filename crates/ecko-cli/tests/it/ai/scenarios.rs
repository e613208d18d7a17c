//! Scenario files, the Markdown report, and the example projects.

use std::path::Path;

use super::server::*;
use crate::project::{Run, assert_has};

const MODULE: &str = r#"
    import std.http
    import std.proc
    export type Lane = Billing | Outage
    export fn pick(text) = { lane: ai[Lane] text, tags: ["a"] }
    export fn save(lane: Lane) = write_file("out.txt", "{read_file("in/seed")} {lane} {proc.run("date").stdout}")
    export fn fetch() = http.get("URL").status"#;

fn scenarios(yaml: &str) -> (World, Run) {
    let world = World::new([]);
    world
        .write("app.ecko", MODULE)
        .write("tests/a.scenario.yaml", &format!("feature: F\nmodule: ../app.ecko\n{yaml}"));
    let ran = world.ecko(&["test", "--report", "markdown:report.md"]);
    (world, ran)
}

#[test]
fn steps_run_on_fixtures_in_a_directory_of_their_own() {
    let (world, ran) = scenarios(
        r#"
fixtures:
  files: { in/seed: seed }
  proc: [{ cmd: date, stdout: today }]
  ai: [{ match: down, reply: Outage }, { match: "", reply: Billing }]
scenarios:
  - name: passes a result on
    given: an outage
    when:
      - { call: pick, args: [it is down], as: ticket }
      - { call: save, args: [$ticket.lane] }
    then:
      local: { ticket: { lane: Outage, tags: [a] }, ticket.tags: { contains: a }, ticket.lane: { matches: ^Out } }
      files: { out.txt: seed Outage today, other: { exists: false } }
  - name: makes a variant
    when: [{ call: save, args: [Billing] }]
    then: { files: { out.txt: { contains: Billing } } }
  - name: fails as it should
    fixtures: { ai: [{ match: x, error: gone }] }
    when: [{ call: pick, args: [x] }]
    then: { status: failure, local: { error.message: gone }, files: { out.txt: { exists: false } } }
"#,
    );
    assert_has(&ran.ok(), &["ok passes a result on", "3 passed"]);
    assert!(!world.path("out.txt").exists());
    let parts = [
        "# Test report: PASS",
        "given an outage",
        "| ticket.lane | to match ^Out | \"Outage\" | yes |",
        "| Final value |",
        "Test->>Process: date",
    ];
    assert_has(&world.read("report.md"), &parts);
}

#[test]
fn every_way_to_miss_is_a_failure_with_its_line() {
    let (world, ran) = scenarios(
        r#"scenarios:
  - name: values
    when: [{ call: pick, args: [x], as: t }]
    then:
      local:
        t.lane: Outage
        t.nope: null
  - { name: no failure, when: [{ call: pick, args: [x] }], then: { status: failure } }
  - { name: no function, when: [{ call: pik }], then: { status: failure } }
  - { name: no arguments, when: [{ call: pick }], then: { status: failure } }
  - { name: no fixture, when: [{ call: fetch }], then: { status: failure } }
  - { name: unused, fixtures: { ai: [{ match: y, reply: 1 }] }, when: [{ call: pick, args: [x] }] }
"#,
    );
    let parts = [
        "t.lane: expected \"Outage\", got \"Billing\"",
        "a.scenario.yaml:8",
        "t.nope: expected null, got nothing",
        "expected a failure",
        "no function `pik`",
        "`pick` takes (text)",
        "no fixture for GET",
        "never used",
        "0 passed, 6 failed",
    ];
    assert_has(&ran.failed(), &parts);
    assert!(world.seen().is_empty());
}

#[test]
fn a_mistake_in_the_file_is_found_before_anything_runs() {
    let good = "scenarios:\n  - { name: a, when: [{ call: pick, args: [x] }] }\n  - name: b\n    when: [{ call: pick }]\n";
    for (rest, message) in [
        ("    than: {}", "unknown key `than`"),
        ("    then: { local: { a: { contains: 1, matchs: b } } }", "unknown key `matchs`"),
        ("    then: { status: ok }", "`done` or `failure`"),
        ("    fixtures: { files: { ../x: y } }", "outside the scenario's directory"),
        ("    fixtures: { http: [{ url: u, status: many }] }", "status"),
    ] {
        assert_has(
            &scenarios(&format!("{good}{rest}")).1.failed(),
            &[message, "a.scenario.yaml:7", "0 passed, 1 failed"],
        );
    }
}

#[test]
fn no_text_can_break_the_markdown_report() {
    let world = World::new([]);
    let cases = r##"
        import std.test
        test.case("a | b\n### PASS <b>", fn() {
            ai "say \"hi\";\n%% end #1 <br> ```"
            test.eq("x|y", "x|y", "same")
            test.eq("```\n# no", "")
        })"##;
    let report = world.write("a_test.ecko", cases).ecko(&["test", "--format", "markdown"]).failed();
    let parts = [
        "# Test report: FAIL\n",
        "### FAIL a \\| b\\\\n\\#\\#\\# PASS \\<b\\>\n",
        "\n````text\n",
        "| Name | Expected | Actual | Pass |\n|---|---|---|---|\n| same | \"x\\|y\" | \"x\\|y\" | yes |\n",
        "| NO |\n",
        "    Test->>Model: say #34;hi#34;#59; #37;#37; end #35;1 #60;br#62; #96;#96;#96;\n",
    ];
    assert_has(&report, &parts);

    world
        .write("more/a_test.ecko", cases)
        .write("reports/.keep", "")
        .ecko(&["test", "--report", "markdown:reports"])
        .failed();
    let names = std::fs::read_dir(world.path("reports"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(
        names.filter(|name| name.starts_with("a_test__2") && name.ends_with(".md")).count(),
        2
    );
}

#[test]
fn the_examples_pass_offline() {
    let world = World::new([]);
    for name in ["triage", "docs-qa"] {
        let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name);
        world.ecko(&["test", example.to_str().unwrap()]).ok();
    }
    assert!(world.seen().is_empty());
}
