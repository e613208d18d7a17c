//! `ecko check` across files, and its findings held against what runs do.

use std::collections::HashSet;
use std::fmt::Write;

use ecko::{Engine, Severity, Source};

use crate::project::{Project, Run};

const BILLING: &str = "export type Invoice { total: Decimal }
export type Lane = Billing | Outage
export fn read(text: String, strict = false) -> Invoice = Invoice(decimal(text))
";

fn project(main: &str) -> Project {
    Project::new()
        .file("billing.ecko", BILLING)
        .file("main.ecko", &format!("import \"./billing.ecko\"\n{main}"))
}

#[test]
fn a_mistake_across_files_fails_the_check_and_stops_no_run() {
    for (mistake, rule) in [
        ("billing.read()", "arity-mismatch"),
        ("billing.read(\"1\", strikt: true)", "unknown-named-argument"),
        ("billing.read(1)", "type-mismatch"),
        ("billing.read(\"1\").totl", "unknown-field"),
        ("(ai[billing.Lane] \"pick\") == \"Billing\"", "impossible-comparison"),
    ] {
        let project = project(&format!("fn unused() = {mistake}\nprint(\"ran\")"));
        Run::of(&mut project.ecko(&["check"])).exits(1).complains(&format!("error[{rule}]"));
        Run::of(&mut project.ecko(&["main.ecko"])).exits(0).has("ran");
    }
}

#[test]
fn a_match_that_misses_an_imported_variant_fails_a_strict_check() {
    for (more, status) in
        [("", 1), (", Outage when true => 2", 1), (", Outage => 2", 0), (", _ => 2", 0)]
    {
        let code = format!(
            "export fn f(lane: billing.Lane) = match lane {{ billing.Billing => 1{more} }}"
        );
        let run = Run::of(&mut project(&code).ecko(&["check", "--strict"]));
        assert_eq!(run.exits(status).stderr.contains("does not cover `Outage`"), status == 1);
    }
}

#[test]
fn a_wrong_argument_shows_the_call_and_the_parameter() {
    for (call, declaration) in [
        ("billing.read()", "billing.ecko:3:16"),
        ("billing.read(1)", "billing.ecko:3:16"),
        ("billing.Invoice(\"1\")", "billing.ecko:1:23"),
    ] {
        let project = project(call);
        for command in ["check", "main.ecko"] {
            Run::of(&mut project.ecko(&[command]))
                .exits(1)
                .complains("main.ecko:2:")
                .complains(declaration);
        }
    }
}

#[test]
fn an_old_form_gets_a_hint_that_names_the_current_one() {
    for (code, current) in [
        ("[1, 2][2 / 2]", "`//`"),
        ("[1, 2][..2 / 2]", "`//`"),
        ("range(4 / 2)", "`//`"),
        ("0..4 / 2", "`//`"),
        ("\"ab\" * (4 / 2)", "`//`"),
        ("fn half(n) -> Int = n / 2; half(4)", "`//`"),
        ("fn f(n: Int) = n; f(4 / 2)", "`//`"),
        ("import std.string", "std.str)"),
        ("total = 0; total = 1", "`mut total`"),
    ] {
        Run::of(&mut Project::new().ecko(&["-e", code])).exits(1).complains(current);
    }
}

#[test]
fn strict_lets_everyday_code_pass() {
    let code = "last = try { int(\"x\") } catch (e) { 0 }\nfor i in 0..3 { print(last) }";
    Run::of(&mut Project::new().file("main.ecko", code).ecko(&["check", "--strict"])).exits(0);
}

const TYPES: &str = "type Pin { x: Int, note: String? }
type Shape = Dot | Circle { x: Float }
type Other = Dot | Line
";

