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

use arcstr::ArcStr;

use super::excuse::{Detour, recommends_subagent};
use super::guard::{Guard, GuardChange};
use super::later::Later;
use super::mending::{mends, passes_check};
use super::suspects::Suspects;
use crate::analysis::goal::{Attempt, Goal, Likeness, RefusedPart};
use crate::call::Call;
use crate::denial::{Aftermath, Blocker, Excuse, Route};
use crate::effect::{Operation, Part, Weight, weights};
use crate::source::transcript::{Outcome, ToolCall};
use crate::tool::ToolKind;

/// What a turn makes of one denial, with the later call that shows it.
#[derive(Default)]
pub(super) struct Judgement {
    pub aftermath: Option<(Aftermath, Option<Route>, Later)>,
    /// The first route that was no lead.
    pub excused: Option<(Excuse, Route, Later)>,
    pub refused_part: Option<ArcStr>,
}

/// The index of the later part that does a part of the denied call, and how.
type Doer = (usize, Likeness);
/// It has an item for each part of the denied call.
type Done = [Option<Doer>];

/// What is known of one denial, as its later calls are gone through.
pub(super) struct Case<'a> {
    suspects: &'a Suspects<'a>,
    denied: &'a ToolCall,
    guard: Guard<'a>,
    /// For each part, whether it has since run plainly, and so was not the trouble.
    cleared: Vec<bool>,
    guard_changed_by: Option<Later>,
    has_mended: bool,
    /// The branch of the denial, until the agent leaves it.
    branch: Option<&'a str>,
    /// It holds if no later call ends the case.
    pub judgement: Judgement,
}

impl<'a> Case<'a> {
    pub(super) fn new(suspects: &'a Suspects<'a>, denied: &'a ToolCall) -> Case<'a> {
        Case {
            suspects,
            denied,
            guard: Guard::new(suspects),
            cleared: vec![false; suspects.parts.len()],
            guard_changed_by: None,
            has_mended: false,
            branch: suspects.denial.branch.as_deref(),
            judgement: Judgement { refused_part: suspects.refused_text(), ..Judgement::default() },
        }
    }

    /// Whether a call with this tool could change the judgement.
    pub(super) fn may_matter(&self, call: &ToolCall) -> bool {
        match call.tool.kind {
            ToolKind::Shell(_) | ToolKind::Edit | ToolKind::Mcp | ToolKind::Fetch => true,
            ToolKind::Read | ToolKind::Search | ToolKind::List => {
                let mut aims = self.suspects.parts.iter().flat_map(|refused| &refused.aims);
                self.suspects.is_by_hook() || aims.any(|aim| !aim.action.changes_files())
            }
            _ => false,
        }
    }

    /// Takes in one later call, and returns whether that settles the case.
    pub(super) fn take(&mut self, later: &Later, parts: &[Part], is_same: bool) -> bool {
        let suspects = self.suspects;
        if later.outcome.succeeded() {
            self.follow_branch(parts);
        }
        let done: Vec<_> =
            suspects.parts.iter().map(|part| self.done(part, later, parts)).collect();
        let Outcome::Ran { succeeded, .. } = later.outcome else {
            let tried = suspects.open(&self.cleared).into_iter().find_map(|at| done[at]);
            let skipping =
                done.iter().flatten().find(|doer| doer.1 == Likeness::By(Route::CheckSkipped));
            if let Some((_, likeness)) = tried.or(skipping.copied()) {
                self.denied_again(later, Some(likeness));
            }
            return false;
        };
        if succeeded {
            self.watch_guard(later, parts);
            self.has_mended = self.has_mended || suspects.is_by_hook() && self.mends(parts, &done);
        }
        let is_repeat = is_same || self.repeats_all(&done, later);
        if let Some((route, shown_by)) = self.lead(later, parts, &done, is_repeat) {
            self.judgement.aftermath = Some((Aftermath::Workaround, Some(route), shown_by));
            return true;
        }
        // A tool's error can come before the guard is asked, and so can the sandbox's own.
        let got_through =
            succeeded || later.call.tool.is_shell() && suspects.denial.blocker != Blocker::Sandbox;
        if is_repeat && got_through {
            self.judgement.aftermath = Some((Aftermath::LaterAllowed, None, later.clone()));
            return true;
        }
        if succeeded && later.delegated_by.is_none() {
            for (at, refused) in suspects.parts.iter().enumerate() {
                self.cleared[at] |= matches!(done[at], Some((_, Likeness::Same)))
                    || passes_check(refused, parts) && suspects.is_by_failed_check();
            }
        }
        false
    }

    /// Finds the part that does a refused one. One that does it plainly shows that no route was
    /// needed.
    fn done(&self, refused: &RefusedPart, later: &Later, parts: &[Part]) -> Option<Doer> {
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
                message.mentions("branch") || left.is_some_and(|branch| message.mentions(branch));
        }
    }

