//! Which inputs need no second reading.
//!
//! An input's fingerprint stands for its bytes. Its context stands for all else that decides what
//! it gives: the options, and the settings files that bear on it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use rusqlite::{Connection, OptionalExtension, params};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::uploads::{Upload, is_about, is_on};
use super::{AuditRun, SettingsInUse};
use crate::input::{Input, Problem, layout};
use crate::settings::Machine;
use crate::source::Posture;

/// What a scan got from one input.
#[derive(Debug)]
pub(crate) struct InputRead {
    pub name: String,
    /// One with a problem is read, and its problem named, on every run.
    pub whole: bool,
    pub origins: BTreeMap<ArcStr, Posture>,
}

/// What a scan of some inputs gave besides denials and calls.
pub(crate) struct Yield<'a> {
    pub inputs: &'a [InputRead],
    pub homes: &'a HashSet<ArcStr>,
    pub origins: &'a BTreeMap<ArcStr, Posture>,
    pub settings: &'a SettingsInUse,
    pub machines: &'a [Arc<Machine>],
    pub problems: &'a [Problem],
}

/// What the ledger knows of this run's inputs before they are read.
#[derive(Default)]
pub(crate) struct Plan {
    pub skipped: usize,
    /// The origins of the skipped inputs that have a config folder.
    pub skipped_homes: HashSet<ArcStr>,
    /// The origins of skipped inputs that lie in a config folder on disk, and are no upload.
    pub live_origins: HashSet<ArcStr>,
    /// It is filled as the inputs are read.
    pub damaged: Vec<Upload>,
    options: String,
    /// By name, from before each input is read.
    fingerprints: HashMap<String, i64>,
    /// The inputs that are read again although their bytes are the same, each with its first run.
    unchanged: HashMap<String, i64>,
    /// What the inputs that are read again were called before.
    former_origins: HashSet<ArcStr>,
    /// By the number of a list of settings files.
    contexts: HashMap<i64, i64>,
}

/// A row of `inputs`.
type Remembered = (String, i64, String, String, Option<i64>, Option<i64>, i64);

/// Changes when the file or folder does. The change time gives away a rewrite that restored the
/// modification time.
fn fingerprint(path: &Path) -> Option<i64> {
    let about = path.metadata().ok()?;
    let nanoseconds = |time: std::time::SystemTime| {
        time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i128)
    };
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        i128::from(about.ctime()) * 1_000_000_000 + i128::from(about.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed = about.created().map_or(0, nanoseconds);
    let numbers = [about.len().into(), nanoseconds(about.modified().ok()?), changed];
    Some(xxh3_64(numbers.map(i128::to_le_bytes).as_flattened()) as i64)
}

pub(super) fn drop_unused_settings(connection: &Connection) -> Result<()> {
    let unused = "DELETE FROM settings WHERE settings NOT IN
                  (SELECT settings FROM inputs WHERE settings IS NOT NULL)";
    connection.execute(unused, [])?;
    Ok(())
}

impl Plan {
    fn context(&mut self, list: i64, paths: &BTreeSet<String>) -> i64 {
        *self.contexts.entry(list).or_insert_with(|| {
            let mut hash = Xxh3::new();
            hash.update(self.options.as_bytes());
            for path in paths {
                hash.update(&fingerprint(Path::new(path)).unwrap_or(0).to_le_bytes());
            }
            hash.digest() as i64
        })
    }
}

impl AuditRun {
    /// Takes the inputs that would give nothing new out of the list. `options` stands for those
    /// that change what an input gives.
    pub(crate) fn skip_unchanged(&self, inputs: &mut Vec<Input>, options: String) -> Result<Plan> {
        self.forget_future_activity()?;
        let fingerprints = inputs.par_iter().filter_map(|input| {
            let path = input.path.as_ref().filter(|path| path.is_file())?;
            Some((input.name.clone(), fingerprint(path)?))
        });
        let mut plan = Plan { options, fingerprints: fingerprints.collect(), ..Plan::default() };

        let select =
            "SELECT path, fingerprint, origins, homes, settings, context, first_run FROM inputs";
        let mut select = self.connection.prepare(select)?;
        let rows = select.query_map([], |row| Remembered::try_from(row))?;
        let (mut skipped, mut heard) = (HashSet::default(), HashSet::default());
        for row in rows.collect::<Result<Vec<_>, _>>()? {
            let (name, fingerprint, origins, homes, settings, context, first_run) = row;
            let Some(&current) = plan.fingerprints.get(&name) else {
                if !Path::new(&name).exists() {
                    self.forget_input(&name)?;
                }
                continue;
            };
            let origins: Vec<ArcStr> = serde_json::from_str(&origins)?;
            if layout::place(&name).config.is_some() {
                plan.live_origins.extend(origins.iter().cloned());
            }
            let is_unchanged = current == fingerprint;
            if is_unchanged && context.is_some() && context == self.context(&mut plan, settings)? {
                plan.skipped_homes.extend(serde_json::from_str::<Vec<ArcStr>>(&homes)?);
                heard.extend(origins);
                skipped.insert(name);
                continue;
            }
            self.forget_input(&name)?;
            plan.former_origins.extend(origins);
            if is_unchanged {
                plan.unchanged.insert(name, first_run);
            }
        }
        heard.iter().try_for_each(|origin| self.heard_from(origin, None, false))?;
        let all = inputs.len();
        inputs.retain(|input| !skipped.contains(&input.name));
        plan.skipped = all - inputs.len();
        Ok(plan)
    }

