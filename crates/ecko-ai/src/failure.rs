//! Why a request got no reply.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Usage;

/// What kind of thing went wrong. Scripts see it as the `reason` of an `ai` error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reason {
    /// The provider reported an error, or sent something that is no reply.
    Provider,
    /// It could not be reached, or the connection broke.
    Transport,
    /// It stayed silent for too long.
    Timeout,
    /// The model declined, or a filter withheld its answer.
    Refusal,
    /// The reply was cut off at the model's length limit.
    Length,
}

/// Why there is no reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// Its kind.
    pub reason: Reason,
    /// The provider's own words, where it had any.
    pub message: String,
    /// The HTTP status.
    pub status: Option<u16>,
    /// The part of the reply that did arrive.
    pub response: Option<String>,
    /// What the request used up all the same, as a refused or cut-off reply does.
    #[serde(default, skip_serializing_if = "Usage::is_unknown")]
    pub usage: Usage,
    /// How long the provider asks to be left alone.
    #[serde(skip)]
    pub retry_after: Option<Duration>,
    /// Whether the account's credit or quota is used up, which no pause mends.
    #[serde(skip)]
    pub is_quota: bool,
}

impl Failure {
    /// A failure with no status.
    pub fn new(reason: Reason, message: impl Into<String>) -> Failure {
        Failure {
            reason,
            message: message.into(),
            status: None,
            response: None,
            usage: Usage::default(),
            retry_after: None,
            is_quota: false,
        }
    }

    /// Whether the same request may well succeed a little later.
    pub fn is_transient(&self) -> bool {
        let is_passing = matches!(self.status, Some(408 | 429 | 500..)) && !self.is_quota;
        is_passing || self.reason == Reason::Transport
    }

    /// Whether the provider wants requests to come more slowly.
    pub fn is_rate_limit(&self) -> bool {
        self.status == Some(429) && !self.is_quota
    }
}

impl From<Failure> for ecko_eval::Error {
    fn from(failure: Failure) -> ecko_eval::Error {
        let mut error = ecko_eval::Error::new("ai", failure.message)
            .with("reason", format!("{:?}", failure.reason).to_lowercase())
            .with("status", failure.status.map(u32::from));
        if let Some(status) = failure.status {
            let advice = match status {
                404 => "; check the model, and that the base URL has its path, such as /v1",
                _ if failure.is_quota => "; the quota is used up, so it was not asked again",
                _ => "",
            };
            error = error.hint(format!("the provider answered HTTP {status}{advice}"));
        }
        match failure.response {
            Some(response) => error.with("response", response),
            None => error,
        }
    }
}
