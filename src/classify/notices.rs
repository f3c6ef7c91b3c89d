//! Judges what is not a tool result: SDK events, the classifier's reasons, and the rows that hooks
//! and slash commands leave.

use serde_json::Value;

use super::wordings::{self, Wording};
use super::{ToolResult, denial, extract};
use crate::call::Call;
use crate::denial::{Attribution, Basis, Blocker, Cause, Denial};

/// Reads the `reason` that auto mode gives to the PermissionDenied hook and to the SDK's event.
pub(crate) fn classifier_reason(reason: &str) -> Denial {
    let reason = reason.strip_prefix("Auto mode denied: ").unwrap_or(reason);
    match wordings::find(reason, None) {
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

/// Reads the SDK's `permission_denied` event. Its reason type often says why the client asked, so
/// the message goes first.
pub(crate) fn denied_event(
    tool: Option<&str>,
    message: &str,
    reason_type: Option<&str>,
    reason: Option<&str>,
) -> Denial {
    let worded = ToolResult::error(message, tool).classify();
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

/// Reads what a hook sent back after the call ran, or at the end of a turn.
pub(crate) fn hook_review(
    event: &str,
    output: &str,
    command: Option<&str>,
    basis: Basis,
) -> Denial {
    let mut found = denial(Blocker::HookReview, basis);
    found.hook_event = Some(event.into());
    found.hook = command.map(Into::into);
    found.hook_basis = command.and(Some(Attribution::Recorded));
    found.message = Some(output.into());
    extract::read_hook_output(&mut found, output);
    found
}

/// A row that the client adds to the conversation on a hook's behalf.
#[derive(Debug, PartialEq)]
pub(crate) enum Feedback<'a> {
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

pub(crate) fn feedback(text: &str) -> Option<Feedback<'_>> {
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

/// Reads the `system` row of a prompt that a hook blocked or stopped. The client appends a blocked
/// prompt, which is often blocked for holding a secret, so it is left out.
pub(crate) fn blocked_prompt(text: &str) -> Option<Denial> {
    const LEADS: [&str; 2] =
        ["UserPromptSubmit operation blocked by hook:\n", "Operation stopped by hook"];
    let (lead, rest) = LEADS.iter().find_map(|lead| Some((lead, text.strip_prefix(lead)?)))?;
    let (output, prompt) = rest.split_once("\nOriginal prompt:").unwrap_or((rest, ""));
    let output = match prompt.trim() {
        echoed if echoed.len() >= 8 => output.trim_end().replace(echoed, "[prompt]"),
        _ => output.trim_end().to_owned(),
    };
    let mut found = denial(Blocker::Hook, Basis::Wording);
    found.hook_event = Some("UserPromptSubmit".into());
    found.message = Some(arcstr::format!("{lead}{output}"));
    extract::read_hook_output(&mut found, output.trim_start_matches(':'));
    Some(found)
}

/// Reads the refusal of a slash command's inline command, from the whole text of its row.
pub(crate) fn inline_command(text: &str) -> Option<(Denial, Call)> {
    let text = text.strip_prefix("<local-command-stderr>")?.trim_end();
    let text = text.strip_suffix("</local-command-stderr>").unwrap_or(text);
    let text = text.strip_prefix("Error: ").unwrap_or(text);
    let (command, _) = extract::inline_command(text)?;
    Some((ToolResult::error(text, None).classify()?, Call::from_subject("Bash", command)))
}

/// Reads one item of the `refusedCalls` that Code Mode's `REPL` tool returns. The item proves a
/// refusal, but its keys are not documented, so each of its texts is tried as the message.
pub(crate) fn refused_in_code(item: &Value) -> Denial {
    let values: Vec<&Value> = match item {
        Value::Object(members) => members.values().collect(),
        other => vec![other],
    };
    (values.into_iter().filter_map(Value::as_str))
        .find_map(|text| ToolResult::error(text, None).classify())
        .unwrap_or_else(|| denial(Blocker::Unknown, Basis::Fields))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_inline_command_gives_its_call_and_blocker() {
        let cases = [
            ("Shell", "!`git push`", "Permission to use Bash has been denied.", Blocker::DenyRule),
            ("Bash", "```!\ngit push\n```", "Contains expansion", Blocker::UnansweredPrompt),
            ("Shell", "!`git push`", "Not today.", Blocker::Unknown),
        ];
        for (shell, pattern, words, blocker) in cases {
            let text = format!(
                "<local-command-stderr>{shell} command permission check failed for pattern \
                 \"{pattern}\": {words}</local-command-stderr>"
            );
            let (found, call) = inline_command(&text).unwrap();
            assert_eq!((found.blocker, call.text("command")), (blocker, Some("git push")));
        }
        let failed = "<local-command-stderr>Shell command failed for pattern \"!`make`\": oops";
        assert!(inline_command(failed).is_none());
    }

    #[test]
    fn a_stopped_prompt_keeps_the_hooks_reason() {
        let found = blocked_prompt("Operation stopped by hook: Out of budget.").unwrap();
        assert_eq!(found.blocker, Blocker::Hook);
        assert_eq!(found.reason.as_deref(), Some("Out of budget."));
    }

    #[test]
    fn a_call_refused_in_code_is_a_denial_whatever_its_keys() {
        let worded = json!({"a": "Bash", "b": "Permission to use Bash has been denied."});
        assert_eq!(refused_in_code(&worded).blocker, Blocker::DenyRule);
        assert_eq!(refused_in_code(&json!({"a": "Bash"})).blocker, Blocker::Unknown);
    }
}
