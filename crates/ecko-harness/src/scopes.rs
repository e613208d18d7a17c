//! A file's groups, hooks and cases, which run in the order that they are declared.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ecko_events::event::{Declaration, Failure, Hook, Kind, Place, Status, When, full_name};
use ecko_events::protocol::Message;

use crate::case::Case;
use crate::clock;
use crate::door::{Error, Function, Portable, Result, Stop, Value, Vm};
use crate::progress::{Position, Progress, Scope, Setback};
use crate::search::{Around, Search};
use crate::session::Session;
use crate::step::{call_and_await, step, unfinished_check, within};

/// How long tasks that are still running at the end of their case get to fail in its name.
const CASE_GRACE: Duration = Duration::from_millis(10);

/// A case as its file declares it.
pub(crate) struct Plan<'a> {
    pub name: String,
    pub body: &'a Function,
    pub row: Option<Value>,
    pub options: &'a CaseOptions<'a>,
}

#[derive(Default)]
pub(crate) struct CaseOptions<'a> {
    pub tags: Vec<String>,
    pub timeout_ms: Option<u64>,
    pub todo: Option<&'a str>,
    /// How its body is run many times, if it is.
    pub search: Option<Search>,
    /// Where it is declared, if that is not in code.
    pub place: Option<Place>,
}

impl Session {
    /// Changes the innermost group, or the file.
    fn edit_scope(&self, edit: impl FnOnce(&mut Scope)) {
        self.progress.lock().scopes.last_mut().map(edit);
    }

    pub(crate) fn add_tags(&self, tags: Vec<String>) {
        self.edit_scope(|scope| scope.tags.extend(tags));
    }

    pub(crate) fn add_hook(&self, vm: &Vm, when: When, hook: &Function) {
        self.edit_scope(|scope| {
            scope.hooks.push((when, Portable::new(hook.clone())));
            if when == When::AfterEach && scope.has_cases {
                scope.late_hook = self.call_place(vm);
            }
        });
    }

    pub(crate) fn group(
        self: &Arc<Session>,
        vm: &mut Vm,
        name: &str,
        tags: Vec<String>,
        body: &Function,
    ) -> Result<()> {
        self.progress.lock().scopes.push(Scope {
            group: Some(name.to_owned()),
            tags,
            ..Scope::default()
        });
        let result = match body.is_async() {
            // Its cases run in a task, where they cannot hold the clock of this thread.
            true => self.off_the_clock(vm, |vm| call_and_await(vm, body)),
            false => call_and_await(vm, body),
        };
        self.progress.lock().cut_short |= result.is_err();
        let file = Case::required(vm, "group")?;
        let result = match result {
            Ok(value) => {
                if let Some(failure) = unfinished_check(&file, &value) {
                    let message = format!("the group '{name}' {}", failure.message);
                    file.fail(Failure { message, place: self.call_place(vm), ..failure });
                }
                Ok(())
            }
            Err(error)
                if error.kind() == Some("skip")
                    && let Some(reason) = file.take_skip() =>
            {
                self.edit_scope(|scope| scope.late_hook = None);
                self.skip_group(vm, reason)
            }
            // The group's later cases are lost, even if the error is caught.
            Err(error) => {
                file.blame(&error);
                Err(file.accounted(error))
            }
        };
        let result = self.leave_scope(vm, result);
        file.kit().end_groups_below(self.depth());
        result
    }

    /// Reports the rest of the innermost group as one skipped case.
    fn skip_group(self: &Arc<Session>, vm: &mut Vm, reason: String) -> Result<()> {
        self.note(Status::Skipped);
        let mut progress = self.progress.lock();
        let (name, groups) = ("(group)".to_owned(), progress.group_names());
        if !self.selects(&mut progress, &groups, &name, &[]) || self.settings.only_lists {
            return Ok(());
        }
        self.announce_groups(&mut progress);
        drop(progress);
        let declared =
            Declaration { kind: Kind::Case, name, place: self.call_place(vm), has_options: false };
        let case = Case::new(self.clone(), declared, groups, Position::NONE, None);
        case.skip(reason);
        self.attempt(vm, &case, 0, |_| Ok(()))
    }

