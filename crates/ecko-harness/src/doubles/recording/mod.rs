//! Recordings of a real model's replies: JSON Lines, one for each request or embedded text.
//!
//! Recording is replaying with a model behind it. What the run has recorded already is answered
//! from there, so cases that share a file get the replies that they will get later.

mod contents;
mod file;
mod question;
mod replay;

pub(crate) use self::file::Recordings;
pub(super) use self::replay::Replay;
