//! The cost of an engine and of calls across its boundary, in this process.
//!
//! Each library is used in its quickest documented way, with its default standard library. A figure
//! is the best of many short turns, so that a busy machine still gives some quiet ones.

mod limited;

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};

use crate::race::Bench;
use crate::table::{print_heading, print_row, times};

const TURN: Duration = Duration::from_micros(500);
const TURNS_PER_ROUND: u32 = 40;

/// Does the work of a row this many times, and counts them through the script.
type Contender = Box<dyn FnMut(i64) -> Result<i64>>;

#[derive(Clone, Copy)]
enum Work {
    Create,
    CreateAndEvaluate,
    CallScript,
    CallScriptByName,
    CallScriptWithText,
    CallHost,
    CallHostWithText,
}

const ROWS: [(&str, Work); 7] = [
    ("create an engine", Work::Create),
    ("create, evaluate a line", Work::CreateAndEvaluate),
    ("host to script", Work::CallScript),
    ("host to script, by name", Work::CallScriptByName),
    ("host to script, text", Work::CallScriptWithText),
    ("script to host", Work::CallHost),
    ("script to host, text", Work::CallHostWithText),
];

const TEXT: &str = "a line of about thirty letters";

pub fn run(bench: &Bench) -> Result<()> {
    print_heading("embedding", "engines and calls, beside Rhai and mlua (Lua 5.4)");
    println!("A peer's column is its time over Ecko's: above 1x, Ecko is ahead.");
    print_row("", ["Ecko ns", "Rhai", "mlua"]);
    for (row, work) in ROWS.into_iter().filter(|(row, _)| bench.selects(row)) {
        let [ecko, rhai, mlua] = race(bench, [ecko(work)?, rhai(work)?, mlua(work)?])?;
        print_row(row, [format!("{ecko:.1}"), times(rhai / ecko), times(mlua / ecko)]);
    }
    limited::run(bench)
}

/// The nanoseconds that each contender takes to do its work once.
fn race<const N: usize>(bench: &Bench, mut contenders: [Contender; N]) -> Result<[f64; N]> {
    let mut best = [f64::INFINITY; N];
    for _ in 0..bench.rounds * TURNS_PER_ROUND {
        for (contender, best) in contenders.iter_mut().zip(&mut best) {
            let count = (TURN.as_nanos() as f64 / *best) as i64 + 1;
            let started = Instant::now();
            let counted = contender(count)?;
            *best = best.min(started.elapsed().as_nanos() as f64 / count as f64);
            ensure!(counted == count, "a contender counted {counted} of {count}");
        }
    }
    Ok(best)
}

/// Repeats `step`, which adds one to a count.
fn stepping(mut step: impl FnMut(i64) -> Result<i64> + 'static) -> Contender {
    Box::new(move |count| (0..count).try_fold(0, |done, _| step(black_box(done))))
}

fn creating<T: 'static>(create: fn() -> T) -> Contender {
    stepping(move |done| {
        black_box(create());
        Ok(done + 1)
    })
}

fn is_text(text: &str) -> i64 {
    (text == TEXT).into()
}

fn ecko(work: Work) -> Result<Contender> {
    use ecko::Engine;
    let mut engine = Engine::builder()
        .define("host_add", |a: i64, b: i64| a + b)
        .define("host_is_text", |text: String| is_text(&text))
        .build();
    engine.eval::<()>(
        "fn add(a, b) = a + b
        fn same(text) = text
        fn ints(n) { mut done = 0; for i in 0..n { done = host_add(done, 1) }; done }
        fn texts(n, text) { mut done = 0; for i in 0..n { done += host_is_text(text) }; done }",
    )?;
    let (add, same) = (engine.function("add")?, engine.function("same")?);
    Ok(match work {
        Work::Create => creating(Engine::new),
        Work::CreateAndEvaluate => stepping(|done| Ok(done + Engine::new().eval::<i64>("3 - 2")?)),
        Work::CallScript => stepping(move |done| Ok(engine.call(&add, (done, 1))?)),
        Work::CallScriptByName => stepping(move |done| Ok(engine.call("add", (done, 1))?)),
        Work::CallScriptWithText => {
            stepping(move |done| Ok(done + is_text(&engine.call::<String>(&same, (TEXT,))?)))
        }
        Work::CallHost => Box::new(move |count| Ok(engine.call("ints", (count,))?)),
        Work::CallHostWithText => Box::new(move |count| Ok(engine.call("texts", (count, TEXT))?)),
    })
}

