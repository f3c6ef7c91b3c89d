//! Decides which lines are worth parsing. The session then sees what it would see if all of them were.

use std::cell::Cell;
use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

use super::calls::Key;
use super::session::{Row, Session};
use super::skim::{self, Sign, Skimmed};
use super::window::{Window, each_record};
use crate::source::blocks::TOO_LONG;
use crate::source::{Reading, Request};

macro_rules! finders {
    ($($name:ident = $text:literal,)*) => {$(static $name: LazyLock<Finder> = LazyLock::new(|| Finder::new($text));)*};
}

finders! {
    CWD = "\"cwd\"",
    TIMESTAMP = "\"timestamp\"",
    USER = "\"user\"",
    UUID = "\"uuid\"",
}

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
    pub fn new(file: &'a str, is_stream: bool, request: &Request<'a>) -> Sieve<'a> {
        let mut session = Session::new(file, request);
        (session.context.is_stream, session.stream.turn_is_open) = (is_stream, is_stream);
        Sieve {
            session,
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
        self.add_signs(block.bytes(), &mut signs);
        while let Some(end) = self.window.expiring() {
            self.session.calls.settle(end, &self.window);
            self.window.drop_oldest();
        }
        let start = self.window.end;
        self.window.push(block);
        self.counted.take();
        let length = (self.window.end - start) as usize;
        let mut done = 0;
        for (index, &(end, sign)) in signs.iter().enumerate() {
            self.read_prompts(start, &mut done, end);
            if end > done {
                done = self
                    .glance(start, end, sign, signs.get(index + 1))
                    .unwrap_or_else(|| self.parse_line(start, end - 1));
            }
        }
        self.read_prompts(start, &mut done, length);
        self.line_breaks += line_breaks;
    }

    /// Adds the signs that only some files need, and that are too short to probe for.
    fn add_signs(&self, bytes: &[u8], signs: &mut Vec<(usize, Sign)>) {
        let (context, skimmed) = (&self.session.context, signs.len());
        let notable = |at: usize| (bytes.len().min(at + 1), Sign::Notable);
        if self.every_line {
            *signs = [0]
                .into_iter()
                .chain(memchr::memchr_iter(b'\n', bytes).map(|end| end + 1))
                .map(notable)
                .collect();
            return;
        }
        // The first row with a folder says where the session started.
        signs.extend(context.project.is_none().then(|| CWD.find(bytes)).flatten().map(notable));
        if context.is_stream {
            signs.extend(memmem::find_iter(bytes, b"\"result\"").map(notable));
        }
        if signs.len() > skimmed {
            signs.sort_by_key(|&(end, _)| end);
        }
    }

    /// After a denial, parses the user rows that carry no result, from `done` up to `end`.
    fn read_prompts(&mut self, start: u64, done: &mut usize, end: usize) {
        while self.session.wants_prompts()
            && let Some(found) = self.window.newest().get(*done..end).and_then(|gap| USER.find(gap))
        {
            let at = *done + found + USER.needle().len();
            let rest = &self.window.newest()[at - 1..];
            // A result's own sign comes next, and decides about its line.
            if rest[..end + 1 - at].ends_with(b"\"tool_result\"")
                && memchr::memchr(b'\n', &rest[..end + 1 - at]).is_none()
            {
                return;
            }
            *done = self.parse_line(start, at - 1);
        }
    }

    /// Notes what the bytes around a sign tell, and returns how far that settles the block; None if the line has to be
    /// parsed. The sign ends at `end`, in the block that begins at `start`.
    fn glance(
        &mut self,
        start: u64,
        end: usize,
        sign: Sign,
        next: Option<&(usize, Sign)>,
    ) -> Option<usize> {
        let (session, window) = (&mut self.session, &self.window);
        let bytes = window.newest();
        let (before, after) = bytes.split_at(end);
        let rest_of_line = || &after[..memchr::memchr(b'\n', after).unwrap_or(after.len())];
        let settled = match sign {
            Sign::Call => {
                let (id, rest) =
                    skim::next_member(after, b"\"id\"").filter(|(_, rest)| !rest.is_empty())?;
                session.defer_call(Key::of(id), start + (bytes.len() - rest.len()) as u64, window)
            }
            Sign::Result => {
                // Whatever could make a failed command a denial has a sign of its own, but for a stream's fields.
                let failure = || {
                    let &(error, _) = next
                        .filter(|(_, sign)| *sign == Sign::Error && !session.context.is_stream)?;
                    Some((skim::failed_command_id(after, error - end)?, error))
                };
                let (id, end) = skim::answered_id(before).map(|id| (id, end)).or_else(failure)?;
                let key = Key::of(id);
                session.calls.answer(key, start + end as u64);
                return Some(end).filter(|_| !session.cares_about(key, window));
            }
            Sign::Mode => {
                let known = session.context.mode.as_ref().map(|mode| mode.as_bytes());
                !session.context.is_stream
                    && skim::string_value(after).is_none_or(|(mode, _)| Some(mode) == known)
            }
            Sign::Queued => !session.wants_prompts(),
            // A whole row can follow a cut one on the same line.
            Sign::RequestLog => {
                return Some(rest_of_line())
                    .filter(|rest| UUID.find(rest).is_none())
                    .map(|rest| end + rest.len());
            }
            Sign::Error | Sign::Notable => false,
        };
        settled.then_some(end)
    }

    /// Parses the line around `inside`, in the block that begins at `start`, and returns its end there.
    fn parse_line(&mut self, start: u64, inside: usize) -> usize {
        let window = &self.window;
        let (line_start, line) = window.line(start + inside as u64);
        let offset = (line_start - start) as usize;
        let number = || {
            let (from, breaks) = self.counted.get();
            let breaks =
                breaks + memchr::memchr_iter(b'\n', &window.newest()[from..offset]).count() as u64;
            self.counted.set((offset, breaks));
            self.line_breaks + breaks + 1
        };
        let lost = each_record((line_start, line), |record, at| {
            self.session.take(&Row { record, at, window, line: &number })
        });
        // A last line without its line break is still being written.
        if line.ends_with(b"\n") && lost.is_some_and(|lost| may_hold_denial(lost.as_bytes())) {
            self.reading
                .complain(Some(number()), "the line is not valid JSON, and may hold a denial");
        }
        offset + line.len()
    }

    pub fn finish(mut self, failure: Option<std::io::Error>) -> Reading {
        // Searching forward is much the faster, and the last row is near the end.
        let mut tails = self
            .window
            .blocks()
            .flat_map(|(_, bytes)| [&bytes[bytes.len().saturating_sub(2048)..], bytes]);
        let last = tails.find_map(|tail| {
            skim::string_value(
                &tail[TIMESTAMP.find_iter(tail).last()? + TIMESTAMP.needle().len()..],
            )
        });
        self.session
            .context
            .period
            .add(last.and_then(|(time, _)| str::from_utf8(time).ok()?.parse().ok()));
        let holds = |test: fn(&[u8]) -> bool| self.window.blocks().any(|(_, bytes)| test(bytes));
        let is_junk = || {
            holds(|bytes| bytes.contains(&b'\n') && bytes.iter().any(u8::is_ascii_graphic))
                && !holds(|bytes| memmem::find(bytes, b"\"type\"").is_some())
        };
        if self.session.context.project.is_none() && self.session.found.is_empty() && is_junk() {
            self.reading.complain(None, "no record in it could be read");
        }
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
    let failed_command = memmem::find(lost, b"\"Exit code ").is_some()
        && memmem::find(lost, b"sandbox_violations").is_none();
    !failed_command
        && signs.iter().any(|&(end, sign)| match sign {
            Sign::Error | Sign::Notable => true,
            Sign::Result => skim::answered_id(&lost[..end]).is_none(),
            Sign::Call | Sign::Mode | Sign::Queued | Sign::RequestLog => false,
        })
}
