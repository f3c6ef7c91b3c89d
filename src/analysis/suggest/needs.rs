//! What one call needs in order to run unasked, knowing nothing of other calls.

use std::cell::LazyCell;

use arcstr::ArcStr;

use super::advice::Advice;
use super::danger::DangerCheck;
use super::proposal::{Proposal, open_command, propose};
use crate::call::Call;
use crate::denial::{Denial, MASK};
use crate::effect::risk;
use crate::permission::rule::List;
use crate::permission::{Context, Decision, Need, PartVerdict, Reason, decide};
use crate::redact::redact;
use crate::settings::{Changes, Policy};

/// It has a proposal for each part that today's settings do not allow.
pub(crate) type Needs = Result<Vec<Proposal>, Advice>;

pub(crate) fn of_denial(denial: &Denial, policy: &Policy, context: &Context) -> Needs {
    if let Some(advice) = denial.cause.and_then(Advice::for_cause) {
        return Err(advice);
    }
    if let Some(rule) = &denial.rule {
        return Err(Advice::Overruled(rule.clone()));
    }
    // Minimal findings keep neither the message nor the folder, and only the name of a command.
    if !denial.detail.is_first_hand && denial.message.is_none() && denial.cwd.is_none() {
        return Err(Advice::OnlyNamed);
    }
    let call = denial.detail.call.as_deref().ok_or(Advice::NotRecorded)?;
    of_call(policy, context, call, &decide(policy, context, call))
}

pub(crate) fn of_call(
    policy: &Policy,
    context: &Context,
    call: &Call,
    decision: &Decision,
) -> Needs {
    let subject = call.subject().unwrap_or_default();
    if subject.contains(MASK) {
        return Err(Advice::OnlyMasked);
    }
    let lacking = lacking_parts(decision)?;
    let are_commands = lacking.iter().all(is_plain_command);
    let (mut proposals, mut harmless) = (Vec::new(), Vec::new());
    let check = LazyCell::new(|| DangerCheck::new(policy, context, call));
    for part in lacking {
        match &part.need {
            Need::Command(command) if let Some(danger) = check.danger(part) => {
                let open = vec![open_command(call, command).ok_or_else(|| danger.clone())?];
                proposals.push(Proposal { exact: None, open, danger: Some(danger) });
            }
            Need::Call if let Some(advice) = against_tool(&call.tool) => return Err(advice),
            _ => harmless.push(part),
        }
    }
    let worst = proposals.first().and_then(|proposal| proposal.danger.clone());
    let masked = LazyCell::new(|| redact(&subject));
    for part in harmless {
        let proposal = propose(policy, call, &part.need);
        let mut proposal = proposal.map_err(|advice| worst.clone().unwrap_or(advice))?;
        proposal.exact.take_if(|rule| {
            // A secret may be known as one only from the words around its command.
            let is_hidden = **masked != *subject
                && match &part.need {
                    Need::Command(command) => !masked.contains(&command.written().join(" ")),
                    _ => false,
                };
            is_hidden || redact(rule) != **rule
        });
        if proposal.rules().next().is_none() {
            return Err(Advice::HoldsSecret);
        }
        proposals.push(proposal);
    }

    // The rules of a command with a stem are its own first words, so they need no trial.
    if are_commands && proposals.iter().all(|proposal| !proposal.open.is_empty()) {
        return Ok(proposals);
    }
    // A wider rule matches whatever a narrower one does.
    let narrowest = proposals.iter().filter_map(|proposal| proposal.rules().last());
    if allow(narrowest, policy, context, call) {
        Ok(proposals)
    } else {
        Err(worst.unwrap_or(Advice::Unspellable))
    }
}

/// Whether it is a command that only lacks a rule, and whose words have nothing but a space between.
fn is_plain_command(part: &&PartVerdict) -> bool {
    part.reason == Reason::NoAllowRule
        && matches!(&part.need, Need::Command(command) if command.is_literal())
}

/// Returns the parts that do not pass, if an allow rule is all that each of them lacks.
fn lacking_parts<'d>(decision: &'d Decision) -> Result<Vec<&'d PartVerdict<'d>>, Advice> {
    if let Some(stop) = decision.rule.as_ref().filter(|found| found.rule.list != List::Allow) {
        return Err(Advice::Overruled(stop.rule.text.clone()));
    }
    let lacking: Vec<_> = decision.parts.iter().filter(|part| !part.reason.allows()).collect();
    let Some(worst) = lacking.iter().map(|part| part.reason).min() else {
        let has_rule = decision.parts.iter().any(|part| part.reason == Reason::AllowRule);
        return Err(if has_rule { Advice::AllowedByNow } else { Advice::ReasonUnknown });
    };
    // Only auto mode looks at such a call, and a rule would spare it that review.
    if worst == Reason::Delegation {
        return Err(Advice::ReasonUnknown);
    }
    match worst.as_cause().and_then(Advice::for_cause) {
        Some(advice) => Err(advice),
        None => Ok(lacking),
    }
}

/// The rule for an MCP tool allows every input, so its name must say that it only looks.
fn against_tool(tool: &str) -> Option<Advice> {
    if !tool.starts_with("mcp__") {
        return None;
    }
    let risk = risk::of_tool(tool).map(Advice::Risky);
    risk.or_else(|| (!risk::tool_only_looks(tool)).then_some(Advice::ToolMayAct))
}

/// Whether the call runs unasked once these rules are added.
fn allow<'a>(
    rules: impl Iterator<Item = &'a ArcStr>,
    policy: &Policy,
    context: &Context,
    call: &Call,
) -> bool {
    let mut changes = Changes::default();
    rules.for_each(|rule| changes.add(List::Allow, rule));
    decide(&policy.changed(&changes), context, call).parts.iter().all(|part| part.reason.allows())
}
