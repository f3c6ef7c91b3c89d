//! Finds the commands that failed shortly before a call left the sandbox.
//!
//! The sandbox often leaves no mark on what it refuses. Failures are common and such calls are
//! rare, so looking back from the call is far cheaper than following each failure.

use std::ops::Range;
use std::sync::Arc;

use super::record::result_text;
use super::rows::{Row, Rows};
use super::window::{REACH, Window};
use super::{EarlierFailure, Refusal, ToolCall};
use crate::denial::Denial;

const MAX_FAILURES: usize = 8;

impl Rows<'_> {
    /// Returns the latest failures of the agent that made `call`, whose result is in `result`.
    pub(crate) fn failures_before(&self, call: &ToolCall, result: &Row) -> Vec<EarlierFailure> {
        let (window, earliest) = (result.window, result.place.saturating_sub(REACH));
        let mut failures = Vec::new();
        let lines = window.lines_with(b"\"Exit code ", earliest..call.place);
        for line in &lines[lines.len().saturating_sub(MAX_FAILURES)..] {
            line.each_record(|record, json, place| {
                let row = Row { record, json, place, line: window.line_number(place), window };
                failures.extend(self.failures_in(&row, call, earliest..line.start));
            });
        }
        let Some(first) = failures.first() else { return Vec::new() };
        let last_prompt = last_prompt(window, &call.agent, first.place..call.place);
        let failures = failures.into_iter();
        failures
            .map(|trace| EarlierFailure { prompted_since: trace.place < last_prompt, trace })
            .collect()
    }

    /// Returns the failed results in a row whose calls lie at `places` and have `later`'s agent.
    fn failures_in(&self, row: &Row, later: &ToolCall, places: Range<u64>) -> Vec<Refusal> {
        let mut failures = Vec::new();
        for part in row.record.parts("user", "tool_result").filter(|part| part.is_error.is_true()) {
            let Some(id) = part.tool_use_id.str() else { continue };
            let mentions = row.window.lines_with(id.as_bytes(), places.clone()).into_iter().rev();
            let mut calls = mentions.flat_map(|line| row.window.calls_on(line, &later.state));
            if let Some(failed) = calls.find(|call| call.id == id)
                && failed.agent == later.agent
            {
                let message = Some(result_text(&part.content).as_ref().into());
                let failure = Denial { message, ..Denial::default() };
                failures.push(self.refusal(row, failure, Some(id), Some(Arc::new(failed))));
            }
        }
        failures
    }
}

/// Returns the place of the last prompt to `agent` among `places`, or 0.
fn last_prompt(window: &Window, agent: &str, places: Range<u64>) -> u64 {
    let mut last = 0;
    for mark in [&b"\"user\""[..], b"\"commandMode\""] {
        for line in window.lines_with(mark, places.clone()) {
            line.each_record(|record, _, place| {
                if record.agent() == agent && record.prompt().is_some() {
                    last = last.max(place);
                }
            });
        }
    }
    last
}
