//! What a service does for each request, with a time limit and a memory limit on.
//!
//! The peers have no time limit, so each gets a hook that looks at the clock every thousand
//! operations. Rhai has no memory limit but on single strings and collections, and no async.

use std::cell::Cell;
use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use super::{Contender, race, stepping};
use crate::race::Bench;
use crate::table::{print_row, times};

const TIME: Duration = Duration::from_secs(5);
const MEMORY: usize = 16 << 20;

#[derive(Clone, Copy)]
enum Work {
    FreshState,
    Record,
    Method,
    AsyncReady,
    AsyncPending,
}

const ROWS: [(&str, Work); 5] = [
    ("fresh state and a call", Work::FreshState),
    ("a call with a serde record", Work::Record),
    ("a host method", Work::Method),
    ("async host call, ready", Work::AsyncReady),
    ("async host call, pending", Work::AsyncPending),
];

const ECKO: &str = r#"
    let rates = { DE: 19, FR: 20, UK: 20 }
    mut calls = 0
    fn next(n) { calls += 1; if rates.DE < 100 { n + calls } else { 0 } }
    fn judge(order) {
        mut total = 0
        for line in order.lines { total += line.count * line.cents }
        { accept: order.country == "DE" and total < 10000, total: total }
    }
    fn methods(n, stepper) { mut done = 0; for i in 0..n { done = stepper.after(done) }; done }"#;

const ECKO_ASYNC: &str =
    "fn waits(n, pends) { mut done = 0; for i in 0..n { done = after(done, pends) }; done }";

const RHAI: &str = r#"
    let rates = #{ DE: 19, FR: 20, UK: 20 };
    let calls = 0;
    fn next(n) { calls += 1; if rates.DE < 100 { n + calls } else { 0 } }
    fn judge(order) {
        let total = 0;
        for line in order.lines { total += line.count * line.cents }
        #{ accept: order.country == "DE" && total < 10000, total: total }
    }
    fn methods(n, stepper) { let done = 0; for i in 0..n { done = stepper.after(done) } done }"#;

const LUA: &str = r#"
    local rates = { DE = 19, FR = 20, UK = 20 }
    local calls = 0
    function next(n) calls = calls + 1 if rates.DE < 100 then return n + calls else return 0 end end
    function judge(order)
        local total = 0
        for _, line in ipairs(order.lines) do total = total + line.count * line.cents end
        return { accept = order.country == "DE" and total < 10000, total = total }
    end
    function methods(n, stepper)
        local done = 0 for i = 1, n do done = stepper:after(done) end return done
    end"#;

const LUA_ASYNC: &str = "local after = after
    function waits(n, pends)
        local done = 0 for i = 1, n do done = after(done, pends) end return done
    end";

#[derive(Serialize)]
struct Order {
    id: i64,
    customer: &'static str,
    country: &'static str,
    lines: [Line; 3],
}

#[derive(Clone, Copy, Serialize)]
struct Line {
    sku: &'static str,
    count: i64,
    cents: i64,
}

const ORDER: Order = Order {
    id: 7,
    customer: "Ada Lovelace",
    country: "DE",
    lines: [Line { sku: "tea-250g", count: 2, cents: 450 }; 3],
};

#[derive(Deserialize)]
struct Verdict {
    accept: bool,
    total: i64,
}

impl Verdict {
    /// One if it is right.
    fn count(self) -> i64 {
        (self.accept && self.total == 2700).into()
    }
}

#[derive(Clone)]
struct Stepper(i64);

impl ecko::HostType for Stepper {
    fn declare(members: ecko::Members<Stepper>) -> ecko::Members<Stepper> {
        members.method("after", |stepper: &Stepper, n: i64| n + stepper.0)
    }
}

impl mlua::UserData for Stepper {
    fn add_methods<M: mlua::UserDataMethods<Stepper>>(methods: &mut M) {
        methods.add_method("after", |_, stepper, n: i64| Ok(n + stepper.0));
    }
}

