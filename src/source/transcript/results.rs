//! Joins a tool's result to its call, and has it classified.

use std::sync::Arc;

use super::early::EarlyResult;
use super::hook_rows::HookRows;
use super::pending::Waiting;
use super::record::{ContentPart, Record, result_text};
use super::rows::{Row, Rows};
use super::window::{RawLine, Window};
use super::{Approval, CallKey, Demand, Outcome, Output, ToolCall, tokens};
use crate::classify::{self, ToolResult};
use crate::denial::Blocker;
use crate::json::{self, Any};
use crate::tool::ToolKind;

impl Rows<'_> {
    /// Whether the sink needs the outcome of a call that waits, whatever that outcome is.
    pub(crate) fn needs_outcome(&self, call: &Waiting, window: &Window) -> bool {
        if self.wants.demand == Demand::Calls {
            return true;
        }
        match call {
            Waiting::Parsed(call) => call.leaves_sandbox() || self.sink.watches(&call.glimpse()),
            Waiting::MarkedAt(_) if !self.wants.is_watching => false,
            Waiting::MarkedAt(place) => tokens::glimpse(window.split_at(*place).1)
                .is_none_or(|glimpse| self.sink.watches(&glimpse)),
        }
    }

    pub(crate) fn take_result(&mut self, row: &Row, part: &ContentPart) {
        let Some(id) = part.tool_use_id.str() else { return };
        let (record, key) = (row.record, CallKey::of(id));
        let text = result_text(&part.content);
        let meta = record.tool_result_meta.objects().find(|meta| meta.id.is(id));
        let decision =
            meta.map_or(&record.permission_decision, |meta| &meta.permission_decision).object();
        let situation = self.context.situation.clone();
        let mut result = ToolResult {
            text: &text,
            is_error: part.is_error.is_true(),
            project: situation.project.as_deref(),
            bare_failures: self.context.has_bare_failures(),
            kind: meta.map_or(&record.tool_denial_kind, |meta| &meta.non_execution_kind).str(),
            decision: decision.map(|decision| decision.read()).unwrap_or_default(),
            call_ended: meta
                .map_or(&record.tool_call_ended, |meta| &meta.call_ended)
                .str()
                .is_some(),
            sandboxed: record.sandboxed.as_ref().map(Any::is_true),
            sandbox_refused: !record.sandbox_violations.items().is_empty(),
            ..ToolResult::default()
        };
        let is_suspect = result.may_be_denial() || self.stream.has_event(key);
        let call = match self.calls.waiting_at(key, row.place) {
            None => {
                let (place, line, row) = (row.place, row.line, row.json.into());
                self.early_results.keep(EarlyResult { key, row, place, line, is_plain: false });
                None
            }
            Some(call) if is_suspect || self.needs_outcome(&call, row.window) => {
                self.call(key, row.window)
            }
            Some(_) => None,
        };
        self.calls.answer(key, row.place);

        let subject =
            if is_suspect { call.as_ref().and_then(|call| call.call().subject()) } else { None };
        let hooks = match &call {
            Some(call) if is_suspect => HookRows::before(call, row.place, row.window),
            _ => HookRows::default(),
        };
        result.tool = call.as_ref().map(|call| call.name.as_str());
        result.subject = subject.as_deref();
        result.hook_answer = hooks.answer();
        let mut verdict = if is_suspect { result.classify() } else { None };
        if let Some(denial) = &mut verdict {
            hooks.name_hook(denial);
            denial.category = decision.and_then(|decision| decision.classifier_category.text());
        }
        let verdict = self.stream.with_event(key, verdict);
        let blocker = verdict.as_ref().map(|denial| denial.blocker);
        if let Some(denial) = verdict {
            self.refuse(row, denial, Some(id), call.clone());
        }
        self.take_calls_refused_in_code(row, id);
        if let Some(call) = &call {
            let outcome = outcome(call, &result, record, blocker);
            self.sink.outcome(call, &outcome);
            if outcome.succeeded() && call.leaves_sandbox() {
                let failures = self.failures_before(call, row);
                self.sink.left_sandbox(call, &outcome, failures);
            }
        }
        self.wants = self.sink.wants();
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
