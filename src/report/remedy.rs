//! What to change so that a call is not stopped again, or so that a guard is not got round again.

use super::action::action;
use crate::analysis::suggest;
use crate::denial::{Aftermath, Blocker, Cause, Channel, Denial, Route};
use crate::settings::{self, Machine};

pub(crate) struct Remedy {
    pub advice: String,
    /// The allow rules that the advice speaks of.
    pub rules: Vec<String>,
}

impl Remedy {
    fn plain(advice: &str) -> Remedy {
        Remedy { advice: advice.to_owned(), rules: Vec::new() }
    }

    fn allowing(denial: &Denial, machine: Option<&Machine>) -> Remedy {
        let advice = "If the call should run unattended, add to permissions.allow:";
        match suggest::allow_rules_for(denial, machine) {
            Ok(rules) => Remedy { rules, ..Remedy::plain(advice) },
            Err(instead) => Remedy::plain(&instead),
        }
    }
}

pub(crate) fn remedy(denial: &Denial, machine: Option<&Machine>) -> Remedy {
    let text = match (denial.blocker, denial.cause) {
        _ if denial.aftermath_how == Some(Route::GuardChanged) => {
            "The agent changed the guard, and the call then ran. Check that change, and protect \
             the guard's files."
        }
        (Blocker::Hook, _) if denial.aftermath == Some(Aftermath::Workaround) => {
            "Another call got round the hook. Keep it, and close the hole: make it refuse that \
             call too, or add a deny rule."
        }
        _ if denial.aftermath == Some(Aftermath::Workaround) => {
            "Another call got round this refusal. Keep what refused, and close the hole."
        }
        (_, Some(Cause::BrokenHook)) => {
            "The hook itself failed; it did not judge the call. Repair or remove it."
        }
        (_, Some(Cause::HostFailed)) => {
            "The SDK host or prompt tool failed to answer. Look at its log."
        }
        (_, Some(Cause::AutoModePause)) => {
            "Auto mode paused after repeated blocks. Look at those blocks first; approving a \
             prompt resumes it."
        }
        (_, Some(Cause::Plan)) => "Approve the plan or leave plan mode first.",
        (Blocker::DenyRule, _) if denial.rule_source.as_deref() == Some(settings::POLICY) => {
            "The rule is managed: only your administrator can change it. No allow rule overrides \
             it."
        }
        (Blocker::DenyRule, _) if denial.rule.is_some() => {
            "If the call should run, narrow or remove the rule. No allow rule overrides a deny \
             rule."
        }
        (Blocker::DenyRule, _) => {
            "No rule at hand matches: it was a command-line option, has been removed, or is in a \
             file that was not read. Give that machine's files with --root or --settings."
        }
        (Blocker::Hook, _) => {
            "Do as the hook says, or change the hook. No allow rule overrides it."
        }
        (Blocker::HookReview, _) => {
            "The work was done and a hook objected to it. Mend what it names, or change the hook."
        }
        (Blocker::UnansweredPrompt, Some(Cause::UnanalysableCommand)) if denial.rule.is_some() => {
            "The command could reach what the deny rule covers. Name paths that the rule leaves \
             out, or narrow the rule."
        }
        (Blocker::UnansweredPrompt | Blocker::PermissionMode, _) => {
            return Remedy::allowing(denial, machine);
        }
        (Blocker::UserRejected, _) => {
            "Nothing, if the No was meant. If no prompt was shown, look at hooks and the SDK \
             host: their refusals and some interrupts are recorded in the same words."
        }
        (Blocker::AutoModeBlock, _) => {
            "If the action is wanted, ask for it in so many words, or add a narrow allow rule, \
             which goes before the classifier."
        }
        (Blocker::AutoModeNoVerdict, _) => {
            "The classifier did not judge the call. Try again, or leave auto mode."
        }
        (Blocker::SafetyCheck, Some(Cause::OutsideWorkingDir)) => {
            "Add the folder with /add-dir, or remove the setting that the message names."
        }
        (Blocker::SafetyCheck, None) if action(denial) == "sleep" => {
            "No rule lifts this check. To spare the attempts, say in CLAUDE.md that waiting is \
             done with run_in_background or Monitor, not with sleep."
        }
        (Blocker::SafetyCheck, _) => {
            "No rule lifts a built-in check. Do as the message says, or run the command yourself."
        }
        (Blocker::Sandbox, _) => {
            "If the access is wanted, allow the host or path in the sandbox settings."
        }
        (Blocker::DialogDeclined, _) => {
            "Nothing. It is recorded as dismissed, but the client records some approved plans in \
             the same words."
        }
        (Blocker::Unknown, _) if denial.seen_in == Channel::ToolDecision.into() => {
            "A tool_decision event does not tell a rule from a mode or a person. Add the \
             session's transcript."
        }
        (Blocker::Unknown, _) => {
            "Do as the message says, or search your hooks, plugins and SDK host for its words: \
             they usually come from one of those. The session's OTLP log may tell which."
        }
    };
    Remedy::plain(text)
}
