//! Which proxy the environment names for a request.

use std::net::IpAddr;

use ureq::http::Uri;

use crate::Process;

pub(super) fn proxy_for(process: &Process, uri: &Uri) -> Option<String> {
    let variable =
        |name: &str| process.setting(name).or_else(|| process.setting(&name.to_uppercase()));
    let is_https = uri.scheme_str() == Some("https");
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']', '.']).to_lowercase();
    let port = uri.port_u16().unwrap_or(if is_https { 443 } else { 80 });
    let exceptions = variable("no_proxy").unwrap_or_default().to_lowercase();
    let exceptions = exceptions.split([',', ' ', '\t', '\n']);
    let mut direct =
        ["localhost", "127.0.0.0/8", "::1", "0.0.0.0", "::"].into_iter().chain(exceptions);
    if direct.any(|entry| covers(entry, &host, port)) {
        return None;
    }
    variable(if is_https { "https_proxy" } else { "http_proxy" }).or_else(|| variable("all_proxy"))
}

/// Whether an entry of `NO_PROXY` is for this host and port.
fn covers(entry: &str, host: &str, port: u16) -> bool {
    // The colons of an IPv6 address start no port, unless it is in brackets.
    let has_port = |(name, _): &(&str, &str)| !name.contains(':') || name.ends_with(']');
    let (name, only_port) = match entry.rsplit_once(':').filter(has_port) {
        Some((name, only_port)) => (name, Some(only_port)),
        None => (entry, None),
    };
    let name = name.replace(['[', ']'], "");
    let domain = name.trim_start_matches(['*', '.']).trim_end_matches('.');
    only_port.is_none_or(|only_port| only_port.parse() == Ok(port))
        && match host.parse::<IpAddr>() {
            _ if name == "*" => true,
            Ok(_) if name.ends_with(".*") => host.starts_with(&name[..name.find('*').unwrap_or(0)]),
            Ok(address) => is_in_range(address.to_canonical(), &name) == Some(true),
            Err(_) => {
                let below = host.strip_suffix(domain).filter(|_| !domain.is_empty());
                below.is_some_and(|below| below.is_empty() || below.ends_with('.'))
            }
        }
}

/// `None` unless `range` is an address of the same family, with a prefix length or without.
fn is_in_range(address: IpAddr, range: &str) -> Option<bool> {
    let (first, prefix) = range.split_once('/').unzip();
    let (difference, bits) = match (address, first.unwrap_or(range).parse().ok()?) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (u128::from(a.to_bits() ^ b.to_bits()), 32_u32),
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits(), 128),
        _ => return None,
    };
    let free = bits.checked_sub(prefix.map_or(Ok(bits), str::parse).ok()?)?;
    Some(difference.checked_shr(free).unwrap_or(0) == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_proxy_follows_the_scheme_and_spares_loopback_and_exceptions() {
        let exceptions = "inner.test, .corp.test api.test:8443,web.test:80,10.0.0.0/8,192.0.2.7:81,\
                          172.16.*,fd00::/8,[2001:db8::1]:81,2001:db8::2,2.9,198.51.100.0/33";
        let process = Process::default();
        process.set_variable("HTTP_PROXY", Some("plain".into()));
        process.set_variable("all_proxy", Some("any".into()));
        process.set_variable("NO_PROXY", Some(exceptions.into()));
        let proxy = |url: &str| proxy_for(&process, &url.parse().unwrap());
        assert_eq!(proxy("https://web.test").as_deref(), Some("any"));
        let direct = "localhost 127.0.0.2 [::1] [::ffff:127.0.0.1] inner.test a.Inner.test. corp.test \
                      api.test:8443 web.test 10.9.8.7:1 192.0.2.7:81 172.16.0.1 [fd12::1] \
                      [2001:db8::1]:81 [2001:db8::2]";
        for host in direct.split(' ') {
            assert_eq!(proxy(&format!("http://{host}/")), None, "{host}");
        }
        let proxied = "winner.test api.test web.test:81 11.0.0.1 192.0.2.7 172.160.0.1 [fe00::1] \
                       [2001:db8::1] 192.0.2.9 198.51.100.0";
        for host in proxied.split(' ') {
            assert_eq!(proxy(&format!("http://{host}/")).as_deref(), Some("plain"), "{host}");
        }
    }
}
