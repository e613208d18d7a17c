//! Edits: changes that are made to a value where it lies.
//!
//! An edit has two halves. The first evaluates its operands, and the second changes its target
//! without running any script code. If that fails the target is as it was. Paths are edits within
//! edits: `grid[i][j] = 0` is a [`Part`] of a [`Part`] of a [`Replace`].
//!
//! In `s.items = push(s.items, x)` the push can only be made in place in the second half, when the
//! list is found where the result goes. [`Reuse`] puts it off until then only if it cannot fail, so
//! no program can tell that it ran late.

use ecko_syntax::Span;
use smallvec::SmallVec;

use super::part::Part;
use crate::check::Check;
use crate::ops::quick;
use crate::ops::quick::Operator;
use crate::tree::{Flow, Frame, Node, Operand};
use crate::value::Owned;
use crate::{Error, Map, Result, Runtime, Str, Value, Vm, ops};

pub(crate) trait Edit: 'static {
    /// The evaluated operands.
    type Operands<'a>;

    fn operands(&self, vm: &mut Vm, frame: Frame) -> Flow<Self::Operands<'_>>;

    fn apply(
        &self,
        target: &mut Value,
        operands: Self::Operands<'_>,
        runtime: &Runtime,
    ) -> Result<()>;

    /// Whether applying it to `target` surely succeeds, and leaves a value of the same type.
    fn is_sure(&self, _target: &Value, _operands: &Self::Operands<'_>, _: &Runtime) -> bool {
        false
    }

    /// Whether `target`, which fits `check`, surely fits afterwards.
    fn keeps(&self, check: &Check, target: &Value, operands: &Self::Operands<'_>) -> bool;

    /// Applies the edit to a copy of a target that has an annotation, and keeps the result if it fits.
    /// `misfit` makes the error.
    #[inline(never)]
    fn apply_to_copy(
        &self,
        check: &Check,
        target: &mut Value,
        operands: Self::Operands<'_>,
        runtime: &Runtime,
        misfit: &dyn Fn(&Value) -> Error,
    ) -> Result<()> {
        let mut changed = target.clone();
        self.apply(&mut changed, operands, runtime)?;
        if !check.accepts(&changed) {
            return Err(misfit(&changed));
        }
        target.assign(changed);
        Ok(())
    }
}

/// Whether one value may take so many bytes.
#[inline(always)]
fn has_room(bytes: usize, runtime: &Runtime) -> bool {
    bytes <= runtime.limits().allocation
}

/// Whether one more member can be added to a list or map.
#[inline(always)]
pub(super) fn can_grow(target: &Value, runtime: &Runtime) -> bool {
    match target {
        Value::List(list) => has_room((list.len() + 1) * size_of::<Value>(), runtime),
        Value::Map(map) => has_room(map.len() * Map::ENTRY_SIZE, runtime),
        _ => false,
    }
}

/// The first half of an edit with one operand, which is its field `0`.
macro_rules! one_operand {
    () => {
        type Operands<'a> = Owned;

        #[inline(always)]
        fn operands(&self, vm: &mut Vm, frame: Frame) -> Flow<Owned> {
            self.0.eval(vm, frame).map(Value::held)
        }
    };
}

pub(crate) struct Replace(pub(crate) Operand);

impl Edit for Replace {
    one_operand!();

    #[inline(always)]
    fn apply(&self, target: &mut Value, value: Owned, _: &Runtime) -> Result<()> {
        target.assign(value.into_inner());
        Ok(())
    }

    #[inline(always)]
    fn keeps(&self, check: &Check, _: &Value, value: &Owned) -> bool {
        check.accepts(value)
    }
}

pub(crate) struct AddTo(pub(crate) Operand);

#[inline(always)]
fn add(target: &mut Value, more: Owned, runtime: &Runtime) -> Result<()> {
    #[inline(never)]
    fn add_generally(target: &mut Value, more: Owned, runtime: &Runtime) -> Result<()> {
        ops::add_to(target, &more, runtime)
    }
    match quick::Add::numbers(target, &more) {
        Some(sum) => target.assign(sum.to_value()),
        None => add_generally(target, more, runtime)?,
    }
    Ok(())
}

impl Edit for AddTo {
    one_operand!();

