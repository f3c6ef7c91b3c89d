//! The sink that finds the denials of one transcript or stream, and what followed each.

use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;
use rayon::prelude::*;

use super::aftermath::{self, NearbyFiles, Repeats, Turns};
use super::denials::{Denials, PendingDenial};
use super::surroundings::SurroundingsGatherer;
use crate::denial::{Aftermath, Basis, Blocker, Cause, Denial, Route};
use crate::source::transcript::{
    CallHead, Demand, EarlierFailure, Notice, Outcome, Refusal, RefusalSource, Sink, ToolCall,
    Wants,
};

/// Ended turns are judged once they hold this many calls.
const CALLS_HELD: usize = 4096;

pub(crate) struct ConversationAnalysis {
    denials: Denials,
    repeats: Repeats,
    turns: Turns,
    surroundings: SurroundingsGatherer,
    /// The denials with surroundings after which the agent has said nothing yet.
    awaiting_words: Vec<usize>,
}

impl ConversationAnalysis {
    /// The surroundings are gathered of the denials whose id ends with `id_tail`.
    pub(crate) fn new(id_tail: Option<ArcStr>) -> ConversationAnalysis {
        ConversationAnalysis {
            denials: Denials::default(),
            repeats: Repeats::default(),
            turns: Turns::default(),
            surroundings: SurroundingsGatherer::new(id_tail),
            awaiting_words: Vec::new(),
        }
    }

    /// Judges the ended turns if they hold many calls, which bounds a large file's memory.
    pub(crate) fn judge_if_full(&mut self, nearby: &dyn NearbyFiles) {
        if self.turns.calls_in_ended() >= CALLS_HELD {
            self.judge_ended_turns(nearby);
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.denials.list.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.denials.list.is_empty()
    }

    pub(crate) fn finish(
        mut self,
        nearby: &dyn NearbyFiles,
    ) -> impl Iterator<Item = Denial> + use<> {
        self.turns.end_all(None);
        self.judge_ended_turns(nearby);
        attribute(&mut self.denials.list, nearby);
        let all = self.denials.list.par_iter_mut().with_min_len(64);
        all.filter(|pending| !pending.judged).for_each(|pending| {
            aftermath::find_refused_part(&mut pending.denial, nearby.machine());
        });
        self.denials.finish().filter(|denial| !is_missing_tool(denial))
    }

    /// What was refused depends on the rule or hook, so that is named first.
    fn judge_ended_turns(&mut self, nearby: &dyn NearbyFiles) {
        let (turns, denials) = (self.turns.take_ended(), &mut self.denials.list);
        let indices: Vec<usize> = turns.iter().flat_map(|turn| turn.denials()).collect();
        if let Some((&first, &last)) = indices.iter().min().zip(indices.iter().max()) {
            attribute(&mut denials[first..=last], nearby);
            aftermath::judge_turns(&turns, denials, nearby);
        }
    }
}

/// A tool that no rule removed may never have existed, and then nobody refused its call.
fn is_missing_tool(denial: &Denial) -> bool {
    (denial.blocker, denial.cause) == (Blocker::Unknown, Some(Cause::ToolRemoved))
}

fn attribute(denials: &mut [PendingDenial], nearby: &dyn NearbyFiles) {
    let (machine, agent_type) = (nearby.machine(), nearby.agent_type());
    denials.par_iter_mut().with_min_len(64).for_each(|pending| {
        if !std::mem::replace(&mut pending.attributed, true) {
            // Only that agent's own hooks can have run.
            if pending.denial.agent_type.is_none() {
                pending.denial.agent_type = agent_type.cloned();
            }
            let call = pending.denial.detail.call.clone();
            machine.attribute(&mut pending.denial, call.as_deref());
        }
    });
}

impl Sink for ConversationAnalysis {
    fn wants(&self) -> Wants {
        let wants_calls = self.repeats.wants_next_call()
            || self.turns.is_open()
            || self.surroundings.wants_calls();
        Wants {
            demand: if wants_calls { Demand::Calls } else { Demand::Denials },
            prompts: wants_calls || self.surroundings.wants_prompts(),
            rows: !self.awaiting_words.is_empty() || self.denials.awaits_notice(),
            is_watching: self.repeats.is_watching(),
            result_times: false,
            hook_runs: false,
        }
    }

    fn watches(&self, call: &CallHead) -> bool {
        self.repeats.watches(call)
    }

    fn call(&mut self, call: &Arc<ToolCall>) {
        self.denials.call_sent(call);
        self.repeats.call(&mut self.denials.list, call);
        self.turns.call(call);
        self.surroundings.call(&mut self.denials.list, call);
    }

    fn outcome(&mut self, call: &Arc<ToolCall>, outcome: &Outcome) {
        let call = call.as_sent();
        if !matches!(outcome, Outcome::Denied(_)) {
            self.denials.call_not_denied(call);
        }
        self.repeats.outcome(&mut self.denials.list, call, outcome);
        self.turns.outcome(call, outcome);
        self.surroundings.outcome(&mut self.denials.list, call, outcome);
    }

    fn refusal(&mut self, refusal: Refusal) {
        let shows_calls = refusal.source == RefusalSource::Row;
        let Some(index) = self.denials.add(refusal) else { return };
        self.surroundings.denied(&mut self.denials.list[index], index);
        if shows_calls {
            self.repeats.denied(&mut self.denials.list, index);
            self.turns.denied(&self.denials.list[index], index);
        }
        if self.denials.list[index].denial.detail.surroundings.is_some() {
            self.awaiting_words.push(index);
        }
    }

    /// A command that failed in the sandbox and then ran outside it was refused by the sandbox.
    fn left_sandbox(&mut self, call: &ToolCall, outcome: &Outcome, failures: Vec<EarlierFailure>) {
        for EarlierFailure { mut trace, prompted_since } in failures {
            let is_same = trace.call.as_ref().is_some_and(|failed| {
                failed.tool.is_shell()
                    && !failed.leaves_sandbox()
                    && aftermath::is_same_command(failed, call)
            });
            if !is_same || self.denials.has(&trace.denial.id) {
                continue;
            }
            (trace.denial.blocker, trace.denial.basis) = (Blocker::Sandbox, Basis::Shape);
            let Some(index) = self.denials.add(trace) else { continue };
            let pending = &mut self.denials.list[index];
            if prompted_since || outcome.was_approved() {
                pending.followed_by(Aftermath::LaterAllowed, None, call);
            } else {
                pending.followed_by(Aftermath::Workaround, Some(Route::Unsandboxed), call);
            }
            self.surroundings.denied(pending, index);
        }
    }

    fn prompt(&mut self, agent: &str, text: &str, time: Option<Timestamp>) {
        self.denials.prompted();
        self.awaiting_words.clear();
        self.turns.prompt(agent, time);
        self.surroundings.prompt(&mut self.denials.list, agent, text);
    }

    fn words(&mut self, agent: &str, text: &str) {
        self.awaiting_words.retain(|&index| {
            let pending = &mut self.denials.list[index];
            let is_answer = pending.agent == agent && !text.trim().is_empty();
            if is_answer && let Some(surroundings) = &mut pending.denial.detail.surroundings {
                surroundings.next_words = Some(text.trim().into());
                surroundings.spoke_late = !surroundings.later_calls.is_empty();
            }
            !is_answer
        });
    }

    fn notice(&mut self, notice: Notice) {
        self.denials.notice(notice);
        if matches!(notice, Notice::TurnEnded) {
            self.turns.end_all(None);
        }
    }
}
