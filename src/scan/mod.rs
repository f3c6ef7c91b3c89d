//! Reads every input on all cores, and makes one list of denials of what they hold.

mod combine;
mod complete;
mod contents;
mod machines;
mod neighbourhood;
mod newest;
mod postponed;
mod root;
mod schedule;
mod select;
mod stale;
mod subagents;
mod uploads;
mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::mpsc::SyncSender;

use arcstr::ArcStr;
use foldhash::HashSet;
use jiff::Timestamp;
use regex::Regex;

use crate::analysis::counts;
use crate::analysis::replay::CallConsumer;
use crate::denial::Denial;
use crate::input::{Input, LocalUser, Problem};
use crate::ledger::InputRead;
use crate::redact::{Masked, Secrets};
use crate::settings::{Machine, SettingsFile, skipped_file_notes};
use crate::source::{CountedCall, Coverage, FileKind, Period, Posture, ReadOptions, SafetyEvent};
pub(crate) use combine::combine;
pub(crate) use machines::Account;
use machines::Sites;
pub(crate) use select::{Selection, Unmatched};
pub(crate) use stale::ended_before;
pub(crate) use subagents::subagent_notes;
use uploads::Replayable;

#[derive(Default)]
pub(crate) struct Options<'a> {
    pub request: ReadOptions<'a>,
    pub root: Option<PathBuf>,
    pub settings: Vec<Arc<SettingsFile>>,
    pub origin_from: Option<Regex>,
    pub secrets: Secrets,
    pub keep: Keep,
    /// Transcripts that ended before this are not read.
    pub skip_before: Option<Timestamp>,
    /// `--fail-on` was given.
    pub has_gate: bool,
    /// Fill `Scan::calls`.
    pub count_calls: bool,
    /// It is given every call of every transcript and stream.
    pub consumer: Option<&'a dyn CallConsumer>,
    /// It takes sightings in batches as they come, unmerged, so that they are never all in memory.
    /// The rest are returned.
    pub overflow: Option<SyncSender<Masked<Vec<Denial>>>>,
}

/// What a command needs besides the denials. Each costs time or memory, so it has to be asked for.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) enum Keep {
    #[default]
    Nothing,
    /// The whole call of each denial.
    Calls,
    /// The settings of every machine and project, with or without denials.
    Settings,
    /// Which channel saw which session.
    Coverage,
    /// What each input gave.
    Inputs,
}

/// What was read.
#[derive(Debug, Default, Clone)]
pub(crate) struct ReadCounts {
    pub files: BTreeMap<FileKind, u64>,
    pub unreadable: u64,
    /// The transcripts that `Options::skip_before` left unread.
    pub too_old: u64,
    /// The logs and text files without a record. They are counted only for a gate.
    pub idle_logs: usize,
    pub bytes: u64,
    pub period: Period,
}

#[derive(Default)]
pub(crate) struct Scan {
    /// In order of time.
    pub denials: Masked<Vec<Denial>>,
    /// Each call once, if they were to be counted.
    pub calls: Vec<CountedCall>,
    /// Each origin, with or without denials, if calls were to be counted.
    pub origins: BTreeMap<ArcStr, Posture>,
    pub problems: Vec<Problem>,
    /// Sentences about the input that are no problem, such as that a run ended early.
    pub notes: BTreeSet<String>,
    /// The empty files that were taken for the export of a machine without denials.
    pub empty_exports: Vec<String>,
    pub tally: ReadCounts,
    /// The origins that have a config folder. With no root and nothing to keep, it has only those
    /// with denials.
    pub homes: HashSet<ArcStr>,
    pub machines: Vec<Arc<Machine>>,
    pub coverage: HashSet<Coverage>,
    pub safety_events: HashSet<SafetyEvent>,
    pub inputs: Vec<InputRead>,
    /// It is filled only for a consumer of calls.
    pub replayable: Replayable,
}

impl Scan {
    /// Whether there was no file of a known kind, not even one that could not be read.
    pub(crate) fn found_nothing(&self) -> bool {
        self.tally.files.is_empty() && self.tally.unreadable == 0 && self.tally.too_old == 0
    }

    pub(crate) fn machine_of(&self, denial: &Denial) -> Option<&Machine> {
        Some(self.machines.get(denial.detail.machine? as usize)?)
    }

    /// The result has no machines, and its denials and calls are not merged.
    pub(crate) fn join(mut self, mut other: Scan) -> Scan {
        if self.denials.len() < other.denials.len() {
            std::mem::swap(&mut self, &mut other);
        }
        self.denials.append(other.denials);
        self.calls.extend(other.calls);
        for (origin, posture) in other.origins {
            self.origins.entry(origin).or_default().join(posture);
        }
        self.problems.extend(other.problems);
        self.notes.extend(other.notes);
        self.empty_exports.extend(other.empty_exports);
        for (kind, count) in other.tally.files {
            *self.tally.files.entry(kind).or_default() += count;
        }
        self.tally.unreadable += other.tally.unreadable;
        self.tally.too_old += other.tally.too_old;
        self.tally.idle_logs += other.tally.idle_logs;
        self.tally.bytes += other.tally.bytes;
        self.tally.period.join(other.tally.period);
        self.homes.extend(other.homes);
        self.coverage.extend(other.coverage);
        self.safety_events.extend(other.safety_events);
        self.inputs.extend(other.inputs);
        self.replayable.join(other.replayable);
        self
    }
}

/// `done` counts the inputs as they are finished.
pub(crate) fn scan(inputs: &[Input], own: &LocalUser, options: &Options, done: &AtomicU64) -> Scan {
    let sites = Sites::new(own, options);
    // A consumer needs the settings of each call at once, and an archive may end with them.
    if options.consumer.is_some() {
        *sites.previews.lock() = newest::share_settings(inputs, &sites);
    }
    let mut scan = schedule::read_all(inputs, &sites, done);
    scan.notes.extend(scan.replayable.note());
    scan.denials = scan.denials.merge(combine);
    counts::keep_each_once(&mut scan.calls);
    if scan.tally.too_old > 0 {
        let count = scan.tally.too_old;
        scan.notes.insert(format!("Transcripts that ended before --since were not read: {count}."));
    }
    scan.machines = sites.into_machines();
    scan.notes.extend(skipped_file_notes(&scan.machines));
    let files = scan.machines.iter().flat_map(|machine| machine.files());
    scan.problems.extend(
        files.filter_map(|(_, file)| Some(Problem::new(&file.name, file.problem.as_ref()?))),
    );
    scan.problems.sort_unstable();
    scan.problems.dedup();
    scan
}
