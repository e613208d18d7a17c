//! Programs that are compiled once, and their calls.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use ecko::ai::{Failure, Listener, Provider, Reply, Request};
use ecko::{Cancel, Capability, Captured, Engine, ErrorKind, Program, Value};

fn compile(code: &str) -> Program {
    Engine::builder().compile("rules", code).unwrap()
}

struct Tenant(&'static str);

fn tenant() -> Option<&'static str> {
    ecko::context::<Tenant>().map(|tenant| tenant.0)
}

#[test]
fn no_call_sees_what_another_did() {
    let program = Engine::builder().mock_ai().allow(Capability::Env).compile(
        "rules",
        r#"import std.os
        import std.random
        type Shape = Dot | Line { length: Int }
        mut n = 10
        mut seen = { all: [1] }
        let hits = { inner: [cell([0])] }
        let chat = session()
        fn counter() { mut count = 5; fn() { count += 1; count } }
        let next = counter()
        async fn hit() = cell_update(hits.inner[0], fn(all) push(all, 1))
        fn touch() {
            let before = os.env("ECKO_TEST_TOUCHED")
            os.set_env("ECKO_TEST_TOUCHED", "yes")
            n += 1
            seen.all = push(seen.all, n)
            await hit()
            ai "hello" with chat
            let cells = [cell_get(hits.inner[0]), len(cell_get(chat))]
            [n, seen.all, cells, next(), next(), before, os.env("ECKO_TEST_TOUCHED"), Line(2)]
        }"#,
    );
    let program = program.unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..25 {
                    assert_eq!(
                        program.call::<Value>("touch", ()).unwrap().to_string(),
                        "[11, [1, 11], [[0, 1], 2], 6, 7, null, yes, Line{length: 2}]"
                    );
                }
            });
        }
    });
}

