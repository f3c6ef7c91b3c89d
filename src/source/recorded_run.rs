//! A run of a hook, as the client recorded it.

use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;

use super::FileKind;
use crate::call::Call;
use crate::classify;
use crate::hook_answer::Failure;

#[derive(Debug, Clone, Default)]
pub(crate) struct RecordedRun {
    /// It is the same in every copy of the record.
    pub key: u64,
    pub seen_in: Option<FileKind>,
    pub event: ArcStr,
    /// Its command. Only a transcript names hooks, and not always.
    pub hook: Option<ArcStr>,
    /// The hook is a prompt, which may be a goal that a person typed.
    pub is_prompt: bool,
    pub tool: Option<ArcStr>,
    pub time: Option<Timestamp>,
    pub took_ms: Option<u64>,
    pub failed: Option<FailedRun>,
    /// The record does not say whether its time ran out or a person pressed Stop. It was the time
    /// if its call then ran.
    pub is_cancelled: bool,
    pub origin: Option<ArcStr>,
    pub project: Option<ArcStr>,
    pub session_id: Option<ArcStr>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct FailedRun {
    /// Telemetry does not give it.
    pub kind: Option<Failure>,
    pub error: Option<ArcStr>,
    /// The error may quote this call, so it is kept until the error is masked.
    pub call: Option<Arc<Call>>,
    pub subject: Option<ArcStr>,
    /// The lasting key and the id of the call, if the hook was to guard it and it ran.
    pub unguarded: Option<(u64, ArcStr)>,
}

/// A PreToolUse hook that failed on a call which then ran. Its texts are not masked.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct FailedHook {
    /// Its command or its `statusMessage`. A stream names neither.
    pub hook: Option<ArcStr>,
    pub kind: Failure,
    pub error: Option<ArcStr>,
}

impl FailedRun {
    pub(super) fn new(kind: Failure, error: Option<&str>) -> FailedRun {
        FailedRun { kind: Some(kind), error: error.map(ArcStr::from), ..FailedRun::default() }
    }
}

/// Returns the tool in a name such as `PreToolUse:Bash`. `SessionStart:resume` has none.
pub(super) fn tool_in(hook_name: &str) -> Option<ArcStr> {
    let (event, tool) = hook_name.split_once(':')?;
    (event.contains("ToolUse") || event.starts_with("Permission")).then(|| tool.into())
}

/// Whether a client's transcripts show failures of other hooks than those that end a turn.
pub(crate) fn records_hook_failures(client_version: Option<&str>) -> bool {
    client_version.is_some_and(|version| !classify::is_before(version, [2, 1, 98]))
}
