//! Finds the JSON in a text, which may be all of it or stand among other words.

use serde_json::{Deserializer, Value};

/// Returns each outermost value with the length of its spelling. No byte is parsed twice.
pub(crate) fn json_in(text: &str) -> impl Iterator<Item = (Value, usize)> {
    let mut read_to = 0;
    memchr::memchr2_iter(b'{', b'[', text.as_bytes()).filter_map(move |bracket| {
        if bracket < read_to {
            return None;
        }
        let start = start_at(text, bracket)?;
        // A reader shows how far the parser got, even when it fails.
        let mut rest = &text.as_bytes()[start..];
        let value = Deserializer::from_reader(&mut rest).into_iter().next()?;
        let end = text.len() - rest.len();
        // The byte that the parser failed at may open the next value.
        read_to = if value.is_ok() { end } else { end - 1 };
        Some((value.ok()?, end - start))
    })
}

/// Returns where to parse from, if this bracket seems to open JSON.
fn start_at(text: &str, bracket: usize) -> Option<usize> {
    let (before, inside) = (&text[..bracket], text[bracket + 1..].trim_start());
    if before.ends_with('"') && inside.starts_with("\\\"") {
        // The JSON is in a string, whose escapes the parser takes away.
        return Some(bracket - 1);
    }
    let opens = match text.as_bytes()[bracket] {
        b'{' => inside.starts_with('"'),
        // Among other words, a list is more often code.
        _ => before.is_empty() || before.ends_with('\''),
    };
    opens.then_some(bracket)
}
