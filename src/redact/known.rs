//! Masks the values that one part of a record gave away wherever else the record holds them.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use serde_json::Value;

use super::judge::{is_plain, looks_random};
use super::shapes::starts_word;
use super::structure::rename_keys;
use super::{MASK, with_masks};

/// A shorter value would match by chance.
const SHORTEST: usize = 4;
/// A longer value is looked for by its start, which bounds the cost of each byte searched.
const LONGEST: usize = 128;

/// These stock passwords are ordinary words too. Masking them elsewhere would only tell them.
#[rustfmt::skip]
const STOCK: &[&str] = &[
    "admin", "changeme", "default", "demo", "docker", "dummy", "example", "guest", "local",
    "mysql", "pass", "password", "postgres", "redis", "root", "secret", "test", "token", "user",
];

pub(crate) struct Known(AhoCorasick);

impl Known {
    /// Returns None if no value is worth looking for.
    pub(crate) fn new(found: &[String]) -> Option<Known> {
        let mut spellings = BTreeSet::new();
        for value in found {
            // A header, a cookie or a block has parts that may be quoted alone.
            let parts = value.split(|c: char| c.is_whitespace() || "\"',;:=\\".contains(c));
            // A value that was read to the end of its line may be only its first word.
            let first = value.split([' ', ';', '&', '|']).next().filter(|word| !is_plain(word));
            let first = first.filter(|word| word.ends_with(char::is_alphanumeric));
            for value in parts.filter(|part| looks_random(part)).chain(first).chain([value.trim()])
            {
                let is_stock = STOCK.iter().any(|word| value.eq_ignore_ascii_case(word));
                if value.len() >= SHORTEST && !is_stock && !MASK.contains(value) {
                    let start = &value[..value.ceil_char_boundary(LONGEST)];
                    let in_json = Value::from(start).to_string();
                    spellings.insert(in_json[1..in_json.len() - 1].to_owned());
                    spellings.insert(start.to_owned());
                }
            }
        }
        if spellings.is_empty() {
            return None;
        }
        let finder = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .prefilter(false)
            .build(spellings);
        Some(Known(finder.expect("a record is far smaller than the automaton's limit")))
    }

    /// Returns None if the text holds none of the values.
    pub(crate) fn mask(&self, text: &str) -> Option<String> {
        let (mut secrets, mut masked_to) = (Vec::new(), 0);
        for found in self.0.find_iter(text) {
            let (value, after) = (&text[found.range()], &text[found.end()..]);
            let may_be_chance = value.len() < 8 || is_plain(value);
            if found.end() <= masked_to
                || (may_be_chance && !stands_alone(&text[..found.start()], after))
            {
                continue;
            }
            masked_to = found.end();
            if value.len() >= LONGEST {
                let ends_value = |c: char| c.is_whitespace() || "\"'\\".contains(c);
                masked_to += after.find(ends_value).unwrap_or(after.len());
            }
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

/// Whether what lies between these is a word of its own, and no part of a name or a path.
fn stands_alone(before: &str, after: &str) -> bool {
    let goes_on = |c: char| c.is_ascii_alphanumeric() || "/_-".contains(c);
    starts_word(before.as_bytes())
        && !before.ends_with(['/', '_', '-', '.'])
        && !after.strip_prefix('.').unwrap_or(after).starts_with(goes_on)
}
