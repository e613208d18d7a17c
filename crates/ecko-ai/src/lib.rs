//! What stands between an `ai` expression and a model.
//!
//! A [`Provider`] turns a [`Request`] into a [`Reply`], both plain data. The [`Mock`], the live
//! services and a test's doubles are all providers, so a reply is treated the same whoever gave it:
//! [`Target::coerce`] makes a value of it. The standard library puts these parts together.

mod cache;
mod coerce;
mod failure;
mod file;
mod json_schema;
#[cfg(feature = "net")]
mod live;
mod mock;
mod provider;
mod resends;
mod route;
pub mod schema;
mod settings;
mod throttle;
mod trace;

pub use self::cache::Cache;
pub use self::coerce::Coerced;
pub use self::failure::{Failure, Reason};
pub use self::file::File;
#[cfg(feature = "net")]
pub use self::live::{Learned, Live};
pub use self::mock::Mock;
pub use self::provider::{
    Feature, Listener, Message, Options, Provider, Reply, Request, Role, Tool, ToolCall, Usage,
};
pub use self::resends::Resends;
pub use self::route::{Keys, Route, Service, Via, check_reasoning, embedding_batches};
pub use self::schema::{Schema, Target};
pub use self::settings::Settings;
pub use self::throttle::{Place, Throttle};
pub use self::trace::{Trace, TraceLine};

fn sha256_hex(data: impl AsRef<[u8]>) -> String {
    hmac_sha256::Hash::hash(data.as_ref()).map(|byte| format!("{byte:02x}")).concat()
}

/// Differs between calls and between processes, even forked ones.
fn random() -> u64 {
    use std::hash::{BuildHasher, RandomState};
    RandomState::new().hash_one(std::process::id())
}

/// `text` as a JSON string.
fn quoted(text: &str) -> String {
    serde_json::to_string(text).expect("a string is always valid JSON")
}
