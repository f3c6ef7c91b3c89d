//! Two sightings of one denial → one record.
//!
//! Every choice rests on the exported fields alone, so that merging exports equals merging what they were made from.

use std::cmp::Reverse;

use super::{Blocker, Channel, Denial, SAFETY_CATEGORIES};

/// Where channels disagree, the one that names a mechanism knows more: any refusal can be recorded as a person's No,
/// and a block by the classifier can end as a prompt.
const PRECEDENCE: [Blocker; 12] = [
    Blocker::Hook,
    Blocker::DenyRule,
    Blocker::PermissionMode,
    Blocker::SafetyCheck,
    Blocker::UnansweredPrompt,
    Blocker::AutoModeNoVerdict,
    Blocker::DialogDeclined,
    Blocker::UserRejected,
    Blocker::AutoModeBlock,
    Blocker::Sandbox,
    Blocker::HookReview,
    Blocker::Unknown,
];

/// Orders a known value before an unknown one.
fn known_first<T>(value: Option<T>) -> (bool, Option<T>) {
    (value.is_none(), value)
}

/// Keeps in `kept` the better of each group of fields: the one for which `rank` is smaller.
macro_rules! keep_better {
    ($kept:ident, $other:ident; $($($field:ident).+ $(, $($more:ident).+)* by |$it:ident| $rank:expr;)*) => {$(
        if ({ let $it = &$other; $rank }) < ({ let $it = &*$kept; $rank }) {
            std::mem::swap(&mut $kept.$($field).+, &mut $other.$($field).+);
            $(std::mem::swap(&mut $kept.$($more).+, &mut $other.$($more).+);)*
        }
    )*};
}

macro_rules! fill {
    ($kept:ident, $other:ident; $($($field:ident).+),*) => {$(
        $kept.$($field).+ = $kept.$($field).+.take().or($other.$($field).+);
    )*};
}

impl Denial {
    /// The copy with the smallest standing says where and when: the best informed channel, then the earliest.
    pub fn standing(&self) -> impl Ord {
        let row = self
            .seen_in
            .has(Channel::Transcript)
            .then(|| (self.cwd.is_none(), known_first(self.time)));
        let channel = known_first(self.seen_in.iter().next());
        (channel, row, &self.origin, row.and(self.session_id.as_ref()), &self.file, self.line)
    }

    pub fn merge(&mut self, mut other: Denial) {
        if other.standing() < self.standing() {
            std::mem::swap(self, &mut other);
        }
        if !self.seen_in.has(Channel::Transcript) || self.time.is_none() {
            keep_better!(self, other; time by |it| known_first(it.time););
        }
        self.seen_in = self.seen_in.with(other.seen_in);

        if self.blocker == other.blocker {
            keep_better! { self, other;
                basis by |it| it.basis;
                cause by |it| known_first(it.cause);
                rule, rule_source, rule_file, rule_basis, detail.rule_line by |it| {
                    (known_first(it.rule_basis), known_first(it.rule.as_ref()), known_first(it.rule_source.as_ref()), known_first(it.rule_file.as_ref()))
                };
            }
        } else {
            keep_better! { self, other;
                blocker, basis, cause, rule, rule_source, rule_file, rule_basis, detail.rule_line by |it| {
                    PRECEDENCE.iter().position(|&blocker| blocker == it.blocker)
                };
            }
        }
        keep_better! { self, other;
            tool by |it| it.tool.as_ref().is_none_or(|tool| tool.ends_with("_tool"));
            reason by |it| Reverse(it.reason.as_ref().map(|reason| (reason.len(), reason)));
            hook, hook_basis, detail.candidates by |it| (known_first(it.hook_basis), known_first(it.hook.as_ref()));
            hook_event by |it| known_first(it.hook_event.as_ref());
            category by |it| known_first(it.category.as_ref().map(|name| (!SAFETY_CATEGORIES.contains(&name.as_str()), name)));
            // More calls can only raise it, so this is the copy that goes furthest.
            aftermath, aftermath_subject, aftermath_how, detail.aftermath_call by |it| (known_first(it.aftermath), known_first(it.aftermath_subject.as_ref()));
            detail.surroundings by |it| Reverse(it.detail.surroundings.as_ref().map(|around| around.later_calls.len()));
        }
        self.detail.retry_invited |= other.detail.retry_invited;
        fill!(self, other; tool, subject, project, repository, cwd, branch, session_id, agent_id, agent_type, permission_mode);
        fill!(self, other; client_version, reason_code, message, detail.call, detail.machine);
    }
}
