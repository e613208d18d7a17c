//! `test.snapshot`, and what becomes of a file's snapshots at its end.

use std::collections::HashMap;
use std::sync::Arc;

use ecko_events::event::{Detail, Failure, full_name};
use ecko_events::protocol::Message;
use ecko_stdlib::Access;
use parking_lot::Mutex;

use crate::assertions::failed;
use crate::case::Case;
use crate::diff;
use crate::door::{Error, Native, Result, Task, Value, Vm, native};
use crate::layout::Layout;
use crate::narration::checked;
use crate::session::Session;
use crate::snapshot_store::{Series, Snapshot, Snapshots, Survey};

pub(crate) static NATIVES: &[&Native] = &[&SNAPSHOT];

/// The snapshots of a session.
#[derive(Default)]
struct Album {
    /// Read on first use.
    snapshots: Option<Snapshots>,
    /// The latest snapshot of each series: its number in the file, and who took it.
    latest: HashMap<Series, (usize, Taker)>,
    taken: usize,
}

enum Taker {
    Case,
    Task(Arc<Task>),
    Worker,
}

/// As a context, the number of the last snapshot that this code, or the code that started it, took.
struct LastTaken(usize);

impl Album {
    /// Notes a snapshot, and says whether it is sure to follow the one before it in its series.
    fn is_in_order(&mut self, vm: &mut Vm, series: &Series) -> bool {
        let taker = match vm.task() {
            Some(task) => Taker::Task(task),
            None if vm.is_background() => Taker::Worker,
            None => Taker::Case,
        };
        self.taken += 1;
        let own = vm.set_context(Some(Arc::new(LastTaken(self.taken)))).map(|last| last.0);
        let is_in_order = self.latest.get(series).is_none_or(|(number, earlier)| match earlier {
            // A worker keeps its contexts from one item to the next.
            Taker::Worker => !matches!(taker, Taker::Worker),
            Taker::Task(task) if task.is_awaited() => true,
            Taker::Task(task) if matches!(&taker, Taker::Task(own) if Arc::ptr_eq(own, task)) => {
                true
            }
            _ => matches!((earlier, &taker), (Taker::Case, Taker::Case)) || own == Some(*number),
        });
        self.latest.insert(series.clone(), (self.taken, taker));
        is_in_order
    }
}

/// Fails unless `value` is the one stored for this case in `__snapshots__`, beside the file.
/// `ecko test --update` stores it. `name` tells a case's snapshots apart, and those that tasks or
/// `pmap` workers take side by side each need their own.
///
/// ```ecko
/// import std.test
/// test.case("prints a receipt", fn() test.snapshot("2 x tea"), todo: "not stored yet")
/// ```
#[native(module = "test")]
fn snapshot(vm: &mut Vm, value: &Value, name: Option<&str>) -> Result<()> {
    let case = Case::required(vm, "snapshot")?;
    if case.is_on_trial() {
        return Err(Error::bug("a case that runs many times has no one value for `test.snapshot`"));
    }
    if value.as_object::<Task>().is_some() {
        return failed(vm, Failure::new("`test.snapshot` got a task that was not awaited"));
    }
    let text = match value.as_str() {
        Some(text) => text.to_owned(),
        None => Layout::of_value(value)
            .whole()
            .ok_or_else(|| Error::bug("the value is too large for a snapshot"))?
            .to_owned(),
    };
    let actual = Snapshot { is_string: value.as_str().is_some(), text };
    let what = name.map_or_else(|| "snapshot".to_owned(), |name| format!("snapshot '{name}'"));
    let failure = match look_up(vm, &case, name, &actual) {
        Ok(None) => None,
        Ok(Some(stored)) => Some(mismatch(&what, stored, &actual, value)),
        Err(message) => Some(Failure::new(message)),
    };
    checked(vm, None, failure.is_none(), || (format!("the {what}"), value.brief()));
    failure.map_or(Ok(()), |failure| failed(vm, failure))
}

