//! How plainly a refusal's message points at one part of a line.

use super::message::RefusalText;
use super::parts::{Part, Weight};
use crate::denial::Blocker;

/// The least plain comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Blame {
    None,
    /// The message names the part's action or its file.
    Mentioned,
    MentionedWithFile,
    /// It has the part's very words.
    Quoted,
    /// It objects to the `cd` or the `sleep`, and may quote the rest of the line too.
    Scene,
}

pub(crate) fn blame(blocker: Blocker, message: &RefusalText, part: &Part, weight: Weight) -> Blame {
    let Some(command) = &part.command else { return Blame::None };
    // A person may name anything.
    if blocker == Blocker::UserRejected {
        return Blame::None;
    }
    let name = part.name();
    let is_list = || message.quotes("requires approval: ") || message.quotes("require approval: ");
    if matches!(name, "cd" | "sleep" | "set-location" | "start-sleep") {
        return match name.rsplit('-').next() {
            // The client may list the `cd` among other parts that need approval.
            Some(word) if message.mentions(word) && is_list() => Blame::Quoted,
            Some(word) if message.mentions(word) => Blame::Scene,
            _ => Blame::None,
        };
    }
    let words: Vec<_> = command.run.words().iter().map(|word| &*word.text).collect();
    let is_listed = message.mentions(name) && is_list();
    // A gate names the tests and linters that it ran, which are not what it refused.
    let is_gate = matches!(blocker, Blocker::Hook | Blocker::Unknown) && message.is_gate();
    if is_gate && weight < Weight::Grave && name != "git" {
        return Blame::None;
    }
    if (words.len() > 1 || is_listed) && message.quotes(&words.join(" ")) {
        return Blame::Quoted;
    }
    let action = match command.words().first() {
        Some(subcommand) if command.invocation.program.name_words > 0 => subcommand,
        _ => name,
    };
    let names_action = weight > Weight::Filler
        && (message.mentions(action) || part.is_privileged() && message.mentions("sudo"));
    let names_file = part.touches.iter().any(|(touch, _)| message.names_file(touch.target.name()));
    match (names_action, names_file) {
        (true, true) => Blame::MentionedWithFile,
        (false, false) => Blame::None,
        _ => Blame::Mentioned,
    }
}
