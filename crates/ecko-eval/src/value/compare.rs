//! Equality, ordering and hashing.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::hash::{BuildHasher, Hash, Hasher};

use ecko_syntax::with_stack;
use rust_decimal::prelude::ToPrimitive;

use super::collection::SMALL;
use super::{List, Value};
use crate::check::Check;
use crate::{Error, give_way};

/// How many containers a comparison visits before it starts to remember them.
const VISITS_UNREMEMBERED: usize = 1 << 16;
/// How many values it compares between two checkpoints.
const COMPARED_UNCHECKED: usize = 1 << 12;

/// Exact, where converting the int to a float would round.
fn compare_int_float(int: i64, float: f64) -> Option<Ordering> {
    match (int as f64).partial_cmp(&float)? {
        Ordering::Equal => Some(i128::from(int).cmp(&(float as i128))),
        unequal => Some(unequal),
    }
}

/// Whether both are one large collection with no float in it, which could be NaN. Its summary remembers that.
fn is_same_and_self_equal(left: &Value, right: &Value) -> bool {
    const LEVELS: u64 = 3;
    let first = match left {
        _ if !left.shares_block_with(right) => None,
        Value::List(list) if list.len() > SMALL => list.first(),
        Value::Map(map) if map.len() > SMALL => map.unordered().next().map(|(_, value)| value),
        _ => None,
    };
    // A summary full of misfits would only slow later writes, so a collection of floats gets none.
    first.is_some_and(|first| Check::self_equal(LEVELS - 1).accepts(first))
        && Check::self_equal(LEVELS).accepts(left)
}

/// One deep comparison. A value that holds the same part twice at each level is small in memory
/// but huge as a tree, so a long comparison remembers the shared pairs that it found equal.
#[derive(Default)]
struct Walk {
    visits: usize,
    /// A random seed would come from a thread-local, and the comparison may go on on another thread.
    equal: Option<HashSet<(usize, usize), foldhash::fast::FixedState>>,
    /// Whether it gives up when the work has to stop. It then finds everything unequal.
    is_stoppable: bool,
    compared: usize,
    stopped: Option<Error>,
}

impl Walk {
    fn stoppable<T>(compare: impl FnOnce(&mut Walk) -> T) -> crate::Result<T> {
        let mut walk = Walk { is_stoppable: true, ..Walk::default() };
        let outcome = compare(&mut walk);
        walk.stopped.map_or(Ok(outcome), Err)
    }

    /// Counts the work of comparing `value`, but not its members, and tells whether to give up.
    #[inline(always)]
    fn gives_up(&mut self, value: &Value) -> bool {
        self.compared += match value {
            Value::Str(text) => 1 + text.len() / 64,
            Value::Bytes(bytes) => 1 + bytes.len() / 64,
            _ => 1,
        };
        self.compared > COMPARED_UNCHECKED && self.must_stop()
    }

    #[cold]
    fn must_stop(&mut self) -> bool {
        if self.is_stoppable && self.stopped.is_none() {
            self.stopped = give_way().err();
        }
        self.compared = if self.stopped.is_some() { COMPARED_UNCHECKED } else { 0 };
        self.stopped.is_some()
    }

    /// Compares the members of two containers with `members`, unless they are known to be equal.
    fn descend<T: PartialEq>(
        &mut self,
        pair: (&Value, &Value),
        equal: T,
        members: impl FnOnce(&mut Walk) -> T,
    ) -> T {
        self.visits += 1;
        if self.visits < 32 {
            return members(self);
        }
        let shared = pair.0.count().zip(pair.1.count());
        let key = shared
            .filter(|(a, b)| self.visits > VISITS_UNREMEMBERED && !(a.is_unique() && b.is_unique()))
            .map(|(a, b)| (std::ptr::from_ref(a).addr(), std::ptr::from_ref(b).addr()));
        if key.is_some_and(|key| self.equal.get_or_insert_default().contains(&key)) {
            return equal;
        }
        let outcome = with_stack(|| members(self));
        if let Some(key) = key.filter(|_| outcome == equal) {
            self.equal.get_or_insert_default().insert(key);
        }
        outcome
    }

