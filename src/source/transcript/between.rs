//! What the rows between a call and its result say of that call: what its hooks answered, and
//! whether it started to run.

use arcstr::ArcStr;
use serde_json::Value;

use super::ToolCall;
use super::record::{Attachment, Record};
use super::window::{REACH, Window};
use crate::classify::HookAnswer;
use crate::denial::{Blocker, Cause, Denial};

#[derive(Default)]
pub(crate) struct RowsBetween {
    /// The call reported progress, so nothing had refused it.
    pub was_running: bool,
    /// The input that a hook put in the place of the model's. Of several, the last one holds.
    pub new_input: Option<Value>,
    /// The event and command of each hook that was announced.
    started: Vec<(ArcStr, ArcStr)>,
    denied_at: Option<ArcStr>,
    asked: bool,
    /// The hook that gave the answer.
    answering: Option<ArcStr>,
    /// What hooks showed to the person.
    messages: Vec<ArcStr>,
    /// Those of the messages whose hook had no objection.
    harmless_messages: Vec<ArcStr>,
}

impl RowsBetween {
    /// Reads the rows about a call that lie shortly before its result.
    pub(crate) fn read(call: &ToolCall, result: u64, window: &Window) -> RowsBetween {
        let mut rows = RowsBetween::default();
        let places = call.place.max(result.saturating_sub(REACH))..result;
        for line in window.lines_with(call.id.as_bytes(), places) {
            if !line.holds(call.place) {
                line.each_record(|record, _, _| rows.take(&call.id, record));
            }
        }
        rows
    }

    fn take(&mut self, id: &str, record: &Record) {
        match record.data.object().filter(|progress| progress.hook_event.str().is_some()) {
            Some(hook) if record.about_call.is(id) => {
                self.started.extend(hook.hook_event.text().zip(hook.command.text()));
            }
            Some(_) => {}
            None => self.was_running |= record.is_progress_of(id),
        }
        if let Some(hook) = record.attachment.object()
            && hook.about_call.is(id)
            && (hook.hook_event.is("PreToolUse") || hook.hook_event.is("PermissionRequest"))
        {
            self.take_hook(hook);
        }
    }

    fn take_hook(&mut self, hook: &Attachment) {
        self.messages.extend(hook.system_message().map(ArcStr::from));
        let output: Value =
            hook.stdout.str().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let specific = &output["hookSpecificOutput"];
        // The client takes nothing from an output that it records as an error.
        if hook.r#type.is("hook_success") && specific["updatedInput"].is_object() {
            self.new_input = Some(specific["updatedInput"].clone());
        }
        let printed = specific["permissionDecision"].as_str().or(output["decision"].as_str());
        let blocking = hook.blocking_error.object();
        if blocking.is_some() || matches!(hook.decision.str().or(printed), Some("deny" | "block")) {
            self.denied_at = hook.hook_event.text();
            self.answering = blocking.map_or(&hook.command, |error| &error.command).text();
        } else if printed == Some("ask") && self.denied_at.is_none() {
            self.asked = true;
            self.answering = hook.command.text();
        } else {
            self.harmless_messages.extend(output["systemMessage"].as_str().map(ArcStr::from));
        }
    }

    pub(crate) fn answer(&self) -> Option<HookAnswer<'_>> {
        self.denied_at
            .as_deref()
            .map(|event| HookAnswer::Deny { event })
            .or(self.asked.then_some(HookAnswer::Ask))
    }

    /// Adds the hook and its reason to a denial that is a hook's doing, where the result has none.
    pub(crate) fn explain(&self, denial: &mut Denial) {
        if denial.blocker != Blocker::Hook && denial.cause != Some(Cause::HookAsked) {
            return;
        }
        if denial.hook.is_none() {
            self.name_hook(denial);
        }
        // The reason for a person's No is that person's own words.
        if denial.reason.is_none() && denial.blocker != Blocker::UserRejected {
            let objections =
                self.messages.iter().filter(|message| !self.harmless_messages.contains(message));
            let lines: Vec<&str> = objections.map(|message| message.trim()).collect();
            denial.reason = if lines.is_empty() { None } else { Some(lines.join("\n").into()) };
        }
    }

    /// Names the hook that answered, or the only one that ran. Else it lists those that ran.
    fn name_hook(&self, denial: &mut Denial) {
        let mut ran = self.started.clone();
        ran.retain(|(event, _)| denial.hook_event.as_ref().is_none_or(|known| known == event));
        ran.sort_unstable();
        ran.dedup();
        denial.hook = match (&self.answering, &ran[..]) {
            (Some(command), _) => Some(command.clone()),
            // An SDK host's own hooks are all announced as `callback`.
            (None, [(_, command)]) if command != "callback" => Some(command.clone()),
            _ => None,
        };
        denial.detail.announced_hooks = ran;
    }
}
