//! Keeps each machine's guards, and finds what got looser.
//!
//! A *baseline* is what the ledger last knew of a config folder: the machine's set, and each
//! project's as of the last upload that knew it. A set is stored once, under its digest.
//!
//! Say that a run is given Monday's, Tuesday's and Wednesday's uploads of `pc7`, and the baseline is
//! from Monday night. Monday's is older and is passed over. Tuesday's is compared with the baseline
//! and takes its place, and then Wednesday's. A rule that was gone only on Tuesday is thus named.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::erasures::digest;
use super::file_fault::FileFault;
use super::format::query;
use super::run::AuditRun;
use super::weakenings;
use crate::denial::time_text;
use crate::redact::redact;
use crate::sorting::Sorting;
use crate::source::{Comparison, GuardHistory, GuardSet, Guards};

/// By project, the digest of its set and the time of the upload. The machine's project is empty.
type Baseline = BTreeMap<ArcStr, (i64, Timestamp)>;

/// The tables `guards` and `guard_sets`, during one run.
pub(super) struct GuardStore<'r> {
    run: &'r AuditRun,
    /// By origin. Equal sets in it are one value.
    heard: BTreeMap<ArcStr, GuardHistory>,
    /// The digest that each set has once it is masked.
    digests: HashMap<Arc<GuardSet>, i64>,
    masked: HashMap<i64, Arc<GuardSet>>,
}

