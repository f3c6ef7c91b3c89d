//! What the rows between a call and its result say about the hooks that saw it.

use arcstr::ArcStr;
use serde_json::Value;

use super::record::Record;
use super::window::{REACH, Window, each_record};
use crate::classify::HookAnswer;
use crate::denial::{Blocker, Cause, Denial};

#[derive(Default)]
pub struct HookRows {
    /// The event and command of each hook that was announced.
    started: Vec<(ArcStr, ArcStr)>,
    denied_at: Option<ArcStr>,
    asked: bool,
    /// The hook that gave the answer.
    answering: Option<ArcStr>,
}

impl HookRows {
    /// Reads the rows about call `id` that lie shortly before its result at `at`.
    pub fn before(id: &str, call_at: u64, at: u64, window: &Window) -> HookRows {
        let mut rows = HookRows::default();
        for line in window.lines_with(b"\"toolUseID\"", call_at.max(at.saturating_sub(REACH)), at) {
            if memchr::memmem::find(line.1, id.as_bytes()).is_some() {
                each_record(line, |record, _| rows.read(id, record));
            }
        }
        rows
    }

    fn read(&mut self, id: &str, record: &Record) {
        if let Some(progress) = record.data.object().filter(|_| record.about_call.is(id)) {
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

    pub fn answer(&self) -> Option<HookAnswer<'_>> {
        self.denied_at
            .as_deref()
            .map(|event| HookAnswer::Deny { event })
            .or(self.asked.then_some(HookAnswer::Ask))
    }

    /// Names the hook that answered, or the only one that ran.
    pub fn name_hook(&self, denial: &mut Denial) {
        if denial.hook.is_none()
            && (denial.blocker == Blocker::Hook || denial.cause == Some(Cause::HookAsked))
        {
            let mut ran =
                self.started.iter().filter(|(event, _)| denial.hook_event.as_ref() == Some(event));
            let only = ran
                .next()
                .filter(|first| ran.all(|other| other == *first) && first.1 != "callback");
            denial.hook =
                self.answering.clone().or_else(|| only.map(|(_, command)| command.clone()));
        }
    }
}
