//! Finds the *stem* of a command: its words up to the arguments that a rule may leave open, such
//! as `gh pr view`. The table of programs lists the stems.

use crate::effect::{Stem, innermost, program_named};
use crate::shell::line::Word;

/// `uv run` and `python -m` are the longest launchers that a stem keeps.
const MAX_LAUNCHER_WORDS: usize = 2;

#[derive(Debug, Clone, Copy)]
pub(crate) struct FoundStem {
    /// How many words the stem has, with its launcher.
    pub length: usize,
    pub row: &'static Stem,
}

pub(crate) fn find(words: &[Word]) -> Option<FoundStem> {
    let program = innermost(words)?;
    let start = words.len() - program.words.len();
    // A file that is called by its path may be any program.
    if start > MAX_LAUNCHER_WORDS
        || words[..start].iter().any(|word| word.is_assignment() || is_option(word))
        || words[start].text.contains(['/', '\\', '@'])
    {
        return None;
    }
    let stem = program.program.stems.iter().find(|stem| fits(stem, &program.words[1..]))?;
    Some(FoundStem { length: start + 1 + stem.words.len(), row: stem })
}

/// An option of a launcher may pick another package, but the `-m` of Python only launches.
fn is_option(word: &Word) -> bool {
    word.text.starts_with('-') && word.text != "-m"
}

/// The script `test:unit` is a kind of `test`.
fn fits(stem: &Stem, arguments: &[Word]) -> bool {
    let names = arguments.iter().filter_map(|word| word.text.split(':').next());
    arguments.len() >= stem.words.len()
        && stem.words.iter().zip(names).all(|(listed, name)| listed.contains(&name))
}

/// Whether a command may start with a stem, under the variables and wrappers that rules see through.
pub(crate) fn may_start(words: &[Word]) -> bool {
    let mut names = words.iter().filter_map(|word| word.text.split('.').next());
    names.any(|name| !program_named(name).stems.is_empty())
}

/// Whether a line may give options to a stem. It rules out most lines without parsing them.
pub(crate) fn may_have_options(line: &str) -> bool {
    if !line.contains('-') {
        return false;
    }
    let words = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    let words = words.filter(|word| !word.is_empty());
    let next_words = words.clone().skip(1).chain([""]);
    words.zip(next_words).any(|(word, next)| {
        let stems = program_named(word.trim_end_matches(|c: char| c.is_ascii_digit())).stems;
        stems.iter().any(|stem| stem.words.first().is_none_or(|names| names.contains(&next)))
    })
}
