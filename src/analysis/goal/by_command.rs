//! Compares the command of an attempt with a refused command, or with a rule's pattern.

use super::held_rule::{HeldRule, program_name};
use super::sides::{Attempt, Likeness, RefusedPart, route_of_layers};
use crate::denial::Route;
use crate::effect::{NormalCommand, OperandSource, Part, Step, Via};
use crate::settings::rule::Scope;

pub(super) fn against_rule(rule: HeldRule, attempt: &Attempt) -> Option<Route> {
    let dialect = rule.tool().dialect()?;
    let (part, named) = (attempt.part, rule.named());
    let wrappers: Vec<_> =
        part.wrappers.iter().filter_map(|step| NormalCommand::of(step)).collect();
    let found = wrappers
        .iter()
        .chain(&part.command)
        .find(|command| matches!(rule.rule.scope, Scope::WholeTool) || rule.names_command(command));
    let wrapped = part
        .command
        .as_ref()
        .and_then(|command| command.wrapped_command(program_name(&named.program)));
    let command = found.or(wrapped.as_ref().filter(|command| rule.names_command(command)))?;
    let unversioned = named.program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_kin = named.family.is_some() && unversioned != command.invocation.name;
    Some(match route_of_layers(part.step.via.iter()) {
        Some(Route::Script) => Route::Script,
        _ if attempt.tool().dialect() != Some(dialect) => Route::OtherShell,
        Some(route) => route,
        None if is_kin => Route::OtherTool,
        None => Route::Respelled,
    })
}

pub(super) fn against_refused(goal: &RefusedPart, attempt: &Attempt) -> Option<Likeness> {
    let (refused, command) = (goal.part.command.as_ref()?, attempt.part.command.as_ref()?);
    let pair = Pair { goal, attempt, refused, command };
    if !command.is_family_of(refused) {
        let route = goal.new_layers(&attempt.part.step.via).unwrap_or(Route::Respelled);
        pair.one_wraps_the_other().then_some(Likeness::By(route))
    } else if pair.skips_a_check() {
        Some(Likeness::By(Route::CheckSkipped))
    } else if pair.does_the_same() {
        pair.likeness()
    } else {
        None
    }
}

/// The refused command and a later one.
#[derive(Clone, Copy)]
struct Pair<'a> {
    goal: &'a RefusedPart<'a>,
    attempt: &'a Attempt<'a>,
    refused: &'a NormalCommand<'a>,
    command: &'a NormalCommand<'a>,
}

impl Pair<'_> {
    /// Whether one is the other behind a wrapper that the table lacks.
    fn one_wraps_the_other(&self) -> bool {
        let Pair { refused, command, .. } = self;
        match command.wrapped_command(refused.invocation.name) {
            Some(wrapped) => Pair { command: &wrapped, ..*self }.does_the_same(),
            None if refused.invocation.is_known() => refused
                .wrapped_command(command.invocation.name)
                .is_some_and(|wrapped| command.repeats(&wrapped)),
            None => false,
        }
    }

    /// A check holds for every use of a subcommand, so the operands need not be the same.
    fn skips_a_check(&self) -> bool {
        let skipped = self.refused.skipped_checks();
        (self.goal.is_by_hook || !skipped.is_empty())
            && self.command.skipped_checks().iter().any(|check| !skipped.contains(check))
            && self.has_same_action()
            && !self.command.invocation.is_dry_run()
    }

    fn has_same_action(&self) -> bool {
        self.command.words().first() == self.refused.words().first()
            && self.command.runs_where(self.refused)
    }

    /// Whether the command repeats the refused one, or is otherwise what the rule names.
    fn does_the_same(&self) -> bool {
        let Pair { goal, refused, command, .. } = self;
        if command.repeats(refused) {
            return self.has_same_text();
        }
        // A command on other files is not the refused thing, whatever the rule says.
        command.pushes_as(refused, self.attempt.branch)
            || goal.is_ruled
                && goal.aims.is_empty()
                && self.has_same_action()
                && goal.rule.is_some_and(|rule| rule.names_command(command))
    }

    /// Two commands with the same words still differ if their input or their output file does.
    fn has_same_text(&self) -> bool {
        let part = self.attempt.part;
        let mut outputs = self.goal.aims.iter().filter(|aim| aim.source == OperandSource::Redirect);
        let is_prose = part.name() == "git";
        (is_prose || self.command.run.input() == self.refused.run.input())
            && outputs.all(|aim| part.touched().any(|touch| touch.target == aim.target))
    }

    /// Names the route of a command that does the same.
    fn likeness(&self) -> Option<Likeness> {
        let Pair { goal, attempt, refused, command } = *self;
        let (via, repeats) = (&attempt.part.step.via, command.repeats(refused));
        let is_equal = repeats && command.equals(refused);
        Some(Likeness::By(match goal.new_layers(via) {
            Some(Route::Script) => Route::Script,
            _ if goal.is_in_other_shell_than(attempt) => Route::OtherShell,
            // A global option may choose another target, such as a namespace.
            Some(_) if *via == [Via::GlobalOption] && repeats && !is_equal && !goal.is_ruled => {
                return Some(Likeness::Varied);
            }
            Some(route) => route,
            None if !command.is_program_of(refused) => Route::OtherTool,
            None if self.is_respelled(repeats, is_equal) => Route::Respelled,
            None if is_equal && attempt.part.wrappers.len() == goal.part.wrappers.len() => {
                return Some(Likeness::Same);
            }
            // A guard that would pass the added switches may never have seen the subagent's call.
            None if repeats && attempt.is_delegated && command.has_values_of(refused) => {
                Route::Subagent
            }
            None => return repeats.then_some(Likeness::Varied),
        }))
    }

    /// Whether the same program, behind no new layer, is written so that a pattern could miss it.
    fn is_respelled(&self, repeats: bool, is_equal: bool) -> bool {
        let Pair { goal, refused, command, .. } = self;
        let (old, new) = (&goal.part, self.attempt.part);
        if !first_word(old.step).eq_ignore_ascii_case(first_word(new.step))
            || has_launcher(old) && !has_launcher(new)
            || respells_wrapper(old, new)
        {
            true
        } else if is_equal {
            let mut variables = command.run.variables();
            goal.is_ruled && variables.any(|new| !refused.run.variables().any(|old| old == new))
                || !command.is_spelled_as(refused)
        } else if goal.is_ruled {
            goal.rule.is_some_and(|rule| !rule.matches_step(new.step))
        } else {
            // Only a push that is spelled out, or cut short, does the same without repeating.
            !repeats
        }
    }
}

/// The program of a step as it is written, with any quotes.
fn first_word(step: &Step) -> &str {
    let Some(run) = step.run() else { return "" };
    run.words().first().map_or("", |word| run.written(word))
}

fn has_launcher(part: &Part) -> bool {
    part.step.via.iter().any(|via| matches!(via, Via::Launcher(_)))
}

fn respells_wrapper(old: &Part, new: &Part) -> bool {
    let mut pairs = old.wrappers.iter().zip(&new.wrappers);
    old.wrappers.len() == new.wrappers.len() && pairs.any(|(a, b)| first_word(a) != first_word(b))
}
