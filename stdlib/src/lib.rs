//! The builtins and the `std.*` modules.
//!
//! Nothing here runs at start-up: the tables are static, and whatever a module needs is made when a
//! script first uses it.

// What the modules share is not marked with the features of all who use it.
#![cfg_attr(not(feature = "library"), allow(dead_code, unused_imports))]

pub mod ai;
mod bg;
mod builtins;
#[cfg(feature = "system")]
mod csv;
mod data;
#[cfg(feature = "system")]
mod defaults;
mod effects;
#[cfg(feature = "encoding")]
mod encoding;
pub mod evals;
#[cfg(feature = "system")]
mod files;
#[cfg(not(feature = "system"))]
#[path = "no_files.rs"]
mod files;
mod fmt;
#[cfg(feature = "system")]
mod fs;
#[cfg(feature = "hash")]
mod hash;
#[cfg(feature = "net")]
mod http;
#[cfg(feature = "image")]
mod image;
mod interceptor;
#[cfg(feature = "system")]
mod io;
mod json;
#[cfg(feature = "system")]
mod log;
mod math;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "net")]
mod net;
mod number;
mod observer;
#[cfg(feature = "system")]
mod os;
mod paths;
mod prices;
#[cfg(feature = "system")]
pub mod proc;
mod process;
#[cfg(feature = "random")]
mod random;
#[cfg(feature = "re")]
mod re;
mod refusals;
#[cfg(feature = "system")]
mod replace;
#[cfg(feature = "image")]
mod reply;
#[cfg(feature = "system")]
mod signal;
#[cfg(feature = "sql")]
mod sql;
#[cfg(feature = "system")]
mod stream;
#[cfg(feature = "str")]
mod strings;
#[cfg(feature = "system")]
mod term;
#[cfg(feature = "time")]
mod time;
#[cfg(feature = "toml")]
mod toml;
#[cfg(feature = "uuid")]
mod uuid;
#[cfg(feature = "system")]
mod waiting;
#[cfg(feature = "system")]
mod web;
#[cfg(feature = "system")]
mod writer;
#[cfg(feature = "yaml")]
mod yaml;
#[cfg(feature = "zlib")]
mod zlib;

use ecko_eval::{Builtins, NativeModule, builtins as core};
pub use ecko_project::MANIFEST;

pub use self::ai::AI;
#[cfg(not(feature = "system"))]
pub use self::files::flush_files;
pub use self::interceptor::{HttpInterceptor, HttpRequest, HttpResponse, without_credentials};
pub use self::json::{decode_json, encode_json};
pub use self::observer::{Access, Observer};
pub use self::paths::{follow_path, resolve_path};
pub use self::process::{Built, Process};
#[cfg(feature = "random")]
pub use self::random::{Chance, Pick};
#[cfg(feature = "system")]
pub use self::writer::{buffer_files, finish_files, flush_files};
#[cfg(feature = "yaml")]
pub use self::yaml::decode_yaml;

/// The natives that are in scope everywhere.
pub static BUILTINS: Builtins = Builtins::new(&[
    builtins::callbacks::NATIVES,
    builtins::control::NATIVES,
    builtins::convert::NATIVES,
    builtins::files::NATIVES,
    builtins::lists::NATIVES,
    builtins::numbers::NATIVES,
    builtins::order::NATIVES,
    builtins::text::NATIVES,
    core::access::NATIVES,
    core::concurrency::NATIVES,
    core::edit::NATIVES,
    ai::builtins::NATIVES,
]);

/// Lists each module once, with the name and the Cargo feature of those that have one.
macro_rules! modules {
    ($($($name:literal if $feature:literal =>)? $module:path,)*) => {
        /// The modules that scripts can import.
        pub static MODULES: &[&NativeModule] = &[$($(#[cfg(feature = $feature)])? &$module,)*];

        /// The modules that this build lacks, each with the Cargo feature that would add it.
        pub static LEFT_OUT: &[(&str, &str)] = &[$($(#[cfg(not(feature = $feature))] ($name, $feature),)?)*];
    };
}

modules! {
    ai::llm::MODULE,
    bg::MODULE,
    "std.csv" if "system" => csv::MODULE,
    "std.defaults" if "system" => defaults::MODULE,
    "std.encoding" if "encoding" => encoding::MODULE,
    evals::MODULE,
    fmt::MODULE,
    "std.fs" if "system" => fs::MODULE,
    "std.hash" if "hash" => hash::MODULE,
    "std.http" if "net" => http::MODULE,
    "std.image" if "image" => image::MODULE,
    "std.io" if "system" => io::MODULE,
    json::MODULE,
    "std.log" if "system" => log::MODULE,
    math::MODULE,
    "std.mcp" if "mcp" => mcp::MODULE,
    "std.net" if "net" => net::MODULE,
    "std.os" if "system" => os::MODULE,
    "std.proc" if "system" => proc::MODULE,
    "std.random" if "random" => random::MODULE,
    "std.re" if "re" => re::MODULE,
    "std.signal" if "system" => signal::MODULE,
    "std.sql" if "sql" => sql::MODULE,
    "std.str" if "str" => strings::MODULE,
    "std.term" if "system" => term::MODULE,
    "std.time" if "time" => time::MODULE,
    "std.toml" if "toml" => toml::MODULE,
    "std.uuid" if "uuid" => uuid::MODULE,
    "std.web" if "system" => web::MODULE,
    "std.yaml" if "yaml" => yaml::MODULE,
    "std.zlib" if "zlib" => zlib::MODULE,
}
