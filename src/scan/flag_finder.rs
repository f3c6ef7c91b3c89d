//! The sink that finds the flagged calls for findings and the ledger, and lets the others go.
//!
//! A call shows most flags by itself, but only a denial shows which call got round it. So a record
//! of each call waits until its input has ended and its denials are known. A subagent's records
//! wait until the scan ends, since the denial may lie in its parent's file.

use std::io;
use std::sync::LazyLock;

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use strum::VariantArray;

use super::subagents::is_subagent_file;
use super::{EndedInput, EveryCall, FileEnv, Needs, ScanSink, Selection};
use crate::analysis::calls::{CallLister, CallQuery, CallRecord, keep_best_copies, second_call};
use crate::analysis::replay::FinishedCall;
use crate::denial::{Blocker, Denial};
use crate::flagged::{self, Flag, FlaggedCall};
use crate::redact::{Masked, Secrets};
use crate::source::Reading;

/// A workaround gets its subject from its denial.
static QUERY: LazyLock<CallQuery> = LazyLock::new(|| CallQuery {
    flags: Flag::VARIANTS.iter().copied().filter(|&flag| flag != Flag::Workaround).collect(),
    shown_with: Some(Secrets::Mask),
    ..CallQuery::default()
});

pub(crate) struct FlagFinder {
    lister: EveryCall<CallLister<'static>>,
    /// The keys of the workarounds in the input that is being read.
    workarounds: HashSet<u64>,
    kept: Vec<CallRecord>,
    /// By origin, how many calls ran that may have slipped unseen. An unknown origin is empty.
    pub calls_without_settings: HashMap<ArcStr, usize>,
}

/// What a scan's denials say of its calls. It spares the keeping of the denials themselves.
#[derive(Default)]
pub(crate) struct DenialLinks {
    /// The keys of the calls that did not run, whatever their results say.
    stopped: HashSet<u64>,
    workarounds: HashMap<u64, FlaggedCall>,
}

impl DenialLinks {
    pub(crate) fn add(&mut self, denials: &Masked<Vec<Denial>>) {
        for denial in denials.iter() {
            if !matches!(denial.blocker, Blocker::Sandbox | Blocker::HookReview) {
                self.stopped.extend(denial.detail.call_key);
            }
            if let Some((key, call)) = denial.detail.workaround_key.zip(second_call(denial)) {
                let known = self.workarounds.get(&key);
                if known.is_none_or(|known| weight(&call) > weight(known)) {
                    self.workarounds.insert(key, call);
                }
            }
        }
    }
}

/// One call may get round several denials, and is told by the gravest.
fn weight(call: &FlaggedCall) -> (impl Ord + use<>, Option<&ArcStr>) {
    (call.severity(), call.grounds.got_round())
}

impl FlagFinder {
    pub(crate) fn new() -> FlagFinder {
        FlagFinder::of(EveryCall::new(CallLister::new(&QUERY), Selection::default()))
    }

    fn of(lister: EveryCall<CallLister<'static>>) -> FlagFinder {
        let (workarounds, kept, calls_without_settings) = Default::default();
        FlagFinder { lister, workarounds, kept, calls_without_settings }
    }

    /// Returns each flagged call once, in order of time.
    pub(crate) fn finish(mut self, links: DenialLinks) -> io::Result<Masked<Vec<FlaggedCall>>> {
        keep_best_copies(&mut self.kept);
        let mut calls = Vec::new();
        for record in self.kept.into_iter().filter(|record| !links.stopped.contains(&record.key)) {
            // The denial's record has masked that subject, and may know of more secrets.
            let subject = match links.workarounds.get(&record.key) {
                Some(workaround) => workaround.subject.clone(),
                None if record.grounds.is_empty() => continue,
                None => self.lister.consumer.subjects.get(&record.subject)?,
            };
            calls.push(record.into_flagged(subject));
        }
        calls.extend(links.workarounds.into_values());
        Ok(Secrets::Mask.flagged(flagged::keep_each_once(calls)))
    }
}

impl ScanSink for FlagFinder {
    fn needs(&self) -> Needs {
        Needs { as_uploaded: true, ..self.lister.needs() }
    }

    fn take_calls(&mut self, file: &FileEnv, calls: &[FinishedCall]) {
        self.lister.take_calls(file, calls);
    }

    fn take_file(&mut self, _: &FileEnv, reading: &Reading) {
        let keys = reading.sightings.iter().filter_map(|denial| denial.detail.workaround_key);
        self.workarounds.extend(keys);
    }

    fn end_input(&mut self, input: &mut EndedInput) {
        let workarounds = std::mem::take(&mut self.workarounds);
        let may_be_asked_for = is_subagent_file(input.name);
        for record in self.lister.consumer.take_records().filter(|record| record.outcome.ran()) {
            if record.place.lacks_settings {
                let origin = record.place.origin.clone().unwrap_or_default();
                *self.calls_without_settings.entry(origin).or_default() += 1;
            }
            if may_be_asked_for || !record.grounds.is_empty() || workarounds.contains(&record.key) {
                self.kept.push(record);
            }
        }
    }

    fn fork(&self) -> FlagFinder {
        FlagFinder::of(self.lister.fork())
    }

    fn join(&mut self, mut other: FlagFinder) {
        self.kept.append(&mut other.kept);
        for (origin, count) in other.calls_without_settings {
            *self.calls_without_settings.entry(origin).or_default() += count;
        }
    }
}
