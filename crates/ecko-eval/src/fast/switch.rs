//! A `match` that finds its arm by comparing words.
//!
//! Leading arms that are an int, a string or a variant are found by the subject's [`Word`]. For the
//! other arms, a hash of the subject rules out most without trying their patterns.

use foldhash::HashSet;

use super::Speculate;
use crate::tree::pattern::{Arm, Match, Pattern};
use crate::tree::{Boxed, Flow, Frame, Node, Operand, Rest, Slot};
use crate::value::{Owned, Ref};
use crate::{Value, Vm};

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

impl Pattern {
    fn signature(&self) -> u64 {
        match self {
            Pattern::Literal(literal) => signature(literal),
            Pattern::Variant(name, _) | Pattern::Fields(Some(name), _) => name.signature(),
            _ => 0,
        }
    }

    fn leading_signature(&self) -> u64 {
        let Pattern::List(items) = self else { return self.signature() };
        items.first().map_or(0, Pattern::signature)
    }
}

pub(crate) struct Switch {
    general: Match,
    /// One for each of the leading arms that a word alone decides.
    words: Box<[Word]>,
    /// The slot of the arm after those, if it takes anything.
    otherwise: Option<Slot>,
    /// The signature of each arm.
    signatures: Box<[u64]>,
}

impl Switch {
    pub(crate) fn new(general: Match) -> Switch {
        // Equal literals in one file have the same bits. Equal names of variants need not.
        let mut names = HashSet::default();
        let only_binds = |items: &[Pattern]| items.iter().all(|it| matches!(it, Pattern::Bind(_)));
        let words = general.arms.iter().map_while(|arm| match &arm.pattern {
            _ if arm.guard.is_some() => None,
            Pattern::Literal(literal) => word(literal),
            Pattern::Variant(name, items) if items.as_deref().is_none_or(only_binds) => {
                names.insert(name.as_str()).then(|| (Kind::Variant, name.bits()))
            }
            _ => None,
        });
        let signatures = general.arms.iter().map(|arm| arm.pattern.leading_signature()).collect();
        let words: Box<[_]> = words.collect();
        let otherwise = match general.arms.get(words.len()) {
            Some(Arm { pattern: Pattern::Bind(slot), guard: None, .. }) => Some(*slot),
            _ => None,
        };
        Switch { words, otherwise, signatures, general }
    }

    /// The body of the arm that has the word of `subject`. What its pattern names goes to `bind`.
    #[inline(always)]
    fn by_word(&self, subject: &Value, mut bind: impl FnMut(Slot, &Value)) -> Option<&Operand> {
        let (kind, bits) = word(subject)?;
        let mut arms = self.words.iter().zip(&self.general.arms);
        let Some((word, arm)) = arms.find(|(word, _)| word.1 == bits) else {
            // An int or an inline string equals nothing that has another word.
            bind(self.otherwise.filter(|_| kind == Kind::Int || bits & 1 == 1)?, subject);
            return Some(&self.general.arms[self.words.len()].body);
        };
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
        let wanted = leading_signature(subject);
        let may_fit = move |own: u64| own == wanted || own == 0 || wanted == 0;
        let arms = self.general.arms.iter().zip(&self.signatures);
        arms.filter(move |(_, own)| may_fit(**own)).map(|(arm, _)| arm)
    }

    #[inline(always)]
    fn choose(&self, vm: &mut Vm, frame: Frame) -> Flow<&Operand> {
        let subject = self.general.subject.eval(vm, frame)?.held();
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
        self.general.choose(self.candidates(&subject), subject, vm, frame)
    }

    #[inline(never)]
    fn speculate_by_pattern<'a>(
        &'a self,
        vm: &'a Vm,
        frame: Frame,
        subject: Ref,
    ) -> Option<Ref<'a>> {
        let mut bind = |slot, value: &Value| _ = vm.store_borrowed(frame, slot, value.borrowed());
        let passes = |guard: &Boxed| guard.speculate(vm, frame).map(|it| it.is_truthy());
        for arm in self.candidates(&subject) {
            if arm.pattern.fits(&subject, &mut bind)
                && arm.guard.as_ref().map_or(Some(true), passes)?
            {
                return arm.body.speculate(vm, frame);
            }
        }
        None
    }
}

impl Node for Switch {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        self.choose(vm, frame)?.eval(vm, frame)
    }

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        self.choose(vm, frame)?.exec(vm, frame, rest)
    }

    fn link(&mut self, rest: &Rest) {
        self.general.link(rest);
    }
}

impl Speculate for Switch {
    #[inline(always)]
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        // Only the frame of a speculative call can take the bindings.
        vm.store_borrowed(frame, Slot::NONE, Ref::NULL)?;
        let subject = self.general.subject.speculate(vm, frame)?;
        match self.by_word(
            &subject,
            #[inline(always)]
            |slot, value| _ = vm.store_borrowed(frame, slot, value.borrowed()),
        ) {
            Some(body) => body.speculate(vm, frame),
            None => self.speculate_by_pattern(vm, frame, subject),
        }
    }
}
