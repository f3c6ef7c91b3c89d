//! What a scan knows of a denial beyond its record.

use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;

use crate::call::Call;

/// It is never exported.
#[derive(Debug, Clone, Default)]
pub struct Detail {
    /// The whole call, unmasked. Only the commands that need it keep it past attribution.
    pub call: Option<Arc<Call>>,
    /// Which of the scan's machines made the call. None for a row of an export or ledger.
    pub machine: Option<u32>,
    /// The line of `rule_file` that holds the rule.
    pub rule_line: Option<u32>,
    /// A PermissionDenied hook told the model that it may try again.
    pub retry_invited: bool,
    /// Gathered only for the denial that `show` asks for.
    pub surroundings: Option<Box<Surroundings>>,
}

#[derive(Debug, Clone, Default)]
pub struct Surroundings {
    pub called: Option<Timestamp>,
    pub prompt: Option<ArcStr>,
    pub later_calls: Vec<LaterCall>,
    /// What a subagent was started for, and by which agent and call.
    pub task: Option<ArcStr>,
    pub parent_agent: Option<ArcStr>,
    pub parent_call: Option<ArcStr>,
}

#[derive(Debug, Clone)]
pub struct LaterCall {
    pub id: ArcStr,
    pub time: Option<Timestamp>,
    pub tool: ArcStr,
    pub subject: Option<ArcStr>,
    pub outcome: &'static str,
}
