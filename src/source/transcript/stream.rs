//! The messages that only SDK and headless output has: `permission_denied` events and each turn's
//! `result`.

use std::sync::Arc;

use foldhash::HashMap;

use super::record::{ListedDenial, Record};
use super::{CallKey, Refusal};
use crate::call::Call;
use crate::classify;
use crate::denial::{self, Blocker, Channel, Denial};
use crate::json::Any;
use crate::sorting::Sorting;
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

    /// Returns the event that waited under the same id until now.
    pub(crate) fn hold_event(&mut self, key: CallKey, event: Refusal) -> Option<Refusal> {
        self.events.insert(key, event)
    }

    /// Returns the events that no result has followed, in order.
    pub(crate) fn take_events(&mut self) -> Vec<Refusal> {
        let mut events: Vec<Refusal> = self.events.drain().map(|(_, event)| event).collect();
        events.order_by_key(|event| event.place);
        events
    }

    pub(crate) fn start_run(&mut self, init: &Record, line: u64) {
        let session = init.stream_session.str().map(CallKey::of);
        if self.turn_is_open && self.running_session.is_some() && self.running_session != session {
            let gap = "incomplete: the run before this line has no `result` message";
            self.gaps.push((line, gap.to_owned()));
        }
        (self.turn_is_open, self.running_session) = (true, session);
    }

    /// Notes what a `result` message says is missing, and why its run ended.
    pub(crate) fn end_turn(&mut self, record: &Record, line: u64) {
        self.turn_is_open = false;
        if let Any::Number(count) = record.permission_denials_count
            && count > record.permission_denials.items().len() as u64
        {
            let gap = format!(
                "the result counts {count} denials but does not list them; read the run's own \
                 output, which claude-code-action names in its `execution_file` output"
            );
            self.gaps.push((line, gap));
        }
        // The list leaves out a call that was interrupted at its prompt. Only the rows show that.
        if record.subtype.is("error_during_execution") && self.running_session.is_none() {
            let gap = "incomplete: the run ended in an error, and its result may not list every \
                       denial; run the client with --output-format stream-json --verbose";
            self.gaps.push((line, gap.to_owned()));
        }
        let ending = match (record.terminal_reason.str(), record.subtype.str()) {
            (Some("tool_deferred"), _) => Some("a hook deferred a call, which has not run"),
            (Some("hook_stopped"), _) => Some("a hook stopped it"),
            (_, Some("error_max_turns")) => Some("it reached its limit of turns (error_max_turns)"),
            (_, Some("error_max_budget_usd")) => Some("it spent its budget (error_max_budget_usd)"),
            (_, Some(subtype)) if subtype.starts_with("error") || record.is_error.is_true() => {
                Some("the client met an error")
            }
            _ => None,
        };
        self.notes.extend(ending.map(|why| format!("A run ended early: {why}.")));
    }

    pub(crate) fn finish(self, is_stream: bool, reading: &mut Reading) {
        for (line, gap) in self.gaps {
            reading.complain(Some(line), gap);
        }
        if is_stream && self.turn_is_open {
            reading.complain(None, "incomplete: the stream ends without its `result` message");
        }
        reading.notes.extend(self.notes);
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

pub(crate) fn event_denial(event: &Record) -> Denial {
    let (tool, message) = (event.tool_name.str(), event.message.str().unwrap_or_default());
    let (reason_type, reason) = (event.decision_reason_type.str(), event.decision_reason.str());
    Denial {
        tool: event.tool_name.text(),
        seen_in: Channel::StreamEvent.into(),
        ..classify::denied_event(tool, message, reason_type, reason)
    }
}

/// The list proves a denial even where the result's text looked ordinary.
pub(crate) fn listed_denial(listed: &ListedDenial, input: &str) -> Denial {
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
