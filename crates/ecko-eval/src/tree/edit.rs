//! Edits: changes that are made to a value where it lies.
//!
//! An edit first evaluates its operands, and then changes its target without running any script
//! code. If that fails the target is as it was. So `v = push(v, x)` can work on the variable itself,
//! and paths are edits within edits: `grid[i][j] += 1` is a [`Part`] of a [`Part`] of an [`AddTo`].

use ecko_syntax::Span;
use smallvec::SmallVec;

use super::{Flow, Frame, Node, Operand};
use crate::ops::quick::{self, Operator};
use crate::value::{Owned, Position};
use crate::{Error, Map, Result, Runtime, Str, Type, Value, Vm, ops};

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

    /// Whether `target`, which fits `kind`, surely fits afterwards.
    fn keeps(&self, _kind: &Type, _target: &Value, _operands: &Self::Operands<'_>) -> bool {
        false
    }

    /// Applies the edit to a target that has an annotation. `misfit` makes the error.
    fn apply_checked(
        &self,
        kind: &Type,
        target: &mut Value,
        operands: Self::Operands<'_>,
        runtime: &Runtime,
        misfit: &dyn Fn(&Value) -> Error,
    ) -> Result<()> {
        if matches!(kind, Type::Any) || self.keeps(kind, target, &operands) {
            return self.apply(target, operands, runtime);
        }
        let mut changed = target.clone();
        self.apply(&mut changed, operands, runtime)?;
        if !kind.accepts(&changed) {
            return Err(misfit(&changed));
        }
        target.assign(changed);
        Ok(())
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

    fn keeps(&self, kind: &Type, _: &Value, value: &Owned) -> bool {
        kind.accepts(value)
    }
}

pub(crate) struct AddTo(pub(crate) Operand);

impl Edit for AddTo {
    one_operand!();

    #[inline(always)]
    fn apply(&self, target: &mut Value, more: Owned, runtime: &Runtime) -> Result<()> {
        #[inline(never)]
        fn add(target: &mut Value, more: Owned, runtime: &Runtime) -> Result<()> {
            ops::add_to(target, &more, runtime)
        }
        match quick::Add::numbers(target, &more) {
            Some(sum) => target.assign(sum.to_value()),
            None => add(target, more, runtime)?,
        }
        Ok(())
    }

    fn keeps(&self, kind: &Type, _: &Value, more: &Owned) -> bool {
        kind.accepts(more)
    }
}

pub(crate) struct Push(pub(crate) Operand);

impl Edit for Push {
    one_operand!();

    #[inline(always)]
    fn apply(&self, target: &mut Value, item: Owned, runtime: &Runtime) -> Result<()> {
        ops::push(target, item.into_inner(), runtime)
    }

    fn keeps(&self, kind: &Type, _: &Value, item: &Owned) -> bool {
        kind.member().is_some_and(|member| member.accepts(item))
    }
}

pub(crate) struct SubtractFrom(pub(crate) Operand);

impl Edit for SubtractFrom {
    one_operand!();

    #[inline(always)]
    fn apply(&self, target: &mut Value, less: Owned, runtime: &Runtime) -> Result<()> {
        operate::<quick::Subtract>(target, &less, runtime)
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

    fn keeps(&self, kind: &Type, _: &Value, (): &()) -> bool {
        kind.member().is_some()
    }
}

pub(crate) type Change = fn(&mut Value, &Value, &Runtime) -> Result<()>;

/// Any other edit with one operand. The flag tells that it only ever removes members.
pub(crate) struct Simple(pub(crate) Operand, pub(crate) Change, pub(crate) bool);

impl Edit for Simple {
    type Operands<'a> = Owned;

    #[inline(always)]
    fn operands(&self, vm: &mut Vm, frame: Frame) -> Flow<Owned> {
        self.0.eval(vm, frame).map(Value::held)
    }

    #[inline(always)]
    fn apply(&self, target: &mut Value, operand: Owned, runtime: &Runtime) -> Result<()> {
        (self.1)(target, &operand, runtime)
    }

