//! A denial is *mended* if a change to the settings since then would let its call run.

use crate::call::Call;
use crate::denial::{Blocker, Cause, Denial};
use crate::permission::rule::List;
use crate::permission::{Context, Reason, Verdict, decide};
use crate::settings::{Machine, Source};

/// The sources whose files are at hand, so that a rule which is not in them is gone.
const SEEN_SOURCES: [Source; 3] = [Source::User, Source::Project, Source::Local];

/// The call is parsed last, since most denials are ruled out without that.
pub(crate) fn is_mended(denial: &Denial, machine: Option<&Machine>) -> bool {
    let (Some(machine), Some(tool)) = (machine, &denial.tool) else { return false };
    let needs_rule = match (denial.blocker, denial.cause) {
        (Blocker::DenyRule, _) if denial.rule.is_none() && has_seen_source(denial) => false,
        (Blocker::UnansweredPrompt, Some(Cause::OutsideWorkingDir)) => false,
        (_, Some(Cause::HookAsked | Cause::SandboxOverride | Cause::Plan)) => return false,
        (Blocker::UnansweredPrompt | Blocker::PermissionMode | Blocker::AutoModeBlock, _) => true,
        _ => return false,
    };
    let context = Context::of(denial);
    let policy = machine.policy(&context.project);
    // Settings that held then too have mended nothing, whatever they seem to allow.
    let has_changed = policy.layers.iter().any(|layer| {
        layer.file.modified.zip(denial.time).is_none_or(|(changed, denied)| changed > denied)
    });
    if !has_changed || needs_rule && policy.rules(List::Allow).next().is_none() {
        return false;
    }
    let call = Call::from_subject(tool, denial.subject.as_deref().unwrap_or("{}"));
    let today = decide(&policy, &context, &call);
    today.verdict == Verdict::Allow
        && (!needs_rule || today.parts.iter().any(|part| part.reason == Reason::AllowRule))
}

fn has_seen_source(denial: &Denial) -> bool {
    SEEN_SOURCES.iter().any(|source| denial.rule_source.as_deref() == Some(source.name()))
}
