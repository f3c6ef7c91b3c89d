//! The narrowest allow rules for calls that nobody was there to approve.

mod advice;
mod proposal;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use arcstr::ArcStr;

use self::advice::{Advice, advice_for, advise, unspellable};
use self::proposal::{Proposal, propose};
use crate::call::Call;
use crate::denial::{Blocker, Cause, Denial, MASK};
use crate::effect::Analysis;
use crate::path::Place;
use crate::permission::rule::List;
use crate::permission::{Context, Reason, decide};
use crate::settings::{Changes, Machine, MachineFiles, Mode};

#[derive(Debug, Default)]
pub struct Suggestions {
    pub rules: Vec<Suggestion>,
    pub others: Vec<Obstacle>,
}

#[derive(Debug, PartialEq)]
pub struct Suggestion {
    pub rule: String,
    /// The calls that need this rule, and run once all the suggested rules are in place.
    pub calls: usize,
    pub example: ArcStr,
}

/// Calls for which no rule is suggested.
#[derive(Debug, PartialEq)]
pub struct Obstacle {
    pub why: &'static str,
    pub remedy: String,
    pub calls: usize,
    pub example: ArcStr,
}

/// Takes all the denials of a scan, since those that were refused outright veto rules.
pub fn suggest<'a>(
    denials: impl Iterator<Item = (&'a Denial, Option<&'a Machine>)>,
) -> Suggestions {
    let bare = Machine::new(MachineFiles::default());
    let (unanswered, others): (Vec<_>, Vec<_>) = denials
        .map(|(denial, machine)| (denial, machine.unwrap_or(&bare)))
        .partition(|(denial, _)| went_unanswered(denial));
    let refusals =
        others.iter().filter(|(denial, _)| !unanswered.is_empty() && was_refused(denial));
    let vetoed = refusals.flat_map(|(denial, machine)| rules_covering(denial, machine)).collect();
    let (mut rules, mut obstacles) = (Tally::default(), Tally::default());
    for (denial, machine) in unanswered {
        match rules_for(denial, machine, &vetoed) {
            Ok(needed) => needed.into_iter().for_each(|rule| rules.add(rule, denial)),
            Err(advice) => obstacles.add(advice, denial),
        }
    }
    Suggestions {
        rules: rules
            .ranked()
            .map(|(rule, (calls, example))| Suggestion { rule, calls, example })
            .collect(),
        others: obstacles
            .ranked()
            .map(|((why, remedy), (calls, example))| Obstacle { why, remedy, calls, example })
            .collect(),
    }
}

/// The rules that would let one call run, or else what would help. It knows nothing of other
/// denials.
pub fn allow_rules_for(denial: &Denial, machine: Option<&Machine>) -> Result<Vec<String>, String> {
    if !went_unanswered(denial) {
        return Err("Allow rules only help where a prompt went unanswered.".to_owned());
    }
    let bare = Machine::new(MachineFiles::default());
    rules_for(denial, machine.unwrap_or(&bare), &BTreeSet::new()).map_err(|(_, remedy)| remedy)
}

pub fn went_unanswered(denial: &Denial) -> bool {
    denial.blocker == Blocker::UnansweredPrompt
        || denial.blocker == Blocker::PermissionMode && denial.cause == Some(Cause::DontAsk)
}

fn was_refused(denial: &Denial) -> bool {
    use Blocker::{AutoModeBlock, DenyRule, Hook, SafetyCheck, UserRejected};
    matches!(denial.blocker, DenyRule | Hook | UserRejected | AutoModeBlock | SafetyCheck)
}

/// The narrowest rule for each part of a call.
fn rules_covering(denial: &Denial, machine: &Machine) -> Vec<String> {
    let rebuilt = || {
        Some(
            Call::from_subject(
                denial.tool.as_ref()?,
                denial.subject.as_deref().unwrap_or_default(),
            )
            .into(),
        )
    };
    let Some(call) = denial.detail.call.clone().or_else(rebuilt) else { return Vec::new() };
    // Whatever the mode, a refused edit must veto the rule for its path.
    let context = Context { mode: Some(Mode::Default), ..Context::of(denial) };
    let policy = machine.policy(&context.project);
    let parts = decide(&policy, &context, &call).parts.into_iter();
    let needing_rules = parts.filter(|part| part.cause <= Reason::AllowRule);
    needing_rules.filter_map(|part| Some(Proposal::exact(&call, &part.need)?.rule())).collect()
}

