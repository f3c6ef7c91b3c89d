//! Secrets in Base64, as in `echo QVBJX0tFWT1rN3g5 | base64 -d >> .env`.

use std::ops::Range;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use regex::Regex;

use super::dotenv;

/// A text that decodes something holds one of these.
pub(super) const KEYWORDS: &[&str] = &["base64", "b64decode", "atob(", " -enc"];

/// Encoders break their output into lines of 64 or 76 characters.
static RUN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:(?:[A-Za-z0-9+/]{64,76}\n)+[A-Za-z0-9+/]{2,}|[A-Za-z0-9+/]{12,})={0,2}")
        .expect("the pattern is valid")
});

/// Returns each run of Base64 whose text `has_secret`.
pub(super) fn find(text: &str, has_secret: fn(&str) -> bool) -> impl Iterator<Item = Range<usize>> {
    let secret = RUN.find_iter(text).filter(move |run| {
        decoded(run.as_str()).is_some_and(|plain| {
            has_secret(&plain) || !dotenv::values(&plain, 0..plain.len()).is_empty()
        })
    });
    secret.map(|run| run.range())
}

fn decoded(run: &str) -> Option<String> {
    let mut digits = run.replace(['\n', '='], "");
    // A run that was cut, or that took in the next line's word, still starts with whole groups.
    let mut bytes = BASE64_STANDARD_NO_PAD
        .decode(&digits)
        .or_else(|_| {
            digits.truncate(digits.len() / 4 * 4);
            BASE64_STANDARD_NO_PAD.decode(&digits)
        })
        .ok()?;
    // PowerShell encodes UTF-16.
    bytes.retain(|&byte| byte != 0);
    Some(bytes.utf8_chunks().next()?.valid().to_owned())
}
