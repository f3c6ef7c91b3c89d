//! Reads a ledger that is given as a PATH, in any format and without changing it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use arcstr::ArcStr;
use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags, OptionalExtension, ffi};
use tempfile::TempDir;

use super::alerts::{self, Alert};
use super::{calls, denial_rows, flagged, fleet, format, weakenings};
use crate::denial::{FIELDS, Workaround};
use crate::source::{CountedCall, FileKind, Posture, Reading};

/// How many single calls are in memory at a time.
const BATCH: usize = 1 << 18;

/// The value of `--run`.
#[derive(Debug, Clone, Copy)]
pub(crate) enum PastRun {
    Last,
    Number(u32),
}

impl FromStr for PastRun {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<PastRun, Self::Err> {
        match text {
            "last" => Ok(PastRun::Last),
            _ => text.parse().map(PastRun::Number).or(Err("expected last, or a run's number")),
        }
    }
}

/// An open ledger. All that is read from it is of one moment.
pub(crate) struct Ledger {
    connection: Connection,
    format: usize,
    bytes: u64,
    _copy: Option<TempDir>,
}

/// With `wants_origins`, the reading also names the origins that have no denial.
pub(crate) fn read(path: &Path, wants_origins: bool) -> Result<Reading> {
    let ledger = Ledger::open(path)?;
    let origins = if wants_origins { ledger.postures()? } else { BTreeMap::new() };
    Ok(Reading { origins, ..ledger.records(None)? })
}

impl Ledger {
    pub(crate) fn open(path: &Path) -> Result<Ledger> {
        let path = path.canonicalize()?;
        let journal = journal_of(&path);
        // SQLite would wait for ever to open a pipe.
        ensure!(!journal.exists() || journal.is_file(), "its journal is not a file");
        match Ledger::connect(&path, OpenFlags::SQLITE_OPEN_READ_ONLY, None) {
            Err(error) if needs_rollback(&error) => Ledger::rolled_back(&path),
            ledger => ledger,
        }
    }

    fn connect(path: &Path, access: OpenFlags, copy: Option<TempDir>) -> Result<Ledger> {
        let connection = format::connect(path, access)?;
        connection.execute_batch("BEGIN")?;
        let format = format::check(&connection)?;
        Ok(Ledger { connection, format, bytes: path.metadata()?.len(), _copy: copy })
    }

    /// What a killed audit had written is undone in a copy.
    fn rolled_back(path: &Path) -> Result<Ledger> {
        let folder = tempfile::tempdir()?;
        let copy = folder.path().join("ledger");
        for (from, to) in [(journal_of(path), journal_of(&copy)), (path.to_owned(), copy.clone())] {
            std::io::copy(&mut fs::File::open(from)?, &mut fs::File::create(to)?)?;
        }
        Ledger::connect(&copy, OpenFlags::SQLITE_OPEN_READ_WRITE, Some(folder))
    }

    fn has_counts(&self) -> bool {
        self.format >= 2
    }

    pub(crate) fn run_number(&self, run: PastRun) -> Result<i64> {
        let last = "SELECT run FROM runs ORDER BY run DESC LIMIT 1";
        let last = self.connection.query_row(last, [], |row| row.get(0)).optional()?;
        let last: i64 = last.context("it has no runs")?;
        let number = match run {
            PastRun::Last => last,
            PastRun::Number(number) => number.into(),
        };
        ensure!((1..=last).contains(&number), "it has no run {number}: its last is run {last}");
        Ok(number)
    }

    pub(crate) fn run_time(&self, run: i64) -> Result<Timestamp> {
        let select = "SELECT time FROM runs WHERE run = ?";
        Ok(self.connection.query_row(select, [run], |row| row.get::<_, String>(0))?.parse()?)
    }

    /// An older format has kept none.
    pub(crate) fn alerts(&self, run: i64) -> Result<Vec<Alert>> {
        if self.format < 3 {
            return Ok(Vec::new());
        }
        let weakenings = weakenings::shown_by(&self.connection, Some(run))?.into_iter();
        let weakened = weakenings.map(|(weakening, _)| Alert::from(weakening));
        Ok(weakened.chain(alerts::of_run(&self.connection, run)?).collect())
    }

    pub(crate) fn postures(&self) -> Result<BTreeMap<ArcStr, Posture>> {
        if self.has_counts() { fleet::postures(&self.connection) } else { Ok(BTreeMap::new()) }
    }

