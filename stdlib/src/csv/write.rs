//! Rows to CSV text.

use std::collections::BTreeSet;

use ecko_eval::{Error, List, Result, Str, Value, Vm, ops};

use super::{USUAL, is_formula, one_character};
use crate::builtins::text::append;
use crate::data::{plain, unwritable};
use crate::refusals::wrong_type;

pub(super) struct Style {
    function: &'static str,
    delimiter: char,
    escape_formulas: bool,
}

impl Style {
    pub(super) fn new(
        function: &'static str,
        delimiter: Option<&str>,
        escape_formulas: Option<bool>,
    ) -> Result<Style> {
        let delimiter = one_character(function, delimiter)?.unwrap_or(',');
        Ok(Style { function, delimiter, escape_formulas: escape_formulas != Some(false) })
    }

    pub(super) fn table(&self, vm: &mut Vm, rows: &[Value], columns: Option<&List>) -> Result<Str> {
        let are_lists = matches!(rows.first(), Some(Value::List(_)));
        let mut keys = BTreeSet::new();
        for row in rows {
            match row {
                Value::List(_) if are_lists => {}
                Value::Map(map) if !are_lists => keys.extend(map.unordered().map(|(key, _)| key)),
                Value::Struct(record) if !are_lists => keys.extend(&record.variant().fields),
                _ => {
                    return Err(wrong_type(
                        self.function,
                        "rows that are all maps or all lists",
                        row,
                    ));
                }
            }
        }
        let name = |column: &Value| match column {
            Value::Str(name) => Ok(name.clone()),
            other => Err(wrong_type(self.function, "strings in `columns:`", other)),
        };
        let columns: Vec<Str> = match columns {
            Some(columns) => columns.iter().map(name).collect::<Result<_>>()?,
            None => keys.into_iter().cloned().collect(),
        };
        vm.build_text(|vm, out| {
            if columns.is_empty() && !are_lists {
                return Ok(());
            }
            if !columns.is_empty() {
                let header: List = columns.iter().cloned().collect();
                self.record(vm, out, header.iter())?;
            }
            rows.iter().try_for_each(|row| match row {
                Value::List(cells) => self.record(vm, out, cells.iter()),
                _ => self.record(
                    vm,
                    out,
                    columns
                        .iter()
                        .map(|name| ops::member(row, name).unwrap_or(const { &Value::Null })),
                ),
            })
        })
    }

    fn record<'a>(
        &self,
        vm: &mut Vm,
        out: &mut String,
        cells: impl ExactSizeIterator<Item = &'a Value>,
    ) -> Result<()> {
        let is_alone = cells.len() == 1;
        // A reader that has to work the delimiter out must not meet a second one here.
        let decides_delimiter = is_alone || out.is_empty();
        for (position, cell) in cells.enumerate() {
            if position > 0 {
                out.push(self.delimiter);
            }
            let text = self.text(vm, cell)?;
            let is_quoted = text.contains([self.delimiter, '"', '\r', '\n'])
                || decides_delimiter && (text.contains(USUAL) || text.starts_with(' '))
                || is_alone && text.trim().is_empty();
            out.extend(is_quoted.then_some('"'));
            out.extend((self.escape_formulas && is_formula(&text)).then_some('\''));
            if is_quoted {
                append(vm, out, &text.replace('"', "\"\""))?;
                out.push('"');
            } else {
                append(vm, out, &text)?;
            }
        }
        append(vm, out, "\n")
    }

    fn text(&self, vm: &mut Vm, cell: &Value) -> Result<Str> {
        match cell {
            Value::Null => Ok(Str::default()),
            Value::List(_) | Value::Map(_) => Err(self.nested(cell)),
            Value::Struct(record) if !record.values().is_empty() => Err(self.nested(cell)),
            Value::Function(_) | Value::Range(_) | Value::Module(_) | Value::Handle(_) => {
                Err(unwritable(self.function, "CSV", cell))
            }
            Value::Bytes(_) => vm.to_text(&plain(cell)),
            _ => vm.to_text(cell),
        }
    }

    fn nested(&self, cell: &Value) -> Error {
        Error::bug(format!("{}: a cell can't hold a {}", self.function, cell.type_name()))
            .hint("make text of it first, with join or json.encode")
    }
}