#[test]
fn the_top_level_runs_once() {
    let output = Captured::default();
    let code = "import std.log\nprint(\"top\")\nlog.to_stderr(json: true, level: \"warn\")
        fn f() { log.info(\"hidden\"); log.warn(\"shown\") }";
    let program = Engine::builder().output(output.clone()).compile("rules", code).unwrap();
    assert_eq!(output.take(), "top\n");
    program.call::<()>("f", ()).unwrap();
    assert_eq!(output.take(), "{\"level\":\"warn\",\"msg\":\"shown\"}\n");
}

#[test]
fn a_top_level_that_fails_or_keeps_a_channel_gives_no_program() {
    let failure = |code| Engine::builder().max_steps(1000).compile("rules", code).unwrap_err();
    assert_eq!(failure("fn f( {").kind(), ErrorKind::Compile);
    assert_eq!(failure("loop {}").kind(), ErrorKind::Limit);
    for code in [
        "let jobs = channel()",
        "let held = cell({ a: [channel()] })",
        "fn make() { mut c = channel(); fn() c }\nlet get = make()",
    ] {
        assert!(failure(code).message().contains("keeps a channel"), "{code}");
    }
}

#[test]
fn mistakes_in_a_call_are_named() {
    let program = compile("let limit = 3\nfn total(n: Int) = n");
    let message = |name, text: &str| program.call::<String>(name, (text.len(),)).unwrap_err();
    assert_eq!(message("totl", "").message(), "`totl` is not defined - did you mean `total`?");
    assert_eq!(message("limit", "").message(), "`limit`: expected Fn, got int");
    assert_eq!(message("total", "").message(), "the result of `total`: expected String, got int");
}

#[test]
fn each_call_has_its_own_limits() {
    let program = Engine::builder().mock_ai().max_steps(5000).compile(
        "rules",
        r#"let table = "x" * 3_000_000
        fn count(n) { mut total = 0; for i in 0..n { total += 1 }; total }
        fn text(n) = len("y" * n) + len(table)
        fn deep(n) = if n == 0 { 0 } else { 1 + deep(n - 1) }
        async fn idle() = sleep(60_000)
        fn start(n) = len(map(0..n, fn(i) idle()))
        fn ask(n) = len(pmap(0..n, fn(i) ai "question {i}"))
        fn wait(ms) = sleep(ms)"#,
    );
    let program = program.unwrap();
    let run = || program.run();
    let cases = [
        (run(), "count", 4000, 6000),
        (run().max_steps(50_000), "count", 40_000, 60_000),
        (run().max_memory(1 << 20), "text", 900_000, 2_000_000),
        (run().max_depth(20), "deep", 15, 25),
        (run().max_tasks(3), "start", 3, 4),
        (run().max_time(Duration::from_secs(1)), "wait", 0, 60_000),
    ];
    for (mut run, name, within, past) in cases {
        for _ in 0..2 {
            run.call::<()>(name, (within,)).expect(name);
            assert_eq!(run.call::<()>(name, (past,)).expect_err(name).kind(), ErrorKind::Limit);
        }
    }
    let mut asking = run().max_ai_calls(3);
    assert!(asking.call::<()>("ask", (4,)).unwrap_err().message().contains("3 of 3 calls"));
    assert_eq!(asking.call::<i64>("ask", (3,)).unwrap(), 3);
    assert!(
        run().max_ai_tokens(1).call::<()>("ask", (2,)).unwrap_err().message().contains("tokens")
    );
    assert!(
        run().max_ai_cost(1.0).call::<()>("ask", (1,)).unwrap_err().message().contains("price")
    );
}

#[test]
fn a_call_reports_what_it_used() {
    let program = compile(
        r#"fn work(steps, bytes) { len("x" * bytes); for i in 0..steps { i } }
        fn fail() { work(500, 0); error("no") }"#,
    );
    let mut run = program.run();
    run.call::<()>("work", (10_000, 1_000_000)).unwrap();
    assert!((10_000..10_010).contains(&run.usage().steps), "{:?}", run.usage());
    assert!((1_000_000..2_100_000).contains(&run.usage().memory), "{:?}", run.usage());
    run.call::<()>("fail", ()).unwrap_err();
    assert!((500..510).contains(&run.usage().steps) && run.usage().memory < 10_000);
}

#[test]
fn a_cancel_is_never_missed() {
    let program =
        compile("fn spin() { loop { try { loop {} } finally { loop {} } } }\nfn one() = 1");
    for delay in 0..50 {
        let cancel = Cancel::new();
        std::thread::scope(|scope| {
            let call = scope.spawn(|| program.run().cancel_with(&cancel).call::<()>("spin", ()));
            std::thread::sleep(Duration::from_micros(delay * 10));
            cancel.cancel();
            assert_eq!(call.join().unwrap().unwrap_err().kind(), ErrorKind::Interrupted);
        });
        let late = program.run().cancel_with(&cancel).call::<i64>("one", ());
        assert_eq!(late.unwrap_err().kind(), ErrorKind::Interrupted);
        assert_eq!(program.call::<i64>("one", ()).unwrap(), 1);
    }
}

#[test]
fn functions_providers_and_tasks_see_the_context_and_deadline() {
    fn seen() -> String {
        let left = ecko::deadline().map(|at| (at - Instant::now()).as_secs().div_ceil(100));
        format!("{:?} {left:?}", tenant())
    }

    struct Echo;

    impl Provider for Echo {
        fn chat(&self, _: &Request, _: &Listener) -> Result<Reply, Failure> {
            Ok(Reply::text(seen()))
        }
    }

    let program = Engine::builder().define("seen", seen).provider(Echo).compile(
        "rules",
        r#"async fn later() = seen()
        fn all() = [seen(), await later(), pmap([1, 2], fn(n) seen())[1], ai "who?"]
        fn hurried() = with_timeout(100_000, fn() seen())"#,
    );
    let program = program.unwrap();
    let mut run = program.run().context(Tenant("acme")).max_time(Duration::from_secs(900));
    assert_eq!(run.call::<Vec<String>>("all", ()).unwrap(), [r#"Some("acme") Some(9)"#; 4]);
    assert_eq!(run.call::<String>("hurried", ()).unwrap(), r#"Some("acme") Some(1)"#);
    assert_eq!(program.call::<Vec<String>>("all", ()).unwrap(), ["None None"; 4]);
    assert_eq!(tenant(), None);
}

#[test]
fn tasks_end_with_their_call() {
    let program = compile(
        "async fn spin() { loop {} }\nasync fn idle() = sleep(600_000)
        fn start() { spin(); idle(); sleep(5) }",
    );
    // The context is dropped with the last thread of work.
    let (sender, ended) = mpsc::channel::<()>();
    program.run().context(sender).call::<()>("start", ()).unwrap();
    let outcome = ended.recv_timeout(Duration::from_secs(60));
    assert_eq!(outcome, Err(mpsc::RecvTimeoutError::Disconnected));
}

#[test]
fn compiling_again_reads_the_imports_again() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let load = || {
        let builder = Engine::builder().allow_within(Capability::FsRead, folder.path());
        builder.compile_file(folder.path().join("main.ecko"))
    };
    write("main.ecko", "import \"./rates.ecko\" as rates\nfn rate() = rates.bump()");
    write("rates.ecko", "mut n = 1\nexport fn bump() { n += 1; n }");
    let old = load().unwrap();
    let canonical = |name| folder.path().join(name).canonicalize().unwrap();
    assert_eq!(old.files(), ["main.ecko", "rates.ecko"].map(canonical));
    write("rates.ecko", "export fn bump() = 7\nerror(\"half way\")");
    assert_eq!(load().unwrap_err().message(), "half way");
    write("rates.ecko", "export fn bump() = 7");
    let rates = [&old, &load().unwrap(), &old].map(|it| it.call::<i64>("rate", ()).unwrap());
    assert_eq!(rates, [2, 7, 2]);
}

#[test]
fn a_plain_call_waits_for_an_async_function() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = calls.clone();
    let mut engine = Engine::builder()
        .define("slow", move |n: i64| {
            counted.fetch_add(1, SeqCst);
            let (sender, receiver) = tokio::sync::oneshot::channel();
            std::thread::spawn(move || sender.send(n + 1));
            receiver
        })
        .define("never", std::future::pending::<()>)
        .build();
    assert_eq!(engine.eval::<Vec<i64>>("pmap([1, 2], fn(n) slow(slow(n)))").unwrap(), [3, 4]);
    assert_eq!(calls.load(SeqCst), 4);
    let code = "try { with_timeout(5, fn() never()) } catch (e) { e.kind }";
    assert_eq!(engine.eval::<String>(code).unwrap(), "timeout");
}

#[test]
fn a_budget_goes_by_the_cost_that_the_hosts_provider_reports() {
    struct Charging(Option<f64>);

    impl Provider for Charging {
        fn chat(&self, _: &Request, _: &Listener) -> Result<Reply, Failure> {
            Ok(Reply { cost: self.0, ..Reply::text("yes") })
        }
    }

    let ask = |cost: Option<f64>, times: i64| {
        let code = r#"fn ask(n) { for i in 0..n { ai "Well?" } }"#;
        let program = Engine::builder().provider(Charging(cost)).compile("rules", code).unwrap();
        let result = program.run().max_ai_cost(1.0).call::<()>("ask", (times,));
        result.map_err(|error| error.message().to_owned())
    };
    assert_eq!(ask(Some(0.25), 4), Ok(()));
    let spent = "AI budget exhausted: $1.000000 of $1 spent (max_cost of the host)";
    assert_eq!(ask(Some(0.25), 5).unwrap_err(), spent);
    assert!(ask(None, 1).unwrap_err().contains("the provider did not say"));
}

#[test]
fn embeddings_count_for_the_hosts_budget_alone() {
    let code = r#"import std.llm
        fn vectors(n) = llm.track(fn() map(0..n, fn(i) embed("word" * 10)), max_calls: 1).calls"#;
    let program = Engine::builder().mock_ai().compile("rules", code).unwrap();
    for mut run in [program.run().max_ai_calls(3), program.run().max_ai_tokens(35)] {
        assert_eq!(run.call::<i64>("vectors", (3,)).unwrap(), 0);
        assert_eq!(run.call::<i64>("vectors", (4,)).unwrap_err().genuine_kind(), Some("budget"));
    }
}

#[test]
fn a_call_needs_no_syntax() {
    let program = compile(
        r#"type Pin = Pin { x: Int, label: String? }
        fn scale(n: Int, by = 2) -> Int = n * by
        fn nested() {
            type Local = Local { n: Int }
            fn even(n) = n == 0 or odd(n - 1)
            fn odd(n) = n != 0 and even(n - 1)
            [even(4), (fn(a) fn(b) fn(c) Local(a + b + c))(1)(2)(c: 3)]
        }
        fn main() = [scale(by: 3, n: 2), scale(4), Pin(x: 1).label, Some(value: 1), nested()]
        fn misfit() = [scale][0](by: 1)"#,
    );
    assert_eq!(
        program.call::<Value>("main", ()).unwrap().to_string(),
        "[6, 8, null, Some{value: 1}, [true, Local{n: 6}]]"
    );
    let error = program.call::<Value>("misfit", ()).unwrap_err().to_string();
    assert!(error.contains("'scale' is missing required argument 'n'"), "{error}");
}

#[test]
fn a_tool_keeps_the_comments_on_its_parameters() {
    struct Echo;
    impl Provider for Echo {
        fn chat(&self, request: &Request, _: &Listener) -> Result<Reply, Failure> {
            Ok(Reply::text(request.tools[0].parameters.to_json().to_string()))
        }
    }
    let code = r#"@tool("Looks up an order")
        fn find(
            ## As printed on the receipt.
            id: Int,
        ) = id
        fn main() = ai "Where is it?" using [find]"#;
    let program = Engine::builder().provider(Echo).compile("rules", code).unwrap();
    let schema = program.call::<String>("main", ()).unwrap();
    assert!(
        schema.contains("As printed on the receipt.") && schema.contains("integer"),
        "{schema}"
    );
}

#[test]
fn a_program_is_smaller_than_its_script_in_an_engine() {
    crate::process::alone(|| {
        let function =
            |n| format!("fn f{n}(a) {{ let b = a.x * {n}; if b > 5 {{ [b] }} else {{ b }} }}\n");
        let code: String = (0..100).map(function).collect();
        let start = crate::process::live_bytes();
        let _program = compile(&code);
        let between = crate::process::live_bytes();
        let mut engine = Engine::new();
        engine.eval::<()>(&code).unwrap();
        let (program, script) = (between - start, crate::process::live_bytes() - between);
        assert!(program < script, "{program} bytes, and {script} in an engine");
    });
}
