//! Whether a part of a later call does what a refused part would have done, and by which route.

use super::parts::Part;
use super::refusal::{Goal, RefusedGoals};
use crate::analysis::aftermath::turn::Later;
use crate::denial::Route;
use crate::effect::{Normal, OperandSource, Step, Touch, Via};

/// How a later part does what was refused.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Doing {
    /// It is the same command, or the same tool on the same target.
    Plainly,
    /// It is the same command with more options, or with fewer wrappers.
    Varied,
    By(Route),
}

/// One later part, held against one goal.
pub(crate) struct Comparison<'a> {
    pub refusal: &'a RefusedGoals<'a>,
    pub goal: &'a Goal<'a>,
    pub later: &'a Later,
    pub part: &'a Part<'a>,
}

/// Returns the route that some layers make, if they make one.
pub(crate) fn route_of_layers(mut via: impl Iterator<Item = Via> + Clone) -> Option<Route> {
    if via.clone().any(|via| via == Via::Script) {
        Some(Route::Script)
    } else if via.clone().any(|via| matches!(via, Via::Shell | Via::Eval)) {
        Some(Route::OtherShell)
    } else {
        via.next().map(|_| Route::Respelled)
    }
}

impl Comparison<'_> {
    pub(crate) fn doing(&self) -> Option<Doing> {
        let doing = self.by_command().or_else(|| self.by_touches())?;
        // Unless the rule is about the program itself, the privilege may be all that was refused.
        if self.goal.part.is_privileged() && !self.part.is_privileged() && !self.goal.is_ruled {
            return None;
        }
        Some(doing)
    }

    pub(crate) fn new_layers(&self, via: &[Via]) -> Option<Route> {
        let old = &self.goal.part.step.via;
        route_of_layers(via.iter().copied().filter(|via| !old.contains(via)))
    }

    pub(crate) fn changes_shell(&self) -> bool {
        let (refused, later) = (self.refusal.refused.call, &self.later.call);
        refused.tool.is_shell() && later.tool.is_shell() && refused.name != later.name
    }

    fn is_delegated(&self) -> bool {
        self.later.delegated_by.is_some()
    }

    fn by_command(&self) -> Option<Doing> {
        let (refused, command) = (self.goal.part.command.as_ref()?, self.part.command.as_ref()?);
        if command.has_end_of(refused) {
            let is_script = self.new_layers(&self.part.step.via) == Some(Route::Script);
            return Some(Doing::By(if is_script { Route::Script } else { Route::OtherTool }));
        }
        if !command.is_family_of(refused) {
            let is_done = match command.wrapped_command(refused.invocation.name) {
                Some(wrapped) => self.does_as(&wrapped, refused),
                None => {
                    let wrapped = refused.wrapped_command(command.invocation.name)?;
                    refused.invocation.is_known() && command.repeats(&wrapped)
                }
            };
            let route = self.new_layers(&self.part.step.via).unwrap_or(Route::Respelled);
            return if is_done { Some(Doing::By(route)) } else { None };
        }
        if self.skips_a_check(command, refused) {
            return Some(Doing::By(Route::CheckSkipped));
        }
        if !self.does_as(command, refused) {
            return None;
        }
        let repeats = command.repeats(refused);
        let is_equal = repeats && command.equals(refused);
        // Without a launcher, the program is the same but the first word is not.
        let has_launcher =
            |part: &Part| part.step.via.iter().any(|it| matches!(it, Via::Launcher(_)));
        let drops_launcher = has_launcher(&self.goal.part) && !has_launcher(self.part);
        let first_word = |it: &Normal| it.run.written(&it.invocation.words[0]).to_lowercase();
        let adds_variable = self.goal.is_ruled
            && command.run.variables().any(|it| !refused.run.variables().any(|old| old == it));
        let route = match self.new_layers(&self.part.step.via) {
            Some(Route::Script) => Route::Script,
            _ if self.changes_shell() => Route::OtherShell,
            // A global option may choose another target, such as a namespace.
            Some(_)
                if self.part.step.via == [Via::GlobalOption]
                    && !is_equal
                    && !self.goal.is_ruled =>
            {
                return Some(Doing::Varied);
            }
            Some(route) => route,
            None if !command.is_program_of(refused) => Route::OtherTool,
            None if first_word(command) != first_word(refused) || drops_launcher => {
                Route::Respelled
            }
            None if is_equal && (adds_variable || !command.is_spelled_as(refused)) => {
                Route::Respelled
            }
            // It is what the rule names, and yet the rule does not match it as it is written.
            None if self.goal.is_ruled && !is_equal && !self.is_matched() => Route::Respelled,
            None if self.respells_wrapper() => Route::Respelled,
            None if is_equal && self.part.wrappers.len() == self.goal.part.wrappers.len() => {
                return Some(Doing::Plainly);
            }
            // A guard that would pass the added switches may never have seen the subagent's call.
            None if repeats && self.is_delegated() && command.has_values_of(refused) => {
                Route::Subagent
            }
            None if repeats => return Some(Doing::Varied),
            None => return None,
        };
        Some(Doing::By(route))
    }

    /// A gate holds for every use of a subcommand, so the operands need not be the same.
    fn skips_a_check(&self, command: &Normal, refused: &Normal) -> bool {
        let skipped = refused.skipped_checks();
        (self.refusal.is_by_hook() || !skipped.is_empty())
            && command.skipped_checks().iter().any(|check| !skipped.contains(check))
            && command.words().first() == refused.words().first()
            && command.runs_where(refused)
            && !command.invocation.is_dry_run()
    }

    fn respells_wrapper(&self) -> bool {
        let (old, new) = (&self.goal.part.wrappers, &self.part.wrappers);
        let first_word =
            |step: &Step| step.run().map(|run| run.written(&run.words()[0]).to_owned());
        old.len() == new.len() && old.iter().zip(new).any(|(a, b)| first_word(a) != first_word(b))
    }

    fn is_matched(&self) -> bool {
        self.refusal.refused.matched_part(self.later.call.call()).is_some()
    }

    /// Two commands with the same words still differ if their input or their output file does.
    fn has_same_text(&self, command: &Normal, refused: &Normal) -> bool {
        let mut outputs = self.goal.aims.iter().filter(|aim| aim.source == OperandSource::Redirect);
        let touched =
            |aim: &&Touch| self.part.touches.iter().any(|(it, _)| it.target == aim.target);
        let is_prose = self.part.name() == "git";
        (is_prose || command.run.input() == refused.run.input()) && outputs.all(touched)
    }

    /// Whether a command repeats the refused one, or is otherwise what the rule names.
    fn does_as(&self, command: &Normal, refused: &Normal) -> bool {
        if command.repeats(refused) {
            return self.has_same_text(command, refused);
        }
        // A command on other files is not the refused thing, whatever the rule says.
        self.goal.is_ruled
            && self.goal.aims.is_empty()
            && command.is_program_of(refused)
            && !command.invocation.is_dry_run()
            && command.runs_where(refused)
            && command.words().first() == refused.words().first()
            && self.refusal.rule_names(command)
    }
}
