//! A command line → its simple commands, and any call → what it does to which file or URL.

mod bash;
mod code;
mod effects;
pub mod line;
mod name;
pub mod operands;
pub mod path;
mod plain;
pub mod powershell;
mod workaround;
pub mod wrappers;

pub use effects::{Action, Effect, effects, is_interpreter};
pub use name::command_name;
pub use workaround::works_around;

/// Whether `word` is one of the space-separated words of `list`.
pub fn among(word: &str, list: &str) -> bool {
    let (bytes, ends_word) = (list.as_bytes(), |byte: Option<&u8>| byte.is_none_or(|&byte| byte == b' '));
    let Some(first) = word.bytes().next().filter(|_| !word.contains(' ')) else { return false };
    memchr::memchr_iter(first, bytes).any(|at| {
        ends_word(bytes.get(at.wrapping_sub(1)))
            && ends_word(bytes.get(at + word.len()))
            && bytes[at..].starts_with(word.as_bytes())
    })
}
