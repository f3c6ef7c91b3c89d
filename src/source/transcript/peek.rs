//! Reads the few JSON tokens around a marker, in the order that the client writes them. Each
//! function gives None for any other order, and the line is then parsed.

use std::borrow::Cow;
use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::Finder;
use serde::Deserialize;

use super::record::{ContentPart, RecordedDecision, result_text};
use super::{Approval, CallHead, Output, SessionState};
use crate::classify::{self, ToolResult};
use crate::json::{Any, split_string};

static TAIL: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""type":"assistant","uuid":"#));
static ROW_START: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#"{"parentUuid":"#));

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
pub(crate) fn call_head(bytes: &[u8]) -> Option<CallHead<'_>> {
    let (id, rest) = next_member(bytes, b"\"id\"")?;
    let (name, rest) = next_member(rest, b"\"name\"")?;
    let input = after(rest, [b",", b"\"input\"", b":"])?;
    Some(CallHead { id: str::from_utf8(id).ok()?, name: str::from_utf8(name).ok()?, input })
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

/// Reads the time that follows a result's message and the row's uuid.
pub(crate) fn result_time(rest_of_line: &[u8]) -> Option<Timestamp> {
    static END: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#"}]},"uuid""#));
    let (_, rest) = string_value(&rest_of_line[END.find(rest_of_line)? + END.needle().len()..])?;
    str::from_utf8(next_member(rest, b"\"timestamp\"")?.0).ok()?.parse().ok()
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

/// The usual row of a call, read without its input and its usage, which are most of it:
///
/// ```text
/// {FIELDS,"message":{FIELDS,"content":[{"type":"tool_use"…,"type":"assistant","uuid":…,FIELDS}
/// ```
///
/// No value among the FIELDS is an object or a list. A row of any other shape is parsed.
pub(super) struct PlainCall<'a> {
    /// Its input runs on to the end of the message.
    pub head: CallHead<'a>,
    pub message_id: Option<Cow<'a, str>>,
    pub agent: Cow<'a, str>,
    pub cwd: Option<Cow<'a, str>>,
    pub time: Option<Timestamp>,
    /// It is as it is written, since a count has no use for it.
    branch: Option<&'a [u8]>,
}

impl<'a> PlainCall<'a> {
    /// `marker_end` is where `"tool_use"` ends in the line. The row must belong to the session and
    /// the client of `state`, and so tell nothing new of them.
    pub(super) fn read(line: &'a [u8], marker_end: usize, state: &SessionState) -> Option<Self> {
        let (start, after) = line.split_at(marker_end);
        let (message_end, tail) = after.split_at(TAIL.find(after)?);
        // A whole row can follow a cut one on the same line.
        if ROW_START.find(after).is_some() {
            return None;
        }
        let (mut row, mut message_id) = (RowFields::default(), None);
        let message = fields(start.strip_prefix(b"{")?, |key, value| row.take(key, value));
        let content = fields(message.strip_prefix(br#""message":{"#)?, |key, value| {
            if key == b"id" {
                message_id = Some(value);
            }
        });
        let is_whole = fields(tail, |key, value| row.take(key, value)).trim_ascii_end() == b"}";
        let is_plain = is_whole
            && content == br#""content":[{"type":"tool_use""#
            && is_known(row.session, state.session_id.as_deref())
            && is_known(row.version, state.client_version.as_deref());
        if !is_plain {
            return None;
        }
        Some(PlainCall {
            head: call_head(message_end)?,
            message_id: text(message_id),
            agent: text(row.agent).unwrap_or(if row.is_sidechain { "subagent" } else { "" }.into()),
            cwd: text(row.cwd),
            time: text(row.time).and_then(|time| time.parse().ok()),
            branch: row.branch,
        })
    }

    pub(super) fn branch(&self) -> Option<Cow<'a, str>> {
        text(self.branch)
    }
}

/// The values of a row's own fields, as they are written.
#[derive(Default)]
struct RowFields<'a> {
    cwd: Option<&'a [u8]>,
    branch: Option<&'a [u8]>,
    session: Option<&'a [u8]>,
    version: Option<&'a [u8]>,
    time: Option<&'a [u8]>,
    agent: Option<&'a [u8]>,
    is_sidechain: bool,
}

impl<'a> RowFields<'a> {
    #[inline(always)]
    fn take(&mut self, key: &[u8], value: &'a [u8]) {
        match key {
            b"cwd" => self.cwd = Some(value),
            b"gitBranch" => self.branch = Some(value),
            b"sessionId" => self.session = Some(value),
            b"version" => self.version = Some(value),
            b"timestamp" => self.time = Some(value),
            b"agentId" => self.agent = Some(value),
            b"isSidechain" => self.is_sidechain = value == b"true",
            _ => {}
        }
    }
}

fn is_known(value: Option<&[u8]>, known: Option<&str>) -> bool {
    known.is_some() && value.and_then(inside_quotes) == known.map(str::as_bytes)
}

/// Gives `take` each key and its value as written, up to the first value that is an object or a
/// list. Returns the bytes from that member on, or from the object's closing brace.
#[inline(always)]
fn fields<'a>(mut bytes: &'a [u8], mut take: impl FnMut(&[u8], &'a [u8])) -> &'a [u8] {
    while let Some((key, value, rest)) = split_field(bytes) {
        take(&key[1..key.len() - 1], value);
        bytes = rest.strip_prefix(b",").unwrap_or(rest);
    }
    bytes
}

#[inline(always)]
fn split_field(bytes: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let (key, rest) = split_string(bytes)?;
    let rest = rest.strip_prefix(b":")?;
    let (value, rest) = match rest.first()? {
        b'"' => split_string(rest)?,
        b'{' | b'[' => return None,
        _ => rest.split_at(rest.iter().position(|byte| matches!(byte, b',' | b'}'))?),
    };
    Some((key, value, rest))
}

/// The text of a value, unless it is empty or no text.
fn text(value: Option<&[u8]>) -> Option<Cow<'_, str>> {
    let inside = inside_quotes(value?).filter(|inside| !inside.is_empty())?;
    if memchr::memchr(b'\\', inside).is_some() {
        serde_json::from_slice(value?).ok().map(Cow::Owned)
    } else {
        str::from_utf8(inside).ok().map(Cow::Borrowed)
    }
}

fn inside_quotes(value: &[u8]) -> Option<&[u8]> {
    value.strip_prefix(b"\"")?.strip_suffix(b"\"")
}