    #[inline(always)]
    fn apply(&self, target: &mut Value, more: Owned, runtime: &Runtime) -> Result<()> {
        add(target, more, runtime)
    }

    fn keeps(&self, check: &Check, _: &Value, more: &Owned) -> bool {
        check.accepts(more)
    }
}

pub(crate) struct Push(pub(crate) Operand);

impl Edit for Push {
    one_operand!();

    #[inline(always)]
    fn apply(&self, target: &mut Value, item: Owned, runtime: &Runtime) -> Result<()> {
        ops::push(target, item.into_inner(), runtime)
    }

    #[inline(always)]
    fn is_sure(&self, target: &Value, _: &Owned, runtime: &Runtime) -> bool {
        matches!(target, Value::List(_)) && can_grow(target, runtime)
    }

    #[inline(always)]
    fn keeps(&self, check: &Check, _: &Value, item: &Owned) -> bool {
        check.member().is_some_and(|member| member.accepts(item))
    }
}

pub(crate) struct Pop;

impl Edit for Pop {
    type Operands<'a> = ();

    fn operands(&self, _: &mut Vm, _: Frame) -> Flow<()> {
        Ok(())
    }

    #[inline(always)]
    fn apply(&self, target: &mut Value, (): (), _: &Runtime) -> Result<()> {
        ops::pop(target)
    }

    fn is_sure(&self, target: &Value, (): &(), _: &Runtime) -> bool {
        matches!(target, Value::List(_))
    }

    fn keeps(&self, check: &Check, _: &Value, (): &()) -> bool {
        check.member().is_some()
    }
}

/// The builtin that a [`Simple`] edit stands for.
#[derive(Clone, Copy)]
pub(crate) enum Builtin {
    Remove,
    Take,
    Drop,
    Merge,
}

/// Any other edit with one operand.
pub(crate) struct Simple(pub(crate) Operand, pub(crate) Builtin);

impl Edit for Simple {
    one_operand!();

    #[inline(always)]
    fn apply(&self, target: &mut Value, operand: Owned, runtime: &Runtime) -> Result<()> {
        match self.1 {
            Builtin::Remove => ops::remove(target, &operand),
            Builtin::Take => ops::take(target, &operand, runtime),
            Builtin::Drop => ops::drop_first(target, &operand, runtime),
            Builtin::Merge => ops::merge(target, &operand, runtime),
        }
    }

    fn is_sure(&self, target: &Value, operand: &Owned, runtime: &Runtime) -> bool {
        match (self.1, target, &**operand) {
            (Builtin::Remove, Value::Map(_), _) => true,
            (Builtin::Remove, Value::List(list), &Value::Int(index)) => {
                ops::position(index, list.len()).is_some()
            }
            (Builtin::Take | Builtin::Drop, Value::List(_), Value::Int(_)) => true,
            (Builtin::Merge, Value::Map(_), Value::Map(_)) => can_grow(target, runtime),
            _ => false,
        }
    }

    fn keeps(&self, check: &Check, _: &Value, operand: &Owned) -> bool {
        check.member().is_some() && (!matches!(self.1, Builtin::Merge) || check.accepts(operand))
    }
}

/// `merge(target, { .. })`, without making the literal.
pub(crate) struct MergeEntries {
    pub(crate) before: Box<[(Str, Operand)]>,
    /// The first entry that is itself an edit, of what may be the entry's old value.
    pub(crate) edited: Option<Part<Erased>>,
    pub(crate) after: Box<[(Str, Operand)]>,
}

impl MergeEntries {
    fn keys(&self) -> impl Iterator<Item = &Str> {
        self.before.iter().chain(&self.after).map(|(key, _)| key)
    }
}

