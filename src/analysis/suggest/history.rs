//! What `suggest` keeps of all the calls that were made.
//!
//! Which rules a part could get follows from the part alone. So instead of trying each proposal on
//! every call, each refused or dangerous call names the rules that would allow it. That needs one
//! reading, and keeps no text but those rules.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};

use super::danger::abuses_its_stem;
use super::proposal::{open_command, rules_matching};
use super::wait::{Answer, JudgedCall, Wait};
use super::{needs, stems};
use crate::analysis::replay::{CallConsumer, CallSource, ReplayedCall};
use crate::call::Call;
use crate::denial::{Blocker, Denial};
use crate::json::Any;
use crate::permission::{Context, Decision, Need, Reason, Verdict, decide};
use crate::settings::{Machine, Mode, Policy};
use crate::source::transcript::{Approval, Outcome, ToolCall};
use crate::tool::ToolKind;

const MAX_EXAMPLE_BYTES: usize = 1024;

#[derive(Default)]
pub(crate) struct History {
    /// Some call ran with no record of who let it.
    pub has_unrecorded: bool,
    /// The calls that a person approved, by their lasting key.
    pub(super) approved: HashMap<u64, Wait>,
    /// The policies of the selected calls, by their addresses.
    pub(super) policies: HashMap<usize, Arc<Policy>>,
    /// The rules that would allow a dangerous command.
    pub(super) too_wide: HashSet<ArcStr>,
    /// The rules that would allow a part of a call that a guard refused.
    pub(super) refused: HashSet<ArcStr>,
    rejected: HashMap<ArcStr, usize>,
}

impl History {
    /// Returns how often a person said No to a call of which this rule allows a part.
    pub(super) fn rejections(&self, rule: &str) -> usize {
        self.rejected.get(rule).copied().unwrap_or_default()
    }

    pub(super) fn add_policy(&mut self, policy: &Arc<Policy>) {
        self.policies.entry(Arc::as_ptr(policy).addr()).or_insert_with(|| policy.clone());
    }

    pub(super) fn add_denial(&mut self, denial: &Denial, machine: &Machine) {
        let subject = denial.subject.as_deref().unwrap_or_default();
        let Some(tool) = &denial.tool else { return };
        if !was_refused(denial) && !stems::may_have_options(subject) {
            return;
        }
        let call =
            denial.detail.call.clone().unwrap_or_else(|| Call::from_subject(tool, subject).into());
        // Whatever a session's mode was, a rule would also hold where nothing else lets it run.
        let context = Context { mode: Some(Mode::Default), ..Context::of(denial) };
        let policy = machine.policy(&context.project);
        let decision = decide(&policy, &context, &call);
        self.add_dangers(&policy, &call, &decision);
        if !was_refused(denial) {
            return;
        }
        // Where a rule says which part it refused, the other parts were not.
        let is_by_rule = denial.blocker == Blocker::DenyRule
            && decision.parts.iter().any(|part| part.reason == Reason::DenyRule);
        let mildest = if is_by_rule { Reason::DenyRule } else { Reason::AllowRule };
        let parts = decision.parts.iter().filter(|part| part.reason <= mildest);
        let rules = parts.flat_map(|part| rules_matching(&policy, &call, &part.need));
        for rule in BTreeSet::from_iter(rules) {
            if denial.blocker == Blocker::UserRejected {
                *self.rejected.entry(rule).or_default() += 1;
            } else {
                self.refused.insert(rule);
            }
        }
    }

    /// An exact rule allows only the command that it was made for, which is judged there.
    fn add_dangers(&mut self, policy: &Policy, call: &Call, decision: &Decision) {
        // The client would stop these commands in spite of a rule.
        let causes = Reason::DenyRule..=Reason::OutsideWorkingDir;
        let held_back = decision.parts.iter().filter(|part| causes.contains(&part.reason));
        let held_back: BTreeSet<_> = held_back.map(|part| part.span.start).collect();
        for part in &decision.parts {
            if let Need::Command(command) = &part.need
                && stems::may_start(&command.command().words)
                && held_back.range(part.span.clone()).next().is_none()
                && abuses_its_stem(&command.command().words, &policy.folders.repository)
            {
                self.too_wide.extend(open_command(call, command));
            }
        }
    }

    /// Copies of a call may differ, so the least is kept whichever is read first.
    fn add_approved(&mut self, key: u64, wait: Wait) {
        if self.approved.get(&key).is_none_or(|known| wait < *known) {
            self.approved.insert(key, wait);
        }
    }
}

/// The sleep guard objects to the wait, and not to the command after it.
fn was_refused(denial: &Denial) -> bool {
    use Blocker::{AutoModeBlock, DenyRule, Hook, SafetyCheck, Unknown, UserRejected};
    matches!(denial.blocker, DenyRule | Hook | UserRejected | AutoModeBlock | SafetyCheck | Unknown)
        && !denial.is_sleep_guard()
}

pub(crate) struct HistoryReader {
    /// Whether selected calls that ran are wanted. A dangerous call counts, selected or not.
    wants_approved: bool,
    /// What each distinct call needs, if it waited.
    judged: HashMap<u64, Option<Arc<JudgedCall>>>,
    pub history: History,
}

