//! Tests of the lexer, the parser and the renderer, through the crate's public functions.

mod cases;
mod limits;
mod reports;

use ecko_syntax::ast::{Expr, ExprKind, StatementKind};
use ecko_syntax::{DEFAULT_MAX_DEPTH, Source, parse};

/// The errors of a program as users see them, or else its tree.
fn outcome(text: &str) -> String {
    let (file, errors) = parse(&Source::new("case.ecko", text), DEFAULT_MAX_DEPTH);
    if errors.is_empty() {
        file.outline()
    } else {
        errors.iter().map(|error| error.render(false)).collect()
    }
}

#[test]
fn lexical_rules() {
    cases::check("lexical", outcome);
}

#[test]
fn grammar() {
    cases::check("grammar", outcome);
}

#[test]
fn syntax_errors() {
    cases::check("errors", outcome);
}

#[test]
fn broken_files_keep_their_tree() {
    cases::check("recovery", |text| {
        let (file, errors) = parse(&Source::new("case.ecko", text), DEFAULT_MAX_DEPTH);
        format!("{} error(s)\n{}", errors.len(), file.outline())
    });
}

#[test]
fn a_file_means_the_same_whatever_its_line_ends() {
    let mut random = fastrand::Rng::with_seed(3);
    for program in ["lexical", "grammar", "errors"].map(cases::programs).concat() {
        let mixed = program.lines().flat_map(|line| {
            [line, ["\r\n", "\r"][usize::from(!line.is_empty() && random.bool())]]
        });
        // A return alone before a blank line's CRLF would read as a file converted twice.
        let mixed = mixed.collect::<String>().replace("\r\r\n", "\n\r\n");
        let uniform = ["\r\n", "\r", "\r\r\n"].map(|end| program.replace('\n', end));
        for saved in uniform.iter().chain([&mixed]) {
            assert_eq!(outcome(&format!("\u{feff}{saved}")), outcome(&program), "on {saved:?}");
        }
    }
}

#[test]
fn unicode_line_ends_are_named_and_hide_no_code() {
    for end in ['\u{85}', '\u{2028}', '\u{2029}'] {
        let named = format!("U+{:04X} is not a line end", end as u32);
        assert!(outcome(&format!("# note{end}print(1)\n")).contains(&named));
        assert!(outcome(&format!("print(1){end}print(2)")).contains(&named));
        assert_eq!(outcome(&format!("1 # note{end}\n")), "1\n");
    }
}

#[test]
fn errors_say_what_kind_they_are() {
    use ecko_syntax::DiagnosticKind::*;
    for (text, kind) in [
        ("fn f() {", UnclosedBracket),
        ("x = \"open", UnclosedText),
        ("x = sql { select", UnclosedText),
        ("1 +", EndsEarly),
        ("1 + )", Syntax),
        ("const x = 1", Syntax),
    ] {
        let (_, errors) = parse(&Source::new("case.ecko", text), DEFAULT_MAX_DEPTH);
        assert_eq!(errors[0].kind, kind, "on {text}");
    }
}

#[test]
fn only_reserved_words_cannot_be_variables() {
    let is_name = |word: &&str| !outcome(&format!("let {word} = 1")).contains("error");
    assert!(!ecko_syntax::RESERVED_WORDS.iter().any(is_name));
    assert!(ecko_syntax::CONTEXTUAL_WORDS.iter().all(is_name));
}

