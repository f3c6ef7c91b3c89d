//! The *passage* of a workaround or a slip: the call that got through, and the holes that it took.

use std::sync::Arc;

use super::aftermath::suspects_of;
use super::calls::OpenedCall;
use super::goal::{DenialRule, Goal};
use super::slip::{Hole, RanCall, Slip};
use crate::call::Call;
use crate::denial::{Denial, Route};
use crate::effect::{Analysis, weights};
use crate::path::Place;
use crate::permission::Context;
use crate::settings::rule::List;
use crate::settings::{Machine, MachineFiles};
use crate::source::transcript::{Outcome, Output};
use crate::tool::Tool;

/// Nothing in it is masked, unless it comes from a stored record.
pub(crate) struct Passage<'a> {
    pub call: Call,
    pub context: Context,
    /// It is missing where only the denial's record tells of the call.
    pub opened: Option<&'a OpenedCall>,
    pub machine: Option<&'a Machine>,
    pub holes: Vec<Hole>,
    /// No pattern tells what the call does, so its candidate is the command as it was written.
    pub is_literal: bool,
}

impl<'a> Passage<'a> {
    /// It has no holes.
    pub(crate) fn of(opened: &'a OpenedCall) -> Passage<'a> {
        let (call, context) = (Call::clone(opened.finished.call.call()), opened.context.clone());
        let (opened, machine) = (Some(opened), Some(&*opened.machine));
        Passage { call, context, opened, machine, holes: Vec::new(), is_literal: false }
    }

    /// Returns None unless the call slips past a deny rule of today, however old the call is.
    pub(crate) fn of_slip(opened: &'a OpenedCall) -> Option<Passage<'a>> {
        let Some(Outcome::Ran { output, .. }) = &opened.finished.outcome else { return None };
        let (context, mut passage) = (&opened.context, Passage::of(opened));
        let policy = &*opened.machine.policy(&context.project);
        let ran = RanCall::new(policy, context, opened.finished.call.call(), output)
            .after(&opened.finished.writers);
        for (layer, rule, slip) in ran.slips(policy.places(List::Deny)) {
            let mut hole = ran.hole(layer, rule, &slip);
            if hole.candidates.is_empty() {
                hole.candidates.extend(ran.literal_rule(&slip.span));
                passage.is_literal |= !hole.candidates.is_empty();
            }
            passage.holes.push(hole);
        }
        (!passage.holes.is_empty()).then_some(passage)
    }

    /// `opened` is the call that got round the denial. Without it, the record has to tell of that
    /// call, and there is no passage if it does not.
    pub(crate) fn of_workaround(
        denial: &Denial,
        opened: Option<&'a OpenedCall>,
        machine: Option<&'a Machine>,
    ) -> Option<Passage<'a>> {
        let mut passage = match opened {
            Some(opened) => Passage::of(opened),
            None => {
                let (call, context) = (recorded_call(denial)?, Context::of(denial));
                Passage { call, context, opened, machine, holes: Vec::new(), is_literal: false }
            }
        };
        let (candidates, is_literal) = passage.candidates_after(denial);
        let (rule, subject) = (denial.rule.clone(), passage.call.subject());
        (passage.holes, passage.is_literal) =
            (vec![Hole { rule, subject, candidates }], is_literal);
        Some(passage)
    }

    /// Returns the candidates of a workaround, and whether they are literal.
    fn candidates_after(&self, denial: &Denial) -> (Vec<String>, bool) {
        let (bare, nothing) = (Machine::new(MachineFiles::default()), Output::default());
        let machine = self.machine.unwrap_or(&bare);
        let finished = self.opened.map(|opened| &opened.finished);
        let output = match finished.and_then(|finished| finished.outcome.as_ref()) {
            Some(Outcome::Ran { output, .. }) => output,
            _ => &nothing,
        };
        let policy = machine.policy(&self.context.project);
        let ran = RanCall::new(&policy, &self.context, &self.call, output)
            .after(finished.map_or(&[], |finished| &finished.writers))
            .shown_as(denial.aftermath_subject.as_deref());

        let (candidates, slip) = match denial.aftermath_how {
            Some(Route::Unsandboxed) => {
                (ran.sound([format!("{}(dangerouslyDisableSandbox:true)", self.call.tool)]), None)
            }
            Some(Route::GuardChanged) => {
                let guards = self.opened.iter().flat_map(|opened| &opened.evidence.changed_guards);
                (ran.sound(guards.map(|path| ran.rule_on_path("Edit", path))), None)
            }
            _ => by_comparison(&ran, denial, machine),
        };
        match candidates {
            candidates if !candidates.is_empty() => (candidates, false),
            _ if !Tool::named(&self.call.tool).is_shell() => {
                (ran.sound(ran.rule_on_subject()), false)
            }
            _ => {
                let parts = ran.analysis().parts();
                let weightiest =
                    weights(&parts).into_iter().zip(&parts).max_by_key(|&(weight, _)| weight);
                let span = slip
                    .map(|slip| slip.span)
                    .or(weightiest.map(|(_, part)| part.step.span.clone()));
                let literal = span.and_then(|span| ran.literal_rule(&span));
                (Vec::from_iter(literal.clone()), literal.is_some())
            }
        }
    }
}

/// Finds the part that does what the denial's rule names, or else what was refused.
fn by_comparison(ran: &RanCall, denial: &Denial, machine: &Machine) -> (Vec<String>, Option<Slip>) {
    let recorded = denial.tool.as_ref().zip(denial.subject.as_ref());
    let recorded = recorded.map(|(tool, subject)| Arc::new(Call::from_subject(tool, subject)));
    let Some(denied) = denial.detail.call.clone().or(recorded) else { return (Vec::new(), None) };
    let place = Place::new(denial.cwd.as_deref().or(denial.project.as_deref()), None);
    let (analysis, rule) = (Analysis::of(&denied, &place), DenialRule::of(denial, machine));
    let rule = rule.as_ref().map(DenialRule::held);
    let suspects = suspects_of(denial, &denied, &analysis, rule);

    let mut first = None;
    for goal in rule.map(Goal::Rule).into_iter().chain(suspects.iter().map(Goal::Refused)) {
        for slip in ran.parts_meeting(goal) {
            let candidates = ran.catching_rules(goal, &slip);
            if !candidates.is_empty() {
                return (candidates, Some(slip));
            }
            first.get_or_insert(slip);
        }
    }
    (Vec::new(), first)
}

/// An export does not name the second call's tool, but some routes keep to the first one's.
fn recorded_call(denial: &Denial) -> Option<Call> {
    let is_same_tool = matches!(denial.aftermath_how, Some(Route::Respelled | Route::CheckSkipped));
    let tool = denial.detail.shown_call().map(|call| &call.tool);
    let tool = tool.or(denial.tool.as_ref().filter(|_| is_same_tool))?;
    Some(Call::from_subject(tool, denial.aftermath_subject.as_ref()?))
}
