//! The mistakes of a first day, and the hints that they get.

use crate::project::{FILE, Project, Run};

#[test]
fn a_wrong_command_names_the_right_one() {
    let project = Project::new().and("src/shop.ecko", "print(1)");
    for (line, hint) in [
        ("tset", "did you mean `ecko test`?"),
        ("lint", "did you mean `ecko check`?"),
        ("src/shop", "did you mean `ecko src/shop.ecko`?"),
        ("src", "`ecko test src`"),
        ("run src/shop.ecko", "`ecko FILE`"),
        ("add heap", "`ecko get`"),
        ("--trace test", "`ecko test` comes first, and has options of its own"),
        ("test --record", "`ecko --record FILE`"),
        ("check -", "name a file"),
        ("frobnicate", "`ecko --help`"),
        ("gone.ecko", "can't read gone.ecko"),
        ("check gone", "can't read gone: "),
    ] {
        let arguments: Vec<_> = line.split(' ').collect();
        Run::of(&mut project.ecko(&arguments)).exits(2).complains(hint);
    }
}

#[test]
fn a_script_may_have_any_name() {
    let project = Project::new().and("run", "print(7)");
    Run::of(&mut project.ecko(&["run"])).exits(0).has("7");
}

#[test]
fn habits_from_other_languages_get_a_hint() {
    let project = Project::new();
    for (code, hint) in [
        ("if 1 > 0:\n    print(1)", "a block goes in braces"),
        ("for (let i = 0; i < 3; i += 1) {}", "`for i in 0..n"),
        ("for (x of [1]) {}", "`for item in items"),
        ("print(1) // a note", "a comment starts with `#`"),
        ("print(f\"a\")", "leave out the `f`"),
        ("println!(\"a\")", "no macros"),
        ("print(true ? 1 : 2)", "`if test { a } else { b }`"),
        ("print(1 if true else 2)", "`if test { a } else { b }`"),
        ("print(map([1], x => x))", "`fn(x) x + 1`"),
        ("f = lambda x: x", "`fn(x) x + 1`"),
        ("print([x for x in [1]])", "no comprehensions"),
        ("print([...[1], 2])", "`a + b`"),
        ("print(1 not in [1])", "`not item in collection`"),
        ("print(1 is null)", "`==`"),
        ("print({}?.a)", "`get(value"),
        ("print({ 1: 2 })", "keys are strings"),
        ("print(\"{\"a\": 1}\")", "raw string"),
        ("try { 1 } except { 2 }", "`catch (e)`"),
        ("struct A { x: Int }", "`type Name {"),
        ("import std::fs", "`std.fs`"),
        ("import { a } from \"./a.ecko\"", "the module comes first"),
        ("import json", "`import std.json`"),
        ("import shop", "`import \"./shop.ecko\"`"),
        ("import \"./shop\"", "`import \"./shop.ecko\"`"),
        ("json.encode(1)", "add `import std.json`"),
        ("test.case(\"a\", fn() 1)", "add `import std.test`"),
        ("import std.json; json.loads(\"1\")", "it has decode, encode, read, write"),
        ("import std.test; test.equal(1, 1)", "did you mean `eq`?"),
        ("console.log(1)", "`print(value)`"),
        ("str(1)", "`string(value)`"),
        ("[1].append(2)", "no methods; write `items = push(items, x)`"),
        ("\"a\".upper()", "in place of `value.upper(..)`"),
        ("x = 1.5; print(\"{x:.2f}\")", "`fmt.fixed(x, 2)`"),
        ("x = 10 // note", "start it with `#`"),
        ("a, b = 1, 2", "`(a, b) = [1, 2]`"),
        ("x = 5; print(1 < x < 10)", "do not chain"),
        ("fn f(x: int) = x; f(1)", "there is no type `int`: write `Int`"),
        ("ai<Int> \"a\"", "square brackets"),
        ("ai[List[Int]] \"a\"", "`List<T>`"),
        ("ai[str] \"a\"", "did you mean `String`?"),
        ("ai[Gone] \"a\"", "no type named `Gone`"),
    ] {
        Run::of(&mut project.ecko(&["-e", code])).exits(1).complains(hint);
    }
}

#[test]
fn dropping_an_updated_collection_is_a_warning() {
    let check = |code| Run::of(&mut Project::with(code).ecko(&["check", "--strict"]));
    for code in [
        "mut xs = []; push(xs, 1); print(xs)",
        "mut xs = []; for n in 0..3 { push(xs, n) }; print(xs)",
        "mut xs = []; for n in 0..3 { if n > 0 { xs |> push(n) } }; print(xs)",
        "mut xs = []; while len(xs) > 0 { pop(xs) }",
    ] {
        check(code).exits(1).complains("warning[unused-result]").complains("`xs = ");
    }
    check("fn grown(xs) { push(xs, 1) }; print(if true { sort(grown([])) })").exits(0);
}

#[test]
fn an_exported_function_may_have_the_name_of_a_builtin() {
    let check = |code| Run::of(&mut Project::with(code).ecko(&["check", "--strict"]));
    check("export fn push(heap) = heap; print(push(1))").exits(0);
    check("fn push(heap) = heap; print(push(1))").exits(1).complains("shadows-builtin");
}

#[test]
fn a_case_that_only_compares_is_a_warning() {
    let project = Project::with(r#"test.case("adds", fn() 1 + 1 == 3)"#);
    Run::of(&mut project.ecko(&["check", "--strict"])).exits(1).complains("`test.eq`");
}

#[test]
fn a_default_after_or_is_a_warning() {
    let check = |code| Run::of(&mut Project::with(code).ecko(&["check", "--strict"]));
    check(r#"fn greet(name) = name or "stranger""#).exits(1).complains("`??`");
    check("fn is_known(name) = name or false").exits(0);
}

#[test]
fn a_forgotten_await_is_found() {
    const SPAM: &str = "export async fn is_spam(text) = false\n";
    for code in [
        "if is_spam(1) { print(1) }",
        "while not (1 |> is_spam) {}",
        "print(is_spam(1) == true)",
        "print(filter([1], fn(n) { is_spam(n) }))",
        "assert(is_spam(1))",
        r#"print(ai "Is {is_spam(1)} right?")"#,
        "match 1 { n when is_spam(n) => 1, _ => 2 }",
    ] {
        let near = Project::with(&format!("{SPAM}{code}"));
        Run::of(&mut near.ecko(&[FILE])).exits(1).complains("error[missing-await]");
        let far = Project::with(&format!("import \"./spam.ecko\" {{ is_spam }}\n{code}"));
        let far = far.and("spam.ecko", SPAM);
        Run::of(&mut far.ecko(&["check"])).exits(1).complains("error[missing-await]");
    }
    let fine =
        "task = is_spam(1); if task and not await is_spam(2) { print(map([1], fn(n) is_spam(n))) }";
    Run::of(&mut Project::with(&format!("{SPAM}{fine}")).ecko(&["check", "--strict"])).exits(0);
}

#[test]
fn a_check_that_could_not_fail_its_case_fails_the_run() {
    for (body, problem) in [
        ("for n in [1] { n == 99 }", "cannot fail the test"),
        ("1 > 2; true", "cannot fail the test"),
        (r#"test.stub_ai("p", fn(call) assert(call.prompt == "q")); try { ai "p" }"#, "assertion"),
    ] {
        let code = format!("import std.test\ntest.case(\"a\", fn() {{ {body} }})");
        let project = Project::new().and("a_test.ecko", &code);
        Run::of(&mut project.ecko(&["test"])).exits(1).has(problem);
    }
}
