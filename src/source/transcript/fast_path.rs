//! Deals with a marker by the bytes around it, so that its line need not be parsed.

use std::sync::{Arc, LazyLock};

use memchr::memmem::Finder;

use super::peek::PlainCall;
use super::prefilter::Marker;
use super::rows::Rows;
use super::window::{RawLine, Window};
use super::{CallKey, Demand, Notice, Outcome, Output, ToolCall, peek};
use crate::source::encoding::has_bytes;
use crate::tool::ToolKind;

/// A background hook's row and a stream's message say so that the hook did not fail.
const SUCCESS: [&[u8]; 2] = [br#""exitCode":0"#, br#""outcome":"success""#];

static UUID: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"uuid\""));
static REJECT: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"reject\""));
static DECISION: LazyLock<Finder> = LazyLock::new(|| Finder::new("ecision\""));

/// A marker, and the place just after it.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub end: u64,
    pub marker: Marker,
}

pub(super) struct FastPath<'r, 'a> {
    pub rows: &'r mut Rows<'a>,
    pub window: &'r Window,
    /// Everything before this place has been dealt with.
    pub done: u64,
}

impl<'r> FastPath<'r, '_> {
    /// Notes what the bytes around a marker tell, and returns the place up to which that deals with
    /// the block. None means that the line has to be parsed.
    pub(super) fn pass(
        &mut self,
        mark: Mark,
        mut later: impl Iterator<Item = Mark>,
    ) -> Option<u64> {
        let (tracker, after) = (&self.rows.tracker, self.window.split_at(mark.end).1);
        let is_dealt_with = match mark.marker {
            Marker::Call => return self.pass_call(mark.end, later.next()),
            Marker::Result => return self.pass_result(mark.end, later),
            Marker::Mode => {
                let known = tracker.state.mode.as_ref().map(|mode| mode.as_bytes());
                !tracker.is_stream
                    && peek::string_value(after).is_none_or(|(mode, _)| Some(mode) == known)
            }
            Marker::Folder => tracker.state.project.is_some(),
            Marker::Queued => !self.rows.wants.prompts,
            Marker::Rewrite => {
                self.rows.last_rewrite = mark.end;
                true
            }
            Marker::RequestLog => {
                let rest = peek::rest_of_line(after);
                // A whole row can follow a cut one on the same line.
                if UUID.find(rest).is_some() {
                    return None;
                }
                return Some(mark.end + rest.len() as u64);
            }
            Marker::HookResponse => {
                let rest = peek::rest_of_line(after);
                later.next().is_none_or(|next| next.end > mark.end + rest.len() as u64)
                    && SUCCESS.iter().any(|success| has_bytes(rest, success))
            }
            Marker::Context | Marker::Error | Marker::HookFailure | Marker::Notable => false,
        };
        is_dealt_with.then_some(mark.end)
    }

    /// Remembers where a call is, and gives the sink as much of it as that demands.
    fn pass_call(&mut self, end: u64, next: Option<Mark>) -> Option<u64> {
        let window = self.window;
        let (id, _) = peek::next_member(window.split_at(end).1, b"\"id\"")?;
        let key = CallKey::of(id);
        // A second call with a waiting id may be a copy, a quotation or a gateway's next call.
        if self.rows.calls.waiting(key).is_some() || self.rows.early_results.has(key) {
            return None;
        }
        if self.rows.wants.demand > Demand::Denials {
            let (line, rows) = (self.line_to_itself(end, next)?, &mut *self.rows);
            let state = &rows.tracker.state;
            let call = PlainCall::read(line.bytes, (end - line.start) as usize, state)?;
            if rows.wants.demand == Demand::Calls {
                let at = (line.start, window.line_number(line.start));
                let call =
                    Arc::new(ToolCall::of_plain(&call, state, rows.last_plain.as_deref(), at)?);
                rows.take_call(&call, window);
                rows.last_plain = Some(call);
                return Some(line.end());
            }
            rows.sink.count(&call.head, call.time, state);
        }
        self.rows.stream.turn_is_open = true;
        self.rows.calls.add_unparsed(key, end);
        Some(end)
    }

    /// Pairs the result of a call that ran with that call, unless more of the result is needed.
    fn pass_result(&mut self, end: u64, mut later: impl Iterator<Item = Mark>) -> Option<u64> {
        let mut next = later.next();
        let (rows, window) = (&mut *self.rows, self.window);
        let (before, after) = window.split_at(end);
        let (id, done) = match peek::answered_id(before) {
            Some(id) => (id, end),
            None => {
                let (id, length) = peek::id_after_text(after)?;
                let (result, rest) = after.split_at(length);
                match next.filter(|next| next.end <= end + length as u64) {
                    None => (id, end),
                    Some(mark) if is_plain_error(mark, result, rest, rows.tracker.is_stream) => {
                        next = later.next();
                        (id, mark.end)
                    }
                    Some(_) => return None,
                }
            }
        };
        let key = CallKey::of(id);
        let call = rows.calls.waiting(key)?;
        if rows.stream.has_event(key) || rows.hooks.holds_failure_on(key) {
            return None;
        }
        if !rows.needs_outcome(&call, window) {
            rows.calls.answer(key, done);
            return Some(done);
        }
        let rest_of_line = peek::rest_of_line(after);
        let line_end = end + rest_of_line.len() as u64;
        let succeeded = done == end;
        let has_run = succeeded || peek::is_exit_status(after);
        if !has_run || next.is_some_and(|next| next.end <= line_end) {
            return None;
        }
        let call = rows.call(key, window)?;
        // Only the whole row tells which subagent a call started, or lets the reader look back.
        if call.tool.kind == ToolKind::Agent
            || call.needs_its_result()
            || rows.last_rewrite > call.place
        {
            return None;
        }
        let output =
            if call.has_telling_output() { peek::output(rest_of_line)? } else { Output::default() };
        let approval = match DECISION.find(rest_of_line) {
            Some(_) => Some(peek::final_approval(rest_of_line)?),
            None => None,
        };
        if rows.wants.result_times {
            rows.sink.notice(Notice::ResultAt(Some(peek::result_time(rest_of_line)?)));
        }
        rows.calls.answer(key, end);
        rows.sink.outcome(&call, &Outcome::Ran { succeeded, approval, output, subagent: None });
        rows.wants = rows.sink.wants();
        Some(line_end)
    }

    /// The line of a transcript's marker, if it has no other.
    fn line_to_itself(&self, end: u64, next: Option<Mark>) -> Option<RawLine<'r>> {
        let line = self.window.line(end);
        let is_shared = self.done > line.start || next.is_some_and(|next| next.end <= line.end());
        if is_shared || self.rows.tracker.is_stream { None } else { Some(line) }
    }
}

/// Whether a result can pass unparsed. `mark` is the first marker in it, and `rest` follows it.
fn is_plain_error(mark: Mark, result: &[u8], rest: &[u8], is_stream: bool) -> bool {
    // A stream's own fields can make any error a denial. In a transcript those have markers of
    // their own, but for a decision on a file tool's call.
    let rest_of_line = peek::rest_of_line(rest);
    mark.marker == Marker::Error
        && !is_stream
        && peek::is_plain_failure(result)
        && REJECT.find(rest_of_line).is_none()
}
