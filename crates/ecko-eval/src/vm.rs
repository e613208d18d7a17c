//! One thread of evaluation, and what natives can ask of it.

use std::any::{Any, TypeId};
use std::io;
use std::rc::Rc;
use std::sync::Arc;

use ecko_syntax::{Call, Location, Span};

use crate::heap::Array;
use crate::stop::{Alarm, NATIVE_FUEL, Reasons, Watch};
use crate::sync::{Places, Task};
use crate::tree::{Jump, Stack};
use crate::value::Printer;
use crate::variable::Variables;
use crate::{
    Console, Declared, Error, Form, Grants, List, Map, Output, Result, Runtime, Str, Value,
};

/// The top-level variables of every module, by the index that linking gave them. `None` until the
/// declaration has run. Being one copy-on-write block makes a snapshot of them O(1).
pub(crate) type Globals = Array<(), Option<Value>>;

/// Each beside its type, so that finding one takes no call.
pub(crate) type Contexts = Vec<(TypeId, Arc<dyn Any + Send + Sync>)>;

/// Why a condition was falsy: its source, and the variables that it read.
pub struct Explanation {
    /// The source text.
    pub condition: String,
    /// Each variable and its value, in order of first use.
    pub values: Vec<(Str, Value)>,
}

impl Explanation {
    /// The values as a map.
    pub fn to_map(&self) -> Map {
        self.values.iter().cloned().collect()
    }
}

/// Reads like `len(q) > n (q = [], n = 0)`.
impl std::fmt::Display for Explanation {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let values: Vec<_> =
            self.values.iter().map(|(name, value)| format!("{name} = {}", value.brief())).collect();
        out.write_str(&self.condition)?;
        if values.is_empty() { Ok(()) } else { write!(out, " ({})", values.join(", ")) }
    }
}

/// One thread of evaluation: the main program, a task or a `pmap` worker.
pub struct Vm {
    /// Steps until the next look at [`Vm::watch`].
    pub(crate) fuel: i64,
    pub(crate) native_fuel: i64,
    pub(crate) alarm: Arc<Alarm>,
    /// A copy of the runtime's id, since every call of a function value compares it.
    pub(crate) engine: u64,
    pub(crate) stack: Stack,
    /// The call of the native that is running, within the innermost script function.
    pub(crate) site: Span,
    /// Why evaluation is unwinding.
    pub(crate) jump: Jump,
    /// The operand of a `return` or `break` on its way out.
    pub(crate) carried: Value,
    pub(crate) error: Option<Error>,
    pub(crate) globals: Globals,
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) variables: Variables,
    pub(crate) watch: Rc<Watch>,
    /// The cell updates that cannot finish before this work does.
    pub(crate) updates: Vec<u64>,
    /// The constructors of each declared type, by [`Declared::key`].
    pub(crate) types: Option<Map>,
    /// Set while a native that was named inside a package runs.
    pub(crate) origin: Option<Arc<Grants>>,
    pub(crate) start: Option<Arc<Start>>,
    pub(crate) contexts: Contexts,
    pub(crate) output: Option<Arc<dyn Output>>,
    pub(crate) places: Places,
    pub(crate) task: Option<Arc<Task>>,
    /// The error that the innermost `catch` is dealing with.
    pub(crate) handling: Option<Error>,
    pub(crate) explanation: Option<Explanation>,
    /// A buffer for building text in, kept to save allocating one each time.
    pub(crate) scratch: String,
}

/// Text that can no longer be added to once the work has to stop.
struct Stoppable<'a> {
    out: &'a mut String,
    next_look: usize,
    look: fn() -> Result<()>,
}

impl std::fmt::Write for Stoppable<'_> {
    #[inline]
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        if self.out.len() >= self.next_look {
            self.next_look = self.out.len() + 4096;
            (self.look)().map_err(|_| std::fmt::Error)?;
        }
        self.out.push_str(text);
        Ok(())
    }
}

/// The call that started a task or worker.
pub(crate) struct Start {
    pub(crate) site: Option<Location>,
    pub(crate) calls: Vec<Call>,
    pub(crate) grants: Arc<Grants>,
}

