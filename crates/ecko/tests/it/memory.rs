//! The memory limit against what is really allocated, and what an engine leaves behind.

use std::time::{Duration, Instant};

use ecko::{Callback, Captured, Engine, ErrorKind, Value};

use crate::failure;
use crate::limits::{EVASIONS, builder};
use crate::process::{alone, live_bytes, peak_of};

const LIMIT: usize = 1 << 20;
/// A collection that doubles is for a moment there twice, and a builtin may work on a copy.
const ALLOWED: usize = 5 * LIMIT;

/// Whether `code` is stopped by a limit before it has allocated too much.
fn check_growth(code: &str) -> Result<(), String> {
    let mut engine = builder().mock_ai().max_memory(LIMIT).build();
    let script = engine.compile("growth", code).expect(code);
    match peak_of(|| engine.execute(&script)) {
        (Err(error), peak) if error.kind() == ErrorKind::Limit && peak <= ALLOWED => Ok(()),
        (outcome, peak) => {
            Err(format!("{code}\n    took {peak} bytes: {:?}", outcome.map_err(|e| e.to_string())))
        }
    }
}

#[track_caller]
fn assert_all(outcomes: impl IntoIterator<Item = Result<(), String>>) {
    let faults: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_script_cannot_catch_its_way_past_the_memory_limit() {
    let start = "import std.str\nlet hoard = channel()\n";
    let work = "loop { send(hoard, str.repeat(\"x\", 3000)) }";
    let evade = |evasion: &str| check_growth(&(start.to_owned() + &evasion.replace("WORK", work)));
    alone(|| assert_all(EVASIONS.map(evade)));
}

#[test]
fn every_way_of_keeping_data_counts() {
    let keeping = |item: &str| {
        let start = "import std.str\nimport std.re\nimport std.io\nimport std.bg\nmut kept = []";
        let start = format!("{start}\nlet page = str.repeat(\"x\", 4000)\nlet row = list(0..250)");
        check_growth(&format!("{start}\nfor i in 0..100000 {{ kept = push(kept, {item}) }}"))
    };
    let items = [
        "i",
        "page + \"{i}\"",
        "push(row, i)",
        "frequencies(row)",
        "fn() i",
        "{ mut n = i; fn() { n += 1 } }",
        "cell(i)",
        "channel()",
        "{ let c = channel(); for n in row { send(c, n) }; for n in row { recv(c) }; c }",
        "{ let t = (async fn() i)(); await t; t }",
        "{ fn f(n) = f(n); let t = (async fn() f(0))(); try { await t }; t }",
        "(async fn() sleep(3600000))()",
        "io.limit(io.stdin(), 1)",
    ];
    alone(|| assert_all(items.map(keeping)));
}

#[test]
fn no_builtin_builds_far_more_than_the_limit() {
    let start = r#"
        let text = str.repeat("word ", 20000)
        let commas = str.repeat(",", 200000)
        let texts = map(0..200, fn(n) text)
        let wide = { all: texts }
        let nested = "[" + str.repeat("[],", 50000) + "1]"
    "#;
    let modules = ["str", "re", "json", "yaml", "toml", "csv", "fmt", "log"];
    let imports: String = modules.map(|module| format!("import std.{module}\n")).concat();
    let calls = [
        "str.repeat(text, 1000)",
        "str.pad_end(\"\", 100000000)",
        "range(0, 9000000)",
        "sort(0..9000000)",
        "pmap(0..9000000, fn(n) n)",
        "window(0..6000, 3000)",
        "flatten(map(0..300, fn(n) 0..6000))",
        "chars(commas)",
        "split(commas, \",\")",
        "join(texts, text)",
        "replace(text, \"\", text)",
        "string(wide)",
        "\"{wide}\"",
        "print(wide)",
        "log.error(wide)",
        "json.encode(wide)",
        "json.decode(nested)",
        "yaml.stringify(wide)",
        "yaml.parse(nested)",
        "toml.stringify(wide)",
        "toml.parse(\"a = \" + nested)",
        "csv.stringify([texts])",
        "csv.parse(commas)",
        "re.test(commas, text)",
        "re.replace(\"\", text, text)",
        "re.find_all(\"\", commas)",
        "embed_all(texts)",
    ];
    let cut_short = [
        "fmt.inspect(wide)",
        "error(wide)",
        r#"for n in 0..40 { re.test("a\{4000}" + string(n), "") }"#,
    ];
    let within = |code: &str| {
        let mut engine = builder().max_memory(LIMIT).build();
        let script = engine.compile("growth", &format!("{imports}{start}{code}")).expect(code);
        let (_, peak) = peak_of(|| engine.execute(&script));
        if peak <= ALLOWED { Ok(()) } else { Err(format!("{code}\n    took {peak} bytes")) }
    };
    alone(|| {
        assert_all(calls.map(|call| check_growth(&format!("{imports}{start}{call}\nsleep(0)"))));
        assert_all(cut_short.map(within));
    });
}

#[test]
fn an_engine_under_a_limit_can_run_for_ever() {
    let mut engine = builder().max_memory(LIMIT).define("echo", |value: Value| value).build();
    let code = "import std.str
        fn big() = [str.repeat(\"x\", 50000)]
        fn fail() = error(big())
        async fn later() { let own = big(); len(own) }
        async fn unwatched() = big()
        fn parallel() { unwatched(); await later(); len(pmap(0..3, fn(n) echo(big()))) }";
    engine.eval::<()>(code).unwrap();
    for _ in 0..60 {
        let big: Value = engine.call("big", ()).unwrap();
        engine.set("kept", &big).unwrap();
        engine.set("given", Value::from("y".repeat(50_000))).unwrap();
        assert_eq!(engine.call::<()>("fail", ()).unwrap_err().kind(), ErrorKind::Thrown);
        engine.call::<()>("parallel", ()).unwrap();
    }
    // Nor has all that freeing earned it any credit.
    assert_eq!(
        failure(&mut engine, "map(0..25, fn(n) big())\nloop { break }").kind(),
        ErrorKind::Limit
    );
}

#[test]
fn evaluating_in_a_loop_does_not_grow() {
    let programs = [
        "1 + 1",
        "let x = [1, 2]\nfn f(n) = if n == 0 { x } else { f(n - 1) }\nf(3)",
        "let a = 1\nlet a = a + 1\na",
        "import std.json\ntype P { x: Int }\nmut p = P(1)\njson.encode(p)",
        "error(\"early\")\nlet never = 1",
        "let refused = no_such_name",
        "let same = 1",
        "fn same() = 1",
    ];
    alone(|| {
        let mut engine = Engine::new();
        let mut bytes_after = |turns| {
            for program in programs.iter().cycle().take(turns * programs.len()) {
                drop(engine.eval::<Value>(program));
            }
            live_bytes()
        };
        // A leak shows in both stretches. What the test harness's own thread allocates, in one.
        let [warm, middle, end] = [3, 70, 140].map(&mut bytes_after);
        let growth = middle.saturating_sub(warm).min(end.saturating_sub(middle));
        assert!(growth < 70, "{growth} bytes");
    });
}

/// Whether an engine that has run `code` frees the megabyte that `big()` makes, and the rest.
fn check_release(code: &str) -> Result<(), String> {
    // Threads leave a few tables of the whole process behind.
    const SLACK: usize = 64 << 10;
    let before = live_bytes();
    let big = || "x".repeat(1 << 20);
    let mut engine = Engine::builder().output(Captured::default()).define("big", big).build();
    engine
        .define("apply", |f: Callback| f.call::<()>(()))
        .define("boom", |_: Value| -> () { std::panic::resume_unwind(Box::new("boom")) });
    engine.eval::<()>(code).expect(code);
    drop(engine);
    // Tasks end on their own threads.
    let patience = Instant::now() + Duration::from_secs(5);
    while live_bytes() > before + SLACK && Instant::now() < patience {
        std::thread::sleep(Duration::from_millis(5));
    }
    let left = live_bytes().saturating_sub(before);
    if left > SLACK { Err(format!("{code}\n    left {left} bytes")) } else { Ok(()) }
}

#[test]
fn a_dropped_engine_frees_what_it_holds() {
    let programs = [
        "let data = big()\nfn down(n) = if n == 0 { data } else { down(n - 1) }\ndown(3)",
        "let data = big()\nfn a(n) = if n == 0 { data } else { b(n - 1) }\nfn b(n) = a(n)\na(3)",
        "fn make(data) { fn a(n) = if n == 0 { data } else { b(n - 1) }\nfn b(n) = a(n)\nb }\nlet f = make(big())\nf(3)",
        "mut f = null\nlet data = big()\nf = fn() [f, data]",
        "try { apply(fn() { let data = big(); boom(data); data }) }",
        "let data = big()\npmap(0..8, fn(n) len(data))",
        "let t = (async fn(data) { loop { len(data) } })(big())",
        "let t = (async fn(data) { sleep(3600000); data })(big())\nsleep(5)",
        "let c = channel()\n(async fn(data) { recv(c); data })(big())\nsleep(5)",
        "import std.bg\nlet data = big()\nbg.every(1, fn() len(data))\nsleep(5)",
    ];
    alone(|| assert_all(programs.map(check_release)));
}

#[test]
fn a_dropped_engine_frees_what_holds_itself() {
    let programs = [
        "fn make(data) { mut f = null; f = fn() [f, data] }\nmake(big())",
        "fn make(data) { mut fs = [data]; fs = push(fs, fn() fs); 0 }\nmake(big())",
        "fn make(data) { mut it = { data: data }; it.me = fn() it; 0 }\nmake(big())",
        "async fn make(data) { mut f = null; f = fn() [f, data]; 0 }\nawait make(big())",
        "let c = cell(0)\ncell_set(c, [c, big()])",
        "let c = cell(0)\ncell_update(c, fn(v) [c, big()])",
        "let c = channel()\nsend(c, [c, big()])",
        "let c = cell(0)\ncell_set(c, (async fn() [c, big()])())\nawait cell_get(c)",
    ];
    alone(|| assert_all(programs.map(check_release)));
}

#[test]
fn a_small_piece_does_not_keep_its_parent_alive() {
    let wholes = ["range(60000)", "\"é\" * 500000", "bytes(\"x\" * 1000000)"];
    let cuts =
        ["v = v[-600..]", "v = take(v, 600)", "while len(v) > 600 { older = v; v = v[100..] }"];
    alone(|| {
        for (whole, cut) in wholes.iter().flat_map(|whole| cuts.map(|cut| (whole, cut))) {
            let code = format!("fn piece() {{\nmut v = {whole}\nv = v[1..]\n{cut}\nv\n}}\npiece()");
            let before = live_bytes();
            let piece: Value = Engine::new().eval(&code).expect(&code);
            let kept = live_bytes().saturating_sub(before);
            assert!(
                kept < 100_000,
                "{code}\n    kept {kept} bytes for {}",
                piece.to_string().len()
            );
        }
    });
}
