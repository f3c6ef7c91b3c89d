//! Which rules make the list.
//!
//! First each part of each call *picks* one rule from its proposal. Then the list is filled, each
//! time with the rules that clear the most further calls for their number. A call is cleared only
//! by all of its rules.
//!
//! Say `a` waited 5 times, `b && c` 8 times, and `d` 3 times. `a` clears 5 calls with one rule, so
//! it is taken first. `b` and `c` clear 4 each, and are taken together before `d`.
//!
//! In a history of many sessions, a rule is *of one session* if it serves only that session's
//! inferred approvals. It may never be needed again, so it gets only the room that others leave.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};

use super::advice::Advice;
use super::grant::Grant;
use super::history::History;
use super::in_force::InForce;
use super::proposal::{Proposal, for_any_folder};
use super::wait::{Answer, Wait};
use crate::sorting::Sorting;

/// Nobody reviews a longer list.
pub(crate) const MAX_RULES: usize = 15;
/// A rule that only saves approvals must save this many.
pub(crate) const MIN_APPROVALS: usize = 2;
/// So many approvals outweigh one No.
const APPROVALS_PER_NO: usize = 10;
/// Among fewer sessions, it says little that only one of them needed a rule.
const MANY_SESSIONS: usize = 5;

/// Only the most picked rules are candidates, and each has a bit in this.
type RuleSet = u128;
/// The rules of one call, or why it gets none.
type Picked = Result<Vec<ArcStr>, Advice>;

pub(super) struct Choice {
    pub rules: Vec<ArcStr>,
    /// It has an item for each wait.
    pub picked: Vec<Picked>,
    pub of_one_session: HashSet<ArcStr>,
}

/// A list that lets the agent both write code and run it grants any code. The commands then win,
/// because a mode can accept edits, while only a rule can clear a command.
pub(super) fn choose(waits: &[Wait], history: &History, in_force: &InForce) -> Choice {
    let (uses, vetted) = (uses(waits), HashMap::default());
    let mut chooser = Chooser { waits, history, in_force, uses, vetted, runner: None };
    if !chooser.uses.keys().any(|rule| edits_code(rule)) {
        return chooser.choose(|_| true);
    }
    chooser.runner = in_force.running_rule.clone().or_else(|| {
        let commands = chooser.choose(|rule| !edits_code(rule));
        let runners = commands.rules.into_iter().filter(|rule| runs_files(rule));
        runners.min_by_key(|rule| Grant::of_text(rule) == Grant::UnknownProgram)
    });
    if chooser.runner.is_some() {
        return chooser.choose(|_| true);
    }
    let mut choice = chooser.choose(|rule| !runs_files(rule));
    for picked in &mut choice.picked {
        if let Ok(rules) = picked
            && rules.iter().any(|rule| edits_code(rule))
            && let Some(runner) = rules.iter().find(|rule| runs_files(rule))
        {
            *picked = Err(Advice::EditsWhatRuns(runner.clone()));
        }
    }
    choice
}

fn edits_code(rule: &str) -> bool {
    Grant::of_text(rule) == Grant::EditCode
}

fn runs_files(rule: &str) -> bool {
    Grant::of_text(rule).runs_files()
}

/// The waits that a rule could serve.
#[derive(Default)]
struct Use<'a> {
    approved: usize,
    /// The next narrower rule of each.
    narrower: HashSet<Option<&'a ArcStr>>,
}

fn uses(waits: &[Wait]) -> HashMap<&ArcStr, Use<'_>> {
    let mut uses: HashMap<&ArcStr, Use> = HashMap::default();
    for wait in waits {
        let proposals = wait.call.needs.iter().flatten();
        for proposal in proposals.filter(|proposal| proposal.danger.is_none()) {
            let mut rules = proposal.rules().peekable();
            while let Some(rule) = rules.next() {
                let found = uses.entry(rule).or_default();
                found.approved += usize::from(!matches!(wait.answer, Answer::Nobody(_)));
                found.narrower.insert(rules.peek().copied());
            }
        }
    }
    uses
}

struct Chooser<'a> {
    waits: &'a [Wait],
    history: &'a History,
    in_force: &'a InForce<'a>,
    uses: HashMap<&'a ArcStr, Use<'a>>,
    /// What the rules in force have against a rule. Only candidates are asked about.
    vetted: HashMap<ArcStr, Option<Advice>>,
    /// A rule that runs the project's files, in force or in the list.
    runner: Option<ArcStr>,
}

