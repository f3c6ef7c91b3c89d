//! The ways in which shells, languages and formats give a value to a secret's name.
//!
//! `survey` finds the name, and the rules in `value_of` each try one syntax on what follows it. In
//! `let api_key: &str = "k7x9";`, the rule `typed` skips the type, and `value` reads the string.

use std::ops::Range;

use super::header::{self, Standing};
use super::likeness::{has_extension, is_generated, is_placeholder, is_plain, looks_random};
use super::names::{SecretKind, kind_of};
use super::value::{self, End, after_blanks};
use crate::denial::MASK;
use crate::words::is_among;

/// No rule looks further from the name than this for the start of its value.
const REACH: usize = 80;

const SIGNS: &[&str] = &[":=", "=>", "?=", "+=", "||=", "<-", ":", "="];
/// These are followed by a value only if it is in quotes and is no word.
const WEAK_SIGNS: &[&str] = &["===", "!==", "==", "!=", "||", "??", "or "];

/// These verbs take a name and then its value.
const SETTERS: &[&str] =
    &["set", "setx", "setenv", "env", "define", "put", "config", "hset", "write"];
/// After these, a name is what is searched for.
const SEARCHES: &[&str] = &["grep", "rg", "egrep", "ag", "find"];

/// A secret's name, where it stands in a text.
struct Name<'a> {
    text: &'a str,
    before: &'a str,
    word: &'a str,
    after: &'a str,
    /// What follows the quote or bracket that closes the name.
    unquoted: &'a str,
    kind: SecretKind,
}

/// Returns the secret that is given to a name, if the name is a secret's.
pub(crate) fn value_of(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let (before, word, after) = (&text[..name.start], &text[name.clone()], &text[name.end..]);
    let is_in_query = before.ends_with(['?', '&']) && after.starts_with('=');
    let kind = match kind_of(word)? {
        SecretKind::Possible if is_in_query && is_among(word, &["key", "sig"]) => SecretKind::Token,
        SecretKind::Possible if is_in_query && word.ends_with("Signature") => SecretKind::Token,
        kind => kind,
    };
    let unquoted = after.trim_start_matches(['\\', '"', '\'', ']']);
    let name = Name { text, before, word, after, unquoted, kind };
    let rules =
        [Name::typed, Name::assigned, Name::labelled, Name::in_code, Name::spoken, Name::nearby];
    rules.iter().find_map(|rule| rule(&name))
}

impl<'a> Name<'a> {
    /// Returns where `rest`, which is an end of the text, starts after its blanks.
    fn place(&self, rest: &str) -> usize {
        self.text.len() - after_blanks(rest).len()
    }

    fn is_quoted(&self) -> bool {
        self.unquoted.len() < self.after.len()
    }

    fn is_option(&self) -> bool {
        self.word.starts_with('-')
            && (self.before.is_empty() || self.before.ends_with([' ', '\t', '\n', '"', '\'']))
    }

