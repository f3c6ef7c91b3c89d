//! A call with where it was made, and whose it is.

use crate::call::Call;
use crate::permission::Context;
use crate::settings::Machine;
use crate::source::transcript::ToolCall;

#[derive(Clone, Copy)]
pub(crate) struct Occasion<'a> {
    pub machine: &'a Machine,
    pub context: &'a Context,
    pub call: &'a Call,
    /// The settings and the call's folders are the user's own, on this machine.
    pub is_own: bool,
    pub recorded: Option<Recorded<'a>>,
}

/// What a transcript tells of an occasion.
#[derive(Clone, Copy)]
pub(crate) struct Recorded<'a> {
    /// The call as the model sent it.
    pub call: &'a ToolCall,
    pub file: &'a str,
    pub agent_type: Option<&'a str>,
}

impl<'a> Occasion<'a> {
    /// A call that the user has typed.
    pub(crate) fn here(
        machine: &'a Machine,
        context: &'a Context,
        call: &'a Call,
        is_own: bool,
    ) -> Occasion<'a> {
        Occasion { machine, context, call, is_own, recorded: None }
    }
}
