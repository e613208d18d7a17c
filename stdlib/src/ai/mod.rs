//! The `ai` expression and its relatives, on top of [`ecko_ai`].
//!
//! Every request leaves through [`gate`], which alone decides who answers it. All that is done with
//! a reply is the same for the mock, a test's doubles and a live model.
//!
//! [`ask`] reads a call's clauses, [`question`] asks until the reply fits, and [`exchange`] is what
//! has been said so far. Sessions, contracts, the trace and `llm.track` all read that.

mod ask;
mod attempts;
mod awaited;
mod budget;
pub(crate) mod builtins;
mod doubles;
mod exchange;
mod files;
mod gate;
mod judge;
mod leavings;
pub(crate) mod llm;
mod model;
mod prompt;
mod question;
mod send;
mod session;
mod setup;
mod stream;
mod toolbox;
mod tools;
mod trace;
mod track;
mod transcript;
mod wire;

use ecko_eval::AiHooks;

pub use self::awaited::{AsyncListener, AsyncProvider};
pub use self::doubles::{Answer, Answerer, Asked, Doubles, Observed, Tester};
pub use self::setup::{HostProvider, check_settings, force_mock};
pub use self::track::Limits;
pub use self::transcript::{Files, entries};
pub use crate::prices::Prices;

/// What answers `ai`, and sees to the contracts that involve a model.
pub static AI: AiHooks = AiHooks { ask: ask::ask, judge: judge::judge, ensure: attempts::ensure };
