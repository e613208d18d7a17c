//! Setting an engine up.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ecko_ai::Provider;
use ecko_eval::{Grants, Machine, NativeModule, Settings};
use ecko_stdlib::Process;
use ecko_stdlib::ai::{AsyncProvider, HostProvider};

use crate::load::Loader;
use crate::{Capability, Engine, HostFn, Limits, Module, ModuleLoader, Output, Stdio};

/// Sets an [`Engine`] up. It starts with no capability and the default [`Limits`].
pub struct Builder {
    pub(crate) limits: Limits,
    pub(crate) process: Process,
    pub(crate) grants: Grants,
    output: Option<Arc<dyn Output>>,
    pub(crate) loader: Loader,
    provider: Option<HostProvider>,
    /// What needs no import.
    pub(crate) functions: Module,
    pub(crate) modules: Vec<Module>,
    specialise: bool,
    permanent: bool,
    exit: Option<Arc<dyn Fn(i32) + Send + Sync>>,
}

impl Builder {
    pub(crate) fn new() -> Builder {
        Builder {
            limits: Limits::default(),
            process: Process::default(),
            grants: Grants::default(),
            output: None,
            loader: Loader::default(),
            provider: None,
            functions: Module::new(""),
            modules: Vec::new(),
            specialise: true,
            permanent: false,
            exit: None,
        }
    }

    /// Grants `capability`. With [`Capability::Env`], scripts see the process's environment and
    /// standard input.
    pub fn allow(mut self, capability: Capability) -> Builder {
        self.grants.allow(capability);
        self.process.inherits |= capability == Capability::Env;
        self
    }

    /// Grants [`Capability::FsRead`] or [`Capability::FsWrite`] for `directory` and all below it.
    /// A directory whose path cannot be resolved, or any other capability, grants nothing.
    pub fn allow_within(mut self, capability: Capability, directory: impl AsRef<Path>) -> Builder {
        let is_scopable = matches!(capability, Capability::FsRead | Capability::FsWrite);
        if let (Ok(directory), true) = (ecko_stdlib::resolve_path(directory.as_ref()), is_scopable)
        {
            self.grants.allow_within(capability, directory);
        }
        self
    }

    /// Grants everything, as the `ecko` command does.
    pub fn allow_all(self) -> Builder {
        Capability::ALL.into_iter().fold(self, Builder::allow)
    }

    /// Replaces all the limits.
    pub fn limits(self, limits: Limits) -> Builder {
        Builder { limits, ..self }
    }

    /// Limits each run, with the tasks that it starts, to `steps` loop iterations and calls.
    pub fn max_steps(mut self, steps: u64) -> Builder {
        self.limits.steps = Some(steps);
        self
    }

    /// Limits the wall time of each run, with the tasks that it starts. A function of the host is
    /// never cut short.
    pub fn max_time(mut self, time: Duration) -> Builder {
        self.limits.time = Some(time);
        self
    }

    /// Limits how deeply calls nest. The default is 2,000.
    pub fn max_depth(mut self, calls: usize) -> Builder {
        self.limits.depth = calls;
        self
    }

    /// Limits the tasks that have started and not finished. Each can take a thread.
    pub fn max_tasks(mut self, tasks: usize) -> Builder {
        self.limits.live_tasks = Some(tasks);
        self
    }

    /// Limits the bytes in all of the engine's values together, over all its runs.
    pub fn max_memory(mut self, bytes: usize) -> Builder {
        self.limits.memory = Some(bytes);
        self
    }

    /// Lets scripts call `function`, as [`Engine::define`] does.
    pub fn define<Kind>(self, name: &str, function: impl HostFn<Kind>) -> Builder {
        Builder { functions: self.functions.define(name, function), ..self }
    }

    /// Lets scripts import `module`.
    pub fn module(mut self, module: Module) -> Builder {
        self.modules.push(module);
        self
    }

