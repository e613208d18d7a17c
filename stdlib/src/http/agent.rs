//! An engine's connection pools.

use std::collections::HashMap;
use std::net::IpAddr;

use ecko_eval::{Error, Result, Runtime};
use parking_lot::Mutex;
use ureq::http::Uri;
use ureq::tls::{Certificate, TlsConfig};
use ureq::{Agent, Proxy};

use crate::Process;
use crate::net::tls;

/// By whether they need the trust store, which plain HTTP should not wait for, and by proxy.
#[derive(Default)]
struct Agents(Mutex<HashMap<(bool, Option<String>), Agent>>);

/// The engine's agent for requests to `url`, made on first use. It trusts what the system does and
/// uses the environment's proxy. It follows no redirect, and takes no status for an error.
pub(crate) fn agent(runtime: &Runtime, url: &str) -> Result<Agent> {
    let uri: Uri = url.parse().unwrap_or_default();
    let is_https = uri.scheme_str() == Some("https");
    let proxy = proxy_for(&runtime.state(), is_https, uri.host().unwrap_or_default());
    let key = (is_https || proxy.as_ref().is_some_and(|proxy| proxy.starts_with("https")), proxy);
    let agents = runtime.state::<Agents>();
    let mut agents = agents.0.lock();
    if let Some(agent) = agents.get(&key) {
        return Ok(agent.clone());
    }
    let mut config = Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("ecko/", env!("CARGO_PKG_VERSION")))
        .max_idle_connections(64)
        .max_idle_connections_per_host(16)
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

fn proxy_for(process: &Process, is_https: bool, host: &str) -> Option<String> {
    let variable =
        |name: &str| process.setting(name).or_else(|| process.setting(&name.to_uppercase()));
    let host = host.trim_matches(['[', ']']).to_lowercase();
    let is_within = |domain: &str| {
        let domain = domain.trim().trim_start_matches(['*', '.']).to_lowercase();
        !domain.is_empty()
            && host.strip_suffix(&domain).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'))
    };
    let is_direct = is_within("localhost")
        || host
            .parse::<IpAddr>()
            .is_ok_and(|address| address.is_loopback() || address.is_unspecified())
        || variable("no_proxy").is_some_and(|list| {
            list.split(',').any(|entry| entry.trim() == "*" || is_within(entry))
        });
    if is_direct {
        return None;
    }
    variable(if is_https { "https_proxy" } else { "http_proxy" }).or_else(|| variable("all_proxy"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_proxy_follows_the_scheme_and_spares_loopback_and_exceptions() {
        let process = Process::default();
        process.set_variable("HTTP_PROXY", Some("plain".into()));
        process.set_variable("all_proxy", Some("any".into()));
        process.set_variable("NO_PROXY", Some("inner.test, .corp.test".into()));
        assert_eq!(proxy_for(&process, false, "a.test").as_deref(), Some("plain"));
        assert_eq!(proxy_for(&process, true, "winner.test").as_deref(), Some("any"));
        for host in ["localhost", "127.0.0.2", "[::1]", "inner.test", "a.Inner.test", "corp.test"] {
            assert_eq!(proxy_for(&process, false, host), None, "{host}");
        }
    }
}
