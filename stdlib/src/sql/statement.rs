//! Values on their way into a statement, and rows on their way out.

use std::borrow::Cow;
use std::sync::Arc;

use ecko_eval::{Bytes, Deed, Error, List, Map, Result, Str, Value, Vm};
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::types::{Assign, ToSql, ValueRef};
use rusqlite::{Batch, Connection, Statement};

use super::database::{Database, Fault, sql_error};
use super::decimals::{Rewritten, rewrite};
use super::guard::refuse_uri;
use super::marks;
use crate::effects;
use crate::refusals::wrong_part;

/// The text of a statement and its parameters.
pub(super) struct Query<'a> {
    function: &'static str,
    text: Cow<'a, str>,
    /// What runs in place of `text`, if a parameter is a decimal.
    rewritten: Option<Rewritten>,
    parameters: Vec<Parameter<'a>>,
}

enum Parameter<'a> {
    Borrowed(ValueRef<'a>),
    Text(String),
}

impl ToSql for Parameter<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        match self {
            Parameter::Borrowed(value) => value.to_sql(assign),
            Parameter::Text(text) => text.to_sql(assign),
        }
    }
}

fn bind<'a>(function: &str, value: &'a Value) -> Result<Parameter<'a>> {
    Ok(Parameter::Borrowed(match value {
        Value::Null => ValueRef::Null,
        Value::False | Value::True => ValueRef::Integer(value.is_truthy().into()),
        Value::Int(number) => ValueRef::Integer(*number),
        Value::Float(number) if number.get().is_nan() => {
            return Err(Error::bug(format!(
                "{function}: NaN can't be stored; it would become null"
            )));
        }
        Value::Float(number) => ValueRef::Real(number.get()),
        Value::Str(text) => ValueRef::Text(text.as_bytes()),
        Value::Bytes(bytes) => ValueRef::Blob(bytes),
        Value::Decimal(_) => return Ok(Parameter::Text(value.to_string())),
        _ => {
            let expected = "null, a bool, a number, a string or bytes";
            return Err(wrong_part(function, "a parameter", expected, value));
        }
    }))
}

impl<'a> Query<'a> {
    pub(super) fn new(
        function: &'static str,
        statement: &'a Value,
        params: Option<&'a List>,
    ) -> Result<Self> {
        let wrong = || wrong_part(function, "the statement", "a string or a sql block", statement);
        let (text, params) = match (statement, params) {
            (Value::Str(text), _) => (text, params),
            (Value::Map(_), Some(_)) => {
                return Err(Error::bug(format!(
                    "{function}: a sql block brings its own parameters"
                )));
            }
            (Value::Map(block), None) => match (block.get("query"), block.get("params")) {
                (Some(Value::Str(text)), Some(Value::List(params))) => (text, Some(params)),
                _ => return Err(wrong()),
            },
            _ => return Err(wrong()),
        };
        // SQLite would stop reading there, and drop a `where` that follows.
        if text.contains('\0') {
            return Err(sql_error(function, "the statement holds a NUL character"));
        }
        let params = params.map_or(&[][..], |params| params);
        if text.trim_start().get(..6).is_some_and(|verb| verb.eq_ignore_ascii_case("attach")) {
            // SQLite asks about a name in the statement, but not about one in a parameter.
            for path in params.iter().filter_map(Value::as_str).filter(|name| *name != ":memory:") {
                Deed::Write { function: "attach", path: path.as_ref(), follows: true }.announce();
            }
            let mut names = params.iter().filter_map(Value::as_str);
            names.try_for_each(refuse_uri).map_err(|reason| sql_error(function, reason))?;
        }
        let text = match params {
            [] => Cow::Borrowed(text.as_str()),
            _ => marks::mend(text).map_err(|reason| sql_error(function, reason))?,
        };
        let parameters = params.iter().map(|value| bind(function, value)).collect::<Result<_>>()?;
        let decimal_at = |position: usize| match params.get(position)? {
            Value::Decimal(number) => Some(**number),
            _ => None,
        };
        let rewritten = (0..params.len()).find_map(decimal_at).map(|_| rewrite(&text, decimal_at));
        let rewritten = rewritten.transpose().map_err(|reason| sql_error(function, reason))?;
        Ok(Query { function, text, rewritten, parameters })
    }

    fn bind_all(&self, statement: &mut Statement) -> rusqlite::Result<()> {
        let (given, wanted) = (self.parameters.len(), statement.parameter_count());
        if given != wanted {
            return Err(rusqlite::Error::InvalidParameterCount(given, wanted));
        }
        (1..)
            .zip(&self.parameters)
            .try_for_each(|(at, value)| statement.raw_bind_parameter(at, value))
    }

