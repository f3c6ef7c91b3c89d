//! What no report has shown yet, and what the one before showed.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashSet;
use jiff::Timestamp;
use rayon::prelude::*;
use rusqlite::{OptionalExtension, params};

use super::Run;
use super::rows::{self, Stored};
use crate::denial::{Blocker, Denial};

#[derive(Debug)]
pub struct PreviousRun {
    pub time: Timestamp,
    /// The denials that it showed.
    pub counts: BTreeMap<Blocker, usize>,
}

/// A rule, hook or command among the new denials.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct FirstSeen {
    pub kind: &'static str,
    pub name: String,
}

impl Run {
    pub fn previous(&self) -> Result<Option<PreviousRun>> {
        let select = "SELECT run, time FROM runs WHERE run < ? ORDER BY run DESC LIMIT 1";
        let run = self
            .connection
            .query_row(select, [self.number], |row| <(i64, String)>::try_from(row))
            .optional()?;
        let Some((run, time)) = run else { return Ok(None) };
        let mut select = self
            .connection
            .prepare("SELECT blocker, count(*) FROM denials WHERE shown_run = ? GROUP BY 1")?;
        let mut counts = BTreeMap::new();
        for row in select.query_map([run], |row| <(String, i64)>::try_from(row))? {
            let (blocker, count) = row?;
            counts.insert(blocker.parse()?, count as usize);
        }
        Ok(Some(PreviousRun { time: time.parse()?, counts }))
    }

    /// The new denials that `selected` allows, in order of time, and how many others stay new.
    /// Once the run commits, the former count as shown.
    pub fn show_new(&self, selected: impl Fn(&Denial) -> bool) -> Result<(Vec<Denial>, usize)> {
        let (mut shown, mut held_back) = (Vec::new(), Vec::new());
        let mut texts = HashSet::default();
        self.connection
            .execute("UPDATE denials SET shown_run = ? WHERE shown_run IS NULL", [self.number])?;
        // In the order of writing, neighbours share most of their texts.
        let condition = "rowid IN (SELECT rowid FROM denials WHERE shown_run = ?)";
        rows::each(&self.connection, condition, [self.number], |Stored { mut denial, .. }| {
            if selected(&denial) {
                denial.share_texts(&mut texts);
                shown.push(denial);
            } else {
                held_back.push(denial.id);
            }
        })?;
        let keep_new =
            "UPDATE denials SET shown_run = NULL WHERE id IN (SELECT value FROM json_each(?))";
        self.connection.execute(keep_new, [serde_json::to_string(&held_back)?])?;
        shown.par_sort_unstable_by(|one, other| one.order().cmp(&other.order()));
        Ok((shown, held_back.len()))
    }

    /// Whether no earlier report has shown it.
    pub fn is_first_sight(&self, item: &FirstSeen) -> Result<bool> {
        let mut insert =
            self.connection.prepare_cached("INSERT OR IGNORE INTO known VALUES (?, ?, ?)")?;
        Ok(insert.execute(params![item.kind, item.name, self.number])? > 0)
    }
}
