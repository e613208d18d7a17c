//! `test.clock`: virtual time for one case.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ecko_events::event::{Detail, Failure};

use crate::case::Case;
use crate::door::{Director, Error, Native, Result, Simulation, Strand, Vm, native};

pub(crate) static NATIVES: &[&Native] = &[&CLOCK];

/// How much virtual time the tasks that are left get to finish, as they do real time at a file's end.
const GRACE: Duration = Duration::from_secs(2);

/// 2030-01-01T00:00:00Z.
fn default_start() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_893_456_000)
}

/// Makes time virtual for the rest of the case. It starts at `start`, or at 2030-01-01T00:00:00Z. It
/// stands still while a task can run or waits for the outside world, and otherwise jumps to the next
/// timer.
///
/// ```ecko
/// import std.test
/// import std.time
/// test.case("waits a day", fn() {
///     test.clock("2031-03-09T00:00:00Z")
///     sleep(24 * 3600 * 1000)
///     test.eq(time.now_iso(), "2031-03-10T00:00:00Z")
/// })
/// ```
#[native(module = "test")]
fn clock(vm: &mut Vm, start: Option<&str>) -> Result<()> {
    let case = Case::required(vm, "clock")?;
    if !case.is_short_lived() {
        return Err(Error::bug(
            "`test.clock` lasts for one case: call it there, or in `before_each`",
        ));
    }
    let start = start.map(read_time).transpose()?;
    let simulation = self::start(vm, &case, None);
    start.into_iter().for_each(|start| simulation.set_now(start));
    Ok(())
}

/// ISO 8601, in UTC unless it has an offset.
fn read_time(text: &str) -> Result<SystemTime> {
    let read = |ending| chrono::DateTime::parse_from_rfc3339(&format!("{text}{ending}")).ok();
    let time = ["", "Z", ":00Z", "T00:00:00Z"].into_iter().find_map(read);
    time.map(SystemTime::from).ok_or_else(|| {
        Error::bug(format!(
            "`test.clock` takes a time such as \"2030-01-01T00:00:00Z\", got {text:?}"
        ))
    })
}

/// The simulation of `case`, which starts now unless it has one.
pub(crate) fn start(
    vm: &mut Vm,
    case: &Arc<Case>,
    director: Option<Arc<dyn Director>>,
) -> Arc<Simulation> {
    let owner = Arc::downgrade(case);
    let on_deadlock = move |stuck: &[&Strand], error: &Error| {
        owner.upgrade().inspect(|case| fail_for_deadlock(case, stuck, error));
    };
    let new = || Simulation::new(vm.runtime().clone(), default_start(), director, on_deadlock);
    let simulation = case.simulation.get_or_init(new).clone();
    vm.enter(&simulation);
    simulation
}

/// Fails the case even if it catches `error`, and says where each task waits.
fn fail_for_deadlock(case: &Case, stuck: &[&Strand], error: &Error) {
    let place = |strand: &Strand| case.session.place(strand.place.as_ref(), Vec::new);
    let waits = |strand: &&Strand| {
        let at = place(strand).map(|place| format!(" at {place}")).unwrap_or_default();
        Detail::Note(format!("{} waits{at}", describe(strand)))
    };
    let details = stuck.iter().map(waits).collect();
    case.fail(Failure { place: place(stuck[0]), details, ..Failure::new(error.message()) });
    case.accounted(error.clone());
}

pub(crate) fn describe(strand: &Strand) -> String {
    match (strand.number, &strand.name) {
        (0, _) => "the case".to_owned(),
        (number, None) => format!("task {number}"),
        (number, Some(name)) => format!("task {number} ({name})"),
    }
}

/// Lets the tasks that are left run on for a while, and then cancels them. Gives those that were asleep.
pub(crate) fn wind_down(vm: &mut Vm, simulation: &Simulation) -> Result<Vec<Strand>> {
    if !simulation.has_company() {
        return Ok(Vec::new());
    }
    let waited = vm.sleep(GRACE).map(|()| simulation.sleepers());
    match vm.end_simulated_tasks() {
        // It has been reported as a failure, and the tasks have been woken.
        Err(error) if error.stop().is_none() => vm.end_simulated_tasks().and(waited),
        ended => ended.and(waited),
    }
}

pub(crate) fn name_sleepers(case: &Case, sleepers: &[Strand]) {
    for task in sleepers {
        case.session.name_unfinished(task.name.as_deref(), "asleep", task.place.as_ref());
    }
}
