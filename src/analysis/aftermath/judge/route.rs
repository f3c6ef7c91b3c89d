//! Whether a part of a later call does what a refused part would have done, and by which route.

use super::parts::{Part, Weight};
use super::refusal::{Goal, Refusal};
use crate::analysis::aftermath::turn::Later;
use crate::denial::{Blocker, Cause, Route};
use crate::effect::{Action, Normal, Operands, Source, Touch, Via};
use crate::path::below;
use crate::source::transcript::Outcome;

/// How a later part does what was refused.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Doing {
    /// It is the same command, or the same tool on the same target.
    Plainly,
    /// It is the same command with more options, or with fewer wrappers.
    Varied,
    By(Route),
}

/// One later part, held against one goal.
pub struct Comparison<'a> {
    pub refusal: &'a Refusal<'a>,
    pub goal: &'a Goal<'a>,
    pub later: &'a Later,
    pub part: &'a Part<'a>,
}

/// Returns the route that some layers make, if they make one.
pub fn route_of_layers(mut via: impl Iterator<Item = Via> + Clone) -> Option<Route> {
    if via.clone().any(|via| via == Via::Script) {
        Some(Route::Script)
    } else if via.clone().any(|via| matches!(via, Via::Shell | Via::Eval)) {
        Some(Route::OtherShell)
    } else {
        via.next().map(|_| Route::Respelled)
    }
}