    /// The denials and flagged calls that one run showed, or all.
    pub(crate) fn records(&self, run: Option<i64>) -> Result<Reading> {
        let mut reading = self.denials(run)?;
        if self.format < 3 {
            return Ok(reading);
        }
        let damaged;
        (reading.flagged, damaged) = match run {
            Some(_) => (flagged::shown_in(&self.connection, run)?, 0),
            None => flagged::all(&self.connection)?,
        };
        if damaged > 0 {
            reading.complain(None, format!("rows of flagged calls are damaged: {damaged}"));
        }
        reading.flagged.iter().for_each(|call| reading.period.add(call.time));
        reading.calls_without_settings = flagged::calls_without_settings(&self.connection)?;
        reading.searched_origins = flagged::searched_origins(&self.connection)?;
        Ok(reading)
    }

    fn denials(&self, run: Option<i64>) -> Result<Reading> {
        let mut reading =
            Reading { kind: Some(FileKind::Ledger), bytes: self.bytes, ..Reading::default() };
        if self.format == 0 {
            return Ok(reading);
        }
        let columns = FIELDS.into_iter().chain(["evidence"]).map(|name| self.column(name));
        let columns = columns.collect::<Result<Vec<_>>>()?.join(", ");
        let mut query = format!("SELECT {columns}, rowid FROM denials");
        if let Some(run) = run {
            let earlier = self.column("earlier_shown_run")?;
            query += &format!(" WHERE shown_run = {run} OR {earlier} = {run}");
        }
        let mut select = self.connection.prepare(&query)?;
        let mut found = select.query([])?;
        while let Some(row) = found.next()? {
            if let Ok(mut denial) = denial_rows::denial(row) {
                if let Ok(text) = row.get_ref(FIELDS.len())?.as_str() {
                    Workaround::restore_text(text, &mut denial);
                }
                reading.add(denial);
            } else {
                let number: i64 = row.get(FIELDS.len() + 1)?;
                reading.complain(Some(number.unsigned_abs()), "the row is damaged");
            }
        }
        Ok(reading)
    }

    /// An older format lacks the newer columns, which then read as null.
    fn column(&self, name: &'static str) -> Result<&'static str> {
        Ok(if self.connection.column_exists(None, "denials", name)? { name } else { "NULL" })
    }

    /// The tallies of one run or of all, less the calls that are counted already: by the scan,
    /// whose `own` calls are in the order of their keys, or by one of the `others`.
    pub(crate) fn calls(
        &self,
        run: Option<i64>,
        own: &[CountedCall],
        others: &[Ledger],
    ) -> Result<Vec<CountedCall>> {
        if !self.has_counts() {
            return Ok(Vec::new());
        }
        let mut tallies = calls::tallies(&self.connection, run)?;
        if !own.is_empty() || !others.is_empty() {
            self.each_key(|key, tally| {
                let mut is_counted = own.binary_search_by_key(&key, |call| call.key).is_ok();
                for other in others {
                    is_counted = is_counted || other.counts(key)?;
                }
                if is_counted && let Some(tally) = tallies.get_mut(&tally) {
                    tally.count = tally.count.saturating_sub(1);
                }
                Ok(())
            })?;
        }
        Ok(tallies.into_values().filter(|tally| tally.count > 0).collect())
    }

    /// Hands over the calls singly, in batches, so that another ledger can count them.
    pub(crate) fn each_call(
        &self,
        mut take: impl FnMut(&[CountedCall]) -> Result<()>,
    ) -> Result<()> {
        if !self.has_counts() {
            return Ok(());
        }
        let (tallies, mut batch) = (calls::tallies(&self.connection, None)?, Vec::new());
        self.each_key(|key, tally| {
            batch.extend(tallies.get(&tally).map(|like| CountedCall {
                key,
                count: 1,
                ..like.clone()
            }));
            if batch.len() == BATCH {
                take(&std::mem::take(&mut batch))?;
            }
            Ok(())
        })?;
        take(&batch)
    }

    fn each_key(&self, mut take: impl FnMut(u64, i64) -> Result<()>) -> Result<()> {
        let mut select = self.connection.prepare("SELECT key, tally FROM call_keys")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            take(row.get::<_, i64>(0)? as u64, row.get(1)?)?;
        }
        Ok(())
    }

    fn counts(&self, key: u64) -> Result<bool> {
        let select = "SELECT 1 FROM call_keys JOIN calls USING (tally) WHERE key = ?";
        Ok(self.has_counts() && self.connection.prepare_cached(select)?.exists([key as i64])?)
    }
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
