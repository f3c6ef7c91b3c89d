//! A record for each call, stopped or not.
//!
//! The `CallLister` makes a record of each copy of a call as it is read, on that file's core. It
//! sets the `flags` that the call shows by itself, and puts the masked subject aside in `subjects`.
//! Once every input has ended, the copy that tells most is kept, and joined with the denials.
//!
//! Say `rm a` is refused, and `unlink a` runs next. Only the denial knows that the second call got
//! round the first, and it is complete only when its file is. So the join sets `workaround`.

mod flags;
mod guard_files;
mod record;
mod subjects;

use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;
use rayon::prelude::*;

use super::replay::{CallConsumer, CallSource, FinishedCall, ReplayedCall};
use super::simulate::OutcomeKind;
use super::slip::RanCall;
use crate::denial::{Aftermath, Blocker, Denial};
use crate::permission::{CallWords, Context, Request, concerns_tool};
use crate::redact::Secrets;
use crate::settings::rule::Rule;
use crate::settings::{Machine, Policy};
use crate::source::transcript::{Outcome, Output};
pub(crate) use flags::Flag;
use flags::FlagEvidence;
use guard_files::GuardFiles;
pub(crate) use guard_files::scripts_of;
use record::CallPlace;
pub(crate) use record::{CallRecord, Decider, OpenedCall};
pub(crate) use subjects::Subjects;

/// Which of the selected calls get a record. An empty list allows any.
#[derive(Default)]
pub(crate) struct CallQuery {
    pub like: Vec<Rule>,
    pub flags: Vec<Flag>,
    pub outcomes: Vec<OutcomeKind>,
    pub blockers: Vec<Blocker>,
    pub aftermaths: Vec<Aftermath>,
    /// Only the calls whose id ends with this, each with its `OpenedCall`.
    pub id_tail: Option<String>,
    /// The records are to be shown so. A gate only counts them, and needs no subjects.
    pub shown_with: Option<Secrets>,
}

impl CallQuery {
    /// `denial` is the one that stopped the call.
    fn allows_but_for_flags(&self, call: &CallRecord, denial: Option<&Denial>) -> bool {
        is_any_of(&self.outcomes, [call.outcome])
            && is_any_of(&self.blockers, denial.map(|denial| denial.blocker))
            && is_any_of(&self.aftermaths, denial.and_then(|denial| denial.aftermath))
    }

    /// Whether the client's matcher, or else the comparison, finds one of the rules in the call.
    fn is_like(&self, policy: &Policy, context: &Context, finished: &FinishedCall) -> bool {
        let (call, nothing) = (&finished.call, Output::default());
        let output = match &finished.outcome {
            Some(Outcome::Ran { output, .. }) => output,
            _ => &nothing,
        };
        let ran = RanCall::of(policy, context, call, &finished.writers, output);
        let is_hit = |rule| {
            concerns_tool(rule, call.tool, &call.name)
                && CallWords::new(policy, context, call.call()).may_meet(rule)
                && Request::new(policy, context, call.call()).hit(rule, None).is_some()
        };
        self.like.iter().any(|rule| {
            is_hit(rule) || ran.as_ref().is_some_and(|ran| ran.like(None, rule).is_some())
        })
    }
}

fn is_any_of<T: PartialEq>(wanted: &[T], values: impl IntoIterator<Item = T>) -> bool {
    wanted.is_empty() || values.into_iter().any(|value| wanted.contains(&value))
}

pub(crate) struct CallLister<'a> {
    query: &'a CallQuery,
    /// All forks share it.
    subjects: Arc<Subjects>,
    /// The key is the address of the policy, which the value keeps alive.
    guards: HashMap<usize, Arc<GuardFiles>>,
    copies: Vec<CallRecord>,
}

pub(crate) struct CallList {
    /// In order of time, with those that have none last.
    pub calls: Vec<CallRecord>,
    pub subjects: Arc<Subjects>,
    /// For each flag, how many calls ran that may have it unseen.
    pub unshown: HashMap<Flag, usize>,
    /// How many calls lack `slipped` only because they are older than the rule's file.
    pub earlier_slips: usize,
}

