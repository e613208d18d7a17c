//! Records as maps, keyed by the header.

use ecko_eval::{Error, Map, Result, Str, Value, Vm};

use super::guard::{is_needlessly_quoted, unguarded};
use super::layout::find_header;
use super::one_character;
use super::records::{Cell, Delimiters, Record, Records};

const UNCLOSED: &str =
    "unclosed quote - a quoted cell must end with a quote, and double those inside it";

pub(super) struct Rows<'a> {
    records: Records<'a>,
    delimiters: Delimiters,
    record: Record,
    /// The named columns, in the order of the file. Each row starts as a copy.
    template: Map,
    /// For each column, the name that it goes by if the header gave it none.
    unnamed: Vec<Option<Str>>,
    /// Whether the header's quotes say that quoting means nothing in this file.
    quotes_freely: bool,
}

impl<'a> Rows<'a> {
    /// Reads as far as the header.
    pub(super) fn open(
        vm: &mut Vm,
        mut records: Records<'a>,
        delimiter: Option<&str>,
        skip: Option<usize>,
    ) -> Result<Rows<'a>> {
        let given = one_character(records.function, delimiter)?;
        let delimiters = find_header(vm, &mut records, given, skip)?;
        let (record, template, unnamed) = Default::default();
        let mut rows =
            Rows { records, delimiters, record, template, unnamed, quotes_freely: false };
        if rows.records.next(vm, None, &rows.delimiters, &mut rows.record)? {
            rows.read_header()?;
        }
        Ok(rows)
    }

    fn read_header(&mut self) -> Result<()> {
        let (records, header) = (&self.records, &self.record);
        let is_bare = header.cells.first().is_none_or(|cell| !cell.is_quoted);
        if is_bare && records.raw(header).chars().take(2).any(|letter| letter == '\0') {
            let problem = "the text looks like UTF-32, or UTF-16 without a byte order mark";
            return Err(records.error(header.line, problem).hint("save it as UTF-8"));
        }
        if header.is_unclosed {
            return Err(records.error(header.line, UNCLOSED));
        }
        let cells = || records.cells(header).zip(&header.cells);
        self.quotes_freely = cells().any(|(text, cell)| {
            cell.is_quoted && is_needlessly_quoted(&text, self.delimiters.first())
        });
        let repeated = |name: &Str| {
            records.error(header.line, format!("the column name '{name}' is repeated"))
        };
        for (position, (text, cell)) in cells().enumerate() {
            ecko_eval::checkpoint()?;
            let name = Str::from(if cell.is_quoted { self.text(&text, cell) } else { text.trim() });
            self.unnamed.push(name.is_empty().then(|| format!("column_{}", position + 1).into()));
            match self.template.find(&name) {
                Some(_) => return Err(repeated(&name)),
                None if name.is_empty() => {}
                None => self.template.push_new(name, Value::Null),
            }
        }
        let mut made_up = self.unnamed.iter().flatten();
        made_up.find(|name| self.template.find(name).is_some()).map(repeated).map_or(Ok(()), Err)
    }

    /// What a cell stands for.
    #[inline]
    fn text<'t>(&self, text: &'t str, cell: &Cell) -> &'t str {
        if !cell.is_quoted || self.quotes_freely {
            return text;
        }
        unguarded(text, self.delimiters.first()).unwrap_or(text)
    }

    /// The next row, or the error that says why it is bad, after which reading can go on.
    #[inline]
    pub(super) fn next(&mut self, vm: &mut Vm) -> Result<Option<Result<Map>>> {
        let found = self.records.next(vm, None, &self.delimiters, &mut self.record)?;
        Ok(found.then(|| self.row()))
    }

    #[inline]
    fn row(&self) -> Result<Map> {
        if self.record.is_unclosed || self.record.cells.len() != self.unnamed.len() {
            return Err(self.bad_row());
        }
        let cells = || self.records.cells(&self.record).zip(&self.record.cells).zip(&self.unnamed);
        let mut row = self.template.clone();
        let named = cells().filter(|(_, name)| name.is_none());
        for (slot, ((text, cell), _)) in row.values_mut().zip(named) {
            *slot = self.text(&text, cell).into();
        }
        if self.template.len() < self.unnamed.len() {
            for ((text, cell), name) in cells().filter(|((text, _), _)| !text.is_empty()) {
                if let Some(name) = name {
                    row.push_new(name.clone(), self.text(&text, cell).into());
                }
            }
        }
        Ok(row)
    }

    #[cold]
    fn bad_row(&self) -> Error {
        let (got, wanted) = (self.record.cells.len(), self.unnamed.len());
        let width = format!("the row has {got} cell(s), but the header has {wanted}");
        let problem = if self.record.is_unclosed { UNCLOSED } else { &width };
        self.records.error(self.record.line, problem).with("raw", self.records.raw(&self.record))
    }
}
