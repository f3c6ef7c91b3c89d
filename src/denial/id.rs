//! The id of a denial, which is the same in every copy of it.
//!
//! It is the call's id if that is unique, else the uuid of the row, else `hash-` and a digest of
//! what the client wrote. No verdict goes into a digest, so a better classifier changes no id.
//!
//! A digest is the XXH3-128 of the UTF-8 text `(TIME, [TEXT, TEXT, …])`, in lower-case hex. A
//! missing value is `None`. A time is `Some(2026-12-05T08:00:00.12Z)`, with no trailing zeros. A
//! text is `Some("…")`, with a backslash before each `"` and `\`. Ledgers and exports hold these
//! ids, so the encoding must never change.

use arcstr::ArcStr;
use jiff::Timestamp;

use super::Denial;

pub(super) const DIGEST_PREFIX: &str = "hash-";
/// A short digest has this many of the 32 digits.
pub(super) const SHORT_DIGITS: usize = 24;
/// A shorter call id has no room for a random part.
const LONG_CALL_ID: usize = 16;
/// Starts the id of a call that Code Mode made.
pub(super) const CODE_MODE_PREFIX: &str = "repl_";

/// The attributes that tell one OTLP event from another.
const EVENT_KEYS: [&str; 7] = [
    "event.name",
    "session.id",
    "event.sequence",
    "tool_name",
    "tool_use_id",
    "category",
    "source",
];

fn optional(value: Option<String>) -> String {
    value.map_or_else(|| "None".to_owned(), |value| format!("Some({value})"))
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
}

fn encode(time: Option<Timestamp>, texts: &[Option<&str>]) -> String {
    let texts: Vec<String> = texts.iter().map(|text| optional(text.map(quoted))).collect();
    format!("({}, [{}])", optional(time.map(|time| time.to_string())), texts.join(", "))
}

fn digest(time: Option<Timestamp>, texts: &[Option<&str>]) -> ArcStr {
    let hash = xxhash_rust::xxh3::xxh3_128(encode(time, texts).as_bytes());
    arcstr::format!("{DIGEST_PREFIX}{hash:032x}")
}

fn short_digest(time: Option<Timestamp>, texts: &[Option<&str>]) -> ArcStr {
    digest(time, texts)[..DIGEST_PREFIX.len() + SHORT_DIGITS].into()
}

pub(crate) fn is_digest(id: &str) -> bool {
    id.starts_with(DIGEST_PREFIX)
}

/// Whether a call's id is unique across sessions. Many gateways count instead, as in `call_0` or
/// `functions_Bash_0`, so an id from elsewhere than the client's own API needs a random part.
pub(crate) fn is_unique(call_id: &str) -> bool {
    if call_id.starts_with("toolu_") || call_id.starts_with(CODE_MODE_PREFIX) {
        return true;
    }
    // The name of an MCP tool can look random, and is the same in every session.
    is_long(call_id)
        && !call_id.contains("mcp__")
        && call_id.split(|letter: char| !letter.is_ascii_alphanumeric()).any(looks_random)
}

/// An id with a colon counts calls, as `functions.Bash:0` does, however long it is.
pub(super) fn is_long(call_id: &str) -> bool {
    call_id.len() >= LONG_CALL_ID && !call_id.contains(':')
}

/// Whether ASCII letters and digits are something other than words, a counter or a clock.
fn looks_random(piece: &str) -> bool {
    let piece = piece.trim_start_matches('0');
    let stem = piece.trim_end_matches(|letter: char| letter.is_ascii_digit());
    if piece[stem.len()..].trim_start_matches('0').len() >= 16 {
        return true;
    }
    if stem.is_empty() || piece.len() < 8 {
        return false;
    }
    let is_hex = piece.bytes().all(|byte| byte.is_ascii_hexdigit());
    let numbers = stem.split(char::is_alphabetic).filter(|number| !number.is_empty()).count();
    let capitals = stem.bytes().filter(u8::is_ascii_uppercase).count();
    let has_mixed_case = capitals >= 4 && 3 * capitals >= stem.len() && capitals < stem.len();
    is_hex || numbers >= 2 || has_mixed_case
}

/// The call's whole input as JSON with sorted keys, which does not depend on how subjects are cut.
fn input_text(denial: &Denial) -> Option<String> {
    match &denial.detail.call {
        Some(call) => serde_json::to_string(&call.input).ok(),
        None => denial.subject.as_deref().map(str::to_owned),
    }
}

/// The digest of where, when and on which call it happened, and of what else the record says.
fn of_content(denial: &Denial, kind: &str, call_id: Option<&str>, more: Option<&str>) -> ArcStr {
    let (session, tool) = (denial.session_id.as_deref(), denial.tool.as_deref());
    let input = input_text(denial);
    digest(denial.time, &[Some(kind), session, call_id, tool, input.as_deref(), more])
}

/// Identifies a denial that a row of a transcript or stream holds.
pub(crate) fn of_row(denial: &mut Denial, call_id: Option<&str>, row_uuid: Option<&str>) {
    denial.id = match (call_id, row_uuid) {
        (Some(id), _) if is_unique(id) => id.into(),
        (_, Some(uuid)) => uuid.into(),
        _ => of_content(denial, "row", call_id, denial.message.as_deref()),
    };
}

