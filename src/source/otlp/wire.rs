//! The few fields of OTLP's `ExportLogsServiceRequest` that matter, in its two encodings.

use std::borrow::Cow;

use prost::Message;
use prost::bytes::Bytes;
use serde::Deserialize;

use super::event::{Attributes, Event};
use crate::json::Any;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct JsonRequest<'a> {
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
    pub fn each_event(&self, mut take: impl FnMut(&Event)) {
        for logs in self.resource_logs.objects() {
            let resource = logs.resource.attributes();
            for record in logs.scope_logs.objects().flat_map(|scope| scope.log_records.objects()) {
                let nanoseconds =
                    text(&record.time_unix_nano).and_then(|time| time.parse().ok()).unwrap_or(0);
                take(&Event { attributes: record.attributes(), resource: &resource, nanoseconds });
            }
        }
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct ProtoResourceLogs {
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
    #[prost(message, repeated, tag = "6")]
    attributes: Vec<ProtoAttribute>,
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

impl ProtoResourceLogs {
    pub fn each_event(&self, mut take: impl FnMut(&Event)) {
        let resource =
            proto_attributes(self.resource.as_ref().map_or(&[], |resource| &resource.attributes));
        for record in self.scope_logs.iter().flat_map(|scope| &scope.log_records) {
            let attributes = proto_attributes(&record.attributes);
            take(&Event { attributes, resource: &resource, nanoseconds: record.time_unix_nano });
        }
    }
}
