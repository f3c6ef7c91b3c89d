//! The calls that wait for their result, and the results that wait for their call. Of most calls,
//! only a place in the window is kept.

use std::collections::VecDeque;
use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;

use super::window::Window;
use super::{CallKey, SessionState, ToolCall};
use crate::source::RecordedRun;

/// A result's call comes within a few rows of it, if at all.
const MAX_EARLY_RESULTS: usize = 32;

struct PendingCall {
    /// The place of the call's marker, or of its row once that is parsed.
    place: u64,
    parsed: Option<Arc<ToolCall>>,
    /// The place of its result.
    answered: Option<u64>,
}

/// What is known of a call that waits.
pub(crate) enum Waiting<'a> {
    Parsed(&'a Arc<ToolCall>),
    MarkedAt(u64),
}

impl Waiting<'_> {
    pub(crate) fn place(&self) -> u64 {
        match self {
            Waiting::Parsed(call) => call.place,
            Waiting::MarkedAt(place) => *place,
        }
    }
}

#[derive(Default)]
pub(crate) struct PendingCalls {
    entries: HashMap<CallKey, PendingCall>,
    /// An entry is looked at again when one of these places leaves the window.
    due: VecDeque<(u64, CallKey)>,
    /// This call is kept however long its result is, because a hook's review of it may follow.
    pub last_answered: Option<CallKey>,
    pub results: u64,
}

impl PendingCalls {
    pub(crate) fn waiting(&self, key: CallKey) -> Option<Waiting<'_>> {
        self.waiting_at(key, u64::MAX)
    }

    /// A line is parsed from its start even if the fast path has already passed a result on it, so
    /// a call whose result lies after `place` counts as waiting.
    pub(crate) fn waiting_at(&self, key: CallKey, place: u64) -> Option<Waiting<'_>> {
        let entry = self.entries.get(&key)?;
        if entry.answered.is_some_and(|answered| answered <= place) {
            return None;
        }
        Some(entry.parsed.as_ref().map_or(Waiting::MarkedAt(entry.place), Waiting::Parsed))
    }

    pub(crate) fn all_waiting(&self) -> Vec<CallKey> {
        let waiting = self.entries.iter().filter(|(_, entry)| entry.answered.is_none());
        waiting.map(|(&key, _)| key).collect()
    }

    pub(crate) fn add_unparsed(&mut self, key: CallKey, place: u64) {
        self.entries.insert(key, PendingCall { place, parsed: None, answered: None });
        self.due.push_back((place, key));
    }

    pub(crate) fn add(&mut self, call: &Arc<ToolCall>) {
        let entry = PendingCall { place: call.place, parsed: Some(call.clone()), answered: None };
        self.entries.insert(CallKey::of(&call.id), entry);
    }

    pub(crate) fn answer(&mut self, key: CallKey, place: u64) {
        let Some(entry) = self.entries.get_mut(&key) else { return };
        self.results += u64::from(entry.answered.is_none());
        entry.answered = Some(place);
        // The call that was kept until now needs a new place at which to be forgotten.
        if let Some(earlier) = self.last_answered.replace(key).filter(|&earlier| earlier != key) {
            self.due.push_back((place, earlier));
        }
    }

    /// Returns the call, and parses its line if that has not been done.
    pub(crate) fn parsed(
        &mut self,
        key: CallKey,
        window: &Window,
        state: &Arc<SessionState>,
    ) -> Option<Arc<ToolCall>> {
        let entry = self.entries.get(&key)?;
        if entry.parsed.is_some() {
            return entry.parsed.clone();
        }
        let line = window.line(entry.place);
        for call in window.calls_on(line, state) {
            if let Some(entry) = self.entries.get_mut(&CallKey::of(&call.id))
                && entry.parsed.is_none()
                && line.holds(entry.place)
            {
                entry.parsed = Some(Arc::new(call));
            }
        }
        if self.entries[&key].parsed.is_none() {
            // The line only quoted calls, so none of them needs it parsed again.
            self.entries.retain(|_, entry| entry.parsed.is_some() || !line.holds(entry.place));
        }
        self.entries.get(&key)?.parsed.clone()
    }

    /// Prepares for the bytes before `end` to leave the window: the calls there that still wait are
    /// parsed, and the answered ones are forgotten.
    pub(crate) fn release_before(&mut self, end: u64, window: &Window, state: &Arc<SessionState>) {
        while let Some((place, key)) = self.due.pop_front_if(|(place, _)| *place < end) {
            let Some(entry) = self.entries.get(&key) else { continue };
            if entry.place > place {
                // A later call has taken the id.
                continue;
            }
            if entry.answered.is_some() && self.last_answered != Some(key) {
                self.entries.remove(&key);
            } else {
                self.parsed(key, window, state);
            }
        }
    }
}

/// The runs of hooks that a file has shown so far.
#[derive(Default)]
pub(crate) struct HookRuns {
    pub runs: HashMap<u64, RecordedRun>,
    /// The failures of guards, which wait for their call's result.
    pub held: HashMap<CallKey, Vec<RecordedRun>>,
    /// The id of the latest end of a turn, and its runs that have a row of their own. Its summary
    /// repeats those.
    pub turn_end: (Option<ArcStr>, Vec<RecordedRun>),
}

impl HookRuns {
    pub(crate) fn holds_failure_on(&self, call: CallKey) -> bool {
        self.held.contains_key(&call)
    }
}

/// A result that was written before its call. It is read again when the call comes.
pub(crate) struct EarlyResult {
    pub key: CallKey,
    pub row: Vec<u8>,
    pub place: u64,
    pub line: u64,
}

#[derive(Default)]
pub(crate) struct EarlyResults(VecDeque<EarlyResult>);

impl EarlyResults {
    pub(crate) fn keep(&mut self, result: EarlyResult) {
        if self.0.len() == MAX_EARLY_RESULTS {
            self.0.pop_front();
        }
        self.0.push_back(result);
    }

    pub(crate) fn has(&self, key: CallKey) -> bool {
        self.0.iter().any(|early| early.key == key)
    }

    pub(crate) fn take(&mut self, key: CallKey) -> Option<EarlyResult> {
        self.0.remove(self.0.iter().position(|early| early.key == key)?)
    }
}
