//! When each origin was last heard from, and which have gone silent.

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, params};

use super::AuditRun;
use crate::denial::time_text;

/// A record from further in the future than this was made by a wrong clock.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_hours(24);

#[derive(Debug)]
pub(crate) struct StoredOrigin {
    pub name: ArcStr,
    pub last_activity: Option<Timestamp>,
    pub silence: Option<Silence>,
    /// This run is the first to hear from it.
    pub is_new: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Silence {
    /// It has had no input since the run of this time.
    Missing(Timestamp),
    /// Its input is still what the run of this time read.
    Unchanged(Timestamp),
}

pub(super) fn names(connection: &Connection) -> Result<HashSet<ArcStr>> {
    let mut select = connection.prepare("SELECT origin FROM origins")?;
    let names = select.query_map([], |row| row.get::<_, String>(0).map(ArcStr::from))?;
    Ok(names.collect::<Result<_, _>>()?)
}

impl AuditRun {
    /// `has_changed` is false for an input that an earlier run had too.
    pub(super) fn heard_from(
        &self,
        origin: &str,
        activity: Option<Timestamp>,
        has_changed: bool,
    ) -> Result<()> {
        let upsert = "INSERT INTO origins (origin, last_activity, last_run, last_change_run)
                      VALUES (?1, ?2, ?3, ?3) ON CONFLICT DO UPDATE SET
                      last_activity = coalesce(max(last_activity, ?2), last_activity, ?2),
                      last_run = ?3, last_change_run = iif(?4, ?3, last_change_run),
                      successor = iif(?4, NULL, successor)";
        let horizon = self.horizon()?;
        let activity = match activity {
            Some(time) if time > horizon => self.latest_denial(origin)?,
            activity => activity.map(time_text),
        };
        let values = params![origin, activity, self.number, has_changed];
        self.connection.prepare_cached(upsert)?.execute(values)?;
        Ok(())
    }

    pub(super) fn horizon(&self) -> Result<Timestamp> {
        Ok(self.now.saturating_add(CLOCK_SLACK)?)
    }

    /// Stands in for the activity of an input whose newest record has a wrong time.
    fn latest_denial(&self, origin: &str) -> Result<Option<String>> {
        let latest = "SELECT max(time) FROM denials WHERE time <= ? AND origin = ?";
        let values = params![time_text(self.horizon()?), origin];
        Ok(self.connection.prepare_cached(latest)?.query_row(values, |row| row.get(0))?)
    }

    /// Format 1 stored the times of wrong clocks too.
    pub(super) fn forget_future_activity(&self) -> Result<()> {
        let forget = "UPDATE origins SET last_activity = NULL WHERE last_activity > ?";
        self.connection.execute(forget, [time_text(self.horizon()?)])?;
        Ok(())
    }

    /// Drops a name that this run's inputs no longer have, so that it does not look silent.
    pub(super) fn forget_old_name(&self, origin: &str) -> Result<()> {
        let forget = "DELETE FROM origins WHERE origin = ? AND last_run < ?";
        self.connection.prepare_cached(forget)?.execute(params![origin, self.number])?;
        Ok(())
    }

    /// Returns each old name with its new one. An origin is taken for renamed if it sent nothing,
    /// and a new one brought its latest calls.
    pub(crate) fn follow_renames(&self) -> Result<Vec<(ArcStr, ArcStr)>> {
        let retire = "UPDATE origins SET successor = ?
                      WHERE origin = ? AND successor IS NULL AND last_change_run < ?";
        let mut renames = self.follow_added_users()?;
        for ((former, current), latest) in self.moves.take() {
            let values = params![current.as_str(), former.as_str(), self.number];
            if self.latest_calls(&former)? == Some(latest)
                && self.connection.execute(retire, values)? > 0
            {
                renames.push((former, current));
            }
        }
        Ok(renames)
    }

    /// Format 1 named an archive's only user after the machine, `pc7` for today's `pc7/dev`, and
    /// counted no calls that could show the rename. Its denials join the calls under the new name.
    fn follow_added_users(&self) -> Result<Vec<(ArcStr, ArcStr)>> {
        // The names between `pc7/` and `pc70` are those that start with `pc7/`.
        let select = "SELECT former.origin, min(current.origin), count(*) FROM origins AS former
                      JOIN runs ON runs.run = former.last_run AND runs.revision IS NULL
                      JOIN origins AS current ON current.last_run = ?1
                      AND current.origin > former.origin || '/'
                      AND current.origin < former.origin || '0'
                      WHERE former.successor IS NULL AND former.last_run < ?1
                      GROUP BY former.origin";
        // Of several users, only the session tells whose a denial is.
        let move_denials = "UPDATE denials SET origin = coalesce(
                                (SELECT min(origin) FROM sessions
                                 WHERE session_id = denials.session_id
                                 AND origin > ?1 || '/' AND origin < ?1 || '0'),
                                iif(?3 = 1, ?2, ?1))
                            WHERE origin = ?1";
        let retire = "UPDATE origins SET successor = ?2 WHERE origin = ?1";
        let mut select = self.connection.prepare(select)?;
        let rows = select.query_map([self.number], |row| <(String, String, i64)>::try_from(row))?;
        let mut renames = Vec::new();
        for (former, current, users) in rows.collect::<Result<Vec<_>, _>>()? {
            self.connection.execute(move_denials, params![former, current, users])?;
            self.connection.execute(retire, [&former, &current])?;
            renames.push((former.into(), current.into()));
        }
        Ok(renames)
    }

    /// A home that is read in place stays the same while its user is away. Such `live` origins
    /// count as unchanged only if some other origin did change.
    pub(crate) fn origins(&self, live: &HashSet<ArcStr>) -> Result<Vec<StoredOrigin>> {
        let select = "SELECT origin, last_activity, heard.time, fresh.time FROM origins
                      LEFT JOIN runs AS heard ON heard.run = last_run AND heard.run < ?1
                      LEFT JOIN runs AS fresh ON fresh.run = last_change_run AND fresh.run < ?1
                      WHERE successor IS NULL ORDER BY origin";
        let time = |text: Option<String>| text?.parse().ok();
        let mut select = self.connection.prepare(select)?;
        let rows = select.query_map([self.number], |row| {
            let missing = time(row.get(2)?).map(Silence::Missing);
            let name = ArcStr::from(row.get::<_, String>(0)?);
            Ok(StoredOrigin {
                is_new: !self.earlier_origins.contains(&name),
                name,
                last_activity: time(row.get(1)?),
                silence: missing.or(time(row.get(3)?).map(Silence::Unchanged)),
            })
        })?;
        let mut origins: Vec<StoredOrigin> = rows.collect::<Result<_, _>>()?;
        if origins.iter().all(|origin| origin.silence.is_some()) {
            for origin in origins.iter_mut().filter(|origin| live.contains(&origin.name)) {
                origin.silence = None;
            }
        }
        Ok(origins)
    }
}