    /// Runs the innermost scope's `after_all` hooks and closes it. `result` is its body's.
    pub(crate) fn leave_scope(
        self: &Arc<Session>,
        vm: &mut Vm,
        mut result: Result<()>,
    ) -> Result<()> {
        let mut progress = self.progress.lock();
        let groups = progress.group_names();
        let Some(scope) = progress.scopes.pop() else { return result };
        drop(progress);
        if let Some(place) = scope.late_hook.filter(|_| result.is_ok()) {
            let message = "this `after_each` never runs: a hook applies to the cases after it";
            self.fail_file(Failure { place: Some(place), ..Failure::new(message) });
        }

        let hook = Hook { when: When::AfterAll, in_group: scope.group.is_some() };
        for (_, function) in scope.hooks.iter().rev().filter(|(when, _)| *when == When::AfterAll) {
            let name = "(after_all)".to_owned();
            let position = self.progress.lock().enrol(&groups, &name, 0);
            if !scope.entered || result.as_ref().is_err_and(ends_everything) {
                continue;
            }
            let declared =
                Declaration { kind: Kind::AfterAll, name, place: None, has_options: false };
            let case = Case::new(self.clone(), declared, groups.clone(), position, None);
            let timeout_ms = self.settings.timeout_ms;
            let work = |vm: &mut Vm| {
                step(vm, &case, Some(hook), timeout_ms, |vm| vm.call(function, [])).map(drop)
            };
            result = result.and(self.attempt(vm, &case, timeout_ms, work));
        }
        if scope.group.is_some() && scope.announced {
            self.send(&Message::GroupFinished);
        }
        result
    }

    pub(crate) fn case(self: &Arc<Session>, vm: &mut Vm, plan: Plan) -> Result<()> {
        let Plan { name, body, row, options } = plan;
        let mut progress = self.progress.lock();
        if progress.in_case {
            return Err(Error::bug("a case cannot start while another task is running one"));
        }
        progress.declared += 1;
        for scope in &mut progress.scopes {
            (scope.has_cases, scope.late_hook) = (true, None);
        }
        let (groups, number) = (progress.group_names(), progress.declared);
        let position = progress.enrol(&groups, &name, number);
        if !self.selects(&mut progress, &groups, &name, &options.tags) {
            return Ok(());
        }
        if self.settings.only_lists {
            self.send(&Message::Listed(full_name(&groups, &name)));
            return Ok(());
        }
        // The stretch of top-level code that ends here may have overrun inside a native.
        vm.poll()?;

        self.announce_groups(&mut progress);
        progress.scopes.iter_mut().for_each(|scope| scope.entered = true);
        let place = options.place.clone().or_else(|| self.call_place(vm));
        progress.last_line = place.as_ref().map_or(0, |place| place.line);
        let hooks = progress.hooks();
        drop(progress);

        let has_options =
            !options.tags.is_empty() || options.timeout_ms.is_some() || options.todo.is_some();
        let declared = Declaration { kind: Kind::Case, name, place, has_options };
        let case = Case::new(self.clone(), declared, groups, position, options.todo);
        let timeout_ms = options.timeout_ms.unwrap_or(self.settings.timeout_ms);
        self.attempt(vm, &case, timeout_ms, |vm| {
            let (once, each) = hooks
                .before
                .split_at(hooks.before.partition_point(|hook| hook.1 == When::BeforeAll));
            let before = &|vm: &mut Vm| self.run_befores(vm, &case, each);
            let after = &|vm: &mut Vm| {
                hooks.after.iter().try_for_each(|hook| self.run_hook(vm, &case, hook).map(drop))
            };
            let is_set_up = !self.inherit_setback(&case) && self.run_befores(vm, &case, once)?;
            if let Some(search) = options.search.filter(|_| is_set_up) {
                let before = (!each.is_empty()).then_some(before as _);
                let after = (!hooks.after.is_empty()).then_some(after as _);
                return search.run(vm, &case, timeout_ms, body, Around { before, after });
            }
            if is_set_up && before(vm)? {
                step(vm, &case, None, timeout_ms, |vm| vm.call_with(body, Vec::from_iter(row)))?;
            }
            after(vm)
        })
    }

    /// Whether a case of the innermost scope is to run.
    fn selects(
        &self,
        progress: &mut Progress,
        groups: &[String],
        name: &str,
        tags: &[String],
    ) -> bool {
        let has_tag = |tag: &str| progress.has_tag(tag) || tags.iter().any(|own| own == tag);
        let runs = self.selection.takes(groups, name, has_tag)
            && !self.settings.is_told_to_stop()
            && self.lab.as_ref().is_none_or(|lab| lab.takes(progress.declared));
        progress.left_out |= !runs;
        runs
    }

