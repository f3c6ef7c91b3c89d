//! Joins a tool's result to its call, and has it classified.

use std::sync::Arc;

use super::between::RowsBetween;
use super::pending::{EarlyResult, Waiting};
use super::record::{ContentPart, Record, result_text};
use super::rows::{Row, Rows};
use super::window::{REACH, RawLine, Window};
use super::{Approval, CallKey, Demand, Notice, Outcome, Output, ToolCall, peek};
use crate::classify::{self, ToolResult};
use crate::denial::{Blocker, Denial};
use crate::json::{self, Any};
use crate::tool::ToolKind;

impl Rows<'_> {
    /// Whether the sink needs the outcome of a call that waits, whatever that outcome is.
    pub(crate) fn needs_outcome(&self, call: &Waiting, window: &Window) -> bool {
        if self.wants.demand == Demand::Calls {
            return true;
        }
        match call {
            Waiting::Parsed(call) if call.needs_its_result() => true,
            _ if !self.wants.is_watching => false,
            // The sink may watch for the input that a hook gave the call.
            _ if self.last_rewrite > call.place() => true,
            Waiting::Parsed(call) => self.sink.watches(&call.head()),
            Waiting::MarkedAt(place) => peek::call_head(window.split_at(*place).1)
                .is_none_or(|head| self.sink.watches(&head)),
        }
    }

    pub(crate) fn take_result(&mut self, row: &Row, part: &ContentPart) {
        let Some(id) = part.tool_use_id.str() else { return };
        let (key, text) = (CallKey::of(id), result_text(&part.content));
        let state = self.tracker.state.clone();
        let mut result = ToolResult {
            text: &text,
            is_error: part.is_error.is_true(),
            project: state.project.as_deref(),
            bare_failures: self.tracker.has_bare_failures(),
            ..recorded_fields(row.record, id)
        };
        let is_suspect = result.may_be_denial() || self.stream.has_event(key);
        let call = self.answer(key, row, is_suspect || self.hooks.holds_failure_on(key));
        let between = match &call {
            Some(call) if is_suspect || self.last_rewrite > call.place => {
                RowsBetween::read(call, row.place, row.window)
            }
            _ => RowsBetween::default(),
        };
        result.tool = call.as_ref().map(|call| call.name.as_str());
        (result.hook_answer, result.was_running) = (between.answer(), between.was_running);

        let denial = if is_suspect { denial_in(&result, call.as_deref(), &between) } else { None };
        let denial = self.stream.with_event(key, denial);
        let blocker = denial.as_ref().map(|denial| denial.blocker);
        let call = match (&call, &between.new_input) {
            // Every hook sees the model's input, so that is what one of them refused.
            (Some(call), Some(input)) if blocker != Some(Blocker::Hook) => {
                Some(Arc::new(call.rewritten(input)))
            }
            _ => call.clone(),
        };
        if let Some(denial) = denial {
            self.refuse(row, denial, Some(id), call.clone());
        }
        self.take_calls_refused_in_code(row, id);
        if let Some(call) = &call {
            self.send_outcome(row, call, &outcome(call, &result, row.record, blocker));
        }
        self.wants = self.sink.wants();
    }

    /// Marks a call as answered, and returns it if it is needed. A result that has come before its
    /// call is kept.
    fn answer(&mut self, key: CallKey, row: &Row, is_needed: bool) -> Option<Arc<ToolCall>> {
        let call = match self.calls.waiting_at(key, row.place) {
            None => {
                let (place, line, row) = (row.place, row.line, row.json.into());
                self.early_results.keep(EarlyResult { key, row, place, line });
                None
            }
            Some(call) if is_needed || self.needs_outcome(&call, row.window) => {
                self.call(key, row.window)
            }
            Some(_) => None,
        };
        self.calls.answer(key, row.place);
        call
    }

    fn send_outcome(&mut self, row: &Row, call: &Arc<ToolCall>, outcome: &Outcome) {
        if self.wants.result_times {
            self.sink.notice(Notice::ResultAt(row.record.time()));
        }
        self.sink.outcome(call, outcome);
        let has_run = matches!(outcome, Outcome::Ran { .. });
        self.settle_guards(CallKey::of(&call.id), Some(call).filter(|_| has_run));
        if !outcome.succeeded() {
            return;
        }
        if call.agent.is_empty() {
            self.tracker.follow_success_of(call.tool);
        }
        if call.leaves_sandbox() {
            let failures = self.failures_before(call, row);
            self.sink.left_sandbox(call.as_sent(), outcome, failures);
        }
    }

    /// Whether a call ran whose result lies shortly before `row`.
    pub(super) fn has_run(&self, call: &ToolCall, row: &Row) -> bool {
        let mut has_run = false;
        let places = call.place.max(row.place.saturating_sub(REACH))..row.place;
        for line in row.window.lines_with(call.id.as_bytes(), places) {
            line.each_record(|record, _, _| {
                let parts = record.parts("user", "tool_result");
                for part in parts.filter(|part| part.tool_use_id.is(&call.id)) {
                    let result = ToolResult {
                        text: &result_text(&part.content),
                        is_error: part.is_error.is_true(),
                        tool: Some(&call.name),
                        ..recorded_fields(record, &call.id)
                    };
                    has_run =
                        result.ran() && !(result.may_be_denial() && result.classify().is_some());
                }
            });
        }
        has_run
    }

    /// Code Mode's tool runs other calls, and goes on when one of them is refused.
    fn take_calls_refused_in_code(&mut self, row: &Row, id: &str) {
        #[derive(serde::Deserialize)]
        struct Output {
            #[serde(rename = "refusedCalls")]
            refused: Vec<serde_json::Value>,
        }
        let output = row.record.tool_use_result.map(|output| output.get());
        let Some(output) = output.filter(|output| output.contains("\"refusedCalls\"")) else {
            return;
        };
        let Ok(Output { refused }) = serde_json::from_str(output) else { return };
        let call = self.call(CallKey::of(id), row.window);
        let Some(call) = call.filter(|call| call.name == "REPL") else { return };
        for (index, item) in refused.iter().enumerate() {
            let mut refusal = self.refusal(row, classify::refused_in_code(item), Some(id), None);
            refusal.denial.join(call.call().clone());
            refusal.denial.id = arcstr::format!("{}-{index}", refusal.denial.id);
            self.send(refusal);
        }
    }

    pub(crate) fn take_early_result(&mut self, call: &Arc<ToolCall>, window: &Window) {
        let Some(early) = self.early_results.take(CallKey::of(&call.id)) else { return };
        RawLine { start: early.place, bytes: &early.row }.each_record(|record, json, place| {
            // A gateway uses its ids again, and a call is never younger than its own result.
            if call.time.zip(record.time()).is_some_and(|(called, answered)| called > answered)
                && !crate::denial::is_unique(&call.id)
            {
                return;
            }
            let row = Row { record, json, place, line: early.line, window };
            let parts = record.parts("user", "tool_result");
            for part in parts.filter(|part| part.tool_use_id.is(&call.id)) {
                self.take_result(&row, part);
            }
        });
    }
}