fn rules_for(
    denial: &Denial,
    machine: &Machine,
    vetoed: &BTreeSet<String>,
) -> Result<Vec<String>, Advice> {
    if let Some(advice) = denial.cause.and_then(advice_for) {
        return Err(advice);
    }
    let Some(call) = denial.detail.call.as_deref() else {
        return Err(advise(
            "call not recorded",
            "What was read does not hold this call; the session's other files may.",
        ));
    };
    let subject = call.subject().unwrap_or_default();
    if subject.contains(MASK) {
        return Err(advise(
            "known only in masked form",
            "Scan the session's transcript instead of an export.",
        ));
    }
    let context = Context::of(denial);
    let policy = machine.policy(&context.project);
    let decision = decide(&policy, &context, call);
    let stop = decision.rule.as_ref().map(|it| it.rule).filter(|rule| rule.list != List::Allow);
    if let Some(rule) = stop.map(|rule| &rule.text).or(denial.rule.as_ref()) {
        return Err((
            "deny or ask rule",
            format!("Remove or narrow {rule}: it wins over any allow rule."),
        ));
    }
    let lacking = || decision.parts.iter().filter(|part| !part.cause.allows());
    let worst = lacking().map(|part| part.cause).min();
    if let Some(advice) = worst.and_then(Reason::as_cause).and_then(advice_for) {
        return Err(advice);
    }
    let analysis = Analysis::of(call, &Place::new(denial.cwd.as_deref(), None));
    let (mut rules, mut changes) = (Vec::new(), Changes::default());
    for part in lacking() {
        let proposal = propose(call, &analysis, part)?;
        let shown =
            |masked: &ArcStr| masked.to_lowercase().contains(&proposal.specifier.to_lowercase());
        if denial.subject.as_ref().is_some_and(|masked| *masked != subject && !shown(masked)) {
            return Err(advise(
                "holds a secret",
                "Pass the secret through the environment, so that no rule has to spell it.",
            ));
        }
        if proposal.is_vetoed(vetoed) {
            return Err(advise(
                "refused elsewhere",
                "A rule, hook, classifier or person refused such a call. Decide by hand.",
            ));
        }
        let rule = proposal.rule();
        changes.add(List::Allow, &rule);
        rules.push(rule);
    }
    if decide(&policy.changed(&changes), &context, call).parts.iter().any(|it| !it.cause.allows()) {
        return Err(unspellable());
    }
    rules.sort();
    rules.dedup();
    match (decision.parts.iter().all(|part| part.cause > Reason::AllowRule), rules.is_empty()) {
        (true, _) => Err(advise(
            "reason unknown",
            "Nothing in this call seems to need a rule. Read the client's message.",
        )),
        (_, true) => Err(advise(
            "allowed by now",
            "Today's settings allow it. Check that the session loads and trusts them.",
        )),
        _ => Ok(rules),
    }
}

/// Counts calls by key, and keeps the smallest subject, so that the order of reading changes
/// nothing.
struct Tally<K>(BTreeMap<K, (usize, ArcStr)>);

impl<K> Default for Tally<K> {
    fn default() -> Tally<K> {
        Tally(BTreeMap::new())
    }
}

impl<K: Ord> Tally<K> {
    fn add(&mut self, key: K, denial: &Denial) {
        let subject = denial.subject.clone().or_else(|| denial.tool.clone()).unwrap_or_default();
        let (calls, example) = self.0.entry(key).or_insert_with(|| (0, subject.clone()));
        *calls += 1;
        if subject < *example {
            *example = subject;
        }
    }

    fn ranked(self) -> impl Iterator<Item = (K, (usize, ArcStr))> {
        let mut rows = Vec::from_iter(self.0);
        rows.sort_by_key(|(_, (calls, _))| std::cmp::Reverse(*calls));
        rows.into_iter()
    }
}
