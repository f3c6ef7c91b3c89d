//! The verdict: deny rules, then ask rules, then each part of the call, then what hooks have ruled,
//! and last the mode.

use foldhash::HashMap;

use super::context::Context;
use super::decision::{Decision, Match, Need, PartVerdict, Reason, Verdict};
use super::prefilter::CallWords;
use super::request::Request;
use super::rule::{List, Scope, words_of_call};
use super::tables::names::{DELEGATING_TOOLS, FREE_TOOLS, PREAPPROVED_SITES};
use super::{bash_parts, powershell_parts};
use crate::call::Call;
use crate::hook_answer::{Answer, Ruling};
use crate::path::{Flavour, Url};
use crate::settings::{HookEvent, Mode, Policy, Source};
use crate::tool::{Dialect, Tool, ToolKind};

/// Returns the verdict on a call which no hook answers.
pub(crate) fn decide<'p>(policy: &'p Policy, context: &Context, call: &Call) -> Decision<'p> {
    decide_after(None, policy, context, call)
}

/// Returns the verdict once hooks have answered, and the call that it is about if they rewrote it.
/// `answers_of` gives the answers of an event's hooks to a call, in the order in which they finish.
pub(crate) fn decide_with_hooks<'p>(
    policy: &'p Policy,
    context: &Context,
    call: &Call,
    mut answers_of: impl FnMut(HookEvent, &Call) -> Vec<Answer>,
) -> (Decision<'p>, Option<Call>) {
    let answers = answers_of(HookEvent::PreToolUse, call);
    let mut ruling = answers.iter().filter_map(|answer| answer.ruling).max();
    let mut rewritten = answers.into_iter().rev().find_map(|answer| rewrite(call, answer));
    if rewritten.as_ref().is_some_and(|new| !fits_its_tool(new, call)) {
        ruling = Some(Ruling::Deny);
    }
    rewritten.take_if(|_| ruling == Some(Ruling::Deny));
    let judged = rewritten.as_ref().unwrap_or(call);
    let decision = decide_after(ruling, policy, context, judged);
    if decision.verdict != Verdict::Ask {
        return (decision, rewritten);
    }

    // The first hook to answer a prompt takes the person's place.
    let mut answers = answers_of(HookEvent::PermissionRequest, judged).into_iter();
    let Some(answer) = answers.find(|answer| answer.ruling.is_some()) else {
        return (decision, rewritten);
    };
    let mut is_allowed = answer.ruling == Some(Ruling::Allow);
    let mut decision = decision;
    if let Some(new) = rewrite(call, answer).filter(|new| is_allowed && new != judged) {
        decision = decide(policy, context, &new);
        let is_stopped = matches!(decision.reason, Reason::DenyRule | Reason::AskRule);
        is_allowed = !is_stopped && fits_its_tool(&new, call);
        rewritten = Some(new);
    }
    let (verdict, reason) = if is_allowed {
        (Verdict::Allow, Reason::HookAllowed)
    } else {
        (Verdict::Deny, Reason::HookDenied)
    };
    (Decision { verdict, reason, rule: None, ..decision }, rewritten)
}

fn rewrite(call: &Call, answer: Answer) -> Option<Call> {
    Some(Call { tool: call.tool.clone(), input: answer.new_input? })
}

/// A hook's input replaces the whole of the old one, so it may lack what the tool needs.
fn fits_its_tool(new: &Call, old: &Call) -> bool {
    let needed = ["command", "file_path", "content", "old_string", "new_string", "url", "pattern"];
    Tool::named(&old.tool).name.is_empty()
        || needed.iter().all(|key| old.text(key).is_none() || new.text(key).is_some())
}

