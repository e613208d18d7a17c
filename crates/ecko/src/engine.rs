//! Compiling and running.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};

use ecko_eval::{Linker, Machine, Namespace, Runtime, Vm};
use ecko_project::{Origin, Purpose, Unreadable};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::call::{in_time, look_up};
use crate::convert::{self, Raw};
use crate::load::Loader;
use crate::{
    Arguments, Builder, Callee, Diagnostic, Error, Function, HostFn, Module, Result, Severity,
    Source,
};

/// An Ecko interpreter. Engines share nothing, and one can be moved to another thread.
///
/// Dropping it stops its tasks, without waiting for them, and frees all that it holds. To break
/// cycles, that empties the cells and channels in which its scripts stored more than plain scalars
/// and text, even if the host still has a [`Value`](crate::Value) of one.
pub struct Engine {
    pub(crate) machine: Machine,
    pub(crate) loader: Loader,
    /// The compiled scripts, which the linker holds under these keys.
    scripts: Vec<(Weak<Compiled>, String)>,
    compiled: u64,
}

/// Code that has been parsed and checked, for the engine that compiled it to run any number of times.
#[derive(Clone)]
pub struct Script(Arc<Compiled>);

struct Compiled {
    key: String,
    runtime: Weak<Runtime>,
    module: Arc<ecko_project::Module>,
    files: OnceLock<Vec<PathBuf>>,
}

impl Script {
    /// What the linker holds it under.
    pub(crate) fn key(&self) -> &str {
        &self.0.key
    }

    /// Whether it, or a file that it imports, imports the native module `name`, such as `std.test`.
    pub fn imports(&self, name: &str) -> bool {
        let native = Origin::Native(name.into());
        self.0.module.reachable().iter().any(|module| module.origin == native)
    }

    /// Its place in the module graph, for tools.
    #[doc(hidden)]
    pub fn module(&self) -> &ecko_project::Module {
        &self.0.module
    }

    /// The files that it depends on: imports and manifests, as canonical paths.
    pub fn files(&self) -> &[PathBuf] {
        self.0.files.get_or_init(|| self.0.module.files())
    }
}

/// Stops whatever an engine is running. It can be cloned and sent to other threads.
#[derive(Clone)]
pub struct Interrupt(Weak<Runtime>);

impl Interrupt {
    /// Ends the run that is under way, and every task, with
    /// [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted). Later runs are not affected.
    pub fn interrupt(&self) {
        self.0.upgrade().inspect(|runtime| runtime.interrupt());
    }
}

impl Default for Engine {
    fn default() -> Engine {
        Engine::new()
    }
}

impl Engine {
    /// An engine with no capability, which prints to standard output.
    pub fn new() -> Engine {
        Engine::builder().build()
    }

    /// Starts setting an engine up.
    pub fn builder() -> Builder {
        Builder::new()
    }

    pub(crate) fn from_parts(machine: Machine, loader: Loader) -> Engine {
        Engine { machine, loader, scripts: Vec::new(), compiled: 0 }
    }

    pub(crate) fn into_machine(self) -> Machine {
        self.machine
    }

    /// Runs `code`, and gives the value of its last statement. Its top-level names stay, for later
    /// code and for the host. With `()` for `T`, the value is ignored.
    ///
    /// ```
    /// let mut engine = ecko::Engine::new();
    /// engine.eval::<()>("let width = 6")?;
    /// assert_eq!(engine.eval::<i64>("width * 7")?, 42);
    /// # Ok::<(), ecko::Error>(())
    /// ```
    pub fn eval<T: DeserializeOwned + Send>(&mut self, code: &str) -> Result<T> {
        let script = self.compile("<eval>", code)?;
        self.run(&script)
    }

    /// [`Engine::eval`] for a file. The host reads it, so this takes no capability.
    pub fn eval_file<T: DeserializeOwned + Send>(&mut self, path: impl AsRef<Path>) -> Result<T> {
        let script = self.compile_file(path)?;
        self.run(&script)
    }

    /// Runs a compiled script, and gives the value of its last statement.
    ///
    /// ```
    /// let mut engine = ecko::Engine::new();
    /// engine.set("n", 0)?;
    /// let square = engine.compile("square", "n * n")?;
    /// engine.set("n", 12)?;
    /// assert_eq!(engine.run::<i64>(&square)?, 144);
    /// # Ok::<(), ecko::Error>(())
    /// ```
    pub fn run<T: DeserializeOwned + Send>(&mut self, script: &Script) -> Result<T> {
        self.run_with(script, |vm, run| {
            let value = run(vm)?;
            Ok(convert::read(Some(vm.runtime()), &value))
        })?
        .map_err(|mismatch| Error::mismatch(&mismatch, "the result"))
    }

