//! A line → the JSON objects on it, damaged or not.

use serde::de::IgnoredAny;

use crate::json::without_lone_surrogates;

/// How many times over a damaged line is parsed before the rest of it is given up.
const EFFORT: usize = 16;

/// Offers each object on the line to `parse`, which says whether it could read it.
/// Returns the text that was lost.
pub(crate) fn each_object(line: &[u8], mut parse: impl FnMut(&str) -> bool) -> Option<String> {
    let line = line.trim_ascii();
    if line.is_empty()
        || (line.starts_with(b"{") && simdutf8::basic::from_utf8(line).is_ok_and(&mut parse))
    {
        return None;
    }
    let text = String::from_utf8_lossy(line);
    let text = without_lone_surrogates(&text);
    let mut effort = EFFORT * text.len();
    let mut rest: &str = &text;
    let mut lost = String::new();
    loop {
        // An array of messages on one line is read as its items.
        rest = rest.trim_start_matches(|c: char| is_filler(c) || "[],".contains(c));
        if rest.is_empty() {
            return Some(lost).filter(|lost| !lost.is_empty());
        }
        let (start, end) = next_object(rest, &mut effort).unwrap_or((rest.len(), rest.len()));
        let (cut, object) = (&rest[..start], &rest[start..end]);
        // A writer that started over lost nothing.
        if !object.starts_with(cut.trim_end_matches(is_filler)) {
            lost.push_str(cut);
        }
        if !object.is_empty() && !parse(object) {
            lost.push_str(object);
        }
        rest = &rest[end..];
    }
}

/// A crash leaves runs of NUL between records, and joined files leave their byte order marks.
fn is_filler(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\0' | '\u{feff}')
}

/// The first object that is a record: one at the very start, or one that the line's end or another
/// record follows.
fn next_object(text: &str, effort: &mut usize) -> Option<(usize, usize)> {
    let mut from = 0;
    loop {
        let start = from + text[from..].find('{')?;
        let mut values =
            serde_json::Deserializer::from_str(&text[start..]).into_iter::<IgnoredAny>();
        match values.next()? {
            Ok(_) => {
                from = start + values.byte_offset();
                let next = text[from..].trim_start_matches(is_filler).bytes().next();
                if start == 0 || matches!(next, None | Some(b'{')) {
                    return Some((start, from));
                }
            }
            Err(error) => {
                *effort = effort.checked_sub(error.column())?;
                from = start + 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &[u8]) -> (Vec<String>, Option<String>) {
        let mut objects = Vec::new();
        let lost = each_object(line, |json| {
            serde_json::from_str::<serde_json::Value>(json)
                .map(|value| objects.push(value.to_string()))
                .is_ok()
        });
        (objects, lost)
    }

    #[test]
    fn objects_side_by_side_are_all_read() {
        for line in
            [&b"{\"a\":1}{\"b\":2}"[..], b"[{\"a\":1}, {\"b\":2}]", b"\0\0{\"a\":1}\0{\"b\":2}\r"]
        {
            assert_eq!(read(line), (vec![r#"{"a":1}"#.into(), r#"{"b":2}"#.into()], None));
        }
    }

    #[test]
    fn a_whole_record_is_found_wherever_the_one_before_was_cut() {
        let (first, second) = (r#"{"a":{"b":["text {",2]},"c":3}"#, r#"{"z":{"y":1}}"#);
        for cut in 3..first.len() {
            let (objects, lost) = read(format!("{}{second}", &first[..cut]).as_bytes());
            assert_eq!(objects.last().map(String::as_str), Some(second), "cut at {cut}");
            assert!(lost.is_some());
        }
    }

    #[test]
    fn endless_nesting_is_given_up() {
        assert!(read(r#"{"a":"#.repeat(200_000).as_bytes()).1.is_some());
    }
}
