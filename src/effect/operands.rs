//! Which of a program's arguments are files or URLs, and what it does with each.

use std::borrow::Cow;

use super::invocation::{Argument, Given, Invocation};
use super::program::{Action, Meaning, Operands};
use crate::shell::line::Word;

/// Only this many sources of a copy are followed into its destination.
const MAX_IMPLIED: usize = 64;

/// A file or URL that a program acts on.
#[derive(Debug, Clone)]
pub(crate) struct Operand<'a> {
    pub action: Action,
    pub text: Cow<'a, str>,
    /// The word that gives it. There is none if it was not written, as for the current folder.
    pub word: Option<&'a Word>,
    /// It stands for everything under it too.
    pub recursive: bool,
    pub source: OperandSource,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OperandSource {
    Operand,
    Option,
    Redirect,
    /// It follows from other words, as `dir/a` does from `cp a dir`.
    Implied,
}

impl<'a> Invocation<'a> {
    /// The action on its operands, after any option that changes it. A write outranks the others.
    pub(crate) fn action(&self) -> Option<Action> {
        let chosen = self.options.iter().filter_map(|option| match option.meaning() {
            Meaning::Instead(action) => Some(action),
            _ => None,
        });
        chosen.max().or(match self.row().operands {
            Operands::Each(action)
            | Operands::EachOrHere(action)
            | Operands::First(action)
            | Operands::AfterFirst(action)
            | Operands::Revisions(action) => Some(action),
            _ => None,
        })
    }

    pub(crate) fn is_recursive(&self) -> bool {
        self.row().recursive || self.has(Meaning::Recursive)
    }

    /// The files and URLs that it names, whether or not it is a dry run.
    pub(crate) fn files(&self) -> Vec<Operand<'a>> {
        let mut files = Files { recursive: self.is_recursive(), found: Vec::new() };
        let (operands, action) = (&self.operands[..], self.action());
        let (usual, first) = (action.unwrap_or(Action::Read), &operands[..operands.len().min(1)]);
        match self.row().operands {
            Operands::Each(_) => files.each(usual, operands),
            Operands::EachOrHere(_) => files.each_or_here(usual, operands),
            Operands::First(_) => files.each(usual, first),
            // What a sourced file sets can be printed afterwards, so it counts as read.
            Operands::Shell(_) if self.is_source() => files.each(Action::Read, first),
            Operands::AfterFirst(listed) => {
                let has_pattern = self.has(Meaning::Pattern) || self.has(Meaning::PatternFile);
                let named = operands.get(usize::from(!has_pattern)..).unwrap_or_default();
                if files.recursive && listed <= Action::Search {
                    files.each_or_here(usual, named);
                } else {
                    files.each(usual, named);
                }
            }
            kind @ (Operands::Copy | Operands::Move | Operands::Link) => {
                if self.has(Meaning::Mirrors) {
                    files.each(Action::Delete, &operands[operands.len().saturating_sub(1)..]);
                }
                files.transfer(kind, operands, self.values(Meaning::Destination).next());
            }
            Operands::Pack => {
                files.each(Action::Read, operands.get(1..).unwrap_or_default());
                files.recursive = false;
                files.each(Action::Write, first);
            }
            // `git reset --hard` names no file, and rewrites them all.
            Operands::Words if action == Some(Action::Write) => files.each_or_here(usual, &[]),
            Operands::Tar => files.tar(self, usual),
            Operands::Find => {
                let tests = operands.iter().position(|word| word.text.starts_with(['-', '(', '!']));
                let folders = tests.unwrap_or(operands.len());
                files.recursive = true;
                files.each_or_here(Action::Inspect, &operands[..folders]);
            }
            Operands::Edits(file) => files.implied(Action::Write, file.into(), None),
            Operands::Dd => files.dd(operands),
            Operands::Patch if self.subcommands.is_empty() => files.each(Action::Write, first),
            Operands::Urls => files.urls(action.unwrap_or(Action::Fetch), operands),
            Operands::Revisions(_) => files.revisions(usual, operands),
            // Only `perl -pi -e CODE FILE` and its like say what becomes of the files.
            Operands::Interpreter if action.is_some() && self.has(Meaning::Code) => {
                files.each(usual, operands);
            }
            _ => {}
        }
        files.recursive = false;
        for (action, file) in self.options.iter().filter_map(file_of) {
            files.add(action, file, OperandSource::Option);
        }
        files.found
    }
}

fn file_of<'a>(option: &Given<'a>) -> Option<(Action, Argument<'a>)> {
    let value = option.value?;
    match option.meaning() {
        Meaning::File(action) => Some((action, value)),
        Meaning::PatternFile => Some((Action::Read, value)),
        // In `curl -d @notes` and `-F file=@notes`, the body is a file.
        Meaning::Body => {
            let field = value.text.split_once('=').map_or(value.text, |(_, field)| field);
            Some((Action::Read, Argument { text: field.strip_prefix('@')?, ..value }))
        }
        _ => None,
    }
}