    fn announce_groups(&self, progress: &mut Progress) {
        for scope in progress.scopes.iter_mut().filter(|scope| !scope.announced) {
            scope.announced = true;
            scope.group.iter().for_each(|name| self.send(&Message::GroupStarted(name.clone())));
        }
    }

    /// Fails or skips a case if a `before_all` has done so for an earlier one, and says whether it has.
    fn inherit_setback(&self, case: &Case) -> bool {
        let earlier = self
            .progress
            .lock()
            .scopes
            .iter()
            .enumerate()
            .find_map(|(depth, scope)| Some((depth, scope.setback.clone()?)));
        let Some((depth, setback)) = earlier else { return false };
        case.begin_step(Some(Hook { when: When::BeforeAll, in_group: depth > 0 }));
        match setback {
            Setback::Failed(failure) => case.fail(*failure),
            Setback::Skipped(reason) => case.skip(reason),
        }
        true
    }

    /// Runs hooks before a case, and says whether its body is to run.
    fn run_befores(
        &self,
        vm: &mut Vm,
        case: &Case,
        hooks: &[(usize, When, Function)],
    ) -> Result<bool> {
        for hook @ (depth, when, _) in hooks {
            let setback = self.run_hook(vm, case, hook)?;
            let went_well = setback.is_none();
            if *when == When::BeforeAll
                && let Some(scope) = self.progress.lock().scopes.get_mut(*depth)
            {
                // It has had its one run.
                let position = scope.hooks.iter().position(|(when, _)| *when == When::BeforeAll);
                position.map(|position| scope.hooks.remove(position));
                scope.setback = setback;
            }
            if !went_well {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn run_hook(
        &self,
        vm: &mut Vm,
        case: &Case,
        (depth, when, function): &(usize, When, Function),
    ) -> Result<Option<Setback>> {
        let hook = Hook { when: *when, in_group: *depth > 0 };
        case.set_hook_depth(*depth);
        let result =
            step(vm, case, Some(hook), self.settings.timeout_ms, |vm| vm.call(function, []));
        match (when, Case::file(vm)) {
            (When::BeforeAll, Some(file)) => case.kit().hand_over(&file.kit(), *depth),
            (When::BeforeEach, _) => case.kit().excuse(),
            _ => {}
        }
        result
    }

    /// Runs `work` as `case` and reports it. An error is one that ends the file as well.
    fn attempt(
        self: &Arc<Session>,
        vm: &mut Vm,
        case: &Arc<Case>,
        timeout_ms: u64,
        work: impl FnOnce(&mut Vm) -> Result<()>,
    ) -> Result<()> {
        self.progress.lock().in_case = true;
        self.send(&Message::CaseStarted { declared: case.declared.clone(), timeout_ms });
        let began = Instant::now();
        let file = Case::file(vm);
        file.iter().for_each(|file| case.kit().inherit(&file.kit()));
        let result = self.off_the_clock(vm, |vm| {
            let outer = vm.redirect(Some(self.clone()));
            let result = case.enter(vm, work);
            vm.redirect(outer);
            if let Some(simulation) = case.simulation.get() {
                vm.enter(simulation);
                let ended = within(vm, timeout_ms, |vm| clock::wind_down(vm, simulation));
                let ended = ended.map(|sleepers| clock::name_sleepers(case, &sleepers));
                ended.err().filter(|_| result.is_ok()).inspect(|error| case.blame(error));
                vm.leave_simulation();
            }
            file.iter().for_each(|file| case.settle_tasks(CASE_GRACE, file));
            // A case that failed may not have got to its stubs, unless a call went past them.
            if case.is_passing() || case.has_failed() && case.kit().met_mock() {
                case.kit().unused().into_iter().for_each(|failure| case.fail(failure));
            }
            self.note(case.report(began));
            result
        });
        let passed = case.is_passing();
        self.progress.lock().end_case(&case.groups, &case.declared.name, passed);
        result.map_err(|error| match file {
            Some(file) => file.accounted(error),
            None => error,
        })
    }
}

fn ends_everything(error: &Error) -> bool {
    matches!(error.stop(), Some(Stop::Exit(_) | Stop::Halted))
}
