//! What can be seen in text without parsing it.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::bytes::Regex;

use super::nesting::{Nesting, Progress};
use crate::source::hook_log;

/// A list of denials that is not empty, even one that is quoted inside a string.
static LISTS_DENIALS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)"permission_denials(\\*"\s*:\s*\[\s*([^\s\]]|$)|_count\\*"\s*:\s*[1-9])"#)
        .expect("the pattern is valid")
});

static HOOK_LOG_SIGN: LazyLock<Finder> = LazyLock::new(|| Finder::new(" tool="));

pub(crate) fn lists_denials(text: &[u8]) -> bool {
    // Most lines of a log have no quote, and most runs then never build the pattern.
    memchr::memchr(b'"', text).is_some() && LISTS_DENIALS.is_match(text)
}

pub(crate) fn has_hook_log_sign(line: &[u8]) -> bool {
    HOOK_LOG_SIGN.find(line).is_some()
}

pub(crate) fn is_hook_log_entry(line: &[u8]) -> bool {
    has_hook_log_sign(line) && hook_log::text_line(line).is_some()
}

/// Whether the text starts with a record that is not spread over lines.
pub(crate) fn starts_with_line_record(head: &[u8]) -> bool {
    let first_line = memchr::memchr(b'\n', head).map(|end| head[..end].trim_ascii_end());
    head.starts_with(b"{")
        && first_line
            .is_none_or(|line| matches!(Nesting::default().feed(line), Progress::Closed(_)))
}

/// The first `{` that a key or the line's end follows. One that follows a key is a value.
pub(crate) fn record_start(text: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'{', text).find(|&at| {
        matches!(text[at + 1..].trim_ascii_start(), [] | [b'"', ..])
            && !text[..at].trim_ascii_end().ends_with(b"\":")
    })
}

/// Whether a record that was cut before its second key began as a run's first message does.
pub(crate) fn starts_like_a_run(json: &[u8]) -> bool {
    let start: Vec<u8> = json.iter().copied().filter(|&byte| byte != b' ').take(32).collect();
    let firsts = [br#"{"type":"system","subtype""#, br#"{"type":"result","subtype""#];
    start.len() > 1 && firsts.iter().any(|first| first.starts_with(&start))
}

/// Whether a record starts as the client writes what the model and its tools said.
pub(crate) fn starts_like_a_message(json: &[u8]) -> bool {
    json.starts_with(br#"{"type":"assistant","message":"#)
        || json.starts_with(br#"{"type":"user","message":"#)
}
