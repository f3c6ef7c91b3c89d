//! The other channels, retold from generated transcripts.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::generator::Shape;
use crate::inputs::{self, Input, MB, Size};

/// The one client that has every channel.
const VERSION: &str = "2.1.310";
const SESSIONS: Shape = Shape { versions: &[310], ..Shape::REALISTIC };
/// Telemetry leaves out the text, so none is made.
const TEXTLESS: Shape = Shape { text_scale: 0.0, long_line_share: 0.0, ..SESSIONS };
const DENIED: Shape = Shape { versions: SESSIONS.versions, ..inputs::DENIED };

pub(crate) const STREAM: Input =
    Input { name: "stream-json", build: &|to| one_log(to, 500 * MB, &SESSIONS, stream) };
/// Such messages as `--output-format json --verbose` writes them, within the limit of one line.
pub(crate) const STREAM_ARRAY: Input = Input {
    name: "stream-array",
    build: &|to| {
        let size = one_log(to, 250 * MB, &SESSIONS, stream)?;
        let file = fs::read_dir(to)?.next().context("no stream")??.path();
        fs::write(
            &file,
            format!("[{}]\n", fs::read_to_string(&file)?.trim_end().replace('\n', ",")),
        )?;
        Ok(size)
    },
};
pub(crate) const OTLP_JSON: Input =
    Input { name: "otlp-json", build: &|to| one_log(to, 400 * MB, &TEXTLESS, otlp_json) };
pub(crate) const OTLP_PROTOBUF: Input =
    Input { name: "otlp-protobuf", build: &|to| protobuf_bodies(to, 400 * MB) };
pub(crate) const HOOK_LOG: Input =
    Input { name: "hook-log", build: &|to| one_log(to, 600 * MB, &DENIED, hook_log) };

/// A session's records that have a message, and its calls by id.
struct Transcript {
    rows: Vec<Value>,
    /// Each record's message as it is written, with the client's order of keys.
    messages: Vec<Box<RawValue>>,
    calls: HashMap<String, Value>,
}

impl Transcript {
    /// Each result's record, with its call.
    fn results(&self) -> impl Iterator<Item = (&Value, &Value)> {
        self.rows.iter().filter_map(|row| Some((row, self.call_of(row)?)))
    }

    fn call_of(&self, row: &Value) -> Option<&Value> {
        self.calls.get(block(row)["tool_use_id"].as_str()?)
    }
}

fn block(row: &Value) -> &Value {
    &row["message"]["content"][0]
}

fn rejected(row: &Value) -> bool {
    row["permissionDecision"]["decision"] == "reject"
}

/// Retells `source_bytes` of transcripts. Only the rejects of the client's own fields are counted
/// as denials.
fn retell(
    source_bytes: u64,
    shape: &Shape,
    mut write: impl FnMut(&Transcript) -> Result<usize>,
) -> Result<Size> {
    let retell_session = |session: &inputs::Session| {
        let (text, _) = session.generate(shape)?;
        let (mut rows, mut messages) = (Vec::new(), Vec::new());
        for line in str::from_utf8(&text)?.lines() {
            let row: Value = serde_json::from_str(line)?;
            if row["message"].is_object() {
                let mut members: HashMap<&str, Box<RawValue>> = serde_json::from_str(line)?;
                messages.extend(members.remove("message"));
                rows.push(row);
            }
        }
        let calls = rows
            .iter()
            .map(block)
            .filter_map(|call| Some((call["id"].as_str()?.into(), call.clone())));
        let transcript = Transcript { calls: calls.collect(), rows, messages };
        let denials = transcript.rows.iter().filter(|row| rejected(row)).count() as u64;
        Ok(Size { bytes: write(&transcript)? as u64, denials })
    };
    inputs::sessions(6, source_bytes).iter().map(retell_session).sum()
}

fn one_log<Line: Display>(
    folder: &Path,
    source_bytes: u64,
    shape: &Shape,
    lines: fn(&Transcript) -> Vec<Line>,
) -> Result<Size> {
    let mut file = File::create(folder.join("log.jsonl"))?;
    retell(source_bytes, shape, |transcript| {
        let text: String = lines(transcript).iter().map(|line| format!("{line}\n")).collect();
        file.write_all(text.as_bytes())?;
        Ok(text.len())
    })
}

