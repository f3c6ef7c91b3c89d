//! The syntax of a command line: its simple commands, their words and their redirections.

mod bash;
mod document;
pub(crate) mod line;
pub(crate) mod plain;
pub(crate) mod powershell;
mod scanner;
mod variables;

/// A name in lower case, with a space at each hump: `deleteFile` is `delete file`.
pub(crate) fn without_camel_case(name: &str) -> String {
    let mut spaced = String::new();
    for (before, c) in " ".chars().chain(name.chars()).zip(name.chars()) {
        if before.is_ascii_lowercase() && c.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(c.to_ascii_lowercase());
    }
    spaced
}
