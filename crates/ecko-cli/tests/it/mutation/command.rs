//! What is mutated, and what is said of it.

use super::{MODULE, project};
use crate::project::{FAILS, Project, Run, names_in};

const FEES: &str = "export fn fee(age: Int) -> Int {
    if age < 18 { return 0 }
    10
}
export fn unused(n) = n * 2
";
const FEE_TESTS: &str = r#"test.case("a child", fn() test.eq(m.fee(5), 0))
test.case("an adult", fn() test.eq(m.fee(40), 10))"#;

#[test]
fn survivors_have_diffs_and_unreached_lines_stand_apart() {
    project(FEES, FEE_TESTS).test(&["--mutate"]).exits(0).has(
        "
m.ecko:2 survived: boundary
  -     if age < 18 { return 0 }
  +     if age <= 18 { return 0 }

m.ecko:2 survived: literal
  -     if age < 18 { return 0 }
  +     if age < 19 { return 0 }

not reached: m.ecko:5
score: 54%
11 mutants: 6 killed, 2 survived, 3 not reached
",
    );
}

#[test]
fn the_json_says_where_each_mutant_is_and_which_case_killed_it() {
    let tests = r#"test.group("g", fn() test.case("c", fn() test.eq(m.f(3), ["😀", 1])))"#;
    let mutated = project("\u{feff}\r\nexport fn f(n) = [\"😀\", n - 2]\r\n", tests).mutate(&[]);
    let (_, mutant) = mutated.mutants().find(|(_, it)| it["replacement"] == "+").unwrap();
    let at = |column| serde_json::json!({ "line": 2, "column": column });
    assert_eq!(mutant["location"], serde_json::json!({ "start": at(27), "end": at(28) }));
    let case = &mutated.report["testFiles"]["a_test.ecko"]["tests"][0];
    assert_eq!((&mutant["killedBy"][0], case["name"].as_str()), (&case["id"], Some("g > c")));
}

