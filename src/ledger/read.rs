//! Reads a ledger that is given as a PATH, in any format and without changing it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rusqlite::{Connection, OpenFlags, ffi};

use super::{format, rows};
use crate::denial::FIELDS;
use crate::source::{Kind, Reading};

pub fn read(path: &Path) -> Result<Reading> {
    let path = path.canonicalize()?;
    let journal = journal_of(&path);
    // SQLite would wait for ever to open a pipe.
    ensure!(!journal.exists() || journal.is_file(), "its journal is not a file");
    let reading = match read_rows(&format::connect(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?) {
        Err(error) if needs_rollback(&error) => read_rolled_back(&path),
        reading => reading,
    };
    Ok(Reading { kind: Some(Kind::Ledger), bytes: path.metadata()?.len(), ..reading? })
}

fn journal_of(ledger: &Path) -> PathBuf {
    let mut name = ledger.as_os_str().to_owned();
    name.push("-journal");
    name.into()
}

fn needs_rollback(error: &anyhow::Error) -> bool {
    let failure = error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error);
    failure.is_some_and(|failure| failure.extended_code.get() == ffi::SQLITE_READONLY_ROLLBACK)
}

/// What a killed audit had written is undone in a copy.
fn read_rolled_back(path: &Path) -> Result<Reading> {
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join("ledger");
    for (from, to) in [(journal_of(path), journal_of(&copy)), (path.to_owned(), copy.clone())] {
        std::io::copy(&mut fs::File::open(from)?, &mut fs::File::create(to)?)?;
    }
    read_rows(&format::connect(&copy, OpenFlags::SQLITE_OPEN_READ_WRITE)?)
}

fn read_rows(connection: &Connection) -> Result<Reading> {
    let mut reading = Reading::default();
    if format::check(connection)? == 0 {
        return Ok(reading);
    }
    let mut columns = Vec::new();
    for field in FIELDS {
        // An older format lacks the newer fields.
        let exists = connection.column_exists(None, "denials", field)?;
        columns.push(if exists { field } else { "NULL" });
    }
    let query = format!("SELECT {}, rowid FROM denials", columns.join(", "));
    let mut select = connection.prepare(&query)?;
    let mut found = select.query([])?;
    while let Some(row) = found.next()? {
        match rows::denial(row) {
            Ok(denial) => reading.add(denial),
            Err(_) => {
                let number: i64 = row.get(FIELDS.len())?;
                reading.complain(Some(number.unsigned_abs()), "the row is damaged");
            }
        }
    }
    Ok(reading)
}
