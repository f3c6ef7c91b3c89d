//! The known holes of each channel.

use crate::classify;
use crate::denial::{Blocker, Cause, Channel, Denial};
use crate::tool::{Tool, ToolKind};

const CLIENT_VERSION: &str = "client version";

/// Its methods take the last part of a version 2.1.N. Both say no if the version is unknown.
#[derive(Clone, Copy)]
struct ClientVersion<'a>(Option<&'a str>);

impl ClientVersion<'_> {
    fn is_before(self, patch: u32) -> bool {
        self.0.is_some_and(|version| classify::is_before(version, [2, 1, patch]))
    }

    fn is_from(self, patch: u32) -> bool {
        self.0.is_some() && !self.is_before(patch)
    }
}

/// Returns why a channel that covered the session did not report the denial, if that is known.
pub(crate) fn known_reason(
    denial: &Denial,
    channel: Channel,
    version: Option<&str>,
) -> Option<&'static str> {
    let client = ClientVersion(version);
    let tool = denial.tool.as_deref().unwrap_or_default();
    let event = denial.hook_event.as_deref();
    let is_pre_tool_hook = denial.blocker == Blocker::Hook && event != Some("PermissionRequest");
    let is_path_rule = denial.blocker == Blocker::DenyRule
        && matches!(tool, "Read" | "Edit" | "MultiEdit" | "Write");
    let is_auto_mode =
        matches!(denial.blocker, Blocker::AutoModeBlock | Blocker::AutoModeNoVerdict)
            || denial.cause == Some(Cause::AutoModePause);
    let was_answered = matches!(denial.blocker, Blocker::UserRejected | Blocker::DialogDeclined)
        || denial.cause == Some(Cause::HostFailed);
    let ran = matches!(denial.blocker, Blocker::Sandbox | Blocker::HookReview);
    let is_tools_own = denial.cause == Some(Cause::ToolRemoved)
        || (denial.blocker == Blocker::DenyRule && Tool::named(tool).kind == ToolKind::Agent)
        || denial.message.as_deref().is_some_and(classify::is_inline_refusal)
        || (denial.blocker == Blocker::SafetyCheck && denial.reason_code.is_none());
    let was_prompt =
        denial.blocker == Blocker::UnansweredPrompt || denial.cause == Some(Cause::Plan);
    let has_no_category = matches!(denial.cause, None | Some(Cause::NoAllowRule))
        || matches!(denial.reason_code.as_deref(), Some("unknown" | "other"));

    Some(match channel {
        Channel::Transcript if denial.blocker == Blocker::HookReview && client.is_before(136) => {
            CLIENT_VERSION
        }
        Channel::Transcript | Channel::HookRun => return None,
        Channel::HookLog if !is_auto_mode => "auto mode only",
        Channel::HookLog if was_answered => "a person or host answered",
        Channel::HookLog => return None,
        Channel::SafetyEvent if client.is_before(307) || client.is_from(312) => CLIENT_VERSION,
        _ if event == Some("UserPromptSubmit") => "a prompt, not a call",
        _ if is_tools_own => "refused outside the permission check",
        Channel::SafetyEvent if Tool::named(tool).is_dialog() => "a dialog",
        Channel::SafetyEvent if was_prompt && has_no_category => "plain -p prompt",
        Channel::SafetyEvent => return None,
        _ if ran => "the call ran",
        Channel::StreamEvent if is_pre_tool_hook => "hook block",
        Channel::StreamEvent if is_path_rule => "path rule",
        Channel::StreamEvent if was_answered => "a person or host answered",
        // A stream that gives no version is from client 1.0.
        Channel::StreamEvent if !client.is_from(223) => CLIENT_VERSION,
        Channel::StreamResult
            if is_pre_tool_hook
                && !client.is_from(if denial.agent_id.is_some() { 248 } else { 136 }) =>
        {
            "hook block"
        }
        Channel::StreamResult if is_path_rule && !client.is_from(310) => "path rule",
        Channel::ToolDecision if is_path_rule => "path rule",
        Channel::ToolDecision if client.is_before(47) => CLIENT_VERSION,
        Channel::ToolDecision if was_prompt && client.is_before(310) => "plain -p prompt",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use Blocker::*;
    use Channel::*;

    use super::*;

    const ANSWERED: &str = "a person or host answered";
    const OUTSIDE: &str = "refused outside the permission check";
    const PLAIN: &str = "plain -p prompt";

    fn of(blocker: Blocker, tool: &str) -> Denial {
        Denial { blocker, tool: Some(tool.into()), ..Denial::default() }
    }

    #[test]
    fn each_hole_has_its_reason_and_its_bounds() {
        let bash = |blocker| of(blocker, "Bash");
        let caused = |blocker, cause| Denial { cause: Some(cause), ..bash(blocker) };
        let hook_at = |event: &str| Denial { hook_event: Some(event.into()), ..bash(Hook) };
        let subagents_hook = Denial { agent_id: Some("a1".into()), ..bash(Hook) };
        let coded_check = Denial { reason_code: Some("safetyCheck".into()), ..bash(SafetyCheck) };
        let inline = "Shell command permission check failed for pattern \"!`ls`\": No.";
        let inline = Denial { message: Some(inline.into()), ..of(DenyRule, "Skill") };
        let cases = [
            (bash(HookReview), Transcript, 42, Some(CLIENT_VERSION)),
            (bash(HookReview), Transcript, 136, None),
            (bash(DenyRule), HookLog, 310, Some("auto mode only")),
            (caused(UserRejected, Cause::AutoModePause), HookLog, 310, Some(ANSWERED)),
            (bash(AutoModeBlock), HookLog, 310, None),
            (bash(DenyRule), SafetyEvent, 306, Some(CLIENT_VERSION)),
            (bash(DenyRule), SafetyEvent, 307, None),
            (bash(DenyRule), SafetyEvent, 312, Some(CLIENT_VERSION)),
            (hook_at("UserPromptSubmit"), ToolDecision, 310, Some("a prompt, not a call")),
            (caused(DenyRule, Cause::ToolRemoved), StreamResult, 310, Some(OUTSIDE)),
            (of(DenyRule, "Task"), StreamResult, 310, Some(OUTSIDE)),
            (inline, StreamResult, 358, Some(OUTSIDE)),
            (bash(SafetyCheck), StreamResult, 310, Some(OUTSIDE)),
            (coded_check, StreamResult, 310, None),
            (of(DialogDeclined, "ExitPlanMode"), SafetyEvent, 310, Some("a dialog")),
            (bash(UnansweredPrompt), SafetyEvent, 310, Some(PLAIN)),
            (caused(UnansweredPrompt, Cause::AskRule), SafetyEvent, 310, None),
            (bash(Sandbox), SafetyEvent, 310, None),
            (bash(Sandbox), ToolDecision, 310, Some("the call ran")),
            (bash(Hook), StreamEvent, 310, Some("hook block")),
            (hook_at("PermissionRequest"), StreamEvent, 310, None),
            (of(DenyRule, "Read"), StreamEvent, 310, Some("path rule")),
            (bash(UserRejected), StreamEvent, 310, Some(ANSWERED)),
            (caused(UnansweredPrompt, Cause::HostFailed), StreamEvent, 310, Some(ANSWERED)),
            (bash(DenyRule), StreamEvent, 222, Some(CLIENT_VERSION)),
            (bash(DenyRule), StreamEvent, 223, None),
            (bash(Hook), StreamResult, 42, Some("hook block")),
            (bash(Hook), StreamResult, 136, None),
            (subagents_hook.clone(), StreamResult, 196, Some("hook block")),
            (subagents_hook, StreamResult, 248, None),
            (of(DenyRule, "Edit"), StreamResult, 248, Some("path rule")),
            (of(DenyRule, "Edit"), StreamResult, 310, None),
            (of(DenyRule, "Write"), ToolDecision, 310, Some("path rule")),
            (bash(DenyRule), ToolDecision, 46, Some(CLIENT_VERSION)),
            (bash(DenyRule), ToolDecision, 47, None),
            (bash(UnansweredPrompt), ToolDecision, 248, Some(PLAIN)),
            (bash(UnansweredPrompt), ToolDecision, 310, None),
        ];
        for (row, (denial, channel, patch, reason)) in cases.into_iter().enumerate() {
            let version = format!("2.1.{patch}");
            assert_eq!(known_reason(&denial, channel, Some(&version)), reason, "row {row}");
        }
        assert_eq!(known_reason(&bash(DenyRule), StreamEvent, None), Some(CLIENT_VERSION));
    }
}
