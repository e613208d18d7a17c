//! A `match` that finds its arm by comparing words.
//!
//! Leading arms that all name an int, a string or a variant are found by the subject's word. For the
//! other arms, a hash of the subject rules out most without trying their patterns.

use std::marker::PhantomData;

use ecko_syntax::Span;

use super::Speculate;
use crate::tree::pattern::{Arm, Match, Pattern, choose};
use crate::tree::{Boxed, Flow, Frame, Node, Operand, Rest, Slot};
use crate::value::{Owned, Ref};
use crate::{Str, Struct, Value, Vm};

/// A hash that a value shares with every pattern that it can fit, or zero if there is no telling.
#[inline(always)]
fn signature(value: &Value) -> u64 {
    match value {
        Value::Struct(record) => record.variant().name.signature(),
        Value::Str(text) => text.signature(),
        Value::Int(number) => (*number as u64) << 1 | 1,
        _ => 0,
    }
}

/// [`signature`], which for a list is that of its first item, as in `match [state, event]`.
#[inline(always)]
fn leading_signature(value: &Value) -> u64 {
    if let Value::List(list) = value { list.first().map_or(0, signature) } else { signature(value) }
}

/// What the leading arms name. A *word* is bits that only equal ones can share.
trait Kind: 'static {
    /// Whether the word of a value says that it is a struct.
    const HAS_FIELDS: bool = false;

    fn word(value: &Value) -> Option<u64>;

    fn word_of_pattern(pattern: &Pattern) -> Option<u64> {
        if let Pattern::Literal(literal) = pattern { Self::word(literal) } else { None }
    }

    /// Whether every equal value has this word, as inline text does.
    #[inline(always)]
    fn is_only_word(word: u64) -> bool {
        word & 1 == 1
    }
}

struct Ints;

impl Kind for Ints {
    #[inline(always)]
    fn word(value: &Value) -> Option<u64> {
        value.as_int().map(|number| number as u64)
    }

    #[inline(always)]
    fn is_only_word(_: u64) -> bool {
        true
    }
}

/// Equal literals in one file have the same bits.
struct Strings;

impl Kind for Strings {
    #[inline(always)]
    fn word(value: &Value) -> Option<u64> {
        if let Value::Str(text) = value { Some(text.bits()) } else { None }
    }
}

struct Variants;

impl Kind for Variants {
    const HAS_FIELDS: bool = true;

    #[inline(always)]
    fn word(value: &Value) -> Option<u64> {
        if let Value::Struct(record) = value { Some(record.variant().name.bits()) } else { None }
    }

    fn word_of_pattern(pattern: &Pattern) -> Option<u64> {
        pattern.variant().map(Str::bits)
    }
}

impl Pattern {
    fn variant(&self) -> Option<&Str> {
        match self {
            Pattern::Variant(name, _) | Pattern::Fields(Some(name), _) => Some(name),
            _ => None,
        }
    }

    fn signature(&self) -> u64 {
        match self {
            Pattern::Literal(literal) => signature(literal),
            _ => self.variant().map_or(0, Str::signature),
        }
    }

    fn leading_signature(&self) -> u64 {
        let Pattern::List(items) = self else { return self.signature() };
        items.first().map_or(0, Pattern::signature)
    }
}

/// An arm, and what has been worked out about it.
struct Case {
    signature: u64,
    /// The fewest and the most fields of a subject that its word alone makes fit. There is no such
    /// number if the arm has a guard or looks into the fields.
    fields: (u32, u32),
    /// The position of each field that it names, and where that goes.
    bound: Box<[(u32, Slot)]>,
    arm: Arm,
}

impl Case {
    fn new(arm: Arm) -> Case {
        const NEVER: (u32, u32) = (1, 0);
        let slot = |item: &Pattern| if let Pattern::Bind(slot) = item { Some(*slot) } else { None };
        let (fields, slots) = match &arm.pattern {
            _ if arm.guard.is_some() => (NEVER, Vec::new()),
            Pattern::Literal(_) | Pattern::Variant(_, None) => ((0, u32::MAX), Vec::new()),
            Pattern::Variant(_, Some(items))
                if let Some(slots) = items.iter().map(slot).collect() =>
            {
                ((items.len() as u32, items.len() as u32), slots)
            }
            _ => (NEVER, Vec::new()),
        };
        Case {
            signature: arm.pattern.leading_signature(),
            fields,
            bound: (0..).zip(slots).filter(|(_, slot)| *slot != Slot::NONE).collect(),
            arm,
        }
    }
}