    fn keeps(&self, kind: &Type, _: &Value, _: &Owned) -> bool {
        self.2 && kind.member().is_some()
    }
}

/// `target = target op operand`, as a [`Change`].
pub(crate) fn operate<O: Operator>(
    target: &mut Value,
    operand: &Value,
    runtime: &Runtime,
) -> Result<()> {
    let result = match O::numbers(target, operand) {
        Some(number) => number.to_value(),
        None => ops::binary(O::OP, target.clone(), operand, runtime)?,
    };
    target.assign(result);
    Ok(())
}

fn eval_all<'a>(
    operands: impl Iterator<Item = &'a Operand>,
    vm: &mut Vm,
    frame: Frame,
) -> Flow<SmallVec<[Value; 4]>> {
    operands.map(|operand| operand.eval(vm, frame)).collect()
}

/// `target + a + b`.
pub(crate) struct AddAll(pub(crate) Box<[Operand]>);

impl Edit for AddAll {
    type Operands<'a> = SmallVec<[Value; 4]>;

    fn operands(&self, vm: &mut Vm, frame: Frame) -> Flow<Self::Operands<'_>> {
        eval_all(self.0.iter(), vm, frame)
    }

    fn apply(
        &self,
        target: &mut Value,
        mut operands: Self::Operands<'_>,
        runtime: &Runtime,
    ) -> Result<()> {
        let same_type =
            |operand: &Value| std::mem::discriminant(operand) == std::mem::discriminant(target);
        // Joining is associative, so the target can be left for last, when nothing else can fail.
        if matches!(target, Value::Str(_) | Value::List(_) | Value::Bytes(_))
            && operands.iter().all(same_type)
        {
            let (first, rest) = operands.split_at_mut(1);
            rest.iter().try_for_each(|more| ops::add_to(&mut first[0], more, runtime))?;
            return ops::add_to(target, &first[0], runtime);
        }
        let mut sum = target.clone();
        operands.iter().try_for_each(|more| ops::add_to(&mut sum, more, runtime))?;
        target.assign(sum);
        Ok(())
    }

    fn keeps(&self, kind: &Type, _: &Value, operands: &Self::Operands<'_>) -> bool {
        operands.iter().all(|operand| kind.accepts(operand))
    }
}

/// `merge(target, { .. })`, without making the literal.
pub(crate) struct MergeEntries {
    pub(crate) before: Box<[(Str, Operand)]>,
    /// The first entry that is itself an edit, of what may be the entry's old value.
    pub(crate) edited: Option<Part<Erased>>,
    pub(crate) after: Box<[(Str, Operand)]>,
}

impl Edit for MergeEntries {
    type Operands<'a> = (SmallVec<[Value; 4]>, Option<<Part<Erased> as Edit>::Operands<'a>>);

    fn operands(&self, vm: &mut Vm, frame: Frame) -> Flow<Self::Operands<'_>> {
        let mut values = eval_all(self.before.iter().map(|(_, value)| value), vm, frame)?;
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
        if !matches!(target, Value::Map(_)) {
            // The literal comes first, and so does an error in it.
            let mut literal = Map::new().into();
            if let Some((part, operands)) = self.edited.as_ref().zip(edited) {
                part.apply(&mut literal, operands, runtime)?;
            }
            return ops::merge(target, &literal, runtime);
        }
        if let Some((part, operands)) = self.edited.as_ref().zip(edited) {
            part.apply(target, operands, runtime)?;
        }
        if let Value::Map(map) = target {
            self.before
                .iter()
                .chain(&self.after)
                .zip(values)
                .for_each(|((key, _), value)| map.entry(key).assign(value));
        }
        Ok(())
    }
}

/// Replaces the target with an edit of another value, which may turn out to be the target itself:
/// `groups[k] = push(get(groups, k) ?? [], x)`.
pub(crate) struct Reuse<E>(pub(crate) Operand, pub(crate) E, pub(crate) Span);

impl<E: Edit> Edit for Reuse<E> {
    type Operands<'a> = (Owned, E::Operands<'a>);

    #[inline(always)]
    fn operands(&self, vm: &mut Vm, frame: Frame) -> Flow<Self::Operands<'_>> {
        Ok((self.0.eval(vm, frame)?.held(), self.1.operands(vm, frame)?))
    }

    #[inline(always)]
    fn apply(
        &self,
        target: &mut Value,
        (mut source, operands): Self::Operands<'_>,
        runtime: &Runtime,
    ) -> Result<()> {
        let is_same = target.shares_block_with(&source);
        if is_same {
            source.assign(Value::Null);
        }
        self.1
            .apply(if is_same { target } else { &mut source }, operands, runtime)
            .map_err(|error| error.within(self.2))?;
        if !is_same {
            target.assign(source.into_inner());
        }
        Ok(())
    }

    fn keeps(&self, kind: &Type, target: &Value, (source, operands): &Self::Operands<'_>) -> bool {
        target.shares_block_with(source) && self.1.keeps(kind, target, operands)
    }
}

