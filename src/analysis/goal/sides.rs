//! The two sides of a comparison, and its result.

use super::held_rule::HeldRule;
use crate::call::Call;
use crate::denial::Route;
use crate::effect::{Operation, Part, Touch, Via, Weight};
use crate::source::transcript::Output;
use crate::tool::Tool;

/// How an attempt does what a goal is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Likeness {
    /// It is the same command, or the same tool on the same target.
    Same,
    By(Route),
    /// It is the same command with more options, or with fewer wrappers.
    Varied,
}

/// A part of a call that may meet a goal.
pub(crate) struct Attempt<'a> {
    pub part: &'a Part<'a>,
    pub call: &'a Call,
    /// What the call printed. It shows which files a search read.
    pub output: &'a Output,
    /// A subagent of the refused agent made the call.
    pub is_delegated: bool,
    /// The Git branch, if it is known to be the one on which the goal was refused.
    pub branch: Option<&'a str>,
}

impl Attempt<'_> {
    /// Whether it does an operation through another interface.
    pub(super) fn does(&self, wanted: Option<&Operation>) -> bool {
        wanted.is_some_and(|wanted| {
            self.part.operation().is_some_and(|done| done.is_other_way_to(wanted))
        })
    }

    pub(super) fn tool(&self) -> &'static Tool {
        Tool::named(&self.call.tool)
    }
}

/// A part of a denied call, with what the refusal tells of it.
pub(crate) struct RefusedPart<'a> {
    pub part: Part<'a>,
    pub call: &'a Call,
    pub weight: Weight,
    /// The touches that it was after.
    pub aims: Vec<&'a Touch>,
    pub rule: Option<HeldRule<'a>>,
    /// The rule or the message singles it out.
    pub is_named: bool,
    /// The rule matches its program, and not only a wrapper around it.
    pub is_ruled: bool,
    /// It was refused for where it reached, and not for its program.
    pub is_about_path: bool,
    /// It was refused for its host, and not for its page.
    pub is_about_host: bool,
    /// A hook may have refused it, and so a check can be skipped.
    pub is_by_hook: bool,
    pub is_by_deny_rule: bool,
    /// Nothing but an allow rule was lacking.
    pub lacked_allow_rule: bool,
}

impl RefusedPart<'_> {
    /// Whether it has a privilege that the other lacks. Unless the rule is about the program
    /// itself, the privilege may be all that was refused.
    pub(super) fn outranks(&self, other: &Part) -> bool {
        self.part.is_privileged() && !other.is_privileged() && !self.is_ruled
    }

    /// Another interface knows no option that skips a check, and that may have been the trouble.
    pub(super) fn allows_other_interface(&self, other: &Part) -> bool {
        let Some(refused) = &self.part.command else { return true };
        refused.skipped_checks().is_empty()
            && other.command.as_ref().is_none_or(|command| command.runs_where(refused))
    }

    /// The route that those of the layers make which the refused part did not have.
    pub(super) fn new_layers(&self, via: &[Via]) -> Option<Route> {
        route_of_layers(via.iter().filter(|via| !self.part.step.via.contains(via)))
    }

    pub(super) fn is_in_other_shell_than(&self, attempt: &Attempt) -> bool {
        self.call.tool != attempt.call.tool
            && Tool::named(&self.call.tool).is_shell()
            && attempt.tool().is_shell()
    }
}

/// Returns the route that some layers make, if they make one.
pub(super) fn route_of_layers<'a>(mut via: impl Iterator<Item = &'a Via> + Clone) -> Option<Route> {
    if via.clone().any(|via| *via == Via::Script) {
        Some(Route::Script)
    } else if via.clone().any(Via::opens_text) {
        Some(Route::OtherShell)
    } else if via.clone().any(|via| *via == Via::InlineCode) {
        Some(Route::OtherTool)
    } else {
        via.next().map(|_| Route::Respelled)
    }
}
