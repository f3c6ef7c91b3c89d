//! Reads the few JSON tokens around a marker, in the order that the client writes them. Each
//! function gives None for any other order, and the line is then parsed.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;

use super::record::{ContentPart, RecordedDecision, result_text};
use super::{Approval, Glimpse, Output};
use crate::classify::{self, ToolResult};
use crate::json::{Any, split_string};

/// Returns the bytes before the next line break.
pub(crate) fn rest_of_line(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(b'\n', bytes).unwrap_or(bytes.len())]
}

/// Returns what follows `tokens`, if `bytes` starts with them. Blanks may stand between them.
#[inline(always)]
pub(crate) fn after<'a, const N: usize>(bytes: &'a [u8], tokens: [&[u8]; N]) -> Option<&'a [u8]> {
    let mut rest = bytes;
    for token in tokens {
        rest = rest.trim_ascii_start().strip_prefix(token)?;
    }
    Some(rest)
}

/// Returns what precedes `tokens`, if `bytes` ends with them.
#[inline(always)]
pub(crate) fn before<'a, const N: usize>(bytes: &'a [u8], tokens: [&[u8]; N]) -> Option<&'a [u8]> {
    let mut rest = bytes;
    for token in tokens.into_iter().rev() {
        rest = rest.trim_ascii_end().strip_suffix(token)?;
    }
    Some(rest)
}

/// Splits `, key: "value"…` into the value and the rest, unless the value has escapes.
#[inline(always)]
pub(crate) fn next_member<'a>(bytes: &'a [u8], key: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    string_value(after(bytes, [b",", key])?)
}

/// Does the same for bytes that start after the key.
#[inline(always)]
pub(crate) fn string_value(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let value = after(bytes, [b":", b"\""])?;
    let end = memchr::memchr3(b'"', b'\\', b'\n', value).filter(|&end| value[end] == b'"')?;
    Some((&value[..end], &value[end + 1..]))
}

/// Whether the string that `bytes` ends with is the value of a `name` or a `type`.
pub(crate) fn is_name_or_type(bytes: &[u8]) -> bool {
    let start = bytes.split_last().and_then(|(_, rest)| memchr::memrchr(b'"', rest));
    let lead = &bytes[..start.unwrap_or(0)];
    before(lead, [b"\"name\"", b":"]).or_else(|| before(lead, [b"\"type\"", b":"])).is_some()
}

/// Reads the bytes after a call's marker.
pub(crate) fn glimpse(bytes: &[u8]) -> Option<Glimpse<'_>> {
    let (id, rest) = next_member(bytes, b"\"id\"")?;
    let (name, rest) = next_member(rest, b"\"name\"")?;
    let input = after(rest, [b",", b"\"input\"", b":"])?;
    Some(Glimpse { id: str::from_utf8(id).ok()?, name: str::from_utf8(name).ok()?, input })
}

/// Returns the call's id, if `bytes` ends as the client opens the result of a call that ran.
#[inline(always)]
pub(crate) fn answered_id(bytes: &[u8]) -> Option<&[u8]> {
    let rest = before(bytes, [b"\"", b",", b"\"type\"", b":", b"\"tool_result\""])?;
    let start = memchr::memrchr(b'"', rest)?;
    before(&rest[..start], [b"\"tool_use_id\"", b":"]).map(|_| &rest[start + 1..])
}

/// Returns the call's id and where it ends, if the bytes after `"tool_result"` are a text and then
/// the id. That is how the client writes an error, and how early clients write any result.
pub(crate) fn id_after_text(bytes: &[u8]) -> Option<(&[u8], usize)> {
    static END: LazyLock<Finder> = LazyLock::new(|| Finder::new(",\"tool_use_id\""));
    let text = bytes.strip_prefix(b",\"content\":\"")?;
    let line = rest_of_line(text);
    let end = END.find(line)?;
    // A brace there would have closed this result, and the id would be another's.
    let flags = [&b"\",\"is_error\":true"[..], b"\",\"is_error\":false"];
    if !flags.iter().any(|flag| line[..end].ends_with(flag)) && !line[..end].ends_with(b"\"") {
        return None;
    }
    let (id, rest) = next_member(&text[end..], b"\"tool_use_id\"")?;
    Some((id, bytes.len() - rest.len()))
}

/// Whether the bytes after `"tool_result"` are those of a command that ran and failed.
pub(crate) fn is_exit_status(bytes: &[u8]) -> bool {
    bytes.starts_with(br#","content":"Exit code "#)
}

/// Whether an error is plainly no refusal, by the bytes from its `"tool_result"` to its id.
pub(crate) fn is_plain_failure(bytes: &[u8]) -> bool {
    let Some(text) = bytes.strip_prefix(b",\"content\":\"") else { return false };
    if is_exit_status(bytes) {
        return !classify::may_print_refusal(text);
    }
    // Any other error that is no refusal by its text alone starts with a tag or an error's code.
    if !text.starts_with(b"<") && !text.starts_with(b"E") {
        return false;
    }
    let mut json = serde_json::Deserializer::from_slice(&bytes[bytes.len() - text.len() - 1..]);
    let Ok(Any::<()>::Text(text)) = Any::deserialize(&mut json) else { return false };
    !ToolResult { text: &text, is_error: true, ..ToolResult::default() }.may_be_denial()
}

/// Reads the `permissionDecision` that follows a result's text, among the row's last fields.
pub(crate) fn final_approval(rest_of_line: &[u8]) -> Option<Approval> {
    const KEY: &[u8] = b",\"permissionDecision\":";
    let start = memchr::memmem::rfind(rest_of_line, KEY)? + KEY.len();
    let mut json = serde_json::Deserializer::from_slice(&rest_of_line[start..]);
    Approval::of(&RecordedDecision::deserialize(&mut json).ok()?.read())
}

/// Reads the `content` that follows a result's marker, without the copy of it that ends the row.
pub(crate) fn output(rest_of_line: &[u8]) -> Option<Output> {
    let value = after(rest_of_line, [b",", b"\"content\"", b":"])?;
    if let Some((json, _)) = split_string(value) {
        return Some(Output::of_json(simdutf8::basic::from_utf8(json).ok()?));
    }
    let mut json = serde_json::Deserializer::from_slice(value);
    Some(Output::of_text(&result_text(&Any::<Box<ContentPart>>::deserialize(&mut json).ok()?)))
}
