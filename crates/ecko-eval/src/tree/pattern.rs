//! `match`.

use ecko_syntax::Span;
use foldhash::HashSet;

use super::access::Key;
use super::{Boxed, Flow, Frame, Node, Operand, Rest, Slot, Unwind};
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

/// A number that a value shares with every pattern that it can fit, or zero if there is no telling.
#[inline(always)]
fn signature(value: &Value) -> u64 {
    match value {
        Value::Struct(record) => record.variant().name.signature(),
        Value::Str(text) => text.signature(),
        Value::Int(number) => (*number as u64) << 1 | 1,
        _ => 0,
    }
}

/// An int, a string or the name of a variant, as bits that only equal ones can share.
type Word = (Kind, u64);

#[inline(always)]
fn word(value: &Value) -> Option<Word> {
    if let Value::Struct(record) = value {
        Some((Kind::Variant, record.variant().name.bits()))
    } else if let Value::Str(text) = value {
        Some((Kind::String, text.bits()))
    } else {
        Some((Kind::Int, value.as_int()? as u64))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Int,
    String,
    Variant,
}

/// The bits of `signature` that tell anything.
#[inline(always)]
fn mask_for(signature: u64) -> u64 {
    if signature == 0 { 0 } else { u64::MAX }
}

impl Pattern {
    fn signature(&self) -> u64 {
        match self {
            Pattern::Literal(literal) => signature(literal),
            Pattern::Variant(name, _) | Pattern::Fields(Some(name), _) => name.signature(),
            _ => 0,
        }
    }

    /// Whether `value` fits. What the pattern names goes to `bind`.
    #[inline(always)]
    fn fits(&self, value: &Value, bind: &mut impl FnMut(Slot, &Value)) -> bool {
        if let Pattern::Bind(slot) = self {
            bind(*slot, value);
            return true;
        }
        match (self, value) {
            (Pattern::Literal(literal), _) => {
                literal.equals_at_a_glance(value).unwrap_or_else(|| literal == value)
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
    signature: u64,
    mask: u64,
    pattern: Pattern,
    guard: Option<Boxed>,
    body: Operand,
}

impl Arm {
    pub(crate) fn new(pattern: Pattern, guard: Option<Boxed>, body: Operand) -> Arm {
        Arm {
            signature: pattern.signature(),
            mask: mask_for(pattern.signature()),
            pattern,
            guard,
            body,
        }
    }
}

pub(crate) struct Match {
    subject: Operand,
    /// One for each of the leading arms that a word alone decides.
    words: Box<[Word]>,
    arms: Box<[Arm]>,
    span: Span,
}

impl Match {
    pub(crate) fn new(subject: Operand, arms: Box<[Arm]>, specialise: bool, span: Span) -> Match {
        // Equal literals in one file have the same bits. Equal names of variants need not.
        let mut names = HashSet::default();
        let only_binds = |items: &[Pattern]| items.iter().all(|it| matches!(it, Pattern::Bind(_)));
        let words = arms.iter().map_while(|arm| match &arm.pattern {
            _ if arm.guard.is_some() || !specialise => None,
            Pattern::Literal(literal) => word(literal),
            Pattern::Variant(name, items) if items.as_deref().is_none_or(only_binds) => {
                names.insert(name.as_str()).then(|| (Kind::Variant, name.bits()))
            }
            _ => None,
        });
        Match { subject, words: words.collect(), arms, span }
    }

    /// The body of the arm that has the word of `subject`. What its pattern names goes to `bind`.
    #[inline(always)]
    fn by_word(&self, subject: &Value, mut bind: impl FnMut(Slot, &Value)) -> Option<&Operand> {
        let (kind, bits) = word(subject)?;
        let (word, arm) = self.words.iter().zip(&self.arms).find(|(word, _)| word.1 == bits)?;
        if let (Value::Struct(record), Pattern::Variant(_, Some(items))) = (subject, &arm.pattern) {
            if items.len() != record.values().len() {
                return None;
            }
            for (item, value) in items.iter().zip(record.values()) {
                if let Pattern::Bind(slot) = item {
                    bind(*slot, value);
                }
            }
        }
        (word.0 == kind).then_some(&arm.body)
    }

    /// The arms that `subject` might fit.
    #[inline(always)]
    fn candidates(&self, subject: &Value) -> impl Iterator<Item = &Arm> + use<'_> {
        let wanted = signature(subject);
        let mask = mask_for(wanted);
        self.arms.iter().filter(move |arm| (arm.signature ^ wanted) & arm.mask & mask == 0)
    }

    #[inline(always)]
    fn choose(&self, vm: &mut Vm, frame: Frame) -> Flow<&Operand> {
        let subject = self.subject.eval(vm, frame)?.held();
        match self.by_word(
            &subject,
            #[inline(always)]
            |slot, value| vm.store(frame, slot, value.clone()),
        ) {
            Some(body) => Ok(body),
            None => self.by_pattern(vm, frame, subject),
        }
    }

    #[inline(never)]
    fn by_pattern(&self, vm: &mut Vm, frame: Frame, subject: Owned) -> Flow<&Operand> {
        for arm in self.candidates(&subject) {
            if arm.pattern.fits(&subject, &mut |slot, value| vm.store(frame, slot, value.clone()))
                && arm.guard.as_ref().map_or(Ok(true), |guard| guard.test(vm, frame))?
            {
                return Ok(&arm.body);
            }
        }
        Err(self.unmatched(subject.into_inner(), vm))
    }

    #[inline(never)]
    fn peek_by_pattern<'a>(&'a self, vm: &'a Vm, frame: Frame, subject: Ref) -> Option<Ref<'a>> {
        let mut bind = |slot, value: &Value| _ = vm.store_borrowed(frame, slot, value.borrowed());
        let holds = |guard: &Boxed| guard.peek(vm, frame).map(|it| it.is_truthy());
        for arm in self.candidates(&subject) {
            if arm.pattern.fits(&subject, &mut bind)
                && arm.guard.as_ref().map_or(Some(true), holds)?
            {
                return arm.body.peek(vm, frame);
            }
        }
        None
    }

    #[cold]
    fn unmatched(&self, subject: Value, vm: &mut Vm) -> Unwind {
        let cause =
            vm.handling.as_ref().map(|error| format!(" (while handling: {})", error.message()));
        let message = format!(
            "Non-exhaustive match: no pattern matched {}{}",
            subject.brief(),
            cause.unwrap_or_default()
        );
        vm.raise(Error::bug(message), self.span)
    }
}

impl Node for Match {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        self.choose(vm, frame)?.eval(vm, frame)
    }

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        self.choose(vm, frame)?.exec(vm, frame, rest)
    }

    fn link(&mut self, rest: &Rest) {
        self.arms.iter_mut().for_each(|arm| arm.body.link(rest));
    }

    #[inline(always)]
    fn peek<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        // Only the frame of a call that is being peeked at can take the bindings.
        vm.store_borrowed(frame, Slot::NONE, Ref::NULL)?;
        let subject = self.subject.peek(vm, frame)?;
        match self.by_word(
            &subject,
            #[inline(always)]
            |slot, value| _ = vm.store_borrowed(frame, slot, value.borrowed()),
        ) {
            Some(body) => body.peek(vm, frame),
            None => self.peek_by_pattern(vm, frame, subject),
        }
    }
}
