//! `std.csv`.

mod guard;
mod layout;
mod records;
mod rows;
mod write;

use std::io::Read;

use ecko_eval::{
    Error, Function, List, Map, Native, NativeModule, Result, Str, Value, Vm, map, native,
};

use self::records::Records;
use self::rows::Rows;
use self::write::Style;
use crate::builtins::grow;
use crate::data;
use crate::files::{self, Mode};
use crate::refusals::wrong_type;
use crate::stream::Stream;

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.csv",
    "Reads and writes CSV, with the quoting of RFC 4180. The first record is the header, and a row is a \
map from column name to string.

The readers take files as spreadsheets save them:

- A byte order mark, UTF-16 and any kind of line end make no difference.
- Without `delimiter:`, a first line such as `sep=;` decides. Otherwise the delimiter is whichever of \
comma, semicolon, tab and bar the header uses. If that is in doubt they raise `parse`.
- If the header has a space after each delimiter, such spaces are dropped from the rows too. \
Otherwise cells are not trimmed.
- Blank lines are skipped, and so are records of only empty cells, unless one is quoted. A line break \
inside quotes stays as it is.
- Column names are trimmed unless quoted, and may not repeat. An unnamed column is `column_N`, in the \
rows where it holds text.
- A title, or labels that span columns, above the header raise `parse`. `skip:` is the number of \
leading lines to ignore, and `skip: 0` says that the first record is the header.
- Every other record is a row, a line of totals or units included.

A bad row has another width than the header, or a quoted cell that is not closed where the cell ends. \
Its `parse` error has the `line` where it starts and its `raw` text.

A spreadsheet would run text that starts with `=`, `+`, `-` or `@`. Unless it is a plain number, the \
writers put a `'` before it and quote the cell. A tab follows the `'` if the text has a reason of its \
own to be quoted. The readers take off just these two forms, and neither in a file whose header is \
quoted without need. So what was written reads back the same, and a `'` from elsewhere stays.",
    &[&[&EACH, &PARSE, &READ, &STRINGIFY, &WRITE]],
);

/// The delimiters that are recognised without being named.
const USUAL: [char; 4] = [',', ';', '\t', '|'];

fn one_character(function: &str, delimiter: Option<&str>) -> Result<Option<char>> {
    let check = |text: &str| {
        let letter = text.parse().ok().filter(|letter| !matches!(letter, '"' | '\r' | '\n'));
        letter.ok_or_else(|| {
            let (rule, got) =
                ("one character, other than a quote or a line end", Value::from(text).brief());
            Error::bug(format!("{function}: `delimiter:` must be {rule}, got {got}"))
        })
    };
    delimiter.map(check).transpose()
}

fn all_rows(
    vm: &mut Vm,
    records: Records,
    delimiter: Option<&str>,
    skip: Option<usize>,
) -> Result<List> {
    let mut rows = Rows::open(vm, records, delimiter, skip)?;
    let mut list = List::new();
    while let Some(row) = rows.next(vm)? {
        grow(vm, &mut list, row?)?;
        if list.len().is_multiple_of(256) {
            vm.poll()?;
        }
    }
    Ok(list)
}

