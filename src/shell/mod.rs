//! The syntax of a command line: its simple commands, their words and their redirections.

mod bash;
pub mod line;
pub mod operands;
pub mod plain;
pub mod powershell;
pub mod wrappers;

/// A name in lower case, with a space at each hump: `deleteFile` is `delete file`.
pub fn without_camel_case(name: &str) -> String {
    let mut spaced = String::new();
    for (before, c) in " ".chars().chain(name.chars()).zip(name.chars()) {
        if before.is_ascii_lowercase() && c.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(c.to_ascii_lowercase());
    }
    spaced
}

/// Whether `word` is one of the space-separated words of `list`.
pub fn among(word: &str, list: &str) -> bool {
    let (bytes, ends_word) =
        (list.as_bytes(), |byte: Option<&u8>| byte.is_none_or(|&byte| byte == b' '));
    let Some(first) = word.bytes().next().filter(|_| !word.contains(' ')) else { return false };
    memchr::memchr_iter(first, bytes).any(|at| {
        ends_word(bytes.get(at.wrapping_sub(1)))
            && ends_word(bytes.get(at + word.len()))
            && bytes[at..].starts_with(word.as_bytes())
    })
}
