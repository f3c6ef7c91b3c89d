//! Keys in web addresses, such as the one in `https://push.example/Zq8vLm2Xw7Rt4Kp9/done`.
//!
//! Whoever knows such an address can use it, and there are too many services to list. So a long
//! generated part of any address is a key. A hash, a UUID or a short code more often names
//! something public, and is a key only in an address that says it takes messages.

use std::ops::Range;

use super::likeness::{is_generated, looks_random};
use super::names::words;
use crate::words::is_among;

/// A text holds one of these if it has an address with a scheme, or gives one to a program.
pub(crate) const KEYWORDS: &[&str] = &["://", "curl", "wget"];

/// The ids of videos and shortened links have fewer characters than this.
const MIN_KEY_LENGTH: usize = 16;

/// A host, or a folder of its path, with one of these words takes messages.
#[rustfmt::skip]
const RECEIVERS: &[&str] = &[
    "hook", "hooks", "webhook", "webhooks", "ping", "push", "notify", "trigger", "triggers",
    "deploy", "heartbeat", "integration", "cronitor", "nosnch",
];

pub(crate) fn find(text: &str, secrets: &mut Vec<Range<usize>>) {
    for word in text.split(ends_address) {
        if let Some((host, path)) = host_and_path(word) {
            secrets.extend(keys(host, path).map(|key| place_in(text, key)));
        }
    }
}

fn ends_address(c: char) -> bool {
    c.is_whitespace()
        || matches!(c, '"' | '\'' | '`' | '\\' | '<' | '>' | '(' | ')' | '|' | ';' | ',')
}

fn host_and_path(word: &str) -> Option<(&str, &str)> {
    let slash = word.find('/')?;
    match word[..slash].strip_suffix(':').zip(word[slash..].strip_prefix("//")) {
        Some(("file", _)) => None,
        Some((_, address)) => address.split_once(['/', '?']),
        None => word
            .split_once('/')
            .filter(|(host, _)| host.starts_with(char::is_alphanumeric) && host.contains('.')),
    }
}

fn keys<'a>(host: &str, path: &'a str) -> impl Iterator<Item = &'a str> {
    let mut takes_messages = words(host).any(|word| is_among(word, RECEIVERS));
    path.split(['/', '?', '&', '=', '#', ':', '.']).filter(move |part| {
        let is_key = (part.len() >= MIN_KEY_LENGTH && is_generated(part))
            || (takes_messages && is_code_word(part));
        takes_messages |= part.rsplit('_').next().is_some_and(|word| is_among(word, RECEIVERS));
        is_key
    })
}

/// Whether it is a hash, a UUID, or a short mix of letters and digits.
fn is_code_word(part: &str) -> bool {
    let is_uuid = part.len() == 36 && part.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let is_short_code = part.len() >= 6
        && part.chars().all(|c| c.is_ascii_alphanumeric())
        && part.contains(char::is_numeric)
        && part.contains(char::is_alphabetic);
    is_uuid || is_short_code || looks_random(part)
}

/// Returns where `part`, which is a slice of `text`, lies in it.
fn place_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