/// Identifies a denial that only a `result` message lists, once it is joined to its call. `earlier`
/// counts the entries before it in that list that have the same call id.
pub(crate) fn of_listed(denial: &mut Denial, call_id: &str, earlier: usize) {
    denial.id = if is_unique(call_id) {
        call_id.into()
    } else {
        of_content(denial, "result", Some(call_id), Some(&earlier.to_string()))
    };
}

/// Identifies a denial that only a `permission_denied` event holds.
pub(crate) fn of_event(denial: &mut Denial, call_id: &str, row_uuid: Option<&str>, message: &str) {
    denial.id = match row_uuid {
        _ if is_unique(call_id) => call_id.into(),
        Some(uuid) => uuid.into(),
        None => of_content(denial, "event", Some(call_id), Some(message)),
    };
}

/// Identifies a line of a hook log. `reason` is as it was logged.
pub(crate) fn of_logged(denial: &mut Denial, call_id: Option<&str>, reason: &str) {
    denial.id = match call_id {
        Some(id) if is_unique(id) => id.into(),
        _ => of_content(denial, "hook-log", call_id, Some(reason)),
    };
}

/// The id of a line that follows `earlier` lines with the same digest in its file.
pub(crate) fn of_repeat(digest_of_line: &str, earlier: u32) -> ArcStr {
    digest(None, &[Some("repeat"), Some(digest_of_line), Some(&earlier.to_string())])
}

/// Tells one OTLP event from another, even of the same call. `attribute` looks one up by its key.
pub(crate) fn of_telemetry_event<'a>(
    time: Option<Timestamp>,
    attribute: impl Fn(&str) -> Option<&'a str>,
) -> ArcStr {
    short_digest(time, &EVENT_KEYS.map(attribute))
}

/// The id of the denial that an OTLP event reports.
pub(crate) fn of_telemetry<'a>(
    time: Option<Timestamp>,
    attribute: impl Fn(&str) -> Option<&'a str>,
) -> ArcStr {
    match attribute("tool_use_id") {
        Some(id) if is_unique(id) => id.into(),
        _ => of_telemetry_event(time, attribute),
    }
}

/// Marks a sighting as first-hand, once its origin is known and before it is masked. Without a
/// session, only the origin tells like records of two machines apart.
pub(crate) fn settle(denial: &mut Denial) {
    denial.detail.is_first_hand = true;
    if denial.session_id.is_none() && is_digest(&denial.id) {
        denial.id = digest(None, &[Some("origin"), Some(&denial.id), denial.origin.as_deref()]);
    }
}

/// Another id for a denial whose own turns out to belong to a different one.
pub(crate) fn set_apart(denial: &mut Denial) {
    let owner = denial.session_id.as_deref().or(denial.origin.as_deref());
    denial.id = short_digest(None, &[Some("apart"), Some(&denial.id), owner]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_encoding_is_as_documented() {
        let time = "2026-12-05T08:00:00.120Z".parse().ok();
        assert_eq!(
            encode(time, &[Some(r#"a"\é"#), None]),
            r#"(Some(2026-12-05T08:00:00.12Z), [Some("a\"\\é"), None])"#
        );
        assert_eq!(encode(None, &[]), "(None, [])");
    }

    #[test]
    fn an_event_with_a_session_keeps_the_id_of_format_1() {
        let attribute = |key: &str| match key {
            "event.name" => Some("tool_decision"),
            "session.id" => Some("watched"),
            "event.sequence" => Some("4"),
            "tool_name" => Some("Bash"),
            "source" => Some("config"),
            _ => None,
        };
        let time = "2026-12-05T08:00:00.120Z".parse().ok();
        assert_eq!(of_telemetry(time, attribute), "hash-e33833124f2fd0dfafcc9491");
    }

    #[test]
    fn an_id_that_counts_is_not_unique() {
        let counting = [
            "",
            "call_0",
            "functions.Bash:0",
            "functions_Bash_0",
            "functions_NotebookEdit_12",
            "functionsWebFetch3",
            "call_000000000000000001",
            "call00000000000000000017",
            "tool_call_1764755000_0",
            "TOOLCALL_FUNCTION_7",
            "00000000-0000-0000-0000-000000000001",
            "functions_mcp__3fa85f64-5717-4562-b3fc-2c963f66afa6__query_0",
        ];
        for id in counting {
            assert!(!is_unique(id), "{id}");
        }
    }

    #[test]
    fn an_id_with_a_random_part_is_unique() {
        let random = [
            "toolu_1",
            "repl_4f2a",
            "call_Xk29fLq8Zr4TbN7mVw3Hd6Ps",
            "call_00_QhTzWbnKpXrLmAvYdCsJeUfG",
            "call_x7k2m9q4w1z8",
            "call_-7912345678901234567",
            "chatcmpl-tool-8f3a1c0d92b74e65a7d3f1b0c9e84a26",
            "tooluse_kZJMlvQmRJ-eAyJE5GIl7Q",
            "3fa85f64-5717-4562-b3fc-2c963f66afa6",
        ];
        for id in random {
            assert!(is_unique(id) && !crate::denial::format_1::is_former(id), "{id}");
        }
    }
}
