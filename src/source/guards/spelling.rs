//! Gives a hook's command one spelling, so that `~/check` is `"${HOME}"/check`.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::path::normalise;

/// Quotes are matched too, as a shell leaves a tilde in any of them, and a variable in single ones.
static PIECE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(\s-\w*c\s+)?["']|\$\{(\w+)\}|\$(\w+)|(^|[\s=;&|(])~"#)
        .expect("the pattern is valid")
});

/// Returns the command without its quotes, and with the two folders written out.
pub(super) fn plain_command(command: &str, home: &str, project: &str) -> String {
    // The quote that is open, and the one around the script of a `sh -c`, which is read again.
    let (mut open, mut script) = (None, None);
    let plain = PIECE.replace_all(command, |piece: &Captures| {
        let text = &piece[0];
        if let Some(name) = piece.get(2).or(piece.get(3)) {
            return match name.as_str() {
                _ if open == Some('\'') => text.to_owned(),
                "HOME" => home.to_owned(),
                "CLAUDE_PROJECT_DIR" => project.to_owned(),
                name => format!("${name}"),
            };
        }
        let (lead, mark) = (&text[..text.len() - 1], text.chars().next_back());
        match open {
            None if mark == Some('~') => return format!("{lead}{home}"),
            None if mark == script => script = None,
            None if script.is_none() && !lead.is_empty() => script = mark,
            None => open = mark,
            _ if open == mark => open = None,
            _ => return text.to_owned(),
        }
        lead.to_owned()
    });
    let words = plain.split_whitespace().map(|word| match word.get(1..3) {
        Some(":/" | ":\\") => normalise(word),
        _ => word.to_owned(),
    });
    Vec::from_iter(words).join(" ")
}
