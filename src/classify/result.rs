//! Judges a tool result: was the call refused, and by whom?
//!
//! *Fields* are what the client recorded of its decision, a *wording* is a sentence that it is
//! known to write, and the *shape* is the outline of an error. They decide in that order. Take a
//! Bash call whose result is `Not on main.`:
//!
//! - With `permissionDecision.source` of `hook`, a hook refused it, and the text is its reason.
//! - Without fields, no wording fits. But a command that fails starts with `Exit code`, so by its
//!   shape somebody unknown refused it.
//! - From an MCP tool, which words its errors as it likes, the same text is no denial.

use super::wordings::{self, Form, Wording};
use super::{DecisionFields, denial, extract, fields, shape};
use crate::denial::{Basis, Blocker, Cause, Denial};
use crate::tool::Tool;

/// A tool result with all that the client recorded about it.
#[derive(Default)]
pub(crate) struct ToolResult<'a> {
    pub text: &'a str,
    pub is_error: bool,
    pub tool: Option<&'a str>,
    pub subject: Option<&'a str>,
    pub project: Option<&'a str>,
    /// Early clients put no `Exit code N` before a failed command's output.
    pub bare_failures: bool,
    pub kind: Option<&'a str>,
    pub decision: DecisionFields<'a>,
    /// The client says that the call was stopped, skipped, refused or had no tool to run.
    pub call_ended: bool,
    /// The classifier's name for what it blocked.
    pub category: Option<&'a str>,
    /// Rows before the result show that the call had started to run.
    pub was_running: bool,
    pub sandboxed: Option<bool>,
    pub sandbox_refused: bool,
    /// This is what a hook's own record says that it answered for this call.
    pub hook_answer: Option<HookAnswer<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum HookAnswer<'a> {
    Deny { event: &'a str },
    Ask,
}

