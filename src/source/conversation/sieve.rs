//! Decides which lines are worth parsing. The session then sees what it would see if all of them were.

use std::cell::Cell;

use memchr::memmem;

use super::calls::Key;
use super::session::{Row, Session};
use super::skim::{self, Sign, Skimmed};
use super::window::{Window, each_record};
use crate::source::blocks::TOO_LONG;
use crate::source::{Reading, Request};

pub struct Sieve<'a> {
    session: Session<'a>,
    window: Window,
    reading: Reading,
    every_line: bool,
    /// The line breaks before the current block.
    line_breaks: u64,
    /// A place in the current block, and the line breaks before it there.
    counted: Cell<(usize, u64)>,
}

impl<'a> Sieve<'a> {
    pub fn new(file: &'a str, request: &Request<'a>) -> Sieve<'a> {
        Sieve {
            session: Session::new(file, request),
            window: Window::default(),
            reading: Reading::default(),
            every_line: request.every_line,
            line_breaks: 0,
            counted: Cell::default(),
        }
    }

    pub fn take(&mut self, Skimmed { block, mut signs, line_breaks }: Skimmed) {
        if block.first_line_skipped {
            self.reading.complain(Some(self.line_breaks + 1), TOO_LONG);
        }
        let bytes = block.bytes();
        if self.every_line {
            signs = memchr::memchr_iter(b'\n', bytes).map(|end| end + 1).chain([bytes.len()]).map(|end| (end, Sign::Trouble)).collect();
        } else if self.session.context.project.is_none()
            && let Some(at) = memmem::find(bytes, b"\"cwd\"")
        {
            signs.insert(signs.partition_point(|&(end, _)| end <= at), (at + 1, Sign::Trouble));
        }

        while let Some(end) = self.window.expiring() {
            self.session.calls.settle(end, &self.window);
            self.window.drop_oldest();
        }
        let start = self.window.end;
        self.window.push(block);
        self.counted.take();
        let mut parsed_to = 0;
        for (index, &(end, sign)) in signs.iter().enumerate() {
            if end > parsed_to && self.needs_parsing(start, end, sign, signs.get(index + 1)) {
                parsed_to = self.parse_line(start, end - 1);
            }
        }
        self.line_breaks += line_breaks;
    }

    /// Notes what can be told from the bytes around a sign, which ends at `end` in the block that begins at `start`.
    fn needs_parsing(&mut self, start: u64, end: usize, sign: Sign, next: Option<&(usize, Sign)>) -> bool {
        let session = &mut self.session;
        let bytes = self.window.from(start);
        let (before, after) = bytes.split_at(end);
        match sign {
            Sign::Call | Sign::Result if skim::in_request_log(bytes, end) => false,
            Sign::Call => {
                let Some((id, rest)) = skim::next_member(after, b"\"id\"") else { return true };
                let key = Key::of(id);
                let awaited = session.by_call.contains_key(&key);
                if awaited || rest.is_empty() || session.follower.wants_next_call() || session.focus.is_gathering() {
                    return true;
                }
                session.stream.turn_is_open = true;
                session.calls.defer(key, start + (bytes.len() - rest.len()) as u64, &self.window);
                false
            }
            Sign::Result => skim::answered_id(before).map(Key::of).is_none_or(|key| {
                session.calls.answer(key, start + end as u64);
                session.cares_about(key, &self.window)
            }),
            Sign::User => {
                let follower = &session.follower;
                let holds_result = |&(at, sign): &(usize, Sign)| sign == Sign::Result && memchr::memchr(b'\n', &bytes[end..at]).is_none();
                (follower.wants_prompts() || follower.wants_next_call() || session.focus.wants_prompts())
                    && !next.is_some_and(holds_result)
            }
            Sign::Mode => {
                let known = session.context.mode.as_ref().map(|mode| mode.as_bytes());
                session.context.is_stream || skim::string_value(after).is_some_and(|(mode, _)| Some(mode) != known)
            }
            Sign::Stream | Sign::Trouble => true,
        }
    }

    /// Parses the line around `inside`, in the block that begins at `start`, and returns its end there.
    fn parse_line(&mut self, start: u64, inside: usize) -> usize {
        let window = &self.window;
        let (line_start, line) = window.line(start + inside as u64);
        let offset = (line_start - start) as usize;
        let number = || {
            let (from, breaks) = self.counted.get();
            let breaks = breaks + memchr::memchr_iter(b'\n', &window.from(start)[from..offset]).count() as u64;
            self.counted.set((offset, breaks));
            self.line_breaks + breaks + 1
        };
        let lost = each_record((line_start, line), |record, at| self.session.take(&Row { record, at, window, line: &number }));
        // A last line without its line break is still being written.
        if line.ends_with(b"\n") && lost.is_some_and(|lost| may_hold_denial(lost.as_bytes())) {
            self.reading.complain(Some(number()), "the line is not valid JSON, and may hold a denial");
        } else if self.session.context.is_stream && !line.ends_with(b"\n") && !line.trim_ascii().is_empty() {
            self.session.stream.turn_is_open |= !line.trim_ascii().ends_with(b"}") && !line.trim_ascii().ends_with(b"]");
        }
        offset + line.len()
    }

    pub fn finish(mut self, failure: Option<std::io::Error>) -> Reading {
        const KEY: &[u8] = b"\"timestamp\"";
        let last = self.window.blocks().find_map(|(_, bytes)| skim::string_value(&bytes[memmem::rfind(bytes, KEY)? + KEY.len()..]));
        self.session.context.period.add(last.and_then(|(time, _)| str::from_utf8(time).ok()?.parse().ok()));
        self.reading.bytes = self.window.end;
        self.reading.failure = failure;
        self.session.finish(&mut self.reading);
        self.reading
    }
}

/// Whether what is left of a record shows a result or a block that is not plainly something else.
fn may_hold_denial(lost: &[u8]) -> bool {
    let mut signs = Vec::new();
    skim::find_signs(lost, &mut signs);
    let failed_command = memmem::find(lost, b"\"Exit code ").is_some() && memmem::find(lost, b"sandbox_violations").is_none();
    !failed_command
        && signs.iter().any(|&(end, sign)| match sign {
            Sign::Trouble | Sign::Stream => true,
            Sign::Result => skim::answered_id(&lost[..end]).is_none(),
            Sign::Call | Sign::User | Sign::Mode => false,
        })
}
