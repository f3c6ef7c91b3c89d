//! A byte stream → sightings of denials.

mod blocks;
mod counted;
mod encoding;
pub(crate) mod findings;
mod guards;
pub(crate) mod hook_log;
mod joined;
mod lines;
mod otlp;
mod posture;
mod read_ahead;
mod recognise;
mod recorded_run;
mod route;
mod salvage;
pub(crate) mod transcript;
mod unfold;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;

use crate::denial::Denial;
use crate::flagged::FlaggedCall;
use crate::input::Problem;
use blocks::BLOCK_SIZE;
pub(crate) use counted::{CountedCall, CountedSession};
pub(crate) use guards::{
    Comparison, GuardHistory, GuardReader, GuardSet, Guards, Weakening, WeakeningKind, loosened,
};
pub(crate) use posture::{ManagedPolicy, Posture, UploadSpan};
pub(crate) use recorded_run::{FailedHook, FailedRun, RecordedRun, records_hook_failures};
pub(crate) use route::{Conversation, Hint, is_evidence, read};

/// A file's damaged lines past this many are only counted.
const COMPLAINTS: usize = 20;
/// A small archive can unpack to more denials than memory holds.
pub(crate) const MOST_DENIALS: usize = 2_000_000;
pub(crate) const TOO_MANY: &str = "refused: one file or archive is read up to 2,000,000 denials";

#[derive(Debug, Clone, Copy)]
pub(crate) struct ReadOptions {
    /// The whole call of each denial is needed once the scan is over.
    pub keeps_calls: bool,
    pub block_size: usize,
    /// Parse every line of a conversation: the plain reference that tests hold the fast scan to.
    pub every_line: bool,
}

