//! Turns parsed rows, in order, into what the sink gets.

use std::sync::Arc;

use foldhash::HashMap;

use super::pending::{EarlyResults, HookRuns, PendingCalls};
use super::record::Record;
use super::session::SessionTracker;
use super::stream::{self, Stream};
use super::window::Window;
use super::{CallKey, Demand, Notice, Refusal, RefusalSource, Sink, ToolCall, Wants};
use crate::classify::{self, Feedback};
use crate::denial::{self, Basis, Denial};
use crate::source::Reading;

/// A record, and where it is.
pub(crate) struct Row<'a> {
    pub record: &'a Record<'a>,
    pub json: &'a str,
    pub place: u64,
    pub line: u64,
    pub window: &'a Window,
}

pub(crate) struct Rows<'a> {
    pub sink: &'a mut dyn Sink,
    /// What the sink wanted when it was last given a call, an outcome or a row.
    pub wants: Wants,
    pub tracker: SessionTracker<'a>,
    pub calls: PendingCalls,
    pub stream: Stream,
    pub hooks: HookRuns,
    pub early_results: EarlyResults,
    pub has_refusals: bool,
    /// The place of the last row in which a hook may have rewritten a call.
    pub last_rewrite: u64,
    /// The last call that was read without parsing its row.
    pub last_plain: Option<Arc<ToolCall>>,
}

