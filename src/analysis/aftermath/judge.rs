//! Holds each denial of a turn against the calls that follow it. Those are analysed once for the
//! whole turn, and only when a denial needs them.

use std::cell::{OnceCell, RefCell};

use super::case::{Case, Judgement};
use super::later::Later;
use super::suspects::Suspects;
use crate::analysis::goal::DenialRule;
use crate::denial::Denial;
use crate::effect::{Analysis, Part, Weight, Written, weights};
use crate::path::Place;
use crate::settings::Machine;
use crate::source::transcript::{Outcome, ToolCall};
use crate::tool::ToolKind;

/// One denial is held against later calls until this many pairs of steps have been compared.
const MAX_COMPARISONS: usize = 1 << 20;

/// Whether `other` runs the weightiest commands of `one`, inside the sandbox or not.
pub(crate) fn is_same_command(one: &ToolCall, other: &ToolCall) -> bool {
    if one.call().subject() == other.call().subject() {
        return true;
    }
    let [one, other] = [one, other].map(|call| Analysis::of(call.call(), &place(call)));
    let (one, other) = (one.parts(), other.parts());
    let weights = weights(&one);
    let Some(&heaviest) = weights.iter().max().filter(|&&weight| weight > Weight::Filler) else {
        return false;
    };
    let weighty = one.iter().zip(&weights).filter(|(_, weight)| **weight == heaviest);
    weighty.filter_map(|(part, _)| part.command.as_ref()).all(|command| {
        other.iter().filter_map(|part| part.command.as_ref()).any(|ran| ran.equals(command))
    })
}

fn place(call: &ToolCall) -> Place {
    Place::new(call.cwd.as_deref(), None)
}

pub(super) struct Analyses<'a> {
    later: &'a [Later],
    cells: Vec<OnceCell<Analysis>>,
    /// How many calls have been gone through for the files that they wrote, and those files.
    progress: RefCell<(usize, Written)>,
}

impl<'a> Analyses<'a> {
    pub(super) fn new(later: &'a [Later]) -> Analyses<'a> {
        let cells = later.iter().map(|_| OnceCell::new()).collect();
        Analyses { later, cells, progress: RefCell::default() }
    }

    fn get(&self, index: usize) -> &Analysis {
        let (done, written) = &mut *self.progress.borrow_mut();
        for at in *done..index {
            let Later { call, outcome, .. } = &self.later[at];
            let may_write = call.tool.is_shell() || call.tool.kind == ToolKind::Edit;
            if may_write && matches!(outcome, Outcome::Ran { .. }) {
                self.analyse(at, written);
            }
        }
        *done = index.max(*done);
        self.analyse(index, written)
    }

    fn analyse(&self, index: usize, written: &mut Written) -> &Analysis {
        let Later { call, outcome, .. } = &self.later[index];
        self.cells[index].get_or_init(|| {
            if call.tool.is_shell() && matches!(outcome, Outcome::Denied(_)) {
                // It leaves nothing behind for the calls after it.
                Analysis::after(&mut written.clone(), call.call(), &place(call))
            } else if call.tool.is_shell() || outcome.succeeded() {
                Analysis::after(written, call.call(), &place(call))
            } else {
                Analysis::of(call.call(), &place(call))
            }
        })
    }
}

/// It judges the denials of one turn, which share the analyses and parts of its calls.
pub(super) struct Judge<'a> {
    machine: &'a Machine,
    analyses: &'a Analyses<'a>,
    parts: Vec<OnceCell<Vec<Part<'a>>>>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(analyses: &'a Analyses<'a>, machine: &'a Machine) -> Judge<'a> {
        Judge { machine, analyses, parts: analyses.later.iter().map(|_| OnceCell::new()).collect() }
    }

    /// `following` has the indices of the calls that were sent in the knowledge of the denial.
    pub(super) fn judge(&self, denial: &Denial, call: &ToolCall, following: &[usize]) -> Judgement {
        let analysis = Analysis::of(call.call(), &place(call));
        let rule = DenialRule::of(denial, self.machine);
        let suspects =
            Suspects::new(denial, call.call(), &analysis, rule.as_ref().map(DenialRule::held));
        let mut case = Case::new(&suspects, call);
        let mut comparisons = 0;
        for &index in following {
            let later = &self.analyses.later[index];
            let is_same =
                later.call.name == call.name && later.call.signature() == call.signature();
            if is_same && matches!(later.outcome, Outcome::Denied(_)) {
                case.denied_again(later, None);
            } else if is_same || case.may_matter(&later.call) {
                let later_analysis = self.analyses.get(index);
                comparisons += analysis.steps.len() * later_analysis.steps.len();
                if comparisons > MAX_COMPARISONS {
                    break;
                }
                let parts = self.parts[index].get_or_init(|| later_analysis.parts());
                if case.take(later, parts, is_same) {
                    break;
                }
            }
        }
        case.judgement
    }
}
