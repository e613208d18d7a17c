//! Puts the service under load, through its router, and prints the figures. It reads `/proc`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::body::Body;
use axum::http::{Request, StatusCode};
use ecko_axum::Service;
use tokio::task::{JoinSet, yield_now};
use tower::ServiceExt;

const ORDER: &str =
    r#"{"customer":"ada","country":"DE","lines":[{"sku":"tea","count":2,"cents":450}]}"#;

/// The tenants that misbehave, and the body of their `judge`.
const UNRULY: [(&str, &str); 4] = [
    ("loops", "loop {}"),
    ("allocates", r#"mut all = []; loop { all = push(all, { text: "x" * 1000 }) }"#),
    ("scans", "let all = list(0..100_000); loop { contains(all, -1) }"),
    ("hangs", "recv(channel())"),
];

/// Each is somewhere else after a few polls: computing, in a lookup, or waiting for a task.
const CANCELLED: [(&str, &str); 3] = [
    ("computes", "mut all = []; for i in 0..2000 { all = push(all, [i]) }; shop.customer(\"a\")"),
    ("cycles", "let c = cell(null); cell_set(c, [c, order]); sleep(0); shop.customer(\"a\")"),
    ("spawns", "await (async fn() pmap([\"a\", \"b\"], shop.customer))()"),
];

fn main() -> Result<()> {
    // The service compiles one program at a time.
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.max_blocking_threads(1).enable_all().build()?.block_on(measure())
}

async fn measure() -> Result<()> {
    let cores = std::thread::available_parallelism()?;
    let router = start(Duration::from_millis(50), Duration::from_secs(10)).await?;
    let (time, threads) = burst(&router, 10_000).await?;
    println!("10,000 calls that each await 50 ms: {time:.0?}, {threads} threads on {cores} cores");

    let router = start(Duration::from_millis(5), Duration::from_millis(500)).await?;
    println!("99th percentile alone: {:.1?}", percentile(&router, &[]).await?);
    for tenants in UNRULY.chunks(1).chain([&UNRULY[..]]) {
        let names: Vec<_> = tenants.iter().map(|(name, _)| *name).collect();
        let time = percentile(&router, &names).await?;
        println!("  beside 8 calls each of {}: {time:.1?}", names.join(", "));
    }

    let router = start(Duration::from_millis(1), Duration::from_secs(10)).await?;
    for round in 1..=5 {
        cancel_at_random(&router, 200_000).await;
        let (memory, threads) = (status("VmRSS")?, status("Threads")?);
        println!("after {} cancelled calls: {memory} kB, {threads} threads", round * 200_000);
    }
    Ok(())
}

async fn start(latency: Duration, max_time: Duration) -> Result<Router> {
    let folder = tempfile::tempdir()?;
    let service = Service::new(folder.path(), latency, max_time);
    let others = UNRULY.iter().chain(&CANCELLED);
    let others =
        others.map(|(name, body)| (*name, format!("import shop\nfn judge(order) {{ {body} }}")));
    for (name, code) in others.chain([("acme", include_str!("../../tenants/acme.ecko").into())]) {
        std::fs::write(folder.path().join(format!("{name}.ecko")), code)?;
        service.load(name).await?;
    }
    Ok(service.router())
}

async fn post(router: Router, tenant: &str) -> Result<StatusCode> {
    let request = Request::post(format!("/{tenant}/orders"));
    let request = request.header("content-type", "application/json").body(Body::from(ORDER))?;
    Ok(router.oneshot(request).await?.status())
}

/// A number from the status of this process.
fn status(name: &str) -> Result<usize> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find(|line| line.starts_with(name)).context("no such line")?;
    Ok(line.split_whitespace().nth(1).context("no number")?.parse()?)
}

/// The time for `calls` at once, and the most threads that were seen meanwhile.
async fn burst(router: &Router, calls: usize) -> Result<(Duration, usize)> {
    let (started, mut threads) = (Instant::now(), 0);
    let mut running: JoinSet<_> = (0..calls).map(|_| post(router.clone(), "acme")).collect();
    while let Some(answer) = running.join_next().await {
        ensure!(answer?? == StatusCode::OK, "a call failed");
        if running.len() % 500 == 0 {
            threads = threads.max(status("Threads")?);
        }
    }
    Ok((started.elapsed(), threads))
}

/// Of a good tenant with 16 clients, while each of `unruly` has 8.
async fn percentile(router: &Router, unruly: &[&'static str]) -> Result<Duration> {
    let is_over = Arc::new(AtomicBool::new(false));
    let client = |tenant: &'static str, wanted: StatusCode| {
        let (router, is_over) = (router.clone(), is_over.clone());
        async move {
            let mut times = Vec::new();
            while !is_over.load(Relaxed) {
                let started = Instant::now();
                ensure!(
                    post(router.clone(), tenant).await? == wanted,
                    "{tenant} got another status"
                );
                times.push(started.elapsed());
            }
            Ok(times)
        }
    };
    let unruly = unruly.iter().flat_map(|tenant| [*tenant; 8]);
    let bad: JoinSet<_> = unruly.map(|it| client(it, StatusCode::SERVICE_UNAVAILABLE)).collect();
    let good: JoinSet<_> = (0..16).map(|_| client("acme", StatusCode::OK)).collect();
    tokio::time::sleep(Duration::from_secs(2)).await;
    is_over.store(true, Relaxed);
    let mut times = good.join_all().await.into_iter().collect::<Result<Vec<_>>>()?.concat();
    bad.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[times.len() * 99 / 100])
}

/// Makes `calls`, a hundred at a time, and drops each after a random number of polls.
async fn cancel_at_random(router: &Router, calls: usize) {
    let client = |router: Router| async move {
        for _ in 0..calls / 100 {
            let (tenant, _) = CANCELLED[fastrand::usize(..CANCELLED.len())];
            let patience = async {
                for _ in 0..fastrand::usize(..4) {
                    yield_now().await;
                }
            };
            tokio::select! {
                biased;
                _ = post(router.clone(), tenant) => {}
                () = patience => {}
            }
            yield_now().await;
        }
    };
    (0..100).map(|_| client(router.clone())).collect::<JoinSet<_>>().join_all().await;
}
