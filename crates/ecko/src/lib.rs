//! Ecko for Rust programs: a small scripting language in which `ai "prompt"` is a keyword.
//!
//! ```
//! let mut engine = ecko::Engine::new();
//! engine.define("shout", |text: String| text.to_uppercase());
//! engine.eval::<()>(r#"fn greet(name) = shout("hello, {name}")"#)?;
//! assert_eq!(engine.call::<String>("greet", ("Ada",))?, "HELLO, ADA");
//! # Ok::<(), ecko::Error>(())
//! ```
//!
//! # Running code
//!
//! An [`Engine`] keeps the top-level names of everything that it has run.
//!
//! | To | Use |
//! |---|---|
//! | Run text or a file | [`Engine::eval`], [`Engine::eval_file`] |
//! | Compile once, run many times | [`Engine::compile`], [`Engine::run`] |
//! | Call a script's function | [`Engine::call`], with a name or a [`Function`] |
//! | Read and write variables | [`Engine::get`], [`Engine::set`] |
//! | Let scripts call Rust | [`Engine::define`], [`Module`], [`Callback`], [`Object`], [`HostType`] |
//! | Take the output, supply modules or answer `ai` | [`Builder::output`], [`Builder::loader`], [`Builder::provider`] |
//!
//! # Serving requests
//!
//! A [`Program`] is compiled once and shared by all threads. Each call of it starts from fresh state.
//! A [`Run`] gives one call its own limits, [`context`] and [`Cancel`] handle, and with the `async`
//! feature makes it a future.
//!
//! # Data
//!
//! Any serde type goes in and comes out. Structs are maps, enums are variants, and `None` is `null`.
//! [`Value`] holds data of unknown shape. What does not fit is an [`Error`] that names the place.
//!
//! ```
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Serialize)]
//! struct Order { cents: i64, coupon: Option<String> }
//!
//! #[derive(Debug, Deserialize, PartialEq)]
//! enum Verdict { Accept, Review { reason: String } }
//!
//! let mut engine = ecko::Engine::new();
//! engine.eval::<()>(r#"
//!     type Verdict = Accept | Review { reason: String }
//!     fn judge(order) = if order.cents > 50_000 { Review("large") } else { Accept }
//! "#)?;
//! let verdict: Verdict = engine.call("judge", (Order { cents: 900, coupon: None },))?;
//! assert_eq!(verdict, Verdict::Accept);
//! # Ok::<(), ecko::Error>(())
//! ```
//!
//! # Scripts that you do not trust
//!
//! An engine reads no file, environment variable or standard input, opens no connection and starts
//! no program until it is [allowed](Builder::allow) to. Time, memory and tasks are unlimited until
//! you limit them. An [`Interrupt`] stops a run from another thread.
//!
//! ```
//! use std::time::Duration;
//! use ecko::{Engine, ErrorKind};
//!
//! let mut engine = Engine::builder()
//!     .max_steps(10_000)
//!     .max_time(Duration::from_secs(5))
//!     .max_memory(16 << 20)
//!     .max_tasks(4)
//!     .build();
//! let error = engine.eval::<()>("loop { try { loop {} } }").unwrap_err();
//! assert_eq!(error.kind(), ErrorKind::Limit);
//! assert_eq!(engine.eval::<i64>("1 + 1")?, 2);
//! # Ok::<(), ecko::Error>(())
//! ```
//!
//! # Cargo features
//!
//! Features leave out library modules, and never change the language.
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `encoding`, `hash`, `random`, `re`, `str`, `time`, `toml`, `uuid`, `yaml`, `zlib` | On | The `std` module of that name |
//! | `system` | On | Reading and writing files, and `std.csv`, `defaults`, `fs`, `io`, `log`, `os`, `proc`, `signal`, `term` and `web` |
//! | `tokens` | On | The table that `tokens` counts by |
//! | `library` | On | All of the above |
//! | `fused` | On | Superinstructions, which make scripts faster and the program larger |
//! | `miette` | On | `miette::Diagnostic` for [`Error`] |
//! | `async` | Off | Calls that are futures |
//! | `net` | Off | `std.net`, `std.http` and live model providers |
//! | `sql` | Off | `std.sql`, on a bundled SQLite |
//! | `image` | Off | `std.image` |
//! | `mcp` | Off | `std.mcp`, with `net` and `image` |

#![warn(missing_docs)]

mod awaited;
mod builder;
mod call;
mod compiled;
mod context;
mod convert;
mod declaration;
mod definitions;
mod engine;
mod error;
mod host;
mod host_type;
mod instance;
mod kept;
mod load;
mod module;
mod output;
mod program;
mod run;
mod value;

/// What a [`Provider`](ai::Provider) of model replies is written against.
pub mod ai {
    pub use ecko_ai::{
        Failure, Feature, File, Listener, Message, Mock, Options, Provider, Reason, Reply, Request,
        Role, Schema, Tool, ToolCall, Usage,
    };
    pub use ecko_stdlib::ai::{AsyncListener, AsyncProvider};
}

/// What natives declared with [`native`](native::native) are written against, for
/// [`Builder::native_module`] and [`Engine::run_with`]. Most hosts need none of it.
pub mod native {
    pub use ecko_eval::{
        Bytes, Data, Error, Form, Function, Handle, List, Map, Millis, Native, NativeModule,
        Object, ObjectArgument, Portable, Result, Runtime, Seq, Str, Value, Vm, checkpoint, map,
        native,
    };
}

pub use ecko_eval::{Capability, Console, Decimal, Limits, Output};
pub use ecko_project::ModuleText;
pub use ecko_syntax::{Diagnostic, Severity, Source};

pub use self::awaited::Outcome;
pub use self::builder::Builder;
pub use self::call::{Arguments, Callback, Callee};
pub use self::compiled::Program;
pub use self::context::{context, deadline};
pub use self::engine::{Engine, Interrupt, Script};
pub use self::error::{Error, ErrorKind, Result};
pub use self::host::{HostFn, Parameter, Returned};
pub use self::host_type::{HostType, Members};
pub use self::instance::Instance;
pub use self::load::ModuleLoader;
pub use self::module::Module;
pub use self::output::{BufferedStdio, Captured, Stdio};
pub use self::run::{Cancel, Run, Usage};
pub use self::value::{Function, Object, Value};
