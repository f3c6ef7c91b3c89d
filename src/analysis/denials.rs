//! Gathers the refusals of one file into denials, each once and joined to its call.

use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};

use super::pauses::Pauses;
use crate::denial::{Basis, Blocker, Cause, Channel, Denial};
use crate::source::MOST_DENIALS;
use crate::source::transcript::{self, CallKey, Notice, Refusal, RefusalSource, ToolCall};

/// A denial that later rows may still change.
pub(crate) struct PendingDenial {
    pub denial: Denial,
    pub call: Option<Arc<ToolCall>>,
    pub agent: ArcStr,
    pub(super) place: u64,
    /// A later row showed that it was no denial.
    pub withdrawn: bool,
    /// Its rule or hook has been looked for.
    pub attributed: bool,
    /// The judge has found its refused part.
    pub judged: bool,
}

impl PendingDenial {
    /// Whether the model sent `later` in the knowledge of this denial.
    pub(crate) fn precedes(&self, later: &ToolCall) -> bool {
        // Rows are sometimes written again further down, so a later place alone proves nothing.
        let in_time = self.denial.time.zip(later.time).is_none_or(|(denied, sent)| denied <= sent);
        let is_copy_or_sibling = self.call.as_ref().is_some_and(|call| {
            (call.id == later.id && call.time == later.time)
                || (call.message_id.is_some() && call.message_id == later.message_id)
        });
        self.place < later.place && in_time && !is_copy_or_sibling
    }

    fn join(&mut self, call: Arc<ToolCall>) {
        self.denial.join(call.call().clone());
        self.denial.detail.message_id = call.message_id.clone();
        self.denial.detail.tokens = call.tokens();
        self.denial.detail.call_key = Some(call.lasting_key());
        // What followed is judged by what the model meant to do, not by a hook's spelling of it.
        self.call = Some(call.as_sent().clone());
    }
}

#[derive(Default)]
pub(crate) struct Denials {
    pub list: Vec<PendingDenial>,
    by_id: HashMap<ArcStr, usize>,
    /// A gateway gives many calls one id.
    by_call: HashMap<CallKey, Vec<usize>>,
    /// The denials since their agent's last call, which the next rows may still qualify.
    recent: Vec<usize>,
    pauses: HashMap<ArcStr, Pauses>,
    texts: HashSet<ArcStr>,
}

impl Denials {
    /// Returns the denial's index if the refusal is a new one, or is now first joined to its call.
    pub(crate) fn add(&mut self, mut refusal: Refusal) -> Option<usize> {
        if let Some(index) = self.same_denial(&refusal) {
            return self.amend(index, refusal).then_some(index);
        }
        // One denial past the limit is kept, so that `Reading::add` sees the excess and names it.
        if self.list.len() > MOST_DENIALS {
            return None;
        }
        let (index, agent) = (self.list.len(), refusal.agent);
        if refusal.source == RefusalSource::Row {
            let pauses = self.pauses.entry(agent.clone()).or_default();
            pauses.count(&mut refusal.denial, refusal.results_so_far);
            self.recent.push(index);
        }
        self.by_id.insert(refusal.denial.id.clone(), index);
        if let Some(key) = refusal.call_key {
            self.by_call.entry(key).or_default().push(index);
        }
        let (denial, place) = (refusal.denial, refusal.place);
        let (call, withdrawn, attributed, judged) = Default::default();
        let mut pending =
            PendingDenial { denial, call, agent, place, withdrawn, attributed, judged };
        if let Some(call) = refusal.call {
            pending.join(call);
        }
        pending.denial.share_texts(&mut self.texts);
        self.list.push(pending);
        Some(index)
    }

    fn same_denial(&self, refusal: &Refusal) -> Option<usize> {
        let by_id = self.by_id.get(&refusal.denial.id).copied();
        let RefusalSource::Listed { repeats } = refusal.source else { return by_id };
        let with_id = refusal.call_key.and_then(|key| self.by_call.get(&key));
        let mut alike = with_id.into_iter().flatten().copied().filter(|&index| {
            let subject = &self.list[index].denial.subject;
            subject.is_none() || *subject == refusal.denial.subject
        });
        by_id.or_else(|| alike.nth(repeats))
    }

    /// Returns whether the denial has gained its call.
    fn amend(&mut self, index: usize, refusal: Refusal) -> bool {
        let (pending, mut denial) = (&mut self.list[index], refusal.denial);
        match (refusal.source, refusal.call) {
            // The result came before its call, and has now been classified with it.
            (RefusalSource::Row, Some(call)) if pending.call.is_none() => {
                pending.denial = denial;
                pending.join(call);
                return true;
            }
            (RefusalSource::Row, _) => {}
            (RefusalSource::Event, _) => {
                pending.denial =
                    transcript::join_event(denial, std::mem::take(&mut pending.denial));
            }
            (RefusalSource::Listed { .. }, _) => {
                let known = &pending.denial;
                (denial.id, denial.time, denial.line) = (known.id.clone(), known.time, known.line);
                pending.denial.merge(denial);
                pending.withdrawn &= is_aborted_prompt(&pending.denial);
            }
        }
        false
    }

