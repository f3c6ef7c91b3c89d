//! Tells from the start of a file what it is.

use super::{Expect, hook_log};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Format {
    Transcript,
    Stream,
    /// Its start says nothing. It is a transcript or stream if rows of a session turn up further on.
    Undecided,
    Telemetry,
    HookLog,
    Export,
    Refused(&'static str),
}

const NO_BOM: &str = "it is UTF-16 without a byte order mark; save it as UTF-8";
const CONSOLE: &str = "this is the text of OpenTelemetry's console exporter, which cannot be parsed; \
                       save the bodies of OTLP requests, or use the Collector's file exporter";

/// `is_whole` says that the head is all of the file.
pub fn format(name: &str, head: &[u8], is_whole: bool, expect: Expect) -> Option<Format> {
    let lacks_bom = head.starts_with(b"{\0\"\0") || head.starts_with(b"\0{\0\"");
    if expect == Expect::Transcript {
        return Some(if lacks_bom { Format::Refused(NO_BOM) } else { Format::Transcript });
    }
    let has = |text: &str| memchr::memmem::find(head, text.as_bytes()).is_some();
    let has_any = |texts: &[&str]| texts.iter().any(|text| has(text));
    let start = head.trim_ascii_start();
    let has_extension =
        |extensions: &[&str]| name.rsplit('.').take(2).any(|part| extensions.contains(&part));
    let is_lines = has_extension(&["jsonl", "ndjson"]);
    if start.is_empty() && is_whole {
        // Any other empty file is more likely what a crashed job left.
        return is_lines.then_some(Format::Export);
    }
    if hook_log::text_line(start.split(|&byte| byte == b'\n').next().unwrap_or(start)).is_some() {
        return Some(Format::HookLog);
    }
    // A job's log can start with other output. Notes and source code that quote a transcript are not read.
    let is_data = expect == Expect::Something || is_lines || has_extension(&["json", "log", "out"]);
    if !is_data && !start.starts_with(b"{") && !start.starts_with(b"[") {
        return None;
    }
    let is_stream = || {
        has_any(&["\"permission_denials\"", "\"duration_api_ms\""])
            || (has("\"type\"") && has("\"session_id\""))
    };
    Some(match () {
        () if has_any(&[
            "\"parentUuid\"",
            "\"isSidechain\"",
            "\"leafUuid\"",
            "\"file-history-snapshot\"",
        ]) =>
        {
            Format::Transcript
        }
        () if has_any(&["\"resourceLogs\"", "\"resourceMetrics\"", "\"resourceSpans\""]) => {
            Format::Telemetry
        }
        () if has("\"headline\"") && has("\"notes\"") => return None,
        () if has("\"blocker\"")
            && (has("\"aftermath_subject\"") || (has("\"time\"") && !is_whole)) =>
        {
            Format::Export
        }
        () if has("\"hook_event_name\"") && !has("\"subtype\"") => Format::HookLog,
        () if has("\"type\"") && has_any(&["\"sessionId\"", "\"queue-operation\""]) => {
            Format::Transcript
        }
        () if is_stream() => Format::Stream,
        () if has_any(&["\"tool_use\"", "\"tool_result\""]) => Format::Transcript,
        () if has("\"tool_name\"") && has("\"reason\"") => Format::HookLog,
        () if has_any(&[
            "instrumentationScope: {",
            "body: \"claude_code.",
            "body: 'claude_code.",
        ]) =>
        {
            Format::Refused(CONSOLE)
        }
        () if has("descriptor: {") && has("claude_code.") => Format::Refused(CONSOLE),
        () if lacks_bom => Format::Refused(NO_BOM),
        () if !is_whole && (is_lines || expect == Expect::Something) => Format::Undecided,
        () => return None,
    })
}

/// Whether a file holds something that the client wrote, which no output may replace.
pub fn is_evidence(name: &str, bytes: impl std::io::Read) -> bool {
    let kind = super::read(name, bytes.take(4 * super::HEAD as u64), Expect::Anything, |it| {
        super::transcript::read(name, it, None, &super::Request::default())
    })
    .kind;
    kind.is_some_and(|kind| kind != super::Kind::Export)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_decides() {
        let of = |name, text: &str| format(name, text.as_bytes(), true, Expect::Anything);
        assert_eq!(of("a", r#"{"type":"system","session_id":"s"}"#), Some(Format::Stream));
        assert_eq!(
            of("a", r#"{"session_id":"s","hook_event_name":"PermissionDenied"}"#),
            Some(Format::HookLog)
        );
        assert_eq!(
            of("a", "2026-12-01T10:00:00+09:00 tool=Bash reason=[X]\n"),
            Some(Format::HookLog)
        );
        assert_eq!(
            of("a", "{\n  body: \"claude_code.user_prompt\",\n"),
            Some(Format::Refused(CONSOLE))
        );
        assert_eq!(of("notes.md", "Rows look like\n{\"parentUuid\":null}"), None);
        assert_eq!(of("package.json", r#"{"type":"module"}"#), None);
    }
}
