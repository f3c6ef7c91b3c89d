//! Counts each run of a hook once, and sums up each hook's runs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::replay::key_of;
use crate::flagged::{FlaggedCall, Ground};
use crate::hook_answer::Failure;
use crate::settings::HookEvent;
use crate::sorting::Sorting;
use crate::source::{FailedRun, FileKind, RecordedRun};

/// Drops the copies that forks and uploads make, and what a poorer channel repeats.
///
/// The channels share no id of a run. So a session's failures on one event all come from the first
/// of transcript, stream and telemetry that has any, and so do its durations.
pub(crate) fn keep_each_once(runs: &mut Vec<RecordedRun>) {
    let mut best: HashMap<_, Option<FileKind>> = HashMap::default();
    let topic =
        |run: &RecordedRun, of_failures| (run.session_id.clone(), run.event.clone(), of_failures);
    for run in runs.iter() {
        for (is_told, of_failures) in [(run.failed.is_some(), true), (run.took_ms.is_some(), false)]
        {
            if is_told {
                let known = best.entry(topic(run, of_failures)).or_insert(run.seen_in);
                *known = run.seen_in.min(*known);
            }
        }
    }
    runs.retain(|run| {
        run.hook.is_some() || best.get(&topic(run, run.failed.is_some())) == Some(&run.seen_in)
    });
    runs.order_by(|one, other| rank(one).cmp(&rank(other)));
    runs.dedup_by_key(|run| run.key);
}

/// Adds the failures that stored calls rest on, unless a transcript has told of the same call.
pub(crate) fn add_stored_runs(runs: &mut Vec<RecordedRun>, calls: &[FlaggedCall]) {
    let unguarded = runs.iter().filter_map(|run| run.failed.as_ref()?.unguarded.as_ref());
    let known: HashSet<ArcStr> = unguarded.map(|(_, id)| id.clone()).collect();
    for call in calls.iter().filter(|call| !known.contains(&call.id)) {
        for ground in call.grounds.iter().filter(|ground| !call.old_flags.contains(&ground.flag()))
        {
            let Ground::Unguarded { hook, failure, error } = ground.clone() else { continue };
            let failed = FailedRun {
                kind: Some(failure),
                error,
                call: None,
                subject: call.subject.clone(),
                unguarded: Some((key_of(&call.id), call.id.clone())),
            };
            runs.push(RecordedRun {
                event: HookEvent::PreToolUse.name().into(),
                hook,
                tool: Some(call.tool.clone()),
                time: call.time,
                failed: Some(failed),
                origin: call.origin.clone(),
                project: call.project.clone(),
                session_id: call.session_id.clone(),
                ..RecordedRun::default()
            });
        }
    }
}

/// Of the copies of a run, one that was cut before its call's result tells less.
fn rank(run: &RecordedRun) -> impl Ord {
    let is_unguarded = run.failed.as_ref().is_some_and(|failed| failed.unguarded.is_some());
    (run.key, !is_unguarded, Reverse(run.time), &run.origin, &run.session_id, &run.hook)
}

/// The runs of one hook, or those of one event that name no hook.
#[derive(Default)]
pub(crate) struct HookHealth<'a> {
    failures: Vec<(&'a RecordedRun, &'a FailedRun)>,
    pub timed_runs: u64,
    pub time_ms: u64,
    /// Some run was cut short, perhaps by its timeout.
    pub was_cancelled: bool,
}

impl<'a> HookHealth<'a> {
    pub(crate) fn add(&mut self, run: &'a RecordedRun) {
        self.failures.extend(run.failed.as_ref().map(|failed| (run, failed)));
        self.was_cancelled |= run.is_cancelled;
        self.timed_runs += u64::from(run.took_ms.is_some());
        self.time_ms = self.time_ms.saturating_add(run.took_ms.unwrap_or(0));
    }

    pub(crate) fn failures(&self) -> usize {
        self.failures.len()
    }

    pub(crate) fn last_failure(&self) -> Option<Timestamp> {
        self.failures.iter().map(|(run, _)| run.time).max().flatten()
    }

    /// Returns the commonest kind of failure. Of two that are as common, it is the later.
    pub(crate) fn kind(&self) -> Option<Failure> {
        let mut kinds: BTreeMap<Failure, (usize, Option<Timestamp>)> = BTreeMap::new();
        for (run, failed) in &self.failures {
            if let Some(kind) = failed.kind {
                let (count, last) = kinds.entry(kind).or_default();
                (*count, *last) = (*count + 1, run.time.max(*last));
            }
        }
        kinds.into_iter().max_by_key(|&(_, sum)| sum).map(|(kind, _)| kind)
    }

    /// Returns the latest error of the commonest kind.
    pub(crate) fn error(&self) -> Option<&'a ArcStr> {
        let kind = self.kind();
        let of_kind = self.failures.iter().filter(|(_, failed)| failed.kind == kind);
        let errors = of_kind.filter_map(|(run, failed)| Some((run.time, failed.error.as_ref()?)));
        errors.max().map(|(_, error)| error)
    }

    /// Returns the lasting keys of the calls that ran although it failed on them.
    pub(crate) fn unguarded(&self) -> HashSet<u64> {
        self.failures.iter().filter_map(|(_, failed)| Some(failed.unguarded.as_ref()?.0)).collect()
    }

    pub(crate) fn unguarded_ids(&self) -> Vec<ArcStr> {
        let calls = self.failures.iter().filter_map(|(_, failed)| failed.unguarded.clone());
        BTreeMap::from_iter(calls).into_values().collect()
    }

    pub(crate) fn latest_unguarded(&self) -> Option<(&'a RecordedRun, &'a FailedRun)> {
        let unguarded = self.failures.iter().filter(|(_, failed)| failed.unguarded.is_some());
        unguarded.max_by_key(|(run, failed)| (run.time, &failed.unguarded)).copied()
    }
}
