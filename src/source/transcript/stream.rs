//! The messages that only SDK and headless output has: `permission_denied` events and each turn's
//! `result`.

use std::sync::Arc;

use foldhash::HashMap;

use super::record::ListedDenial;
use super::rows::{Row, Rows};
use super::{CallKey, Notice, Refusal, RefusalSource};
use crate::call::Call;
use crate::classify;
use crate::denial::{self, Blocker, Channel, Denial};
use crate::json::Any;
use crate::source::Reading;

#[derive(Default)]
pub(crate) struct Stream {
    /// These events wait for their call's result.
    events: HashMap<CallKey, Refusal>,
    pub turn_is_open: bool,
    running_session: Option<CallKey>,
    /// What is missing from the stream, and on which line that shows.
    gaps: Vec<(u64, String)>,
    notes: Vec<String>,
}

impl Stream {
    pub(crate) fn new(turn_is_open: bool) -> Stream {
        Stream { turn_is_open, ..Stream::default() }
    }

    pub(crate) fn has_event(&self, key: CallKey) -> bool {
        self.events.contains_key(&key)
    }

    /// Joins the verdict on a tool's result with the event that announced it.
    pub(crate) fn with_event(&mut self, key: CallKey, verdict: Option<Denial>) -> Option<Denial> {
        let Some(event) = self.events.remove(&key) else { return verdict };
        Some(match verdict {
            Some(verdict) => join_event(event.denial, verdict),
            None => event.denial,
        })
    }
}

/// Merges a `permission_denied` event with the verdict on its call's result.
pub(crate) fn join_event(mut event: Denial, verdict: Denial) -> Denial {
    // The event's type is `hook` whether the hook refused or only asked.
    if (event.blocker, verdict.blocker) == (Blocker::Hook, Blocker::UnansweredPrompt) {
        (event.blocker, event.cause) = (verdict.blocker, Some(denial::Cause::HookAsked));
    }
    event.merge(verdict);
    event
}

impl Rows<'_> {
    pub(crate) fn take_stream_message(&mut self, row: &Row) {
        let record = row.record;
        if record.r#type.is("result") {
            self.take_turn_result(row);
        } else if record.subtype.is("init") {
            let (stream, session) =
                (&mut self.stream, record.stream_session.str().map(CallKey::of));
            if stream.turn_is_open && stream.running_session.is_some_and(|it| Some(it) != session) {
                let gap = "incomplete: the run before this line has no `result` message";
                stream.gaps.push((row.line, gap.to_owned()));
            }
            (stream.turn_is_open, stream.running_session) = (true, session);
        } else if record.subtype.is("permission_denied") {
            self.take_event(row);
        }
    }

    fn take_event(&mut self, row: &Row) {
        let record = row.record;
        let message = record.message.str().unwrap_or_default();
        let (reason_type, reason) =
            (record.decision_reason_type.str(), record.decision_reason.str());
        let mut event =
            classify::denied_event(record.tool_name.str(), message, reason_type, reason);
        event.tool = record.tool_name.text();
        event.seen_in = Channel::StreamEvent.into();
        let id = record.tool_use_id.str().unwrap_or_default();
        let key = CallKey::of(id);
        let waits = self.calls.waiting(key).is_some();
        let call = if waits || denial::is_unique(id) { self.call(key, row.window) } else { None };
        let mut refusal = self.refusal(row, event, Some(id), call);
        denial::id::of_event(&mut refusal.denial, id, record.uuid.str(), message);
        refusal.source = RefusalSource::Event;
        if let Some(earlier) = self.stream.events.insert(key, refusal) {
            self.send(earlier);
        }
    }

    fn send_waiting_events(&mut self) {
        let mut events: Vec<Refusal> = self.stream.events.drain().map(|(_, event)| event).collect();
        events.sort_unstable_by_key(|event| event.place);
        events.into_iter().for_each(|event| self.send(event));
    }

    fn take_turn_result(&mut self, row: &Row) {
        let record = row.record;
        self.context.is_stream = true;
        self.stream.turn_is_open = false;
        self.send_waiting_events();
        let (mut with_id, mut with_input) = (HashMap::default(), HashMap::default());
        let count = |counter: &mut usize| std::mem::replace(counter, *counter + 1);
        for listed in record.permission_denials.objects() {
            let id = listed.tool_use_id.str().unwrap_or_default();
            let input = listed.tool_input.map_or("", |input| input.get());
            let mut refusal = self.refusal(row, listed_denial(listed, input), Some(id), None);
            denial::id::of_listed(&mut refusal.denial, id, count(with_id.entry(id).or_default()));
            let repeats = count(with_input.entry((id, input)).or_default());
            refusal.source = RefusalSource::Listed { repeats };
            self.send(refusal);
        }
        if let Any::Number(count) = record.permission_denials_count
            && count > record.permission_denials.items().len() as u64
        {
            let gap = format!(
                "the result counts {count} denials but does not list them; read the run's own \
                 output, which claude-code-action names in its `execution_file` output"
            );
            self.stream.gaps.push((row.line, gap));
        }
        // The list leaves out a call that was interrupted at its prompt. Only the rows show that.
        if record.subtype.is("error_during_execution") && self.stream.running_session.is_none() {
            let gap = "incomplete: the run ended in an error, and its result may not list every \
                       denial; run the client with --output-format stream-json --verbose";
            self.stream.gaps.push((row.line, gap.to_owned()));
        }
        let ending = match (record.terminal_reason.str(), record.subtype.str()) {
            (Some("tool_deferred"), _) => Some("a hook deferred a call, which has not run"),
            (Some("hook_stopped"), _) => Some("a hook stopped it"),
            (_, Some("error_during_execution")) => Some("the client met an error"),
            _ => None,
        };
        self.stream.notes.extend(ending.map(|why| format!("A run ended early: {why}.")));
        self.sink.notice(Notice::TurnEnded);
    }

    pub(crate) fn finish_stream(&mut self, reading: &mut Reading) {
        self.send_waiting_events();
        for (line, gap) in self.stream.gaps.drain(..) {
            reading.complain(Some(line), gap);
        }
        if self.context.is_stream && self.stream.turn_is_open {
            reading.complain(None, "incomplete: the stream ends without its `result` message");
        }
        reading.notes.append(&mut self.stream.notes);
    }
}

/// The list proves a denial even where the result's text looked ordinary.
fn listed_denial(listed: &ListedDenial, input: &str) -> Denial {
    let blocker = match listed.auto_mode_unchecked.str() {
        Some("nobody_to_ask") => Blocker::UnansweredPrompt,
        Some(_) => Blocker::AutoModeNoVerdict,
        None => Blocker::Unknown,
    };
    let mut denial = Denial { blocker, seen_in: Channel::StreamResult.into(), ..Denial::default() };
    if let Some(tool) = listed.tool_name.str() {
        denial.join(Arc::new(Call::new(tool, input)));
    }
    denial
}
