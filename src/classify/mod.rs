//! Client fields and wordings → blocker. Fields decide first, then wording, then shape.

mod fields;
mod wordings;
mod words;

use std::cell::OnceCell;

pub use fields::Decision;
pub use words::part_needing_approval;

use crate::denial::{Basis, Blocker, Cause, Denial};
use wordings::Wording;

/// Changes whenever the classifier does, so that a ledger knows to read its inputs again.
pub const REVISION: u64 = {
    use xxhash_rust::const_xxh64::xxh64;
    let seed = xxh64(env!("CARGO_PKG_VERSION").as_bytes(), 0);
    let seed = xxh64(include_bytes!("fields.rs"), xxh64(include_bytes!("mod.rs"), seed));
    xxh64(include_bytes!("wordings.rs"), xxh64(include_bytes!("words.rs"), seed))
};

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

pub fn is_before(version: &str, release: [u32; 3]) -> bool {
    version.split(['.', '-']).map_while(|part| part.parse::<u32>().ok()).lt(release)
}

pub fn is_shell(tool: &str) -> bool {
    matches!(tool, "Bash" | "PowerShell" | "Monitor")
}

pub fn is_dialog(tool: &str) -> bool {
    matches!(tool, "ExitPlanMode" | "exit_plan_mode" | "EnterPlanMode" | "AskUserQuestion")
}

pub fn is_file_tool(tool: &str) -> bool {
    matches!(tool, "Read" | "Edit" | "MultiEdit" | "Write" | "NotebookEdit" | "NotebookRead" | "Grep" | "Glob" | "LS")
}

fn denial(blocker: Blocker, basis: Basis) -> Denial {
    Denial { blocker, basis, ..Denial::default() }
}

impl ToolResult<'_> {
    /// False for most results, and known without the call: the caller can then skip looking for it.
    pub fn may_be_denial(&self) -> bool {
        let marked = self.kind.is_some() || self.decision.rejected() || self.sandbox_refused;
        let (text, wrapped) = self.unwrapped();
        let is_suspect =
            || self.wording().map_or(!wrapped && !is_system_error(text), |wording| wording.blocker.is_some());
        marked || (self.is_error && is_suspect()) || words::sandbox_violations(self.text).is_some()
    }

    fn wording(&self) -> Option<&'static Wording> {
        *self.wording.get_or_init(|| wordings::find(self.unwrapped().0))
    }

    /// The text without the client's marks of an error, and whether it had the tag of a tool's own checks.
    fn unwrapped(&self) -> (&str, bool) {
        let wrapped = self.text.trim_start().strip_prefix("<tool_use_error>");
        let text = wrapped.map_or(self.text, |text| text.trim_end().strip_suffix("</tool_use_error>").unwrap_or(text));
        (
            ["Error: ", "ERROR: "].iter().find_map(|lead| text.strip_prefix(lead)).unwrap_or(text).trim_start(),
            wrapped.is_some(),
        )
    }

    /// For a result that is no denial: whether the call ran, as opposed to being cancelled or malformed.
    pub fn ran(&self) -> bool {
        let failed_by_itself =
            self.text.starts_with("Exit code ") || self.decision.accepted() || is_system_error(self.text);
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
        let violations = words::sandbox_violations(self.text);
        let printed = violations.is_some() && self.tool.is_none_or(is_shell) && self.sandboxed != Some(false);
        let basis = if self.sandbox_refused { Basis::Fields } else { Basis::Wording };
        (self.sandbox_refused || printed)
            .then(|| Denial { reason: violations.and_then(words::own), ..denial(Blocker::Sandbox, basis) })
    }

    fn refusal(&self) -> Option<Denial> {
        if !self.is_error || matches!(self.kind, Some("interrupted" | "cancelled")) {
            return None;
        }
        let (text, wrapped) = self.unwrapped();
        let wording = self.wording().filter(|wording| self.trusts(wording) && !self.quotes_another_call(text));
        if self.call_ended && wording.is_none_or(|wording| wording.cause != Some(Cause::ToolRemoved)) {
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
                None if wrapped || self.decision.accepted() || is_system_error(text) => return None,
                None if self.hook_answer == Some(HookAnswer::Ask) => (Blocker::UnansweredPrompt, Basis::Fields),
                None if self.fails_in_own_words() || self.sandbox().is_some() => return None,
                None => (Blocker::Unknown, Basis::Shape),
            },
        };

        let mut found = self.decision.denial(blocker, basis, self.tool);
        let wording = wording.filter(|wording| wording.blocker == Some(blocker));
        found.cause = self.cause(&found, wording, text);
        match self.hook_answer {
            Some(HookAnswer::Deny { event }) if blocker == Blocker::Hook => found.hook_event = Some(event.into()),
            _ if found.cause == Some(Cause::HookAsked) => found.hook_event = Some("PreToolUse".into()),
            _ => {}
        }
        words::read(&mut found, text, wording.is_some());
        Some(found)
    }

    /// Whether the tool's ordinary errors can say anything at all.
    fn fails_in_own_words(&self) -> bool {
        !self.tool.is_some_and(|tool| is_file_tool(tool) || is_dialog(tool) || (is_shell(tool) && !self.bare_failures))
    }

    /// Where failures are bare, a command that prints a log of denials can look like one.
    fn quotes_another_call(&self, text: &str) -> bool {
        let named = text
            .strip_prefix("Permission to use Bash with command ")
            .and_then(|command| command.split_whitespace().next());
        self.bare_failures && named.zip(self.subject).is_some_and(|(program, command)| !command.contains(program))
    }

    fn trusts(&self, wording: &Wording) -> bool {
        if self.decision.accepted() {
            // These refusals come after the permission check. Anything else is the tool's output.
            return wording.blocker == Some(Blocker::SafetyCheck) || wording.pattern.starts_with("Agent type");
        }
        !wording.is_loose() || (self.kind != Some("permission-rule") && self.tool.is_none_or(is_shell))
    }

    fn blocker_by_fields(&self, worded: Option<Blocker>) -> Option<Blocker> {
        let decided = self.decision.blocker().filter(|_| self.decision.rejected());
        let by_kind = self.kind.filter(|kind| kind.starts_with("automode-")).map(fields::blocker_of_kind);
        match (decided.or(by_kind), worded) {
            // A stream's copy of the decision has no reason code to tell these apart.
            (Some(Blocker::AutoModeBlock), _) if by_kind == Some(Blocker::AutoModeNoVerdict) => by_kind,
            (Some(Blocker::AutoModeBlock), Some(Blocker::AutoModeNoVerdict)) => worded,
            (Some(Blocker::UnansweredPrompt), Some(Blocker::PermissionMode)) => worded,
            (None, _) if matches!(self.hook_answer, Some(HookAnswer::Deny { .. })) => Some(Blocker::Hook),
            (Some(Blocker::Unknown), Some(_)) => None,
            (blocker, _) => blocker,
        }
    }

    fn cause(&self, found: &Denial, wording: Option<&'static Wording>, text: &str) -> Option<Cause> {
        let prompted = matches!(found.blocker, Blocker::UnansweredPrompt | Blocker::UserRejected);
        let asked = (prompted && self.hook_answer == Some(HookAnswer::Ask)).then_some(Cause::HookAsked);
        // With prompts turned off, the client quotes the prompt that it would have shown.
        let quoted = prompted.then(|| words::after(text, "What required approval: ")).flatten();
        let worded = match quoted.map_or(wording, wordings::find).and_then(|wording| wording.cause) {
            Some(Cause::NoAllowRule) if words::asks_for_outside_path(text, self.project) => {
                Some(Cause::OutsideWorkingDir)
            }
            cause => cause,
        };
        [found.cause, asked, worded].into_iter().flatten().min()
    }
}