impl<'a> CallLister<'a> {
    pub(crate) fn new(query: &'a CallQuery) -> CallLister<'a> {
        let (subjects, guards, copies) = Default::default();
        CallLister { query, subjects, guards, copies }
    }

    fn guards(&mut self, machine: &Machine, project: &str) -> Arc<GuardFiles> {
        let policy = machine.policy(project);
        let entry = self.guards.entry(Arc::as_ptr(&policy).addr());
        entry.or_insert_with(|| Arc::new(GuardFiles::of(policy, machine))).clone()
    }

    /// `denials` are all that the scan found, selected or not.
    pub(crate) fn finish<'d>(self, denials: impl Iterator<Item = &'d Denial>) -> CallList {
        let mut calls = self.copies;
        calls.par_sort_unstable_by(|one, other| one.standing().cmp(&other.standing()));
        calls.dedup_by_key(|call| call.key);

        let (mut stopped, mut got_round) = (HashMap::default(), HashMap::default());
        // A denial that only another channel knows has the call's id, and no key.
        let mut by_id = HashMap::default();
        for denial in denials {
            by_id.insert(&denial.id, denial);
            stopped.extend(denial.detail.call_key.map(|key| (key, denial)));
            got_round.extend(denial.detail.workaround_key.map(|key| (key, denial)));
        }
        let (mut unshown, mut earlier_slips) = (HashMap::default(), 0);
        calls.retain_mut(|call| {
            let denial = stopped.get(&call.key).or_else(|| by_id.get(&call.id)).copied();
            call.join(denial, got_round.get(&call.key).copied());
            if !self.query.allows_but_for_flags(call, denial) {
                return false;
            }
            call.unshown_flags().for_each(|flag| *unshown.entry(flag).or_default() += 1);
            earlier_slips += usize::from(call.is_earlier_slip && call.outcome.ran());
            is_any_of(&self.query.flags, call.flags.iter().copied())
        });
        calls.par_sort_unstable_by(|one, other| one.order().cmp(&other.order()));
        CallList { calls, subjects: self.subjects, unshown, earlier_slips }
    }
}

impl CallConsumer for CallLister<'_> {
    const FOLLOWS_SCRIPTS: bool = true;
    const TIMES_RESULTS: bool = true;

    fn take(&mut self, source: &CallSource, calls: &[ReplayedCall]) {
        let query = self.query;
        let (first, mut subjects) = (self.copies.len(), Vec::<Option<ArcStr>>::new());
        for alike in calls.chunk_by(CallPlace::is_shared) {
            let guards = self.guards(source.machine, &alike[0].context.project);
            let secrets = query.shown_with.unwrap_or_default();
            let place = Arc::new(CallPlace::of(source, &alike[0], &guards.policy, secrets));
            for ReplayedCall { finished, context, .. } in alike.iter().filter(|it| it.is_selected) {
                let mut record = CallRecord::of(finished, place.clone());
                let is_named = query.id_tail.as_deref().map(|tail| record.id.ends_with(tail));
                if is_named == Some(false)
                    || !query.like.is_empty() && !query.is_like(&guards.policy, context, finished)
                {
                    continue;
                }
                let evidence = FlagEvidence::of(finished, context, &guards);
                record.flags = evidence.flags(finished);
                record.is_earlier_slip = evidence.is_earlier_slip;
                record.opened = is_named.map(|_| {
                    let (finished, machine) = ((*finished).clone(), source.machine.clone());
                    Box::new(OpenedCall { finished, context: context.clone(), machine, evidence })
                });
                subjects.push(query.shown_with.and_then(|how| finished.call.shown_subject(how)));
                self.copies.push(record);
            }
        }
        for (record, range) in self.copies[first..].iter_mut().zip(self.subjects.put(&subjects)) {
            record.subject = range;
        }
    }

    fn fork(&self) -> Self {
        CallLister { subjects: self.subjects.clone(), ..CallLister::new(self.query) }
    }

    fn join(&mut self, mut other: Self) {
        self.copies.append(&mut other.copies);
    }
}