impl Edit for MergeEntries {
    type Operands<'a> = (SmallVec<[Value; 4]>, Option<<Part<Erased> as Edit>::Operands<'a>>);

    fn operands(&self, vm: &mut Vm, frame: Frame) -> Flow<Self::Operands<'_>> {
        let mut values = SmallVec::new();
        for (_, value) in &self.before {
            values.push(value.eval(vm, frame)?);
        }
        let edited = self.edited.as_ref().map(|edited| edited.operands(vm, frame)).transpose()?;
        for (_, value) in &self.after {
            values.push(value.eval(vm, frame)?);
        }
        Ok((values, edited))
    }

    fn apply(
        &self,
        target: &mut Value,
        (values, edited): Self::Operands<'_>,
        runtime: &Runtime,
    ) -> Result<()> {
        if !matches!(target, Value::Map(_)) || !can_grow(target, runtime) {
            // Any other map gives the same error.
            return ops::merge(target, &Map::new().into(), runtime);
        }
        if let Some((part, operands)) = self.edited.as_ref().zip(edited) {
            part.apply(target, operands, runtime)?;
        }
        if let Value::Map(map) = target {
            self.keys().zip(values).for_each(|(key, value)| map.insert(key.clone(), value));
        }
        Ok(())
    }

    fn is_sure(&self, target: &Value, _: &Self::Operands<'_>, runtime: &Runtime) -> bool {
        matches!(target, Value::Map(_)) && can_grow(target, runtime)
    }

    fn keeps(&self, check: &Check, target: &Value, (values, edited): &Self::Operands<'_>) -> bool {
        let fits = |(key, value): (&Str, _)| {
            check.allows_part(&key.clone().into(), |part| part.accepts(value))
        };
        let mut edited = self.edited.iter().zip(edited);
        self.keys().zip(values).all(fits)
            && edited.all(|(part, operands)| part.keeps(check, target, operands))
    }
}

/// Makes `target` the result of `edit` on `source`, in place if the two are one and the same.
#[inline(always)]
fn edit_and_store(
    target: &mut Value,
    mut source: Owned,
    edit: Option<impl FnOnce(&mut Value) -> Result<()>>,
) -> Result<()> {
    let is_in_place = edit.is_some() && target.shares_block_with(&source);
    if is_in_place {
        source.assign(Value::Null);
    }
    if let Some(edit) = edit {
        edit(if is_in_place { target } else { &mut source })?;
    }
    if !is_in_place {
        target.assign(source.into_inner());
    }
    Ok(())
}

/// Replaces the target with an edit of another value, which may turn out to be the target itself:
/// `groups[k] = push(get(groups, k) ?? [], x)`.
pub(crate) struct Reuse<E> {
    pub(crate) source: Operand,
    pub(crate) edit: E,
    pub(crate) span: Span,
}

impl<E: Edit> Edit for Reuse<E> {
    /// The source, and unless the edit has been made to it already, the edit's operands.
    type Operands<'a> = (Owned, Option<E::Operands<'a>>);

    #[inline(always)]
    fn operands(&self, vm: &mut Vm, frame: Frame) -> Flow<Self::Operands<'_>> {
        let mut source = self.source.eval(vm, frame)?.held();
        let operands = self.edit.operands(vm, frame)?;
        if self.edit.is_sure(&source, &operands, &vm.runtime) {
            return Ok((source, Some(operands)));
        }
        std::hint::cold_path();
        let edited = self.edit.apply(&mut source, operands, &vm.runtime);
        vm.at(self.span, edited).map(|()| (source, None))
    }

    #[inline(always)]
    fn apply(
        &self,
        target: &mut Value,
        (source, operands): Self::Operands<'_>,
        runtime: &Runtime,
    ) -> Result<()> {
        let edit = |operands| {
            #[inline(always)]
            |value: &mut Value| self.edit.apply(value, operands, runtime)
        };
        edit_and_store(target, source, operands.map(edit))
    }

    #[inline(always)]
    fn keeps(
        &self,
        check: &Check,
        target: &Value,
        (source, operands): &Self::Operands<'_>,
    ) -> bool {
        check.accepts_all_like(source)
            || (target.shares_block_with(source) || check.accepts(source))
                && operands.as_ref().is_none_or(|it| self.edit.keeps(check, source, it))
    }
}

/// [`Reuse`] for `source + a + b`.
pub(crate) struct Sum {
    pub(crate) source: Operand,
    /// Each further operand, and the span of the sum that it ends.
    pub(crate) more: Box<[(Operand, Span)]>,
}

impl Edit for Sum {
    /// The sum so far, and what is still to be appended to it.
    type Operands<'a> = (Owned, Option<Owned>);

