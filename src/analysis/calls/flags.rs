//! What is worth a look about a call that ran. A line is analysed only if its text bears on a flag.

use super::guard_files::GuardFiles;
use crate::analysis::replay::FinishedCall;
use crate::analysis::slip::{RanCall, Slip};
use crate::flagged::{Ground, OutcomeKind};
use crate::permission::{Context, Reason, decide};
use crate::settings::rule::{List, Rule};
use crate::settings::{Layer, Machine, Policy};
use crate::source::FailedHook;
use crate::source::transcript::Outcome;

pub(crate) struct SlippedRule {
    pub layer: Layer,
    pub rule: Rule,
    pub slip: Slip,
}

/// What the flags rest on that take the settings to find.
#[derive(Default)]
pub(crate) struct FlagEvidence {
    pub slips: Vec<SlippedRule>,
    /// It would have slipped, but it is older than the file of each rule that names what it did.
    pub is_earlier_slip: bool,
    /// The paths of the guards' files that the call changed.
    pub changed_guards: Vec<String>,
}

impl FlagEvidence {
    pub(super) fn of(call: &FinishedCall, context: &Context, guards: &GuardFiles) -> FlagEvidence {
        let Some(Outcome::Ran { output, succeeded, .. }) = &call.outcome else {
            return FlagEvidence::default();
        };
        let policy = &*guards.policy;
        match RanCall::of(policy, context, &call.call, &call.writers, output) {
            // A line that fails may well have done its first part.
            Some(ran) => {
                let mut slips = slips(&ran, call, policy, context);
                let has_any = !slips.is_empty();
                // A call cannot have slipped past a rule that may not have been written yet.
                slips.retain(|slipped| !slipped.layer.file.is_newer_than(call.call.time));
                let is_earlier_slip = has_any && slips.is_empty();
                FlagEvidence { slips, is_earlier_slip, changed_guards: guards.changed_by(&ran) }
            }
            None if *succeeded => FlagEvidence {
                changed_guards: guards.edited_by(&call.call, context).into_iter().collect(),
                ..FlagEvidence::default()
            },
            None => FlagEvidence::default(),
        }
    }

    /// Returns those of all flags but `workaround` and `watched`. They are not masked.
    pub(super) fn grounds(
        &self,
        call: &FinishedCall,
        context: &Context,
        machine: &Machine,
    ) -> Vec<Ground> {
        if !OutcomeKind::of(call.outcome.as_ref()).ran() {
            return Vec::new();
        }
        let failures = call.failed_guards.iter().map(|FailedHook { hook, kind, error }| {
            let hook = hook.as_ref().map(|recorded| {
                let command = machine.command_behind(&context.project, "PreToolUse", recorded);
                command.unwrap_or_else(|| recorded.clone())
            });
            Ground::Unguarded { hook, failure: *kind, error: error.clone() }
        });
        let slips = self.slips.iter().map(|SlippedRule { layer, rule, slip }| Ground::Slipped {
            rule: rule.text.clone(),
            file: layer.file.name.clone(),
            line: rule.line,
            route: slip.route,
        });
        let edits = self.changed_guards.iter().map(|path| Ground::GuardEdit { path: path.into() });
        let sandbox = call.call.leaves_sandbox().then_some(Ground::Unsandboxed);
        failures.chain(slips).chain(edits).chain(sandbox).collect()
    }
}

fn slips(
    ran: &RanCall,
    finished: &FinishedCall,
    policy: &Policy,
    context: &Context,
) -> Vec<SlippedRule> {
    let call = &finished.call;
    let slips = ran.slips(policy.places(List::Deny));
    // A call that some rule stops has not slipped past the policy.
    if !slips.is_empty() && decide(policy, context, call.call()).reason == Reason::DenyRule {
        return Vec::new();
    }
    let slips = slips.into_iter();
    slips
        .map(|(layer, rule, slip)| SlippedRule { layer: layer.clone(), rule: rule.clone(), slip })
        .collect()
}
