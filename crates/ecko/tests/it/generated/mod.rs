//! Random programs mean the same however they are run.
//!
//! Each is run in the reference mode, which has every optimisation off, and then with all of them
//! on. It is also run in an opaque form, in which the host holds on to every value that is read, so
//! that every update is one of a shared value.
//!
//! `ECKO_SEEDS` sets how many programs are tried, and `ECKO_FIRST_SEED` where they start.

mod expressions;
mod growth;
mod handles;
mod program;
mod pure;
mod statements;

use std::sync::mpsc;

use ecko::{Captured, Engine, ErrorKind, Limits, Value};

use program::Program;

/// The steps after which a program counts as too long.
const STEPS: u64 = 100_000;

#[derive(Debug, PartialEq)]
enum Outcome {
    Ended {
        printed: String,
        /// The message and line of an uncaught error, and then the name and line of each call.
        error: Vec<(String, usize)>,
    },
    Refused(String),
    OutOfSteps,
}

fn run(code: &str, specialise: bool, keep_state: bool, steps: Option<u64>) -> Outcome {
    let output = Captured::default();
    // The values are held outside the engine, since they may refer to it.
    let (keeper, _kept) = mpsc::channel();
    let mut engine = Engine::builder()
        .limits(Limits { allocation: 1 << 16, steps, ..Limits::default() })
        .specialise(specialise)
        .keep_state(keep_state)
        .output(output.clone())
        .define("keep", move |value: Value| {
            keeper.send(value.clone()).unwrap();
            value
        })
        .build();
    let error = match engine.eval::<()>(code) {
        Ok(()) => Vec::new(),
        Err(error) if error.kind() == ErrorKind::Compile => {
            return Outcome::Refused(error.message().to_owned());
        }
        Err(error) => {
            let report = &error.diagnostics()[0];
            let line = report.location.as_ref().expect("an error has a place").line();
            let calls = report.calls.iter().map(|call| (call.name.clone(), call.location.line()));
            [(report.message.clone(), line)].into_iter().chain(calls).collect()
        }
    };
    let printed = output.take();
    let is_out = |text: &String| text.contains("step limit exceeded");
    if is_out(&printed) || error.iter().any(|(message, _)| is_out(message)) {
        return Outcome::OutOfSteps;
    }
    Outcome::Ended { printed, error }
}

/// How the program ends, or else two outcomes that should have been the same.
fn compare(program: &Program, keep_state: bool) -> Result<Outcome, String> {
    let plain = program.plain();
    let expected = run(&plain, false, keep_state, Some(STEPS));
    // The ways of running count calls of builtins differently, so they only have to agree roughly
    // on what is too long. A step limit changes which fast paths are taken.
    let steps = (expected == Outcome::OutOfSteps).then_some(STEPS / 20);
    let (opaque, ample) = (program.opaque(), steps.or(Some(STEPS * 20)));
    let ways =
        [("optimised", &plain, steps), ("limited", &plain, ample), ("opaque", &opaque, steps)];
    for (way, code, steps) in ways {
        let other = run(code, true, keep_state, steps);
        if other != expected {
            return Err(format!("reference: {expected:?}\n{way}: {other:?}"));
        }
    }
    Ok(expected)
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

fn seeds(default_count: u64) -> std::ops::Range<u64> {
    let first = setting("ECKO_FIRST_SEED", 0);
    first..first + setting("ECKO_SEEDS", default_count)
}

#[test]
fn no_optimisation_can_be_observed() {
    let seeds = seeds(300);
    let count = seeds.end - seeds.start;
    let (mut finished, mut raised, mut different) = (0, 0, Vec::new());
    for seed in seeds {
        let (program, keep_state) = (Program::generate(seed), seed % 2 == 0);
        match compare(&program, keep_state) {
            Ok(Outcome::Ended { error, .. }) if error.is_empty() => finished += 1,
            Ok(Outcome::Ended { .. }) => raised += 1,
            Ok(Outcome::Refused(_) | Outcome::OutOfSteps) => {}
            Err(_) => {
                let small = program.shrink(|smaller| compare(smaller, keep_state).is_err());
                let difference = compare(&small, keep_state).unwrap_err();
                println!("seed {seed}:\n{}\n{difference}", small.plain());
                different.push(seed);
            }
        }
    }
    println!("of {count} programs, {finished} finished and {raised} raised");
    assert!(different.is_empty(), "the outcomes differ for seeds {different:?}");
    assert!(finished >= count / 3 && finished + raised >= count * 9 / 10);
}
