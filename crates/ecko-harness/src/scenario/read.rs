//! Reads a scenario file whole, so that a mistake in it is found before anything runs.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use regex::Regex;

use super::node::{Fault, Node};
use crate::door::{Error, List, Map, Portable, Value, Vm};
use crate::doubles::fixture::Fixture;
use crate::doubles::stub::{Act, Stub};

pub(crate) struct Feature {
    pub(super) name: Option<String>,
    pub(super) module: String,
    pub(super) module_line: usize,
    pub(super) fixtures: Arc<Fixtures>,
    pub(super) scenarios: Vec<Arc<Scenario>>,
}

#[derive(Default)]
pub(super) struct Fixtures {
    /// Each with its line.
    pub stubs: Vec<(Stub, usize)>,
    pub side_effects: Vec<Arc<Fixture>>,
    pub files: Vec<(PathBuf, String)>,
}

pub(super) struct Scenario {
    pub name: String,
    pub line: usize,
    pub given: Option<String>,
    pub fixtures: Fixtures,
    pub steps: Vec<Step>,
    pub expects_failure: bool,
    pub locals: Vec<Expectation>,
    pub files: Vec<Expectation>,
}

pub(super) struct Step {
    pub line: usize,
    pub function: String,
    pub arguments: Portable<List>,
    pub result: Option<String>,
}

pub(super) struct Expectation {
    pub line: usize,
    /// A path into the results, or of a file.
    pub subject: String,
    pub test: Test,
}

pub(super) enum Test {
    Equals(Portable),
    Contains(Portable),
    Matches(Regex),
    Exists(bool),
}

/// Applies `read` to each item of a list that may be absent.
fn each<'a, T>(
    list: Option<Node<'a>>,
    read: impl FnMut(&Node<'a>) -> Result<T, Fault>,
) -> Result<Vec<T>, Fault> {
    list.map_or(Ok(Vec::new()), |list| list.items())?.iter().map(read).collect()
}

fn members(map: Option<Node>) -> Result<Vec<Node>, Fault> {
    map.map_or(Ok(Vec::new()), |map| map.members())
}

fn owned_text(node: Option<Node>) -> Result<Option<String>, Fault> {
    node.map(|node| node.text().map(str::to_owned)).transpose()
}

pub(super) fn feature(vm: &mut Vm, root: &Node) -> Result<Feature, Fault> {
    let [name, module, shared, scenarios] =
        root.fields(["feature", "module", "fixtures", "scenarios"])?;
    let module = root.require("module", module)?;
    Ok(Feature {
        name: owned_text(name)?,
        module: module.text()?.to_owned(),
        module_line: module.line,
        fixtures: Arc::new(fixtures(vm, shared)?),
        scenarios: each(Some(root.require("scenarios", scenarios)?), |node| {
            scenario(vm, node).map(Arc::new)
        })?,
    })
}

fn scenario(vm: &mut Vm, node: &Node) -> Result<Scenario, Fault> {
    let [name, given, own, when, then] =
        node.fields(["name", "given", "fixtures", "when", "then"])?;
    let [status, locals, files] =
        then.map(|then| then.fields(["status", "local", "files"])).transpose()?.unwrap_or_default();
    let expects_failure = status.map_or(Ok(false), |status| match status.text()? {
        "done" => Ok(false),
        "failure" => Ok(true),
        other => Err(status.fault(format!("the status is `done` or `failure`, not `{other}`"))),
    })?;
    let steps = each(Some(node.require("when", when)?), step)?;
    if steps.is_empty() {
        return Err(node.fault("`when` has no step"));
    }
    let files = members(files)?;
    files.iter().try_for_each(|file| relative_path(file).map(drop))?;
    Ok(Scenario {
        name: node.require("name", name)?.text()?.to_owned(),
        line: node.line,
        given: owned_text(given)?,
        fixtures: fixtures(vm, own)?,
        steps,
        expects_failure,
        locals: expectations(&members(locals)?, &["equals", "contains", "matches"])?,
        files: expectations(&files, &["equals", "contains", "matches", "exists"])?,
    })
}

fn step(node: &Node) -> Result<Step, Fault> {
    let [function, arguments, result] = node.fields(["call", "args", "as"])?;
    let arguments = each(arguments, |argument| Ok(argument.value.clone()))?;
    Ok(Step {
        line: node.line,
        function: node.require("call", function)?.text()?.to_owned(),
        arguments: Portable::new(arguments.into()),
        result: owned_text(result)?,
    })
}