impl GuardStore<'_> {
    pub(super) fn new(run: &AuditRun) -> GuardStore<'_> {
        let (heard, digests, masked) = Default::default();
        GuardStore { run, heard, digests, masked }
    }

    pub(super) fn hear(&mut self, origin: &ArcStr, mut history: GuardHistory) -> Result<()> {
        history.0.retain(|(_, time), _| !self.run.erasures.cover(Some(origin), *time));
        for Guards { machine, projects, .. } in history.0.values_mut() {
            for set in projects.values_mut().chain([machine]) {
                let digest = self.store_set(set)?;
                *set = self.set(digest)?;
            }
        }
        self.heard.entry(origin.clone()).or_default().join(history);
        Ok(())
    }

    /// Returns the projects that the ledger knows of an origin.
    pub(super) fn projects(&self, origin: &str) -> Result<Vec<ArcStr>> {
        let select = "SELECT DISTINCT project FROM guards WHERE origin = ? AND project != ''";
        let projects: Vec<(String,)> = query(&self.run.connection, select, [origin])?;
        Ok(projects.into_iter().map(|(project,)| project.into()).collect())
    }

    /// Gives an origin's baselines to its new name, unless that has its own. Call it before
    /// `finish`.
    pub(super) fn rename(&self, former: &str, current: &str) -> Result<()> {
        let copy = "INSERT INTO guards SELECT ?2, config, project, digest, time FROM guards
                    WHERE origin = ?1 AND NOT EXISTS (SELECT 1 FROM guards WHERE origin = ?2)";
        // Only `--origin-from` renames what is history.
        if self.run.execute(copy, [former, current])? > 0 && self.run.has_new_names {
            let rename = "UPDATE weakenings SET origin = ?2 WHERE origin = ?1";
            self.run.execute(rename, [former, current])?;
        }
        Ok(())
    }

    /// Compares all that was heard, in the order of time.
    pub(super) fn finish(&mut self) -> Result<()> {
        for (origin, GuardHistory(history)) in std::mem::take(&mut self.heard) {
            let configs: BTreeSet<_> = history.keys().map(|(config, _)| config).collect();
            let mut uploads = Vec::from_iter(&history);
            uploads.order_by_key(|((_, made), _)| made.unwrap_or(self.run.now));
            for ((config, made), guards) in uploads {
                let (config, time) = (&masked(config), made.unwrap_or(self.run.now));
                let time = Timestamp::from_millisecond(time.as_millisecond())?;
                if configs.len() == 1 {
                    self.follow_move(&origin, config, time)?;
                }
                let whose = Comparison { origin: &origin, config, project: None, time };
                self.advance(whose, guards, made.is_none())?;
            }
        }
        drop_unused(&self.run.connection)
    }

    /// Returns the files that the client skips as of each origin's newest upload.
    pub(super) fn skipped_files(&mut self) -> Result<Vec<FileFault>> {
        let select = "SELECT origin, own.project, own.digest FROM guards AS own
                      JOIN guards AS machine USING (origin, config, time)
                      JOIN origins USING (origin)
                      WHERE machine.project = '' AND successor IS NULL";
        let baselines: Vec<(String, String, i64)> = query(&self.run.connection, select, [])?;
        let mut files = BTreeSet::new();
        for (origin, project, digest) in baselines {
            files.extend(self.set(digest)?.skipped_files().map(|(file, why)| FileFault {
                origin: origin.as_str().into(),
                project: (!project.is_empty()).then(|| project.as_str().into()),
                file: file.clone(),
                why: why.clone(),
            }));
        }
        Ok(Vec::from_iter(files))
    }

    /// An origin's only config folder is the same one, wherever a later upload has it.
    fn follow_move(&self, origin: &str, config: &str, time: Timestamp) -> Result<()> {
        let update = "UPDATE guards SET config = ?2 WHERE origin = ?1 AND config != ?2
                      AND (SELECT count(*) = 1 AND max(time) <= ?3 FROM guards
                           WHERE origin = ?1 AND project = '')";
        self.run.execute(update, [origin, config, &time_text(time)]).map(drop)
    }

    /// Notes what got looser since the baseline, and makes these guards the next one.
    fn advance(&mut self, whose: Comparison, guards: &Guards, is_in_place: bool) -> Result<()> {
        let baseline = self.baseline(whose)?;
        let last = baseline.get("").copied();
        // A wrong clock must not outrank the right one for ever.
        let is_late = last.is_some_and(|(_, last)| whose.time < last && last <= self.run.horizon);
        if guards.is_disputed || is_late && !is_in_place {
            return Ok(());
        }
        let after = &guards.machine;
        let before = last.map_or(Ok(after.clone()), |(digest, _)| self.set(digest))?;
        let (mut everywhere, mut machine) = (Vec::new(), after.clone());
        if before != *after {
            everywhere = whose.weakenings(&before, after);
            machine = Arc::new(after.baseline_after(&before));
            weakenings::store(self.run, &everywhere)?;
        }
        self.store_baseline(whose, &machine)?;
        let named: BTreeSet<_> = everywhere.iter().map(|one| (one.kind, &one.what)).collect();
        for (project, own) in &guards.projects {
            let project = masked(project);
            let whose = Comparison { project: Some(&project), ..whose };
            let old = baseline.get(&project).map(|&(digest, _)| self.set(digest)).transpose()?;
            let mut own = own.clone();
            // The machine's sandbox lists may count only here, where the sandbox is on.
            let is_touched = own.has_sandbox() && before != machine;
            if let Some(old) = old.filter(|old| *old != own || is_touched) {
                let (before, after) = (before.with(&old), after.with(&own));
                let mut found = whose.weakenings(&before, &after);
                found.retain(|one| !named.contains(&(one.kind, &one.what)));
                weakenings::store(self.run, &found)?;
                let next = after.baseline_after(&before).without(&machine);
                own = Arc::new(next.with_files_of([&old, &own]));
            }
            if !project.is_empty() {
                self.store_baseline(whose, &own)?;
            }
        }
        Ok(())
    }

    fn baseline(&self, whose: Comparison) -> Result<Baseline> {
        let select = "SELECT project, digest, time FROM guards WHERE origin = ? AND config = ?";
        let rows: Vec<(String, i64, String)> =
            query(&self.run.connection, select, [whose.origin, whose.config])?;
        let rows = rows.into_iter();
        rows.map(|(project, digest, time)| Ok((project.into(), (digest, time.parse()?)))).collect()
    }

    fn store_baseline(&mut self, whose: Comparison, set: &Arc<GuardSet>) -> Result<()> {
        let (digest, project) = (self.store_set(set)?, whose.project.map_or("", ArcStr::as_str));
        let values =
            params![whose.origin.as_str(), whose.config, project, digest, time_text(whose.time)];
        self.run.execute("REPLACE INTO guards VALUES (?, ?, ?, ?, ?)", values).map(drop)
    }

    /// Returns its digest. A set that a thousand machines have is masked and written once.
    fn store_set(&mut self, set: &Arc<GuardSet>) -> Result<i64> {
        if let Some(&digest) = self.digests.get(set) {
            return Ok(digest);
        }
        let digest = write_set(&self.run.connection, set)?;
        self.digests.insert(set.clone(), digest);
        Ok(digest)
    }

    fn set(&mut self, digest: i64) -> Result<Arc<GuardSet>> {
        if !self.masked.contains_key(&digest) {
            let select = "SELECT guards FROM guard_sets WHERE digest = ?";
            let mut select = self.run.connection.prepare_cached(select)?;
            let json: String = select.query_row([digest], |row| row.get(0))?;
            self.masked.insert(digest, Arc::new(serde_json::from_str(&json)?));
        }
        Ok(self.masked[&digest].clone())
    }
}

fn masked(text: &str) -> ArcStr {
    redact(text).as_ref().into()
}

/// Stores the set masked, and returns its digest.
fn write_set(connection: &Connection, set: &GuardSet) -> Result<i64> {
    let json = serde_json::to_string(&set.masked())?;
    let mut insert = connection.prepare_cached("INSERT OR IGNORE INTO guard_sets VALUES (?, ?)")?;
    insert.execute(params![digest(&json), json])?;
    Ok(digest(&json))
}

pub(super) fn mask_again(connection: &Connection) -> Result<()> {
    let sets: Vec<(i64, String)> = query(connection, "SELECT digest, guards FROM guard_sets", [])?;
    for (old, json) in sets {
        let new = write_set(connection, &serde_json::from_str(&json)?)?;
        if new != old {
            connection.execute("UPDATE guards SET digest = ? WHERE digest = ?", [new, old])?;
        }
    }
    drop_unused(connection)
}

/// Drops the baselines of origins that are gone, and the sets that none refers to.
pub(super) fn drop_unused(connection: &Connection) -> Result<()> {
    Ok(connection.execute_batch(
        "DELETE FROM guards WHERE origin NOT IN (SELECT origin FROM origins);
         DELETE FROM guard_sets WHERE digest NOT IN (SELECT digest FROM guards);",
    )?)
}
