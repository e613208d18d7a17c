//! One evaluation of an `ai` expression: what each clause adds to the request, and what is kept of
//! the call afterwards.

use std::cmp::Reverse;

use ecko_ai::{Cache, Request, Target};
use ecko_eval::{AiCall, Portable, Result, Type, Value, Vm};

use super::attempts::Continuation;
use super::exchange::Exchange;
use super::gate::{Gate, Pieces};
use super::question::Question;
use super::session::Session;
use super::toolbox::Toolbox;
use super::{files, model, prompt, stream};

/// A call with its operands read. It can go to another thread, as a stream's does.
struct Call {
    gate: Gate,
    request: Request,
    output: Option<Type>,
    votes: Option<u32>,
    tools: Option<Portable>,
    session: Option<Session>,
    is_stream: bool,
    /// Set inside a function whose `@ensures` may have it run again.
    continuation: Option<Continuation>,
}

pub(super) fn ask(vm: &mut Vm, call: AiCall) -> Result<Value> {
    let (prompt, unquoted_prompt) = prompt::write(vm, &call.prompt, call.input.as_ref())?;
    let via = model::read_via(vm, call.via.as_ref())?;
    let mut gate = Gate::open(vm, via)?;
    gate.unquoted_prompt = unquoted_prompt;
    let mut request = gate.request(prompt);
    request.files = call.files.as_ref().map_or(Ok(Vec::new()), |on| files::attached(vm, on))?;
    request.stream = call.stream && call.output.is_none();
    let mut session = call.session.as_ref().map(Session::of).transpose()?;
    let continuation = Continuation::begin(vm, call.is_ensured, &mut request, session.as_mut());
    if let Some(session) = &session {
        request.history = session.history(vm)?;
    }
    let AiCall { output, votes, tools, stream: is_stream, .. } = call;
    let tools = tools.map(Portable::new);
    let call = Call { gate, request, output, votes, tools, session, is_stream, continuation };
    match is_stream {
        true => stream::start(vm, move |vm, pieces| call.run(vm, pieces)),
        false => call.run(vm, &|_| {}),
    }
}

impl Call {
    fn run(self, vm: &mut Vm, pieces: &Pieces) -> Result<Value> {
        let Call { mut gate, mut request, mut session, mut continuation, .. } = self;
        let target = self.output.map(|kind| Target::of_type(vm, &kind)).transpose()?;
        let toolbox = self.tools.map(|tools| Toolbox::new(vm, &tools)).transpose()?;
        request.schema = target.as_ref().map(|target| target.schema.clone());
        request.tools = toolbox.as_ref().map_or_else(Vec::new, Toolbox::descriptions);
        gate.overlaps.extend(toolbox.iter().flat_map(Toolbox::functions).map(|it| it.is_async()));

        // A contract's retry has follow-ups, and must not get the reply that was just rejected.
        let stands_alone = self.votes.is_none()
            && toolbox.is_none()
            && session.is_none()
            && request.follow_ups.is_empty();
        let cache = gate.settings.cache.as_deref().filter(|_| stands_alone && gate.may_cache(vm));
        let question = Question {
            gate: &gate,
            cache: cache.map(|directory| Cache::new(directory, &gate.route, &request)),
            gives_last_result: target.is_none() && session.is_none() && !self.is_stream,
            target,
            toolbox,
            pieces,
        };
        let mut exchange = Exchange::new(request);
        if let Some(continuation) = &mut continuation {
            continuation.resume(vm, &mut exchange, question.toolbox.as_ref())?;
        }
        let value = match self.votes {
            Some(samples) => vote(vm, &question, &mut exchange, samples),
            None => question.answer(vm, &mut exchange),
        };

        // Also after a failure, since a tool may have run.
        let stored = session.as_mut().map_or(Ok(()), |session| session.store(vm, &exchange));
        let noted = continuation.map_or(Ok(()), |it| it.end(vm, exchange, session));
        value.and_then(|value| stored.and(noted).map(|()| value))
    }
}

/// The most frequent value of several samples. `exchange` becomes the first one that gave it.
fn vote(vm: &mut Vm, question: &Question, exchange: &mut Exchange, samples: u32) -> Result<Value> {
    let (mut tally, mut last_error) = (Vec::<(Value, Exchange, u32)>::new(), None);
    for _ in 0..samples {
        let mut sample = exchange.clone();
        match question.answer(vm, &mut sample) {
            Ok(value) => match tally.iter_mut().find(|(seen, ..)| *seen == value) {
                Some((.., count)) => *count += 1,
                None => tally.push((value, sample, 1)),
            },
            Err(error) if error.kind() == Some("ai") => last_error = Some(error),
            Err(error) => return Err(error),
        }
    }
    // Of several minimums, `min_by_key` gives the first.
    let winner = tally.into_iter().min_by_key(|(.., count)| Reverse(*count));
    let (value, sample, _) =
        winner.ok_or_else(|| last_error.expect("a vote has at least one sample"))?;
    *exchange = sample;
    Ok(value)
}
