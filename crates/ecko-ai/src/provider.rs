//! The one interface to a model, and the plain data that crosses it.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Schema;

/// Whatever answers a script's model calls.
///
/// It only has to produce text. Coercion, retries, tools, contracts, the budget and the trace are
/// done for it. It is called on a thread of its own, so it may block.
pub trait Provider: Send + Sync {
    /// Answers one request.
    ///
    /// If [`Request::stream`] is set, it may also hand the text to `listener` as it arrives.
    fn chat(&self, request: &Request, listener: &Listener) -> Result<Reply, Failure>;

    /// One vector for each of `texts`.
    fn embed(&self, model: &str, texts: &[String]) -> Result<Vec<Vec<f64>>, Failure> {
        let _ = (model, texts);
        Err(Failure::new(Reason::Provider, "this provider has no embeddings"))
    }
}

/// Takes each piece of a streamed reply. An empty piece only shows that the provider is still at
/// work. `Break` means that nobody is waiting any more.
pub type Listener<'a> = dyn Fn(&str) -> ControlFlow<()> + 'a;

/// One question to a model.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The model's name.
    pub model: String,
    /// What comes before the prompt: instructions, or the turns of a conversation.
    pub history: Vec<Message>,
    /// The prompt, with whatever was piped in.
    pub prompt: String,
    /// What has happened since the prompt: tool calls, their results, and reasons to try again.
    pub follow_ups: Vec<Message>,
    /// What the reply has to fit. Without one, any text will do.
    pub schema: Option<Arc<Schema>>,
    /// The tools that the model may ask for.
    pub tools: Vec<Tool>,
    /// Whether the script reads the reply as it arrives.
    pub stream: bool,
    /// The string contract that the model is asked to judge, if that is the question.
    pub condition: Option<String>,
}

impl Request {
    /// The whole conversation, in order.
    pub fn messages(&self) -> Vec<Message> {
        [&self.history[..], &[Message::new(Role::User, &self.prompt)], &self.follow_ups].concat()
    }

    /// Whether the model has asked for tools already.
    pub fn has_tool_results(&self) -> bool {
        self.follow_ups.iter().any(|message| message.role == Role::Tool)
    }
}

/// Who a message is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Instructions.
    System,
    /// The script.
    User,
    /// The model.
    Assistant,
    /// The result of a tool.
    Tool,
}

/// One turn of a conversation.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    /// Who it is from.
    pub role: Role,
    /// Its text.
    pub content: String,
    /// The tools that the model asked for in this turn.
    pub tool_calls: Vec<ToolCall>,
    /// The [`ToolCall::id`] that a result belongs to.
    pub tool_call_id: Option<String>,
    /// The [`Reply::reasoning`] of a turn of the model's.
    pub reasoning: Option<serde_json::Value>,
}

impl Message {
    /// A turn that is only text.
    pub fn new(role: Role, content: impl Into<String>) -> Message {
        let content = content.into();
        Message { role, content, tool_calls: Vec::new(), tool_call_id: None, reasoning: None }
    }
}

impl From<Reply> for Message {
    fn from(Reply { text, tool_calls, reasoning, .. }: Reply) -> Message {
        Message { tool_calls, reasoning, ..Message::new(Role::Assistant, text) }
    }
}

/// A function that the model may ask for.
#[derive(Clone, Debug)]
pub struct Tool {
    /// What the model calls it.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// An object with one field for each parameter.
    pub parameters: Arc<Schema>,
}

/// The model's wish to have a tool run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Ties the result to the call.
    pub id: String,
    /// The tool.
    pub name: String,
    /// A JSON object, as the model wrote it.
    pub arguments: String,
}

/// A model's answer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// The whole text, whether or not it was streamed.
    pub text: String,
    /// The tools to run before it is asked again.
    pub tool_calls: Vec<ToolCall>,
    /// The model's reasoning in the provider's own form, which goes back with the tools' results.
    pub reasoning: Option<serde_json::Value>,
    /// The tokens of the request, if known.
    pub tokens_in: Option<u64>,
    /// The tokens of the reply, if known.
    pub tokens_out: Option<u64>,
}

impl Reply {
    /// A reply that is only text.
    pub fn text(text: impl Into<String>) -> Reply {
        Reply { text: text.into(), ..Reply::default() }
    }
}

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
    /// How long the provider asks to be left alone.
    #[serde(skip)]
    pub retry_after: Option<Duration>,
}

impl Failure {
    /// A failure with no status.
    pub fn new(reason: Reason, message: impl Into<String>) -> Failure {
        Failure { reason, message: message.into(), status: None, response: None, retry_after: None }
    }

    /// Whether the same request may well succeed a little later.
    pub fn is_transient(&self) -> bool {
        self.reason == Reason::Transport || matches!(self.status, Some(408 | 429 | 500..))
    }
}

impl From<Failure> for ecko_eval::Error {
    fn from(failure: Failure) -> ecko_eval::Error {
        let error = ecko_eval::Error::new("ai", failure.message)
            .with("reason", format!("{:?}", failure.reason).to_lowercase())
            .with("status", failure.status.map(u32::from));
        let error = match failure.status {
 Some(404) => error.hint("the provider answered HTTP 404; check the model, and that the base URL has its path, such as /v1"),
 Some(status) => error.hint(format!("the provider answered HTTP {status}")),
 None => error,
};
        match failure.response {
            Some(response) => error.with("response", response),
            None => error,
        }
    }
}