#[test]
fn prompts_tools_and_contracts_are_mutated() {
    let module = r#"@tool("Looks it up")
fn look(id: String) = id
export @ensures(len(result) > 0)
fn ask(document: String) -> String {
    a = ai[String] "Extract from {document}" using [look]
    b = document |> ai "Summarise"
    a + b
}"#;
    let run = project(module, r#"test.case("asks", fn() test.ok(m.ask("text") != ""))"#);
    (run.test(&["--mutate"]).exits(0))
        .has("survived: contract\n  - export @ensures(len(result) > 0)\n  - fn ask(")
        .has("survived: prompt hole\n")
        .has("  +     a = ai[String] \"Extract from \" using [look]\n")
        .has("  +     a = ai[String] \"Extract from {document}\" using []\n")
        .has("  +     b = ai \"Summarise\"\n");
}

#[test]
fn top_level_code_defaults_and_guards_are_mutated() {
    let module = "let LIMIT = 3
export fn size(n, step = 2) = match n {
    x when x > LIMIT => step
    _ => 0
}";
    let tests = r#"test.case("sizes", fn() test.eq([m.size(3), m.size(4)], [0, 2]))"#;
    let mutated = project(module, tests).mutate(&[]);
    for (line, replacement) in [(1, "4"), (2, "3"), (3, "true")] {
        assert!(mutated.verdict(line, replacement).starts_with("Killed"), "{line}");
    }
}

#[test]
fn a_mutant_runs_only_the_cases_that_reach_it() {
    // The second case would take this long for each of the survivors.
    let tests = r#"test.case("quick", fn() test.ok(m.f(1) != null))
test.case("slow", fn() sleep(2000))"#;
    let sum: String = (2..60).map(|term| format!(" + {term}")).collect();
    let (project, began) =
        (project(&format!("export fn f(n) = n{sum}"), tests), std::time::Instant::now());
    project.test(&["--mutate", "-j", "1"]).exits(0).has("1 killed, 116 survived");
    assert!(began.elapsed().as_secs() < 2 * 116);
}

#[test]
fn nothing_is_tried_unless_the_tests_pass() {
    let run = project(FEES, FAILS).test(&["--mutate"]);
    run.exits(1).lacks("mutants").complains("the tests have to pass first");
}

#[test]
fn a_low_score_fails() {
    let project = project(FEES, FEE_TESTS);
    project.test(&["--mutate", "--min-score", "54.5"]).exits(0);
    let run = project.test(&["--mutate", "--min-score", "55%"]);
    run.exits(1).complains("the mutation score is 54.5% (6 of 11), below the 55% that is required");
}

#[test]
fn comments_and_paths_leave_code_out() {
    let marked = FEES.replace("0 }", "0 } # no-mutate: the law says so");
    let project = project(&marked, FEE_TESTS).file("tools/other.ecko", "print(1)");
    project.test(&["--mutate"]).has("6 mutants: 1 killed, 0 survived, 5 not reached");
    project.test(&["--mutate=m.ecko"]).has("4 mutants: 1 killed");
    project.test(&["--mutate=tools"]).has("not reached: tools/other.ecko:1").has("2 mutants");
}

#[test]
fn since_takes_the_lines_that_git_does_not_have() {
    let project = project(FEES, FEE_TESTS);
    let git =
        |line: &str| Run::of(&mut project.command("git", &Vec::from_iter(line.split(' ')))).ok();
    git("init -q");
    git("add .");
    git("-c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit -qm first");
    let since = |revision| project.test(&["--mutate", "--since", revision]);
    since("HEAD").exits(0).has("0 mutants");
    project.write(MODULE, &format!("# Fees.\n{}", FEES.replace("    10", "    5 + 5")));
    project.write("new.ecko", "print(1)");
    since("HEAD").has("6 mutants: 4 killed, 0 survived, 2 not reached");
    since("nowhere").exits(2).complains("git has no revision 'nowhere'");
}

#[test]
fn options_that_cannot_work_are_refused() {
    let project = project(FEES, FEE_TESTS);
    project.test(&["--mutate=gone"]).exits(2).complains("cannot read gone");
    project.test(&["--report", "mutation:m.json"]).exits(2).complains("needs --mutate");
    for wrong in [&["--mutate", "--shard", "1/2"][..], &["--min-score", "5"], &["--since", "x"]] {
        project.test(wrong).exits(2);
    }
}

#[test]
fn snapshots_kill_mutants_and_are_never_written_by_them() {
    let project = project("export fn f() = 1 + 2", r#"test.case("s", fn() test.snapshot(m.f()))"#);
    project.test(&["--update"]).exits(0);
    let stored =
        || project.read(&format!("__snapshots__/{}", names_in(project.path("__snapshots__"))[0]));
    let before = stored();
    project.test(&["--mutate", "--update"]).exits(0).has("4 mutants: 4 killed");
    assert_eq!(stored(), before);
}

#[test]
fn a_mutant_meets_every_file_that_reaches_it_also_through_other_modules() {
    let project = Project::with("import \"outer.ecko\"\ntest.case(\"weak\", fn() outer.g())")
        .and(
            "b_test.ecko",
            "import \"outer.ecko\"\ntest.case(\"strong\", fn() test.eq(outer.g(), 3))",
        )
        .file("outer.ecko", "import \"inner.ecko\" { f }\nexport fn g() = f()")
        .file("inner.ecko", "export fn f() = 1 + 2");
    project.test(&["--mutate"]).has("5 mutants: 5 killed");
}

#[cfg(unix)]
#[test]
fn watching_tries_the_changed_lines_and_then_the_survivors() {
    let project = project(FEES, FEE_TESTS);
    let session = project.start(&["test", "--watch", "--mutate"]);
    session.run().has("11 mutants");
    project.write(MODULE, &FEES.replace("    10", "    5 + 5"));
    session.run().has("4 mutants: 4 killed");
    project.write(MODULE, &FEES.replace("    10", "    5 + 6"));
    session.run().has("1 failed").lacks("mutants");
    project.write(MODULE, &FEES.replace("    10", "    4 + 6"));
    session.run().has("4 mutants: 4 killed");
    let edge = r#"test.case("at 18", fn() test.eq(m.fee(18), 10))"#;
    project.script("edge_test.ecko", &format!("import \"{MODULE}\" as m\n{edge}"));
    session.run().has("10 mutants: 7 killed, 0 survived, 3 not reached");
}
