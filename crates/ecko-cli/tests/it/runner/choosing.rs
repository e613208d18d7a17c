//! The options that choose cases, and those that show more of them.

use crate::project::{FAILS, PASSES, Project, names_in};

const SHOP: &str = r#"print("top")
test.case("adds", fn() null)
test.group("coupons", fn() {
    test.case("one", fn() null, tags: ["slow"])
    test.case("Adds two", fn() null)
}, tags: ["db"])
test.tags(["net"])
test.case("a.b", fn() null)"#;

#[test]
fn filter_is_a_plain_substring_of_a_name_or_a_groups_name() {
    let project = Project::with(SHOP)
        .and("b_test.ecko", r#"print("noise"); test.case("x", fn() fs.write("ran", ""))"#);
    project
        .test(&["--filter", "adds"])
        .exits(0)
        .prints("top\na_test.ecko\n  ok adds\n1 file(s), 1 case(s): 1 passed, 0 failed\n");
    assert_eq!(project.test(&["--filter", "oup"]).passed(), ["one", "Adds two"]);
    assert_eq!(project.test(&["--filter", "."]).passed(), ["a.b"]);
    assert_eq!(
        project.test(&["--filter", "zzz"]).exits(1).lacks("top").stderr,
        "no test case matches 'zzz'\n"
    );
    assert!(!project.path("ran").exists());
}

#[test]
fn a_file_that_fails_is_reported_whatever_the_filter() {
    let project = Project::with(PASSES).and("b_test.ecko", r#"print("before"); error("boom")"#);
    project.test(&["--filter", "passes"]).exits(1).has("before\nb_test.ecko\n  FAIL (file) - boom");
}

#[test]
fn a_regular_expression_or_tags_choose_cases() {
    let project = Project::with(SHOP);
    let chosen: [(&[&str], &[&str]); 6] = [
        (&["--filter-regex", "(?i)^adds"], &["adds", "Adds two"]),
        (&["--filter-regex", "^coupons$", "--filter", "two"], &["Adds two"]),
        (&["--tags", "db"], &["one", "Adds two"]),
        (&["--tags", "db,!slow"], &["Adds two"]),
        (&["--tags", "slow", "--tags", "net"], &["one", "a.b"]),
        (&["--tags", "!db"], &["adds", "a.b"]),
    ];
    for (arguments, names) in chosen {
        assert_eq!(project.test(arguments).exits(0).passed(), names, "{arguments:?}");
    }
    project.test(&["--tags", "none"]).exits(1).complains("no test case matches tags 'none'");
}

#[test]
fn list_and_count_run_top_level_code_but_no_case_or_hook() {
    let hooked = r#"fn ran() = fs.write("ran", ""); test.before_all(ran); test.after_all(ran); test.case("x", ran)"#;
    let project = Project::with(SHOP).and("b_test.ecko", hooked);
    project.test(&["--list"]).exits(0).complains("top").prints(
        "a_test.ecko: adds\na_test.ecko: coupons > one\na_test.ecko: coupons > Adds two\na_test.ecko: a.b\nb_test.ecko: x\n",
    );
    project.test(&["--count", "--tags", "db"]).exits(0).prints("2\n");
    assert!(!project.path("ran").exists());
    project.script("b_test.ecko", "error(\"boom\")");
    project.test(&["--count"]).exits(1).prints("4\n").complains("b_test.ecko:1:1: (file) - boom");
}

#[test]
fn shards_are_disjoint_and_complete_and_may_be_empty() {
    let names = ["a_test.ecko", "b_test.ecko", "c_test.ecko"];
    let project = names.iter().fold(Project::new(), |project, name| project.and(name, PASSES));
    assert_eq!(project.test(&["--shard", "1/2"]).files(), [names[0], names[2]]);
    assert_eq!(project.test(&["--shard", "2/2"]).files(), [names[1]]);
    project.test(&["--shard", "4/4"]).exits(0);
    Project::new().test(&["--shard", "1/2"]).exits(1);
}

#[test]
fn a_shard_without_cases_passes_only_if_another_has_some() {
    let project = Project::with("let helper = 1").and("b_test.ecko", PASSES);
    project.test(&["--shard", "1/2"]).exits(0).lacks("passes");
    project.test(&["--shard", "3/3", "--filter", "passes"]).exits(0);
    for shard in ["1/3", "2/3", "3/3"] {
        project.test(&["--shard", shard, "--filter", "typo"]).exits(1).complains("no test case");
    }
    Project::with("let helper = 1").test(&["--shard", "1/2"]).exits(1);
}

#[test]
fn fail_fast_starts_nothing_new_but_clears_up() {
    let code = format!("test.after_all(fn() fs.write(\"cleared\", \"\"))\n{FAILS}\n{PASSES}");
    let project = Project::with(&code).and("b_test.ecko", PASSES);
    project.test(&["--fail-fast"]).exits(1).has("1 file(s), 1 case(s)");
    assert!(project.path("cleared").exists());
}

#[test]
fn output_of_passing_cases_can_be_shown_and_saved() {
    let project =
        Project::with(r#"test.case("../a b/é", fn() print("one")); test.case("", fn() null)"#);
    project.script("b_test.ecko", r#"test.case("../a b/é", fn() print("two"))"#);
    project.test(&["--show-output"]).has("  ok ../a b/é\n      output:\n      | one\n");
    project.test(&["--save-output", "logs"]).exits(0).lacks("one");
    assert_eq!(names_in(project.path("logs")), ["1-___a_b_é.log", "2-.log", "3-___a_b_é.log"]);
    assert_eq!(project.read("logs/3-___a_b_é.log"), "two\n");
    project.test(&["--save-output", "logs"]).exits(2);
}

#[test]
fn timing_adds_milliseconds_to_case_lines() {
    let run = Project::with(r#"test.case("a", fn() sleep(30))"#).test(&["--timing"]);
    let milliseconds =
        run.passed()[0].strip_prefix("a (").and_then(|rest| rest.strip_suffix(" ms)"));
    assert!(milliseconds.unwrap().parse::<u64>().unwrap() >= 30);
}
