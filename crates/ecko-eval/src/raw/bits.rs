//! Copying and dropping a value without a branch for each variant.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;

use crate::heap::{Count, Crosses, Item, descend};
use crate::{List, Map, Str, Struct, Value};

/// The discriminant of `Value::Variable`.
const LAST_TAG: u64 = 31;
/// The discriminant of `Value::Int`. Before it come `null` and the bools.
const FIRST_WITH_PAYLOAD: u64 = 6;

/// Sets of the variants of [`Value`], with a bit for each discriminant.
pub(crate) struct Tag;

impl Tag {
    pub(crate) const NULL: u32 = 1 << 0;
    pub(crate) const BOOL: u32 = 1 << 2 | 1 << 4;
    pub(crate) const INT: u32 = 1 << 6;
    pub(crate) const FLOAT: u32 = 1 << 8;
    pub(crate) const STRING: u32 = 1 << 9;
    pub(crate) const BYTES: u32 = 1 << 11;
    pub(crate) const LIST: u32 = 1 << 13;
    pub(crate) const MAP: u32 = 1 << 15;
    pub(crate) const STRUCT: u32 = 1 << 17;
    pub(crate) const FUNCTION: u32 = 1 << 19;
    pub(crate) const DECIMAL: u32 = 1 << 21;
    /// Those that hold no other value.
    pub(crate) const PLAIN: u32 = Tag::NULL | Tag::BOOL | Tag::INT | Tag::FLOAT | Tag::STRING;

    #[inline(always)]
    pub(crate) fn is_among(value: &Value, tags: u32) -> bool {
        tags.wrapping_shr(value.tag() as u32) & 1 == 1
    }
}

// SAFETY: values are immutable through `&self`, apart from captured variables, which lock once
// they are shared, and handles, which are `Send + Sync`.
unsafe impl Crosses for Value {
    fn is_plain(&self) -> bool {
        self.count().is_none()
    }
}
// SAFETY: as for `Value`.
unsafe impl Crosses for List {}
// SAFETY: as for `Value`.
unsafe impl Crosses for Map {}
// SAFETY: as for `Value`.
unsafe impl Crosses for Str {}
// SAFETY: as for `Value`.
unsafe impl Crosses for crate::Function {}
// SAFETY: as for `Value`.
unsafe impl Crosses for crate::Seq {}
// SAFETY: it only holds values.
unsafe impl Crosses for crate::call::Bound {}
// SAFETY: apart from its values, an error is plain data.
unsafe impl Crosses for crate::Error {}

/// Keeps the test before it a branch. The compiler would otherwise merge it with the next one, and a
/// number would take five instructions to get past both, in place of two.
#[inline(always)]
pub(crate) fn keep_branch() {
    // SAFETY: there is no instruction.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    unsafe {
        std::arch::asm!("", options(nomem, nostack, preserves_flags))
    };
}

impl Value {
    #[inline(always)]
    fn tag(&self) -> u64 {
        // SAFETY: a `repr(u64)` enum starts with its discriminant.
        unsafe { *std::ptr::from_ref(self).cast::<u64>() }
    }

    /// Whether this is null, a bool, an int or a float.
    #[inline(always)]
    pub(crate) fn is_scalar(&self) -> bool {
        self.tag() & 1 == 0
    }

    #[inline(always)]
    pub(crate) fn has_type_of(&self, other: &Value) -> bool {
        if self.tag() == other.tag() {
            return true;
        }
        keep_branch();
        self.as_bool().and(other.as_bool()).is_some()
    }

    /// Whether this is anything but null or a bool.
    #[inline(always)]
    pub(crate) fn has_payload(&self) -> bool {
        self.tag() >= FIRST_WITH_PAYLOAD
    }

    /// The count of the block that this value points to, if any.
    #[inline(always)]
    pub(crate) fn count(&self) -> Option<&Count> {
        if self.is_scalar() {
            return None;
        }
        keep_branch();
        // SAFETY: these variants hold one pointer-sized word after the discriminant.
        let pointer = unsafe { *std::ptr::from_ref(self).cast::<NonNull<Count>>().add(1) };
        if pointer.addr().get() & 1 == 1 {
            return None;
        }
        keep_branch();
        // SAFETY: only an inline string is odd. The rest point to blocks, which start with a count.
        // The compiler is told that, or it would test the pointer to tell `Some` from `None`.
        unsafe {
            std::hint::assert_unchecked(pointer.as_ptr().addr() > 1);
            Some(pointer.as_ref())
        }
    }

