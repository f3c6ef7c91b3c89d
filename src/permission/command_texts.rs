//! The texts that a deny or ask rule's command pattern is tried on.
//!
//! For `sudo /bin/rm 'a'|wc` they are the commands `sudo /bin/rm 'a'`, `sudo /bin/rm a`,
//! `/bin/rm a`, `rm a` and `wc`, the line as written, and the spaced line `sudo /bin/rm 'a' | wc`.

use std::borrow::Cow;
use std::ops::Range;

use super::programs::{
    KnownProgram, basename, innermost, inside_harmless, layers, without_assignments, wrapped,
};
use super::rule::collapse_blanks;
use crate::path::Place;
use crate::shell::line::{Command, Dialect, Line, Word};
use crate::shell::powershell::{canonical, with_canonical_program};

/// Of the layers beyond these only the innermost is tried, which keeps the work linear.
const MAX_LAYERS: usize = 16;

pub(super) struct CommandText {
    pub text: String,
    /// Where it comes from in the line.
    pub span: Range<usize>,
    pub extent: Extent,
    collapsed: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) enum Extent {
    Command,
    LineAsWritten,
    /// It is the line with one space on each side of every operator, and no line breaks.
    SpacedLine,
}

impl CommandText {
    fn new(text: String, span: Range<usize>, extent: Extent) -> CommandText {
        let collapsed = match collapse_blanks(&text) {
            Cow::Owned(collapsed) => Some(collapsed),
            Cow::Borrowed(_) => None,
        };
        CommandText { text, span, extent, collapsed }
    }

    pub(super) fn collapsed(&self) -> &str {
        self.collapsed.as_deref().unwrap_or(&self.text)
    }
}

pub(super) fn command_texts(line: &Line, dialect: Dialect, place: &Place) -> Vec<CommandText> {
    let mut all = Vec::new();
    for command in line.commands.iter().filter(|command| !command.words.is_empty()) {
        let mut texts = match dialect {
            Dialect::Bash => of_bash_command(line, command, place),
            Dialect::PowerShell => of_powershell_command(line, command),
        };
        texts.sort_unstable();
        texts.dedup();
        let texts = texts.into_iter();
        all.extend(texts.map(|text| CommandText::new(text, command.span.clone(), Extent::Command)));
    }
    if line.commands.len() > 1 || line.unanalysable {
        let texts = match dialect {
            Dialect::Bash => of_bash_line(line),
            Dialect::PowerShell => {
                vec![(with_canonical_program(line.source.trim()), Extent::LineAsWritten)]
            }
        };
        let texts = texts.into_iter();
        all.extend(
            texts.map(|(text, extent)| CommandText::new(text, 0..line.source.len(), extent)),
        );
    }
    all
}

fn join(program: &str, arguments: &[Word]) -> String {
    arguments.iter().fold(program.to_owned(), |text, word| text + " " + &word.text)
}

/// Returns where the command starts: as written, and after its assignments and harmless wrappers.
fn starts(command: &Command) -> impl Iterator<Item = usize> {
    let words = &command.words[..];
    let starts = [words, without_assignments(words), innermost(words, inside_harmless)];
    starts.into_iter().filter_map(|words| Some(words.first()?.span.start))
}

/// Takes off all leading assignments, or else all harmless wrappers, or else one other wrapper.
fn inside_any(words: &[Word]) -> Option<&[Word]> {
    let mut inner = [without_assignments(words), innermost(words, inside_harmless)].into_iter();
    inner.find(|inner| inner.len() < words.len()).or_else(|| wrapped(words))
}

fn of_bash_command(line: &Line, command: &Command, place: &Place) -> Vec<String> {
    let mut unquoted = Vec::new();
    let mut layers = layers(&command.words, inside_any);
    let mut tried: Vec<_> = layers.by_ref().take(MAX_LAYERS).collect();
    tried.extend(layers.last());
    for (program, arguments) in tried.into_iter().filter_map(<[Word]>::split_first) {
        unquoted.push(join(&program.text, arguments));
        if program.text.contains('/') && !program.is_assignment() {
            unquoted.push(join(basename(&program.text), arguments));
        }
    }
    for text in unquoted.iter_mut().filter(|text| text.contains('$')) {
        *text = text.replace("$HOME", &place.home).replace("$PWD", &place.cwd);
    }
    starts(command).map(|start| line.written(start..command.span.end)).chain(unquoted).collect()
}

/// Each text also comes without what wraps the line's first command.
fn of_bash_line(line: &Line) -> Vec<(String, Extent)> {
    let first = line.commands.iter().find(|command| !command.substituted);
    let first = first.filter(|first| line.written(0..first.span.start).is_empty());
    let mut starts: Vec<_> = [0].into_iter().chain(first.into_iter().flat_map(starts)).collect();
    starts.dedup();
    let texts = starts.into_iter().flat_map(|start| {
        let as_written = line.written(start..line.source.len());
        [(as_written, Extent::LineAsWritten), (spaced(line, start), Extent::SpacedLine)]
    });
    texts.collect()
}

fn spaced(line: &Line, start: usize) -> String {
    let outermost = line.commands.iter().filter(|command| !command.substituted);
    let ends = outermost.flat_map(|command| [command.span.start, command.span.end]);
    let mut bounds = vec![start];
    bounds.extend(ends.filter(|&at| at > start).chain([line.source.len()]));
    let pieces = bounds.windows(2).map(|pair| line.written(pair[0]..pair[1]));
    pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Here the client sees through a module's name and git's own options, but not through a wrapper
/// or a program's folder.
fn of_powershell_command(line: &Line, command: &Command) -> Vec<String> {
    let mut texts = vec![with_canonical_program(&line.written(command.span.clone()))];
    let words = &command.words[usize::from(command.words[0].text == ".")..];
    let Some((program, arguments)) = words.split_first() else { return texts };
    let name = match program.text.split_once('\\') {
        Some((module, name)) if !module.starts_with('.') && !module.ends_with(':') => name,
        _ => &program.text,
    };
    let name = canonical(name.trim_end_matches(".cmd").trim_end_matches(".bat"));
    texts.push(join(&name, arguments).to_lowercase());
    if name == "git" {
        texts.push(join(&name, KnownProgram::named("git").after_options(arguments)).to_lowercase());
    }
    texts
}
