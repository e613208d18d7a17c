//! Values, lowering, the tree walk and tasks. Nothing here does I/O.
//!
//! A [`Machine`] links parsed files into modules. Each function is lowered on its first call into
//! a tree of specialised nodes, which a [`Vm`] walks. Natives are written against [`Vm`], [`Value`]
//! and [`Native`].
//!
//! To learn the language, read `value`, `ops`, `lower` and `tree`. The optional fast paths are in
//! `fast`, and the unsafe core is in `raw`.

#[cfg(not(target_pointer_width = "64"))]
compile_error!("Ecko builds only for 64-bit targets");

// First, since it replaces `thread_local!` for the rest.
#[cfg(feature = "async")]
#[macro_use]
mod local;

mod ai;
mod allowance;
mod argument;
pub mod builtins;
mod call;
mod check;
mod cycles;
mod deed;
mod denial;
mod error;
mod fast;
mod link;
mod lower;
mod machine;
mod module;
mod namespace;
mod native;
pub mod ops;
pub mod probes;
mod raw;
mod runtime;
mod stop;
pub mod sync;
mod tree;
mod types;
mod value;
mod vm;

pub use ecko_check::{ParameterInfo, ParameterKind, Signature, type_meant};
pub use ecko_macros::native;
pub use ecko_project::{Capability, Grants};
pub use ecko_syntax::stack::with_room;
pub use ecko_syntax::{Call, Diagnostic, Location, with_stack};
pub use rust_decimal::Decimal;

pub use self::ai::{AiCall, AiHooks, Attempt, Captured, Judgment};
pub use self::argument::{Argument, Data, Millis, ObjectArgument};
#[doc(hidden)]
pub use self::cycles::push_pruning;
#[doc(hidden)]
pub use self::deed::Deed;
pub use self::error::{Cause, Error, Result, Stop};
pub use self::heap::{Crosses, Portable, Shared, members_handled};
pub use self::link::{Linker, PREDECLARED, Unit};
pub use self::lower::ahead::imports_first;
pub use self::machine::Machine;
pub use self::namespace::Namespace;
pub use self::native::{Arguments, Borrowed, Builtins, Native, NativeModule, Outcome, Reader};
use self::raw::{heap, variable};
pub use self::runtime::{Console, Limits, Output, Runtime, Settings};
pub use self::stop::{Cancellation, Watcher, checkpoint, context, deadline, give_way};
pub use self::types::{Declared, Type};
pub use self::value::{
    Bytes, Class, Compare, Cursor, Float, Form, Function, Handle, HostFunction, Instance, List,
    Map, Object, Parameter, Range, Seq, Str, Struct, Value, Variant,
};
pub use self::vm::{Explanation, Vm};
