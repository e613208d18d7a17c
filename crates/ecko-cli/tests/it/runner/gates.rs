//! `--repeat`, `--min-coverage` and `--timings`.

use std::collections::BTreeSet;

use crate::project::{FAILS, PASSES, Project};

/// Code that gives the number of this run, from 1.
const RUN: &str = r#"fs.append("runs", "x"); let run = fs.size("runs")"#;

#[test]
fn a_case_with_both_outcomes_is_flaky_whichever_comes_last() {
    for bad in 1..=3 {
        let code =
            format!("{RUN}\n{PASSES}\n{FAILS}\ntest.case(\"odd\", fn() test.ok(run != {bad}))");
        let project = Project::with(&code);
        let run = project.test(&["--repeat", "3"]);
        run.exits(1).has("FAIL odd - flaky: failed 1 of 3 runs: ").has("FAIL fails - no\n");
        assert_eq!((run.passed(), &*project.read("runs")), (vec!["passes"], "xxx"));
        assert_eq!(project.test(&["--rerun", "failed", "--list"]).ok().lines().count(), 2);
    }
}

#[test]
fn a_file_that_failed_in_an_earlier_run_fails() {
    let project = Project::with(&format!("{RUN}\nif run == 1 {{ error(\"cold\") }}\n{PASSES}"));
    project.test(&["--repeat", "2"]).exits(1).has("flaky: (file) failed 1 of 2 runs: cold");
    project.test(&["--repeat", "2", "--jobs", "2"]).exits(0).has("1 passed");
    project.test(&["--repeat", "0"]).exits(2);
}

#[test]
fn too_little_coverage_fails() {
    let project = Project::with("import \"m.ecko\"\ntest.case(\"c\", fn() m.f() + m.g())")
        .file("m.ecko", "export fn f() = 1\nexport fn g() = 2\nexport fn h() = 3");
    project.test(&["--min-coverage", "66.6"]).exits(0);
    let run = project.test(&["--min-coverage", "67"]);
    run.exits(1).complains("line coverage is 66.6% (2 of 3), below the 67% that is required");
    project.test(&["--min-coverage", "101"]).exits(2);
}

fn timed(files: &[(&str, f64)]) -> Project {
    let project = Project::new();
    let mut report = "{\"event\":\"start\",\"version\":1}\r\n".to_owned();
    for (name, ms) in files {
        project.script(name, PASSES);
        report += &format!("{{\"event\":\"case\",\"file\":\"{name}\",\"duration_ms\":{ms}}}\r\n");
    }
    project.file("times.json", &format!("\u{feff}{report}"))
}

#[test]
fn timings_put_slow_files_first_and_balance_shards() {
    let project = timed(&[("a_test.ecko", 10.0), ("b_test.ecko", 40.0), ("c_test.ecko", 60.0)]);
    let run = |more: &[&str]| project.test(&[&["--timings", "times.json"], more].concat());
    assert_eq!(run(&[]).files(), ["c_test.ecko", "b_test.ecko", "a_test.ecko"]);
    assert_eq!(run(&["--shard", "1/2"]).files(), ["c_test.ecko"]);
    assert_eq!(run(&["--shard", "2/2"]).files(), ["b_test.ecko", "a_test.ecko"]);
}

#[test]
fn every_file_is_in_one_shard_whatever_the_timings_know() {
    let project = timed(&[("a_test.ecko", 0.0), ("b_test.ecko", 0.0), ("gone_test.ecko", 9.0)]);
    std::fs::rename(project.path("gone_test.ecko"), project.path("new_test.ecko")).unwrap();
    for count in [2, 5] {
        let mut seen = BTreeSet::new();
        for index in 1..=count {
            let run =
                project.test(&["--timings", "times.json", "--shard", &format!("{index}/{count}")]);
            assert!(run.exits(0).files().into_iter().all(|file| seen.insert(file.to_owned())));
        }
        assert_eq!(seen.len(), 3);
    }
}

#[test]
fn timings_come_from_a_json_report_and_nothing_else() {
    let project = Project::with(PASSES).file("other.xml", "<testsuites/>");
    project.test(&["--report", "json:times.json"]).exits(0);
    project.test(&["--timings", "times.json", "--report", "json:times.json"]).exits(0);
    project.test(&["--timings", "gone.json"]).exits(2).complains("cannot read gone.json");
    project.test(&["--timings", "other.xml"]).exits(2).complains("not a report in the json format");
}