/// What a [`Part`] does where there is no such part yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Missing {
    Raise,
    Set,
    /// As `insert` does, which in a list also makes room where there is an item.
    Insert,
}

/// An edit of one item, entry or field.
pub(crate) struct Part<E> {
    pub(crate) key: Operand,
    /// Where a constant key was last found.
    pub(crate) position: Option<Position>,
    pub(crate) missing: Missing,
    pub(crate) inner: E,
}

impl<E: Edit> Part<E> {
    #[inline(always)]
    fn find_entry(&self, map: &Map, key: &Str) -> Option<usize> {
        let Some(cache) = &self.position else { return map.position(key) };
        let position = cache.get();
        if map.probe(position, key).is_some() {
            Some(position)
        } else {
            map.position(key).inspect(|&at| cache.set(at))
        }
    }

    #[inline(never)]
    fn apply_generally(
        &self,
        target: &mut Value,
        key: Owned,
        operands: E::Operands<'_>,
        runtime: &Runtime,
    ) -> Result<()> {
        if let (Value::Struct(record), Value::Str(name), true) =
            (&mut *target, &*key, self.missing != Missing::Insert)
            && let Some(position) = record.position(name)
        {
            let mut block = record.0.make_unique(0);
            let (variant, fields) = block.parts();
            let misfit = |value: &Value| ops::field_mismatch(variant, position, value);
            return self.inner.apply_checked(
                &variant.types[position],
                &mut fields[position],
                operands,
                runtime,
                &misfit,
            );
        }
        if self.missing == Missing::Raise {
            return self.inner.apply(ops::part_mut(target, &key)?, operands, runtime);
        }
        let mut value = Value::Null;
        self.inner.apply(&mut value, operands, runtime)?;
        match (target, &*key) {
            (Value::Map(map), Value::Str(key)) => runtime
                .reserve_growth(map.len() * Map::ENTRY_SIZE, 0)
                .map(|()| map.push_new(key.clone(), value)),
            (target, _) if self.missing == Missing::Set => ops::set(target, &key, value, runtime),
            (target, _) => ops::insert(target, &key, value, runtime),
        }
    }
}

impl<E: Edit> Edit for Part<E> {
    type Operands<'a> = (Owned, E::Operands<'a>);

    #[inline(always)]
    fn operands(&self, vm: &mut Vm, frame: Frame) -> Flow<Self::Operands<'_>> {
        Ok((self.key.eval(vm, frame)?.held(), self.inner.operands(vm, frame)?))
    }

    #[inline(always)]
    fn apply(
        &self,
        target: &mut Value,
        (key, operands): Self::Operands<'_>,
        runtime: &Runtime,
    ) -> Result<()> {
        let part = match (&mut *target, &*key) {
            (Value::List(list), Value::Int(index)) if self.missing != Missing::Insert => {
                ops::position(*index, list.len()).map(|position| &mut list.items_mut()[position])
            }
            (Value::Map(map), Value::Str(key)) => {
                self.find_entry(map, key).map(|position| map.value_at_mut(position))
            }
            _ => None,
        };
        match part {
            Some(part) => self.inner.apply(part, operands, runtime),
            None => self.apply_generally(target, key, operands, runtime),
        }
    }

    fn keeps(&self, kind: &Type, target: &Value, (key, operands): &Self::Operands<'_>) -> bool {
        let part = match (target, &**key) {
            (Value::List(list), Value::Int(index)) => {
                ops::position(*index, list.len()).map(|at| &list[at])
            }
            (_, Value::Str(key)) => ops::member(target, key),
            _ => None,
        };
        // A struct checks its own fields.
        matches!(kind, Type::Declared(_))
            || kind.member().is_some_and(|member| {
                *member == Type::Any
                    || self.inner.keeps(member, part.unwrap_or(&Value::Null), operands)
            })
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
    fn keeps(&self, kind: &Type, target: &Value) -> bool;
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

    fn keeps(&self, kind: &Type, target: &Value) -> bool {
        self.0.keeps(kind, target, &self.1)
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

    fn keeps(&self, kind: &Type, target: &Value, prepared: &Self::Operands<'_>) -> bool {
        prepared.keeps(kind, target)
    }
}
