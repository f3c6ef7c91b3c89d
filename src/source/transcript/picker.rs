//! Picks the lines that are worth parsing.

use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::{self, Finder};

use super::fast_path::{FastPath, Mark};
use super::prefilter::{self, MarkedBlock, Marker};
use super::rows::{Row, Rows};
use super::window::Window;
use super::{Sink, peek};
use crate::sorting::Sorting;
use crate::source::blocks::TOO_LONG;
use crate::source::encoding::has_bytes;
use crate::source::{Reading, joined};
use crate::{classify, json};

static CWD: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"cwd\""));
static HOOK: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"hook"));
static TIMESTAMP: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"timestamp\""));
static USER: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"user\""));

pub(crate) struct Picker<'a> {
    rows: Rows<'a>,
    window: Window,
    reading: Reading,
    every_line: bool,
    may_be_joined: bool,
    /// Everything before this place has been dealt with.
    done: u64,
}

impl<'a> Picker<'a> {
    pub(crate) fn new(
        sink: &'a mut dyn Sink,
        file: &'a str,
        is_stream: bool,
        every_line: bool,
    ) -> Picker<'a> {
        let rows = Rows::new(sink, file, is_stream);
        let (window, reading) = Default::default();
        let may_be_joined = !is_stream && joined::may_be_joined(file);
        Picker { rows, window, reading, every_line, may_be_joined, done: 0 }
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
            self.rows.calls.release_before(end, &self.window, &self.rows.tracker.state);
            self.window.drop_oldest();
        }
        let start = self.window.end;
        self.window.push(block, line_counts);

        let mut marks =
            markers.iter().map(|&(end, marker)| Mark { end: start + end as u64, marker });
        while let Some(mark) = marks.next() {
            self.read_unmarked_before(mark.end);
            if mark.end > self.done {
                let (rows, window, done) = (&mut self.rows, &self.window, self.done);
                let mut fast_path = FastPath { rows, window, done };
                self.done = match fast_path.pass(mark, marks.clone()) {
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
        let (tracker, probed) = (&self.rows.tracker, markers.len());
        if self.every_line {
            let line_starts = memchr::memchr_iter(b'\n', bytes).map(|end| end + 1);
            *markers =
                std::iter::once(0).chain(line_starts).map(|start| notable(bytes, start)).collect();
            return;
        }
        // The first row with a folder says where the session started.
        if tracker.state.project.is_none() {
            markers.extend(CWD.find_iter(bytes).take(8).map(|offset| (offset + 1, Marker::Folder)));
        }
        if tracker.is_stream {
            markers
                .extend(memmem::find_iter(bytes, b"\"result\"").map(|start| notable(bytes, start)));
        }
        if self.rows.wants.hook_runs {
            let keys = HOOK.find_iter(bytes).filter(|&start| {
                [b"\"hookEvent\"", b"\"hookInfos\""]
                    .iter()
                    .any(|key| bytes[start..].starts_with(*key))
            });
            markers.extend(keys.map(|start| notable(bytes, start)));
        }
        if markers.len() > probed {
            markers.order_by_key(|&(end, _)| end);
        }
    }

    /// Parses the rows that have no marker, as far as the sink wants all rows, or prompts.
    fn read_unmarked_before(&mut self, end: u64) {
        while self.done < end && self.rows.wants.rows {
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
        self.rows.tracker.period.add(self.window.blocks().flat_map(row_times).next());

        if self.rows.tracker.state.project.is_none() && !self.rows.has_refusals && self.is_junk() {
            self.reading.complain(None, "no record in it could be read");
        }
        self.reading.bytes = self.window.end;
        self.reading.failure = failure;
        self.rows.finish(&mut self.reading);
        self.reading
    }

    /// Whether the window has lines of text, and no sign of a record.
    fn is_junk(&self) -> bool {
        self.window.blocks().any(has_line_of_text)
            && self.window.blocks().all(|bytes| !has_bytes(bytes, b"\"type\""))
    }
}

/// Returns a marker that has the line around `offset` parsed.
fn notable(bytes: &[u8], offset: usize) -> (usize, Marker) {
    (bytes.len().min(offset + 1), Marker::Notable)
}

fn has_line_of_text(bytes: &[u8]) -> bool {
    bytes.contains(&b'\n') && bytes.iter().any(u8::is_ascii_graphic)
}

/// The time of each row that has one of its own, the last row first. A tool's result or a snapshot
/// may hold other times. `lines` starts where a line does.
pub(crate) fn row_times(lines: &[u8]) -> impl Iterator<Item = Timestamp> {
    let mut end = lines.len();
    let starts = memchr::memrchr_iter(b'\n', lines).map(|at| at + 1).chain([0]);
    let rows = starts.map(move |start| &lines[start..std::mem::replace(&mut end, start)]);
    rows.filter(|row| TIMESTAMP.find(row).is_some())
        .filter_map(|row| json::member(row, "timestamp")?.str()?.parse().ok())
}

/// Whether what is left of a record shows a result or a block that is not plainly something else.
fn may_hold_denial(lost: &[u8]) -> bool {
    if has_bytes(lost, b"\"Exit code ")
        && !has_bytes(lost, b"sandbox_violations")
        && !classify::may_print_refusal(lost)
    {
        return false;
    }
    let mut markers = Vec::new();
    prefilter::find_markers(lost, &mut markers);
    has_bytes(lost, b"\"type\":\"result\"")
        || markers.iter().any(|&(end, marker)| match marker {
            Marker::Error | Marker::HookFailure | Marker::Notable => true,
            Marker::Result => peek::answered_id(&lost[..end]).is_none(),
            _ => false,
        })
}
