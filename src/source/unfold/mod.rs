//! Any text → the records in it, one to a line.
//!
//! One mechanism reads JSON lines, arrays, pretty-printed objects and job logs. A record starts at
//! a `{` anywhere on a line, and what stands before that is its prefix. If it does not end there,
//! it goes on in each later line that, without the prefix, fits its grammar. All else is other
//! output. The first record of a known kind says what the file is.
//!
//! ```text
//! 10:00:01 Installing…                  (an empty line)
//! 10:00:07 {                     becomes  {"type": "result","subtype": "success"}
//! 10:00:07   "type": "result",
//! 10:00:08   "subtype": "success" }
//! ```
//!
//! A record stays on the line where it started, so that messages name the file's own lines.

mod lines;
mod nesting;
mod signs;
mod unfolded;

use std::io::{self, BufRead, Read};

use serde::de::IgnoredAny;

use super::blocks::{LONGEST_LINE, TOO_LONG};
use super::encoding::{self, Encoding};
use super::recognise::{FileShape, shape};
use super::{Complaints, FileKind, Reading, salvage};
use lines::{Lines, LogLine, without_prefix};
use nesting::{Nesting, Progress};
use signs::{has_hook_log_sign, lists_denials, starts_like_a_message, starts_like_a_run};
pub(crate) use signs::{is_hook_log_entry, record_start, starts_with_line_record};
pub(crate) use unfolded::AddedLines;
use unfolded::Unfolded;

/// No runner writes a longer one, and each later line is compared with it.
const LONGEST_PREFIX: usize = 1 << 10;

const CUT: &str = "a message is cut or damaged, and may hold a denial";
const STRAY: &str = "denials are listed here, but not in a message that can be read";
pub(crate) const MIXED: &str = "the record is of another kind than those before it, and was not \
                                read; keep each kind in a file of its own";

/// A record whose last line is still to come.
struct Open {
    json: Vec<u8>,
    nesting: Nesting,
    prefix: Vec<u8>,
    first_line: u64,
    last_line: u64,
    is_indented: bool,
    /// A line that looked like one of its members did not fit.
    has_gap: bool,
}

/// The end of a line, whose search waits until the records before it have been read.
struct Unsearched {
    length: usize,
    prefix: Vec<u8>,
}

pub(crate) struct Unfold<R> {
    lines: Lines<R>,
    line: LogLine,
    unsearched: Option<Unsearched>,
    encoding: Encoding,
    open: Option<Open>,
    output: Unfolded,
    kind: Option<FileKind>,
    /// The kind that the file is if it holds nothing but idle records.
    idle_kind: Option<FileKind>,
    has_other_text: bool,
    /// The first cut record that came while the kind was not known.
    early_cut: Option<u64>,
    damage: Complaints,
}

impl<R: BufRead> Unfold<R> {
    /// `kind` is given if the file's place says what it is.
    pub(crate) fn new(reader: R, kind: Option<FileKind>, encoding: Encoding) -> Unfold<R> {
        Unfold {
            lines: Lines::new(reader),
            line: LogLine::default(),
            unsearched: None,
            encoding,
            open: None,
            output: Unfolded::default(),
            kind,
            idle_kind: None,
            has_other_text: false,
            early_cut: None,
            damage: Complaints::default(),
        }
    }

    /// Reads on until a record says what the file is.
    pub(crate) fn find_kind(&mut self) -> Option<FileKind> {
        while self.kind.is_none() && self.step() {}
        if self.has_other_text { self.kind } else { self.kind.or(self.idle_kind) }
    }

    /// Adds what only this reader saw to what the records gave.
    pub(crate) fn finish(self, reading: &mut Reading) {
        for line in reading.complaints.listed.iter_mut().filter_map(|(line, _)| line.as_mut()) {
            *line = self.output.added.true_line(*line);
        }
        let has_record = self.output.has_record() || self.idle_kind.is_some();
        reading.added_lines = self.output.added;
        if self.early_cut.is_some() && (self.kind.is_some() || !self.has_other_text) {
            reading.complain(self.early_cut, CUT);
        }
        for (line, cause) in self.damage.listed {
            reading.complain(line, cause);
        }
        if self.kind.is_some()
            && self.has_other_text
            && !has_record
            && reading.complaints.is_empty()
        {
            reading.complain(None, "no record in it could be read");
        }
        reading.complaints.further += self.damage.further;
        reading.bytes = self.lines.bytes;
        reading.failure = self.lines.failure.or(reading.failure.take());
    }

