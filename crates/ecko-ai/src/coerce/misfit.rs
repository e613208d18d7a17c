//! What is wrong with a reply, and where, in words that a model can act on.

use ecko_eval::{Error, Result};

use super::Coerced;

/// How much of a wrong value is shown.
const SHOWN: usize = 80;

pub(super) enum Misfit {
    /// `path` leads from the fault outwards.
    Reply {
        path: Vec<String>,
        problem: String,
    },
    Raised(Error),
}

impl From<Error> for Misfit {
    fn from(error: Error) -> Misfit {
        Misfit::Raised(error)
    }
}

impl Misfit {
    pub fn new(problem: impl Into<String>) -> Misfit {
        Misfit::Reply { path: Vec::new(), problem: problem.into() }
    }

    pub fn expected(wanted: &str, json: &str) -> Misfit {
        Misfit::new(format!("should be {wanted}, but is {}", Misfit::cut(json)))
    }

    pub fn syntax(problem: serde_json::Error) -> Misfit {
        Misfit::new(format!("is not valid JSON: {problem}"))
    }

    pub fn two_readings() -> Misfit {
        Misfit::new("can be read as two different answers, but should hold one")
    }

    pub fn cut(text: &str) -> String {
        let shown = &text[..text.floor_char_boundary(SHOWN)];
        format!("{shown}{}", if shown.len() < text.len() { "..." } else { "" })
    }

    pub fn within(mut self, step: String) -> Misfit {
        if let Misfit::Reply { path, .. } = &mut self {
            path.push(step);
        }
        self
    }

    /// Whether the value was of the right kind, and the fault lies in one of its members.
    pub fn is_inside(&self) -> bool {
        matches!(self, Misfit::Reply { path, .. } if !path.is_empty())
    }

    /// `first`, or if that does not fit `second`. Of two faults, one in a member says more.
    pub fn or<T>(
        first: Result<T, Misfit>,
        second: impl FnOnce() -> Result<T, Misfit>,
    ) -> Result<T, Misfit> {
        let Err(fault @ Misfit::Reply { .. }) = first else { return first };
        second().map_err(|other| match other {
            Misfit::Reply { .. } if fault.is_inside() || !other.is_inside() => fault,
            _ => other,
        })
    }
}

/// `whole` is what the fault is said to be in, if it is in no member.
pub(super) fn settle<T>(whole: &str, result: Result<T, Misfit>) -> Result<Coerced<T>> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Misfit::Raised(error)) => Err(error),
        Err(Misfit::Reply { path, problem }) if path.is_empty() => {
            Ok(Err(format!("{whole} {problem}")))
        }
        Err(Misfit::Reply { path, problem }) => {
            let path: String = path.into_iter().rev().collect();
            Ok(Err(format!("`{}` {problem}", path.trim_start_matches('.'))))
        }
    }
}
