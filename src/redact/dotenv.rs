//! Secrets in the lines of a file such as `.env`, where a value runs to the end of its line.
//!
//! As a command, `PASSWORD=open sesame` gives `open` to a program called `sesame`. As a line of a
//! file, both words are the password. The text alone cannot tell which it is, so this module is
//! given only what is known to be data: a file's content, a here-document or a printed string.

use std::ops::Range;

use super::likeness::{generated_words, is_code, is_readable};
use super::names::{self, kind_of};
use super::value;
use crate::denial::MASK;

/// These may stand between the start of a line and the name that it sets.
const DECLARATIONS: &[&str] = &["export", "set", "ENV"];

/// Returns the unquoted value of each line of `data` that sets a secret's name, and a generated
/// value under any name.
pub(crate) fn values(text: &str, data: Range<usize>) -> Vec<Range<usize>> {
    let offset = data.start;
    let data = &text[data];
    let (mut values, mut read_to) = (Vec::new(), 0);
    for sign in memchr::memchr_iter(b'=', data.as_bytes()) {
        if sign >= read_to
            && let Some(value) = value_after(data, sign)
        {
            read_to = value.end;
            values.push(offset + value.start..offset + value.end);
        }
    }
    values
}

fn value_after(data: &str, sign: usize) -> Option<Range<usize>> {
    let name = names::around(data, sign..sign);
    if !starts_line(&data[..name.start]) {
        return None;
    }
    let (start, rest) = (sign + 1, &data[sign + 1..]);
    let Some(kind) = kind_of(&data[name]) else {
        let unquoted = rest.trim_start_matches(['"', '\'', '\\']);
        let word = generated_words(first_word(unquoted)).next()?;
        let start = data.len() - unquoted.len();
        return Some(start + word.start..start + word.end);
    };
    if rest.starts_with([' ', '=', '>']) || value::opening(data, start).is_some() {
        return None;
    }
    let line = &rest[..value::line_length(rest)];
    let value = line.split_once(" #").map_or(line, |(value, _)| value);
    let value = value.trim_end_matches([' ', '\t', ',', ';', '\\']);
    let is_variable = value.starts_with('$') && is_readable(first_word(value), kind);
    let is_expression = is_code(value) && value.ends_with([')', ']', '(', '[', '{']);
    let is_secret = !is_variable && !is_expression && !is_readable(value, kind);
    (is_secret && value != MASK).then_some(start..start + value.len())
}

/// Whether a path names such a file, as `.env.local` and `prod.env` do.
pub(crate) fn is_env_file(path: &str) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.starts_with(".env") || name.ends_with(".env")
}

/// A line may be indented, commented out, an item of a list or a line of a diff.
fn starts_line(before: &str) -> bool {
    let before = before.trim_end_matches(' ');
    let before = DECLARATIONS.iter().find_map(|word| before.strip_suffix(word)).unwrap_or(before);
    let before = before.trim_end_matches([' ', '\t', '#', '+', '-', '\u{feff}']);
    before.is_empty() || before.ends_with(['\n', '\r']) || before.ends_with("\\n")
}

fn first_word(value: &str) -> &str {
    &value[..value::length(value, value::End::ShellWord)]
}
