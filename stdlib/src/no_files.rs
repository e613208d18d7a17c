//! Stands in for `files` in a build without the feature `system`.

use ecko_eval::{Result, Str, Vm};

use crate::refusals::left_out;

pub(crate) fn read_text(_: &mut Vm, function: &str, _path: &str) -> Result<Str> {
    Err(left_out(function, "system"))
}

pub(crate) fn write_bytes(_: &mut Vm, function: &str, _path: &str, _bytes: &[u8]) -> Result<()> {
    Err(left_out(function, "system"))
}

/// No file is ever open, so nothing is held back.
pub fn flush_files() {}