impl<'a> Chooser<'a> {
    fn choose(&mut self, is_wanted: fn(&str) -> bool) -> Choice {
        let mut picked = self.pick_all();
        // An open rule that fails gives way to exact ones, which get the second round.
        for _ in 0..2 {
            if self.vet(most_picked(&picked)) {
                break;
            }
            picked = self.pick_all();
        }
        let mut candidates = most_picked(&picked);
        candidates.retain(|rule| self.vetted.contains_key(rule) && is_wanted(rule));
        let of_one_session = of_one_session(self.waits, &picked);
        let last = (0..candidates.len()).filter(|&at| of_one_session.contains(&candidates[at]));
        let list = fill(&demands(self.waits, &picked, &candidates), last.map(|at| 1 << at).sum());
        let rules = list.into_iter().map(|at| candidates[at].clone()).collect();
        Choice { rules, picked, of_one_session }
    }

    /// Returns whether all the rules passed.
    fn vet(&mut self, rules: Vec<ArcStr>) -> bool {
        let mut have_passed = true;
        for rule in rules {
            let objection = self.vetted.entry(rule);
            have_passed &= objection.or_insert_with_key(|r| self.in_force.objection(r)).is_none();
        }
        have_passed
    }

    fn pick_all(&self) -> Vec<Picked> {
        let proposals = self.waits.iter().flat_map(|wait| wait.call.needs.iter().flatten());
        let mut own: HashMap<&Proposal, Result<&ArcStr, Advice>> = HashMap::default();
        for proposal in proposals {
            own.entry(proposal).or_insert_with(|| self.pick(proposal));
        }
        // A rule that another covers gives way to that one.
        let taken: HashSet<&ArcStr> = own.values().flatten().copied().collect();
        for (proposal, rule) in &mut own {
            let by_name = proposal.exact.as_deref().and_then(for_any_folder);
            let mut wider = proposal.open.iter().chain(&by_name);
            if let Some(&wider) = wider.find_map(|wider| taken.get(wider)) {
                *rule = Ok(wider);
            }
        }
        let picked = self.waits.iter().map(|wait| {
            let proposals = wait.call.needs.as_ref().map_err(Advice::clone)?.iter();
            let rules = proposals.map(|proposal| own[proposal].clone().cloned());
            let mut rules: Vec<_> = rules.collect::<Result<_, _>>()?;
            rules.sort();
            rules.dedup();
            Ok(rules)
        });
        picked.collect()
    }