    /// Takes one line, or one more record of a line, or returns false at the end.
    fn step(&mut self) -> bool {
        match self.unsearched.take() {
            Some(Unsearched { length, prefix }) => {
                let text = std::mem::take(&mut self.line.text);
                self.search(&text[text.len() - length..], Some(&prefix));
                self.line.text = text;
            }
            None if self.lines.is_at_end() => return false,
            None => self.take_line(),
        }
        if self.unsearched.is_none() && self.lines.is_at_end() {
            self.abandon_open();
            self.output.end();
        }
        true
    }

    fn take_line(&mut self) {
        if matches!(self.kind, None | Some(FileKind::HookLog)) {
            self.lines.part_hook_log_entries();
        }
        self.lines.next_into(&mut self.line);
        let text = std::mem::take(&mut self.line.text);
        if self.line.is_too_long {
            self.damage.add(Some(self.line.number), TOO_LONG);
        } else if encoding::is_garbled(&text, self.line.is_ended, self.encoding) {
            self.damage.add(Some(self.line.number), encoding::UNREADABLE);
        }
        if !self.take_plain(&text) && !self.continue_open(&text) {
            self.search(&text, None);
        }
        self.line.text = text;
    }

    /// Passes on a line that its own reader checks in full, so that it is not parsed twice.
    fn take_plain(&mut self, text: &[u8]) -> bool {
        let trimmed = text.trim_ascii_end();
        let is_plain = match self.kind {
            _ if self.open.is_some() => false,
            Some(kind) if text.starts_with(b"{") => {
                kind != FileKind::Stream
                    && trimmed.ends_with(b"}")
                    && shape(text) == FileShape::Of(kind)
            }
            None | Some(FileKind::HookLog) if !text.starts_with(b"{") => {
                let is_next = self.kind.is_some() && has_hook_log_sign(text);
                let is_entry = (is_next && record_start(text).is_none()) || is_hook_log_entry(text);
                if is_entry {
                    self.kind = Some(FileKind::HookLog);
                }
                is_entry
            }
            _ => false,
        };
        if is_plain {
            self.output.push(self.line.number, trimmed, false);
            self.output.may_be_growing = !self.line.is_ended;
        }
        is_plain
    }

    /// Adds the line to the open record, if it is that record's next part.
    fn continue_open(&mut self, text: &[u8]) -> bool {
        let Some(open) = &mut self.open else { return false };
        let part = without_prefix(text, &open.prefix);
        if part.starts_with(b"{") && (open.is_indented || matches!(shape(part), FileShape::Of(_))) {
            return false;
        }
        let end = match open.nesting.feed(part) {
            Progress::Broken => {
                open.has_gap |= part.trim_ascii_start().starts_with(b"\"");
                return false;
            }
            Progress::Open(nesting) => {
                open.nesting = nesting;
                None
            }
            Progress::Closed(end) => Some(end),
        };
        let content = part[..end.unwrap_or(part.len())].trim_ascii();
        open.json.extend_from_slice(content);
        open.is_indented |= part.starts_with(b" ") || part.starts_with(b"\t");
        open.last_line = self.line.number;
        if open.json.len() > LONGEST_LINE {
            self.abandon_open();
        } else if let Some(end) = end
            && let Some(open) = self.open.take()
        {
            self.take_whole(&open.json, open.first_line);
            if open.has_gap && shape(&open.json) != FileShape::Foreign {
                self.damage.add(Some(open.first_line), CUT);
            }
            self.search(&part[end..], Some(&open.prefix));
        }
        true
    }

