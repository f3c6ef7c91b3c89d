//! The few fields of OTLP's `ExportLogsServiceRequest` that matter, in its two encodings.

use std::borrow::Cow;

use prost::Message;
use prost::bytes::Bytes;
use serde::Deserialize;

use super::event::{Attributes, Event};
use crate::json::Any;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(crate) struct JsonRequest<'a> {
    resource_logs: Any<'a, JsonResourceLogs<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct JsonResourceLogs<'a> {
    resource: JsonRecord<'a>,
    scope_logs: Any<'a, JsonScopeLogs<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct JsonScopeLogs<'a> {
    log_records: Any<'a, JsonRecord<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct JsonRecord<'a> {
    time_unix_nano: Any<'a>,
    event_name: Any<'a>,
    body: Any<'a, JsonValue<'a>>,
    attributes: Any<'a, JsonAttribute<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct JsonAttribute<'a> {
    key: Any<'a>,
    value: Any<'a, JsonValue<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct JsonValue<'a> {
    string_value: Any<'a>,
    int_value: Any<'a>,
}

/// OTLP writes a 64-bit number as text, and some senders as a number.
fn text<'a>(value: &'a Any) -> Option<Cow<'a, str>> {
    match value {
        Any::Number(number) => Some(number.to_string().into()),
        other => other.str().map(Cow::Borrowed),
    }
}

/// A pipeline may move `event.name` to the record's own field, or drop it, which leaves the body.
fn add_name<'a>(attributes: &mut Attributes<'a>, field: Option<&'a str>, body: Option<&'a str>) {
    const KEY: &[u8] = b"event.name";
    let name = field.or(body.filter(|body| body.starts_with("claude_code.")));
    if let Some(name) = name
        && attributes.iter().all(|(key, _)| *key != KEY)
    {
        attributes.push((KEY, name.trim_start_matches("claude_code.").into()));
    }
}

impl JsonRecord<'_> {
    fn attributes(&self) -> Attributes<'_> {
        let pairs = self.attributes.objects().filter_map(|attribute| {
            let value = attribute.value.object()?;
            Some((
                attribute.key.str()?.as_bytes(),
                text(&value.string_value).or_else(|| text(&value.int_value))?,
            ))
        });
        pairs.collect()
    }
}

impl JsonRequest<'_> {
    pub(crate) fn each_event(&self, mut take: impl FnMut(&Event)) {
        for logs in self.resource_logs.objects() {
            let resource = logs.resource.attributes();
            for record in logs.scope_logs.objects().flat_map(|scope| scope.log_records.objects()) {
                let nanoseconds =
                    text(&record.time_unix_nano).and_then(|time| time.parse().ok()).unwrap_or(0);
                let mut attributes = record.attributes();
                let body = record.body.object().and_then(|body| body.string_value.str());
                add_name(&mut attributes, record.event_name.str(), body);
                take(&Event { attributes, resource: &resource, nanoseconds });
            }
        }
    }
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct ProtoResourceLogs {
    #[prost(message, optional, tag = "1")]
    resource: Option<ProtoResource>,
    #[prost(message, repeated, tag = "2")]
    scope_logs: Vec<ProtoScopeLogs>,
}

#[derive(Clone, PartialEq, Message)]
struct ProtoResource {
    #[prost(message, repeated, tag = "1")]
    attributes: Vec<ProtoAttribute>,
}

#[derive(Clone, PartialEq, Message)]
struct ProtoScopeLogs {
    #[prost(message, repeated, tag = "2")]
    log_records: Vec<ProtoRecord>,
}

#[derive(Clone, PartialEq, Message)]
struct ProtoRecord {
    #[prost(fixed64, tag = "1")]
    time_unix_nano: u64,
    #[prost(message, optional, tag = "5")]
    body: Option<ProtoValue>,
    #[prost(message, repeated, tag = "6")]
    attributes: Vec<ProtoAttribute>,
    #[prost(bytes = "bytes", tag = "12")]
    event_name: Bytes,
}

// Strings are taken as bytes, so that invalid UTF-8 in one does not lose the body.
#[derive(Clone, PartialEq, Message)]
struct ProtoAttribute {
    #[prost(bytes = "bytes", tag = "1")]
    key: Bytes,
    #[prost(message, optional, tag = "2")]
    value: Option<ProtoValue>,
}

#[derive(Clone, PartialEq, Message)]
struct ProtoValue {
    #[prost(bytes = "bytes", optional, tag = "1")]
    string_value: Option<Bytes>,
    #[prost(int64, optional, tag = "3")]
    int_value: Option<i64>,
}

fn proto_attributes(attributes: &[ProtoAttribute]) -> Attributes<'_> {
    let pairs = attributes.iter().filter_map(|attribute| {
        let value = attribute.value.as_ref()?;
        let text = value
            .string_value
            .as_deref()
            .filter(|text| !text.is_empty())
            .map(String::from_utf8_lossy);
        Some((&attribute.key[..], text.or_else(|| Some(value.int_value?.to_string().into()))?))
    });
    pairs.collect()
}

fn utf8(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.is_empty())
}

impl ProtoResourceLogs {
    pub(crate) fn each_event(&self, mut take: impl FnMut(&Event)) {
        let resource =
            proto_attributes(self.resource.as_ref().map_or(&[], |resource| &resource.attributes));
        for record in self.scope_logs.iter().flat_map(|scope| &scope.log_records) {
            let mut attributes = proto_attributes(&record.attributes);
            let body = record.body.as_ref().and_then(|body| body.string_value.as_deref());
            add_name(&mut attributes, utf8(&record.event_name), body.and_then(utf8));
            take(&Event { attributes, resource: &resource, nanoseconds: record.time_unix_nano });
        }
    }
}

/// The keys of fields 1 and 2 where they hold a message or a string.
pub(crate) const FIRST_FIELD: u8 = 0x0a;
pub(crate) const SECOND_FIELD: u8 = 0x12;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Signal {
    Logs,
    /// Metrics and traces, which one exporter may write to the same file.
    Other,
}

/// The key, the content and the rest of a field that has a length. The content may be cut.
pub(crate) fn field(bytes: &[u8]) -> Option<(u8, &[u8], &[u8])> {
    let (&key, mut rest) = bytes.split_first()?;
    let length = prost::decode_length_delimiter(&mut rest).ok()?;
    let (content, rest) = rest.split_at(length.min(rest.len()));
    Some((key, content, rest))
}

/// The signals share their outer shape. A metric starts with its name and a span with its id, but
/// a log record starts with a time, a severity, a body or an attribute.
pub(crate) fn signal(resource_message: &[u8]) -> Option<Signal> {
    let first_record = second_fields(resource_message).flat_map(second_fields).next()?;
    match first_record.first()? {
        &FIRST_FIELD => Some(Signal::Other),
        0x09 | 0x10 | 0x1a | 0x2a | 0x32 | 0x59 => Some(Signal::Logs),
        _ => None,
    }
}

fn second_fields(mut message: &[u8]) -> impl Iterator<Item = &[u8]> {
    let fields = std::iter::from_fn(move || {
        let (key, content, rest) = field(message)?;
        message = rest;
        matches!(key, FIRST_FIELD | SECOND_FIELD).then_some((key, content))
    });
    fields.filter(|&(key, _)| key == SECOND_FIELD).map(|(_, content)| content)
}
