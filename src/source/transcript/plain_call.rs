//! Reads the usual row of a call without parsing its input or its usage, which are most of it.
//!
//! ```text
//! {FIELDS,"message":{FIELDS,"content":[{"type":"tool_use"…,"type":"assistant","uuid":…,FIELDS}
//! ```
//!
//! No value among the FIELDS is an object or a list. A row of any other shape is parsed.

use std::borrow::Cow;
use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::Finder;

use super::{Glimpse, Situation, tokens};
use crate::json::split_string;

static TAIL: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""type":"assistant","uuid":"#));
static ROW_START: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#"{"parentUuid":"#));

pub(super) struct PlainCall<'a> {
    /// Its input runs on to the end of the message.
    pub glimpse: Glimpse<'a>,
    pub message_id: Option<Cow<'a, str>>,
    pub agent: Cow<'a, str>,
    pub cwd: Option<Cow<'a, str>>,
    pub time: Option<Timestamp>,
}

impl<'a> PlainCall<'a> {
    /// `marker_end` is where `"tool_use"` ends in the line. The row must belong to the session and
    /// the client of `situation`, and so tell nothing new of them.
    pub(super) fn read(line: &'a [u8], marker_end: usize, situation: &Situation) -> Option<Self> {
        let (head, after) = line.split_at(marker_end);
        let (message_end, tail) = after.split_at(TAIL.find(after)?);
        // A whole row can follow a cut one on the same line.
        if ROW_START.find(after).is_some() {
            return None;
        }
        let [mut cwd, mut session, mut version, mut time, mut agent, mut message_id] = [None; 6];
        let mut is_sidechain = false;
        let mut take = |key: &[u8], value: &'a [u8]| match key {
            b"cwd" => cwd = Some(value),
            b"sessionId" => session = Some(value),
            b"version" => version = Some(value),
            b"timestamp" => time = Some(value),
            b"agentId" => agent = Some(value),
            b"isSidechain" => is_sidechain = value == b"true",
            _ => {}
        };
        let message =
            fields(head.strip_prefix(b"{")?, &mut take).strip_prefix(br#""message":{"#)?;
        let is_whole = fields(tail, &mut take).trim_ascii_end() == b"}";
        let content = fields(message, |key, value| {
            if key == b"id" {
                message_id = Some(value);
            }
        });
        let is_known = |value: Option<&[u8]>, known: Option<&str>| {
            known.is_some() && value.and_then(inside_quotes) == known.map(str::as_bytes)
        };
        let is_plain = is_whole
            && content == br#""content":[{"type":"tool_use""#
            && is_known(session, situation.session_id.as_deref())
            && is_known(version, situation.client_version.as_deref());
        if !is_plain {
            return None;
        }
        Some(PlainCall {
            glimpse: tokens::glimpse(message_end)?,
            message_id: text(message_id),
            agent: text(agent).unwrap_or(if is_sidechain { "subagent" } else { "" }.into()),
            cwd: text(cwd),
            time: text(time).and_then(|time| time.parse().ok()),
        })
    }
}

/// Gives `take` each key and its value as written, up to the first value that is an object or a
/// list. Returns the bytes from that member on, or from the object's closing brace.
#[inline(always)]
fn fields<'a>(mut bytes: &'a [u8], mut take: impl FnMut(&[u8], &'a [u8])) -> &'a [u8] {
    let mut next = || {
        let (key, rest) = split_string(bytes)?;
        let rest = rest.strip_prefix(b":")?;
        let (value, rest) = match rest.first()? {
            b'"' => split_string(rest)?,
            b'{' | b'[' => return None,
            _ => rest.split_at(rest.iter().position(|byte| matches!(byte, b',' | b'}'))?),
        };
        take(&key[1..key.len() - 1], value);
        bytes = rest.strip_prefix(b",").unwrap_or(rest);
        Some(())
    };
    while next().is_some() {}
    bytes
}

/// The text of a value, unless it is empty or no text.
fn text(value: Option<&[u8]>) -> Option<Cow<'_, str>> {
    let inside = inside_quotes(value?).filter(|it| !it.is_empty())?;
    if memchr::memchr(b'\\', inside).is_some() {
        serde_json::from_slice(value?).ok().map(Cow::Owned)
    } else {
        str::from_utf8(inside).ok().map(Cow::Borrowed)
    }
}

fn inside_quotes(value: &[u8]) -> Option<&[u8]> {
    value.strip_prefix(b"\"")?.strip_suffix(b"\"")
}
