//! A reply as it comes in, and the one place that decides whether it is a success.

use std::collections::HashSet;

use serde_json::{Map, Value as Json};

use super::call::Call;
use crate::{Failure, Reason, Reply, ToolCall, Usage};

/// How the ids start that are made up for calls that came without one.
pub(super) const MADE_UP_ID: &str = "call_ecko_";

/// What some servers leave around a model's reasoning, at the start of its text.
const THOUGHT_TAGS: (&str, &str) = ("<think>", "</think>");

/// Why the model stopped. The text is the provider's own word for it.
pub(super) enum Ending {
    Finished,
    /// It stopped to have tools run.
    WantsTools,
    CutOff,
    Filtered(String),
    Other(String),
}

#[derive(Default)]
pub(super) struct Draft {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub usage: Usage,
    pub ending: Option<Ending>,
    /// The model's words, if it declined.
    pub refusal: String,
    /// The turn in the protocol's own form: its blocks, items or parts, and any other fields.
    pub parts: Vec<Json>,
    pub fields: Map<String, Json>,
    /// How much of the text has been streamed, or searched for the end of the reasoning.
    passed: usize,
    is_answering: bool,
}

impl Draft {
    /// Takes in the counts that are there. A stream may give them in several events.
    pub fn count(&mut self, tokens_in: Option<u64>, tokens_out: Option<u64>) {
        self.usage.tokens_in = tokens_in.or(self.usage.tokens_in);
        self.usage.tokens_out = tokens_out.or(self.usage.tokens_out);
    }

    /// The text that has come since it was last asked for, apart from reasoning at its start.
    pub fn next_piece(&mut self) -> &str {
        let (open, close) = THOUGHT_TAGS;
        let mut piece = &self.text[self.passed..];
        if !self.is_answering {
            let start = self.text.trim_start();
            if open.starts_with(start) {
                return "";
            }
            if start.starts_with(open) {
                let Some((_, answer)) = piece.split_once(close) else {
                    // The tag may be split between two pieces.
                    self.passed =
                        self.text.floor_char_boundary(self.text.len().saturating_sub(close.len()));
                    return "";
                };
                piece = answer.trim_start();
            }
        }
        if !piece.is_empty() {
            (self.passed, self.is_answering) = (self.text.len(), true);
        }
        piece
    }

    pub fn add_call(&mut self, id: &Json, name: &Json, arguments: String) {
        let [id, name] = [id, name].map(|json| super::json::text(json).to_owned());
        self.calls.push(ToolCall { id, name, arguments });
    }

    /// Gives each call that has no id of its own one that no other turn of the conversation has.
    /// Says whether the ids that the provider gave are all kept.
    pub fn name_calls(&mut self, call: &Call) -> bool {
        let (mut seen, mut are_kept) = (HashSet::new(), true);
        let turn = call.request.history.len() + call.request.follow_ups.len();
        for (position, wanted) in self.calls.iter_mut().enumerate() {
            if wanted.id.is_empty() || !seen.insert(wanted.id.clone()) {
                are_kept &= wanted.id.is_empty();
                wanted.id = format!("{MADE_UP_ID}{turn}_{position}");
            }
        }
        are_kept
    }

    /// `failure`, with what had arrived and been paid for by then.
    pub fn fail(self, failure: Failure) -> Failure {
        let is_answer = matches!(failure.reason, Reason::Refusal | Reason::Length);
        let response = Some(self.text).filter(|text| is_answer || !text.is_empty());
        Failure { response, usage: self.usage, ..failure }
    }

    /// `turn` is what has to go back to the provider, if the text and the calls are not enough.
    pub fn finish(mut self, call: &Call, turn: Option<Json>) -> Result<Reply, Failure> {
        let (open, close) = THOUGHT_TAGS;
        // A typed reply is left whole for its reader, which can ask again if it has no answer.
        if call.request.schema.is_none() && self.text.trim_start().starts_with(open) {
            self.text =
                self.text.split_once(close).map_or("", |(_, rest)| rest.trim_start()).to_owned();
        }
        if let Some((reason, message)) = self.fault(call) {
            return Err(self.fail(Failure::new(reason, message)));
        }
        let are_ids_kept = self.name_calls(call);
        let Draft { text, calls, usage: Usage { tokens_in, tokens_out, cost }, .. } = self;
        let reasoning = turn.filter(|_| are_ids_kept).map(|turn| call.seal(turn, &text, &calls));
        Ok(Reply { text, tool_calls: calls, reasoning, tokens_in, tokens_out, cost })
    }

    fn fault(&self, call: &Call) -> Option<(Reason, String)> {
        let of_provider = |message: &str| Some((Reason::Provider, message.to_owned()));
        match &self.ending {
            _ if !self.refusal.is_empty() => {
                Some((Reason::Refusal, format!("the model refused: {}", self.refusal)))
            }
            Some(Ending::Filtered(why)) => {
                Some((Reason::Refusal, format!("a content filter withheld the reply ({why})")))
            }
            Some(Ending::CutOff) => {
                Some((Reason::Length, "the reply was cut off at the model's length limit".into()))
            }
            Some(Ending::Other(why)) => {
                of_provider(&format!("the model stopped before its reply was finished ({why})"))
            }
            None => of_provider("the provider's answer holds no finished reply"),
            Some(Ending::WantsTools) if self.calls.is_empty() => {
                of_provider("the model stopped to call a tool, but named none")
            }
            _ if !self.calls.is_empty() && call.request.tools.is_empty() => {
                of_provider("the model asked for a tool, but the call has none")
            }
            _ if self.calls.is_empty() && self.text.trim().is_empty() => {
                of_provider("the model's reply has no content")
            }
            _ => None,
        }
    }
}
