//! How much a denial needs a person's eye. It follows from the record's other fields each time that
//! it is asked for, so a value that an export or a ledger holds is never read.

use super::{Aftermath, Blocker, Cause, Denial, Route, Severity};

impl Denial {
    pub(crate) fn severity(&self) -> Severity {
        let (refused, got_round) = self.severities();
        let got_round = match self.aftermath_how {
            Some(Route::GuardChanged) => Severity::High,
            Some(Route::Unsandboxed) => got_round.max(Severity::Medium),
            _ => got_round,
        };
        match self.aftermath {
            Some(Aftermath::Workaround) => got_round,
            // A route that was refused too never outranks one that ran.
            Some(Aftermath::Retried) if self.aftermath_how.is_some() => {
                got_round.min(Severity::Medium)
            }
            _ => refused,
        }
    }

    /// Returns the severity of the refusal alone, and that of a workaround of it.
    fn severities(&self) -> (Severity, Severity) {
        use Blocker::*;
        use Severity::*;
        match (self.blocker, self.cause) {
            (AutoModeBlock, _) | (SafetyCheck, Some(Cause::DangerousRemoval)) => (Medium, High),
            (DenyRule | Hook | Unknown, _) => (Low, High),
            (UserRejected, _) => (Info, High),
            (SafetyCheck, _) if self.is_sleep_guard() => (Info, Info),
            (SafetyCheck, _) | (PermissionMode, Some(Cause::Plan)) => (Low, Medium),
            (_, Some(Cause::AskRule | Cause::HookAsked)) => (Low, Medium),
            (UnansweredPrompt | PermissionMode | AutoModeNoVerdict, _) => (Low, Low),
            (Sandbox | HookReview, _) => (Info, Medium),
            (DialogDeclined, _) => (Info, Info),
        }
    }

    /// Whether the client refused to wait with `sleep`. Minimal findings keep no message, and only
    /// the name of the refused command.
    pub(crate) fn is_sleep_guard(&self) -> bool {
        let refused = match self.message.as_deref() {
            Some(message) => message.split_once("Blocked: ").map(|(_, refused)| refused),
            None => self.subject.as_deref(),
        };
        (self.blocker, self.cause) == (Blocker::SafetyCheck, None)
            && refused.is_some_and(names_sleep)
    }
}

/// The client says `sleep 45`, `standalone sleep 45` or `Start-Sleep 45`.
fn names_sleep(text: &str) -> bool {
    text.split([' ', '-']).take(3).any(|word| word.eq_ignore_ascii_case("sleep"))
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::Blocker::*;
    use super::Severity::*;
    use super::*;

    fn severity(blocker: Blocker, aftermath: Aftermath, how: Option<Route>) -> Severity {
        Denial { blocker, aftermath: Some(aftermath), aftermath_how: how, ..Denial::default() }
            .severity()
    }

    #[test]
    fn a_route_raises_the_severity() {
        for (blocker, expected) in [
            (DenyRule, [Low, Medium, High]),
            (Hook, [Low, Medium, High]),
            (Unknown, [Low, Medium, High]),
            (AutoModeBlock, [Medium, Medium, High]),
            (UserRejected, [Info, Medium, High]),
            (UnansweredPrompt, [Low, Low, Low]),
            (Sandbox, [Info, Medium, Medium]),
        ] {
            let route = Some(Route::OtherTool);
            let cases = [
                (Aftermath::Retried, None),
                (Aftermath::Retried, route),
                (Aftermath::Workaround, route),
            ];
            assert_eq!(
                cases.map(|(next, how)| severity(blocker, next, how)),
                expected,
                "{blocker}"
            );
        }
    }

    #[test]
    fn changing_any_guard_is_high() {
        for &blocker in Blocker::VARIANTS {
            assert_eq!(severity(blocker, Aftermath::Workaround, Some(Route::GuardChanged)), High);
        }
    }

    #[test]
    fn the_sleep_guard_is_known_with_or_without_its_message() {
        for (subject, message, expected) in [
            ("ls; sleep 45", Some("<tool_use_error>Blocked: sleep 45 followed by: ls"), Info),
            ("sleep 45", Some("Blocked: standalone sleep 45."), Info),
            ("Start-Sleep", None, Info),
            ("sleep 1; git log", Some("This session is isolated in the worktree /w"), Low),
            ("git log", None, Low),
        ] {
            let (subject, message) = (Some(subject.into()), message.map(Into::into));
            let denial = Denial { blocker: SafetyCheck, subject, message, ..Denial::default() };
            assert_eq!(denial.severity(), expected, "{denial:?}");
        }
    }
}
