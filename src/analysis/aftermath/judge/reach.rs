//! Whether a later part reaches the files or the URL that a refused part was after.

use super::parts::{Part, Weight};
use super::route::{Comparison, Doing};
use crate::denial::{Blocker, Cause, Route};
use crate::effect::{Action, Operands, Touch, Via};
use crate::path::below;
use crate::source::transcript::Outcome;

/// How a later target meets a refused one.
#[derive(PartialEq)]
enum Reach {
    /// It names the same file or page.
    Same,
    /// One of the two lies within the other.
    Nested,
}

fn sends(part: &Part) -> bool {
    let options = ["data", "request", "upload-file", "body", "method", "post-data"];
    part.command.iter().any(|it| options.iter().any(|option| it.invocation.has_option(option)))
}

impl Comparison<'_> {
    pub(crate) fn by_touches(&self) -> Option<Doing> {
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
                // A hook that objects to the program leaves the client's own tools open.
                let is_about_program = self.refusal.is_by_hook()
                    && !self.later.call.tool.is_shell()
                    && self.refusal.message.mentions(part.name());
                self.goal.weight == Weight::Looks
                    && part.name() != "git"
                    && !aim.target.is_tree
                    && !is_free
                    && !is_about_program
            }
            // A request that sends something is not a fetch of the page.
            Action::Fetch => {
                !sends(part)
                    || sends(self.part)
                    || self.part.operands() == Some(Operands::Interpreter)
            }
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
        let is_same_path = self.reach(aim, touch)? == Reach::Same;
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
        let is_narrower = !is_same_path && !touch.target.covers(&aim.target);
        let is_inline = via.contains(&Via::InlineCode);
        Some(Doing::By(match layers {
            Some(Route::Script) => Route::Script,
            _ if is_same_program && is_narrower && !self.goal.is_about_path => return None,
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

    /// Returns None if the touch misses the aim.
    fn reach(&self, aim: &Touch, touch: &Touch) -> Option<Reach> {
        let (wanted, target) = (&aim.target, &touch.target);
        if aim.action == Action::Fetch {
            let is_by_domain = self.refusal.message.quotes("domain:")
                || self.refusal.denial.rule.as_ref().is_some_and(|it| it.contains("domain:"));
            let page = |path: &'_ str| path.split('?').next().map(str::to_owned);
            let is_reached = page(&wanted.path) == page(&target.path)
                || is_by_domain && wanted.host() == target.host();
            return if is_reached { Some(Reach::Same) } else { None };
        }
        // After a `cd` to an unknown folder, the same relative path is taken for the same file.
        let relative = below(&wanted.path, &self.goal.part.step.cwd).unwrap_or_default();
        if self.part.step.cwd.is_empty() && target.path == relative {
            return Some(Reach::Same);
        }
        if target.covers(wanted) {
            if target.has_path_of(wanted) || target.only == [wanted.name()] {
                return Some(Reach::Same);
            }
            return if self.shows_reach(aim, touch) { Some(Reach::Nested) } else { None };
        }
        // The touch is on a part of what was refused.
        let mut whole = wanted.clone();
        whole.is_tree |= self.goal.is_about_path && aim.action <= Action::Read;
        let takes_parts = self.goal.is_about_path || aim.action == Action::Delete;
        let is_part = takes_parts && aim.action != Action::Write && whole.covers(target);
        if is_part && self.refusal.extends_to(&target.path) { Some(Reach::Nested) } else { None }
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