#[test]
fn the_visitor_reaches_every_name_in_its_role() {
    use ecko_syntax::visit::{Role, Visitor};

    struct Names(Vec<String>);
    impl<'a> Visitor<'a> for Names {
        fn name(&mut self, name: &'a ecko_syntax::ast::Name, role: Role<'a>) {
            let role = format!("{role:?}");
            self.0.push(format!("{}:{}", name.text, role.split('(').next().unwrap()));
        }
    }
    let text = r#"
        import m { a as b }
        type T = V { c: m.U = d }
        @requires(e) fn f(g: { h: T }) = match i { V { c: j } => k.l(n: ai[T] o) }
        template p() = "{for q in r}{q}{end}"
        s.t[u] = try { { v: 1 } } catch (w) {}
    "#;
    let (file, _) = parse(&Source::new("case.ecko", text), DEFAULT_MAX_DEPTH);
    let mut names = Names(Vec::new());
    names.block(&file.body);
    assert_eq!(
        names.0.join(" "),
        "a:ItemOf b:Declared T:Declared V:Declared m:Type U:PartOf d:Value c:Declared \
         f:Declared h:Key T:Type g:Declared e:Value i:Value V:Variant c:Key j:Bound k:Value \
         l:FieldOf n:LabelOf T:Type o:Value p:Declared r:Value q:Bound q:Value \
         t:Key u:Value v:Key w:Bound s:Assigned"
    );
}

#[test]
fn mangled_programs_never_panic_and_keep_their_spans_in_order() {
    fn check_spans(expr: &Expr, source: &Source) {
        source.slice(expr.span);
        expr.for_each_child(|child| check_spans(child, source));
    }
    let programs = ["lexical", "grammar", "errors"].map(cases::programs).concat();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..cases::rounds(4000) {
        let text = cases::mangle(&programs, &mut random);
        let outcome = std::panic::catch_unwind(|| {
            let source = Source::new("case.ecko", &text);
            let (file, errors) = parse(&source, 8);
            file.body.for_each_child(|expr| check_spans(expr, &source));
            assert!(errors.iter().all(|error| error.render(false).contains("case.ecko:")));
            assert!(!errors.is_empty() || !file.outline().contains("<invalid>"));
        });
        assert!(outcome.is_ok(), "on {text:?}");
    }
}

#[test]
fn children_come_in_evaluation_order() {
    fn collect(expr: &Expr, names: &mut String) {
        if let ExprKind::Name(name) = &expr.kind {
            *names += &name.text;
        }
        expr.for_each_child(|child| collect(child, names));
    }
    let text = r#"
        root[a] = b(c, k: d) |> e[f..g]
        if h { "{i}" } else { [j, { key: k }, fn() hidden] }
        match l { _ when m => ai n via o }
        try { p } catch { q } finally { for _ in r { while s { return t } } }
        fn named(x = hidden) = hidden
    "#;
    let (file, _) = parse(&Source::new("case.ecko", text), DEFAULT_MAX_DEPTH);
    let mut names = String::new();
    file.body.for_each_child(|expr| collect(expr, &mut names));
    assert_eq!(names, "abcdefghijklmnopqrst");
}

#[test]
fn a_span_takes_in_the_parentheses_of_its_operands() {
    let source = Source::new("case.ecko", "((a + b) * -(c))");
    let (file, _) = parse(&source, DEFAULT_MAX_DEPTH);
    let StatementKind::Expr(product) = &file.body.statements[0].kind else {
        panic!("not an expression")
    };
    assert_eq!(source.slice(product.span), "(a + b) * -(c)");
}

#[test]
fn doc_comments() {
    let text = "#!/usr/bin/env ecko\n## The module.\n\n## Adds.\n# plain\n### example:\n##   add(1)\n\
                export @tool(\"t\")\nfn add(a) = a ## trailing\nlet b = 1\n## Detached.\n\nlet c = 2\n";
    let source = Source::new("case.ecko", text);
    let (file, _) = parse(&source, DEFAULT_MAX_DEPTH);
    let docs: Vec<_> =
        file.body.statements.iter().map(|statement| file.doc(&source, statement)).collect();
    assert_eq!(docs, [Some("Adds.\n# example:\n  add(1)".to_owned()), None, None]);
    assert_eq!(file.module_doc(&source).as_deref(), Some("The module."));

    let source = Source::new("case.ecko", "## Only the function's.\nfn f() = 1\n");
    assert_eq!(parse(&source, DEFAULT_MAX_DEPTH).0.module_doc(&source), None);
}