struct Files<'a> {
    recursive: bool,
    found: Vec<Operand<'a>>,
}

impl<'a> Files<'a> {
    fn add(&mut self, action: Action, argument: Argument<'a>, source: OperandSource) {
        if argument.text != "-" {
            let (text, word) = (argument.text.into(), Some(argument.word));
            self.found.push(Operand { action, text, word, recursive: self.recursive, source });
        }
    }

    fn implied(&mut self, action: Action, text: Cow<'a, str>, word: Option<&'a Word>) {
        let (recursive, source) = (self.recursive, OperandSource::Implied);
        self.found.push(Operand { action, text, word, recursive, source });
    }

    fn each(&mut self, action: Action, arguments: &[Argument<'a>]) {
        for &argument in arguments {
            self.add(action, argument, OperandSource::Operand);
        }
    }

    fn each_or_here(&mut self, action: Action, arguments: &[Argument<'a>]) {
        if arguments.is_empty() {
            self.implied(action, ".".into(), None);
        }
        self.each(action, arguments);
    }

    fn transfer(&mut self, kind: Operands, operands: &[Argument<'a>], to: Option<Argument<'a>>) {
        let (destination, sources) = match (to, operands) {
            (Some(destination), sources) => (destination, sources),
            (None, [sources @ .., destination]) => (*destination, sources),
            (None, []) => return,
        };
        self.each(if kind == Operands::Link { Action::Inspect } else { Action::Read }, sources);
        if kind == Operands::Move {
            self.each(Action::Delete, sources);
        }
        // The text does not show whether the destination is a folder, so both readings count.
        for source in sources.iter().take(MAX_IMPLIED) {
            let name = source.text.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next();
            let inside = format!("{}/{}", destination.text, name.unwrap_or_default());
            self.implied(Action::Write, inside.into(), Some(destination.word));
        }
        self.recursive = false;
        self.add(Action::Write, destination, OperandSource::Operand);
    }

    fn tar(&mut self, tar: &Invocation<'a>, on_members: Action) {
        let creates = tar.has_option("create");
        if creates {
            self.each(on_members, &tar.operands);
        } else if tar.has_option("extract") && !tar.has_option("to-stdout") {
            self.each(Action::Write, &tar.operands);
        }
        self.recursive = false;
        let action = if creates { Action::Write } else { Action::Read };
        let archives = tar.options.iter().filter(|option| option.name == "file");
        for archive in archives.filter_map(|option| option.value) {
            self.add(action, archive, OperandSource::Option);
        }
    }

    fn dd(&mut self, operands: &[Argument<'a>]) {
        for &operand in operands {
            let (action, text) = match operand.text.split_once('=') {
                Some(("if", path)) => (Action::Read, path),
                Some(("of", path)) => (Action::Write, path),
                _ => continue,
            };
            self.add(action, Argument { text, ..operand }, OperandSource::Operand);
        }
    }

    fn urls(&mut self, action: Action, operands: &[Argument<'a>]) {
        // Asking for the headers alone is not fetching the page.
        if action != Action::Fetch {
            return;
        }
        let has_scheme = operands.iter().any(|operand| operand.text.contains("://"));
        for &operand in operands {
            let text = operand.text;
            if let Some(path) = text.strip_prefix("file://") {
                self.add(Action::Read, Argument { text: path, ..operand }, OperandSource::Operand);
            } else if text.contains("://")
                || !has_scheme && (text.contains('.') || text.starts_with("localhost"))
            {
                self.add(Action::Fetch, operand, OperandSource::Operand);
            }
        }
    }

    /// A revision that is taken for a path does no harm, since no call names that path.
    fn revisions(&mut self, action: Action, operands: &[Argument<'a>]) {
        let has_dashes = operands.iter().any(|operand| operand.after_dashes);
        for &operand in operands.iter().filter(|operand| operand.after_dashes == has_dashes) {
            let text = match operand.text.split_once(':') {
                Some((revision, path)) if !has_dashes && revision.len() != 1 => path,
                _ => operand.text,
            };
            let is_branch = action == Action::Write && !has_dashes && !text.contains('.');
            if !is_branch {
                self.add(action, Argument { text, ..operand }, OperandSource::Operand);
            }
            // Of a folder, it shows only the files that changed, each under its name.
            if action == Action::Read && has_dashes {
                self.recursive = true;
                self.implied(Action::Search, text.into(), Some(operand.word));
                self.recursive = false;
            }
        }
    }
}
