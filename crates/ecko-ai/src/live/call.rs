//! A request on its way to one server, with what every protocol needs worked out.

use std::hash::Hasher;

use base64::Engine;
use serde_json::{Value as Json, json};

use super::protocols::Protocol;
use crate::{Failure, File, Message, Reason, Request, Role, Route, Schema, Service, ToolCall};

/// Words by which servers' errors name a schema that they will not enforce.
const SCHEMA_WORDS: [&str; 9] = [
    "schema",
    "response_format",
    "response format",
    "text.format",
    "output_config.format",
    "structured output",
    "mime type",
    "grammar",
    "requested parameters",
];

/// How a server departs from its protocol's defaults.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Needs {
    /// It refuses to enforce a schema.
    pub schema_in_prompt: bool,
    /// Its context has to be widened to so many tokens.
    pub context: Option<u64>,
    /// It wants `max_tokens` called `max_completion_tokens`.
    pub newer_limit_name: bool,
}

pub(super) struct Call<'a> {
    pub request: &'a Request,
    pub route: &'a Route,
    pub host: &'a str,
    pub needs: Needs,
    /// The whole conversation, with the schema among the instructions if it has to be.
    pub messages: Vec<Message>,
    /// The schema for the server to enforce.
    pub format: Option<Format>,
    protocol: &'static dyn Protocol,
}

/// A schema in a protocol's own field.
pub(super) struct Format {
    pub json: String,
    /// Whether it is in the dialect of OpenAI's strict mode.
    pub is_strict: bool,
    /// Whether the model is taken to see it there, so that the prompt need not repeat it.
    pub is_seen: bool,
}

impl Format {
    pub fn plain(schema: &Schema) -> Format {
        Format { json: schema.to_json(), is_strict: false, is_seen: true }
    }

    pub fn strict_if_possible(schema: &Schema) -> Format {
        let strict = |json| Format { json, is_strict: true, is_seen: true };
        schema.to_strict_json().map_or_else(|| Format::plain(schema), strict)
    }

    /// For a server that only turns the schema into a grammar. Descriptions would be lost on it.
    pub fn grammar(schema: &Schema) -> Format {
        Format { json: schema.to_bare_json(), is_strict: false, is_seen: false }
    }
}

