//! Tells from the start of a file what it is.

use super::{Expect, hook_log};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Format {
    Conversation,
    Telemetry,
    HookLog,
    Export,
    Refused(&'static str),
}

const CONSOLE: &str = "this is the text of OpenTelemetry's console exporter, which cannot be parsed; \
                       save the bodies of OTLP requests, or use the Collector's file exporter";

pub fn format(name: &str, head: &[u8], expect: Expect) -> Option<Format> {
    if expect == Expect::Transcript {
        return Some(Format::Conversation);
    }
    let has = |text: &str| memchr::memmem::find(head, text.as_bytes()).is_some();
    let has_any = |texts: &[&str]| texts.iter().any(|text| has(text));
    let start = head.trim_ascii_start();
    let has_extension = |extensions: &[&str]| name.rsplit('.').take(2).any(|part| extensions.contains(&part));
    if start.is_empty() {
        return (has_extension(&["jsonl", "ndjson"]) || (expect == Expect::Something && name != "-"))
            .then_some(Format::Export);
    }
    if hook_log::text_line(start.split(|&byte| byte == b'\n').next().unwrap_or(start)).is_some() {
        return Some(Format::HookLog);
    }
    // A job's log can start with other output. Notes and source code that quote a transcript are not read.
    let is_data = expect == Expect::Something || has_extension(&["jsonl", "ndjson", "json", "log", "out"]);
    if !is_data && !start.starts_with(b"{") && !start.starts_with(b"[") {
        return None;
    }
    Some(match () {
        () if has_any(&["\"parentUuid\"", "\"isSidechain\"", "\"leafUuid\"", "\"file-history-snapshot\""]) => {
            Format::Conversation
        }
        () if has_any(&["\"resourceLogs\"", "\"resourceMetrics\"", "\"resourceSpans\""]) => Format::Telemetry,
        () if has("\"headline\"") && has("\"notes\"") => return None,
        () if has("\"blocker\"") && has_any(&["\"seen_in\"", "\"subject\"", "\"aftermath_subject\""]) => Format::Export,
        () if has("\"hook_event_name\"") && !has("\"subtype\"") => Format::HookLog,
        () if has_any(&["\"permission_denials\"", "\"tool_use\"", "\"tool_result\"", "\"duration_api_ms\""]) => {
            Format::Conversation
        }
        () if has("\"type\"")
            && has_any(&["\"sessionId\"", "\"session_id\"", "\"queue-operation\"", "\"subtype\""]) =>
        {
            Format::Conversation
        }
        () if has("\"tool_name\"") && has("\"reason\"") => Format::HookLog,
        () if has_any(&["instrumentationScope: {", "body: \"claude_code.", "body: 'claude_code."]) => {
            Format::Refused(CONSOLE)
        }
        () if has("descriptor: {") && has("claude_code.") => Format::Refused(CONSOLE),
        () => return None,
    })
}

/// Whether a file holds something that the client wrote, which no output may replace.
pub fn is_evidence(name: &str, bytes: impl std::io::Read) -> bool {
    let kind =
        super::read(name, bytes.take(4 * super::HEAD as u64), Expect::Anything, None, &super::Request::default()).kind;
    kind.is_some_and(|kind| kind != super::Kind::Export)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_decides() {
        let of = |name, text: &str| format(name, text.as_bytes(), Expect::Anything);
        assert_eq!(of("a", r#"{"type":"system","session_id":"s"}"#), Some(Format::Conversation));
        assert_eq!(of("a", r#"{"session_id":"s","hook_event_name":"PermissionDenied"}"#), Some(Format::HookLog));
        assert_eq!(of("a", "2026-12-01T10:00:00+09:00 tool=Bash reason=[X]\n"), Some(Format::HookLog));
        assert_eq!(of("a", "{\n  body: \"claude_code.user_prompt\",\n"), Some(Format::Refused(CONSOLE)));
        assert_eq!(of("notes.md", "Rows look like\n{\"parentUuid\":null}"), None);
        assert_eq!(of("package.json", r#"{"type":"module"}"#), None);
    }
}
