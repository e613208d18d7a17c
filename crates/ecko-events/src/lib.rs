//! What Ecko's test runner and its test processes say to each other.
//!
//! A test process gets a job and sends messages, both of [`protocol`]. The runner turns those into
//! the one ordered stream of [`event`], which the reports read. The other modules hold what those
//! are made of, and the handling of text and files that the two sides must agree on.

pub mod capture;
pub mod event;
pub mod files;
pub mod mutation;
pub mod observation;
pub mod protocol;
pub mod selection;
pub mod stamp;
pub mod text;
