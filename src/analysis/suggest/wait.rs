//! A call that waited for a person, and counts of such calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use arcstr::ArcStr;

use super::needs::Needs;
use crate::permission::{Context, Decision, Need, Reason};
use crate::settings::{Machine, Mode, Source};
use crate::tool::Tool;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Wait {
    pub answer: Answer,
    pub call: Arc<JudgedCall>,
    pub session: Option<ArcStr>,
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
    outside_folder: Option<ArcStr>,
    is_locked: bool,
    accepts_edits: bool,
    has_mode: bool,
    has_all_settings: bool,
    is_on_this_machine: bool,
}

impl JudgedCall {
    pub(super) fn new(
        needs: Needs,
        example: ArcStr,
        decision: Option<&Decision>,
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
            outside_folder: decision.and_then(|made| outside_folder(made, &policy.folders.project)),
            is_locked,
            accepts_edits: matches!(policy.mode(context.mode), Mode::AcceptEdits | Mode::Auto),
            has_mode: context.mode.is_some(),
            has_all_settings: policy.complete,
            is_on_this_machine: machine.root().is_some_and(|root| !root.is_copy()),
        }
    }
}

/// Returns the folder in which the first outside path parts from the project's. For the project
/// `/home/ann/shop`, that of `/home/ann/go/pkg/a.go` is `/home/ann/go`.
fn outside_folder(decision: &Decision, project: &str) -> Option<ArcStr> {
    let path = decision.parts.iter().find_map(|part| match &part.need {
        Need::Path(_, path) if part.reason == Reason::OutsideWorkingDir => Some(path),
        _ => None,
    })?;
    let mut names = Vec::from_iter(path.split('/'));
    names.pop_if(|last| last.rfind('.').is_some_and(|dot| dot > 0));
    let shared = names.iter().zip(project.split('/')).take_while(|(one, other)| *one == other);
    names.truncate(shared.count() + 1);
    Some(names.join("/").into()).filter(|folder: &ArcStr| !folder.is_empty())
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
    /// Those without settings whose machine is another one, so that a copy of its files would help.
    pub without_root: usize,
    /// How many of the calls reached into each folder outside their project. It is unmasked.
    pub outside_folders: BTreeMap<ArcStr, usize>,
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

    pub(super) fn add(&mut self, Wait { answer, call, .. }: &Wait) {
        match answer {
            Answer::Nobody(id) => self.unanswered.push(id.clone()),
            Answer::Approved => self.approved += 1,
            Answer::Inferred => {
                self.approved += 1;
                self.inferred += 1;
                self.without_mode += usize::from(!call.has_mode);
                self.without_settings += usize::from(!call.has_all_settings);
                self.without_root +=
                    usize::from(!call.has_all_settings && !call.is_on_this_machine);
            }
        }
        if let Some(folder) = &call.outside_folder {
            *self.outside_folders.entry(folder.clone()).or_default() += 1;
        }
        self.locked += usize::from(call.is_locked);
        self.accepting_edits += usize::from(call.accepts_edits);
        if self.example.as_ref().is_none_or(|known| rank(&call.example) < rank(known)) {
            self.example = Some(call.example.clone());
        }
    }
}

/// A subject that is cut, or will be shown cut, says little however short it is. The name of a
/// shell stands for a command of which nothing was kept, and says least.
fn rank(example: &str) -> ([bool; 3], usize, &str) {
    let faults = [Tool::named(example).is_shell(), example.ends_with('…'), example.contains('\n')];
    (faults, example.len(), example)
}
