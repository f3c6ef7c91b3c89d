//! Tells who stopped a call, from the client's fields and wordings.

mod extract;
mod fields;
pub(crate) mod hook_error;
mod notices;
mod result;
mod shape;
mod wordings;

pub(crate) use extract::quotes_a_person;
pub(crate) use fields::DecisionFields;
pub(crate) use notices::{
    Feedback, blocked_prompt, classifier_reason, denied_event, feedback, hook_review,
    inline_command, refused_in_code,
};
pub(crate) use result::{HookAnswer, ToolResult};
pub(crate) use wordings::may_be_printed_in as may_print_refusal;

use crate::denial::{Basis, Blocker, Denial};

pub(crate) fn is_before(version: &str, release: [u32; 3]) -> bool {
    version.split(['.', '-']).map_while(|part| part.parse::<u32>().ok()).lt(release)
}

/// Tells whether a denial's message is about a command that a skill or slash command embeds.
pub(crate) fn is_inline_refusal(message: &str) -> bool {
    extract::inline_command(shape::unwrapped(message).0).is_some()
}

fn denial(blocker: Blocker, basis: Basis) -> Denial {
    Denial { blocker, basis, ..Denial::default() }
}