    /// Takes the first record that starts in `text`, which is the end of the line. An array on one
    /// line is thus not held twice. `prefix` is given if the line began before `text`.
    fn search(&mut self, text: &[u8], prefix: Option<&[u8]>) {
        let Some(start) = record_start(text) else { return self.take_other(text) };
        let (number, (before, json)) = (self.line.number, text.split_at(start));
        self.take_other(before);
        let prefix = prefix.unwrap_or(before);
        let prefix = prefix[..prefix.len().min(LONGEST_PREFIX)].to_vec();
        match Nesting::default().feed(json) {
            Progress::Closed(end) => {
                self.take_whole(&json[..end], number);
                if end < json.len() {
                    self.unsearched = Some(Unsearched { length: json.len() - end, prefix });
                }
            }
            Progress::Open(nesting) => {
                self.abandon_open();
                self.open = Some(Open {
                    json: json.trim_ascii_end().to_vec(),
                    nesting,
                    prefix,
                    first_line: number,
                    last_line: number,
                    is_indented: false,
                    has_gap: false,
                });
            }
            Progress::Broken => {
                let lost = salvage::each_object(json, |object| {
                    let is_whole = serde_json::from_str::<IgnoredAny>(object).is_ok();
                    if is_whole {
                        self.take_whole(object.as_bytes(), number);
                    }
                    is_whole
                });
                if let Some(lost) = lost {
                    self.take_cut(lost.as_bytes(), number, number);
                }
            }
        }
    }

    fn take_other(&mut self, text: &[u8]) {
        if text.iter().all(|byte| b" \t\r\0[],".contains(byte)) {
            return;
        }
        self.has_other_text = true;
        let number = self.line.number;
        // A key outside any record is what is left of one that lost its start.
        let is_remnant = encoding::has_bytes(text, b"\":");
        match self.kind {
            None if number == 1 && is_remnant => self.early_cut = Some(number),
            Some(kind) if kind != FileKind::HookLog && is_hook_log_entry(text) => {
                self.damage.add(Some(number), MIXED);
            }
            Some(kind) if kind != FileKind::Stream && self.open.is_none() && is_remnant => {
                self.output.push(number, text, kind.is_conversation());
            }
            _ => {}
        }
        self.name_stray_denials(text, number);
    }

    fn name_stray_denials(&mut self, text: &[u8], number: u64) {
        if lists_denials(text) {
            self.damage.add(Some(number), STRAY);
        }
    }

    fn take_whole(&mut self, json: &[u8], number: u64) {
        let is_next_message = self.kind == Some(FileKind::Stream) && starts_like_a_message(json);
        // The key that shows a stream comes only after the message, which is most of the record.
        let found = match if is_next_message { FileShape::Message } else { shape(json) } {
            FileShape::Of(kind) => kind,
            // A job's script may echo such a message as its input.
            FileShape::Message if self.kind.is_none() && self.has_other_text => return,
            FileShape::Message => FileKind::Transcript,
            FileShape::Idle(kind) => {
                self.idle_kind.get_or_insert(kind);
                return;
            }
            FileShape::Foreign => {
                self.name_stray_denials(json, number);
                // Another program's output must not end a stream's turn, or an open record.
                let Some(kind) = self.kind else { return };
                if kind == FileKind::Stream || self.open.is_some() {
                    return;
                }
                kind
            }
        };
        self.abandon_open();
        let kind = *self.kind.get_or_insert(found);
        if kind == found || (kind.is_conversation() && found.is_conversation()) {
            self.output.push(number, json, kind.is_conversation());
        } else {
            self.damage.add(Some(number), MIXED);
        }
    }

    fn abandon_open(&mut self) {
        if let Some(open) = self.open.take() {
            self.take_cut(&open.json, open.first_line, open.last_line);
        }
    }

    fn take_cut(&mut self, json: &[u8], first_line: u64, last_line: u64) {
        let shape = shape(json);
        if let FileShape::Of(kind) = shape
            && (kind == FileKind::Stream || !self.has_other_text)
        {
            self.kind.get_or_insert(kind);
        }
        let ends_file = self.lines.is_at_end() && last_line == self.line.number;
        let is_known = shape != FileShape::Foreign || starts_like_a_run(json);
        match self.kind {
            Some(FileKind::Stream) if is_known || ends_file => {
                self.damage.add(Some(first_line), CUT);
            }
            None if is_known => drop(self.early_cut.get_or_insert(first_line)),
            None | Some(FileKind::Stream) => self.name_stray_denials(json, first_line),
            // The other readers judge for themselves whether a denial may be lost.
            Some(kind) => {
                self.output.push(first_line, json, kind.is_conversation());
                self.output.may_be_growing = first_line == last_line && !self.line.is_ended;
            }
        }
    }
}

impl<R: BufRead> Read for Unfold<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.output.is_empty() && self.step() {}
        self.output.read(out)
    }
}
