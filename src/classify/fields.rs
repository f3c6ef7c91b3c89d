//! The client's own account of a decision, which transcripts, streams and telemetry spell alike.

use super::denial;
use crate::denial::{Basis, Blocker, Cause, Denial};
use crate::tool::Tool;

#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct DecisionFields<'a> {
    /// `accept` or `reject`.
    pub outcome: Option<&'a str>,
    pub source: Option<&'a str>,
    pub reason_type: Option<&'a str>,
    pub reason_code: Option<&'a str>,
    pub rule_source: Option<&'a str>,
    pub circuit_breaker: Option<&'a str>,
}

impl<'a> DecisionFields<'a> {
    pub(crate) fn accepted(&self) -> bool {
        self.outcome == Some("accept")
    }

    pub(crate) fn rejected(&self) -> bool {
        self.outcome == Some("reject")
    }

    /// An abort is a rejection too, but the client also writes it when a turn is interrupted.
    pub(super) fn refused(&self) -> bool {
        self.rejected() && self.source != Some("user_abort")
    }

    /// Tells whether a person, or a host on their behalf, said Yes to this very call.
    pub(crate) fn approved_by_person(&self) -> bool {
        self.accepted()
            && matches!(self.source, Some("user_temporary" | "user_permanent"))
            && !self.made_by_rule()
    }

    /// The client gives a `user_*` source to the rules in a person's own settings too. The answer
    /// to an ask rule's prompt also has a rule source, but with a reason code and no reason type.
    fn made_by_rule(&self) -> bool {
        match self.reason_type {
            Some(reason_type) => matches!(reason_type, "rule" | "subcommandResults"),
            None => self.rule_source.is_some() && self.reason_code.is_none(),
        }
    }

    fn code(&self) -> &'a str {
        self.reason_code.unwrap_or_default()
    }

    /// Returns who refused, where the fields say. The reason code says why the client asked, so it
    /// decides little.
    pub(crate) fn blocker(&self) -> Option<Blocker> {
        let code = self.code();
        Some(match (self.source?, self.reason_type) {
            ("hook", _) => Blocker::Hook,
            ("user_reject", _) if self.made_by_rule() => Blocker::DenyRule,
            ("user_reject" | "user_abort", _) => Blocker::UserRejected,
            // A host may label its own No as a matter of configuration.
            ("config", Some("permissionPromptTool")) => Blocker::UserRejected,
            ("config", None) if code == "mode:plan" => Blocker::PermissionMode,
            ("config", None | Some("asyncAgent")) => Blocker::UnansweredPrompt,
            ("config", Some("rule")) => Blocker::DenyRule,
            ("config", Some("mode")) => Blocker::PermissionMode,
            ("config", Some("hook")) => Blocker::Hook,
            ("config", Some("classifier")) if code.starts_with("classifier:auto-mode:") => {
                Blocker::AutoModeNoVerdict
            }
            ("config", Some("classifier")) => Blocker::AutoModeBlock,
            ("config", Some("safetyCheck")) => Blocker::SafetyCheck,
            ("config", _) if code.starts_with("rule:") => Blocker::DenyRule,
            ("config", _) if code == "safetyCheck" || code.starts_with("outside") => {
                Blocker::SafetyCheck
            }
            _ => return None,
        })
    }

    fn cause(&self, blocker: Blocker) -> Option<Cause> {
        let prompted = matches!(blocker, Blocker::UnansweredPrompt | Blocker::UserRejected);
        Some(match self.code().split_once(':').unwrap_or((self.code(), "")) {
            _ if self.circuit_breaker == Some("dangerousRemoval") => Cause::DangerousRemoval,
            ("mode", "dontAsk") => Cause::DontAsk,
            ("mode", "plan") => Cause::Plan,
            ("workingDir" | "outsideReadsBlocked" | "outsideWritesBlocked", _) => {
                Cause::OutsideWorkingDir
            }
            _ if !prompted => return None,
            ("rule", _) => Cause::AskRule,
            ("hook", _) => Cause::HookAsked,
            ("classifier", "auto-mode") => Cause::AutoModePause,
            ("safetyCheck", _) => Cause::ProtectedPath,
            ("sandboxOverride", _) => Cause::SandboxOverride,
            ("bashMiss", "no-rule-match") => Cause::NoAllowRule,
            ("bashMiss", _) => Cause::UnanalysableCommand,
            _ => return None,
        })
    }

    /// Returns a denial by `blocker`, with all else that the decision tells.
    pub(crate) fn denial(&self, blocker: Blocker, basis: Basis, tool: Option<&str>) -> Denial {
        let dismissed = blocker == Blocker::UserRejected
            && tool.is_some_and(|tool| Tool::named(tool).is_dialog());
        let mut found = denial(if dismissed { Blocker::DialogDeclined } else { blocker }, basis);
        found.cause = self.cause(blocker);
        found.hook_event = self.hook_event().map(Into::into);
        // The reason for letting a call through says nothing of what refused it later.
        if !self.accepted() {
            found.reason_code = self.reason_code.map(Into::into);
            found.rule_source = self.rule_source().map(Into::into);
        }
        found
    }

    fn rule_source(&self) -> Option<&'a str> {
        self.rule_source.or_else(|| self.code().strip_prefix("rule:"))
    }

    fn hook_event(&self) -> Option<&'a str> {
        self.code().strip_prefix("hook:")
    }
}

/// Reads `toolDenialKind` when nothing else tells. The client also puts `permission-rule` on hooks,
/// modes and hosts, and `user-rejected` without a person's wording is a prompt that nobody saw.
pub(crate) fn blocker_of_kind(kind: &str) -> Blocker {
    match kind {
        "user-rejected" => Blocker::UnansweredPrompt,
        "automode-blocked" => Blocker::AutoModeBlock,
        "automode-unavailable" | "automode-parsing-error" => Blocker::AutoModeNoVerdict,
        _ => Blocker::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_source_is_a_person_only_where_no_rule_decided() {
        let ask_rule = Some("rule:userSettings");
        let cases = [
            (None, Some("bashMiss:no-rule-match"), None, true),
            (None, ask_rule, Some("userSettings"), true),
            (None, None, None, true),
            (Some("rule"), None, Some("userSettings"), false),
            (Some("rule"), None, None, false),
            (None, None, Some("localSettings"), false),
        ];
        for (reason_type, reason_code, rule_source, by_person) in cases {
            let made = |outcome, source| DecisionFields {
                outcome: Some(outcome),
                source: Some(source),
                reason_type,
                reason_code,
                rule_source,
                circuit_breaker: None,
            };
            let refuser = if by_person { Blocker::UserRejected } else { Blocker::DenyRule };
            assert_eq!(made("reject", "user_reject").blocker(), Some(refuser));
            assert_eq!(made("accept", "user_permanent").approved_by_person(), by_person);
            assert!(!made("accept", "config").approved_by_person());
        }
    }
}
