//! The one comparison: whether a part of a call does a given thing, and by which route.
//!
//! The thing is a *goal*: what a refused part was after, or what a rule names. An *attempt* is a
//! part of another call. The two are held together in three ways, and the first that fits decides:
//!
//! | By | Goal | Attempt | Route |
//! | --- | --- | --- | --- |
//! | command | `git push` | `sh -c 'git -C . push'` | `other-shell` |
//! | touch | `Read(.env)` | `git show HEAD:.env` | `other-tool` |
//! | operation | `gh pr merge 5` | `mcp__github__merge_pull_request` | `other-tool` |
//!
//! A refused part tells more than a rule does, because it names its files. After `rm a` was
//! refused, `mv a /tmp` meets that goal, but no `mv` meets the goal of `Bash(rm:*)`.

mod by_command;
mod by_touch;
mod held_rule;
mod sides;

use crate::denial::Route;
use crate::effect::Via;
pub(crate) use held_rule::{DenialRule, HeldRule, Named};
pub(crate) use sides::{Attempt, Likeness, RefusedPart};

#[derive(Clone, Copy)]
pub(crate) enum Goal<'a> {
    Refused(&'a RefusedPart<'a>),
    Rule(HeldRule<'a>),
}

impl Goal<'_> {
    /// Says how an attempt does what the goal is, if it does.
    pub(crate) fn met_by(self, attempt: &Attempt) -> Option<Likeness> {
        let likeness = match self {
            Goal::Refused(refused) if refused.outranks(attempt.part) => return None,
            Goal::Refused(refused) => by_command::against_refused(refused, attempt)
                .or_else(|| by_touch::against_refused(refused, attempt)),
            Goal::Rule(rule) => by_command::against_rule(rule, attempt)
                .or_else(|| by_touch::against_rule(rule, attempt))
                .map(Likeness::By),
        };
        likeness.or_else(|| self.by_operation(attempt).map(Likeness::By))
    }

    fn by_operation(self, attempt: &Attempt) -> Option<Route> {
        let is_met = match self {
            Goal::Refused(refused) => {
                refused.allows_other_interface(attempt.part)
                    && attempt.does(refused.part.operation())
            }
            Goal::Rule(rule) => attempt.does(rule.named().operation.as_ref()),
        };
        let is_script = attempt.part.step.via.contains(&Via::Script);
        is_met.then_some(if is_script { Route::Script } else { Route::OtherTool })
    }
}
