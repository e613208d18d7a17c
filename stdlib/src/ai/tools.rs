//! Running the tools that a model asks for.
//!
//! A tool is called as the script would call it, whoever asked: a plain function runs in the
//! caller's place and on its variables, and an `async fn` is a task.

use ecko_ai::{File, Message, Role, ToolCall};
use ecko_eval::sync::Task;
use ecko_eval::{Error, List, Portable, Result, Value, Vm};

use super::attempts::{self, Precedent, Run};
use super::doubles::{Answerer, Observed};
use super::exchange::Exchange;
use super::files::image_bytes;
use super::gate::Gate;
use super::toolbox::{Invocation, Toolbox};

/// What the model is told of a call, and the tool's value if it gave one.
type Outcome = (Message, Option<Value>);

enum Progress {
    Done(Outcome),
    /// It is this task.
    Running(Value),
}

struct Round<'a> {
    gate: &'a Gate,
    answerer: Answerer,
    /// The error that ends the whole call.
    fatal: Option<Error>,
}

/// Runs the tools that `turn` asks for, and adds it and their results to `exchange`. If that is cut
/// short, those that were begun are added all the same.
pub(super) fn run_round(
    vm: &mut Vm,
    gate: &Gate,
    toolbox: &Toolbox,
    answerer: Answerer,
    mut turn: Message,
    exchange: &mut Exchange,
) -> Result<()> {
    let (mut round, mut begun) = (Round { gate, answerer, fatal: None }, Vec::new());
    for call in &turn.tool_calls {
        if round.fatal.is_some() {
            break;
        }
        gate.observe(vm, Observed::ToolCall(call));
        begun.push(round.begin(vm, toolbox, call));
    }
    turn.tool_calls.truncate(begun.len());
    let mut turns = Vec::with_capacity(begun.len() + 1);
    for (call, progress) in turn.tool_calls.iter().zip(begun) {
        let (result, value) = round.finish(vm, call, progress);
        exchange.last_result = value.or(exchange.last_result.take());
        turns.push(Message { tool_call_id: Some(call.id.clone()), ..result });
    }
    turns.insert(0, turn);
    gate.observe(vm, Observed::Round(&exchange.request.prompt, &turns));
    exchange.request.follow_ups.append(&mut turns);
    round.fatal.map_or(Ok(()), Err)
}

impl Round<'_> {
    fn begin(&mut self, vm: &mut Vm, toolbox: &Toolbox, call: &ToolCall) -> Progress {
        let is_scripted = self.answerer == Answerer::Stub;
        let Invocation { function, positional, named } =
            match toolbox.prepare(vm, call, is_scripted) {
                Ok(Ok(invocation)) => invocation,
                Ok(Err(problem)) => {
                    if is_scripted {
                        let mistake =
                            Error::bug(format!("a stub asks for a tool wrongly: {problem}"));
                        self.gate.observe(vm, Observed::Mistake(&mistake));
                    }
                    return Progress::Done(failure(&problem));
                }
                Err(error) => {
                    self.heed(vm, &error);
                    return Progress::Done(failure(&error.message()));
                }
            };
        match attempts::precedent(vm, call) {
            Some(Precedent::Same(result, value)) => return Progress::Done((result, value)),
            Some(Precedent::Other) => {
                let name = &call.name;
                let why = format!(
                    "`{name}` has already run and cannot run again; answer from what it gave"
                );
                return Progress::Done(failure(&why));
            }
            None => {}
        }
        match self.attempt(vm, |vm| vm.call_named(&function, positional, named)) {
            Ok(task) if function.is_async() => Progress::Running(task),
            result => Progress::Done(self.conclude(vm, call, result)),
        }
    }

    fn finish(&mut self, vm: &mut Vm, call: &ToolCall, progress: Progress) -> Outcome {
        let task = match progress {
            Progress::Done(outcome) => return outcome,
            Progress::Running(task) => task,
        };
        let result = self.attempt(vm, |vm| vm.wait_for(task.clone()));
        task.as_object::<Task>().filter(|_| result.is_err()).inspect(|task| task.cancel());
        self.conclude(vm, call, result)
    }

    fn conclude(&mut self, vm: &mut Vm, call: &ToolCall, result: Result<Value>) -> Outcome {
        let described = result.clone().and_then(|value| {
            // The mock reads no result, so any value will do for it.
            let is_read = self.answerer != Answerer::Mock;
            describe(vm, &value).inspect_err(|error| {
                if is_read || error.stop().is_some() {
                    self.heed(vm, error);
                }
            })
        });
        let mut told = described.unwrap_or_else(|error| failure(&error.message()).0);
        cut(&mut told.content, self.gate.settings.tool_max_result);
        let value = result.ok();
        attempts::note(vm, || Run {
            call: call.clone(),
            result: told.clone(),
            value: value.clone().map(Portable::new),
        });
        (told, value)
    }

    /// Runs a tool, or waits for one, within its time.
    fn attempt(
        &mut self,
        vm: &mut Vm,
        work: impl FnOnce(&mut Vm) -> Result<Value>,
    ) -> Result<Value> {
        let outcome = attempts::apart(vm, |vm| match self.gate.settings.tool_timeout {
            Some(timeout) => vm.with_deadline(timeout, work),
            None => work(vm),
        });
        outcome.inspect_err(|error| self.heed(vm, error))
    }

    /// Decides who else hears of an error that goes to the model.
    fn heed(&mut self, vm: &Vm, error: &Error) {
        // The mock cannot read an error, so the caller gets it.
        if error.stop().is_some() || self.answerer == Answerer::Mock {
            self.fatal.get_or_insert_with(|| error.clone());
        } else if error.kind() == Some("bug") {
            self.gate.observe(vm, Observed::Mistake(error));
        }
    }
}

fn failure(message: &str) -> Outcome {
    (Message { is_error: true, ..Message::new(Role::Tool, format!("Error: {message}")) }, None)
}

/// A string as it is, and anything else as JSON. An image, alone or in a list, is attached.
fn describe(vm: &mut Vm, value: &Value) -> Result<Message> {
    let mut files = Vec::new();
    let mut detach = |item: &Value| match image_bytes(item).map(File::new) {
        Some(Ok(file)) => {
            files.push(file);
            Value::from("[an image, attached]")
        }
        _ => item.clone(),
    };
    let rest = match value {
        Value::List(items) => items.iter().map(&mut detach).collect::<List>().into(),
        _ => detach(value),
    };
    let text = match rest {
        Value::Str(text) => text,
        _ => crate::encode_json(vm, "the tool's result", &rest, false)?,
    };
    Ok(Message { files, ..Message::new(Role::Tool, text.as_str()) })
}

fn cut(text: &mut String, limit: usize) {
    let kept = text.floor_char_boundary(limit);
    let dropped = text.len() - kept;
    if dropped > 0 {
        text.replace_range(kept.., &format!("\n[truncated: {dropped} more bytes]"));
    }
}
