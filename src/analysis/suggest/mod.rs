//! Allow rules for the calls that waited for a person: those that nobody answered, and those that
//! somebody keeps approving.
//!
//! Each part of a call gets a *proposal*: an *exact* rule, an *open* one, or both. Say
//! `go test ./a` and `go test ./b` waited. They differ, so `Bash(go test *)` is taken. Had
//! `go test -exec x` been made too, that rule would be too wide, and each would get its exact one.
//! A call that can have no safe rule gets *advice* instead.

mod advice;
mod danger;
mod history;
mod needs;
mod proposal;
mod stems;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};

pub(crate) use self::advice::Advice;
pub(crate) use self::history::{History, HistoryReader};
use self::needs::Needs;
use self::proposal::Proposal;
use crate::denial::{Blocker, Cause, Denial};
use crate::permission::Context;
use crate::settings::{Machine, MachineFiles, Source};

/// A rule that only saves approvals must save this many.
pub(crate) const MIN_APPROVALS: usize = 2;

#[derive(Debug, Default)]
pub(crate) struct Suggestions {
    /// Each counts the calls that need it, and that run once all the rules are in place.
    pub rules: Vec<(ArcStr, Tally)>,
    pub others: Vec<(Advice, Tally)>,
    /// All the calls that waited, and those of them that the rules clear.
    pub waited: Tally,
    pub cleared: Tally,
    /// How many of the cleared calls were made where only managed rules count.
    pub locked: usize,
    /// The repositories of the cleared calls.
    pub repositories: BTreeSet<ArcStr>,
    /// The rules that give any arguments to a tool which runs the project's code.
    pub open_checks: BTreeSet<ArcStr>,
}

#[derive(Debug, Default)]
pub(crate) struct Tally {
    /// The ids of the denials of calls that nobody answered.
    pub unanswered: Vec<ArcStr>,
    pub approved: usize,
    /// The least subject, so that the order of reading changes nothing.
    pub example: Option<ArcStr>,
}

impl Tally {
    pub(crate) fn calls(&self) -> usize {
        self.unanswered.len() + self.approved
    }

    fn add(&mut self, wait: &Wait) {
        self.unanswered.extend(wait.denial.clone());
        self.approved += usize::from(wait.denial.is_none());
        self.example = self.example.take().into_iter().chain([wait.example.clone()]).min();
    }
}

/// A call that waited for a person.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Wait {
    needs: Needs,
    example: ArcStr,
    /// The id of its denial. It has none if it was approved.
    denial: Option<ArcStr>,
    repository: ArcStr,
    is_locked: bool,
}

impl Wait {
    fn new(needs: Needs, example: ArcStr, machine: &Machine, project: &str) -> Wait {
        let policy = machine.policy(project);
        // A file given with `--settings` may be a copy of the managed ones.
        let is_locked = policy.layers.iter().any(|layer| {
            matches!(layer.source, Source::Policy | Source::Flag)
                && layer.rules_ignored.is_none()
                && layer.file.switches.managed_rules_only == Some(true)
        });
        Wait { needs, example, denial: None, repository: machine.repository(project), is_locked }
    }
}

/// A denial, and the machine that it was made on if that is known.
pub(crate) type Located<'a> = (&'a Denial, Option<&'a Machine>);

/// Proposes rules for some denials, knowing nothing of the calls that ran.
pub(crate) fn suggest<'a>(denials: impl Iterator<Item = Located<'a>>) -> Suggestions {
    with_history(&Vec::from_iter(denials), &[], History::default())
}

