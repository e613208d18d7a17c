//! Evaluating, calling, and what stays from one run to the next.

use ecko::{Captured, Engine, ErrorKind, Function, ModuleText, Value};

use crate::{failure, shown};

#[test]
fn names_stay_between_evaluations() {
    let mut engine = Engine::new();
    engine.eval::<()>("mut total = 0\nfn add(n) { total += n; total }").unwrap();
    assert_eq!(engine.call::<i64>("add", (5,)).unwrap(), 5);
    assert_eq!(engine.eval::<i64>("add(2)").unwrap(), 7);
    engine.set("total", 100).unwrap();
    assert_eq!(engine.call::<i64>("add", (1,)).unwrap(), 101);
    assert_eq!(engine.get::<i64>("total").unwrap(), 101);
}

#[test]
fn imports_and_types_stay_too() {
    let mut engine = Engine::new();
    engine.eval::<()>("import std.json\ntype Pin { x: Int }").unwrap();
    assert_eq!(shown(&mut engine, "fn x(pin: Pin) = pin.x\njson.encode([x(Pin(3))])"), "[3]");
}

#[test]
fn a_compiled_script_sees_each_value_of_a_variable_whatever_its_type() {
    let mut engine = Engine::new();
    engine.set("x", 0).unwrap();
    let script = engine.compile("double", "x + x").unwrap();
    for (x, doubled) in [(Value::from(2), "4"), (1.25.into(), "2.5"), ("ab".into(), "abab")] {
        engine.set("x", x).unwrap();
        assert_eq!(engine.run::<Value>(&script).unwrap().to_string(), doubled);
    }
    let foreign = Engine::new().run::<()>(&script).unwrap_err();
    assert_eq!(foreign.message(), "this script was compiled by another engine");
}

#[test]
fn the_host_may_change_a_let_that_a_function_has_read() {
    let mut engine = Engine::new();
    engine.eval::<()>("let rate = 2\nfn scale(n) = n * rate").unwrap();
    assert_eq!(engine.call::<i64>("scale", (10,)).unwrap(), 20);
    engine.set("rate", 0.5).unwrap();
    assert_eq!(engine.call::<f64>("scale", (10,)).unwrap(), 5.0);
}

#[test]
fn a_failed_evaluation_keeps_what_it_got_to() {
    let mut engine = Engine::new();
    failure(&mut engine, "let early = 1\nerror(\"stop\")\nlet late = 2");
    assert_eq!(engine.get::<i64>("early").unwrap(), 1);
    assert_eq!(engine.get::<i64>("late").unwrap_err().kind(), ErrorKind::Undefined);
}

#[test]
fn engines_share_nothing() {
    let (mut first, mut second) = (Engine::new(), Engine::new());
    let function: Function = first.eval("let only_here = 1\nfn() only_here").unwrap();
    assert_eq!(failure(&mut second, "only_here").kind(), ErrorKind::Compile);
    let error = second.call::<i64>(&function, ()).unwrap_err();
    assert_eq!(error.message(), "this function belongs to another engine");
}

#[test]
fn a_function_is_called_by_name_or_by_handle() {
    let mut engine = Engine::new();
    engine.eval::<()>("fn span(lo, hi = 10) = hi - lo\nasync fn later(n) = n + 1").unwrap();
    let span = engine.function("span").unwrap();
    assert_eq!(span.name(), Some("span"));
    assert_eq!(engine.call::<i64>(&span, (1,)).unwrap(), 9);
    assert_eq!(engine.call::<i64>(&span, &[1.into(), 4.into()][..]).unwrap(), 3);
    assert_eq!(engine.call::<i64>("later", (1,)).unwrap(), 2);

    engine.eval::<()>("fn span(lo) = 0").unwrap();
    assert_eq!(engine.call::<i64>("span", (1,)).unwrap(), 0);
    assert_eq!(engine.call::<i64>(&span, (1,)).unwrap(), 9);
}

#[test]
fn a_wrong_call_says_what_is_wrong() {
    let mut engine = Engine::new();
    engine.eval::<()>("let size = 3\nfn total(a) = a").unwrap();
    let mut refusal = |name: &str| {
        let error = engine.call::<String>(name, (1,)).unwrap_err();
        (error.kind(), error.message().to_owned())
    };
    let mismatch = |message: &str| (ErrorKind::Mismatch, message.to_owned());
    assert_eq!(refusal("size"), mismatch("`size`: expected Fn, got int"));
    assert_eq!(refusal("total"), mismatch("the result of `total`: expected String, got int"));
    assert_eq!(
        refusal("totl"),
        (ErrorKind::Undefined, "`totl` is not defined - did you mean `total`?".into())
    );
    let error = engine.call::<i64>("total", (1, 2)).unwrap_err();
    assert_eq!(error.message(), "'total' expects 1 argument(s), got 2");
}

#[test]
fn an_error_has_its_value_and_its_place() {
    let mut engine = Engine::new();
    let script = engine.compile("pay.ecko", "fn pay() {\n  error([402, \"later\"])\n}\npay()");
    let error = engine.run::<()>(&script.unwrap()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Thrown);
    assert_eq!(error.thrown(), Some((402, "later".to_owned())));
    assert_eq!(error.thrown::<String>(), None);
    assert!(error.render(false).contains("pay.ecko:2:3"), "{}", error.render(false));
    assert_eq!(failure(&mut engine, "1 +").thrown::<Value>(), None);
}

