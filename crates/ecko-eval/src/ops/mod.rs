//! What the operators mean. Nodes and natives both come here.

mod access;
mod arithmetic;
mod decimal;
mod edit;
pub(crate) mod quick;

pub use self::access::{clamp, contains, field, get, index, len, length, member, position, slice};
pub(crate) use self::access::{flat_item, item, item_mut};
pub(crate) use self::arithmetic::{add, add_to, bit_not, size_of_sequence};
pub use self::arithmetic::{binary, negate, order_error};
pub use self::decimal::decimal_product;
pub(crate) use self::edit::{
    drop_first, field_mismatch, insert, merge, not_assignable, pop, push, remove, set, take, update,
};

/// [`Runtime::reserve_growth`](crate::Runtime::reserve_growth) for the hottest paths. Adding a few
/// bytes is too quick to need a checkpoint, or a look at the memory limit.
#[inline(always)]
pub(crate) fn reserve_growth(
    runtime: &crate::Runtime,
    total: usize,
    more: usize,
) -> crate::Result<()> {
    if more <= 256 && total <= runtime.limits().allocation {
        return Ok(());
    }
    std::hint::cold_path();
    runtime.reserve_growth(total, more)
}

/// What to add to a message that refuses values of these types, if one of them is a secret.
pub fn secret_advice(type_names: &[&str]) -> &'static str {
    if type_names.contains(&"secret") {
        " - use reveal(s) to use the value deliberately"
    } else {
        ""
    }
}
