//! What is known of an origin besides its denials.

use std::collections::BTreeSet;

use arcstr::ArcStr;
use jiff::Timestamp;

use super::guards::GuardHistory;

use crate::input::Narrowing;

#[derive(Debug, Default, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ManagedPolicy {
    /// What was read does not show the machine's managed settings.
    #[default]
    Unknown,
    Absent,
    /// Machines with the same managed settings have the same digest.
    Digest(ArcStr),
}

impl ManagedPolicy {
    /// Returns it as findings and the ledger hold it.
    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            ManagedPolicy::Unknown => None,
            ManagedPolicy::Absent => Some("none"),
            ManagedPolicy::Digest(digest) => Some(digest),
        }
    }

    pub(crate) fn from_text(text: Option<&str>) -> ManagedPolicy {
        match text {
            None => ManagedPolicy::Unknown,
            Some("none") => ManagedPolicy::Absent,
            Some(digest) => ManagedPolicy::Digest(digest.into()),
        }
    }
}

/// The time that an upload of `collect` speaks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct UploadSpan {
    /// It is missing if the upload holds all that the machine had.
    pub since: Option<Timestamp>,
    pub made: Timestamp,
}

#[derive(Debug, Default, Clone, PartialEq)]
pub(crate) struct Posture {
    /// When its latest archive or findings were made.
    pub last_upload: Option<Timestamp>,
    pub last_activity: Option<Timestamp>,
    pub client_versions: BTreeSet<ArcStr>,
    /// As of the latest upload that shows it.
    pub policy: ManagedPolicy,
    /// There is one for each upload of `collect` that was read.
    pub spans: BTreeSet<UploadSpan>,
    /// Findings state them. Of other input, they are read if a sink needs them.
    pub guards: GuardHistory,
    /// One of its uploads was made with `--session` or `--until`. That has no time and no span.
    pub is_partial: bool,
}

impl Posture {
    /// Returns what an upload of `collect` says of its origin by being there.
    pub(crate) fn of_upload(span: UploadSpan, narrowing: &Narrowing) -> Posture {
        if narrowing.is_partial() {
            return Posture { is_partial: true, ..Posture::default() };
        }
        Posture { last_upload: Some(span.made), spans: [span].into(), ..Posture::default() }
    }

    fn policy_rank(&self) -> impl Ord {
        (self.policy != ManagedPolicy::Unknown, self.last_upload, self.last_activity, &self.policy)
    }

    pub(crate) fn join(&mut self, other: Posture) {
        if other.policy_rank() > self.policy_rank() {
            self.policy = other.policy;
        }
        self.last_upload = self.last_upload.max(other.last_upload);
        self.last_activity = self.last_activity.max(other.last_activity);
        self.client_versions.extend(other.client_versions);
        self.spans.extend(other.spans);
        self.guards.join(other.guards);
        self.is_partial |= other.is_partial;
    }
}