    /// Whether both point to the very same block.
    #[inline(always)]
    pub(crate) fn shares_block_with(&self, other: &Value) -> bool {
        matches!((self.count(), other.count()), (Some(a), Some(b)) if std::ptr::eq(a, b))
    }

    /// `drop`, with the cases that free nothing inline.
    #[inline(always)]
    pub(crate) fn discard(self) {
        self.discard_by(drop_in_full);
    }

    /// Gives up one of many references to a private block, or else has `in_full` drop the value.
    #[inline(always)]
    fn discard_by(self, in_full: impl FnOnce(Value)) {
        let value = ManuallyDrop::new(self);
        if let Some(count) = value.count()
            && count.release_one_of_many().is_none()
        {
            in_full(ManuallyDrop::into_inner(value));
        }
    }

    /// `*self = value`, with the cases that free nothing inline.
    #[inline(always)]
    pub(crate) fn assign(&mut self, value: Value) {
        if self.is_scalar() {
            std::mem::forget(std::mem::replace(self, value));
        } else {
            std::mem::replace(self, value).discard();
        }
    }

    /// Stores a value that points to no block, if there is none here to drop either.
    #[inline(always)]
    pub(crate) fn overwrite_plain(&mut self, value: Ref<'static>) -> Option<()> {
        self.count()
            .is_none()
            .then(|| std::mem::forget(std::mem::replace(self, ManuallyDrop::into_inner(value.0))))
    }

    /// Stores a copy of `value`, unless the old one would have to be freed or is shared.
    #[inline(always)]
    pub(crate) fn overwrite(&mut self, value: &Value) -> Option<()> {
        if let Some(count) = self.count() {
            count.release_one_of_many()?;
        }
        std::mem::forget(std::mem::replace(self, value.clone()));
        Some(())
    }

    /// Whether the two are equal, if a few words decide it.
    #[inline(always)]
    pub(crate) fn equals_by_bits(&self, other: &Value) -> Option<bool> {
        if let (Value::Int(a), Value::Int(b)) = (self, other) {
            return Some(a == b);
        }
        keep_branch();
        if let (Value::Str(a), Value::Str(b)) = (self, other) {
            let is_same = a.bits() == b.bits();
            return (is_same || (a.bits() | b.bits()) & 1 == 1).then_some(is_same);
        }
        if let (Value::Float(a), Value::Float(b)) = (self, other) {
            return Some(a.get() == b.get());
        }
        if let (Value::Struct(a), Value::Struct(b)) = (self, other) {
            let (first, second) = (a.variant().name.bits(), b.variant().name.bits());
            if first == second {
                return (a.values().is_empty() && b.values().is_empty()).then_some(true);
            }
            return ((first | second) & 1 == 1).then_some(false);
        }
        (!self.has_payload() || !other.has_payload()).then(|| self.tag() == other.tag())
    }

    /// Whether the two are equal, if that takes no look inside a collection.
    #[inline(always)]
    pub(crate) fn equals_shallowly(&self, other: &Value) -> Option<bool> {
        self.equals_by_bits(other).or_else(
            #[inline(always)]
            || equal_by_long_text(self.borrowed(), other.borrowed()),
        )
    }

    /// Wraps the value so that it is dropped as by [`Value::discard`], and can stay in registers.
    #[inline(always)]
    pub(crate) fn held(self) -> Owned {
        Owned(ManuallyDrop::new(self))
    }

    /// A copy that borrows the block in place of counting it.
    #[inline(always)]
    pub(crate) fn borrowed(&self) -> Ref<'_> {
        // SAFETY: no discriminant is larger. Saying so lets the compiler skip testing for `None`.
        unsafe { std::hint::assert_unchecked(self.tag() <= LAST_TAG) };
        // SAFETY: the copy is never dropped, and its lifetime keeps the original in place.
        Ref(ManuallyDrop::new(unsafe { std::ptr::read(self) }), PhantomData)
    }
}

impl Str {
    /// [`Value::borrowed`] for a string.
    #[inline(always)]
    pub(crate) fn borrowed(&self) -> Ref<'_> {
        // SAFETY: the copy is never dropped, and its lifetime keeps the original in place.
        Ref(ManuallyDrop::new(Value::Str(unsafe { std::ptr::read(self) })), PhantomData)
    }
}

