//! The step of a path: an edit of one item, entry or field.

use super::edit::{Edit, can_grow};
use crate::check::Check;
use crate::tree::{Flow, Frame, Node, Operand};
use crate::value::{Owned, Position};
use crate::{Map, Result, Runtime, Str, Value, Vm, ops};

/// What a [`Part`] does where there is no such part yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Missing {
    Raise,
    Set,
    /// As `insert` does, which in a list also makes room where there is an item.
    Insert,
}

/// An edit of one item, entry or field. Unless it raises where that is missing, `inner` replaces
/// the part whatever it was, and cannot fail.
pub(crate) struct Part<E> {
    pub(crate) key: Operand,
    /// Where a constant key was last found.
    pub(crate) position: Option<Position>,
    pub(crate) missing: Missing,
    pub(crate) inner: E,
}

impl<E: Edit> Part<E> {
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
            let (check, field) = (&variant.checks[position], &mut fields[position]);
            return self.inner.apply_to_copy(check, field, operands, runtime, &misfit);
        }
        let mut edit = |part: &mut Value| self.inner.apply(part, operands, runtime);
        if self.missing != Missing::Insert || matches!(target, Value::Map(_)) {
            edit = match ops::update(target, &key, edit) {
                Ok(edited) => return edited,
                Err(edit) => edit,
            };
        }
        if self.missing == Missing::Raise {
            return Err(ops::not_assignable(target, &key));
        }
        let mut value = Value::Null;
        edit(&mut value)?;
        let add = if self.missing == Missing::Set { ops::set } else { ops::insert };
        add(target, &key, value, runtime)
    }

    #[inline(never)]
    fn add_entry(
        &self,
        map: &mut Map,
        key: &Str,
        operands: E::Operands<'_>,
        runtime: &Runtime,
    ) -> Result<()> {
        let mut value = Value::Null;
        self.inner.apply(&mut value, operands, runtime)?;
        ops::reserve_growth(runtime, map.len() * Map::ENTRY_SIZE, 0)?;
        map.push_new(key.clone(), value);
        Ok(())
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
                list.simple_item_mut(*index)
            }
            (Value::Map(map), Value::Str(key)) => match map.position(key, self.position.as_ref()) {
                Some(position) => map.simple_value_mut(position),
                None if self.missing == Missing::Raise || !map.is_flat() => None,
                None => return self.add_entry(map, key, operands, runtime),
            },
            (Value::Struct(record), Value::Str(name)) if self.missing != Missing::Insert => {
                let fits = |&at: &usize| {
                    self.inner.keeps(&record.variant().checks[at], &record.values()[at], &operands)
                };
                let position = record.position_cached(name, self.position.as_ref()).filter(fits);
                position.map(|at| (&mut record.0.make_unique(0).into_items()[at], None))
            }
            _ => None,
        };
        let Some((part, facts)) = part else {
            return self.apply_generally(target, key, operands, runtime);
        };
        let edited = self.inner.apply(part, operands, runtime);
        facts.inspect(|facts| facts.note_added(part));
        edited
    }

    fn is_sure(
        &self,
        target: &Value,
        (key, inner): &Self::Operands<'_>,
        runtime: &Runtime,
    ) -> bool {
        match (self.missing, target, &**key) {
            (Missing::Raise, ..) => false,
            (_, Value::Map(_), Value::Str(_)) => can_grow(target, runtime),
            (_, Value::List(list), &Value::Int(index)) => {
                ops::position(index, list.len()).is_some() && can_grow(target, runtime)
            }
            (Missing::Set, Value::Struct(record), Value::Str(name)) => {
                let (checks, fields) = (&record.variant().checks, record.values());
                record
                    .position(name)
                    .is_some_and(|at| self.inner.keeps(&checks[at], &fields[at], inner))
            }
            _ => false,
        }
    }

    fn keeps(&self, check: &Check, target: &Value, (key, inner): &Self::Operands<'_>) -> bool {
        // Only an edit that goes further in looks at the old part.
        let part = || match (self.missing, target, &**key) {
            (Missing::Raise, Value::List(list), &Value::Int(index)) => ops::item(list, index),
            (Missing::Raise, _, Value::Str(key)) => ops::member(target, key),
            _ => None,
        };
        check.accepts_all_like(target)
            || check
                .allows_part(key, |it| self.inner.keeps(it, part().unwrap_or(&Value::Null), inner))
    }
}