    fn all_equal(&mut self, left: &List, right: &List) -> bool {
        let mut pairs = left.iter().zip(right.iter());
        left.len() == right.len()
            && pairs.all(|pair| match pair {
                (Value::Int(a), Value::Int(b)) => a == b && !self.gives_up(pair.0),
                (a, b) => self.equal(a, b),
            })
    }

    fn equal(&mut self, left: &Value, right: &Value) -> bool {
        let pair = (left, right);
        match pair {
            _ if self.gives_up(left) => false,
            (Value::Null, Value::Null)
            | (Value::True, Value::True)
            | (Value::False, Value::False) => true,
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Str(a), Value::Str(b)) => a == b,
            (Value::Int(_) | Value::Float(_) | Value::Decimal(_), _) => {
                self.order(left, right) == Ok(Some(Ordering::Equal))
            }
            (Value::Bytes(a), Value::Bytes(b)) => left.shares_block_with(right) || **a == **b,
            (Value::List(_) | Value::Map(_), _) if is_same_and_self_equal(left, right) => true,
            (Value::List(a), Value::List(b)) => {
                self.descend(pair, true, |walk| walk.all_equal(a, b))
            }
            (Value::Map(a), Value::Map(b)) if a.len() == b.len() => {
                self.descend(pair, true, |walk| {
                    a.unordered().all(|(key, a)| b.find(key).is_some_and(|b| walk.equal(a, b)))
                })
            }
            (Value::Struct(a), Value::Struct(b)) => {
                let mut fields = a.variant().fields.iter().zip(a.values());
                a.variant().name == b.variant().name
                    && a.values().len() == b.values().len()
                    && self.descend(pair, true, |walk| {
                        fields.all(|(name, a)| b.find(name).is_some_and(|b| walk.equal(a, b)))
                    })
            }
            (Value::Range(a), Value::Range(b)) => (a.get(0), a.last()) == (b.get(0), b.last()),
            (Value::Secret(a), Value::Secret(b)) => {
                self.descend(pair, true, |walk| walk.equal(a, b))
            }
            (Value::Function(a), Value::Function(b)) => a.is(b),
            (Value::Module(a), Value::Module(b)) => a.is(b),
            (Value::Handle(a), Value::Handle(b)) => {
                let declared = left.as_instance().and_then(|left| left.equals(right));
                let equal = declared.unwrap_or(Ok(a.address() == b.address()));
                equal.map_err(|error| self.stopped = Some(error)).unwrap_or(false)
            }
            _ => false,
        }
    }

    fn order(&mut self, left: &Value, right: &Value) -> Order {
        Ok(match (left, right) {
            _ if self.gives_up(left) => None,
            (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
            (Value::Float(a), Value::Float(b)) => a.get().partial_cmp(&b.get()),
            (Value::Int(a), Value::Float(b)) => compare_int_float(*a, b.get()),
            (Value::Float(a), Value::Int(b)) => {
                compare_int_float(*b, a.get()).map(Ordering::reverse)
            }
            (Value::Int(_) | Value::Decimal(_), Value::Int(_) | Value::Decimal(_)) => {
                Some(left.as_decimal().cmp(&right.as_decimal()))
            }
            (Value::Str(a), Value::Str(b)) => Some(a.cmp(b)),
            (Value::Bytes(a), Value::Bytes(b)) => Some((**a).cmp(b)),
            (Value::False | Value::True, Value::False | Value::True) => {
                Some(left.as_bool().cmp(&right.as_bool()))
            }
            (Value::List(a), Value::List(b)) => {
                let equal = Ok(Some(Ordering::Equal));
                return self.descend((left, right), equal, |walk| {
                    let mut orders = a.iter().zip(b.iter()).map(|(a, b)| walk.order(a, b));
                    orders.find(|order| *order != equal).unwrap_or(Ok(Some(a.len().cmp(&b.len()))))
                });
            }
            _ => return Err([left.type_name(), right.type_name()]),
        })
    }
}

/// `None` when a NaN decides; the two type names when the values have no order.
type Order = Result<Option<Ordering>, [&'static str; 2]>;

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Str(a), Value::Str(b)) => a == b,
            _ => Walk::default().equal(self, other),
        }
    }
}

