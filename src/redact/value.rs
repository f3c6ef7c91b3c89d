//! Where a secret's value starts and ends.
//!
//! The text may be JSON, or a command within a command, so quotes and line breaks may be escaped.

use std::ops::Range;

use super::likeness::{is_code, is_readable};
use super::names::SecretKind;
use crate::words::is_among;

/// A value is judged by this many bytes, so that passing over a long one costs no more than a
/// short one.
const JUDGED: usize = 200;
/// A quote has this many backslashes before it in a string that is nested four deep.
const MAX_ESCAPES: usize = 15;

/// A shell puts an apostrophe in single quotes in these ways.
const APOSTROPHES: &[&[u8]] = &[br"'\''", br#"'"'"'"#];

/// These schemes stay readable. Any other is masked with what follows it.
const SCHEMES: &[&str] =
    &["bearer ", "basic ", "token ", "digest ", "negotiate ", "apikey ", "bot "];

/// Languages put these before the quote that opens a string.
#[rustfmt::skip]
const STRING_PREFIXES: &[&str] = &[
    "", "$", "@", "$@", "f", "r", "b", "u", "rb", "br", "rf", "fr", "r#", "u8", "F", "R", "B", "U",
    "L", "N", "E",
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum End {
    /// A quote behind as many backslashes as the opening one.
    Quote(u8, usize),
    /// The end of a string of several lines.
    Mark(&'static str),
    /// White space, a quote or an operator.
    ShellWord,
    /// White space or a quote.
    Word,
    /// A line break or a quote.
    Line,
}

/// If a string opens at `start`, returns where its content starts and what ends it.
pub(crate) fn opening(text: &str, start: usize) -> Option<(usize, End)> {
    let rest = text.get(start..)?;
    for (open, close) in [("\"\"\"", "\"\"\""), ("'''", "'''"), ("@'\n", "'@"), ("@\"\n", "\"@")] {
        if let Some(content) = rest.strip_prefix(open) {
            return Some((text.len() - content.trim_start().len(), End::Mark(close)));
        }
    }
    // Straight after `=`, a backtick runs a command.
    if rest.starts_with('`') && text[..start].ends_with([' ', '(', ':']) {
        return Some((start + 1, End::Quote(b'`', 0)));
    }
    STRING_PREFIXES.iter().find_map(|prefix| {
        let rest = rest.strip_prefix(prefix)?.as_bytes();
        let escapes = rest.iter().take(MAX_ESCAPES).take_while(|&&byte| byte == b'\\').count();
        let quote = *rest.get(escapes).filter(|quote| b"\"'".contains(quote))?;
        Some((start + prefix.len() + escapes + 1, End::Quote(quote, escapes)))
    })
}

/// If a string opens at `start` and is closed, returns its content and the place after it.
pub(crate) fn string(text: &str, start: usize) -> Option<(Range<usize>, usize)> {
    let (from, end @ End::Quote(quote, escapes)) = opening(text, start)? else { return None };
    let to = from + length(&text[from..], end);
    (text.as_bytes().get(to + escapes) == Some(&quote)).then_some((from..to, to + escapes + 1))
}

/// Returns the text after a line break at its start.
pub(crate) fn after_line_break(text: &str) -> Option<&str> {
    match text.as_bytes() {
        [b'\n', ..] => Some(&text[1..]),
        [b'\r', b'\n', ..] | [b'\\', b'n', ..] => Some(&text[2..]),
        [b'\\', b'r', b'\\', b'n', ..] => Some(&text[4..]),
        _ => None,
    }
}

/// Returns the text after its first blanks, and after any line that is continued among them.
pub(crate) fn after_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches([' ', '\t']);
        let continued = match text.as_bytes() {
            [b'\\', b'\\', ..] => after_line_break(&text[2..]).or(after_line_break(&text[1..])),
            [b'\\' | b'`' | b'^', ..] => after_line_break(&text[1..]),
            _ => None,
        };
        match continued {
            Some(rest) => text = rest,
            None => return text,
        }
    }
}

/// Returns the secret at `start`, in a command line or a query string.
pub(crate) fn argument(text: &str, start: usize, kind: SecretKind) -> Option<Range<usize>> {
    let may_be_option = text[..start].ends_with([' ', '\n']);
    read(text, start, kind, End::ShellWord, |bare| !(may_be_option && bare.starts_with('-')))
}

/// A shell joins `a"b c"d` into one word. This returns the secret lengthened to that word's end.
pub(crate) fn with_joined_parts(text: &str, mut secret: Range<usize>) -> Range<usize> {
    // A quote before anything but a letter or digit closes a string around the whole assignment.
    while text[secret.end..].trim_start_matches('\\').starts_with(['"', '\''])
        && let Some((content, after)) = string(text, secret.end)
        && text[content].starts_with(char::is_alphanumeric)
    {
        secret.end = after + length(&text[after..], End::ShellWord);
    }
    secret
}

/// Returns the secret at `start`, if it is in quotes.
pub(crate) fn literal(text: &str, start: usize, kind: SecretKind) -> Option<Range<usize>> {
    opening(text, start)?;
    argument(text, start, kind)
}

/// Returns the secret at `start`, after `name:` or `name =`. Unless it `is_certain` to be a
/// setting, it may be prose or code, where a bare word counts only if it is no word of either.
pub(crate) fn setting(
    text: &str,
    start: usize,
    kind: SecretKind,
    is_certain: bool,
) -> Option<Range<usize>> {
    let end = if kind == SecretKind::Cookie { End::Line } else { End::Word };
    read(text, start, kind, end, |bare| match kind {
        SecretKind::Cookie => bare.contains('='),
        SecretKind::Possible => true,
        SecretKind::Password if is_certain => true,
        _ if !bare.bytes().all(|byte| byte.is_ascii_alphabetic() || b"._".contains(&byte)) => {
            is_certain || bare.len() >= 6
        }
        _ => {
            // An example is the commit subject `auth: stop the retries`.
            let after = text[start + bare.len()..].strip_prefix(' ');
            let starts_sentence = after.is_some_and(|after| after.starts_with(char::is_alphabetic));
            !bare.contains('.') && (bare.len() >= 20 || (is_certain && !starts_sentence))
        }
    })
}

fn read(
    text: &str,
    start: usize,
    kind: SecretKind,
    bare_end: End,
    accepts: impl Fn(&str) -> bool,
) -> Option<Range<usize>> {
    let (mut start, end) = opening(text, start).unwrap_or((start, bare_end));
    let rest = text.get(start..)?;
    // Such a quote closes an earlier string.
    let after_punctuation = rest.strip_prefix([',', ';', ')', '|']);
    if rest.starts_with(' ')
        || after_punctuation.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    {
        return None;
    }
    let scheme = if kind == SecretKind::Password { 0 } else { scheme_length(rest) };
    start += scheme;

    let rest = &text[start..];
    let head = &judged(rest)[..length(judged(rest), end)];
    let is_bare = !matches!(end, End::Quote(..) | End::Mark(_));
    if is_readable(head, kind) || (is_bare && (is_code(head) || !(scheme > 0 || accepts(head)))) {
        return None;
    }
    let line_end = start + length(rest, end);
    match end {
        End::Quote(quote, escapes) => {
            Some(start..closing_below(text, line_end, quote, escapes).unwrap_or(line_end))
        }
        _ => Some(start..line_end),
    }
}

/// Returns where a string closes that is still open at `line_end`. A quote that seems to open
/// another string does not count.
fn closing_below(text: &str, line_end: usize, quote: u8, escapes: usize) -> Option<usize> {
    let mut at = line_end;
    while text[at..].starts_with(['\n', '\r']) {
        at += 1 + length(&text[at + 1..], End::Quote(quote, escapes));
    }
    let after = text.get(at + escapes..)?.strip_prefix(char::from(quote))?;
    let ends_word = after.chars().next().is_none_or(|next| " \n\r;,)]}".contains(next));
    (ends_word && !text[..at].ends_with([' ', '=', '('])).then_some(at)
}

/// A bare password on a line of its own may hold what would end it elsewhere. This returns the
/// secret lengthened to `end`, if nothing but a comment follows there.
pub(crate) fn to_line_end(text: &str, secret: Range<usize>, end: End) -> Range<usize> {
    let rest = &text[secret.end..];
    let more = &rest[..length(rest, end)];
    let more = more.split_once(" #").map_or(more, |(value, _)| value.trim_end());
    let after = rest[more.len()..].trim_start_matches(' ');
    let ends_line = after.is_empty() || after.starts_with('#') || after_line_break(after).is_some();
    // A comma parts the members of an object.
    if ends_line && !more.starts_with(',') { secret.start..secret.end + more.len() } else { secret }
}

/// Returns as much of a text as a value is judged by.
pub(crate) fn judged(text: &str) -> &str {
    &text[..text.floor_char_boundary(JUDGED)]
}

/// Returns the length of the well-known scheme that the text starts with, or 0.
pub(crate) fn scheme_length(text: &str) -> usize {
    let mut starts = SCHEMES.iter().filter_map(|scheme| text.get(..scheme.len()));
    starts.find(|start| is_among(start, SCHEMES)).map_or(0, str::len)
}

/// Returns the length of the value that the text starts with.
pub(crate) fn length(text: &str, end: End) -> usize {
    if let End::Mark(mark) = end {
        return text[..text.find(mark).unwrap_or(text.len())].trim_end().len();
    }
    let bytes = text.as_bytes();
    let mut at = 0;
    while at < bytes.len() {
        let backslashes = bytes[at..].iter().take_while(|&&byte| byte == b'\\').count();
        let Some(&byte) = bytes.get(at + backslashes) else { break };
        if end == End::Quote(b'\'', 0)
            && let Some(apostrophe) = APOSTROPHES.iter().find(|way| bytes[at..].starts_with(way))
        {
            at += apostrophe.len();
            continue;
        }
        let ends = match (end, byte) {
            (_, b'\n' | b'\r') => true,
            (End::Quote(quote, opening), _)
                if byte == quote && backslashes % (2 * opening + 2) == opening =>
            {
                return at + backslashes - opening;
            }
            (End::Quote(quote, opening), _) => byte == quote && backslashes < opening,
            (_, b'"' | b'\'' | b'`') => true,
            (_, b'n' | b'r' | b't') => backslashes > 0,
            (End::ShellWord, b' ' | b'\t' | b';' | b'&' | b'|' | b'<' | b'>') => backslashes == 0,
            (End::Word, b' ' | b'\t') => true,
            _ => false,
        };
        if ends {
            break;
        }
        at += backslashes + 1;
    }
    match end {
        End::Quote(..) => at,
        // What closes the list, object or rule around a bare value is not part of it.
        _ => text[..at].trim_end_matches([',', ';', ')', '}', ' ']).trim_end_matches(":*").len(),
    }
}

/// Returns the length of the text's first line.
pub(crate) fn line_length(text: &str) -> usize {
    let mut breaks = memchr::memchr3_iter(b'\n', b'\r', b'\\', text.as_bytes());
    breaks.find(|&at| after_line_break(&text[at..]).is_some()).unwrap_or(text.len())
}

/// Returns the lines after the break at `start` that are indented by more than `indent`.
pub(crate) fn block(text: &str, start: usize, indent: usize) -> Option<Range<usize>> {
    let (mut first, mut end) = (None, start);
    while let Some(line) = after_line_break(&text[end..]) {
        let content = line.trim_start_matches([' ', '\t']);
        if line.len() - content.len() <= indent {
            break;
        }
        let from = text.len() - content.len();
        first.get_or_insert(from);
        end = from + line_length(content);
    }
    Some(first?..end)
}
