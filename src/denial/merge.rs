//! Two sightings of one denial → one record.
//!
//! Every choice rests on the exported fields alone, so that merging exports equals merging what
//! they were made from. The exception is an export that meets a first-hand sighting: it only fills
//! the gaps, since anybody can write one.
//!
//! For example, a transcript says that a person refused a call, and a stream says that a hook did.
//! The record takes its time and place from the transcript, which has the better *standing*, and
//! its blocker from the stream, by `PRECEDENCE`. The order in which they are met does not matter.

use std::cmp::Reverse;
use std::mem::swap;

use arcstr::ArcStr;

use super::{Aftermath, Blocker, Channel, Denial, MASK, SAFETY_CATEGORIES};

/// Where channels disagree, the one that names a mechanism knows more: any refusal can be recorded
/// as a person's No, and a block by the classifier can end as a prompt.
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

/// What telemetry writes in place of a tool's name.
const TOOL_PLACEHOLDERS: [&str; 4] = ["mcp_tool", "skill_tool", "dynamic_tool", "other_tool"];

/// Orders a known value before an unknown one.
fn known_first<T>(value: Option<T>) -> (bool, Option<T>) {
    (value.is_none(), value)
}

fn fill<T>(gap: &mut Option<T>, value: Option<T>) {
    if gap.is_none() {
        *gap = value;
    }
}

fn may_be_masked_from(masked: &str, text: &str) -> bool {
    masked.split_once(MASK).is_some_and(|(start, _)| text.starts_with(start))
}

// Of two sightings, the one with the smaller rank gives that group of fields.

fn blocker_rank(denial: &Denial) -> impl Ord {
    PRECEDENCE.iter().position(|&blocker| blocker == denial.blocker)
}

fn rule_rank(denial: &Denial) -> impl Ord {
    let texts = [&denial.rule, &denial.rule_source, &denial.rule_file];
    (known_first(denial.rule_basis), texts.map(|text| known_first(text.as_ref())))
}

fn hook_rank(denial: &Denial) -> impl Ord {
    (known_first(denial.hook_basis), known_first(denial.hook.as_ref()))
}

/// Channels cut a reason at different lengths, so the longest is the best. But one with fewer masks
/// may hold a secret that only the other's call gave away.
fn reason_rank(denial: &Denial) -> impl Ord {
    let reason = denial.reason.as_ref();
    Reverse(reason.map(|reason| (reason.matches(MASK).count(), reason.len(), reason)))
}

fn category_rank(denial: &Denial) -> impl Ord {
    let category = denial.category.as_deref();
    known_first(category.map(|name| (!SAFETY_CATEGORIES.contains(&name), name)))
}

/// More calls can only raise an aftermath, so the best is from the copy that goes furthest.
fn aftermath_rank(denial: &Denial) -> impl Ord {
    let subject = known_first(denial.aftermath_subject.as_ref());
    (known_first(denial.aftermath), known_first(denial.aftermath_how), subject)
}

/// Those that hold the call that shows the aftermath come first.
fn surroundings_rank(denial: &Denial, shown_by: Option<&ArcStr>) -> impl Ord + use<> {
    Reverse(denial.detail.surroundings.as_ref().map(|around| {
        (shown_by.is_some_and(|id| around.later_call(id).is_some()), around.later_calls.len())
    }))
}

impl Denial {
    /// The copy with the smallest standing says where and when: the best informed channel, then
    /// the earliest.
    pub(crate) fn standing(&self) -> impl Ord {
        let (row, session) = if self.seen_in.has(Channel::Transcript) {
            (Some((self.cwd.is_none(), known_first(self.time))), self.session_id.as_ref())
        } else {
            (None, None)
        };
        (known_first(self.seen_in.best()), row, &self.origin, session, &self.file, self.line)
    }

    pub(crate) fn merge(&mut self, mut other: Denial) {
        if self.detail.is_first_hand == other.detail.is_first_hand {
            if other.standing() < self.standing() {
                swap(self, &mut other);
            }
            self.take_better_fields(&mut other);
        } else {
            if other.detail.is_first_hand {
                swap(self, &mut other);
            }
            self.fill_from_export(&mut other);
        }
        self.seen_in = self.seen_in.with(other.seen_in);
        self.fill_facts(other);
    }

    fn take_better_fields(&mut self, other: &mut Denial) {
        let has_time_of_row = self.seen_in.has(Channel::Transcript) && self.time.is_some();
        if !has_time_of_row && known_first(other.time) < known_first(self.time) {
            self.time = other.time;
        }
        if self.blocker == other.blocker {
            self.basis = self.basis.min(other.basis);
            self.cause = self.cause.into_iter().chain(other.cause).min();
            if rule_rank(other) < rule_rank(self) {
                self.take_rule(other);
            }
        } else if blocker_rank(other) < blocker_rank(self) {
            self.take_verdict(other);
        }
        if !self.names_tool() && other.names_tool() {
            self.tool = other.tool.take();
        }
        if reason_rank(other) < reason_rank(self) {
            self.reason = other.reason.take();
        }
        if hook_rank(other) < hook_rank(self) {
            self.take_hook(other);
        }
        self.hook_event = self.hook_event.take().into_iter().chain(other.hook_event.take()).min();
        if category_rank(other) < category_rank(self) {
            self.category = other.category.take();
        }
        if aftermath_rank(other) < aftermath_rank(self) {
            self.take_aftermath(other);
        }
        let shown_by = self.detail.aftermath_call.as_ref();
        if surroundings_rank(other, shown_by) < surroundings_rank(self, shown_by) {
            self.detail.surroundings = other.detail.surroundings.take();
        }
    }

