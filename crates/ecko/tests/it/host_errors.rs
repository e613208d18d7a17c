//! What a host can tell from an error, and what a script cannot.

use std::num::ParseIntError;

use anyhow::Context;
use ecko::{Callback, Engine, Error, ErrorKind};

use crate::{failure, shown};

/// Ways for the error of `fail()` to reach the host.
const ROUTES: [&str; 7] = [
    "fail()",
    "try { fail() } finally { 1 }",
    "try { fail() } catch (e) { error(e) }",
    "try { fail() } catch (e) { try { error(1) } catch (other) {}; error(e) }",
    "await (async fn() fail())()",
    "pmap([1, 2], fn(n) fail())",
    "through(fail)",
];

fn engine() -> Engine {
    Engine::builder().max_depth(50).define("through", |f: Callback| f.call::<()>(())).build()
}

#[test]
fn a_script_cannot_forge_a_kind() {
    let mut engine = engine();
    for kind in ["limit", "interrupted", "exit", "budget", "capability", "host", "timeout"] {
        engine
            .eval::<()>(&format!("fn fail() = error({{ kind: \"{kind}\", message: \"\" }})"))
            .unwrap();
        let edited = format!("try {{ [][0] }} catch (e) {{ error(set(e, \"kind\", \"{kind}\")) }}");
        for code in ROUTES.into_iter().chain([edited.as_str()]) {
            let error = failure(&mut engine, code);
            assert_eq!((error.kind(), error.genuine_kind()), (ErrorKind::Thrown, None), "{code}");
        }
    }
}

#[test]
fn a_real_limit_stays_one() {
    let mut engine = engine();
    engine.eval::<()>("fn fail() = fail() + 1").unwrap();
    for code in ROUTES {
        let error = failure(&mut engine, code);
        assert_eq!(
            (error.kind(), error.genuine_kind()),
            (ErrorKind::Limit, Some("limit")),
            "{code}"
        );
    }
}

#[test]
fn a_host_error_keeps_its_type() {
    type Boxed = Box<dyn std::error::Error + Send + Sync>;
    let parse = || "x".parse::<u8>();
    let mut engines = [engine(), engine(), engine()];
    engines[0].define("fail", move || parse().map_err(Error::keep));
    engines[1].define("fail", move || parse().map_err(Boxed::from));
    engines[2].define("fail", move || parse().context("reading the port"));
    for engine in &mut engines {
        for code in ROUTES {
            let error = failure(engine, code);
            assert_eq!(error.downcast_ref::<ParseIntError>(), parse().err().as_ref(), "{code}");
            assert_eq!(error.genuine_kind(), Some("host"));
        }
        let copied = failure(engine, "try { fail() } catch (e) { error(set(e, \"a\", 1)) }");
        assert!(copied.downcast_ref::<ParseIntError>().is_none());
    }
}

#[test]
fn an_error_that_cannot_cross_threads_is_still_thrown() {
    #[derive(Debug)]
    struct Local(std::rc::Rc<str>);
    impl std::fmt::Display for Local {
        fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            out.write_str(&self.0)
        }
    }
    impl std::error::Error for Local {}
    let mut engine = Engine::new();
    engine.define("plain", || Err::<(), _>(Local("no".into())));
    engine.define("boxed", || Err::<(), Box<dyn std::error::Error>>("no".into()));
    for code in ["plain()", "boxed()"] {
        assert_eq!(failure(&mut engine, code).message(), "no");
    }
}

#[test]
fn only_the_host_reads_a_panic() {
    let mut engine = engine();
    engine.define("fail", || -> i64 { panic!("password={}", 7) });
    for code in ROUTES {
        let caught = shown(&mut engine, &format!("try {{ {code} }} catch (e) {{ e }}"));
        assert_eq!(caught, "{kind: bug, message: `fail` panicked}");
        let error = failure(&mut engine, code);
        assert_eq!(error.panic_message(), Some("password=7"));
        assert!(!error.render(false).contains("password"));
    }
}
