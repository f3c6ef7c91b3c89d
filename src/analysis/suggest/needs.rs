//! What one call needs in order to run unasked, knowing nothing of other calls.

use arcstr::ArcStr;

use super::advice::Advice;
use super::danger::DangerCheck;
use super::proposal::{Proposal, propose};
use crate::call::Call;
use crate::denial::{Denial, MASK};
use crate::effect::risk;
use crate::permission::rule::List;
use crate::permission::{Context, Need, Reason, decide};
use crate::redact::redact;
use crate::settings::{Changes, Machine, Policy};

/// It has a proposal for each part that today's settings do not allow.
pub(crate) type Needs = Result<Vec<Proposal>, Advice>;

pub(crate) fn of_denial(denial: &Denial, machine: &Machine) -> Needs {
    if let Some(advice) = denial.cause.and_then(Advice::for_cause) {
        return Err(advice);
    }
    if let Some(rule) = &denial.rule {
        return Err(Advice::Overruled(rule.clone()));
    }
    let call = denial.detail.call.as_deref().ok_or(Advice::NotRecorded)?;
    let context = Context::of(denial);
    of_call(&machine.policy(&context.project), &context, call)
}

pub(crate) fn of_call(policy: &Policy, context: &Context, call: &Call) -> Needs {
    let subject = call.subject().unwrap_or_default();
    if subject.contains(MASK) {
        return Err(Advice::OnlyMasked);
    }
    let decision = decide(policy, context, call);
    if let Some(stop) = decision.rule.as_ref().filter(|it| it.rule.list != List::Allow) {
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
    if let Some(advice) = worst.as_cause().and_then(Advice::for_cause) {
        return Err(advice);
    }

    let check = DangerCheck::new(policy, context, call);
    let danger = lacking.iter().find_map(|part| match part.need {
        Need::Command(_) => check.danger(part),
        Need::Call if call.tool.starts_with("mcp__") => {
            risk::of_tool(&call.tool).map(Advice::Risky)
        }
        _ => None,
    });
    if let Some(advice) = danger {
        return Err(advice);
    }
    let masked = redact(&subject);
    let mut proposals = Vec::new();
    for part in lacking {
        let mut proposal = propose(policy, call, &part.need)?;
        // A secret may be known as one only from the words around its command.
        let is_shown = match &part.need {
            Need::Command(command) => masked.contains(&command.written().join(" ")),
            _ => true,
        };
        proposal.exact.take_if(|rule| *masked != *subject && !is_shown || redact(rule) != **rule);
        if proposal.exact.is_none() && proposal.open.is_none() {
            return Err(Advice::HoldsSecret);
        }
        proposals.push(proposal);
    }
    proposals.sort();
    proposals.dedup();

    // Either kind of rule may be chosen later, so both must do.
    let exact = proposals.iter().filter_map(|it| it.exact.as_ref().or(it.open.as_ref()));
    let open = proposals.iter().filter_map(|it| it.open.as_ref().or(it.exact.as_ref()));
    let is_allowed = allow(exact, policy, context, call) && allow(open, policy, context, call);
    if is_allowed { Ok(proposals) } else { Err(Advice::Unspellable) }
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
    decide(&policy.changed(&changes), context, call).parts.iter().all(|it| it.reason.allows())
}