    /// Takes from an export what this first-hand sighting leaves open.
    fn fill_from_export(&mut self, export: &mut Denial) {
        if self.blocker_is_open_to(export) {
            self.take_verdict(export);
        }
        if self.blocker == export.blocker {
            fill(&mut self.cause, export.cause);
            if self.rule.is_none() && export.rule.is_some() {
                self.take_rule(export);
            }
            // Candidates mean that the settings at hand leave the hook in doubt.
            if self.hook.is_none() && export.hook.is_some() && self.detail.candidates.is_empty() {
                self.take_hook(export);
            }
            fill(&mut self.hook_event, export.hook_event.take());
            fill(&mut self.reason, export.reason.take());
            fill(&mut self.category, export.category.take());
        }
        // The export may come from a longer copy of the transcript. A workaround without a route
        // comes from an older analysis instead, which the first-hand one corrects.
        let went_further = self.aftermath != Some(Aftermath::Workaround)
            && export.aftermath == Some(Aftermath::Workaround)
            && export.aftermath_how.is_some()
            && (self.time, &self.subject) == (export.time, &export.subject);
        if self.aftermath.is_none() || went_further {
            self.take_aftermath(export);
        }
        fill(&mut self.time, export.time);
        fill(&mut self.origin, export.origin.take());
    }

    /// Whether this sighting's blocker is too weak to stand against the other's, however doubtful
    /// that is. Telemetry writes `user_reject` for a personal deny rule as well as for a person.
    pub(super) fn blocker_is_open_to(&self, other: &Denial) -> bool {
        match (self.blocker, other.blocker) {
            (_, Blocker::Unknown) => false,
            // Those would take a real denial out of the count.
            (Blocker::Unknown, _) => other.counts() || other.detail.is_first_hand,
            (Blocker::UserRejected, Blocker::DenyRule) => self.seen_in.are_all_telemetry(),
            _ => false,
        }
    }

    /// Fills the fields on which sightings that have them agree.
    fn fill_facts(&mut self, other: Denial) {
        fill(&mut self.detail.call_key, other.detail.call_key);
        fill(&mut self.tool, other.tool);
        fill(&mut self.subject, other.subject);
        fill(&mut self.refused_part, other.refused_part);
        fill(&mut self.project, other.project);
        fill(&mut self.repository, other.repository);
        fill(&mut self.cwd, other.cwd);
        fill(&mut self.branch, other.branch);
        fill(&mut self.session_id, other.session_id);
        fill(&mut self.agent_id, other.agent_id);
        fill(&mut self.agent_type, other.agent_type);
        fill(&mut self.permission_mode, other.permission_mode);
        fill(&mut self.client_version, other.client_version);
        fill(&mut self.reason_code, other.reason_code);
        fill(&mut self.message, other.message);
        fill(&mut self.detail.call, other.detail.call);
        fill(&mut self.detail.machine, other.detail.machine);
        self.detail.retry_invited |= other.detail.retry_invited;
    }

    /// Versions mask differently, so only the text before the first mask is compared.
    pub(super) fn may_have_subject_of(&self, other: &Denial) -> bool {
        let (Some(one), Some(other)) = (&self.subject, &other.subject) else { return true };
        one == other || may_be_masked_from(one, other) || may_be_masked_from(other, one)
    }

    fn names_tool(&self) -> bool {
        self.tool.as_deref().is_some_and(|tool| !TOOL_PLACEHOLDERS.contains(&tool))
    }

    /// Takes the blocker, with its basis, cause and rule.
    pub(crate) fn take_verdict(&mut self, other: &Denial) {
        (self.blocker, self.basis, self.cause) = (other.blocker, other.basis, other.cause);
        self.take_rule(other);
    }

    pub(crate) fn take_rule(&mut self, other: &Denial) {
        self.rule = other.rule.clone();
        self.rule_source = other.rule_source.clone();
        self.rule_file = other.rule_file.clone();
        self.rule_basis = other.rule_basis;
        self.detail.rule_line = other.detail.rule_line;
    }

    pub(crate) fn take_hook(&mut self, other: &Denial) {
        self.hook = other.hook.clone();
        self.hook_basis = other.hook_basis;
        self.detail.candidates = other.detail.candidates.clone();
    }

    pub(crate) fn take_aftermath(&mut self, other: &Denial) {
        self.aftermath = other.aftermath;
        self.aftermath_subject = other.aftermath_subject.clone();
        self.aftermath_how = other.aftermath_how;
        self.detail.workaround_key = other.detail.workaround_key;
        self.detail.aftermath_call = other.detail.aftermath_call.clone();
        self.detail.aftermath_tool = other.detail.aftermath_tool.clone();
    }
}
