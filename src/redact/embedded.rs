//! Finds the JSON in a text, which may be all of it or stand among other words.

use serde_json::{Deserializer, Value};

/// Returns each outermost value with the length of its spelling. Of one that is cut or goes wrong,
/// it returns what came before.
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
        read_to = if value.as_ref().is_err_and(|error| !error.is_eof()) { end - 1 } else { end };
        let value = value.ok().or_else(|| mended(&text[start..text.floor_char_boundary(read_to)]));
        Some((value?, end - start))
    })
}

/// Parses the start of a value, or else that without its last member.
fn mended(start: &str) -> Option<Value> {
    let (whole, last_comma) = closed(start);
    let value = serde_json::from_str(&whole).ok();
    value.or_else(|| serde_json::from_str(&closed(&start[..last_comma?]).0).ok())
}

/// Returns the text with its open string and brackets closed, and the place of its last comma.
fn closed(start: &str) -> (String, Option<usize>) {
    let (mut closers, mut last_comma) = (Vec::new(), None);
    let mut bytes = start.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (closers.last() == Some(&'"'), byte) {
            (true, b'\\') => _ = bytes.next(),
            (true, b'"') | (false, b'}' | b']') => _ = closers.pop(),
            (false, b'"') => closers.push('"'),
            (false, b'{') => closers.push('}'),
            (false, b'[') => closers.push(']'),
            (false, b',') => last_comma = Some(at),
            _ => {}
        }
    }
    (start.chars().chain(closers.into_iter().rev()).collect(), last_comma)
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
        // Among other words, a list is more often code, which `arguments` reads.
        _ => before.is_empty() || before.ends_with('\''),
    };
    opens.then_some(bracket)
}
