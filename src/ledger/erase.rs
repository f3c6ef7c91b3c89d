//! Erases origins, or all that is older than some time, from a ledger.

use std::path::Path;

use anyhow::{Result, ensure};
use foldhash::HashSet;
use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags, params};

use super::calls::TALLY_SPAN;
use super::denial_rows::Batches;
use super::erasures::digest;
use super::format::{self, Committed, query};
use super::unreported::FirstSeen;
use crate::denial::{Denial, time_text};

/// `?1` is a JSON list of origins, and `?2` a time. Each is null if it sets no limit.
const OF_ORIGINS: &str = "(?1 IS NULL OR origin IN (SELECT value FROM json_each(?1)))";
/// What has no time is as old as the run that found it.
const OLD_RECORD: &str = "(?2 IS NULL OR
    coalesce(time, (SELECT runs.time FROM runs WHERE run = first_run)) < ?2)";
const OLD_TALLY: &str = "(?2 IS NULL OR
    coalesce(time, (SELECT unixepoch(runs.time) FROM runs WHERE runs.run = calls.run))
    < unixepoch(?2, 'subsec'))";
const OLD_ORIGIN: &str = "(?2 IS NULL OR (SELECT time FROM runs WHERE run = last_run) < ?2
    AND origin NOT IN (SELECT origin FROM denials WHERE origin IS NOT NULL)
    AND origin NOT IN (SELECT origin FROM flagged_calls WHERE origin IS NOT NULL)
    AND origin NOT IN (SELECT origin FROM sessions WHERE origin IS NOT NULL))";

/// One transaction. Dropping it changes nothing.
pub(crate) struct Forgetting {
    connection: Connection,
    now: Timestamp,
}

#[derive(Debug, Default)]
pub(crate) struct Removed {
    pub denials: usize,
    pub flagged: usize,
    pub calls: usize,
    pub origins: usize,
}

/// Without `origins` it reaches all of them, and without `before` all times.
pub(crate) struct ErasureScope {
    pub origins: Option<Vec<String>>,
    pub before: Option<Timestamp>,
}

impl Forgetting {
    pub(crate) fn begin(path: &Path, now: Timestamp) -> Result<Forgetting> {
        ensure!(path.is_file(), "no such file");
        let connection = format::connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.execute_batch("PRAGMA secure_delete = ON; BEGIN IMMEDIATE")?;
        let format = format::check(&connection)?;
        ensure!(format > 0, "it is empty");
        format::migrate(&connection, format)?;
        Ok(Forgetting { connection, now })
    }

    pub(crate) fn origins(&self) -> Result<Vec<String>> {
        let all = "SELECT origin FROM origins UNION SELECT origin FROM denials
                   UNION SELECT origin FROM flagged_calls
                   UNION SELECT origin FROM weakenings
                   UNION SELECT origin FROM sessions EXCEPT SELECT NULL";
        let names: Vec<(String,)> = query(&self.connection, all, [])?;
        Ok(names.into_iter().map(|(name,)| name).collect())
    }

