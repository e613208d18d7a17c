//! One call of a program: its limits, its context and the handle that cancels it.

use std::any::Any;
use std::sync::{Arc, Weak};
use std::time::Duration;

use ecko_eval::Runtime;
use ecko_eval::sync::Invocation;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use crate::call::{Callee, in_time};
use crate::compiled::ENDLESS;
use crate::{Arguments, Limits, Program, Result};

/// The settings for a call of a [`Program`], which start as the builder's. Each call that is made
/// with them has fresh state and the whole of each limit, and its tasks end with it.
///
/// ```
/// use std::time::Duration;
///
/// let program = ecko::Engine::builder().compile("sums", "fn total(n) = sum(map(0..n, fn(i) i))")?;
/// let mut run = program.run().max_time(Duration::from_secs(5)).max_steps(1000);
/// assert_eq!(run.call::<i64>("total", (10,))?, 45);
/// assert!(run.usage().steps > 10);
/// assert_eq!(run.call::<i64>("total", (5000,)).unwrap_err().kind(), ecko::ErrorKind::Limit);
/// # Ok::<(), ecko::Error>(())
/// ```
#[must_use = "nothing happens until a function is called"]
pub struct Run<'a> {
    program: &'a Program,
    limits: Limits,
    budget: Option<ecko_stdlib::ai::Limits>,
    context: Option<Arc<dyn Any + Send + Sync>>,
    cancel: Option<Cancel>,
    usage: Usage,
}

/// What a call used, with its tasks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Loop iterations plus calls.
    pub steps: u64,
    /// About the most bytes that its values took at once. Those of the top level do not count.
    pub memory: usize,
}

impl Usage {
    #[inline]
    fn of(runtime: &Runtime) -> Usage {
        let steps = runtime.limits().steps.unwrap_or(0).saturating_sub(runtime.steps_left());
        Usage { steps, memory: runtime.peak_memory() }
    }
}

/// Notes what an async call has used when it ends, which may be by being dropped.
#[cfg(feature = "async")]
struct NoteUsage<'a>(&'a mut Usage, &'a Runtime);

#[cfg(feature = "async")]
impl Drop for NoteUsage<'_> {
    fn drop(&mut self) {
        *self.0 = Usage::of(self.1);
    }
}

impl<'a> Run<'a> {
    #[inline]
    pub(crate) fn new(program: &'a Program) -> Run<'a> {
        let limits = program.facts.limits.clone();
        Run { program, limits, budget: None, context: None, cancel: None, usage: Usage::default() }
    }

    /// Limits loop iterations plus calls.
    pub fn max_steps(mut self, steps: u64) -> Self {
        self.limits.steps = Some(steps.min(ENDLESS));
        self
    }

    /// Limits wall time, waiting included.
    pub fn max_time(mut self, time: Duration) -> Self {
        self.limits.time = Some(time);
        self
    }

    /// Limits the bytes in the values that the call makes.
    pub fn max_memory(mut self, bytes: usize) -> Self {
        self.limits.memory = Some(bytes);
        self
    }

    /// Limits how deeply calls nest.
    pub fn max_depth(mut self, calls: usize) -> Self {
        self.limits.depth = calls;
        self
    }

    /// Limits the tasks that have started and not finished.
    pub fn max_tasks(mut self, tasks: usize) -> Self {
        self.limits.live_tasks = Some(tasks);
        self
    }

    /// Limits the requests to models, those for embeddings included. One more raises `budget`, as under `llm.track`.
    pub fn max_ai_calls(mut self, calls: usize) -> Self {
        self.budget.get_or_insert_default().calls = Some(calls);
        self
    }

    /// Limits the tokens of those requests and their replies.
    pub fn max_ai_tokens(mut self, tokens: usize) -> Self {
        self.budget.get_or_insert_default().tokens = Some(tokens);
        self
    }

    /// Limits what they cost, in dollars, apart from embeddings. A request whose cost cannot be known
    /// then raises, so a provider of the host's has to set [`Reply::cost`](crate::ai::Reply::cost).
    pub fn max_ai_cost(mut self, dollars: f64) -> Self {
        self.budget.get_or_insert_default().cost = Some(dollars);
        self
    }

    /// Sets what [`context`](crate::context) gives the host's code during the call.
    pub fn context<T: Send + Sync + 'static>(self, context: T) -> Self {
        Run { context: Some(Arc::new(context)), ..self }
    }

    /// Lets `cancel` end the call.
    pub fn cancel_with(self, cancel: &Cancel) -> Self {
        Run { cancel: Some(cancel.clone()), ..self }
    }

