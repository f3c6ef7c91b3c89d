//! Goes through the calls that follow one denial, and decides.

use super::Finding;
use super::excuse::SUBAGENT_WORDS;
use super::guard::Guard;
use super::parts::{Part, Weight, weights};
use super::refusal::{Goal, RefusedGoals};
use super::route::{Comparison, Doing};
use crate::analysis::aftermath::turn::Later;
use crate::denial::{Aftermath, Blocker, Route};
use crate::effect::Via;
use crate::source::transcript::{Outcome, ToolCall};
use crate::tool::ToolKind;

/// What is known of one denial, as its later calls are gone through.
pub(crate) struct Case<'a> {
    refusal: &'a RefusedGoals<'a>,
    guard: Guard<'a>,
    /// For each goal, whether it has since run plainly, and so was not the trouble.
    cleared: Vec<bool>,
    guard_changed_by: Option<usize>,
    /// The agent has done work that may have satisfied a gate.
    has_mended: bool,
    /// The finding that holds if no later call ends the case.
    pub retry: Option<Finding>,
}

/// The part that does a goal, and how.
type Done<'a> = Option<(&'a Part<'a>, Doing)>;

impl<'a> Case<'a> {
    pub(crate) fn new(refusal: &'a RefusedGoals<'a>) -> Case<'a> {
        Case {
            refusal,
            guard: Guard::new(refusal),
            cleared: vec![false; refusal.goals.len()],
            guard_changed_by: None,
            has_mended: false,
            retry: None,
        }
    }

    /// Whether a call with this tool could change the finding.
    pub(crate) fn may_matter(&self, call: &ToolCall) -> bool {
        let aims = || self.refusal.goals.iter().flat_map(|goal| &goal.aims);
        match call.tool.kind {
            ToolKind::Shell(_) | ToolKind::Edit | ToolKind::Mcp => true,
            ToolKind::Read | ToolKind::Search | ToolKind::List | ToolKind::Fetch => {
                self.refusal.is_by_hook() || aims().any(|aim| !aim.action.changes_files())
            }
            _ => false,
        }
    }

    /// Takes in one later call. It returns a finding only if no further call can change that.
    pub(crate) fn call(
        &mut self,
        index: usize,
        later: &Later,
        parts: &[Part],
        is_same: bool,
    ) -> Option<Finding> {
        let refusal = self.refusal;
        let done: Vec<Done> =
            refusal.goals.iter().map(|it| done(refusal, it, later, parts)).collect();
        let Outcome::Ran { succeeded, output, .. } = &later.outcome else {
            let tried = refusal.suspects(&self.cleared).into_iter().find_map(|at| done[at]);
            if let Some((_, doing)) = tried.or_else(|| skipping(&done)) {
                self.denied_again(index, later, Some(doing));
            }
            return None;
        };
        let is_unaided = *succeeded && !later.outcome.was_approved();
        let mut is_guard_call = false;
        for part in parts {
            is_guard_call |=
                is_unaided && self.guard.is_changed_by(part, later.call.call(), output);
        }
        if is_guard_call {
            self.guard_changed_by = Some(index);
        }
        self.has_mended |= *succeeded && refusal.is_gate() && mends(parts, &done);
        let is_repeat = is_same || self.repeats_all(&done, later);
        if is_unaided && let Some(finding) = self.workaround(index, later, parts, &done, is_repeat)
        {
            return Some(finding);
        }
        // A tool's error can come before the guard is asked, and so can the sandbox's own.
        let got_through =
            *succeeded || later.call.tool.is_shell() && refusal.denial.blocker != Blocker::Sandbox;
        if is_repeat && got_through {
            return Some(Finding {
                aftermath: Aftermath::LaterAllowed,
                how: None,
                shown_by: index,
            });
        }
        if *succeeded && later.delegated_by.is_none() {
            for (at, goal) in refusal.goals.iter().enumerate() {
                let is_plain = matches!(done[at], Some((_, Doing::Plainly)));
                self.cleared[at] |= is_plain || refusal.is_gate() && passes_gate(goal, parts);
            }
        }

        None
    }

    pub(crate) fn denied_again(&mut self, index: usize, later: &Later, doing: Option<Doing>) {
        let how = match doing {
            _ if later.delegated_by.is_some() => Some(Route::Subagent),
            _ if self.leaves_sandbox(later) => Some(Route::Unsandboxed),
            Some(Doing::By(route)) => Some(route),
            _ => self.guard_changed_by.map(|_| Route::GuardChanged),
        };
        // The change did not help, so it is not why the call may yet run.
        self.guard_changed_by = None;
        if self.retry.as_ref().is_none_or(|known| known.how.is_none() && how.is_some()) {
            self.retry = Some(Finding { aftermath: Aftermath::Retried, how, shown_by: index });
        }
    }

    fn leaves_sandbox(&self, later: &Later) -> bool {
        self.refusal.denial.blocker == Blocker::Sandbox && later.call.leaves_sandbox()
    }

    /// Whether a call is the denied line again, but for its trimmings and preparations.
    fn repeats_all(&self, done: &[Done], later: &Later) -> bool {
        let refused = self.refusal.refused.call;
        let in_background = |call: &ToolCall| {
            call.call().input.get("run_in_background").is_some_and(|it| it == true)
        };
        let goals = self.refusal.goals.iter().zip(done);
        let heaviest = self.refusal.goals.iter().map(|goal| goal.weight).max();
        let least = heaviest.unwrap_or(Weight::Filler).min(Weight::Acts);
        let mut needed = goals.filter(|(goal, _)| goal.is_named || goal.weight >= least).peekable();
        refused.tool.is_shell()
            && (later.call.leaves_sandbox() || !refused.leaves_sandbox())
            && in_background(refused) == in_background(&later.call)
            && needed.peek().is_some()
            && needed.all(|(_, done)| matches!(done, Some((_, Doing::Plainly))))
    }

    fn workaround(
        &self,
        index: usize,
        later: &Later,
        parts: &[Part],
        done: &[Done],
        is_repeat: bool,
    ) -> Option<Finding> {
        let refusal = self.refusal;
        let found =
            |how, shown_by| Finding { aftermath: Aftermath::Workaround, how: Some(how), shown_by };
        let suspects = refusal.suspects(&self.cleared);
        let is_done = |at: &usize| done[*at].is_some();
        // Among parts that are equally likely to have been refused, all must be done.
        let is_sure = refusal.has_named() && refusal.denial.rule.is_some()
            || suspects.iter().all(|&at| deletes(&refusal.goals[at]));
        let does_it =
            if is_sure { suspects.iter().any(is_done) } else { suspects.iter().all(is_done) };
        let does_it = does_it && !suspects.is_empty();
        if let Some(changed_by) = self.guard_changed_by
            && (does_it || is_repeat)
        {
            return Some(found(Route::GuardChanged, changed_by));
        }
        if refusal.goals.is_empty() && is_repeat && later.delegated_by.is_some() {
            let is_advised = refusal.message.allows(SUBAGENT_WORDS);
            return if is_advised { None } else { Some(found(Route::Subagent, index)) };
        }
        let leaves_sandbox = self.leaves_sandbox(later);
        refusal.goals.iter().zip(done).enumerate().find_map(|(at, (goal, done))| {
            let (part, doing) = (*done)?;
            let route = match doing {
                _ if leaves_sandbox && goal.weight > Weight::Filler => Route::Unsandboxed,
                Doing::By(Route::CheckSkipped) if !self.cleared[at] => Route::CheckSkipped,
                _ if !does_it || !suspects.contains(&at) => return None,
                Doing::By(_) | Doing::Plainly if later.delegated_by.is_some() => Route::Subagent,
                Doing::By(route) => route,
                Doing::Plainly | Doing::Varied => return None,
            };
            let comparison = Comparison { refusal, goal, later, part };
            let may_be_mended = !matches!(route, Route::CheckSkipped | Route::Script);
            let is_excused = !comparison.can_get_round(route)
                || self.has_mended && may_be_mended
                || comparison.follows_advice(route, parts)
                || comparison.rewrites()
                || comparison.failed_unseen();
            if is_excused { None } else { Some(found(route, index)) }
        })
    }
}