/// A map that has one of `words` is a set of tests. Anything else is the value itself.
fn expectations(subjects: &[Node], words: &[&str]) -> Result<Vec<Expectation>, Fault> {
    let mut all = Vec::new();
    for subject in subjects {
        let expect = |line, test| Expectation { line, subject: subject.name().to_owned(), test };
        let tests = subject.members().unwrap_or_default();
        if !tests.iter().any(|test| words.contains(&test.name())) {
            all.push(expect(subject.line, Test::Equals(Portable::new(subject.value.clone()))));
            continue;
        }
        for node in &tests {
            let test = match node.name() {
                name if !words.contains(&name) => {
                    return Err(node.fault(format!(
                        "unknown key `{name}`; the keys here are {}",
                        words.join(", ")
                    )));
                }
                "contains" => Test::Contains(Portable::new(node.value.clone())),
                "matches" => Test::Matches(
                    Regex::new(node.text()?).map_err(|error| node.fault(error.to_string()))?,
                ),
                "exists" => Test::Exists(
                    node.value.as_bool().ok_or_else(|| node.fault("`exists` is true or false"))?,
                ),
                _ => Test::Equals(Portable::new(node.value.clone())),
            };
            all.push(expect(node.line, test));
        }
    }
    Ok(all)
}

/// A key that names a file in the scenario's directory.
fn relative_path(node: &Node) -> Result<PathBuf, Fault> {
    let path = Path::new(node.name());
    match path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        true => Ok(path.to_owned()),
        false => Err(node.fault(format!("{} is outside the scenario's directory", path.display()))),
    }
}

fn fixtures(vm: &mut Vm, node: Option<Node>) -> Result<Fixtures, Fault> {
    let Some(node) = node else { return Ok(Fixtures::default()) };
    let [ai, http, processes, files] = node.fields(["ai", "http", "proc", "files"])?;
    let mut side_effects = each(http, |node| http_fixture(vm, node))?;
    side_effects.extend(each(processes, process_fixture)?);
    let file = |file: &Node| Ok((relative_path(file)?, file.text()?.to_owned()));
    Ok(Fixtures {
        stubs: each(ai, |node| Ok((stub(vm, node)?, node.line)))?,
        side_effects: side_effects.into_iter().map(Arc::new).collect(),
        files: members(files)?.iter().map(file).collect::<Result<_, _>>()?,
    })
}

fn at(node: &Node) -> impl FnOnce(Error) -> Fault {
    |error| node.fault(error.message())
}

fn stub(vm: &mut Vm, node: &Node) -> Result<Stub, Fault> {
    let [pattern, reply, replies, error, tools] =
        node.fields(["match", "reply", "replies", "error", "tools"])?;
    let list = |node: Option<Node>| {
        node.map(|node| Ok(node.items()?.iter().map(|item| item.value.clone()).collect::<List>()))
            .transpose()
    };
    let (pattern, tools) = (node.require("match", pattern)?, list(tools)?);
    let replies = replies.map(|all| each(Some(all), |one| reply_in_turn(vm, one)).map(List::from));
    let replies = replies.transpose()?;
    let [reply, error] = [reply, error].map(|node| node.map(|node| node.value));
    Stub::new(vm, pattern.value, reply, replies.as_ref(), error, tools.as_ref()).map_err(at(node))
}

/// `$tools` and `$error` stand for `test.ai_tools` and `test.ai_error`. No field has such a name.
fn reply_in_turn(vm: &mut Vm, node: &Node) -> Result<Value, Fault> {
    let members = node.members().unwrap_or_default();
    if !members.iter().any(|member| ["$tools", "$error"].contains(&member.name())) {
        return Ok(node.value.clone());
    }
    let act = match node.fields(["$tools", "$error"])? {
        [Some(tools), None] => {
            Act::tools(vm, &tools.items()?.iter().map(|tool| tool.value.clone()).collect())
        }
        [None, Some(error)] => Act::failure(error.value),
        _ => return Err(node.fault("a reply has `$tools` or `$error`, not both")),
    };
    act.map_err(at(node))
}

/// The map of those `fields` that are there.
fn map_of(fields: &[Option<Node>]) -> Value {
    fields.iter().flatten().map(|field| (field.name(), field.value.clone())).collect::<Map>().into()
}

fn http_fixture(vm: &mut Vm, node: &Node) -> Result<Fixture, Fault> {
    let [method, url, response @ ..] =
        node.fields(["method", "url", "status", "headers", "body", "json"])?;
    let method = method.map_or(Ok("GET"), |method| method.text())?;
    Fixture::http(vm, method, node.require("url", url)?.text()?, &map_of(&response))
        .map_err(at(node))
}

fn process_fixture(node: &Node) -> Result<Fixture, Fault> {
    let [command, result @ ..] = node.fields(["cmd", "code", "stdout", "stderr"])?;
    Fixture::process(node.require("cmd", command)?.value, &map_of(&result)).map_err(at(node))
}
