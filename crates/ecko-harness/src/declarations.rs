//! Cases, groups, tags and hooks.

use std::sync::Arc;

use ecko_events::event::{Kind, When};

use crate::case::Case;
use crate::door::{
    Error, Function, HostFunction, List, Millis, Native, Result, Seq, Value, Vm, native,
};
use crate::scopes::{CaseOptions, Plan};
use crate::search::{Method, Search};
use crate::session::Session;

pub(crate) static NATIVES: &[&Native] = &[
    &CASE,
    &EACH,
    &PROPERTY,
    &EXPLORE,
    &GROUP,
    &TAGS,
    &BEFORE_ALL,
    &BEFORE_EACH,
    &AFTER_EACH,
    &AFTER_ALL,
];

/// The session, for a native that may only be called outside every case.
fn declaring(vm: &Vm, native: &str) -> Result<Arc<Session>> {
    let case = Case::required(vm, native)?;
    if case.declared.kind != Kind::File {
        return Err(Error::bug(format!("`test.{native}` cannot be used inside a case or hook"))
            .hint("`test.group` puts cases under a heading"));
    }
    Ok(case.session.clone())
}

fn tag_names(tags: Option<&List>) -> Result<Vec<String>> {
    let name = |tag: &Value| match tag.as_str() {
        Some(name)
            if !name.is_empty()
                && name.trim() == name
                && !name.starts_with('!')
                && !name.contains(',') =>
        {
            Ok(name.to_owned())
        }
        _ => Err(Error::bug(format!("{} cannot be a tag", tag.brief()))
            .hint("a tag is a string with no comma, no `!` in front and no space around it")),
    };
    tags.into_iter().flat_map(|tags| tags.iter()).map(name).collect()
}

fn case_options<'a>(
    tags: Option<&List>,
    timeout: Option<Millis>,
    todo: Option<&'a str>,
) -> Result<CaseOptions<'a>> {
    Ok(CaseOptions {
        tags: tag_names(tags)?,
        timeout_ms: timeout.map(|time| time.0.as_micros().div_ceil(1000) as u64),
        todo,
        ..CaseOptions::default()
    })
}

/// Runs `f` as a test case, at once. It fails if an assertion does, or if `f` throws, or returns
/// `false` or a function. `timeout_ms` replaces the run's timeout, and 0 is none. `todo` marks a known failure,
/// which counts as skipped until it passes.
///
/// ```ecko
/// import std.test
/// test.case("adds", fn() test.eq(1 + 1, 2))
/// ```
#[native(module = "test")]
fn case(
    vm: &mut Vm,
    name: &str,
    f: &Function,
    #[named] tags: Option<&List>,
    #[named] timeout_ms: Option<Millis>,
    #[named] todo: Option<&str>,
) -> Result<()> {
    let options = &case_options(tags, timeout_ms, todo)?;
    declaring(vm, "case")?.case(vm, Plan { name: name.to_owned(), body: f, row: None, options })
}

/// One case for each row, named `<name>: <row>`, that calls `f(row)`. The options are those of
/// `test.case`. A table without rows fails.
///
/// ```ecko
/// import std.test
/// test.each("is even", [2, 4], fn(n) test.eq(n % 2, 0))
/// ```
#[native(module = "test")]
fn each(
    vm: &mut Vm,
    name: &str,
    rows: Seq,
    f: &Function,
    #[named] tags: Option<&List>,
    #[named] timeout_ms: Option<Millis>,
    #[named] todo: Option<&str>,
) -> Result<()> {
    let (session, options) = (declaring(vm, "each")?, &case_options(tags, timeout_ms, todo)?);
    if rows.is_empty() {
        let run = Box::new(|_: &mut Vm, _: &mut [Value]| Err(Error::bug("the table has no rows")));
        let body = &HostFunction { name: "each".into(), arity: 0..=0, run }.into();
        return session.case(vm, Plan { name: name.to_owned(), body, row: None, options });
    }
    rows.iter().try_for_each(|row| {
        vm.step()?;
        session.case(
            vm,
            Plan { name: format!("{name}: {}", row.inspect()), body: f, row: Some(row), options },
        )
    })
}

fn search(method: Method, runs: usize) -> Result<Option<Search>> {
    match runs {
        0 => Err(Error::bug("`runs` must be at least 1")),
        _ => Ok(Some(Search { method, runs })),
    }
}

