//! The report formats.

use regex::Regex;
use serde_json::json;

use crate::project::{PASSES, Project, Run};

const MIXED: &str = r#"print("top")
test.case("passes", fn() print("dropped"))
test.case("skips", fn() test.skip("later"))
test.case("known", fn() test.fail("x"), todo: "soon")
test.group("g", fn() {
test.case("fails", fn() { print("held"); test.eq([1], [2]) })
})
error("boom")"#;

fn mixed(format: &str) -> Run {
    let run = Project::new().and("tests/m.ecko", MIXED).test(&["--format", format]);
    run.exits(1);
    run
}

#[test]
fn short_is_a_line_per_failure() {
    mixed("short").complains("top").prints(
        "
tests/m.ecko:6:42: g > fails - expected [2], got [1]
tests/m.ecko:8:1: (file) - boom
1 file(s), 5 case(s): 1 passed, 2 failed, 2 skipped
",
    );
}

#[test]
fn tap_has_details_in_comments_and_the_plan_last() {
    mixed("tap").prints(
        "
# top
# tests/m.ecko
ok 1 - passes
ok 2 - skips # SKIP later
not ok 3 - known # TODO soon
not ok 4 - g > fails
# expected [2], got [1]
# at tests/m.ecko:6
# - 2
# + 1
# | held
not ok 5 - (file)
# boom
# at tests/m.ecko:8
1..5
",
    );
}

#[test]
fn tap13_has_details_in_yaml() {
    let run = mixed("tap13");
    assert!(run.stdout.starts_with("TAP version 13\n"));
    run.has(
        r#"not ok 4 - g > fails
  ---
  message: "expected [2], got [1]"
  at:
    file: "tests/m.ecko"
    line: 6
  details: "expected [2], got [1]\nat tests/m.ecko:6\n- 2\n+ 1"
  output: "held\n"
  ...
"#,
    );
}

