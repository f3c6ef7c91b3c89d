//! Why a call was stopped, in the blocker's own words.
//!
//! The *gist* of those words is their opening, on one line. Its *template* leaves out what
//! varies from call to call, so that like reasons can be counted together.
//!
//! ```text
//! words     "Gate failed:\n\nReason: src/a.rs has 310 lines.\nSplit it."
//! gist      "Gate failed: src/a.rs has 310 lines."
//! template  "Gate failed: * has * lines."
//! ```

use arcstr::ArcStr;

use crate::denial::{Blocker, Cause, Denial, SAFETY_CATEGORIES};

/// The gist is looked for in this much of a message.
const MAX_BYTES_READ: usize = 8192;
const MAX_GIST_BYTES: usize = 300;
/// A first line of up to this many words that is no sentence only introduces the reason.
const MAX_HEADING_WORDS: usize = 6;
const VARYING: &str = "*";

/// The hook's or guard's words, the classifier's reason, or the person's feedback.
pub(crate) fn own_words(denial: &Denial) -> Option<&str> {
    let message_tells = match denial.blocker {
        Blocker::Unknown | Blocker::AutoModeNoVerdict => true,
        Blocker::SafetyCheck => denial.cause.is_none(),
        // With neither a call nor a cause, only the message tells anything.
        Blocker::UnansweredPrompt => denial.tool.is_none() && denial.cause.is_none(),
        _ => false,
    };
    let words = if message_tells { denial.message.as_deref() } else { None };
    let words = denial.reason.as_deref().or(words)?.trim();
    let words = words.trim_start_matches("<tool_use_error>").trim_end_matches("</tool_use_error>");
    if words.is_empty() { None } else { Some(words) }
}

pub(crate) fn gist(denial: &Denial) -> Option<String> {
    let words = own_words(denial)?;
    let mut lines = lines(&words[..words.floor_char_boundary(MAX_BYTES_READ)]);
    let first = lines.next()?;
    let is_heading = first.ends_with(':')
        || first.split(' ').count() <= MAX_HEADING_WORDS && !first.ends_with(['.', '!', '?', '。']);
    let stated = lines.clone().find_map(|line| line.strip_prefix("Reason: "));
    // A line with a path or a number changes from call to call, as a linter's does.
    let second = lines.next().filter(|line| !line.split_whitespace().any(varies));
    let gist = match stated.or(second) {
        Some(more) if is_heading => format!("{}: {more}", first.trim_end_matches(':')),
        _ => first.trim_end_matches(':').to_owned(),
    };
    Some(match gist.floor_char_boundary(MAX_GIST_BYTES) {
        end if end < gist.len() => format!("{}…", &gist[..end]),
        _ => gist,
    })
}

/// The lines that say something. A hook that prints JSON often leaves its line breaks escaped, so
/// those count too, unless the backslash may belong to a Windows path.
fn lines(text: &str) -> impl Iterator<Item = &str> + Clone {
    let escaped = if text.contains(r"\n\n") || text.contains(r":\n ") { r"\n" } else { "\n" };
    let lines = text.lines().flat_map(move |line| line.split(escaped)).map(str::trim);
    lines.filter(|line| line.contains(char::is_alphanumeric))
}

/// Whether a word is a path, a file's name or a number.
fn varies(word: &str) -> bool {
    let word = word.trim_matches(|c: char| !c.is_alphanumeric() && c != '/');
    word.is_ascii() && word.contains(|c: char| c.is_ascii_digit() || "/\\.".contains(c))
}

pub(crate) fn template(denial: &Denial) -> Option<String> {
    let mut gist = gist(denial)?;
    let calls = [&denial.subject, &denial.refused_part].into_iter().flatten();
    for call in calls.filter(|call| call.contains(' ')) {
        gist = gist.replace(call.as_str(), VARYING);
    }
    // Languages without spaces set a path or a number right beside their words.
    let mut words: Vec<&str> = Vec::new();
    for word in gist.split_whitespace() {
        let mut rest = if denial.tool.as_deref() == Some(word) { VARYING } else { word };
        while let Some(first) = rest.chars().next() {
            let end = rest.find(|c: char| c.is_ascii() != first.is_ascii()).unwrap_or(rest.len());
            words.push(if varies(&rest[..end]) { VARYING } else { &rest[..end] });
            rest = &rest[end..];
        }
    }
    words.dedup();
    Some(words.join(" "))
}

/// The `[Label]` that auto mode's classifier gave.
pub(crate) fn classifier_label(denial: &Denial) -> Option<ArcStr> {
    let label = denial.reason.as_ref().and_then(|reason| reason.strip_prefix('[')?.split_once(']'));
    let category =
        denial.category.clone().filter(|name| !SAFETY_CATEGORIES.contains(&name.as_str()));
    label.map(|(label, _)| label.into()).or(category)
}

