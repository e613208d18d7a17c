//! Every format tells the same true story, whatever the tests do and whatever they are called.

use regex::Regex;

use crate::project::{Project, Run};

const FORMATS: [&str; 8] =
    ["pretty", "short", "tap", "tap13", "junit", "json", "mrf", "mrf-compact"];

/// The verdicts in a report, as a letter each: `p`assed, `f`ailed or `s`kipped.
fn verdicts(format: &str, report: &str) -> String {
    let pattern = match format {
        "pretty" => r"(?m)^  (?:(?<p>ok )|(?<f>FAIL )|(?<s>SKIP |TODO ))",
        "short" => r"(?m)^(?<f>[^\n:]+:[0-9]+:[0-9]+: )",
        "tap" | "tap13" => {
            r"(?m)^(?:(?<s>(?:not )?ok (?:\\.|[^#\\\n])*# (?:SKIP|TODO))|(?<p>ok )|(?<f>not ok ))"
        }
        "junit" => r"<testcase [^>]*(?:(?<p>/>)|>(?:(?<f><failure|<error)|(?<s><skipped)))",
        "json" => r#"[^\\]"status":"(?:(?<p>passed)|(?<f>failed)|(?<s>skipped|todo))""#,
        "mrf" => r"(?m)^##\[end_test;(?:(?<p>pass)|(?<f>fail)|(?<s>incomplete))",
        _ => r"\]##\[T;(?:(?<p>p)|(?<f>f)|(?<s>i))\]",
    };
    let letter = |found: regex::Captures| {
        ["p", "f", "s"].into_iter().find(|name| found.name(name).is_some())
    };
    Regex::new(pattern).unwrap().captures_iter(report).filter_map(letter).collect()
}

/// Runs the project with every report at once, and compares each with `expected`.
#[track_caller]
fn check(project: &Project, jobs: &str, expected: &str) -> Run {
    let reports = FORMATS.map(|format| format!("--report={format}:{format}.out"));
    let run = Run::of(project.ecko(&["test", "--format=json", "--jobs", jobs]).args(reports));
    run.exits(i32::from(expected.contains('f')));
    for format in FORMATS {
        let report = String::from_utf8_lossy(
            &std::fs::read(project.path(&format!("{format}.out"))).unwrap(),
        )
        .into_owned();
        let expected =
            if format == "short" { expected.replace(['p', 's'], "") } else { expected.to_owned() };
        assert_eq!(verdicts(format, &report), expected, "{format} with {jobs} jobs");
    }
    let summary = &run.events("summary")[0];
    for (key, letter) in [("passed", 'p'), ("failed", 'f'), ("skipped", 's')] {
        assert_eq!(summary[key], expected.matches(letter).count());
    }
    run
}

#[test]
fn random_outcomes_are_reported_exactly() {
    // Each with its verdict, and whether the file ends there.
    let outcomes = [
        ("null", 'p', false),
        (r#"print("not ok 1")"#, 'p', false),
        (r#"test.skip("why")"#, 's', false),
        ("test.eq(1, 2)", 'f', false),
        (r#"error("thrown")"#, 'f', false),
        ("os.exit(0)", 'f', true),
        #[cfg(unix)]
        (r#"{ test.run("sh", ["-c", "kill -KILL {os.pid()}"]); sleep(60_000) }"#, 'f', true),
    ];
    let mut random = fastrand::Rng::with_seed(11);
    for round in 0..6 {
        let choices = if round == 0 { &outcomes[..3] } else { &outcomes[..] };
        let (project, mut expected, mut names) = (Project::new(), String::new(), Vec::new());
        for file in 0..8 {
            let (mut code, mut ended) = (String::new(), false);
            for case in 0..random.usize(..6) {
                let (body, verdict, ends) = choices[random.usize(..choices.len())];
                code += &format!("test.case(\"{file}.{case}\", fn() {body})\n");
                if !ended {
                    expected.push(verdict);
                    names.push(format!("{file}.{case}"));
                }
                ended |= ends;
            }
            project.script(&format!("f{file}_test.ecko"), &code);
        }
        for jobs in ["1", "4"] {
            let cases = check(&project, jobs, &expected).events("case");
            assert_eq!(
                Vec::from_iter(cases.iter().map(|case| case["name"].as_str().unwrap())),
                names
            );
        }
    }
}

#[test]
fn no_text_adds_a_result_or_a_control_character() {
    let project = Project::new();
    project.write("hostile_test.ecko", include_str!("hostile.ecko.txt"));
    check(&project, "1", &"psfs".repeat(18));
    for format in ["tap", "tap13", "junit", "json", "mrf", "short"] {
        let report = project.read(&format!("{format}.out"));
        assert!(
            !format.starts_with("tap")
                || report.lines().all(|line| line.starts_with('#') || line.len() < 30_000)
        );
        assert!(
            !report.contains(|character: char| character.is_control() && character != '\n'),
            "{format}"
        );
    }
}
