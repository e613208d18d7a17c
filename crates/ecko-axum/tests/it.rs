//! The service, asked through its router.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::http::Request;
use ecko_axum::Service;
use tower::ServiceExt;

const PATIENT: Duration = Duration::from_secs(600);

async fn post(service: &Arc<Service>, path: &str, customer: &str, cents: u32) -> (u16, String) {
    let lines = [serde_json::json!({ "sku": "tea", "count": 2, "cents": cents })];
    let order = serde_json::json!({ "customer": customer, "country": "DE", "lines": lines });
    let request = Request::post(path).header("content-type", "application/json");
    let request = request.body(Body::from(order.to_string())).unwrap();
    let response = service.clone().router().oneshot(request).await.unwrap();
    let status = response.status().as_u16();
    let body = to_bytes(response.into_body(), usize::MAX).await.unwrap();
    (status, String::from_utf8(body.into()).unwrap())
}

fn verdict(accept: bool, shipping: u32) -> (u16, String) {
    (200, format!(r#"{{"accept":{accept},"shipping":{shipping}}}"#))
}

fn write(folder: &tempfile::TempDir, tenant: &str, body: &str) {
    let code = format!("import shop\nexport fn judge(order) {{ {body} }}");
    std::fs::write(folder.path().join(format!("{tenant}.ecko")), code).unwrap();
}

#[tokio::test]
async fn each_tenant_has_its_own_rules_and_customers() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tenants");
    let service = Service::new(folder, Duration::from_millis(1), PATIENT);
    service.load("acme").await.unwrap();
    service.load("globex").await.unwrap();
    assert_eq!(post(&service, "/acme/orders", "ada", 100).await, verdict(true, 490));
    assert_eq!(post(&service, "/acme/orders", "ada", 2500).await, verdict(true, 0));
    assert_eq!(post(&service, "/acme/orders", "eve", 100).await, verdict(false, 0));
    assert_eq!(post(&service, "/globex/orders", "eve", 100).await, verdict(true, 200));
    assert_eq!(post(&service, "/initech/orders", "ada", 100).await.0, 404);
    assert_eq!(post(&service, "/..%2Ftenants%2Facme/reload", "", 0).await.0, 422);
}

#[tokio::test]
async fn a_reload_is_whole_or_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let service = Service::new(folder.path(), Duration::from_millis(1), PATIENT);
    for (body, status, shipping) in [
        ("{ accept: true, shipping: 1 }", 200, 1),
        ("{ accept: true, shipping: 2 } }\nerror(\"half way\")\nfn other() {", 422, 1),
        ("{ accept: true, shipping: three }", 422, 1),
        ("{ accept: true, shipping: 4 + shop.customer(order.customer).chargebacks }", 200, 4),
    ] {
        write(&folder, "new", body);
        assert_eq!(post(&service, "/new/reload", "", 0).await.0, status, "{body}");
        assert_eq!(post(&service, "/new/orders", "eve", 1).await, verdict(true, shipping));
    }
}

/// The test has one thread, so a tenant that held on to it would keep the other from its answer.
#[tokio::test]
async fn a_tenant_that_loops_or_hangs_delays_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let service = Service::new(folder.path(), Duration::from_millis(1), PATIENT);
    write(&folder, "good", "shop.customer(order.customer); { accept: true, shipping: 7 }");
    service.load("good").await.unwrap();
    for body in ["loop {}", "sleep(600_000)", "recv(channel())"] {
        write(&folder, "bad", body);
        service.load("bad").await.unwrap();
        tokio::select! {
            biased;
            answer = post(&service, "/bad/orders", "ada", 1) => panic!("{body}: {answer:?}"),
            answer = post(&service, "/good/orders", "ada", 1) => assert_eq!(answer, verdict(true, 7)),
        }
    }
}

#[tokio::test]
async fn a_tenant_is_stopped_at_its_limits() {
    let folder = tempfile::tempdir().unwrap();
    for (body, max_time, limit) in [
        ("loop {}", Duration::from_secs(1), "time limit"),
        (r#"mut all = []; loop { all = push(all, "x" * 10_000) }"#, PATIENT, "memory limit"),
        ("loop { (async fn() sleep(600_000))() }", PATIENT, "task limit"),
    ] {
        let service = Service::new(folder.path(), Duration::ZERO, max_time);
        write(&folder, "bad", body);
        service.load("bad").await.unwrap();
        let (status, message) = post(&service, "/bad/orders", "ada", 1).await;
        assert!(status == 503 && message.starts_with(limit), "{body}: {status} {message}");
    }
}
