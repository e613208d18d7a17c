//! A service that judges orders by each tenant's own rules, which are `TENANT.ecko` in one folder.
//!
//! | Request | Does |
//! |---|---|
//! | `POST /TENANT/orders` | Judges the order in the body |
//! | `POST /TENANT/reload` | Reads the rules again. If they are broken, the old ones stay |

mod shop;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, RwLock};
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use ecko::{Engine, ErrorKind, Instance, Program};
use serde::{Deserialize, Serialize};

use self::shop::{Order, Tenant};

pub struct Service {
    folder: PathBuf,
    latency: Duration,
    max_time: Duration,
    programs: RwLock<HashMap<String, Program>>,
    /// Keeps a slow reload from putting older rules in the place of newer ones.
    reloading: tokio::sync::Mutex<()>,
}

#[derive(Deserialize, Serialize)]
struct Verdict {
    accept: bool,
    shipping: u32,
}

type Refusal = (StatusCode, String);

impl Service {
    /// `latency` is that of the pretended database, and `max_time` what one call may take.
    pub fn new(folder: impl Into<PathBuf>, latency: Duration, max_time: Duration) -> Arc<Service> {
        let (programs, reloading) = Default::default();
        Arc::new(Service { folder: folder.into(), latency, max_time, programs, reloading })
    }

    /// Compiles the rules of `tenant`, and if that works has all later requests use them.
    pub async fn load(&self, tenant: &str) -> anyhow::Result<()> {
        let is_plain = tenant.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
        anyhow::ensure!(is_plain, "a tenant's name has only letters, digits and dashes");
        let _turn = self.reloading.lock().await;
        let builder = Engine::builder()
            .module(shop::module(self.latency))
            .host_type::<Order>()
            .max_time(self.max_time)
            .max_memory(8 << 20)
            .max_tasks(8);
        let file = self.folder.join(format!("{tenant}.ecko"));
        // Compiling runs the top level, on the thread that asks.
        let program = tokio::task::spawn_blocking(|| builder.compile_file(file)).await??;
        self.programs.write().unwrap().insert(tenant.to_owned(), program);
        Ok(())
    }

    pub fn router(self: Arc<Service>) -> Router {
        Router::new()
            .route("/{tenant}/orders", post(judge))
            .route("/{tenant}/reload", post(reload))
            .with_state(self)
    }
}

/// If the client hangs up, axum drops this future, which ends the call.
async fn judge(
    State(service): State<Arc<Service>>,
    Path(tenant): Path<String>,
    Json(order): Json<Order>,
) -> Result<Json<Verdict>, Refusal> {
    let program = service.programs.read().unwrap().get(&tenant).cloned();
    let program = program.ok_or((StatusCode::NOT_FOUND, "no such tenant".to_owned()))?;
    let mut run = program.run().context(Tenant(tenant));
    run.call_async("judge", (Instance::new(order),)).await.map(Json).map_err(|error| {
        let status = match error.kind() {
            ErrorKind::Limit => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, error.message().to_owned())
    })
}

async fn reload(
    State(service): State<Arc<Service>>,
    Path(tenant): Path<String>,
) -> Result<(), Refusal> {
    let refuse = |error: anyhow::Error| (StatusCode::UNPROCESSABLE_ENTITY, error.to_string());
    service.load(&tenant).await.map_err(refuse)
}
