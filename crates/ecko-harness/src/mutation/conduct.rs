//! Decides what a mutant may do.
//!
//! What a program or a server does with a request depends on all that came before it: the files that
//! were written, and the earlier programs and requests. So the run without a mutant lays a *route*,
//! which is those deeds in their order. A mutant reaches the outside world only while it has kept to
//! that route. Once it has left it, it can still change the files that the case did, which are put
//! back, unless a program is running that could read them.

use std::collections::{HashMap, HashSet};

use ecko_events::mutation::{Bounds, OUTSIDE, Step, digest};
use ecko_stdlib::proc::{kill_group, may_be_running};

use super::deeds::{Act, Kind};

/// The test's own servers, and the programs that it has started.
#[derive(Default)]
pub(super) struct Surroundings {
    own_ports: Vec<u16>,
    /// How many programs are being started, and so have no id yet.
    pub starting: usize,
    /// The ids of those that may be running, oldest first.
    programs: Vec<u32>,
    command_lines: HashSet<u64>,
    /// The ids of those that are an `ecko` whose deeds are judged too.
    supervised: Vec<u32>,
}

impl Surroundings {
    /// Takes in what is news. Gives `act` back unless it is harmless here.
    pub fn weigh(&mut self, act: Act) -> Option<Act> {
        match act.kind {
            _ if act.port.is_some_and(|port| self.own_ports.contains(&port)) => {}
            Kind::Listens(port) => self.own_ports.push(port),
            Kind::Started(pid) => {
                self.starting -= 1;
                self.programs.extend(pid);
            }
            // The client may be such a program.
            Kind::Answer => {
                return self.has_onlookers().then_some(Act { kind: Kind::Outward, ..act });
            }
            _ => return Some(act),
        }
        None
    }

    /// Takes in a deed that goes ahead.
    pub fn admit(&mut self, act: &Act) {
        if let Kind::Program(command_line) = act.kind {
            self.starting += 1;
            self.command_lines.insert(command_line);
        }
    }

    /// Takes in a child `ecko`. Tells whether the test started it itself, and not through a shell
    /// or the like, which could act on its output.
    pub fn enlist(&mut self, pid: u32, command_line: u64) -> bool {
        let is_direct = self.programs.contains(&pid) && self.command_lines.contains(&command_line);
        self.supervised.extend(is_direct.then_some(pid));
        is_direct
    }

    /// Whether a program may be running that nothing here can stop from acting on what it reads.
    fn has_onlookers(&mut self) -> bool {
        self.programs.retain(|pid| may_be_running(*pid));
        self.starting > 0 || self.programs.iter().any(|pid| !self.supervised.contains(pid))
    }

    /// Ends the programs at once. Each goes before the one that feeds it, so none sees its input end.
    pub fn kill_programs(&mut self) {
        self.programs.drain(..).rev().filter(|pid| may_be_running(*pid)).for_each(kill_group);
    }
}

/// A place in the run that every mutant comes to, whatever it has done before.
#[derive(Clone, Copy, Debug)]
pub(super) enum Landmark {
    CaseStart,
    /// The start of an `after_each` or `after_all` hook.
    CleanUp,
    /// With whether the temporary directory is empty.
    CaseEnd(bool),
}

impl Landmark {
    /// `declared` is the number of the latest case to be declared.
    pub fn step(self, case: usize, declared: usize) -> Step {
        let name = match self {
            Landmark::CaseStart => "start",
            Landmark::CleanUp => "clean-up",
            Landmark::CaseEnd(_) => "end",
        };
        Step { case, digest: digest(&format!("{name} {declared}")), is_outward: false }
    }
}

impl Act {
    /// Its step on a route, if later deeds can depend on it.
    pub fn step(&self, case: usize) -> Option<Step> {
        let is_outward = matches!(self.kind, Kind::Outward | Kind::Program(_));
        let is_change = matches!(self.kind, Kind::Temporary(_) | Kind::Write(..) | Kind::Contents);
        (is_outward || is_change).then_some(Step { case, digest: self.digest, is_outward })
    }
}

