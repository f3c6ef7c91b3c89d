//! Which damaged uploads no longer matter, because their origin has since sent a good one.
//!
//! An upload that is cut too early does not say whose it is. It then belongs to its *sender*, the
//! origin that its name gives without dates and extensions: `pc2` for `pc2-2027-01-03.tgz`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::Timestamp;
use rusqlite::params;

use super::format::query;
use super::run::AuditRun;
use crate::input::layout::{self, MANIFEST};
use crate::input::origin;

/// An upload that this run has read.
pub(super) struct Upload {
    pub name: String,
    pub origins: Vec<ArcStr>,
    /// When `collect` made it, if it did and the upload still says so.
    pub made: Option<Timestamp>,
    /// The run in which it was first a sign of life.
    pub first_run: i64,
}

/// Of two uploads, the later one came in a later run, or has the greater time in nanoseconds.
type Arrival = (i64, i64);

impl Upload {
    fn arrival(&self) -> Arrival {
        let time =
            self.made.or_else(|| modified(&self.name)).map_or(0, |time| time.as_nanosecond());
        (self.first_run, time.try_into().unwrap_or(i64::MAX))
    }

    /// Whether it is known to come from a machine that its name names.
    pub(super) fn is_from_sender(&self, run: &AuditRun) -> bool {
        let Some(sender) = sender(run, &self.name) else { return false };
        self.origins.iter().any(|origin| origin::names_of(origin).any(|name| name == sender))
    }

    /// Records it as the latest good upload of its origins.
    pub(super) fn store_as_good(&self, run: &AuditRun) -> Result<()> {
        let update = "UPDATE origins SET good_upload_run = max(coalesce(good_upload_run, 0), ?),
                      good_upload_modified = max(coalesce(good_upload_modified, 0), ?)
                      WHERE origin = ?";
        let (first_run, time) = self.arrival();
        // The time of a copy is only that of the copying.
        let time = if first_run == run.number || self.made.is_some() { time } else { 0 };
        for origin in &self.origins {
            run.execute(update, params![first_run, time, origin.as_str()])?;
        }
        Ok(())
    }
}

fn modified(name: &str) -> Option<Timestamp> {
    Path::new(name).metadata().ok()?.modified().ok()?.try_into().ok()
}

fn sender(run: &AuditRun, upload: &str) -> Option<String> {
    let chosen = run.origin_from.as_ref().and_then(|pattern| origin::chosen(pattern, upload));
    chosen.map(str::to_owned).or_else(|| origin::of_archive(upload))
}

/// What became of the damaged uploads, by their names.
#[derive(Default)]
pub(crate) struct Damaged {
    /// Their origins have since sent a good one.
    pub replaced: BTreeSet<String>,
    /// Their origin is unknown, so none can replace them.
    pub nameless: BTreeSet<String>,
    /// The origins of each other one. Unpacked evidence is here by its manifest, damaged or not,
    /// since a file that it has lost is no input.
    pub owners: BTreeMap<String, Vec<ArcStr>>,
}

impl Damaged {
    /// Returns the upload that a file belongs to, with its origins.
    pub(super) fn upload_of<'f>(&self, file: &'f str) -> Option<(&'f str, &[ArcStr])> {
        let input = layout::input_of(file);
        if let Some(origins) = self.owners.get(input) {
            return Some((input.trim_end_matches(MANIFEST), origins));
        }
        let mut folders = input.rmatch_indices('/').map(|(at, _)| &input[..=at]);
        folders.find_map(|top| Some((top, &self.owners.get(&format!("{top}{MANIFEST}"))?[..])))
    }
}

pub(super) fn settle(run: &AuditRun, damaged: Vec<Upload>) -> Result<Damaged> {
    let select = "SELECT origin, good_upload_run, good_upload_modified FROM origins
                  WHERE good_upload_run IS NOT NULL";
    let origins: Vec<(String, i64, i64)> = query(&run.connection, select, [])?;
    // A cut archive may have lost the homes that would have given its origin the longer name.
    let mut latest: HashMap<&str, Arrival> = HashMap::default();
    let mut full_names: HashMap<&str, Vec<ArcStr>> = HashMap::default();
    for (origin, first_run, time) in &origins {
        for name in origin::names_of(origin) {
            full_names.entry(name).or_default().push(origin.into());
            let good = latest.entry(name).or_default();
            *good = (good.0.max(*first_run), good.1.max(*time));
        }
    }
    let mut settled = Damaged::default();
    for mut upload in damaged {
        if upload.origins.is_empty() {
            let sender = sender(run, &upload.name).filter(|name| latest.contains_key(&**name));
            upload.origins.extend(sender.map(ArcStr::from));
        }
        let (first_run, time) = upload.arrival();
        let mut good = upload.origins.iter().map(|name| latest.get(name.as_str()));
        if upload.origins.is_empty() {
            settled.nameless.insert(upload.name);
        } else if good.all(|good| good.is_some_and(|good| good.0 > first_run || good.1 > time)) {
            settled.replaced.insert(upload.name);
        } else {
            for name in &mut upload.origins {
                // A short name stands for the longer one only if no other has it.
                if let Some(full) = full_names.get(name.as_str())
                    && full.iter().all(|other| *other == full[0])
                {
                    *name = full[0].clone();
                }
            }
            settled.owners.insert(upload.name, upload.origins);
        }
    }
    Ok(settled)
}
