//! What a value looks like: a placeholder, a path, code, plain words or something generated.

use std::ops::Range;

use super::names::SecretKind;
use crate::denial::MASK;
use crate::words::is_among;

/// Code, configuration and sentences put these where a value would be.
#[rustfmt::skip]
const NO_VALUES: &[&str] = &[
    "true", "false", "null", "none", "nil", "undefined", "yes", "no", "y", "on", "off", "string",
    "str", "await", "new", "required", "read", "write", "include", "same-origin", "bearer", "basic",
    "-", "has", "is", "was", "and", "or", "the", "to", "in", "for", "with", "from", "flag",
    "option",
];

/// These start a reference, or the old value in a substitution by `sed`.
const OPENINGS: &[&str] = &["${", "$(", "{{", "#{", "$env:", ".*/", ".*|", ".*#"];

/// Whether the value of a secret's name gives nothing away.
pub(crate) fn is_readable(value: &str, kind: SecretKind) -> bool {
    let is_count =
        value.len() < 8 && value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let is_harmless_kind = match kind {
        SecretKind::Password => false,
        // What follows a comma is another setting.
        SecretKind::Possible => {
            !value.split(',').take(1).flat_map(|first| first.split(' ')).any(looks_random)
        }
        SecretKind::Authorization => {
            let after_scheme = value.split_once(' ').filter(|(scheme, _)| !looks_random(scheme));
            is_count || after_scheme.is_some_and(|(_, rest)| is_placeholder(rest))
        }
        SecretKind::Token | SecretKind::Cookie => is_count,
    };
    is_harmless_kind || is_placeholder(value) || is_path(value) || is_among(value, NO_VALUES)
}

/// Whether it stands for a value: a variable, a template's slot, a wildcard, a mask.
pub(crate) fn is_placeholder(value: &str) -> bool {
    let is_slot =
        matches!(value.as_bytes(), [b'<', .., b'>'] | [b'{', .., b'}'] | [b'%', .., b'%'] | [b'%']);
    value == MASK
        || value == "%s"
        || value.chars().all(|c| "*.:…\\".contains(c))
        || OPENINGS.iter().any(|opening| value.starts_with(opening))
        || value.strip_prefix('$').is_some_and(is_variable_name)
        // A JSON object has braces around it too.
        || (is_slot && !value.contains("\":"))
}

/// `$ecret99` is more likely a password than a variable.
fn is_variable_name(name: &str) -> bool {
    let is_mixed = name.bytes().any(|byte| byte.is_ascii_lowercase())
        && name.bytes().any(|byte| byte.is_ascii_digit());
    !is_mixed && !name.contains(['!', '@', '#', '%'])
}

/// A key in base64 can start with a slash too, but hardly with a folder's name.
fn is_path(value: &str) -> bool {
    let top_folder =
        value.strip_prefix('/').and_then(|rest| rest.split_once('/')).map(|(folder, _)| folder);
    top_folder.is_some_and(|name| name == "Users" || (name.len() > 2 && is_lower_case(name)))
        || ["./", "../", "~/", "file://"].iter().any(|start| value.starts_with(start))
        || matches!(value.get(1..3), Some(":\\" | ":/"))
}

/// Whether it ends as the name of a file does.
pub(crate) fn has_extension(value: &str) -> bool {
    value
        .rsplit_once('.')
        .is_some_and(|(_, end)| (1..=5).contains(&end.len()) && is_lower_case(end))
}

/// Whether a bare value is a call, an index, a generic type, a list or a look-up in the
/// environment.
pub(crate) fn is_code(value: &str) -> bool {
    let after_name =
        value.trim_start_matches(|c: char| c.is_ascii_alphabetic() || "_.:$".contains(c));
    let is_simple =
        after_name.len() == value.len() || !value.contains(|c: char| c.is_ascii_digit());
    (is_simple && after_name.starts_with(['(', '[', '{', '<'])) || value.contains(".env.")
}

/// Whether it could be a word, a phrase or an identifier.
pub(crate) fn is_plain(value: &str) -> bool {
    value
        .split([' ', '_', '-', '.', ',', ':', '/'])
        .all(|word| word.len() < 20 && word.chars().all(char::is_alphabetic) && !looks_random(word))
}

pub(crate) fn is_lower_case(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// Whether it is random, and neither a hash, a UUID nor a path. With little else to go by, only
/// such a value is masked.
pub(crate) fn is_generated(value: &str) -> bool {
    looks_random(value)
        && value.contains(char::is_uppercase)
        && value.contains(char::is_lowercase)
        && !value.contains(['/', '\\'])
}

/// Returns where the generated values are among a text's words.
pub(crate) fn generated_words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut next = 0;
    text.split(['=', ':', '"', '\'', '\\', ' ', '\t', '\n']).filter_map(move |word| {
        let start = next;
        next += word.len() + 1;
        (is_generated(word) && !word.starts_with('-')).then_some(start..start + word.len())
    })
}

/// Whether a machine seems to have made it up: in a long enough run of letters and digits, digits
/// and cases take turns more often than they do in names.
pub(crate) fn looks_random(value: &str) -> bool {
    value.len() >= 10
        && value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random_run)
        && !has_extension(value)
        && !value.contains("://")
}

fn is_random_run(run: &str) -> bool {
    let digit_turns = turns(run, u8::is_ascii_digit);
    (run.len() >= 8 && digit_turns >= 3)
        || (run.len() >= 16 && digit_turns >= 1 && !run.contains(char::is_uppercase))
        || (run.len() >= 12 && turns(run, u8::is_ascii_uppercase) * 5 >= run.len() * 3)
}

/// Counts the neighbours of which just one is of this class.
fn turns(run: &str, is_of_class: fn(&u8) -> bool) -> usize {
    run.as_bytes().windows(2).filter(|pair| is_of_class(&pair[0]) != is_of_class(&pair[1])).count()
}
