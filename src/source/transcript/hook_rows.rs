//! The rows that record a hook's run, and the calls that ran although a guard failed on them.
//!
//! A *guard* is a PreToolUse hook. Its failure is *held* until its call's result shows whether the
//! call ran all the same:
//!
//! ```text
//! 1  {…"type":"tool_use","id":"a","name":"Bash",…}
//! 2  {…"type":"hook_non_blocking_error","hookEvent":"PreToolUse","toolUseID":"a",…}
//! 3  {…"tool_use_id":"a","type":"tool_result",…}
//! ```
//!
//! Row 2 has a marker, and row 3 is parsed because a failure is held for `a`. Now and then the
//! client writes row 2 last, and then the result is looked up in the window.

use std::sync::Arc;

use arcstr::ArcStr;

use super::call_head::hash;
use super::record::Attachment;
use super::rows::{Row, Rows};
use super::{CallKey, ToolCall};
use crate::classify::hook_error;
use crate::hook_answer::{self, Ending, Failure};
use crate::json::Any;
use crate::settings::HookEvent;
use crate::source::recorded_run::tool_in;
use crate::source::{FailedHook, FailedRun, FileKind, RecordedRun};

const GUARD: &str = "PreToolUse";
/// The client gives this name to each hook that is a function of its host.
const CALLBACK: &str = "callback";

