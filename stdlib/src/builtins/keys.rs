//! Values of any type as the keys of a map, which are text.

use std::hash::BuildHasher;

use ecko_eval::{Error, Map, Result, Str, Value, Vm};
use foldhash::HashMap;
use hashbrown::HashTable;

/// Gives equal values one key, the display form of the first, and refuses to give it to another.
#[derive(Default)]
pub(super) struct Keys {
    hasher: foldhash::fast::RandomState,
    /// The values that are not strings, with their keys, and the other way round.
    keys: HashTable<(Value, Str)>,
    owners: HashMap<Str, Value>,
}

impl Keys {
    /// The key for `value` in `map`, which has only keys from here.
    #[inline]
    pub(super) fn of(
        &mut self,
        vm: &mut Vm,
        function: &str,
        map: &Map,
        value: &Value,
    ) -> Result<Str> {
        let Value::Str(text) = value else { return self.of_other(vm, function, map, value) };
        match self.owners.get(text) {
            None => Ok(text.clone()),
            Some(owner) => Err(collision(function, owner, value)),
        }
    }

    fn of_other(&mut self, vm: &mut Vm, function: &str, map: &Map, value: &Value) -> Result<Str> {
        let hash = self.hasher.hash_one(value);
        if let Some((_, key)) = self.keys.find(hash, |(known, _)| known == value) {
            return Ok(key.clone());
        }
        let key = vm.to_text(value)?;
        match self.owners.get(&key) {
            // What holds a NaN equals nothing, itself included.
            Some(owner) if !owner.eq(owner) && owner.inspect() == value.inspect() => {
                return Ok(key);
            }
            Some(owner) => return Err(collision(function, owner, value)),
            None if map.find(&key).is_some() => {
                return Err(collision(function, &key.into(), value));
            }
            None => self.owners.insert(key.clone(), value.clone()),
        };
        let entry = (value.clone(), key.clone());
        self.keys.insert_unique(hash, entry, |(known, _)| self.hasher.hash_one(known));
        Ok(key)
    }
}

#[cold]
fn collision(function: &str, earlier: &Value, later: &Value) -> Error {
    let (earlier, later) = (earlier.brief(), later.brief());
    Error::bug(format!(
        "{function}: {earlier} and {later} differ, but would be the same key as text"
    ))
    .hint("make text of them first: with string to merge them, or json_encode to keep them apart")
}
