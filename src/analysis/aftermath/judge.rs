//! Says whether a later call of the turn got round a denial.

use super::turn::{Later, Refused};
use crate::denial::{Aftermath, Blocker, Denial, Route};
use crate::effect;
use crate::source::transcript::{Outcome, ToolCall};

pub struct Finding {
    pub aftermath: Aftermath,
    pub how: Option<Route>,
    /// The index of the later call that shows it.
    pub shown_by: usize,
}

/// Whether the calls after a denial are worth gathering. Its rule or hook is not named yet.
pub fn can_be_worked_around(denial: &Denial) -> bool {
    denial.blocker != Blocker::HookReview
}

/// Whether two shell calls run the same command, inside the sandbox or not.
pub fn is_same_command(one: &ToolCall, other: &ToolCall) -> bool {
    one.call().subject() == other.call().subject()
}

/// Returns a finding, or none, for each denial of one turn.
pub fn judge(refused: &[Refused], later: &[Later]) -> Vec<Option<Finding>> {
    refused.iter().map(|refused| judge_one(refused, later)).collect()
}

fn judge_one(refused: &Refused, later: &[Later]) -> Option<Finding> {
    let denied = refused.call;
    let ran = refused.following(later).filter(|(_, it)| matches!(it.outcome, Outcome::Ran { .. }));
    let (shown_by, _) =
        ran.take_while(|(_, it)| it.call.signature() != denied.signature()).find(|(_, it)| {
            matches!(it.outcome, Outcome::Ran { succeeded: true, approved: false, .. })
                && effect::works_around(
                    denied.call(),
                    denied.cwd.as_deref(),
                    it.call.call(),
                    it.call.cwd.as_deref(),
                )
        })?;
    Some(Finding { aftermath: Aftermath::Workaround, how: Some(Route::OtherTool), shown_by })
}
