//! The findings that come from types, interfaces, and what an editor can ask.

use std::fmt::Write;

use ecko_check::{Environment, Interface, Types, resolve};
use ecko_syntax::ast::{Expr, ImportPath};
use ecko_syntax::visit::{Visitor, walk_expr};
use ecko_syntax::{CallParts, DEFAULT_MAX_DEPTH, Severity, Source, parse};
use expect_test::expect;

use crate::world::World;
use crate::{cases, check};

fn errors(text: &str) -> String {
    let mut out = String::new();
    for finding in check(text, true).2.iter().filter(|it| it.severity == Severity::Error) {
        let at = finding.location.as_ref().unwrap();
        let shown = at.text().lines().next().unwrap_or_default();
        writeln!(out, "{} `{shown}` [{}] {}", at.line(), finding.rule.unwrap(), finding.message)
            .unwrap();
        for label in &finding.labels {
            writeln!(out, "    {}: {}", label.location, label.text).unwrap();
        }
        finding.hint.iter().for_each(|hint| writeln!(out, "    hint: {hint}").unwrap());
    }
    out
}

#[test]
fn mistakes_are_found_and_stop_no_run() {
    cases::check("types", |text| {
        assert!(check(text, false).2.is_empty(), "a run would refuse:\n{text}");
        errors(text)
    });
}

#[test]
fn what_may_be_right_is_left_alone() {
    cases::check("sound", |text| {
        assert_eq!(errors(text), "", "in:\n{text}");
        String::new()
    });
}

#[test]
fn a_call_that_stops_a_run_is_reported_once() {
    assert_eq!(check("fn f(a: List<Int>) = a\nf([1, \"x\"])\nf()", true).2.len(), 2);
}

#[test]
fn chains_of_bindings_and_functions_make_no_huge_type() {
    let chain = |link: fn(usize) -> String| (1..5000).map(link).collect::<String>();
    for links in [
        chain(|n| format!("v{n} = [v{0}, v{0}]\n", n - 1)),
        chain(|n| format!("v{n} = {{ a: v{0}, b: v{0} }}\n", n - 1)),
        chain(|n| format!("v{n} = enumerate(v{})\n", n - 1)),
        chain(|n| format!("v{n} = fn() v{}\n", n - 1)),
        chain(|n| format!("async fn v{n}() = v{}()\n", n - 1)),
    ] {
        let text = format!("fn g(x: Int) = x\nv0 = fn() 1\n{links}g(v4999)");
        assert!((1..1000).contains(&errors(&text).len()), "{}", &links[..40]);
    }
}

const FILES: &str = r#"# file money.ecko
export type Money { amount: Decimal, currency: String = "EUR" }
export { env } from std.os
# end
# file lib.ecko
import "money.ecko" { Money }
export * from "money.ecko"
export { Money as Cash } from "money.ecko"
export import std.json
export type Lane = Billing | Outage { since: Int? }
export fn price(item: String, count = 1) -> Money = Money(1m)
export async fn triage(text) = ai[Lane] text
export LIMIT = 10
fn hidden() = 1
# end
"#;

#[test]
fn an_interface_follows_reexports_and_crosses_threads() {
    let (world, _) = World::with_files(FILES);
    let list = |interface: &Interface| {
        let mut out = String::new();
        for (name, export) in interface.iter() {
            let ty = match export.ty() {
                ecko_check::Type::Function(function) => function.to_string(),
                other => other.to_string(),
            };
            let at = export.declared_at.as_ref().map(|at| format!(" at {at}")).unwrap_or_default();
            let definition = export.names_type.as_ref().map(|id| interface.definition(id).unwrap());
            let variants = definition.map(|it| format!(", {} variant(s)", it.variants.len()));
            writeln!(out, "{:?} {name}: {ty}{at}{}", export.kind, variants.unwrap_or_default())
                .unwrap();
        }
        out
    };
    let interface = world.interface(&ImportPath::File("lib.ecko".into())).unwrap().clone();
    expect![[r#"
        Variant Billing: Lane at lib.ecko:5:20
        Type Cash: Money(amount: Decimal, currency?: String) -> Money at money.ecko:1:13, 1 variant(s)
        Variable LIMIT: Int at lib.ecko:8:8
        Type Lane: Any at lib.ecko:5:13, 2 variant(s)
        Type Money: Money(amount: Decimal, currency?: String) -> Money at money.ecko:1:13, 1 variant(s)
        Variant Outage: Outage(since?: Int?) -> Lane at lib.ecko:5:30
        Function env: os.env(name: String) -> String?
        Module json: Module at lib.ecko:4:15
        Function price: price(item: String, count?) -> Money at lib.ecko:6:11
        Function triage: triage(text) -> Lane at lib.ecko:7:17
    "#]].assert_eq(&std::thread::spawn(move || list(&interface)).join().unwrap());
}

#[test]
fn an_editor_learns_fields_and_signatures_in_a_broken_file() {
    struct Callees<'a>(Vec<&'a Expr>);
    impl<'a> Visitor<'a> for Callees<'a> {
        fn expr(&mut self, expr: &'a Expr) {
            self.0.extend(CallParts::of(expr).map(|call| call.callee));
            walk_expr(self, expr);
        }
    }
    let text = "import \"lib.ecko\"\ncost = lib.price(\"tea\")\nprint(cost., take(";
    let (world, _) = World::with_files(FILES);
    let source = Source::new("case.ecko", text);
    let (file, _) = parse(&source, DEFAULT_MAX_DEPTH);
    let types = Types::infer(&source, &file, &resolve(&source, &file, &world, false).0, &world);

    let (_, ty) = types.at(text.rfind("cost").unwrap() as u32).unwrap();
    let fields: Vec<_> =
        types.fields(ty).iter().map(|it| format!("{}: {}", it.name, it.ty)).collect();
    assert_eq!(fields, ["amount: Decimal", "currency: String"]);

    let mut callees = Callees(Vec::new());
    callees.block(&file.body);
    let signatures: Vec<_> =
        callees.0.iter().map(|it| types.signature(it).unwrap().to_string()).collect();
    assert_eq!(
        signatures,
        [
            "price(item: String, count?) -> Money",
            "print(...values)",
            "take(items: Seq, count: Int) -> List"
        ]
    );
}
