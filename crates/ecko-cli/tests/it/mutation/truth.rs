//! Each verdict is what plain `ecko test` says of a copy with that change.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use super::{Mutated, project};
use crate::project::Project;

fn copy_of(directory: &Path) -> Project {
    let project = Project::new();
    for entry in ignore::Walk::new(directory).flatten().filter(|entry| entry.path().is_file()) {
        let copy = project.path("").join(entry.path().strip_prefix(directory).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(entry.path(), copy).unwrap();
    }
    project
}

fn examples() -> impl Iterator<Item = PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| path.join("tests").is_dir())
}

/// `text` with the change that the JSON describes.
fn with_mutant(text: &str, mutant: &Value) -> String {
    let offset = |position: &Value| {
        let [line, column] = ["line", "column"].map(|key| position[key].as_u64().unwrap() as usize);
        let start: usize = text.split_inclusive('\n').take(line - 1).map(str::len).sum();
        let before: Vec<_> = text[start..].encode_utf16().take(column - 1).collect();
        start + String::from_utf16(&before).unwrap().len()
    };
    let (start, end) = (offset(&mutant["location"]["start"]), offset(&mutant["location"]["end"]));
    [&text[..start], mutant["replacement"].as_str().unwrap(), &text[end..]].concat()
}

/// The name of the file that a printed diff is for, and its text with that diff.
fn with_diff<'a>(project: &Project, diff: &'a str) -> (&'a str, String) {
    let (name, line) = diff.split_once(" survived").unwrap().0.rsplit_once(':').unwrap();
    let side = |mark| diff.lines().filter_map(|it| it.strip_prefix(mark)).collect::<Vec<_>>();
    let (text, first) = (project.read(name), line.parse::<usize>().unwrap() - 1);
    let mut lines: Vec<_> = text.split('\n').collect();
    let removed: Vec<_> = lines.splice(first..first + side("  - ").len(), side("  + ")).collect();
    assert_eq!(removed, side("  - "));
    (name, lines.join("\n"))
}

#[track_caller]
pub(super) fn assert_true_verdicts(project: &Project) -> Mutated {
    let mutated = project.mutate(&[]);
    let passes = |name: &str, text: &str, timeout: &str| {
        let original = project.read(name);
        project.write(name, text);
        let run = project.test(&["--fail-fast", "--timeout", timeout]);
        project.write(name, &original);
        run.status == Some(0)
    };
    let mut survivors = 0;
    for (name, mutant) in mutated.mutants() {
        let status = mutant["status"].as_str().unwrap();
        if !mutant["statusReason"].as_str().is_some_and(|why| why.starts_with("stopped")) {
            let timeout = if status == "Timeout" { "1000" } else { "60000" };
            let does_pass = passes(name, &with_mutant(&project.read(name), mutant), timeout);
            assert_eq!(does_pass, ["Survived", "NoCoverage"].contains(&status), "{name}: {mutant}");
        }
        survivors += usize::from(status == "Survived");
    }
    let diffs = mutated.run.stdout.split("\n\n").filter(|part| part.contains(" survived: "));
    for diff in diffs.inspect(|_| survivors -= 1) {
        let (name, text) = with_diff(project, diff);
        assert!(passes(name, &text, "60000"), "{diff}");
    }
    assert_eq!(survivors, 0);
    mutated
}

#[test]
fn a_case_may_need_what_an_earlier_one_left() {
    let module = "export fn double(n) = if n > 100 { 0 } else { n * 2 }";
    for (set_up, store, load) in [
        ("mut kept = 0", "kept = 4", "kept"),
        ("let kept = cell(0)", "cell_set(kept, 4)", "cell_get(kept)"),
        (r#"let kept = test.temp_dir() + "/n""#, r#"fs.write(kept, "4")"#, "int(fs.read(kept))"),
    ] {
        let tests = format!(
            "{set_up}\ntest.case(\"stores\", fn() {{ {store} }})
            test.case(\"uses\", fn() test.eq(m.double({load}), 8))"
        );
        assert_eq!(assert_true_verdicts(&project(module, &tests)).verdict(1, "101"), "Survived");
    }
}

#[test]
fn a_case_may_check_what_an_earlier_one_made() {
    let module = "mut total = 0\nexport fn add(n) { total += n }\nexport fn read() = total";
    let tests = r#"test.case("adds", fn() m.add(2))
test.case("reads", fn() test.eq(m.read(), 2))"#;
    assert!(assert_true_verdicts(&project(module, tests)).verdict(2, "-").starts_with("Killed"));
}

#[test]
fn contracts_and_defaults_run_before_the_body_is_reached() {
    let module = "export @requires(n > 0)\nfn f(n = 0) = n\nexport @requires(n > 0)\nfn g(n) = n";
    let tests = r#"test.case("refuses", fn() test.err(fn() m.f(), "precondition"))"#;
    let mutated = assert_true_verdicts(&project(module, tests));
    assert!(mutated.verdict(1, "").starts_with("Killed"));
    assert_eq!(mutated.verdict(3, ""), "NoCoverage");
}

#[test]
fn a_change_that_would_not_load_is_no_mutant_even_if_no_case_reaches_it() {
    // Without the second stage, `upper` is given a list.
    let module = r#"export fn f() = upper(["a"] |> first)"#;
    let mutated = assert_true_verdicts(&project(module, r#"test.case("c", fn() null)"#));
    assert!(mutated.mutants().all(|(_, mutant)| mutant["mutatorName"] != "stage"));
}

#[test]
fn each_example_scores_90_percent() {
    for example in examples() {
        copy_of(&example).mutate(&["--min-score", "90"]);
    }
}

/// `ECKO_PROJECTS` names further directories, as `PATH` does.
#[test]
#[ignore = "runs each suite once for every mutant"]
fn the_verdicts_on_whole_projects_are_true() {
    let others = env::var_os("ECKO_PROJECTS");
    for directory in examples().chain(others.iter().flat_map(env::split_paths)) {
        let report = assert_true_verdicts(&copy_of(&directory)).run.stdout;
        println!("{}: {}", directory.display(), report.lines().last().unwrap());
    }
}
