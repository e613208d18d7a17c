//! `match`.

use ecko_syntax::Span;

use super::{Boxed, Flow, Frame, Node, Operand, Rest, Slot, Unwind};
use crate::fast::access::Key;
use crate::value::{Owned, Ref};
use crate::{Error, Str, Value, Vm};

pub(crate) enum Pattern {
    /// Fits anything. `_` has [`Slot::NONE`].
    Bind(Slot),
    Literal(Value),
    List(Box<[Pattern]>),
    /// A variant, and unless only it is named, all its fields in order.
    Variant(Str, Option<Box<[Pattern]>>),
    /// A map or struct, or the named variant, with at least these keys.
    Fields(Option<Str>, Box<[(Key, Pattern)]>),
}

impl Pattern {
    /// Whether `value` fits. What the pattern names goes to `bind`.
    #[inline(always)]
    pub(crate) fn fits(&self, value: &Value, bind: &mut impl FnMut(Slot, &Value)) -> bool {
        if let Pattern::Bind(slot) = self {
            bind(*slot, value);
            return true;
        }
        match (self, value) {
            (Pattern::Literal(literal), _) => {
                literal.equals_shallowly(value).unwrap_or_else(|| literal == value)
            }
            (Pattern::Variant(name, items), Value::Struct(record)) => {
                record.variant().name == *name
                    && items.as_ref().is_none_or(|items| all_fit(items, record.values(), bind))
            }
            (Pattern::List(items), Value::List(list)) => {
                items.len() == list.len() && all_fit(items, list, bind)
            }
            (Pattern::Fields(name, fields), Value::Struct(record)) => {
                name.as_ref().is_none_or(|name| record.variant().name == *name)
                    && fields_fit(fields, value.borrowed(), bind)
            }
            (Pattern::Fields(None, fields), Value::Map(_)) => {
                fields_fit(fields, value.borrowed(), bind)
            }
            _ => false,
        }
    }

    /// [`Pattern::fits`] for a pattern within another, which is most often just a name.
    #[inline(always)]
    fn fits_within(&self, value: &Value, bind: &mut impl FnMut(Slot, &Value)) -> bool {
        #[inline(never)]
        fn fits(pattern: &Pattern, value: Ref, bind: &mut impl FnMut(Slot, &Value)) -> bool {
            pattern.fits(&value, bind)
        }
        let Pattern::Bind(slot) = self else { return fits(self, value.borrowed(), bind) };
        bind(*slot, value);
        true
    }
}

#[inline(always)]
fn all_fit(patterns: &[Pattern], values: &[Value], bind: &mut impl FnMut(Slot, &Value)) -> bool {
    patterns.len() == values.len()
        && patterns.iter().zip(values).all(|(pattern, value)| pattern.fits_within(value, bind))
}

fn fields_fit(fields: &[(Key, Pattern)], value: Ref, bind: &mut impl FnMut(Slot, &Value)) -> bool {
    fields.iter().all(|(key, pattern)| {
        key.find(&value).is_some_and(|field| pattern.fits_within(&field, bind))
    })
}

pub(crate) struct Arm {
    pub(crate) pattern: Pattern,
    pub(crate) guard: Option<Boxed>,
    pub(crate) body: Operand,
}

pub(crate) struct Match {
    pub(crate) subject: Operand,
    pub(crate) arms: Box<[Arm]>,
    pub(crate) span: Span,
}

/// The body of the first of `arms` that takes `subject`, whose variables are then bound.
#[inline(always)]
pub(crate) fn choose<'a>(
    arms: impl Iterator<Item = &'a Arm>,
    subject: Owned,
    span: &Span,
    vm: &mut Vm,
    frame: Frame,
) -> Flow<&'a Operand> {
    for arm in arms {
        if arm.pattern.fits(&subject, &mut |slot, value| vm.store(frame, slot, value.clone()))
            && arm.guard.as_ref().map_or(Ok(true), |guard| guard.test(vm, frame))?
        {
            return Ok(&arm.body);
        }
    }
    Err(unmatched(subject.into_inner(), *span, vm))
}

#[cold]
fn unmatched(subject: Value, span: Span, vm: &mut Vm) -> Unwind {
    let cause = vm.handling.as_ref().map(|error| format!(" (while handling: {})", error.message()));
    let message = format!(
        "Non-exhaustive match: no pattern matched {}{}",
        subject.brief(),
        cause.unwrap_or_default()
    );
    vm.raise(Error::bug(message), span)
}

impl Node for Match {
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let subject = self.subject.eval(vm, frame)?.held();
        choose(self.arms.iter(), subject, &self.span, vm, frame)?.eval(vm, frame)
    }

    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        let subject = self.subject.eval(vm, frame)?.held();
        choose(self.arms.iter(), subject, &self.span, vm, frame)?.exec(vm, frame, rest)
    }

    fn link(&mut self, rest: &Rest) {
        self.arms.iter_mut().for_each(|arm| arm.body.link(rest));
    }
}
