//! What the agent did after a denial.
//!
//! A *turn* runs until a person next speaks. `turn` gathers the calls that follow a denial in its
//! turn, `suspects` finds what was refused, and `case` says whether a later call got round that.
//! `repeats` looks for the very same call in the rest of the file.

mod case;
mod excuse;
mod failure;
mod guard;
mod judge;
mod later;
mod mending;
mod message;
mod repeats;
mod stance;
mod suspects;
mod turn;

use rayon::prelude::*;

use super::denials::PendingDenial;
use crate::denial::{Aftermath, Excuse, ExcusedCall, LaterCall, Route, Surroundings};
use crate::source::transcript::ToolCall;
pub(crate) use judge::is_same_command;
use later::Later;
pub(crate) use later::{Delegation, NearbyFiles, SubagentCalls};
pub(crate) use repeats::Repeats;
pub(crate) use suspects::{attribute, find_refused_part, suspects_of};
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
            denial.detail.aftermath_tool = Some(shown_by.name.clone());
            if aftermath == Aftermath::Workaround {
                denial.detail.workaround_key = Some(shown_by.lasting_key());
                self.keep_both_calls(shown_by);
            }
        }
    }

    /// Findings and the ledger keep both calls, however far apart they are. Surroundings also
    /// make the masker mask them.
    fn keep_both_calls(&mut self, later: &ToolCall) {
        let around = self.denial.detail.surroundings.get_or_insert_default();
        around.called = self.call.as_ref().and_then(|call| call.time);
        keep(around, later, "ran", false);
    }

    /// Only `show` prints an excuse, and only its denial has surroundings.
    fn excuse(&mut self, excuse: Excuse, route: Route, later: &Later) {
        if let Some(around) = &mut self.denial.detail.surroundings
            && around.excused.is_none()
        {
            around.excused = Some(ExcusedCall { excuse, route, id: later.call.id.clone() });
            keep(around, &later.call, later.outcome.name(), later.outcome.was_approved());
        }
    }
}

/// Adds a call to the surroundings, unless it was among the first few, which they have.
fn keep(around: &mut Surroundings, call: &ToolCall, outcome: &'static str, was_approved: bool) {
    if around.later_call(&call.id).is_none() {
        let (id, tool, subject) = (call.id.clone(), call.name.clone(), call.call().subject());
        let time = call.time;
        around.later_calls.push(LaterCall { id, time, tool, subject, outcome, was_approved });
    }
}

pub(crate) fn judge_turns(turns: &[Turn], denials: &mut [PendingDenial], nearby: &dyn NearbyFiles) {
    let judged = turns.par_iter().with_min_len(8).flat_map_iter(|turn| turn.judge(denials, nearby));
    for (entry, judgement) in judged.collect::<Vec<_>>() {
        let pending = &mut denials[entry.index];
        (pending.denial.refused_part, pending.judged) = (judgement.refused_part, true);
        // Once the call itself has run, there is nothing left to get round.
        if entry.is_carried && pending.denial.aftermath == Some(Aftermath::LaterAllowed) {
            continue;
        }
        if let Some((excuse, route, later)) = judgement.excused {
            pending.excuse(excuse, route, &later);
        }
        if let Some((aftermath, how, later)) = judgement.aftermath {
            pending.followed_by(aftermath, how, &later.call);
        }
    }
}
