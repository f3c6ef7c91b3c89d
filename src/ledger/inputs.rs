//! Which inputs need no second reading.
//!
//! An input's fingerprint stands for its bytes. Its context stands for all else that decides what
//! it gives: the options, and the settings files that bear on it.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rayon::prelude::*;
use rusqlite::{OptionalExtension, params};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::{Run, SettingsInUse};
use crate::input::{Input, Problem, layout};
use crate::settings::Machine;

/// What a scan got from one input.
#[derive(Debug)]
pub struct InputRead {
    pub name: String,
    /// One with a problem is read, and its problem named, on every run.
    pub whole: bool,
    /// Each with its latest record's time.
    pub origins: Vec<(ArcStr, Option<Timestamp>)>,
}

/// What the ledger knows of this run's inputs before they are read.
#[derive(Default)]
pub struct Plan {
    pub skipped: usize,
    /// The origins of the skipped inputs that have a config folder.
    pub skipped_homes: HashSet<ArcStr>,
    /// The origins of skipped inputs that lie in a config folder on disk, and are no upload.
    pub live_origins: HashSet<ArcStr>,
    options: String,
    /// By name, from before each input is read.
    fingerprints: HashMap<String, i64>,
    /// The inputs that are read again although their bytes are the same.
    unchanged: HashSet<String>,
    /// What the inputs that are read again were called before.
    former_origins: HashSet<ArcStr>,
    /// By the number of a list of settings files.
    contexts: HashMap<i64, i64>,
}

/// A row of `inputs`.
type Remembered = (String, i64, String, String, Option<i64>, Option<i64>);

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

impl Run {
    /// Takes the inputs that would give nothing new out of the list. `options` stands for those
    /// that change what an input gives.
    pub fn skip_unchanged(&self, inputs: &mut Vec<Input>, options: String) -> Result<Plan> {
        self.forget_future_activity()?;
        let fingerprints = inputs.par_iter().filter_map(|input| {
            let path = input.path.as_ref().filter(|path| path.is_file())?;
            Some((input.name.clone(), fingerprint(path)?))
        });
        let mut plan = Plan { options, fingerprints: fingerprints.collect(), ..Plan::default() };

        let select = "SELECT path, fingerprint, origins, homes, settings, context FROM inputs";
        let mut select = self.connection.prepare(select)?;
        let rows = select.query_map([], |row| Remembered::try_from(row))?;
        let (mut skipped, mut heard) = (HashSet::default(), HashSet::default());
        for row in rows.collect::<Result<Vec<_>, _>>()? {
            let (name, fingerprint, origins, homes, settings, context) = row;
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
                plan.unchanged.insert(name);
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
    pub fn remember_inputs(
        &self,
        plan: &mut Plan,
        inputs: &[InputRead],
        homes: &HashSet<ArcStr>,
        settings: &SettingsInUse,
        machines: &[std::sync::Arc<Machine>],
        problems: &[Problem],
    ) -> Result<()> {
        let broken: HashSet<&str> = problems.iter().map(|problem| &*problem.file).collect();
        for input in inputs {
            let has_changed = !plan.unchanged.contains(&input.name);
            for (origin, time) in &input.origins {
                self.heard_from(origin, *time, has_changed)?;
            }
            let Some(&fingerprint) = plan.fingerprints.get(&input.name) else { continue };
            let paths = settings.paths(&input.name, machines);
            let (mut list, mut context) = (None, None);
            // Without a context the input is read again, so its problem is named on every run.
            if input.whole && !paths.iter().any(|path| broken.contains(path.as_str())) {
                let number = self.remember_paths(&paths)?;
                (list, context) = (Some(number), Some(plan.context(number, &paths)));
            }
            let origins: Vec<&ArcStr> = input.origins.iter().map(|(origin, _)| origin).collect();
            let its_homes: Vec<_> = origins.iter().filter(|name| homes.contains(**name)).collect();
            let (origins, its_homes) =
                (serde_json::to_string(&origins)?, serde_json::to_string(&its_homes)?);
            let insert =
                "REPLACE INTO inputs (path, fingerprint, origins, homes, settings, context)
                          VALUES (?, ?, ?, ?, ?, ?)";
            let values = params![input.name, fingerprint, origins, its_homes, list, context];
            self.connection.prepare_cached(insert)?.execute(values)?;
        }
        if self.has_new_names || self.is_revised {
            plan.former_origins.iter().try_for_each(|origin| self.forget_old_name(origin))?;
        }
        let unused = "DELETE FROM settings WHERE settings NOT IN
                      (SELECT settings FROM inputs WHERE settings IS NOT NULL)";
        self.connection.execute(unused, [])?;
        Ok(())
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
