//! The command line, discovery, and how files are run.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::project::{FAILS, FILE, PASSES, Project, Run, names_in};

fn project_of(files: &[&str]) -> Project {
    files.iter().fold(Project::new(), |project, name| project.and(name, PASSES))
}

#[test]
fn options_and_paths_mix_in_any_order() {
    let project = project_of(&["a_test.ecko", "b_test.ecko", "c_test.ecko"]);
    let run = project.test(&[
        "c_test.ecko",
        "--jobs=2",
        "a_test.ecko",
        "--filter",
        "pass",
        "--no-capture",
    ]);
    assert_eq!(run.exits(0).files(), ["a_test.ecko", "c_test.ecko"]);
    project.test(&["-j", "3"]).exits(0);
}

#[test]
fn a_wrong_call_writes_only_to_stderr_and_runs_nothing() {
    let project = Project::with(r#"fs.write("ran", ""); test.case("a", fn() null)"#);
    let wrong: [&[&str]; 13] = [
        &["--nonsense"],
        &[FILE, "missing"],
        &["--jobs", "0"],
        &["--filter"],
        &["--filter-regex", "("],
        &["--shard", "3/2"],
        &["--tags", "a,,b"],
        &["--format", "xml"],
        &["--report", "junit"],
        &["--report", "junit:missing/report.xml"],
        &["--report", "junit:a_test.ecko"],
        &["--report", "junit:same", "--report", "tap:./same"],
        &["--save-output", "."],
    ];
    for arguments in wrong {
        project.test(arguments).exits(2).prints("").complains("error");
        assert!(!project.path("ran").exists(), "{arguments:?}");
    }
}

#[test]
fn help_and_version_go_to_stdout() {
    let project = Project::new();
    assert_eq!(project.test(&["--help"]).exits(0).has("--jobs").stderr, "");
    project.test(&["--version"]).exits(0).has(env!("CARGO_PKG_VERSION"));
}

#[test]
fn finds_test_files_in_byte_order() {
    let found =
        ["B_test.ecko", "a-b_test.ecko", "a/tests/deep/er.ecko", "a/z_test.ecko", "tests/x.ecko"];
    let left =
        ["src/main.ecko", "tests/notes.txt", "tests.ecko", "mytests/x.ecko", "tests/.draft.ecko"];
    let unentered = ["vendor", "target", "node_modules", ".git", "tests/vendor"];
    let project = project_of(&[&found[..], &left].concat());
    unentered
        .iter()
        .for_each(|directory| project.script(&format!("{directory}/x_test.ecko"), FAILS));
    project.write(".gitignore", "*\n");
    project.write(".ignore", "*\n");
    assert_eq!(project.test(&[]).exits(0).files(), found);
}

#[test]
fn a_large_tree_gives_the_same_files() {
    let project = project_of(&["a/tests/x.ecko", "z/y_test.ecko", "vendor/no_test.ecko"]);
    (0..2000).for_each(|number| project.write(&format!("m{}/{number}.ecko", number % 20), ""));
    assert_eq!(project.test(&[]).exits(0).files(), ["a/tests/x.ecko", "z/y_test.ecko"]);
}

#[test]
fn tests_may_be_the_searched_directory_or_a_part_of_the_typed_path() {
    let project = project_of(&["tests/unit/a.ecko", "src/b.ecko"]);
    assert_eq!(project.test(&["tests"]).files(), ["tests/unit/a.ecko"]);
    assert_eq!(project.test(&["./tests/unit/"]).files(), ["tests/unit/a.ecko"]);
    assert_eq!(
        Run::of(project.ecko(&["test"]).current_dir(project.path("tests"))).files(),
        ["unit/a.ecko"]
    );
    project.test(&["tests/../src"]).exits(1).complains("no test cases found");
}

#[test]
fn what_lies_above_the_searched_directory_does_not_matter() {
    let project =
        project_of(&[".cache/vendor/tests/app/a_test.ecko", ".cache/vendor/tests/app/main.ecko"]);
    let run = Run::of(project.ecko(&["test"]).current_dir(project.path(".cache/vendor/tests/app")));
    assert_eq!(run.files(), ["a_test.ecko"]);
    project.test(&[".cache/vendor"]).exits(0);
}

#[test]
fn a_folder_called_tests_above_the_project_changes_nothing() {
    for marker in ["tests/app/ecko.json", "tests/app/tests/notes.txt"] {
        let project = Project::new().file(marker, "{}").and("tests/app/a_test.ecko", PASSES);
        project.write("tests/app/main.ecko", "error(\"not a test\")");
        project.write("other.ecko", "");
        let app = project.path("tests/app");
        let absolute = app.to_str().unwrap();
        let ways = [(".", app.clone()), (absolute, app.clone()), (absolute, project.temp())];
        for (path, from) in ways.into_iter().chain([("tests/app", project.path(""))]) {
            let run = Run::of(project.ecko(&["test", "--coverage", path]).current_dir(from));
            run.exits(0).has("1 file(s)").has("main.ecko").lacks("other.ecko");
        }
    }
}

#[test]
fn below_the_tests_folder_of_a_project_every_file_is_a_test() {
    let project = project_of(&["tests/unit/a.ecko"]).file("ecko.json", "{}");
    let run = Run::of(project.ecko(&["test"]).current_dir(project.path("tests/unit")));
    assert_eq!(run.files(), ["a.ecko"]);
}

#[test]
fn a_named_file_always_runs_and_each_file_runs_once() {
    let project = project_of(&["vendor/plain.txt", "tests/a_test.ecko"]);
    let run =
        project.test(&["vendor/plain.txt", "tests", ".", "tests/a_test.ecko", "tests/../tests"]);
    run.exits(0).has("2 file(s), 2 case(s)");
}

#[cfg(unix)]
#[test]
fn links_to_directories_are_not_entered_and_links_to_files_are_files() {
    use std::os::unix::fs::symlink;
    let project = project_of(&["tests/a.ecko", "vendor/b_test.ecko", "vendor/c.ecko"]);
    for (target, link) in [
        ("../vendor", "tests/dir.ecko"),
        ("a.ecko", "tests/again.ecko"),
        ("../vendor/c.ecko", "tests/c.ecko"),
    ] {
        symlink(target, project.path(link)).unwrap();
    }
    assert_eq!(project.test(&[]).exits(0).files(), ["tests/a.ecko", "tests/c.ecko"]);
    symlink("gone", project.path("tests/broken.ecko")).unwrap();
    project.test(&[]).exits(1).has("tests/broken.ecko\n  FAIL (file)");
}

#[test]
fn each_file_has_its_own_process_and_the_runners_directory_and_no_stdin() {
    let code = r#"
        import "shared.ecko"
        test.case("is fresh", fn() {
            test.eq(shared.bump(), 1)
            test.eq(os.env("LEAKED"), null)
            os.set_env("LEAKED", "1")
            test.eq(io.read_all(), "")
            fs.append("pids", "{os.pid()}\n")
        })"#;
    let project = Project::new().and("in/a_test.ecko", code).and("in/b_test.ecko", code);
    project.write("in/shared.ecko", "mut n = 0\nexport fn bump() { n += 1; n }");
    let stdin = std::fs::File::open(project.path("in/shared.ecko")).unwrap();
    Run::of(project.ecko(&["test"]).stdin(stdin)).exits(0);
    let pids = project.read("pids");
    assert!(matches!(pids.lines().collect::<Vec<_>>()[..], [a, b] if a != b), "{pids}");
}

#[test]
fn files_do_not_share_random_numbers() {
    let code = "import std.random\nprint(random.int(0, 1_000_000_000_000))";
    let run = Project::new().and("a_test.ecko", code).and("b_test.ecko", code).test(&[]);
    assert!(matches!(run.stdout.lines().collect::<Vec<_>>()[..], [a, b, _] if a != b), "{run:?}");
}

#[test]
fn a_case_runs_when_it_is_declared() {
    let project = Project::with(
        r#"mut log = ["start"]
        test.case("a", fn() { log = push(log, "case") })
        print(log)"#,
    );
    project.test(&[]).exits(0).has("  ok a\n[start, case]\n");
}

#[test]
fn lines_appear_as_they_happen() {
    let project = Project::with(&format!("{PASSES}\nwhile not fs.exists(\"seen\") {{ sleep(5) }}"));
    let mut runner = project.ecko(&["test"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(runner.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.nth(1).unwrap(), "  ok passes");
    project.write("seen", "");
    assert!(runner.wait().unwrap().success());
}

#[test]
fn jobs_run_at_once_and_report_like_a_serial_run() {
    let project = Project::new();
    for number in 0..6 {
        let code = format!(
            r#"print("top of {number}")
            test.case("slow", fn() sleep({}))
            test.group("g", fn() test.case("odd", fn() {{ print("held"); test.eq({number} % 2, 0) }}))"#,
            50 - 10 * number
        );
        project.script(&format!("f{number}_test.ecko"), &code);
    }
    assert_eq!(project.test(&["-j4"]).exits(1), &project.test(&[]));

    let meets = |own, other| {
        format!(
            r#"test.case("meets", fn() {{ fs.write("{own}", ""); while not fs.exists("{other}") {{ sleep(5) }} }})"#
        )
    };
    Project::new()
        .and("a_test.ecko", &meets("a", "b"))
        .and("b_test.ecko", &meets("b", "a"))
        .test(&["-j2"])
        .exits(0);
}

#[test]
fn a_file_without_cases_is_not_counted() {
    let project = Project::with(PASSES).and("tests/helper.ecko", "export fn help() = 1");
    project
        .test(&[])
        .exits(0)
        .prints("a_test.ecko\n  ok passes\n1 file(s), 1 case(s): 1 passed, 0 failed\n");
}

#[test]
fn a_directly_run_file_gives_the_same_report_and_holds_nothing_back() {
    for ending in ["", FAILS, "error(\"late\")", "os.exit(0)", "test.case(\"s\", fn() test.skip())"]
    {
        let project = Project::with(&format!("{PASSES}\n{ending}"));
        assert_eq!(Run::of(&mut project.ecko(&[FILE])), project.test(&[]), "{ending}");
    }
    let project = Project::with(r#"test.case("a", fn() print(os.args()))"#);
    Run::of(&mut project.ecko(&[FILE, "x", "y"])).exits(0).has("[x, y]\n  ok a\n");
    Run::of(&mut project.ecko(&["-e", &format!("import std.test; {FAILS}")]))
        .exits(1)
        .has("FAIL fails - no");
}

#[test]
fn the_mock_is_forced_and_keys_are_taken_away() {
    let project = Project::with(
        r#"test.case("is mocked", fn() {
            for key in ["ECKO_AI_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"] { test.eq(os.env(key), null) }
            test.eq(os.env("ECKO_AI_MOCK"), "1")
            test.eq(test.run(os.env("ECKO"), ["-e", "print(ai \"nested\")"]).lines, ["[AI Mock] nested"])
            os.unset_env("ECKO_AI_MOCK")
            os.set_env("ECKO_AI_API_KEY", "in code")
            test.eq(ai "hello", "[AI Mock] hello")
        })"#,
    );
    // If the gate failed, the request would come here and nowhere else.
    let provider = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    provider.set_nonblocking(true).unwrap();
    for arguments in [&["test"], &[FILE]] {
        let mut command = project.ecko(arguments);
        command.envs(
            ["ECKO_AI_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"].map(|key| (key, "sk-test")),
        );
        command.env("ECKO_AI_BASE_URL", format!("http://{}", provider.local_addr().unwrap()));
        Run::of(command.env("ECKO_AI_CACHE", "replies")).exits(0);
    }
    assert!(provider.accept().is_err());
    assert_eq!(names_in(project.path("")), [FILE]);
}
