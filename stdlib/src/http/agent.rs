//! An engine's connection pools.

use std::collections::HashMap;
use std::sync::Arc;

use ecko_eval::{Error, Result, Runtime};
use parking_lot::Mutex;
use ureq::http::Uri;
use ureq::tls::{Certificate, TlsConfig};
use ureq::{Agent, Proxy};

use super::proxy::proxy_for;
use crate::net::tls;

/// By whether they need the trust store, which plain HTTP should not wait for, and by proxy.
#[derive(Default)]
struct Agents(Mutex<HashMap<(bool, Option<String>), Agent>>);

/// The engine's agent for requests to `url`, made on first use. It trusts what the system does and
/// uses the environment's proxy. It follows no redirect, and takes no status for an error.
pub(crate) fn agent(runtime: &Arc<Runtime>, url: &str) -> Result<Agent> {
    let uri: Uri = url.parse().unwrap_or_default();
    let is_https = uri.scheme_str() == Some("https");
    let proxy = proxy_for(&runtime.state(), &uri);
    let key = (is_https || proxy.as_ref().is_some_and(|proxy| proxy.starts_with("https")), proxy);
    let agents = runtime.program().state::<Agents>();
    let mut agents = agents.0.lock();
    if let Some(agent) = agents.get(&key) {
        return Ok(agent.clone());
    }
    let mut config = Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("ecko/", env!("CARGO_PKG_VERSION")))
        .max_idle_connections(512)
        .max_idle_connections_per_host(256)
        .proxy(key.1.as_deref().map(parse_proxy).transpose()?);
    if key.0 {
        let roots = tls::ROOTS.iter().map(|root| Certificate::from_der(root));
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(tls::PROVIDER.clone());
        config = config.tls_config(tls.root_certs(roots.into()).build());
    }
    Ok(agents.entry(key).or_insert(super::transport::new_agent(config.build())).clone())
}

fn parse_proxy(address: &str) -> Result<Proxy> {
    // The address stays out of the message, since it may hold a password.
    let unusable =
        || Error::new("net", "the proxy variable must be an http:// or https:// address");
    Proxy::new(address)
        .ok()
        .filter(|proxy| matches!(proxy.uri().scheme_str(), Some("http" | "https")))
        .ok_or_else(unusable)
}