pub(crate) fn cause_in_words(cause: Cause) -> &'static str {
    match cause {
        Cause::BrokenHook => "the hook is broken",
        Cause::HostFailed => "the host failed to answer",
        Cause::DontAsk => "not allowed in dontAsk mode",
        Cause::Plan => "plan mode",
        Cause::AutoModePause => "auto mode had paused",
        Cause::HookAsked => "a hook asked",
        Cause::AskRule => "an ask rule",
        Cause::SandboxOverride => "it would leave the sandbox",
        Cause::DangerousRemoval => "a dangerous removal",
        Cause::ProtectedPath => "a protected path",
        Cause::OutsideWorkingDir => "outside the working folders",
        Cause::UnanalysableCommand => "too complex to check",
        Cause::ToolRemoved => "the tool is removed",
        Cause::NoAllowRule => "no allow rule",
    }
}

/// It follows the blocker's name, for readers who have not met that yet.
pub(crate) fn blocker_in_words(blocker: Blocker) -> &'static str {
    match blocker {
        Blocker::DenyRule => "a deny rule matched",
        Blocker::Hook => "a hook said no",
        Blocker::UnansweredPrompt => "nobody was there to approve",
        Blocker::UserRejected => "recorded as a person's No",
        Blocker::PermissionMode => "the session's mode forbade it",
        Blocker::AutoModeBlock => "auto mode's classifier said no",
        Blocker::AutoModeNoVerdict => "the classifier gave no answer",
        Blocker::SafetyCheck => "a check built into Claude Code",
        Blocker::Unknown => "the record does not say who",
        Blocker::Sandbox => "it ran, but partly refused",
        Blocker::HookReview => "it ran, and a hook objected",
        Blocker::DialogDeclined => "recorded as dismissed",
    }
}

/// Returns one line that explains a blocker to somebody who has not read the manual.
pub(crate) fn blocker_explained(blocker: Blocker) -> &'static str {
    match blocker {
        Blocker::DenyRule => "A deny rule in personal, shared or managed settings matched.",
        Blocker::Hook => "A hook, which is a script that checks calls, refused it.",
        Blocker::UnansweredPrompt => "The call needed approval, and nobody was there to give it.",
        Blocker::UserRejected => {
            "It is recorded as the No of a person, or of a program in their place."
        }
        Blocker::PermissionMode => "The session's mode, dontAsk or plan, does not allow the call.",
        Blocker::AutoModeBlock => "Auto mode's classifier judged the call unsafe.",
        Blocker::AutoModeNoVerdict => "Auto mode's classifier could not judge the call.",
        Blocker::SafetyCheck => "A check that is built into Claude Code refused, with no prompt.",
        Blocker::Unknown => "The call was refused, but the record does not say by whom.",
        Blocker::Sandbox => "The command ran, and the sandbox refused a part of it.",
        Blocker::HookReview => "The work was done, and a hook sent it back.",
        Blocker::DialogDeclined => "A plan or a question was recorded as dismissed.",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn saying(words: &str) -> Denial {
        let subject = Some("rm -r old".into());
        Denial { message: Some(words.into()), subject, ..Denial::default() }
    }

    #[test]
    fn a_heading_is_joined_to_its_reason() {
        for (words, expected) in [
            ("Frozen until Monday.\nAsk Ann.", "Frozen until Monday."),
            (r"Gate failed:\n\n[style] Untidy.\nMore", "Gate failed: [style] Untidy."),
            ("Stopped by Fence\n\nTip: see\nReason: No resets.", "Stopped by Fence: No resets."),
            ("=====\nLint failed:\nsrc/a.js:3 unused x", "Lint failed"),
            (r"Keep out of C:\new", r"Keep out of C:\new"),
            ("<tool_use_error>Not now.</tool_use_error>", "Not now."),
        ] {
            assert_eq!(gist(&saying(words)).unwrap(), expected);
        }
    }

    #[test]
    fn reasons_are_alike_but_for_paths_and_numbers() {
        let are_alike = |one, other| template(&saying(one)) == template(&saying(other));
        assert!(are_alike("'/a/b' has 310 lines.", r"'C:\c' has 4,000 lines."));
        assert!(are_alike("Do not edit a.rs, b.rs.", "Do not edit .env.local."));
        assert!(are_alike("a.rsは3行です", "b.rsは40行です"));
        assert!(are_alike("Refused: rm -r old", "Refused: /bin/true"));
        assert!(!are_alike("Use trash.", "Use git."));
        assert!(!are_alike("a.rsは長い", "a.rsは禁止"));
    }
}
