//! What the agent did after a denial.
//!
//! A *turn* runs until a person next speaks. `turn` gathers the calls that follow a denial in its
//! turn, and `judge` says whether one of them got round it. `repeats` looks for the very same call
//! in the rest of the file.

mod judge;
mod repeats;
mod subagent;
mod turn;

use rayon::prelude::*;

use super::Evidence;
use super::denials::PendingDenial;
use crate::denial::{Aftermath, LaterCall, Route};
use crate::source::transcript::ToolCall;
pub(crate) use judge::{is_same_command, refused_part, route_of_layers};
pub(crate) use repeats::Repeats;
pub(crate) use subagent::{Delegation, SubagentCalls};
use turn::Turn;
pub(crate) use turn::Turns;

impl PendingDenial {
    /// Records an aftermath, unless one that goes further is known.
    pub(crate) fn followed_by(
        &mut self,
        aftermath: Aftermath,
        how: Option<Route>,
        shown_by: &ToolCall,
    ) {
        let denial = &mut self.denial;
        let adds_route =
            denial.aftermath == Some(aftermath) && how.is_some() && denial.aftermath_how.is_none();
        if adds_route || denial.aftermath.is_none_or(|known| aftermath < known) {
            (denial.aftermath, denial.aftermath_how) = (Some(aftermath), how);
            denial.aftermath_subject = shown_by.call().subject();
            denial.detail.aftermath_call = Some(shown_by.id.clone());
            if aftermath == Aftermath::Workaround {
                self.keep_evidence(shown_by);
            }
        }
    }

    /// Findings and the ledger keep both calls, however far apart they are. Surroundings also
    /// make the masker mask them.
    fn keep_evidence(&mut self, later: &ToolCall) {
        let around = self.denial.detail.surroundings.get_or_insert_default();
        around.called = self.call.as_ref().and_then(|call| call.time);
        if around.later_call(&later.id).is_none() {
            around.later_calls.push(LaterCall {
                id: later.id.clone(),
                time: later.time,
                tool: later.name.clone(),
                subject: self.denial.aftermath_subject.clone(),
                outcome: "ran",
                was_approved: false,
            });
        }
    }
}

pub(crate) fn judge_turns(turns: &[Turn], denials: &mut [PendingDenial], evidence: &dyn Evidence) {
    let judged = |turn: &Turn| {
        let later = turn.later_calls(evidence);
        let (indices, refused): (Vec<_>, Vec<_>) =
            turn.refused(denials, &later, evidence.machine()).unzip();
        let findings = indices.into_iter().zip(judge::judge(&refused, &later));
        let with_call = |(index, finding): (usize, Option<judge::Finding>)| {
            finding.map(|it| (index, it.aftermath, it.how, later[it.shown_by].call.clone()))
        };
        findings.filter_map(with_call).collect::<Vec<_>>()
    };
    let findings: Vec<_> = turns.par_iter().with_min_len(8).flat_map_iter(judged).collect();
    for (index, aftermath, how, call) in findings {
        denials[index].followed_by(aftermath, how, &call);
    }
}
