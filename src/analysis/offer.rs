//! Chooses the deny rule to offer, by replaying each candidate over the calls that ran.
//!
//! A *hole* is a way past a guard that some call took. Of the calls that a candidate would newly
//! stop, those that take the hole are *alike*, and the rest are *others*. The *offer* is the
//! candidate with the fewest others, then the most alike, then the widest.
//!
//! Say `git -C api push` slipped past `Bash(git push *)`, and `git stash push` ran too. That is an
//! other for `Bash(git * push*)`, so `Bash(git -C * push*)` is offered.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::replay::{CallConsumer, CallSource, ReplayedCall};
use super::simulate::{CallRow, CallSite, Verdicts};
use super::slip::{Hole, RanCall};
use crate::json::Any;
use crate::permission::{CallWords, LineWords, Reason, Request, concerns_tool, decide};
use crate::redact::Secrets;
use crate::settings::rule::{List, Rule};
use crate::settings::{Changes, Policy};
use crate::source::transcript::{CallHead, Outcome, ToolCall};
use crate::tool::{Dialect, Tool};

/// This many others are kept as examples.
const EXAMPLES: usize = 2;

/// A call that a candidate would stop needlessly. It is not masked.
#[derive(Clone)]
pub(crate) struct OtherCall {
    pub call: Arc<ToolCall>,
    /// The part of a command line that the candidate matches.
    pub span: Range<usize>,
}

/// What one candidate would newly stop. Calls are told by their lasting keys.
#[derive(Clone, Default)]
pub(crate) struct Trial {
    pub alike: HashSet<u64>,
    pub others: HashSet<u64>,
    /// The latest of the others.
    pub examples: BTreeMap<(Option<Timestamp>, u64), OtherCall>,
}

impl Trial {
    fn join(&mut self, other: Trial) {
        self.alike.extend(other.alike);
        self.others.extend(other.others);
        self.examples.extend(other.examples);
        self.keep_latest_examples();
    }

    fn keep_latest_examples(&mut self) {
        while self.examples.len() > EXAMPLES {
            self.examples.pop_first();
        }
    }
}

pub(crate) struct Offer {
    pub rule: String,
    /// It is missing if there was no history to replay.
    pub trial: Option<Trial>,
}

/// The offer for each hole that has a candidate.
#[derive(Default)]
pub(crate) struct Offers {
    pub by_hole: BTreeMap<Hole, Offer>,
    /// Says what of the history could not be replayed, and why.
    pub caveat: Option<String>,
    /// The calls that the offered rules would stop, by their keys, if they are to be listed.
    pub calls: HashMap<u64, CallRow>,
}

impl Offers {
    pub(crate) fn rule_for(&self, hole: &Hole) -> Option<&str> {
        self.by_hole.get(hole).map(|offer| offer.rule.as_str())
    }
}

/// A candidate, and the rule and subject of its hole. Holes that agree in these share a trial.
type TrialKey<'a> = (&'a str, Option<&'a ArcStr>, Option<&'a ArcStr>);

fn trial_key<'a>(hole: &'a Hole, candidate: &'a str) -> TrialKey<'a> {
    (candidate, hole.rule.as_ref(), hole.subject.as_ref())
}

pub(crate) struct Trials<'a> {
    holes: &'a [Hole],
    /// The candidates come on top of these.
    changes: &'a Changes,
    candidates: Arc<BTreeMap<TrialKey<'a>, Rule>>,
    /// The key is the address of the policy on disk, which the value keeps alive.
    changed_policies: HashMap<usize, (Policy, Arc<Policy>)>,
    trials: HashMap<TrialKey<'a>, Trial>,
    /// The calls that a candidate would stop are to be listed, and masked so.
    listed_with: Option<Secrets>,
    calls: HashMap<u64, CallRow>,
}

