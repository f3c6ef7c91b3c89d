//! Matches a pattern against the start of a line.
//!
//! `@` is the name of the call's tool, `~` is any one word, `*` is any text, `&` is any text that
//! names a rule, and a `$` at the end is the end of the line. A pattern is ASCII.

use crate::tool::{Dialect, Tool};

fn is_wildcard(byte: u8) -> bool {
    matches!(byte, b'@' | b'~' | b'*' | b'&' | b'$')
}

/// `str::contains` uses vector instructions for a needle of up to this length.
const LONGEST_QUICK_SEARCH: usize = 32;

pub(crate) struct Fit<'a> {
    pub rule: Option<&'a str>,
}

/// Rules out most patterns by their first byte.
#[inline]
pub(crate) fn may_start(pattern: &str, line: &str) -> bool {
    let first = pattern.as_bytes().first();
    first == line.as_bytes().first() || matches!(first, Some(b'@' | b'~' | b'*' | b'&'))
}

pub(crate) fn fit<'a>(pattern: &str, line: &'a str, tool: Option<&str>) -> Option<Fit<'a>> {
    let same = (pattern.bytes().zip(line.bytes()))
        .take_while(|&(wanted, byte)| wanted == byte && !is_wildcard(wanted))
        .count();
    let line = &line[same..];
    let Some((next, rest)) = pattern[same..].split_at_checked(1) else {
        return Some(Fit { rule: None });
    };
    match (next, tool) {
        ("$", _) if line.trim_end().is_empty() => Some(Fit { rule: None }),
        ("@", Some(name)) => {
            let (word, after) = line.split_at(line.find(ends_tool_name).unwrap_or(line.len()));
            if names_tool(word, name) { fit(rest, after, tool) } else { None }
        }
        ("@" | "~", _) => match line.find(' ') {
            Some(end) if end > 0 => fit(rest, &line[end..], tool),
            _ => None,
        },
        ("*" | "&", _) => {
            let literal = &rest[..rest.bytes().position(is_wildcard).unwrap_or(rest.len())];
            // `contains` is several times faster than a search at ruling a line out.
            if !line.contains(&literal[..literal.len().min(LONGEST_QUICK_SEARCH)]) {
                return None;
            }
            line.match_indices(literal).find_map(|(at, _)| {
                let found = fit(rest, &line[at..], tool)?;
                Some(if next == "&" { Fit { rule: Some(&line[..at]) } } else { found })
            })
        }
        _ => None,
    }
}

fn ends_tool_name(character: char) -> bool {
    !character.is_alphanumeric() && !['_', '-'].contains(&character)
}

/// A tool that runs Bash commands goes through the Bash tool's checks, which use their own name.
fn names_tool(word: &str, name: &str) -> bool {
    let tool = Tool::named(name);
    word == name
        || (!tool.name.is_empty() && Tool::named(word) == tool)
        || (word == "Bash" && tool.dialect() == Some(Dialect::Bash))
}
