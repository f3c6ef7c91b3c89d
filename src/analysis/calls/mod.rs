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
mod stored;
mod subjects;

use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;

use super::replay::{CallConsumer, CallSource, FinishedCall, ReplayedCall};
use super::slip::RanCall;
use crate::call::Call;
use crate::denial::{Aftermath, Blocker, Denial};
use crate::flagged::{Flag, FlaggedCall, Ground, OutcomeKind};
use crate::permission::{CallWords, Context, Request, concerns_tool};
use crate::redact::Secrets;
use crate::settings::rule::Rule;
use crate::settings::{Machine, MachineFiles, Policy};
use crate::sorting::Sorting;
use crate::source::transcript::{Outcome, Output};
use crate::tool::Tool;
use flags::FlagEvidence;
use guard_files::GuardFiles;
pub(crate) use guard_files::scripts_of;
use record::CallPlace;
pub(crate) use record::{CallRecord, OpenedCall};
pub(crate) use stored::second_call;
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

    /// Any call may yet turn out to be a workaround.
    fn may_show(&self, call: &CallRecord) -> bool {
        is_any_of(&self.flags, call.grounds.flags().chain([Flag::Workaround]))
    }

    /// A stored call has only its subject to compare, and the rules that it met on its machine.
    fn is_like_stored(&self, stored: &FlaggedCall, machine: &Machine) -> bool {
        let has_met = stored.grounds.iter().any(|ground| {
            matches!(ground, Ground::Slipped { rule, .. } | Ground::Watched { rule }
                if self.like.iter().any(|like| like.text == *rule))
        });
        let project = stored.project.clone().unwrap_or_default();
        let (policy, context) =
            (machine.policy(&project), Context { project, ..Context::default() });
        let call = Call::from_subject(&stored.tool, stored.subject.as_deref().unwrap_or("{}"));
        let nothing = Output::default();
        let ran = RanCall::new(&policy, &context, &call, &nothing);
        has_met
            || self.like.iter().any(|rule| {
                concerns_tool(rule, Tool::named(&call.tool), &call.tool)
                    && is_hit(rule, &policy, &context, &call)
                    || ran.like(None, rule).is_some()
            })
    }
}

/// Returns the rules that the client's matcher, or else the comparison, finds in the call.
fn like_rules<'r>(
    rules: &'r [Rule],
    policy: &Policy,
    context: &Context,
    finished: &FinishedCall,
) -> Vec<&'r Rule> {
    if rules.is_empty() {
        return Vec::new();
    }
    let (call, nothing) = (&finished.call, Output::default());
    let output = match &finished.outcome {
        Some(Outcome::Ran { output, .. }) => output,
        _ => &nothing,
    };
    let ran = RanCall::of(policy, context, call, &finished.writers, output);
    let like = rules.iter().filter(|rule| {
        concerns_tool(rule, call.tool, &call.name) && is_hit(rule, policy, context, call.call())
            || ran.as_ref().is_some_and(|ran| ran.like(None, rule).is_some())
    });
    like.collect()
}

fn is_hit(rule: &Rule, policy: &Policy, context: &Context, call: &Call) -> bool {
    CallWords::new(policy, context, call).may_meet(rule)
        && Request::new(policy, context, call).hit(rule, None).is_some()
}

/// Keeps the copy of each call that tells most, with the flags of all.
pub(crate) fn keep_best_copies(calls: &mut Vec<CallRecord>) {
    calls.par_order_by(|one, other| one.standing().cmp(&other.standing()));
    calls.dedup_by(|copy, kept| {
        let is_copy = copy.key == kept.key;
        if is_copy {
            kept.grounds.absorb(std::mem::take(&mut copy.grounds));
            // Only a copy that could be shown has its subject.
            if kept.subject.is_empty() {
                kept.subject = copy.subject.clone();
            }
        }
        is_copy
    });
}

fn is_any_of<T: PartialEq>(wanted: &[T], values: impl IntoIterator<Item = T>) -> bool {
    wanted.is_empty() || values.into_iter().any(|value| wanted.contains(&value))
}

pub(crate) struct CallLister<'a> {
    query: &'a CallQuery,
    /// All forks share it.
    pub subjects: Arc<Subjects>,
    /// The key is the address of the policy, which the value keeps alive.
    guards: HashMap<usize, Arc<GuardFiles>>,
    copies: Vec<CallRecord>,
}

