//! What the rows between a call and its result say about the hooks that saw it.

use arcstr::ArcStr;
use serde_json::Value;

use super::ToolCall;
use super::record::Record;
use super::window::{REACH, Window};
use crate::classify::HookAnswer;
use crate::denial::{Blocker, Cause, Denial};

#[derive(Default)]
pub(crate) struct HookRows {
    /// The event and command of each hook that was announced.
    started: Vec<(ArcStr, ArcStr)>,
    denied_at: Option<ArcStr>,
    asked: bool,
    /// The hook that gave the answer.
    answering: Option<ArcStr>,
}

impl HookRows {
    /// Reads the rows about a call that lie shortly before its result.
    pub(crate) fn before(call: &ToolCall, result: u64, window: &Window) -> HookRows {
        let mut rows = HookRows::default();
        let places = call.place.max(result.saturating_sub(REACH))..result;
        for line in window.lines_with(b"\"toolUseID\"", places) {
            if memchr::memmem::find(line.bytes, call.id.as_bytes()).is_some() {
                line.each_record(|record, _, _| rows.read(&call.id, record));
            }
        }
        rows
    }

    fn read(&mut self, id: &str, record: &Record) {
        if let Some(progress) = record.data.object()
            && record.about_call.is(id)
        {
            self.started.extend(progress.hook_event.text().zip(progress.command.text()));
        }
        let Some(hook) = record.attachment.object().filter(|hook| hook.about_call.is(id)) else {
            return;
        };
        if !hook.hook_event.is("PreToolUse") && !hook.hook_event.is("PermissionRequest") {
            return;
        }
        let output: Value =
            hook.stdout.str().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let printed = output["hookSpecificOutput"]["permissionDecision"]
            .as_str()
            .or(output["decision"].as_str());
        let blocking = hook.blocking_error.object();
        if blocking.is_some() || matches!(hook.decision.str().or(printed), Some("deny" | "block")) {
            self.denied_at = hook.hook_event.text();
            self.answering = blocking.map_or(&hook.command, |error| &error.command).text();
        } else if printed == Some("ask") && self.denied_at.is_none() {
            self.asked = true;
            self.answering = hook.command.text();
        }
    }

    pub(crate) fn answer(&self) -> Option<HookAnswer<'_>> {
        self.denied_at
            .as_deref()
            .map(|event| HookAnswer::Deny { event })
            .or(self.asked.then_some(HookAnswer::Ask))
    }

    /// Names the hook that answered, or the only one that ran. Else it lists those that ran.
    pub(crate) fn name_hook(&self, denial: &mut Denial) {
        let is_hooks_doing =
            denial.blocker == Blocker::Hook || denial.cause == Some(Cause::HookAsked);
        if denial.hook.is_some() || !is_hooks_doing {
            return;
        }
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