impl Default for ReadOptions {
    fn default() -> Self {
        ReadOptions { keeps_calls: true, block_size: BLOCK_SIZE, every_line: false }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum FileKind {
    Transcript,
    Stream,
    HookLog,
    Telemetry,
    Export,
    Ledger,
}

impl FileKind {
    /// Transcripts and streams hold the same rows, and share a reader.
    pub(crate) fn is_conversation(self) -> bool {
        matches!(self, FileKind::Transcript | FileKind::Stream)
    }
}

/// A session that a file saw, whether or not anything was denied in it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Coverage {
    pub kind: FileKind,
    pub session: ArcStr,
    pub version: Option<ArcStr>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct SafetyEvent {
    /// Tells a copy of the event from another event.
    pub id: ArcStr,
    pub category: ArcStr,
    pub decision: ArcStr,
}

/// How late an origin's inputs reach, if it has any of that kind. One without times reaches least.
pub(crate) struct FlagSearch {
    pub origin: ArcStr,
    /// The inputs that show which calls are flagged.
    pub searched: Option<Option<Timestamp>>,
    /// The inputs that hold no calls to search.
    pub unsearched: Option<Option<Timestamp>>,
    /// How many of the searched calls may have slipped unseen.
    pub calls_without_settings: usize,
}

impl FlagSearch {
    pub(crate) fn has_gap(&self) -> bool {
        self.unsearched > self.searched
    }
}

/// The first and last time met.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Period(pub Option<(Timestamp, Timestamp)>);

impl Period {
    pub(crate) fn add(&mut self, time: Option<Timestamp>) {
        if let Some(time) = time {
            self.0 = Some(
                self.0.map_or((time, time), |(first, last)| (first.min(time), last.max(time))),
            );
        }
    }

    pub(crate) fn join(&mut self, other: Period) {
        self.add(other.0.map(|(first, _)| first));
        self.add(other.last());
    }

    pub(crate) fn last(self) -> Option<Timestamp> {
        self.0.map(|(_, last)| last)
    }
}

/// The ways in which a file can hold no record.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Emptiness {
    /// It holds nothing but white space.
    Blank,
    /// It is `[]`, as an export with no denial is.
    EmptyList,
    /// It does not even start as JSON does.
    PlainText,
}

/// What could not be read of a file, and on which line.
#[derive(Debug, Default)]
pub(crate) struct Complaints {
    listed: Vec<(Option<u64>, Cow<'static, str>)>,
    /// How many more lines are damaged.
    further: u64,
}

impl Complaints {
    fn add(&mut self, line: Option<u64>, cause: impl Into<Cow<'static, str>>) {
        if line.is_none() || self.listed.len() < COMPLAINTS {
            self.listed.push((line, cause.into()));
        } else {
            self.further += 1;
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    pub(crate) fn problems(&self, file: &str) -> impl Iterator<Item = Problem> {
        let further =
            (self.further > 0).then(|| format!("{} more lines could not be read", self.further));
        let listed = self
            .listed
            .iter()
            .map(|(line, cause)| Problem { line: *line, ..Problem::new(file, cause) });
        listed.chain(further.map(|cause| Problem::new(file, cause)))
    }
}

/// All that one file gave.
#[derive(Debug, Default)]
pub(crate) struct Reading {
    /// None if it is no kind of file that is read here.
    pub kind: Option<FileKind>,
    pub emptiness: Option<Emptiness>,
    pub sightings: Vec<Denial>,
    /// Only findings and ledgers have these.
    pub flagged: Vec<FlaggedCall>,
    /// The origins of which `flagged` has every flagged call.
    pub searched_origins: BTreeSet<ArcStr>,
    /// By origin, how many calls may have slipped unseen.
    pub calls_without_settings: Vec<(ArcStr, usize)>,
    /// The calls that were counted, here or by findings or a ledger.
    pub calls: Vec<CountedCall>,
    /// The origins that the file speaks for, with or without denials.
    pub origins: BTreeMap<ArcStr, Posture>,
    pub bytes: u64,
    pub period: Period,
    pub project: Option<ArcStr>,
    /// It has the rows of a conversation, and so its calls. A `result` message alone has neither.
    pub has_rows: bool,
    pub coverage: Vec<Coverage>,
    pub safety_events: Vec<SafetyEvent>,
    pub hook_runs: Vec<RecordedRun>,
    /// The settings files that findings say the client skips, each with the reason.
    pub skipped_settings: Vec<(ArcStr, String)>,
    pub complaints: Complaints,
    /// What is worth saying, but is no problem.
    pub notes: Vec<String>,
    /// Why reading stopped before the end.
    pub failure: Option<io::Error>,
    pub texts: foldhash::HashSet<ArcStr>,
    /// A conversation's sightings are added long after its file was unfolded. This maps their
    /// lines back to those of the file.
    pub added_lines: unfold::AddedLines,
}

impl Reading {
    pub(crate) fn failed(error: io::Error) -> Reading {
        Reading { failure: Some(error), ..Reading::default() }
    }

    /// Whether whodenied wrote the file, and not the client.
    pub(crate) fn is_stored(&self) -> bool {
        matches!(self.kind, Some(FileKind::Export | FileKind::Ledger))
    }

    pub(crate) fn complain(&mut self, line: Option<u64>, cause: impl Into<Cow<'static, str>>) {
        self.complaints.add(line, cause);
    }

    pub(crate) fn add(&mut self, mut sighting: Denial) {
        if self.sightings.len() >= MOST_DENIALS && self.kind != Some(FileKind::Ledger) {
            if self.complaints.listed.last().is_none_or(|(_, cause)| cause != TOO_MANY) {
                self.complain(None, TOO_MANY);
            }
            return;
        }
        sighting.share_texts(&mut self.texts);
        sighting.line = sighting.line.map(|line| self.added_lines.true_line(line));
        // An export keeps only milliseconds, and has to merge as its sources do.
        sighting.time =
            sighting.time.and_then(|time| Timestamp::from_millisecond(time.as_millisecond()).ok());
        self.period.add(sighting.time);
        self.sightings.push(sighting);
    }

    /// Makes all that findings, an export or a ledger hold this origin's.
    pub(crate) fn rename_origins(&mut self, origin: &ArcStr) {
        self.sightings.iter_mut().for_each(|denial| denial.origin = Some(origin.clone()));
        self.flagged.iter_mut().for_each(|call| call.origin = Some(origin.clone()));
        self.calls_without_settings.iter_mut().for_each(|(name, _)| *name = origin.clone());
        let is_searched = !self.searched_origins.is_empty()
            && self.origins.keys().all(|name| self.searched_origins.contains(name));
        self.searched_origins = is_searched.then(|| origin.clone()).into_iter().collect();
        for alike in self.calls.chunk_by_mut(|one, other| one.setting == other.setting) {
            let setting =
                CountedSession { origin: Some(origin.clone()), ..(*alike[0].setting).clone() };
            let setting = Arc::new(setting);
            alike.iter_mut().for_each(|call| call.setting = setting.clone());
        }
        for posture in std::mem::take(&mut self.origins).into_values() {
            self.origins.entry(origin.clone()).or_default().join(posture);
        }
    }
}
