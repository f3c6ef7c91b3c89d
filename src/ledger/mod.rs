//! The SQLite file in which `audit` remembers denials, and which of them a report has shown.

mod inputs;
mod news;
mod rows;
mod store;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags};

use crate::denial::time_text;
use crate::fs::append_privately;
use crate::source::{Kind, Reading};
pub use inputs::{InputRead, Origin};
pub use news::{Novelty, PreviousRun};

/// "whod", at byte 68 of the file.
const APPLICATION_ID: i32 = 0x7768_6f64;
const FORMAT: i32 = 1;
/// How long a run waits for another to finish.
const PATIENCE: Duration = Duration::from_secs(3600);

pub fn is_ledger(head: &[u8]) -> bool {
    head.starts_with(b"SQLite format 3\0")
        && head.get(68..72) == Some(&APPLICATION_ID.to_be_bytes())
}

fn connect(path: &Path) -> Result<Connection> {
    // Not read-only even for reading: the journal of a killed run has to be rolled back first.
    let connection = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    connection.busy_timeout(PATIENCE)?;
    Ok(connection)
}

fn check_format(connection: &Connection) -> Result<()> {
    let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    if pragma("application_id")? != APPLICATION_ID {
        bail!("it is a database of another program");
    }
    match pragma("user_version")? {
        FORMAT => Ok(()),
        format => bail!(
            "it has format {format}, and this whodenied reads format {FORMAT}: upgrade whodenied"
        ),
    }
}

/// Every denial in a ledger that is given as a PATH.
pub fn read(path: &Path) -> Result<Reading> {
    let connection = connect(path)?;
    check_format(&connection)?;
    let mut reading =
        Reading { kind: Some(Kind::Ledger), bytes: path.metadata()?.len(), ..Reading::default() };
    rows::each(&connection, "true", [], |denial, _| reading.add(denial))?;
    Ok(reading)
}

/// One audit: a transaction that holds the ledger from start to end. Dropping it changes nothing.
pub struct Run {
    connection: Connection,
    number: i64,
}

impl Run {
    pub fn begin(path: &Path, now: Timestamp) -> Result<Run> {
        append_privately(path)?;

        let connection = connect(path)?;
        connection.execute_batch("PRAGMA cache_size = -65536; BEGIN IMMEDIATE")?;
        if connection.query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0))? {
            connection.execute_batch(include_str!("schema.sql"))?;
            connection.pragma_update(None, "application_id", APPLICATION_ID)?;
            connection.pragma_update(None, "user_version", FORMAT)?;
        }
        check_format(&connection)?;
        connection.execute("INSERT INTO runs (time) VALUES (?)", [time_text(now)])?;
        Ok(Run { number: connection.last_insert_rowid(), connection })
    }

    pub fn commit(self) -> Result<()> {
        Ok(self.connection.execute_batch("COMMIT")?)
    }
}