impl Rows<'_> {
    /// Takes an attachment that has a hook's event.
    pub(super) fn take_hook_attachment(&mut self, row: &Row, about: &Attachment) {
        let status = about.status();
        let (failed, is_cancelled) = match about.r#type.str() {
            Some("hook_success") => (lost_decision(about), false),
            Some("hook_non_blocking_error") => (Some(error(status, about.stderr.str())), false),
            Some("hook_cancelled") => match &about.timed_out {
                Some(Any::True) => (Some(FailedRun::new(Failure::Timeout, None)), false),
                stated => (None, stated.is_none()),
            },
            // It ran in the background, and guards nothing.
            Some("async_hook_response") if status.is_some_and(|code| !matches!(code, 0 | 2)) => {
                let failed = Some(error(status, about.stderr.str()));
                return self.keep_run(RecordedRun { failed, ..self.hook_run(row, about) });
            }
            _ => return,
        };
        let run = RecordedRun { failed, is_cancelled, ..self.hook_run(row, about) };
        if run.event.ends_with("Stop") {
            let (event_id, runs) = &mut self.hooks.turn_end;
            if event_id.as_deref() != about.about_call.str() {
                (*event_id, *runs) = (about.about_call.text(), Vec::new());
            }
            runs.push(run.clone());
        }
        self.take_run(row, run, about.about_call.str().map(CallKey::of));
    }

    /// Takes a stream's `hook_response`, which names neither the hook nor the call.
    pub(super) fn take_hook_response(&mut self, row: &Row) {
        let Ok(about) = serde_json::from_str::<Attachment>(row.json) else { return };
        let failed = match about.outcome.str() {
            Some("success") => lost_decision(&about),
            // The client calls a refusal an error too.
            Some("error") if about.status() != Some(2) => {
                Some(error(about.status(), about.stderr.str()))
            }
            _ => None,
        };
        let is_cancelled = about.outcome.is("cancelled");
        if failed.is_none() && !is_cancelled {
            return;
        }
        let run = RecordedRun { failed, is_cancelled, ..self.hook_run(row, &about) };
        let waiting = self.calls.all_waiting().into_iter();
        let calls = waiting.filter_map(|key| self.call(key, row.window));
        let of_tool = Vec::from_iter(calls.filter(|call| run.tool.as_ref() == Some(&call.name)));
        let call = match &of_tool[..] {
            [only] => Some(CallKey::of(&only.id)),
            _ => None,
        };
        self.take_run(row, run, call);
    }

    /// Takes a `progress` row, which says only that a hook started.
    pub(super) fn take_hook_start(&mut self, row: &Row) {
        if let Some(start) = row.record.data.object()
            && let Some(event) = start.hook_event.text()
        {
            self.keep_timed_run(self.blank_run(row, event), start.command.text(), None);
        }
    }

    /// Takes the summary of the hooks that ran at the end of a turn.
    pub(super) fn take_stop_summary(&mut self, row: &Row) {
        let Ok(summary) = serde_json::from_str::<Attachment>(row.json) else { return };
        let (event_id, mut own_rows) = std::mem::take(&mut self.hooks.turn_end);
        own_rows.retain(|_| event_id.as_deref() == summary.about_call.str());
        let event = if row.record.agent().is_empty() { "Stop" } else { "SubagentStop" };
        let blank = self.blank_run(row, event.into());
        let (id, time) = (summary.about_call.str(), blank.time);
        let hooks = Vec::from_iter(row.record.hook_infos.objects());
        for (index, hook) in hooks.iter().enumerate() {
            let is_prompt = hook.prompt_text.str().is_some();
            if let Some(own) = own_rows.iter().find(|run| run.hook == hook.command.text()) {
                self.hooks.runs.entry(own.key).and_modify(|run| run.is_prompt = is_prompt);
            } else {
                let key = hash((id, time, "run", index));
                let run = RecordedRun { key, is_prompt, ..blank.clone() };
                self.keep_timed_run(run, hook.command.text(), hook.duration_ms.number());
            }
        }
        // A client that gives one failure a row of its own does so with all.
        if own_rows.iter().any(|run| run.failed.is_some()) {
            return;
        }
        // An error names no hook, so it is known whose it is only where one hook ran.
        let (hook, is_prompt) = match hooks[..] {
            [only] => (only.command.text(), only.prompt_text.str().is_some()),
            _ => (None, false),
        };
        for (index, text) in summary.hook_errors.items().iter().filter_map(Any::str).enumerate() {
            if hook_error::is_failure(text) {
                let (hook, failed) = (hook.clone(), Some(error(None, Some(text))));
                let key = hash((id, time, "error", index));
                self.keep_run(RecordedRun { key, hook, is_prompt, failed, ..blank.clone() });
            }
        }
    }

    fn blank_run(&self, row: &Row, event: ArcStr) -> RecordedRun {
        let state = &self.tracker.state;
        let kind = if self.tracker.is_stream { FileKind::Stream } else { FileKind::Transcript };
        RecordedRun {
            seen_in: Some(kind),
            event,
            time: row.record.time(),
            project: state.project.clone(),
            session_id: state.session_id.clone(),
            ..RecordedRun::default()
        }
    }

    fn hook_run(&self, row: &Row, about: &Attachment) -> RecordedRun {
        let blank = self.blank_run(row, about.hook_event.text().unwrap_or_default());
        // An HTTP hook has no command, but its error ends in its URL.
        let refused_by = about.stderr.str().filter(|text| text.starts_with("HTTP "));
        let url = refused_by.and_then(|text| Some(text.split_once(" from ")?.1.into()));
        let (hook, took_ms) = (about.command.text().or(url), about.duration_ms.number());
        let ids = (about.about_call.str(), about.hook_id.str(), about.process_id.str());
        RecordedRun {
            // A fork changes the session of its copies, but not their time.
            key: hash((ids, blank.time, &blank.event, &hook, took_ms)),
            hook,
            took_ms,
            tool: about.hook_name.str().and_then(tool_in),
            ..blank
        }
    }

    /// A run without a duration tells only that the hook exists, so a session keeps its last.
    fn keep_timed_run(&mut self, run: RecordedRun, hook: Option<ArcStr>, took_ms: Option<u64>) {
        let key = took_ms.map_or_else(|| hash((&run.session_id, &run.event, &hook)), |_| run.key);
        self.keep_run(RecordedRun { key, hook, took_ms, ..run });
    }

    fn keep_run(&mut self, mut run: RecordedRun) {
        run.hook.take_if(|hook| hook == CALLBACK);
        if run.failed.is_some() || (self.wants.hook_runs && run.hook.is_some()) {
            self.hooks.runs.insert(run.key, run);
        }
    }

    fn take_run(&mut self, row: &Row, mut run: RecordedRun, key: Option<CallKey>) {
        let Some(key) = key.filter(|_| run.failed.is_some() || run.is_cancelled) else {
            return self.keep_run(run);
        };
        let call = self.call(key, row.window);
        if let Some(failed) = &mut run.failed {
            failed.call = call.as_ref().map(|call| call.call().clone());
        }
        match call {
            _ if run.event != GUARD => self.keep_run(run),
            Some(call) if self.calls.waiting_at(key, row.place).is_none() => {
                let has_run = self.has_run(&call, row);
                self.settle(run, Some(&call).filter(|_| has_run));
            }
            _ => self.hooks.held.entry(key).or_default().push(run),
        }
    }

    /// Lets go of the failures that were held for a call. `ran` is that call, if it ran.
    pub(super) fn settle_guards(&mut self, key: CallKey, ran: Option<&Arc<ToolCall>>) {
        for run in self.hooks.held.remove(&key).unwrap_or_default() {
            self.settle(run, ran);
        }
    }

    fn settle(&mut self, mut run: RecordedRun, ran: Option<&Arc<ToolCall>>) {
        if let Some(call) = ran {
            let failed = run.failed.get_or_insert_default();
            let kind = *failed.kind.get_or_insert(Failure::Timeout);
            failed.call = Some(call.call().clone());
            failed.unguarded = Some((call.lasting_key(), call.id.clone()));
            let (hook, error) = (run.hook.clone(), failed.error.clone());
            self.sink.unguarded(call, &FailedHook { hook, kind, error });
        }
        self.keep_run(run);
    }

    /// Returns the file's runs, with those on calls that never got a result.
    pub(super) fn finish_hooks(&mut self) -> Vec<RecordedRun> {
        for run in std::mem::take(&mut self.hooks.held).into_values().flatten() {
            self.keep_run(run);
        }
        std::mem::take(&mut self.hooks.runs).into_values().collect()
    }
}

fn error(status: Option<i32>, text: Option<&str>) -> FailedRun {
    let text = text.unwrap_or_default();
    FailedRun::new(hook_error::kind(status, text), hook_error::own_words(text))
}

/// Finds a refusal that the client did not read, in a run that it took for a success.
fn lost_decision(about: &Attachment) -> Option<FailedRun> {
    let event = about.hook_event.str()?;
    let [stdout, stderr] = [&about.stdout, &about.stderr].map(|text| text.str().unwrap_or(""));
    let refusal = [stdout, stderr].into_iter().find(|text| hook_answer::holds_a_refusal(text))?;
    // What a hook of another event prints is context for the model, which may well be about hooks.
    if !event.parse().is_ok_and(HookEvent::can_block) {
        return None;
    }
    hook_answer::read(event, Ending::Status(about.status().unwrap_or(0)), stdout, stderr).failure?;
    Some(FailedRun::new(Failure::LostDecision, Some(refusal.trim())))
}
