//! The host's closures, modules and objects.

use std::sync::{Arc, Mutex};

use ecko::{Callback, Engine, Error, ErrorKind, Function, Module, Object, Value};
use serde::{Deserialize, Serialize};

use crate::{failure, shown};

#[test]
fn arguments_are_converted_or_refused_by_position() {
    #[derive(Deserialize)]
    struct Line {
        prices: Vec<u8>,
    }
    let mut engine =
        Engine::builder().define("label", |n: i64, s: String| format!("{n}{s}")).build();
    engine.define("cheapest", |lines: Vec<Line>| lines.into_iter().flat_map(|it| it.prices).min());
    engine.define("size", |text: String, bytes: Vec<u8>| text.len() + bytes.len());
    assert_eq!(shown(&mut engine, r#"label(3, "kg")"#), "3kg");
    assert_eq!(shown(&mut engine, r#"size("ab", bytes("c"))"#), "3");
    assert_eq!(shown(&mut engine, "[cheapest([{ prices: [4, 2] }]), cheapest([])]"), "[2, null]");
    for (code, message) in [
        ("label(3, 4)", "argument 2 of `label`: expected String, got int"),
        (r#"label(1.5, "")"#, "argument 1 of `label`: expected Int, got float"),
        ("label(3)", "'label' expects 2 argument(s), got 1"),
        (r#"size("a", "b")"#, "argument 2 of `size`: expected List, got string"),
        ("cheapest([{}])", "argument 1 of `cheapest`, at [0]: missing field `prices`"),
        (
            "cheapest([{ prices: [1, 256] }])",
            "argument 1 of `cheapest`, at [0].prices[1]: expected an Int from 0 to 255, got 256",
        ),
    ] {
        assert_eq!(failure(&mut engine, code).message(), message);
    }
}

#[test]
fn only_the_options_at_the_end_may_be_left_out() {
    let mut engine = Engine::new();
    engine.define("f", |a: Option<i64>, b: Value, c: Option<bool>, d: Option<String>| {
        format!("{a:?} {b} {c:?} {d:?}")
    });
    assert_eq!(shown(&mut engine, "f(null, 2)"), "None 2 None None");
    assert_eq!(shown(&mut engine, r#"f(1, 2, true, "x")"#), r#"Some(1) 2 Some(true) Some("x")"#);
    assert_eq!(failure(&mut engine, "f(1)").message(), "'f' expects 2..4 argument(s), got 1");
}

#[test]
fn every_kind_of_err_is_thrown() {
    #[derive(Serialize)]
    struct Refusal {
        code: u16,
    }
    type Boxed = Box<dyn std::error::Error + Send + Sync>;
    let mut engine = Engine::builder()
        .define("text", |ok: bool| if ok { Ok(1) } else { Err("no".to_owned()) })
        .define("literal", |ok: bool| if ok { Ok(1) } else { Err("no") })
        .define("ours", |ok: bool| if ok { Ok(1) } else { Err(Error::new("no")) })
        .define("io", |ok: bool| if ok { Ok(1) } else { Err(std::io::Error::other("no")) })
        .define("boxed", |ok: bool| if ok { Ok(1) } else { Err(Boxed::from("no")) })
        .define("any", |ok: bool| if ok { Ok(1) } else { Err(anyhow::anyhow!("no")) })
        .define("nested", |ok: bool| Some(if ok { Ok(1) } else { Err("no") }))
        .define("data", || Err::<(), _>(Refusal { code: 7 }))
        .define("exact", || Err::<(), _>(Error::throw("no")))
        .build();
    for name in ["text", "literal", "ours", "io", "boxed", "any", "nested"] {
        assert_eq!(shown(&mut engine, &format!("{name}(true)")), "1");
        let caught = format!("try {{ {name}(false) }} catch (e) {{ [e.kind, e.message] }}");
        assert_eq!(engine.eval::<[String; 2]>(&caught).unwrap(), ["host", "no"], "{name}");
        let error = failure(&mut engine, &format!("\n{name}(false)"));
        assert_eq!((error.kind(), error.message()), (ErrorKind::Thrown, "no"));
        assert!(error.render(false).contains("<eval>:2:1"));
    }
    assert_eq!(shown(&mut engine, "try { data() } catch (e) { e.code }"), "7");
    assert_eq!(shown(&mut engine, r#"try { exact() } catch (e) { e == "no" }"#), "true");
}

#[test]
fn a_result_that_does_not_convert_is_an_error() {
    let mut engine = Engine::builder().define("huge", || [1, u64::MAX]).build();
    let message = "the result of `huge`, at [1]: 18446744073709551615 does not fit in an Int";
    assert_eq!(failure(&mut engine, "huge()").message(), message);
}

#[test]
fn a_callback_runs_in_its_caller_and_its_error_passes_through() {
    let mut engine = Engine::new();
    engine.define("each", |items: Vec<i64>, visit: Callback, done: Option<Callback>| {
        items.iter().try_for_each(|item| visit.call::<()>((item,)))?;
        done.map(|done| done.call::<String>(())).transpose()
    });
    assert_eq!(shown(&mut engine, "mut seen = 0\neach([1, 2], fn(n) { seen += n })\nseen"), "3");
    assert_eq!(shown(&mut engine, r#"each([], print, fn() "done")"#), "done");
    let code = "try { each([1], fn(a) each([2], fn(b) error([a, b]))) } catch (e) { e }";
    assert_eq!(shown(&mut engine, code), "[1, 2]");
    let message = "argument 2 of `each`: expected Fn, got int";
    assert_eq!(failure(&mut engine, "each([], 1)").message(), message);
    let endless = failure(&mut engine, "fn again(n) = each([n], again)\nagain(1)");
    assert_eq!(endless.kind(), ErrorKind::Limit);
}

#[test]
fn the_host_keeps_handlers_for_later() {
    let handlers = Arc::new(Mutex::new(Vec::new()));
    let (first, second) = (handlers.clone(), handlers.clone());
    let mut engine = Engine::builder()
        .define("on", move |handler: Function| first.lock().unwrap().push(handler))
        .define("also", move |handler: Callback| second.lock().unwrap().push(handler.keep()))
        .build();
    engine.eval::<()>("{ mut sum = 0\non(fn(n) { sum += n; sum })\nalso(fn(n) sum * n) }").unwrap();
    let handlers = handlers.lock().unwrap();
    let results = [0, 0, 1].map(|at| engine.call::<i64>(&handlers[at], (3,)).unwrap());
    assert_eq!(results, [3, 6, 18]);
}

#[test]
fn a_module_is_imported_and_checked() {
    let geo = Module::new("app.geo").constant("UNIT", "km").define("half", |x: f64| x / 2.0);
    let mut engine = Engine::builder().module(geo.clone()).build();
    assert_eq!(shown(&mut engine, "import app.geo\n\"{geo.half(3)} {geo.UNIT}\""), "1.5 km");
    assert_eq!(failure(&mut engine, "import app.gio").kind(), ErrorKind::Compile);
    let message = "argument 1 of `app.geo.half`: expected Float, got null";
    assert_eq!(failure(&mut engine, "geo.half(null)").message(), message);
    assert_eq!(shown(Engine::new().module(geo), "import app.geo { half }\nhalf(8)"), "4");
}

#[test]
fn an_object_is_shared_opaque_and_typed() {
    struct Basket(Mutex<Vec<String>>);
    struct Till;
    let basket = Object::new(Basket(Mutex::default()));
    let mut engine = Engine::builder()
        .define("add", |to: Object<Basket>, item: String| to.0.lock().unwrap().push(item))
        .define("till", || Object::new(Till))
        .define("same", |basket: Object<Basket>| basket)
        .build();
    engine.set("basket", &basket).unwrap();
    engine.eval::<()>(r#"pmap(["tea", "jam"], fn(item) add(basket, item))"#).unwrap();
    assert_eq!(basket.0.lock().unwrap().len(), 2);
    let code = "[basket, same(basket) == basket, till() == till()]";
    assert_eq!(shown(&mut engine, code), "[<Basket>, true, false]");
    let message = "argument 1 of `add`: expected Basket, got Till";
    assert_eq!(failure(&mut engine, r#"add(till(), "x")"#).message(), message);
    assert_eq!(failure(&mut engine, "basket.items").kind(), ErrorKind::Thrown);
}

#[test]
fn a_panic_is_an_error_and_the_engine_goes_on() {
    let mut engine = Engine::new();
    engine.define("boom", |n: i64| if n > 0 { panic!("no {n}") } else { n });
    engine.eval::<()>("let c = cell([1])\nasync fn later() = boom(1)").unwrap();
    for code in
        ["boom(1)", "await later()", "pmap([0, 1], boom)", "cell_update(c, fn(v) push(v, boom(1)))"]
    {
        let error = failure(&mut engine, code);
        assert_eq!((error.message(), error.panic_message()), ("`boom` panicked", Some("no 1")));
        assert_eq!(shown(&mut engine, "push(cell_get(c), boom(0))"), "[1, 0]");
    }
}

#[test]
fn a_closure_may_run_another_engine() {
    let inner = Mutex::new(Engine::builder().max_steps(100).build());
    let mut engine = Engine::new();
    engine.define("inner", move |code: String| inner.lock().unwrap().eval::<Value>(&code));
    assert_eq!(shown(&mut engine, r#"inner("[1] + [2]") + [3]"#), "[1, 2, 3]");
    assert_eq!(
        shown(&mut engine, r#"try { inner("map(0..999, fn(n) n)") } catch (e) { e.kind }"#),
        "limit"
    );
}
