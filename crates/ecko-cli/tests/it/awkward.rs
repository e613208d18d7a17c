//! Calls every native with awkward arguments, in a scratch directory and with no other capability.
//! A call may raise, or wait until its timeout, but may not panic or outlast that.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use ecko::{Capability, Captured, Engine, Limits};
use ecko_eval::{Native, ParameterInfo, ParameterKind};
use ecko_stdlib::{BUILTINS, MODULES};
use rayon::prelude::*;

use crate::library::is_public;

/// The source of each value, under the parameter types that let it through to the native's own code.
#[rustfmt::skip]
const VALUES: &[(&str, &[&str])] = &[
    ("Int Count Millis Float Number", &["1", "0", "-1", "9223372036854775807", "-9223372036854775807 - 1"]),
    ("Float Number", &["math.nan", "-math.inf", "1e308", "-0.0", "5e-324"]),
    ("Number", &["1.50m", "-9999999999999999999999999999m", "0.0000000000000000000000000001m"]),
    ("String Data", &["path", r#""""#, r#""é🙂\0\r\n\"""#, r#""%(\{[*$1""#, r#""a,b\n1,2""#, r#"":memory:""#]),
    ("Bytes Data", &[r#"b"""#, r#"b"\xff\0""#]),
    ("List Seq", &["[]", "[null, 1, math.nan, \"a\", [], {}]", "[[1], [1, 2]]", "[{ a: 1 }]", "[\"a\", \"\"]", "deep"]),
    ("Seq Range", &["0..0", "1..9223372036854775807", "-9223372036854775807 - 1..=9223372036854775807"]),
    ("Map", &["{}", "{ a: null, \"\": [] }"]),
    ("Fn", &["fn(x) x", "fn() null", "fn(a, _) a", "error", "async fn(x) x"]),
    ("Bool", &["true", "false"]),
    ("Stream", &["fs.open(text)", "fs.open(path, \"w\")", "io.stdin()"]),
    ("Cell", &["cell(1)"]),
    ("Channel", &["channel(1)"]),
    ("Task", &["(async fn() 1)()"]),
    ("Hasher", &["hash.hasher(\"md5\")"]),
    ("Database", &["sql.open(\":memory:\")"]),
    ("", &["null", "secret(\"key\")", "Some(1)", "math"]),
];

/// How many combinations of fitting values each native gets.
const COMBINATIONS: usize = 150;
/// Far longer than any native's calls take, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(120);

/// The positions among all the values of those that fit `parameter`. All, if its type is not listed.
fn fitting(parameter: &ParameterInfo) -> Vec<usize> {
    let fits = |types: &str| {
        parameter
            .accepts
            .split([' ', ','])
            .any(|word| types.split_whitespace().any(|name| name == word))
    };
    let all = VALUES.iter().flat_map(|(types, values)| values.iter().map(|_| fits(types)));
    let is_listed = all.clone().any(|fits| fits);
    all.enumerate().filter(|(_, fits)| *fits || !is_listed).map(|(position, _)| position).collect()
}

/// Each value in each place with fitting ones in the others, and then fitting ones in combination.
fn rows(parameters: &[&ParameterInfo], values: usize) -> Vec<Vec<usize>> {
    let fitting: Vec<_> = parameters.iter().map(|parameter| fitting(parameter)).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw = || -> Vec<usize> {
        fitting.iter().map(|choices| choices[random.usize(..choices.len())]).collect()
    };
    let mut rows: Vec<_> = (0..COMBINATIONS).map(|_| draw()).collect();
    for place in 0..parameters.len() {
        rows.extend((0..values).map(|value| {
            let mut row = draw();
            row[place] = value;
            row
        }));
    }
    rows.sort();
    rows.dedup();
    rows
}

/// A script that makes the calls, with and without what is optional, and gives how many returned.
fn script(native: &Native, directory: &str) -> String {
    let values: Vec<_> = VALUES
        .iter()
        .flat_map(|(_, values)| *values)
        .map(|value| format!("fn() ({value})"))
        .collect();
    let name = native.signature.name;
    let mut modules = vec!["fs", "hash", "io", "math", "sql"];
    modules.extend(
        name.split_once('.').map(|(module, _)| module).filter(|module| !modules.contains(module)),
    );
    let mut script: String =
        modules.iter().map(|module| format!("import std.{module}\n")).collect();
    script += &format!(
        "let (path, text) = map([\"file\", \"text\"], fn(name) fs.join(r\"{directory}\", name))\n\
         write_file(text, \"a,b\\n1,2\\n\")\n\
         let deep = reduce(0..300, fn(inner, _) [inner], [])\n\
         let (native, makers) = [{name}, [{}]]\n\
         mut returned = 0\n",
        values.join(", "),
    );
    let all: Vec<_> = native.signature.parameters.iter().collect();
    let required = all.iter().filter(|parameter| parameter.kind == ParameterKind::Required).count();
    for count in required..=all.len() {
        // The optional positions one by one, and then each option alone.
        let is_given = |&(place, parameter): &(usize, &&ParameterInfo)| {
            parameter.kind != ParameterKind::Named || place + 1 == count
        };
        let given: Vec<_> = all[..count]
            .iter()
            .enumerate()
            .filter(is_given)
            .map(|(_, parameter)| *parameter)
            .collect();
        let arguments = given.iter().enumerate().map(|(place, parameter)| match parameter.kind {
            ParameterKind::Named => format!("{}: given[{place}]", parameter.name),
            _ => format!("given[{place}]"),
        });
        script += &format!(
            "for row in {:?} {{\n\
                 try {{\n\
                     let given = map(row, fn(position) makers[position]())\n\
                     with_timeout(3, fn() native({}))\n\
                     returned += 1\n\
                 }}\n\
             }}\n",
            rows(&given, values.len()),
            arguments.collect::<Vec<_>>().join(", "),
        );
    }
    script + "returned"
}

/// How many of the calls of `native` returned.
fn exercise(native: &Native) -> usize {
    let directory = tempfile::tempdir().unwrap();
    let mut engine = Engine::builder()
        .allow_within(Capability::FsRead, &directory)
        .allow_within(Capability::FsWrite, &directory)
        .limits(Limits { allocation: 1 << 18, ..Limits::default() })
        .output(Captured::default())
        .build();
    let script =
        engine.compile(native.signature.name, &script(native, directory.path().to_str().unwrap()));
    script
        .and_then(|script| engine.run(&script))
        .unwrap_or_else(|error| panic!("{}", error.render(false)))
}

/// Whether any call of `native` returned, or what went wrong.
fn supervise(native: &'static Native) -> Result<bool, String> {
    let (done, outcome) = mpsc::channel();
    std::thread::spawn(move || done.send(exercise(native)));
    outcome.recv_timeout(PATIENCE).map(|returned| returned > 0).map_err(|error| {
        let fault = if error == RecvTimeoutError::Timeout { "hangs" } else { "panicked" };
        format!("{} {fault}", native.signature.name)
    })
}

#[test]
fn no_native_panics_or_hangs() {
    let natives = BUILTINS.iter().chain(MODULES.iter().flat_map(|module| module.all_natives()));
    let natives: Vec<_> = natives.filter(|native| is_public(native)).collect();
    let outcomes: Vec<_> = natives.par_iter().map(|native| supervise(native)).collect();
    let faults: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
    assert!(faults.is_empty(), "{faults:#?}");
    // The rest need a capability, or arguments that are more than well typed.
    let reached = outcomes.iter().filter(|outcome| **outcome == Ok(true)).count();
    assert!(
        4 * reached > 3 * natives.len(),
        "only {reached} of {} natives ever returned",
        natives.len()
    );
}
