//! Stores counts of calls, each call once however many uploads hold it.
//!
//! A *tally* is the number of like calls in a quarter of an hour. Of the single call only its key
//! is kept, by which a second copy is known.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

use super::fleet::Origins;
use super::format::query;
use super::run::AuditRun;
use crate::redact::redact;
use crate::source::{CountedCall, CountedSession};

/// In seconds. Every time zone's days start at a multiple of it.
pub(crate) const TALLY_SPAN: i64 = 15 * 60;

/// What the calls of one tally have in common.
type Likeness<'a> = (&'a Arc<CountedSession>, Option<i64>, &'a ArcStr);

pub(super) struct CallStore<'r> {
    run: &'r AuditRun,
    /// By an origin and a new one that brought its calls again, the start of their latest tally.
    moves: BTreeMap<(String, String), i64>,
    /// The origins to which `--origin-from` has given a new name, each with that name.
    pub renamed: BTreeMap<String, ArcStr>,
}

impl CallStore<'_> {
    pub(super) fn new(run: &AuditRun) -> CallStore<'_> {
        CallStore { run, moves: BTreeMap::new(), renamed: BTreeMap::new() }
    }

    /// The calls are single ones in the order of their keys, as a scan leaves them.
    pub(super) fn count(&mut self, calls: &[CountedCall], origins: &Origins) -> Result<()> {
        let mut lookup =
            self.run.connection.prepare("SELECT tally FROM call_keys WHERE key = ?")?;
        let mut new: BTreeMap<Likeness, Vec<i64>> = BTreeMap::new();
        let mut moved: HashMap<i64, &ArcStr> = HashMap::default();
        for call in calls {
            let origin = call.setting.origin.as_ref();
            if self.run.erasures.cover(origin, call.time) {
                continue;
            }
            let key = call.key as i64;
            if let Some(tally) = lookup.query_row([key], |row| row.get(0)).optional()? {
                if let Some(origin) = origin
                    && (self.renames_all() || !origins.was_known(origin))
                {
                    moved.insert(tally, origin);
                }
            } else {
                let start =
                    call.time.map(|time| time.as_second().div_euclid(TALLY_SPAN) * TALLY_SPAN);
                new.entry((&call.setting, start, &call.tool)).or_default().push(key);
            }
        }
        self.add_tallies(new)?;
        moved.into_iter().try_for_each(|(tally, origin)| self.note_move(tally, origin))
    }

    fn add_tallies(&self, tallies: BTreeMap<Likeness, Vec<i64>>) -> Result<()> {
        let insert = "INSERT INTO calls (session, time, tool, count, run) VALUES (?, ?, ?, ?, ?)";
        let mut insert = self.run.connection.prepare(insert)?;
        let (mut sessions, mut keys) = (HashMap::default(), Vec::new());
        for ((setting, start, tool), its_keys) in tallies {
            let session = match sessions.get(setting) {
                Some(&session) => session,
                None => *sessions.entry(setting).or_insert(self.session_number(setting)?),
            };
            let count = its_keys.len() as i64;
            let tally =
                insert.insert(params![session, start, redact(tool), count, self.run.number])?;
            keys.extend(its_keys.into_iter().map(|key| [key, tally]));
        }
        // In order, each page of the index is touched once.
        keys.sort_unstable();
        let mut insert = self.run.connection.prepare("INSERT INTO call_keys VALUES (?, ?)")?;
        for values in keys {
            insert.execute(values)?;
        }
        Ok(())
    }

    fn session_number(&self, setting: &CountedSession) -> Result<i64> {
        let masked = setting.masked();
        let CountedSession { origin, session_id, project, repository, .. } = &masked;
        let texts = [
            origin,
            session_id,
            project,
            repository,
            &masked.permission_mode,
            &masked.client_version,
        ];
        let values = texts.map(Option::as_deref);
        let select = "SELECT session FROM sessions WHERE origin IS ? AND session_id IS ?
                      AND project IS ? AND repository IS ? AND permission_mode IS ?
                      AND client_version IS ?";
        let mut select = self.run.connection.prepare_cached(select)?;
        if let Some(session) = select.query_row(values, |row| row.get(0)).optional()? {
            return Ok(session);
        }
        let insert = "INSERT INTO sessions VALUES (NULL, ?, ?, ?, ?, ?, ?)";
        Ok(self.run.connection.prepare_cached(insert)?.insert(values)?)
    }

    /// Notes that calls of this tally have come again, under what may be another name.
    fn note_move(&mut self, tally: i64, origin: &ArcStr) -> Result<()> {
        let select = "SELECT session, origin, time FROM calls JOIN sessions USING (session)
                      WHERE tally = ? AND origin IS NOT ? AND run < ?";
        let mut select = self.run.connection.prepare_cached(select)?;
        let values = params![tally, origin.as_str(), self.run.number];
        let found = select.query_row(values, |row| <(i64, Option<String>, _)>::try_from(row));
        let Some((session, former, time)) = found.optional()? else { return Ok(()) };
        if self.renames_all() {
            let rename = "UPDATE sessions SET origin = ? WHERE session = ?";
            self.run
                .connection
                .prepare_cached(rename)?
                .execute(params![origin.as_str(), session])?;
            self.renamed.extend(former.map(|former| (former, origin.clone())));
        } else if let (Some(former), Some(time)) = (former, time) {
            let latest = self.moves.entry((former, origin.to_string())).or_insert(time);
            *latest = time.max(*latest);
        }
        Ok(())
    }

    /// Whether this run brings a new `--origin-from`.
    fn renames_all(&self) -> bool {
        self.run.has_new_names && self.run.origin_from.is_some()
    }

    /// Returns each origin whose very latest calls a new origin has brought, with that new one.
    pub(super) fn into_moves(self) -> Result<Vec<(String, String)>> {
        if self.moves.is_empty() {
            return Ok(Vec::new());
        }
        let select = "SELECT origin, max(time) FROM calls JOIN sessions USING (session)
                      WHERE origin IS NOT NULL GROUP BY origin";
        let latest: HashMap<String, Option<i64>> = query(&self.run.connection, select, [])?;
        let moves = self.moves.into_iter();
        let whole = moves.filter(|((former, _), time)| latest.get(former) == Some(&Some(*time)));
        Ok(whole.map(|(names, _)| names).collect())
    }
}

