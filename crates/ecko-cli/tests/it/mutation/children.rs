//! An `ecko` that a case starts runs the mutant too.

use super::truth::assert_true_verdicts;
use super::{MODULE, project};
use crate::project::{Project, names_in};

const STOPPED: &str = "Killed: stopped for an effect";
const MAIN: &str = "import \"m.ecko\" as m\nprint(m.f(len(os.args())))";

/// A project whose test file imports none of it, and runs `main.ecko` by `command`.
fn started(module: &str, command: &str, expected: &str) -> Project {
    let case = format!(r#"test.case("c", fn() test.eq(test.run({command}).stdout, "{expected}"))"#);
    Project::with(&case).and(MODULE, module).and("main.ecko", MAIN)
}

const DIRECTLY: &str = r#"os.env("ECKO"), ["main.ecko", "a"]"#;

#[test]
fn its_verdicts_are_true_for_the_script_and_its_imports() {
    let module = "export fn f(n) = if n > 5 { 0 } else { n + 2 }\nexport fn unused() = 7";
    let mutated = assert_true_verdicts(&started(module, DIRECTLY, "3\\n"));
    assert!(mutated.verdict(1, "-").starts_with("Killed: expected"));
    assert_eq!(mutated.verdict(1, ">="), "Survived");
    assert_eq!(mutated.verdict(2, "8"), "NoCoverage");
    let mut in_main = mutated.mutants().filter(|(name, _)| *name == "main.ecko").peekable();
    assert!(in_main.peek().is_some() && in_main.all(|(_, mutant)| mutant["status"] == "Killed"));
}

#[test]
fn it_kills_what_a_case_in_the_same_file_lets_through() {
    let tests = format!(
        r#"test.case("checks", fn() test.eq(test.run({DIRECTLY}).lines, ["3"]))
        test.case("only calls", fn() {{ m.f(1) }})"#
    );
    let project = project("export fn f(n) = n + 2", &tests).and("main.ecko", MAIN);
    project.mutate(&[]).run.has(" 0 survived, 0 not reached");
}

#[test]
fn it_can_do_no_more_harm_than_the_case_itself() {
    let module = r#"export fn f(n) {
    if n > 5 { try { fs.remove("keep.txt") } }
    if n > 5 { try { proc.run("rm", ["keep.txt"]) } }
    fs.write("out.txt", if n > 5 { "wrong" } else { "right" })
    n
}"#;
    let project = started(module, DIRECTLY, "1\\n").file("keep.txt", "kept");
    let mutated = project.mutate(&[]);
    assert!([2, 3].iter().all(|line| mutated.verdict(*line, "true").starts_with(STOPPED)));
    assert_eq!(mutated.verdict(4, "true"), "Survived");
    assert_eq!([project.read("keep.txt"), project.read("out.txt")], ["kept", "right"]);
    assert_eq!(names_in(project.temp()), [""; 0]);
}

#[test]
fn a_shell_never_gets_other_output_or_another_status_from_it() {
    let module = r#"export fn f(n) {
    if n > 5 { os.exit(1) }
    if n > 5 { "keep.txt" } else { "" }
}"#;
    for line in ["$ECKO main.ecko a | xargs rm -f", "$ECKO main.ecko a >/dev/null || rm keep.txt"] {
        let project = started(module, &format!(r#""sh", ["-c", "{line}"]"#), "");
        let project = project.file("keep.txt", "kept");
        let mutated = project.mutate(&[]);
        assert!([2, 3].iter().all(|line| mutated.verdict(*line, "true").starts_with(STOPPED)));
        assert_eq!(mutated.verdict(3, ">="), "Survived");
        assert_eq!(project.read("keep.txt"), "kept");
    }
}
