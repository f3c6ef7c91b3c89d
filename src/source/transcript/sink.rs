//! What a reader yields, and to whom.

use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;

use super::{CallHead, CallKey, Outcome, SessionState, ToolCall};
use crate::denial::Denial;
use crate::source::FailedHook;

/// What a sink needs just now. The less it needs, the fewer lines are parsed.
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct Wants {
    pub demand: Demand,
    pub prompts: bool,
    /// Every row, for what the model says between its calls and for the notices of hooks.
    pub rows: bool,
    /// The reading is to hold every run of a hook, and not only those that failed.
    pub hook_runs: bool,
    /// `Notice::ResultAt` before each outcome.
    pub result_times: bool,
    /// `Sink::watches` could say yes to some call.
    pub is_watching: bool,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Demand {
    /// Refusals, and the calls that `Sink::watches`.
    #[default]
    Denials,
    /// The head of each call as well.
    Counts,
    /// Each call and its outcome.
    Calls,
}

impl From<Demand> for Wants {
    fn from(demand: Demand) -> Wants {
        Wants { demand, ..Wants::default() }
    }
}

/// One trace of a denial. A stream can hold three of the same one.
pub(crate) struct Refusal {
    pub denial: Denial,
    pub source: RefusalSource,
    pub call_key: Option<CallKey>,
    /// It is missing for a prompt or a turn's end, and where the file lacks the call.
    pub call: Option<Arc<ToolCall>>,
    pub agent: ArcStr,
    pub place: u64,
    /// How many calls of the file have had their result so far.
    pub results_so_far: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum RefusalSource {
    /// A row of the conversation, such as a tool's result.
    Row,
    /// A `permission_denied` event that no result followed.
    Event,
    /// An entry of `permission_denials`, after this many entries with the same id and input.
    Listed { repeats: usize },
}

/// A call that failed, which the sink may yet take for a refusal.
pub(crate) struct EarlierFailure {
    /// It names no blocker.
    pub trace: Refusal,
    pub prompted_since: bool,
}

/// A row that is no call, result or prompt. Most qualify the refusals just before them.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Notice<'a> {
    /// A stream's run started in this folder.
    RunStarted { folder: &'a str },
    /// A person pressed Stop. Newer clients say whether that cut a message's calls short.
    Interrupted { cut_calls: bool },
    /// The commands of all the hooks that ran at the end of a turn.
    StopHooksRan(&'a [&'a str]),
    /// A hook of this event showed a message to the person.
    HookSaid { event: &'a str, call: &'a str, message: &'a str },
    /// A PermissionDenied hook told the model that it may try again.
    RetryInvited,
    /// The command of the hook that sent a turn back.
    ReviewedBy(&'a str),
    /// The time of the result whose outcome comes next.
    ResultAt(Option<Timestamp>),
    /// A stream's turn is over.
    TurnEnded,
}

/// A consumer of calls. It may be given more than it demands.
pub(crate) trait Sink: Send {
    /// The answer may change only with what the sink is given.
    fn wants(&self) -> Wants;

    /// Whether it needs this call and its outcome although it does not need every call.
    fn watches(&self, _call: &CallHead) -> bool {
        false
    }

    /// Under `Demand::Counts` or more, each call comes here at least once.
    fn count(
        &mut self,
        _call: &CallHead,
        _time: Option<Timestamp>,
        _situation: &Arc<SessionState>,
    ) {
    }

    /// The model sent a call.
    fn call(&mut self, _call: &Arc<ToolCall>) {}

    /// A call got its result. For a denied one, `refusal` comes first. If a hook rewrote the call,
    /// both get the new one.
    fn outcome(&mut self, _call: &Arc<ToolCall>, _outcome: &Outcome) {}

    fn refusal(&mut self, _refusal: Refusal) {}

    /// A call ran although this guard failed on it. It comes at most a few rows after the outcome.
    fn unguarded(&mut self, _call: &ToolCall, _hook: &FailedHook) {}

    /// A call succeeded outside the sandbox, shortly after these commands failed.
    fn left_sandbox(&mut self, _call: &ToolCall, _: &Outcome, _failures: Vec<EarlierFailure>) {}

    /// A person, or a subagent's parent, spoke to `agent`.
    fn prompt(&mut self, _agent: &str, _text: &str, _time: Option<Timestamp>) {}

    fn words(&mut self, _agent: &str, _text: &str) {}

    fn notice(&mut self, _notice: Notice) {}
}