/// A case that calls `f` with arguments generated from its annotations, 1,000 times or `runs`.
/// `std.random`, a model's answers and the order of tasks vary too. A failure shows the simplest run
/// that fails in the same place. The other options are those of `test.case`.
///
/// ```ecko
/// import std.test
/// test.property("sorting keeps the length", fn(items: List<Int>) {
///     test.eq(len(sort(items)), len(items))
/// })
/// ```
#[native(module = "test")]
fn property(
    vm: &mut Vm,
    name: &str,
    f: &Function,
    #[named] runs: Option<usize>,
    #[named] tags: Option<&List>,
    #[named] timeout_ms: Option<Millis>,
    #[named] todo: Option<&str>,
) -> Result<()> {
    let search = search(Method::Sample, runs.unwrap_or(1000))?;
    let options = &CaseOptions { search, ..case_options(tags, timeout_ms, todo)? };
    declaring(vm, "property")?.case(vm, Plan { name: name.to_owned(), body: f, row: None, options })
}

/// A case that calls `f` once for each way that the model and the order of tasks could go, simplest
/// first, up to 10,000 times or `runs`. With `failures`, model calls go wrong as well. The other
/// options are those of `test.case`.
///
/// ```ecko
/// import std.test
/// type Lane = Billing | Outage | Spam
/// test.explore("every lane has a team", fn() {
///     let teams = { Billing: "accounts", Outage: "on call", Spam: "nobody" }
///     test.ok(teams[string(ai[Lane] "Pick a queue")])
/// })
/// ```
#[native(module = "test")]
#[allow(clippy::too_many_arguments)]
fn explore(
    vm: &mut Vm,
    name: &str,
    f: &Function,
    #[named] runs: Option<usize>,
    #[named] failures: Option<bool>,
    #[named] tags: Option<&List>,
    #[named] timeout_ms: Option<Millis>,
    #[named] todo: Option<&str>,
) -> Result<()> {
    let method = Method::Enumerate { has_failures: failures.unwrap_or(false) };
    let search = search(method, runs.unwrap_or(10_000))?;
    let options = &CaseOptions { search, ..case_options(tags, timeout_ms, todo)? };
    declaring(vm, "explore")?.case(vm, Plan { name: name.to_owned(), body: f, row: None, options })
}

/// A heading over the cases that `f` declares. Groups nest, and pass their tags and hooks on.
///
/// ```ecko
/// import std.test
/// test.group("strings", fn() {
///     test.case("join", fn() test.eq("a" + "b", "ab"))
/// })
/// ```
#[native(module = "test")]
fn group(vm: &mut Vm, name: &str, f: &Function, #[named] tags: Option<&List>) -> Result<()> {
    declaring(vm, "group")?.group(vm, name, tag_names(tags)?, f)
}

/// Tags the later cases of the file, or of the group that it is called in.
///
/// ```ecko
/// import std.test
/// test.tags(["slow"])
/// test.case("sums", fn() test.eq(1 + 2, 3))
/// ```
#[native(module = "test")]
fn tags(vm: &mut Vm, tags: &List) -> Result<()> {
    declaring(vm, "tags")?.add_tags(tag_names(Some(tags))?);
    Ok(())
}

fn add_hook(vm: &Vm, when: When, hook: &Function) -> Result<()> {
    declaring(vm, when.name())?.add_hook(vm, when, hook);
    Ok(())
}

/// Runs `f` once, before the next case of this group or file that is selected. If it fails, so does
/// every later case there.
///
/// ```ecko
/// import std.test
/// mut prices = null
/// test.before_all(fn() { prices = [5, 7] })
/// test.case("has prices", fn() test.eq(len(prices), 2))
/// ```
#[native(module = "test")]
fn before_all(vm: &mut Vm, f: &Function) -> Result<()> {
    add_hook(vm, When::BeforeAll, f)
}

/// Runs `f` before each later case of this group or file. If it fails, the case fails unrun.
///
/// ```ecko
/// import std.test
/// mut cart = null
/// test.before_each(fn() { cart = [] })
/// test.case("starts empty", fn() test.eq(cart, []))
/// ```
#[native(module = "test")]
fn before_each(vm: &mut Vm, f: &Function) -> Result<()> {
    add_hook(vm, When::BeforeEach, f)
}

/// Runs `f` after each later case of this group or file, even one that failed or timed out.
///
/// ```ecko
/// import std.test
/// mut open = 0
/// test.after_each(fn() test.eq(open, 0, "connections left open"))
/// test.case("closes what it opens", fn() { open = 0 })
/// ```
#[native(module = "test")]
fn after_each(vm: &mut Vm, f: &Function) -> Result<()> {
    add_hook(vm, When::AfterEach, f)
}

/// Runs `f` at the end of this group or file, if any of its cases ran.
///
/// ```ecko
/// import std.test
/// let jobs = channel()
/// test.after_all(fn() close(jobs))
/// test.case("queues", fn() send(jobs, 1))
/// ```
#[native(module = "test")]
fn after_all(vm: &mut Vm, f: &Function) -> Result<()> {
    add_hook(vm, When::AfterAll, f)
}
