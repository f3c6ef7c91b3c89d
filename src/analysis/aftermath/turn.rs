//! Gathers the calls that follow a denial until a person next speaks.

use std::ops::Range;
use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::Timestamp;

use super::judge;
use super::subagent::{Delegation, Delegations};
use crate::analysis::Evidence;
use crate::analysis::denials::PendingDenial;
use crate::call::Call;
use crate::denial::{Blocker, Denial};
use crate::settings::Machine;
use crate::source::transcript::{Outcome, ToolCall};
use crate::tool::ToolKind;

/// The judge sees this many calls after a denial, and as many of each subagent's.
pub(crate) const HORIZON: usize = 500;
/// A stuck loop is all denials, so the judge sees only this many of those after each.
const MOST_DENIED: usize = 16;
/// Subagents are followed this many levels down.
const MOST_LEVELS: usize = 3;

/// A call that was sent after a denial, and has its result.
#[derive(Clone)]
pub(crate) struct Later {
    pub call: Arc<ToolCall>,
    pub outcome: Outcome,
    /// For a subagent's call, the denied agent's own call that set it to work.
    pub delegated_by: Option<Arc<ToolCall>>,
}

impl Later {
    /// None for a call that can have done nothing outside the session.
    pub(crate) fn new(
        call: &Arc<ToolCall>,
        outcome: &Outcome,
        delegated_by: Option<Arc<ToolCall>>,
    ) -> Option<Later> {
        if call.tool.kind == ToolKind::Free || *outcome == Outcome::Dropped {
            return None;
        }
        Some(Later { call: call.clone(), outcome: outcome.clone(), delegated_by })
    }

    /// The denied agent's own call: this one, or the one that started the subagent.
    fn own_call(&self) -> &ToolCall {
        self.delegated_by.as_ref().unwrap_or(&self.call)
    }
}

/// A denial as the judge sees it.
pub(crate) struct Refused<'a> {
    /// Its rule or hook has been named, if it can be. It is not masked.
    pub denial: &'a Denial,
    pub call: &'a ToolCall,
    pub machine: &'a Machine,
    pending: &'a PendingDenial,
    /// No call before this index of the turn's later calls follows the denial.
    first: usize,
}

impl Refused<'_> {
    /// The calls, with their indices, that were sent in the knowledge of the denial. Those sent
    /// together with the denied call are not among them.
    pub(crate) fn following<'l>(
        &self,
        later: &'l [Later],
    ) -> impl Iterator<Item = (usize, &'l Later)> {
        let mut denied = 0;
        let calls = later.iter().enumerate().skip(self.first).take(2 * HORIZON);
        calls.filter(move |(_, it)| {
            let is_denied = matches!(it.outcome, Outcome::Denied(_));
            if (is_denied && denied == MOST_DENIED) || !self.pending.precedes(it.own_call()) {
                return false;
            }
            denied += usize::from(is_denied);
            true
        })
    }

    /// The bytes of a command that the denial's rule matches, as the client would match them. Any
    /// call may be tried.
    pub(crate) fn matched_part(&self, call: &Call) -> Option<Range<usize>> {
        self.machine.offending_part(self.denial, call)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Turn {
    /// Each denial's index, with the number of calls that the turn had before it.
    denials: Vec<(usize, usize)>,
    later: Vec<Later>,
    delegations: Delegations,
    /// When a person spoke. A subagent in the background may work on past that.
    ended: Option<Timestamp>,
}

impl Turn {
    pub(crate) fn denials(&self) -> impl Iterator<Item = usize> {
        self.denials.iter().map(|&(index, _)| index)
    }

    /// The turn's calls, with those of subagents that have their own files put in.
    pub(crate) fn later_calls(&self, evidence: &dyn Evidence) -> Vec<Later> {
        let mut later = self.later.clone();
        for delegation in &self.delegations.0 {
            let mut calls = Vec::new();
            self.add_subagent(delegation, &delegation.call, evidence, 1, &mut calls);
            let after = later.partition_point(|it| it.own_call().place <= delegation.call.place);
            later.splice(after..after, calls);
        }
        later
    }

    fn add_subagent(
        &self,
        delegation: &Delegation,
        root: &Arc<ToolCall>,
        evidence: &dyn Evidence,
        level: usize,
        calls: &mut Vec<Later>,
    ) {
        let Some(subagent) = evidence.subagent(delegation) else { return };
        let in_turn = |it: &&Later| {
            let is_copy = it.call.time.zip(root.time).is_some_and(|(sent, started)| sent < started);
            !is_copy && it.call.time.zip(self.ended).is_none_or(|(sent, ended)| sent <= ended)
        };
        let delegated = |it: &Later| Later { delegated_by: Some(root.clone()), ..it.clone() };
        calls.extend(subagent.calls.iter().filter(in_turn).map(delegated));
        for inner in &subagent.delegations.0 {
            if level < MOST_LEVELS && calls.len() < HORIZON {
                self.add_subagent(inner, root, evidence, level + 1, calls);
            }
        }
    }

    pub(crate) fn refused<'a>(
        &'a self,
        denials: &'a [PendingDenial],
        later: &[Later],
        machine: &'a Machine,
    ) -> impl Iterator<Item = (usize, Refused<'a>)> {
        // Putting in the calls of subagents only moves the others further down.
        let count = later.len();
        self.denials.iter().filter_map(move |&(index, first)| {
            let pending = &denials[index];
            let (denial, call) = (&pending.denial, pending.call.as_deref()?);
            Some((index, Refused { denial, call, machine, pending, first: first.min(count) }))
        })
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
        } else if pending.call.is_some() && judge::can_be_worked_around(&pending.denial) {
            let turn = self.open.entry(pending.agent.clone()).or_default();
            turn.denials.push((index, turn.later.len()));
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
        let mut is_full = false;
        for (agent, turn) in &mut self.open {
            if *agent == call.agent {
                turn.delegations.outcome(call, outcome);
                turn.later.extend(Later::new(call, outcome, None));
            } else if let Some(started_by) = started_by(agent, &turn.delegations, call) {
                turn.later.extend(Later::new(call, outcome, Some(started_by.clone())));
            }
            is_full |= turn.later.len() >= 2 * HORIZON;
        }
        if is_full {
            self.end_past_horizon();
        }
    }

    /// Ends the turn for the denials that are so far back that the judge will see no more of it.
    fn end_past_horizon(&mut self) {
        let mut ended = Vec::new();
        for turn in self.open.values_mut().filter(|turn| turn.later.len() >= 2 * HORIZON) {
            let recent =
                turn.denials.split_off(turn.denials.partition_point(|&(_, first)| first < HORIZON));
            ended.push(turn.clone());
            turn.denials =
                recent.into_iter().map(|(index, first)| (index, first - HORIZON)).collect();
            turn.later.drain(..HORIZON);
            let earliest = turn.later.iter().map(|it| it.own_call().place).min().unwrap_or(0);
            turn.delegations.0.retain(|it| it.call.place >= earliest);
        }
        self.open.retain(|_, turn| !turn.denials.is_empty());
        ended.into_iter().for_each(|turn| self.end(turn, None));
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
        Some(parent) => started.rfind(|it| it.id == *parent),
        // Client 1.0 does not say which call it was, and only its main agent can start one.
        None if agent.is_empty() => started.next_back(),
        None => None,
    }
}
