//! How small failures get, and in how many runs. `ECKO_SEEDS=100` and `--nocapture` give the figures.

use regex::Regex;

use crate::project::{FILE, Project, Run};

/// Each problem, with its smallest failures and the runs that Hypothesis takes to shrink it.
const PROBLEMS: [(&str, &[&str], Option<f64>); 15] = [
    ("binheap", &["[0, 0, 0, 1]"], None),
    ("bound5", &["[-32768, -1]"], Some(137.0)),
    ("calculator", &["(0 / (0 + 0))", "(0 / (0 / 1))"], Some(341.0)),
    ("calculator_by_hand", &["(0 / (0 + 0))", "(0 / (0 / 1))"], None),
    ("coupling", &["[1, 0]"], None),
    ("deletion", &["[[0, 0], 0]"], None),
    ("difference_zero", &["[10, 10]"], None),
    ("difference_small", &["[10, 6]"], None),
    ("difference_one", &["[10, 9]"], None),
    ("distinct", &["[0, 1, -1]", "[0, 1, 2]"], None),
    ("large_union_list", &["[[0, 1, -1, 2, -2]]"], Some(341.0)),
    ("lengthlist", &["[900]"], Some(85.0)),
    ("lengthlist_by_hand", &["[900]"], None),
    ("nestedlists", &["[[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]]"], None),
    ("reverse", &["[0, 1]"], Some(46.0)),
];

#[test]
fn the_shrinking_challenge_ends_at_its_minimums() {
    let project = Project::new().file(FILE, include_str!("shrinking.ecko.txt"));
    let mut command = project.ecko(&["test", "--format", "json", "--timeout", "0"]);
    command.envs(std::env::var("ECKO_SEEDS").map(|seeds| ("ECKO_SEEDS", seeds)));
    let cases = Run::of(&mut command).events("case");
    let shrunk_in = Regex::new(r"shrunk in (\d+) more").unwrap();

    let (mut against_hypothesis, mut short) = (1.0, Vec::new());
    for (name, smallest, hypothesis) in PROBLEMS {
        let own: Vec<_> = cases.iter().filter(|case| case["groups"][0] == name).collect();
        let messages = own.iter().map(|case| case["message"].as_str().unwrap_or("passed"));
        let missed: Vec<_> = messages.filter(|message| !smallest.contains(message)).collect();
        let runs = |story: String| shrunk_in.captures(&story)?[1].parse::<f64>().ok();
        let runs = own.iter().filter_map(|case| runs(case["failures"][0]["story"].to_string()));
        // The run that finds a failure, and the two that repeat it, count too.
        let mean = runs.sum::<f64>() / own.len() as f64 + 3.0;
        println!(
            "{name}: {} of {} in {mean:.0} runs {missed:?}",
            own.len() - missed.len(),
            own.len()
        );
        against_hypothesis *= hypothesis.map_or(1.0, |theirs| mean / theirs);
        let allowed = if name == "binheap" { own.len() * 9 / 10 } else { own.len() / 20 };
        short.extend((own.is_empty() || missed.len() > allowed).then_some(name));
    }
    assert!(short.is_empty(), "{short:?}");
    assert!(against_hypothesis <= 1.0, "{against_hypothesis}");
}

#[test]
fn a_value_of_every_type_shrinks() {
    let cases = [
        ("x: Bool", "x", "true"),
        ("x: Int", "x > 1000", "1001"),
        ("x: Int", "x < -5", "-6"),
        ("x: Float", "x > 1.5", "2.0"),
        ("x: Decimal", "x < 0", "-1m"),
        ("x: String", "len(x) > 2", r#""aaa""#),
        ("x: String", r#"" " in x"#, r#"" ""#),
        ("x: Bytes", "len(x) > 0", r#"b"\x00""#),
        ("x: Int?", "x != null", "0"),
        ("x: Map<String, Bool>", "len(x) > 1", r#"{"": false, a: false}"#),
        ("x: { n: Int, on: Bool }", "x.on", "{n: 0, on: true}"),
        ("x: json", "is_list(x) and len(x) > 0", "[null]"),
        ("x: Chain", "x.next != null", "Chain{next: Chain{next: null}}"),
        ("x: Tree", "x != Leaf", "Fork{left: Leaf, right: Leaf}"),
    ];
    let types =
        "type Chain { next: Chain? }\ntype Tree = Fork { left: Tree, right: Tree } | Leaf\n";
    let code = cases.map(|(parameter, fails, _)| {
        format!("test.property(\"c\", fn({parameter}) not ({fails}))\n")
    });
    let run = Project::with(&format!("{types}{}", code.concat())).test(&["--format", "json"]);
    let first =
        |case: &serde_json::Value| case["failures"][0]["story"][0].as_str().map(str::to_owned);
    let stories: Vec<_> = run.events("case").iter().map(first).collect();
    assert_eq!(stories, cases.map(|(.., value)| Some(format!("x = {value}"))));
}

#[test]
fn shrinking_keeps_to_the_same_failure() {
    let project = Project::with(
        r#"runs = cell(0)
        test.property("p", fn(n: Int) {
            if n > 100 { cell_set(runs, 1); test.fail("large") }
            if cell_get(runs) == 1 and n < 10 { test.fail("small") }
        })"#,
    );
    project.test(&[]).has("FAIL p - large\n").has("n = 101\n");
}

#[test]
fn shrinking_crosses_kinds() {
    let project = Project::with(
        r#"type Lane = Billing | Outage | Spam
        test.property("p", fn(tickets: List<Int>) {
            let spam = cell(0)
            pmap(tickets, fn(_) if (ai[Lane] "Sort it") == Spam { cell_set(spam, cell_get(spam) + 1) })
            test.ok(cell_get(spam) < 2)
        })"#,
    );
    let run = project.test(&[]);
    assert_eq!(run.has("tickets = [0, 0]\n").stdout.matches(r#"answers "Spam""#).count(), 2);
}