    fn operands(&self, vm: &mut Vm, frame: Frame) -> Flow<Self::Operands<'_>> {
        let (mut sum, mut tail) = (self.source.eval(vm, frame)?.held(), None::<Owned>);
        for (operand, span) in &self.more {
            let (more, runtime) = (operand.eval(vm, frame)?.held(), &*vm.runtime);
            if let Some(number) = quick::Add::numbers(&sum, &more) {
                sum.assign(number.to_value());
                continue;
            }
            let size = || {
                let tail = tail.as_ref().map_or(Some(0), |tail| ops::size_of_sequence(tail));
                Some(ops::size_of_sequence(&sum)? + tail? + ops::size_of_sequence(&more)?)
            };
            let is_sure = sum.has_type_of(&more) && size().is_some_and(|it| has_room(it, runtime));
            // Joining is associative, so the source can be left for last.
            let added = match &mut tail {
                None if is_sure => {
                    tail = Some(more);
                    continue;
                }
                Some(tail) if is_sure => add(tail, more, runtime),
                _ => {
                    let mut terms = tail.take().into_iter().chain([more]);
                    terms.try_for_each(|more| add(&mut sum, more, runtime))
                }
            };
            vm.at(*span, added)?;
        }
        Ok((sum, tail))
    }

    #[inline(always)]
    fn apply(
        &self,
        target: &mut Value,
        (sum, tail): Self::Operands<'_>,
        runtime: &Runtime,
    ) -> Result<()> {
        let append = |tail: Owned| move |value: &mut Value| ops::add_to(value, &tail, runtime);
        edit_and_store(target, sum, tail.map(append))
    }

    fn keeps(&self, check: &Check, target: &Value, (sum, tail): &Self::Operands<'_>) -> bool {
        (target.shares_block_with(sum) || check.accepts(sum))
            && tail.as_ref().is_none_or(|tail| check.accepts(tail))
    }
}

/// An edit whose type is not known, at the price of an allocation each time.
pub(crate) struct Erased(Box<dyn Prepare>);

impl Erased {
    pub(crate) fn new(edit: impl Edit) -> Erased {
        Erased(Box::new(edit))
    }
}

trait Prepare {
    fn prepare(&self, vm: &mut Vm, frame: Frame) -> Flow<Box<dyn Prepared + '_>>;
}

/// An edit together with its operands.
pub(crate) trait Prepared {
    fn apply(self: Box<Self>, target: &mut Value, runtime: &Runtime) -> Result<()>;
    fn is_sure(&self, target: &Value, runtime: &Runtime) -> bool;
    fn keeps(&self, check: &Check, target: &Value) -> bool;
}

impl<E: Edit> Prepare for E {
    fn prepare(&self, vm: &mut Vm, frame: Frame) -> Flow<Box<dyn Prepared + '_>> {
        Ok(Box::new((self, self.operands(vm, frame)?)))
    }
}

impl<'a, E: Edit> Prepared for (&'a E, E::Operands<'a>) {
    fn apply(self: Box<Self>, target: &mut Value, runtime: &Runtime) -> Result<()> {
        self.0.apply(target, self.1, runtime)
    }

    fn is_sure(&self, target: &Value, runtime: &Runtime) -> bool {
        self.0.is_sure(target, &self.1, runtime)
    }

    fn keeps(&self, check: &Check, target: &Value) -> bool {
        self.0.keeps(check, target, &self.1)
    }
}

impl Edit for Erased {
    type Operands<'a> = Box<dyn Prepared + 'a>;

    fn operands(&self, vm: &mut Vm, frame: Frame) -> Flow<Self::Operands<'_>> {
        self.0.prepare(vm, frame)
    }

    fn apply(
        &self,
        target: &mut Value,
        prepared: Self::Operands<'_>,
        runtime: &Runtime,
    ) -> Result<()> {
        prepared.apply(target, runtime)
    }

    fn is_sure(&self, target: &Value, prepared: &Self::Operands<'_>, runtime: &Runtime) -> bool {
        prepared.is_sure(target, runtime)
    }

    fn keeps(&self, check: &Check, target: &Value, prepared: &Self::Operands<'_>) -> bool {
        prepared.keeps(check, target)
    }
}