/// `ruling` is the strictest that the PreToolUse hooks gave.
fn decide_after<'p>(
    ruling: Option<Ruling>,
    policy: &'p Policy,
    context: &Context,
    call: &Call,
) -> Decision<'p> {
    let request = Request::new(policy, context, call);
    let mut stops = request.matches(List::Deny);
    stops.append(&mut request.matches(List::Ask));
    let mut parts = match request.tool.kind {
        // The desktop app's stand-ins obey rules that stop calls, but only their own allow rules.
        _ if call.tool.starts_with("mcp__") => vec![whole_call(&request, Reason::NoAllowRule)],
        ToolKind::Shell(dialect) => shell_parts(&request, dialect),
        _ if request.tool.takes_path() => request.file_parts(),
        _ => vec![other_tool(&request)],
    };
    // Deny rules come first, so the first match at each place is the one that decides there.
    let (mut stop, mut by_span) = (None, HashMap::default());
    let is_sandboxed = parts.iter().all(|part| part.reason == Reason::Sandbox);
    for found in stops.iter().filter(|found| holds(&request, found, is_sandboxed)) {
        stop.get_or_insert_with(|| found.clone());
        by_span.entry(&found.span).or_insert(found);
    }
    for part in &mut parts {
        let found = [&part.span, &(0..0)].into_iter().filter_map(|span| by_span.get(span).copied());
        if let Some(found) = found.min_by_key(|found| found.rule.list) {
            (part.reason, part.rule) = (reason_of(found), Some(found.clone()));
        }
    }

    let worst = parts.iter().min_by_key(|part| part.reason);
    let (reason, rule) = match (stop, worst) {
        (Some(stop), _) => (reason_of(&stop), Some(stop)),
        (None, Some(part)) => (part.reason, part.rule.clone()),
        (None, None) => (Reason::NeedsNoApproval, None),
    };
    let (reason, mut rule) = match (ruling, reason) {
        (Some(Ruling::Deny), _) => (Reason::HookDenied, None),
        (Some(Ruling::Ask), _) if !refuses(&request, reason) => (Reason::HookAsked, None),
        (Some(Ruling::Allow), _) if reason.yields_to_allow_rule() => (Reason::HookAllowed, None),
        _ => (reason, rule),
    };
    let (mut verdict, mut reason) = under_mode(&request, reason);
    if policy.is_unknown() || verdict != Verdict::Deny && may_hide_a_stop(&request) {
        (verdict, reason, rule) = (Verdict::Unknown, Reason::NotOnDisk, None);
    }
    Decision { verdict, reason, mode: request.mode, rule, stops, parts }
}

impl Request<'_, '_> {
    /// Returns the verdict that the call would get if it had only this part.
    pub(crate) fn verdict_of(&self, part: &PartVerdict) -> Verdict {
        under_mode(self, part.reason).0
    }
}

fn shell_parts<'p>(request: &Request<'p, '_>, dialect: Dialect) -> Vec<PartVerdict<'p>> {
    let Some(line) = request.line() else {
        return vec![PartVerdict::new(Need::Call, 0..0, Reason::NotOnDisk)];
    };
    let mut parts = match dialect {
        Dialect::Bash => bash_parts::parts(request, line),
        Dialect::PowerShell => powershell_parts::parts(request, line),
    };
    if request.may_read_outside(line) {
        parts.push(PartVerdict::new(Need::Call, 0..line.source.len(), Reason::MayReadOutside));
    }
    // A rule for the whole tool lifts most reasons to ask, and in PowerShell also a protected path.
    let for_tool = request.allowing_call();
    let parts = parts.into_iter().map(|part| match (part.reason, dialect) {
        (Reason::ProtectedPath, Dialect::PowerShell) => part.unless_allowed(for_tool),
        (reason, _) if reason.yields_to_allow_rule() => part.unless_allowed(for_tool),
        _ => part,
    });
    parts.collect()
}

/// Whether a deny or ask rule may match in a piece of the line that was not read. The client reads
/// a line of any length and depth.
fn may_hide_a_stop(request: &Request) -> bool {
    let Request { policy, context, call, .. } = *request;
    request.line().is_some_and(|line| line.is_cut) && {
        let words = CallWords::new(policy, context, call);
        let mut rules = policy.rules(List::Deny).chain(policy.rules(List::Ask));
        rules.any(|(_, rule)| request.command_pattern(rule).is_some() && words.may_meet(rule))
    }
}

fn reason_of(stop: &Match) -> Reason {
    if stop.rule.list == List::Deny { Reason::DenyRule } else { Reason::AskRule }
}

