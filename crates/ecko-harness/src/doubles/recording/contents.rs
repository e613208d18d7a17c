//! The answers in a recording, and its lines.

use std::collections::{BTreeMap, HashMap};

use ecko_ai::{Failure, Keys, Reply, ToolCall, Usage};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::question::Question;

const VERSION: u32 = 2;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Answer {
    pub model: String,
    reply: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    failure: Option<Failure>,
    #[serde(default, skip_serializing_if = "Usage::is_unknown")]
    usage: Usage,
    /// What the provider wants back. Only a recording that is not finished needs it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    state: Option<Json>,
}

impl Answer {
    pub fn new(model: &str, outcome: &Result<Reply, Failure>, keys: &Keys) -> Answer {
        let reply = outcome.clone().unwrap_or_default();
        let redacted =
            |call: &ToolCall| ToolCall { arguments: keys.redact(&call.arguments), ..call.clone() };
        let holds_no_key = |state: &Json| {
            let json = state.to_string();
            keys.redact(&json) == json
        };
        Answer {
            model: model.to_owned(),
            reply: keys.redact(&reply.text),
            tool_calls: reply.tool_calls.iter().map(redacted).collect(),
            failure: outcome.clone().err(),
            usage: reply.usage(),
            state: reply.reasoning.filter(holds_no_key),
        }
    }

    pub fn outcome(&self) -> Result<Reply, Failure> {
        let Answer { reply, tool_calls, failure, usage, state, .. } = self.clone();
        let Usage { tokens_in, tokens_out, cost } = usage;
        let reply = Reply {
            tool_calls,
            reasoning: state,
            tokens_in,
            tokens_out,
            cost,
            ..Reply::text(reply)
        };
        failure.map_or(Ok(reply), Err)
    }
}

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    #[serde(flatten)]
    entry: Entry,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(super) enum Entry {
    Chat {
        #[serde(flatten)]
        question: Box<Question>,
        occurrence: usize,
        #[serde(flatten)]
        answer: Box<Answer>,
    },
    Embedding {
        text: String,
        vector: Vec<f64>,
    },
}

impl Entry {
    pub fn into_line(self) -> String {
        let line = serde_json::to_string(&Line { version: VERSION, entry: self });
        line.expect("an entry is always valid JSON") + "\n"
    }
}

/// The answers to each question, in the order in which it was asked.
pub(super) type Chats = HashMap<Question, Vec<Answer>>;

#[derive(Default)]
pub(super) struct Contents {
    pub chats: Chats,
    pub chats_of_version_1: Chats,
    pub embeddings: BTreeMap<String, Vec<f64>>,
}

impl Contents {
    /// Adds a line, or says what is wrong with it. With `checks_order`, a question's occurrences
    /// have to count up from 1.
    pub fn read(&mut self, line: &str, checks_order: bool) -> Result<(), String> {
        let json: Json = serde_json::from_str(line).map_err(|_| "this is not JSON".to_owned())?;
        let chats = match &json["version"] {
            version if *version == 1 => &mut self.chats_of_version_1,
            version if *version == VERSION => &mut self.chats,
            other => {
                return Err(format!(
                    "this Ecko reads recordings of versions 1 and {VERSION}, not {other}"
                ));
            }
        };
        match Line::deserialize(json).map_err(|problem| problem.to_string())?.entry {
            Entry::Embedding { text, vector } => drop(self.embeddings.insert(text, vector)),
            Entry::Chat { question, occurrence, answer } => {
                let answers = chats.entry(*question).or_default();
                answers.push(*answer);
                if checks_order && occurrence != answers.len() {
                    return Err(format!("expected occurrence {}, got {occurrence}", answers.len()));
                }
            }
        }
        Ok(())
    }

    /// They are sorted, so that the order in which tasks ran leaves no trace.
    pub fn lines(&self) -> Vec<String> {
        let mut chats: Vec<_> = self.chats.iter().collect();
        chats.sort_by_cached_key(|(question, _)| {
            let json = json!(question).to_string();
            (question.prompt.clone(), json.len(), json)
        });
        let chats = chats.into_iter().flat_map(|(question, answers)| {
            answers.iter().zip(1..).map(|(answer, occurrence)| Entry::Chat {
                question: Box::new(question.clone()),
                occurrence,
                answer: Box::new(Answer { state: None, ..answer.clone() }),
            })
        });
        let embeddings = self.embeddings.clone().into_iter();
        let embeddings = embeddings.map(|(text, vector)| Entry::Embedding { text, vector });
        chats.chain(embeddings).map(Entry::into_line).collect()
    }
}
