//! Decides which lines are worth parsing.

use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use memchr::memmem::{self, Finder};

use super::plain_call::PlainCall;
use super::prefilter::{self, MarkedBlock, Marker};
use super::rows::{Row, Rows};
use super::window::Window;
use super::{CallKey, Demand, Outcome, Output, Sink, ToolCall, tokens};
use crate::classify;
use crate::source::blocks::TOO_LONG;
use crate::source::{Reading, joined};
use crate::tool::ToolKind;

static CWD: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"cwd\""));
static TIMESTAMP: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"timestamp\""));
static USER: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"user\""));
static UUID: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"uuid\""));
static REJECT: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"reject\""));
static DECISION: LazyLock<Finder> = LazyLock::new(|| Finder::new("ecision\""));

/// A marker, and the place just after it.
#[derive(Clone, Copy)]
struct Mark {
    end: u64,
    marker: Marker,
}

pub(crate) struct Reader<'a> {
    rows: Rows<'a>,
    window: Window,
    reading: Reading,
    every_line: bool,
    may_be_joined: bool,
    /// Everything before this place has been dealt with.
    done: u64,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(
        sink: &'a mut dyn Sink,
        file: &'a str,
        is_stream: bool,
        every_line: bool,
    ) -> Reader<'a> {
        let rows = Rows::new(sink, file, is_stream);
        let (window, reading) = Default::default();
        let may_be_joined = !is_stream && joined::may_be_joined(file);
        Reader { rows, window, reading, every_line, may_be_joined, done: 0 }
    }

    pub(crate) fn take(&mut self, MarkedBlock { block, mut markers, line_counts }: MarkedBlock) {
        if block.first_line_skipped {
            self.reading.complain(Some(self.window.line_breaks + 1), TOO_LONG);
        }
        if self.may_be_joined {
            for (offset, why) in joined::unread_lines(block.bytes()) {
                let before = self.window.line_breaks + line_counts.before(block.bytes(), offset);
                self.reading.complain(Some(before + 1), why);
            }
        }
        self.add_markers(block.bytes(), &mut markers);
        while let Some(end) = self.window.expiring() {
            self.rows.calls.release_before(end, &self.window, &self.rows.context.situation);
            self.window.drop_oldest();
        }
        let start = self.window.end;
        self.window.push(block, line_counts);

        let mut marks =
            markers.iter().map(|&(end, marker)| Mark { end: start + end as u64, marker });
        while let Some(mark) = marks.next() {
            self.read_unmarked_before(mark.end);
            if mark.end > self.done {
                self.done = match self.try_fast_path(mark, marks.clone()) {
                    Some(done) => done,
                    None => self.parse_line(mark.end - 1),
                };
            }
        }
        self.read_unmarked_before(self.window.end);
        self.done = self.window.end;
    }

    /// Adds the markers that only some files need, and that are too short to probe for.
    fn add_markers(&self, bytes: &[u8], markers: &mut Vec<(usize, Marker)>) {
        let (context, probed) = (&self.rows.context, markers.len());
        let notable = |offset: usize| (bytes.len().min(offset + 1), Marker::Notable);
        if self.every_line {
            let line_starts = memchr::memchr_iter(b'\n', bytes).map(|end| end + 1);
            *markers = std::iter::once(0).chain(line_starts).map(notable).collect();
            return;
        }
        // The first row with a folder says where the session started.
        if context.situation.project.is_none() {
            markers.extend(CWD.find_iter(bytes).take(8).map(|offset| (offset + 1, Marker::Folder)));
        }
        if context.is_stream {
            markers.extend(memmem::find_iter(bytes, b"\"result\"").map(notable));
        }
        if markers.len() > probed {
            markers.sort_by_key(|&(end, _)| end);
        }
    }

    /// Parses the rows that have no marker, as far as the sink wants words or prompts.
    fn read_unmarked_before(&mut self, end: u64) {
        while self.done < end && self.rows.wants.words {
            self.done = self.parse_line(self.done);
        }
        while self.done < end && self.rows.wants.prompts {
            let gap = &self.window.split_at(self.done).1[..(end - self.done) as usize];
            let Some(found) = USER.find(gap) else { return };
            // If the marker of a result is next on this line, that decides about the line.
            if gap.ends_with(b"\"tool_result\"") && !gap[found..].contains(&b'\n') {
                return;
            }
            self.done = self.parse_line(self.done + found as u64);
        }
    }

    /// Notes what the bytes around a marker tell, and returns the place up to which that deals with
    /// the block. None means that the line has to be parsed.
    fn try_fast_path(&mut self, mark: Mark, mut later: impl Iterator<Item = Mark>) -> Option<u64> {
        let (context, after) = (&self.rows.context, self.window.split_at(mark.end).1);
        let is_dealt_with = match mark.marker {
            Marker::Call => return self.pass_call(mark.end, later.next()),
            Marker::Result => return self.pass_result(mark.end, later),
            Marker::Mode => {
                let known = context.situation.mode.as_ref().map(|mode| mode.as_bytes());
                !context.is_stream
                    && tokens::string_value(after).is_none_or(|(mode, _)| Some(mode) == known)
            }
            Marker::Folder => context.situation.project.is_some(),
            Marker::Queued => !self.rows.wants.prompts,
            Marker::RequestLog => {
                let rest = tokens::rest_of_line(after);
                // A whole row can follow a cut one on the same line.
                if UUID.find(rest).is_some() {
                    return None;
                }
                return Some(mark.end + rest.len() as u64);
            }
            Marker::Context | Marker::Error | Marker::Notable => false,
        };
        is_dealt_with.then_some(mark.end)
    }

    /// Remembers where a call is, and gives the sink as much of it as that demands.
    fn pass_call(&mut self, end: u64, next: Option<Mark>) -> Option<u64> {
        let (rows, window) = (&mut self.rows, &self.window);
        let (id, _) = tokens::next_member(window.split_at(end).1, b"\"id\"")?;
        let key = CallKey::of(id);
        // A second call with a waiting id may be a copy, a quotation or a gateway's next call.
        if rows.calls.waiting(key).is_some() || rows.early_results.iter().any(|it| it.key == key) {
            return None;
        }
        if rows.wants.demand > Demand::Denials {
            let (line, situation) = (window.line(end), &rows.context.situation);
            let has_other_markers =
                self.done > line.start || next.is_some_and(|next| next.end <= line.end());
            if has_other_markers || rows.context.is_stream {
                return None;
            }
            let call = PlainCall::read(line.bytes, (end - line.start) as usize, situation)?;
            if rows.wants.demand == Demand::Calls {
                let at = (line.start, window.line_number(line.start));
                rows.take_call(&Arc::new(ToolCall::of_plain(&call, situation, at)?), window);
                return Some(line.end());
            }
            rows.sink.count(&call.glimpse, call.time, situation);
        }
        rows.stream.turn_is_open = true;
        rows.calls.add_unparsed(key, end);
        Some(end)
    }

    /// Pairs the result of a call that ran with that call, unless more of the result is needed.
    fn pass_result(&mut self, end: u64, mut later: impl Iterator<Item = Mark>) -> Option<u64> {
        let mut next = later.next();
        let (rows, window) = (&mut self.rows, &self.window);
        let (before, after) = window.split_at(end);
        let (id, done) = match tokens::answered_id(before) {
            Some(id) => (id, end),
            None => {
                let (id, length) = tokens::id_after_text(after)?;
                let (result, rest) = after.split_at(length);
                match next.filter(|next| next.end <= end + length as u64) {
                    None => (id, end),
                    Some(mark) if is_plain_error(mark, result, rest, rows.context.is_stream) => {
                        next = later.next();
                        (id, mark.end)
                    }
                    Some(_) => return None,
                }
            }
        };
        let key = CallKey::of(id);
        let call = rows.calls.waiting(key)?;
        if rows.stream.has_event(key) {
            return None;
        }
        let is_needed = rows.needs_outcome(&call, window);
        if !is_needed {
            rows.calls.answer(key, done);
            return Some(done);
        }
        let rest_of_line = tokens::rest_of_line(after);
        let line_end = end + rest_of_line.len() as u64;
        let succeeded = done == end;
        let has_run = succeeded || tokens::is_exit_status(after);
        if !has_run || next.is_some_and(|next| next.end <= line_end) {
            return None;
        }
        let call = rows.call(key, window)?;
        // Only the whole row tells which subagent a call started, or lets the reader look back.
        if call.tool.kind == ToolKind::Agent || call.leaves_sandbox() {
            return None;
        }
        let output = if call.has_telling_output() {
            tokens::output(rest_of_line)?
        } else {
            Output::default()
        };
        let approval = match DECISION.find(rest_of_line) {
            Some(_) => Some(tokens::final_approval(rest_of_line)?),
            None => None,
        };
        rows.calls.answer(key, end);
        rows.sink.outcome(&call, &Outcome::Ran { succeeded, approval, output, subagent: None });
        rows.wants = rows.sink.wants();
        Some(line_end)
    }

    /// Parses the line around a place, and returns its end.
    fn parse_line(&mut self, inside: u64) -> u64 {
        let window = &self.window;
        let line = window.line(inside);
        let number = window.line_number(line.start);
        let lost = line.each_record(|record, json, place| {
            self.rows.take(&Row { record, json, place, line: number, window });
        });
        if lost.is_some_and(|lost| may_hold_denial(lost.as_bytes())) {
            if line.bytes.ends_with(b"\n") {
                self.reading
                    .complain(Some(number), "the line is not valid JSON, and may hold a denial");
            } else {
                // A transcript's last line may still be being written, but a stream's was cut.
                self.rows.stream.turn_is_open = true;
            }
        }
        line.end()
    }

    pub(crate) fn finish(mut self, failure: Option<std::io::Error>) -> Reading {
        // Searching forward is much the faster, and the last row is near the end.
        let mut tails = self
            .window
            .blocks()
            .flat_map(|bytes| [&bytes[bytes.len().saturating_sub(2048)..], bytes]);
        self.rows.context.period.add(tails.find_map(last_timestamp));
        drop(tails);

        if self.rows.context.situation.project.is_none()
            && !self.rows.has_refusals
            && self.is_junk()
        {
            self.reading.complain(None, "no record in it could be read");
        }
        self.reading.bytes = self.window.end;
        self.reading.failure = failure;
        self.rows.finish_stream(&mut self.reading);
        self.rows.context.finish(&mut self.reading);
        self.reading
    }

    /// Whether the window has lines of text, and no sign of a record.
    fn is_junk(&self) -> bool {
        let has_text =
            |bytes: &[u8]| bytes.contains(&b'\n') && bytes.iter().any(u8::is_ascii_graphic);
        self.window.blocks().any(has_text)
            && self.window.blocks().all(|bytes| memmem::find(bytes, b"\"type\"").is_none())
    }
}