    /// Calls a function, given by its top-level name or as a [`Function`], with a tuple of
    /// arguments. An `async fn` is awaited.
    ///
    /// ```
    /// let mut engine = ecko::Engine::new();
    /// engine.eval::<()>(r#"fn label(name, count) = "{count} x {name}""#)?;
    /// assert_eq!(engine.call::<String>("label", ("bolt", 3))?, "3 x bolt");
    /// # Ok::<(), ecko::Error>(())
    /// ```
    #[inline]
    pub fn call<T: DeserializeOwned + Send>(
        &mut self,
        function: impl Callee,
        arguments: impl Arguments,
    ) -> Result<T> {
        self.enter(|vm, linker| in_time(function.call(vm, linker.scope(), arguments)?, vm))
    }

    /// Finds a top-level function once, for many calls. It stays the same function even if later
    /// code gives the name to another.
    pub fn function(&mut self, name: &str) -> Result<Function> {
        self.get(name)
    }

    /// The value of a top-level name.
    pub fn get<T: DeserializeOwned + Send>(&mut self, name: &str) -> Result<T> {
        self.enter(|vm, linker| {
            convert::read(Some(vm.runtime()), &look_up(vm, linker.scope(), name)?)
                .map_err(|mismatch| Error::mismatch(&mismatch, format_args!("`{name}`")))
        })
    }

    /// Sets a top-level variable, declaring it as `mut` if it is new. Code is checked when it is
    /// compiled, so a variable has to exist by then; that code sees every later value.
    pub fn set(&mut self, name: &str, value: impl Serialize) -> Result<()> {
        self.enter(|vm, linker| {
            let value = convert::write(Some(vm.runtime()), &value)
                .map_err(|mismatch| Error::mismatch(&mismatch, format_args!("`{name}`")))?;
            linker.set(vm, name, value);
            Ok(())
        })
    }

    /// Lets code that is compiled from now on call `function`. See [`HostFn`] for what it can be.
    ///
    /// ```
    /// let mut engine = ecko::Engine::new();
    /// engine.define("echo", |text: String, times: Option<usize>| text.repeat(times.unwrap_or(2)));
    /// engine.define("parse_port", |text: String| text.parse::<u16>());
    /// assert_eq!(engine.eval::<String>(r#"echo("ab")"#)?, "abab");
    /// assert_eq!(engine.eval::<String>(r#"try { parse_port("x") } catch (e) { e.kind }"#)?, "host");
    /// # Ok::<(), ecko::Error>(())
    /// ```
    pub fn define<Kind>(&mut self, name: &str, function: impl HostFn<Kind>) -> &mut Engine {
        self.module(Module::new("").define(name, function))
    }

    /// Lets code that is compiled from now on import `module`.
    pub fn module(&mut self, module: Module) -> &mut Engine {
        let loader = &mut self.loader;
        self.machine.enter(|_, linker| {
            module.install(linker);
            loader.forget_unlinked(linker);
        });
        self
    }

    /// Parses and checks `code`, and loads what it imports. `name` is what messages call it.
    pub fn compile(&mut self, name: &str, code: &str) -> Result<Script> {
        self.compile_source(Source::new(name, code), None)
    }

    /// [`Engine::compile`] for a file. The host reads it, so this takes no capability.
    pub fn compile_file(&mut self, path: impl AsRef<Path>) -> Result<Script> {
        self.compile_source(read(path.as_ref())?, Some(path.as_ref()))
    }

    /// [`Engine::compile`] for text that stands for the file at `path`, if there is one.
    pub fn compile_source(&mut self, source: Arc<Source>, path: Option<&Path>) -> Result<Script> {
        let module = self.load(source, path);
        self.link(module)
    }

    pub(crate) fn load(
        &mut self,
        source: Arc<Source>,
        path: Option<&Path>,
    ) -> Arc<ecko_project::Module> {
        let (loader, scripts) = (&mut self.loader, &mut self.scripts);
        self.machine.enter(|vm, linker| {
            release_dropped(scripts, vm, linker);
            loader.load(vm, linker, source, path, Purpose::Run)
        })
    }

    pub(crate) fn link(&mut self, module: Arc<ecko_project::Module>) -> Result<Script> {
        self.compiled += 1;
        let key = format!("script {}", self.compiled);
        let loader = &mut self.loader;
        self.machine.enter(|vm, linker| -> Result<()> {
            let namespace = loader.compile(vm, linker, &module).map_err(Error::compile)?;
            linker.loaded.insert(key.clone(), namespace);
            Ok(())
        })?;
        let runtime = Arc::downgrade(self.runtime());
        let script = Arc::new(Compiled { key, runtime, module, files: OnceLock::new() });
        self.scripts.push((Arc::downgrade(&script), script.key.clone()));
        Ok(Script(script))
    }

