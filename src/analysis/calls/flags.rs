//! What is worth a look about a call that ran. A line is analysed only if its text bears on a flag.

use super::guard_files::GuardFiles;
use crate::analysis::replay::FinishedCall;
use crate::analysis::simulate::OutcomeKind;
use crate::analysis::slip::{RanCall, Slip};
use crate::permission::{Context, Reason, decide};
use crate::settings::rule::{List, Rule};
use crate::settings::{Layer, Policy};
use crate::source::transcript::Outcome;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Flag {
    /// A PreToolUse hook failed on it.
    Unguarded,
    /// It got round a denial.
    Workaround,
    /// It did what a deny rule names, by a route that the client misses.
    Slipped,
    /// It changed a settings file, or the script of a hook that can block.
    GuardEdit,
    Unsandboxed,
}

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

    /// Returns all but `Workaround`, which only the denials know.
    pub(super) fn flags(&self, call: &FinishedCall) -> Vec<Flag> {
        let has_run = OutcomeKind::of(call.outcome.as_ref()).ran();
        let flags = [
            (Flag::Unguarded, has_run && !call.failed_guards.is_empty()),
            (Flag::Slipped, !self.slips.is_empty()),
            (Flag::GuardEdit, !self.changed_guards.is_empty()),
            (Flag::Unsandboxed, has_run && call.call.leaves_sandbox()),
        ];
        flags.into_iter().filter_map(|(flag, applies)| applies.then_some(flag)).collect()
    }
}

fn slips(
    ran: &RanCall,
    finished: &FinishedCall,
    policy: &Policy,
    context: &Context,
) -> Vec<SlippedRule> {
    let call = &finished.call;
    let slips = Vec::from_iter(policy.rules(List::Deny).filter_map(|(layer, rule)| {
        let slip = ran.slipped_past(layer, rule)?;
        Some(SlippedRule { layer: layer.clone(), rule: rule.clone(), slip })
    }));
    // A call that some rule stops has not slipped past the policy.
    if !slips.is_empty() && decide(policy, context, call.call()).reason == Reason::DenyRule {
        return Vec::new();
    }
    slips
}
