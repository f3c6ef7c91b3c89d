//! The calls of a subagent that has a file of its own.

use std::sync::Arc;

use arcstr::ArcStr;

use super::turn::{HORIZON, Later};
use crate::source::transcript::{Demand, Outcome, Sink, ToolCall, Wants};
use crate::tool::ToolKind;

/// A call that started a subagent.
#[derive(Clone)]
pub(crate) struct Delegation {
    pub call: Arc<ToolCall>,
    /// Its result names the subagent. Where that is missing, the subagent's notes name the call.
    pub agent_id: Option<ArcStr>,
}

/// A list of delegations, which learns each subagent's id from the call's result.
#[derive(Clone, Default)]
pub(crate) struct Delegations(pub Vec<Delegation>);

impl Delegations {
    pub(crate) fn call(&mut self, call: &Arc<ToolCall>) {
        if call.tool.kind == ToolKind::Agent {
            self.0.push(Delegation { call: call.clone(), agent_id: None });
        }
    }

    pub(crate) fn outcome(&mut self, call: &ToolCall, outcome: &Outcome) {
        if let Outcome::Ran { subagent: Some(agent_id), .. } = outcome
            && let Some(delegation) = self.0.iter_mut().rfind(|it| it.call.id == call.id)
        {
            delegation.agent_id = Some(agent_id.clone());
        }
    }
}

#[derive(Default)]
pub(crate) struct SubagentCalls {
    pub calls: Vec<Later>,
    pub delegations: Delegations,
}

impl Sink for SubagentCalls {
    fn wants(&self) -> Wants {
        if self.calls.len() < HORIZON { Demand::Calls } else { Demand::Denials }.into()
    }

    fn call(&mut self, call: &Arc<ToolCall>) {
        if self.calls.len() < HORIZON {
            self.delegations.call(call);
        }
    }

    fn outcome(&mut self, call: &Arc<ToolCall>, outcome: &Outcome) {
        if self.calls.len() < HORIZON {
            self.delegations.outcome(call, outcome);
            self.calls.extend(Later::new(call, outcome, Some(call.clone())));
        }
    }
}
