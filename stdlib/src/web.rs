//! The parts of `std.web` that need Rust. The router is in `web.ecko`.

use std::borrow::Cow;
use std::fs::File;
use std::path::Path;

use ecko_eval::{
    Bytes, Capability, Function, Grants, HostFunction, List, Map, Native, NativeModule, Result,
    Value, Vm, map, native,
};
use encoding_rs::UTF_8;
use percent_encoding::percent_decode_str;

use crate::encoding::text_or_bytes;
use crate::files::{Place, read_whole};

pub(crate) static MODULE: NativeModule = NativeModule {
    source: Some(include_str!("../web.ecko")),
    ..NativeModule::new(
        "std.web",
        "Routes, middleware and static files for `http.serve`.",
        &[&[&FILES, &SEGMENTS]],
    )
};

const CONTENT_TYPES: &[(&[&str], &str)] = &[
    (&["html", "htm"], "text/html; charset=utf-8"),
    (&["css"], "text/css; charset=utf-8"),
    (&["js", "mjs"], "text/javascript; charset=utf-8"),
    (&["txt"], "text/plain; charset=utf-8"),
    (&["md"], "text/markdown; charset=utf-8"),
    (&["csv"], "text/csv; charset=utf-8"),
    (&["json", "map"], "application/json"),
    (&["webmanifest"], "application/manifest+json"),
    (&["xml"], "application/xml"),
    (&["pdf"], "application/pdf"),
    (&["wasm"], "application/wasm"),
    (&["zip"], "application/zip"),
    (&["svg"], "image/svg+xml"),
    (&["png"], "image/png"),
    (&["jpg", "jpeg"], "image/jpeg"),
    (&["gif"], "image/gif"),
    (&["webp"], "image/webp"),
    (&["avif"], "image/avif"),
    (&["ico"], "image/x-icon"),
    (&["woff"], "font/woff"),
    (&["woff2"], "font/woff2"),
    (&["ttf"], "font/ttf"),
    (&["otf"], "font/otf"),
    (&["mp3"], "audio/mpeg"),
    (&["wav"], "audio/wav"),
    (&["mp4"], "video/mp4"),
    (&["webm"], "video/webm"),
];

/// Each is a string, or bytes if it is not UTF-8.
fn split(path: &str) -> impl Iterator<Item = Value> {
    let decode = |segment| Cow::from(percent_decode_str(segment));
    path.split_terminator('/').map(move |segment| text_or_bytes(&decode(segment), UTF_8))
}

/// The decoded segments of a path, without a slash at either end.
///
/// ```ecko
/// import std.web
/// let app = web.router([web.get("/:name", fn(req) req.params.name)])
/// print(app({ method: "GET", path: "/a%2Fb/" }))  # => a/b
/// ```
#[native(module = "web", name = "_segments")]
fn segments(vm: &mut Vm, path: &str) -> Result<List> {
    vm.runtime().reserve_items(path.matches('/').count())?;
    Ok(split(path.strip_prefix('/').unwrap_or(path)).collect())
}

/// A route that serves the files in `directory` under the path `prefix`. A directory serves its
/// `index.html`. Hidden files, and anything that a link leads to outside `directory`, are not found.
///
/// ```ecko
/// import std.fs
/// import std.web
/// fs.mkdir("public")
/// fs.write("public/index.html", "<h1>Home</h1>")
/// let app = web.router([web.static("/", "public")])
/// print(string(app({ method: "GET", path: "/" }).body))  # => <h1>Home</h1>
/// ```
#[native(module = "web", name = "static", needs = FsRead)]
fn files(vm: &mut Vm, prefix: &str, directory: &str) -> Result<Map> {
    let directory = Place::read(vm, "web.static", directory)?.path;
    let grants = vm.grants();
    let run = move |vm: &mut Vm, arguments: &mut [Value]| {
        let rest = if let Value::Map(request) = &arguments[0] { request.get("rest") } else { None };
        let rest = rest.and_then(Value::as_str);
        let found = rest.and_then(|rest| find(vm, &grants, &directory, rest));
        let (status, content_type, body) = match found {
            Some((file, content_type)) => {
                let bytes = read_whole(vm, file);
                let bytes = bytes.map_err(|error| {
                    crate::files::file_failure(vm, "web.static", rest.unwrap_or_default(), &error)
                })?;
                (200, content_type, Bytes::from(bytes).into())
            }
            None => (404, "text/plain; charset=utf-8", Value::from("Not Found")),
        };
        let headers =
            map! { "content-type" => content_type, "x-content-type-options" => "nosniff" };
        Ok(map! { "status" => status, "headers" => headers, "body" => body }.into())
    };
    let handler = Function::from(HostFunction {
        name: "web.static".into(),
        arity: 1..=1,
        run: Box::new(run),
    });
    Ok(map! { "method" => "GET", "path" => prefix, "mount" => true, "handler" => handler })
}

/// The file that `rest` names, and its content type, if it may be served.
fn find(vm: &Vm, grants: &Grants, directory: &Path, rest: &str) -> Option<(File, &'static str)> {
    let root = directory.canonicalize().ok()?;
    let mut path = root.clone();
    for segment in split(rest) {
        let segment = segment.as_str()?;
        let is_hidden = segment.starts_with('.') && segment != ".well-known";
        if segment.is_empty() || is_hidden || segment.contains(['/', '\\', ':', '\0']) {
            return None;
        }
        path.push(segment);
    }
    if path.is_dir() {
        path.push("index.html");
    }
    crate::Access::Read(&path).announce(vm.runtime());
    let real = path.canonicalize().ok().filter(|real| real.starts_with(&root) && real.is_file())?;
    grants.require_path(Capability::FsRead, &real).ok()?;
    let extension = path.extension().unwrap_or_default();
    let known = CONTENT_TYPES
        .iter()
        .find(|(all, _)| all.iter().any(|one| extension.eq_ignore_ascii_case(one)));
    Some((
        File::open(real).ok()?,
        known.map_or("application/octet-stream", |(_, content_type)| content_type),
    ))
}
