//! The texts that a deny or ask rule's command pattern is tried on.

use std::borrow::Cow;
use std::ops::Range;

use crate::effect::client::{basename, is_harmless_wrapper, peel, peel_while, without_assignments};
use crate::path::Place;
use crate::settings::rule::collapse_blanks;
use crate::shell::line::{Command, Dialect, Line, Word};

/// Wrappers nested deeper are not peeled.
const MAX_WRAPPERS: usize = 16;

pub(crate) struct Spelling {
    pub text: String,
    /// Where it comes from in the line.
    pub span: Range<usize>,
    /// It is not one simple command, so most patterns must equal it.
    pub is_whole_line: bool,
    collapsed: Option<String>,
}

impl Spelling {
    pub(crate) fn collapsed(&self) -> &str {
        self.collapsed.as_deref().unwrap_or(&self.text)
    }
}

pub(crate) fn spellings(line: &Line, dialect: Dialect, place: &Place) -> Vec<Spelling> {
    let mut all = Vec::new();
    let mut add = |mut texts: Vec<String>, span: &Range<usize>, is_whole_line| {
        texts.sort_unstable();
        texts.dedup();
        for text in texts {
            let text = if dialect == Dialect::PowerShell { text.to_lowercase() } else { text };
            let collapsed = match collapse_blanks(&text) {
                Cow::Owned(collapsed) => Some(collapsed),
                Cow::Borrowed(_) => None,
            };
            all.push(Spelling { text, span: span.clone(), is_whole_line, collapsed });
        }
    };
    for command in line.commands.iter().filter(|command| !command.words.is_empty()) {
        let written = starts(command).map(|start| line.written(start..command.span.end));
        add(written.chain(unquoted(&command.words, place)).collect(), &command.span, false);
    }
    if line.commands.len() > 1 || line.unanalysable {
        add(whole_line(line), &(0..line.source.len()), true);
    }
    all
}

/// Where the command starts, as written and after its assignments and harmless wrappers.
fn starts(command: &Command) -> impl Iterator<Item = usize> {
    let peeled = peel_while(&command.words, is_harmless_wrapper);
    let starts = [&command.words[..], without_assignments(&command.words), peeled];
    starts.into_iter().filter_map(|words| Some(words.first()?.span.start))
}

/// The words without their quotes, at each layer of wrappers, with the program's path and without.
fn unquoted(words: &[Word], place: &Place) -> Vec<String> {
    let join = |program: &str, arguments: &[Word]| {
        let text = arguments.iter().fold(program.to_owned(), |text, word| text + " " + &word.text);
        if text.contains('$') {
            text.replace("$HOME", &place.home).replace("$PWD", &place.cwd)
        } else {
            text
        }
    };
    let next_layer = |words: &&'_ [Word]| -> Option<usize> {
        let bare = without_assignments(words);
        let harmless = peel_while(words, is_harmless_wrapper);
        [bare, harmless]
            .into_iter()
            .find(|inner| inner.len() < words.len())
            .or_else(|| peel(words))
            .map(<[Word]>::len)
    };
    let layers = std::iter::successors(Some(words), |layer| {
        Some(&words[words.len() - next_layer(layer)?..])
    });
    let mut texts = Vec::new();
    for (program, arguments) in layers.take(MAX_WRAPPERS).filter_map(<[Word]>::split_first) {
        texts.push(join(&program.text, arguments));
        if program.text.contains('/') && !program.is_assignment() {
            texts.push(join(basename(&program.text), arguments));
        }
    }
    texts
}

/// The line as written, and with one space around each operator. Both also without what wraps its
/// first command.
fn whole_line(line: &Line) -> Vec<String> {
    let outermost = || line.commands.iter().filter(|command| !command.substituted);
    let first = outermost().next().filter(|first| line.written(0..first.span.start).is_empty());
    let from = |start: usize| {
        let bounds = outermost()
            .flat_map(|command| [command.span.start, command.span.end])
            .filter(|&at| at > start);
        let bounds: Vec<_> = [start].into_iter().chain(bounds).chain([line.source.len()]).collect();
        let pieces = bounds
            .windows(2)
            .map(|pair| line.written(pair[0]..pair[1]))
            .filter(|piece| !piece.is_empty());
        [line.written(start..line.source.len()), pieces.collect::<Vec<_>>().join(" ")]
    };
    let mut starts: Vec<_> = [0].into_iter().chain(first.into_iter().flat_map(starts)).collect();
    starts.dedup();
    starts.into_iter().flat_map(from).collect()
}
