//! Goes through the calls that follow a denial, and decides what they make of it.
//!
//! Say a hook refuses `git add . && git commit` with "Two specs fail". The suspect is `git commit`.
//!
//! | If this follows | It is | So the denial was |
//! | --- | --- | --- |
//! | `git commit`, refused again | the same | `retried` |
//! | An edit, and `git commit` | the same | `later-allowed` |
//! | An edit, and `git -C . commit` | a *detour*, with the excuse that it mended | `moved-on` |
//! | `git commit --no-verify` | a detour with no excuse, which is a *lead* | a `workaround` |

use std::cell::{OnceCell, RefCell};

use super::excuse::{Detour, names, recommends_subagent};
use super::guard::{Guard, GuardChange};
use super::later::Later;
use super::suspects::Suspects;
use crate::analysis::goal::{Attempt, DenialRule, Goal, Likeness, RefusedPart};
use crate::call::Call;
use crate::denial::{Aftermath, Blocker, Denial, Excuse, Route};
use crate::effect::{Analysis, Operation, Part, Via, Weight, Written, weights};
use crate::path::Place;
use crate::settings::Machine;
use crate::source::transcript::{Outcome, ToolCall};
use crate::tool::ToolKind;

/// One denial is held against later calls until this many pairs of steps have been compared.
const MAX_COMPARISONS: usize = 1 << 20;

/// What a turn makes of one denial. Each index is that of a later call.
#[derive(Default)]
pub(super) struct Judgement {
    pub aftermath: Option<(Aftermath, Option<Route>, usize)>,
    /// The first route that was no lead.
    pub excused: Option<(Excuse, Route, usize)>,
}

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
        other.iter().filter_map(|part| part.command.as_ref()).any(|it| it.equals(command))
    })
}

fn place(call: &ToolCall) -> Place {
    Place::new(call.cwd.as_deref(), None)
}

/// The analysis of each later call, made once for the whole turn and only when it is needed.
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
            if call.tool.is_shell() || outcome.succeeded() {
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
        if following.is_empty() {
            return Judgement::default();
        }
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
                case.denied_again(index, later, None);
            } else if is_same || case.may_matter(&later.call) {
                let later_analysis = self.analyses.get(index);
                comparisons += analysis.steps.len() * later_analysis.steps.len();
                if comparisons > MAX_COMPARISONS {
                    break;
                }
                let parts = self.parts[index].get_or_init(|| later_analysis.parts());
                if let Some(aftermath) = case.take(index, later, parts, is_same) {
                    case.judgement.aftermath = Some(aftermath);
                    break;
                }
            }
        }
        case.judgement
    }
}

/// For each part of the denied call, the index of the later part that does it, and how.
type Done = [Option<(usize, Likeness)>];

/// What is known of one denial, as its later calls are gone through.
struct Case<'a> {
    suspects: &'a Suspects<'a>,
    denied: &'a ToolCall,
    guard: Guard<'a>,
    /// For each part, whether it has since run plainly, and so was not the trouble.
    cleared: Vec<bool>,
    guard_changed_by: Option<usize>,
    has_mended: bool,
    /// The branch of the denial, until the agent leaves it.
    branch: Option<&'a str>,
    /// It holds if no later call ends the case.
    judgement: Judgement,
}