struct Switch<K> {
    subject: Operand,
    /// Whether the subject has no effects, and is not moved.
    borrows: bool,
    cases: Box<[Case]>,
    /// Those of the leading cases that have one.
    words: Box<[u64]>,
    /// The slot of the case after those, if it takes anything.
    otherwise: Option<Slot>,
    span: Span,
    kind: PhantomData<K>,
}

/// The node for a `match`.
pub(crate) fn switch(general: Match, borrows: bool) -> Boxed {
    match general.arms.first().map(|arm| &arm.pattern) {
        Some(Pattern::Literal(Value::Int(_))) => Boxed::new(Switch::<Ints>::new(general, borrows)),
        Some(Pattern::Literal(_)) => Boxed::new(Switch::<Strings>::new(general, borrows)),
        _ => Boxed::new(Switch::<Variants>::new(general, borrows)),
    }
}

/// Where the word of a subject leads.
enum Found<'a> {
    Case(&'a Case),
    Otherwise(Slot, &'a Operand),
    /// One of these cases, if any.
    Among(&'a [Case]),
}

impl<K: Kind> Switch<K> {
    fn new(Match { subject, arms, span }: Match, borrows: bool) -> Switch<K> {
        // Equal names of variants need not have the same bits.
        let mut by_name = foldhash::HashMap::default();
        let word = |arm: &Arm| {
            let word = K::word_of_pattern(&arm.pattern)?;
            let is_first = |name: &Str| *by_name.entry(name.clone()).or_insert(word) == word;
            arm.pattern.variant().is_none_or(is_first).then_some(word)
        };
        let words: Box<[_]> = arms.iter().map_while(word).collect();
        let otherwise = match arms.get(words.len()) {
            Some(Arm { pattern: Pattern::Bind(slot), guard: None, .. }) => Some(*slot),
            _ => None,
        };
        let cases = arms.into_iter().map(Case::new).collect();
        Switch { subject, borrows, cases, words, otherwise, span, kind: PhantomData }
    }

    #[inline(always)]
    fn find(&self, subject: &Value) -> Found<'_> {
        let Some(word) = K::word(subject) else { return Found::Among(&self.cases) };
        let Some(position) = self.words.iter().position(|own| *own == word) else {
            return match (self.otherwise, &self.cases[self.words.len()..]) {
                _ if !K::is_only_word(word) => Found::Among(&self.cases),
                (Some(slot), [case, ..]) => Found::Otherwise(slot, &case.arm.body),
                (_, others) => Found::Among(others),
            };
        };
        let case = &self.cases[position];
        let fields = match subject {
            Value::Struct(record) if K::HAS_FIELDS => record.values().len() as u32,
            _ => 0,
        };
        if case.fields.0 <= fields && fields <= case.fields.1 {
            return Found::Case(case);
        }
        Found::Among(&self.cases[position..])
    }

    #[inline(always)]
    fn choose(&self, vm: &mut Vm, frame: Frame) -> Flow<&Operand> {
        if self.borrows
            && let Some(subject) = self.subject.speculate(vm, frame)
        {
            // A variable that is still in use holds it, so storing in the arm's cannot free it.
            let subject = subject.into_bits();
            match self.find(&subject) {
                Found::Case(case) => {
                    if let (Value::Struct(record), true) = (&*subject, K::HAS_FIELDS) {
                        copy_fields(record, &case.bound, vm, frame);
                    }
                    return Ok(&case.arm.body);
                }
                Found::Otherwise(Slot::NONE, body) => return Ok(body),
                _ => {}
            }
        }
        self.choose_owned(vm, frame)
    }

    #[inline(always)]
    fn choose_owned(&self, vm: &mut Vm, frame: Frame) -> Flow<&Operand> {
        let subject = self.subject.eval(vm, frame)?.held();
        match self.find(&subject) {
            Found::Case(case) if K::HAS_FIELDS && !case.bound.is_empty() => {
                unpack(subject, &case.bound, vm, frame);
                Ok(&case.arm.body)
            }
            Found::Case(case) => Ok(&case.arm.body),
            Found::Otherwise(slot, body) => {
                vm.store(frame, slot, subject.into_inner());
                Ok(body)
            }
            Found::Among(cases) => by_pattern(cases, subject, &self.span, vm, frame),
        }
    }
}

/// The arms among `cases` that `subject` might fit.
#[inline(always)]
fn candidates<'a>(cases: &'a [Case], subject: &Value) -> impl Iterator<Item = &'a Arm> + use<'a> {
    let wanted = leading_signature(subject);
    let may_fit = move |own: u64| own == wanted || own == 0 || wanted == 0;
    cases.iter().filter(move |case| may_fit(case.signature)).map(|case| &case.arm)
}

