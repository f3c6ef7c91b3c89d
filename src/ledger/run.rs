//! One audit's hold on the ledger.

use std::path::Path;

use anyhow::Result;
use arcstr::ArcStr;
use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use rusqlite::{Connection, OpenFlags, params};

use super::erasures::Erasures;
use super::format::{self, Committed, query};
use super::{REVISION, flagged, upgrade};
use crate::denial::time_text;
use crate::fs::{create_privately, make_private};
use crate::source::FlagSearch;

/// A time that is further in the future than this comes from a wrong clock.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_hours(24);

/// A transaction that holds the ledger from start to end. Dropping it changes nothing.
pub(crate) struct AuditRun {
    pub(super) connection: Connection,
    pub number: i64,
    pub(super) now: Timestamp,
    /// No time after this one is believed.
    pub(super) horizon: Timestamp,
    /// The run before had another revision.
    pub(super) is_revised: bool,
    /// Only `--origin-from` may rename what is stored.
    pub(super) origin_from: Option<Regex>,
    /// The run before had another `--origin-from`.
    pub(super) has_new_names: bool,
    pub(super) erasures: Erasures,
    /// Why other users may still read the file.
    pub loose_mode: Option<std::io::Error>,
}

impl AuditRun {
    pub(crate) fn begin(path: &Path, now: Timestamp, origin_from: Option<Regex>) -> Result<Self> {
        create_privately(path)?;
        let connection = format::connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.execute_batch(
            "PRAGMA cache_size = -65536; PRAGMA secure_delete = ON; BEGIN IMMEDIATE",
        )?;
        let format = format::check(&connection)?;
        let loose_mode = make_private(path).err();
        format::migrate(&connection, format)?;

        let pattern = origin_from.as_ref().map(Regex::as_str);
        let last = "SELECT revision IS NOT ?, origin_from IS NOT ? FROM runs
                    ORDER BY run DESC LIMIT 1";
        let mut changes: Vec<(bool, bool)> = query(&connection, last, params![REVISION, pattern])?;
        let (is_revised, has_new_names) = changes.pop().unwrap_or_default();
        connection.execute(
            "INSERT INTO runs (time, revision, origin_from, needs_vacuum) VALUES (?, ?, ?, ?)",
            params![time_text(now), REVISION, pattern, is_revised],
        )?;
        let (number, horizon) = (connection.last_insert_rowid(), now.saturating_add(CLOCK_SLACK)?);
        if is_revised {
            upgrade::revise(&connection, horizon)?;
        }
        Ok(AuditRun {
            erasures: Erasures::load(&connection)?,
            connection,
            number,
            now,
            horizon,
            is_revised,
            origin_from,
            has_new_names,
            loose_mode,
        })
    }

    /// Notes how far this run searched each origin for flags, once the origins are stored. Returns
    /// those of them whose latest calls no run has searched.
    pub(crate) fn note_searches(
        &self,
        searches: impl Iterator<Item = FlagSearch>,
    ) -> Result<Vec<ArcStr>> {
        let mut gaps = Vec::new();
        for search in searches {
            if flagged::note_search(self, &search)? && search.has_gap() {
                gaps.push(search.origin);
            }
        }
        let searched = flagged::searched_origins(&self.connection)?;
        gaps.retain(|origin| !searched.contains(origin));
        Ok(gaps)
    }

    pub(super) fn execute(&self, statement: &str, values: impl rusqlite::Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(statement)?.execute(values)?)
    }

    pub(crate) fn commit(self) -> Result<Committed> {
        Committed::of(self.connection)
    }
}