impl HistoryReader {
    pub(crate) fn new(wants_approved: bool) -> HistoryReader {
        let (judged, history) = Default::default();
        HistoryReader { wants_approved, judged, history }
    }

    /// Returns the answer that the call got, if it was asked about.
    fn answer(&mut self, policy: &Policy, replayed: &ReplayedCall) -> Option<Answer> {
        match replayed.finished.outcome {
            _ if !replayed.is_selected || !self.wants_approved => None,
            Some(Outcome::Ran { approval: Some(Approval::Person), .. }) => Some(Answer::Approved),
            Some(Outcome::Ran { approval: None, .. }) => {
                self.history.has_unrecorded = true;
                let mode = policy.mode(replayed.context.mode);
                let prompts = matches!(mode, Mode::Default | Mode::AcceptEdits | Mode::Plan);
                prompts.then_some(Answer::Inferred)
            }
            _ => None,
        }
    }

    fn take_call(&mut self, machine: &Machine, policy: &Arc<Policy>, replayed: &ReplayedCall) {
        let (call, answer) = (&*replayed.finished.call, self.answer(policy, replayed));
        if answer.is_none() && !may_abuse_a_stem(call) {
            return;
        }
        let place = (Arc::as_ptr(policy), &replayed.context, answer == Some(Answer::Approved));
        let key = FixedState::default().hash_one((place, answer.is_some(), likeness(call)));
        let judged = match self.judged.get(&key) {
            Some(known) => known.clone(),
            None => self.judge(machine, policy, replayed, answer.as_ref()).map(Arc::new),
        };
        self.judged.entry(key).or_insert_with(|| judged.clone());
        if let Some((answer, judged)) = answer.zip(judged) {
            let session = call.state.session_id.clone();
            self.history.add_approved(call.lasting_key(), Wait { answer, call: judged, session });
        }
    }

    fn judge(
        &mut self,
        machine: &Machine,
        policy: &Policy,
        ReplayedCall { finished, context, .. }: &ReplayedCall,
        answer: Option<&Answer>,
    ) -> Option<JudgedCall> {
        let call = without_contents(&finished.call);
        let decision = decide(policy, context, &call);
        self.history.add_dangers(policy, &call, &decision);
        if *answer? == Answer::Inferred && decision.verdict != Verdict::Ask {
            return None;
        }
        let needs = needs::of_call(policy, context, &call, &decision);
        Some(JudgedCall::new(needs, example(&call), Some(&decision), machine, context))
    }
}

/// Only the few examples that are shown get masked, which takes their whole text. So of a long
/// command no more is kept than a plain first word.
fn example(call: &Call) -> ArcStr {
    match call.named_subject() {
        Some(subject) if subject.len() <= MAX_EXAMPLE_BYTES => subject.into(),
        Some(subject)
            if let Some((program, _)) = subject.split_once(' ')
                && program.chars().all(char::is_lowercase) =>
        {
            arcstr::format!("{program} …")
        }
        _ => call.tool.clone(),
    }
}

fn may_abuse_a_stem(call: &ToolCall) -> bool {
    call.tool.is_shell() && call.call().text("command").is_some_and(stems::may_have_options)
}

/// It is the same for calls that get the same verdict in one place.
fn likeness(call: &ToolCall) -> (u64, bool) {
    let by_subject = matches!(call.tool.kind, ToolKind::Shell(_) | ToolKind::Read | ToolKind::Edit);
    let subject = if by_subject { call.head().subject_hash() } else { None };
    (subject.unwrap_or_else(|| call.signature()), call.leaves_sandbox())
}

/// An edit holds whole files, which no verdict depends on.
fn without_contents(call: &ToolCall) -> Arc<Call> {
    if call.tool.kind == ToolKind::Edit
        && let Some(Any::Text(path)) = call.head().subject()
    {
        return Call::from_subject(&call.name, &path).into();
    }
    call.call().clone()
}

impl CallConsumer for HistoryReader {
    fn take(&mut self, source: &CallSource, calls: &[ReplayedCall]) {
        for in_project in calls.chunk_by(|one, next| one.context.project == next.context.project) {
            let policy = source.machine.policy(&in_project[0].context.project);
            if in_project.iter().any(|call| call.is_selected) {
                self.history.add_policy(&policy);
            }
            for replayed in in_project {
                if !matches!(replayed.finished.call.tool.kind, ToolKind::Dialog | ToolKind::Free) {
                    self.take_call(source.machine, &policy, replayed);
                }
            }
        }
    }

    fn fork(&self) -> HistoryReader {
        HistoryReader::new(self.wants_approved)
    }

    fn join(&mut self, HistoryReader { history: other, .. }: HistoryReader) {
        self.history.has_unrecorded |= other.has_unrecorded;
        self.history.too_wide.extend(other.too_wide);
        self.history.policies.extend(other.policies);
        other.approved.into_iter().for_each(|(key, wait)| self.history.add_approved(key, wait));
    }
}
