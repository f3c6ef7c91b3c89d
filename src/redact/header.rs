//! The value of an authorisation header, which may have any scheme and several parameters.

use std::ops::Range;

use super::likeness::{is_code, is_plain, is_readable, looks_random};
use super::names::SecretKind;
use super::value::{self, End};
use crate::denial::MASK;

const KIND: SecretKind = SecretKind::Authorization;

/// Where the header stands, which decides how far its value goes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Standing {
    /// It starts a string that ends so.
    InString(End),
    OwnLine,
    AmongWords,
}

impl Standing {
    /// Returns the length of the value that the text starts with.
    fn length(self, text: &str) -> usize {
        match self {
            Standing::InString(end) => value::length(text, end),
            _ => unquoted_length(text, self == Standing::OwnLine),
        }
    }
}

/// Returns the secret in the value at `start`.
pub(crate) fn credentials(text: &str, start: usize, standing: Standing) -> Option<Range<usize>> {
    if value::opening(text, start).is_some() {
        return match value::literal(text, start, KIND) {
            Some(secret) if !is_scheme(&text[secret.clone()]) => Some(secret),
            _ => joined_to(text, value::string(text, start)?.1),
        };
    }
    let scheme = value::scheme_length(&text[start..]);
    let head = value::judged(&text[start..]);
    let head = &head[..standing.length(head)];
    if let Standing::InString(End::Quote(_, escapes)) = standing
        && is_scheme(head)
    {
        return joined_to(text, start + head.len() + escapes + 1);
    }
    let secret = head.get(scheme..)?;
    // Version 0.1.0 masked a scheme that it did not know, and left what follows.
    if let Some(rest) = secret.strip_prefix(MASK) {
        let is_left = standing != Standing::AmongWords || looks_random(rest);
        if rest.is_empty() || !is_left {
            return None;
        }
        return Some(start + scheme..start + standing.length(&text[start..]));
    }
    let is_prose = scheme == 0
        && is_plain(head.trim_end_matches([';', '}', ')', ' ']))
        && (standing == Standing::AmongWords || head.split(' ').count() > 2);
    if is_prose || is_readable(secret, KIND) || is_code(secret) {
        return None;
    }
    Some(start + scheme..start + standing.length(&text[start..]))
}

fn is_scheme(string: &str) -> bool {
    string.ends_with(' ') && is_plain(string)
}

/// Returns the string that is joined to a scheme whose own string ends at `start`.
fn joined_to(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = text.get(start..)?;
    match rest.trim_start_matches(' ').strip_prefix(['+', '.', '%']) {
        Some(rest) => value::literal(text, text.len() - rest.trim_start().len(), SecretKind::Token),
        None if rest.starts_with(|c: char| c.is_alphanumeric() || "\"'".contains(c)) => {
            value::argument(text, start, SecretKind::Token)
        }
        None => None,
    }
}

/// Among other words, the value is a scheme, one word, and each word after a comma.
fn unquoted_length(text: &str, is_whole_line: bool) -> usize {
    let mut end = 0;
    loop {
        let is_first = end == 0;
        end += value::length(&text[end..], End::Word);
        if text[..end].ends_with('=')
            && let Some((content, after)) = value::string(text, end)
            && text[content].starts_with(|c: char| c != ' ')
        {
            end = after;
        }
        let rest = &text[end..];
        let next = match (rest.strip_prefix(','), rest.strip_prefix(' ')) {
            (Some(next), _) => next.trim_start_matches(' '),
            (_, Some(next)) if is_whole_line || (is_first && !looks_random(&text[..end])) => next,
            _ => return end,
        };
        let word = &next[..value::length(next, End::Word)];
        let is_parameter = !rest.starts_with(',') || word.contains('=');
        if word.is_empty() || !is_parameter {
            return end;
        }
        end = text.len() - next.len();
    }
}