/// Each annotation, with values at the edges of what it accepts.
const SAMPLES: &[(&str, &[&str])] = &[
    ("Int", &["1", "2"]),
    ("Float", &["1", "1.5"]),
    ("Decimal", &["1", "2.5m"]),
    ("Bool", &["true"]),
    ("String", &["\"x\"", "\"1\""]),
    ("Bytes", &["b\"x\""]),
    ("Int?", &["1", "null"]),
    ("String?", &["\"x\"", "null"]),
    ("List", &["[1, \"x\"]", "[Pin(1)]"]),
    ("List<Int>", &["[1]", "[2, 1]"]),
    ("List<String>", &["[\"x\"]"]),
    ("List<Pin>", &["[Pin(1)]"]),
    ("Map", &["{}", "{ x: 1 }"]),
    ("Map<String, Int>", &["{}", "{ x: 1 }"]),
    ("{ x: Int }", &["{ x: 1, note: 2 }", "Pin(1)", "Circle(1)"]),
    ("{ note: String? }", &["{}", "Pin(1)", "Line"]),
    ("Pin", &["Pin(1)", "Pin(1, \"x\")"]),
    ("Pin?", &["Pin(1)", "null"]),
    ("Shape", &["Circle(1)", "Circle(1.5)"]),
    ("Other", &["Dot", "Line"]),
    ("Fn", &["len"]),
    ("Any", &["0..1", "1", "secret(\"x\")"]),
];

/// Every part of each is evaluated, so one with a sure mistake in it has to raise.
const FORMS: &str = "A | A | A + B | A + B | A - B | A * B | A / B | A // B | A % B | A < B | -A | \
    A ?? b | A.x | A.note | A[B] | A[0] | A[\"x\"] | A[0..1] | [A] | [A, B] | { x: A } | \
    { x: A, note: B } | Pin(A) | Circle(A) | push(A, B) | first(A) | last(A) | sort(A) | reverse(A) | \
    take(A, B) | values(A) | get(A, \"x\") | len(A) | sum(A) | abs(A) | round(A) | upper(A) | A(B) | \
    enumerate(A)[0] | zip(A, B)[0] | map([A], fn(it) it.x) | filter([A], fn(it) it)[0] | \
    (fn() A)() | await (async fn() A)() | { mut m = A; m.x = B; m } | { mut m = A; m += B; m } | \
    { (p, q) = A; q }";

#[test]
fn what_the_checker_refuses_does_go_wrong() {
    let mut random = fastrand::Rng::with_seed(15);
    let forms: Vec<_> = FORMS.split(" | ").collect();
    let (mut code, mut calls) = (TYPES.to_owned(), Vec::new());
    for number in 0..3000 {
        let [(a, a_values), (b, b_values), (result, _)] =
            [(); 3].map(|()| SAMPLES[random.usize(..SAMPLES.len())]);
        let mut form =
            |a: &str, b: &str| random.choice(&forms).unwrap().replace('A', a).replace('B', b);
        let inner = form("a", "b");
        let body = match number % 4 {
            0 => format!("-> {result} = ({inner})"),
            1 => format!("= ({})", form(&format!("({inner})"), "b")),
            2 => format!("= assert(({inner}) == b)"),
            _ => format!("= ({inner})"),
        };
        writeln!(code, "fn f{number}(a: {a}, b: {b}) {body}").unwrap();
        let pairs = a_values.iter().flat_map(|a| b_values.iter().map(move |b| (a, b)));
        calls.push(pairs.map(|(a, b)| format!("[{a}, {b}]")).collect::<Vec<_>>().join(", "));
    }
    let mut engine = Engine::new();
    let findings = engine.check(Source::new("case.ecko", &code), None);
    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error);
    let refused: HashSet<_> = errors.map(|error| error.location.as_ref().unwrap().line()).collect();
    assert!((500..2500).contains(&refused.len()), "{} of 3000 are refused", refused.len());

    let lines: Vec<_> = code.lines().collect();
    for line in refused {
        let number = line - 1 - TYPES.lines().count();
        let script = format!(
            "{TYPES}{}\nany([{}], fn(it) try {{ f{number}(it[0], it[1]); true }} catch {{ false }})",
            lines[line - 1],
            calls[number]
        );
        // A literal that cannot fit is refused before the run.
        let works = engine.eval::<bool>(&script).unwrap_or_else(|error| {
            assert_eq!(error.diagnostics()[0].rule, Some("type-mismatch"), "{error:?}");
            false
        });
        assert!(!works, "refused, but it can succeed:\n{script}");
    }
}