    /// What the latest call used, whether it succeeded, failed or was dropped.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// Calls a top-level function on this thread, with a tuple of arguments. An `async fn` is awaited.
    #[inline]
    pub fn call<T: DeserializeOwned + Send>(
        &mut self,
        function: &str,
        arguments: impl Arguments,
    ) -> Result<T> {
        let (mut invocation, budget) = (self.invocation(false), self.budget);
        let result = invocation.run(&self.program.image, |vm, names| {
            budget.into_iter().for_each(|budget| budget.impose(vm));
            in_time(function.call(vm, names, arguments)?, vm)
        });
        self.usage = Usage::of(invocation.runtime());
        result
    }

    /// [`Run::call`] as a future, which is `Send` and works on any executor. Dropping it ends the call.
    ///
    /// The call and its tasks run while the future is polled. They give the thread back whenever they
    /// wait, and many times a millisecond while they compute.
    ///
    /// ```
    /// # tokio::runtime::Runtime::new().unwrap().block_on(async {
    /// let program = ecko::Engine::builder()
    ///     .define("stock", |sku: String| async move {
    ///         tokio::time::sleep(std::time::Duration::from_millis(1)).await;
    ///         sku.len()
    ///     })
    ///     .compile("rules", "fn can_sell(sku) = stock(sku) > 0")?;
    /// assert!(program.call_async::<bool>("can_sell", ("tea",)).await?);
    /// # Ok::<(), ecko::Error>(())
    /// # }).unwrap();
    /// ```
    #[cfg(feature = "async")]
    pub async fn call_async<T: DeserializeOwned>(
        &mut self,
        function: &str,
        arguments: impl Arguments,
    ) -> Result<T> {
        use ecko_eval::Portable;

        use crate::kept::Kept;
        use crate::{Diagnostic, Error, call};

        if self.program.facts.has_natives {
            let message =
                "a program with a native module of the host's can't be called as a future";
            return Err(Error::setup(Diagnostic::error(message)));
        }
        let (invocation, budget, name) = (self.invocation(true), self.budget, function.to_owned());
        let runtime = invocation.runtime();
        let _on_any_end = NoteUsage(&mut self.usage, runtime);
        // The host's types are converted out here, since they may borrow, or be tied to the thread.
        let write = || arguments.write(runtime, function).map(Portable::new);
        let arguments = Runtime::charge(Some(runtime), write)?;
        let running = invocation.run_async(self.program.image.clone(), move |vm, names| {
            budget.into_iter().for_each(|budget| budget.impose(vm));
            let function = call::function_named(vm, names, &name)?;
            let result = vm.call_with(&function, arguments.into_inner());
            let result = call::awaited(&function, result.map_err(|it| Error::of_run(it, vm))?, vm)?;
            in_time(Kept::new(result, Arc::downgrade(vm.runtime())), vm)
        });
        let result = running.await.map_err(|no_stack| Error::from(no_stack.into_inner()))??;
        call::read_result(runtime, &result, function)
    }

    #[inline]
    fn invocation(&self, is_async: bool) -> Invocation {
        let image = &self.program.image;
        let invocation = image.invocation(self.limits.clone(), self.context.clone(), is_async);
        self.cancel.iter().for_each(|cancel| cancel.watch(invocation.runtime()));
        invocation
    }
}

/// Ends calls, with [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted). Clones are the same
/// handle, and it can be given to any number of calls.
///
/// It cannot be missed: once cancelled it stays so, and a call that begins later takes no step.
///
/// ```
/// let program = ecko::Engine::builder().compile("spin", "fn spin() { loop {} }")?;
/// let cancel = ecko::Cancel::new();
/// let handle = cancel.clone();
/// std::thread::spawn(move || handle.cancel());
/// let error = program.run().cancel_with(&cancel).call::<()>("spin", ()).unwrap_err();
/// assert_eq!(error.kind(), ecko::ErrorKind::Interrupted);
/// # Ok::<(), ecko::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Cancel(Arc<Mutex<Watched>>);

#[derive(Default)]
struct Watched {
    is_cancelled: bool,
    calls: Vec<Weak<Runtime>>,
}

impl Cancel {
    /// A handle that has not been cancelled.
    pub fn new() -> Cancel {
        Cancel::default()
    }

    /// Ends every call that has been or will be given it.
    pub fn cancel(&self) {
        let cancelled = Watched { is_cancelled: true, calls: Vec::new() };
        let Watched { calls, .. } = std::mem::replace(&mut *self.0.lock(), cancelled);
        calls.iter().filter_map(Weak::upgrade).for_each(|runtime| runtime.interrupt());
    }

    /// Whether it has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.0.lock().is_cancelled
    }

    fn watch(&self, runtime: &Arc<Runtime>) {
        runtime.expect_interrupts();
        let mut watched = self.0.lock();
        if watched.is_cancelled {
            return runtime.interrupt();
        }
        let is_running = |call: &Weak<Runtime>| call.strong_count() > 0;
        ecko_eval::push_pruning(&mut watched.calls, Arc::downgrade(runtime), is_running);
    }
}
