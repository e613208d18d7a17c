//! Calls that are futures. `ECKO_SEEDS` sets the number of rounds of the random test.

use std::cell::Cell;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use ecko::ai::{AsyncListener, AsyncProvider, Failure, Listener, Provider, Reply, Request};
use ecko::{Builder, Callback, Cancel, Engine, ErrorKind, Program, Value};
use tokio::sync::Barrier;
use tokio::task::{JoinSet, yield_now};

const PATIENCE: Duration = Duration::from_secs(120);

thread_local!(static PAUSES_HERE: Cell<usize> = const { Cell::new(0) });

fn builder() -> Builder {
    Engine::builder()
        .define("lookup", |n: i64| async move {
            tokio::time::sleep(Duration::from_millis(1)).await;
            if n < 0 { Err("no such row") } else { Ok(n * 2) }
        })
        .define("pause", || {
            PAUSES_HERE.set(PAUSES_HERE.get() + 1);
            let mut has_paused = false;
            std::future::poll_fn(move |context| {
                context.waker().wake_by_ref();
                if std::mem::replace(&mut has_paused, true) {
                    Poll::Ready(())
                } else {
                    Poll::Pending
                }
            })
        })
        .define("never", std::future::pending::<()>)
        .define("apply", |function: Callback| function.call::<Value>(()))
}

fn compile(code: &str) -> Program {
    builder().compile("rules", code).unwrap()
}

async fn shown(builder: Builder, body: &str) -> String {
    let program = builder.compile("rules", &format!("fn main() {{ {body} }}")).expect(body);
    program.call_async::<Value>("main", ()).await.expect(body).to_string()
}

#[tokio::test]
async fn every_kind_of_wait_works_on_one_thread() {
    for (body, wanted) in [
        ("lookup(lookup(1))", "4"),
        ("try { lookup(-1) } catch (e) { [e.kind, e.message] }", "[host, no such row]"),
        ("let t = (async fn() { sleep(2); lookup(3) })(); await t", "6"),
        ("all(pmap([1, 2], lookup), fn(n) n > 0)", "true"),
        ("pmap(0..5, fn(n) sum(pmap([n, n], lookup)))", "[0, 4, 8, 12, 16]"),
        (
            "let c = channel(1); (async fn() { for i in 0..4 { send(c, lookup(i)) }; close(c) })()
            mut all = []; for n in c { all = push(all, n) }; all",
            "[0, 2, 4, 6]",
        ),
        (
            "let c = cell(0); pmap(0..4, fn(i) cell_update(c, fn(n) n + lookup(1))); cell_get(c)",
            "8",
        ),
        ("try { with_timeout(3, fn() never()) } catch (e) { e.kind }", "timeout"),
        ("try { with_timeout(3, fn() { loop {} }) } catch (e) { e.kind }", "timeout"),
        (
            "let t = (async fn() { loop {} })(); sleep(1); cancel(t); try { await t } catch (e) { e.kind }",
            "cancelled",
        ),
        ("apply(fn() { sleep(1); await (async fn() lookup(2))() + apply(fn() lookup(1)) })", "6"),
        ("try { with_timeout(3, fn() apply(fn() never())) } catch (e) { e.kind }", "timeout"),
        ("len(sort(map(0..40_000, fn(n) 0 - n)))", "40000"),
    ] {
        assert_eq!(shown(builder(), body).await, wanted, "{body}");
    }
}

/// Each call goes on only once all have got as far, so any that held the thread would hang.
#[tokio::test]
async fn waiting_calls_and_tasks_hold_no_thread() {
    const CALLS: usize = 300;
    let (barrier, thread) = (Arc::new(Barrier::new(CALLS * 3)), std::thread::current().id());
    let meet = move || {
        let barrier = barrier.clone();
        async move {
            barrier.wait().await;
            std::thread::current().id() == thread
        }
    };
    let code =
        "fn main() { let t = (async fn() meet())(); [pmap([1, 2], fn(n) meet()), [await t]] }";
    let program = Engine::builder().define("meet", meet).compile("rules", code).unwrap();
    let mut calls = JoinSet::new();
    for program in std::iter::repeat_n(program, CALLS) {
        calls.spawn(async move { program.call_async::<Vec<Vec<bool>>>("main", ()).await });
    }
    for result in calls.join_all().await {
        assert_eq!(result.unwrap().concat(), [true; 3]);
    }
}

