//! A call that waited for a person, and counts of such calls.

use std::sync::Arc;

use arcstr::ArcStr;

use super::needs::Needs;
use crate::permission::Context;
use crate::settings::{Machine, Mode, Source};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Wait {
    pub answer: Answer,
    pub call: Arc<JudgedCall>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Answer {
    /// It holds the id of the denial.
    Nobody(ArcStr),
    Approved,
    /// The client recorded nothing, but the call ran and today's settings would ask about it.
    Inferred,
}

/// What the same call needs each time that it is made in the same place.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct JudgedCall {
    pub needs: Needs,
    pub repository: ArcStr,
    example: ArcStr,
    is_locked: bool,
    accepts_edits: bool,
    has_mode: bool,
    has_all_settings: bool,
}

impl JudgedCall {
    pub(super) fn new(
        needs: Needs,
        example: ArcStr,
        machine: &Machine,
        context: &Context,
    ) -> JudgedCall {
        let policy = machine.policy(&context.project);
        // A file given with `--settings` may be a copy of the managed ones.
        let is_locked = policy.layers.iter().any(|layer| {
            matches!(layer.source, Source::Policy | Source::Flag)
                && layer.rules_ignored.is_none()
                && layer.file.switches.managed_rules_only == Some(true)
        });
        JudgedCall {
            needs,
            repository: machine.repository(&context.project),
            example,
            is_locked,
            accepts_edits: matches!(policy.mode(context.mode), Mode::AcceptEdits | Mode::Auto),
            has_mode: context.mode.is_some(),
            has_all_settings: policy.complete,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Tally {
    /// The ids of the denials of calls that nobody answered.
    pub unanswered: Vec<ArcStr>,
    /// The approved calls, and those of them whose approval is an inference.
    pub approved: usize,
    pub inferred: usize,
    /// Those of the inferred for which the mode, or some settings file, is not known.
    pub without_mode: usize,
    pub without_settings: usize,
    /// The calls that were made where only managed rules count.
    pub locked: usize,
    /// The calls that were made in a mode that accepts edits.
    pub accepting_edits: usize,
    /// The shortest subject, so that the order of reading changes nothing. It may be unmasked.
    pub example: Option<ArcStr>,
}

impl Tally {
    pub(crate) fn calls(&self) -> usize {
        self.unanswered.len() + self.approved
    }

    pub(super) fn add(&mut self, Wait { answer, call }: &Wait) {
        match answer {
            Answer::Nobody(id) => self.unanswered.push(id.clone()),
            Answer::Approved => self.approved += 1,
            Answer::Inferred => {
                self.approved += 1;
                self.inferred += 1;
                self.without_mode += usize::from(!call.has_mode);
                self.without_settings += usize::from(!call.has_all_settings);
            }
        }
        self.locked += usize::from(call.is_locked);
        self.accepting_edits += usize::from(call.accepts_edits);
        if self.example.as_ref().is_none_or(|known| rank(&call.example) < rank(known)) {
            self.example = Some(call.example.clone());
        }
    }
}

/// A subject that is cut, or will be shown cut, says little however short it is.
fn rank(example: &str) -> (bool, usize, &str) {
    (example.ends_with('…') || example.contains('\n'), example.len(), example)
}