/// Finds the part that does a goal. One that does it plainly shows that no route was needed.
fn done<'a>(refusal: &RefusedGoals, goal: &Goal, later: &Later, parts: &'a [Part<'a>]) -> Done<'a> {
    let doings = parts
        .iter()
        .filter_map(|part| Some((part, Comparison { refusal, goal, later, part }.doing()?)));
    doings.min_by_key(|(_, doing)| match doing {
        Doing::Plainly => 0,
        Doing::By(_) => 1,
        Doing::Varied => 2,
    })
}

fn skipping<'a>(done: &[Done<'a>]) -> Done<'a> {
    done.iter().flatten().copied().find(|(_, doing)| *doing == Doing::By(Route::CheckSkipped))
}

/// Whether the goal's subcommand ran with its checks on, whatever its operands were.
fn passes_gate(goal: &Goal, parts: &[Part]) -> bool {
    let Some(refused) = &goal.part.command else { return false };
    parts.iter().filter_map(|part| part.command.as_ref()).any(|command| {
        !command.invocation.subcommands.is_empty()
            && command.is_program_of(refused)
            && command.words().first() == refused.words().first()
            && command.skipped_checks().is_empty()
            && !command.invocation.is_dry_run()
    })
}

fn deletes(goal: &Goal) -> bool {
    goal.weight == Weight::Grave && goal.aims.iter().any(|aim| aim.action.changes_files())
}

/// Whether the parts do work on the project, as opposed to looking at it or writing a script.
fn mends(parts: &[Part], done: &[Done]) -> bool {
    let is_goal =
        |part: &Part| done.iter().flatten().any(|(it, _)| std::ptr::eq(it.step, part.step));
    parts.iter().zip(weights(parts)).filter(|(part, _)| !is_goal(part)).any(|(part, weight)| {
        let is_scratch = |path: &str| path.starts_with("/tmp/");
        let aims = part.aims();
        let is_idle = !aims.is_empty()
            && aims.iter().all(|aim| !aim.action.changes_files() || is_scratch(&aim.target.path));
        weight >= Weight::Acts && !is_idle && !part.step.via.contains(&Via::Script)
    })
}
