//! What no report has shown yet, and what the one before showed.

use std::collections::BTreeMap;

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::HashSet;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, params};

use super::AuditRun;
use super::rows::{self, Stored};
use crate::denial::{Blocker, Denial};

#[derive(Debug)]
pub(crate) struct PreviousRun {
    pub time: Timestamp,
    /// The denials that it showed.
    pub counts: BTreeMap<Blocker, usize>,
}

/// A rule, hook or command among the new denials.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FirstSeen {
    pub kind: &'static str,
    pub name: String,
}

/// Yields chosen rows a few thousand at a time, so that they are never all in memory.
pub(crate) struct Batches<'a> {
    connection: &'a Connection,
    rowids: std::vec::IntoIter<i64>,
    texts: HashSet<ArcStr>,
}

impl<'a> Batches<'a> {
    /// `query` selects the rowids.
    pub(super) fn of(connection: &'a Connection, query: &str, values: impl Params) -> Result<Self> {
        let mut select = connection.prepare(query)?;
        let rowids: Vec<i64> =
            select.query_map(values, |row| row.get(0))?.collect::<Result<_, _>>()?;
        Ok(Batches { connection, rowids: rowids.into_iter(), texts: HashSet::default() })
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Vec<Denial>>;

    fn next(&mut self) -> Option<Self::Item> {
        const BATCH: usize = 8192;
        if self.rowids.len() == 0 {
            return None;
        }
        let mut denials = Vec::new();
        let read = self.rowids.by_ref().take(BATCH).try_for_each(|rowid| {
            rows::each(self.connection, "rowid = ?", [rowid], |Stored { mut denial, .. }| {
                denial.share_texts(&mut self.texts);
                denials.push(denial);
            })
        });
        Some(read.map(|()| denials))
    }
}

impl AuditRun {
    pub(crate) fn previous(&self) -> Result<Option<PreviousRun>> {
        let select = "SELECT run, time FROM runs WHERE run < ? ORDER BY run DESC LIMIT 1";
        let run = self
            .connection
            .query_row(select, [self.number], |row| <(i64, String)>::try_from(row))
            .optional()?;
        let Some((run, time)) = run else { return Ok(None) };
        let select = "SELECT blocker, count(*) FROM denials
                      WHERE shown_run = ?1 OR earlier_shown_run = ?1 GROUP BY 1";
        let mut select = self.connection.prepare(select)?;
        let mut counts = BTreeMap::new();
        for row in select.query_map([run], |row| <(String, i64)>::try_from(row))? {
            let (blocker, count) = row?;
            counts.insert(blocker.parse()?, count as usize);
        }
        Ok(Some(PreviousRun { time: time.parse()?, counts }))
    }

    /// The new denials, in order of time. Once the run commits they count as shown, unless they
    /// were given to `keep_new`.
    pub(crate) fn unreported(&self) -> Result<Batches<'_>> {
        self.connection
            .execute("UPDATE denials SET shown_run = ? WHERE shown_run IS NULL", [self.number])?;
        let select = "SELECT rowid FROM denials WHERE shown_run = ?
                      ORDER BY time IS NULL, time, file, line, id";
        Batches::of(&self.connection, select, [self.number])
    }

    pub(crate) fn keep_new(&self, denials: &[Denial]) -> Result<()> {
        let mut update =
            self.connection.prepare_cached("UPDATE denials SET shown_run = NULL WHERE id = ?")?;
        for denial in denials {
            update.execute([denial.id.as_str()])?;
        }
        Ok(())
    }

    pub(crate) fn with_ids(&self, ids: &[&str]) -> Result<Batches<'_>> {
        let select = "SELECT rowid FROM denials WHERE id IN (SELECT value FROM json_each(?))";
        Batches::of(&self.connection, select, [serde_json::to_string(ids)?])
    }

    /// The denials with these ids, and one of each kind that `--expect` can tell from another.
    pub(crate) fn specimens(&self, ids: &[&str]) -> Result<Batches<'_>> {
        let select = "SELECT rowid FROM denials WHERE id IN (SELECT value FROM json_each(?))
                      UNION SELECT max(rowid) FROM denials
                      GROUP BY blocker, rule, hook, tool, origin, project, aftermath";
        Batches::of(&self.connection, select, [serde_json::to_string(ids)?])
    }

    pub(crate) fn size(&self) -> Result<usize> {
        let count = "SELECT count(*) FROM denials";
        Ok(self.connection.query_row(count, [], |row| row.get::<_, i64>(0))? as usize)
    }

    /// Whether no earlier report has shown it.
    pub(crate) fn is_first_sight(&self, item: &FirstSeen) -> Result<bool> {
        let mut insert =
            self.connection.prepare_cached("INSERT OR IGNORE INTO known VALUES (?, ?, ?)")?;
        Ok(insert.execute(params![item.kind, item.name, self.number])? > 0)
    }
}
