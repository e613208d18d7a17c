//! Recordings of a real model's replies: JSON Lines, one for each request or embedded text.
//!
//! Recording is replaying with a model behind it. What the run has recorded already is answered
//! from there, so cases that share a file get the replies that they will get later.

use std::collections::{BTreeMap, HashMap};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ecko::ai::{
    Failure as AiFailure, Keys, Listener, Provider, Reason, Reply, Request, Role, ToolCall,
};
use ecko_events::event::{Detail, Failure};
use ecko_events::{files, text};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use similar::TextDiff;

use super::model::Canned;
use crate::diff;
use crate::session::Session;

const VERSION: u32 = 1;

/// A double, nothing while recording, or why the recording has no answer.
type Found = Result<Option<Arc<dyn Provider>>, Box<Failure>>;

/// What tells one request from another. Retries and tool rounds are its further occurrences.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Question {
    prompt: String,
    #[serde(default)]
    history: Vec<(Role, String)>,
    #[serde(default)]
    schema: Json,
    #[serde(default)]
    tools: Vec<Json>,
}

impl Question {
    fn of(request: &Request, keys: &Keys) -> Question {
        let parsed = |schema: &ecko::ai::Schema| {
            serde_json::from_str::<Json>(&schema.to_json()).unwrap_or_default()
        };
        let tool = |tool: &ecko::ai::Tool| json!({ "name": tool.name, "description": keys.redact(&tool.description), "parameters": parsed(&tool.parameters) });
        Question {
            prompt: keys.redact(&request.prompt),
            history: request
                .history
                .iter()
                .map(|turn| (turn.role, keys.redact(&turn.content)))
                .collect(),
            schema: request.schema.as_deref().map(parsed).unwrap_or_default(),
            tools: request.tools.iter().map(tool).collect(),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Answer {
    model: String,
    reply: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    failure: Option<AiFailure>,
}

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    #[serde(flatten)]
    entry: Entry,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Entry {
    Chat {
        #[serde(flatten)]
        question: Question,
        occurrence: usize,
        #[serde(flatten)]
        answer: Box<Answer>,
    },
    Embedding {
        text: String,
        vector: Vec<f64>,
    },
}

#[derive(Default)]
struct Contents {
    chats: HashMap<Question, Vec<Answer>>,
    embeddings: BTreeMap<String, Vec<f64>>,
    /// Whether a call went unanswered while recording. The file on disk is then left as it is.
    spoiled: bool,
}

struct Recording {
    path: PathBuf,
    is_being_made: bool,
    contents: Mutex<Contents>,
}

/// The recordings that one test file has opened.
#[derive(Default)]
pub(crate) struct Recordings(Mutex<BTreeMap<PathBuf, Arc<Recording>>>);

impl Recordings {
    /// Writes those that were being made, and says what became of each. `whole` is whether every
    /// case ran.
    pub fn save(&self, whole: bool) -> Vec<Result<String, String>> {
        self.0
            .lock()
            .values()
            .filter(|recording| recording.is_being_made)
            .map(|recording| recording.save(whole))
            .collect()
    }
}

impl Recording {
    fn read(path: &Path) -> Result<Contents, String> {
        let name = path.display();
        let text = std::fs::read_to_string(path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                format!("there is no recording {name}: make it with `ecko --record FILE`")
            }
            _ => format!("cannot read {name}: {error}"),
        })?;
        let mut contents = Contents::default();
        let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
        for (line, number) in lines.filter(|(line, _)| !line.trim().is_empty()) {
            let damaged = |problem: String| format!("{name}:{number}: {problem}");
            let json: Json =
                serde_json::from_str(line).map_err(|_| damaged("this is not JSON".to_owned()))?;
            if json["version"] != VERSION {
                return Err(damaged(format!(
                    "this Ecko reads recordings of version {VERSION}, not {}",
                    json["version"]
                )));
            }
            match Line::deserialize(json).map_err(|problem| damaged(problem.to_string()))?.entry {
                Entry::Embedding { text, vector } => drop(contents.embeddings.insert(text, vector)),
                Entry::Chat { question, occurrence, answer } => {
                    let answers = contents.chats.entry(question).or_default();
                    answers.push(*answer);
                    if occurrence != answers.len() {
                        return Err(damaged(format!(
                            "expected occurrence {}, got {occurrence}",
                            answers.len()
                        )));
                    }
                }
            }
        }
        Ok(contents)
    }

    /// The lines are sorted, so that the order in which tasks ran leaves no trace.
    fn save(&self, whole: bool) -> Result<String, String> {
        let (contents, name) = (self.contents.lock(), self.path.display());
        if !whole {
            return Err(format!("{name} was not written, since the file did not run to its end"));
        }
        if contents.spoiled {
            return Err(format!(
                "{name} was not written, since the model did not answer every call"
            ));
        }
        let mut chats: Vec<_> = contents.chats.iter().collect();
        chats.sort_by_cached_key(|(question, _)| {
            (question.prompt.clone(), json!(question).to_string())
        });
        let chats = chats.into_iter().flat_map(|(question, answers)| {
            let entry = |(answer, occurrence): (&Answer, _)| Entry::Chat {
                question: question.clone(),
                occurrence,
                answer: Box::new(answer.clone()),
            };
            answers.iter().zip(1..).map(entry)
        });
        let embeddings = contents
            .embeddings
            .clone()
            .into_iter()
            .map(|(text, vector)| Entry::Embedding { text, vector });
        let entries: Vec<_> = chats.chain(embeddings).collect();
        let count = text::counted(entries.len(), "answer");
        let written = files::replace(&self.path, |file| {
            entries.into_iter().try_for_each(|entry| {
                writeln!(file, "{}", serde_json::to_string(&Line { version: VERSION, entry })?)
            })
        });
        written
            .map(|()| format!("recorded {count} in {name}"))
            .map_err(|error| format!("cannot write {name}: {error}"))
    }

    /// The failure for `asked`, with how it differs from the nearest of the `recorded` texts.
    fn miss<'a>(
        &self,
        what: &str,
        asked: &str,
        recorded: impl Iterator<Item = &'a str>,
    ) -> Box<Failure> {
        let likeness = |other: &str| {
            TextDiff::configure()
                .timeout(std::time::Duration::from_millis(20))
                .diff_words(other, asked)
                .ratio()
        };
        let scored = recorded.map(|other| (likeness(other), other));
        let nearest =
            scored.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1))).map(|(_, other)| other);
        let mut details = match nearest {
            Some(nearest) if nearest == asked => {
                vec![Detail::Same(text::cut(asked, 200).into_owned())]
            }
            nearest => diff::of_texts(nearest.unwrap_or_default(), asked),
        };
        details.push(Detail::Note(
            "if the change is meant, record again with `ecko --record FILE`".to_owned(),
        ));
        Box::new(Failure { details, ..Failure::new(format!("{} {what}", self.path.display())) })
    }
}