impl Value {
    /// Ecko's ordering: `None` when a NaN decides, and as the error the names of the two types that
    /// cannot be compared.
    pub fn compare(&self, other: &Value) -> Order {
        Walk::default().order(self, other)
    }

    /// Hashes the value, reading no more than `budget` of its members.
    fn hash_within(&self, budget: usize, state: &mut impl Hasher) {
        let share = |len: usize| (budget / len.max(2)).checked_sub(1);
        // Fields have no order that equal values agree on, so their hashes are added up.
        let add_up = |fields: &mut dyn ExactSizeIterator<Item = (&super::Str, &Value)>| {
            let share = share(fields.len())?;
            let hashes = fields.map(|(key, value)| {
                let mut state = foldhash::fast::FixedState::default().build_hasher();
                key.hash(&mut state);
                value.hash_within(share, &mut state);
                state.finish()
            });
            Some(hashes.fold(0, u64::wrapping_add))
        };
        match self {
            Value::Int(number) => number.hash(state),
            Value::Float(number)
                if number.get().fract() == 0.0 && number.get().abs() <= i64::MAX as f64 =>
            {
                (number.get() as i64).hash(state);
            }
            Value::Float(number) => number.get().to_bits().hash(state),
            Value::Decimal(number) => match number.to_i64().filter(|_| number.is_integer()) {
                Some(whole) => whole.hash(state),
                None => number.hash(state),
            },
            Value::Str(text) if text.len() <= 256 => text.hash(state),
            Value::Str(text) => hash_start(text.as_bytes(), budget, state),
            Value::Bytes(bytes) => hash_start(bytes, budget, state),
            Value::List(list) => {
                list.len().hash(state);
                let share = (budget / list.len().max(2)).saturating_sub(1);
                list.iter().take(budget).for_each(|item| item.hash_within(share, state));
            }
            Value::Map(map) => add_up(&mut map.unordered()).hash(state),
            Value::Struct(record) => {
                record.variant().name.hash(state);
                add_up(&mut record.variant().fields.iter().zip(record.values())).hash(state);
            }
            Value::Range(range) => (range.len(), range.get(0)).hash(state),
            Value::Secret(inner) => inner.hash_within(budget / 2, state),
            Value::Handle(handle) => {
                let declared = self.as_instance().and_then(super::Instance::hash);
                declared.unwrap_or(handle.address() as u64).hash(state);
            }
            other => std::mem::discriminant(other).hash(state),
        }
    }
}

/// The comparisons for values that a script chooses. They raise if the work has to stop, and [`give_way`].
/// So they are a trait, which hosts do not get with [`Value`].
pub trait Compare {
    /// As [`Value::compare`].
    fn try_compare(&self, other: &Value) -> crate::Result<Order>;

    /// As `==`.
    fn equals(&self, other: &Value) -> crate::Result<bool>;

    /// Where it first is among `items`.
    fn position_in(&self, items: &List) -> crate::Result<Option<usize>>;
}

impl Compare for Value {
    fn try_compare(&self, other: &Value) -> crate::Result<Order> {
        Walk::stoppable(|walk| walk.order(self, other))
    }

    #[inline]
    fn equals(&self, other: &Value) -> crate::Result<bool> {
        let in_full = || Walk::stoppable(|walk| walk.equal(self, other));
        self.equals_by_bits(other).map_or_else(in_full, Ok)
    }

    fn position_in(&self, items: &List) -> crate::Result<Option<usize>> {
        Walk::stoppable(|walk| {
            items.iter().enumerate().position(|(position, item)| {
                (position + 1).is_multiple_of(COMPARED_UNCHECKED) && walk.must_stop()
                    || self.equals_by_bits(item).unwrap_or_else(|| walk.equal(self, item))
            })
        })
    }
}

/// One long text can stand in a list any number of times, so its bytes count as members do.
#[inline]
fn hash_start(bytes: &[u8], budget: usize, state: &mut impl Hasher) {
    state.write(&bytes[..bytes.len().min(256 + budget * size_of::<Value>())]);
}

/// Agrees with `==`. There is no `Eq`, since NaN equals nothing.
impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash_within(1 << 20, state);
    }
}
