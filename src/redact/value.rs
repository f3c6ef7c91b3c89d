//! Where a secret's value ends, and whether it is a secret at all.

use std::ops::Range;

use super::MASK;
use super::names::Kind;

/// A value is judged by this many bytes, so that passing over a long one costs no more than a short one.
const JUDGED: usize = 200;

const SCHEMES: [&str; 7] =
    ["bearer ", "basic ", "token ", "digest ", "negotiate ", "apikey ", "bot "];

/// What code and configuration put where a value would be.
const NO_VALUES: [&str; 20] = [
    "true",
    "false",
    "null",
    "none",
    "nil",
    "undefined",
    "yes",
    "no",
    "on",
    "off",
    "string",
    "str",
    "await",
    "new",
    "required",
    "read",
    "write",
    "include",
    "same-origin",
    "bearer",
];

#[derive(Clone, Copy)]
enum End {
    /// A quote, behind as many backslashes as the opening one: the text may be JSON, or a command within a command.
    Quote(u8, usize),
    /// White space, a quote or an operator.
    ShellWord,
    /// White space or a quote.
    Word,
    /// A line break or a quote.
    Line,
}

/// The secret at `start`, in a command line or a query string.
pub fn argument(text: &str, start: usize, kind: Kind) -> Option<Range<usize>> {
    read(text, start, kind, End::ShellWord, |bare| {
        !bare.starts_with('-') || !text[..start].ends_with(' ')
    })
}

/// The secret at `start`, after `name:` or `name =`. Unless it `is_certain` to be a setting, it may be prose
/// or code, where a bare word counts only if it looks like no word of either.
pub fn setting(text: &str, start: usize, kind: Kind, is_certain: bool) -> Option<Range<usize>> {
    let end = if kind == Kind::Cookie { End::Line } else { End::Word };
    read(text, start, kind, end, |bare| match kind {
        Kind::Cookie => bare.contains('='),
        Kind::Password | Kind::Authorization if is_certain => true,
        _ => {
            let is_word =
                bare.bytes().all(|byte| byte.is_ascii_alphabetic() || b"._".contains(&byte));
            if !is_word {
                return is_certain || bare.len() >= 6;
            }
            // As in the commit subject `auth: stop the retries`.
            let after = text[start + bare.len()..].strip_prefix(' ');
            let starts_sentence = after.is_some_and(|after| after.starts_with(char::is_alphabetic));
            !bare.contains('.') && (bare.len() >= 20 || (is_certain && !starts_sentence))
        }
    })
}

fn read(
    text: &str,
    start: usize,
    kind: Kind,
    bare_end: End,
    accepts: impl Fn(&str) -> bool,
) -> Option<Range<usize>> {
    let rest = text.get(start..)?;
    let backslashes = rest.bytes().take_while(|&byte| byte == b'\\').count();
    let (mut start, end) = match rest.as_bytes().get(backslashes) {
        Some(&quote @ (b'"' | b'\'')) => (start + backslashes + 1, End::Quote(quote, backslashes)),
        _ => (start, bare_end),
    };
    // Such a quote closes an earlier string.
    let after_punctuation = text[start..].strip_prefix([',', ';', ')', '|']);
    if text[start..].starts_with(' ')
        || after_punctuation.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    {
        return None;
    }
    let has = |scheme: &&&str| {
        text.get(start..start + scheme.len()).is_some_and(|it| it.eq_ignore_ascii_case(scheme))
    };
    let scheme = SCHEMES.iter().find(has).filter(|_| kind != Kind::Password);
    start += scheme.map_or(0, |scheme| scheme.len());

    let rest = &text[start..];
    let head = &rest[..rest.floor_char_boundary(JUDGED)];
    let head = &head[..length(head, end)];
    let is_bare = !matches!(end, End::Quote(..));
    if is_readable(head, kind)
        || (is_bare && (is_code(head) || !(scheme.is_some() || accepts(head))))
    {
        return None;
    }
    Some(start..start + length(rest, end))
}

fn length(text: &str, end: End) -> usize {
    let bytes = text.as_bytes();
    let mut at = 0;
    while at < bytes.len() {
        let backslashes = bytes[at..].iter().take_while(|&&byte| byte == b'\\').count();
        let Some(&byte) = bytes.get(at + backslashes) else { break };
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

/// Whether the value of a secret's name gives nothing away.
pub fn is_readable(value: &str, kind: Kind) -> bool {
    let is_count =
        value.len() < 8 && value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    is_placeholder(value)
        || is_path(value)
        || NO_VALUES.iter().any(|word| value.eq_ignore_ascii_case(word))
        || (is_count && kind != Kind::Password)
}

/// Whether it stands for a value: a variable, a template's slot, a rule's wildcard, a mask.
pub fn is_placeholder(value: &str) -> bool {
    let is_name = |name: &str| {
        let has = |test: fn(&u8) -> bool| name.as_bytes().iter().any(test);
        // `$ecret99` is more likely a password than a variable.
        let is_mixed = has(u8::is_ascii_lowercase) && has(u8::is_ascii_digit);
        !is_mixed && !name.contains(['!', '@', '#', '%'])
    };
    let between = |open, close| value.starts_with(open) && value.ends_with(close);
    value == MASK
        || value.chars().all(|c| "*.:…\\".contains(c))
        || ["${", "$(", "{{", "$env:"].iter().any(|opening| value.starts_with(opening))
        || value.strip_prefix('$').is_some_and(is_name)
        || [('<', '>'), ('{', '}'), ('%', '%')]
            .into_iter()
            .any(|(open, close)| between(open, close))
}

/// A key in base64 can start with a slash too, but hardly with a folder's name.
fn is_path(value: &str) -> bool {
    let top_folder =
        value.strip_prefix('/').and_then(|rest| rest.split_once('/')).map(|(folder, _)| folder);
    top_folder.is_some_and(|name| {
        name == "Users" || (name.len() > 2 && name.bytes().all(|b| b.is_ascii_lowercase()))
    }) || ["./", "../", "~/"].iter().any(|start| value.starts_with(start))
        || matches!(value.get(1..3), Some(":\\" | ":/"))
}

/// Whether a bare value is a call, an index, a generic type, a list or a look-up in the environment.
fn is_code(value: &str) -> bool {
    let after_name =
        value.trim_start_matches(|c: char| c.is_ascii_alphabetic() || "_.:$".contains(c));
    let is_plain = after_name.len() == value.len() || !value.contains(|c: char| c.is_ascii_digit());
    (is_plain && after_name.starts_with(['(', '[', '{', '<'])) || value.contains(".env.")
}