#[tokio::test]
async fn a_busy_script_lets_the_executor_run() {
    let program = compile(
        "fn fib(n) = if n < 2 { n } else { fib(n - 1) + fib(n - 2) }
        fn spin() { loop {} }
        fn recurse() = fib(90)
        fn pauses() { loop { pause() } }
        fn tasks() { for i in 0..20 { (async fn() spin())() }; never() }
        fn workers() = pmap(0..9, fn(n) spin())
        fn callback() = apply(spin)
        fn asleep() = sleep(600_000)",
    );
    for name in ["spin", "recurse", "pauses", "tasks", "workers", "callback", "asleep"] {
        let cancel = Cancel::new();
        let mut run = program.run().cancel_with(&cancel);
        let other_work = async {
            tokio::time::sleep(Duration::from_millis(3)).await;
            cancel.cancel();
        };
        let (result, ()) = tokio::join!(run.call_async::<()>(name, ()), other_work);
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Interrupted, "{name}");
    }
}

#[test]
fn one_long_step_gives_the_thread_back() {
    let top = "let row = list(0..3000)
        let other = push(list(0..2999), -1)
        let rows = map(row, fn(n) row)
        let twins = [list(0..3000)] * 3000
        mut tree = [1]
        for i in 0..19 { tree = [tree, tree] }";
    for (body, wanted) in [
        ("other in rows", "false"),
        ("index_of(rows + [other], other)", "3000"),
        ("count(rows, other)", "0"),
        ("rows < twins", "false"),
        ("len(max(rows + [other]))", "3000"),
        ("len(unique(rows + twins))", "1"),
        ("len(string(tree))", "3670012"),
    ] {
        let program = compile(&format!("{top}\nfn main() = {body}"));
        let mut call = std::pin::pin!(program.call_async::<Value>("main", ()));
        let mut polls = 0;
        let result = loop {
            polls += 1;
            if let Poll::Ready(it) = call.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                break it;
            }
        };
        assert_eq!(result.expect(body).to_string(), wanted, "{body}");
        assert!(polls > 20, "{body} took {polls} polls");
    }
}

