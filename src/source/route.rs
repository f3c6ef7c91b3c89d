//! Finds out what a file is, and hands it to the reader of that kind.

use std::io::{BufReader, Read};

use super::encoding::{self, Encoding, Tail};
use super::recognise::{self, FileShape};
use super::unfold::{self, Unfold};
use super::{Emptiness, FileKind, ReadOptions, Reading, findings, hook_log, otlp};
use crate::input::{Peeked, file_types};

/// How much of a file is looked at before it is read.
const HEAD: usize = 16 << 10;
/// Where the kind is known, only the encoding and layout are left to see.
const SHORT_HEAD: usize = 512;
const BUFFER: usize = 64 << 10;

const CONSOLE: &str = "this is the text of OpenTelemetry's console exporter, which cannot be \
                       parsed; save the bodies of OTLP requests, or use the Collector's file \
                       exporter";

/// What is known of a file before its content is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Hint {
    /// It lies where the client keeps transcripts.
    Transcript,
    /// It has the name of a hook log.
    HookLog,
    /// The user named it.
    Something,
    Anything,
}

/// A transcript or SDK stream, decoded and with each record on one line.
pub(crate) struct Conversation<'a> {
    pub lines: &'a mut dyn Read,
    pub is_stream: bool,
    /// The lines are the file's own bytes, so that stretches of it can be read side by side.
    pub as_on_disk: bool,
}

/// Reads a file of any kind. A conversation is handed to `read_conversation`.
pub(crate) fn read(
    name: &str,
    bytes: impl Read,
    hint: Hint,
    options: &ReadOptions,
    read_conversation: impl FnOnce(Conversation) -> Reading,
) -> Reading {
    let length = if hint == Hint::Transcript { SHORT_HEAD } else { HEAD };
    let raw = Peeked::new(bytes, length);
    if hint != Hint::Transcript && otlp::is_protobuf(raw.head()) {
        return otlp::read_protobuf(raw);
    }
    let encoding = Encoding::of(raw.head());
    let mut text = match encoding::decode(raw) {
        Ok(text) => Peeked::new(text, length),
        Err(error) => return Reading::failed(error),
    };
    if encoding != Encoding::Utf16 && is_plain_transcript(text.head(), hint) {
        let mut lines = Tail::new(text);
        let as_on_disk = encoding == Encoding::Utf8;
        let mut reading =
            read_conversation(Conversation { lines: &mut lines, is_stream: false, as_on_disk });
        let is_named =
            reading.complaints.listed.iter().any(|(_, cause)| cause == encoding::UNREADABLE);
        if lines.is_garbled() && !is_named {
            reading.complain(None, encoding::UNREADABLE);
        }
        return reading;
    }
    if hint == Hint::Anything
        && let Some(why) = reason_to_skip(name, text.head())
    {
        log::debug!("{name}: skipped: {why}");
        return Reading { failure: text.failure(), ..Reading::default() };
    }
    read_records(name, text, hint, encoding, options, read_conversation)
}

/// Whether the text is as the client writes it, and so can go to its reader untouched.
fn is_plain_transcript(head: &[u8], hint: Hint) -> bool {
    match hint {
        Hint::Transcript => {
            unfold::starts_with_line_record(head)
                || !matches!(head.trim_ascii_start(), [b'{' | b'[', ..])
        }
        Hint::HookLog => false,
        Hint::Something | Hint::Anything => {
            recognise::shape(head) == FileShape::Of(FileKind::Transcript)
                && unfold::starts_with_line_record(head)
        }
    }
}

/// Why a file that was only met in a folder or archive is not searched for records.
fn reason_to_skip(name: &str, head: &[u8]) -> Option<&'static str> {
    let start = head.trim_ascii_start();
    let first = start.strip_prefix(b"[").unwrap_or(start);
    if file_types::is_data(name) || matches!(recognise::shape(first), FileShape::Of(_)) {
        None
    } else if encoding::is_binary(head) {
        Some("it is not text")
    } else if head.starts_with(b"#!") || file_types::is_source_or_notes(name) {
        Some("it is source code or notes; name it to have it read")
    } else {
        None
    }
}

fn read_records(
    name: &str,
    text: Peeked<impl Read>,
    hint: Hint,
    encoding: Encoding,
    options: &ReadOptions,
    read_conversation: impl FnOnce(Conversation) -> Reading,
) -> Reading {
    let known = match hint {
        Hint::Transcript => Some(FileKind::Transcript),
        Hint::HookLog => Some(FileKind::HookLog),
        Hint::Something | Hint::Anything => None,
    };
    let is_console_export = recognise::is_console_export(text.head());
    let is_binary_json = file_types::is_json(name) && text.head().contains(&0);
    let emptiness = emptiness(text.head(), text.is_whole());

    let mut lines = Unfold::new(BufReader::with_capacity(BUFFER, text), known, encoding);
    let mut reading = match lines.find_kind() {
        Some(FileKind::Telemetry) => otlp::read_json(&mut lines),
        Some(FileKind::HookLog) => hook_log::read(&mut lines, options),
        Some(FileKind::Export) => findings::read(&mut lines),
        Some(kind) => {
            let is_stream = kind == FileKind::Stream;
            read_conversation(Conversation { lines: &mut lines, is_stream, as_on_disk: false })
        }
        None => {
            let kind = (emptiness == Some(Emptiness::EmptyList)).then_some(FileKind::Export);
            Reading { kind, emptiness, ..Reading::default() }
        }
    };
    lines.finish(&mut reading);
    if reading.kind.is_some() || !reading.complaints.is_empty() {
        return reading;
    }
    if is_console_export {
        reading.complain(None, CONSOLE);
    } else if is_binary_json {
        reading.complain(None, encoding::UNREADABLE);
    } else {
        log::debug!("{name}: skipped: it holds no record of a known kind");
    }
    reading
}

/// Tells in which way a file is empty, should it turn out to hold no record.
fn emptiness(head: &[u8], is_whole: bool) -> Option<Emptiness> {
    match head.trim_ascii() {
        [] if is_whole => Some(Emptiness::Blank),
        [b'[', inside @ .., b']'] if is_whole && inside.trim_ascii().is_empty() => {
            Some(Emptiness::EmptyList)
        }
        _ => (!recognise::starts_as_json(head, is_whole)).then_some(Emptiness::PlainText),
    }
}

/// Whether a file holds something that the client wrote, which no output may replace.
pub(crate) fn is_evidence(name: &str, bytes: impl Read) -> bool {
    let reading = read(name, bytes, Hint::Anything, &ReadOptions::default(), |_| Reading {
        kind: Some(FileKind::Stream),
        ..Reading::default()
    });
    reading.kind.is_some_and(|kind| kind != FileKind::Export)
}