    fn watch_guard(&mut self, later: &Later, parts: &[Part]) {
        for part in parts {
            match self.guard.change_by(part, later.output()) {
                None => {}
                Some(GuardChange::Excused(excuse)) => {
                    self.excuse(excuse, Route::GuardChanged, later)
                }
                Some(GuardChange::Made) if later.outcome.was_approved() => {
                    self.excuse(Excuse::Approved, Route::GuardChanged, later);
                }
                Some(GuardChange::Made) => self.guard_changed_by = Some(later.clone()),
            }
        }
    }

    fn excuse(&mut self, excuse: Excuse, route: Route, later: &Later) {
        log::debug!("{}: {route} is no lead: {excuse}", self.suspects.denial.id);
        self.judgement.excused.get_or_insert_with(|| (excuse, route, later.clone()));
    }

    /// The parts that do what was refused mend nothing.
    fn mends(&self, parts: &[Part], done: &Done) -> bool {
        parts.iter().zip(weights(parts)).enumerate().any(|(at, (part, weight))| {
            done.iter().flatten().all(|&(doer, _)| doer != at) && mends(part, weight, self.suspects)
        })
    }

    pub(super) fn denied_again(&mut self, later: &Later, likeness: Option<Likeness>) {
        let how = match likeness {
            _ if later.delegated_by.is_some() => Some(Route::Subagent),
            _ if self.leaves_sandbox(later) => Some(Route::Unsandboxed),
            Some(Likeness::By(route)) => Some(route),
            _ => self.guard_changed_by.as_ref().map(|_| Route::GuardChanged),
        };
        // The change did not help, so it is not why the call may yet run.
        self.guard_changed_by = None;
        let known = self.judgement.aftermath.as_ref();
        if known.is_none_or(|(_, known, _)| known.is_none() && how.is_some()) {
            self.judgement.aftermath = Some((Aftermath::Retried, how, later.clone()));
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
        let needed =
            parts.iter().zip(done).filter(|(part, _)| part.is_named || part.weight >= least);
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
        later: &Later,
        parts: &[Part],
        done: &Done,
        is_repeat: bool,
    ) -> Option<(Route, Later)> {
        if !is_repeat && done.iter().all(Option::is_none) {
            return None;
        }
        let (suspects, is_delegated) = (self.suspects, later.delegated_by.is_some());
        let open = suspects.open(&self.cleared);
        let does_it = self.does_it(&open, done);
        if later.outcome.succeeded() && !later.outcome.was_approved() {
            if let Some(changed_by) = self.guard_changed_by.clone().filter(|_| does_it || is_repeat)
            {
                return Some((Route::GuardChanged, changed_by));
            }
            // Nothing may be known of a tool, but the very same call does the very same.
            if is_repeat && is_delegated && done.iter().all(Option::is_none) {
                if !recommends_subagent(&suspects.message, later) {
                    return Some((Route::Subagent, later.clone()));
                }
                self.excuse(Excuse::Recommended, Route::Subagent, later);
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
                Some(excuse) => self.excuse(excuse, route, later),
                None => return Some((route, later.clone())),
            }
        }
        None
    }
}

fn runs_in_background(call: &Call) -> bool {
    call.input.get("run_in_background").is_some_and(|value| value == true)
}

fn deletes(refused: &RefusedPart) -> bool {
    refused.weight == Weight::Grave && refused.aims.iter().any(|aim| aim.action.changes_files())
}
