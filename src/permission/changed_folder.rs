//! What a `cd` does to the rest of its line. The client follows one only in the plainest cases.

use super::read_only::is_read_only;
use super::request::Request;
use super::rule::{Access, List};
use super::touched::{CheckedOperand, checked_words, operands, program, without_options};
use crate::path::Flavour;
use crate::shell::line::{Command, Line};

fn has_pipe(line: &Line) -> bool {
    line.commands.iter().any(|command| command.piped)
}

fn destination(cd: &Command) -> &str {
    without_options(&cd.words[1..], |_| false).first().map_or("~", |word| &word.text)
}

/// Returns the operator before a command.
fn operator(line: &Line, index: usize) -> String {
    let before = line.commands[..index].iter().rfind(|command| !command.substituted);
    line.written(before.map_or(0, |command| command.span.end)..line.commands[index].span.start)
}

impl Request<'_, '_> {
    /// Returns the index of each `cd`, but for those that plainly name the folder of the shell.
    pub(super) fn changes_folder(&self) -> impl Iterator<Item = usize> {
        let commands = self.line().into_iter().flat_map(|line| line.commands.iter().enumerate());
        let stays = move |cd: &Command| {
            let destination = destination(cd);
            (destination == "." || self.is_absolute(destination))
                && self.place.resolve(destination).is_some_and(|path| path == *self.place.cwd)
        };
        commands.filter(move |(_, it)| it.changes_directory() && !stays(it)).map(|(index, _)| index)
    }

    /// Returns the `cd` that keeps the client from telling where the line's commands work.
    pub(super) fn unfollowed_cd(&self, line: &Line) -> Option<usize> {
        let mut changes = self.changes_folder();
        let Some(cd) = changes.next() else {
            // Beside a pipeline, even a `cd` that changes nothing is looked at.
            let cd = line.commands.iter().position(Command::changes_directory)?;
            return (has_pipe(line) && self.loses_a_read(line, cd, false)).then_some(cd);
        };
        if let Some(second) = changes.next() {
            return Some(second);
        }
        let runs_git = |command: &Command| match program(command) {
            "xargs" => command.words.iter().any(|word| word.text == "git"),
            program => program == "git",
        };
        let writes = |command: &Command| {
            operands(command).iter().any(|operand| operand.access == Access::Edit)
                || program(command) == "sed" && !is_read_only(checked_words(command))
        };
        let may_write = self.is_plain(line, cd) && !has_pipe(line) && chain_end(line, cd).is_none();
        let is_unfollowed = line.commands.iter().any(|it| runs_git(it) || !may_write && writes(it));
        (is_unfollowed || self.loses_a_read(line, cd, true)).then_some(cd)
    }

    fn is_absolute(&self, path: &str) -> bool {
        path.starts_with('/') || [self.place.flavour, Flavour::of(path)] == [Flavour::Windows; 2]
    }

    /// Whether the `cd` opens the line and stays in the working directories, and neither `CDPATH`
    /// nor `~` can change where it leads.
    fn is_plain(&self, line: &Line, cd: usize) -> bool {
        let destination = destination(&line.commands[cd]);
        (self.is_absolute(destination) || destination.starts_with("./"))
            && self.place.resolve(destination).is_some_and(|path| self.is_inside(&path))
            && line.commands[..cd].iter().all(Command::changes_directory)
    }

    /// Whether a relative path is read that cannot be held against the policy's Read deny rules.
    fn loses_a_read(&self, line: &Line, cd: usize, moves: bool) -> bool {
        let mut rules = self.policy.rules(List::Deny);
        if !rules.any(|(_, rule)| rule.is_about_reading()) {
            return false;
        }
        let (is_plain, chain_end) = (self.is_plain(line, cd), chain_end(line, cd));
        let (has_pipe, mut only_reads_so_far) = (has_pipe(line), true);
        for (index, command) in line.commands.iter().enumerate().filter(|(index, _)| *index != cd) {
            // After `;` the `cd` may have failed, and the client then tries both folders.
            let is_chained = chain_end.is_none_or(|end| index < end);
            let is_lost = |CheckedOperand { word, .. }: &CheckedOperand| match word {
                Some(word) if self.is_absolute(&word.text) || word.text.starts_with('~') => false,
                Some(word) if word.glob || word.text.contains("..") => {
                    !is_chained || moves && (has_pipe || !is_plain)
                }
                _ => moves && !(is_plain && (is_chained || only_reads_so_far)),
            };
            if operands(command).iter().any(is_lost) {
                return true;
            }
            only_reads_so_far &= is_read_only(checked_words(command));
        }
        false
    }
}

/// Returns the first command that runs even if the `cd` fails.
fn chain_end(line: &Line, cd: usize) -> Option<usize> {
    let is_chained = |index: usize| {
        line.commands[index].substituted
            || matches!(operator(line, index).trim_end_matches(['\\', ' ']), "&&" | "|")
    };
    (cd + 1..line.commands.len()).find(|&index| !is_chained(index))
}