/// Calls `f(row)` for each row of a stream, or of the file at a path, in constant memory. Returns the
/// counts `{ rows, errors }`. With `on_error:`, a bad row's error goes there and reading goes on. A
/// path needs `fs:read`.
///
/// ```ecko
/// import std.csv
/// write_file("stock.csv", "item,count\npen,3\nink\n")
/// let show = fn(row) print(row.item)  # => pen
/// let report = fn(e) print("line {e.line}: {e.raw}")  # => line 3: ink
/// print(csv.each("stock.csv", show, on_error: report))  # => {errors: 1, rows: 1}
/// ```
#[native(module = "csv")]
fn each(
    vm: &mut Vm,
    source: &Value,
    f: &Function,
    #[named] on_error: Option<&Function>,
    #[named] delimiter: Option<&str>,
    #[named] skip: Option<usize>,
) -> Result<Map> {
    const NAME: &str = "csv.each";
    on_error.into_iter().chain([f]).try_for_each(|f| f.require_sync(NAME))?;
    let path = source.as_str();
    let stream = match path {
        Some(path) => &Stream::file(files::open_checked(vm, NAME, path, Mode::Read)?, Mode::Read),
        None => source.as_object().ok_or_else(|| wrong_type(NAME, "a path or a stream", source))?,
    };
    let mut read = |vm: &mut Vm, into: &mut [u8]| {
        stream.reader(vm).read(into).map_err(|error| match path {
            Some(path) => files::file_failure(vm, NAME, path, &error),
            None => Stream::failure(vm, NAME, &error),
        })
    };
    let locate = |error| path.into_iter().fold(error, data::in_file);
    let mut rows =
        Rows::open(vm, Records::streamed(NAME, &mut read), delimiter, skip).map_err(locate)?;
    let (mut good, mut bad) = (0_i64, 0_i64);
    while let Some(row) = rows.next(vm).map_err(locate)? {
        match (row.map_err(locate), on_error) {
            (Ok(row), _) => vm.call(f, [row.into()]).map(|_| good += 1)?,
            (Err(error), Some(on_error)) => {
                vm.call(on_error, [error.value().clone()]).map(|_| bad += 1)?
            }
            (Err(error), None) => return Err(error),
        }
    }
    Ok(map! { "rows" => good, "errors" => bad })
}

/// The rows of CSV text. The first bad row raises `parse`.
///
/// ```ecko
/// import std.csv
/// print(csv.parse("item;price\npen;1,50"))  # => [{item: pen, price: 1,50}]
/// ```
#[native(module = "csv")]
fn parse(
    vm: &mut Vm,
    text: &str,
    #[named] delimiter: Option<&str>,
    #[named] skip: Option<usize>,
) -> Result<List> {
    all_rows(vm, Records::whole("csv.parse", text), delimiter, skip)
}

/// `parse` of the file at `path`. Needs `fs:read`.
///
/// ```ecko
/// import std.csv
/// write_file("stock.csv", "Stock in March\nitem,count\npen,3\n")
/// print(csv.read("stock.csv", skip: 1))  # => [{count: 3, item: pen}]
/// ```
#[native(module = "csv")]
fn read(
    vm: &mut Vm,
    path: &str,
    #[named] delimiter: Option<&str>,
    #[named] skip: Option<usize>,
) -> Result<List> {
    data::read(vm, "csv.read", path, |vm, text| {
        all_rows(vm, Records::whole("csv.read", text), delimiter, skip)
    })
}

/// Rows as CSV text, each ending in `\n`. For maps and structs the header is `columns:`, or else all
/// their keys, sorted, and a missing or `null` cell is empty. Lists are written as they are, below
/// `columns:` if that is given, whose width they must have. `escape_formulas: false` leaves formulas for a spreadsheet to run.
///
/// ```ecko
/// import std.csv
/// print(lines(csv.stringify([{ b: "x, y", a: 1 }, { a: "=A1" }])))  # => [a,b, 1,"x, y", "'=A1",]
/// ```
#[native(module = "csv")]
fn stringify(
    vm: &mut Vm,
    rows: &List,
    #[named] delimiter: Option<&str>,
    #[named] columns: Option<&List>,
    #[named] escape_formulas: Option<bool>,
) -> Result<Str> {
    Style::new("csv.stringify", delimiter, escape_formulas)?.table(vm, rows, columns)
}

/// Writes what `stringify` gives to the file at `path`, which is left alone if that fails. Needs
/// `fs:write`.
///
/// ```ecko
/// import std.csv
/// csv.write("stock.csv", [{ item: "pen", count: 3 }], columns: ["item", "count"], delimiter: ";")
/// print(lines(read_file("stock.csv")))  # => [item;count, pen;3]
/// ```
#[native(module = "csv")]
fn write(
    vm: &mut Vm,
    path: &str,
    rows: &List,
    #[named] delimiter: Option<&str>,
    #[named] columns: Option<&List>,
    #[named] escape_formulas: Option<bool>,
) -> Result<()> {
    let text = Style::new("csv.write", delimiter, escape_formulas)?.table(vm, rows, columns)?;
    files::write_bytes(vm, "csv.write", path, text.as_bytes())
}
