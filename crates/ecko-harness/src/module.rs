//! The table of `std.test`.

use crate::door::NativeModule;
use crate::{assertions, clock, declarations, doubles, search, snapshots, tools};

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
        search::natives::NATIVES,
        clock::NATIVES,
        doubles::model::NATIVES,
        doubles::fixtures::NATIVES,
    ],
);