/// What is stored in place of `actual`, if that is not accepted.
fn look_up(
    vm: &mut Vm,
    case: &Case,
    name: Option<&str>,
    actual: &Snapshot,
) -> Result<Option<Option<Snapshot>>, String> {
    let name = name.map(str::to_owned);
    let album = case.session.album();
    let mut album = album.lock();
    let snapshots = case.session.open_snapshots(&mut album)?;
    // A `before_all` runs for whichever case is chosen first. Older files have its snapshots there.
    let of_hook = case.groups_of_before_all().map(|groups| Series {
        case: full_name(groups, "(before_all)"),
        occurrence: 1,
        name: name.clone(),
    });
    let of_hook = of_hook.filter(|series| case.session.settings.update || snapshots.has(series));
    let follows_namesakes = of_hook.is_some() || case.position.follows_namesakes;
    let series = &of_hook.unwrap_or_else(|| Series {
        case: full_name(&case.groups, &case.declared.name),
        occurrence: case.position.occurrence,
        name,
    });
    let stored = snapshots.next(series, follows_namesakes).cloned();
    let is_in_order = album.is_in_order(vm, series);
    let is_equal = stored.as_ref() == Some(actual);
    if !is_equal && !is_in_order {
        return Err(
            "tasks or workers take these snapshots in no fixed order: give each a name of \
            its own, as in `test.snapshot(value, \"item 1\")`"
                .to_owned(),
        );
    }
    // What a known failure gives is known to be wrong.
    if case.session.settings.update && case.todo.is_none() {
        case.session.open_snapshots(&mut album)?.update(series, actual.clone());
        return Ok(None);
    }
    Ok((!is_equal).then_some(stored))
}

fn mismatch(what: &str, stored: Option<Snapshot>, actual: &Snapshot, value: &Value) -> Failure {
    let (message, mut details) = match stored {
        None => (
            format!("the {what} is missing"),
            diff::of_lines(&[], &actual.text.split_terminator('\n').collect::<Vec<_>>()),
        ),
        Some(stored) if stored.text == actual.text => {
            let (was, is) = match stored.is_string {
                true => ("a string", value.type_name()),
                false => ("not a string", "string"),
            };
            let message =
                format!("the {what} differs in type: it is {was}, and the value is of type {is}");
            (message, Vec::new())
        }
        Some(stored) => (format!("the {what} differs"), diff::of_texts(&stored.text, &actual.text)),
    };
    details.push(Detail::Note("run with --update to store this value".to_owned()));
    Failure { details, ..Failure::new(message) }
}

impl Session {
    fn album(&self) -> Arc<Mutex<Album>> {
        self.attachments.get()
    }

    fn open_snapshots<'a>(&self, album: &'a mut Album) -> Result<&'a mut Snapshots, String> {
        match &mut album.snapshots {
            Some(snapshots) => Ok(snapshots),
            unread => {
                self.saw(Access::Read(&Snapshots::path_for(self.path())));
                Ok(unread.insert(Snapshots::load(self.path())?))
            }
        }
    }

    /// Under `--update`, reads the snapshots before any case runs. What another run adds after that
    /// is then not taken for unused. An error shows when they are needed.
    pub(crate) fn begin_snapshots(&self) {
        if self.settings.update {
            _ = self.open_snapshots(&mut self.album().lock());
        }
    }

    /// Saves what `--update` has changed. The flags are those of a [`Survey`].
    pub(crate) fn end_snapshots(&self, saw_every_case: bool, all_passed: bool) {
        let declared = &|name: &str| self.progress.lock().namesakes(name);
        let survey = &Survey { declared, saw_every_case, all_passed };
        let album = self.album();
        let mut album = album.lock();
        if let Some(case) = album.snapshots.as_ref().and_then(|all| all.doubtful_case(survey)) {
            self.fail_file(Failure::new(format!(
                "the stored snapshots do not tell the cases called '{case}' apart: run them all \
                once with --update"
            )));
        }
        if !self.settings.update {
            return;
        }
        let path = Snapshots::path_for(self.path());
        self.saw(Access::Write(&path));
        let saved = self.open_snapshots(&mut album).and_then(|snapshots| snapshots.save(survey));
        self.saw(Access::Wrote(&path));
        match saved {
            Ok(changes) => changes.into_iter().for_each(|text| self.send(&Message::Notice(text))),
            Err(message) => self.fail_file(Failure::new(message)),
        }
    }
}
