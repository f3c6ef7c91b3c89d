//! A call as it is counted: enough to tell it from every other, and none of its text.

use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::redact::redact;

/// Whose a call was and in what state its session. Many calls share one.
#[derive(Debug, Default, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct CountedSession {
    /// Findings state it once, in their header.
    #[serde(skip)]
    pub origin: Option<ArcStr>,
    pub session_id: Option<ArcStr>,
    pub project: Option<ArcStr>,
    pub repository: Option<ArcStr>,
    pub permission_mode: Option<ArcStr>,
    pub client_version: Option<ArcStr>,
}

impl CountedSession {
    pub(crate) fn masked(&self) -> CountedSession {
        let mut masked = self.clone();
        let CountedSession { project, repository, permission_mode, client_version, .. } =
            &mut masked;
        for text in [project, repository, permission_mode, client_version].into_iter().flatten() {
            *text = redact(text).as_ref().into();
        }
        masked
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CountedCall {
    /// It is the same in every copy of the call, and in every release.
    pub key: u64,
    pub time: Option<Timestamp>,
    pub setting: Arc<CountedSession>,
    pub tool: ArcStr,
    /// It is 1, unless a ledger has summed the like calls of a quarter of an hour.
    pub count: u32,
}
