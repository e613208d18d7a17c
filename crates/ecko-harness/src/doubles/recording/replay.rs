//! One case's way through a recording.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use ecko_ai::{Failure as AiFailure, Keys, Reason, Reply};
use ecko_events::event::{Detail, Failure};
use ecko_events::text;
use ecko_stdlib::ai::Asked;
use parking_lot::{Mutex, MutexGuard};
use similar::TextDiff;

use super::contents::{Answer, Chats, Entry};
use super::file::{Recording, State};
use super::question::Question;
use crate::case::Case;
use crate::diff;
use crate::session::Session;

/// An answer, nothing if the model is to be asked, or why the recording has none.
type Found<T> = Result<Option<T>, Box<Failure>>;

type Outcome = Result<Reply, AiFailure>;

pub(in crate::doubles) struct Replay {
    recording: Arc<Recording>,
    /// How often the case has asked each question.
    asked: Mutex<HashMap<Question, usize>>,
}

impl Replay {
    pub fn open(session: &Session, path: &str) -> Result<Replay, String> {
        Ok(Replay { recording: Recording::open(session, path)?, asked: Mutex::default() })
    }

    pub fn renewed(&self) -> Replay {
        Replay { recording: self.recording.clone(), asked: Mutex::default() }
    }

    fn state_for(&self, case: &Arc<Case>) -> MutexGuard<'_, State> {
        let mut state = self.recording.state.lock();
        let is_new = state.cases.last().is_none_or(|last| !Arc::ptr_eq(last, case));
        if self.recording.is_being_made && is_new {
            state.cases.push(case.clone());
        }
        state
    }

    /// How often the case had asked `question` before.
    fn count(&self, question: &Question) -> usize {
        *self.asked.lock().entry(question.clone()).and_modify(|count| *count += 1).or_default()
    }

    pub fn chat(&self, case: &Arc<Case>, asked: Asked, keys: &Keys) -> Found<Outcome> {
        let question = Question::of(asked, keys);
        let State { contents, paid, .. } = &mut *self.state_for(case);
        if !contents.chats_of_version_1.is_empty() && !contents.chats.contains_key(&question) {
            return self.chat_of_version_1(&contents.chats_of_version_1, asked, keys).map(Some);
        }
        let occurrence = self.count(&question);
        if let Some(answer) = contents.chats.get(&question).and_then(|all| all.get(occurrence)) {
            return Ok(Some(answer.outcome()));
        }
        if !self.recording.is_being_made {
            return Err(self.miss(&question, &contents.chats));
        }
        let earlier = paid.chats.get_mut(&question).and_then(|answers| {
            let position = answers.iter().position(|answer| answer.model == asked.request.model)?;
            Some(answers.remove(position))
        });
        let outcome = earlier.as_ref().map(Answer::outcome);
        contents.chats.entry(question).or_default().extend(earlier);
        Ok(outcome)
    }

    fn chat_of_version_1(
        &self,
        chats: &Chats,
        asked: Asked,
        keys: &Keys,
    ) -> Result<Outcome, Box<Failure>> {
        let question = Question::of_version_1(asked, keys);
        let occurrence = self.count(&question);
        let exact = chats.get(&question);
        // Sessions used to keep the attempts that a contract had rejected.
        let with_repeats = || {
            let is_plain = exact.is_some() && asked.request.follow_ups.is_empty();
            let wanted = question.without_repeats();
            let is_same = |other: &Question| {
                !is_plain && other.turns() > question.turns() && other.without_repeats() == wanted
            };
            let mut longer: Vec<_> = chats.iter().filter(|(other, _)| is_same(other)).collect();
            longer.sort_by_key(|(other, _)| other.turns());
            let answers = exact.into_iter().chain(longer.into_iter().map(|(_, answers)| answers));
            answers.flatten().nth(occurrence)
        };
        let answer = exact.and_then(|answers| answers.get(occurrence)).or_else(with_repeats);
        let answer = answer.ok_or_else(|| self.miss(&question, chats))?;
        match asked.via.model.as_ref().filter(|named| **named != answer.model) {
            Some(named) => {
                Err(self.stale("has this prompt with another `via`", &answer.model, named))
            }
            None => Ok(answer.outcome()),
        }
    }

    pub fn embed(&self, case: &Arc<Case>, texts: &[String], keys: &Keys) -> Found<Vec<Vec<f64>>> {
        let State { contents, paid, .. } = &mut *self.state_for(case);
        let mut vectors = Vec::with_capacity(texts.len());
        for text in texts.iter().map(|text| keys.redact(text)) {
            contents.embeddings.extend(paid.embeddings.remove_entry(&text));
            match contents.embeddings.get(&text) {
                Some(vector) => vectors.push(vector.clone()),
                None if self.recording.is_being_made => return Ok(None),
                None => {
                    let nearest = nearest(&text, contents.embeddings.keys());
                    return Err(self.stale("has no embedding of this text", nearest, &text));
                }
            }
        }
        Ok(Some(vectors))
    }

    /// The failure for `question`, with how it differs from the nearest one in `chats`.
    fn miss(&self, question: &Question, chats: &Chats) -> Box<Failure> {
        let prompt = &question.prompt;
        if let Some(answers) = chats.get(question) {
            let what =
                format!("has only {} to this prompt", text::counted(answers.len(), "answer"));
            return self.stale(&what, prompt, prompt);
        }
        let alike = chats.keys().filter(|other| other.prompt == *prompt).map(|other| {
            let differences = question.differences(other);
            (differences.len(), question.rounds_apart(other), differences.into_iter().next())
        });
        match alike.min().and_then(|(.., first)| first) {
            Some((what, [recorded, asked])) => {
                self.stale(&format!("has this prompt with {what}"), &recorded, &asked)
            }
            None => {
                let nearest = nearest(prompt, chats.keys().map(|other| &other.prompt));
                self.stale("does not have this prompt", nearest, prompt)
            }
        }
    }

    fn stale(&self, what: &str, recorded: &str, asked: &str) -> Box<Failure> {
        let mut details = match recorded == asked {
            true => vec![Detail::Same(text::cut(asked, 200).into_owned())],
            false => diff::of_texts(recorded, asked),
        };
        let advice = "if the change is meant, record again with `ecko --record FILE`";
        details.push(Detail::Note(advice.to_owned()));
        let message = format!("{} {what}", self.recording.path.display());
        Box::new(Failure { details, ..Failure::new(message) })
    }

    pub fn spoil(&self) {
        self.recording.state.lock().is_spoiled = true;
    }

    /// A refusal and a cut-off reply are the model's answers. Any other failure is an accident.
    pub fn add_chat(&self, asked: Asked, outcome: &Outcome, keys: &Keys) {
        if outcome.as_ref().is_err_and(|it| !matches!(it.reason, Reason::Refusal | Reason::Length))
        {
            return self.spoil();
        }
        let question = Question::of(asked, keys);
        let answer = Answer::new(&asked.request.model, outcome, keys);
        let mut state = self.recording.state.lock();
        let answers = state.contents.chats.entry(question.clone()).or_default();
        answers.push(answer.clone());
        let (question, answer) = (Box::new(question), Box::new(answer));
        // A directory that cannot be written to is reported when the recording is saved.
        _ = self
            .recording
            .keep([Entry::Chat { question, occurrence: answers.len(), answer }].into_iter());
    }

    pub fn add_embeddings(
        &self,
        texts: &[String],
        outcome: &Result<Vec<Vec<f64>>, AiFailure>,
        keys: &Keys,
    ) {
        let Ok(vectors) = outcome else { return self.spoil() };
        let pairs = texts.iter().map(|text| keys.redact(text)).zip(vectors.iter().cloned());
        let mut state = self.recording.state.lock();
        state.contents.embeddings.extend(pairs.clone());
        _ = self.recording.keep(pairs.map(|(text, vector)| Entry::Embedding { text, vector }));
    }
}

/// Of the `recorded` texts, the most like `asked`.
fn nearest<'a>(asked: &str, recorded: impl Iterator<Item = &'a String>) -> &'a str {
    let likeness = |other: &str| {
        TextDiff::configure().timeout(Duration::from_millis(20)).diff_words(other, asked).ratio()
    };
    let scored = recorded.map(|other| (likeness(other), other));
    scored.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1))).map_or("", |(_, other)| other)
}
