//! Makes foreign text safe to show, and fits it to a width.

use std::borrow::Cow;
use std::ops::Range;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Whether a character acts on a terminal, reorders what is around it, or takes no room.
pub(crate) fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' // bidirectional
            | '\u{2028}' | '\u{2029}' // line and paragraph separators
            | '\u{ad}' | '\u{34f}' | '\u{180e}' | '\u{200b}'..='\u{200d}' | '\u{feff}' // zero width
            | '\u{2060}'..='\u{206f}' // invisible operators and bidirectional isolates
            | '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' // fillers
            | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e007f}' // annotations and tags
            | '\u{fffe}' | '\u{ffff}' // not allowed in XML
        )
}

/// It has no early exit, so that the compiler can test many bytes at once.
fn is_plain_ascii(text: &str) -> bool {
    text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'))
}

fn is_hidden_in_lines(c: char) -> bool {
    is_hidden(c) && c != '\n' && c != '\t'
}

fn escape(text: &str, needs_escape: impl Fn(char) -> bool + Copy) -> Cow<'_, str> {
    if is_plain_ascii(text) || !text.contains(needs_escape) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len() + 16);
    for c in text.chars() {
        if needs_escape(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe.into()
}

/// Returns foreign text as one line that is safe for a terminal. Hidden characters are spelled
/// out: `\n`, `\u{202e}`.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    escape(text, is_hidden)
}

/// As `printable`, but line breaks and tabs stay.
pub(crate) fn printable_lines(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        escape(&text.replace("\r\n", "\n"), is_hidden_in_lines).into_owned().into()
    } else {
        escape(text, is_hidden_in_lines)
    }
}

/// Returns the columns that printable text takes.
pub(crate) fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width() }
}

/// Which end of a text survives shortening.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Start,
    End,
}

/// Returns foreign text as a printable line of at most `room` columns. The cost follows `room`,
/// not the text.
pub(crate) fn shorten(text: &str, room: usize, side: Side) -> Cow<'_, str> {
    // Only a pile of combining marks has more bytes to a column than this.
    let bytes = (room + 1) * 12;
    let seen = match side {
        Side::Start => &text[..text.floor_char_boundary(bytes)],
        Side::End => &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..],
    };
    let safe = printable(seen);
    if seen.len() == text.len() && width(&safe) <= room {
        return safe;
    }
    let room = room.saturating_sub(1);
    match side {
        Side::Start => {
            let kept = &safe[..bytes_that_fit(safe.chars(), room)];
            format!("{}…", kept.trim_end()).into()
        }
        Side::End => {
            format!("…{}", &safe[safe.len() - bytes_that_fit(safe.chars().rev(), room)..]).into()
        }
    }
}

fn bytes_that_fit(chars: impl Iterator<Item = char>, room: usize) -> usize {
    let mut used = 0;
    let fitting = chars.take_while(|&c| {
        // The emoji selector has no width of its own, but widens the character before it.
        used += if c == '\u{fe0f}' { 1 } else { c.width().unwrap_or(0) };
        used <= room
    });
    fitting.map(char::len_utf8).sum()
}

/// Breaks a printable line into parts of at most `room` columns, between words where it can.
pub(crate) fn wrap(line: &str, room: usize) -> Vec<Range<usize>> {
    let line = line.trim_end();
    let (mut parts, mut start) = (Vec::new(), 0);
    loop {
        let rest = &line[start..];
        let fits = bytes_that_fit(rest.chars(), room).max(rest.ceil_char_boundary(1));
        if fits == rest.len() {
            parts.push(start..line.len());
            return parts;
        }
        let space =
            if rest[fits..].starts_with(' ') { Some(fits) } else { rest[..fits].rfind(' ') };
        // A word that must be broken anyway may as well start on this line.
        let space = space.filter(|&space| space > 0 && first_word_fits(&rest[space + 1..], room));
        let end = space.unwrap_or(fits);
        parts.push(start..start + rest[..end].trim_end().len());
        start = line.len() - rest[end..].trim_start_matches(' ').len();
    }
}

fn first_word_fits(text: &str, room: usize) -> bool {
    let held = bytes_that_fit(text.chars(), room);
    held == text.len() || text.as_bytes()[..=held].contains(&b' ')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn hidden_characters_are_spelled_out() {
        assert_eq!(
            printable("a\n\x1b[2J\u{9b}\u{202e}\u{200b}日本"),
            r"a\n\u{1b}[2J\u{9b}\u{202e}\u{200b}日本"
        );
        assert_eq!(printable_lines("a\r\n\tb\rc"), "a\n\tb\\rc");
    }

    #[test]
    fn shortening_counts_columns() {
        assert_eq!(shorten("日本語のテキスト", 8, Side::Start), "日本語…");
        assert_eq!(shorten("/home/dev/app/main.rs", 12, Side::End), "…app/main.rs");
        assert_eq!(shorten("exactly", 7, Side::Start), "exactly");
    }

    #[test]
    fn wrapping_prefers_spaces() {
        let lines = |line: &'static str| {
            wrap(line, 10).into_iter().map(|part| &line[part]).collect::<Vec<_>>()
        };
        assert_eq!(lines("one two three four"), ["one two", "three four"]);
        assert_eq!(lines("cat /a/very/long/path"), ["cat /a/ver", "y/long/pat", "h"]);
        assert_eq!(lines(""), [""]);
    }

    proptest! {
        #[test]
        fn any_text_fits_and_wrapping_loses_nothing(
            text in "(\\PC|[ \n\x1b\u{202e}\u{fe0f}⚠日]){0,60}",
            room in 2..30usize,
        ) {
            for side in [Side::Start, Side::End] {
                let short = shorten(&text, room, side);
                prop_assert!(width(&short) <= room && !short.contains(is_hidden));
            }
            let safe = printable(&text);
            let joined: String = wrap(&safe, room).into_iter().map(|part| &safe[part]).collect();
            let packed = |text: &str| text.replace(char::is_whitespace, "");
            prop_assert_eq!(packed(&joined), packed(&safe));
        }
    }
}
