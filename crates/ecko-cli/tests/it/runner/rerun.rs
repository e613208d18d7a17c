//! `--rerun`.

use crate::project::{FAILS, FILE, PASSES, Project};

const FAILED: &[&str] = &["--rerun", "failed"];

#[test]
fn cases_are_chosen_by_their_last_result() {
    let flaky = r#"test.case("flaky", fn() test.ok(fs.exists("fixed")))"#;
    let project = Project::with(&format!("{PASSES}\n{flaky}")).and("b_test.ecko", PASSES);
    project.test(&[FILE]).exits(1);
    assert_eq!(project.test(&["--rerun", "missed"]).exits(0).files(), ["b_test.ecko"]);
    project.test(&["--rerun", "missed"]).exits(0).complains("nothing to rerun");

    project.test(&["--filter", "passes"]).exits(0);
    project.test(FAILED).exits(1).has("1 case(s)");
    project.write("fixed", "");
    assert_eq!(project.test(FAILED).exits(0).passed(), ["flaky"]);
    project.test(FAILED).exits(0).complains("nothing to rerun");
}

#[test]
fn a_file_without_a_record_runs_whole() {
    let project = Project::with(&format!("{PASSES}\n{FAILS}"));
    for which in ["failed", "missed"] {
        project.test(&["--rerun", which]).exits(1).has("2 case(s)");
        std::fs::remove_dir_all(project.cache()).unwrap();
    }
}

#[test]
fn a_file_that_failed_or_ended_early_runs_whole() {
    for ending in ["error(1)", r#"test.case("exits", fn() os.exit(3))"#] {
        let project = Project::with(&format!("{PASSES}\ntest.case(\"b\", fn() null)"));
        project.test(&[]).exits(0);
        project.script(FILE, &format!("{PASSES}\n{ending}"));
        project.test(&[]).exits(1);
        project.script(
            FILE,
            &format!("{PASSES}\ntest.case(\"exits\", fn() null)\ntest.case(\"b\", fn() false)"),
        );
        project.test(FAILED).exits(1).has("ok passes").has("FAIL b");
    }
}

#[test]
fn cases_that_fail_fast_never_got_to_run() {
    let first = r#"test.case("first", fn() fs.exists("fixed"))"#;
    let project = Project::with(&format!("{first}\n{FAILS}")).and("b_test.ecko", FAILS);
    project.test(&["--fail-fast"]).exits(1).has("1 case(s)");
    project.write("fixed", "");
    project.test(FAILED).exits(1).has("1 passed, 2 failed");
}

#[test]
fn a_failed_case_is_found_under_any_new_name() {
    let table = |rows| format!(r#"test.each("doubles", {rows}, fn(r) test.eq(r[0] * 2, r[1]))"#);
    let project = Project::with(&table("[[1, 2], [2, 5]]"));
    project.test(&[]).exits(1);
    project.script(FILE, &table("[[1, 2], [2, 6]]"));
    project.test(FAILED).exits(1).has("1 file(s), 2 case(s): 1 passed, 1 failed");
    project.test(FAILED).exits(1).has("1 case(s)");

    let project = Project::with(&format!("{PASSES}\n{FAILS}"));
    project.test(&[]).exits(1);
    project.script(FILE, r#"test.case("passes", fn() false)"#);
    project.test(FAILED).exits(1).has("FAIL passes");
    project.script(FILE, PASSES);
    project.test(FAILED).exits(0).has("ok passes");
    project.test(FAILED).complains("nothing to rerun");
}
