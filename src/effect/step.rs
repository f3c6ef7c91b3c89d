//! The result of analysing a call: a list of steps.

use std::ops::Range;
use std::rc::Rc;

use arcstr::ArcStr;

use super::invocation::{Invocation, innermost};
use super::operands::OperandSource;
use super::program::Action;
use super::target::Target;
use super::written::Manifest;
use crate::call::Call;
use crate::shell::line::{Line, Word};

/// What supplies a program is looked for this many commands before it.
const MAX_SUPPLIERS: usize = 6;

/// Everything that a call does, as far as its text shows, in the order that it happens.
#[derive(Debug, Default)]
pub(crate) struct Analysis {
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone)]
pub(crate) struct Step {
    pub effect: Effect,
    /// What lies between the call and this step, the outermost first.
    pub via: Vec<Via>,
    /// The simple command of the call's line that leads to it. It is empty for other tools.
    pub span: Range<usize>,
    /// The folder that it runs in, normalised. It is empty if that is not known.
    pub cwd: ArcStr,
}

#[derive(Debug, Clone)]
pub(crate) enum Effect {
    Run(Run),
    /// It follows the `Run` step of the program that does it, if there is one.
    Touch(Touch),
    /// An MCP tool asks its server for something.
    Ask(Rc<Call>),
}

#[derive(Debug, Clone)]
pub(crate) struct Touch {
    pub action: Action,
    pub target: Target,
    pub source: OperandSource,
}

/// One layer between a call and a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Via {
    /// A program such as `timeout` or `sudo`, by its family or the first name of its row.
    Wrapper(&'static str),
    /// A program such as `npx` or `uv run`.
    Launcher(&'static str),
    /// An option before the subcommand, as in `git -C . push`.
    GlobalOption,
    /// The text given to another shell.
    Shell,
    Eval,
    /// The code given to an interpreter.
    InlineCode,
    /// A file that was written earlier.
    Script,
    /// A link that was made earlier.
    Link,
    FindExec,
    Xargs,
    /// Braces or parentheses.
    Group,
    Substitution,
}

impl Via {
    /// Whether the layer is a command line of its own.
    pub(crate) fn opens_text(&self) -> bool {
        matches!(self, Via::Shell | Via::Eval | Via::Script)
    }
}

/// A program that is run. It points into the parsed line, and copies none of it.
#[derive(Debug, Clone)]
pub(crate) struct Run {
    pub(super) line: Rc<Line>,
    pub(super) command: usize,
    pub(super) words: Range<usize>,
    /// It only runs the program of a later step.
    pub is_wrapper: bool,
    /// What a database client is fed, in place of an option that gives the statement.
    pub(super) statement: Option<String>,
    /// It does what this option would, because of an earlier command.
    pub(super) implied_option: Option<&'static str>,
    pub(super) manifest: Option<Manifest>,
}

impl Run {
    /// The program and its arguments, after any assignments.
    pub(crate) fn words(&self) -> &[Word] {
        &self.line.commands[self.command].words[self.words.clone()]
    }

    /// The names and values of the variables that are set for it: its own, its wrappers', and
    /// those exported before it.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let command = &self.line.commands[self.command];
        let earlier = self.line.commands[..self.command].iter().map(|command| &command.words[..]);
        let exports =
            earlier.filter(|words| words.first().is_some_and(|first| first.text == "export"));
        let words = exports.flatten().chain(&command.words[..self.words.start]);
        let in_bash = words.filter(|word| word.is_assignment()).map(|word| &*word.text);
        // The parser drops PowerShell's assignments, so they are taken from the source.
        let before = self.line.slice(0..command.span.start);
        let statements = before.split([';', '\n']);
        let in_powershell = statements.filter_map(|text| text.trim().strip_prefix("$env:"));
        let pairs = in_bash.chain(in_powershell).filter_map(|text| text.split_once('='));
        pairs.map(|(name, value)| (name.trim(), value.trim_matches([' ', '\'', '"'])))
    }

    pub(crate) fn invocation(&self) -> Option<Invocation<'_>> {
        Invocation::new(self.words())
    }

    /// The name of the file that it installs from, if an earlier step wrote to that.
    pub(crate) fn manifest_name(&self) -> Option<&str> {
        self.manifest.as_ref().map(|manifest| manifest.name.as_str())
    }

    /// Whether it reads the output of the command before it.
    pub(crate) fn is_piped(&self) -> bool {
        self.line.commands[self.command].piped
    }

    /// Whether what it prints goes to a file or to another command's words.
    pub(super) fn is_captured(&self) -> bool {
        let command = &self.line.commands[self.command];
        command.substituted || command.redirects.iter().any(|redirect| redirect.writes)
    }

    /// The programs that its output is piped through.
    pub(super) fn readers(&self) -> impl Iterator<Item = Invocation<'_>> {
        let later = self.line.commands[self.command + 1..].iter();
        later.take_while(|command| command.piped).filter_map(|command| innermost(&command.words))
    }

    /// The programs just before it whose output is piped on or substituted, the nearest first.
    pub(super) fn suppliers(&self) -> impl Iterator<Item = Invocation<'_>> {
        let pairs = self.line.commands[..=self.command].windows(2).rev().take(MAX_SUPPLIERS);
        let supplying = pairs.filter(|pair| pair[0].substituted || pair[1].piped);
        supplying.filter_map(|pair| innermost(&pair[0].words))
    }

    /// The here-document that it is given, unless that is a statement.
    pub(crate) fn input(&self) -> Option<&str> {
        self.line.commands[self.command].input.as_deref().filter(|_| self.statement.is_none())
    }

    /// Its simple command as it was written, with any wrappers and redirections to files.
    pub(crate) fn source(&self) -> &str {
        let command = &self.line.commands[self.command];
        let ends = command.redirects.iter().map(|redirect| redirect.target.span.end);
        let end = ends.fold(command.span.end, usize::max);
        self.line.slice(command.span.start..end)
    }

    /// One of its words as it was written, with its quotes.
    pub(crate) fn written(&self, word: &Word) -> &str {
        self.line.slice(word.span.clone())
    }
}

impl Step {
    pub(crate) fn run(&self) -> Option<&Run> {
        match &self.effect {
            Effect::Run(run) => Some(run),
            _ => None,
        }
    }

    pub(crate) fn touch(&self) -> Option<&Touch> {
        match &self.effect {
            Effect::Touch(touch) => Some(touch),
            _ => None,
        }
    }
}
