//! Values that follow a secret's name with no sign to mark them.

use std::ops::Range;

use super::{Name, REACH};
use crate::denial::MASK;
use crate::redact::judge::{has_extension, is_generated, looks_random};
use crate::redact::names::SecretKind;
use crate::redact::value::{self, End, after_blanks};
use crate::words::is_among;

/// These verbs take a name and then its value.
const SETTERS: &[&str] =
    &["set", "setx", "setenv", "env", "define", "put", "config", "hset", "write"];
/// After these, a name is what is searched for.
const SEARCHES: &[&str] = &["grep", "rg", "egrep", "ag", "find"];

impl Name<'_> {
    /// Only a blank parts the name from its value: `--token …`, `set -x API_KEY …`,
    /// `PASSWORD '…'`, `the token is …`.
    pub(super) fn spoken(&self) -> Option<Range<usize>> {
        let after = if self.before.ends_with(['"', '\'']) { self.unquoted } else { self.after };
        if !after.starts_with([' ', '\t']) {
            return None;
        }
        let (text, kind, rest) = (self.text, self.kind, after_blanks(after));
        if self.words_before().take(3).any(|word| is_among(word.trim_matches('-'), SEARCHES)) {
            return None;
        }
        let verb = self.words_before().find(|word| !word.starts_with(['-', '/']));
        let verb = verb.and_then(|verb| verb.rsplit("\\n").next()?.rsplit([':', '-', '#']).next());
        let is_set = verb.is_some_and(|verb| is_among(verb, SETTERS));
        let is_sql_string = rest.trim_start_matches(['E', 'N']).starts_with('\'');
        let is_word = self.word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
        let is_command = ["add-", "set-"].iter().any(|verb| self.word.starts_with(verb));
        if (self.is_option() && !self.is_quoted()) || self.word == "_authToken" {
            return value::argument(text, self.place(rest), kind);
        }
        if kind == SecretKind::Password && is_among(self.word, &["password"]) && is_sql_string {
            return value::literal(text, self.place(rest), kind);
        }
        let rest = rest.strip_prefix("is ").unwrap_or(rest);
        let head = value::judged(rest).trim_start_matches(['\\', '"', '\'', '`']);
        let head = &head[..value::length(head, End::ShellWord)];
        let has = |test: fn(char) -> bool| head.contains(test);
        let is_odd = head.len() >= 6 && has(char::is_numeric) && has(char::is_alphabetic);
        let is_secret = if has_extension(head) || has_extension(self.word) || head.contains('=') {
            looks_random(head) && head.ends_with('=') && kind != SecretKind::Possible
        } else if (is_set && !is_word && !self.word.contains('-')) || is_command {
            true
        } else if is_set || kind == SecretKind::Password {
            is_odd
                && !head.contains('\\')
                && (looks_random(head) || !head.contains(['/', '(', '-']))
        } else {
            kind != SecretKind::Possible && looks_random(head) && !head.contains('\\')
        };
        if is_secret { value::argument(text, self.place(rest), kind) } else { None }
    }

    /// Whatever the syntax, a generated value soon after a secret's name is that secret.
    pub(super) fn nearby(&self) -> Option<Range<usize>> {
        if self.kind == SecretKind::Possible && !is_among(self.word, &["secrets", "tokens"]) {
            return None;
        }
        let mut rest = self.after;
        while self.after.len() - rest.len() < REACH {
            let head = value::judged(rest);
            let start = head.find(|c| in_token(c) || c == '[')?;
            let next = &rest[start..];
            if next.starts_with(MASK) || head[..start].contains([';', '&']) {
                return None;
            }
            let is_escape = head[..start].ends_with('\\') && next.starts_with(['n', 'r', 't']);
            let word = value::judged(next);
            let length = word.find(|c| !in_token(c)).unwrap_or(word.len());
            if is_escape || next.starts_with('[') {
                rest = &next[1..];
            } else if is_generated(&next[..length]) {
                let start = self.text.len() - next.len();
                return Some(start..start + next.find(|c| !in_token(c)).unwrap_or(next.len()));
            } else {
                rest = &next[length..];
            }
        }
        None
    }
}

fn in_token(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-+/.~".contains(c)
}
