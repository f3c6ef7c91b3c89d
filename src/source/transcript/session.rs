//! Parsed rows, in order → denials, each joined to its call.

use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};

use super::aftermath::{self, Follower, Found};
use super::calls::{Calls, Key, Made};
use super::context::Context;
use super::focus::Focus;
use super::hook_rows::HookRows;
use super::pauses::Pauses;
use super::record::{Part, Record};
use super::stream::Stream;
use super::window::Window;
use crate::classify::{self, Feedback, ToolResult};
use crate::denial::{self, Basis, Blocker, Channel, Denial};
use crate::json::Any;
use crate::source::{Reading, Request};

/// A record with its place in the file.
pub struct Row<'a> {
    pub record: &'a Record<'a>,
    pub at: u64,
    pub window: &'a Window,
    /// Counted only for a denial.
    pub line: &'a dyn Fn() -> u64,
}

pub struct Session<'a> {
    pub context: Context<'a>,
    pub calls: Calls,
    pub follower: Follower,
    pub stream: Stream,
    pub focus: Focus<'a>,
    pub found: Vec<Found>,
    /// The latest denial of each call id.
    pub by_call: HashMap<Key, usize>,
    ids: HashSet<ArcStr>,
    /// The denials since the last call or prompt, which the next rows may still qualify.
    recent: Vec<usize>,
    pauses: HashMap<ArcStr, Pauses>,
}