fn stream(transcript: &Transcript) -> Vec<String> {
    let first = &transcript.rows[0];
    let session = &first["sessionId"];
    let mut lines = vec![
        json!({
            "type": "system", "subtype": "init", "cwd": first["cwd"], "session_id": session,
            "permissionMode": "default", "claude_code_version": VERSION,
        })
        .to_string(),
    ];
    let mut denials = Vec::new();
    for (row, message) in transcript.rows.iter().zip(&transcript.messages) {
        if let Some(call) = transcript.call_of(row).filter(|_| rejected(row)) {
            denials.push(json!({
                "tool_name": call["name"], "tool_use_id": call["id"], "tool_input": call["input"],
            }));
            if row["permissionDecision"]["source"] == "config" && call["name"] != "Read" {
                lines.push(
                    json!({
                        "type": "system", "subtype": "permission_denied", "tool_name": call["name"],
                        "tool_use_id": call["id"],
                        "decision_reason_type": row["permissionDecision"]["reasonType"],
                        "message": block(row)["content"], "session_id": session,
                    })
                    .to_string(),
                );
            }
        }
        let rest = json!({
            "parent_tool_use_id": null, "session_id": session, "uuid": row["uuid"],
            "timestamp": row["timestamp"], "tool_use_result": row["toolUseResult"],
        });
        let rest = &rest.to_string()[1..];
        lines.push(format!(r#"{{"type":{},"message":{message},{rest}"#, row["type"]));
    }
    lines.push(
        json!({
            "type": "result", "subtype": "success", "is_error": false, "session_id": session,
            "permission_denials": denials,
        })
        .to_string(),
    );
    lines
}

/// The real hook hears of auto mode alone. To make a long log, every reject becomes one of its
/// blocks.
fn hook_log(transcript: &Transcript) -> Vec<Value> {
    let line = |(row, call): (&Value, &Value)| {
        json!({
            "session_id": row["sessionId"], "cwd": row["cwd"], "permission_mode": "auto",
            "hook_event_name": "PermissionDenied", "tool_name": call["name"],
            "tool_input": call["input"], "tool_use_id": call["id"],
            "reason": "[Modify Shared Resources]",
        })
    };
    transcript.results().filter(|(row, _)| rejected(row)).map(line).collect()
}

const RESOURCE: [(&str, &str); 2] = [("service.name", "claude-code"), ("service.version", VERSION)];
const SCOPE: &str = "com.anthropic.claude_code.events";
const EVENTS_PER_REQUEST: usize = 64;

struct Event {
    nanoseconds: u64,
    body: String,
    attributes: Vec<(&'static str, String)>,
}

/// For each call: the API request, the decision, and then the result or the safety event.
fn events(transcript: &Transcript) -> Vec<Event> {
    let mut events = Vec::new();
    for (row, call) in transcript.results() {
        let mut add = |name: &str, own: &[(&'static str, &Value)]| {
            let (user, event) = (json!("dev@example.com"), json!(name));
            let common = [
                ("user.email", &user),
                ("session.id", &row["sessionId"]),
                ("event.name", &event),
                ("event.timestamp", &row["timestamp"]),
                ("prompt.id", &row["promptId"]),
            ];
            let attributes = common
                .iter()
                .chain(own)
                .filter_map(|(key, value)| Some((*key, value.as_str()?.into())));
            let time: Timestamp =
                serde_json::from_value(row["timestamp"].clone()).expect("every record has a time");
            let (nanoseconds, body) = (time.as_nanosecond() as u64, format!("claude_code.{name}"));
            events.push(Event { nanoseconds, body, attributes: attributes.collect() });
        };
        let verdict = &row["permissionDecision"];
        if verdict.is_null() {
            continue;
        }
        let parameters = json!(
            call["input"].get("command").map(|line| json!({"full_command": line}).to_string())
        );
        let tool = [
            ("tool_name", &call["name"]),
            ("tool_use_id", &call["id"]),
            ("tool_parameters", &parameters),
        ];
        let decision = ("decision", &verdict["decision"]);
        add("api_request", &[("model", &json!("claude-opus-5")), ("query_source", &json!("sdk"))]);
        add("tool_decision", &[&tool[..], &[decision, ("source", &verdict["source"])]].concat());
        if !rejected(row) {
            add("tool_result", &[&tool[..], &[("success", &json!("true"))]].concat());
        } else if let Some(category) = verdict["reasonCode"].as_str().and_then(category) {
            let why = [
                ("category", &json!(category)),
                ("decision_source", &verdict["source"]),
                ("reason_type", &verdict["reasonType"]),
                ("reason_code", &verdict["reasonCode"]),
                ("rule_source", &verdict["ruleSource"]),
            ];
            add("safety_event", &[&tool[..2], &[decision], &why].concat());
        }
    }
    events
}

fn category(reason_code: &str) -> Option<&'static str> {
    const CATEGORIES: &[(&str, &str)] = &[
        ("rule:", "permission_rule"),
        ("hook:", "hook"),
        ("mode:", "permission_mode"),
        ("classifier:auto-mode:", "auto_mode_no_verdict"),
        ("classifier:", "auto_mode_block"),
        ("safetyCheck", "safety_check"),
        ("bashMiss:too-complex", "static_analysis"),
    ];
    CATEGORIES
        .iter()
        .find(|(opening, _)| reason_code.starts_with(opening))
        .map(|(_, category)| *category)
}

/// The lines of the Collector's file exporter.
fn otlp_json(transcript: &Transcript) -> Vec<Value> {
    let attribute = |key: &str, value: &str| json!({"key": key, "value": {"stringValue": value}});
    let record = |event: &Event| {
        let attributes: Vec<Value> =
            event.attributes.iter().map(|(key, value)| attribute(key, value)).collect();
        json!({
            "timeUnixNano": event.nanoseconds.to_string(), "body": {"stringValue": event.body},
            "attributes": attributes,
        })
    };
    let request = |events: &[Event]| {
        json!({"resourceLogs": [{
            "resource": {"attributes": RESOURCE.map(|(key, value)| attribute(key, value))},
            "scopeLogs": [{
                "scope": {"name": SCOPE},
                "logRecords": events.iter().map(record).collect::<Value>(),
            }],
        }]})
    };
    events(transcript).chunks(EVENTS_PER_REQUEST).map(request).collect()
}

fn protobuf_bodies(folder: &Path, source_bytes: u64) -> Result<Size> {
    retell(source_bytes, &TEXTLESS, |transcript| {
        let session = transcript.rows[0]["sessionId"].as_str().context("no session")?;
        let mut bytes = 0;
        for (number, events) in events(transcript).chunks(EVENTS_PER_REQUEST).enumerate() {
            let body = protobuf_request(events);
            fs::write(folder.join(format!("{session}-{number}.pb")), &body)?;
            bytes += body.len();
        }
        Ok(bytes)
    })
}

/// An `ExportLogsServiceRequest`. The numbers are those of the fields in OTLP's `logs.proto` and
/// `common.proto`.
fn protobuf_request(events: &[Event]) -> Vec<u8> {
    fn field(number: u8, content: impl AsRef<[u8]>) -> Vec<u8> {
        let mut bytes = vec![number << 3 | 2];
        prost::encode_length_delimiter(content.as_ref().len(), &mut bytes).expect("a vector grows");
        [&bytes, content.as_ref()].concat()
    }
    let attribute = |key: &str, value: &str| [field(1, key), field(2, field(1, value))].concat();
    let record = |event: &Event| {
        let time = [&[1 << 3 | 1][..], &event.nanoseconds.to_le_bytes()].concat();
        let attributes = event
            .attributes
            .iter()
            .flat_map(|(key, value)| field(6, attribute(key, value)))
            .collect();
        field(2, [time, field(5, field(1, &event.body)), attributes].concat())
    };
    let resource = RESOURCE.map(|(key, value)| field(1, attribute(key, value))).concat();
    let scope_logs = [field(1, field(1, SCOPE)), events.iter().flat_map(record).collect()].concat();
    field(1, [field(1, resource), field(2, scope_logs)].concat())
}
