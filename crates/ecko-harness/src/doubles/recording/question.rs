//! What tells one request from another in a recording.

use ecko_ai::{Keys, Message, Role, Schema, Tool, Via};
use ecko_stdlib::ai::Asked;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

/// All of a request that the script decides. The configured model is left out, since a test has
/// none, and so are Ecko's words for asking again: a retry is a further occurrence.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Question {
    pub prompt: String,
    /// Each turn as `[role, content]`, and then its files and tool calls if it has any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    history: Vec<Json>,
    #[serde(default, skip_serializing_if = "Json::is_null")]
    schema: Json,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Json>,
    /// The hash of each attached file. This and the rest came with version 2.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    files: Vec<String>,
    #[serde(default, skip_serializing_if = "Json::is_null")]
    via: Json,
    /// What the tools have given so far, as turns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    results: Vec<Json>,
}

impl Question {
    pub fn of(asked: Asked, keys: &Keys) -> Question {
        let results = asked.request.follow_ups.iter().filter(|turn| turn.role == Role::Tool);
        Question {
            via: describe_via(asked.via, keys),
            results: results.map(|result| describe_turn(result, keys)).collect(),
            ..Question::basic(asked, keys, Schema::to_json)
        }
    }

    /// The parts that version 1 holds. Its schemas have no descriptions.
    pub fn of_version_1(asked: Asked, keys: &Keys) -> Question {
        let prompt = keys.redact(asked.unquoted_prompt.unwrap_or(&asked.request.prompt));
        Question { prompt, ..Question::basic(asked, keys, Schema::to_bare_json) }
    }

    fn basic(Asked { request, .. }: Asked, keys: &Keys, write: fn(&Schema) -> String) -> Question {
        let parsed = |schema: &Schema| parse(&write(schema), keys);
        let tool = |Tool { name, description, parameters }: &Tool| json!({ "name": name, "description": keys.redact(description), "parameters": parsed(parameters) });
        Question {
            prompt: keys.redact(&request.prompt),
            history: request.history.iter().map(|turn| describe_turn(turn, keys)).collect(),
            schema: request.schema.as_deref().map(parsed).unwrap_or_default(),
            tools: request.tools.iter().map(tool).collect(),
            files: request.files.iter().map(|file| file.hash().to_owned()).collect(),
            via: Json::Null,
            results: Vec::new(),
        }
    }

    pub fn turns(&self) -> usize {
        self.history.len()
    }

    /// The question without the turns whose prompt was at once asked again. That is how the
    /// attempts that a contract rejected show in the sessions of version 1.
    pub fn without_repeats(&self) -> Question {
        let prompt = json!([Role::User, self.prompt]);
        let is_repeated = |at: usize| {
            let again = self.history.get(at + 2).or((at + 2 == self.turns()).then_some(&prompt));
            self.history[at][0] == "user" && again == Some(&self.history[at])
        };
        let is_kept = |at: &usize| !is_repeated(*at) && !at.checked_sub(1).is_some_and(is_repeated);
        let history = (0..self.turns()).filter(is_kept).map(|at| self.history[at].clone());
        Question { history: history.collect(), ..self.clone() }
    }

    /// For each part but the prompt in which `recorded` differs: its name, and both versions.
    pub fn differences(&self, recorded: &Question) -> Vec<(&'static str, [String; 2])> {
        let turns = |turns: &[Json]| {
            let line = |turn: &Json| {
                let [role, content] =
                    [&turn[0], &turn[1]].map(|text| text.as_str().unwrap_or_default());
                let more = turn.get(2).map(|more| format!(" {more}")).unwrap_or_default();
                format!("{role}: {content}{more}")
            };
            turns.iter().map(line).collect::<Vec<_>>().join("\n")
        };
        let both = |show: &dyn Fn(&Question) -> String| [show(recorded), show(self)];
        let parts = [
            ("another type", both(&|it| format!("{:#}", it.schema))),
            ("other tools", both(&|it| format!("{:#}", json!(it.tools)))),
            ("another history", both(&|it| turns(&it.history))),
            ("other files", both(&|it| it.files.join("\n"))),
            ("another `via`", both(&|it| it.via.to_string())),
            ("other results from its tools", both(&|it| turns(&it.results))),
        ];
        parts.into_iter().filter(|(_, [before, now])| before != now).collect()
    }

    /// How many more or fewer tool results `other` has.
    pub fn rounds_apart(&self, other: &Question) -> usize {
        self.results.len().abs_diff(other.results.len())
    }
}

fn parse(json: &str, keys: &Keys) -> Json {
    let json = keys.redact(json);
    serde_json::from_str(&json).unwrap_or(Json::String(json))
}

fn describe_turn(turn: &Message, keys: &Keys) -> Json {
    let content = keys.redact(&turn.content);
    if turn.files.is_empty() && turn.tool_calls.is_empty() {
        return json!([turn.role, content]);
    }
    let files: Vec<_> = turn.files.iter().map(|file| file.hash()).collect();
    let calls = turn.tool_calls.iter().map(|call| json!([call.name, parse(&call.arguments, keys)]));
    json!([turn.role, content, { "files": files, "tool_calls": calls.collect::<Json>() }])
}

/// Without the endpoint, the key and the headers, which say how the model is reached.
fn describe_via(via: &Via, keys: &Keys) -> Json {
    let mut fields =
        parse(&json!(via.options).to_string(), keys).as_object().cloned().unwrap_or_default();
    let named = [
        ("provider", via.service.map(|service| service.name)),
        ("model", via.model.as_deref()),
        ("reasoning", via.reasoning.as_deref()),
    ];
    fields.extend(named.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))));
    if fields.is_empty() { Json::Null } else { fields.into() }
}
