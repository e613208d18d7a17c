//! Decimals as parameters. SQLite has no such type, so each is bound as its exact text, which is
//! right where it is stored. Anywhere else text would compare above every number, so there its mark
//! is cast, and a decimal that a number cannot hold is refused.

use std::collections::HashMap;

use ecko_eval::Decimal;
use rusqlite::Connection;

use super::marks::{is_among, tokens};
use crate::number::{Number, parse_decimal};

/// A statement with its decimals cast.
#[derive(Default)]
pub(super) struct Rewritten {
    pub(super) text: String,
    table: Vec<String>,
    /// The decimals that only a column of text would keep, and where each is stored.
    too_long: Vec<(Decimal, Column)>,
}

enum Column {
    Named(String),
    At(usize),
}

/// The part of a statement that a token is in.
#[derive(Clone, Copy, PartialEq)]
enum Clause {
    /// After `insert into` or `update`.
    Table,
    /// The names in `insert into t (a, b)`.
    Columns,
    Values,
    /// One row of `values`, or the results of the outermost `select`.
    Row,
    Set,
    In,
    Other,
}

fn unquoted(name: &str) -> String {
    name.trim_matches(['"', '\'', '`', '[', ']']).to_owned()
}

/// The type of SQLite's that holds the decimal without loss.
fn number_type(decimal: Decimal) -> Option<&'static str> {
    let float = Number::Decimal(decimal).digits()?.to_float();
    if parse_decimal(&float.to_string()) == Some(decimal) && float.abs() < (1_u64 << 53) as f64 {
        return Some("real");
    }
    (decimal.is_integer() && i64::try_from(decimal).is_ok()).then_some("integer")
}

fn too_long(decimal: Decimal, place: &str) -> String {
    format!("{decimal} has more digits than {place} - round it, or keep it as text")
}

/// `text` with a cast around each mark that is computed with, if `decimal_at` its position has one.
pub(super) fn rewrite(
    text: &str,
    decimal_at: impl Fn(usize) -> Option<Decimal>,
) -> Result<Rewritten, String> {
    const ENDS_ITEM: &str = ", ) ; as from where returning on union limit order";
    let tokens = tokens(text);
    let token_at = |at: usize| tokens.get(at).map_or(";", |(_, token)| token);
    let (mut out, mut copied) = (Rewritten::default(), 0);
    // For each open parenthesis, its clause and how many commas that has had.
    let (mut open, mut here) = (Vec::new(), (Clause::Other, 0));
    let (mut columns, mut named, mut highest) = (Vec::new(), HashMap::new(), 0_usize);
    for (at, &(offset, token)) in tokens.iter().enumerate() {
        let before = |count: usize| token_at(at.wrapping_sub(count));
        if token.starts_with(['?', ':', '@', '$']) {
            let number = match token.strip_prefix('?') {
                Some(digits) => digits.parse().unwrap_or(highest + 1),
                None => *named.entry(token).or_insert(highest + 1),
            };
            highest = highest.max(number);
            let Some(decimal) = decimal_at(number.wrapping_sub(1)) else { continue };
            let is_whole =
                |starts| is_among(before(1), starts) && is_among(token_at(at + 1), ENDS_ITEM);
            let column = match here {
                (Clause::Row, position) if is_whole("( , select") => {
                    Some(columns.get(position).cloned().map_or(Column::At(position), Column::Named))
                }
                (Clause::Set, _) if is_whole("=") && is_among(before(3), "set ,") => {
                    Some(Column::Named(unquoted(before(2))))
                }
                _ => None,
            };
            if let Some(column) = column {
                out.too_long.extend(number_type(decimal).is_none().then_some((decimal, column)));
            } else if ![(before(1), before(2)), (token_at(at + 1), token_at(at + 2))]
                .contains(&("|", "|"))
            {
                let kind = number_type(decimal)
                    .ok_or_else(|| too_long(decimal, "SQLite computes and compares with"))?;
                out.text += &format!("{}cast({token} as {kind})", &text[copied..offset]);
                if here.0 == Clause::In && is_whole("( ,") {
                    // A list's items are not converted to match, so a column of text needs the text.
                    out.text += &format!(", ?{number}");
                }
                copied = offset + token.len();
            }
            continue;
        }
        let is_outermost = open.is_empty();
        match (&*token.to_ascii_lowercase(), here.0) {
            ("(", clause) => {
                open.push(here);
                here = match clause {
                    _ if is_among(before(1), "in") => (Clause::In, 0),
                    Clause::Table => (Clause::Columns, 0),
                    Clause::Values => (Clause::Row, 0),
                    _ => (Clause::Other, 0),
                };
            }
            (")", _) => here = open.pop().unwrap_or(here),
            (",", _) => here.1 += 1,
            ("into" | "update", _) if is_outermost && out.table.is_empty() => {
                here.0 = Clause::Table
            }
            ("values", _) if is_outermost => here = (Clause::Values, 0),
            ("select", _) if is_outermost => here = (Clause::Row, 0),
            ("set", _) if is_outermost => here.0 = Clause::Set,
            ("select" | "from" | "where" | "group" | "order" | "on" | "returning", _) => {
                here.0 = Clause::Other;
            }
            (_, Clause::Columns) => columns.push(unquoted(token)),
            ("or" | ".", Clause::Table) => {}
            (_, Clause::Table)
                if before(1) == "." || out.table.is_empty() && !is_among(before(1), "or") =>
            {
                out.table.push(unquoted(token));
            }
            _ => {}
        }
    }
    out.text += &text[copied..];
    Ok(out)
}

impl Rewritten {
    /// Why the statement may not run, if a column would round a decimal to store it as a number.
    pub(super) fn rounding(&self, connection: &Connection) -> rusqlite::Result<Option<String>> {
        const DECLARED: &str = "select name, upper(type) from pragma_table_info(?, ?) \
                                where cid = ? or name = ? collate nocase";
        let Some((table, schema)) = self.table.split_last() else { return Ok(None) };
        for (decimal, column) in &self.too_long {
            let (position, name) = match column {
                Column::At(position) => (Some(*position as i64), None),
                Column::Named(name) => (None, Some(name)),
            };
            let mut statement = connection.prepare(DECLARED)?;
            let mut rows = statement.query((table, schema.first(), position, name))?;
            let Some(row) = rows.next()? else { continue };
            let (name, declared): (String, String) = (row.get(0)?, row.get(1)?);
            // SQLite's own rules for a column's affinity.
            let has = |part| declared.contains(part);
            let keeps_text =
                declared.is_empty() || ["CHAR", "CLOB", "TEXT", "BLOB"].into_iter().any(has);
            if has("INT") || !keeps_text {
                return Ok(Some(too_long(
                    *decimal,
                    &format!("the {declared} column '{name}' holds"),
                )));
            }
        }
        Ok(None)
    }
}
