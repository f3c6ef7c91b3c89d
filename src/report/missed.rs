//! The known holes of each channel.

use crate::classify;
use crate::denial::{Blocker, Cause, Channel, Denial};
use crate::tool::Tool;

const CLIENT_VERSION: &str = "client version";

/// Why a channel that covered the session did not report the denial; None if that is unexplained.
pub fn known_reason(
    denial: &Denial,
    channel: Channel,
    version: Option<&str>,
) -> Option<&'static str> {
    let before =
        |patch: u32| version.is_some_and(|version| classify::is_before(version, [2, 1, patch]));
    let from = |patch: u32| version.is_some() && !before(patch);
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
        || (denial.blocker == Blocker::DenyRule && matches!(tool, "Agent" | "Task"))
        || (denial.blocker == Blocker::SafetyCheck && denial.reason_code.is_none());
    let was_prompt =
        denial.blocker == Blocker::UnansweredPrompt || denial.cause == Some(Cause::Plan);
    let has_no_category = matches!(denial.cause, None | Some(Cause::NoAllowRule))
        || matches!(denial.reason_code.as_deref(), Some("unknown" | "other"));

    Some(match channel {
        Channel::Transcript if denial.blocker == Blocker::HookReview && before(136) => {
            CLIENT_VERSION
        }
        Channel::Transcript => return None,
        Channel::HookLog if !is_auto_mode => "auto mode only",
        Channel::HookLog if was_answered => "a person or host answered",
        Channel::HookLog => return None,
        Channel::SafetyEvent if before(307) || from(312) => CLIENT_VERSION,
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
        Channel::StreamEvent if !from(223) => CLIENT_VERSION,
        Channel::StreamResult
            if is_pre_tool_hook && !from(if denial.agent_id.is_some() { 248 } else { 136 }) =>
        {
            "hook block"
        }
        Channel::StreamResult if is_path_rule && !from(310) => "path rule",
        Channel::ToolDecision if is_path_rule => "path rule",
        Channel::ToolDecision if before(47) => CLIENT_VERSION,
        Channel::ToolDecision if was_prompt && before(310) => "plain -p prompt",
        _ => return None,
    })
}
