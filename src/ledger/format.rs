//! A ledger's file: how it is opened, checked, brought to the current format and closed.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Row};

use crate::denial::FIELDS;

/// "whod", at byte 68 of the file.
const APPLICATION_ID: i32 = 0x7768_6f64;
/// The script at index N turns format N into format N + 1. An empty file has format 0. To change
/// the format, add a script; never edit one that was released.
const MIGRATIONS: [&str; 3] = [
    include_str!("migrations/1.sql"),
    include_str!("migrations/2.sql"),
    include_str!("migrations/3.sql"),
];
/// The tables that each script adds.
const TABLES: [&[&str]; MIGRATIONS.len()] = [
    &["denials", "runs", "known", "origins", "inputs"],
    &["settings", "sessions", "calls", "call_keys", "erasures", "erased_ids"],
    &["guard_sets", "guards", "weakenings", "flagged_calls", "flags", "flag_searches", "alerts"],
];
/// How long a run waits for another to finish.
const PATIENCE: Duration = Duration::from_secs(3600);

pub(crate) fn is_ledger(head: &[u8]) -> bool {
    head.starts_with(b"SQLite format 3\0")
        && head.get(68..72) == Some(&APPLICATION_ID.to_be_bytes())
}

/// Views and triggers are off, since a ledger may come from anybody and they can run for ever.
pub(crate) fn connect(path: &Path, access: OpenFlags) -> Result<Connection> {
    let connection = Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(PATIENCE)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    Ok(connection)
}

fn pragma(connection: &Connection, name: &str) -> Result<i32> {
    Ok(connection.pragma_query_value(None, name, |row| row.get(0))?)
}

/// Returns the format of a ledger that this version can read, or 0 for an empty file.
pub(crate) fn check(connection: &Connection) -> Result<usize> {
    if !connection.prepare("SELECT 1 FROM sqlite_schema")?.exists([])? {
        return Ok(0);
    }
    let program = pragma(connection, "application_id")?;
    ensure!(program == APPLICATION_ID, "it is a database of another program");
    let (format, latest) = (pragma(connection, "user_version")?, MIGRATIONS.len());
    ensure!(
        (1..=latest as i32).contains(&format),
        "it has format {format}, and this whodenied reads up to format {latest}: upgrade whodenied"
    );
    // A virtual table has no root page, and a generated column is hidden. Both run code.
    let unusual = "SELECT type != 'table' OR rootpage = 0 FROM sqlite_schema
                   WHERE name = ? COLLATE NOCASE AND type IN ('table', 'view')";
    let generated = "SELECT 1 FROM pragma_table_xinfo(?) WHERE hidden > 0";
    for table in TABLES[..format as usize].concat() {
        let is_unusual = connection.query_row(unusual, [table], |row| row.get(0)).optional()?;
        ensure!(
            is_unusual == Some(false) && !connection.prepare(generated)?.exists([table])?,
            "its `{table}` is not the plain table that whodenied writes"
        );
    }
    Ok(format as usize)
}

/// Runs inside the caller's transaction, so a ledger is never between two formats.
pub(crate) fn migrate(connection: &Connection, from: usize) -> Result<()> {
    for (format, script) in MIGRATIONS.iter().enumerate().skip(from) {
        connection.execute_batch(script)?;
        connection.pragma_update(None, "application_id", APPLICATION_ID)?;
        connection.pragma_update(None, "user_version", format as i32 + 1)?;
    }
    // A field that the record gains needs no new format, since every release names its columns.
    for field in FIELDS {
        if !connection.column_exists(None, "denials", field)? {
            connection.execute_batch(&format!("ALTER TABLE denials ADD COLUMN {field} TEXT"))?;
        }
    }
    Ok(())
}

/// Returns every row of a query, each as a tuple.
pub(super) fn query<Tuple, Rows>(
    connection: &Connection,
    select: &str,
    values: impl Params,
) -> Result<Rows>
where
    Tuple: for<'r> TryFrom<&'r Row<'r>, Error = rusqlite::Error>,
    Rows: FromIterator<Tuple>,
{
    let mut select = connection.prepare_cached(select)?;
    Ok(select.query_map(values, |row| Tuple::try_from(row))?.collect::<Result<_, _>>()?)
}

/// A ledger whose transaction has ended.
pub(crate) struct Committed(Connection);

impl Committed {
    pub(super) fn of(connection: Connection) -> Result<Committed> {
        connection.execute_batch("COMMIT")?;
        Ok(Committed(connection))
    }

    /// Rewrites the file if rows were masked again or erased, since unused parts of its pages can
    /// still hold the old text. If this fails or is killed, the next run does it.
    pub(crate) fn vacuum(self) -> Result<()> {
        let is_due = "SELECT count(*) > 0 FROM runs WHERE needs_vacuum";
        if self.0.query_row(is_due, [], |row| row.get(0))? {
            self.0.execute_batch("VACUUM; UPDATE runs SET needs_vacuum = 0 WHERE needs_vacuum")?;
        }
        Ok(())
    }
}