    /// Returns the words before the name, the nearest first.
    fn words_before(&self) -> impl Iterator<Item = &'a str> {
        let start = self.before.ceil_char_boundary(self.before.len().saturating_sub(REACH));
        let near = self.before[start..].trim_end_matches(['"', '\'', '\\']);
        near.rsplit(['\n', ';', '|', '&']).next().unwrap_or(near).split_whitespace().rev()
    }

    /// Returns the string that `rest` starts with, unless it could be a name or a phrase.
    fn odd_literal(&self, rest: &str) -> Option<Range<usize>> {
        let (content, _) = value::opening(self.text, self.place(rest))?;
        let head = value::judged(&self.text[content..]);
        let head = &head[..value::length(head, End::Line)];
        let has_scheme = self.kind == SecretKind::Authorization && head.contains(' ');
        if is_plain(head) && !has_scheme {
            return None;
        }
        value::literal(self.text, self.place(rest), self.kind)
    }

    /// `token: &str = "…"`, `var token string = "…"`, `char token[] = "…"`
    fn typed(&self) -> Option<Range<usize>> {
        let near = &self.after[..self.after.floor_char_boundary(REACH)];
        let declared = &near[..near.find(|c| !in_type(c))?];
        let rest = self.after[declared.len()..].strip_prefix("= ")?;
        if declared.trim().is_empty() || declared.split_whitespace().count() > 4 {
            return None;
        }
        value::literal(self.text, self.place(rest), self.kind)
    }

    /// `NAME=…`, `"name": …`, `name := …`, `${NAME:-…}`, `<name>…`
    fn assigned(&self) -> Option<Range<usize>> {
        let Name { text, before, after, kind, .. } = *self;
        if let Some(rest) = after.strip_prefix('=')
            && !rest.starts_with(['=', '>', ' '])
        {
            // In `grep "token=" file`, the quote closes the name and opens no value.
            let closes_name =
                ['"', '\''].iter().any(|&quote| before.ends_with(quote) && rest.starts_with(quote));
            return match self.standing() {
                _ if closes_name => None,
                standing @ Standing::InString(_) if kind == SecretKind::Authorization => {
                    header::credentials(text, self.place(rest), standing)
                }
                _ => self.wrapped(rest).or_else(|| {
                    let secret = value::argument(text, self.place(rest), kind)?;
                    let secret = value::with_joined_parts(text, secret);
                    Some(self.whole_password(rest, secret, End::Word))
                }),
            };
        }
        if let Some(rest) = after.strip_prefix(":-")
            && before.ends_with("${")
        {
            return value::argument(text, self.place(rest), kind);
        }
        if let Some(rest) = after.strip_prefix('>')
            && before.ends_with(['<', ':'])
            && !rest.starts_with(' ')
        {
            return value::argument(text, self.place(rest), kind);
        }
        let signed = after_blanks(self.unquoted);
        let rest = SIGNS.iter().find_map(|sign| signed.strip_prefix(sign))?;
        // `Token::new`, `token == other`, a test's `PASS: name` and `arn:…:secret:name` give
        // nothing a value.
        if rest.starts_with([':', '=', '~'])
            || self.word == "PASS"
            || (before.ends_with(':') && signed.starts_with(':'))
        {
            return None;
        }
        // Version 0.1.0 masked the prefix of a string or the mark of a block, and left the rest.
        if let Some(rest) = after_blanks(rest).strip_prefix(MASK) {
            let old = Name { kind: SecretKind::Possible, ..*self };
            let start = text.len() - rest.len();
            if let Some(secret) = old.below(rest).or_else(|| value::literal(text, start, old.kind))
            {
                return Some(secret);
            }
        }
        if let Some(secret) = self.below(rest).or_else(|| self.wrapped(rest)) {
            return Some(secret);
        }
        if kind == SecretKind::Authorization {
            return header::credentials(text, self.place(rest), self.standing());
        }
        // A YAML tag or anchor comes before the value.
        let rest = match after_blanks(rest).strip_prefix("!!str ") {
            Some(value) => value,
            None if rest.starts_with(" &") => {
                value::judged(rest)[2..].find(' ').map_or(rest, |end| &rest[2 + end..])
            }
            None => rest,
        };
        let starts_line = self.standing() != Standing::AmongWords;
        let is_setting = self.is_quoted() || (starts_line && rest.starts_with(' '));
        let secret = value::setting(text, self.place(rest), kind, is_setting)?;
        Some(self.whole_password(rest, secret, End::Line))
    }

    /// In a file of settings, a password needs no quotes around its blanks or operators.
    fn whole_password(&self, rest: &str, secret: Range<usize>, end: End) -> Range<usize> {
        let is_bare = secret.start == self.place(rest);
        let is_variable = !self.word.contains(char::is_lowercase);
        let may_hold_anything =
            self.kind == SecretKind::Password || (self.kind == SecretKind::Token && is_variable);
        if may_hold_anything && is_bare && self.standing() == Standing::OwnLine {
            value::to_line_end(self.text, secret, end)
        } else {
            secret
        }
    }

    fn standing(&self) -> Standing {
        let before = self.before.trim_end_matches([' ', '\t', '-']);
        match before.as_bytes() {
            _ if self.is_quoted() => Standing::AmongWords,
            [start @ .., quote @ (b'"' | b'\'' | b'`')] => {
                let escapes = start.iter().rev().take_while(|&&byte| byte == b'\\').count();
                Standing::InString(End::Quote(*quote, escapes))
            }
            [] | [.., b'\n'] | [.., b'\\', b'n'] => Standing::OwnLine,
            _ => Standing::AmongWords,
        }
    }

    /// A YAML block, list or lone value on the lines under the name.
    fn below(&self, rest: &str) -> Option<Range<usize>> {
        let rest = rest.trim_start_matches(' ');
        let marked = rest.strip_prefix(['|', '>']).map(|rest| rest.trim_start_matches(['-', '+']));
        let line_end = marked.unwrap_or(rest);
        let first = value::after_line_break(line_end)?.trim_start_matches([' ', '\t']);
        let first = &value::judged(first)[..value::line_length(value::judged(first))];
        let item = first.trim_start_matches("- ").trim_matches(['"', '\'', '\\', ',']);
        let is_value = match marked {
            Some(_) if self.kind != SecretKind::Possible => !is_placeholder(item),
            _ => looks_random(item) && !item.contains([' ', '(']),
        };
        // A PEM block is masked by its form, which leaves its first and last lines readable.
        if !is_value || first.starts_with("-----") {
            return None;
        }
        let indent = self.before.len() - self.before.trim_end_matches([' ', '\t']).len();
        value::block(self.text, self.text.len() - line_end.len(), indent)
    }

    /// `SecretStr("…")`, `["…", "…"]`, `("user", "…")`
    fn wrapped(&self, rest: &str) -> Option<Range<usize>> {
        let rest = after_blanks(rest);
        let rest = rest.strip_prefix("new ").unwrap_or(rest);
        let near = &rest[..rest.floor_char_boundary(REACH)];
        let opens = near.find(|c: char| !c.is_ascii_alphabetic() && !"_.:!@".contains(c))?;
        let inside = rest[opens..].strip_prefix(['(', '['])?.trim_start();
        if let Some(password) = self.after_user(inside) {
            return value::literal(self.text, password, SecretKind::Password);
        }
        // The argument of a call is more often where the secret is kept than the secret.
        let is_list = opens == 0;
        let kind = if is_list { self.kind } else { SecretKind::Possible };
        let mut secret = value::literal(self.text, self.place(inside), kind)?;
        let mut end = value::string(self.text, self.place(inside)).map(|(_, end)| end);
        while let Some(next) = end.and_then(|end| self.text[end..].strip_prefix(','))
            && let Some((content, after)) = value::string(self.text, self.place(next.trim_start()))
            && is_list
        {
            (secret.end, end) = (content.end, Some(after));
        }
        Some(secret)
    }

    /// Returns where the second argument starts, if the name is one for a user with a password.
    fn after_user(&self, arguments: &str) -> Option<usize> {
        let name = self.word.to_ascii_lowercase();
        if !["auth", "credential", "credentials", "creds"].iter().any(|end| name.ends_with(end)) {
            return None;
        }
        let (_, end) = value::string(self.text, self.place(arguments))?;
        let second = after_blanks(self.text[end..].strip_prefix(',')?);
        Some(self.place(second.strip_prefix("Some(").unwrap_or(second)))
    }

    /// The name is itself a value, and the secret is the `value` beside it:
    /// `name: API_KEY, value: …`, `key="password" value="…"`, `<key>TOKEN</key><string>…`.
    fn labelled(&self) -> Option<Range<usize>> {
        let mut rest = self.after.strip_prefix("</key><").unwrap_or(self.after);
        rest = rest.strip_prefix("</name>").or(rest.strip_prefix("</key>")).unwrap_or(rest);
        while let Some(next) = value::after_line_break(rest)
            .or_else(|| rest.strip_prefix([' ', '\t', ',', ';', '"', '\'', '\\', '<']))
        {
            rest = next;
        }
        let key_length = rest.bytes().take(REACH).take_while(u8::is_ascii_alphabetic).count();
        let (key, rest) = rest.split_at(key_length);
        let is_tag = rest.starts_with('>');
        let is_value = is_among(key, &["value", "ParameterValue"]) || (is_tag && key == "string");
        if !is_value {
            return None;
        }
        let rest = rest.trim_start_matches(['\\', '"', '\'', ' ']).strip_prefix([':', '=', '>'])?;
        value::argument(self.text, self.place(rest), self.kind)
    }

    /// `setPassword("…")`, `set("API_KEY", "…")`, `env.TOKEN || "…"`
    fn in_code(&self) -> Option<Range<usize>> {
        let (rest, is_certain) = if let Some(rest) = self.after.strip_prefix('(') {
            if let Some(password) = self.after_user(rest) {
                return value::literal(self.text, password, SecretKind::Password);
            }
            (rest, self.word.rsplit('.').next().is_some_and(|name| name.starts_with("set")))
        } else if let Some(rest) = self.unquoted.strip_prefix(',')
            && self.is_quoted()
        {
            let function = self.words_before().next().filter(|word| word.ends_with('('));
            let rest = rest.trim_start();
            let is_another_option = rest.trim_start_matches(['\\', '"', '\'']).starts_with('-');
            if is_another_option || is_key(self.text, self.place(rest)) {
                return None;
            }
            if self.kind == SecretKind::Authorization && self.odd_literal(rest).is_some() {
                return header::credentials(self.text, self.place(rest), Standing::AmongWords);
            }
            (rest, self.is_option() || function.is_some_and(is_setter))
        } else {
            let signed = after_blanks(self.unquoted.strip_prefix(')').unwrap_or(self.unquoted));
            let rest = WEAK_SIGNS.iter().find_map(|sign| signed.strip_prefix(sign))?;
            let kind =
                if self.kind == SecretKind::Password { self.kind } else { SecretKind::Possible };
            return Name { kind, ..*self }.odd_literal(rest);
        };
        if is_certain {
            value::literal(self.text, self.place(rest), self.kind)
        } else {
            self.odd_literal(rest)
        }
    }

    /// Only a blank parts the name from its value: `--token …`, `set -x API_KEY …`,
    /// `PASSWORD '…'`, `the token is …`.
    fn spoken(&self) -> Option<Range<usize>> {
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
        let is_odd = head.len() >= 6
            && head.contains(char::is_numeric)
            && head.contains(char::is_alphabetic);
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
    fn nearby(&self) -> Option<Range<usize>> {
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

/// Whether the string at `start` is the key of the next member of an object.
fn is_key(text: &str, start: usize) -> bool {
    value::string(value::judged(&text[start..]), 0)
        .is_some_and(|(_, end)| text[start + end..].starts_with(':'))
}

fn in_token(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-+/.~".contains(c)
}

fn in_type(c: char) -> bool {
    c.is_ascii_alphabetic() || " :&'[]<>?|._".contains(c)
}

fn is_setter(function: &str) -> bool {
    let function = function.to_ascii_lowercase();
    ["set", "put", "with", "add"].iter().any(|verb| function.contains(verb))
}