#[test]
fn a_file_is_evaluated_without_a_capability() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("settings.ecko");
    let missing = Engine::new().eval_file::<i64>(&path).unwrap_err();
    assert_eq!(missing.kind(), ErrorKind::Setup);
    std::fs::write(&path, "\u{feff}let base = 8000\r\nbase + 80\r\n").unwrap();
    assert_eq!(Engine::new().eval_file::<u16>(&path).unwrap(), 8080);
}

#[test]
fn the_host_supplies_the_output_and_the_modules() {
    let output = Captured::default();
    let loader = |_: &str, path: &str| {
        let code = "print(\"loading\")\nexport let vat = 19".to_owned();
        Ok((path == "rates").then(|| ModuleText { name: path.to_owned(), code }))
    };
    let mut engine = Engine::builder().output(output.clone()).loader(loader).build();
    engine.eval::<()>("import rates\nprint(rates.vat)").unwrap();
    engine.eval::<()>("import rates { vat }\nprint(vat + 1)").unwrap();
    assert_eq!(output.take(), "loading\n19\n20\n");
}

#[test]
fn an_engine_and_its_values_move_between_threads() {
    let mut engine = Engine::new();
    engine
        .eval::<()>("mut log = []\nfn note(text) { log = push(log, text + \" was noted\"); log }")
        .unwrap();
    let mut logs = Vec::new();
    for turn in 0..4 {
        let work = move || {
            let log: Value = engine.call("note", (format!("turn {turn}"),)).unwrap();
            (engine, log)
        };
        let log;
        (engine, log) = std::thread::spawn(work).join().unwrap();
        engine.call::<()>("note", ("home",)).unwrap();
        logs.push(log);
    }
    drop(engine);
    let lengths: Vec<_> = logs.iter().map(|log| log.items().unwrap().len()).collect();
    assert_eq!(lengths, [1, 3, 5, 7]);
    assert_eq!(logs[3].items().unwrap()[6].as_str(), Some("turn 3 was noted"));
}

#[test]
fn an_edit_within_another_is_blamed_on_its_own_line() {
    for last in ["merge(m, {\n    a: push(m.a, 1),\n})", "m.a\n    |> push(1)"] {
        let error = failure(&mut Engine::new(), &format!("let m = {{ a: 1 }}\n{last}"));
        assert_eq!(error.diagnostics()[0].location.as_ref().unwrap().line(), 3, "{last}");
    }
}

#[test]
fn an_error_returned_from_main_reads_as_a_report() {
    let shown = format!("{:?}", failure(&mut Engine::new(), "prnt(1)"));
    assert!(
        shown.contains(" 1 | prnt(1)\n") && shown.ends_with("did you mean `print`?"),
        "{shown}"
    );
}

#[test]
fn a_stage_that_replaces_its_input_is_called_from_its_own_line() {
    let error = failure(&mut Engine::new(), "fn f(x) = x.a\nmut v = [1]\nv = v\n    |> f()");
    assert_eq!(error.diagnostics()[0].calls[0].location.line(), 4);
}

#[test]
fn a_float_in_place_of_an_int_hints_at_floor_division() {
    let start =
        "let half = [4 / 2][0]\ntype P { n: Int }\nfn f(n: Int?) = n\nfn g() -> Int = half\n";
    let uses =
        ["[1][half]", "[1][half..]", "0..half", "\"a\" * half", "1 shl half", "take([1], half)"];
    for code in
        uses.into_iter().chain(["range(half)", "P(half)", "f(half)", "g()", "let n: Int = half"])
    {
        let error = failure(&mut Engine::new(), &format!("{start}{code}"));
        let hint = error.diagnostics()[0].hint.clone();
        assert!(hint.is_some_and(|hint| hint.contains("write `//`")), "{code}");
    }
}

#[test]
fn a_missing_key_hints_at_the_nearest() {
    for code in ["m.totl", "try { m.totl } finally { m = {} }", "map([m], fn(it) it.totl)"] {
        let error = failure(&mut Engine::new(), &format!("mut m = {{ total: 1 }}\n{code}"));
        assert_eq!(error.diagnostics()[0].hint.as_deref(), Some("did you mean 'total'?"), "{code}");
    }
}

#[test]
fn a_large_value_equals_itself_unless_it_holds_a_nan() {
    let code =
        "mut (ints, floats, rows) = [range(100), [0.5] * 100, map(0..100, fn(i) ({ n: [i] }))]
        let before = [ints == ints, floats == floats, rows == rows]
        ints[5] = sqrt(-1)
        floats[5] = sqrt(-1)
        rows[5].n[0] = sqrt(-1)
        before + [ints == ints, floats == floats, rows == rows]";
    assert_eq!(shown(&mut Engine::new(), code), "[true, true, true, false, false, false]");
}

#[test]
fn long_text_is_consumed_piece_by_piece() {
    let code = r#"import std.str
        mut rest = " é word," * 300
        all(reverse(range(300)), fn(left) {
            rest = if left % 2 == 0 { split(rest, ",", 1)[1] } else { str.partition(trim(rest), ",")[2] }
            len(rest) == 8 * left and rest == " é word," * left
        })"#;
    assert_eq!(shown(&mut Engine::new(), code), "true");
}
