//! OpenTelemetry logs: request bodies as JSON or protobuf, and what the Collector's file exporter
//! writes.

mod event;
mod wire;

use std::io::{self, BufRead, BufReader, Read};

use foldhash::HashSet;
use prost::Message;
use prost::bytes::Bytes;
use rayon::prelude::*;

use super::blocks::LONGEST_LINE;
use super::encoding::has_bytes;
use super::lines::{self, NumberedLine};
use super::read_ahead::read_ahead;
use super::{Coverage, FileKind, Period, Reading, RecordedRun, SafetyEvent, salvage};
use crate::denial::Denial;
use event::Event;
use wire::{FIRST_FIELD, JsonRequest, ProtoResourceLogs, SECOND_FIELD, Signal};

/// What the events of one request tell.
#[derive(Default)]
struct Told {
    period: Period,
    sessions: Vec<Coverage>,
    safety_events: Vec<SafetyEvent>,
    hook_runs: Vec<RecordedRun>,
    sightings: Vec<Denial>,
    is_damaged: bool,
}

impl Told {
    fn take(&mut self, event: &Event, line: Option<u64>) {
        self.period.add(event.time());
        if let Some(session) = event.get("session.id") {
            let version = event.version();
            let last = self.sessions.last().map(|last| (&*last.session, last.version.as_deref()));
            if last != Some((session, version)) {
                let (session, version) = (session.into(), version.map(Into::into));
                self.sessions.push(Coverage { kind: FileKind::Telemetry, session, version });
            }
        }
        self.safety_events.extend(event.safety_event());
        self.hook_runs.extend(event.hook_runs());
        self.sightings.extend(event.sighting().map(|sighting| Denial { line, ..sighting }));
    }

    /// Returns false if the request is damaged.
    fn add_to(self, reading: &mut Reading, sessions: &mut HashSet<Coverage>) -> bool {
        reading.period.join(self.period);
        sessions.extend(self.sessions);
        reading.safety_events.extend(self.safety_events);
        reading.hook_runs.extend(self.hook_runs);
        self.sightings.into_iter().for_each(|sighting| reading.add(sighting));
        !self.is_damaged
    }
}

pub(crate) fn read_json(bytes: impl Read) -> Reading {
    let mut sessions = HashSet::default();
    let mut reading = lines::read(FileKind::Telemetry, bytes, parse_json, |reading, told, _| {
        told.add_to(reading, &mut sessions)
    });
    reading.coverage.extend(sessions);
    reading
}

fn parse_json(line: &NumberedLine) -> Told {
    let mut told = Told::default();
    let lost = salvage::each_object(line.bytes, |json| {
        let Ok(request) = serde_json::from_str::<JsonRequest>(json) else { return false };
        request.each_event(|event| told.take(event, Some(line.number)));
        true
    });
    Told { is_damaged: lost.is_some(), ..told }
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
    let messages = std::iter::from_fn(|| next_message(&mut bytes).transpose());
    reading.failure = read_ahead(messages, |messages| {
        reading.bytes += messages.iter().map(|message| message.len() as u64).sum::<u64>();
        for told in Vec::from_par_iter(messages.into_par_iter().map(parse_protobuf)) {
            if !told.add_to(&mut reading, &mut sessions) {
                reading.complain(None, "a protobuf message is damaged, and may hold a denial");
            }
        }
    });
    reading.coverage.extend(sessions);
    reading
}

fn parse_protobuf(message: Bytes) -> Told {
    let mut told = Told::default();
    if wire::signal(&message) != Some(Signal::Other) {
        match ProtoResourceLogs::decode(message) {
            Ok(logs) => logs.each_event(|event| told.take(event, None)),
            Err(_) => told.is_damaged = true,
        }
    }
    told
}

fn damaged() -> io::Error {
    io::Error::other("the protobuf body is cut or damaged")
}

fn next_message(bytes: &mut impl BufRead) -> io::Result<Option<Bytes>> {
    let mut header = bytes.bytes();
    match header.next().transpose()? {
        None => return Ok(None),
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
    let mut message = Vec::new();
    if bytes.take(length as u64).read_to_end(&mut message)? < length {
        return Err(damaged());
    }
    Ok(Some(message.into()))
}