impl Struct {
    /// The name and the value of a field.
    #[inline(always)]
    pub(crate) fn field_at(&self, position: usize) -> Option<(&Str, &Value)> {
        let (value, names) = (self.values().get(position)?, &self.variant().fields);
        debug_assert_eq!(names.len(), self.values().len());
        // SAFETY: a struct is made with one value for each name, and never gains another.
        Some((unsafe { names.get_unchecked(position) }, value))
    }
}

/// `drop`, which for the commonest types stays in registers.
#[inline(never)]
fn drop_in_full(value: Value) {
    #[inline(never)]
    fn drop_other(value: Value) {
        drop(value);
    }
    let value = ManuallyDrop::new(value);
    // SAFETY: the value is not used again, so its payload moves out once.
    unsafe {
        match &*value {
            Value::Str(text) => drop(std::ptr::read(text)),
            Value::List(list) => drop(std::ptr::read(list)),
            Value::Map(map) => drop(std::ptr::read(map)),
            Value::Struct(record) => drop(std::ptr::read(record)),
            Value::Function(function) => drop(std::ptr::read(function)),
            _ => drop_other(ManuallyDrop::into_inner(value)),
        }
    }
}

impl Item for Value {
    #[inline(always)]
    fn release(self) {
        #[inline(never)]
        fn drop_nested(value: Value) {
            let value = ManuallyDrop::new(value);
            descend(move || drop_in_full(ManuallyDrop::into_inner(value)));
        }
        self.discard_by(drop_nested);
    }
}

impl Item for Option<Value> {}

impl Clone for Value {
    #[inline(always)]
    fn clone(&self) -> Value {
        self.borrowed().to_value()
    }
}

#[inline(never)]
fn equal_by_long_text(a: Ref, b: Ref) -> Option<bool> {
    match (&*a, &*b) {
        (Value::Str(a), Value::Str(b)) => Some(a == b),
        (Value::Struct(a), Value::Struct(b)) if a.variant().name != b.variant().name => Some(false),
        _ => None,
    }
}

/// A value whose drop is inline.
pub(crate) struct Owned(ManuallyDrop<Value>);

impl Owned {
    #[inline(always)]
    pub(crate) fn into_inner(self) -> Value {
        // SAFETY: the wrapper is not dropped, so the value moves out once.
        unsafe { std::ptr::read(&*ManuallyDrop::new(self).0) }
    }
}

impl Deref for Owned {
    type Target = Value;

    #[inline(always)]
    fn deref(&self) -> &Value {
        &self.0
    }
}

impl std::ops::DerefMut for Owned {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Value {
        &mut self.0
    }
}

impl Drop for Owned {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        unsafe { ManuallyDrop::take(&mut self.0) }.discard();
    }
}

/// A borrowed value that is held in registers, not behind a pointer.
pub(crate) struct Ref<'a>(ManuallyDrop<Value>, PhantomData<&'a Value>);

impl<'a> Ref<'a> {
    pub(crate) const NULL: Ref<'a> = Ref(ManuallyDrop::new(Value::Null), PhantomData);

    /// For a value that points to no block. One that does is leaked.
    #[inline(always)]
    pub(crate) fn plain(value: impl Into<Value>) -> Ref<'a> {
        let value = value.into();
        debug_assert!(value.count().is_none());
        Ref(ManuallyDrop::new(value), PhantomData)
    }

    #[inline(always)]
    pub(crate) fn to_value(&self) -> Value {
        if let Some(count) = self.count() {
            count.retain();
        }
        // SAFETY: the copy owns the reference that was just added.
        unsafe { std::ptr::read(&*self.0) }
    }

    /// The value with no tie to its source, if it points to no block.
    #[inline(always)]
    pub(crate) fn into_plain(self) -> Option<Ref<'static>> {
        self.count().is_none().then_some(Ref(self.0, PhantomData))
    }

    /// The bits of the value, which must not be dropped.
    #[inline(always)]
    pub(crate) fn into_bits(self) -> ManuallyDrop<Value> {
        self.0
    }

    /// A part of this value, which lives as long as the value that was borrowed.
    #[inline(always)]
    pub(crate) fn part(&self, find: impl FnOnce(&Value) -> Option<Ref<'_>>) -> Option<Ref<'a>> {
        // A `Ref` never points into another `Ref`, only into blocks, so it can outlive `self`.
        find(self).map(|part| Ref(part.0, PhantomData))
    }
}

impl Deref for Ref<'_> {
    type Target = Value;

    #[inline(always)]
    fn deref(&self) -> &Value {
        &self.0
    }
}