pub(crate) struct CallList {
    /// In order of time, with those that have none last.
    pub calls: Vec<CallRecord>,
    pub subjects: Arc<Subjects>,
    /// For each flag, how many calls ran that may have it unseen.
    unshown: HashMap<Flag, usize>,
    /// How many calls lack `slipped` only because they are older than the rule's file.
    pub earlier_slips: usize,
}

impl CallList {
    pub(crate) fn unshown(&self, flag: Flag) -> usize {
        self.unshown.get(&flag).copied().unwrap_or_default()
    }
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

    /// Hands over the records so far, with every copy of a call.
    pub(crate) fn take_records(&mut self) -> impl Iterator<Item = CallRecord> {
        self.copies.drain(..)
    }

    /// Takes the selected calls of findings and ledgers.
    pub(crate) fn take_stored<'c>(&mut self, calls: impl Iterator<Item = &'c FlaggedCall>) {
        let (query, bare) = (self.query, Machine::new(MachineFiles::default()));
        for call in calls {
            if query.id_tail.as_deref().is_none_or(|tail| call.id.ends_with(tail))
                && (query.like.is_empty() || query.is_like_stored(call, &bare))
            {
                let subject = self.subjects.put(std::slice::from_ref(&call.subject)).remove(0);
                self.copies.push(CallRecord { subject, ..CallRecord::of_flagged(call) });
            }
        }
    }

    /// `denials` are all that the scan found, selected or not.
    pub(crate) fn finish<'d>(self, denials: impl Iterator<Item = &'d Denial>) -> CallList {
        let mut calls = self.copies;
        keep_best_copies(&mut calls);

        let (mut stopped, mut got_round) = (HashMap::default(), HashMap::default());
        // A denial that only another channel knows has the call's id, and no key.
        let mut by_id = HashMap::default();
        for denial in denials {
            by_id.insert(&denial.id, denial);
            stopped.extend(denial.detail.call_key.map(|key| (key, denial)));
            if let Some(key) = denial.detail.workaround_key {
                // One call may get round several denials, and is told by the gravest.
                let known: &mut &Denial = got_round.entry(key).or_insert(denial);
                if (denial.severity(), &denial.id) > (known.severity(), &known.id) {
                    *known = denial;
                }
            }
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
            is_any_of(&self.query.flags, call.grounds.flags())
        });
        calls.par_order_by(|one, other| one.order().cmp(&other.order()));
        CallList { calls, subjects: self.subjects, unshown, earlier_slips }
    }
}

impl CallConsumer for CallLister<'_> {
    const FOLLOWS_SCRIPTS: bool = true;
    const TIMES_RESULTS: bool = true;
    const TAKES_STORED: bool = true;

    fn take(&mut self, source: &CallSource, calls: &[ReplayedCall]) {
        let query = self.query;
        let (first, mut subjects) = (self.copies.len(), Vec::<Option<ArcStr>>::new());
        for alike in calls.chunk_by(CallPlace::is_shared) {
            let guards = self.guards(source.machine, &alike[0].context.project);
            let secrets = query.shown_with.unwrap_or_default();
            let place = Arc::new(CallPlace::of(source, &alike[0], &guards.policy, secrets));
            for ReplayedCall { finished, context, .. } in
                alike.iter().filter(|call| call.is_selected)
            {
                let mut record = CallRecord::of(finished, place.clone());
                let is_named = query.id_tail.as_deref().map(|tail| record.id.ends_with(tail));
                if is_named == Some(false)
                    || !query.like.is_empty()
                        && like_rules(&query.like, &guards.policy, context, finished).is_empty()
                {
                    continue;
                }
                let evidence = FlagEvidence::of(finished, context, &guards);
                let mut grounds = evidence.grounds(finished, context, source.machine);
                if record.outcome.ran() {
                    let watched = like_rules(source.watched, &guards.policy, context, finished);
                    grounds.extend(
                        watched.iter().map(|rule| Ground::Watched { rule: rule.text.clone() }),
                    );
                }
                record.grounds = match query.shown_with {
                    Some(how) if !grounds.is_empty() => {
                        how.grounds(grounds.into(), finished.call.call())
                    }
                    _ => grounds.into(),
                };
                record.is_earlier_slip = evidence.is_earlier_slip;
                record.opened = is_named.map(|_| {
                    let (finished, machine) = ((*finished).clone(), source.machine.clone());
                    Box::new(OpenedCall { finished, context: context.clone(), machine, evidence })
                });
                let shown_with = query.shown_with.filter(|_| query.may_show(&record));
                subjects.push(shown_with.and_then(|how| finished.call.shown_subject(how)));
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
