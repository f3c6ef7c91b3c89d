//! A short list of allow rules for the calls that *waited* for a person: those that nobody
//! answered, and those that somebody approved.
//!
//! Each part of a call gets a *proposal*: an *exact* rule, *open* ones, or both. Say `go test ./a`
//! and `go test ./b` waited. They differ, so `Bash(go test *)` is picked. Had `go test -exec x` been
//! made too, that rule would be too wide, and each would get its exact one. `choice` then takes the
//! few rules that clear the most calls, and `grant` says what each of them allows. A call that
//! should have no rule gets *advice* instead.

mod advice;
mod choice;
mod danger;
mod grant;
mod history;
mod in_force;
mod needs;
mod one_off;
mod proposal;
mod stems;
#[cfg(test)]
mod tests;
mod wait;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use arcstr::ArcStr;

pub(crate) use self::advice::Advice;
use self::choice::Choice;
pub(crate) use self::choice::{MAX_RULES, MIN_APPROVALS};
pub(crate) use self::grant::Grant;
pub(crate) use self::history::{History, HistoryReader};
use self::in_force::InForce;
pub(crate) use self::wait::Tally;
use self::wait::{Answer, JudgedCall, Wait};
use crate::denial::{Blocker, Cause, Denial};
use crate::permission::{Context, decide};
use crate::settings::{Machine, MachineFiles};
use crate::sorting::Sorting;

#[derive(Debug, Default)]
pub(crate) struct Suggestions {
    /// The rule that saves most is first, but those of one session are last.
    pub rules: Vec<Suggestion>,
    pub others: Vec<(Advice, Tally)>,
    /// Each call that waited is cleared, left out of the list, or among the `others`.
    pub waited: Tally,
    pub cleared: Tally,
    pub left_out: Tally,
    /// The repositories of the cleared calls.
    pub repositories: BTreeSet<ArcStr>,
    /// An allow rule in force by which the agent can write code.
    pub editing_rule: Option<ArcStr>,
}

#[derive(Debug)]
pub(crate) struct Suggestion {
    pub rule: ArcStr,
    pub grant: Grant,
    /// The calls that need it, and that run once all the rules are in place.
    pub tally: Tally,
    /// How often a person said No to a call with a part that it allows.
    pub rejected: usize,
}

/// A denial, and the machine that it was made on if that is known.
pub(crate) type Located<'a> = (&'a Denial, Option<&'a Machine>);

/// Proposes rules for some denials, knowing nothing of the calls that ran.
pub(crate) fn suggest<'a>(denials: impl Iterator<Item = Located<'a>>) -> Suggestions {
    with_history(&Vec::from_iter(denials), &[], History::default())
}

/// Proposes rules for the `selected` denials. A refusal among the `others` still counts against one.
pub(crate) fn with_history(
    selected: &[Located],
    others: &[Located],
    mut history: History,
) -> Suggestions {
    let bare = Machine::new(MachineFiles::default());
    let mut waits = Vec::from_iter(std::mem::take(&mut history.approved).into_values());
    for &(denial, machine) in selected.iter().filter(|(denial, _)| went_unanswered(denial)) {
        let (machine, context) = (machine.unwrap_or(&bare), Context::of(denial));
        let policy = machine.policy(&context.project);
        let example = denial.subject.clone().or_else(|| denial.tool.clone()).unwrap_or_default();
        let needs = needs::of_denial(denial, &policy, &context);
        let is_outside = needs == Err(Advice::Asked(Cause::OutsideWorkingDir));
        let outside = denial.detail.call.as_deref().filter(|_| is_outside);
        let decision = outside.map(|call| decide(&policy, &context, call));
        let call = JudgedCall::new(needs, example, decision.as_ref(), machine, &context).into();
        let (answer, session) = (Answer::Nobody(denial.id.clone()), denial.session_id.clone());
        waits.push(Wait { answer, call, session });
        history.add_policy(&policy);
    }
    if waits.iter().any(|wait| wait.call.needs.is_ok()) {
        for (denial, machine) in selected.iter().chain(others) {
            history.add_denial(denial, machine.unwrap_or(&bare));
        }
    }
    let in_force = InForce::of(history.policies.values().map(AsRef::as_ref));
    let found = count(&waits, choice::choose(&waits, &history, &in_force), &history);
    Suggestions { editing_rule: in_force.editing_rule, ..found }
}

fn count(waits: &[Wait], choice: Choice, history: &History) -> Suggestions {
    let mut found = Suggestions::default();
    let mut rules: BTreeMap<ArcStr, Tally> = BTreeMap::new();
    let mut obstacles: BTreeMap<Advice, Tally> = BTreeMap::new();
    for (wait, picked) in waits.iter().zip(choice.picked) {
        found.waited.add(wait);
        match picked {
            Err(advice) => obstacles.entry(advice).or_default().add(wait),
            Ok(picked) if picked.iter().all(|rule| choice.rules.contains(rule)) => {
                picked.into_iter().for_each(|rule| rules.entry(rule).or_default().add(wait));
                found.cleared.add(wait);
                found.repositories.insert(wait.call.repository.clone());
            }
            Ok(_) => found.left_out.add(wait),
        }
    }
    let mut rules = ranked(rules);
    rules.order_by_key(|(rule, _)| choice.of_one_session.contains(rule));
    let rules = rules.into_iter().map(|(rule, tally)| Suggestion {
        grant: Grant::of_text(&rule),
        rejected: history.rejections(&rule),
        rule,
        tally,
    });
    Suggestions { rules: rules.collect(), others: ranked(obstacles), ..found }
}

fn ranked<K>(tallies: BTreeMap<K, Tally>) -> Vec<(K, Tally)> {
    let mut rows = Vec::from_iter(tallies);
    rows.order_by_key(|(_, tally)| Reverse(tally.calls()));
    rows
}

/// Returns the rules that would let one call run, or else what would help. It knows nothing of
/// other calls.
pub(crate) fn allow_rules_for(
    denial: &Denial,
    machine: Option<&Machine>,
) -> Result<Vec<String>, String> {
    if !went_unanswered(denial) {
        return Err("Allow rules only help where a prompt went unanswered.".to_owned());
    }
    let found = suggest([(denial, machine)].into_iter());
    match found.others.first() {
        Some((advice, _)) => Err(advice.remedy()),
        None if found.rules.is_empty() => {
            Err(format!("It needs over {MAX_RULES} rules. Put it in a script, and allow that."))
        }
        None => Ok(found.rules.iter().map(|found| found.rule.to_string()).collect()),
    }
}

fn went_unanswered(denial: &Denial) -> bool {
    denial.blocker == Blocker::UnansweredPrompt
        || denial.blocker == Blocker::PermissionMode && denial.cause == Some(Cause::DontAsk)
}
