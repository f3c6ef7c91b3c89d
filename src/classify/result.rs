//! Judges a tool result. Fields decide first, then wording, then shape.

use std::cell::OnceCell;

use super::wordings::{self, Wording};
use super::{Decision, denial, extract, fields};
use crate::denial::{Basis, Blocker, Cause, Denial};
use crate::tool::Tool;

/// A tool result with all that the client recorded about it.
#[derive(Default)]
pub struct ToolResult<'a> {
    pub text: &'a str,
    pub is_error: bool,
    pub tool: Option<&'a str>,
    pub subject: Option<&'a str>,
    pub project: Option<&'a str>,
    /// Early clients put no `Exit code N` before a failed command's output.
    pub bare_failures: bool,
    pub kind: Option<&'a str>,
    pub decision: Decision<'a>,
    /// The client says that the call was stopped, skipped or had no tool to run.
    pub call_ended: bool,
    pub sandboxed: Option<bool>,
    pub sandbox_refused: bool,
    /// What a hook's own record says that it answered for this call.
    pub hook_answer: Option<HookAnswer<'a>>,
    /// Looked up once.
    pub wording: OnceCell<Option<&'static Wording>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum HookAnswer<'a> {
    Deny { event: &'a str },
    Ask,
}

impl ToolResult<'_> {
    /// False for most results, and known without the call: the caller can then skip looking for it.
    pub fn may_be_denial(&self) -> bool {
        let marked = self.kind.is_some() || self.decision.rejected() || self.sandbox_refused;
        let (text, wrapped) = self.unwrapped();
        let is_suspect = || {
            self.wording()
                .map_or(!wrapped && !is_system_error(text), |wording| wording.blocker.is_some())
        };
        marked
            || (self.is_error && is_suspect())
            || extract::sandbox_violations(self.text).is_some()
    }

    fn wording(&self) -> Option<&'static Wording> {
        *self.wording.get_or_init(|| wordings::find(self.unwrapped().0))
    }

    /// The text without the client's marks of an error, and whether it had the tag of a tool's own checks.
    fn unwrapped(&self) -> (&str, bool) {
        let wrapped = self.text.trim_start().strip_prefix("<tool_use_error>");
        let text = wrapped.map_or(self.text, |text| {
            text.trim_end().strip_suffix("</tool_use_error>").unwrap_or(text)
        });
        (
            ["Error: ", "ERROR: "]
                .iter()
                .find_map(|lead| text.strip_prefix(lead))
                .unwrap_or(text)
                .trim_start(),
            wrapped.is_some(),
        )
    }

    /// For a result that is no denial: whether the call ran, as opposed to being cancelled or malformed.
    pub fn ran(&self) -> bool {
        let failed_by_itself = self.text.starts_with("Exit code ")
            || self.decision.accepted()
            || is_system_error(self.text);
        let stopped = self.call_ended
            || self.kind.is_some()
            || self.text.starts_with(['<', '['])
            || self.text.starts_with("The user ");
        !self.is_error || failed_by_itself || (self.fails_in_own_words() && !stopped)
    }

    /// The verdict's fields of the record; None if the call was not blocked.
    pub fn classify(&self) -> Option<Denial> {
        let mut found = self.refusal().or_else(|| self.sandbox())?;
        found.message = Some(self.text.into()).filter(|_| !self.text.is_empty());
        Some(found)
    }

    fn sandbox(&self) -> Option<Denial> {
        let violations = extract::sandbox_violations(self.text);
        let printed = violations.is_some()
            && self.tool.is_none_or(|tool| Tool::named(tool).is_shell())
            && self.sandboxed != Some(false);
        let basis = if self.sandbox_refused { Basis::Fields } else { Basis::Wording };
        (self.sandbox_refused || printed).then(|| Denial {
            reason: violations.and_then(extract::own),
            ..denial(Blocker::Sandbox, basis)
        })
    }

    fn refusal(&self) -> Option<Denial> {
        if !self.is_error || matches!(self.kind, Some("interrupted" | "cancelled")) {
            return None;
        }
        let (text, wrapped) = self.unwrapped();
        let wording = self
            .wording()
            .filter(|wording| self.trusts(wording) && !self.quotes_another_call(text));
        if self.call_ended
            && wording.is_none_or(|wording| wording.cause != Some(Cause::ToolRemoved))
        {
            return None;
        }

        let worded = wording.and_then(|wording| wording.blocker);
        let (blocker, basis) = match (self.blocker_by_fields(worded), worded) {
            (Some(blocker), _) => (blocker, Basis::Fields),
            (None, Some(blocker)) => (blocker, Basis::Wording),
            _ if wording.is_some() && self.kind != Some("permission-rule") => return None,
            _ => match self.kind {
                Some(kind) => (fields::blocker_of_kind(kind), Basis::Fields),
                None if self.decision.rejected() => (Blocker::Unknown, Basis::Fields),
                None if wrapped || self.decision.accepted() || is_system_error(text) => {
                    return None;
                }
                None if self.hook_answer == Some(HookAnswer::Ask) => {
                    (Blocker::UnansweredPrompt, Basis::Fields)
                }
                None if self.fails_in_own_words() || self.sandbox().is_some() => return None,
                None => (Blocker::Unknown, Basis::Shape),
            },
        };

        let mut found = self.decision.denial(blocker, basis, self.tool);
        let wording = wording.filter(|wording| wording.blocker == Some(blocker));
        found.cause = self.cause(&found, wording, text);
        match self.hook_answer {
            Some(HookAnswer::Deny { event }) if blocker == Blocker::Hook => {
                found.hook_event = Some(event.into())
            }
            _ if found.cause == Some(Cause::HookAsked) => {
                found.hook_event = Some("PreToolUse".into())
            }
            _ => {}
        }
        extract::read(&mut found, text, wording.is_some());
        Some(found)
    }

    /// Whether the tool's ordinary errors can say anything at all.
    fn fails_in_own_words(&self) -> bool {
        !self.tool.is_some_and(|tool| {
            Tool::named(tool).takes_path()
                || Tool::named(tool).is_dialog()
                || (Tool::named(tool).is_shell() && !self.bare_failures)
        })
    }

    /// Where failures are bare, a command that prints a log of denials can look like one.
    fn quotes_another_call(&self, text: &str) -> bool {
        let named = text
            .strip_prefix("Permission to use Bash with command ")
            .and_then(|command| command.split_whitespace().next());
        self.bare_failures
            && named.zip(self.subject).is_some_and(|(program, command)| !command.contains(program))
    }

    fn trusts(&self, wording: &Wording) -> bool {
        if self.decision.accepted() {
            // These refusals come after the permission check. Anything else is the tool's output.
            return wording.blocker == Some(Blocker::SafetyCheck)
                || wording.pattern.starts_with("Agent type");
        }
        !wording.is_loose()
            || (self.kind != Some("permission-rule")
                && self.tool.is_none_or(|tool| Tool::named(tool).is_shell()))
    }

    fn blocker_by_fields(&self, worded: Option<Blocker>) -> Option<Blocker> {
        let decided = self.decision.blocker().filter(|_| self.decision.rejected());
        let by_kind =
            self.kind.filter(|kind| kind.starts_with("automode-")).map(fields::blocker_of_kind);
        match (decided.or(by_kind), worded) {
            // A stream's copy of the decision has no reason code to tell these apart.
            (Some(Blocker::AutoModeBlock), _) if by_kind == Some(Blocker::AutoModeNoVerdict) => {
                by_kind
            }
            (Some(Blocker::AutoModeBlock), Some(Blocker::AutoModeNoVerdict)) => worded,
            (Some(Blocker::UnansweredPrompt), Some(Blocker::PermissionMode)) => worded,
            (None, _) if matches!(self.hook_answer, Some(HookAnswer::Deny { .. })) => {
                Some(Blocker::Hook)
            }
            (Some(Blocker::Unknown), Some(_)) => None,
            (blocker, _) => blocker,
        }
    }

    fn cause(
        &self,
        found: &Denial,
        wording: Option<&'static Wording>,
        text: &str,
    ) -> Option<Cause> {
        let prompted = matches!(found.blocker, Blocker::UnansweredPrompt | Blocker::UserRejected);
        let asked =
            (prompted && self.hook_answer == Some(HookAnswer::Ask)).then_some(Cause::HookAsked);
        // With prompts turned off, the client quotes the prompt that it would have shown.
        let quoted = prompted.then(|| extract::after(text, "What required approval: ")).flatten();
        let worded = match quoted.map_or(wording, wordings::find).and_then(|wording| wording.cause)
        {
            Some(Cause::NoAllowRule) if extract::asks_for_outside_path(text, self.project) => {
                Some(Cause::OutsideWorkingDir)
            }
            cause => cause,
        };
        [found.cause, asked, worded].into_iter().flatten().min()
    }
}

/// Node's `ENOENT: …` and its kin.
fn is_system_error(text: &str) -> bool {
    let code =
        text.bytes().take_while(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()).count();
    text.starts_with('E') && !text.starts_with("ERR") && code > 2 && text[code..].starts_with(": ")
}