impl Vm {
    pub(crate) fn new(
        runtime: Arc<Runtime>,
        globals: Globals,
        alarm: Arc<Alarm>,
        reasons: Reasons,
    ) -> Vm {
        let watch = Watch::new(runtime.clone(), alarm.clone(), reasons);
        Vm {
            fuel: 0,
            engine: runtime.id,
            native_fuel: if runtime.limits().steps.is_some() { 0 } else { NATIVE_FUEL },
            stack: Stack::new(runtime.limits().depth),
            site: Span::default(),
            jump: Jump::Error,
            carried: Value::Null,
            error: None,
            globals,
            variables: Variables::new(watch.clone()),
            watch,
            alarm,
            runtime,
            updates: Vec::new(),
            types: None,
            origin: None,
            start: None,
            contexts: Vec::new(),
            output: None,
            places: Places::default(),
            task: None,
            handling: None,
            explanation: None,
            scratch: String::new(),
        }
    }

    /// What all tasks of the engine share: limits, state and the allocation checks.
    #[inline(always)]
    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.runtime
    }

    /// The place of a top-level variable. The block is copied first if a snapshot shares it.
    #[inline(always)]
    pub(crate) fn global_mut(&mut self, index: u32) -> &mut Option<Value> {
        &mut self.globals.make_unique(0).into_items()[index as usize]
    }

    /// What the code that called the running native may do. If a package named the native and
    /// other code called it, both have to allow the operation.
    pub fn grants(&self) -> Arc<Grants> {
        let caller = match (self.stack.module(), &self.start) {
            (Some(module), _) => &module.grants,
            (None, Some(start)) => &start.grants,
            (None, None) => &self.runtime.settings.grants,
        };
        self.origin
            .as_ref()
            .map_or_else(|| caller.clone(), |origin| Arc::new(origin.intersect(caller)))
    }

    /// The call of the running native. `None` if the host called it.
    pub fn call_site(&self) -> Option<Location> {
        self.locate(self.site)
    }

    pub(crate) fn locate(&self, span: Span) -> Option<Location> {
        match self.stack.module() {
            Some(module) => Some(Location { source: module.source.clone(), span }),
            None => self.start.as_ref()?.site.clone(),
        }
    }

    /// The calls of script functions under way, outermost first. In a task or worker they begin
    /// with those that started it.
    pub fn calls(&self) -> Vec<Call> {
        let mut calls = self.start.as_ref().map_or_else(Vec::new, |start| start.calls.clone());
        calls.extend(self.stack.calls(self.start.as_ref().and_then(|start| start.site.as_ref())));
        calls
    }

    /// Whether this is a task or a worker, not the main program.
    pub fn is_background(&self) -> bool {
        self.start.is_some()
    }

    /// In a native declared with `explains`: why its first argument was falsy, if called directly.
    pub fn take_explanation(&mut self) -> Option<Explanation> {
        self.explanation.take()
    }

    /// The `T` that was last set here, or that the task was started with.
    #[inline]
    pub fn context<T: Send + Sync + 'static>(&self) -> Option<Arc<T>> {
        self.find_context::<T>()?.clone().downcast().ok()
    }

    /// [`Vm::context`] without the cost of counting a reference.
    #[inline]
    pub fn borrow_context<T: 'static>(&self) -> Option<&T> {
        self.find_context::<T>()?.downcast_ref()
    }

    #[inline]
    fn find_context<T: 'static>(&self) -> Option<&Arc<dyn Any + Send + Sync>> {
        Some(&self.contexts.iter().rfind(|(kind, _)| *kind == TypeId::of::<T>())?.1)
    }

    /// Sets or removes the `T` of this thread of work and of the tasks and workers that it starts
    /// from now on. Returns the one before.
    pub fn set_context<T: Send + Sync + 'static>(
        &mut self,
        context: Option<Arc<T>>,
    ) -> Option<Arc<T>> {
        let before = self.context();
        self.contexts.retain(|(kind, _)| *kind != TypeId::of::<T>());
        self.contexts.extend(context.map(|context| (TypeId::of::<T>(), context as _)));
        before
    }

    /// Sends the output of this thread of work, but not of its tasks, to `output`; with `None`, back
    /// to the engine's. Returns the redirection before.
    pub fn redirect(&mut self, output: Option<Arc<dyn Output>>) -> Option<Arc<dyn Output>> {
        std::mem::replace(&mut self.output, output)
    }

    /// Writes to the script's output. A closed pipe ends the program quietly.
    pub fn write(&self, console: Console, bytes: &[u8]) -> Result<()> {
        self.check_in_time()?;
        self.runtime.reserve_working(|| bytes.len())?;
        let output = self.output.as_ref().unwrap_or(&self.runtime.settings.output);
        output.write(console, bytes).map_err(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => self.runtime.exit(0),
            _ => Error::new("io", format!("can't write output: {error}")),
        })
    }

    /// Pushes out what the engine's output is holding back.
    pub fn flush(&self) {
        self.runtime.settings.output.flush();
    }

    /// Appends the display form of `value`, keeping `out` within the allocation limit.
    #[inline]
    pub fn display(&mut self, value: &Value, out: &mut String) -> Result<()> {
        match value {
            Value::Str(text) => {
                crate::ops::reserve_growth(&self.runtime, out.len() + text.len(), text.len())?;
                text.append_to(out);
                Ok(())
            }
            Value::Int(number) => {
                crate::ops::reserve_growth(&self.runtime, out.len(), 0)?;
                out.push_str(itoa::Buffer::new().format(*number));
                Ok(())
            }
            Value::Handle(handle) => {
                let text = handle.object().text(self)?;
                self.print(text.as_ref().unwrap_or(value), Form::Display, out, crate::give_way)
            }
            _ => self.print(value, Form::Display, out, crate::give_way),
        }
    }

    /// Appends `value` in `form`, keeping `out` within the allocation limit. Never waits.
    pub fn show(&self, value: &Value, form: Form, out: &mut String) -> Result<()> {
        self.print(value, form, out, crate::checkpoint)
    }

    fn print(
        &self,
        value: &Value,
        form: Form,
        out: &mut String,
        look: fn() -> Result<()>,
    ) -> Result<()> {
        let room = self.runtime.limits().allocation.saturating_sub(out.len());
        let printed =
            Printer { out: &mut Stoppable { out, next_look: 4096, look }, room, form }.value(value);
        // A reason to stop lasts, so it is found again.
        printed.map_err(|_| self.checkpoint().err().unwrap_or_else(|| self.runtime.too_large()))
    }

    /// Lends `write` an empty buffer, and makes a string of what it leaves there.
    #[inline]
    pub fn build_text(
        &mut self,
        write: impl FnOnce(&mut Vm, &mut String) -> Result<()>,
    ) -> Result<Str> {
        self.with_buffer(|vm, buffer| write(vm, buffer).map(|()| Str::from(buffer.as_str())))
    }

    /// Lends `work` an empty buffer that has usually been allocated already.
    #[inline]
    pub fn with_buffer<T>(&mut self, work: impl FnOnce(&mut Vm, &mut String) -> T) -> T {
        let mut buffer = std::mem::take(&mut self.scratch);
        buffer.clear();
        let result = work(self, &mut buffer);
        if buffer.capacity() <= 1 << 16 {
            self.scratch = buffer;
        }
        result
    }

    /// The display form of `value` as a string.
    #[inline]
    pub fn to_text(&mut self, value: &Value) -> Result<Str> {
        match value {
            Value::Str(text) => Ok(text.clone()),
            Value::Int(number) => Ok(itoa::Buffer::new().format(*number).into()),
            _ => self.build_text(|vm, out| vm.display(value, out)),
        }
    }

    /// `await value`.
    pub fn wait_for(&mut self, value: Value) -> Result<Value> {
        let Value::Handle(handle) = &value else { return Ok(value) };
        Ok(handle.object().wait(self)?.unwrap_or(value))
    }

    /// The variants of a declared type, in order: a constructor function for each one with fields,
    /// and the struct itself for each one without. `None` if no such type has been declared.
    pub fn variants_of(&self, declared: &Declared) -> Option<List> {
        match self.types.as_ref()?.find(&declared.table_key()?)? {
            Value::List(variants) => Some(variants.clone()),
            _ => None,
        }
    }
}