    /// Sends what scripts print to `output`.
    pub fn output(self, output: impl Output + 'static) -> Builder {
        self.shared_output(Arc::new(output))
    }

    /// [`Builder::output`] for a sink that the host goes on using.
    pub fn shared_output(self, output: Arc<dyn Output>) -> Builder {
        Builder { output: Some(output), ..self }
    }

    /// Asks `loader` first for each import that is not a `std` module.
    pub fn loader(mut self, loader: impl ModuleLoader + 'static) -> Builder {
        self.loader.sources.host = Some(Box::new(loader));
        self
    }

    /// Lets scripts import a module of natives.
    pub fn native_module(mut self, module: &'static NativeModule) -> Builder {
        self.loader.sources.natives.push(module);
        self
    }

    /// Sets what `os.args()` gives.
    pub fn arguments(mut self, arguments: Vec<String>) -> Builder {
        self.process.arguments = arguments;
        self
    }

    /// Sets or unsets an environment variable for this engine and the programs that it starts.
    pub fn variable(self, name: &str, value: Option<&str>) -> Builder {
        self.process.set_variable(name, value.map(String::from));
        self
    }

    /// Has `provider` answer `ai`, `embed` and `std.llm`, which then take no capability. Without
    /// one, the `ECKO_AI_*` [variables](Builder::variable) decide, and with none of those a call
    /// raises `ai`. [`Builder::mock_ai`] asks for the mock.
    pub fn provider(self, provider: impl Provider + 'static) -> Builder {
        Builder { provider: Some(HostProvider::Blocking(Arc::new(provider))), ..self }
    }

    /// [`Builder::provider`] for one that is `async`, and so takes no thread.
    pub fn async_provider(self, provider: impl AsyncProvider) -> Builder {
        Builder { provider: Some(HostProvider::Async(Arc::new(provider))), ..self }
    }

    /// Has the mock answer every model call, whatever else is set and whatever a script does. Keys
    /// are taken out of the environment that scripts see.
    pub fn mock_ai(self) -> Builder {
        ecko_stdlib::ai::force_mock(&self.process);
        self
    }

    /// Has `os.exit` call `exit`, which is expected to end the process. Otherwise it only ends the
    /// run, with [`ErrorKind::Exit`](crate::ErrorKind::Exit).
    pub fn on_exit(self, exit: impl Fn(i32) + Send + Sync + 'static) -> Builder {
        Builder { exit: Some(Arc::new(exit)), ..self }
    }

    /// Whether the top-level names of one evaluation are there for the next, and for the host. On
    /// by default. An engine that runs a single program is a little quicker without.
    pub fn keep_state(mut self, keep: bool) -> Builder {
        self.loader.forgets = !keep;
        self
    }

    /// Says that the engine lasts as long as the process. Its code and literals are then never
    /// freed, which spares parallel work from counting references to them.
    pub fn permanent(self) -> Builder {
        Builder { permanent: true, ..self }
    }

    /// Turns specialised nodes off or on. Results never differ, so this is for testing Ecko itself.
    pub fn specialise(self, specialise: bool) -> Builder {
        Builder { specialise, ..self }
    }

    /// Makes the engine.
    pub fn build(self) -> Engine {
        let machine = Machine::new(Settings {
            limits: self.limits,
            grants: Arc::new(self.grants),
            output: self.output.unwrap_or_else(|| Arc::new(Stdio)),
            builtins: &ecko_stdlib::BUILTINS,
            ai: ecko_stdlib::AI,
            specialise: self.specialise,
            permanent: self.permanent,
            exit: self.exit,
        });
        machine.runtime().set_state(Arc::new(self.process));
        if let Some(provider) = self.provider {
            machine.runtime().set_state(Arc::new(provider));
        }
        let mut engine = Engine::from_parts(machine, self.loader);
        let functions = Some(self.functions).filter(|functions| !functions.is_empty());
        for module in self.modules.into_iter().chain(functions) {
            engine.module(module);
        }
        engine
    }
}