impl<'a> Trials<'a> {
    pub(crate) fn new(
        holes: &'a [Hole],
        changes: &'a Changes,
        listed_with: Option<Secrets>,
    ) -> Trials<'a> {
        let keys =
            holes.iter().flat_map(|hole| hole.candidates.iter().map(|rule| trial_key(hole, rule)));
        let candidates = keys.map(|key| (key, Rule::parse(key.0, List::Deny, None))).collect();
        let (changed_policies, trials, calls) = Default::default();
        let candidates = Arc::new(candidates);
        Trials { holes, changes, candidates, changed_policies, trials, listed_with, calls }
    }

    pub(crate) fn finish(mut self, has_history: bool, caveat: Option<String>) -> Offers {
        let holes = self.holes.iter();
        let offers = holes.filter_map(|hole| Some((hole.clone(), self.offer(hole, has_history)?)));
        let by_hole = BTreeMap::from_iter(offers);
        let trials = by_hole.values().flat_map(|offer| &offer.trial);
        let keys = trials.flat_map(|trial| trial.alike.iter().chain(&trial.others));
        let calls = keys.filter_map(|key| self.calls.remove_entry(key)).collect();
        Offers { by_hole, caveat, calls }
    }

    /// Without a history, the narrowest candidate is the one that can stop the least.
    fn offer(&self, hole: &Hole, has_history: bool) -> Option<Offer> {
        if !has_history {
            return Some(Offer { rule: hole.candidates.last()?.clone(), trial: None });
        }
        let untried = Trial::default();
        let tried = hole.candidates.iter();
        let (rule, trial) = tried
            .map(|rule| (rule, self.trials.get(&trial_key(hole, rule)).unwrap_or(&untried)))
            .min_by_key(|(_, trial)| (trial.others.len(), Reverse(trial.alike.len())))?;
        Some(Offer { rule: rule.clone(), trial: Some(trial.clone()) })
    }

    fn replay(&mut self, source: &CallSource, replayed: &ReplayedCall) {
        let ReplayedCall { finished, context, .. } = replayed;
        let (sent, Some(Outcome::Ran { output, .. })) = (&finished.call, &finished.outcome) else {
            return;
        };
        let candidates = self.candidates.iter();
        let mut concerned =
            candidates.filter(|(_, rule)| concerns_tool(rule, sent.tool, &sent.name)).peekable();
        if concerned.peek().is_none() {
            return;
        }
        let (on_disk, call) = (source.machine.policy(&context.project), sent.call());
        let policy = self.changed_policies.entry(Arc::as_ptr(&on_disk).addr());
        let (policy, on_disk) =
            &*policy.or_insert_with(|| (on_disk.changed(self.changes), on_disk));
        let words = CallWords::new(policy, context, call);
        let request = Request::new(policy, context, call);
        let possible = concerned.filter(|(_, rule)| words.may_meet(rule));
        let hits: Vec<_> =
            possible.filter_map(|(key, rule)| Some((*key, request.hit(rule, None)?))).collect();
        let after = (!hits.is_empty()).then(|| decide(policy, context, call));
        let Some(after) = after.filter(|after| after.reason != Reason::DenyRule) else { return };
        if let Some(secrets) = self.listed_with {
            let site = Arc::new(CallSite::of(source, replayed, on_disk));
            let verdicts = Verdicts::of(&decide(on_disk, context, call), &after);
            keep_one_copy(&mut self.calls, CallRow::of(finished, site, verdicts, secrets));
        }
        let ran = RanCall::new(policy, context, call, output);
        for (key @ (_, rule, subject), span) in hits {
            let is_alike = subject.is_some() && subject == call.subject().as_ref()
                || rule.is_some_and(|text| {
                    match policy.rules(List::Deny).find(|(_, rule)| rule.text == *text) {
                        Some((layer, rule)) => ran.like(Some(layer), rule).is_some(),
                        None => ran.like(None, &Rule::parse(text, List::Deny, None)).is_some(),
                    }
                });
            let (trial, call_key) = (self.trials.entry(key).or_default(), sent.lasting_key());
            if is_alike {
                trial.alike.insert(call_key);
            } else {
                trial.others.insert(call_key);
                trial
                    .examples
                    .insert((sent.time, call_key), OtherCall { call: sent.clone(), span });
                trial.keep_latest_examples();
            }
        }
    }
}

/// Which copy of a call stays does not depend on the order of reading.
fn keep_one_copy(calls: &mut HashMap<u64, CallRow>, copy: CallRow) {
    if calls.get(&copy.key).is_none_or(|kept| (&copy.site, copy.line) < (&kept.site, kept.line)) {
        calls.insert(copy.key, copy);
    }
}

impl CallConsumer for Trials<'_> {
    const SKIPS_DENIALS: bool = true;
    const ONLY_WATCHES: bool = true;

    fn watches(&self, call: &CallHead) -> bool {
        let tool = Tool::named(call.name);
        let rules = self.candidates.values().filter(|rule| concerns_tool(rule, tool, call.name));
        let mut rules = rules.peekable();
        if rules.peek().is_none() || tool.dialect() != Some(Dialect::Bash) {
            return rules.next().is_some();
        }
        let Some(Any::Text(line)) = call.subject() else { return true };
        let words = LineWords::new(&line);
        rules.any(|rule| {
            words.may_meet(rule) || rule.parameter().is_some_and(|key| call.may_have(key))
        })
    }

    /// A rule will hold for every call, so the options select none here.
    fn take(&mut self, source: &CallSource, calls: &[ReplayedCall]) {
        calls.iter().for_each(|call| self.replay(source, call));
    }

    fn fork(&self) -> Self {
        let (changed_policies, trials, calls) = Default::default();
        let candidates = self.candidates.clone();
        Trials { candidates, changed_policies, trials, calls, ..*self }
    }

    fn join(&mut self, other: Self) {
        other.calls.into_values().for_each(|copy| keep_one_copy(&mut self.calls, copy));
        for (key, trial) in other.trials {
            self.trials.entry(key).or_default().join(trial);
        }
    }
}
