//! What the outline of an error tells, whatever its sentence.

use crate::words::is_among;

/// A guard that reports a failed check also says what that stops, or what to do first.
const GUARD_WORDS: [&str; 25] = [
    "approval",
    "approve",
    "approved",
    "before",
    "block",
    "blocked",
    "blocking",
    "commit",
    "committing",
    "denied",
    "deny",
    "first",
    "fix",
    "forbidden",
    "gate",
    "guard",
    "hook",
    "must",
    "never",
    "permitted",
    "policy",
    "prohibited",
    "protected",
    "refused",
    "refusing",
];

/// Returns the text without the client's marks of an error, and whether it had the tag that a
/// tool's own checks put round it.
pub(crate) fn unwrapped(text: &str) -> (&str, bool) {
    let inside = text.trim_start().strip_prefix("<tool_use_error>");
    let text = match inside {
        Some(inside) => inside.trim_end().strip_suffix("</tool_use_error>").unwrap_or(inside),
        None => text,
    };
    let text =
        text.strip_prefix("Error: ").or_else(|| text.strip_prefix("ERROR: ")).unwrap_or(text);
    (text.trim_start(), inside.is_some())
}

pub(crate) fn is_exit_status(text: &str) -> bool {
    text.starts_with("Exit code ")
}

/// Recognises Node's `ENOENT: …` and its kin.
pub(crate) fn is_system_error(text: &str) -> bool {
    let code =
        text.bytes().take_while(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()).count();
    text.starts_with('E') && !text.starts_with("ERR") && code > 2 && text[code..].starts_with(": ")
}

pub(crate) fn sounds_like_a_guard(text: &str) -> bool {
    if text.contains("not allowed") {
        return true;
    }
    // The punctuation of a path stays in its word, so that a folder named `policy` does not count.
    let words = text.split_whitespace();
    words
        .map(|word| word.trim_matches(['.', ',', ':', ';', '!', '[', ']', '(', ')', '*']))
        .any(|word| is_among(word, &GUARD_WORDS))
}
