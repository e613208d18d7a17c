//! `ai` against a provider on loopback, and the doubles that test it offline.

mod doubles;
mod mock;
mod pipeline;
mod protocol;
mod scenarios;
pub mod server;