    /// An open rule is picked only where a narrower one would not do: there is none, or the calls
    /// already differ.
    fn pick(&self, proposal: &'a Proposal) -> Result<&'a ArcStr, Advice> {
        if let Some(danger) = &proposal.danger {
            return Err(danger.clone());
        }
        let narrowest = proposal.rules().last().ok_or(Advice::Unspellable)?;
        let mut shared = proposal.open.iter().filter(|rule| self.uses[rule].narrower.len() > 1);
        if let Some(open) = shared.find(|rule| self.objection(rule, true).is_none()) {
            return Ok(open);
        }
        match (self.objection(narrowest, proposal.exact.is_none()), proposal.open.last()) {
            (None, _) => Ok(narrowest),
            // A No to the only spelling so far is still one No to the open rule.
            (Some(Advice::RefusedElsewhere), Some(open))
                if self.uses[open].approved >= MIN_APPROVALS
                    && self.objection(open, true).is_none() =>
            {
                Ok(open)
            }
            (Some(advice), _) => Err(advice),
        }
    }

    fn objection(&self, rule: &ArcStr, is_open: bool) -> Option<Advice> {
        // People say No to change course, so one says little of a whole kind of call.
        let tolerated = usize::from(is_open) + self.uses[rule].approved / APPROVALS_PER_NO;
        if self.history.refused.contains(rule) || self.history.rejections(rule) > tolerated {
            Some(Advice::RefusedElsewhere)
        } else if self.history.too_wide.contains(rule) {
            Some(Advice::TooWide(rule.clone()))
        } else if let Some(runner) = self.runner.as_ref().filter(|_| edits_code(rule)) {
            Some(Advice::EditsWhatRuns(runner.clone()))
        } else {
            self.vetted.get(rule)?.clone()
        }
    }
}

fn most_picked(picked: &[Picked]) -> Vec<ArcStr> {
    let mut counts: HashMap<&ArcStr, usize> = HashMap::default();
    for rule in picked.iter().flatten().flatten() {
        *counts.entry(rule).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.order_by_key(|&(rule, count)| (Reverse(count), rule));
    counts.into_iter().take(RuleSet::BITS as usize).map(|(rule, _)| rule.clone()).collect()
}

fn of_one_session(waits: &[Wait], picked: &[Picked]) -> HashSet<ArcStr> {
    let sessions: HashSet<_> = waits.iter().flat_map(|wait| &wait.session).collect();
    if sessions.len() < MANY_SESSIONS {
        return HashSet::default();
    }
    let mut only: HashMap<&ArcStr, Option<&ArcStr>> = HashMap::default();
    for (wait, rules) in waits.iter().zip(picked) {
        let session = wait.session.as_ref().filter(|_| wait.answer == Answer::Inferred);
        for rule in rules.iter().flatten() {
            only.entry(rule).or_insert(session).take_if(|known| Some(*known) != session);
        }
    }
    only.into_iter().filter_map(|(rule, session)| session.map(|_| rule.clone())).collect()
}

/// The calls that need the same rules.
#[derive(Default, Clone, Copy)]
struct Demand {
    calls: usize,
    has_unanswered: bool,
}

impl Demand {
    fn with(self, other: Demand) -> Demand {
        let has_unanswered = self.has_unanswered || other.has_unanswered;
        Demand { calls: self.calls + other.calls, has_unanswered }
    }
}

type Demands = BTreeMap<RuleSet, Demand>;

fn add(demands: &mut Demands, rules: RuleSet, more: Demand) {
    let demand = demands.entry(rules).or_default();
    *demand = demand.with(more);
}

fn demands(waits: &[Wait], picked: &[Picked], candidates: &[ArcStr]) -> Demands {
    let bits: HashMap<&ArcStr, RuleSet> =
        candidates.iter().enumerate().map(|(at, rule)| (rule, 1 << at)).collect();
    let mut demands = Demands::new();
    for (wait, rules) in waits.iter().zip(picked) {
        if let Ok(rules) = rules
            && let Some(rules) = rules.iter().map(|rule| bits.get(rule)).sum()
        {
            let has_unanswered = matches!(wait.answer, Answer::Nobody(_));
            add(&mut demands, rules, Demand { calls: 1, has_unanswered });
        }
    }
    demands
}

fn members(rules: RuleSet) -> impl Iterator<Item = usize> {
    (0..RuleSet::BITS as usize).filter(move |at| rules >> at & 1 == 1)
}

/// Returns the places among the candidates of the rules that make the list. Those of `last` are
/// taken only when no others are left.
fn fill(demands: &Demands, last: RuleSet) -> Vec<usize> {
    let (mut list, mut taken) = (Vec::new(), 0);
    loop {
        let mut lacking = Demands::new();
        for (rules, &demand) in demands.iter().filter(|(rules, _)| *rules & !taken != 0) {
            add(&mut lacking, rules & !taken, demand);
        }
        let room = MAX_RULES - list.len();
        let fitting = lacking.keys().filter(|rules| rules.count_ones() as usize <= room);
        let gains = fitting.filter_map(|&rules| Some((gain(&lacking, rules)?, rules)));
        let best = gains.min_by(|(gain, rules), (other_gain, others)| {
            (rules & last != 0).cmp(&(others & last != 0)).then(other_gain.total_cmp(gain))
        });
        let Some((_, rules)) = best else { return list };
        list.extend(members(rules));
        taken |= rules;
    }
}

/// Returns how many calls these rules clear for each rule, unless one of them saves too few.
fn gain(lacking: &Demands, rules: RuleSet) -> Option<f64> {
    let together = lacking[&rules];
    let mut calls = together.calls;
    for rule in members(rules).map(|at| 1 << at) {
        let alone = lacking.get(&rule).copied().filter(|_| rule != rules).unwrap_or_default();
        let saved = together.with(alone);
        if saved.calls < MIN_APPROVALS && !saved.has_unanswered {
            return None;
        }
        calls += alone.calls;
    }
    Some(calls as f64 / f64::from(rules.count_ones()))
}
