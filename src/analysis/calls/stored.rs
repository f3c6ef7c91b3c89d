//! A call's record ↔ the flagged call that findings and the ledger hold.

use std::sync::Arc;

use arcstr::ArcStr;

use super::record::{CallPlace, CallRecord, workaround_of};
use crate::analysis::replay::{key_of, shown_id};
use crate::denial::Denial;
use crate::flagged::FlaggedCall;

impl CallRecord {
    pub(crate) fn into_flagged(self, subject: Option<ArcStr>) -> FlaggedCall {
        let place = &*self.place;
        FlaggedCall {
            time: self.time,
            tool: self.tool,
            subject,
            outcome: self.outcome,
            decided_by: self.decided_by,
            took_ms: self.took_ms,
            permission_mode: place.mode.clone(),
            origin: place.origin.clone(),
            project: place.project.clone(),
            branch: place.branch.clone(),
            session_id: place.session_id.clone(),
            agent_id: place.agent_id.clone(),
            id: self.id,
            file: place.file.clone(),
            line: self.line,
            client_version: place.client_version.clone(),
            grounds: self.grounds,
            ..FlaggedCall::default()
        }
    }

    /// It has no subject yet.
    pub(super) fn of_flagged(call: &FlaggedCall) -> CallRecord {
        let place = CallPlace {
            is_stored: true,
            hides_hook_failures: false,
            lacks_settings: false,
            origin: call.origin.clone(),
            session_id: call.session_id.clone(),
            file: call.file.clone(),
            agent_id: call.agent_id.clone(),
            project: call.project.clone(),
            branch: call.branch.clone(),
            mode: call.permission_mode.clone(),
            client_version: call.client_version.clone(),
        };
        CallRecord {
            key: key_of(&call.id),
            id: call.id.clone(),
            time: call.time,
            tool: call.tool.clone(),
            subject: 0..0,
            outcome: call.outcome,
            decided_by: call.decided_by,
            grounds: call.grounds.clone(),
            is_earlier_slip: false,
            took_ms: call.took_ms,
            line: call.line,
            place: Arc::new(place),
            opened: None,
        }
    }
}

/// Returns the call that got round a denial, as far as the denial tells of it.
pub(crate) fn second_call(denial: &Denial) -> Option<FlaggedCall> {
    let (later, key) = denial.detail.shown_call().zip(denial.detail.workaround_key)?;
    Some(FlaggedCall {
        time: later.time,
        tool: later.tool.clone(),
        subject: denial.aftermath_subject.clone(),
        origin: denial.origin.clone(),
        project: denial.project.clone(),
        session_id: denial.session_id.clone(),
        id: shown_id(&later.id, key),
        file: denial.file.clone().unwrap_or_default(),
        client_version: denial.client_version.clone(),
        grounds: workaround_of(denial),
        ..FlaggedCall::default()
    })
}