/// Every deny rule holds, but the client passes over some ask rules. One for a path
/// stops only the file tools.
fn holds(request: &Request, stop: &Match, is_sandboxed: bool) -> bool {
    match (&stop.rule.scope, request.tool.kind) {
        _ if stop.rule.list == List::Deny => true,
        (Scope::Agent(_), _) => stop.rule.tests_parameter(),
        (Scope::Path(..), ToolKind::Shell(_)) => false,
        (Scope::WholeTool, ToolKind::Shell(_)) => !is_sandboxed,
        (Scope::WholeTool, ToolKind::Fetch) if request.policy.switches.fetch_allows_skip_ask => {
            stop.layer.source != Source::Policy
                || !request.allow_rules(|| words_of_call(request.call)).any(|(layer, rule)| {
                    layer.source == Source::Policy
                        && matches!(rule.scope, Scope::Domain(_))
                        && rule.covers_call(request.call)
                })
        }
        _ => true,
    }
}

/// Whether a call that fares as `reason` says is denied, and nobody can be asked about it.
fn refuses(request: &Request, reason: Reason) -> bool {
    match reason {
        Reason::HookDenied | Reason::DenyRule | Reason::BlockedOutside => true,
        Reason::DangerousRemoval => {
            request.tool.dialect() == Some(Dialect::PowerShell)
                || request.has_classifier() && !request.context.is_old_client
        }
        _ => false,
    }
}

/// Returns what the mode makes of a call that fares as `reason` says.
fn under_mode(request: &Request, reason: Reason) -> (Verdict, Reason) {
    let switches = &request.policy.switches;
    let needs_person = reason.needs_person();
    match (reason, request.mode) {
        _ if refuses(request, reason) => (Verdict::Deny, reason),
        _ if reason.allows() => (Verdict::Allow, reason),
        (_, Mode::BypassPermissions) if !needs_person => (Verdict::Allow, Reason::Mode),
        (Reason::NotOnDisk, _) => (Verdict::Unknown, reason),
        (_, Mode::DontAsk) if reason != Reason::HookAsked => (Verdict::Deny, Reason::DontAsk),
        _ if request.has_classifier() && !needs_person => (Verdict::Classifier, reason),
        _ if switches.denies_instead_of_prompting => {
            (Verdict::Deny, Reason::DenyInsteadOfPrompting)
        }
        _ => (Verdict::Ask, reason),
    }
}

fn whole_call<'p>(request: &Request<'p, '_>, otherwise: Reason) -> PartVerdict<'p> {
    PartVerdict::new(Need::Call, 0..0, otherwise).unless_allowed(request.allowing_call())
}

fn other_tool<'p>(request: &Request<'p, '_>) -> PartVerdict<'p> {
    let name = &*request.call.tool;
    let delegates = DELEGATING_TOOLS.contains(&name);
    let otherwise = match request.tool.kind {
        // Auto mode suspends every allow rule for an agent.
        ToolKind::Agent if request.has_classifier() => {
            return PartVerdict::new(Need::Call, 0..0, Reason::Delegation);
        }
        _ if delegates && request.has_classifier() => Reason::Delegation,
        _ if delegates || FREE_TOOLS.contains(&name) => Reason::NeedsNoApproval,
        ToolKind::Dialog => return PartVerdict::new(Need::Call, 0..0, Reason::NeedsPerson),
        ToolKind::Free | ToolKind::Agent => Reason::NeedsNoApproval,
        ToolKind::Fetch if request.call.text("url").is_some_and(is_preapproved) => {
            Reason::NeedsNoApproval
        }
        // Whether a skill asks depends on what it declares.
        ToolKind::Skill => Reason::NotOnDisk,
        ToolKind::Other if request.tool.name.is_empty() => Reason::NotOnDisk,
        _ => Reason::NoAllowRule,
    };
    whole_call(request, otherwise)
}

fn is_preapproved(url: &str) -> bool {
    let Some(Url { host, rest, .. }) = Url::parse(url) else { return false };
    let page = host + rest.split('?').next().unwrap_or_default();
    PREAPPROVED_SITES.iter().any(|site| Flavour::Posix.below(&page, site).is_some())
}
