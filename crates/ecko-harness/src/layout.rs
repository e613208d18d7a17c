//! The inspect form over several lines, for diffs and snapshots.

use crate::door::{Form, Map, Str, Value};

/// A value that takes more than this is opened up.
const WIDTH: usize = 72;
const MAX_DEPTH: usize = 32;
/// Values share their parts, so a small one can take any amount of text.
const MAX_BYTES: usize = 128 << 20;

/// The lines of a value.
#[derive(Default)]
pub(crate) struct Layout {
    text: String,
}

impl Layout {
    /// The value, on one line if it fits.
    pub fn of_value(value: &Value) -> Layout {
        let mut layout = Layout::default();
        layout.value(0, "", value);
        layout
    }

    /// Its items or fields, each starting a line, with no brackets around them.
    pub fn of_members(value: &Value) -> Layout {
        let mut layout = Layout::default();
        layout.members(0, value);
        layout
    }

    pub fn lines(&self) -> Vec<&str> {
        self.text.split_terminator('\n').collect()
    }

    /// All the lines, unless there was too much to lay out.
    pub fn whole(&self) -> Option<&str> {
        (self.text.len() <= MAX_BYTES).then(|| self.text.trim_end_matches('\n'))
    }

    fn value(&mut self, depth: usize, label: &str, value: &Value) {
        let brackets = match value {
            Value::List(_) => Some(("", "[", "]")),
            Value::Map(_) => Some(("", "{", "}")),
            Value::Struct(record) => Some((record.variant().name.as_str(), "{", "}")),
            _ => None,
        };
        match brackets.filter(|_| depth < MAX_DEPTH && is_longer_than(value, WIDTH)) {
            Some((name, open, close)) => {
                self.line(depth, &[label, name, open]);
                self.members(depth + 1, value);
                self.line(depth, &[close]);
            }
            None => self.line(depth, &[label, &value.inspect()]),
        }
    }

    fn members(&mut self, depth: usize, value: &Value) {
        let members: Box<dyn Iterator<Item = (String, &Value)>> = match value {
            Value::List(items) => Box::new(items.iter().map(|item| (String::new(), item))),
            Value::Map(map) => Box::new(map.iter().map(|(key, item)| (label(key), item))),
            Value::Struct(record) => Box::new(record.iter().map(|(key, item)| (label(key), item))),
            _ => return,
        };
        for (label, member) in members {
            if self.text.len() > MAX_BYTES {
                return;
            }
            self.value(depth, &label, member);
        }
    }

    fn line(&mut self, depth: usize, parts: &[&str]) {
        self.text.extend(std::iter::repeat_n("  ", depth).chain(parts.iter().copied()));
        self.text.push('\n');
    }
}

pub(crate) fn is_longer_than(value: &Value, width: usize) -> bool {
    let start = value.show(Form::Inspect, width);
    start.len() > width || start.ends_with("...")
}

/// `key: `, quoted just as the inspect form of a map would quote it.
fn label(key: &Str) -> String {
    let entry = Value::from(Map::from_iter([(key.clone(), Value::Null)])).inspect();
    entry.trim_start_matches('{').trim_end_matches("null}").to_owned()
}