/// Returns a column's text, as the copy of it that `texts` holds.
fn shared_text(row: &rusqlite::Row, column: usize, texts: &mut HashSet<ArcStr>) -> Option<ArcStr> {
    let text = row.get_ref(column).ok()?.as_str().ok()?;
    let shared = texts.get(text).cloned().unwrap_or_else(|| text.into());
    texts.insert(shared.clone());
    Some(shared)
}

/// Returns the tallies of one run or of all. Each has its number for a key.
pub(super) fn tallies(
    connection: &Connection,
    run: Option<i64>,
) -> Result<BTreeMap<i64, CountedCall>> {
    let select = "SELECT tally, time, count, session, tool, origin, session_id, project,
                  repository, permission_mode, client_version
                  FROM calls JOIN sessions USING (session) WHERE ?1 IS NULL OR run = ?1";
    let mut select = connection.prepare(select)?;
    let mut rows = select.query([run])?;
    let mut settings: HashMap<i64, Arc<CountedSession>> = HashMap::default();
    let (mut texts, mut tallies) = (HashSet::<ArcStr>::default(), BTreeMap::new());
    while let Some(row) = rows.next()? {
        let tool = shared_text(row, 4, &mut texts).unwrap_or_default();
        let setting = settings.entry(row.get(3)?).or_insert_with(|| {
            let [origin, session_id, project, repository, permission_mode, client_version] =
                [5, 6, 7, 8, 9, 10].map(|column| shared_text(row, column, &mut texts));
            Arc::new(CountedSession {
                origin,
                session_id,
                project,
                repository,
                permission_mode,
                client_version,
            })
        });
        let (tally, count): (i64, u32) = (row.get(0)?, row.get(2)?);
        let time = row.get::<_, Option<i64>>(1)?.map(Timestamp::from_second).transpose()?;
        let setting = setting.clone();
        tallies.insert(tally, CountedCall { key: tally as u64, time, setting, tool, count });
    }
    Ok(tallies)
}
