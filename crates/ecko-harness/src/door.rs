//! All that the harness uses of the evaluator. No other file of this crate names it.

// Values, and natives that take and give them.
pub(crate) use ecko_eval::{
    Data, Error, Form, Function, Handle, HostFunction, List, Map, Millis, Native, NativeModule,
    Object, Portable, Result, Seq, Str, Value, map, native, with_stack,
};
// Running code, and hearing where it is and what it prints.
pub(crate) use ecko_eval::{Call, Console, Diagnostic, Location, Output, Runtime, Stop, Vm};
// Generating values of a type.
pub(crate) use ecko_eval::{Bytes, Decimal, Parameter, Type};
// Virtual time, and the order of tasks.
pub(crate) use ecko_eval::sync::{Director, Simulation, Strand};
// The tasks that a case starts.
pub(crate) use ecko_eval::sync::{Cell, Task, TaskStatus, Unawaited};
// What a mutant is about to do.
pub(crate) use ecko_eval::Deed;
// Coverage and line traces.
pub(crate) use ecko_eval::probes::{Listener, Outline, Point, Probes};
