//! The sink that hands every call to a consumer, less the copies that would tell it nothing.
//!
//! A resumed or forked session repeats its calls in a new file, and so does each night's upload. A
//! call is credited to the first of its files by name, whichever core reads that. Say `a.jsonl` and
//! `b.jsonl` hold one call. Files are read in order, so the copy in `b.jsonl` is dropped before it
//! is judged. If another core gets to `b.jsonl` first, the consumer gets both, and keeps one by
//! `ToolCall::lasting_key`. So it does where the copies differ, as when only one has the result.

use std::hash::BuildHasher;
use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;
use foldhash::quality::FixedState;
use parking_lot::Mutex;

use super::file_env::FileEnv;
use super::{Needs, ScanSink, Selection};
use crate::analysis::aftermath::NearbyFiles;
use crate::analysis::replay::{CallConsumer, CallSource, FinishedCall, ReplayedCall};
use crate::source::transcript::{CallHead, Outcome};

pub(crate) struct EveryCall<C> {
    pub consumer: C,
    selection: Selection,
    /// By the fingerprint of a copy, the first file by name that it was taken from. All forks
    /// share it.
    first_files: Arc<Mutex<HashMap<u64, ArcStr>>>,
}

impl<C> EveryCall<C> {
    pub(crate) fn new(consumer: C, selection: Selection) -> EveryCall<C> {
        EveryCall { consumer, selection, first_files: Arc::default() }
    }

    fn drop_copies(&self, source: &CallSource, calls: &mut Vec<ReplayedCall>) {
        let fingerprints: Vec<u64> = calls.iter().map(|call| fingerprint(source, call)).collect();
        let (mut fingerprints, mut first_files) =
            (fingerprints.into_iter(), self.first_files.lock());
        calls.retain(|_| {
            let fingerprint = fingerprints.next().unwrap_or_default();
            let is_first = first_files.get(&fingerprint).is_none_or(|first| source.file < first);
            if is_first {
                first_files.insert(fingerprint, source.file.clone());
            }
            is_first
        });
    }
}

/// Two copies have the same fingerprint if a consumer would judge them alike.
fn fingerprint(source: &CallSource, replayed: &ReplayedCall) -> u64 {
    let FinishedCall { call, outcome, writers, failed_guards, answered: _ } = replayed.finished;
    let result = outcome.as_ref().map(|outcome| match outcome {
        Outcome::Ran { approval, .. } => (outcome.name(), Some(*approval)),
        _ => (outcome.name(), None),
    });
    let place = (Arc::as_ptr(source.machine), &replayed.context, replayed.is_selected);
    FixedState::default().hash_one((
        call.lasting_key(),
        place,
        result,
        writers.len(),
        failed_guards.len(),
        Vec::from_iter(source.watched.iter().map(|rule| &rule.text)),
    ))
}

impl<C: CallConsumer> ScanSink for EveryCall<C> {
    fn needs(&self) -> Needs {
        let (scripts, result_times) = (C::FOLLOWS_SCRIPTS, C::TIMES_RESULTS);
        Needs {
            calls: true,
            only_watched: C::ONLY_WATCHES,
            scripts,
            result_times,
            takes_stored: C::TAKES_STORED,
            skips_denials: C::SKIPS_DENIALS,
            ..Needs::default()
        }
    }

    fn watches(&self, call: &CallHead) -> bool {
        self.consumer.watches(call)
    }

    fn take_calls(&mut self, file: &FileEnv, calls: &[FinishedCall]) {
        let (name, origin) = (ArcStr::from(file.name), file.origin());
        let source = CallSource {
            file: &name,
            origin: origin.as_ref(),
            machine: file.machine(),
            watched: file.watched(),
            omits_hooks: file.started_in.get().is_some(),
            agent_type: &|| file.agent_type().cloned(),
        };
        let replayed = calls.iter().map(|finished| ReplayedCall {
            finished,
            context: finished.context(source.machine),
            is_selected: self.selection.allows_sent(&finished.call, origin.as_deref()),
        });
        let mut replayed = replayed.collect();
        self.drop_copies(&source, &mut replayed);
        self.consumer.take(&source, &replayed);
    }

    fn fork(&self) -> EveryCall<C> {
        EveryCall {
            consumer: self.consumer.fork(),
            selection: self.selection.clone(),
            first_files: self.first_files.clone(),
        }
    }

    fn join(&mut self, other: EveryCall<C>) {
        self.consumer.join(other.consumer);
    }
}