pub(super) enum Ruling {
    Allowed,
    /// Its turn on the route has yet to come.
    Early,
    /// With what a report says of it.
    Refused(String),
}

/// How one mutant has kept to the route so far.
#[derive(Default)]
pub(super) struct Conduct {
    position: usize,
    /// How often each case has done the deed with each digest.
    done: HashMap<(usize, u64), u64>,
    record: Lapses,
    /// The record as the running case found it.
    before_case: Lapses,
    is_cleaning_up: bool,
}

#[derive(Clone, Copy, Default)]
struct Lapses {
    /// It has done something that was not next on the route.
    has_strayed: bool,
    /// It has come to a landmark without all the steps before that.
    has_omitted: bool,
}

impl Conduct {
    pub fn position(&self) -> usize {
        self.position
    }

    /// The steps that are still to come, each after its position.
    fn ahead<'a>(&self, bounds: &'a Bounds) -> impl Iterator<Item = (usize, &'a Step)> + use<'a> {
        let steps = (self.position..).zip(&bounds.route[self.position..]);
        steps.filter(|(_, step)| step.case == OUTSIDE || !bounds.left_out.contains(&step.case))
    }

    pub fn reach(&mut self, bounds: &Bounds, landmark: Landmark, step: Step) {
        let found = self.ahead(bounds).find(|(_, ahead)| **ahead == step).map(|(at, _)| at);
        let is_before = |(at, _): &(usize, &Step)| found.is_none_or(|found| *at < found);
        let omitted: Vec<_> = self.ahead(bounds).take_while(is_before).collect();
        self.record.has_omitted |= !omitted.is_empty();
        self.position = found.map_or(self.position, |found| found + 1);
        self.is_cleaning_up = matches!(landmark, Landmark::CleanUp);
        let only_changed_files = !omitted.iter().any(|(_, step)| step.is_outward);
        match landmark {
            Landmark::CaseStart => self.before_case = self.record,
            _ if !only_changed_files => self.before_case.has_omitted = true,
            // All that it wrote has gone with the case's directory.
            Landmark::CaseEnd(true) if !bounds.writes_outside => self.record = self.before_case,
            _ => {}
        }
    }

    /// `may_wait` says that another task may still take the steps that come before this one.
    pub fn judge(
        &mut self,
        bounds: &Bounds,
        surroundings: &mut Surroundings,
        (case, act): (usize, &Act),
        may_wait: bool,
    ) -> Ruling {
        if let Some(step) = act.step(case).filter(|_| !self.record.has_strayed) {
            let mut ahead = self.ahead(bounds);
            match ahead.next() {
                Some((at, next)) if *next == step => self.position = at + 1,
                _ if may_wait && ahead.any(|(_, later)| *later == step) => return Ruling::Early,
                _ => self.record.has_strayed = true,
            }
        }
        // Any case can fail halfway, so its hooks have to be fit for that.
        let Lapses { has_strayed, has_omitted } = self.record;
        let is_on_route = !has_strayed && (!has_omitted || self.is_cleaning_up);
        let before = bounds.deeds.get(&(case, act.digest));
        let mut is_usual = || {
            let done = self.done.entry((case, act.digest)).or_default();
            *done += 1;
            // One more try is a fair thing for a mutant to make, and a flood is not.
            before.is_some_and(|before| *done <= 2 * before + 2)
        };
        let is_allowed = match act.kind {
            Kind::Temporary(_) | Kind::Contents => is_on_route || !surroundings.has_onlookers(),
            Kind::Write(..) => is_usual() && (is_on_route || !surroundings.has_onlookers()),
            Kind::Listening => is_usual(),
            Kind::Inquiry => is_usual() && !has_strayed,
            _ => is_on_route,
        };
        match act.kind {
            _ if is_allowed => Ruling::Allowed,
            Kind::Temporary(_) | Kind::Contents => {
                Ruling::Refused(format!("{} that a running program could see", act.shown))
            }
            _ if before.is_some() => Ruling::Refused(format!("{} after other deeds", act.shown)),
            _ => Ruling::Refused(act.shown.clone()),
        }
    }
}