/// Returns what the client recorded beside a result. A stream has it in a list, by the call's id.
fn recorded_fields<'a>(record: &'a Record, id: &str) -> ToolResult<'a> {
    let meta = record.tool_result_meta.objects().find(|meta| meta.id.is(id));
    let (kind, ending, decision) = match meta {
        Some(meta) => (&meta.non_execution_kind, &meta.call_ended, &meta.permission_decision),
        None => (&record.tool_denial_kind, &record.tool_call_ended, &record.permission_decision),
    };
    let decision = decision.object();
    ToolResult {
        kind: kind.str(),
        call_ended: ending.str().is_some(),
        decision: decision.map(|decision| decision.read()).unwrap_or_default(),
        category: decision.and_then(|decision| decision.classifier_category.str()),
        sandboxed: record.sandboxed.as_ref().map(Any::is_true),
        sandbox_refused: !record.sandbox_violations.items().is_empty(),
        ..ToolResult::default()
    }
}

fn denial_in(
    result: &ToolResult,
    call: Option<&ToolCall>,
    between: &RowsBetween,
) -> Option<Denial> {
    let subject = call.and_then(|call| call.call().subject());
    let mut denial = ToolResult { subject: subject.as_deref(), ..*result }.classify()?;
    between.explain(&mut denial);
    Some(denial)
}

fn outcome(
    call: &ToolCall,
    result: &ToolResult,
    record: &Record,
    blocker: Option<Blocker>,
) -> Outcome {
    if let Some(blocker) = blocker {
        return Outcome::Denied(blocker);
    }
    if !result.ran() {
        return Outcome::Dropped;
    }
    let subagent = match (call.tool.kind, record.tool_use_result) {
        (ToolKind::Agent, Some(about)) => {
            json::member(about.get().as_bytes(), "agentId").and_then(|id| id.text())
        }
        _ => None,
    };
    let output =
        if call.has_telling_output() { Output::of_text(result.text) } else { Output::default() };
    let (succeeded, approval) = (!result.is_error, Approval::of(&result.decision));
    Outcome::Ran { succeeded, approval, output, subagent }
}
