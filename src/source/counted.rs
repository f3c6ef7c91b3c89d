//! A call as it is counted: enough to tell it from every other, and none of its text.

use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;

/// Whose a call was and in what state its session. Many calls share one.
#[derive(Debug, Default, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct CallSetting {
    pub origin: Option<ArcStr>,
    pub session_id: Option<ArcStr>,
    pub project: Option<ArcStr>,
    pub repository: Option<ArcStr>,
    pub permission_mode: Option<ArcStr>,
    pub client_version: Option<ArcStr>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CountedCall {
    /// It is the same in every copy of the call, and in every release.
    pub key: u64,
    pub time: Option<Timestamp>,
    pub setting: Arc<CallSetting>,
    pub tool: ArcStr,
    /// It is 1, unless a ledger has summed the like calls of one day.
    pub count: u32,
}