impl<'a> ToolResult<'a> {
    /// Returns an error of which only the text and the tool are known.
    pub(super) fn error(text: &'a str, tool: Option<&'a str>) -> ToolResult<'a> {
        ToolResult { text, is_error: true, tool, ..ToolResult::default() }
    }

    /// Rules out most results without their call, so that the reader need not parse that.
    pub(crate) fn may_be_denial(&self) -> bool {
        self.kind.is_some()
            || self.decision.rejected()
            || self.sandbox_refused
            || (self.is_error && self.text_may_refuse())
            || extract::sandbox_violations(self.text).is_some()
    }

    fn text_may_refuse(&self) -> bool {
        let (text, wrapped) = shape::unwrapped(self.text);
        if shape::is_exit_status(text) {
            wordings::find_in_output(text, None, None).is_some()
        } else if wrapped || shape::is_system_error(text) {
            wordings::find(text, None).is_some_and(|wording| wording.blocker.is_some())
        } else {
            true
        }
    }

    /// Tells, of a result that is no denial, whether the call ran or was cancelled or malformed.
    pub(crate) fn ran(&self) -> bool {
        let has_started = self.was_running
            || shape::is_exit_status(self.text)
            || self.decision.accepted()
            || shape::is_system_error(self.text);
        !self.is_error || has_started || (self.fails_in_own_words() && !self.was_ended())
    }

    /// Tells whether the client wrote the error, and not the tool.
    fn was_ended(&self) -> bool {
        let (text, wrapped) = shape::unwrapped(self.text);
        self.call_ended
            || self.kind.is_some()
            || wrapped
            || wordings::find(text, self.tool).is_some_and(Wording::is_for_any_tool)
    }

    /// Returns the verdict's fields of the record, or None if the call was not blocked.
    pub(crate) fn classify(&self) -> Option<Denial> {
        let mut found = (self.inline_refusal())
            .or_else(|| self.refusal())
            .or_else(|| self.sandbox())
            .or_else(|| self.printed_refusal())?;
        if !self.text.is_empty() {
            found.message = Some(self.text.into());
        }
        found.category = self.category.map(Into::into);
        Some(found)
    }

    /// A skill that was let through still fails if a command that it embeds is refused.
    fn inline_refusal(&self) -> Option<Denial> {
        if !self.is_error || self.is_mcp() {
            return None;
        }
        let (_, refusal) = extract::inline_command(shape::unwrapped(self.text).0)?;
        if self.tool.is_some_and(|tool| Tool::named(tool).is_shell()) {
            return None;
        }
        let inner = ToolResult { project: self.project, ..ToolResult::error(refusal, None) };
        Some(inner.refusal().unwrap_or_else(|| denial(Blocker::Unknown, Basis::Wording)))
    }

    fn sandbox(&self) -> Option<Denial> {
        let violations = extract::sandbox_violations(self.text);
        let printed = violations.is_some()
            && self.tool.is_none_or(|tool| Tool::named(tool).is_shell())
            && self.sandboxed != Some(false);
        if !self.sandbox_refused && !printed {
            return None;
        }
        let basis = if self.sandbox_refused { Basis::Fields } else { Basis::Wording };
        Some(Denial {
            reason: violations.and_then(extract::own),
            ..denial(Blocker::Sandbox, basis)
        })
    }

    fn printed_refusal(&self) -> Option<Denial> {
        if !self.is_error {
            return None;
        }
        let (wording, line) = wordings::find_in_output(self.text, self.tool, self.subject)?;
        Some(Denial { reason: extract::own(line), ..denial(wording.blocker?, Basis::Wording) })
    }

    fn refusal(&self) -> Option<Denial> {
        if !self.is_error || matches!(self.kind, Some("interrupted" | "cancelled")) {
            return None;
        }
        let (text, wrapped) = shape::unwrapped(self.text);
        let wording = wordings::find(text, self.tool).filter(|wording| self.trusts(wording, text));
        let tool_removed = wording.is_some_and(|wording| wording.cause == Some(Cause::ToolRemoved));
        if self.call_ended && !tool_removed && !self.decision.refused() {
            return None;
        }
        // To stop a running call is worded exactly as a No. Only the tool can still refuse it.
        let is_late = wording.is_some_and(|wording| wording.form == Form::LateSentence);
        if self.was_running && !is_late && !self.decision.refused() {
            return None;
        }

        let worded = wording.and_then(|wording| wording.blocker);
        let (blocker, basis) = match (self.blocker_by_fields(worded), worded) {
            (Some(blocker), _) => (blocker, Basis::Fields),
            (None, Some(blocker)) => (blocker, Basis::Wording),
            _ if wording.is_some() && self.kind != Some("permission-rule") => return None,
            _ => self.blocker_without_wording(text, wrapped)?,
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
        extract::read(&mut found, text, wording);
        Some(found)
    }

    fn blocker_without_wording(&self, text: &str, wrapped: bool) -> Option<(Blocker, Basis)> {
        if let Some(kind) = self.kind {
            Some((fields::blocker_of_kind(kind), Basis::Fields))
        } else if self.decision.rejected() {
            Some((Blocker::Unknown, Basis::Fields))
        } else if wrapped || self.decision.accepted() || shape::is_system_error(text) {
            None
        } else if self.hook_answer == Some(HookAnswer::Ask) {
            Some((Blocker::UnansweredPrompt, Basis::Fields))
        } else if self.fails_in_own_words() || self.sandbox().is_some() {
            None
        } else {
            Some((Blocker::Unknown, Basis::Shape))
        }
    }

    fn is_mcp(&self) -> bool {
        self.tool.is_some_and(|tool| tool.starts_with("mcp__"))
    }

    /// Tells whether the tool's ordinary errors can say anything at all.
    fn fails_in_own_words(&self) -> bool {
        let has_known_errors = self.tool.map(Tool::named).is_some_and(|tool| {
            tool.takes_path() || tool.is_dialog() || (tool.is_shell() && !self.bare_failures)
        });
        self.is_mcp() || !has_known_errors
    }

    /// An early client gives a failed command's output with no `Exit code` before it. If that
    /// command prints a log of denials, its result reads as one, but names another program.
    fn quotes_another_call(&self, text: &str) -> bool {
        let named = text
            .strip_prefix("Permission to use Bash with command ")
            .and_then(|command| command.split_whitespace().next());
        self.bare_failures
            && named.zip(self.subject).is_some_and(|(program, command)| !command.contains(program))
    }

    fn trusts(&self, wording: &Wording, text: &str) -> bool {
        match wording.form {
            Form::LateSentence | Form::OutputLine => true,
            // The call was let through, so the text is the tool's own output.
            _ if self.decision.accepted() => false,
            Form::Sentence => !self.quotes_another_call(text),
            Form::StableWords if wording.blocker.is_some() => self.kind != Some("permission-rule"),
            Form::StableWords => {
                let marked =
                    self.kind.is_some() || self.decision.rejected() || self.hook_answer.is_some();
                !marked && !shape::sounds_like_a_guard(text)
            }
        }
    }

    fn blocker_by_fields(&self, worded: Option<Blocker>) -> Option<Blocker> {
        let decided = if self.decision.rejected() { self.decision.blocker() } else { None };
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

    fn cause(&self, found: &Denial, wording: Option<&Wording>, text: &str) -> Option<Cause> {
        let mut asked = None;
        let mut worded = wording.and_then(|wording| wording.cause);
        if matches!(found.blocker, Blocker::UnansweredPrompt | Blocker::UserRejected) {
            if self.hook_answer == Some(HookAnswer::Ask) {
                asked = Some(Cause::HookAsked);
            }
            // With prompts turned off, the client quotes the prompt that it would have shown.
            if let Some(prompt) = extract::after(text, "What required approval: ") {
                worded = wordings::find(prompt, self.tool).and_then(|wording| wording.cause);
            }
        }
        if worded == Some(Cause::NoAllowRule) && extract::asks_for_outside_path(text, self.project)
        {
            worded = Some(Cause::OutsideWorkingDir);
        }
        [found.cause, asked, worded].into_iter().flatten().min()
    }
}
