//! `ai` against a provider on loopback, and the doubles that test it offline.

mod agents;
mod doubles;
mod evals;
mod mock;
mod pipeline;
mod protocol;
mod providers;
mod recordings;
mod scenarios;
pub mod server;
