//! The members of a JSON object, and finding a field among them.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use super::misfit::Misfit;

/// Whether two names differ at most in case and in how they join their words.
pub(super) fn is_like(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|letter| !"_- ".contains(*letter)).flat_map(char::to_lowercase)
    }
    letters(one).eq(letters(other))
}

/// Each value is still JSON text.
#[derive(Default)]
pub(super) struct Members<'a> {
    values: BTreeMap<String, &'a str>,
    /// A key that is there twice, with different values.
    repeated: Option<String>,
}

impl<'a> Members<'a> {
    /// `None` if `json` is not an object.
    pub fn of(json: &'a str) -> Result<Option<Members<'a>>, Misfit> {
        if !json.starts_with('{') {
            return Ok(None);
        }
        let mut parser = serde_json::Deserializer::from_str(json);
        let members = parser.deserialize_map(Members::default()).map_err(Misfit::syntax)?;
        match &members.repeated {
            Some(key) => Err(Misfit::new(format!("has the key `{}` twice", Misfit::cut(key)))),
            None => Ok(Some(members)),
        }
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &'a str)> {
        self.values.iter().map(|(key, json)| (key.as_str(), *json))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(key, _)| key)
    }

    /// The member, if there is just one.
    pub fn only(&self) -> Option<(&str, &'a str)> {
        self.iter().next().filter(|_| self.len() == 1)
    }

    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.values.get(key).copied()
    }

    /// The value under `name`, or else under the one key that is like it and not `is_taken`. A null
    /// under the name itself does not hide such a key.
    pub fn find(
        &self,
        name: &str,
        is_taken: impl Fn(&str) -> bool,
    ) -> Result<Option<&'a str>, Misfit> {
        let exact = self.get(name);
        if exact.is_some_and(|json| json != "null") {
            return Ok(exact);
        }
        let alike = self.iter().filter(|(key, _)| is_like(key, name) && !is_taken(key));
        let mut values = alike.map(|(_, json)| json).chain(exact);
        let first = values.next();
        match values.all(|other| Some(other) == first) {
            true => Ok(first),
            false => Err(Misfit::new(format!("has more than one key that could be `{name}`"))),
        }
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Members<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut object: A) -> Result<Members<'a>, A::Error> {
        while let Some((key, json)) = object.next_entry::<String, &RawValue>()? {
            match self.get(&key) {
                Some(earlier) if earlier != json.get() => self.repeated = Some(key),
                _ => drop(self.values.insert(key, json.get())),
            }
        }
        Ok(self)
    }
}
