//! Tells what a record is by its top-level keys. Nothing inside a value is looked at, because a
//! tool's input and output may hold any key.

use std::fmt;

use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};

use super::Kind;
use crate::json::Any;

/// What the keys of a record, whole or cut, say about it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    Of(Kind),
    /// A message that does not say whether it is of a transcript or of a stream.
    Message,
    /// Files of this kind hold such records, but they are never denials.
    Idle(Kind),
    Foreign,
}

/// `json` starts with an object. Reading stops at the first key that settles the matter.
pub fn shape(json: &[u8]) -> Shape {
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
    settled: Option<Shape>,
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
            "parentUuid" | "isSidechain" | "leafUuid" => self.settle(Kind::Transcript),
            "permission_denials" | "permission_denials_count" => self.settle(Kind::Stream),
            "resourceLogs" => self.settle(Kind::Telemetry),
            "resourceMetrics" | "resourceSpans" => {
                self.settled = Some(Shape::Idle(Kind::Telemetry));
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
            ("type", "file-history-snapshot" | "queue-operation") => self.settle(Kind::Transcript),
            ("type", _) => self.r#type = Type::Other,
            ("subtype", "init" | "permission_denied") => self.stream_subtype = true,
            ("whodenied", "findings" | "calls" | "end") => self.settle(Kind::Export),
            ("hook_event_name", "PermissionDenied") => self.settle(Kind::HookLog),
            ("hook_event_name", _) => self.settled = Some(Shape::Idle(Kind::HookLog)),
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
            self.settle(Kind::Stream);
        } else if self.transcript_session && self.r#type != Type::Absent {
            self.settle(Kind::Transcript);
        } else if self.blocker && self.aftermath_subject {
            self.settle(Kind::Export);
        }
    }

    fn settle(&mut self, kind: Kind) {
        self.settled.get_or_insert(Shape::Of(kind));
    }

    fn best_fit(&self, is_whole: bool) -> Shape {
        match self.r#type {
            Type::Message if self.message => Shape::Message,
            Type::System if self.subtype => Shape::Message,
            _ if self.tool_name && self.reason => Shape::Of(Kind::HookLog),
            _ if self.time && self.blocker && !is_whole => Shape::Of(Kind::Export),
            _ => Shape::Foreign,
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
pub fn starts_as_json(head: &[u8], is_whole: bool) -> bool {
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
pub fn is_console_export(head: &[u8]) -> bool {
    let has = |text: &str| memchr::memmem::find(head, text.as_bytes()).is_some();
    has("claude_code.")
        && ["instrumentationScope: {", "descriptor: {", "body: \"claude_", "body: 'claude_"]
            .into_iter()
            .any(has)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_top_level_keys_count() {
        let decoys = r#"{"parentUuid":1,"resourceLogs":[],"type":"result","subtype":"x"}"#;
        let cases = [
            (r#""type":"system","session_id":"s""#, Shape::Of(Kind::Stream)),
            (r#""permission_denials_count":2"#, Shape::Of(Kind::Stream)),
            (r#""type":"mode","sessionId":"s""#, Shape::Of(Kind::Transcript)),
            (r#""hook_event_name":"PermissionDenied""#, Shape::Of(Kind::HookLog)),
            (r#""tool_name":"Bash","reason":"no""#, Shape::Of(Kind::HookLog)),
            (r#""hook_event_name":"Stop""#, Shape::Idle(Kind::HookLog)),
            (r#""blocker":"hook","aftermath_subject":null"#, Shape::Of(Kind::Export)),
            (r#""type":"user","message":{}"#, Shape::Message),
            (r#""type":"click","session_id":"s""#, Shape::Foreign),
        ];
        for (members, expected) in cases {
            let json = format!(r#"{{"input":{decoys},{members}}}"#);
            assert_eq!(shape(json.as_bytes()), expected, "{members}");
        }
    }

    #[test]
    fn a_cut_record_is_judged_by_the_keys_before_the_cut() {
        assert_eq!(shape(br#"{"type":"result","subtype":"succ"#), Shape::Of(Kind::Stream));
        assert_eq!(shape(br#"{"time":null,"blocker":"hook","to"#), Shape::Of(Kind::Export));
    }
}
