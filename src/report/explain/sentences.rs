//! Verdicts and their reasons in plain words.

use crate::permission::{Decision, Reason, Verdict};

pub(crate) fn headline(decision: &Decision) -> String {
    let worst = decision.worst_part().map_or(decision.reason, |part| part.reason);
    let (because, worst) = (named(decision, decision.reason), named(decision, worst));
    let what = match (decision.verdict, decision.reason) {
        (Verdict::Allow, Reason::Mode) => format!("{} mode lets it run", decision.mode),
        (Verdict::Allow, Reason::HookAllowed) => "a hook lets it run".to_owned(),
        (Verdict::Allow, _) => "it runs with no prompt".to_owned(),
        (Verdict::Ask, _) => format!("a person is asked, because of {because}"),
        (Verdict::Classifier, _) => format!("auto mode decides, because of {because}"),
        (Verdict::Deny, Reason::DontAsk | Reason::DenyInsteadOfPrompting) => {
            format!("{because} refuses what would ask, because of {worst}")
        }
        (Verdict::Deny, _) => format!("it is refused by {because}"),
        (Verdict::Unknown, _) => {
            "it depends on what is not on disk, or could not be read".to_owned()
        }
    };
    format!("{}: {what}", decision.verdict)
}

/// Returns the rule if the reason is one, and else the reason in brief.
fn named(decision: &Decision, reason: Reason) -> String {
    match (&decision.rule, reason) {
        (Some(found), Reason::DenyRule | Reason::AskRule) => {
            format!("the {} rule {}", found.rule.list.name(), found.rule.text)
        }
        _ => in_brief(reason).to_owned(),
    }
}

/// Returns the reason as a noun.
pub(crate) fn in_brief(reason: Reason) -> &'static str {
    match reason {
        Reason::HookDenied | Reason::HookAsked | Reason::HookAllowed => "a hook",
        Reason::DenyRule => "a deny rule",
        Reason::BlockedOutside => "a block on outside paths",
        Reason::Plan => "plan mode",
        Reason::MayReadOutside => "the block on outside reads",
        Reason::DontAsk => "dontAsk mode",
        Reason::DenyInsteadOfPrompting => "denyInsteadOfPrompting",
        Reason::AskRule => "an ask rule",
        Reason::NeedsPerson => "a question to a person",
        Reason::DangerousRemoval => "a dangerous removal",
        Reason::ProtectedPath => "a protected path",
        Reason::UnanalysableCommand => "an unanalysable command",
        Reason::OutsideWorkingDir => "a path outside the project",
        Reason::SandboxOverride => "leaving the sandbox",
        Reason::NoAllowRule => "a missing allow rule",
        Reason::Delegation => "work that is handed on",
        Reason::NotOnDisk => "what is not on disk",
        Reason::AllowRule => "an allow rule",
        Reason::Sandbox => "the sandbox",
        Reason::Mode => "the mode",
        Reason::ReadOnly => "only reading",
        Reason::NeedsNoApproval => "needing no approval",
    }
}

/// Returns what the reason says of a part that no rule decides.
pub(crate) fn in_full(reason: Reason) -> &'static str {
    match reason {
        Reason::BlockedOutside => "a setting refuses outside paths, and writes to settings files",
        Reason::Plan => "plan mode asks about every edit, whatever the rules allow",
        Reason::MayReadOutside => "a setting blocks outside reads, and this may make one",
        Reason::NeedsPerson => "the tool puts a question or a plan to a person",
        Reason::DangerousRemoval => "it removes a top folder, the home or a working directory",
        Reason::ProtectedPath => "the client protects this path, whatever the rules allow",
        Reason::UnanalysableCommand => "the client cannot tell what it does",
        Reason::OutsideWorkingDir => {
            "it is outside the working directories, and no path rule covers it"
        }
        Reason::SandboxOverride => "it asks to leave the sandbox",
        Reason::NoAllowRule => "no allow rule covers it",
        Reason::Delegation => "auto mode reviews work for another agent or a later turn",
        Reason::NotOnDisk => {
            "it depends on a skill, a helper program or an option that we do not know"
        }
        Reason::Sandbox => "it runs in the sandbox",
        Reason::Mode => "the mode lets it pass",
        Reason::ReadOnly => "it only reads",
        Reason::NeedsNoApproval => "the client never asks about it",
        Reason::HookDenied
        | Reason::HookAsked
        | Reason::HookAllowed
        | Reason::DenyRule
        | Reason::DontAsk
        | Reason::DenyInsteadOfPrompting
        | Reason::AskRule
        | Reason::AllowRule => in_brief(reason),
    }
}
