//! What the operators mean. Nodes and natives both come here.

mod access;
mod arithmetic;
mod edit;
pub(crate) mod quick;

pub(crate) use self::access::item;
pub use self::access::{clamp, contains, field, get, index, len, member, position, slice};
pub(crate) use self::arithmetic::{add_to, bit_not};
pub use self::arithmetic::{binary, negate, order_error};
pub(crate) use self::edit::{
    drop_first, field_mismatch, insert, merge, part_mut, pop, push, remove, set, take,
};

/// What to add to a message that refuses values of these types, if one of them is a secret.
pub fn secret_advice(type_names: &[&str]) -> &'static str {
    if type_names.contains(&"secret") {
        " - use reveal(s) to use the value deliberately"
    } else {
        ""
    }
}
