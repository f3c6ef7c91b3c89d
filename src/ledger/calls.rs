//! Stores counts of calls, each call once however many uploads hold it.
//!
//! A *tally* is the number of like calls in a quarter of an hour. Of the single call only its key
//! is kept, by which a second copy is known.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::HashMap;
use rusqlite::{OptionalExtension, params};

use super::AuditRun;
use crate::redact::redact;
use crate::source::{CallSetting, CountedCall};

/// In seconds. Every time zone's days start at a multiple of it.
pub(crate) const TALLY_SPAN: i64 = 15 * 60;

/// What the calls of one tally have in common.
type Likeness<'a> = (&'a Arc<CallSetting>, Option<i64>, &'a ArcStr);

impl AuditRun {
    /// The calls are single ones in the order of their keys, as a scan leaves them.
    pub(crate) fn count(&self, calls: &[CountedCall]) -> Result<()> {
        let mut lookup = self.connection.prepare("SELECT tally FROM call_keys WHERE key = ?")?;
        let mut new: BTreeMap<Likeness, Vec<i64>> = BTreeMap::new();
        let mut moved: HashMap<i64, &ArcStr> = HashMap::default();
        for call in calls {
            let origin = call.setting.origin.as_ref();
            if self.erasures.cover(origin, call.time) {
                continue;
            }
            let key = call.key as i64;
            if let Some(tally) = lookup.query_row([key], |row| row.get(0)).optional()? {
                if let Some(origin) = origin
                    && (self.renames_all() || !self.earlier_origins.contains(origin))
                {
                    moved.insert(tally, origin);
                }
            } else {
                let start = call.time.map(|it| it.as_second().div_euclid(TALLY_SPAN) * TALLY_SPAN);
                new.entry((&call.setting, start, &call.tool)).or_default().push(key);
            }
        }
        self.add_tallies(new)?;
        moved.into_iter().try_for_each(|(tally, origin)| self.note_move(tally, origin))
    }

    fn add_tallies(&self, tallies: BTreeMap<Likeness, Vec<i64>>) -> Result<()> {
        let insert = "INSERT INTO calls (session, time, tool, count, run) VALUES (?, ?, ?, ?, ?)";
        let mut insert = self.connection.prepare(insert)?;
        let (mut sessions, mut keys) = (HashMap::default(), Vec::new());
        for ((setting, start, tool), its_keys) in tallies {
            let session = match sessions.get(setting) {
                Some(&session) => session,
                None => *sessions.entry(setting).or_insert(self.session_number(setting)?),
            };
            let count = its_keys.len() as i64;
            let tally = insert.insert(params![session, start, redact(tool), count, self.number])?;
            keys.extend(its_keys.into_iter().map(|key| [key, tally]));
        }
        // In order, each page of the index is touched once.
        keys.sort_unstable();
        let mut insert = self.connection.prepare("INSERT INTO call_keys VALUES (?, ?)")?;
        for values in keys {
            insert.execute(values)?;
        }
        Ok(())
    }

    fn session_number(&self, setting: &CallSetting) -> Result<i64> {
        let CallSetting {
            origin,
            session_id,
            project,
            repository,
            permission_mode,
            client_version,
        } = setting;
        let [project, repository, mode, version] =
            [project, repository, permission_mode, client_version]
                .map(|text| text.as_deref().map(redact));
        let values =
            params![origin.as_deref(), session_id.as_deref(), project, repository, mode, version];
        let select = "SELECT session FROM sessions WHERE origin IS ? AND session_id IS ?
                      AND project IS ? AND repository IS ? AND permission_mode IS ?
                      AND client_version IS ?";
        let mut select = self.connection.prepare_cached(select)?;
        if let Some(session) = select.query_row(values, |row| row.get(0)).optional()? {
            return Ok(session);
        }
        let insert = "INSERT INTO sessions VALUES (NULL, ?, ?, ?, ?, ?, ?)";
        Ok(self.connection.prepare_cached(insert)?.insert(values)?)
    }

    /// Calls of this tally have come again under what may be another name.
    fn note_move(&self, tally: i64, origin: &ArcStr) -> Result<()> {
        let select = "SELECT session, origin, time FROM calls JOIN sessions USING (session)
                      WHERE tally = ? AND origin IS NOT ? AND run < ?";
        let mut select = self.connection.prepare_cached(select)?;
        let values = params![tally, origin.as_str(), self.number];
        let found = select.query_row(values, |row| <(i64, Option<String>, _)>::try_from(row));
        let Some((session, former, time)) = found.optional()? else { return Ok(()) };
        if self.renames_all() {
            let rename = "UPDATE sessions SET origin = ? WHERE session = ?";
            self.connection.prepare_cached(rename)?.execute(params![origin.as_str(), session])?;
        } else if let (Some(former), Some(time)) = (former, time) {
            let mut moves = self.moves.borrow_mut();
            let latest = moves.entry((former.into(), origin.clone())).or_insert(time);
            *latest = time.max(*latest);
        }
        Ok(())
    }

    /// Whether this run brings a new `--origin-from`.
    fn renames_all(&self) -> bool {
        self.has_new_names && self.origin_from.is_some()
    }

    /// The start of the origin's latest tally.
    pub(super) fn latest_calls(&self, origin: &str) -> Result<Option<i64>> {
        let select = "SELECT max(time) FROM calls JOIN sessions USING (session) WHERE origin = ?";
        Ok(self.connection.query_row(select, [origin], |row| row.get(0))?)
    }

    /// The calls that this run was the first to count.
    pub(crate) fn new_calls(&self) -> Result<Vec<CountedCall>> {
        Ok(super::tallies::read(&self.connection, Some(self.number))?.into_values().collect())
    }
}