/// One more than `n`, after going back to the executor once if it `pends`.
async fn after(n: i64, mut pends: bool) -> i64 {
    std::future::poll_fn(|context| {
        if !std::mem::take(&mut pends) {
            return Poll::Ready(n + 1);
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await
}

/// An executor that costs nothing itself.
fn finish<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return output;
        }
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    print_row("with limits", ["Ecko ns", "Rhai", "mlua"]);
    for (row, work) in ROWS.into_iter().filter(|(row, _)| bench.selects(row)) {
        let (ecko, rhai, mlua) = match rhai(work)? {
            Some(rhai) => race(bench, [ecko(work)?, rhai, mlua(work)?])
                .map(|[ecko, rhai, mlua]| (ecko, times(rhai / ecko), mlua))?,
            None => race(bench, [ecko(work)?, mlua(work)?])
                .map(|[ecko, mlua]| (ecko, "-".to_owned(), mlua))?,
        };
        print_row(row, [format!("{ecko:.1}"), rhai, times(mlua / ecko)]);
    }
    if cfg!(target_os = "linux") && bench.selects("a loaded program") {
        memory()?;
    }
    Ok(())
}

/// Rhai's limits and host functions belong to an engine, which programs may share or not.
fn memory() -> Result<()> {
    let shared = rhai::Engine::new();
    let (engine, _engines) = bytes_each(500, || Ok(rhai::Engine::new()))?;
    let (long_ecko, long_rhai) = long_twins()?;
    let long = format!("one of {} lines", long_ecko.lines().count());
    let rows = [("a loaded program", ECKO, RHAI, 500), (&long, &long_ecko, &long_rhai, 100)];
    print_row("", ["Ecko bytes", "Rhai's tree", "with engine"]);
    let mut held = Vec::new();
    for (row, ecko, rhai, count) in rows {
        let (ecko, programs) = bytes_each(count, || {
            let program = ecko_builder().compile("rules", ecko)?;
            program.call::<Verdict>("judge", (&ORDER,))?;
            Ok(program)
        })?;
        let (tree, trees) =
            bytes_each(count, || shared.compile(rhai).map_err(|error| anyhow!("{error}")))?;
        print_row(row, [format!("{ecko:.0}"), times(tree / ecko), times((tree + engine) / ecko)]);
        held.push((programs, trees));
    }
    Ok(())
}

/// A long program in Ecko and in Rhai, whose `judge` adds up ten numbered copies of some rules.
fn long_twins() -> Result<(String, String)> {
    let numbers = || (0..10).map(|n| n.to_string());
    let copies = |rules: &str| numbers().map(|n| rules.replace("_0", &n)).collect::<String>();
    let total = numbers().map(|n| format!("price{n}(order)")).collect::<Vec<_>>().join(" + ");
    let judge = |map: &str| format!("fn judge(order) {{ {map} accept: true, total: {total} }} }}");
    let ecko = copies(include_str!("rules.ecko")) + judge("{").as_str();
    let rhai = copies(include_str!("rules.rhai")) + judge("#{").as_str();

    let failed = |error: Box<rhai::EvalAltResult>| anyhow!("{error}");
    let (engine, order) = (rhai::Engine::new(), rhai::serde::to_dynamic(&ORDER).map_err(failed)?);
    let tree = engine.compile(&rhai).map_err(|error| anyhow!("{error}"))?;
    let theirs = engine.call_fn(&mut rhai::Scope::new(), &tree, "judge", (order,));
    let theirs: Verdict = theirs.and_then(|it| rhai::serde::from_dynamic(&it)).map_err(failed)?;
    let ours: Verdict = ecko_builder().compile("rules", &ecko)?.call("judge", (&ORDER,))?;
    ensure!(ours.total == theirs.total, "the twins give {} and {}", ours.total, theirs.total);
    Ok((ecko, rhai))
}

/// By how much the process grows for each of many. They are given back, lest their memory be reused.
fn bytes_each<T>(count: usize, make: impl Fn() -> Result<T>) -> Result<(f64, Vec<T>)> {
    let resident = || -> Result<f64> {
        let status = std::fs::read_to_string("/proc/self/status")?;
        let line = status.lines().find(|line| line.starts_with("RssAnon"));
        let kilobytes = line.and_then(|line| line.split_whitespace().nth(1));
        Ok(kilobytes.context("no resident size")?.parse::<f64>()? * 1024.0)
    };
    // The first half uses up what was freed earlier.
    let mut all = (0..count).map(|_| make()).collect::<Result<Vec<_>>>()?;
    let before = resident()?;
    all.extend((0..count).map(|_| make()).collect::<Result<Vec<_>>>()?);
    Ok(((resident()? - before) / count as f64, all))
}

fn ecko_builder() -> ecko::Builder {
    ecko::Engine::builder().max_time(TIME).max_memory(MEMORY)
}

fn ecko(work: Work) -> Result<Contender> {
    let program = ecko_builder().compile("rules", ECKO)?;
    let mut engine = ecko_builder().build();
    engine.eval::<()>(ECKO)?;
    Ok(match work {
        Work::FreshState => stepping(move |done| Ok(program.call("next", (done,))?)),
        Work::Record => {
            let judge = engine.function("judge")?;
            stepping(move |done| Ok(done + engine.call::<Verdict>(&judge, (&ORDER,))?.count()))
        }
        Work::Method => Box::new(move |count| {
            Ok(engine.call("methods", (count, ecko::Instance::new(Stepper(1))))?)
        }),
        Work::AsyncReady | Work::AsyncPending => {
            let program = ecko_builder().define("after", after).compile("waits", ECKO_ASYNC)?;
            let pends = matches!(work, Work::AsyncPending);
            Box::new(move |count| Ok(finish(program.call_async("waits", (count, pends)))?))
        }
    })
}

/// The time limit of a peer.
#[derive(Clone)]
struct Deadline(Rc<Cell<Instant>>);

impl Deadline {
    fn new() -> Deadline {
        Deadline(Rc::new(Cell::new(Instant::now() + TIME)))
    }

    fn has_passed(&self) -> bool {
        self.0.get() < Instant::now()
    }

    fn restart(&self) {
        self.0.set(Instant::now() + TIME);
    }
}

/// Its fresh state is a new scope, in which the top level runs again.
fn rhai(work: Work) -> Result<Option<Contender>> {
    use rhai::{CallFnOptions, Dynamic, Engine, Scope};
    let failed = |error: Box<rhai::EvalAltResult>| anyhow!("{error}");
    let (mut engine, deadline) = (Engine::new(), Deadline::new());
    let watched = deadline.clone();
    engine
        .on_progress(move |done| (done % 1000 == 0 && watched.has_passed()).then_some(().into()))
        .set_max_string_size(MEMORY)
        .set_max_array_size(MEMORY / 16)
        .set_max_map_size(MEMORY / 64)
        .register_fn("after", |stepper: &mut Stepper, n: i64| n + stepper.0);
    let script = engine.compile(RHAI).map_err(|error| anyhow!("{error}"))?;
    let call = move |name: &str, arguments: Vec<Dynamic>| {
        deadline.restart();
        let options = CallFnOptions::new().eval_ast(name == "next").rewind_scope(false);
        engine.call_fn_with_options::<Dynamic>(options, &mut Scope::new(), &script, name, arguments)
    };
    let int = move |result: Result<Dynamic, _>| {
        result.map_err(failed)?.as_int().map_err(|kind| anyhow!("got {kind}"))
    };
    Ok(Some(match work {
        Work::FreshState => stepping(move |done| int(call("next", vec![done.into()]))),
        Work::Record => stepping(move |done| {
            let verdict = rhai::serde::to_dynamic(&ORDER).and_then(|it| call("judge", vec![it]));
            let verdict = verdict.and_then(|it| rhai::serde::from_dynamic::<Verdict>(&it));
            Ok(done + verdict.map_err(failed)?.count())
        }),
        Work::Method => Box::new(move |count| {
            int(call("methods", vec![count.into(), Dynamic::from(Stepper(1))]))
        }),
        Work::AsyncReady | Work::AsyncPending => return Ok(None),
    }))
}

/// Its fresh state is a new table of globals in the same `Lua`, for which the top level runs again.
fn mlua(work: Work) -> Result<Contender> {
    use mlua::{Function, HookTriggers, Lua, LuaSerdeExt, VmState};
    let (lua, deadline) = (Lua::new(), Deadline::new());
    let watched = deadline.clone();
    lua.set_memory_limit(MEMORY)?;
    lua.set_global_hook(HookTriggers::new().every_nth_instruction(1000), move |_, _| {
        if watched.has_passed() { Err(mlua::Error::runtime("late")) } else { Ok(VmState::Continue) }
    })?;
    let waiting = |_, (n, pends)| async move { Ok(after(n, pends).await) };
    lua.globals().set("after", lua.create_async_function(waiting)?)?;
    lua.load(LUA_ASYNC).exec()?;
    let top_level = lua.load(LUA).into_function()?;
    top_level.call::<()>(())?;
    let named = |name: &str| lua.globals().get::<Function>(name);
    let (judge, methods, waits) = (named("judge")?, named("methods")?, named("waits")?);
    let library = lua.create_table_from([("__index", lua.globals())])?;
    Ok(match work {
        Work::FreshState => stepping(move |done| {
            deadline.restart();
            let globals = lua.create_table()?;
            globals.set_metatable(Some(library.clone()))?;
            top_level.set_environment(globals.clone())?;
            top_level.call::<()>(())?;
            Ok(globals.raw_get::<Function>("next")?.call(done)?)
        }),
        Work::Record => stepping(move |done| {
            deadline.restart();
            Ok(done + lua.from_value::<Verdict>(judge.call(lua.to_value(&ORDER)?)?)?.count())
        }),
        Work::Method => Box::new(move |count| {
            deadline.restart();
            Ok(methods.call((count, lua.create_userdata(Stepper(1))?))?)
        }),
        Work::AsyncReady | Work::AsyncPending => Box::new(move |count| {
            // Its handles do not keep the state alive.
            let _alive = &lua;
            deadline.restart();
            Ok(finish(waits.call_async((count, matches!(work, Work::AsyncPending))))?)
        }),
    })
}
