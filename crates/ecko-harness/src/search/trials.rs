//! Single runs of a searched case, each from a fresh start.

use std::sync::Arc;

use ecko_ai::Target;
use ecko_ai::schema::Shape;
use ecko_events::event::Failure;
use ecko_stdlib::Chance;

use super::chooser::Chooser;
use super::values::{Generator, Hints};
use crate::case::Case;
use crate::clock;
use crate::door::{Error, Function, Parameter, Result, Simulation, Type, Value, Vm};
use crate::doubles::Understudy;
use crate::step::finish_step;

type Hooks<'a, T> = Option<&'a dyn Fn(&mut Vm) -> Result<T>>;

/// The hooks that each run lies inside, if there are any.
pub(crate) struct Around<'a> {
    /// Says whether the body is to run.
    pub before: Hooks<'a, bool>,
    pub after: Hooks<'a, ()>,
}

pub(super) enum Outcome {
    Passed,
    Failed(Vec<Failure>),
    Skipped,
    /// An assumption did not hold.
    Discarded,
    /// It made too many choices.
    Cut,
}

pub(super) struct Trials<'a> {
    pub chooser: Arc<Chooser>,
    /// The stubs that every run so far has left unused.
    pub unused: Option<Vec<Failure>>,
    file: Arc<Case>,
    around: Around<'a>,
    body: &'a Function,
    parameters: Target,
    simulation: Arc<Simulation>,
    /// Kept to save allocating one for each run.
    arguments: Vec<Value>,
    /// Where the choices for the latest run's arguments begin, if it got that far.
    arguments_at: Option<usize>,
    has_named_sleepers: bool,
}

/// The parameters of `body`, if a value can be made for each.
fn parameters_of(vm: &Vm, body: &Function) -> Result<Target> {
    fn can_be_made(vm: &Vm, kind: &Type) -> bool {
        match kind {
            Type::Function => false,
            Type::Declared(declared) => {
                declared.name != "Result" || vm.variants_of(declared).is_some()
            }
            Type::Optional(inner) | Type::List(inner) => can_be_made(vm, inner),
            Type::Map(key, inner) => key.accepts(&"".into()) && can_be_made(vm, inner),
            Type::Shape(fields) => fields.iter().all(|(_, kind)| can_be_made(vm, kind)),
            _ => true,
        }
    }
    const BY_HAND: &str =
        "make the value in the body instead, with `std.random` and `test.list_of`";

    let parameters = body.parameters().unwrap_or_default();
    for Parameter { name, annotation, .. } in &parameters {
        let error = match annotation {
            None => format!(
                "the parameter `{name}` needs a type to be generated from: write `{name}: Int`, say"
            ),
            Some(kind) if can_be_made(vm, kind) => continue,
            Some(kind) => format!("can't generate `{name}: {kind}`: {BY_HAND}"),
        };
        return Err(Error::bug(error));
    }
    Target::of_parameters(vm, &parameters).map_err(|error| {
        let why = error.message().replace("a model can't produce", "a field is");
        let hint = error.to_diagnostic().hint.unwrap_or_else(|| BY_HAND.to_owned());
        Error::bug(format!("can't generate the arguments: {why}")).hint(hint)
    })
}