#[test]
fn junit_has_a_suite_per_file_and_one_outcome_per_case() {
    let mut run = mixed("junit");
    run.stdout =
        Regex::new(r#" time="\d+\.\d{3}""#).unwrap().replace_all(&run.stdout, "").into_owned();
    run.prints(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="ecko" tests="5" failures="1" errors="1" skipped="2">
  <testsuite name="tests/m.ecko" tests="5" failures="1" errors="1" skipped="2">
    <testcase classname="tests.m" name="passes" file="tests/m.ecko" line="2"/>
    <testcase classname="tests.m" name="skips" file="tests/m.ecko" line="3"><skipped message="later">later</skipped></testcase>
    <testcase classname="tests.m" name="known" file="tests/m.ecko" line="4"><skipped message="soon">soon</skipped></testcase>
    <testcase classname="tests.m" name="g &gt; fails" file="tests/m.ecko" line="6"><failure message="expected [2], got [1]">expected [2], got [1]
at tests/m.ecko:6
- 2
+ 1</failure><system-out>held
</system-out></testcase>
    <testcase classname="tests.m" name="(file)" file="tests/m.ecko" line="8"><error message="boom">boom
at tests/m.ecko:8</error></testcase>
<system-out>top
</system-out>  </testsuite>
</testsuites>
"#,
    );
}

#[test]
fn junit_names_are_unique() {
    let run = Project::with(r#"for name in ["a", "a", "a (2)"] { test.case(name, fn() null) }"#)
        .test(&["--format=junit"]);
    run.has(r#"name="a" "#).has(r#"name="a (2)" "#).has(r#"name="a (2) (2)" "#);
}

#[test]
fn json_is_an_object_per_event() {
    let run = mixed("json");
    assert!(run.stdout.starts_with("{\"event\":\"start\",\"version\":1}\n"));
    assert_eq!(run.events("file"), [json!({ "event": "file", "file": "tests/m.ecko" })]);
    assert_eq!(run.events("output")[0]["text"], "top\n");
    let cases = run.events("case");
    assert_eq!(
        Vec::from_iter(cases.iter().map(|case| &case["status"])),
        ["passed", "skipped", "todo", "failed", "failed"]
    );
    let expected = json!({
        "file": "tests/m.ecko", "groups": ["g"], "name": "fails", "message": "expected [2], got [1]",
        "line": 6, "diff": "- 2\n+ 1\n", "output": "held\n",
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&cases[3][key], value));
    assert!(cases[3]["duration_ms"].is_number());
    run.has(r#"{"event":"summary","files":1,"cases":5,"passed":1,"failed":2,"skipped":2,"#);
}

#[test]
fn mrf_brackets_suites_hooks_and_assessments() {
    let project = Project::with(
        r#"test.before_all(fn() null); test.after_all(fn() null)
test.group("g", fn() {
test.before_each(fn() null)
test.case("a;]%", fn() test.soft(fn() test.eq(1, 2)), tags: ["t"])
})"#,
    );
    project.test(&["--format", "mrf"]).exits(1).prints(
        r#"
##[begin]
##[begin_run]
##[begin_suite_config;a_test.ecko]
##[end_suite_config]
##[begin_suite;a_test.ecko]
##[begin_suite_setup]
##[end_suite_setup;pass]
##[begin_test_config;a_test.ecko;g > a%3B%5D%25]
##[end_test_config]
##[begin_test;g > a%3B%5D%25]
##[begin_suite_test_setup]
##[end_suite_test_setup]
##[begin_test_setup]
##[end_test_setup]
##[assessment;verify;0;expr:test.eq(1, 2);file:a_test.ecko;line:4;message:expected 2, got 1;diag:lhs="1" rhs="2"]
##[begin_suite_test_teardown]
##[end_suite_test_teardown]
##[end_test;fail,verify_fail]
##[begin_suite_teardown]
##[end_suite_teardown;pass]
##[end_suite;fail]
##[end_run;fail;requested_suites:1;passed_suites:0;failed_suites:1;incomplete_suites:0;requested_tests:1;passed_tests:0;failed_tests:1;incomplete_tests:0]
##[end]
"#,
    );
    mixed("mrf")
        .has(";incomplete,assume_fail]")
        .has(";incomplete,expect_fail]")
        .has(";fail,assert_fail]")
        .lacks("top");
    Project::with(PASSES).test(&["--format", "mrf-compact"]).prints(
        "##[b]##[r]##[sc;a_test.ecko]##[SC]##[s;a_test.ecko]##[t;passes]##[cs]##[CS]##[ct]##[CT]##[T;p]##[S;p]\
         ##[R;p;1;1;0;0;1;1;0;0]##[B]",
    );
}

#[test]
fn github_gets_annotations_and_no_command_from_a_test() {
    let project = Project::with(
        r#"print("::error::forged"); test.case("a, b: c", fn() test.fail("50%\nmore"))"#,
    );
    let on_github = || {
        Run::of(
            project
                .ecko(&["test"])
                .env("GITHUB_ACTIONS", "true")
                .env("GITHUB_WORKSPACE", project.path("..").canonicalize().unwrap()),
        )
    };
    let token = |run: &Run| {
        run.stdout.lines().next().unwrap().strip_prefix("::stop-commands::").unwrap().to_owned()
    };
    let run = on_github();
    let annotation = "::error file=project/a_test.ecko,line=1,title=a%2C b%3A c::50%25%0A> more%0Aat a_test.ecko:1\n";
    assert!(
        run.stdout.ends_with(&format!("1 failed\n::{}::\n{annotation}", token(&run))),
        "{}",
        run.stdout
    );
    assert_ne!(token(&run), token(&on_github()));
}

#[test]
fn reports_go_to_files_beside_the_one_on_stdout() {
    let project = Project::new().and("tests/m.ecko", MIXED);
    assert_eq!(
        project.test(&["--report", "tap:out.tap", "--report=json:out.json"]),
        project.test(&[])
    );
    assert_eq!(project.read("out.tap"), mixed("tap").stdout);
    assert!(project.read("out.json").contains("\"summary\""));
}

#[cfg(target_os = "linux")]
#[test]
fn a_report_that_cannot_be_completed_fails_the_run() {
    Project::with(PASSES)
        .test(&["--report", "junit:/dev/full"])
        .exits(1)
        .complains("cannot write to /dev/full");
}
