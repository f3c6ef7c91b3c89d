//! Finds one shape of secret with a regular expression, which is compiled when it is first needed.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::likeness::{is_placeholder, looks_random};
use super::names::SecretKind;
use super::value;

pub(crate) struct Shape {
    /// The pattern is tried only on a text with one of these, and one of `also` if it has any.
    pub keywords: &'static [&'static str],
    also: &'static [&'static str],
    /// The match must start a word, because ordinary words end in its prefix.
    starts_word: bool,
    secret: Secret,
    pattern: &'static str,
    regex: OnceLock<Regex>,
}

#[derive(Clone, Copy)]
pub(crate) enum Secret {
    /// The pattern's first group that took part, or all of it if it has none.
    Matched,
    /// The same, if it looks random.
    Random,
    /// The shell word after the match.
    Follows,
}

pub(crate) const fn token(keywords: &'static [&'static str], pattern: &'static str) -> Shape {
    shape(keywords, &[], false, Secret::Matched, pattern)
}

pub(crate) const fn word(keywords: &'static [&'static str], pattern: &'static str) -> Shape {
    shape(keywords, &[], true, Secret::Matched, pattern)
}

pub(crate) const fn command(
    keywords: &'static [&'static str],
    also: &'static [&'static str],
    pattern: &'static str,
) -> Shape {
    shape(keywords, also, true, Secret::Follows, pattern)
}

pub(crate) const fn shape(
    keywords: &'static [&'static str],
    also: &'static [&'static str],
    starts_word: bool,
    secret: Secret,
    pattern: &'static str,
) -> Shape {
    Shape { keywords, also, starts_word, secret, pattern, regex: OnceLock::new() }
}

impl Shape {
    /// Whether a keyword, which was found in any case, can be part of a match.
    pub(crate) fn may_start(&self, text: &str, at: usize, keyword: &str) -> bool {
        text[at..].starts_with(keyword)
            && (!self.starts_word || starts_word(&text.as_bytes()[..at]))
    }

    pub(crate) fn is_worth_trying(&self, text: &str) -> bool {
        self.also.is_empty() || self.also.iter().any(|word| text.contains(word))
    }

    pub(crate) fn find(&self, text: &str, secrets: &mut Vec<Range<usize>>) {
        if !self.is_worth_trying(text) {
            return;
        }
        let (regex, mut from) = (self.regex.get_or_init(|| self.compile()), 0);
        while let Some(groups) = regex.captures_at(text.as_bytes(), from) {
            from = groups.get_match().end();
            let secret = match self.secret {
                Secret::Follows => value::argument(text, from, SecretKind::Password),
                Secret::Matched | Secret::Random => {
                    // The first group is the whole pattern, without what comes before a word.
                    let group = groups.iter().skip(2).flatten().next().or(groups.get(1));
                    group.map(|group| group.range()).filter(|range| {
                        text.get(range.clone()).is_some_and(|found| self.accepts(found))
                    })
                }
            };
            from = secret.as_ref().map_or(from, |secret| secret.end.max(from));
            secrets.extend(secret);
        }
    }

    fn accepts(&self, found: &str) -> bool {
        !is_placeholder(found) && (!matches!(self.secret, Secret::Random) || looks_random(found))
    }

    fn compile(&self) -> Regex {
        let start = if self.starts_word { r"(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{2})" } else { "" };
        let pattern = self.pattern.replace('…', r"(?: (?:[^|;&\n\\]|\\[^n]|\\{3}n)*?)??");
        RegexBuilder::new(&format!("{start}({pattern})"))
            .unicode(false)
            .build()
            .expect("the tests try every pattern")
    }
}

/// An escape such as `\n` or `%3D` ends in a letter or digit, but parts words all the same.
pub(crate) fn starts_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}
