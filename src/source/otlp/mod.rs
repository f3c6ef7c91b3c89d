//! OpenTelemetry logs: request bodies as JSON or protobuf, and what the Collector's file exporter
//! writes.

mod event;
mod wire;

use std::io::{self, BufRead, BufReader, Read};

use foldhash::HashSet;
use prost::Message;

use super::blocks::LONGEST_LINE;
use super::encoding::has_bytes;
use super::{Coverage, FileKind, Reading, salvage};
use crate::denial::Denial;
use event::Event;
use wire::{FIRST_FIELD, JsonRequest, ProtoResourceLogs, SECOND_FIELD, Signal};

pub(crate) fn read_json(lines: impl Read) -> Reading {
    let mut sessions = HashSet::default();
    let mut reading = Reading::of_lines(FileKind::Telemetry, lines, |reading, line, number| {
        let lost = salvage::each_object(line, |json| {
            let Ok(request) = serde_json::from_str::<JsonRequest>(json) else { return false };
            request.each_event(|event| take(event, Some(number), reading, &mut sessions));
            true
        });
        lost.is_none()
    });
    reading.coverage.extend(sessions);
    reading
}

/// Whether the bytes start like a request of any signal, from any service.
pub(crate) fn is_protobuf(head: &[u8]) -> bool {
    let Some((FIRST_FIELD, first, _)) = wire::field(head) else { return false };
    matches!(first.first(), Some(&FIRST_FIELD | &SECOND_FIELD))
        && (has_bytes(first, b"\x0a\x0aevent.name\x12")
            || has_bytes(first, b"\x0a\x0cservice.name\x12")
            || wire::signal(first) == Some(Signal::Logs))
}

/// A request is a run of `ResourceLogs`, so they are decoded one at a time, and bodies may be
/// joined with `cat`.
pub(crate) fn read_protobuf(bytes: impl Read) -> Reading {
    let mut reading = Reading { kind: Some(FileKind::Telemetry), ..Reading::default() };
    let mut sessions = HashSet::default();
    let mut bytes = BufReader::new(bytes);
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
        let message = prost::bytes::Bytes::from(std::mem::take(&mut message));
        if wire::signal(&message) == Some(Signal::Other) {
            continue;
        }
        match ProtoResourceLogs::decode(message) {
            Ok(logs) => logs.each_event(|event| take(event, None, &mut reading, &mut sessions)),
            Err(_) => {
                reading.complain(None, "a protobuf message is damaged, and may hold a denial")
            }
        }
    }
    reading.coverage.extend(sessions);
    reading
}

fn damaged() -> io::Error {
    io::Error::other("the protobuf body is cut or damaged")
}

fn next_message(bytes: &mut impl BufRead, message: &mut Vec<u8>) -> io::Result<bool> {
    let mut header = bytes.bytes();
    match header.next().transpose()? {
        None => return Ok(false),
        Some(FIRST_FIELD) => {}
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
            kind: FileKind::Telemetry,
            session: session.into(),
            version: event.version().map(Into::into),
        });
    }
    reading.safety_events.extend(event.safety_event());
    reading.hook_runs.extend(event.hook_runs());
    if let Some(sighting) = event.sighting() {
        reading.add(Denial { line, ..sighting });
    }
}