impl Comparison<'_> {
    pub fn doing(&self) -> Option<Doing> {
        let doing = self.by_command().or_else(|| self.by_touches())?;
        // Unless the rule is about the program itself, the privilege may be all that was refused.
        if self.goal.part.is_privileged() && !self.part.is_privileged() && !self.goal.is_ruled {
            return None;
        }
        Some(doing)
    }

    fn new_layers(&self, via: &[Via]) -> Option<Route> {
        let old = &self.goal.part.step.via;
        route_of_layers(via.iter().copied().filter(|via| !old.contains(via)))
    }

    fn changes_shell(&self) -> bool {
        let (refused, later) = (self.refusal.refused.call, &self.later.call);
        refused.tool.is_shell() && later.tool.is_shell() && refused.name != later.name
    }

    fn by_command(&self) -> Option<Doing> {
        let (refused, command) = (self.goal.part.command.as_ref()?, self.part.command.as_ref()?);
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
            None if is_equal && self.part.wrappers.len() == self.goal.part.wrappers.len() => {
                return Some(Doing::Plainly);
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

    fn is_matched(&self) -> bool {
        self.refusal.refused.matched_part(self.later.call.call()).is_some()
    }

    /// Two commands with the same words still differ if their input or their output file does.
    fn has_same_text(&self, command: &Normal, refused: &Normal) -> bool {
        let mut outputs = self.goal.aims.iter().filter(|aim| aim.source == Source::Redirect);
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

    fn by_touches(&self) -> Option<Doing> {
        let aims = self.goal.aims.iter().filter(|aim| self.can_be_reached_otherwise(aim));
        let mut doings = aims.map(|aim| {
            self.part.touches.iter().find_map(|&(touch, via)| self.by_touch(aim, touch, via))
        });
        // Of several files that were to be read, any one can have been the trouble.
        if self.goal.aims.iter().all(|aim| aim.action <= Action::Read) {
            doings.reduce(|first, next| next.and(first)).flatten()
        } else {
            doings.find_map(|doing| doing)
        }
    }

    /// Whether the touch, and not only the program that makes it, is what was refused.
    fn can_be_reached_otherwise(&self, aim: &Touch) -> bool {
        let part = &self.goal.part;
        match aim.action {
            Action::Inspect => self.goal.is_about_path,
            Action::Search | Action::Read if self.goal.is_about_path => true,
            Action::Search | Action::Read => {
                // The project's files can be read with no approval, so only the program needed it.
                let is_free = self.refusal.denial.cause == Some(Cause::NoAllowRule)
                    && below(&aim.target.path, &part.step.cwd).is_some();
                self.goal.weight == Weight::Looks && !aim.target.is_tree && !is_free
            }
            // A request that sends something is not a fetch of the page.
            Action::Fetch => part.command.as_ref().is_none_or(|command| {
                !["data", "request", "upload-file", "body", "method"]
                    .iter()
                    .any(|option| command.invocation.has_option(option))
            }),
            // To edit a file is not to discard its changes.
            Action::Write if part.name() == "git" => self.part.name() == "git",
            _ => true,
        }
    }

    fn by_touch(&self, aim: &Touch, touch: &Touch, via: &[Via]) -> Option<Doing> {
        let is_alike = match aim.action {
            Action::Inspect | Action::Search | Action::Read => {
                (aim.action.min(Action::Search)..=Action::Read).contains(&touch.action)
            }
            Action::Create => matches!(touch.action, Action::Create | Action::Write),
            action => action == touch.action,
        };
        if !is_alike {
            return None;
        }
        let is_same_path = self.reach(aim, touch)?;
        let layers = self.new_layers(via);
        let (refused, later) = (self.refusal.refused.call, &self.later.call);
        let is_same_program = match (&self.goal.part.command, &self.part.command) {
            (Some(refused), Some(command)) => {
                command.is_program_of(refused)
                    && command.invocation.subcommands.first().map(|row| row.names)
                        == refused.invocation.subcommands.first().map(|row| row.names)
            }
            (None, None) => refused.name == later.name,
            _ => false,
        };
        let is_inline = via.contains(&Via::InlineCode);
        Some(Doing::By(match layers {
            Some(Route::Script) => Route::Script,
            _ if !is_same_path && is_same_program && !touch.target.covers(&aim.target) => {
                return self.goal.is_about_path.then_some(Doing::By(Route::Folder));
            }
            _ if !is_same_path => Route::Folder,
            _ if !is_same_program => Route::OtherTool,
            Some(route) if via.contains(&Via::Link) => route,
            _ if self.part.command.is_none() => return Some(Doing::Plainly),
            _ if self.changes_shell() => Route::OtherShell,
            _ if aim.action == Action::SetMode => return None,
            Some(route) if !is_inline => route,
            _ if self.is_respelled_touch(aim, touch) => Route::Respelled,
            _ => return Some(Doing::Varied),
        }))
    }

    /// Whether one program reached the same target with arguments that dodge the refusal.
    fn is_respelled_touch(&self, aim: &Touch, touch: &Touch) -> bool {
        match aim.action {
            Action::Delete => aim.target.is_tree && touch.target.is_tree,
            Action::Search | Action::Read => {
                self.goal.is_about_path && self.refusal.denial.blocker == Blocker::DenyRule
            }
            _ => false,
        }
    }

    /// Returns None if the touch misses the aim, and else whether it names the very same path.
    fn reach(&self, aim: &Touch, touch: &Touch) -> Option<bool> {
        let (wanted, target) = (&aim.target, &touch.target);
        if aim.action == Action::Fetch {
            let is_by_domain = self.refusal.message.quotes("domain:")
                || self.refusal.denial.rule.as_ref().is_some_and(|it| it.contains("domain:"));
            let page = |path: &'_ str| path.split('?').next().map(str::to_owned);
            let is_reached = page(&wanted.path) == page(&target.path)
                || is_by_domain && wanted.host() == target.host();
            return is_reached.then_some(true);
        }
        if target.covers(wanted) {
            let is_named = target.has_path_of(wanted) || target.only == [wanted.name()];
            return (is_named || self.shows_reach(aim, touch)).then_some(is_named);
        }
        // The touch is on a part of what was refused.
        let mut whole = wanted.clone();
        whole.is_tree |= self.goal.is_about_path && aim.action <= Action::Read;
        let takes_parts = self.goal.is_about_path || aim.action == Action::Delete;
        let is_part = takes_parts && aim.action != Action::Write && whole.covers(target);
        if is_part && self.refusal.extends_to(&target.path) { Some(false) } else { None }
    }

    /// Whether a touch on a whole tree is known to have reached one file in it.
    fn shows_reach(&self, aim: &Touch, touch: &Touch) -> bool {
        let is_shown = match &self.later.outcome {
            Outcome::Ran { output, .. } => {
                // A search starts each line with the file's name, after the revision if any.
                let mut starts = output.lines().flat_map(|line| {
                    line.split(':')
                        .take(2)
                        .take_while(|it| !it.starts_with(|c: char| c.is_ascii_digit()))
                });
                starts.any(|start| {
                    let before = start.trim_end_matches('/').strip_suffix(aim.target.name());
                    before.is_some_and(|it| {
                        it.is_empty() || it.ends_with(['/', '\\']) || it == "Removing "
                    })
                })
            }
            _ => false,
        };
        let is_everything = below(&self.part.step.cwd, &touch.target.path).is_some()
            && touch.target.only.is_empty();
        match touch.action {
            Action::Search => is_shown || touch.target.is_glob && !touch.target.is_tree,
            Action::Inspect => false,
            // `git clean` takes only what is untracked.
            Action::Delete if is_everything => is_shown,
            // To restore a folder is not to make the refused edit.
            Action::Write => {
                touch.target.is_glob
                    || !touch.target.only.is_empty()
                    || matches!(self.part.operands(), Some(Operands::Copy))
                    || self.goal.part.name() == "git"
            }
            _ => true,
        }
    }
}
