//! Masks secrets.
//!
//! A *record* is a set of texts that belong together: a denial, a hook's event, or one cell. Its
//! secrets are found by their name (`names`, `syntax`, `dotenv`), their form (`patterns`,
//! `addresses`, `lone`), the command that takes them (`commands`, `arguments`) or their place in JSON
//! (`masker`), also behind Base64 (`encoded`). Each value found is then masked wherever else the
//! record holds it (`known`).
//!
//! For example, a refused Write has `API_KEY=k7 x9` in its content, and the hook answers "Found
//! k7 x9". The name gives the value away in the input, so the message becomes "Found [REDACTED]".

mod addresses;
mod arguments;
mod commands;
mod denials;
mod dotenv;
mod embedded;
mod encoded;
mod flagged;
mod header;
mod known;
mod likeness;
mod lone;
mod masked;
mod masker;
mod names;
mod patterns;
mod shapes;
mod survey;
mod syntax;
mod value;

#[cfg(test)]
mod tests;

use std::borrow::Cow;

use serde_json::Value;

pub(crate) use self::denials::{redact_denials, release_call};
pub(crate) use self::flagged::redact_flagged;
use self::known::Known;
pub(crate) use self::masked::{Maskable, Masked, Secrets};
use self::masker::{Masker, settle};
use crate::call::Call;

/// Returns the text with each secret replaced by `MASK`. It is borrowed if it has none. Masking
/// the result again changes nothing.
pub(crate) fn redact(text: &str) -> Cow<'_, str> {
    settle(text, |text| mask_as_record(text, Masker::default()))
        .map_or(Cow::Borrowed(text), Cow::Owned)
}

/// Masks a call's subject as one record with the rest of its input.
fn redact_subject(call: &Call, subject: &str) -> Option<String> {
    let mut masker = Masker::default();
    if masker::may_hold_secret(call, Some(subject)) {
        // A subject that is the whole input need not be masked twice.
        if call.named_subject().is_none() {
            return Some(redact_input(call).to_string());
        }
        masker.input(call);
    }
    mask_as_record(subject, masker).map(|masked| redact(&masked).into_owned())
}

/// Whether a path has a word that some other text could show to be a secret.
pub(crate) fn may_quote_secret(path: &str) -> bool {
    path.split(['/', '\\']).any(|name| likeness::generated_words(name).next().is_some())
}

/// `masker` has seen the other texts of the record.
fn mask_as_record(text: &str, mut masker: Masker) -> Option<String> {
    let masked = masker.text(text);
    let known = Known::new(&masker.found);
    known.and_then(|known| known.mask(masked.as_deref().unwrap_or(text))).or(masked)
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
