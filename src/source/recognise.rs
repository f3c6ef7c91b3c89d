//! Tells what a record is by its top-level keys. Nothing inside a value is looked at, because a
//! tool's input and output may hold any key.

use std::fmt;

use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};

use super::FileKind;
use super::encoding::has_bytes;
use crate::json::Any;

/// What the keys of a record, whole or cut, say about it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum FileShape {
    Of(FileKind),
    /// A message that does not say whether it is of a transcript or of a stream.
    Message,
    /// Files of this kind hold such records, but they are never denials.
    Idle(FileKind),
    Foreign,
}

/// `json` starts with an object. Reading stops at the first key that settles the matter.
pub(crate) fn shape(json: &[u8]) -> FileShape {
    let mut keys = Keys::default();
    // Members that are left unread count as an error, as a cut does.
    let is_whole = serde_json::Deserializer::from_slice(json).deserialize_map(&mut keys).is_ok();
    keys.settled.unwrap_or_else(|| keys.best_fit(is_whole))
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Type {
    #[default]
    Absent,
    Message,
    System,
    Result,
    Other,
}

/// The keys that have been seen and that settle nothing alone.
#[derive(Default)]
struct Keys {
    settled: Option<FileShape>,
    r#type: Type,
    subtype: bool,
    stream_subtype: bool,
    stream_session: bool,
    transcript_session: bool,
    message: bool,
    time: bool,
    blocker: bool,
    aftermath_subject: bool,
    tool_name: bool,
    reason: bool,
}

impl Keys {
    fn note_key(&mut self, key: &str) {
        match key {
            "parentUuid" | "isSidechain" | "leafUuid" => self.settle(FileKind::Transcript),
            "permission_denials" | "permission_denials_count" => self.settle(FileKind::Stream),
            "resourceLogs" => self.settle(FileKind::Telemetry),
            "resourceMetrics" | "resourceSpans" => {
                self.settled = Some(FileShape::Idle(FileKind::Telemetry));
            }
            "subtype" => self.subtype = true,
            "session_id" => self.stream_session = true,
            "sessionId" => self.transcript_session = true,
            "message" => self.message = true,
            "time" => self.time = true,
            "blocker" => self.blocker = true,
            "aftermath_subject" => self.aftermath_subject = true,
            "tool_name" => self.tool_name = true,
            "reason" => self.reason = true,
            _ => {}
        }
        self.combine();
    }

    fn note_value(&mut self, key: &str, value: &str) {
        match (key, value) {
            ("type", "user" | "assistant" | "stream_event") => self.r#type = Type::Message,
            ("type", "system") => self.r#type = Type::System,
            ("type", "result") => self.r#type = Type::Result,
            ("type", "file-history-snapshot" | "queue-operation") => {
                self.settle(FileKind::Transcript)
            }
            ("type", _) => self.r#type = Type::Other,
            ("subtype", "init" | "permission_denied") => self.stream_subtype = true,
            ("whodenied", "findings" | "calls" | "flagged" | "end") => {
                self.settle(FileKind::Export)
            }
            ("hook_event_name", "PermissionDenied") => self.settle(FileKind::HookLog),
            ("hook_event_name", _) => self.settled = Some(FileShape::Idle(FileKind::HookLog)),
            _ => {}
        }
        self.combine();
    }

    fn combine(&mut self) {
        let is_stream = match self.r#type {
            Type::Result => self.stream_session || self.subtype,
            Type::System => self.stream_session || self.stream_subtype,
            Type::Message => self.stream_session,
            Type::Absent | Type::Other => false,
        };
        if is_stream {
            self.settle(FileKind::Stream);
        } else if self.transcript_session && self.r#type != Type::Absent {
            self.settle(FileKind::Transcript);
        } else if self.blocker && self.aftermath_subject {
            self.settle(FileKind::Export);
        }
    }

    fn settle(&mut self, kind: FileKind) {
        self.settled.get_or_insert(FileShape::Of(kind));
    }

    fn best_fit(&self, is_whole: bool) -> FileShape {
        match self.r#type {
            Type::Message if self.message => FileShape::Message,
            Type::System if self.subtype => FileShape::Message,
            _ if self.tool_name && self.reason => FileShape::Of(FileKind::HookLog),
            _ if self.time && self.blocker && !is_whole => FileShape::Of(FileKind::Export),
            _ => FileShape::Foreign,
        }
    }
}

impl<'de> Visitor<'de> for &mut Keys {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while self.settled.is_none()
            && let Some(key) = map.next_key::<Any>()?
        {
            let key = key.str().unwrap_or_default();
            self.note_key(key);
            if matches!(key, "type" | "subtype" | "hook_event_name" | "whodenied") {
                self.note_value(key, map.next_value::<Any>()?.str().unwrap_or_default());
            } else if self.settled.is_none() {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

/// Whether a file starts as JSON does, or as the JSON with comments that tools keep settings in.
/// One that ends inside its first value does not.
pub(crate) fn starts_as_json(head: &[u8], is_whole: bool) -> bool {
    match head.trim_ascii_start() {
        [b'/', b'/' | b'*', ..] => true,
        start => match serde_json::from_slice::<IgnoredAny>(start) {
            Ok(_) => true,
            Err(error) if error.is_eof() => !is_whole,
            // A log line may start with a bracket too, as `[ERROR]` and `[12:00]` do.
            Err(_) => match start.strip_prefix(b"[").map(<[u8]>::trim_ascii_start) {
                Some(inside) => matches!(inside, [b'{' | b'[' | b']' | b'"' | b'/', ..]),
                None => start.starts_with(b"{"),
            },
        },
    }
}

/// Whether the text is the output of OpenTelemetry's console exporter, which is not JSON.
pub(crate) fn is_console_export(head: &[u8]) -> bool {
    has_bytes(head, b"claude_code.")
        && ["instrumentationScope: {", "descriptor: {", "body: \"claude_", "body: 'claude_"]
            .into_iter()
            .any(|sign| has_bytes(head, sign.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_top_level_keys_count() {
        let decoys = r#"{"parentUuid":1,"resourceLogs":[],"type":"result","subtype":"x"}"#;
        let cases = [
            (r#""type":"system","session_id":"s""#, FileShape::Of(FileKind::Stream)),
            (r#""permission_denials_count":2"#, FileShape::Of(FileKind::Stream)),
            (r#""type":"mode","sessionId":"s""#, FileShape::Of(FileKind::Transcript)),
            (r#""hook_event_name":"PermissionDenied""#, FileShape::Of(FileKind::HookLog)),
            (r#""tool_name":"Bash","reason":"no""#, FileShape::Of(FileKind::HookLog)),
            (r#""hook_event_name":"Stop""#, FileShape::Idle(FileKind::HookLog)),
            (r#""blocker":"hook","aftermath_subject":null"#, FileShape::Of(FileKind::Export)),
            (r#""type":"user","message":{}"#, FileShape::Message),
            (r#""type":"click","session_id":"s""#, FileShape::Foreign),
        ];
        for (members, expected) in cases {
            let json = format!(r#"{{"input":{decoys},{members}}}"#);
            assert_eq!(shape(json.as_bytes()), expected, "{members}");
        }
    }

    #[test]
    fn a_cut_record_is_judged_by_the_keys_before_the_cut() {
        assert_eq!(shape(br#"{"type":"result","subtype":"succ"#), FileShape::Of(FileKind::Stream));
        assert_eq!(shape(br#"{"time":null,"blocker":"hook","to"#), FileShape::Of(FileKind::Export));
    }
}
