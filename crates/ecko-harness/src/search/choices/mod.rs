//! The one mechanism of searched cases. It knows nothing of Ecko.
//!
//! Whatever can vary in a run is a choice of one integer from a range, and a run is its list of
//! choices. A `Source` makes them: at random, or from a script and beyond its end the simplest way.
//! Replaying, sampling, enumerating and shrinking differ only in the scripts that they give it.
//! Hypothesis works this way (MacIver and Donaldson, ECOOP 2020).

mod enumerate;
mod record;
mod sample;
mod shrink;
mod source;

pub(super) use self::enumerate::Paths;
pub(super) use self::record::{Kind, Label, Record, hash};
pub(super) use self::sample::Sampler;
pub(super) use self::shrink::{Attempt, shrink};
pub(super) use self::source::{Overrun, Source};
