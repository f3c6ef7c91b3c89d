//! Generated values that stand alone, as in `curl -d Zq8vN3kLp0Xw7RtY5mBc`.
//!
//! What names such a value as a secret may be in another record, such as a prompt or an earlier
//! call. Hashes and UUIDs have one case, and most ids have a prefix or are part of a path.

use std::ops::Range;

const MIN_LENGTH: usize = 16;

pub(super) fn find(text: &str, secrets: &mut Vec<Range<usize>>) {
    let bytes = text.as_bytes();
    let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric();
    let is_edge = |byte: &u8| byte.is_ascii_whitespace() || b"\"'`=;,()".contains(byte);
    let mut start = 0;
    // A long word that starts here would fill this window, so most bytes are never looked at.
    while let Some(window) = bytes.get(start..start + MIN_LENGTH) {
        if let Some(gap) = window.iter().rposition(|byte| !byte.is_ascii_alphanumeric()) {
            start += gap + 1;
            continue;
        }
        let end = start + bytes[start..].iter().take_while(is_in_word).count();
        let word = &text[start..end];
        if bytes[..start].last().is_none_or(is_edge)
            && bytes.get(end).is_none_or(|next| is_edge(next) && !b"=(".contains(next))
            && has_each_kind(word)
            && !is_made_of_words(word)
        {
            secrets.push(start..end);
        }
        start = end;
    }
}

fn has_each_kind(word: &str) -> bool {
    let kinds = [char::is_uppercase, char::is_lowercase, char::is_numeric];
    kinds.into_iter().all(|is_of_kind| word.contains(is_of_kind))
}

/// A name such as `TestBase64ToUtf8Reader` has two fifths or more of its length in syllables.
fn is_made_of_words(word: &str) -> bool {
    let runs = word.split(|c: char| !c.is_ascii_lowercase());
    let syllables = runs.filter(|run| run.len() >= 3 && run.contains(['a', 'e', 'i', 'o', 'u']));
    syllables.map(str::len).sum::<usize>() * 5 >= word.len() * 2
}
