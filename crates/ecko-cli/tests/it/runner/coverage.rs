//! `--coverage`, the `lcov` report and `--trace-lines`.

use std::collections::{BTreeSet, HashSet};

use crate::project::{PASSES, Project, Run};

const SHOP: &str = r#"# Prices.
export fn price(item) {
    if item.free { return 0 }
    let base = match item.size {
        "small" => 1
        "large" => 3
    }
    base * 2
}

export fn refund(item) {
    let paid = price(item)

    -paid
}
"#;

fn shop() -> Project {
    let small =
        r#"test.case("small", fn() test.eq(shop.price({ free: false, size: "small" }), 2))"#;
    Project::new()
        .and("tests/a.ecko", &format!("import \"../shop.ecko\" as shop\n{small}"))
        .and("tests/b.ecko", &format!("import \"../shop.ecko\" as shop\n{small}"))
        .and("shop.ecko", SHOP)
}

#[test]
fn the_table_lists_every_file_that_is_not_a_test() {
    let project = shop()
        .and("tools/alone.ecko", "print(1)")
        .and("broken.ecko", "\nlet = 1")
        .and("idle.ecko", "export fn idle() = 1")
        .and("tests/helper.ecko", "import \"../idle.ecko\" as idle")
        .and("vendor/p/main.ecko", "print(1)");
    project.test(&["--coverage", "--filter", "small"]).exits(0).has(
        "
coverage          lines      branches  missed
broken.ecko          -          -      not counted: syntax error on line 2
idle.ecko           0% 0/1      -      1
shop.ecko          55% 5/9    50% 2/4  6, 11-14; branches on 3, 4
tools/alone.ecko    0% 0/1      -      no test imports it
total              45% 5/11   50% 2/4

2 file(s)",
    );
}

#[test]
fn lcov_counts_the_test_files_that_ran_each_line() {
    let project = shop();
    let serial = project.test(&["--format", "lcov"]);
    serial.exits(0).prints(
        "TN:\nSF:shop.ecko\nFN:2,price\nFN:11,refund\nFNDA:2,price\nFNDA:0,refund\nFNF:2\nFNH:1\n\
         BRDA:3,0,0,0\nBRDA:3,0,1,2\nBRDA:4,1,0,2\nBRDA:4,1,1,0\nBRF:4\nBRH:2\n\
         DA:2,2\nDA:3,2\nDA:4,2\nDA:5,2\nDA:6,0\nDA:8,2\nDA:11,0\nDA:12,0\nDA:14,0\n\
         LF:9\nLH:5\nend_of_record\n",
    );
    project.test(&["--jobs", "2", "--report", "lcov:lcov.info"]).exits(0).lacks("missed");
    assert_eq!(project.read("lcov.info"), serial.stdout);
    match project.command("genhtml", &["--branch-coverage", "-o", "html", "lcov.info"]).output() {
        Ok(output) => _ = Run::from(output).exits(0).has("(5 of 9 lines)").has("(2 of 4 branches)"),
        Err(error) => eprintln!("genhtml did not check the report: {error}"),
    }
}

#[test]
fn the_table_keeps_out_of_other_formats() {
    let run = shop().test(&["--coverage", "--format", "json"]);
    assert_eq!(run.exits(0).complains("55% 5/9").events("case").len(), 2);
}

#[test]
fn the_project_is_found_from_below_and_from_outside() {
    let project = shop();
    Run::of(project.ecko(&["test", "--coverage"]).current_dir(project.path("tests")))
        .has("55% 5/9");
    let mut outside = project.ecko(&["test", "--coverage", "../project/tests/a.ecko"]);
    Run::of(outside.current_dir(project.temp())).has("55% 5/9");
    Project::with(PASSES).test(&["--coverage"]).exits(0).has("the project has only test files");
}

#[test]
fn tasks_workers_and_files_that_end_early_count() {
    let project = Project::with(
        r#"import "m.ecko" as m
        test.case("task", fn() await m.later())
        test.case("workers", fn() pmap(range(0, 64), m.each))
        test.case("exits", m.leave)"#,
    )
    .and(
        "m.ecko",
        "export async fn later() {\n1\n}\n\
         export fn each(n) {\nif n == 63 {\n1\n} else {\n2\n}\n}\n\
         export fn leave() {\nos.exit(0)\n}\n",
    );
    project.test(&["--coverage"]).exits(1).has("m.ecko    100% 8/8  100% 2/2\n");
}

#[test]
fn functions_without_effects_count_like_any_other() {
    let project = Project::with(
        r#"import "m.ecko" as m
        test.case("sums", fn() test.eq(m.total(20), 190))
        test.case("fails early", fn() test.err(fn() m.broken(20)))"#,
    )
    .and(
        "m.ecko",
        "fn own(n) {\nif n == 19 {\nreturn 19\n}\nif n == 99 {\nreturn 0\n}\nn\n}\n\
         fn late(n) = if n == 0 {\n0\n} else {\nn\n}\n\
         export fn total(n) { mut sum = 0; for i in 0..n { sum += own(i) }; sum }\n\
         export fn broken(n) { for i in 0..n { let x = 1 // (19 - i) + late(19 - i) } }\n",
    );
    project.test(&["--coverage"]).exits(0).has("  6, 11; branches on 5, 10\n");
}

