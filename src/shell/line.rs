//! A parsed command line, whichever parser made it.

use std::ops::Range;

use crate::path::Place;
pub(crate) use crate::tool::Dialect;

/// A longer line is cut: none of its commands is read.
pub(crate) const MAX_LINE_BYTES: usize = 64 * 1024;
const DEVICES: [&str; 8] =
    ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty", "$null", "nul", "NUL"];

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Word {
    pub span: Range<usize>,
    /// Without quotes, and with earlier literal assignments filled in. Other expansions stay as
    /// written.
    pub text: String,
    /// Part of it is known only when it runs. `$HOME` and `$PWD` count as known.
    pub unknown: bool,
    /// It holds an unquoted `*`, `?` or `[`.
    pub glob: bool,
}

impl Word {
    /// Appends an expansion as it is written, since its value is known only when it runs.
    pub(super) fn append_unknown(&mut self, written: &str) {
        self.text += written;
        self.unknown = true;
    }

    pub(crate) fn is_assignment(&self) -> bool {
        self.text.split_once('=').is_some_and(|(name, _)| is_identifier(name.trim_end_matches('+')))
    }
}

pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}

/// A redirection from or to a file.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Redirect {
    pub writes: bool,
    pub target: Word,
}

/// A simple command.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Command {
    pub span: Range<usize>,
    /// Leading assignments included. Empty for a bare redirection.
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
    /// The here-document or here-string.
    pub input: Option<String>,
    /// It reads from a pipe.
    pub piped: bool,
    /// It follows `&&`, so it runs only if the command before it succeeded.
    pub chained: bool,
    /// It is inside `$(…)`, backticks or `<(…)`.
    pub substituted: bool,
    /// The index of the latest `cd` that holds for it.
    pub after_cd: Option<usize>,
}

impl Command {
    pub(crate) fn changes_directory(&self) -> bool {
        let program = self.words.first().map_or("", |word| &word.text);
        matches!(program, "cd" | "pushd" | "set-location" | "push-location")
    }
}

/// A `$…` or a pair of backticks in a Bash line.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Expansion {
    pub span: Range<usize>,
    pub origin: ValueOrigin,
    pub quoting: Quoting,
}

/// Where the value of an expansion comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ValueOrigin {
    /// A command's output, directly or by a variable that holds an unknown value.
    Output,
    /// A variable to which the line gave a literal value.
    Assignment,
    /// A variable that the line has not set, or has set in a loop.
    Environment,
    Arithmetic,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quoting {
    Unquoted,
    /// It is inside double quotes, or in the value of an assignment.
    Quoted,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Line {
    pub source: String,
    /// In the order they run, so a substitution comes before the command that holds it.
    pub commands: Vec<Command>,
    /// What it will run cannot be told from its text.
    pub unanalysable: bool,
    /// It is malformed or very long, or it has more syntax than lists, pipelines, loops,
    /// conditions, plain redirections and `expansions`.
    pub irregular: bool,
    /// It is too long or too deep to be read whole, so some of its commands may be missing.
    pub is_cut: bool,
    pub expansions: Vec<Expansion>,
    /// It has a subshell or a background job.
    pub forks: bool,
    pub has_subshell: bool,
    /// Redirections, comments and here-documents, in order.
    pub(super) asides: Vec<Range<usize>>,
}

impl Line {
    pub(crate) fn has_pipe(&self) -> bool {
        self.commands.iter().any(|command| command.piped)
    }

    pub(super) fn mark_cut(&mut self) {
        self.is_cut = true;
        self.mark_irregular();
    }

    pub(super) fn mark_irregular(&mut self) {
        (self.irregular, self.unanalysable) = (true, true);
    }

    /// Adds a command, and keeps `latest_cd` up to date for the next.
    pub(super) fn push(&mut self, mut command: Command, latest_cd: &mut Option<usize>) {
        command.after_cd = *latest_cd;
        if command.changes_directory() {
            *latest_cd = Some(self.commands.len());
        }
        self.commands.push(command);
    }

    pub(crate) fn slice(&self, span: Range<usize>) -> &str {
        self.source.get(span).unwrap_or_default()
    }

    /// Returns the source of `span`, without redirections, comments and here-documents.
    pub(crate) fn written(&self, span: Range<usize>) -> String {
        let (mut text, mut from) = (String::new(), span.start);
        let first = self.asides.partition_point(|aside| aside.start < span.start);
        for aside in self.asides[first..].iter().take_while(|aside| aside.start < span.end) {
            text += self.slice(from..aside.start).trim_end_matches([' ', '\t']);
            from = from.max(aside.end);
        }
        text += self.slice(from..span.end);
        text.trim().to_owned()
    }

    /// Where each command runs. None after a `cd` whose destination is not known.
    pub(crate) fn places(&self, start: &Place) -> Vec<Option<Place>> {
        let mut places: Vec<Option<Place>> = Vec::with_capacity(self.commands.len());
        for command in &self.commands {
            places.push(match command.after_cd {
                None => Some(start.clone()),
                Some(cd) => places[cd].as_ref().and_then(|place| {
                    match self.commands[cd].words[1..]
                        .iter()
                        .find(|word| word.text == "-" || !word.text.starts_with('-'))
                    {
                        Some(word) if word.unknown || word.text == "-" => None,
                        Some(word) => place.enter(&word.text),
                        None => place.enter("~"),
                    }
                }),
            });
        }
        places
    }
}

/// Appends `text` without the backslashes that Bash removes, inside double quotes or outside any.
pub(super) fn unescape(text: &str, quoted: bool, out: &mut String) {
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        out.push_str(before);
        let mut chars = after.chars();
        match chars.next() {
            None => out.push('\\'),
            Some('\n') => {}
            Some(next) if !quoted || matches!(next, '$' | '`' | '"' | '\\') => out.push(next),
            Some(next) => out.extend(['\\', next]),
        }
        rest = chars.as_str();
    }
    out.push_str(rest);
}

/// Whether a redirection names a file, rather than a descriptor or a device.
pub(super) fn names_file(operator: &str, target: &str) -> bool {
    let descriptor =
        operator.ends_with('&') && target.bytes().all(|b| b.is_ascii_digit() || b == b'-');
    !descriptor && !DEVICES.contains(&target)
}
