//! The builtins and the `std.*` modules.
//!
//! Nothing here runs at start-up: the tables are static, and whatever a module needs is made when a
//! script first uses it.

pub mod ai;
mod bg;
mod builtins;
mod csv;
mod data;
mod defaults;
mod effects;
mod encoding;
pub mod evals;
mod files;
mod fmt;
mod fs;
mod hash;
#[cfg(feature = "net")]
mod http;
#[cfg(feature = "image")]
mod image;
mod interceptor;
mod io;
mod json;
mod log;
mod math;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "net")]
mod net;
mod number;
mod observer;
mod os;
mod paths;
mod prices;
pub mod proc;
mod process;
mod random;
mod re;
mod refusals;
mod replace;
#[cfg(feature = "image")]
mod reply;
mod signal;
#[cfg(feature = "sql")]
mod sql;
mod stream;
mod strings;
mod term;
mod time;
mod toml;
mod uuid;
mod waiting;
mod web;
mod writer;
mod yaml;
mod zlib;

use ecko_eval::{Builtins, NativeModule, builtins as core};
pub use ecko_project::MANIFEST;

pub use self::ai::AI;
pub use self::interceptor::{HttpInterceptor, HttpRequest, HttpResponse, without_credentials};
pub use self::json::{decode_json, encode_json};
pub use self::observer::{Access, Observer};
pub use self::paths::resolve_path;
pub use self::process::{Built, Process};
pub use self::random::{Chance, Pick};
pub use self::writer::{buffer_files, finish_files, flush_files};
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

/// The modules that scripts can import.
pub static MODULES: &[&NativeModule] = &[
    &ai::llm::MODULE,
    &bg::MODULE,
    &csv::MODULE,
    &defaults::MODULE,
    &encoding::MODULE,
    &evals::MODULE,
    &fmt::MODULE,
    &fs::MODULE,
    &hash::MODULE,
    #[cfg(feature = "net")]
    &http::MODULE,
    #[cfg(feature = "image")]
    &image::MODULE,
    &io::MODULE,
    &json::MODULE,
    &log::MODULE,
    &math::MODULE,
    #[cfg(feature = "mcp")]
    &mcp::MODULE,
    #[cfg(feature = "net")]
    &net::MODULE,
    &os::MODULE,
    &proc::MODULE,
    &random::MODULE,
    &re::MODULE,
    &signal::MODULE,
    #[cfg(feature = "sql")]
    &sql::MODULE,
    &strings::MODULE,
    &term::MODULE,
    &time::MODULE,
    &toml::MODULE,
    &uuid::MODULE,
    &web::MODULE,
    &yaml::MODULE,
    &zlib::MODULE,
];
