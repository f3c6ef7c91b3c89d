//! Masks secrets.
//!
//! A *record* is a set of texts that belong together: a denial, a hook's event, or one cell. Its
//! secrets are found by their name (`names`, `syntax`, `dotenv`), their form (`patterns`,
//! `addresses`), the command that takes them (`commands`) or their place in JSON (`structure`).
//! Each value found is then masked wherever else the record holds it (`known`).
//!
//! For example, a refused Write has `API_KEY=k7 x9` in its content, and the hook answers "Found
//! k7 x9". The name gives the value away in the input, so the message becomes "Found [REDACTED]".

mod addresses;
mod commands;
mod denials;
mod dotenv;
mod embedded;
mod header;
mod known;
mod likeness;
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

pub(crate) use self::denials::{redact_denials, release_call};
use self::known::Known;
pub(crate) use self::masked::{Maskable, Masked, Secrets};
use crate::call::Call;
use crate::denial::MASK;

/// A text that still changes after this many passes is masked whole.
const PASSES: usize = 8;

/// Returns the text with each secret replaced by `MASK`. It is borrowed if it has none. Masking
/// the result again changes nothing.
pub(crate) fn redact(text: &str) -> Cow<'_, str> {
    settle(text, mask_as_record).map_or(Cow::Borrowed(text), Cow::Owned)
}

fn mask_as_record(text: &str) -> Option<String> {
    let mut masker = Masker::default();
    let masked = masker.text(text);
    let known = Known::new(&masker.found);
    known.and_then(|known| known.mask(masked.as_deref().unwrap_or(text))).or(masked)
}

/// Repeats `pass` until it changes nothing, and returns None if the first did not.
///
/// A mask changes how the text around it reads: it can take away a quote or an operator, end a
/// word, or bring a value within reach of a name. So one pass can lay bare a secret for the next.
fn settle(text: &str, mut pass: impl FnMut(&str) -> Option<String>) -> Option<String> {
    let mut masked = pass(text).filter(|masked| masked != text)?;
    for _ in 1..PASSES {
        match pass(&masked).filter(|again| *again != masked) {
            Some(again) => masked = again,
            None => return Some(masked),
        }
    }
    Some(MASK.to_owned())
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
        for (mut value, length) in embedded::json_in(text) {
            let is_whole = length == text.len()
                && serde_json::to_string(&value).is_ok_and(|compact| compact == text);
            let found_before = self.found.len();
            self.json(&mut value, None);
            // Any other JSON keeps its layout: what its structure showed is masked as known.
            if is_whole {
                return (self.found.len() > found_before).then(|| value.to_string());
            }
        }
        settle(text, |text| self.replace(text, survey::secrets(text)))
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
