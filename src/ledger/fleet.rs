//! What the ledger knows of each origin, and which have gone silent.
//!
//! A *sign of life* is something that an input states, and never a file's times or owner. An upload
//! of `collect` states when it was made, which must be later than the origin's last. Any other
//! input must have bytes that the last run did not, or a later date in its name.
//!
//! Say that `pc7` made an upload on the 1st, and its next on the 20th with `--since 7d`. That one
//! is a sign of life, but it leaves a *gap* from the 1st to the 13th.

use std::collections::BTreeMap;

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::format::query;
use super::run::AuditRun;
use crate::denial::time_text;
use crate::source::{ManagedPolicy, Posture};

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

/// A time for which no upload of an origin speaks.
#[derive(Debug)]
pub(crate) struct Gap {
    pub origin: ArcStr,
    pub from: Timestamp,
    pub until: Timestamp,
}

/// What this run's inputs say of one origin.
#[derive(Default)]
struct Heard {
    posture: Posture,
    is_alive: bool,
    /// Some input lies in a config folder on disk.
    has_folder: bool,
}

/// The table `origins`, during one run.
pub(super) struct Origins<'r> {
    run: &'r AuditRun,
    /// The origins that the ledger knew before this run, each with the time of its last upload.
    earlier: HashMap<String, Option<Timestamp>>,
    heard: BTreeMap<ArcStr, Heard>,
}

