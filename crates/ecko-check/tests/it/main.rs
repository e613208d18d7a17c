//! Tests of name resolution and of each check, through `resolve`.

// A link to ecko-syntax's, of which a package gets a copy.
mod cases;
mod types;
mod world;

use std::fmt::Write;
use std::sync::Arc;

use ecko_check::{BindingId, Interface, Meaning, Resolution, Types, nearest, resolve};
use ecko_syntax::{DEFAULT_MAX_DEPTH, Diagnostic, Severity, Source, parse};
use world::World;

fn check(text: &str, warnings: bool) -> (Arc<Source>, Resolution, Vec<Diagnostic>) {
    let (world, text) = World::with_files(text);
    let source = Source::new("case.ecko", text);
    let (file, errors) = parse(&source, DEFAULT_MAX_DEPTH);
    assert!(errors.is_empty(), "{}", errors[0].render(false));
    let (resolution, findings) = resolve(&source, &file, &world, warnings);
    (source, resolution, findings)
}

fn report(findings: &[Diagnostic]) -> String {
    findings.iter().map(|finding| finding.render(false)).collect()
}

#[test]
fn errors() {
    cases::check("errors", |text| report(&check(text, false).2));
}

#[test]
fn warnings() {
    cases::check("warnings", |text| report(&check(text, true).2));
}

/// Lists each binding as `name@line`, with how often it is used, then each function's facts.
#[test]
fn scopes() {
    cases::check("scopes", |text| {
        let (source, resolution, findings) = check(text, false);
        let name = |id: BindingId| {
            let binding = resolution.binding(id);
            format!("{}@{}", binding.name, source.line(binding.span.start))
        };
        let mut out = report(&findings);
        for (id, binding) in (0..).map(BindingId).zip(&resolution.bindings) {
            let uses =
                resolution.meanings.iter().filter(|&&meaning| meaning == Meaning::Uses(id)).count();
            let flags = [
                (binding.mutable, " mut"),
                (binding.top_level, " top"),
                (binding.captured, " captured"),
                (resolution.exports.iter().any(|export| export.binding == id), " exported"),
            ];
            let flags: String =
                flags.iter().filter(|(is_set, _)| *is_set).map(|(_, word)| *word).collect();
            writeln!(out, "{}{flags}: {uses} use(s)", name(id)).unwrap();
        }
        let mut functions: Vec<_> = resolution.functions.iter().collect();
        functions.sort_by_key(|(id, _)| **id);
        for (_, facts) in functions {
            let captures: Vec<_> = facts.captures.iter().map(|&id| name(id)).collect();
            let result = facts.result.map(|id| format!(" with {}", name(id))).unwrap_or_default();
            let asks = if facts.asks_model { " asks the model" } else { "" };
            writeln!(out, "fn [{}]{result}{asks}", captures.join(", ")).unwrap();
        }
        out
    });
}

#[test]
fn mangled_programs_never_panic_and_a_thorough_check_keeps_every_error() {
    let programs = ["errors", "warnings", "scopes", "types"].map(cases::programs).concat();
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..cases::rounds(2000) {
        let text = cases::mangle(&programs, &mut random);
        let outcome = std::panic::catch_unwind(|| {
            let (world, text) = World::with_files(&text);
            let source = Source::new("case.ecko", text);
            let (file, _) = parse(&source, DEFAULT_MAX_DEPTH);
            let (fast, errors) = resolve(&source, &file, &world, false);
            let (full, findings) = resolve(&source, &file, &world, true);
            let findings = report(&findings);
            for error in errors {
                assert!(
                    error.severity == Severity::Error && findings.contains(&error.render(false))
                );
            }
            Interface::of(&source, &file, &full, &world);
            Types::infer(&source, &file, &full, &world);
            assert_eq!(fast.meanings, full.meanings);
        });
        assert!(outcome.is_ok(), "on {text:?}");
    }
}

#[test]
fn large_files_are_checked() {
    let count = 30_000;
    let bindings: String = (1..count).map(|n| format!("v{n} = v{}\n", n - 1)).collect();
    let sum: String = (0..count).map(|n| format!(" + v{n}")).collect();
    let arms = " else if v0 % 2 != 0 { 2 }".repeat(count);
    let text = format!("fn f(v0) {{\n{bindings}fn() 0{sum}\nif v0 {{ 1 }}{arms}\n}}");
    let (_, resolution, findings) = check(&text, true);
    assert_eq!(report(&findings), "");
    assert_eq!(resolution.functions.values().map(|facts| facts.captures.len()).max(), Some(count));
}

#[test]
fn suggestions_are_near() {
    let names = ["total", "totals", "hi", "x", "Length"];
    for (word, near) in [
        ("totl", Some("total")),
        ("ottal", Some("total")),
        ("hj", Some("hi")),
        ("lenght", Some("Length")),
        ("y", None),
        ("sum", None),
    ] {
        assert_eq!(nearest(word, names).as_deref(), near, "{word}");
    }
}
