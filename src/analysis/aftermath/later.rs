//! The calls that follow a denial: the agent's own, and those of the subagents that it starts.

use std::sync::{Arc, LazyLock};

use arcstr::ArcStr;

use crate::settings::Machine;
use crate::source::transcript::{Demand, Outcome, Output, Sink, ToolCall, Wants};
use crate::tool::ToolKind;

/// The judge sees this many calls of each subagent.
pub(super) const MAX_SUBAGENT_CALLS: usize = 500;

/// What the files around a conversation know.
pub(crate) trait NearbyFiles: Sync {
    fn machine(&self) -> &Machine;

    /// The type of the subagent whose transcript it is, by its notes.
    fn agent_type(&self) -> Option<&ArcStr> {
        None
    }

    /// The calls of the subagent that a call started, if it has a file of its own.
    fn subagent(&self, delegation: &Delegation) -> Option<Arc<SubagentCalls>>;
}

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

    /// What it printed. A call that was denied printed nothing.
    pub(super) fn output(&self) -> &Output {
        static NOTHING: LazyLock<Output> = LazyLock::new(Output::default);
        match &self.outcome {
            Outcome::Ran { output, .. } => output,
            _ => &NOTHING,
        }
    }

    /// The denied agent's own call: this one, or the one that started the subagent.
    pub(super) fn own_call(&self) -> &ToolCall {
        self.delegated_by.as_ref().unwrap_or(&self.call)
    }
}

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
            && let Some(delegation) = self.0.iter_mut().rfind(|known| known.call.id == call.id)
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
        if self.calls.len() < MAX_SUBAGENT_CALLS { Demand::Calls } else { Demand::Denials }.into()
    }

    fn call(&mut self, call: &Arc<ToolCall>) {
        if self.calls.len() < MAX_SUBAGENT_CALLS {
            self.delegations.call(call);
        }
    }

    fn outcome(&mut self, call: &Arc<ToolCall>, outcome: &Outcome) {
        if self.calls.len() < MAX_SUBAGENT_CALLS {
            self.delegations.outcome(call, outcome);
            self.calls.extend(Later::new(call, outcome, Some(call.clone())));
        }
    }
}