impl Origins<'_> {
    pub(super) fn load(run: &AuditRun) -> Result<Origins<'_>> {
        let rows: Vec<_> = query(&run.connection, "SELECT origin, last_upload FROM origins", [])?;
        let earlier = rows.into_iter().map(|(name, upload)| (name, parse_time(upload))).collect();
        Ok(Origins { run, earlier, heard: BTreeMap::new() })
    }

    pub(super) fn was_known(&self, origin: &str) -> bool {
        self.earlier.contains_key(origin)
    }

    /// Whether `forget` has erased the origin, and it has done nothing since.
    pub(super) fn is_erased(&self, origin: &str, posture: &Posture) -> bool {
        let activity = posture.last_activity.filter(|&time| time <= self.run.horizon);
        !self.was_known(origin) && self.run.erasures.leave_nothing_of(origin, activity)
    }

    /// Whether an upload of this time is another than those that the ledger has had.
    pub(super) fn is_later_upload(&self, origin: &str, made: Timestamp) -> bool {
        let Some(&Some(last)) = self.earlier.get(origin) else { return true };
        // The ledger keeps milliseconds, and a wrong clock must not outrank the right one for ever.
        let order = made.as_millisecond().cmp(&last.as_millisecond());
        order.is_gt() || (order.is_lt() && last > self.run.horizon)
    }

    pub(super) fn hear(&mut self, origin: &ArcStr, posture: Posture, is_alive: bool) {
        let heard = self.heard.entry(origin.clone()).or_default();
        heard.posture.join(posture);
        heard.is_alive |= is_alive;
    }

    pub(super) fn note_folder(&mut self, origin: &ArcStr) {
        self.heard.entry(origin.clone()).or_default().has_folder = true;
    }

    pub(super) fn gaps(&self) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for (origin, heard) in &self.heard {
            let last = self.earlier.get(origin.as_str()).copied().flatten();
            let mut covered = last.filter(|&time| time <= self.run.horizon);
            // The spans are in the order of their starts.
            for span in &heard.posture.spans {
                if let Some((from, until)) = covered.zip(span.since)
                    && from < until
                {
                    gaps.push(Gap { origin: origin.clone(), from, until });
                }
                covered = covered.max(Some(span.made));
            }
        }
        gaps
    }

    /// Stores what was heard, and returns the origins whose managed policy has changed.
    pub(super) fn store(&self) -> Result<Vec<ArcStr>> {
        let upsert = "INSERT INTO origins (origin, last_activity, last_run, last_change_run,
                                           last_upload, client_versions)
                      VALUES (?1, ?2, ?3, ?3, ?5, ?6) ON CONFLICT DO UPDATE SET
                      client_versions = iif(?6 = '[]' OR ?2 < last_activity, client_versions, ?6),
                      last_activity = coalesce(max(last_activity, ?2), last_activity, ?2),
                      last_upload = iif(?7, ?5, last_upload), last_run = ?3,
                      last_change_run = iif(?4, ?3, last_change_run),
                      successor = iif(?4, NULL, successor)";
        let (latest_denials, mut new_policies) = (self.latest_denials()?, Vec::new());
        for (origin, Heard { posture, is_alive, .. }) in &self.heard {
            let activity = match posture.last_activity {
                Some(time) if time > self.run.horizon => {
                    latest_denials.get(origin.as_str()).cloned()
                }
                activity => activity.map(time_text),
            };
            let values = params![
                origin.as_str(),
                activity,
                self.run.number,
                is_alive,
                posture.last_upload.map(time_text),
                serde_json::to_string(&posture.client_versions)?,
                posture.last_upload.is_some_and(|made| self.is_later_upload(origin, made)),
            ];
            self.run.execute(upsert, values)?;
            if self.store_policy(origin, posture)? {
                new_policies.push(origin.clone());
            }
        }
        Ok(new_policies)
    }

    /// Returns the time of each origin's latest denial, if some origin's newest record has a wrong
    /// time. It stands in for that.
    fn latest_denials(&self) -> Result<HashMap<String, String>> {
        let horizon = self.run.horizon;
        if self.heard.values().all(|heard| heard.posture.last_activity <= Some(horizon)) {
            return Ok(HashMap::default());
        }
        let select = "SELECT origin, max(time) FROM denials
                      WHERE time <= ? AND origin IS NOT NULL GROUP BY origin";
        query(&self.run.connection, select, [time_text(horizon)])
    }

    /// Returns whether the policy has changed.
    fn store_policy(&self, origin: &str, posture: &Posture) -> Result<bool> {
        let Some(policy) = posture.policy.text() else { return Ok(false) };
        // A home that is read in place shows today's policy.
        let now = self.run.now;
        let as_of = time_text(posture.last_upload.map_or(now, |made| made.min(now)));
        let older = "SELECT policy FROM origins WHERE origin = ? AND coalesce(policy_time <= ?, 1)";
        let mut older: Vec<(Option<String>,)> =
            query(&self.run.connection, older, [origin, &as_of])?;
        let Some((older,)) = older.pop() else { return Ok(false) };
        let update = "UPDATE origins SET policy = ?, policy_time = ? WHERE origin = ?";
        self.run.execute(update, [policy, &as_of, origin])?;
        Ok(older.is_some_and(|older| older != policy))
    }

    /// Drops the names that this run's inputs no longer have, so that they do not look silent.
    pub(super) fn drop_unheard(&self, names: &HashSet<ArcStr>) -> Result<()> {
        for name in names.iter().filter(|&name| !self.heard.contains_key(name)) {
            self.run.execute("DELETE FROM origins WHERE origin = ?", [name.as_str()])?;
        }
        Ok(())
    }

    /// Takes each old name with its new one, and returns those that are renames: the old name gave
    /// no sign of life.
    pub(super) fn retire(&self, moves: Vec<(String, String)>) -> Result<Vec<(ArcStr, ArcStr)>> {
        let retire = "UPDATE origins SET successor = ?
                      WHERE origin = ? AND successor IS NULL AND last_change_run < ?";
        let mut renames = Vec::new();
        for (former, current) in moves {
            if self.run.execute(retire, params![current, former, self.run.number])? > 0 {
                renames.push((former.into(), current.into()));
            }
        }
        Ok(renames)
    }

    /// Returns every origin that has not been renamed.
    pub(super) fn list(&self) -> Result<Vec<StoredOrigin>> {
        let select = "SELECT origin, last_activity, heard.time, alive.time FROM origins
                      LEFT JOIN runs AS heard ON heard.run = last_run AND heard.run < ?1
                      LEFT JOIN runs AS alive ON alive.run = last_change_run AND alive.run < ?1
                      WHERE successor IS NULL ORDER BY origin";
        let rows: Vec<(String, _, _, _)> = query(&self.run.connection, select, [self.run.number])?;
        let mut origins = Vec::new();
        for (name, activity, heard, alive) in rows {
            let missing = parse_time(heard).map(Silence::Missing);
            origins.push(StoredOrigin {
                is_new: !self.was_known(&name),
                name: name.into(),
                last_activity: parse_time(activity),
                silence: missing.or(parse_time(alive).map(Silence::Unchanged)),
            });
        }
        // A home that is read in place stays the same while its user is away. It is silent only if
        // some other origin is not.
        if origins.iter().all(|origin| origin.silence.is_some()) {
            for origin in origins.iter_mut().filter(|origin| self.is_in_place(&origin.name)) {
                origin.silence = None;
            }
        }
        Ok(origins)
    }

    fn is_in_place(&self, origin: &str) -> bool {
        self.heard.get(origin).is_some_and(|heard| heard.has_folder)
            && self.earlier.get(origin).is_none_or(Option::is_none)
    }
}

fn parse_time(text: Option<String>) -> Option<Timestamp> {
    text?.parse().ok()
}

/// Returns the posture of each origin that has not been renamed.
pub(super) fn postures(connection: &Connection) -> Result<BTreeMap<ArcStr, Posture>> {
    let select = "SELECT origin, last_upload, last_activity, client_versions, policy FROM origins
                  WHERE successor IS NULL";
    let rows: Vec<(String, _, _, String, Option<String>)> = query(connection, select, [])?;
    let postures = rows.into_iter().map(|(origin, upload, activity, versions, policy)| {
        let posture = Posture {
            last_upload: parse_time(upload),
            last_activity: parse_time(activity),
            client_versions: serde_json::from_str(&versions).unwrap_or_default(),
            policy: ManagedPolicy::from_text(policy.as_deref()),
            ..Posture::default()
        };
        (origin.into(), posture)
    });
    Ok(postures.collect())
}
