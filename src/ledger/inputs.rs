//! Which inputs need no second reading, and which origins they came from.

use std::path::Path;

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rayon::prelude::*;
use rusqlite::params;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Run;
use crate::denial::time_text;
use crate::input::Input;

/// What a scan got from one input.
#[derive(Debug)]
pub struct InputRead {
    pub name: String,
    /// One with a problem is read, and its problem named, on every run.
    pub whole: bool,
    /// Each with its latest record's time.
    pub origins: Vec<(ArcStr, Option<Timestamp>)>,
}

#[derive(Debug)]
pub struct Origin {
    pub name: ArcStr,
    pub last_activity: Option<Timestamp>,
    /// When a run last had input from it; None if this one has.
    pub missing_since: Option<Timestamp>,
}

/// By name, each input's fingerprint from before it is read.
pub type Fingerprints = HashMap<String, i64>;

/// Changes when the file does. The change time gives away a rewrite that restored the modification time.
fn fingerprint(path: &Path, seed: u64) -> Option<i64> {
    let about = path.metadata().ok().filter(|about| about.is_file())?;
    #[cfg(unix)]
    let changed = (
        std::os::unix::fs::MetadataExt::ctime(&about),
        std::os::unix::fs::MetadataExt::ctime_nsec(&about),
    );
    #[cfg(not(unix))]
    let changed = about.created().ok();
    Some(xxh3_64_with_seed(
        format!("{:?}", (about.len(), about.modified().ok()?, changed)).as_bytes(),
        seed,
    ) as i64)
}

impl Run {
    /// Takes the unchanged inputs out of the list. `context` stands for all else that decides what an input gives.
    pub fn skip_unchanged(&self, inputs: &mut Vec<Input>, context: &str) -> Result<Fingerprints> {
        let seed = xxh3_64_with_seed(context.as_bytes(), crate::classify::REVISION);
        let prints = inputs.par_iter().filter_map(|input| {
            Some((input.name.clone(), fingerprint(input.path.as_ref()?, seed)?))
        });
        let prints: Fingerprints = prints.collect();

        let (mut unchanged, mut origins, mut gone) =
            (HashSet::default(), HashSet::default(), Vec::new());
        let mut select =
            self.connection.prepare("SELECT path, fingerprint, origins FROM inputs")?;
        for row in select.query_map([], |row| <(String, i64, String)>::try_from(row))? {
            let (path, print, its_origins) = row?;
            if prints.get(&path) == Some(&print) {
                origins.extend(serde_json::from_str::<Vec<ArcStr>>(&its_origins)?);
                unchanged.insert(path);
            } else if prints.contains_key(&path) || !Path::new(&path).exists() {
                gone.push(path);
            }
        }
        for path in gone {
            self.connection.prepare_cached("DELETE FROM inputs WHERE path = ?")?.execute([path])?;
        }
        origins.iter().try_for_each(|origin| self.heard_from(origin, None))?;
        inputs.retain(|input| !unchanged.contains(&input.name));
        Ok(prints)
    }

    pub fn remember_inputs(&self, inputs: &[InputRead], prints: &Fingerprints) -> Result<()> {
        for input in inputs {
            input.origins.iter().try_for_each(|(origin, time)| self.heard_from(origin, *time))?;
            if let Some(print) = prints.get(&input.name).filter(|_| input.whole) {
                let origins = serde_json::to_string(
                    &input.origins.iter().map(|(origin, _)| origin).collect::<Vec<_>>(),
                )?;
                self.connection
                    .prepare_cached("REPLACE INTO inputs VALUES (?, ?, ?)")?
                    .execute(params![input.name, print, origins])?;
            }
        }
        Ok(())
    }

    fn heard_from(&self, origin: &str, activity: Option<Timestamp>) -> Result<()> {
        let upsert = "INSERT INTO origins VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE
                      SET last_run = ?3, last_activity = coalesce(max(last_activity, ?2), last_activity, ?2)";
        self.connection.prepare_cached(upsert)?.execute(params![
            origin,
            activity.map(time_text),
            self.number
        ])?;
        Ok(())
    }

    pub fn origins(&self) -> Result<Vec<Origin>> {
        let select = "SELECT origin, last_activity, time FROM origins LEFT JOIN runs ON run = last_run AND run < ? ORDER BY 1";
        let time = |text: Option<String>| text?.parse().ok();
        let mut select = self.connection.prepare(select)?;
        let rows = select.query_map([self.number], |row| {
            Ok(Origin {
                name: row.get::<_, String>(0)?.into(),
                last_activity: time(row.get(1)?),
                missing_since: time(row.get(2)?),
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
