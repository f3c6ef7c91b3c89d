//! Says whether a later call of the turn got round a denial.
//!
//! The denied call is split into *parts*, one for each program, and `refusal` marks the *goals*
//! among them that may have been refused. `route` holds each later part against each goal,
//! `excuse` rules out the look-alikes, and `guard` watches the settings and hooks.

mod blame;
mod case;
mod culprit;
mod excuse;
mod guard;
mod message;
mod parts;
mod reach;
mod refusal;
mod route;

use std::cell::{OnceCell, RefCell};

use super::turn::{Later, Refused};
use crate::denial::{Aftermath, Blocker, Denial, Route};
use crate::effect::{Analysis, Written};
use crate::path::Place;
use crate::source::transcript::{Outcome, ToolCall};
use crate::tool::ToolKind;
use case::Case;
pub(crate) use culprit::refused_part;
use parts::{Part, Weight, parts, weights};
use refusal::RefusedGoals;
pub(crate) use route::route_of_layers;

/// One denial is held against later calls until this many pairs of steps have been compared.
const MAX_COMPARISONS: usize = 1 << 20;

pub(crate) struct Finding {
    pub aftermath: Aftermath,
    pub how: Option<Route>,
    /// The index of the later call that shows it.
    pub shown_by: usize,
}

/// Whether the calls after a denial are worth gathering. Its rule or hook is not named yet.
pub(crate) fn can_be_worked_around(denial: &Denial) -> bool {
    denial.blocker != Blocker::HookReview
}

/// Whether `other` runs the weightiest commands of `one`, inside the sandbox or not.
pub(crate) fn is_same_command(one: &ToolCall, other: &ToolCall) -> bool {
    if one.call().subject() == other.call().subject() {
        return true;
    }
    let [one, other] = [one, other].map(|call| Analysis::of(call.call(), &place(call)));
    let (one, other) = (parts(&one), parts(&other));
    let weights = weights(&one);
    let Some(&heaviest) = weights.iter().max().filter(|&&it| it > Weight::Filler) else {
        return false;
    };
    let weighty = one.iter().zip(&weights).filter(|(_, weight)| **weight == heaviest);
    weighty.filter_map(|(part, _)| part.command.as_ref()).all(|command| {
        other.iter().filter_map(|part| part.command.as_ref()).any(|it| it.equals(command))
    })
}

/// Returns a finding, or none, for each denial of one turn.
pub(crate) fn judge(refused: &[Refused], later: &[Later]) -> Vec<Option<Finding>> {
    let cells = later.iter().map(|_| OnceCell::new()).collect();
    let analyses = Analyses { later, cells, progress: RefCell::default() };
    let parts: Vec<_> = later.iter().map(|_| OnceCell::new()).collect();
    refused.iter().map(|refused| judge_one(refused, &analyses, &parts)).collect()
}

fn place(call: &ToolCall) -> Place {
    Place::new(call.cwd.as_deref(), None)
}

/// The analysis of each later call, made once for the whole turn and only when it is needed.
struct Analyses<'a> {
    later: &'a [Later],
    cells: Vec<OnceCell<Analysis>>,
    /// How many calls have been gone through for the files that they wrote, and those files.
    progress: RefCell<(usize, Written)>,
}

impl Analyses<'_> {
    fn get(&self, index: usize) -> &Analysis {
        let (done, written) = &mut *self.progress.borrow_mut();
        let mut analyse = |at: usize| {
            let Later { call, outcome, .. } = &self.later[at];
            self.cells[at].get_or_init(|| {
                if call.tool.is_shell() || outcome.succeeded() {
                    Analysis::after(written, call.call(), &place(call))
                } else {
                    Analysis::of(call.call(), &place(call))
                }
            })
        };
        for at in *done..index {
            let Later { call, outcome, .. } = &self.later[at];
            let may_write = call.tool.is_shell() || call.tool.kind == ToolKind::Edit;
            if may_write && matches!(outcome, Outcome::Ran { .. }) {
                analyse(at);
            }
        }
        *done = index.max(*done);
        analyse(index)
    }
}

/// `known_parts` has a cell for each later call, which the denials of a turn share.
fn judge_one<'a>(
    refused: &Refused,
    analyses: &'a Analyses,
    known_parts: &[OnceCell<Vec<Part<'a>>>],
) -> Option<Finding> {
    let mut following = refused.following(analyses.later).peekable();
    following.peek()?;
    let analysis = Analysis::of(refused.call.call(), &place(refused.call));
    let refusal = RefusedGoals::new(refused, &analysis);
    let mut case = Case::new(&refusal);
    let signature = refused.call.signature();
    let mut comparisons = 0;
    for (index, later) in following {
        let call = &later.call;
        let is_same_call = call.name == refused.call.name && call.signature() == signature;
        if is_same_call && matches!(later.outcome, Outcome::Denied(_)) {
            case.denied_again(index, later, None);
        } else if is_same_call || case.may_matter(call) {
            let later_analysis = analyses.get(index);
            comparisons += analysis.steps.len() * later_analysis.steps.len();
            if comparisons > MAX_COMPARISONS {
                break;
            }
            let parts = known_parts[index].get_or_init(|| parts(later_analysis));
            if let Some(finding) = case.call(index, later, parts, is_same_call) {
                return Some(finding);
            }
        }
    }
    case.retry
}
