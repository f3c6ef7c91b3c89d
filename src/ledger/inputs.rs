//! Which inputs need no second reading.
//!
//! An input's *stamp* is a hash of its size and times. If that is the same, so are its bytes, and
//! it is skipped unless its *context* has changed: the options, and the settings files that bear on
//! its denials. A `chown` changes the stamp but not the *digest*, which stands for the bytes
//! themselves. The column `fingerprint` holds the stamp in its upper half and the digest below.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use rusqlite::{Connection, params};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::format::query;
use super::run::AuditRun;
use crate::input::{Input, layout};
use crate::source::Posture;

const DIGEST_BITS: i64 = 0xffff_ffff;

/// What a scan got from one input.
#[derive(Debug)]
pub(crate) struct InputRead {
    pub name: String,
    /// One with a problem is read, and its problem named, on every run.
    pub whole: bool,
    pub origins: BTreeMap<ArcStr, Posture>,
}

/// An input that an earlier run read, and that this one need not.
pub(super) struct Skipped {
    pub name: String,
    pub origins: Vec<ArcStr>,
    /// Those of its origins that have a config folder.
    pub homes: Vec<ArcStr>,
}

/// Which version of a file was read.
#[derive(Clone, Copy)]
pub(super) struct Version {
    fingerprint: i64,
    /// The run that first had these bytes.
    pub first_run: i64,
}

/// The table `inputs`, during one run.
pub(super) struct Inputs<'r> {
    run: &'r AuditRun,
    options: String,
    /// By name, from before each input is read.
    stamps: HashMap<String, i64>,
    /// The inputs that are read again although their stamp is the same, each with its first run.
    unchanged: HashMap<String, i64>,
    /// By origin and digest, the first run of each file that the last run had.
    first_runs: HashMap<(ArcStr, i64), i64>,
    /// By the number of a list of settings files.
    contexts: HashMap<i64, i64>,
    /// By each input that is read again, what its origins were called before.
    pub former_origins: HashMap<String, Vec<ArcStr>>,
}

impl<'r> Inputs<'r> {
    /// Takes the inputs that would give nothing new out of the list, and returns them. `options`
    /// stands for those that change what an input gives.
    pub(super) fn skip_unchanged(
        run: &'r AuditRun,
        inputs: &mut Vec<Input>,
        options: String,
    ) -> Result<(Inputs<'r>, Vec<Skipped>)> {
        let stamps = inputs.par_iter().filter_map(|input| {
            let path = input.path.as_ref().filter(|path| path.is_file())?;
            Some((input.name.clone(), stamp(path)? & !DIGEST_BITS))
        });
        let (unchanged, first_runs, contexts, former_origins) = Default::default();
        let stamps = stamps.collect();
        let mut table =
            Inputs { run, options, stamps, unchanged, first_runs, contexts, former_origins };
        let skipped = table.compare_with_stored()?;
        let names: HashSet<&String> = skipped.iter().map(|input| &input.name).collect();
        inputs.retain(|input| !names.contains(&input.name));
        Ok((table, skipped))
    }

    /// Returns the inputs to skip, and deletes the rows of those that are gone or are read again.
    fn compare_with_stored(&mut self) -> Result<Vec<Skipped>> {
        type Row = (String, i64, String, String, Option<i64>, Option<i64>, i64);
        let select =
            "SELECT path, fingerprint, origins, homes, settings, context, first_run FROM inputs";
        let mut skipped = Vec::new();
        for row in query::<Row, Vec<_>>(&self.run.connection, select, [])? {
            let (name, fingerprint, origins, homes, settings, context, first_run) = row;
            let origins: Vec<ArcStr> = serde_json::from_str(&origins)?;
            for origin in &origins {
                self.first_runs.insert((origin.clone(), fingerprint & DIGEST_BITS), first_run);
            }
            match self.stamps.get(&name).map(|&stamp| stamp == fingerprint & !DIGEST_BITS) {
                // Another audit may be given this file.
                None if Path::new(&name).exists() => continue,
                None => {}
                Some(true) if context.is_some() && context == self.context_of(settings)? => {
                    skipped.push(Skipped { name, origins, homes: serde_json::from_str(&homes)? });
                    continue;
                }
                Some(is_unchanged) => {
                    self.former_origins.insert(name.clone(), origins);
                    self.unchanged.extend(is_unchanged.then(|| (name.clone(), first_run)));
                }
            }
            self.run.execute("DELETE FROM inputs WHERE path = ?", [&name])?;
        }
        Ok(skipped)
    }