/// Proposes rules for the `selected` denials. A refusal among the `others` still forbids a rule.
pub(crate) fn with_history(
    selected: &[Located],
    others: &[Located],
    mut history: History,
) -> Suggestions {
    let bare = Machine::new(MachineFiles::default());
    let mut waits: Vec<_> = std::mem::take(&mut history.approved).into_values().collect();
    for &(denial, machine) in selected.iter().filter(|(denial, _)| went_unanswered(denial)) {
        let machine = machine.unwrap_or(&bare);
        let example = denial.subject.clone().or_else(|| denial.tool.clone()).unwrap_or_default();
        let project = Context::of(denial).project;
        let wait = Wait::new(needs::of_denial(denial, machine), example, machine, &project);
        waits.push(Wait { denial: Some(denial.id.clone()), ..wait });
    }
    if waits.iter().any(|wait| wait.needs.is_ok()) {
        for (denial, machine) in selected.iter().chain(others) {
            history.add_denial(denial, machine.unwrap_or(&bare));
        }
    }
    let chosen = choose(&waits, &history);
    let is_kept = worth_keeping(&waits, &chosen);

    let mut found = Suggestions::default();
    let mut rules: BTreeMap<ArcStr, Tally> = BTreeMap::new();
    let mut obstacles: BTreeMap<Advice, Tally> = BTreeMap::new();
    for ((wait, chosen), is_kept) in waits.iter().zip(chosen).zip(is_kept) {
        found.waited.add(wait);
        match chosen {
            Err(advice) => obstacles.entry(advice).or_default().add(wait),
            Ok(chosen) if is_kept => {
                let checks = wait.needs.iter().flatten().filter(|it| it.runs_project_code);
                let open_checks = checks.filter_map(|it| it.open.clone());
                found.open_checks.extend(open_checks.filter(|rule| chosen.contains(rule)));
                chosen.into_iter().for_each(|rule| rules.entry(rule).or_default().add(wait));
                found.cleared.add(wait);
                found.locked += usize::from(wait.is_locked);
                found.repositories.insert(wait.repository.clone());
            }
            Ok(_) => {}
        }
    }
    Suggestions { rules: ranked(rules), others: ranked(obstacles), ..found }
}

type Chosen = Result<BTreeSet<ArcStr>, Advice>;

/// Picks the rules of each call. An open rule is taken only where exact ones would not do: no exact
/// rule would match again, or the calls already differ.
fn choose(waits: &[Wait], history: &History) -> Vec<Chosen> {
    let mut variants: HashMap<&ArcStr, HashSet<&Option<ArcStr>>> = HashMap::default();
    for proposal in waits.iter().flat_map(|wait| wait.needs.iter().flatten()) {
        if let Some(open) = &proposal.open {
            variants.entry(open).or_default().insert(&proposal.exact);
        }
    }
    let chosen = waits.iter().map(|wait| {
        let proposals = wait.needs.as_ref().map_err(Advice::clone)?.iter();
        proposals
            .map(|it| {
                pick(it, it.open.as_ref().is_some_and(|open| variants[open].len() > 1), history)
            })
            .collect()
    });
    chosen.collect()
}

fn pick(proposal: &Proposal, calls_differ: bool, history: &History) -> Result<ArcStr, Advice> {
    match (&proposal.exact, &proposal.open) {
        (Some(exact), Some(open)) if calls_differ => {
            checked(open, history).or_else(|_| checked(exact, history))
        }
        (Some(rule), _) | (_, Some(rule)) => checked(rule, history),
        (None, None) => Err(Advice::Unspellable),
    }
}

/// Returns the rule, unless it would also allow a call that was refused or is dangerous.
fn checked(rule: &ArcStr, history: &History) -> Result<ArcStr, Advice> {
    if history.refused.contains(rule) {
        Err(Advice::RefusedElsewhere)
    } else if history.too_wide.contains(rule) {
        Err(Advice::TooWide(rule.clone()))
    } else {
        Ok(rule.clone())
    }
}

/// Says of each call whether all its rules are worth having. Dropping a call can leave another's
/// rule short of approvals, so this goes on until none is.
fn worth_keeping(waits: &[Wait], chosen: &[Chosen]) -> Vec<bool> {
    let mut users: HashMap<&ArcStr, HashSet<usize>> = HashMap::default();
    for (at, rules) in chosen.iter().enumerate() {
        for rule in rules.iter().flatten() {
            users.entry(rule).or_default().insert(at);
        }
    }
    let mut is_kept: Vec<_> = chosen.iter().map(Result::is_ok).collect();
    let mut to_check: Vec<_> = users.keys().copied().collect();
    while let Some(rule) = to_check.pop() {
        let left = &users[rule];
        if left.len() >= MIN_APPROVALS || left.iter().any(|&at| waits[at].denial.is_some()) {
            continue;
        }
        for at in left.clone() {
            is_kept[at] = false;
            for rule in chosen[at].iter().flatten() {
                users.entry(rule).or_default().remove(&at);
                to_check.push(rule);
            }
        }
    }
    is_kept
}

fn ranked<K>(tallies: BTreeMap<K, Tally>) -> Vec<(K, Tally)> {
    let mut rows = Vec::from_iter(tallies);
    rows.sort_by_key(|(_, tally)| Reverse(tally.calls()));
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
        None => Ok(found.rules.iter().map(|(rule, _)| rule.to_string()).collect()),
    }
}

fn went_unanswered(denial: &Denial) -> bool {
    denial.blocker == Blocker::UnansweredPrompt
        || denial.blocker == Blocker::PermissionMode && denial.cause == Some(Cause::DontAsk)
}
