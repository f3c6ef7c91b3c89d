//! Which names are those of secrets: `DB_PASSWORD`, `apiKey`, `--token`, `Cookie`.

use std::ops::Range;

use crate::words::is_among;

/// Every name that `kind_of` accepts holds one of these.
#[rustfmt::skip]
pub(crate) const KEYWORDS: &[&str] = &[
    "pass", "pw", "secret", "tok", "key", "auth", "cred", "cookie", "sig", "_pat", "jwt", "psk",
    "pin", "bearer", "salt", "hmac", "mnemonic", "seed", "encrypted", "sealed", "secure",
    "plaintext", "cipher",
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum SecretKind {
    /// A person chose it, so it may be short, a number or a plain word.
    Password,
    /// A machine made it, so a small number is a count of something else.
    Token,
    /// It is a header's value: the name of a scheme, and then anything.
    Authorization,
    Cookie,
    /// The name has harmless uses too, so the value must look random.
    Possible,
}

const MAX_NAME_LENGTH: usize = 100;

/// These make a key a secret one, in any style of name.
#[rustfmt::skip]
const SECRET_KEYS: &[&str] = &[
    "api", "access", "secret", "private", "auth", "account", "master", "signing", "encryption",
    "license", "subscription", "session", "app", "admin", "service", "shared", "deploy",
];

/// These make a value a secret one, as in GitHub's `encrypted_value`.
const SECRET_VALUES: &[&str] = &["encrypted", "sealed", "secure", "plaintext"];

/// Before `key`, `token` or the like, these make it one that is no secret.
#[rustfmt::skip]
const HARMLESS_SORTS: &[&str] = &[
    "no", "ask", "max", "min", "next", "page", "pub", "public", "publishable", "primary",
    "foreign", "sort", "partition", "cache", "idempotency",
];

/// After it, these make the name one of something about a secret.
#[rustfmt::skip]
const PROPERTIES: &[&str] = &[
    "file", "path", "dir", "url", "uri", "endpoint", "name", "id", "arn", "type", "limit", "count",
    "length", "budget", "ttl", "expiry", "prefix", "stdin", "env", "fd",
];

/// After it, these leave the name one of the secret itself.
#[rustfmt::skip]
const FORMS: &[&str] = &[
    "value", "val", "string", "str", "text", "plain", "plaintext", "raw", "binary", "base", "b",
    "hex", "confirm", "confirmation", "again", "prod", "production", "staging",
];

const TOKEN_ENDINGS: &[&str] =
    &["secret", "token", "apikey", "accesskey", "secretkey", "privatekey", "authkey"];

/// Returns the parts of `snake_case`, `kebab-case`, `dotted.name` or `camelCase`.
pub(crate) fn words(name: &str) -> impl Iterator<Item = &str> {
    word_places(name).map(|place| &name[place])
}

pub(crate) fn word_places(name: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    name.as_bytes().chunk_by(continues_word).filter_map(move |run| {
        end += run.len();
        run[0].is_ascii_alphabetic().then_some(end - run.len()..end)
    })
}

fn continues_word(before: &u8, next: &u8) -> bool {
    (before.is_ascii_uppercase() && next.is_ascii_alphabetic())
        || (before.is_ascii_lowercase() && next.is_ascii_lowercase())
}

pub(crate) fn kind_of(name: &str) -> Option<SecretKind> {
    // The first is the working directory.
    if name == "PWD" || name.len() > MAX_NAME_LENGTH {
        return None;
    }
    let lower = name.to_ascii_lowercase();
    let words: Vec<_> = word_places(name).map(|place| &lower[place]).collect();
    kind_of_words(&words, !name.bytes().any(|byte| byte.is_ascii_lowercase()))
}

/// The words are in lower case. The name `is_variable` if it was all in capitals.
pub(crate) fn kind_of_words(words: &[&str], is_variable: bool) -> Option<SecretKind> {
    let (at, kind) =
        (0..words.len()).rev().find_map(|at| Some((at, kind_of_word(words, at, is_variable)?)))?;
    let after = &words[at + 1..];
    if (at > 0 && is_among(words[at - 1], HARMLESS_SORTS))
        || after.iter().any(|word| is_among(word, PROPERTIES))
    {
        return None;
    }
    // A variable often ends in what it is for: `DB_PASSWORD_EU`. Other names end in what they are.
    let is_about_header = after.contains(&"header");
    let is_itself = is_variable || after.iter().all(|word| is_among(word, FORMS));
    Some(if is_itself && !is_about_header { kind } else { SecretKind::Possible })
}

fn kind_of_word(words: &[&str], at: usize, is_variable: bool) -> Option<SecretKind> {
    let (word, before) = (words[at], at.checked_sub(1).map(|at| words[at]));
    let is_last = at + 1 == words.len();
    Some(match word {
        "authorization" | "authorisation" if is_last => SecretKind::Authorization,
        "header" if before.is_some_and(|before| before.starts_with("auth")) && is_last => {
            SecretKind::Authorization
        }
        "authentication" | "auth" if is_last && words[0] == "x" => SecretKind::Authorization,
        "cookie" | "cookies" if is_last => SecretKind::Cookie,
        // Alone, this is also the outcome of a test.
        "pass" if is_last && before.is_none() => SecretKind::Token,
        "pass" | "pwd" | "pw" | "psk" | "pin" | "mnemonic" if is_last => SecretKind::Password,
        "sshpass" | "storepass" | "keypass" | "requirepass" | "rootpw" | "bindpw" | "dbpass" => {
            SecretKind::Password
        }
        "phrase" if matches!(before, Some("pass" | "seed")) => SecretKind::Password,
        _ if has_ending(word, &["password", "passwords", "passwd", "passphrase", "passcode"]) => {
            SecretKind::Password
        }
        _ if has_ending(word, TOKEN_ENDINGS) => SecretKind::Token,
        "auth" | "credential" | "credentials" | "creds" if is_last => SecretKind::Token,
        "key" | "pat" if is_variable && is_last && before.is_some() => SecretKind::Token,
        "key" | "keys" if before.is_some_and(|before| is_among(before, SECRET_KEYS)) => {
            SecretKind::Token
        }
        "value" if before.is_some_and(|before| is_among(before, SECRET_VALUES)) => {
            SecretKind::Token
        }
        // The weaker words count only at the end of a name.
        _ if !is_last => return None,
        "keys" | "tokens" | "secrets" | "pat" | "jwt" | "bearer" | "salt" | "hmac" | "cred"
        | "tok" | "sig" | "signature" | "authentication" => SecretKind::Possible,
        "data" | "text" | "blob"
            if matches!(before, Some("encrypted" | "cipher" | "ciphertext")) =>
        {
            SecretKind::Possible
        }
        _ if has_ending(word, &["ciphertext", "key", "pass", "pwd", "pw"]) => SecretKind::Possible,
        _ => return None,
    })
}

/// Returns the whole name that holds a keyword.
pub(crate) fn around(text: &str, keyword: Range<usize>) -> Range<usize> {
    let bytes = text.as_bytes();
    let start = keyword.start - bytes[..keyword.start].iter().rev().take_while(in_name).count();
    let after_escape =
        start < keyword.start && text[..start].ends_with('\\') && b"nrt".contains(&bytes[start]);
    let end = keyword.end + bytes[keyword.end..].iter().take_while(in_name).count();
    start + usize::from(after_escape)..end
}

fn in_name(byte: &&u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(byte)
}

fn has_ending(word: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| word.ends_with(ending))
}
