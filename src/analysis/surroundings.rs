//! Gathers the prompt before, and the calls after, the denial that `show` asks for.

use arcstr::ArcStr;
use foldhash::HashMap;

use super::denials::PendingDenial;
use crate::denial::LaterCall;
use crate::source::transcript::{Outcome, ToolCall};

const LATER_CALLS: usize = 5;
const NO_RESULT: &str = "no result";
/// A short tail can fit any number of denials. Only the latest go on gathering calls.
const MOST_OPEN: usize = 16;

pub(crate) struct SurroundingsGatherer {
    id_tail: Option<ArcStr>,
    latest_prompts: HashMap<String, ArcStr>,
    /// The denials whose later calls are not all known yet.
    open: Vec<usize>,
}

impl SurroundingsGatherer {
    pub(crate) fn new(id_tail: Option<ArcStr>) -> SurroundingsGatherer {
        SurroundingsGatherer { id_tail, latest_prompts: HashMap::default(), open: Vec::new() }
    }

    pub(crate) fn wants_prompts(&self) -> bool {
        self.id_tail.is_some()
    }

    pub(crate) fn wants_calls(&self) -> bool {
        !self.open.is_empty()
    }

    pub(crate) fn prompt(&mut self, denials: &mut [PendingDenial], agent: &str, text: &str) {
        for &index in &self.open {
            if denials[index].agent == agent
                && let Some(around) = &mut denials[index].denial.detail.surroundings
            {
                around.calls_before_prompt.get_or_insert(around.later_calls.len());
            }
        }
        if self.wants_prompts() {
            self.latest_prompts.insert(agent.into(), text.into());
        }
    }

    pub(crate) fn denied(&mut self, pending: &mut PendingDenial, index: usize) {
        let is_wanted =
            self.id_tail.as_deref().is_some_and(|tail| pending.denial.id.ends_with(tail));
        if is_wanted {
            if self.open.len() == MOST_OPEN {
                self.open.remove(0);
            }
            let around = pending.denial.detail.surroundings.get_or_insert_default();
            around.prompt = self.latest_prompts.get(pending.agent.as_str()).cloned();
            around.called = pending.call.as_ref().and_then(|call| call.time);
            self.open.push(index);
        }
    }

    pub(crate) fn call(&mut self, denials: &mut [PendingDenial], call: &ToolCall) {
        for &index in &self.open {
            if denials[index].agent == call.agent
                && denials[index].precedes(call)
                && let Some(calls) = later_calls(&mut denials[index])
                && calls.len() < LATER_CALLS
                && calls.iter().all(|earlier| earlier.id != call.id)
            {
                let (id, tool, subject) =
                    (call.id.clone(), call.name.clone(), call.call().subject());
                calls.push(LaterCall {
                    id,
                    time: call.time,
                    tool,
                    subject,
                    outcome: NO_RESULT,
                    was_approved: false,
                });
            }
        }
    }

    pub(crate) fn outcome(
        &mut self,
        denials: &mut [PendingDenial],
        call: &ToolCall,
        outcome: &Outcome,
    ) {
        self.open.retain(|&index| {
            let Some(calls) = later_calls(&mut denials[index]) else { return false };
            if let Some(later) = calls.iter_mut().find(|later| later.id == call.id) {
                (later.outcome, later.was_approved) = (outcome.name(), outcome.was_approved());
            }
            calls.len() < LATER_CALLS || calls.iter().any(|later| later.outcome == NO_RESULT)
        });
    }
}

fn later_calls(pending: &mut PendingDenial) -> Option<&mut Vec<LaterCall>> {
    pending.denial.detail.surroundings.as_mut().map(|around| &mut around.later_calls)
}
