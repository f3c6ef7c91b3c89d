//! The lines of a log as the job printed them, and the prefixes that its runner put before them.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{self, BufRead, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::signs::is_hook_log_entry;
use crate::source::blocks::LONGEST_LINE;

/// Jenkins' hidden notes, colours, strings for the terminal (Buildkite's times) and the rest.
/// JSON never holds a raw escape character.
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = r"\[8mha:[^\x1b]*|\[[0-?]*[ -/]*[@-~]|[\]_][^\x07\x1b]*\x07?|[ -/]*[0-~]";
    Regex::new(&format!(r"(?-u)\x1b(?:{kinds})")).expect("the pattern is valid")
});

/// GitLab starts each line with `2027-01-02T03:04:05.000000Z 01O`, and then a space, or a `+` if
/// the line goes on from the one before.
const GITLAB_HEADER: usize = 32;

#[derive(Default)]
pub(crate) struct LogLine {
    pub number: u64,
    /// Has neither its line break nor terminal escapes.
    pub text: Vec<u8>,
    pub is_ended: bool,
    /// Its text was dropped.
    pub is_too_long: bool,
}

pub(crate) struct Lines<R> {
    reader: R,
    /// The line after the one last handed out, with its line break.
    ahead: Vec<u8>,
    /// The lines after that one, if they were parted from it.
    parted: VecDeque<u8>,
    count: u64,
    pub bytes: u64,
    /// Why reading stopped early.
    pub failure: Option<io::Error>,
}

impl<R: BufRead> Lines<R> {
    pub(crate) fn new(reader: R) -> Lines<R> {
        let (ahead, parted) = Default::default();
        let mut lines = Lines { reader, ahead, parted, count: 0, bytes: 0, failure: None };
        lines.read_ahead();
        lines
    }

    pub(crate) fn is_at_end(&self) -> bool {
        self.ahead.is_empty()
    }

    /// Makes each bare CR in the next line a line break, if they part a text hook log's entries.
    /// In a job's log a CR only redraws a line, which keeps its number.
    pub(crate) fn part_hook_log_entries(&mut self) {
        let length = self.ahead.trim_ascii_end().len();
        let text = &self.ahead[..length];
        if memchr::memchr(b'\r', text).is_none()
            || self.ahead.len() > LONGEST_LINE
            || !text.split(|&byte| byte == b'\r').any(is_hook_log_entry)
        {
            return;
        }
        let line = self.ahead.strip_suffix(b"\r\n").or(self.ahead.strip_suffix(b"\n"));
        self.parted.extend(
            line.unwrap_or(&self.ahead)
                .iter()
                .map(|&byte| if byte == b'\r' { b'\n' } else { byte }),
        );
        if line.is_some() {
            self.parted.push_back(b'\n');
        }
        self.count -= 1;
        self.read_ahead();
    }

    /// Replaces `line` with the next one, which has to exist.
    pub(crate) fn next_into(&mut self, line: &mut LogLine) {
        line.number = self.count;
        std::mem::swap(&mut line.text, &mut self.ahead);
        loop {
            line.is_ended = line.text.pop_if(|last| *last == b'\n').is_some();
            self.read_ahead();
            if !goes_on(&line.text, &self.ahead) || line.text.len() > LONGEST_LINE {
                break;
            }
            line.text.extend_from_slice(&self.ahead[GITLAB_HEADER..]);
        }
        line.is_too_long = line.text.len() > LONGEST_LINE;
        if line.is_too_long {
            line.text.clear();
        }
        if memchr::memchr(0x1b, &line.text).is_some()
            && let Cow::Owned(plain) = ESCAPES.replace_all(&line.text, b"")
        {
            line.text = plain;
        }
    }

    fn read_ahead(&mut self) {
        self.ahead.clear();
        self.count += 1;
        if !self.parted.is_empty() {
            self.parted.read_until(b'\n', &mut self.ahead).expect("memory can be read");
            return;
        }
        if self.failure.is_some() {
            return;
        }
        let most = LONGEST_LINE as u64 + 1;
        self.failure = (&mut self.reader).take(most).read_until(b'\n', &mut self.ahead).err();
        self.bytes += self.ahead.len() as u64;
        if self.ahead.len() > LONGEST_LINE && !self.ahead.ends_with(b"\n") {
            self.failure = self.reader.skip_until(b'\n').err();
        }
    }
}

/// Whether GitLab broke one line into these two. Their headers then name the same stream.
fn goes_on(line: &[u8], next: &[u8]) -> bool {
    let stream = GITLAB_HEADER - 6..GITLAB_HEADER - 1;
    matches!(next.get(stream.start..GITLAB_HEADER), Some([b'Z', b' ', _, _, b'O' | b'E', b'+']))
        && line.get(stream.clone()) == next.get(stream)
}

/// Returns the length of the padding and the digits at the start, if there are digits.
fn number_length(text: &[u8]) -> Option<usize> {
    let padding = text.iter().take_while(|&&byte| byte == b' ').count();
    let digits = text[padding..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    (digits > 0).then_some(padding + digits)
}

/// The line without as much of `prefix` as it starts with. Numbers, and the spaces that pad them,
/// may differ, because the prefix is usually a time.
pub(crate) fn without_prefix<'a>(mut line: &'a [u8], mut prefix: &[u8]) -> &'a [u8] {
    let mut in_padding = false;
    loop {
        // Looking again from each space of a run would take quadratic time.
        let numbers =
            if in_padding { None } else { number_length(prefix).zip(number_length(line)) };
        let (in_prefix, in_line) = match (numbers, prefix.first()) {
            (Some(lengths), _) => lengths,
            (None, Some(byte)) if line.first() == Some(byte) => (1, 1),
            _ => return line,
        };
        in_padding = prefix[in_prefix - 1] == b' ';
        (prefix, line) = (&prefix[in_prefix..], &line[in_line..]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_is_matched_whatever_its_numbers() {
        let rest = |line: &'static str, prefix: &str| {
            without_prefix(line.as_bytes(), prefix.as_bytes()).escape_ascii().to_string()
        };
        assert_eq!(rest("[ 10.25]   12,", "[  9.9] "), "  12,");
        assert_eq!(rest("10:00:01 }", "09:59:59 Output: "), "}");
        assert_eq!(rest("db-1 | }", "agent-1 | "), "db-1 | }");
    }
}
