//! The one interface to a model, and the plain data that crosses it.

use std::ops::ControlFlow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Failure, File, Reason, Schema};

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

    /// Whether it acts on this part of a request. If not, a call that has the part raises, so that
    /// nothing is dropped unnoticed.
    fn supports(&self, feature: Feature) -> bool {
        let _ = feature;
        false
    }
}

/// A part of a request that a [`Provider`] has to say that it supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// [`Request::files`] and [`Message::files`].
    Files,
    /// [`Request::options`].
    Options,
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
    /// What is attached to the prompt.
    pub files: Vec<File>,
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
    /// How the model is to write.
    pub options: Options,
}

/// How a model is to write. What is unset is left to the provider.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// How freely it samples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    /// The share of probability that it samples from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top_p: Option<f64>,
    /// The most tokens in one reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    /// Makes sampling repeatable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<i64>,
    /// Fields to add to the request, in the provider's own terms.
    #[serde(skip_serializing_if = "serde_json::Map::is_empty")]
    pub extra: serde_json::Map<String, serde_json::Value>,
}

impl Options {
    /// Whether nothing is set.
    pub fn is_empty(&self) -> bool {
        *self == Options::default()
    }
}

impl Request {
    /// The whole conversation, in order.
    pub fn messages(&self) -> Vec<Message> {
        let prompt =
            Message { files: self.files.clone(), ..Message::new(Role::User, &self.prompt) };
        [&self.history[..], &[prompt], &self.follow_ups].concat()
    }

    /// Refuses a request with a part that a provider would pass over.
    pub fn check_support(&self, supports: impl Fn(Feature) -> bool) -> Result<(), Failure> {
        let has_files = |message: &Message| !message.files.is_empty();
        let mut turns = self.history.iter().chain(&self.follow_ups);
        let parts = [
            (Feature::Files, "files", !self.files.is_empty() || turns.any(has_files)),
            (Feature::Options, "a model's options", !self.options.is_empty()),
        ];
        match parts.iter().find(|(feature, _, is_used)| *is_used && !supports(*feature)) {
            Some((_, what, _)) => {
                Err(Failure::new(Reason::Provider, format!("this provider does not take {what}")))
            }
            None => Ok(()),
        }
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
    /// What the script attached to it.
    pub files: Vec<File>,
    /// The tools that the model asked for in this turn.
    pub tool_calls: Vec<ToolCall>,
    /// The [`ToolCall::id`] that a result belongs to.
    pub tool_call_id: Option<String>,
    /// Whether a result is the tool's error.
    pub is_error: bool,
    /// The [`Reply::reasoning`] of a turn of the model's.
    pub reasoning: Option<serde_json::Value>,
}

impl Message {
    /// A turn that is only text.
    pub fn new(role: Role, content: impl Into<String>) -> Message {
        Message {
            role,
            content: content.into(),
            files: Vec::new(),
            tool_calls: Vec::new(),
            tool_call_id: None,
            is_error: false,
            reasoning: None,
        }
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
    /// The model's turn in the provider's own form, if it holds more than the text and the calls:
    /// thoughts and signatures that must go back unchanged. Only its maker reads it. A conversation
    /// may go on with another provider, which ignores it.
    pub reasoning: Option<serde_json::Value>,
    /// The tokens of the request, if known.
    pub tokens_in: Option<u64>,
    /// The tokens of the reply, if known.
    pub tokens_out: Option<u64>,
    /// What the provider says that it cost, in dollars.
    pub cost: Option<f64>,
}

impl Reply {
    /// A reply that is only text.
    pub fn text(text: impl Into<String>) -> Reply {
        Reply { text: text.into(), ..Reply::default() }
    }

    /// What the request used up.
    pub fn usage(&self) -> Usage {
        Usage { tokens_in: self.tokens_in, tokens_out: self.tokens_out, cost: self.cost }
    }
}

/// What one request used up, as far as the provider said.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// The tokens of the request, cached ones included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_in: Option<u64>,
    /// The tokens of the reply, thinking included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_out: Option<u64>,
    /// The price in dollars.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl Usage {
    /// Whether the provider said nothing.
    pub fn is_unknown(&self) -> bool {
        *self == Usage::default()
    }
}
