//! Secrets that their name gives away: `PASSWORD=…`, `"token": …`, `--api-key …`, `Cookie: …`.

use std::ops::Range;

use super::value;
use crate::shell::without_camel_case;

/// Every name that `kind_of` accepts holds one of these.
pub const KEYWORDS: [&str; 10] =
    ["pass", "pwd", "secret", "token", "key", "auth", "credential", "cookie", "sig", "_pat"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// Chosen by a person, so it may be short, a number or a plain word.
    Password,
    /// Made by a machine, so a small number is a count of something else.
    Token,
    /// A token after the name of a scheme.
    Authorization,
    Cookie,
}

const LONGEST_NAME: usize = 100;

/// What makes a key a secret one, in any style of name.
const SECRET_KEYS: [&str; 15] = [
    "api",
    "access",
    "secret",
    "private",
    "auth",
    "account",
    "master",
    "signing",
    "encryption",
    "license",
    "subscription",
    "session",
    "app",
    "admin",
    "service",
];

/// Before `key`, `token` or the like, these make it one that is no secret.
const HARMLESS_SORTS: [&str; 14] = [
    "no",
    "ask",
    "max",
    "min",
    "next",
    "page",
    "pub",
    "public",
    "publishable",
    "primary",
    "foreign",
    "sort",
    "partition",
    "cache",
];

/// After it, these make the name one of something about a secret.
const PROPERTIES: [&str; 20] = [
    "file", "path", "dir", "url", "uri", "endpoint", "name", "id", "arn", "type", "limit", "count",
    "length", "budget", "ttl", "expiry", "header", "prefix", "stdin", "env",
];

/// The parts of `snake_case`, `kebab-case`, `dotted.name` or `camelCase`, in lower case.
fn words(name: &str) -> Vec<String> {
    let spaced = without_camel_case(name);
    spaced
        .split(|c: char| !c.is_ascii_alphabetic())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

pub fn kind_of(name: &str) -> Option<Kind> {
    if name.len() > LONGEST_NAME {
        return None;
    }
    let words = words(name);
    let is_variable = !name.bytes().any(|byte| byte.is_ascii_lowercase());
    let kind_at = |at: usize| {
        let (word, before) = (words[at].as_str(), at.checked_sub(1).map(|at| words[at].as_str()));
        let ends_with = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
        let is_last = at + 1 == words.len();
        match word {
            "authorization" if is_last => Some(Kind::Authorization),
            "cookie" | "cookies" if is_last => Some(Kind::Cookie),
            // Alone, these are the working directory and the outcome of a test.
            "pwd" if name == "PWD" => None,
            "pass" if before.is_none() => is_last.then_some(Kind::Token),
            "pass" | "pwd" | "sshpass" | "storepass" | "keypass" | "requirepass" if is_last => {
                Some(Kind::Password)
            }
            _ if ends_with(&["password", "passwords", "passwd", "passphrase"]) => {
                Some(Kind::Password)
            }
            _ if ends_with(&[
                "secret",
                "token",
                "apikey",
                "accesskey",
                "secretkey",
                "privatekey",
                "authkey",
            ]) =>
            {
                Some(Kind::Token)
            }
            "auth" | "credential" | "credentials" if is_last => Some(Kind::Token),
            "key" | "pat" if is_variable && is_last && before.is_some() => Some(Kind::Token),
            "key" | "keys" => {
                before.is_some_and(|before| SECRET_KEYS.contains(&before)).then_some(Kind::Token)
            }
            _ => None,
        }
    };
    // A variable often ends in what it is for: `DB_PASSWORD_PROD`. Other names end in what they are.
    let candidates = if is_variable { 0 } else { words.len().saturating_sub(1) }..words.len();
    let (at, kind) = candidates.rev().find_map(|at| Some((at, kind_at(at)?)))?;
    let is_harmless = at > 0 && HARMLESS_SORTS.contains(&words[at - 1].as_str());
    let is_property = words[at + 1..].iter().any(|word| PROPERTIES.contains(&word.as_str()));
    (!is_harmless && !is_property).then_some(kind)
}

/// The whole name that holds a keyword.
pub fn around(text: &str, keyword: Range<usize>) -> Range<usize> {
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let bytes = text.as_bytes();
    let start = keyword.start - bytes[..keyword.start].iter().rev().take_while(in_name).count();
    let after_escape =
        start < keyword.start && text[..start].ends_with('\\') && b"nrt".contains(&bytes[start]);
    start + usize::from(after_escape)
        ..keyword.end + bytes[keyword.end..].iter().take_while(in_name).count()
}

/// The secret that is given to a name, if the name is a secret's.
pub fn value_of(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let (before, word, after) = (&text[..name.start], &text[name.clone()], &text[name.end..]);
    let place = |rest: &str| text.len() - rest.trim_start_matches([' ', '\t']).len();
    let unquoted = after.trim_start_matches(['\\', '"', '\'', ']']);
    let is_quoted = unquoted.len() < after.len();
    let signed = unquoted.trim_start_matches([' ', '\t']);

    if let Some(rest) = after.strip_prefix('=').filter(|rest| !rest.starts_with(['=', '>', ' '])) {
        let in_query = before.ends_with(['?', '&'])
            && ["key", "sig", "Signature", "X-Amz-Signature"].contains(&word);
        // In `grep "token=" file`, the quote closes the name and opens no value.
        let closes =
            ['"', '\''].iter().any(|&quote| before.ends_with(quote) && rest.starts_with(quote));
        let kind = kind_of(word).or(in_query.then_some(Kind::Token)).filter(|_| !closes)?;
        return value::argument(text, place(rest), kind);
    }
    if let Some(rest) = after.strip_prefix(":-").filter(|_| before.ends_with("${")) {
        return value::argument(text, place(rest), kind_of(word)?);
    }
    if let Some(rest) = [":=", "=>", ":", "="].iter().find_map(|sign| signed.strip_prefix(sign)) {
        // `Token::new`, `token == other`, a test's `PASS: name` and `arn:…:secret:name` give nothing a value.
        if rest.starts_with([':', '=', '~'])
            || word == "PASS"
            || (before.ends_with(':') && signed.starts_with(':'))
        {
            return None;
        }
        let is_setting = is_quoted || (starts_line(before) && rest.starts_with(' '));
        return value::setting(text, place(rest), kind_of(word)?, is_setting);
    }
    if let Some(rest) = after.strip_prefix('>').filter(|_| before.ends_with('<')) {
        return value::argument(
            text,
            place(rest),
            kind_of(word).filter(|_| !rest.starts_with(' '))?,
        );
    }
    let is_option = word.starts_with('-') && (before.is_empty() || before.ends_with([' ', '\t']));
    let is_set = [" set ", "setx ", "setenv ", "ENV "].iter().any(|verb| before.ends_with(verb));
    let is_sql =
        word.eq_ignore_ascii_case("password") && (word == "PASSWORD" || before.ends_with("with "));
    let takes_word = is_option || (is_set && word.contains('_')) || word == "_authToken";
    if after.starts_with(' ') && (takes_word || (is_sql && signed.starts_with('\''))) {
        return value::argument(text, place(after), kind_of(word)?);
    }
    None
}

/// Whether a name comes first on its line or in its string, as in YAML, an INI file or a header.
fn starts_line(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t', '-']);
    before.is_empty() || before.ends_with(['\n', '"', '\'']) || before.ends_with("\\n")
}
