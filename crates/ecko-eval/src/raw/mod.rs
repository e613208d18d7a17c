//! The unsafe core: what the rest of the crate gets its speed from, behind safe interfaces.
//!
//! Most of these are safe whatever their callers do. Three rely on lowering, and check in a debug
//! build what a release build takes on trust:
//!
//! - A [`Slot`](frame::Slot) is used only in a frame of the function that it was numbered for.
//! - A capture is asked for only in a closure that has it.
//! - A [`CodeRef`](code::CodeRef) does not outlive its module.

#![allow(unsafe_code)]

pub(crate) mod bits;
pub(crate) mod boxed;
pub(crate) mod code;
#[cfg(feature = "async")]
pub(crate) mod fiber;
pub(crate) mod frame;
pub(crate) mod heap;
pub(crate) mod stack;
pub(crate) mod variable;
pub(crate) mod word;
