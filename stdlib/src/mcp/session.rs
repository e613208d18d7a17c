//! A conversation with one server. `rmcp` speaks the protocol, on one thread for all servers, and
//! a script waits for that as for anything else, so deadlines and cancellation hold.

use std::sync::{Arc, OnceLock, Weak, mpsc};
use std::time::Duration;

use ecko_eval::{Error, Object, ObjectArgument, Result, Vm};
use parking_lot::Mutex;
use rmcp::RoleClient;
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService, ServiceError,
};
use rmcp::transport::Transport;
use tokio::runtime::Handle;

use super::program::Program;
use crate::reply;
use crate::waiting::background;

/// How long a server has to take its leave.
pub(super) const PARTING: Duration = Duration::from_secs(1);

pub(super) type Service = RunningService<RoleClient, ClientConfig>;

/// The runtime that all servers share. It starts with the first.
pub(super) fn driver() -> std::io::Result<&'static Handle> {
    static DRIVER: OnceLock<Handle> = OnceLock::new();
    if let Some(driver) = DRIVER.get() {
        return Ok(driver);
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    // Messages are parsed and dropped by recursion, to the parser's own limit of depth.
    let thread = std::thread::Builder::new().name("ecko-mcp".to_owned()).stack_size(8 << 20);
    thread.spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(DRIVER.get_or_init(|| handle))
}

pub(super) fn mcp_error(function: &str, server: &str, reason: impl std::fmt::Display) -> Error {
    Error::new("mcp", format!("{function}: {server}: {reason}"))
}

/// The innermost cause. Those around it name Rust types.
fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(ServiceError::McpError(refusal)), _)
        | (_, Some(ClientInitializeError::JsonRpcError(refusal))) => refusal.message.to_string(),
        (_, Some(ClientInitializeError::LegacyFallbackFailed { fallback, .. })) => {
            cause(&**fallback)
        }
        (_, Some(ClientInitializeError::TransportError { error, .. })) => cause(error),
        _ => error.source().map_or_else(|| error.to_string(), cause),
    }
}

/// What has to be ended, at the latest with the program.
pub(super) struct Link {
    /// The program or address, for messages.
    name: String,
    timeout: Duration,
    service: Mutex<Option<Arc<Service>>>,
    program: Option<Program>,
    /// Held while it ends, so that whoever comes second waits for that.
    ending: Mutex<()>,
}

/// A script's handle. The server ends with the last one.
pub(super) struct Server(pub(super) Arc<Link>);

/// The links of one engine.
#[derive(Default)]
struct Links(Mutex<Vec<Weak<Link>>>);

impl Server {
    /// Agrees on a revision with the server: the newest if it knows `server/discover`, and otherwise
    /// one that starts with `initialize`.
    pub(super) fn open(
        vm: &mut Vm,
        function: &str,
        name: String,
        timeout: Duration,
        program: Option<Program>,
        transport: impl Transport<RoleClient> + 'static,
    ) -> Result<Arc<Server>> {
        let (service, ending) = Default::default();
        let server = Arc::new(Server(Arc::new(Link { name, timeout, service, program, ending })));
        let links = vm.runtime().state::<Links>();
        let is_first = {
            let mut links = links.0.lock();
            let is_first = links.is_empty();
            links.retain(|link| link.strong_count() > 0);
            links.push(Arc::downgrade(&server.0));
            is_first
        };
        if is_first {
            vm.runtime().at_end(move || {
                let links = std::mem::take(&mut *links.0.lock());
                links.iter().filter_map(Weak::upgrade).for_each(|link| link.end());
            });
        }
        let client = Implementation::new("ecko", env!("CARGO_PKG_VERSION"));
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        let config = ClientConfig::new(ClientCapabilities::default(), client);
        let opening = async move { config.serve_with_lifecycle(transport, lifecycle).await };
        let service = server.0.wait(vm, function, opening)?;
        *server.0.service.lock() = Some(Arc::new(service));
        Ok(server)
    }

    /// The answer to the request that `make` makes.
    pub(super) fn ask<T: Send + 'static, F>(
        &self,
        vm: &mut Vm,
        function: &str,
        make: impl FnOnce(Arc<Service>) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T, ServiceError>> + Send + 'static,
    {
        let service = self.0.service.lock().clone();
        let service =
            service.ok_or_else(|| mcp_error(function, &self.0.name, "it has been closed"))?;
        self.0.wait(vm, function, make(service))
    }
}

impl Link {
    /// Runs `work` on the driver. If that is given up, `rmcp` tells the server so.
    fn wait<T: Send + 'static, E: std::error::Error + 'static>(
        &self,
        vm: &mut Vm,
        function: &str,
        work: impl Future<Output = Result<T, E>> + Send + 'static,
    ) -> Result<T> {
        let ((sender, reply), timeout) = (reply::channel(), self.timeout);
        let driver = driver().map_err(|error| mcp_error(function, &self.name, error))?;
        let task = driver.spawn(async move {
            sender.send(match tokio::time::timeout(timeout, work).await {
                Ok(outcome) => outcome.map_err(|error| cause(&error)),
                Err(_) => Err(format!("timed out after {} ms", timeout.as_millis())),
            });
        });
        let outcome = reply.wait(vm).inspect_err(|_| task.abort())?;
        outcome.unwrap_or_else(|| Err("the connection broke".to_owned())).map_err(|reason| {
            let last_words =
                self.program.as_ref().and_then(Program::last_words).unwrap_or_default();
            mcp_error(function, &self.name, format!("{reason}{last_words}"))
        })
    }

    /// Closes the connection, and sees to it that a program has gone.
    pub(super) fn end(&self) {
        let _turn = self.ending.lock();
        let service = self.service.lock().take();
        if let Some((service, driver)) = service.zip(driver().ok()) {
            service.cancellation_token().cancel();
            let (done, closed) = mpsc::channel::<()>();
            // A request that is under way has the service too. It fails now, and then lets go.
            if let Some(service) = Arc::into_inner(service) {
                driver.spawn(async move { drop((service.waiting().await, done)) });
                let _ = closed.recv_timeout(PARTING);
            }
        }
        self.program.iter().for_each(Program::end);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let link = self.0.clone();
        if background("ecko-mcp-end", move || link.end()).is_err() {
            self.0.end();
        }
    }
}

impl Object for Server {
    fn type_name(&self) -> &'static str {
        "server"
    }
}

impl ObjectArgument for Server {
    const ACCEPTS: &'static str = "Server";
}