impl<'a> Call<'a> {
    pub fn new(
        request: &'a Request,
        route: &'a Route,
        host: &'a str,
        protocol: &'static dyn Protocol,
        needs: Needs,
    ) -> Call<'a> {
        let messages = request.messages();
        let mut call = Call { request, route, host, needs, messages, format: None, protocol };
        let Some(schema) = &request.schema else { return call };
        if !needs.schema_in_prompt {
            call.format = protocol.format(&call, schema);
        }
        // A server that imitates a protocol may ignore its format. A reply that had to be corrected
        // is the only sign of that.
        let may_ignore = route.has_own_url || route.service == Service::OPENROUTER;
        let is_ignored =
            may_ignore && request.follow_ups.iter().any(|turn| turn.role == Role::User);
        if is_ignored || !call.format.as_ref().is_some_and(|format| format.is_seen) {
            call.instruct(schema);
        }
        call
    }

    fn instruct(&mut self, schema: &Schema) {
        let schema = schema.to_json();
        let instruction =
            format!("Give your answer as JSON that fits this schema, with nothing else: {schema}");
        // Some chat templates allow only one system message.
        match self.messages.first_mut().filter(|first| first.role == Role::System) {
            Some(first) => first.content += &format!("\n\n{instruction}"),
            None => self.messages.insert(0, Message::new(Role::System, instruction)),
        }
    }

    /// What to do differently, if `failure` shows that the request could succeed in another form.
    pub fn needs_after(&self, failure: &Failure) -> Option<Needs> {
        let is_rejection = matches!(failure.status, Some(400 | 404 | 422 | 500 | 501));
        if !is_rejection || failure.response.is_some() {
            return None;
        }
        let message = failure.message.to_lowercase();
        if self.format.is_some() && SCHEMA_WORDS.iter().any(|word| message.contains(word)) {
            return Some(Needs { schema_in_prompt: true, ..self.needs });
        }
        Some(self.protocol.needs_after(self, &message)).filter(|needs| *needs != self.needs)
    }

    /// Whether OpenAI's own models answer.
    pub fn is_openai(&self) -> bool {
        [".openai.com", ".openai.azure.com"].iter().any(|domain| self.host.ends_with(domain))
    }

    /// All the instructions, for a protocol that keeps them apart from the conversation.
    pub fn system(&self) -> Option<String> {
        let all = self.messages.iter().filter(|message| message.role == Role::System);
        let texts = all.map(|message| message.content.clone()).filter(|text| !text.is_empty());
        texts.reduce(|all, text| all + "\n\n" + &text)
    }

    /// The rest, as lists of parts by role, for a protocol in which two roles take turns.
    pub fn alternating(
        &self,
        model_role: &'static str,
        parts: impl Fn(usize, &Message) -> Vec<Json>,
    ) -> Vec<(&'static str, Vec<Json>)> {
        let mut turns: Vec<(_, Vec<_>)> = Vec::new();
        for (index, message) in self.messages.iter().enumerate() {
            let role = match message.role {
                Role::System => continue,
                Role::Assistant => model_role,
                Role::User | Role::Tool => "user",
            };
            match (turns.last_mut(), parts(index, message)) {
                (_, parts) if parts.is_empty() => {}
                (Some((last, earlier)), parts) if *last == role => earlier.extend(parts),
                (_, parts) => turns.push((role, parts)),
            }
        }
        turns
    }

    /// The name of the tool whose result is the message at `index`.
    pub fn tool_name(&self, index: usize) -> &str {
        let id = self.messages[index].tool_call_id.as_ref();
        let mut calls = self.messages[..index].iter().rev().flat_map(|message| &message.tool_calls);
        calls.find(|call| Some(&call.id) == id).map_or("", |call| &call.name)
    }

    /// Wraps a model's turn for [`Message::reasoning`].
    pub fn seal(&self, turn: Json, text: &str, calls: &[ToolCall]) -> Json {
        json!({ "protocol": self.protocol.name(), "check": self.check(text, calls), "turn": turn })
    }

    /// The turn that this server gave for `message`, unless the script has edited it since.
    pub fn own_turn<'m>(&self, message: &'m Message) -> Option<&'m Json> {
        let sealed = message.reasoning.as_ref()?;
        let is_own = sealed["protocol"] == self.protocol.name()
            && sealed["check"] == self.check(&message.content, &message.tool_calls);
        sealed.get("turn").filter(|_| is_own)
    }

    fn check(&self, text: &str, calls: &[ToolCall]) -> String {
        let mut hasher = fnv::FnvHasher::default();
        for part in [self.host, text].into_iter().chain(calls.iter().map(|call| &*call.id)) {
            hasher.write(part.as_bytes());
            hasher.write_u8(0xff);
        }
        format!("{:016x}", hasher.finish())
    }

    /// Refuses the first of `options` that is set, since the protocol has no place for it.
    pub fn refuse(&self, options: &[(&str, bool)]) -> Result<(), Failure> {
        let set = options.iter().find(|(_, is_set)| *is_set);
        set.map_or(Ok(()), |(name, _)| Err(self.cannot_take(&format!("`{name}`"))))
    }

    /// The reasoning level, which has to be one of `levels`.
    pub fn reasoning(&self, levels: &[&str]) -> Result<Option<&str>, Failure> {
        match self.route.reasoning.as_deref() {
            Some(level) if !levels.contains(&level) => {
                let levels = levels.join(", ");
                Err(self.cannot_take(&format!("the reasoning level '{level}', only {levels}")))
            }
            level => Ok(level),
        }
    }

    pub fn cannot_take(&self, what: &str) -> Failure {
        Failure::new(Reason::Provider, format!("{} does not take {what}", self.route.service.name))
    }
}

pub(super) fn base64(file: &File) -> String {
    base64::prelude::BASE64_STANDARD.encode(file.bytes())
}

pub(super) fn data_url(file: &File) -> String {
    format!("data:{};base64,{}", file.media_type(), base64(file))
}