    /// Returns today's context of an input that depends on this list of settings files.
    fn context_of(&mut self, list: Option<i64>) -> Result<Option<i64>> {
        let Some(list) = list else { return Ok(None) };
        if let Some(&context) = self.contexts.get(&list) {
            return Ok(Some(context));
        }
        let select = "SELECT paths FROM settings WHERE settings = ?";
        let mut found: Vec<(String,)> = query(&self.run.connection, select, [list])?;
        let Some((paths,)) = found.pop() else { return Ok(None) };
        let mut hash = Xxh3::new();
        hash.update(self.options.as_bytes());
        for path in serde_json::from_str::<Vec<String>>(&paths)? {
            hash.update(&stamp(Path::new(&path)).unwrap_or(0).to_le_bytes());
        }
        Ok(Some(*self.contexts.entry(list).or_insert(hash.digest() as i64)))
    }

    /// Returns nothing for a pipe, which cannot be read twice.
    pub(super) fn version_of(&self, input: &InputRead) -> Option<Version> {
        let (stamp, digest) = (self.stamps.get(&input.name)?, digest(&input.name).unwrap_or(0));
        let mut origins = input.origins.keys();
        let copied = origins.find_map(|origin| self.first_runs.get(&(origin.clone(), digest)));
        let first_run = self.unchanged.get(&input.name).or(copied).unwrap_or(&self.run.number);
        Some(Version { fingerprint: stamp | digest, first_run: *first_run })
    }

    /// Without `settings` the input is read again, so that its problem is named on every run.
    pub(super) fn remember(
        &mut self,
        input: &InputRead,
        version: Version,
        homes: &HashSet<ArcStr>,
        settings: Option<&BTreeSet<String>>,
    ) -> Result<()> {
        let list = settings.map(|paths| self.remember_paths(paths)).transpose()?;
        let origins = Vec::from_iter(input.origins.keys());
        let homes = Vec::from_iter(origins.iter().filter(|&&name| homes.contains(name)));
        let insert = "REPLACE INTO inputs
                      (path, fingerprint, origins, homes, settings, context, first_run)
                      VALUES (?, ?, ?, ?, ?, ?, ?)";
        let values = params![
            input.name,
            version.fingerprint,
            serde_json::to_string(&origins)?,
            serde_json::to_string(&homes)?,
            list,
            self.context_of(list)?,
            version.first_run,
        ];
        self.run.execute(insert, values).map(drop)
    }

    /// The inputs of one project share a list, so it is stored once, under its hash.
    fn remember_paths(&self, paths: &BTreeSet<String>) -> Result<i64> {
        let paths = serde_json::to_string(paths)?;
        let number = xxh3_64(paths.as_bytes()) as i64;
        let insert = "INSERT OR IGNORE INTO settings (settings, paths) VALUES (?, ?)";
        self.run.execute(insert, params![number, paths])?;
        Ok(number)
    }
}

pub(super) fn drop_unused_settings(connection: &Connection) -> Result<()> {
    let unused = "DELETE FROM settings WHERE settings NOT IN
                  (SELECT settings FROM inputs WHERE settings IS NOT NULL)";
    connection.execute(unused, [])?;
    Ok(())
}

/// The change time gives away a rewrite that restored the modification time.
fn stamp(path: &Path) -> Option<i64> {
    let about = path.metadata().ok()?;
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

fn nanoseconds(time: SystemTime) -> i128 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i128)
}

fn digest(name: &str) -> io::Result<i64> {
    let (file, mut hash) = (File::open(name)?, Xxh3::new());
    if layout::place(name).config.is_some() {
        // The client only appends to its files, so a name and a size stand for the bytes.
        hash.update(layout::split(name).1.as_bytes());
        hash.update(&file.metadata()?.len().to_le_bytes());
    } else {
        let mut file = BufReader::with_capacity(1 << 16, file);
        while let bytes @ [_, ..] = file.fill_buf()? {
            hash.update(bytes);
            let length = bytes.len();
            file.consume(length);
        }
    }
    Ok(hash.digest() as i64 & DIGEST_BITS)
}
