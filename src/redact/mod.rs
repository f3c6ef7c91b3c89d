//! Masks secrets.
//!
//! A *record* is a set of texts that belong together: a denial, a hook's event, or one cell. Its
//! secrets are found by their name (`names`, `syntax`), their form (`patterns`), the command that
//! takes them (`commands`) or their place in JSON (`structure`). Each value found is then masked
//! wherever else the record holds it (`known`).

mod commands;
mod denials;
mod header;
mod judge;
mod known;
mod masked;
mod names;
mod patterns;
mod shapes;
mod structure;
mod survey;
mod syntax;
mod value;

#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

pub(crate) use self::denials::redact_denials;
use self::known::Known;
pub(crate) use self::masked::{Maskable, Masked, Secrets};
use crate::call::Call;
use crate::denial::MASK;

/// A mask can lay bare the start of a secret that was joined to the one before it, so a text is
/// searched again, up to this many times in all.
const PASSES: usize = 4;

/// Returns the text with each secret replaced by `MASK`. It is borrowed if it has none.
pub(crate) fn redact(text: &str) -> Cow<'_, str> {
    let mut masker = Masker::default();
    let masked = masker.text(text).map_or(Cow::Borrowed(text), Cow::Owned);
    let elsewhere = Known::new(&masker.found).and_then(|known| known.mask(&masked));
    elsewhere.map_or(masked, Cow::Owned)
}

/// Masks a JSON value as one record, keys included.
pub(crate) fn redact_json(value: &mut Value) {
    let mut masker = Masker::default();
    masker.json(value, None);
    if let Some(known) = Known::new(&masker.found) {
        known.mask_json(value);
    }
}

/// Returns a call's input, masked as one record.
pub(crate) fn redact_input(call: &Call) -> Value {
    let mut masker = Masker::default();
    let mut input = masker.input(call);
    if let Some(known) = Known::new(&masker.found) {
        known.mask_json(&mut input);
    }
    input
}

/// Masks the texts of one record, and remembers what it took out of them.
#[derive(Default)]
struct Masker {
    found: Vec<String>,
}

impl Masker {
    /// Returns None if there is nothing new to mask.
    fn text(&mut self, text: &str) -> Option<String> {
        if let Some(plain) = structure::parse(text) {
            let mut masked = plain.clone();
            self.json(&mut masked, None);
            // JSON in any other layout keeps it: what its structure showed is masked as known.
            if serde_json::to_string(&plain).is_ok_and(|compact| compact == text) {
                return if masked == plain { None } else { Some(masked.to_string()) };
            }
        }
        if text.contains("'{") || text.contains("'[") {
            let quoted = text.split('\'').filter_map(structure::parse);
            quoted.for_each(|mut argument| self.json(&mut argument, None));
        }
        let mut masked = self.replace(text, survey::secrets(text))?;
        for _ in 1..PASSES {
            let Some(again) = self.replace(&masked, survey::secrets(&masked)) else { break };
            masked = again;
        }
        Some(masked)
    }

    fn replace(&mut self, text: &str, mut secrets: Vec<Range<usize>>) -> Option<String> {
        secrets.retain(|secret| {
            text.get(secret.clone()).is_some_and(|secret| !secret.is_empty() && secret != MASK)
        });
        self.found.extend(secrets.iter().map(|secret| text[secret.clone()].to_owned()));
        with_masks(text, secrets)
    }
}

/// Puts one mask in the place of each run of overlapping ranges. Returns None if there are none.
fn with_masks(text: &str, mut secrets: Vec<Range<usize>>) -> Option<String> {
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
