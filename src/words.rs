//! Looks for words in text.

pub(crate) fn is_among(word: &str, list: &[&str]) -> bool {
    list.iter().any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Whether the text has the word with no letter or digit beside it.
pub(crate) fn has_word(text: &str, word: &str) -> bool {
    text.contains(word)
        && text.match_indices(word).any(|(at, _)| {
            let (before, rest) = text.as_bytes().split_at(at);
            !before.last().into_iter().chain(rest.get(word.len())).any(u8::is_ascii_alphanumeric)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_not_found_inside_another() {
        let texts = ["rm a", "form;/bin/rm", "format", "rmdir a", "rm2"];
        assert_eq!(texts.map(|text| has_word(text, "rm")), [true, true, false, false, false]);
    }
}
