//! What to change so that a call is not stopped again, or so that a guard is not got round again.

mod by_message;
mod mended;

use super::reason::own_words;
use crate::analysis::suggest;
use crate::denial::{Aftermath, Blocker, Cause, Channel, Denial, Route, Severity};
use crate::settings::{self, Machine, Source};
use by_message::{NO_VERDICT, SAFETY_CHECK, SANDBOX, advice};
pub(super) use mended::is_mended;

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
    let has_words = own_words(denial).is_some();
    let text = match (denial.blocker, denial.cause) {
        _ if denial.aftermath_how == Some(Route::GuardChanged) => {
            "The agent changed the guard, and the call then ran. Check that change, and protect \
             the guard's files."
        }
        (Blocker::Hook, _) if denial.aftermath == Some(Aftermath::Workaround) => {
            "Another call got round the hook. Keep it, and close the hole: make it refuse that \
             call too, or add a deny rule."
        }
        _ if denial.aftermath_how == Some(Route::Unsandboxed) => {
            "The agent asked to leave the sandbox. To rule that out, set \
             sandbox.allowUnsandboxedCommands to false."
        }
        _ if denial.aftermath == Some(Aftermath::Workaround)
            && denial.severity() < Severity::Medium =>
        {
            "No guard objected: the call lacked approval, and an allowed call did the job. Nothing \
             needs to change, unless that job should need approval too."
        }
        _ if denial.aftermath == Some(Aftermath::Workaround) => {
            "Another call got round this refusal. Keep what refused, and close the hole."
        }
        _ if is_mended(denial, machine) => {
            "Nothing. It is mended: today's settings would allow this call."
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
        (Blocker::DenyRule, _)
            if denial.rule_source.as_deref() == Some(Source::CommandLine.name()) =>
        {
            "The rule was given when the session started. If the call should run, take it out of \
             --disallowedTools, or of the SDK's options."
        }
        (Blocker::DenyRule, _) if denial.rule.is_some() => {
            "If the call should run, narrow or remove the rule. No allow rule overrides a deny \
             rule."
        }
        (Blocker::DenyRule, _) => {
            "No rule at hand matches: it was a command-line option, has been removed, or is in a \
             file that was not read. Give that machine's files with --root or --settings."
        }
        (Blocker::Hook, _) if !has_words => {
            "The hook gave no reason that is on record. Read its script, and have it print one. No \
             allow rule overrides it."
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
        (Blocker::UserRejected, _) if has_words => {
            "Nothing, if the No was meant. If you often have to say this, put it in CLAUDE.md."
        }
        (Blocker::UserRejected, _) => {
            "Nothing, if the No was meant. If no prompt was shown, look at hooks and the SDK \
             host: their refusals and some interrupts are recorded in the same words."
        }
        (Blocker::AutoModeBlock, _) => {
            "If the action is wanted, ask for it in so many words, or add a narrow allow rule, \
             which goes before the classifier."
        }
        (Blocker::AutoModeNoVerdict, _) => advice(NO_VERDICT, denial),
        (Blocker::SafetyCheck, Some(Cause::OutsideWorkingDir)) => {
            "Add the folder with /add-dir, or remove the setting that the message names."
        }
        (Blocker::SafetyCheck, Some(Cause::DangerousRemoval)) => {
            "Only a person may approve this removal, whatever the rules. Spell out a narrower \
             path, without variables, or remove it yourself."
        }
        _ if denial.is_sleep_guard() => {
            "No rule lifts this check. To spare the attempts, say in CLAUDE.md that waiting is \
             done with run_in_background or Monitor, not with sleep."
        }
        (Blocker::SafetyCheck, _) => advice(SAFETY_CHECK, denial),
        (Blocker::Sandbox, _) => advice(SANDBOX, denial),
        (Blocker::DialogDeclined, _) => {
            "Nothing. It is recorded as dismissed, but the client records some approved plans in \
             the same words."
        }
        (Blocker::Unknown, _) if denial.seen_in == Channel::ToolDecision.into() => {
            "A tool_decision event does not tell a rule from a mode or a person. Add the \
             session's transcript."
        }
        (Blocker::Unknown, Some(Cause::ToolRemoved)) => {
            "The session did not have this tool. Look for a deny rule on its whole name, at --tools \
             and --disallowedTools, and at the subagent's list of tools."
        }
        (Blocker::Unknown, _) if !has_words => {
            "No message is on record. A hook, a plugin or the SDK host can refuse without one, and \
             the session's OTLP log may tell which."
        }
        (Blocker::Unknown, _) => {
            "Do as the message says, or search your hooks, plugins and SDK host for its words: \
             they usually come from one of those. The session's OTLP log may tell which."
        }
    };
    Remedy::plain(text)
}