/// Node's `ENOENT: …` and its kin.
fn is_system_error(text: &str) -> bool {
    let code = text.bytes().take_while(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()).count();
    text.starts_with('E') && !text.starts_with("ERR") && code > 2 && text[code..].starts_with(": ")
}

impl Decision<'_> {
    /// A denial by `blocker`, with all else that the decision tells.
    pub fn denial(&self, blocker: Blocker, basis: Basis, tool: Option<&str>) -> Denial {
        let dismissed = blocker == Blocker::UserRejected && tool.is_some_and(is_dialog);
        Denial {
            cause: self.cause(blocker),
            reason_code: self.reason_code.filter(|_| !self.accepted()).map(Into::into),
            rule_source: self.rule_source().filter(|_| !self.accepted()).map(Into::into),
            hook_event: self.hook_event().map(Into::into),
            ..denial(if dismissed { Blocker::DialogDeclined } else { blocker }, basis)
        }
    }
}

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
        _ => Denial { reason: words::own(reason), ..denial(Blocker::AutoModeBlock, Basis::Fields) },
    }
}

/// The SDK's `permission_denied` event. Its reason type often says why the client asked, so the message goes first.
pub fn denied_event(tool: Option<&str>, message: &str, reason_type: Option<&str>, reason: Option<&str>) -> Denial {
    let worded = ToolResult { text: message, is_error: true, tool, ..ToolResult::default() }.classify();
    let by_type = match reason_type {
        Some("classifier") => classifier_reason(reason.unwrap_or_default()),
        Some("hook") => Denial { reason: reason.and_then(words::own), ..denial(Blocker::Hook, Basis::Fields) },
        Some("mode") => denial(Blocker::PermissionMode, Basis::Fields),
        Some("rule") => denial(Blocker::DenyRule, Basis::Fields),
        Some("permissionPromptTool") => denial(Blocker::UserRejected, Basis::Fields),
        Some("asyncAgent" | "workingDir" | "sandboxOverride") => denial(Blocker::UnansweredPrompt, Basis::Fields),
        _ => denial(Blocker::Unknown, Basis::Fields),
    };
    let mut found = match worded.filter(|worded| worded.blocker != Blocker::Unknown) {
        Some(worded) if worded.blocker == by_type.blocker => {
            let cause = by_type.cause.or(worded.cause);
            Denial { basis: Basis::Fields, cause, reason: by_type.reason.or(worded.reason), ..worded }
        }
        Some(worded) => worded,
        None => by_type,
    };
    if found.blocker == Blocker::UnansweredPrompt && reason_type == Some("rule") {
        found.cause = Some(Cause::AskRule);
    }
    found.message = words::own(message);
    found
}

/// What a hook sent back after the call ran, or at the end of a turn.
pub fn hook_review(event: &str, output: &str, command: Option<&str>, basis: Basis) -> Denial {
    let mut found = denial(Blocker::HookReview, basis);
    found.hook_event = Some(event.into());
    found.hook = command.map(Into::into);
    found.message = Some(output.into());
    words::read_hook_output(&mut found, output);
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
    let turn_end = rest.strip_prefix("hook feedback:\n").map(|output| Feedback::TurnEnd { event: name, output });
    turn_end
        .or_else(|| rest.strip_prefix("operation feedback:\n").map(|output| Feedback::Operation { tool: name, output }))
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
    words::read_hook_output(&mut found, &output);
    Some(found)
}