/// Embeds the texts that were recorded. Chat goes by occurrence, which only a [`Replay`] knows.
impl Provider for Recording {
    fn chat(&self, _: &Request, _: &Listener) -> Result<Reply, AiFailure> {
        Err(AiFailure::new(Reason::Provider, "a recording answers chat only through a replay"))
    }

    fn embed(&self, _: &str, texts: &[String]) -> Result<Vec<Vec<f64>>, AiFailure> {
        let contents = self.contents.lock();
        Ok(texts.iter().filter_map(|text| contents.embeddings.get(text).cloned()).collect())
    }
}

/// One case's way through a recording.
pub(super) struct Replay {
    recording: Arc<Recording>,
    /// How often the case has asked each question.
    asked: Mutex<HashMap<Question, usize>>,
}

impl Replay {
    pub fn open(session: &Session, path: &str) -> Result<Replay, String> {
        let path = session.path().with_file_name("").join(path);
        let recordings = session.attachments.get::<Recordings>();
        let mut opened = recordings.0.lock();
        if !opened.contains_key(&path) {
            let is_being_made = session.settings.record;
            if is_being_made && path.extension().is_some_and(|extension| extension == "ecko") {
                return Err(format!(
                    "will not write a recording over the Ecko file {}",
                    path.display()
                ));
            }
            let contents = Mutex::new(if is_being_made {
                Contents::default()
            } else {
                session.saw(ecko::stdlib::Access::Read(&path));
                Recording::read(&path)?
            });
            opened.insert(
                path.clone(),
                Arc::new(Recording { path: path.clone(), is_being_made, contents }),
            );
        }
        Ok(Replay { recording: opened[&path].clone(), asked: Mutex::default() })
    }

