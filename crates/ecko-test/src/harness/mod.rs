//! `std.test`: the side of the runner that lives in a test process.

mod assertions;
mod case;
mod compare;
mod declarations;
mod doubles;
mod ending;
mod layout;
mod narration;
mod observer;
pub(crate) mod scenario;
mod scopes;
mod selection;
mod session;
mod snapshots;
mod step;
mod tools;

use ecko_eval::NativeModule;

pub(crate) use self::session::{Aside, Session};

/// `std.test`. The entry points add it to the engines of test processes. Another engine needs it
/// only to check or document test files; there, assertions just throw and cases cannot be declared.
pub static MODULE: NativeModule = NativeModule::new(
    "std.test",
    "Test cases, assertions and hooks, for `ecko test`.",
    &[
        declarations::NATIVES,
        assertions::NATIVES,
        tools::NATIVES,
        snapshots::NATIVES,
        doubles::model::NATIVES,
        doubles::fixtures::NATIVES,
    ],
);
