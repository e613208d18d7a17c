//! Intrinsics: the builtins that only read their arguments, and so can be evaluated speculatively.

use ecko_syntax::Span;

use super::Speculate;
use crate::native::{Borrowed, Pure};
use crate::tree::calls::Operands;
use crate::tree::{Boxed, Flow, Frame, Node, Operand, Slot, Space};
use crate::value::{Ref, keep_branch};
use crate::{Arguments, Native, Str, Value, Vm, ops};

/// `item in container`, where that is quick enough to be done twice.
#[inline(always)]
pub(crate) fn contains(container: &Value, item: &Value) -> Option<bool> {
    match (container, item) {
        (Value::Map(map), Value::Str(key)) => Some(map.find(key).is_some()),
        (Value::List(list), _) if list.len() <= 64 && list.len() == list.0.run().len() => {
            for other in list.0.run() {
                if other.equals_shallowly(item)? {
                    return Some(true);
                }
            }
            Some(false)
        }
        (Value::Str(text), Value::Str(part)) if text.len() <= 256 => Some(text.has_part(part)),
        _ => None,
    }
}

/// The common cases of a builtin of `N` arguments. `None` leaves the answer to the native.
pub(crate) trait Intrinsic<const N: usize>: 'static {
    fn apply<'a>(&self, arguments: [Ref<'a>; N]) -> Option<Ref<'a>>;
}

pub(crate) struct Len;

impl Intrinsic<1> for Len {
    #[inline(always)]
    fn apply<'a>(&self, [value]: [Ref<'a>; 1]) -> Option<Ref<'a>> {
        ops::len(&value).map(Ref::plain)
    }
}

/// `len` of a local, as the bound that so many loops compare with.
pub(crate) struct Length {
    pub(crate) slot: Slot,
    /// The same call as a node of its own.
    pub(crate) whole: Boxed,
}

impl Node for Length {
    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        self.whole.eval(vm, frame)
    }
}

impl Speculate for Length {
    crate::fast::as_leaf!();

    #[inline(always)]
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        let value = vm.slot(frame, self.slot);
        if let Value::List(list) = value {
            return Some(Ref::plain(list.len()));
        }
        keep_branch();
        if let Value::Str(text) = value {
            return Some(Ref::plain(text.char_count()));
        }
        std::hint::cold_path();
        ops::len(value).map(Ref::plain)
    }
}

pub(crate) struct TypeOf;

impl Intrinsic<1> for TypeOf {
    #[inline(always)]
    fn apply<'a>(&self, [value]: [Ref<'a>; 1]) -> Option<Ref<'a>> {
        Str::inline(value.type_name()).map(Ref::plain)
    }
}

/// `first`, or with `true`, `last`.
pub(crate) struct End<const LAST: bool>;

impl<const LAST: bool> Intrinsic<1> for End<LAST> {
    #[inline(always)]
    fn apply<'a>(&self, [items]: [Ref<'a>; 1]) -> Option<Ref<'a>> {
        items.part(|items| match items {
            Value::List(list) => Some(
                if LAST { list.last() } else { list.first() }.map_or(Ref::NULL, Value::borrowed),
            ),
            _ => None,
        })
    }
}

/// A native that is declared `pure`.
impl Intrinsic<1> for Pure {
    #[inline(always)]
    fn apply<'a>(&self, [only]: [Ref<'a>; 1]) -> Option<Ref<'a>> {
        (self.one)(Borrowed(only)).map(|result| result.0)
    }
}

impl Intrinsic<2> for Pure {
    #[inline(always)]
    fn apply<'a>(&self, [first, second]: [Ref<'a>; 2]) -> Option<Ref<'a>> {
        (self.two)(Borrowed(first), Borrowed(second)).map(|result| result.0)
    }
}

/// A pure native that takes its arguments two at a time, as `min` does.
pub(crate) struct Fold(pub(crate) Pure);

impl Intrinsic<3> for Fold {
    #[inline(always)]
    fn apply<'a>(&self, [first, second, third]: [Ref<'a>; 3]) -> Option<Ref<'a>> {
        self.0.apply([self.0.apply([first, second])?, third])
    }
}

pub(crate) struct Get;

impl Intrinsic<2> for Get {
    #[inline(always)]
    fn apply<'a>(&self, [container, key]: [Ref<'a>; 2]) -> Option<Ref<'a>> {
        container.part(
            #[inline(always)]
            |container| match (container, &*key) {
                (Value::Map(map), Value::Str(key)) => {
                    Some(map.find(key).map_or(Ref::plain(()), Value::borrowed))
                }
                (Value::List(list), &Value::Int(index)) => {
                    Some(ops::item(list, index).map_or(Ref::NULL, Value::borrowed))
                }
                _ => None,
            },
        )
    }
}

pub(crate) struct Has;

impl Intrinsic<2> for Has {
    #[inline(always)]
    fn apply<'a>(&self, [map, key]: [Ref<'a>; 2]) -> Option<Ref<'a>> {
        if let Value::Map(_) = *map { contains(&map, &key).map(Ref::plain) } else { None }
    }
}

pub(crate) struct Contains;

impl Intrinsic<2> for Contains {
    #[inline(always)]
    fn apply<'a>(&self, [container, item]: [Ref<'a>; 2]) -> Option<Ref<'a>> {
        contains(&container, &item).map(Ref::plain)
    }
}

/// A call of an intrinsic.
pub(crate) struct IntrinsicCall<L, const N: usize> {
    pub(crate) intrinsic: L,
    pub(crate) native: &'static Native,
    pub(crate) arguments: [Operand; N],
    /// Whether the arguments have no effects.
    pub(crate) is_pure: bool,
    pub(crate) span: Span,
}

impl<L: Intrinsic<N>, const N: usize> IntrinsicCall<L, N> {
    #[inline(never)]
    fn eval_generally(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let mut space = Space::new();
        let mut filling = Operands::fill(&self.arguments, &mut space, vm, frame)?;
        let values = filling.values();
        if let Some(value) = self.intrinsic.apply(std::array::from_fn(|at| values[at].borrowed())) {
            return Ok(value.to_value());
        }
        let result = (self.native.run)(vm, Arguments { values, omitted: 0 });
        vm.at(self.span, result)
    }
}

impl<L: Intrinsic<N>, const N: usize> Node for IntrinsicCall<L, N> {
    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        match if self.is_pure { self.speculate(vm, frame) } else { None } {
            Some(value) => Ok(value.to_value()),
            None => self.eval_generally(vm, frame),
        }
    }
}

impl<L: Intrinsic<N>, const N: usize> Speculate for IntrinsicCall<L, N> {
    #[inline(always)]
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        let mut values = [const { Ref::NULL }; N];
        for (value, argument) in values.iter_mut().zip(&self.arguments) {
            *value = argument.speculate(vm, frame)?;
        }
        self.intrinsic.apply(values)
    }
}
