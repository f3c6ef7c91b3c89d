//! What `suggest` keeps of all the calls that were made.
//!
//! Which rules a part could get follows from the part alone. So instead of trying each proposal on
//! every call, each refused or dangerous call names the rules that would allow it. That needs one
//! reading, and keeps no text but those rules.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};

use super::danger::DangerCheck;
use super::proposal::{open_command, rules_matching};
use super::{Wait, needs, stems};
use crate::analysis::replay::{CallConsumer, CallSource, FinishedCall, ReplayedCall};
use crate::analysis::rule_use::example;
use crate::call::Call;
use crate::denial::{Blocker, Denial};
use crate::permission::{Context, Need, Reason, decide};
use crate::redact::Secrets;
use crate::settings::{Machine, Mode, Policy};
use crate::source::transcript::{Approval, Outcome};
use crate::tool::{Tool, ToolKind};

#[derive(Default)]
pub(crate) struct History {
    /// The calls that a person approved, by their lasting key.
    pub(super) approved: HashMap<u64, Wait>,
    /// The calls that ran with no record of who let them.
    unrecorded: HashSet<u64>,
    /// The rules that would allow a dangerous command.
    pub(super) too_wide: HashSet<ArcStr>,
    /// The rules that would allow a part of a refused call.
    pub(super) refused: HashSet<ArcStr>,
}

impl History {
    /// Returns how many calls ran without the client recording whether a person approved them.
    pub(crate) fn unrecorded(&self) -> usize {
        self.unrecorded.len()
    }

    pub(super) fn add_denial(&mut self, denial: &Denial, machine: &Machine) {
        let subject = denial.subject.as_deref().unwrap_or_default();
        let Some(tool) = &denial.tool else { return };
        let call =
            denial.detail.call.clone().unwrap_or_else(|| Call::from_subject(tool, subject).into());
        let context = Context::of(denial);
        let policy = machine.policy(&context.project);
        self.add_dangers(&policy, &context, &call);
        if !was_refused(denial) {
            return;
        }
        let parts = decide(&policy, &in_default_mode(&context), &call).parts;
        // Where a rule says which part it refused, the other parts were not.
        let is_by_rule = denial.blocker == Blocker::DenyRule
            && parts.iter().any(|part| part.reason == Reason::DenyRule);
        let mildest = if is_by_rule { Reason::DenyRule } else { Reason::AllowRule };
        for part in parts.iter().filter(|part| part.reason <= mildest) {
            self.refused.extend(rules_matching(&policy, &call, &part.need));
        }
    }

    /// An exact rule allows only the command that it was made for, which is judged there.
    fn add_dangers(&mut self, policy: &Policy, context: &Context, call: &Call) {
        if !Tool::named(&call.tool).is_shell()
            || !call.text("command").is_some_and(stems::may_be_in)
        {
            return;
        }
        let parts = decide(policy, &in_default_mode(context), call).parts;
        // The client would ask about these commands in spite of a rule.
        let causes = Reason::DangerousRemoval..=Reason::OutsideWorkingDir;
        let held_back = parts.iter().filter(|part| causes.contains(&part.reason));
        let held_back: BTreeSet<_> = held_back.map(|part| part.span.start).collect();
        let check = LazyCell::new(|| DangerCheck::new(policy, context, call));
        for part in parts.iter().filter(|part| held_back.range(part.span.clone()).next().is_none())
        {
            if let Need::Command(command) = &part.need
                && let Some((rule, _)) = open_command(call, command)
                && !self.too_wide.contains(&rule)
                && check.danger(part).is_some()
            {
                self.too_wide.insert(rule);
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

/// Whatever a session's mode was, a rule would also hold where nothing else lets the call run.
fn in_default_mode(context: &Context) -> Context {
    Context { mode: Some(Mode::Default), ..context.clone() }
}

fn was_refused(denial: &Denial) -> bool {
    use Blocker::{AutoModeBlock, DenyRule, Hook, SafetyCheck, Unknown, UserRejected};
    matches!(denial.blocker, DenyRule | Hook | UserRejected | AutoModeBlock | SafetyCheck | Unknown)
}

pub(crate) struct HistoryReader {
    /// Whether selected calls that ran are wanted. A dangerous call counts, selected or not.
    wants_approved: bool,
    secrets: Secrets,
    pub history: History,
}

impl HistoryReader {
    pub(crate) fn new(wants_approved: bool, secrets: Secrets) -> HistoryReader {
        HistoryReader { wants_approved, secrets, history: History::default() }
    }
}

impl CallConsumer for HistoryReader {
    fn take(&mut self, source: &CallSource, calls: &[ReplayedCall]) {
        for ReplayedCall { finished, context, is_selected } in calls {
            let FinishedCall { call, outcome, .. } = finished;
            if matches!(call.tool.kind, ToolKind::Dialog | ToolKind::Free) {
                continue;
            }
            if call.tool.is_shell() {
                let policy = source.machine.policy(&context.project);
                self.history.add_dangers(&policy, context, call.call());
            }
            match outcome {
                _ if !is_selected || !self.wants_approved => {}
                Some(Outcome::Ran { approval: None, .. }) => {
                    self.history.unrecorded.insert(call.lasting_key());
                }
                Some(Outcome::Ran { approval: Some(Approval::Person), .. }) => {
                    let subject = call.call().subject().unwrap_or_else(|| call.name.clone());
                    let policy = source.machine.policy(&context.project);
                    let needs = needs::of_call(&policy, context, call.call());
                    let example = example(&self.secrets.text(&subject));
                    let wait = Wait::new(needs, example, source.machine, &context.project);
                    self.history.add_approved(call.lasting_key(), wait);
                }
                _ => {}
            }
        }
    }

    fn fork(&self) -> HistoryReader {
        HistoryReader::new(self.wants_approved, self.secrets)
    }

    fn join(&mut self, HistoryReader { history: other, .. }: HistoryReader) {
        self.history.unrecorded.extend(other.unrecorded);
        self.history.too_wide.extend(other.too_wide);
        other.approved.into_iter().for_each(|(key, wait)| self.history.add_approved(key, wait));
    }
}