impl<'a> Session<'a> {
    pub fn new(file: &'a str, request: &Request<'a>) -> Session<'a> {
        Session {
            context: Context::new(file),
            calls: Calls::default(),
            follower: Follower::default(),
            stream: Stream::default(),
            focus: Focus::new(request.focus),
            found: Vec::new(),
            by_call: HashMap::default(),
            ids: HashSet::default(),
            recent: Vec::new(),
            pauses: HashMap::default(),
        }
    }

    pub fn take(&mut self, row: &Row) {
        let record = row.record;
        self.context.update(record);
        for part in record.parts("assistant", "tool_use") {
            if let Some(made) = Made::new(record, part, row.at) {
                self.take_call(Arc::new(made));
            }
        }
        for part in record.parts("user", "tool_result") {
            self.take_result(row, part);
        }
        match record.r#type.str() {
            Some("user") => self.take_user_text(row),
            Some("attachment") => self.take_attachment(row),
            Some("system") => {
                if let Some(blocked) = record.content.str().and_then(classify::blocked_prompt) {
                    self.add(row, blocked, None, None);
                }
            }
            _ => {}
        }
        self.take_stream_message(row);
    }

    fn take_call(&mut self, made: Arc<Made>) {
        self.recent.retain(|&index| self.found[index].agent != made.agent);
        self.stream.turn_is_open = true;
        self.calls.keep(&made);
        self.follower.called(&mut self.found, &made);
        self.focus.called(&mut self.found, &made);
        // Some clients write a result before its call.
        let key = Key::of(&made.id);
        if let Some(&index) =
            self.by_call.get(&key).filter(|&&index| self.found[index].made.is_none())
        {
            self.found[index].join(made);
            self.follower.watch(&self.found, index);
        }
    }

    /// Remembers a call without parsing it, unless it is wanted now. Returns whether it did.
    pub fn defer_call(&mut self, key: Key, at: u64, window: &Window) -> bool {
        let wanted = self.follower.wants_next_call()
            || self.focus.is_gathering()
            || self.by_call.contains_key(&key);
        if !wanted {
            self.stream.turn_is_open = true;
            self.calls.defer(key, at, window);
        }
        !wanted
    }

    pub fn wants_prompts(&self) -> bool {
        self.follower.wants_prompts()
            || self.follower.wants_next_call()
            || self.focus.wants_prompts()
    }

    /// Whether the run of this call could change what is known.
    pub fn cares_about(&self, key: Key, window: &Window) -> bool {
        let follows = || {
            self.calls
                .peek(key, window)
                .is_none_or(|(tool, input)| self.follower.may_care(tool, input))
        };
        self.focus.is_gathering() || (!self.follower.is_idle() && follows())
    }

    fn take_result(&mut self, row: &Row, part: &Part) {
        let Some(id) = part.tool_use_id.str() else { return };
        let (record, key) = (row.record, Key::of(id));
        self.calls.answer(key, row.at);
        let text = part.result_text();
        let meta = record.tool_result_meta.objects().find(|meta| meta.id.is(id));
        let decision =
            meta.map_or(&record.permission_decision, |meta| &meta.permission_decision).object();
        let project = self.context.project.clone();
        let mut result = ToolResult {
            text: &text,
            is_error: part.is_error.is_true(),
            project: project.as_deref(),
            bare_failures: self.context.has_bare_failures(record),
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
        let suspect = result.may_be_denial();
        let made = (suspect || self.cares_about(key, row.window))
            .then(|| self.calls.recall(key, row.window))
            .flatten();
        let hooks = match &made {
            Some(made) if suspect => HookRows::before(id, made.at, row.at, row.window),
            _ => HookRows::default(),
        };
        result.tool = made.as_ref().map(|made| made.call.tool.as_str());
        result.subject = made.as_ref().and_then(|made| made.subject.as_deref());
        result.hook_answer = hooks.answer();

        let mut verdict = suspect.then(|| result.classify()).flatten();
        if let Some(denial) = &mut verdict {
            hooks.name_hook(denial);
            denial.category = decision.and_then(|decision| decision.classifier_category.text());
        }
        let verdict = self.stream.with_event(key, verdict);
        self.focus.answered(&mut self.found, id, verdict.as_ref(), result.is_error);
        match (verdict, made.clone()) {
            (Some(denial), made) => self.add(row, denial, Some(id), made),
            (None, Some(made)) if result.ran() => {
                let approved =
                    result.decision.source.is_some_and(|source| source.starts_with("user_"));
                self.follower.ran(&mut self.found, &made, !result.is_error && !approved);
            }
            (None, _) => {}
        }
    }

    fn take_user_text(&mut self, row: &Row) {
        let record = row.record;
        let Some(text) = record.said() else { return };
        // Only a prompt has a mode, so one that has is a person quoting the client.
        match classify::feedback(text).filter(|_| record.permission_mode.str().is_none()) {
            Some(Feedback::TurnEnd { event, output }) => {
                let event = if event == "Stop" && !record.agent().is_empty() {
                    "SubagentStop"
                } else {
                    event
                };
                self.add(
                    row,
                    classify::hook_review(event, output, None, Basis::Wording),
                    None,
                    None,
                );
            }
            Some(Feedback::Operation { tool, output }) => {
                let made =
                    self.calls.last_answered.and_then(|key| self.calls.recall(key, row.window));
                let made = made.filter(|made| made.call.tool == tool);
                let id = made.as_ref().map(|made| made.id.clone());
                self.add(
                    row,
                    classify::hook_review("PostToolUse", output, None, Basis::Wording),
                    id.as_deref(),
                    made,
                );
            }
            Some(Feedback::RetryInvited) => {
                if let Some(&index) = self.recent.last() {
                    self.found[index].denial.detail.retry_invited = true;
                }
            }
            None => {
                // From 2.1.196, stopping a running call is worded exactly as a No.
                let interrupted =
                    record.interrupted_message_id.str().is_some() && text.contains("for tool use");
                for index in self.recent.drain(..).filter(|_| interrupted) {
                    let denial = &self.found[index].denial;
                    self.found[index].withdrawn = denial.blocker == Blocker::UserRejected
                        && denial.basis == Basis::Wording
                        && denial.reason.is_none();
                }
                self.take_prompt(record);
            }
        }
    }

    fn take_prompt(&mut self, record: &Record) {
        if let Some(prompt) = record.prompt() {
            self.follower.prompted(record.agent());
            self.focus.prompted(record.agent(), prompt);
        }
    }

    fn take_attachment(&mut self, row: &Row) {
        self.take_prompt(row.record);
        let Some(attachment) = row.record.attachment.object() else { return };
        let (Some(error), Some(event)) =
            (attachment.blocking_error.object(), attachment.hook_event.str())
        else {
            return;
        };
        if event.starts_with("PostToolUse") {
            let id = attachment.about_call.str();
            let made = id.and_then(|id| self.calls.recall(Key::of(id), row.window));
            let output = error.blocking_error.str().unwrap_or_default();
            let mut review =
                classify::hook_review(event, output, error.command.str(), Basis::Fields);
            review.tool = attachment
                .hook_name
                .str()
                .and_then(|name| name.split_once(':'))
                .map(|(_, tool)| tool.into());
            self.add(row, review, id, made);
        } else if let Some(&index) = self.recent.last() {
            // The feedback row before it is the one that counts; this one names the hook.
            let review = &mut self.found[index].denial;
            if review.blocker == Blocker::HookReview
                && review.tool.is_none()
                && review.hook.is_none()
            {
                review.hook = error.command.text();
            }
        }
    }

    pub fn add(
        &mut self,
        row: &Row,
        mut denial: Denial,
        call_id: Option<&str>,
        made: Option<Arc<Made>>,
    ) {
        let record = row.record;
        self.context.place(&mut denial, row);
        denial.id = match call_id {
            Some(id) if denial::is_unique(id) => id.into(),
            // The one `result` message lists many calls.
            _ => record.uuid.text().filter(|_| !record.r#type.is("result")).unwrap_or_else(|| {
                denial::content_id(
                    format!("{:?}", (call_id, &denial.session_id, denial.time, &denial.message))
                        .as_bytes(),
                )
            }),
        };
        if !self.ids.insert(denial.id.clone()) {
            return;
        }
        let index = self.found.len();
        let agent = ArcStr::from(record.agent());
        self.pauses.entry(agent.clone()).or_default().count(&mut denial, self.calls.answers);
        self.by_call.extend(call_id.map(|id| (Key::of(id), index)));
        let mut found = Found { denial, made: None, agent, at: row.at, withdrawn: false };
        if let Some(made) = made {
            found.join(made);
        }
        self.focus.denied(&mut found, index);
        self.found.push(found);
        if !record.r#type.is("result") {
            self.recent.push(index);
            self.follower.denied(&mut self.found, index);
        }
    }

    pub fn finish(mut self, reading: &mut Reading) {
        self.found.retain(|found| !found.withdrawn);
        aftermath::mark_retries(&mut self.found);
        let rows = self.found.into_iter().map(|found| found.denial);
        for mut denial in rows.chain(self.stream.finish(&self.context, reading)) {
            // A stream carries the transcript's own rows, and sometimes nothing else of a denial.
            if denial.seen_in.iter().next().is_none() {
                denial.seen_in = Channel::Transcript.into();
            }
            reading.add(denial);
        }
        self.context.finish(reading);
    }
}