    /// Runs `work` on the one statement, which is kept for next time if that is safe.
    fn with_statement<T>(
        &self,
        vm: &mut Vm,
        db: &Arc<Database>,
        work: impl FnOnce(&Connection, &mut Statement, &Vm) -> Result<T, Fault>,
    ) -> Result<T> {
        db.with_connection(vm, self.function, &self.text, |connection, vm| {
            let mut text = &*self.text;
            if let Some(rewritten) = &self.rewritten {
                if let Some(reason) = rewritten.rounding(connection)? {
                    return Err(sql_error(self.function, reason).into());
                }
                text = &rewritten.text;
            }
            let mut statement = connection.prepare_cached(text)?;
            let bound = self.bind_all(&mut statement).map_err(Fault::from);
            note_change(vm, connection, &statement)?;
            let outcome = bound.and_then(|()| work(connection, &mut statement, vm));
            if !db.guard.may_cache() {
                statement.discard();
            }
            outcome
        })
    }

    pub(super) fn execute(&self, vm: &mut Vm, db: &Arc<Database>) -> Result<i64> {
        if !self.parameters.is_empty() {
            return self
                .with_statement(vm, db, |connection, statement, _| run(connection, statement));
        }
        db.with_connection(vm, self.function, &self.text, |connection, vm| {
            let (mut batch, mut changed) = (Batch::new(connection, &self.text), 0);
            while let Some(mut statement) = batch.next()? {
                self.bind_all(&mut statement)?;
                note_change(vm, connection, &statement)?;
                changed += run(connection, &mut statement)?;
            }
            Ok(changed)
        })
    }

    /// Up to `most` rows.
    pub(super) fn rows(&self, vm: &mut Vm, db: &Arc<Database>, most: usize) -> Result<List> {
        self.with_statement(vm, db, |_, statement, vm| {
            let only_reads = statement.readonly();
            // Before a write is made, and whether or not there are rows.
            self.column_names(statement)?;
            let (mut rows, mut names, mut found, mut size) =
                (statement.raw_query(), None, List::new(), 0);
            while let Some(row) = rows.next()? {
                if found.len() == most {
                    continue;
                }
                // Not before the first step, which prepares the statement again if the schema has changed.
                let names = match &mut names {
                    Some(names) => names,
                    empty => empty.insert(self.column_names(row.as_ref())?),
                };
                let mut map = Map::with_capacity(names.len());
                for (at, name) in names.iter().enumerate() {
                    let column = row.get_ref(at)?;
                    let more = Map::ENTRY_SIZE + column.as_bytes().map_or(0, <[u8]>::len);
                    size += more;
                    vm.runtime().reserve_growth(size, more)?;
                    map.push_new(name.clone(), self.value(name, column)?);
                }
                found.push(map);
                if found.len() == most && only_reads {
                    break;
                }
            }
            Ok(found)
        })
    }

    fn column_names(&self, statement: &Statement) -> Result<Vec<Str>, Fault> {
        let mut names = Vec::with_capacity(statement.column_count());
        for at in 0..statement.column_count() {
            let name = Str::from(statement.column_name(at)?);
            if names.contains(&name) {
                let error = sql_error(self.function, format!("two columns are called '{name}'"));
                return Err(error.hint("give one another name with `as`").into());
            }
            names.push(name);
        }
        Ok(names)
    }

    fn value(&self, name: &str, column: ValueRef) -> Result<Value> {
        let not_text =
            |_| sql_error(self.function, format!("the text in column '{name}' is not valid UTF-8"));
        Ok(match column {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) => number.into(),
            ValueRef::Real(number) => number.into(),
            ValueRef::Text(text) => str::from_utf8(text).map_err(not_text)?.into(),
            ValueRef::Blob(bytes) => Bytes::from(bytes).into(),
        })
    }
}

fn note_change(vm: &Vm, connection: &Connection, statement: &Statement) -> rusqlite::Result<()> {
    if !statement.readonly() {
        effects::note(vm, || "changed a database".to_owned());
    }
    // To SQLite, `commit` and `rollback` only read. Unlike a query, they have no columns.
    if Deed::are_supervised() && !(statement.readonly() && statement.column_count() > 0) {
        let text = statement.expanded_sql().unwrap_or_default();
        announce(connection, &text, !statement.readonly())?;
    }
    Ok(())
}

/// Tells the supervisor of deeds what `text` is about to do to the files of `connection`.
pub(super) fn announce(connection: &Connection, text: &str, writes: bool) -> rusqlite::Result<()> {
    connection.pragma_query(None, "database_list", |database| {
        let path: String = database.get("file")?;
        if !path.is_empty() {
            if writes {
                Deed::Write { function: "sql.exec", path: path.as_ref(), follows: true }.announce();
            }
            Deed::Contents(format_args!("{path} {text}")).announce();
        }
        Ok(())
    })
}

/// Runs a statement to its end, and tells how many rows it changed.
fn run(connection: &Connection, statement: &mut Statement) -> Result<i64, Fault> {
    let before = connection.total_changes();
    let mut rows = statement.raw_query();
    while rows.next()?.is_some() {}
    // SQLite keeps the count of the last statement that could change rows.
    Ok(if connection.total_changes() == before { 0 } else { connection.changes() as i64 })
}