    /// Has what is compiled from now on see `text` in the file at the canonical `path`, which
    /// `script` imports. No script may have run, and the file's imports must stay the same. Tells
    /// whether the text is free of errors. This is for mutation testing.
    #[doc(hidden)]
    pub fn substitute(&mut self, script: &Script, path: &Path, text: &str) -> bool {
        let loader = &mut self.loader;
        self.machine.enter(|_, linker| loader.substitute(linker, &script.0.module, path, text))
    }

    /// The errors and warnings in `source`, and the errors in what it imports. Nothing runs.
    pub fn check(&mut self, source: Arc<Source>, path: Option<&Path>) -> Vec<Diagnostic> {
        let loader = &mut self.loader;
        let mut findings = self.machine.enter(|vm, linker| loader.check(vm, linker, source, path));
        findings.sort_by_key(|finding| finding.severity == Severity::Warning);
        findings
    }

    /// [`Engine::check`] for a file.
    pub fn check_file(&mut self, path: impl AsRef<Path>) -> Vec<Diagnostic> {
        match read(path.as_ref()) {
            Ok(source) => self.check(source, Some(path.as_ref())),
            Err(error) => error.diagnostics().to_vec(),
        }
    }

    /// Runs a script. `around` gets the interpreter and a function that does the running, which
    /// gives the value of the script's last statement. This is for hosts that write natives.
    pub fn run_with<T: Send>(
        &mut self,
        script: &Script,
        around: impl FnOnce(
            &mut Vm,
            &mut dyn FnMut(&mut Vm) -> ecko_eval::Result<Raw>,
        ) -> ecko_eval::Result<T>,
    ) -> Result<T> {
        if script.0.runtime.as_ptr() != Arc::as_ptr(self.runtime()) {
            return Err(Error::setup(Diagnostic::error(
                "this script was compiled by another engine",
            )));
        }
        let keeps_state = !self.loader.forgets;
        self.enter(|vm, linker| {
            let namespace = linker.loaded[&script.0.key].clone();
            let result = around(vm, &mut |vm| run_module(vm, linker, &namespace, keeps_state));
            in_time(result.map_err(|error| Error::of_run(error, vm))?, vm)
        })
    }

    /// Runs a script for what it does.
    pub fn execute(&mut self, script: &Script) -> Result<()> {
        self.run_with(script, |vm, run| run(vm).map(drop))
    }

    /// Runs `work` as one run of this engine.
    #[inline]
    pub(crate) fn enter<T: Send>(
        &mut self,
        work: impl FnOnce(&mut Vm, &mut Linker) -> Result<T>,
    ) -> Result<T> {
        self.machine.enter(|vm, linker| {
            let result = work(vm, linker);
            vm.flush();
            result
        })
    }

    /// Ends the program, as the `ecko` command does: cancels the tasks that are still running, and
    /// waits for their `finally` blocks. Tells whether all went well. If not, such as when a task
    /// failed and was never awaited, the error has been written to the script's standard error.
    #[must_use = "a task may have failed"]
    pub fn finish(&mut self) -> bool {
        Runtime::charge(Some(self.runtime()), || self.runtime().end_program());
        !self.runtime().has_failed()
    }

    /// A handle that stops this engine from another thread.
    pub fn interrupter(&self) -> Interrupt {
        self.runtime().expect_interrupts();
        Interrupt(Arc::downgrade(self.runtime()))
    }

    /// What the engine's tasks share, for hosts that write natives. Dropping the engine calls
    /// [`Runtime::finish`]; a host that leaves without dropping it should do so itself.
    pub fn runtime(&self) -> &Arc<Runtime> {
        self.machine.runtime()
    }
}

/// Frees the scripts that the host has dropped: the newest at once, and the others whenever the list
/// is full, so that compiling many takes linear time.
fn release_dropped(scripts: &mut Vec<(Weak<Compiled>, String)>, vm: &mut Vm, linker: &mut Linker) {
    let mut release = |(script, key): &mut (Weak<Compiled>, String)| {
        (script.strong_count() == 0).then(|| linker.retire(vm, key)).is_some()
    };
    while scripts.pop_if(&mut release).is_some() {}
    if scripts.len() == scripts.capacity() {
        scripts.retain_mut(|script| !release(script));
        scripts.reserve(scripts.len());
    }
}

fn run_module(
    vm: &mut Vm,
    linker: &mut Linker,
    namespace: &Namespace,
    keeps_state: bool,
) -> ecko_eval::Result<Raw> {
    let result = vm.run_module(namespace);
    if keeps_state {
        linker.adopt(vm, namespace);
    }
    result
}

fn read(path: &Path) -> Result<Arc<Source>> {
    ecko_project::read_source(path).map_err(|fault| match fault {
        Unreadable::Missing(error) => Error::setup(error),
        Unreadable::NotText(error) => Error::compile(vec![error]),
    })
}