    fn forget_input(&self, name: &str) -> Result<()> {
        self.connection.prepare_cached("DELETE FROM inputs WHERE path = ?")?.execute([name])?;
        Ok(())
    }

    /// Today's context of an input that depends on this list of settings files.
    fn context(&self, plan: &mut Plan, list: Option<i64>) -> Result<Option<i64>> {
        let Some(list) = list else { return Ok(None) };
        if let Some(&context) = plan.contexts.get(&list) {
            return Ok(Some(context));
        }
        let select = "SELECT paths FROM settings WHERE settings = ?";
        let paths: Option<String> =
            self.connection.query_row(select, [list], |row| row.get(0)).optional()?;
        let Some(paths) = paths else { return Ok(None) };
        Ok(Some(plan.context(list, &serde_json::from_str(&paths)?)))
    }

    /// Call it after the denials are stored.
    pub(crate) fn remember_inputs(&self, plan: &mut Plan, scan: &Yield) -> Result<()> {
        let broken: HashSet<&str> = scan.problems.iter().map(|problem| &*problem.file).collect();
        for input in scan.inputs {
            let first_run = plan.unchanged.get(&input.name).copied().unwrap_or(self.number);
            let origins = self.hear(input, first_run == self.number)?;
            if !plan.fingerprints.contains_key(&input.name) {
                continue;
            }
            let paths = scan.settings.paths(&input.name, scan.machines);
            let is_whole = input.whole && !scan.problems.iter().any(|it| is_about(it, &input.name));
            let upload = Upload { name: input.name.clone(), origins, first_run };
            // Even the path of an erased origin's input would bring its name back.
            if !self.is_of_erased_origin(input, &upload.origins) {
                let is_sound = is_whole && !paths.iter().any(|it| broken.contains(it.as_str()));
                self.remember_input(plan, &upload, scan.homes, is_sound.then_some(&paths))?;
            }
            if layout::place(&input.name).config.is_some() {
                continue;
            }
            if !is_whole {
                plan.damaged.push(upload);
            } else if self.is_from_machine(&upload, scan) {
                self.note_good_upload(&upload)?;
            }
        }
        Ok(())
    }

    /// Returns the input's origins, less those that are erased.
    fn hear(&self, input: &InputRead, has_changed: bool) -> Result<Vec<ArcStr>> {
        let (mut origins, horizon) = (Vec::new(), self.horizon()?);
        for (origin, Posture { last_activity: time, .. }) in &input.origins {
            let trusted_time = time.filter(|&time| time <= horizon);
            if self.earlier_origins.contains(origin)
                || !self.erasures.leave_nothing_of(origin, trusted_time)
            {
                self.heard_from(origin, *time, has_changed)?;
                origins.push(origin.clone());
            }
        }
        Ok(origins)
    }

    fn is_of_erased_origin(&self, input: &InputRead, remaining: &[ArcStr]) -> bool {
        if input.origins.is_empty() {
            return self.erasures.name_some_origin();
        }
        remaining.len() < input.origins.len()
    }

    /// A job's log takes the place of no other, though both have their folder for an origin.
    fn is_from_machine(&self, upload: &Upload, scan: &Yield) -> bool {
        let sender = self.sender(&upload.name);
        upload.origins.iter().any(|origin| {
            scan.origins.get(origin).is_some_and(|posture| posture.last_upload.is_some())
                || sender.as_ref().is_some_and(|sender| is_on(origin, sender))
        })
    }

    /// Without `settings` the input is read again, so that its problem is named on every run.
    fn remember_input(
        &self,
        plan: &mut Plan,
        input: &Upload,
        homes: &HashSet<ArcStr>,
        settings: Option<&BTreeSet<String>>,
    ) -> Result<()> {
        let (mut list, mut context) = (None, None);
        if let Some(paths) = settings {
            let number = self.remember_paths(paths)?;
            (list, context) = (Some(number), Some(plan.context(number, paths)));
        }
        let homes: Vec<_> = input.origins.iter().filter(|name| homes.contains(*name)).collect();
        let insert = "REPLACE INTO inputs
                      (path, fingerprint, origins, homes, settings, context, first_run)
                      VALUES (?, ?, ?, ?, ?, ?, ?)";
        self.connection.prepare_cached(insert)?.execute(params![
            input.name,
            plan.fingerprints[&input.name],
            serde_json::to_string(&input.origins)?,
            serde_json::to_string(&homes)?,
            list,
            context,
            input.first_run,
        ])?;
        Ok(())
    }

    /// Call it once every input is remembered.
    pub(crate) fn tidy_inputs(&self, plan: &Plan) -> Result<()> {
        if self.has_new_names || self.is_revised {
            plan.former_origins.iter().try_for_each(|origin| self.forget_old_name(origin))?;
        }
        drop_unused_settings(&self.connection)
    }

    /// The inputs of one project share a list, so it is stored once, under its hash.
    fn remember_paths(&self, paths: &BTreeSet<String>) -> Result<i64> {
        let paths = serde_json::to_string(paths)?;
        let number = xxh3_64(paths.as_bytes()) as i64;
        let insert = "INSERT OR IGNORE INTO settings (settings, paths) VALUES (?, ?)";
        self.connection.prepare_cached(insert)?.execute(params![number, paths])?;
        Ok(number)
    }
}
