//! Running a function again after its `@ensures` has failed, without any effect happening twice.
//!
//! A body that had an effect of its own is not run again. Tools are kept from running twice
//! instead: each call in the next attempt goes on from its earlier conversation, and a tool that
//! has run is answered from [`Run`]s.

use std::collections::VecDeque;
use std::sync::Arc;

use ecko_ai::{Message, Request, Role, ToolCall};
use ecko_eval::{Attempt, Portable, Result, Value, Vm};
use parking_lot::Mutex;

use super::exchange::Exchange;
use super::leavings::Leavings;
use super::session::Session;
use super::toolbox::Toolbox;
use crate::effects::{self, Watch};

/// The attempts at one call of a function. It is a context, so it covers the calls that the body
/// makes in other functions and in tasks.
struct Attempts {
    /// Those of the function that this one was called from.
    outer: Option<Arc<Attempts>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Why the last attempt was rejected.
    feedback: Option<String>,
    rejected: Record,
    current: Record,
    /// Roughly the bytes that both hold.
    size: usize,
}

#[derive(Default)]
struct Record {
    calls: VecDeque<Made>,
    runs: Vec<Run>,
}

impl Record {
    fn append(&mut self, mut other: Record) {
        self.calls.append(&mut other.calls);
        self.runs.append(&mut other.runs);
    }
}

/// The file and offset of an `ai` expression.
type Site = Option<(String, u32)>;

/// What is kept of a call.
struct Made {
    site: Site,
    prompt: String,
    follow_ups: Vec<Message>,
    reply: Option<Message>,
    last_result: Option<Portable>,
    leavings: Leavings,
    session: Option<Session>,
}

/// A tool that ran.
pub(super) struct Run {
    pub call: ToolCall,
    pub result: Message,
    pub value: Option<Portable>,
}

pub(super) fn ensure(vm: &mut Vm, attempt: &mut dyn Attempt) -> Result<Option<String>> {
    let attempts = Arc::new(Attempts { outer: vm.context(), state: Mutex::default() });
    let outcome = attempts.make(vm, attempt);
    if let Some(outer) = &attempts.outer {
        let State { rejected, current, size, .. } = std::mem::take(&mut *attempts.state.lock());
        let mut outer = outer.state.lock();
        outer.current.append(rejected);
        outer.current.append(current);
        outer.size += size;
    }
    outcome
}

impl Attempts {
    fn make(self: &Arc<Self>, vm: &mut Vm, attempt: &mut dyn Attempt) -> Result<Option<String>> {
        let mut retries = 0;
        loop {
            let watch = Watch::new(vm);
            let outer = vm.set_context(Some(self.clone()));
            watch.run(vm, |vm| attempt.run_body(vm));
            vm.set_context(outer);
            let Some(feedback) = attempt.rejection(vm) else { return Ok(None) };
            if let Some(effect) = watch.settle(vm)? {
                return Ok(Some(effect));
            }
            self.reject(vm, feedback)?;
            if retries >= super::setup::settings(vm.runtime())?.max_retries {
                return Ok(None);
            }
            retries += 1;
        }
    }

    fn reject(&self, vm: &mut Vm, feedback: String) -> Result<()> {
        let mut record = std::mem::take(&mut self.state.lock().current);
        let answered = record.calls.iter_mut().filter(|call| call.reply.is_some());
        let mut sessions = answered.filter_map(|call| call.session.as_mut());
        let withdrawn = sessions.try_for_each(|session| session.withdraw(vm));
        let mut state = self.state.lock();
        state.rejected.append(record);
        state.feedback = Some(feedback);
        withdrawn
    }

    /// These, and those around them.
    fn outwards(&self) -> impl Iterator<Item = &Attempts> {
        std::iter::successors(Some(self), |attempts| attempts.outer.as_deref())
    }

    /// Takes the rejected attempt's version of a call. Its prompt may differ, say by the time.
    fn claim(&self, site: &Site, prompt: &str) -> Option<Made> {
        let calls = &mut self.state.lock().rejected.calls;
        let same = calls.iter().position(|call| call.site == *site && call.prompt == prompt);
        let position = same.or_else(|| {
            let mut here = (0..calls.len()).filter(|&index| calls[index].site == *site);
            here.next().filter(|_| here.next().is_none())
        });
        calls.remove(position?)
    }
}

/// Ties one call to the attempt that it is part of.
pub(super) struct Continuation {
    attempts: Arc<Attempts>,
    site: Site,
    is_ensured: bool,
    carried: usize,
    last_result: Option<Portable>,
    leavings: Leavings,
}

