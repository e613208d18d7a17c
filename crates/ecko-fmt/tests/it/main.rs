//! Tests of the formatter, through `format`.

#[path = "../../../ecko-syntax/tests/it/cases.rs"]
mod cases;
mod generate;

use ecko_fmt::format;
use ecko_syntax::{DEFAULT_MAX_DEPTH, Source, parse};

/// The tree and the comments of a program that parses.
fn meaning(text: &str) -> Option<(String, Vec<String>)> {
    let source = Source::new("case.ecko", text);
    let (file, errors) = parse(&source, DEFAULT_MAX_DEPTH);
    let comments = file.comments.iter().map(|&comment| source.slice(comment).to_owned());
    errors.is_empty().then(|| (file.outline(), comments.collect()))
}

/// Formats a program, and checks what must hold of every result.
fn formatted(text: &str) -> String {
    let once = |text: &str| {
        format(&Source::new("case.ecko", text))
            .unwrap_or_else(|errors| panic!("{}on:\n{text}", errors[0].render(false)))
    };
    let result = once(text);
    assert_eq!(meaning(&result), meaning(text), "on:\n{text}");
    let again = once(&result);
    assert!(again == result, "not idempotent on:\n{text}\nfirst:\n{result}\nthen:\n{again}");
    result
}

#[test]
fn style() {
    cases::check("style", formatted);
}

#[test]
fn either_of_two_published_layouts_is_kept() {
    for program in cases::programs("kept") {
        assert_eq!(formatted(&program), program);
    }
}

#[test]
fn comments_around_leading_separators_stay_apart() {
    assert_eq!(formatted(";# a\n;# b\nx"), "# a\n# b\nx\n");
}

#[test]
fn line_ends_that_were_converted_twice_are_one_each() {
    assert_eq!(formatted("x = \"\"\"a\r\r\nb\"\"\"\r\r\n"), "x = \"\"\"a\nb\"\"\"\n");
}

#[test]
fn a_file_with_syntax_errors_is_refused() {
    let errors = format(&Source::new("case.ecko", "f(1 2)\nlet = 3")).unwrap_err();
    assert_eq!(errors.len(), 2);
}

#[test]
fn generated_programs_keep_their_tree_and_comments() {
    let mut random = fastrand::Rng::with_seed(3);
    let rounds = cases::rounds(600);
    let programs = (0..rounds).map(|round| generate::program(1 + 4 * round / rounds, &mut random));
    let checked = programs
        .filter(|text| meaning(text).is_some())
        .inspect(|text| drop(formatted(text)))
        .count();
    assert!(checked > rounds / 2, "only {checked} programs parsed");
}

#[test]
fn mangled_programs_keep_their_tree_and_comments() {
    let others = [
        include_str!("../../../ecko-syntax/tests/cases/lexical.txt"),
        include_str!("../../../ecko-syntax/tests/cases/grammar.txt"),
    ];
    let mut programs = ["style", "kept"].map(cases::programs).concat();
    programs.extend(others.into_iter().flat_map(cases::split).map(|(_, program)| program));
    programs.iter().for_each(|program| drop(formatted(program)));
    let mut random = fastrand::Rng::with_seed(4);
    let rounds = cases::rounds(2000);
    let mangled = (0..rounds).map(|_| cases::mangle(&programs, &mut random));
    let checked = mangled
        .filter(|text| meaning(text).is_some())
        .inspect(|text| drop(formatted(text)))
        .count();
    assert!(checked > rounds / 10, "only {checked} programs parsed");
}

#[test]
fn long_chains_do_not_overflow_the_stack() {
    let count = 10_000;
    for (first, link, lines) in [
        ("a", " + 1", count + 1),
        ("a", " ?? b", count + 1),
        ("a", " |> f", count + 1),
        ("a", ".b()", 1),
        ("if a { 1 }", " else if b { 2 }", 2 * count + 3),
    ] {
        let text =
            format(&Source::new("case.ecko", &format!("{first}{}", link.repeat(count)))).unwrap();
        assert_eq!(text.lines().count(), lines, "{link}");
    }
}