/// Rhai has no resolved handle, so it calls by name in both rows.
fn rhai(work: Work) -> Result<Contender> {
    use rhai::{AST, CallFnOptions, Engine, FuncArgs, Scope};
    fn call<T: Clone + 'static>(on: &(Engine, AST), name: &str, with: impl FuncArgs) -> Result<T> {
        let options = CallFnOptions::new().eval_ast(false);
        on.0.call_fn_with_options(options, &mut Scope::new(), &on.1, name, with)
            .map_err(|error| anyhow!("{error}"))
    }
    let mut engine = Engine::new();
    engine.register_fn("host_add", |a: i64, b: i64| a + b).register_fn("host_is_text", is_text);
    let script = engine.compile(
        "fn add(a, b) { a + b }
        fn same(text) { text }
        fn ints(n) { let done = 0; for i in 0..n { done = host_add(done, 1) } done }
        fn texts(n, text) { let done = 0; for i in 0..n { done += host_is_text(text) } done }",
    );
    let on = (engine, script.map_err(|error| anyhow!("{error}"))?);
    Ok(match work {
        Work::Create => creating(Engine::new),
        Work::CreateAndEvaluate => stepping(|done| {
            Ok(done + Engine::new().eval::<i64>("3 - 2").map_err(|error| anyhow!("{error}"))?)
        }),
        Work::CallScript | Work::CallScriptByName => {
            stepping(move |done| call(&on, "add", (done, 1i64)))
        }
        Work::CallScriptWithText => {
            stepping(move |done| Ok(done + is_text(&call::<String>(&on, "same", (TEXT,))?)))
        }
        Work::CallHost => Box::new(move |count| call(&on, "ints", (count,))),
        Work::CallHostWithText => Box::new(move |count| call(&on, "texts", (count, TEXT))),
    })
}

fn mlua(work: Work) -> Result<Contender> {
    use mlua::{BorrowedStr, Function, Lua, ObjectLike};
    let lua = Lua::new();
    let globals = lua.globals();
    globals.set("host_add", lua.create_function(|_, (a, b): (i64, i64)| Ok(a + b))?)?;
    globals.set("host_is_text", lua.create_function(|_, text: BorrowedStr| Ok(is_text(&text)))?)?;
    lua.load(
        "local host_add, host_is_text = host_add, host_is_text
        function add(a, b) return a + b end
        function same(text) return text end
        function ints(n) local done = 0 for i = 1, n do done = host_add(done, 1) end return done end
        function texts(n, text)
            local done = 0 for i = 1, n do done = done + host_is_text(text) end return done
        end",
    )
    .exec()?;
    let (add, same): (Function, Function) = (globals.get("add")?, globals.get("same")?);
    let mut contender: Contender = match work {
        Work::Create => creating(Lua::new),
        Work::CreateAndEvaluate => {
            stepping(|done| Ok(done + Lua::new().load("return 3 - 2").call::<i64>(())?))
        }
        Work::CallScript => stepping(move |done| Ok(add.call((done, 1))?)),
        Work::CallScriptByName => {
            stepping(move |done| Ok(globals.call_function("add", (done, 1))?))
        }
        Work::CallScriptWithText => {
            stepping(move |done| Ok(done + is_text(&same.call::<String>(TEXT)?)))
        }
        Work::CallHost => Box::new(move |count| Ok(globals.call_function("ints", count)?)),
        Work::CallHostWithText => {
            Box::new(move |count| Ok(globals.call_function("texts", (count, TEXT))?))
        }
    };
    // Its handles do not keep the state alive.
    Ok(Box::new(move |count| {
        let _alive = &lua;
        contender(count)
    }))
}
