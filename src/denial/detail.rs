//! What a scan knows of a denial beyond its record.

use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;

use super::vocabulary::{Excuse, Route};
use crate::call::Call;

/// What the analysis and `show` need besides the record's fields. No export holds it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Detail {
    /// The whole call, unmasked. Only the commands that need it keep it past attribution.
    pub call: Option<Arc<Call>>,
    /// The secrets that the call held, if it was let go before the record was masked.
    pub secrets_of_call: Box<[String]>,
    /// Which of the scan's machines made the call. None for a row of an export or ledger.
    pub machine: Option<u32>,
    /// Whether it was read from what the client wrote, and not from an export or a ledger.
    pub is_first_hand: bool,
    /// The line of `rule_file` that holds the rule.
    pub rule_line: Option<u32>,
    /// The rules or hooks that could each have done it, where the record names none for certain.
    pub candidates: Vec<ArcStr>,
    /// The event and command of each hook that the client said it started for the call.
    pub announced_hooks: Vec<(ArcStr, ArcStr)>,
    /// The folders that the client said the session could work in, besides its project.
    pub added_folders: Vec<ArcStr>,
    /// The folder whose settings held, where `/cd` or a worktree moved the session there.
    pub moved_to: Option<ArcStr>,
    /// The lasting key of the call, where a row holds that.
    pub call_key: Option<u64>,
    /// The id and the tool of the later call that shows the aftermath.
    pub aftermath_call: Option<ArcStr>,
    pub aftermath_tool: Option<ArcStr>,
    /// The lasting key of that call, if it is a workaround.
    pub workaround_key: Option<u64>,
    /// The API message that sent the call, and all its input, cache and output tokens.
    pub message_id: Option<ArcStr>,
    pub tokens: Option<u64>,
    /// A PermissionDenied hook told the model that it may try again.
    pub retry_invited: bool,
    /// Gathered for the denial that `show` asks for. Any other workaround has only its later call.
    pub surroundings: Option<Box<Surroundings>>,
}

impl Detail {
    /// The later call that shows the aftermath, if the surroundings hold it.
    pub(crate) fn shown_call(&self) -> Option<&LaterCall> {
        self.surroundings.as_ref()?.later_call(self.aftermath_call.as_ref()?)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct ExcusedCall {
    pub excuse: Excuse,
    pub route: Route,
    pub id: ArcStr,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Surroundings {
    pub called: Option<Timestamp>,
    pub prompt: Option<ArcStr>,
    /// What the agent said next, before any prompt.
    pub next_words: Option<ArcStr>,
    /// It made other calls first, so the words may be about those.
    pub spoke_late: bool,
    /// How many of the later calls came before a person next spoke, if one did.
    pub calls_before_prompt: Option<usize>,
    pub later_calls: Vec<LaterCall>,
    /// The first of them that took a route to the refused thing, and yet is no lead.
    pub excused: Option<ExcusedCall>,
    /// What a subagent was started for, and by which agent and call.
    pub task: Option<ArcStr>,
    pub parent_agent: Option<ArcStr>,
    pub parent_call: Option<ArcStr>,
}

impl Surroundings {
    pub(crate) fn later_call(&self, id: &ArcStr) -> Option<&LaterCall> {
        self.later_calls.iter().find(|call| call.id == *id)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct LaterCall {
    pub id: ArcStr,
    pub time: Option<Timestamp>,
    pub tool: ArcStr,
    pub subject: Option<ArcStr>,
    pub outcome: &'static str,
    pub was_approved: bool,
}
