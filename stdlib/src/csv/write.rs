//! Rows to CSV text.

use std::collections::{BTreeMap, BTreeSet};

use ecko_eval::{Error, List, Result, Str, Value, Vm, ops};

use super::guard::guard;
use super::{USUAL, one_character};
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
            Some(columns) => {
                let columns: Vec<_> = columns.iter().map(name).collect::<Result<_>>()?;
                self.check_spelling(&columns, &keys).map(|()| columns)?
            }
            None => keys.into_iter().cloned().collect(),
        };
        self.check_columns(&columns, rows)?;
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

    /// A column that no row has is written empty, unless it is plainly meant for a key that is left out.
    fn check_spelling(&self, columns: &[Str], keys: &BTreeSet<&Str>) -> Result<()> {
        let letters = |name: &Str| name.to_lowercase().replace([' ', '_', '-'], "");
        let empty: BTreeMap<_, _> =
            columns.iter().filter(|it| !keys.contains(it)).map(|it| (letters(it), it)).collect();
        let meant = |key: &&Str| {
            let column = empty.get(&letters(key)).filter(|_| !columns.contains(key))?;
            Some(format!("no row has the column '{column}'; did you mean '{key}'?"))
        };
        let problem = keys.iter().find_map(meant);
        problem.map_or(Ok(()), |it| Err(Error::bug(format!("{}: {it}", self.function))))
    }

    /// Refuses a table that could not be read back.
    fn check_columns(&self, columns: &[Str], rows: &[Value]) -> Result<()> {
        let refuse = |problem: String| Err(Error::bug(format!("{}: {problem}", self.function)));
        let mut seen = BTreeSet::new();
        if let Some(name) = columns.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
            return refuse(format!("the column name '{name}' is repeated"));
        }
        let has_unnamed = columns.iter().any(|name| name.is_empty());
        for (number, row) in (1..).zip(rows) {
            match row {
                Value::List(cells) if !columns.is_empty() && cells.len() != columns.len() => {
                    let (got, wanted) = (cells.len(), columns.len());
                    return refuse(format!(
                        "row {number} has {got} cell(s), but `columns:` has {wanted}"
                    ));
                }
                Value::Map(row) if has_unnamed && row.get("").is_some() => {
                    return refuse(format!("row {number} has an empty key, which names no column"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn record<'a>(
        &self,
        vm: &mut Vm,
        out: &mut String,
        cells: impl ExactSizeIterator<Item = &'a Value>,
    ) -> Result<()> {
        let (is_alone, is_header, start) = (cells.len() == 1, out.is_empty(), out.len());
        let mut is_blank = cells.len() > 0;
        for (position, cell) in cells.enumerate() {
            if position > 0 {
                out.push(self.delimiter);
            }
            let text = self.text(vm, cell)?;
            let guard = guard(&text, self.delimiter).filter(|_| self.escape_formulas);
            is_blank &= text.is_empty();
            let is_quoted = text.contains([self.delimiter, '"', '\r', '\n'])
                || guard.is_some()
                // A reader that has to work the delimiter out must not meet a second one here.
                || (is_alone || is_header) && (text.contains(USUAL) || text.trim() != &*text)
                || is_header && text.contains(['\u{feff}', '\0']);
            out.extend(is_quoted.then_some('"'));
            out.extend(guard);
            if is_quoted {
                append(vm, out, &text.replace('"', "\"\""))?;
                out.push('"');
            } else {
                append(vm, out, &text)?;
            }
        }
        if is_blank {
            // Without a quote, this would be an empty row such as spreadsheets leave.
            out.insert_str(start, "\"\"");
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
