//! What a case can use besides assertions.

use std::io;
use std::sync::Arc;

use ecko_events::event::{Detail, Failure, Kind};
use ecko_events::text;
use ecko_stdlib::proc::ProcessCall;
use parking_lot::Mutex;

use crate::assertions::failed;
use crate::case::Case;
use crate::door::{
    Console, Data, Error, Function, List, Map, Native, Output, Result, Value, Vm, map, native,
};
use crate::narration::checked;
use crate::step::call_and_await;

pub(crate) static NATIVES: &[&Native] = &[&CURRENT, &OUTPUT, &REQUIRE_VERSION, &RUN, &TEMP_DIR];

/// The running case, as `{ name, groups, number, file }`. `number` counts from 1 in the file.
///
/// ```ecko
/// import std.test
/// test.case("knows its name", fn() test.eq(test.current().name, "knows its name"))
/// ```
#[native(module = "test")]
fn current(vm: &mut Vm) -> Result<Map> {
    let case = Case::required(vm, "current")?;
    if case.declared.kind != Kind::Case {
        return Err(Error::bug("`test.current` needs a running case"));
    }
    let groups: List = case.groups.iter().map(|group| Value::from(group.as_str())).collect();
    Ok(map! {
        "name" => case.declared.name.as_str(),
        "groups" => groups,
        "number" => case.position.number,
        "file" => case.session.file.as_str(),
    })
}

/// This case's own directory, which is made on first use and removed after the case. Outside a
/// case, and in `before_all` and `after_all`, it is one that lasts as long as the file.
///
/// ```ecko
/// import std.test
/// test.case("has one directory", fn() test.eq(test.temp_dir(), test.temp_dir()))
/// ```
#[native(module = "test")]
fn temp_dir(vm: &mut Vm) -> Result<String> {
    let case = Case::required(vm, "temp_dir")?;
    let owner = if case.is_short_lived() { case } else { Case::file(vm).unwrap_or(case) };
    let path = owner
        .temp_dir()
        .map_err(|error| Error::new("fs", format!("can't make a temporary directory: {error}")))?;
    Ok(path.to_string_lossy().into_owned())
}

/// Runs a program and gives `{ code, stdout, stderr, lines }`, where `lines` are those of `stdout`.
/// With `code`, any other exit status fails the case. `stdin` is the program's input.
///
/// ```ecko
/// import std.test
/// test.case("sorts", fn() test.eq(test.run("sort", stdin: "b\na\n", code: 0).lines, ["a", "b"]))
/// ```
#[native(module = "test", needs = Exec)]
fn run(
    vm: &mut Vm,
    cmd: &str,
    args: Option<&List>,
    #[named] code: Option<i64>,
    #[named] stdin: Option<Data>,
) -> Result<Map> {
    const SHOWN_LINES: usize = 20;
    let input = stdin.map_or(&[][..], |data| data.0);
    let result = ProcessCall { input, ..ProcessCall::new("test.run", cmd, args)? }.run(vm, None)?;
    if let Some(code) = code {
        checked(vm, None, code == i64::from(result.code), || {
            (code.to_string(), result.code.to_string())
        });
    }
    if let Some(code) = code.filter(|code| *code != i64::from(result.code)) {
        let mut failure = Failure::new(format!(
            "expected `{cmd}` to exit with status {code}, got {}",
            result.code
        ));
        for (stream, bytes) in [("stdout", &result.stdout), ("stderr", &result.stderr)] {
            let printed = String::from_utf8_lossy(bytes);
            let earlier = printed.lines().count().saturating_sub(SHOWN_LINES);
            let heading = if earlier > 0 {
                format!("the end of its {stream}:")
            } else {
                format!("its {stream}:")
            };
            failure.details.extend((!printed.is_empty()).then_some(Detail::Note(heading)));
            failure.details.extend(
                printed
                    .lines()
                    .skip(earlier)
                    .map(|line| Detail::More(text::cut(line, 240).into_owned())),
            );
        }
        failed(vm, failure)?;
    }
    let mut fields = result.to_map(vm)?;
    let stdout = String::from_utf8_lossy(&result.stdout);
    vm.runtime().reserve_items(stdout.lines().count())?;
    fields.remove(&"timed_out".into());
    fields.insert("lines", stdout.lines().map(Value::from).collect::<List>());
    Ok(fields)
}

/// Collects output, up to a limit.
struct Collector {
    bytes: Mutex<Vec<u8>>,
    limit: usize,
}

impl Output for Collector {
    fn write(&self, _: Console, more: &[u8]) -> io::Result<()> {
        let mut bytes = self.bytes.lock();
        if bytes.len() + more.len() > self.limit {
            return Err(io::Error::other(format!(
                "`test.output` holds at most {} bytes",
                self.limit
            )));
        }
        bytes.extend(more);
        Ok(())
    }
}

/// What `f` printed, to either stream. Tasks that it starts print as usual.
///
/// ```ecko
/// import std.test
/// test.case("greets", fn() test.eq(test.output(fn() print("hi")), "hi\n"))
/// ```
#[native(module = "test")]
fn output(vm: &mut Vm, f: &Function) -> Result<String> {
    f.require_sync("test.output")?;
    let collector =
        Arc::new(Collector { bytes: Mutex::default(), limit: vm.runtime().limits().allocation });
    let outer = vm.redirect(Some(collector.clone()));
    let result = call_and_await(vm, f);
    vm.redirect(outer);
    let bytes = collector.bytes.lock();
    if result.is_err() {
        // Nobody gets it as a value, and it may explain the error.
        vm.write(Console::Out, &bytes)?;
    }
    result.map(|_| String::from_utf8_lossy(&bytes).into_owned())
}

/// Fails the file if this Ecko is older than `version`.
///
/// ```ecko
/// import std.test
/// test.require_version("0.1")
/// test.case("runs", fn() test.ok(true))
/// ```
#[native(module = "test")]
fn require_version(vm: &mut Vm, version: &str) -> Result<()> {
    const OWN: &str = env!("CARGO_PKG_VERSION");
    let wanted = version_numbers(version).ok_or_else(|| {
        Error::bug(format!("{version:?} is not a version such as \"0.3\" or \"1.2.5\""))
    })?;
    if OWN.split(['-', '+']).next().and_then(version_numbers) >= Some(wanted) {
        return Ok(());
    }
    let message = format!("this file needs Ecko {version} or later, and this is {OWN}");
    let error = Error::bug(&message);
    let Some(file) = Case::file(vm) else { return Err(error) };
    file.fail(Failure { place: file.session.call_place(vm), ..Failure::new(message) });
    Err(file.accounted(error))
}

fn version_numbers(version: &str) -> Option<[u64; 3]> {
    let mut numbers = [0; 3];
    for (index, part) in version.split('.').enumerate() {
        *numbers.get_mut(index)? = part.parse().ok()?;
    }
    Some(numbers)
}