/// The time of each row in these bytes, which may start and end anywhere.
pub(crate) fn timestamps(bytes: &[u8]) -> impl Iterator<Item = Timestamp> {
    TIMESTAMP.find_iter(bytes).filter_map(|key| timestamp_at(bytes, key))
}

/// Whether a result can pass unparsed. `mark` is the first marker in it, and `rest` follows it.
fn is_plain_error(mark: Mark, result: &[u8], rest: &[u8], is_stream: bool) -> bool {
    // A stream's own fields can make any error a denial. In a transcript those have markers of
    // their own, but for a decision on a file tool's call.
    let rest_of_line = tokens::rest_of_line(rest);
    mark.marker == Marker::Error
        && !is_stream
        && tokens::is_plain_failure(result)
        && REJECT.find(rest_of_line).is_none()
}

fn last_timestamp(bytes: &[u8]) -> Option<Timestamp> {
    timestamp_at(bytes, TIMESTAMP.find_iter(bytes).last()?)
}

fn timestamp_at(bytes: &[u8], key: usize) -> Option<Timestamp> {
    let (time, _) = tokens::string_value(&bytes[key + TIMESTAMP.needle().len()..])?;
    str::from_utf8(time).ok()?.parse().ok()
}

/// Whether what is left of a record shows a result or a block that is not plainly something else.
fn may_hold_denial(lost: &[u8]) -> bool {
    let holds = |text: &[u8]| memmem::find(lost, text).is_some();
    if holds(b"\"Exit code ") && !holds(b"sandbox_violations") && !classify::may_print_refusal(lost)
    {
        return false;
    }
    let mut markers = Vec::new();
    prefilter::find_markers(lost, &mut markers);
    holds(b"\"type\":\"result\"")
        || markers.iter().any(|&(end, marker)| match marker {
            Marker::Error | Marker::Notable => true,
            Marker::Result => tokens::answered_id(&lost[..end]).is_none(),
            _ => false,
        })
}