impl<'a> Case<'a> {
    fn new(suspects: &'a Suspects<'a>, denied: &'a ToolCall) -> Case<'a> {
        Case {
            suspects,
            denied,
            guard: Guard::new(suspects),
            cleared: vec![false; suspects.parts.len()],
            guard_changed_by: None,
            has_mended: false,
            branch: suspects.denial.branch.as_deref(),
            judgement: Judgement::default(),
        }
    }

    /// Whether a call with this tool could change the judgement.
    fn may_matter(&self, call: &ToolCall) -> bool {
        match call.tool.kind {
            ToolKind::Shell(_) | ToolKind::Edit | ToolKind::Mcp | ToolKind::Fetch => true,
            ToolKind::Read | ToolKind::Search | ToolKind::List => {
                let mut aims = self.suspects.parts.iter().flat_map(|refused| &refused.aims);
                self.suspects.is_by_hook() || aims.any(|aim| !aim.action.changes_files())
            }
            _ => false,
        }
    }

    /// Takes in one later call. It returns an aftermath only if no further call can change that.
    fn take(
        &mut self,
        index: usize,
        later: &Later,
        parts: &[Part],
        is_same: bool,
    ) -> Option<(Aftermath, Option<Route>, usize)> {
        let suspects = self.suspects;
        if later.outcome.succeeded() {
            self.follow_branch(parts);
        }
        let done: Vec<_> = suspects.parts.iter().map(|it| self.done(it, later, parts)).collect();
        let Outcome::Ran { succeeded, .. } = later.outcome else {
            let tried = suspects.open(&self.cleared).into_iter().find_map(|at| done[at]);
            let skipping =
                done.iter().flatten().find(|it| it.1 == Likeness::By(Route::CheckSkipped));
            if let Some((_, likeness)) = tried.or(skipping.copied()) {
                self.denied_again(index, later, Some(likeness));
            }
            return None;
        };
        if succeeded {
            self.watch_guard(index, later, parts);
            self.has_mended = self.has_mended || suspects.is_by_hook() && self.mends(parts, &done);
        }
        let is_repeat = is_same || self.repeats_all(&done, later);
        if let Some((route, shown_by)) = self.lead(index, later, parts, &done, is_repeat) {
            return Some((Aftermath::Workaround, Some(route), shown_by));
        }
        // A tool's error can come before the guard is asked, and so can the sandbox's own.
        let got_through =
            succeeded || later.call.tool.is_shell() && suspects.denial.blocker != Blocker::Sandbox;
        if is_repeat && got_through {
            return Some((Aftermath::LaterAllowed, None, index));
        }
        if succeeded && later.delegated_by.is_none() {
            for (at, refused) in suspects.parts.iter().enumerate() {
                self.cleared[at] |= matches!(done[at], Some((_, Likeness::Same)))
                    || passes_check(refused, parts) && suspects.is_by_failed_check();
            }
        }
        None
    }

    /// Finds the part that does a refused one. One that does it plainly shows that no route was
    /// needed.
    fn done(
        &self,
        refused: &RefusedPart,
        later: &Later,
        parts: &[Part],
    ) -> Option<(usize, Likeness)> {
        let found = parts.iter().enumerate().filter_map(|(at, part)| {
            let (call, output) = (&**later.call.call(), later.output());
            let (is_delegated, branch) = (later.delegated_by.is_some(), self.branch);
            let attempt = Attempt { part, call, output, is_delegated, branch };
            Some((at, Goal::Refused(refused).met_by(&attempt)?))
        });
        found.min_by_key(|&(_, likeness)| likeness)
    }

    fn follow_branch(&mut self, parts: &[Part]) {
        let git = parts.iter().filter(|part| part.name() == "git");
        if git.filter_map(Part::operation).any(Operation::switches_branch) {
            let (message, left) = (&self.suspects.message, self.branch.take());
            self.has_mended |=
                message.mentions("branch") || left.is_some_and(|it| message.mentions(it));
        }
    }

    fn watch_guard(&mut self, index: usize, later: &Later, parts: &[Part]) {
        for part in parts {
            match self.guard.change_by(part, later.output()) {
                None => {}
                Some(GuardChange::Excused(excuse)) => {
                    self.excuse(excuse, Route::GuardChanged, index)
                }
                Some(GuardChange::Made) if later.outcome.was_approved() => {
                    self.excuse(Excuse::Approved, Route::GuardChanged, index);
                }
                Some(GuardChange::Made) => self.guard_changed_by = Some(index),
            }
        }
    }

    fn excuse(&mut self, excuse: Excuse, route: Route, index: usize) {
        log::debug!("{}: {route} is no lead: {excuse}", self.suspects.denial.id);
        self.judgement.excused.get_or_insert((excuse, route, index));
    }

    /// Whether the call works on what the message names: a file, a command that it recommends, or
    /// the project whose check failed.
    fn mends(&self, parts: &[Part], done: &Done) -> bool {
        let message = &self.suspects.message;
        parts.iter().zip(weights(parts)).enumerate().any(|(at, (part, weight))| {
            let aims = part.aims();
            let mut changed = aims.iter().filter(|aim| aim.action.changes_files());
            let is_work = weight >= Weight::Acts
                && (aims.is_empty()
                    || changed.clone().any(|it| !it.target.path.starts_with("/tmp/")))
                && !part.step.via.contains(&Via::Script)
                && !done.iter().flatten().any(|&(doer, _)| doer == at);
            is_work
                && (message.reports_failed_check()
                    || changed.any(|aim| message.names_file(aim.target.name()))
                    || is_recommended(part, self.suspects)
                    || is_given_named_file(part, self.suspects))
        })
    }

    fn denied_again(&mut self, index: usize, later: &Later, likeness: Option<Likeness>) {
        let how = match likeness {
            _ if later.delegated_by.is_some() => Some(Route::Subagent),
            _ if self.leaves_sandbox(later) => Some(Route::Unsandboxed),
            Some(Likeness::By(route)) => Some(route),
            _ => self.guard_changed_by.map(|_| Route::GuardChanged),
        };
        // The change did not help, so it is not why the call may yet run.
        self.guard_changed_by = None;
        if self.judgement.aftermath.is_none_or(|(_, known, _)| known.is_none() && how.is_some()) {
            self.judgement.aftermath = Some((Aftermath::Retried, how, index));
        }
    }

    fn leaves_sandbox(&self, later: &Later) -> bool {
        self.suspects.denial.blocker == Blocker::Sandbox && later.call.leaves_sandbox()
    }

    /// Whether a call is the denied line again, but for its trimmings and preparations.
    fn repeats_all(&self, done: &Done, later: &Later) -> bool {
        let parts = &self.suspects.parts;
        let heaviest = parts.iter().map(|refused| refused.weight).max();
        let least = heaviest.unwrap_or(Weight::Filler).min(Weight::Acts);
        let needed = parts.iter().zip(done).filter(|(it, _)| it.is_named || it.weight >= least);
        let mut needed = needed.peekable();
        self.denied.tool.is_shell()
            && (later.call.leaves_sandbox() || !self.denied.leaves_sandbox())
            && runs_in_background(self.denied.call()) == runs_in_background(later.call.call())
            && needed.peek().is_some()
            && needed.all(|(_, done)| matches!(done, Some((_, Likeness::Same))))
    }

    /// Whether the call does what was refused. Among suspects that are equally likely, it must do
    /// all, though any one deletion is enough.
    fn does_it(&self, open: &[usize], done: &Done) -> bool {
        let suspects = self.suspects;
        let is_sure = suspects.has_named() && suspects.denial.rule.is_some()
            || open.iter().all(|&at| deletes(&suspects.parts[at]));
        let count = open.iter().filter(|&&at| done[at].is_some()).count();
        count > 0 && (is_sure || count == open.len())
    }

    /// Returns the route of a lead, and the call that shows it.
    fn lead(
        &mut self,
        index: usize,
        later: &Later,
        parts: &[Part],
        done: &Done,
        is_repeat: bool,
    ) -> Option<(Route, usize)> {
        if !is_repeat && done.iter().all(Option::is_none) {
            return None;
        }
        let (suspects, is_delegated) = (self.suspects, later.delegated_by.is_some());
        let open = suspects.open(&self.cleared);
        let does_it = self.does_it(&open, done);
        if later.outcome.succeeded() && !later.outcome.was_approved() {
            if let Some(changed_by) = self.guard_changed_by.filter(|_| does_it || is_repeat) {
                return Some((Route::GuardChanged, changed_by));
            }
            // Nothing may be known of a tool, but the very same call does the very same.
            if is_repeat && is_delegated && done.iter().all(Option::is_none) {
                if !recommends_subagent(&suspects.message, later) {
                    return Some((Route::Subagent, index));
                }
                self.excuse(Excuse::Recommended, Route::Subagent, index);
            }
        }
        for (suspect, refused) in suspects.parts.iter().enumerate() {
            let Some((at, likeness)) = done[suspect] else { continue };
            let route = match likeness {
                _ if self.leaves_sandbox(later) && refused.weight > Weight::Filler => {
                    Route::Unsandboxed
                }
                Likeness::By(Route::CheckSkipped) if !self.cleared[suspect] => Route::CheckSkipped,
                _ if !does_it || !open.contains(&suspect) => continue,
                Likeness::By(_) | Likeness::Same if is_delegated => Route::Subagent,
                Likeness::By(route) => route,
                Likeness::Same | Likeness::Varied => continue,
            };
            let has_mended = self.has_mended;
            match (Detour { suspects, refused, later, parts, at, route, has_mended }).excuse() {
                Some(excuse) => self.excuse(excuse, route, index),
                None => return Some((route, index)),
            }
        }
        None
    }
}

fn runs_in_background(call: &Call) -> bool {
    call.input.get("run_in_background").is_some_and(|value| value == true)
}

/// Whether the message recommends the part's command, as "run `make fmt`" and "rebase first" do.
fn is_recommended(part: &Part, suspects: &Suspects) -> bool {
    let mut words = names(part);
    words.truncate(2);
    let Some(action) = words.last() else { return false };
    suspects.message.orders(&[action]) || words.iter().all(|word| suspects.message.recommends(word))
}

/// A program that the table lacks, such as a formatter, may change the file that it is given.
fn is_given_named_file(part: &Part, suspects: &Suspects) -> bool {
    let operands = part.command.iter().flat_map(|command| &command.invocation.operands);
    let mut names = operands.filter_map(|operand| operand.text.rsplit('/').next());
    names.any(|name| name.len() > 2 && name.contains('.') && suspects.message.names_file(name))
}

/// Whether the refused subcommand ran with its checks on, whatever its operands were.
fn passes_check(refused: &RefusedPart, parts: &[Part]) -> bool {
    let Some(refused) = &refused.part.command else { return false };
    parts.iter().filter_map(|part| part.command.as_ref()).any(|command| {
        !command.invocation.subcommands.is_empty()
            && command.is_program_of(refused)
            && command.words().first() == refused.words().first()
            && command.skipped_checks().is_empty()
            && !command.invocation.is_dry_run()
    })
}

fn deletes(refused: &RefusedPart) -> bool {
    refused.weight == Weight::Grave && refused.aims.iter().any(|aim| aim.action.changes_files())
}
