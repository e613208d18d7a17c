//! Lowered statements, and how they are joined into chains.

use crate::tree::step::{Chain, Chains};
use crate::tree::{Boxed, Slot};

/// About the most steps on any way through one chain, which bounds the native stack that it takes.
const LONGEST: usize = 16;

/// A statement that does not know yet what follows it.
pub(crate) enum Step {
    Do { node: Boxed, into: Slot },
    If { test: Test, arms: [Vec<Step>; 2], length: usize },
}

/// The condition of an `if`, as forks.
pub(crate) enum Test {
    Fork(Boxed),
    Not(Box<Test>),
    And(Box<[Test; 2]>),
    Or(Box<[Test; 2]>),
}

impl From<Boxed> for Step {
    fn from(node: Boxed) -> Step {
        Step::Do { node, into: Slot::NONE }
    }
}

impl Step {
    pub(crate) fn branch(test: Test, arms: [Vec<Step>; 2]) -> Step {
        let arms = arms.map(shorten);
        let length = test.length() + length(&arms[0]).max(length(&arms[1]));
        Step::If { test, arms, length }
    }

    /// The node that runs first.
    pub(crate) fn start(&mut self) -> &mut Boxed {
        match self {
            Step::Do { node, .. } => node,
            Step::If { test, .. } => test.start(),
        }
    }

    fn length(&self) -> usize {
        match self {
            Step::Do { .. } => 1,
            Step::If { length, .. } => *length,
        }
    }
}

impl Test {
    fn start(&mut self) -> &mut Boxed {
        match self {
            Test::Fork(node) => node,
            Test::Not(inner) => inner.start(),
            Test::And(both) | Test::Or(both) => both[0].start(),
        }
    }

    fn length(&self) -> usize {
        match self {
            Test::Fork(_) => 1,
            Test::Not(inner) => inner.length(),
            Test::And(both) | Test::Or(both) => both.iter().map(Test::length).sum(),
        }
    }

    fn join(self, yes: Chain, no: Chain) -> Chain {
        match self {
            Test::Fork(node) => Chain::forked(node, yes, no),
            Test::Not(inner) => inner.join(no, yes),
            Test::And(both) => {
                let [first, second] = *both;
                first.join(second.join(yes, no.clone()), no)
            }
            Test::Or(both) => {
                let [first, second] = *both;
                first.join(yes.clone(), second.join(yes, no))
            }
        }
    }
}

fn length(steps: &[Step]) -> usize {
    steps.iter().map(Step::length).sum()
}

/// The same steps, as a single one if they are too long for a chain.
fn shorten(steps: Vec<Step>) -> Vec<Step> {
    if length(&steps) <= LONGEST {
        return steps;
    }
    let (mut steps, mut chains) = (steps.into_iter().peekable(), Vec::new());
    while steps.peek().is_some() {
        let (mut part, mut length) = (Vec::new(), 0);
        while let Some(step) = steps.next_if(|_| length < LONGEST) {
            length += step.length();
            part.push(step);
        }
        chains.push(join(part, Chain::default()));
    }
    vec![Step::from(Boxed::new(Chains(chains)))]
}

fn join(steps: Vec<Step>, rest: Chain) -> Chain {
    steps.into_iter().rfold(rest, |rest, step| match step {
        Step::Do { node, into } => rest.after(node, into),
        Step::If { test, arms: [then, otherwise], .. } => {
            test.join(join(then, rest.clone()), join(otherwise, rest))
        }
    })
}

pub(crate) fn chain(steps: Vec<Step>) -> Chain {
    ecko_syntax::with_stack(|| join(shorten(steps), Chain::default()))
}
