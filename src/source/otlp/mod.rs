//! OpenTelemetry logs: request bodies as JSON or protobuf, and the lines of the Collector's file exporter.

mod event;
mod wire;

use std::io::Read;

use foldhash::HashSet;
use prost::Message;

use super::blocks::LONGEST_LINE;
use super::{Coverage, Kind, Reading, salvage};
use crate::denial::Denial;
use event::Event;
use wire::{JsonRequest, ProtoResourceLogs};

pub fn read_json(lines: impl Read) -> Reading {
    let mut sessions = HashSet::default();
    let mut reading = Reading::of_lines(Kind::Telemetry, lines, |reading, line, number| {
        let parse = |json: &str| {
            let request = serde_json::from_str::<JsonRequest>(json);
            request
                .map(|request| {
                    request.each_event(|event| take(event, Some(number), reading, &mut sessions))
                })
                .is_ok()
        };
        salvage::each_object(line, parse).is_none()
    });
    reading.coverage.extend(sessions);
    reading
}

/// The key of field 1, which holds the resource's logs in a request and the resource in those.
const FIRST_FIELD: u8 = 0x0a;

/// The Collector's file exporter puts a length of this many bytes before each request. Below 16 MiB, the first is 0.
const FRAME: usize = 4;

pub fn is_protobuf(head: &[u8]) -> bool {
    let head = if head.first() == Some(&0) { head.get(FRAME..).unwrap_or_default() } else { head };
    let inner = head
        .strip_prefix(&[FIRST_FIELD])
        .and_then(|mut rest| prost::decode_length_delimiter(&mut rest).ok().map(|_| rest));
    // Metrics and traces have the same outer shape, but no events.
    let has = |text: &[u8]| memchr::memmem::find(head, text).is_some();
    inner.is_some_and(|inner| matches!(inner.first(), Some(&FIRST_FIELD | 0x12)))
        && has(b"\x0a\x0aevent.name\x12")
}

/// A request is a run of `ResourceLogs`, so they are decoded one at a time, and bodies may be joined with `cat`.
pub fn read_protobuf(bytes: impl Read) -> Reading {
    let mut reading = Reading { kind: Some(Kind::Telemetry), ..Reading::default() };
    let mut sessions = HashSet::default();
    let mut bytes = std::io::BufReader::new(bytes);
    let mut message = Vec::new();
    loop {
        match next_message(&mut bytes, &mut message) {
            Ok(false) => break,
            Ok(true) => reading.bytes += message.len() as u64,
            Err(error) => {
                reading.failure = Some(error);
                break;
            }
        }
        match ProtoResourceLogs::decode(prost::bytes::Bytes::from(std::mem::take(&mut message))) {
            Ok(logs) => logs.each_event(|event| take(event, None, &mut reading, &mut sessions)),
            Err(_) => {
                reading.complain(None, "a protobuf message is damaged, and may hold a denial")
            }
        }
    }
    reading.coverage.extend(sessions);
    reading
}

fn next_message(bytes: &mut impl std::io::BufRead, message: &mut Vec<u8>) -> std::io::Result<bool> {
    let damaged = || std::io::Error::other("the protobuf body is cut or damaged");
    let mut header = bytes.bytes();
    match header.next().transpose()? {
        None => return Ok(false),
        Some(FIRST_FIELD) => {}
        Some(0) if header.nth(FRAME - 1).transpose()? == Some(FIRST_FIELD) => {}
        Some(_) => return Err(damaged()),
    }
    let mut length = Vec::new();
    while length.last().is_none_or(|byte| byte & 0x80 != 0) && length.len() < 10 {
        length.push(header.next().ok_or_else(damaged)??);
    }
    let length = prost::decode_length_delimiter(&length[..])
        .ok()
        .filter(|&length| length <= LONGEST_LINE)
        .ok_or_else(damaged)?;
    if bytes.take(length as u64).read_to_end(message)? < length { Err(damaged()) } else { Ok(true) }
}

fn take(event: &Event, line: Option<u64>, reading: &mut Reading, sessions: &mut HashSet<Coverage>) {
    reading.period.add(event.time());
    if let Some(session) = event.get("session.id") {
        sessions.insert(Coverage {
            kind: Kind::Telemetry,
            session: session.into(),
            version: event.version().map(Into::into),
        });
    }
    reading.safety_events.extend(event.safety_event());
    if let Some(sighting) = event.sighting() {
        reading.add(Denial { line, ..sighting });
    }
}
