//! What is kept of a call. Its texts are masked already, unless secrets are to be shown.

use std::ops::Range;
use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;

use super::flags::FlagEvidence;
use crate::analysis::replay::{CallSource, FinishedCall, ReplayedCall, shown_id};
use crate::denial::{Blocker, Denial};
use crate::flagged::{Decider, Flag, Ground, Grounds, OutcomeKind};
use crate::permission::Context;
use crate::redact::Secrets;
use crate::settings::{Machine, Policy};
use crate::source::records_hook_failures;
use crate::source::transcript::{Approval, Outcome};

impl Decider {
    fn of_approval(approval: Approval) -> Decider {
        match approval {
            Approval::Rule => Decider::Rule,
            Approval::Mode => Decider::Mode,
            Approval::Hook => Decider::Hook,
            Approval::Person => Decider::Person,
            Approval::Classifier => Decider::Classifier,
            Approval::Client => Decider::Client,
        }
    }

    fn of_blocker(blocker: Blocker) -> Option<Decider> {
        Some(match blocker {
            Blocker::DenyRule => Decider::Rule,
            Blocker::PermissionMode => Decider::Mode,
            Blocker::Hook => Decider::Hook,
            Blocker::UserRejected | Blocker::DialogDeclined => Decider::Person,
            Blocker::AutoModeBlock | Blocker::AutoModeNoVerdict => Decider::Classifier,
            Blocker::SafetyCheck | Blocker::UnansweredPrompt => Decider::Client,
            Blocker::Unknown | Blocker::Sandbox | Blocker::HookReview => return None,
        })
    }
}

pub(super) fn workaround_of(denial: &Denial) -> Grounds {
    vec![Ground::Workaround { denial: denial.id.clone(), severity: denial.severity() }].into()
}

/// What neighbouring calls of a file have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CallPlace {
    /// It comes from findings or a ledger.
    pub is_stored: bool,
    /// The file would not say that a hook failed.
    pub hides_hook_failures: bool,
    /// No settings file was found, and some could not be looked for.
    pub lacks_settings: bool,
    pub origin: Option<ArcStr>,
    pub session_id: Option<ArcStr>,
    pub file: ArcStr,
    pub agent_id: Option<ArcStr>,
    pub project: Option<ArcStr>,
    pub branch: Option<ArcStr>,
    pub mode: Option<ArcStr>,
    pub client_version: Option<ArcStr>,
}

impl CallPlace {
    pub(super) fn is_shared(one: &ReplayedCall, other: &ReplayedCall) -> bool {
        let (call, next) = (&one.finished.call, &other.finished.call);
        Arc::ptr_eq(&call.state, &next.state)
            && (&call.agent, &call.branch) == (&next.agent, &next.branch)
            && one.context.project == other.context.project
    }

    pub(super) fn of(
        source: &CallSource,
        replayed: &ReplayedCall,
        policy: &Policy,
        secrets: Secrets,
    ) -> CallPlace {
        let call = &replayed.finished.call;
        let state = &call.state;
        let project = state.project.clone().or(call.cwd.clone());
        let [project, branch, mode, client_version] =
            [&project, &call.branch, &state.mode, &state.client_version]
                .map(|text| text.as_ref().map(|text| secrets.text(text).into()));
        CallPlace {
            is_stored: false,
            hides_hook_failures: source.omits_hooks
                || !records_hook_failures(state.client_version.as_deref()),
            lacks_settings: policy.layers.is_empty() && !policy.complete,
            origin: source.origin.cloned(),
            session_id: state.session_id.clone(),
            file: secrets.text(source.file).into(),
            agent_id: call.agent_id().cloned(),
            project,
            branch,
            mode,
            client_version,
        }
    }
}

/// All that `show` knows of a call. None of it is masked.
pub(crate) struct OpenedCall {
    pub finished: FinishedCall,
    pub context: Context,
    pub machine: Arc<Machine>,
    pub evidence: FlagEvidence,
}

pub(crate) struct CallRecord {
    pub key: u64,
    /// A denied call has its denial's.
    pub id: ArcStr,
    pub time: Option<Timestamp>,
    pub tool: ArcStr,
    /// Where `Subjects` has it.
    pub subject: Range<u64>,
    pub outcome: OutcomeKind,
    pub decided_by: Option<Decider>,
    pub grounds: Grounds,
    /// As in `FlagEvidence`.
    pub(super) is_earlier_slip: bool,
    pub took_ms: Option<u64>,
    pub line: Option<u64>,
    pub place: Arc<CallPlace>,
    pub opened: Option<Box<OpenedCall>>,
}

impl CallRecord {
    /// It has no flags and no subject yet.
    pub(super) fn of(finished: &FinishedCall, place: Arc<CallPlace>) -> CallRecord {
        let (call, key) = (&finished.call, finished.call.lasting_key());
        let took = call.time.zip(finished.answered).map(|(sent, end)| end.duration_since(sent));
        CallRecord {
            key,
            id: shown_id(&call.id, key),
            time: call.time,
            tool: call.name.clone(),
            subject: 0..0,
            outcome: OutcomeKind::of(finished.outcome.as_ref()),
            decided_by: match &finished.outcome {
                Some(Outcome::Ran { approval, .. }) => approval.map(Decider::of_approval),
                _ => None,
            },
            grounds: Grounds::default(),
            is_earlier_slip: false,
            took_ms: took.and_then(|took| took.as_millis().try_into().ok()),
            line: Some(call.line),
            place,
            opened: None,
        }
    }

    /// Of a call's copies, the one with the smallest standing tells most.
    pub(super) fn standing(&self) -> impl Ord {
        let lacks = [self.decided_by.is_none(), self.time.is_none(), self.took_ms.is_none()];
        (self.key, self.outcome, self.place.is_stored, lacks, &self.place, self.line)
    }

    pub(super) fn order(&self) -> impl Ord {
        (self.time.is_none(), self.time, &self.place.file, self.line, &self.id)
    }

    /// Returns the flags that its file or its settings could not show.
    pub(super) fn unshown_flags(&self) -> impl Iterator<Item = Flag> {
        let CallPlace { hides_hook_failures, lacks_settings, .. } = *self.place;
        let flags = [(Flag::Unguarded, hides_hook_failures), (Flag::Slipped, lacks_settings)];
        let unshown = flags.into_iter().filter_map(|(flag, is_unshown)| is_unshown.then_some(flag));
        unshown.filter(|flag| self.outcome.ran() && !self.grounds.have(*flag))
    }

    /// Takes what the denial that `stopped` it says, and the one that it `got_round`. They rest on
    /// later rows, the settings and other channels, and so know more than the call's result does.
    pub(super) fn join(&mut self, stopped: Option<&Denial>, got_round: Option<&Denial>) {
        match stopped {
            Some(Denial { blocker: Blocker::Sandbox | Blocker::HookReview, .. }) => {}
            Some(denial) => {
                (self.outcome, self.id) = (OutcomeKind::Denied, denial.id.clone());
                self.decided_by = Decider::of_blocker(denial.blocker);
                self.grounds = Grounds::default();
            }
            // What read as a person's No was an interruption.
            None if self.outcome == OutcomeKind::Denied => self.outcome = OutcomeKind::Dropped,
            None => {}
        }
        if let Some(denial) = got_round {
            self.grounds.absorb(workaround_of(denial));
        }
    }
}
