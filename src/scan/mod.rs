//! Reads every input on all cores, and makes one list of denials of what they hold.
//!
//! An *input* is a file on disk or standard input, and an archive is one input with many *files*.
//! Take `pc7.tgz`, which holds a transcript and, after it, the settings:
//!
//! 1. `schedule` gives the input to a core, and `worker` sends each file in it to its reader.
//! 2. `transcripts` finds the transcript's denials and the calls after them. `contents` keeps the
//!    settings.
//! 3. The archive has ended, so `complete` can name each denial's rule. It asks `file_env` for the
//!    file's machine and origin, and masks the secrets.
//! 4. All inputs have ended, and `combine` merges the sightings of each denial.
//!
//! A command that needs more than the denials passes one of the `sinks`.

mod combine;
mod complete;
mod contents;
mod every_call;
mod file_env;
mod flag_finder;
mod guards;
mod hook_runs;
mod machines;
mod needs;
mod newest;
mod replayable;
mod root;
mod schedule;
mod select;
mod sinks;
mod stale;
mod subagents;
mod transcripts;
mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};

use crate::analysis::{counts, hook_health};
use crate::denial::Denial;
use crate::flagged::{self, FlaggedCall};
use crate::input::{Input, LocalUser, Problem};
use crate::redact::Masked;
use crate::settings::{Machine, skipped_file_notes};
use crate::source::{CountedCall, FileKind, Period, Posture, RecordedRun};
pub(crate) use combine::combine;
pub(crate) use every_call::EveryCall;
pub(crate) use file_env::FileEnv;
pub(crate) use flag_finder::{DenialLinks, FlagFinder};
pub(crate) use guards::guards_of;
pub(crate) use machines::Account;
use machines::ConfigDirs;
pub(crate) use needs::{Needs, Options};
use replayable::Replayable;
pub(crate) use select::{Selection, Unmatched};
pub(crate) use sinks::{ChannelsSeen, EndedInput, ScanSink};
pub(crate) use stale::ended_before;
pub(crate) use subagents::subagent_notes;

/// What was read.
#[derive(Debug, Default, Clone)]
pub(crate) struct ReadCounts {
    pub files: BTreeMap<FileKind, u64>,
    pub unreadable: u64,
    pub manifests: u64,
    /// The transcripts that `Options::skip_before` left unread.
    pub too_old: u64,
    /// The logs and text files without a record. Only `doubts_empty_files` has them counted.
    pub idle_logs: usize,
    pub bytes: u64,
    /// Some file holds the rows of a conversation, and not only its denials.
    pub has_conversations: bool,
    pub period: Period,
}

#[derive(Default)]
pub(crate) struct Scan {
    /// In order of time.
    pub denials: Masked<Vec<Denial>>,
    /// Those of findings and ledgers, each once and in order of time. An audit has its new ones here.
    pub flagged: Masked<Vec<FlaggedCall>>,
    /// Each call once, if a sink needs the counts.
    pub calls: Vec<CountedCall>,
    /// Each origin, with or without denials, if a sink needs the counts.
    pub origins: BTreeMap<ArcStr, Posture>,
    /// Each failed run of a hook once, and the others if a sink needs them. Errors and subjects are
    /// masked.
    pub hook_runs: Vec<RecordedRun>,
    /// The settings files that the client skips, each with the reason.
    pub skipped_settings: BTreeMap<ArcStr, String>,
    pub problems: Vec<Problem>,
    /// Sentences about the input that are no problem, such as that a run ended early.
    pub notes: BTreeSet<String>,
    /// The empty files that were taken for the export of a machine without denials.
    pub empty_exports: Vec<String>,
    pub tally: ReadCounts,
    /// The origins that have a config folder. Those without denials are among them only if there is
    /// a root, or a sink that has a use for every file.
    pub homes: HashSet<ArcStr>,
    pub machines: Vec<Arc<Machine>>,
    /// It is filled if a sink needs the calls.
    pub replayable: Replayable,
}

impl Scan {
    /// Whether there was no file of a known kind, not even one that could not be read.
    pub(crate) fn found_nothing(&self) -> bool {
        let ReadCounts { files, unreadable, manifests, too_old, .. } = &self.tally;
        files.is_empty() && unreadable + manifests + too_old == 0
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
        self.flagged.append(other.flagged);
        self.calls.extend(other.calls);
        for (origin, posture) in other.origins {
            self.origins.entry(origin).or_default().join(posture);
        }
        self.hook_runs.extend(other.hook_runs);
        self.skipped_settings.extend(other.skipped_settings);
        self.problems.extend(other.problems);
        self.notes.extend(other.notes);
        self.empty_exports.extend(other.empty_exports);
        for (kind, count) in other.tally.files {
            *self.tally.files.entry(kind).or_default() += count;
        }
        self.tally.unreadable += other.tally.unreadable;
        self.tally.manifests += other.tally.manifests;
        self.tally.too_old += other.tally.too_old;
        self.tally.idle_logs += other.tally.idle_logs;
        self.tally.bytes += other.tally.bytes;
        self.tally.has_conversations |= other.tally.has_conversations;
        self.tally.period.join(other.tally.period);
        self.homes.extend(other.homes);
        self.replayable.join(other.replayable);
        self
    }
}

/// `done` counts the inputs as they are finished.
pub(crate) fn scan<S: ScanSink>(
    inputs: &[Input],
    own: &LocalUser,
    options: &Options,
    sink: S,
    done: &AtomicU64,
) -> (Scan, S) {
    let dirs = ConfigDirs::new(own, options, sink.needs());
    // A call is judged as it is read, and its machine's newest settings may lie in a later input.
    let mut known =
        if dirs.needs.calls { newest::share_settings(inputs, &dirs) } else { HashMap::default() };
    let tasks = inputs.iter().map(|input| (input, known.remove(&input.name).unwrap_or_default()));
    let (mut scan, sink) = schedule::read_all(tasks, &dirs, &sink, done);
    scan.denials = scan.denials.merge(combine);
    scan.flagged = scan.flagged.merge(flagged::keep_each_once);
    counts::keep_each_once(&mut scan.calls);
    hook_health::keep_each_once(&mut scan.hook_runs);
    if scan.tally.too_old > 0 {
        let count = scan.tally.too_old;
        scan.notes.insert(format!("Transcripts that ended before --since were not read: {count}."));
    }
    scan.machines = dirs.into_machines();
    scan.notes.extend(skipped_file_notes(&scan.machines));
    scan.skipped_settings.extend(scan.machines.iter().flat_map(|machine| machine.skips()));
    let files = scan.machines.iter().flat_map(|machine| machine.files());
    scan.problems.extend(
        files.filter_map(|(_, file)| Some(Problem::new(&file.name, file.problem.as_ref()?))),
    );
    scan.problems.sort_unstable();
    scan.problems.dedup();
    (scan, sink)
}
