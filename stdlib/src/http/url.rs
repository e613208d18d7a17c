//! URLs as scripts write them. A path goes out as it was given, since it may have been signed.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use ureq::http::Uri;

/// What a request line cannot hold. Non-ASCII is always encoded.
const UNSAFE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

pub(crate) fn parse(url: &str) -> Result<Uri, &'static str> {
    let encoded = utf8_percent_encode(url, UNSAFE).to_string();
    let uri = encoded.parse::<Uri>();
    if !["http://", "https://"].iter().any(|scheme| {
        url.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    }) {
        return Err("the URL must start with http:// or https://");
    }
    let uri = uri.map_err(|_| "the URL is not valid")?;
    let (authority, host) = uri.authority().zip(uri.host()).ok_or("the URL has no host")?;
    // A port that does not parse would be taken for the default one.
    match uri.port().is_some() || authority.as_str().trim_end_matches(':').ends_with(host) {
        true if !host.is_empty() => Ok(uri),
        _ => Err("the URL has no valid host and port"),
    }
}

pub(crate) fn same_origin(a: &Uri, b: &Uri) -> bool {
    let origin = |uri: &Uri| {
        let is_https = uri.scheme_str() == Some("https");
        (
            is_https,
            uri.host().map(str::to_lowercase),
            uri.port_u16().unwrap_or(if is_https { 443 } else { 80 }),
        )
    };
    origin(a) == origin(b)
}

/// Where a `location` header leads. `None` if that is not a web address.
pub(crate) fn resolve(base: &Uri, location: &str) -> Option<Uri> {
    let location = location.split('#').next()?;
    let (path, query) = location.split_at(location.find('?').unwrap_or(location.len()));
    let (scheme, authority) = (base.scheme_str()?, base.authority()?);
    let absolute = if path.split('/').next()?.contains(':') {
        location.to_owned()
    } else if path.starts_with("//") {
        format!("{scheme}:{location}")
    } else if path.is_empty() {
        format!("{scheme}://{authority}{}{query}", base.path())
    } else {
        let mut segments: Vec<_> = base.path().split('/').collect();
        segments.truncate(if path.starts_with('/') { 1 } else { segments.len() - 1 });
        for segment in path.strip_prefix('/').unwrap_or(path).split('/') {
            match segment {
                "." => {}
                ".." => segments.truncate(segments.len().max(2) - 1),
                _ => segments.push(segment),
            }
        }
        let slash = if matches!(path.rsplit('/').next(), Some("." | "..")) { "/" } else { "" };
        format!("{scheme}://{authority}{}{slash}{query}", segments.join("/"))
    };
    parse(&absolute).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn locations_resolve_against_the_request() {
        let base = parse("http://a/b/c/d?q").unwrap();
        for (location, expected) in [
            ("g", "http://a/b/c/g"),
            ("/g h", "http://a/g%20h"),
            ("//g/x", "http://g/x"),
            ("?y", "http://a/b/c/d?y"),
            ("../g?t=1:2#s", "http://a/b/g?t=1:2"),
            ("..", "http://a/b/"),
            ("../../../g", "http://a/g"),
            ("https://e/", "https://e/"),
        ] {
            assert_eq!(resolve(&base, location).unwrap(), expected, "{location}");
        }
        assert_eq!(resolve(&base, "file:///notes"), None);
    }
}
