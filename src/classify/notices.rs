//! Judges what is not a tool result: SDK events, the classifier's reasons, and the rows that hooks leave.

use super::wordings::{self, Wording};
use super::{ToolResult, denial, extract};
use crate::call::Call;
use crate::denial::{Basis, Blocker, Cause, Denial};

/// The `reason` that auto mode gives to the PermissionDenied hook and to the SDK's event.
pub fn classifier_reason(reason: &str) -> Denial {
    let reason = reason.strip_prefix("Auto mode denied: ").unwrap_or(reason);
    match wordings::find(reason) {
        Some(Wording { blocker: Some(Blocker::AutoModeNoVerdict), .. }) => {
            denial(Blocker::AutoModeNoVerdict, Basis::Fields)
        }
        Some(&Wording { cause: cause @ Some(Cause::AutoModePause), .. }) => {
            Denial { cause, ..denial(Blocker::UnansweredPrompt, Basis::Fields) }
        }
        _ => {
            Denial { reason: extract::own(reason), ..denial(Blocker::AutoModeBlock, Basis::Fields) }
        }
    }
}

/// The SDK's `permission_denied` event. Its reason type often says why the client asked, so the message goes first.
pub fn denied_event(
    tool: Option<&str>,
    message: &str,
    reason_type: Option<&str>,
    reason: Option<&str>,
) -> Denial {
    let worded =
        ToolResult { text: message, is_error: true, tool, ..ToolResult::default() }.classify();
    let by_type = match reason_type {
        Some("classifier") => classifier_reason(reason.unwrap_or_default()),
        Some("hook") => {
            Denial { reason: reason.and_then(extract::own), ..denial(Blocker::Hook, Basis::Fields) }
        }
        Some("mode") => denial(Blocker::PermissionMode, Basis::Fields),
        Some("rule") => denial(Blocker::DenyRule, Basis::Fields),
        Some("permissionPromptTool") => denial(Blocker::UserRejected, Basis::Fields),
        Some("asyncAgent" | "workingDir" | "sandboxOverride") => {
            denial(Blocker::UnansweredPrompt, Basis::Fields)
        }
        _ => denial(Blocker::Unknown, Basis::Fields),
    };
    let mut found = match worded.filter(|worded| worded.blocker != Blocker::Unknown) {
        Some(worded) if worded.blocker == by_type.blocker => {
            let cause = by_type.cause.or(worded.cause);
            Denial {
                basis: Basis::Fields,
                cause,
                reason: by_type.reason.or(worded.reason),
                ..worded
            }
        }
        Some(worded) => worded,
        None => by_type,
    };
    if found.blocker == Blocker::UnansweredPrompt && reason_type == Some("rule") {
        found.cause = Some(Cause::AskRule);
    }
    found.message = extract::own(message);
    found
}

/// What a hook sent back after the call ran, or at the end of a turn.
pub fn hook_review(event: &str, output: &str, command: Option<&str>, basis: Basis) -> Denial {
    let mut found = denial(Blocker::HookReview, basis);
    found.hook_event = Some(event.into());
    found.hook = command.map(Into::into);
    found.message = Some(output.into());
    extract::read_hook_output(&mut found, output);
    found
}

/// A row that the client adds to the conversation on a hook's behalf.
#[derive(Debug, PartialEq)]
pub enum Feedback<'a> {
    TurnEnd {
        event: &'a str,
        output: &'a str,
    },
    /// Client 1.0's trace of a PostToolUse block, which belongs to the result before it.
    Operation {
        tool: &'a str,
        output: &'a str,
    },
    RetryInvited,
}

pub fn feedback(text: &str) -> Option<Feedback<'_>> {
    if text.starts_with("The PermissionDenied hook indicated") {
        return Some(Feedback::RetryInvited);
    }
    let (name, rest) = text.split_once(' ')?;
    let turn_end = rest
        .strip_prefix("hook feedback:\n")
        .map(|output| Feedback::TurnEnd { event: name, output });
    turn_end.or_else(|| {
        rest.strip_prefix("operation feedback:\n")
            .map(|output| Feedback::Operation { tool: name, output })
    })
}

/// A prompt that a hook blocked. The client appends the prompt, often blocked for holding a secret: it is left out.
pub fn blocked_prompt(text: &str) -> Option<Denial> {
    const LEAD: &str = "UserPromptSubmit operation blocked by hook:\n";
    let rest = text.strip_prefix(LEAD)?;
    let (output, prompt) = rest.split_once("\nOriginal prompt:").unwrap_or((rest, ""));
    let output = match prompt.trim() {
        echoed if echoed.len() >= 8 => output.trim_end().replace(echoed, "[prompt]"),
        _ => output.trim_end().to_owned(),
    };
    let mut found = denial(Blocker::Hook, Basis::Wording);
    found.hook_event = Some("UserPromptSubmit".into());
    found.message = Some(arcstr::format!("{LEAD}{output}"));
    extract::read_hook_output(&mut found, &output);
    Some(found)
}

/// The refusal of a slash command's inline command, from the whole text of a user row.
pub fn inline_command(text: &str) -> Option<(Denial, Call)> {
    let text = text.strip_prefix("<local-command-stderr>")?.trim_end();
    let text = text.strip_suffix("</local-command-stderr>").unwrap_or(text);
    let text = text.strip_prefix("Error: ").unwrap_or(text);
    let (command, refusal) = extract::inline_command(text)?;
    let result =
        ToolResult { text: refusal, is_error: true, tool: Some("Bash"), ..ToolResult::default() };
    let mut found = result.classify().unwrap_or_else(|| denial(Blocker::Unknown, Basis::Wording));
    found.message = Some(text.into());
    Some((found, Call::from_subject("Bash", command)))
}