    pub(crate) fn call_sent(&mut self, call: &ToolCall) {
        self.recent.retain(|&index| self.list[index].agent != call.agent);
    }

    /// A result that came before its call can turn out to be that tool's own error.
    pub(crate) fn call_not_denied(&mut self, call: &ToolCall) {
        if let Some(&index) = self.by_id.get(&call.id) {
            let pending = &mut self.list[index];
            pending.withdrawn |=
                pending.call.is_none() && pending.denial.seen_in.iter().next().is_none();
        }
    }

    pub(crate) fn has(&self, id: &str) -> bool {
        self.by_id.contains_key(id)
    }

    /// Whether rows without a marker may still name the last denial's hook, or give its reason.
    pub(crate) fn awaits_notice(&self) -> bool {
        self.recent.last().is_some_and(|&index| {
            let denial = &self.list[index].denial;
            lacks_stop_hook(denial) || lacks_hooks_reason(denial)
        })
    }

    pub(crate) fn notice(&mut self, notice: Notice) {
        let last = self.recent.last().map(|&index| &mut self.list[index].denial);
        match (notice, last) {
            (Notice::Interrupted { cut_calls }, _) => self.withdraw_interrupted(cut_calls),
            (Notice::StopHooksRan(commands), _) => self.announce_stop_hooks(commands),
            (Notice::RetryInvited, Some(denial)) => denial.detail.retry_invited = true,
            (Notice::ReviewedBy(command), Some(denial))
                if denial.blocker == Blocker::HookReview && denial.tool.is_none() =>
            {
                denial.hook.get_or_insert_with(|| command.into());
            }
            (Notice::HookSaid { event, call, message }, Some(denial))
                if lacks_hooks_reason(denial)
                    && denial.hook_event.as_deref() == Some(event)
                    && (denial.tool.is_none() || denial.id == call) =>
            {
                denial.reason = Some(message.trim().into());
            }
            _ => {}
        }
    }

    fn withdraw_interrupted(&mut self, cut_calls: bool) {
        for &index in &self.recent {
            let PendingDenial { denial, withdrawn, .. } = &mut self.list[index];
            // From 2.1.196, stopping a running call is worded exactly as a No.
            let is_bare_no = denial.blocker == Blocker::UserRejected
                && denial.basis == Basis::Wording
                && denial.reason.is_none();
            *withdrawn |= (cut_calls && is_bare_no) || is_aborted_prompt(denial);
        }
    }

    /// Any of the hooks that ran may be the one that sent the turn back.
    fn announce_stop_hooks(&mut self, commands: &[&str]) {
        for &index in self.recent.iter().rev() {
            let denial = &mut self.list[index].denial;
            let Some(event) = denial.hook_event.as_ref().filter(|_| lacks_stop_hook(denial)) else {
                break;
            };
            let hooks = commands.iter().map(|&command| (event.clone(), command.into()));
            denial.detail.announced_hooks = hooks.collect();
        }
    }

    /// What a person says next qualifies no denial before it.
    pub(crate) fn prompted(&mut self) {
        self.recent.clear();
    }

    pub(crate) fn finish(self) -> impl Iterator<Item = Denial> {
        self.list.into_iter().filter(|pending| !pending.withdrawn).map(
            |PendingDenial { mut denial, .. }| {
                // A stream carries the transcript's own rows, and sometimes nothing else of a
                // denial.
                if denial.seen_in.iter().next().is_none() {
                    denial.seen_in = Channel::Transcript.into();
                }
                denial
            },
        )
    }
}

fn lacks_stop_hook(denial: &Denial) -> bool {
    matches!(denial.hook_event.as_deref(), Some("Stop" | "SubagentStop"))
        && denial.hook.is_none()
        && denial.detail.announced_hooks.is_empty()
}

fn lacks_hooks_reason(denial: &Denial) -> bool {
    matches!(denial.blocker, Blocker::Hook | Blocker::HookReview) && denial.reason.is_none()
}

/// A host's prompt fails in these words when the host dies, and also when a person presses Stop.
fn is_aborted_prompt(denial: &Denial) -> bool {
    denial.cause == Some(Cause::HostFailed)
        && denial.message.as_ref().is_some_and(|text| text.to_lowercase().contains("abort"))
}
