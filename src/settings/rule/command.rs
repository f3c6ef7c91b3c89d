//! The patterns of `Bash(…)` and `PowerShell(…)` rules.

use std::borrow::Cow;

use crate::shell::powershell;
use crate::tool::Dialect;

/// Literal pieces, with any text between them.
#[derive(Debug, Clone)]
pub(crate) struct Wildcard(Vec<String>);

impl Wildcard {
    /// `\*` is a literal star.
    pub(crate) fn new(pattern: &str) -> Wildcard {
        let mut pieces: Vec<String> = Vec::new();
        for piece in pattern.split('*') {
            match pieces.last_mut() {
                Some(last) if last.ends_with('\\') => {
                    last.pop();
                    last.extend(["*", piece]);
                }
                _ => pieces.push(piece.to_owned()),
            }
        }
        Wildcard(pieces)
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        let [first, middle @ .., last] = &self.0[..] else { return self.0[0] == text };
        let between =
            text.strip_prefix(first.as_str()).and_then(|rest| rest.strip_suffix(last.as_str()));
        let Some(between) = between else { return false };
        let mut pieces = middle.iter();
        pieces.try_fold(between, |rest, piece| Some(rest.split_once(piece.as_str())?.1)).is_some()
    }
}

#[derive(Debug, Clone)]
pub(crate) enum CommandPattern {
    Exact(String),
    /// `P:*`: these words, alone or with more after them.
    Prefix(String),
    Wildcard(Wildcard),
}

impl CommandPattern {
    pub(crate) fn new(dialect: Dialect, pattern: &str) -> CommandPattern {
        let pattern = match dialect {
            Dialect::Bash => Cow::Borrowed(pattern),
            Dialect::PowerShell => Cow::Owned(powershell::with_canonical_program(pattern)),
        };
        if let Some(prefix) = pattern.strip_suffix(":*").filter(|prefix| !prefix.is_empty()) {
            return CommandPattern::Prefix(collapse_blanks(prefix).into_owned());
        }
        match Wildcard::new(&collapse_blanks(pattern.trim())) {
            Wildcard(pieces) if pieces.len() == 1 => CommandPattern::Exact(pattern.into_owned()),
            wildcard => CommandPattern::Wildcard(wildcard),
        }
    }

    /// `collapsed` is `text` after `collapse_blanks`.
    pub(crate) fn matches(&self, text: &str, collapsed: &str) -> bool {
        match self {
            CommandPattern::Exact(exact) => exact == text,
            CommandPattern::Prefix(prefix) => collapsed
                .strip_prefix(prefix.as_str())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(' ')),
            CommandPattern::Wildcard(wildcard) => {
                // A sole final ` *` is optional.
                let is_bare = match &wildcard.0[..] {
                    [words, end] => end.is_empty() && words.strip_suffix(' ') == Some(collapsed),
                    _ => false,
                };
                is_bare || wildcard.matches(collapsed)
            }
        }
    }

    /// The program that every matching text starts with, if the pattern names it in full.
    pub(crate) fn first_word(&self) -> Option<&str> {
        let word = match self {
            CommandPattern::Exact(text) | CommandPattern::Prefix(text) => text.split(' ').next()?,
            CommandPattern::Wildcard(wildcard) => wildcard.0.first()?.split_once(' ')?.0,
        };
        Some(word).filter(|word| {
            !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric())
        })
    }

    /// A word that every matching text holds.
    pub(crate) fn required_literal(&self) -> &str {
        let pieces = match self {
            CommandPattern::Exact(text) | CommandPattern::Prefix(text) => {
                std::slice::from_ref(text)
            }
            CommandPattern::Wildcard(wildcard) => &wildcard.0,
        };
        pieces
            .iter()
            .flat_map(|piece| piece.split([' ', '\t']))
            .max_by_key(|word| word.len())
            .unwrap_or_default()
    }

    /// A command that it matches, with `anything` wherever any text may stand.
    pub(crate) fn sample(&self, anything: &str) -> String {
        match self {
            CommandPattern::Exact(exact) => exact.clone(),
            CommandPattern::Prefix(prefix) => format!("{prefix} {anything}"),
            CommandPattern::Wildcard(wildcard) => wildcard.0.join(anything),
        }
    }
}

/// Turns each run of spaces and tabs into one space.
pub(crate) fn collapse_blanks(text: &str) -> Cow<'_, str> {
    if !text.contains('\t') && !text.contains("  ") {
        return Cow::Borrowed(text);
    }
    let mut bytes = text.replace('\t', " ").into_bytes();
    bytes.dedup_by(|a, b| *a == b' ' && *b == b' ');
    Cow::Owned(String::from_utf8_lossy(&bytes).into_owned())
}
