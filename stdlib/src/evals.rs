//! `std.eval`. It only collects what a file declares; `ecko eval` runs that.

use ecko_eval::{Error, Function, List, Native, NativeModule, Portable, Result, Value, Vm, native};
use parking_lot::Mutex;

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.eval",
    "Suites that score a real model's answers, for `ecko eval`.",
    &[&[&SHOW, &SUITE]],
);

/// The arguments of one `eval.suite`.
#[allow(missing_docs)]
pub struct Suite {
    pub name: String,
    pub rows: Portable<List>,
    pub score: Portable<Function>,
    pub id: Option<Portable<Function>>,
    pub at_least: Option<Portable>,
    pub repeats: Option<usize>,
}

/// As a [context](Vm::set_context), takes the suites that are declared.
#[derive(Default)]
pub struct Suites(pub Mutex<Vec<Suite>>);

/// As a [context](Vm::set_context), takes what one row shows.
#[derive(Default)]
pub struct Shown(pub Mutex<Vec<String>>);

/// Declares a suite. `ecko eval` calls `f(row)` for each row, once the whole file has run. `f` gives
/// a bool, a number, or a map of them, and higher is better. `id(row)` names a row, which is
/// otherwise known by its content. `at_least` is the lowest mean that passes: a number, or a map by
/// score. `repeats` samples each row several times. Outside `ecko eval`, this raises `bug`.
///
/// ```ecko
/// import std.eval
/// rows = [{ sum: "6 times 7", answer: 42 }]
/// fn declare() = eval.suite("sums", rows, fn(row) (ai[Int] row.sum) == row.answer, at_least: 0.9)
/// print(try { declare() } catch (e) { e.message })  # => `eval.suite` only works at the top level of a file that `ecko eval` runs
/// ```
#[native(module = "eval")]
fn suite(
    vm: &mut Vm,
    name: &str,
    rows: List,
    f: &Function,
    #[named] id: Option<&Function>,
    #[named] at_least: Option<Value>,
    #[named] repeats: Option<usize>,
) -> Result<()> {
    let suites = vm.context::<Suites>().ok_or_else(|| {
        Error::bug("`eval.suite` only works at the top level of a file that `ecko eval` runs")
    })?;
    suites.0.lock().push(Suite {
        name: name.to_owned(),
        rows: Portable::new(rows),
        score: Portable::new(f.clone()),
        id: id.cloned().map(Portable::new),
        at_least: at_least.map(Portable::new),
        repeats,
    });
    Ok(())
}

/// Keeps a value for the report on the row that is being scored, and gives it back. Anywhere else
/// it only does the latter.
///
/// ```ecko
/// import std.eval
/// print(eval.show(ai[Int] "6 times 7"))  # => 42
/// ```
#[native(module = "eval")]
fn show(vm: &mut Vm, value: Value) -> Result<Value> {
    if let Some(shown) = vm.context::<Shown>() {
        let text = vm.to_text(&value)?.to_string();
        shown.0.lock().push(text);
    }
    Ok(value)
}