/// Writes functions in which each line prints its number and its value as it runs.
struct Writer {
    random: fastrand::Rng,
    lines: Vec<String>,
    /// The lines that print.
    marked: BTreeSet<usize>,
    /// The lines of conditions, and whether each is an `unless`.
    conditions: Vec<(usize, bool)>,
}

impl Writer {
    fn line(&mut self, text: &str) {
        let number = self.lines.len() + 1;
        self.marked.extend(text.contains('@').then_some(number));
        self.lines.push(text.replace('@', &format!("mark({number}, ")));
    }

    fn condition(&mut self, before: &str) {
        let word = ["if", "if not", "unless"][self.random.usize(..3)];
        self.conditions.push((self.lines.len() + 1, word != "if"));
        let limit = self.random.u8(..5);
        self.line(&format!("{before}{word} @n < {limit}) {{"));
    }

    fn block(&mut self, depth: usize, in_loop: bool) {
        for _ in 0..self.random.usize(..4) {
            self.statement(depth, in_loop);
        }
        match self.random.u8(..8) {
            0 | 1 => self.line("return @1)"),
            2 | 3 if in_loop => self.line("@1); continue"),
            4 if in_loop => self.line("@1); break"),
            _ => {}
        }
    }

    fn statement(&mut self, depth: usize, in_loop: bool) {
        let kind = self.random.u8(..if depth == 0 { 3 } else { 10 });
        match kind {
            0 => return self.line("@1)"),
            1 => return self.line("n = @n + 1) % 5"),
            2 => return self.line(&format!("let v{} = @n)", self.lines.len())),
            3..=6 => self.condition(if kind == 6 { "let _ = " } else { "" }),
            7 => self.line("for _ in 0..@n % 3) {"),
            8 => self.line("@1); try {"),
            _ => self.line("match @n) { 1 => null, _ => {"),
        }
        self.block(depth - 1, in_loop || kind == 7);
        match kind {
            5 | 6 => {
                self.line("} else {");
                self.block(depth - 1, in_loop);
            }
            8 => self.line("} finally {"),
            _ => {}
        }
        self.line(if kind == 9 { "} }" } else { "}" });
    }
}

#[test]
fn coverage_agrees_with_what_generated_programs_print() {
    const FUNCTIONS: usize = 60;
    let mut writer = Writer {
        random: fastrand::Rng::with_seed(7),
        lines: vec!["fn mark(line, value) { print(line, value); value }".to_owned()],
        marked: BTreeSet::new(),
        conditions: Vec::new(),
    };
    let mut calls = String::new();
    for function in 0..FUNCTIONS {
        writer.line(&format!("export fn f{function}(given) {{ mut n = given"));
        writer.block(3, false);
        writer.line("}");
        for _ in 0..writer.random.u8(..4) {
            calls += &format!("m.f{function}({})\n", writer.random.u8(..5));
        }
    }
    let project = Project::with(&format!("import \"m.ecko\" as m\n{calls}{PASSES}"))
        .and("m.ecko", &writer.lines.join("\n"));
    let run = project.test(&["--report", "lcov:lcov.info"]);
    assert_eq!(run.exits(0), &project.test(&[]), "probes change no result");

    let printed: HashSet<_> = run.stdout.lines().filter_map(|line| line.split_once(' ')).collect();
    let ran: HashSet<_> = printed.iter().map(|(line, _)| *line).collect();
    let report = project.read("lcov.info");
    assert!(ran.len() > 100 && ran.len() + 100 < writer.marked.len(), "too few of each kind");
    for line in &writer.marked {
        let expected = format!("\nDA:{line},{}\n", u8::from(ran.contains(&*line.to_string())));
        assert!(report.contains(&expected), "{expected} for {}", writer.lines[line - 1]);
    }
    for (line, is_negated) in writer.conditions {
        let ways = report.lines().filter(|it| it.starts_with(&format!("BRDA:{line},")));
        let taken: Vec<_> = ways.map(|way| way.ends_with(",1")).collect();
        let was = |truth: bool| printed.contains(&(&*line.to_string(), &*truth.to_string()));
        assert_eq!(taken, [was(!is_negated), was(is_negated)], "line {line}");
    }
}

#[test]
fn a_failing_case_shows_its_last_lines() {
    let project = Project::with(
        r#"import "shop.ecko" as shop
test.case("passes", fn() shop.price({ free: true }))
test.case("fails", fn() {
    let item = { free: false, size: "large" }
    test.eq(shop.price(item), 5)
})
test.case("spins", fn() {
    mut n = 0
    loop {
        n += 1
        if n == 500 { error("tired") }
    }
})"#,
    )
    .and("shop.ecko", SHOP);
    let run = project.test(&["--trace-lines"]);
    run.exits(1).has(
        r#"
  ok passes
  FAIL fails - expected 5, got 6
      at a_test.ecko:5
      last lines run:
        a_test.ecko:4  let item = { free: false, size: "large" }
        a_test.ecko:5  test.eq(shop.price(item), 5)
        shop.ecko:3    if item.free { return 0 }
        shop.ecko:4    let base = match item.size {
        shop.ecko:6    "large" => 3
        shop.ecko:8    base * 2
  FAIL spins"#,
    );
    assert_eq!(run.stdout.matches("n += 1").count(), 5, "ten lines are kept");
    project.test(&[]).lacks("last lines");
}
