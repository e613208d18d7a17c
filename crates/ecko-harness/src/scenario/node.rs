//! A decoded YAML document whose parts still know their lines.

use std::collections::HashMap;

use yaml_rust2::parser::{Event, MarkedEventReceiver, Parser};
use yaml_rust2::scanner::Marker;

use crate::door::Value;

/// What is wrong with a scenario file, and on which line.
pub(crate) struct Fault {
    pub line: usize,
    pub message: String,
}

/// The line of each key and list item, by the keys and indices that lead to it.
#[derive(Default)]
pub(super) struct Lines {
    by_path: HashMap<Vec<String>, usize>,
    /// Each open collection: whether it is a map, the nodes that it has had, and the latest's name.
    open: Vec<(bool, usize, String)>,
}

impl Lines {
    /// `text` has been decoded already, so it is known to be YAML of a moderate depth.
    pub fn of(text: &str) -> Lines {
        let mut lines = Lines::default();
        _ = Parser::new_from_str(text).load(&mut lines, false);
        lines
    }

    fn note(&mut self, scalar: Option<String>, line: usize) {
        let Some((is_map, seen, name)) = self.open.last_mut() else { return };
        *seen += 1;
        match is_map {
            true if *seen % 2 == 0 => return,
            true => *name = scalar.unwrap_or_default(),
            false => *name = (*seen - 1).to_string(),
        }
        self.by_path.insert(self.open.iter().map(|(.., name)| name.clone()).collect(), line);
    }
}

impl MarkedEventReceiver for Lines {
    fn on_event(&mut self, event: Event, marker: Marker) {
        match event {
            Event::Scalar(text, ..) => self.note(Some(text), marker.line()),
            Event::Alias(_) => self.note(None, marker.line()),
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                self.note(None, marker.line());
                self.open.push((matches!(event, Event::MappingStart(..)), 0, String::new()));
            }
            Event::MappingEnd | Event::SequenceEnd => drop(self.open.pop()),
            _ => {}
        }
    }
}

/// One part of the document.
#[derive(Clone)]
pub(super) struct Node<'a> {
    pub value: &'a Value,
    pub line: usize,
    path: Vec<String>,
    lines: &'a Lines,
}

impl<'a> Node<'a> {
    pub fn root(value: &'a Value, lines: &'a Lines) -> Node<'a> {
        Node { value, line: 1, path: Vec::new(), lines }
    }

    /// What came through an alias has the line of the alias.
    fn child(&self, name: &str, value: &'a Value) -> Node<'a> {
        let path = [&self.path[..], &[name.to_owned()]].concat();
        let line = self.lines.by_path.get(&path).copied().unwrap_or(self.line);
        Node { value, line, path, lines: self.lines }
    }

    /// Its key.
    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault { line: self.line, message: message.into() }
    }

    fn expected(&self, what: &str) -> Fault {
        self.fault(format!("expected {what}, got {}", self.value.brief()))
    }

    /// The members of a map, in the order they were written.
    pub fn members(&self) -> Result<Vec<Node<'a>>, Fault> {
        let Value::Map(map) = self.value else { return Err(self.expected("a map")) };
        let mut members: Vec<_> = map.iter().map(|(key, value)| self.child(key, value)).collect();
        members.sort_by_key(|member| member.line);
        Ok(members)
    }

    /// The members called `names`, of a map that has no others.
    pub fn fields<const N: usize>(&self, names: [&str; N]) -> Result<[Option<Node<'a>>; N], Fault> {
        let members = self.members()?;
        if let Some(unknown) = members.iter().find(|member| !names.contains(&member.name())) {
            return Err(unknown.fault(format!(
                "unknown key `{}`; the keys here are {}",
                unknown.name(),
                names.join(", ")
            )));
        }
        Ok(names.map(|name| members.iter().find(|member| member.name() == name).cloned()))
    }

    /// One of [`Node::fields`] that has to be there.
    pub fn require(&self, name: &str, field: Option<Node<'a>>) -> Result<Node<'a>, Fault> {
        field.ok_or_else(|| self.fault(format!("`{name}` is missing")))
    }

    pub fn items(&self) -> Result<Vec<Node<'a>>, Fault> {
        let Value::List(list) = self.value else { return Err(self.expected("a list")) };
        Ok(list
            .iter()
            .enumerate()
            .map(|(index, item)| self.child(&index.to_string(), item))
            .collect())
    }

    pub fn text(&self) -> Result<&'a str, Fault> {
        self.value.as_str().ok_or_else(|| self.expected("text"))
    }
}