impl<'a> Rows<'a> {
    pub(crate) fn new(sink: &'a mut dyn Sink, file: &'a str, is_stream: bool) -> Rows<'a> {
        Rows {
            wants: sink.wants(),
            sink,
            tracker: SessionTracker::new(file, is_stream),
            calls: PendingCalls::default(),
            stream: Stream::new(is_stream),
            hooks: HookRuns::default(),
            early_results: EarlyResults::default(),
            has_refusals: false,
            last_rewrite: 0,
            last_plain: None,
        }
    }

    pub(crate) fn take(&mut self, row: &Row) {
        let record = row.record;
        self.tracker.update(record);
        for text in record.parts("assistant", "text").filter_map(|part| part.text.str()) {
            self.sink.words(record.agent(), text);
        }
        for part in record.parts("assistant", "tool_use") {
            let state = &self.tracker.state;
            if let Some(call) = ToolCall::new(record, part, state, (row.place, row.line)) {
                self.take_call(&Arc::new(call), row.window);
            }
        }
        for part in record.parts("user", "tool_result") {
            self.take_result(row, part);
        }
        match record.r#type.str() {
            Some("user") => self.take_user_text(row),
            Some("attachment") => self.take_attachment(row),
            Some("system") if record.subtype.is("init") => self.take_init(row),
            Some("system") if record.subtype.is("permission_denied") => self.take_event(row),
            Some("system") if record.subtype.is("hook_response") => self.take_hook_response(row),
            Some("system") => self.take_system_text(row),
            Some("progress") if self.wants.hook_runs => self.take_hook_start(row),
            Some("result") => self.take_turn_result(row),
            _ => {}
        }
        if let Some(text) = record.local_command_source.str() {
            self.take_inline_command(row, text);
        }
        self.wants = self.sink.wants();
    }

    /// Returns the call with this id, parsing it if need be.
    pub(crate) fn call(&mut self, key: CallKey, window: &Window) -> Option<Arc<ToolCall>> {
        self.calls.parsed(key, window, &self.tracker.state)
    }

    pub(crate) fn take_call(&mut self, call: &Arc<ToolCall>, window: &Window) {
        self.stream.turn_is_open = true;
        self.calls.add(call);
        if self.wants.demand >= Demand::Counts {
            self.sink.count(&call.head(), call.time, &call.state);
        }
        self.sink.call(call);
        self.wants = self.sink.wants();
        self.take_early_result(call, window);
    }

    fn take_user_text(&mut self, row: &Row) {
        let record = row.record;
        let Some(text) = record.said() else { return };
        // Only a prompt has a mode, so a row that has one is a person quoting the client.
        let by_client = record.permission_mode.str().is_none();
        match if by_client { classify::feedback(text) } else { None } {
            Some(Feedback::TurnEnd { event, output }) => {
                let in_subagent = !record.agent().is_empty();
                let event = if event == "Stop" && in_subagent { "SubagentStop" } else { event };
                let review = classify::hook_review(event, output, None, Basis::Wording);
                self.refuse(row, review, None, None);
            }
            Some(Feedback::Operation { tool, output }) => {
                let call = self.calls.last_answered.and_then(|key| self.call(key, row.window));
                let call = call.filter(|call| call.name == tool);
                let id = call.as_ref().map(|call| call.id.clone());
                let review = classify::hook_review("PostToolUse", output, None, Basis::Wording);
                self.refuse(row, review, id.as_deref(), call);
            }
            Some(Feedback::RetryInvited) => self.sink.notice(Notice::RetryInvited),
            None => {
                if text.starts_with("[Request interrupted") {
                    let cut_calls = record.interrupted_message_id.str().is_some()
                        && text.contains("for tool use");
                    self.sink.notice(Notice::Interrupted { cut_calls });
                }
                self.take_inline_command(row, text);
                self.take_prompt(record);
            }
        }
    }

    fn take_system_text(&mut self, row: &Row) {
        if row.record.subtype.is("stop_hook_summary") {
            let hooks = row.record.hook_infos.objects();
            let commands: Vec<&str> = hooks.filter_map(|hook| hook.command.str()).collect();
            self.sink.notice(Notice::StopHooksRan(&commands));
            self.take_stop_summary(row);
        }
        let Some(text) = row.record.content.str() else { return };
        if let Some(blocked) = classify::blocked_prompt(text) {
            self.refuse(row, blocked, None, None);
        }
        self.take_inline_command(row, text);
    }

    /// A slash command's inline command is refused outside any call.
    fn take_inline_command(&mut self, row: &Row, text: &str) {
        if let Some((mut denial, call)) = classify::inline_command(text) {
            denial.join(Arc::new(call));
            self.refuse(row, denial, None, None);
        }
    }

    fn take_prompt(&mut self, record: &Record) {
        if let Some(prompt) = record.prompt() {
            self.sink.prompt(record.agent(), prompt, record.time());
        }
    }

    fn take_attachment(&mut self, row: &Row) {
        self.take_prompt(row.record);
        let Some(attachment) = row.record.attachment.object() else { return };
        let Some(event) = attachment.hook_event.str() else { return };
        self.take_hook_attachment(row, attachment);
        if attachment.stdout.str().is_some_and(|output| output.contains("updatedInput")) {
            self.last_rewrite = row.place;
        }
        if let Some(message) = &attachment.system_message() {
            let call = attachment.about_call.str().unwrap_or_default();
            self.sink.notice(Notice::HookSaid { event, call, message });
        }
        let Some(error) = attachment.blocking_error.object() else { return };
        if event.starts_with("PostToolUse") {
            let id = attachment.about_call.str();
            let call = id.and_then(|id| self.call(CallKey::of(id), row.window));
            let output = error.blocking_error.str().unwrap_or_default();
            let mut review =
                classify::hook_review(event, output, error.command.str(), Basis::Fields);
            let event_and_tool = attachment.hook_name.str().and_then(|name| name.split_once(':'));
            review.tool = event_and_tool.map(|(_, tool)| tool.into());
            self.refuse(row, review, id, call);
        } else if let Some(command) = error.command.str() {
            // A Stop hook's objection was counted at its feedback row, which names no hook.
            self.sink.notice(Notice::ReviewedBy(command));
        }
    }

    fn take_init(&mut self, row: &Row) {
        self.stream.start_run(row.record, row.line);
        if let Some(folder) = row.record.cwd.str() {
            self.sink.notice(Notice::RunStarted { folder });
        }
    }

    /// An event waits for its call's result, which tells more.
    fn take_event(&mut self, row: &Row) {
        let record = row.record;
        let id = record.tool_use_id.str().unwrap_or_default();
        let key = CallKey::of(id);
        let is_that_call = self.calls.waiting(key).is_some() || denial::is_unique(id);
        let call = if is_that_call { self.call(key, row.window) } else { None };
        let mut refusal = self.refusal(row, stream::event_denial(record), Some(id), call);
        let message = record.message.str().unwrap_or_default();
        denial::id::of_event(&mut refusal.denial, id, record.uuid.str(), message);
        refusal.source = RefusalSource::Event;
        if let Some(earlier) = self.stream.hold_event(key, refusal) {
            self.send(earlier);
        }
    }

    fn take_turn_result(&mut self, row: &Row) {
        self.tracker.is_stream = true;
        self.stream.take_events().into_iter().for_each(|event| self.send(event));
        // A gateway gives many calls one id, so the entries that are alike are numbered.
        let (mut with_id, mut with_input) = (HashMap::default(), HashMap::default());
        for listed in row.record.permission_denials.objects() {
            let id = listed.tool_use_id.str().unwrap_or_default();
            let input = listed.tool_input.map_or("", |input| input.get());
            let mut refusal =
                self.refusal(row, stream::listed_denial(listed, input), Some(id), None);
            let earlier = *with_id.entry(id).and_modify(|count| *count += 1).or_default();
            denial::id::of_listed(&mut refusal.denial, id, earlier);
            let repeats =
                *with_input.entry((id, input)).and_modify(|count| *count += 1).or_default();
            refusal.source = RefusalSource::Listed { repeats };
            self.send(refusal);
        }
        self.stream.end_turn(row.record, row.line);
        self.sink.notice(Notice::TurnEnded);
    }

    pub(crate) fn finish(mut self, reading: &mut Reading) {
        self.stream.take_events().into_iter().for_each(|event| self.send(event));
        reading.hook_runs = self.finish_hooks();
        self.stream.finish(self.tracker.is_stream, reading);
        let has_started = self.tracker.state.project.is_some() || self.calls.results > 0;
        reading.has_rows = has_started || !self.tracker.is_stream;
        self.tracker.finish(reading);
    }

    /// Makes the refusal that a row holds.
    pub(crate) fn refusal(
        &self,
        row: &Row,
        mut denial: Denial,
        call_id: Option<&str>,
        call: Option<Arc<ToolCall>>,
    ) -> Refusal {
        self.tracker.locate(&mut denial, row.record, row.line);
        denial::id::of_row(&mut denial, call_id, row.record.uuid.str());
        Refusal {
            denial,
            source: RefusalSource::Row,
            call_key: call_id.map(CallKey::of),
            call,
            agent: row.record.agent().into(),
            place: row.place,
            results_so_far: self.calls.results,
        }
    }

    pub(crate) fn refuse(
        &mut self,
        row: &Row,
        denial: Denial,
        id: Option<&str>,
        call: Option<Arc<ToolCall>>,
    ) {
        let refusal = self.refusal(row, denial, id, call);
        self.send(refusal);
    }

    pub(crate) fn send(&mut self, refusal: Refusal) {
        self.has_refusals = true;
        self.sink.refusal(refusal);
    }
}
