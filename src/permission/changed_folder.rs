//! What a `cd` does to the rest of its line. The client follows one only in the plainest cases:
//! `cd ./api && touch a` may pass, while `cd api && touch a` and `cd ./api; touch a` always ask.

use super::programs::{checked_operands, checked_words, program};
use super::read_only::is_read_only;
use super::request::Request;
use super::rule::{Access, List};
use super::touched::files;
use crate::path::Flavour;
use crate::shell::line::{Command, Line};

impl Request<'_, '_> {
    /// Returns the index of each `cd`, but for those that plainly name the folder of the shell.
    pub(super) fn changes_folder(&self, line: &Line) -> impl Iterator<Item = usize> {
        let commands = line.commands.iter().enumerate();
        let moving = commands.filter(|(_, cd)| cd.changes_directory() && !self.stays(cd));
        moving.map(|(index, _)| index)
    }

    /// Returns the `cd` that keeps the client from telling where the line's commands work.
    pub(super) fn unfollowed_cd(&self, line: &Line) -> Option<usize> {
        let mut changes = self.changes_folder(line);
        let Some(cd) = changes.next() else {
            // Beside a pipeline, even a `cd` that changes nothing is looked at.
            let cd = line.commands.iter().position(Command::changes_directory)?;
            return (line.has_pipe() && self.loses_a_read(line, cd, false)).then_some(cd);
        };
        if let Some(second) = changes.next() {
            return Some(second);
        }
        let may_write =
            self.is_plain(line, cd) && !line.has_pipe() && chain_end(line, cd).is_none();
        let mut commands = line.commands.iter();
        let is_unfollowed =
            commands.any(|command| runs_git(command) || !may_write && writes(command));
        (is_unfollowed || self.loses_a_read(line, cd, true)).then_some(cd)
    }

    /// Whether the `cd` opens the line and stays in the working directories, and neither `CDPATH`
    /// nor `~` can change where it leads.
    pub(super) fn is_plain(&self, line: &Line, cd: usize) -> bool {
        let destination = destination(&line.commands[cd]);
        (self.is_absolute(destination) || destination.starts_with("./"))
            && self.place.resolve(destination).is_some_and(|path| self.is_inside(&path))
            && line.commands[..cd].iter().all(Command::changes_directory)
    }

    fn stays(&self, cd: &Command) -> bool {
        let destination = destination(cd);
        (destination == "." || self.is_absolute(destination))
            && self.place.resolve(destination).is_some_and(|path| path == *self.place.cwd)
    }

    fn is_absolute(&self, path: &str) -> bool {
        path.starts_with('/') || [self.place.flavour, Flavour::of(path)] == [Flavour::Windows; 2]
    }

    /// Whether a relative path is read that cannot be held against the policy's Read deny rules.
    fn loses_a_read(&self, line: &Line, cd: usize, moves: bool) -> bool {
        if !self.policy.rules(List::Deny).any(|(_, rule)| rule.is_about_reading()) {
            return false;
        }
        let (is_plain, chain_end) = (self.is_plain(line, cd), chain_end(line, cd));
        let (has_pipe, mut only_reads_so_far) = (line.has_pipe(), true);
        for (index, command) in line.commands.iter().enumerate().filter(|(index, _)| *index != cd) {
            // After `;` the `cd` may have failed, and the client then tries both folders.
            let is_chained = chain_end.is_none_or(|end| index < end);
            let is_lost = files(command).iter().any(|file| match file.word {
                Some(word) if self.is_absolute(&word.text) || word.text.starts_with('~') => false,
                Some(word) if word.glob || word.text.contains("..") => {
                    !is_chained || moves && (has_pipe || !is_plain)
                }
                _ => moves && !(is_plain && (is_chained || only_reads_so_far)),
            });
            if is_lost {
                return true;
            }
            only_reads_so_far &= is_read_only(checked_words(command));
        }
        false
    }
}

fn destination(cd: &Command) -> &str {
    checked_operands(cd).next().map_or("~", |word| &word.text)
}

fn runs_git(command: &Command) -> bool {
    match program(command) {
        "xargs" => command.words.iter().any(|word| word.text == "git"),
        program => program == "git",
    }
}

fn writes(command: &Command) -> bool {
    files(command).iter().any(|file| file.access == Access::Edit)
        || program(command) == "sed" && !is_read_only(checked_words(command))
}

/// Returns the first command that runs even if the `cd` fails.
fn chain_end(line: &Line, cd: usize) -> Option<usize> {
    let mut later = line.commands.iter().enumerate().skip(cd + 1);
    let found = later.find(|(_, next)| !next.substituted && !next.chained && !next.piped);
    found.map(|(index, _)| index)
}
