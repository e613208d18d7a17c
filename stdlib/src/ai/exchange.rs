//! What has been said and used up in one call.

use ecko_ai::{Message, Reply, Request, Role, Usage};
use ecko_eval::Value;

/// How far a call has got. It outlasts a failure, so that what did happen can be kept.
#[derive(Clone)]
pub(super) struct Exchange {
    /// The next request. Its follow-ups grow.
    pub request: Request,
    /// How many of the follow-ups come from an earlier attempt at a contract.
    pub carried: usize,
    /// The reply that ended it.
    pub reply: Option<Message>,
    /// The value of the last tool that gave one.
    pub last_result: Option<Value>,
    /// The text of the latest reply, whether or not it fitted.
    pub response: Option<String>,
    pub retries: u32,
    pub is_cached: bool,
    pub tally: Tally,
}

impl Exchange {
    pub fn new(request: Request) -> Exchange {
        Exchange {
            request,
            carried: 0,
            reply: None,
            last_result: None,
            response: None,
            retries: 0,
            is_cached: false,
            tally: Tally::default(),
        }
    }

    /// The prompt as a turn.
    pub fn opening(&self) -> Message {
        let Request { prompt, files, .. } = &self.request;
        Message { files: files.clone(), ..Message::new(Role::User, prompt) }
    }

    /// The turns that asked for tools and the results, without replies that were sent back.
    pub fn rounds(&self) -> impl Iterator<Item = &Message> {
        let follow_ups = self.request.follow_ups.iter();
        follow_ups.filter(|turn| turn.role == Role::Tool || !turn.tool_calls.is_empty())
    }

    /// Ends it with `reply`.
    pub fn close(&mut self, reply: Reply) {
        self.reply = Some(Message { tool_calls: Vec::new(), ..reply.into() });
    }
}

/// The usage of some requests together. A figure is unknown if it is for any one of them.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally(pub Option<Usage>);

impl Tally {
    /// The figures, which are 0 before the first request.
    pub fn sum(self) -> Usage {
        self.0.unwrap_or(Usage { tokens_in: Some(0), tokens_out: Some(0), cost: Some(0.0) })
    }

    pub fn add(&mut self, more: Usage) {
        let sum = self.sum();
        let add = |sum: Option<u64>, more: Option<u64>| Some(sum?.saturating_add(more?));
        self.0 = Some(Usage {
            tokens_in: add(sum.tokens_in, more.tokens_in),
            tokens_out: add(sum.tokens_out, more.tokens_out),
            cost: sum.cost.zip(more.cost).map(|(sum, more)| sum + more),
        });
    }
}
