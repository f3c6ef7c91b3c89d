//! What no report has shown yet, and what the one before showed.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use super::denial_rows::Batches;
use super::flagged;
use super::format::query;
use super::run::AuditRun;
use crate::denial::{Blocker, Denial};
use crate::flagged::FlaggedCall;
use crate::source::Weakening;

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

/// What a run's report asks of the ledger.
pub(crate) struct Unreported<'r>(pub &'r AuditRun);

impl Unreported<'_> {
    pub(crate) fn previous(&self) -> Result<Option<PreviousRun>> {
        let select = "SELECT run, time FROM runs WHERE run < ? ORDER BY run DESC LIMIT 1";
        let mut runs: Vec<(i64, String)> = query(&self.0.connection, select, [self.0.number])?;
        let Some((run, time)) = runs.pop() else { return Ok(None) };
        let select = "SELECT blocker, count(*) FROM denials
                      WHERE shown_run = ?1 OR earlier_shown_run = ?1 GROUP BY 1";
        let mut counts = BTreeMap::new();
        for (blocker, count) in query::<(String, i64), Vec<_>>(&self.0.connection, select, [run])? {
            counts.insert(blocker.parse()?, count as usize);
        }
        Ok(Some(PreviousRun { time: time.parse()?, counts }))
    }

    /// The new denials, in order of time. Once the run commits they count as shown, unless they
    /// were given to `keep_new`.
    pub(crate) fn denials(&self) -> Result<Batches<'_>> {
        self.0
            .execute("UPDATE denials SET shown_run = ? WHERE shown_run IS NULL", [self.0.number])?;
        let select = "SELECT rowid FROM denials WHERE shown_run = ?
                      ORDER BY time IS NULL, time, file, line, id";
        Batches::of(&self.0.connection, select, [self.0.number])
    }

    pub(crate) fn keep_new(&self, denials: &[Denial]) -> Result<()> {
        for denial in denials {
            self.0.execute(
                "UPDATE denials SET shown_run = NULL WHERE id = ?",
                [denial.id.as_str()],
            )?;
        }
        Ok(())
    }

    /// The calls with a flag that no report has shown, in order of time.
    pub(crate) fn flagged(&self) -> Result<Vec<FlaggedCall>> {
        flagged::shown_in(&self.0.connection, None)
    }

    /// Once the run commits, these calls are new only if they gain a flag.
    pub(crate) fn mark_shown(&self, calls: &[FlaggedCall]) -> Result<()> {
        flagged::mark_shown(self.0, calls)
    }

    /// The new weakenings that are selected. Once the run commits they count as shown.
    pub(crate) fn weakenings(
        &self,
        is_selected: impl Fn(&Weakening) -> bool,
    ) -> Result<Vec<Weakening>> {
        super::weakenings::show(self.0, is_selected)
    }

    /// The origins of this run of which no input has ever shown the guards.
    pub(crate) fn origins_without_guards(&self) -> Result<Vec<String>> {
        let select = "SELECT origin FROM origins WHERE successor IS NULL AND last_run = ?1
                      EXCEPT SELECT origin FROM guards ORDER BY 1";
        let origins: Vec<(String,)> = query(&self.0.connection, select, [self.0.number])?;
        Ok(origins.into_iter().map(|(origin,)| origin).collect())
    }

    pub(crate) fn with_ids(&self, ids: &[&str]) -> Result<Batches<'_>> {
        let select = "SELECT rowid FROM denials WHERE id IN (SELECT value FROM json_each(?))";
        Batches::of(&self.0.connection, select, [serde_json::to_string(ids)?])
    }

    /// The denials with these ids, and one of each kind that `--expect` can tell from another.
    pub(crate) fn specimens(&self, ids: &[&str]) -> Result<Batches<'_>> {
        let select = "SELECT rowid FROM denials WHERE id IN (SELECT value FROM json_each(?))
                      UNION SELECT max(rowid) FROM denials
                      GROUP BY blocker, rule, hook, tool, origin, project, aftermath";
        Batches::of(&self.0.connection, select, [serde_json::to_string(ids)?])
    }

    pub(crate) fn size(&self) -> Result<usize> {
        let count = "SELECT (SELECT count(*) FROM denials) + (SELECT count(*) FROM flagged_calls)";
        Ok(self.0.connection.query_row(count, [], |row| row.get::<_, i64>(0))? as usize)
    }

    /// Whether no earlier report has shown it.
    pub(crate) fn is_first_sight(&self, item: &FirstSeen) -> Result<bool> {
        let insert = "INSERT OR IGNORE INTO known VALUES (?, ?, ?)";
        Ok(self.0.execute(insert, params![item.kind, item.name, self.0.number])? > 0)
    }
}