#[inline(never)]
fn by_pattern<'a>(
    cases: &'a [Case],
    subject: Owned,
    span: &Span,
    vm: &mut Vm,
    frame: Frame,
) -> Flow<&'a Operand> {
    choose(candidates(cases, &subject), subject, span, vm, frame)
}

#[inline(never)]
fn speculate_by_pattern<'a>(
    cases: &'a [Case],
    subject: Ref,
    vm: &'a Vm,
    frame: Frame,
) -> Option<Ref<'a>> {
    let mut bind = |slot, value: &Value| _ = vm.store_borrowed(frame, slot, value.borrowed());
    let passes = |guard: &Boxed| guard.speculate(vm, frame).map(|it| it.is_truthy());
    for arm in candidates(cases, &subject) {
        if arm.pattern.fits(&subject, &mut bind) && arm.guard.as_ref().map_or(Some(true), passes)? {
            return arm.body.speculate(vm, frame);
        }
    }
    None
}

/// Stores fields of the struct `subject`. They are moved if nothing else holds it.
#[inline(always)]
fn unpack(mut subject: Owned, bound: &[(u32, Slot)], vm: &mut Vm, frame: Frame) {
    let Value::Struct(record) = &mut *subject else { return };
    if let Some((_, fields)) = record.0.unshared_parts() {
        for &(position, slot) in bound {
            vm.slot_mut(frame, slot).assign(std::mem::take(&mut fields[position as usize]));
        }
    } else {
        copy_fields(record, bound, vm, frame);
    }
}

#[inline(always)]
fn copy_fields(record: &Struct, bound: &[(u32, Slot)], vm: &mut Vm, frame: Frame) {
    for &(position, slot) in bound {
        vm.slot_mut(frame, slot).assign(record.values()[position as usize].clone());
    }
}

impl<K: Kind> Node for Switch<K> {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        self.choose(vm, frame)?.eval(vm, frame)
    }

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        self.choose(vm, frame)?.exec(vm, frame, rest)
    }

    fn link(&mut self, rest: &Rest) {
        self.cases.iter_mut().for_each(|case| case.arm.body.link(rest));
    }
}

impl<K: Kind> Speculate for Switch<K> {
    #[inline(always)]
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        // Only the frame of a speculative call can take the bindings.
        vm.store_borrowed(frame, Slot::NONE, Ref::NULL)?;
        let subject = self.subject.speculate(vm, frame)?;
        let body = match self.find(&subject) {
            Found::Case(case) => {
                if let (Value::Struct(record), true) = (&*subject, K::HAS_FIELDS) {
                    for &(position, slot) in &case.bound {
                        vm.store_borrowed(
                            frame,
                            slot,
                            record.values().get(position as usize)?.borrowed(),
                        )?;
                    }
                }
                &case.arm.body
            }
            Found::Otherwise(slot, body) => {
                vm.store_borrowed(frame, slot, subject).map(|()| body)?
            }
            Found::Among(cases) => return speculate_by_pattern(cases, subject, vm, frame),
        };
        body.speculate(vm, frame)
    }
}
