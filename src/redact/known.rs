//! Masks the values that one part of a record gave away wherever else the record holds them.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use serde_json::{Map, Value};

use super::likeness::{is_plain, looks_random};
use super::shapes::starts_word;
use super::value::{End, length};
use crate::denial::MASK;

/// A shorter value would match by chance.
const MIN_LENGTH: usize = 4;
/// A longer value is looked for by its start, which bounds the cost of each byte searched.
const MAX_SOUGHT: usize = 128;
/// A value that is quoted in part is known by its first random characters, among this many.
const MAX_OPENING: usize = 32;

/// These stock passwords are ordinary words too. Masking them elsewhere would only tell them.
#[rustfmt::skip]
const STOCK: &[&str] = &[
    "admin", "changeme", "default", "demo", "docker", "dummy", "example", "guest", "local",
    "mysql", "pass", "password", "postgres", "redis", "root", "secret", "test", "token", "user",
];

pub(crate) struct Known {
    /// It finds the start of each spelling, and then the opening of each that has one.
    finder: AhoCorasick,
    /// There is one for each of the finder's patterns.
    spellings: Vec<String>,
}

impl Known {
    /// Returns None if no value is worth looking for.
    pub(crate) fn new(found: &[String]) -> Option<Known> {
        let mut spellings = BTreeSet::new();
        for form in found.iter().flat_map(|value| forms(value)) {
            let is_stock = STOCK.iter().any(|word| form.eq_ignore_ascii_case(word));
            if form.len() >= MIN_LENGTH && !is_stock && !MASK.contains(&form) {
                let in_json = Value::from(form.as_str()).to_string();
                spellings.extend([in_json[1..in_json.len() - 1].to_owned(), form]);
            }
        }
        if spellings.is_empty() {
            return None;
        }
        let starts = spellings
            .iter()
            .map(|whole| (&whole[..whole.ceil_char_boundary(MAX_SOUGHT)], whole.clone()));
        let openings = spellings.iter().filter_map(|whole| Some((opening(whole)?, whole.clone())));
        let (sought, spellings): (Vec<_>, Vec<_>) = starts.chain(openings).unzip();
        let finder = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .prefilter(false)
            .build(sought)
            .expect("a record is far smaller than the automaton's limit");
        Some(Known { finder, spellings })
    }

    /// Returns None if the text holds none of the values.
    pub(crate) fn mask(&self, text: &str) -> Option<String> {
        let (mut secrets, mut masked_to) = (Vec::new(), 0);
        for found in self.finder.find_iter(text) {
            let (value, after) = (&text[found.range()], &text[found.end()..]);
            let may_be_chance = value.len() < 8 || is_plain(value);
            let is_cut = value.len() >= MAX_SOUGHT;
            if found.end() <= masked_to
                || (may_be_chance && !is_cut && !stands_alone(&text[..found.start()], after))
            {
                continue;
            }
            let rest = &self.spellings[found.pattern()][value.len()..];
            masked_to = found.end()
                + if is_cut { rest_length(after, rest) } else { shared_length(after, rest) };
            secrets.push(found.start()..masked_to);
        }
        with_masks(text, secrets)
    }

    pub(crate) fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let Some(masked) = self.mask(text) {
                    *text = masked;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(members) => {
                members.values_mut().for_each(|member| self.mask_json(member));
                rename_keys(members, |key| self.mask(key));
            }
            _ => {}
        }
    }
}

/// Returns the forms in which another text of the record may hold a value.
fn forms(value: &str) -> impl Iterator<Item = String> {
    // A header, a cookie or a block has parts that may be quoted alone.
    let parts = value.split(|c: char| c.is_whitespace() || "\"',;:=\\".contains(c));
    // A value that was read to the end of its line may be only its first word.
    let first = value.split([' ', ';', '&', '|']).next().filter(|word| !is_plain(word));
    let first = first.filter(|word| word.ends_with(char::is_alphanumeric));
    // A text that quotes that line among other words has lost only the first word so far.
    let half_masked = [End::ShellWord, End::Word]
        .map(|end| MASK.to_owned() + value[length(value, end)..].trim_end());
    let whole = parts.filter(|part| looks_random(part)).chain(first).chain([value.trim()]);
    whole.map(str::to_owned).chain(half_masked)
}

/// Returns the shortest start of a generated value that no other text has by chance.
fn opening(value: &str) -> Option<&str> {
    let starts = (0..value.len().min(MAX_OPENING)).filter_map(|end| value.get(..end));
    starts
        .take_while(|start| !start.contains(char::is_whitespace))
        .find(|start| looks_random(start))
}

fn shared_length(text: &str, other: &str) -> usize {
    let same = text.bytes().zip(other.bytes()).take_while(|(one, other)| one == other).count();
    text.floor_char_boundary(same)
}

/// Returns how much of `text` is the `rest` of a long value, and of the word in which they part.
fn rest_length(text: &str, rest: &str) -> usize {
    let same = shared_length(text, rest);
    let word_end = text[same..].find(|c: char| c.is_whitespace() || "\"'\\".contains(c));
    word_end.map_or(text.len(), |end| same + end)
}

/// Whether what lies between these is a word of its own, and no part of a name or a path.
fn stands_alone(before: &str, after: &str) -> bool {
    let after = after.strip_prefix('.').unwrap_or(after);
    starts_word(before.as_bytes())
        && !before.ends_with(['/', '_', '-', '.'])
        && !after.starts_with(|c: char| c.is_ascii_alphanumeric() || "/_-".contains(c))
}

/// Puts one mask in the place of each run of overlapping ranges. Returns None if there are none.
pub(crate) fn with_masks(text: &str, mut secrets: Vec<Range<usize>>) -> Option<String> {
    if secrets.is_empty() {
        return None;
    }
    secrets.sort_unstable_by_key(|secret| secret.start);
    let (mut masked, mut copied_to) = (String::with_capacity(text.len()), 0);
    for secret in secrets {
        if secret.start >= copied_to {
            masked.extend([&text[copied_to..secret.start], MASK]);
        }
        copied_to = copied_to.max(secret.end);
    }
    Some(masked + &text[copied_to..])
}

/// Gives each key the name that `masked` returns for it. Keys that become alike are numbered.
pub(crate) fn rename_keys(
    members: &mut Map<String, Value>,
    mut masked: impl FnMut(&str) -> Option<String>,
) {
    let renamed: Vec<_> =
        members.keys().filter_map(|key| Some((key.clone(), masked(key)?))).collect();
    for (number, (key, mut name)) in (1..).zip(renamed) {
        let Some(member) = members.remove(&key) else { continue };
        if members.contains_key(&name) {
            name = format!("{name} ({number})");
        }
        members.insert(name, member);
    }
}