impl<'a> Trials<'a> {
    /// Puts `chooser` in charge of all that can vary, until [`Trials::close`].
    pub fn open(
        vm: &mut Vm,
        chooser: Arc<Chooser>,
        body: &'a Function,
        around: Around<'a>,
    ) -> Result<Trials<'a>> {
        let parameters = parameters_of(vm, body)?;
        let file = Case::file(vm).ok_or_else(|| Error::bug("there is no test file"))?;
        let simulation = clock::start(vm, &chooser.case, Some(chooser.clone()));
        let model = chooser.clone();
        vm.set_context(Some(chooser.clone()));
        vm.set_context(Some(Arc::new(Understudy(Box::new(move |vm, asked| {
            model.improvise(vm, asked)
        })))));
        vm.set_context(Some(Arc::<Arc<dyn Chance>>::new(chooser.clone())));
        Ok(Trials {
            chooser,
            unused: None,
            file,
            around,
            body,
            parameters,
            simulation,
            arguments: Vec::new(),
            arguments_at: None,
            has_named_sleepers: false,
        })
    }

    pub fn close(self, vm: &mut Vm) {
        vm.set_context::<Chooser>(None);
        vm.set_context::<Arc<dyn Chance>>(None);
        vm.set_context::<Understudy>(None);
    }

    /// Makes a run that follows `script`, with at most `limit` choices. After an error, which is a
    /// reason to stop, call [`Trials::abandon`]. The case may stay on trial for the next run.
    #[inline]
    pub fn run(&mut self, vm: &mut Vm, script: &[i64], limit: usize) -> Result<Outcome> {
        self.chooser.lock().restart(script, limit);
        self.simulation.restart();
        self.arguments_at = None;
        if !self.chooser.case.is_untouched() {
            self.chooser.case.begin_trial();
        }
        let mut earlier_tasks = None;
        if let Some(before) = self.around.before {
            if !before(vm)? {
                return self.finish(vm);
            }
            self.chooser.case.begin_step(None);
            earlier_tasks = Some(self.chooser.case.tasks());
        }
        match self.make_arguments(vm).and_then(|()| vm.call_taking(self.body, &mut self.arguments))
        {
            Ok(Value::Null | Value::True) if self.was_uneventful() => Ok(Outcome::Passed),
            result => {
                let earlier_tasks = earlier_tasks.unwrap_or_default();
                finish_step(vm, &self.chooser.case, None, 0, &earlier_tasks, |_| result)?;
                self.finish(vm)
            }
        }
    }

    /// Whether the run has left nothing to judge or to clear up, as most runs of a property do.
    #[inline]
    fn was_uneventful(&self) -> bool {
        let case = &self.chooser.case;
        case.is_untouched()
            && !case.attachments.is_used()
            && self.around.after.is_none()
            && self.unused.as_ref().is_some_and(Vec::is_empty)
            && !self.simulation.has_company()
            && !self.chooser.lock().has_overrun
    }

    /// Clears up after a run that was stopped, and gives its failures.
    pub fn abandon(&mut self, vm: &mut Vm) -> Vec<Failure> {
        match self.finish(vm) {
            Ok(Outcome::Failed(failures)) => failures,
            _ => self.chooser.case.end_trial().failures,
        }
    }

    #[inline(never)]
    fn finish(&mut self, vm: &mut Vm) -> Result<Outcome> {
        let case = &self.chooser.case;
        self.around.after.map_or(Ok(()), |after| after(vm))?;
        if self.simulation.has_company() {
            let sleepers = clock::wind_down(vm, &self.simulation)?;
            if !sleepers.is_empty() && !std::mem::replace(&mut self.has_named_sleepers, true) {
                clock::name_sleepers(case, &sleepers);
            }
        }
        case.report_unawaited();
        let trial = case.end_trial();
        let outcome = match () {
            _ if self.chooser.lock().has_overrun => Outcome::Cut,
            _ if !trial.failures.is_empty() => Outcome::Failed(trial.failures),
            _ if trial.is_skipped => Outcome::Skipped,
            _ if trial.is_discarded => Outcome::Discarded,
            _ => Outcome::Passed,
        };
        let has_used_doubles = case.attachments.were_used();
        let may_be_unused = self.unused.as_ref().is_none_or(|stubs| !stubs.is_empty());
        if matches!(outcome, Outcome::Passed) && may_be_unused {
            let unused = if has_used_doubles { case.kit().unused() } else { Vec::new() };
            let earlier = self.unused.get_or_insert_with(|| unused.clone());
            earlier.retain(|stub| unused.iter().any(|again| again.place == stub.place));
        }
        if has_used_doubles {
            case.attachments.clear();
            case.kit().inherit(&self.file.kit());
            case.attachments.were_used();
        }
        Ok(outcome)
    }

    #[inline]
    fn make_arguments(&mut self, vm: &mut Vm) -> Result<()> {
        let Target { schema, constructors } = &self.parameters;
        let Shape::Object(fields) = &schema.root else { unreachable!("parameters are an object") };
        if fields.is_empty() {
            return Ok(());
        }
        let state = &mut self.chooser.lock();
        self.arguments_at = Some(state.source.count());
        let (hints, constructors) = (Hints::none(), Some(&constructors[..]));
        let enumerates = self.chooser.enumerates;
        let mut generator =
            Generator { vm, state, schema, constructors, hints, enumerates, within: Vec::new() };
        self.arguments.clear();
        for (field, site) in fields.iter().zip(1..) {
            let value = generator.value(&field.shape, site << 32)?;
            generator.state.tell(|| format!("{} = {}", field.name, value.inspect()));
            self.arguments.push(value);
        }
        Ok(())
    }

    /// Tells the arguments of the latest run, whose choices were `script`, without running it again.
    pub fn tell_arguments(&mut self, vm: &mut Vm, script: &[i64]) {
        if let Some(start) = self.arguments_at {
            self.chooser.lock().restart(&script[start..], script.len() - start);
            _ = self.make_arguments(vm);
        }
    }
}