    /// Returns these origins and every name that they had before a rename, in order.
    pub(crate) fn with_former_names(&self, origins: &[String]) -> Result<Vec<String>> {
        let select = "WITH RECURSIVE names(name) AS (SELECT value FROM json_each(?)
                      UNION SELECT origin FROM origins JOIN names ON successor = name)
                      SELECT name FROM names ORDER BY name";
        let names: Vec<(String,)> =
            query(&self.connection, select, [serde_json::to_string(origins)?])?;
        Ok(names.into_iter().map(|(name,)| name).collect())
    }

    /// `names` gives the rules, hooks and commands of denials. Only those that remain stay known.
    pub(crate) fn erase(
        &self,
        scope: &ErasureScope,
        names: fn(&[Denial]) -> Vec<FirstSeen>,
    ) -> Result<Removed> {
        let origins = scope.origins.as_ref().map(serde_json::to_string).transpose()?;
        let limits = [origins, scope.before.map(time_text)];
        // A limit in the future would keep out what has not happened yet.
        let barrier = scope.before.map_or(self.now, |before| before.min(self.now));
        let covered = if scope.origins.is_none() { Some(barrier) } else { None };
        let removed = Removed {
            denials: self.erase_records("denials", &limits, covered)?,
            flagged: self.erase_records("flagged_calls", &limits, covered)?,
            calls: self.erase_calls(&limits, covered)?,
            origins: self.erase_origins(&limits)?,
        };
        self.connection.execute_batch(
            "DELETE FROM flags WHERE id NOT IN (SELECT id FROM flagged_calls);
             DELETE FROM flag_searches WHERE origin NOT IN (SELECT origin FROM origins);",
        )?;
        self.erase_guards(&limits)?;
        if removed.denials > 0 {
            self.keep_known(names)?;
        }
        let digests = match &scope.origins {
            Some(origins) => origins.iter().map(|origin| Some(digest(origin))).collect(),
            None => vec![None],
        };
        for digest in digests {
            let values = params![time_text(self.now), digest, time_text(barrier)];
            self.connection.execute("INSERT INTO erasures VALUES (?, ?, ?)", values)?;
        }
        let rewrite = "UPDATE runs SET needs_vacuum = 1 WHERE run = (SELECT max(run) FROM runs)";
        self.connection.execute(rewrite, [])?;
        Ok(removed)
    }

    /// What lies before `covered` is kept out by its time alone, and needs no digest.
    fn erase_records(
        &self,
        table: &str,
        limits: &Limits,
        covered: Option<Timestamp>,
    ) -> Result<usize> {
        let chosen = format!("FROM {table} WHERE {OF_ORIGINS} AND {OLD_RECORD}");
        let ids = format!("SELECT id {chosen} AND NOT coalesce(time < ?3, 0)");
        let mut select = self.connection.prepare(&ids)?;
        let mut ids = select.query(params![limits[0], limits[1], covered.map(time_text)])?;
        let mut insert = self.connection.prepare("INSERT OR IGNORE INTO erased_ids VALUES (?)")?;
        while let Some(row) = ids.next()? {
            insert.execute([digest(row.get_ref(0)?.as_str()?)])?;
        }
        self.execute(&format!("DELETE {chosen}"), limits)
    }

    /// A key that stays without its tally keeps its call from being counted again.
    fn erase_calls(&self, limits: &Limits, covered: Option<Timestamp>) -> Result<usize> {
        if let Some(covered) = covered {
            let keys =
                "DELETE FROM call_keys WHERE tally IN (SELECT tally FROM calls WHERE time <= ?)";
            self.connection.execute(keys, [covered.as_second() - TALLY_SPAN])?;
        }
        let chosen = format!(
            "FROM calls WHERE {OLD_TALLY}
             AND session IN (SELECT session FROM sessions WHERE {OF_ORIGINS})"
        );
        let sum = format!("SELECT coalesce(sum(count), 0) {chosen}");
        let calls: i64 =
            self.connection.query_row(&sum, params![limits[0], limits[1]], |row| row.get(0))?;
        self.execute(&format!("DELETE {chosen}"), limits)?;
        let unused = "DELETE FROM sessions WHERE session NOT IN (SELECT session FROM calls)";
        self.connection.execute(unused, [])?;
        Ok(calls as usize)
    }

    /// The paths of inputs and settings name people and projects too. An input that is forgotten
    /// is only read again.
    fn erase_origins(&self, limits: &Limits) -> Result<usize> {
        let delete = format!("DELETE FROM origins WHERE {OF_ORIGINS} AND {OLD_ORIGIN}");
        let origins = self.execute(&delete, limits)?;
        let alerts = format!(
            "DELETE FROM alerts WHERE origin NOT IN (SELECT origin FROM origins) OR {OF_ORIGINS}
             AND (?2 IS NULL OR (SELECT time FROM runs WHERE runs.run = alerts.run) < ?2)"
        );
        self.execute(&alerts, limits)?;
        self.connection.execute_batch(
            "UPDATE origins SET successor = '' WHERE successor NOT IN (SELECT origin FROM origins);
             DELETE FROM inputs WHERE inputs.origins = '[]' OR EXISTS (SELECT 1
                 FROM json_each(inputs.origins) WHERE value NOT IN (SELECT origin FROM origins));",
        )?;
        super::inputs::drop_unused_settings(&self.connection)?;
        Ok(origins)
    }

    /// Guards are as old as the last upload that stated them.
    fn erase_guards(&self, limits: &Limits) -> Result<()> {
        let chosen = format!("{OF_ORIGINS} AND (?2 IS NULL OR time < ?2)");
        self.execute(&format!("DELETE FROM weakenings WHERE {chosen}"), limits)?;
        self.execute(&format!("DELETE FROM guards WHERE {chosen}"), limits)?;
        super::guards::drop_unused(&self.connection)
    }

    fn keep_known(&self, names: fn(&[Denial]) -> Vec<FirstSeen>) -> Result<()> {
        let mut remaining = HashSet::default();
        for denials in Batches::of(&self.connection, "SELECT rowid FROM denials", [])? {
            remaining
                .extend(names(&denials?).into_iter().map(|seen| (seen.kind.to_owned(), seen.name)));
        }
        let known: Vec<(String, String)> =
            query(&self.connection, "SELECT kind, name FROM known", [])?;
        let mut delete =
            self.connection.prepare("DELETE FROM known WHERE kind = ? AND name = ?")?;
        for item in known {
            if !remaining.contains(&item) {
                delete.execute(item)?;
            }
        }
        Ok(())
    }

    fn execute(&self, statement: &str, limits: &Limits) -> Result<usize> {
        Ok(self.connection.execute(statement, params![limits[0], limits[1]])?)
    }

    pub(crate) fn commit(self) -> Result<Committed> {
        Committed::of(self.connection)
    }
}

/// The values of `?1` and `?2`.
type Limits = [Option<String>; 2];