    pub fn renewed(&self) -> Replay {
        Replay { recording: self.recording.clone(), asked: Mutex::default() }
    }

    pub fn for_chat(&self, request: &Request) -> Found {
        let question = Question::of(request, &Keys::default());
        let occurrence =
            *self.asked.lock().entry(question.clone()).and_modify(|count| *count += 1).or_default();
        let contents = self.recording.contents.lock();
        let answers = contents.chats.get(&question);
        if let Some(Answer { reply, tool_calls, failure, .. }) =
            answers.and_then(|answers| answers.get(occurrence)).cloned()
        {
            return Ok(Some(Arc::new(Canned(
                failure.map_or(Ok(Reply { tool_calls, ..Reply::text(reply) }), Err),
            ))));
        }
        if self.recording.is_being_made {
            return Ok(None);
        }
        let what =
            match (answers, contents.chats.keys().find(|other| other.prompt == question.prompt)) {
                (Some(answers), _) => {
                    format!("has only {} to this prompt", text::counted(answers.len(), "answer"))
                }
                (_, Some(other)) if other.schema != question.schema => {
                    "has this prompt with another type".to_owned()
                }
                (_, Some(other)) if other.tools != question.tools => {
                    "has this prompt with other tools".to_owned()
                }
                (_, Some(_)) => "has this prompt with another history".to_owned(),
                (_, None) => "does not have this prompt".to_owned(),
            };
        Err(self.recording.miss(
            &what,
            &question.prompt,
            contents.chats.keys().map(|other| other.prompt.as_str()),
        ))
    }

    pub fn for_embedding(&self, texts: &[String]) -> Found {
        let embeddings = &self.recording.contents.lock().embeddings;
        match texts.iter().find(|text| !embeddings.contains_key(*text)) {
            None => Ok(Some(self.recording.clone())),
            Some(_) if self.recording.is_being_made => Ok(None),
            Some(text) => Err(self.recording.miss(
                "has no embedding of this text",
                text,
                embeddings.keys().map(String::as_str),
            )),
        }
    }

    pub fn spoil(&self) {
        self.recording.contents.lock().spoiled = true;
    }

    /// A refusal and a cut-off reply are the model's answers. Any other failure is an accident.
    pub fn add_chat(&self, request: &Request, outcome: &Result<Reply, AiFailure>, keys: &Keys) {
        let (reply, failure) = match outcome.clone() {
            Ok(reply) => (reply, None),
            Err(failure) if matches!(failure.reason, Reason::Refusal | Reason::Length) => {
                (Reply::default(), Some(failure))
            }
            Err(_) => return self.spoil(),
        };
        let redacted =
            |call: ToolCall| ToolCall { arguments: keys.redact(&call.arguments), ..call };
        let tool_calls = reply.tool_calls.into_iter().map(redacted).collect();
        let answer = Answer {
            model: request.model.clone(),
            reply: keys.redact(&reply.text),
            tool_calls,
            failure,
        };
        self.recording
            .contents
            .lock()
            .chats
            .entry(Question::of(request, keys))
            .or_default()
            .push(answer);
    }

    pub fn add_embeddings(
        &self,
        texts: &[String],
        outcome: &Result<Vec<Vec<f64>>, AiFailure>,
        keys: &Keys,
    ) {
        let Ok(vectors) = outcome else { return self.spoil() };
        let texts = texts.iter().map(|text| keys.redact(text));
        self.recording.contents.lock().embeddings.extend(texts.zip(vectors.iter().cloned()));
    }
}
