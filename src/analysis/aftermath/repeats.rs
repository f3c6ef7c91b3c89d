//! Looks for any next call, and for the denied call itself, in the rest of the file.

use arcstr::ArcStr;
use foldhash::HashMap;

use crate::analysis::denials::PendingDenial;
use crate::denial::{Aftermath, Blocker};
use crate::source::transcript::{CallHead, Outcome, ToolCall};

#[derive(Default)]
pub(crate) struct Repeats {
    /// By agent, the denials that no call has followed yet.
    unfollowed: HashMap<ArcStr, Vec<usize>>,
    /// By agent and signature, the denials whose call has not run since.
    not_yet_run: HashMap<(ArcStr, u64), NotYetRun>,
    /// By tool, the subject hashes of those calls. Most later calls are ruled out by these alone.
    subjects: HashMap<ArcStr, HashMap<Option<u64>, usize>>,
}

#[derive(Default)]
struct NotYetRun {
    denials: Vec<usize>,
    /// This many of them, from the first on, are known to have been retried.
    retried: usize,
}

impl Repeats {
    pub(crate) fn wants_next_call(&self) -> bool {
        !self.unfollowed.is_empty()
    }

    pub(crate) fn is_watching(&self) -> bool {
        !self.not_yet_run.is_empty()
    }

    pub(crate) fn watches(&self, call: &CallHead) -> bool {
        self.subjects.get(call.name).is_some_and(|subjects| {
            let subject = call.subject_hash();
            subject.is_none() || subjects.contains_key(&subject) || subjects.contains_key(&None)
        })
    }

    pub(crate) fn denied(&mut self, denials: &mut [PendingDenial], index: usize) {
        let pending = &mut denials[index];
        pending.denial.aftermath = Some(Aftermath::Stopped);
        self.unfollowed.entry(pending.agent.clone()).or_default().push(index);
        let was_reviewed = pending.denial.blocker == Blocker::HookReview;
        let Some(call) = pending.call.clone() else { return };
        let waiting = self.not_yet_run.entry((call.agent.clone(), call.signature())).or_default();
        while !was_reviewed
            && let Some(&earlier) = waiting.denials.get(waiting.retried)
            && denials[earlier].precedes(&call)
        {
            denials[earlier].followed_by(Aftermath::Retried, None, &call);
            waiting.retried += 1;
        }
        if waiting.denials.is_empty() {
            let subjects = self.subjects.entry(call.name.clone()).or_default();
            *subjects.entry(call.head().subject_hash()).or_default() += 1;
        }
        waiting.denials.push(index);
    }

    pub(crate) fn call(&mut self, denials: &mut [PendingDenial], call: &ToolCall) {
        let Some(waiting) = self.unfollowed.get_mut(&call.agent) else { return };
        for index in
            waiting.extract_if(.., |index| denials[*index].precedes(call)).collect::<Vec<_>>()
        {
            denials[index].followed_by(Aftermath::MovedOn, None, call);
        }
        if waiting.is_empty() {
            self.unfollowed.remove(&call.agent);
        }
    }

    pub(crate) fn outcome(
        &mut self,
        denials: &mut [PendingDenial],
        call: &ToolCall,
        outcome: &Outcome,
    ) {
        if !matches!(outcome, Outcome::Ran { .. }) || !self.watches(&call.head()) {
            return;
        }
        let key = (call.agent.clone(), call.signature());
        let Some(waiting) = self.not_yet_run.get_mut(&key) else { return };
        let allowed: Vec<_> =
            waiting.denials.extract_if(.., |index| denials[*index].precedes(call)).collect();
        waiting.retried = waiting.retried.saturating_sub(allowed.len());
        for index in allowed {
            denials[index].followed_by(Aftermath::LaterAllowed, None, call);
        }
        if waiting.denials.is_empty() {
            self.not_yet_run.remove(&key);
            self.forget_subject(call);
        }
    }

    fn forget_subject(&mut self, call: &ToolCall) {
        let subject = call.head().subject_hash();
        if let Some(subjects) = self.subjects.get_mut(&call.name)
            && let Some(count) = subjects.get_mut(&subject)
        {
            *count -= 1;
            if *count == 0 {
                subjects.remove(&subject);
            }
        }
    }
}