impl Continuation {
    /// Has `request` go on from where the same call was in a rejected attempt. Only a call in the
    /// function's own body, which `is_ensured`, is told why.
    pub fn begin(
        vm: &Vm,
        is_ensured: bool,
        request: &mut Request,
        session: Option<&mut Session>,
    ) -> Option<Continuation> {
        let attempts = vm.context::<Attempts>()?;
        let site = vm.call_site().map(|site| (site.source.name().to_owned(), site.span.start));
        let feedback = attempts.state.lock().feedback.clone().filter(|_| is_ensured);
        let earlier = attempts.outwards().find_map(|it| it.claim(&site, &request.prompt));
        let (mut last_result, mut leavings) = (None, Leavings::default());
        if let Some(earlier) = earlier {
            (request.follow_ups, last_result) = (earlier.follow_ups, earlier.last_result);
            leavings = earlier.leavings;
            request.follow_ups.extend(earlier.reply.filter(|_| feedback.is_some()));
            if let Some((session, earlier)) = session.zip(earlier.session) {
                session.continue_from(earlier);
            }
        }
        let carried = request.follow_ups.len();
        request.follow_ups.extend(feedback.map(|why| Message::new(Role::User, why)));
        Some(Continuation { attempts, site, is_ensured, carried, last_result, leavings })
    }

    /// Puts back what the earlier attempt's tools gave and left.
    pub fn resume(
        &mut self,
        vm: &mut Vm,
        exchange: &mut Exchange,
        toolbox: Option<&Toolbox>,
    ) -> Result<()> {
        exchange.carried = self.carried;
        exchange.last_result = self.last_result.as_ref().map(Portable::get);
        let now = Leavings::begin(vm, toolbox.into_iter().flat_map(Toolbox::functions));
        let earlier = std::mem::replace(&mut self.leavings, now);
        self.leavings.take_over(vm, &earlier)
    }

    /// Keeps the call for the next attempt, unless that can simply make it anew.
    pub fn end(mut self, vm: &mut Vm, exchange: Exchange, session: Option<Session>) -> Result<()> {
        if !self.is_ensured && session.is_none() && exchange.rounds().next().is_none() {
            return Ok(());
        }
        if exchange.rounds().next().is_some() {
            self.leavings.end(vm);
        }
        let Exchange { request: Request { prompt, follow_ups, .. }, reply, last_result, .. } =
            exchange;
        let texts =
            follow_ups.iter().chain(&reply).map(|turn| size_of::<Message>() + turn.content.len());
        let size = size_of::<Made>() + prompt.len() + texts.sum::<usize>();
        let last_result = last_result.map(Portable::new);
        let mut state = self.attempts.state.lock();
        let made = Made {
            site: self.site,
            prompt,
            follow_ups,
            reply,
            last_result,
            leavings: self.leavings,
            session,
        };
        state.current.calls.push_back(made);
        state.size += size;
        vm.runtime().reserve_working(|| state.size)
    }
}

/// What a rejected attempt means for a tool call.
pub(super) enum Precedent {
    /// This very call was made, and gave this.
    Same(Message, Option<Value>),
    /// The tool ran with other arguments. They may differ only in wording, so it stays at that.
    Other,
}

pub(super) fn precedent(vm: &Vm, call: &ToolCall) -> Option<Precedent> {
    let parsed =
        |call: &ToolCall| super::transcript::read_arguments(vm, &call.arguments).map(Value::from);
    let mut found = None;
    for attempts in vm.context::<Attempts>()?.outwards() {
        let state = attempts.state.lock();
        for run in state.rejected.runs.iter().filter(|run| run.call.name == call.name) {
            if parsed(&run.call) == parsed(call) {
                let value = run.value.as_ref().map(Portable::get);
                return Some(Precedent::Same(run.result.clone(), value));
            }
            found = Some(Precedent::Other);
        }
    }
    found
}

/// Notes that a tool has run, if a later attempt could ask for it again.
pub(super) fn note(vm: &Vm, run: impl FnOnce() -> Run) {
    if let Some(attempts) = vm.context::<Attempts>() {
        attempts.state.lock().current.runs.push(run());
    }
}

/// Runs a tool. It is never run twice, so nothing that it does concerns the attempt.
pub(super) fn apart<T>(vm: &mut Vm, tool: impl FnOnce(&mut Vm) -> T) -> T {
    let attempts = vm.set_context::<Attempts>(None);
    let result = effects::unwatched(vm, tool);
    vm.set_context(attempts);
    result
}
