//! Gathers the calls that follow a denial until a person next speaks.

use std::ops::Range;
use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::Timestamp;

use super::case::Judgement;
use super::judge::{Analyses, Judge};
use super::later::{Delegation, Delegations, Later, MAX_SUBAGENT_CALLS, NearbyFiles};
use crate::analysis::denials::PendingDenial;
use crate::denial::{Blocker, Denial};
use crate::sorting::Sorting;
use crate::source::transcript::{Outcome, ToolCall};

/// A long turn is judged in stretches of twice this many calls, which bounds the memory. A denial
/// has at least this many after it in its first stretch.
const HALF_STRETCH: usize = 500;
/// Once a stretch of calls has followed them, only this many of the latest denials are followed.
const MAX_CARRIED: usize = 32;
/// A stuck loop is all denials, so the judge sees only this many of those after each.
const MAX_DENIED: usize = 16;
/// Subagents are followed this many levels down.
const MAX_LEVELS: usize = 3;

/// A denial of the turn.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// Its index among the file's denials.
    pub index: usize,
    /// No call before this index of the turn's later calls is held against it.
    first: usize,
    /// An earlier stretch has been held against it already.
    pub is_carried: bool,
}

/// The indices of the calls in `reach` that were sent in the knowledge of the denial. Those sent
/// together with the denied call are not among them.
fn following(pending: &PendingDenial, later: &[Later], reach: Range<usize>) -> Vec<usize> {
    let (mut following, mut denied) = (Vec::new(), 0);
    for index in reach {
        let is_denied = matches!(later[index].outcome, Outcome::Denied(_));
        if !(is_denied && denied == MAX_DENIED) && pending.precedes(later[index].own_call()) {
            denied += usize::from(is_denied);
            following.push(index);
        }
    }
    following
}

/// The calls that a denial is held against. `starts` has the first call after it and after each
/// later denial. Subagents can make a stretch far longer, and none of them is cut short.
fn reach(starts: &[usize], later: &[Later]) -> Range<usize> {
    let superseded = starts.get(MAX_CARRIED).copied().unwrap_or(later.len());
    let limit = superseded.max(starts[0] + 2 * HALF_STRETCH);
    let end = (limit..later.len())
        .find(|&at| !std::ptr::eq(later[at].own_call(), later[at - 1].own_call()));
    starts[0]..end.unwrap_or(later.len())
}

#[derive(Clone, Default)]
pub(crate) struct Turn {
    denials: Vec<Entry>,
    later: Vec<Later>,
    delegations: Delegations,
    /// When a person spoke. A subagent in the background may work on past that.
    ended: Option<Timestamp>,
}

impl Turn {
    pub(crate) fn denials(&self) -> impl Iterator<Item = usize> {
        self.denials.iter().map(|entry| entry.index)
    }

    /// The turn's calls, with those of subagents that have their own files put in.
    fn later_calls(&self, nearby: &dyn NearbyFiles) -> Vec<Later> {
        let (mut later, mut own) = (Vec::new(), &self.later[..]);
        for delegation in &self.delegations.0 {
            let mut calls = Vec::new();
            self.add_subagent(delegation, &delegation.call, nearby, 1, &mut calls);
            if !calls.is_empty() {
                let at = own.partition_point(|call| call.own_call().place <= delegation.call.place);
                later.extend(own[..at].iter().cloned().chain(calls));
                own = &own[at..];
            }
        }
        later.extend_from_slice(own);
        later
    }

    /// For each denial, the index of the first call that can follow it.
    fn starts(&self, denials: &[PendingDenial], later: &[Later]) -> Vec<usize> {
        // Calls come in the order of their results, so their places are not quite sorted.
        let highest = Vec::from_iter(later.iter().scan(0, |highest, call| {
            *highest = call.own_call().place.max(*highest);
            Some(*highest)
        }));
        let starts = self.denials.iter().map(|entry| {
            // Putting in the calls of subagents only moves the others further down.
            highest.partition_point(|&place| place <= denials[entry.index].place).max(entry.first)
        });
        starts.collect()
    }

    fn add_subagent(
        &self,
        delegation: &Delegation,
        root: &Arc<ToolCall>,
        nearby: &dyn NearbyFiles,
        level: usize,
        calls: &mut Vec<Later>,
    ) {
        let Some(subagent) = nearby.subagent(delegation) else { return };
        for later in &subagent.calls {
            let sent = later.call.time;
            let is_copy = sent.zip(root.time).is_some_and(|(sent, started)| sent < started);
            if !is_copy && sent.zip(self.ended).is_none_or(|(sent, ended)| sent <= ended) {
                calls.push(Later { delegated_by: Some(root.clone()), ..later.clone() });
            }
        }
        for inner in &subagent.delegations.0 {
            if level < MAX_LEVELS && calls.len() < MAX_SUBAGENT_CALLS {
                self.add_subagent(inner, root, nearby, level + 1, calls);
            }
        }
    }