#[test]
fn a_dropped_call_reports_what_it_used() {
    let program =
        compile(r#"fn work(n) { let text = "x" * n; for i in 0..n { i }; pause(); text }"#);
    let mut run = program.run();
    let pauses = PAUSES_HERE.get();
    let mut call = Box::pin(run.call_async::<()>("work", (100_000,)));
    while PAUSES_HERE.get() == pauses {
        assert!(call.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    }
    drop(call);
    assert!(run.usage().steps > 100_000 && run.usage().memory >= 100_000, "{:?}", run.usage());
}

#[tokio::test]
async fn limits_hold_and_usage_is_reported() {
    let program = compile(
        r#"fn hang() = never()
        fn grow() { mut all = []; loop { pause(); all = push(all, "x" * 1000) } }
        fn count(n) { for i in 0..n { i } }"#,
    );
    let hang = program.run().max_time(Duration::from_millis(5)).call_async::<()>("hang", ()).await;
    assert!(hang.unwrap_err().message().starts_with("time limit"));
    let mut run = program.run().max_memory(100_000).max_steps(20_000);
    assert!(run.call_async::<()>("grow", ()).await.unwrap_err().message().starts_with("memory"));
    assert!((99_000..400_000).contains(&run.usage().memory), "{:?}", run.usage());
    run.call_async::<()>("count", (19_000,)).await.unwrap();
    assert!((19_001..19_005).contains(&run.usage().steps), "{:?}", run.usage());
    let error = run.call_async::<()>("count", (20_000,)).await.unwrap_err();
    assert!(error.message().starts_with("step limit"));
    let error = run.call_async::<()>("count", (u64::MAX,)).await.unwrap_err();
    assert!(error.message().starts_with("argument 1 of `count`"));
}

#[tokio::test]
async fn a_future_that_panics_fails_only_its_call() {
    let builder = builder().define("broken", || async {
        yield_now().await;
        "on purpose".parse::<i64>().unwrap()
    });
    let body = "[broken, fn() apply(broken)] |> map(fn(f) try { f() } catch (e) { e.kind })";
    assert_eq!(shown(builder, body).await, "[bug, bug]");
}

#[tokio::test]
async fn an_async_provider_answers_streams_and_sees_the_context() {
    struct Model(Arc<tokio::sync::Notify>);

    impl AsyncProvider for Model {
        async fn chat(&self, request: &Request, to: &AsyncListener) -> Result<Reply, Failure> {
            tokio::time::sleep(Duration::from_millis(1)).await;
            assert_ne!(request.prompt, "panic");
            if request.stream {
                to("first ");
                self.0.notified().await;
                to("second");
                return Ok(Reply::text("first second"));
            }
            if request.prompt == "hang" {
                self.0.notified().await;
            }
            Ok(Reply::text(format!("{} for {}", request.prompt, ecko::context::<&str>().unwrap())))
        }
    }

    let has_read = Arc::new(tokio::sync::Notify::new());
    let builder = builder().async_provider(Model(has_read.clone()));
    let program = builder.define("read_one", move || has_read.notify_one()).compile(
        "rules",
        r#"fn main() {
            let hung = try { with_timeout(5, fn() ai "hang") } catch (e) { e.kind }
            let broken = try { ai "panic" } catch (e) { e.kind }
            mut pieces = []
            for piece in (ai "tell" -> stream) { read_one(); pieces = push(pieces, piece) }
            [pmap(["a", "b"], fn(q) ai "{q}"), pieces, [hung, broken]]
        }"#,
    );
    let program = program.unwrap();
    let all: Vec<Vec<String>> = program.run().context("acme").call_async("main", ()).await.unwrap();
    assert_eq!(all, [["a for acme", "b for acme"], ["first ", "second"], ["timeout", "ai"]]);
}

#[tokio::test]
async fn a_blocking_provider_leaves_the_executor_free() {
    struct Model(std::sync::Mutex<mpsc::Receiver<&'static str>>);

    impl Provider for Model {
        fn chat(&self, _: &Request, _: &Listener) -> Result<Reply, Failure> {
            Ok(Reply::text(self.0.lock().unwrap().recv_timeout(PATIENCE).unwrap()))
        }
    }

    let (sender, receiver) = mpsc::channel();
    let answer = async {
        tokio::time::sleep(Duration::from_millis(5)).await;
        sender.send("yes").unwrap();
    };
    let asking = shown(builder().provider(Model(receiver.into())), r#"ai "well?""#);
    assert_eq!(tokio::join!(asking, answer).0, "yes");
}

/// Tells when the call that it is the context of, with all its tasks, is gone.
struct Witness(#[expect(dead_code)] mpsc::Sender<()>);

type Calling = Pin<Box<dyn Future<Output = ecko::Result<i64>> + Send>>;

/// Polls, up to the next `pause`, on a thread that then ends. So any address of a thread-local that
/// is kept dangles.
fn poll_elsewhere(call: &mut Calling) -> Poll<ecko::Result<i64>> {
    let poll = || {
        let polls = (0..500).take_while(|_| PAUSES_HERE.get() == 0);
        let mut polls = polls.map(|_| call.as_mut().poll(&mut Context::from_waker(Waker::noop())));
        polls.find(Poll::is_ready).unwrap_or(Poll::Pending)
    };
    std::thread::scope(|scope| scope.spawn(poll).join().unwrap())
}

const WANDERING: &str = r#"
    let table = map(0..20, fn(n) { n: n, name: "row number {n}" })
    let total = cell(0)
    fn values() {
        mut all = []
        let add = fn(row) { all = push(all, [row.name + "!", row]) }
        for row in table { add(row); pause() }
        len(all)
    }
    fn down(n) = if n == 0 { pause(); pause(); 0 } else { len(map([n], fn(n) down(n - 1))) }
    fn deep() = down(900) + 19
    fn nested() { mut v = []; for i in 0..3000 { v = [v] }; pause(); if v == [v[0]] { 20 } }
    fn tasks() {
        let rows = channel(2)
        let sender = (async fn() { for row in table { pause(); send(rows, [row]) }; close(rows) })()
        for row in rows { cell_update(total, fn(n) { pause(); n + 1 }) }
        await sender
        cell_get(total)
    }
    fn workers() = len(pmap(table, fn(row) { pause(); try { error(row) } catch (e) { [e] } }))
    fn callbacks() = sum(pmap([1, 2], fn(n) apply(fn() { pause(); len(table) // 2 })))
    fn cycles() { for i in 0..20 { let c = cell(null); cell_set(c, [c, "x" * 30_000]); pause() }; 20 }
    fn guarded() { try { values() } finally { effect() } }
"#;

#[test]
fn calls_move_between_threads_and_are_dropped_anywhere() {
    let effects = Arc::new(AtomicUsize::new(0));
    let counted = effects.clone();
    let builder = builder().define("effect", move || _ = counted.fetch_add(1, SeqCst));
    let program = builder.max_memory(4 << 20).compile("rules", WANDERING).unwrap();
    let names = ["values", "deep", "nested", "tasks", "workers", "callbacks", "cycles", "guarded"];
    let rounds = std::env::var("ECKO_SEEDS").map_or(48, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let (mut random, name) =
            (fastrand::Rng::with_seed(seed), names[seed as usize % names.len()]);
        let ((sender, ended), program) = (mpsc::channel(), program.clone());
        let mut call: Calling =
            Box::pin(
                async move { program.run().context(Witness(sender)).call_async(name, ()).await },
            );
        let polls = if seed / 8 % 2 == 0 { usize::MAX } else { random.usize(..20) };
        match (0..polls).map(|_| poll_elsewhere(&mut call)).find(Poll::is_ready) {
            Some(Poll::Ready(result)) => assert_eq!(result.expect(name), 20, "{name}"),
            _ => {
                let before = effects.load(SeqCst);
                drop(call);
                assert_eq!(effects.load(SeqCst), before, "a dropped call did more");
            }
        }
        assert_eq!(
            ended.recv_timeout(PATIENCE),
            Err(mpsc::RecvTimeoutError::Disconnected),
            "{name}"
        );
    }
}

#[tokio::test]
async fn dropping_a_call_drops_the_futures_that_it_waits_for() {
    let held = Arc::new(());
    let weak = Arc::downgrade(&held);
    let builder = Engine::builder().define("hold", move || {
        let held = weak.upgrade();
        async move {
            std::future::pending::<()>().await;
            drop(held);
        }
    });
    let code = "fn main() { (async fn() hold())(); pmap([1, 2], fn(n) hold()) }";
    let program = builder.compile("rules", code).unwrap();
    let all_wait = async {
        while Arc::strong_count(&held) < 4 {
            yield_now().await;
        }
    };
    tokio::select! {
        result = program.call_async::<()>("main", ()) => panic!("it ended: {result:?}"),
        () = all_wait => assert_eq!(Arc::strong_count(&held), 1),
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_call_in_flight_finishes_on_its_own_program() {
    let version = |n| compile(&format!("let held = [{n}]\nfn get() {{ lookup(1); held[0] }}"));
    let mut calls = JoinSet::new();
    for n in 0..50 {
        let program = version(n);
        calls.spawn(async move { program.call_async::<i64>("get", ()).await.unwrap() == n });
    }
    assert_eq!(calls.join_all().await, [true; 50]);
}

/// The server answers only once a second call has run, on the executor's one thread.
#[cfg(feature = "net")]
#[tokio::test]
async fn a_request_leaves_the_thread_to_other_calls() {
    use std::io::{BufRead, BufReader, Write};

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/stock", listener.local_addr().unwrap());
    let (asked, was_asked) = tokio::sync::oneshot::channel();
    let (answer, answers) = mpsc::channel::<i64>();
    let server = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        asked.send(()).unwrap();
        let body = answers.recv_timeout(PATIENCE).unwrap().to_string();
        write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    });
    let code =
        "import std.http\nfn fetch(url) = lookup(int(http.get(url).body))\nfn other() = lookup(3)";
    let program = builder().allow(ecko::Capability::Net).compile("rules", code).unwrap();
    let other = async {
        was_asked.await.unwrap();
        answer.send(program.call_async("other", ()).await.unwrap()).unwrap();
    };
    let fetch = async { program.call_async::<i64>("fetch", (url,)).await.unwrap() };
    assert_eq!(tokio::join!(fetch, other).0, 12);
    server.join().unwrap();
}

#[cfg(feature = "sql")]
#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_database_and_its_transactions_last_across_waits() {
    let code = r#"import std.sql
        fn total(n) {
            let db = sql.open(":memory:")
            let add = fn(n) sql.exec(db, "insert into t values (?)", [lookup(n)])
            sql.exec(db, "create table t (n)")
            sql.transaction(db, fn() { add(n); add(1) })
            try { sql.transaction(db, fn() { add(100); add(-1) }) } catch (e) { add(4) }
            sql.query_one(db, "select sum(n) as total from t").total
        }"#;
    let program = builder().compile("rules", code).unwrap();
    let mut calls = JoinSet::new();
    for n in 0..20 {
        let program = program.clone();
        calls.spawn(async move { program.call_async::<i64>("total", (n,)).await.unwrap() - 2 * n });
    }
    assert_eq!(calls.join_all().await, [10; 20]);
}
