//! The messages that only SDK and headless output has: `permission_denied` events and the turn's `result`.

use std::sync::Arc;

use foldhash::HashMap;

use super::calls::Key;
use super::context::Context;
use super::record::ListedDenial;
use super::session::{Row, Session};
use crate::call::Call;
use crate::classify;
use crate::denial::{self, Blocker, Cause, Channel, Denial};
use crate::source::Reading;

#[derive(Default)]
pub struct Stream {
    /// Events that wait for their call's result.
    events: HashMap<Key, Denial>,
    pub turn_is_open: bool,
    /// The lines at which a run starts although another session's has no `result`.
    cut_before: Vec<u64>,
    running: Option<Key>,
}

impl Stream {
    /// Joins the verdict on a tool result with the event that announced it.
    pub fn with_event(&mut self, key: Key, verdict: Option<Denial>) -> Option<Denial> {
        let Some(mut event) = self.events.remove(&key) else { return verdict };
        if let Some(verdict) = verdict {
            // The event's type is `hook` whether the hook refused or only asked.
            if (event.blocker, verdict.blocker) == (Blocker::Hook, Blocker::UnansweredPrompt) {
                (event.blocker, event.cause) = (verdict.blocker, Some(Cause::HookAsked));
            }
            event.merge(verdict);
        }
        Some(event)
    }

    /// The events whose result never came.
    pub fn finish(self, context: &Context, reading: &mut Reading) -> Vec<Denial> {
        for line in self.cut_before {
            reading.complain(
                Some(line),
                "incomplete: the run before this line has no `result` message",
            );
        }
        if context.is_stream && self.turn_is_open {
            reading.complain(None, "incomplete: the stream ends without its `result` message");
        }
        self.events.into_values().collect()
    }
}

impl Session<'_> {
    pub(super) fn take_stream_message(&mut self, row: &Row) {
        let record = row.record;
        if record.r#type.is("result") {
            self.context.is_stream = true;
            self.stream.turn_is_open = false;
            self.follower.prompted("");
            record.permission_denials.objects().for_each(|listed| self.take_listed(row, listed));
        } else if record.subtype.is("init") {
            let session = record.stream_session.str().map(Key::of);
            if self.stream.turn_is_open
                && self.stream.running.is_some()
                && self.stream.running != session
            {
                self.stream.cut_before.push((row.line)());
            }
            (self.stream.turn_is_open, self.stream.running) = (true, session);
        } else if record.subtype.is("permission_denied") {
            self.take_event(row);
        }
    }

    fn take_event(&mut self, row: &Row) {
        let record = row.record;
        let (message, id) = (
            record.message.str().unwrap_or_default(),
            record.tool_use_id.str().unwrap_or_default(),
        );
        let (reason_type, reason) =
            (record.decision_reason_type.str(), record.decision_reason.str());
        let mut event =
            classify::denied_event(record.tool_name.str(), message, reason_type, reason);
        event.tool = record.tool_name.text();
        event.seen_in = Channel::StreamEvent.into();
        self.context.place(&mut event, row);
        let key = Key::of(id);
        if let Some(&index) = self.by_call.get(&key).filter(|_| denial::is_unique(id)) {
            let earlier = &mut self.found[index].denial;
            event.id = earlier.id.clone();
            self.stream.events.insert(key, event);
            *earlier =
                self.stream.with_event(key, Some(std::mem::take(earlier))).unwrap_or_default();
            return;
        }
        event.id = match record.uuid.text() {
            _ if denial::is_unique(id) => id.into(),
            uuid => uuid.unwrap_or_else(|| {
                denial::content_id(format!("{:?}", (id, &event.session_id, message)).as_bytes())
            }),
        };
        if let Some(made) = self.calls.recall(key, row.window) {
            event.join(made.call.clone());
        }
        self.stream.events.insert(if id.is_empty() { Key::of(&event.id) } else { key }, event);
    }

    /// The list proves a denial even where the result's text looked ordinary.
    fn take_listed(&mut self, row: &Row, listed: &ListedDenial) {
        let Some(id) = listed.tool_use_id.str() else { return };
        let blocker = match listed.auto_mode_unchecked.str() {
            Some("nobody_to_ask") => Blocker::UnansweredPrompt,
            Some(_) => Blocker::AutoModeNoVerdict,
            None => Blocker::Unknown,
        };
        let mut sighting =
            Denial { blocker, seen_in: Channel::StreamResult.into(), ..Denial::default() };
        if let Some(tool) = listed.tool_name.str() {
            sighting
                .join(Arc::new(Call::new(tool, listed.tool_input.map_or("", |input| input.get()))));
        }
        let key = Key::of(id);
        match self.by_call.get(&key) {
            Some(&index) => {
                let found = &mut self.found[index];
                (sighting.id, sighting.line) = (found.denial.id.clone(), found.denial.line);
                found.denial.merge(sighting);
                found.withdrawn = false;
            }
            None => {
                if let Some(event) = self.stream.events.remove(&key) {
                    sighting.merge(event);
                }
                self.add(row, sighting, Some(id), None);
            }
        }
    }
}