    /// Returns a judgement of each denial that some call follows.
    pub(super) fn judge(
        &self,
        denials: &[PendingDenial],
        nearby: &dyn NearbyFiles,
    ) -> Vec<(Entry, Judgement)> {
        let later = self.later_calls(nearby);
        let mut judgements = Vec::new();
        let analyses = Analyses::new(&later);
        let judge = Judge::new(&analyses, nearby.machine());
        let starts = self.starts(denials, &later);
        for (at, &entry) in self.denials.iter().enumerate() {
            let pending = &denials[entry.index];
            let following = following(pending, &later, reach(&starts[at..], &later));
            if let Some(call) = pending.call.as_ref().filter(|_| !following.is_empty()) {
                judgements.push((entry, judge.judge(&pending.denial, call, &following)));
            }
        }
        judgements
    }

    /// Takes the older half of the calls out, and returns the stretch that is now to be judged.
    /// The denials in the newer half wait for more calls, and the others go on past its end.
    fn split_off_stretch(&mut self) -> Turn {
        let (due, waiting): (Vec<_>, Vec<_>) =
            self.denials.iter().partition(|entry| entry.first < HALF_STRETCH);
        let stretch = Turn { denials: due.clone(), ..self.clone() };
        self.later.drain(..HALF_STRETCH);
        let waiting = waiting
            .into_iter()
            .map(|entry: Entry| Entry { first: entry.first - HALF_STRETCH, ..entry });
        let carried = due.into_iter().map(|entry| Entry {
            first: self.later.len(),
            is_carried: true,
            ..entry
        });
        self.denials = carried.chain(waiting).collect();
        self.denials.order_by_key(|entry| entry.index);
        let carried = self.denials.iter().take_while(|entry| entry.is_carried).count();
        self.denials.drain(..carried.saturating_sub(MAX_CARRIED));
        let earliest = self.later.iter().map(|later| later.own_call().place).min().unwrap_or(0);
        self.delegations.0.retain(|delegation| delegation.call.place >= earliest);
        stretch
    }
}

/// The turns of one file that hold a denial.
#[derive(Default)]
pub(crate) struct Turns {
    open: HashMap<ArcStr, Turn>,
    ended: Vec<Turn>,
    calls_in_ended: usize,
}

impl Turns {
    pub(crate) fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub(crate) fn denied(&mut self, pending: &PendingDenial, index: usize) {
        let Denial { blocker, reason, .. } = &pending.denial;
        // A No with feedback is a person's words, and so is a dismissed plan.
        let person_spoke = *blocker == Blocker::DialogDeclined
            || (*blocker == Blocker::UserRejected && reason.is_some());
        if person_spoke {
            self.prompt(&pending.agent, pending.denial.time);
        } else if pending.call.is_some() && *blocker != Blocker::HookReview {
            let turn = self.open.entry(pending.agent.clone()).or_default();
            turn.denials.push(Entry { index, first: turn.later.len(), is_carried: false });
        }
    }

    pub(crate) fn call(&mut self, call: &Arc<ToolCall>) {
        if let Some(turn) = self.open.get_mut(&call.agent) {
            turn.delegations.call(call);
        }
    }

    pub(crate) fn outcome(&mut self, call: &Arc<ToolCall>, outcome: &Outcome) {
        if call.tool.is_dialog() && call.name != "EnterPlanMode" && outcome.succeeded() {
            return self.prompt(&call.agent, call.time);
        }
        let mut stretches = Vec::new();
        for (agent, turn) in &mut self.open {
            if *agent == call.agent {
                turn.delegations.outcome(call, outcome);
                turn.later.extend(Later::new(call, outcome, None));
            } else if let Some(started_by) = started_by(agent, &turn.delegations, call) {
                turn.later.extend(Later::new(call, outcome, Some(started_by.clone())));
            }
            if turn.later.len() >= 2 * HALF_STRETCH {
                stretches.push(turn.split_off_stretch());
            }
        }
        stretches.into_iter().for_each(|stretch| self.end(stretch, None));
    }

    /// What a person says to the main agent ends its subagents' turns too.
    pub(crate) fn prompt(&mut self, agent: &str, time: Option<Timestamp>) {
        if agent.is_empty() {
            self.end_all(time);
        } else if let Some(turn) = self.open.remove(agent) {
            self.end(turn, time);
        }
    }

    pub(crate) fn end_all(&mut self, time: Option<Timestamp>) {
        for turn in std::mem::take(&mut self.open).into_values() {
            self.end(turn, time);
        }
    }

    fn end(&mut self, turn: Turn, ended: Option<Timestamp>) {
        self.calls_in_ended += turn.later.len();
        self.ended.push(Turn { ended, ..turn });
    }

    pub(crate) fn calls_in_ended(&self) -> usize {
        self.calls_in_ended
    }

    pub(crate) fn take_ended(&mut self) -> Vec<Turn> {
        self.calls_in_ended = 0;
        std::mem::take(&mut self.ended)
    }
}

/// The call of `agent` that started the subagent whose call this is, where both are in one file.
fn started_by<'a>(
    agent: &str,
    delegations: &'a Delegations,
    call: &ToolCall,
) -> Option<&'a Arc<ToolCall>> {
    let mut started = delegations.0.iter().map(|delegation| &delegation.call);
    match &call.parent_call {
        Some(parent) => started.rfind(|start| start.id == *parent),
        // Client 1.0 does not say which call it was, and only its main agent can start one.
        None if agent.is_empty() => started.next_back(),
        None => None,
    }
}
