//! `std.sql`: SQLite, built in.

mod database;
mod decimals;
mod guard;
mod marks;
mod statement;

use std::sync::Arc;

use ecko_eval::{Function, List, Native, NativeModule, Result, Value, Vm, native};

use self::database::Database;
use self::statement::Query;

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.sql",
    "SQLite, built in. Its failures raise `sql`. A statement is a string with a list of values for \
     its `?` or `$1` marks, or a `sql { ... }` block.\n\n\
     `null`, ints, floats, strings and bytes are stored as they are. A bool is stored as 0 or 1, and \
     a decimal as its exact text, unless its column's type makes a number of it. In a comparison or a \
     calculation a decimal is a number. One that SQLite would have to round raises `sql`. Declare \
     a column `numeric` to sort by it: `order by` and `max` take stored text as text. Double quotes \
     are for names, and single ones for strings. \
     Foreign keys are enforced, and a lock is awaited for five seconds.\n\n\
     Tasks may share a handle. An open transaction belongs to the task that began it and to those \
     started inside it, and is rolled back if they all end; other tasks wait for it. After a \
     rollback, those that were started inside it can no longer use the database. `ATTACH` and \
     `VACUUM INTO` need `fs:write` for their file.",
    &[&[&BEGIN, &CLOSE, &COMMIT, &EXEC, &OPEN, &QUERY, &QUERY_ONE, &ROLLBACK, &TRANSACTION]],
);

const BEGIN_WRITING: &str = "begin immediate";

fn command(vm: &mut Vm, function: &str, db: &Arc<Database>, text: &str) -> Result<()> {
    db.with_connection(vm, function, text, |connection, _| Ok(connection.execute_batch(text)?))
}

/// Opens a database file, creating it if need be. That needs `fs:write`; `":memory:"` needs nothing.
///
/// ```ecko
/// import std.sql
/// print(sql.open(":memory:"))  # => <database>
/// ```
#[native(module = "sql")]
fn open(vm: &mut Vm, path: &str) -> Result<Arc<Database>> {
    Database::open(vm, path).map(Arc::new)
}

/// Runs a statement, or several if there are no parameters, and returns how many rows changed.
///
/// ```ecko
/// import std.sql
/// let db = sql.open(":memory:")
/// sql.exec(db, "create table pets (name text)")
/// print(sql.exec(db, "insert into pets values (?), (?)", ["Rex", "Tom"]))  # => 2
/// ```
#[native(module = "sql")]
fn exec(vm: &mut Vm, db: Arc<Database>, statement: &Value, params: Option<&List>) -> Result<i64> {
    Query::new("sql.exec", statement, params)?.execute(vm, &db)
}

/// The rows of one statement, as maps by column name. Two columns of one name raise `sql`.
///
/// ```ecko
/// import std.sql
/// let db = sql.open(":memory:")
/// let name = "O'Hara"
/// print(sql.query(db, sql { select {name} as name })[0].name)  # => O'Hara
/// ```
#[native(module = "sql")]
fn query(vm: &mut Vm, db: Arc<Database>, statement: &Value, params: Option<&List>) -> Result<List> {
    Query::new("sql.query", statement, params)?.rows(vm, &db, usize::MAX)
}

/// The first row of one statement, or `null`. A statement that writes still runs to its end.
///
/// ```ecko
/// import std.sql
/// print(sql.query_one(sql.open(":memory:"), "select ? + 1 as next", [41]).next)  # => 42
/// ```
#[native(module = "sql")]
fn query_one(
    vm: &mut Vm,
    db: Arc<Database>,
    statement: &Value,
    params: Option<&List>,
) -> Result<Option<Value>> {
    Ok(Query::new("sql.query_one", statement, params)?.rows(vm, &db, 1)?.pop())
}

/// Calls `f(db)`, or `f()`, in a transaction, and returns its value. If it raises or is cancelled,
/// nothing that it did is kept. Transactions do not nest. After an error that has SQLite roll back,
/// as `insert or rollback` does, every further statement in it raises.
///
/// ```ecko
/// import std.sql
/// let db = sql.open(":memory:")
/// sql.exec(db, "create table orders (id integer)")
/// try {
///     sql.transaction(db, fn(tx) {
///         sql.exec(tx, "insert into orders values (1)")
///         error("out of stock")
///     })
/// }
/// print(sql.query(db, "select * from orders"))  # => []
/// ```
#[native(module = "sql")]
fn transaction(vm: &mut Vm, db: Arc<Database>, f: &Function) -> Result<Value> {
    f.require_sync("sql.transaction")?;
    command(vm, "sql.transaction", &db, BEGIN_WRITING)?;
    let takes_none = f.parameters().is_some_and(|parameters| parameters.is_empty());
    let value = vm.call_with(f, if takes_none { Vec::new() } else { vec![db.clone().into()] });
    let committed =
        value.and_then(|value| command(vm, "sql.transaction", &db, "commit").map(|()| value));
    committed.inspect_err(|_| db.abandon(vm))
}

/// Begins a transaction, and takes the lock for writing at once.
///
/// ```ecko
/// import std.sql
/// let db = sql.open(":memory:")
/// sql.begin(db)
/// print(try { sql.begin(db) } catch (e) { e.kind })  # => sql
/// ```
#[native(module = "sql")]
fn begin(vm: &mut Vm, db: Arc<Database>) -> Result<()> {
    command(vm, "sql.begin", &db, BEGIN_WRITING)
}

/// Keeps what was done since `begin`.
///
/// ```ecko
/// import std.sql
/// let db = sql.open(":memory:")
/// sql.begin(db)
/// sql.exec(db, "create table notes as select 'kept' as text")
/// sql.commit(db)
/// print(sql.query_one(db, "select text from notes").text)  # => kept
/// ```
#[native(module = "sql")]
fn commit(vm: &mut Vm, db: Arc<Database>) -> Result<()> {
    command(vm, "sql.commit", &db, "commit")
}

/// Undoes what was done since `begin`.
///
/// ```ecko
/// import std.sql
/// let db = sql.open(":memory:")
/// sql.begin(db)
/// sql.exec(db, "create table drafts (text)")
/// sql.rollback(db)
/// print(sql.query(db, "select name from sqlite_schema"))  # => []
/// ```
#[native(module = "sql")]
fn rollback(vm: &mut Vm, db: Arc<Database>) -> Result<()> {
    command(vm, "sql.rollback", &db, "rollback")
}

/// Closes a database and rolls back what is unfinished, as losing its last reference does.
///
/// ```ecko
/// import std.sql
/// let db = sql.open(":memory:")
/// sql.close(db)
/// print(try { sql.query(db, "select 1") } catch (e) { e.kind })  # => sql
/// ```
#[native(module = "sql")]
fn close(vm: &mut Vm, db: &Database) -> Result<()> {
    db.close(vm)
}
