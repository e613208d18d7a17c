//! How far a file has got: its open groups, their hooks, and the cases so far.

use std::collections::HashMap;

use ecko_events::event::{Failure, Place, When, full_name};
use ecko_events::selection::CaseId;

use crate::door::{Function, Portable};

/// Where a case stands in its file. Cases that are not selected count too.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    /// Counts from 1.
    pub number: usize,
    /// Counts the cases with its full name, from 1.
    pub occurrence: usize,
    /// Whether the earlier ones of those have all run and passed.
    pub follows_namesakes: bool,
}

impl Position {
    /// For what is reported as a case without being declared as one.
    pub const NONE: Position = Position { number: 0, occurrence: 1, follows_namesakes: true };
}

/// Why a hook or body did not run to a good end.
#[derive(Clone)]
pub(crate) enum Setback {
    Failed(Box<Failure>),
    Skipped(String),
}

#[derive(Default)]
pub(crate) struct Progress {
    /// The file, then each open group.
    pub scopes: Vec<Scope>,
    pub declared: usize,
    /// Whether a case was declared and not run.
    pub left_out: bool,
    /// Whether a group was cut short, so that cases may have gone undeclared.
    pub cut_short: bool,
    /// The line of the latest case that ran.
    pub last_line: usize,
    /// How many cases of each full name have been declared, and how many of them have passed.
    namesakes: HashMap<CaseId, (usize, usize)>,
    pub in_case: bool,
}

#[derive(Default)]
pub(crate) struct Scope {
    /// `None` for the file.
    pub group: Option<String>,
    pub tags: Vec<String>,
    pub hooks: Vec<(When, Portable<Function>)>,
    /// Whether the report has its heading.
    pub announced: bool,
    /// Whether a case has started in it.
    pub entered: bool,
    /// How a `before_all` went wrong, which goes for every later case too.
    pub setback: Option<Setback>,
    /// Whether a case has been declared in it.
    pub has_cases: bool,
    /// Where an `after_each` was declared that has cases before it, and so far none after it.
    pub late_hook: Option<Place>,
}

/// The hooks around one case, in the order they run, each with the depth of its scope.
#[derive(Default)]
pub(crate) struct Hooks {
    pub before: Vec<(usize, When, Function)>,
    pub after: Vec<(usize, When, Function)>,
}

impl Progress {
    pub fn new() -> Progress {
        Progress { scopes: vec![Scope::default()], ..Progress::default() }
    }

    /// How many cases have been declared with this full name.
    pub fn namesakes(&self, full_name: &str) -> usize {
        self.namesakes.get(&CaseId::new([], full_name)).map_or(0, |(declared, _)| *declared)
    }

    fn tally_of(&mut self, groups: &[String], name: &str) -> &mut (usize, usize) {
        self.namesakes.entry(CaseId::new([], &full_name(groups, name))).or_default()
    }

    pub fn enrol(&mut self, groups: &[String], name: &str, number: usize) -> Position {
        let (declared, passed) = self.tally_of(groups, name);
        *declared += 1;
        Position { number, occurrence: *declared, follows_namesakes: *passed + 1 == *declared }
    }

    pub fn end_case(&mut self, groups: &[String], name: &str, passed: bool) {
        self.in_case = false;
        self.tally_of(groups, name).1 += usize::from(passed);
    }

    /// Whether the innermost scope, or one around it, has this tag.
    pub fn has_tag(&self, tag: &str) -> bool {
        self.scopes.iter().flat_map(|scope| &scope.tags).any(|own| own == tag)
    }

    pub fn group_names(&self) -> Vec<String> {
        self.scopes.iter().filter_map(|scope| scope.group.clone()).collect()
    }

    pub fn hooks(&self) -> Hooks {
        let all = |wanted: When| {
            let by_depth = self.scopes.iter().enumerate();
            let hooks = by_depth
                .flat_map(|(depth, scope)| scope.hooks.iter().map(move |hook| (depth, hook)));
            hooks
                .filter(move |(_, (when, _))| *when == wanted)
                .map(|(depth, (when, hook))| (depth, *when, hook.get()))
        };
        Hooks {
            before: all(When::BeforeAll).chain(all(When::BeforeEach)).collect(),
            after: all(When::AfterEach).rev().collect(),
        }
    }
}
