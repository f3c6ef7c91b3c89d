//! Which damaged uploads no longer matter, because their origin has since sent a good one.
//!
//! An upload that is cut too early does not say whose it is, and then only its name can.
//! `pc2-2027-01-03.tgz` has the *sender* `pc2`. `night3.jsonl` is of one *series* with
//! `night4.jsonl` and `night5.jsonl`, and belongs to their origin if both have the same.

use std::path::Path;

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::Timestamp;
use rusqlite::params;

use super::format::query;
use super::run::AuditRun;
use crate::input::{layout, origin};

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

#[derive(PartialEq)]
pub(super) enum Repair {
    /// Each of its origins has sent a later upload that is good.
    Replaced,
    Awaited,
    /// Nothing says whose good upload would make up for it.
    Impossible,
}

/// What the ledger knows of good uploads.
pub(super) struct GoodUploads<'r> {
    run: &'r AuditRun,
    /// The latest of each origin, also under the names of its user and its machine. A cut archive
    /// may have lost the homes that would have given its origin the longer name.
    latest: HashMap<String, Arrival>,
    /// The origins of each good upload, by its series.
    series: HashMap<String, Vec<Vec<String>>>,
}

impl GoodUploads<'_> {
    pub(super) fn load(run: &AuditRun) -> Result<GoodUploads<'_>> {
        let mut good = GoodUploads { run, latest: HashMap::default(), series: HashMap::default() };
        let select = "SELECT origin, good_upload_run, good_upload_modified FROM origins
                      WHERE good_upload_run IS NOT NULL";
        let origins: Vec<(String, i64, i64)> = query(&run.connection, select, [])?;
        for (origin, first_run, time) in origins {
            for name in origin::names_of(&origin) {
                let latest = good.latest.entry(name.to_owned()).or_default();
                *latest = (latest.0.max(first_run), latest.1.max(time));
            }
        }
        let select =
            "SELECT path, origins FROM inputs WHERE context IS NOT NULL AND origins != '[]'";
        for (path, origins) in query::<(String, String), Vec<_>>(&run.connection, select, [])? {
            good.series.entry(series_of(&path)).or_default().push(serde_json::from_str(&origins)?);
        }
        good.series.retain(|_, uploads| uploads.iter().all(|origins| *origins == uploads[0]));
        Ok(good)
    }

    pub(super) fn repair_of(&self, damaged: &Upload) -> Repair {
        let mut origins: Vec<String> = damaged.origins.iter().map(ArcStr::to_string).collect();
        if origins.is_empty() {
            let sender =
                sender(self.run, &damaged.name).filter(|name| self.latest.contains_key(name));
            origins =
                sender.map_or_else(|| self.origins_of_series(&damaged.name), |name| vec![name]);
            if !origins.iter().any(|name| self.latest.contains_key(name)) {
                return Repair::Impossible;
            }
        }
        let (first_run, time) = damaged.arrival();
        let mut latest = origins.iter().map(|name| self.latest.get(name));
        if latest.all(|good| good.is_some_and(|good| good.0 > first_run || good.1 > time)) {
            Repair::Replaced
        } else {
            Repair::Awaited
        }
    }

    /// The number of a series may count nights or machines. So one good upload is enough only if
    /// the damaged one's name holds its machine's too.
    fn origins_of_series(&self, upload: &str) -> Vec<String> {
        let file = layout::split(upload).1;
        match self.series.get(&series_of(upload)).map(Vec::as_slice) {
            Some([origins]) if origins.iter().all(|name| origin::is_named_in(name, file)) => {
                origins.clone()
            }
            Some([origins, _, ..]) => origins.clone(),
            _ => Vec::new(),
        }
    }
}

/// Returns the path with the last number of its file's name as `0`.
fn series_of(path: &str) -> String {
    let (folder, file) = layout::split(path);
    let numbered = file.trim_end_matches(|letter: char| !letter.is_ascii_digit());
    let stem = numbered.trim_end_matches(|letter: char| letter.is_ascii_digit());
    format!("{folder}{stem}0{}", &file[numbered.len()..])
}
