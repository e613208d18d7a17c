//! Cases that search for the run that fails: `test.property` and `test.explore`.
//!
//! `choices` is the one mechanism under both. A `chooser` puts it behind all that can vary in a run:
//! `values` of a type, `std.random`, the `model` and the order of tasks. `trials` makes single runs,
//! and `driver` decides which to make and what to report.

mod choices;
mod chooser;
mod driver;
mod model;
pub(crate) mod natives;
mod trials;
mod values;

pub(crate) use self::driver::{Method, Search};
pub(crate) use self::trials::Around;
