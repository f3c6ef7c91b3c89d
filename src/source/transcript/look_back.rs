//! Finds the commands that failed shortly before a call left the sandbox.
//!
//! The sandbox often leaves no mark on what it refuses. Failures are common and such calls are
//! rare, so looking back from the call is far cheaper than following each failure.

use std::sync::Arc;

use super::record::result_text;
use super::rows::{Row, Rows};
use super::window::REACH;
use super::{Refusal, ToolCall};
use crate::denial::{Basis, Blocker, Denial};

const MOST_FAILURES: usize = 8;

impl Rows<'_> {
    /// Returns each failure of the same agent as a refusal by the sandbox, with whether a prompt
    /// came between it and `call`. `result` is the row of that call's result.
    pub(crate) fn failures_before(&self, call: &ToolCall, result: &Row) -> Vec<(Refusal, bool)> {
        let (window, earliest) = (result.window, result.place.saturating_sub(REACH));
        let mut failures = Vec::new();
        let lines = window.lines_with(b"\"Exit code ", earliest..call.place);
        for line in &lines[lines.len().saturating_sub(MOST_FAILURES)..] {
            line.each_record(|record, json, place| {
                let row = Row { record, json, place, line: window.line_number(place), window };
                for part in
                    record.parts("user", "tool_result").filter(|part| part.is_error.is_true())
                {
                    let Some(id) = part.tool_use_id.str() else { continue };
                    let mentions = window.lines_with(id.as_bytes(), earliest..line.start);
                    let calls = mentions
                        .into_iter()
                        .rev()
                        .flat_map(|it| window.calls_on(it, &call.situation));
                    let Some(failed) = calls.into_iter().find(|earlier| earlier.id == id) else {
                        continue;
                    };
                    if failed.agent != call.agent
                        || !failed.tool.is_shell()
                        || failed.leaves_sandbox()
                    {
                        continue;
                    }
                    let denial = Denial {
                        blocker: Blocker::Sandbox,
                        basis: Basis::Shape,
                        message: Some(result_text(&part.content).as_ref().into()),
                        ..Denial::default()
                    };
                    failures.push(self.refusal(&row, denial, Some(id), Some(Arc::new(failed))));
                }
            });
        }
        let Some(first) = failures.first() else { return Vec::new() };
        let mut last_prompt = 0;
        for mark in [&b"\"user\""[..], b"\"commandMode\""] {
            for line in window.lines_with(mark, first.place..call.place) {
                line.each_record(|record, _, place| {
                    if record.agent() == call.agent && record.prompt().is_some() {
                        last_prompt = last_prompt.max(place);
                    }
                });
            }
        }
        let with_prompt = |failure: Refusal| {
            let was_prompted = failure.place < last_prompt;
            (failure, was_prompted)
        };
        failures.into_iter().map(with_prompt).collect()
    }
}
