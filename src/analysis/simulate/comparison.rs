//! One call's verdicts under a policy and under the changed policy.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};

use super::hooks::{HookedPair, changed_hooks};
use super::tally::{ChangeTopic, ChangedBy, OutcomeKind, VerdictChange, Verdicts};
use crate::analysis::replay::FinishedCall;
use crate::analysis::slip::RanCall;
use crate::call::Call;
use crate::denial::Blocker;
use crate::effect::command_name;
use crate::permission::{
    CallWords, Context, Decision, Match, Need, Reason, Verdict, concerns_tool, decide,
};
use crate::settings::hooks::Hook;
use crate::settings::rule::{List, Rule};
use crate::settings::{Changes, Layer, Policy, RulePlace, Source};
use crate::source::transcript::{Approval, Outcome, Output, ToolCall};
use crate::tool::ToolKind;

/// Returns the client's own verdict, where the outcome shows it. A hook's answer hides it, and a
/// person's No reads the same as an interruption.
fn recorded_verdict(outcome: &Outcome) -> Option<Verdict> {
    match outcome {
        Outcome::Ran { approval, .. } => match (*approval)? {
            Approval::Rule | Approval::Mode | Approval::Client => Some(Verdict::Allow),
            Approval::Classifier => Some(Verdict::Classifier),
            Approval::Person => Some(Verdict::Ask),
            Approval::Hook => None,
        },
        Outcome::Denied(Blocker::DenyRule | Blocker::PermissionMode) => Some(Verdict::Deny),
        Outcome::Denied(Blocker::UnansweredPrompt) => Some(Verdict::Ask),
        Outcome::Denied(Blocker::AutoModeBlock | Blocker::AutoModeNoVerdict) => {
            Some(Verdict::Classifier)
        }
        Outcome::Denied(_) | Outcome::Dropped => None,
    }
}

pub(super) struct Compared {
    pub outcome: OutcomeKind,
    pub agrees: Option<bool>,
    /// They are missing where nothing called for them.
    pub verdicts: Option<Verdicts>,
    /// Each comes with the part of the command line that shows it.
    pub topics: Vec<(ChangeTopic, Range<usize>)>,
}

pub(super) struct PolicyPair {
    pub before: Arc<Policy>,
    pub after: Policy,
    /// These are places in `after`.
    new: OnlyIn,
    /// These are places in `before`.
    lost: OnlyIn,
    /// The hooks that come or go.
    pub changed_hooks: Vec<Hook>,
    /// More than rules may differ, so that any verdict can change.
    changes_switches: bool,
}

/// The rules that count in one policy and not in the other. The same text from another source is
/// another rule, since it can mean other paths.
#[derive(Default)]
struct OnlyIn {
    by_list: [Vec<RulePlace>; 3],
    by_text: HashMap<(List, ArcStr), RulePlace>,
}

impl OnlyIn {
    fn new(policy: &Policy, other: &Policy) -> OnlyIn {
        let all = [List::Deny, List::Ask, List::Allow];
        let known: HashSet<_> = all.iter().flat_map(|&list| other.rules(list)).map(key).collect();
        let mut only = OnlyIn::default();
        for &place in all.iter().flat_map(|&list| policy.places(list)) {
            let found @ (_, rule) = policy.rule_at(place);
            if !known.contains(&key(found)) && only.place_of(rule).is_none() {
                only.by_text.insert((rule.list, rule.text.clone()), place);
                only.by_list[rule.list as usize].push(place);
            }
        }
        only
    }

    fn place_of(&self, rule: &Rule) -> Option<RulePlace> {
        self.by_text.get(&(rule.list, rule.text.clone())).copied()
    }

    fn rules<'p>(&self, policy: &'p Policy) -> impl Iterator<Item = &'p Rule> {
        self.by_list.iter().flatten().map(|&place| policy.rule_at(place).1)
    }
}

fn key((layer, rule): (&Layer, &Rule)) -> (Source, List, ArcStr) {
    (layer.source, rule.list, rule.text.clone())
}

impl PolicyPair {
    pub(crate) fn new(before: Arc<Policy>, changes: &Changes) -> PolicyPair {
        let after = before.changed(changes);
        PolicyPair {
            new: OnlyIn::new(&after, &before),
            lost: OnlyIn::new(&before, &after),
            changed_hooks: changed_hooks(&before, &after),
            changes_switches: changes.mode.is_some()
                || before.switches != after.switches
                || before.is_unknown() != after.is_unknown(),
            before,
            after,
        }
    }

    pub(crate) fn new_rules(&self) -> impl Iterator<Item = &Rule> {
        self.new.rules(&self.after)
    }

    /// Returns the lost deny and ask rules that no other source has.
    pub(crate) fn dropped_stops(&self) -> impl Iterator<Item = &Rule> {
        [List::Deny, List::Ask].into_iter().flat_map(move |list| {
            let kept: HashSet<_> = self.after.rules(list).map(|(_, rule)| &rule.text).collect();
            let lost = self.lost.rules(&self.before);
            lost.filter(move |rule| rule.list == list && !kept.contains(&rule.text))
        })
    }

    fn changed_rules(&self) -> impl Iterator<Item = &Rule> {
        self.new_rules().chain(self.lost.rules(&self.before))
    }

    fn is_new(&self, found: &Match) -> bool {
        self.new.place_of(found.rule).is_some()
    }

    fn is_lost(&self, found: &Match) -> bool {
        self.lost.place_of(found.rule).is_some()
    }

    /// Returns the new rules that take part in a decision, in their order.
    fn new_rules_in(&self, decision: &Decision) -> Vec<&Rule> {
        let found = decision.stops.iter().chain(decision.rules()).map(|found| found.rule);
        let places: BTreeSet<_> =
            found.filter_map(|rule| Some((rule.list, self.new.place_of(rule)?))).collect();
        places.into_iter().map(|(_, place)| self.after.rule_at(place).1).collect()
    }

    /// Verdicts are worked out only if they may differ, or can be held against the client's own,
    /// or `needs_verdicts`. `hooked` has them already, if hooks bear on the call.
    pub(crate) fn compare(
        &self,
        call: &FinishedCall,
        context: &Context,
        needs_verdicts: bool,
        hooked: Option<&HookedPair>,
    ) -> Compared {
        let (outcome, tool_call) = (call.outcome.as_ref(), &*call.call);
        let (kind, recorded) = (OutcomeKind::of(outcome), outcome.and_then(recorded_verdict));
        let mut compared =
            Compared { outcome: kind, agrees: None, verdicts: None, topics: Vec::new() };
        let by_hook = hooked.and_then(HookedPair::changed_by);
        // With many changed rules, it is quicker to decide than to ask each whether that is needed.
        let has_many = self.new.by_text.len() + self.lost.by_text.len() > Policy::FEW_RULES;
        let may_change = has_many || by_hook.is_some() || self.may_change(tool_call, context);
        let mut slips = if kind.ran() { self.slips(call, context) } else { Vec::new() };
        let needs_verdicts = needs_verdicts || hooked.is_some();
        if !may_change && !needs_verdicts && recorded.is_none() && slips.is_empty() {
            return compared;
        }

        let call = tool_call.call();
        let without_hooks;
        let (before, after) = if let Some(HookedPair { before, after, .. }) = hooked {
            (&before.decision, &after.decision)
        } else {
            let changed = may_change.then(|| decide(&self.after, context, call));
            without_hooks = (decide(&self.before, context, call), changed);
            (&without_hooks.0, without_hooks.1.as_ref().unwrap_or(&without_hooks.0))
        };
        if before.verdict != Verdict::Unknown {
            compared.agrees = recorded.map(|verdict| verdict == before.verdict);
        }
        // A call that the settings would not let through, and that ran all the same, had a flag or
        // a grant that we cannot see. A new deny or ask rule, or a hook, would overrule that too.
        let had_unseen_grant = kind.ran()
            && !is_guarded(before)
            && (before.verdict == Verdict::Deny || recorded == Some(Verdict::Allow));
        let is_overruled = had_unseen_grant && is_guarded(after) && after.verdict >= Verdict::Ask;
        if before.verdict != after.verdict || is_overruled {
            let from = if is_overruled { Verdict::Allow } else { before.verdict };
            let overruling = stop_of(after).filter(|stop| is_overruled && self.is_new(stop));
            let (changed_by, span) = match (by_hook.clone(), overruling) {
                (Some(hook), _) => (hook, 0..0),
                (_, Some(stop)) => by_rule(ChangedBy::NewRule, stop, after),
                _ => self.changed_by(call, before, after),
            };
            // A place in a rewritten line is none in the example.
            let is_rewritten = hooked.is_some_and(|hooked| hooked.after.rewritten.is_some());
            let span = if is_rewritten { 0..0 } else { span };
            let effect = VerdictChange::of(from, after.verdict);
            compared.topics.push((ChangeTopic::Changed(effect, changed_by), span));
            if kind.ran() && after.verdict > from {
                compared.topics.push((ChangeTopic::Tightened(after.verdict), 0..0));
            }
        } else if may_change {
            for rule in self.new_rules_in(after) {
                let topic =
                    ChangeTopic::Unchanged { rule: rule.text.clone(), verdict: after.verdict };
                compared.topics.push((topic, 0..0));
            }
        }
        if kind.ran()
            && after.verdict == Verdict::Unknown
            && (by_hook.is_some() || self.may_change(tool_call, context))
        {
            compared.topics.push((ChangeTopic::Undecided, 0..0));
        }
        if kind.ran() && hooked.is_some_and(HookedPair::lacks_an_answer) {
            compared.topics.push((ChangeTopic::Unanswered, 0..0));
        }
        if kind.ran() && hooked.is_some_and(HookedPair::has_a_failure) {
            compared.topics.push((ChangeTopic::HookFailed, 0..0));
        }
        // What another rule denies slips past nothing.
        if after.verdict != Verdict::Deny {
            compared.topics.append(&mut slips);
        }
        compared.verdicts = Some(Verdicts::of(before, after));
        compared
    }

    fn may_change(&self, call: &ToolCall, context: &Context) -> bool {
        if self.changes_switches {
            return true;
        }
        // The input of most calls is then never parsed.
        if !self.changed_rules().any(|rule| concerns_tool(rule, call.tool, &call.name)) {
            return false;
        }
        let words = CallWords::new(&self.before, context, call.call());
        self.changed_rules().any(|rule| words.may_meet(rule))
    }

    fn slips(
        &self,
        finished: &FinishedCall,
        context: &Context,
    ) -> Vec<(ChangeTopic, Range<usize>)> {
        let call = &finished.call;
        let rules = &self.new.by_list[List::Deny as usize];
        if rules.is_empty() || !matches!(call.tool.kind, ToolKind::Shell(_) | ToolKind::Mcp) {
            return Vec::new();
        }
        let output = match &finished.outcome {
            Some(Outcome::Ran { output, .. }) => output,
            _ => &Output::default(),
        };
        let ran = RanCall::new(&self.after, context, call.call(), output).after(&finished.writers);
        let slips = ran.slips(rules).into_iter().map(|(layer, rule, slip)| {
            let hole = ran.hole(layer, rule, &slip);
            let topic = ChangeTopic::Slipped { rule: rule.text.clone(), route: slip.route, hole };
            (topic, slip.span)
        });
        slips.collect()
    }

    /// Finds what changed a verdict: a rule that came, a rule that went, or else the mode.
    fn changed_by(
        &self,
        call: &Call,
        before: &Decision,
        after: &Decision,
    ) -> (ChangedBy, Range<usize>) {
        let is_stricter = after.verdict > before.verdict;
        // An allow rule explains nothing unless the call passes by it.
        let mut explaining =
            after.rules().filter(|found| is_stop(found) || after.verdict == Verdict::Allow);
        let new = explaining.find(|found| self.is_new(found));
        let lost =
            before.rules().find(|found| is_stop(found) != is_stricter && self.is_lost(found));
        match (new, lost, stop_of(after).or(stop_of(before))) {
            (Some(new), ..) if is_stop(new) == is_stricter => {
                by_rule(ChangedBy::NewRule, new, after)
            }
            (_, Some(lost), _) => by_rule(ChangedBy::LostRule, lost, after),
            (.., Some(old)) => by_rule(ChangedBy::OldRule, old, after),
            _ if is_stricter => changed_by_no_rule(call, after, before),
            _ => changed_by_no_rule(call, before, after),
        }
    }
}

fn is_stop(found: &Match) -> bool {
    found.rule.list != List::Allow
}

/// Returns the deny or ask rule that decided.
fn stop_of<'d, 'p>(decision: &'d Decision<'p>) -> Option<&'d Match<'p>> {
    decision.rule.as_ref().filter(|found| is_stop(found))
}

/// Whether a rule or a hook stops the call.
fn is_guarded(decision: &Decision) -> bool {
    stop_of(decision).is_some() || matches!(decision.reason, Reason::HookDenied | Reason::HookAsked)
}

fn by_rule(
    changed_by: fn(ArcStr) -> ChangedBy,
    found: &Match,
    after: &Decision,
) -> (ChangedBy, Range<usize>) {
    (changed_by(found.rule.text.clone()), shown_span(after, &found.span))
}

/// `decision` is the stricter of the two.
fn changed_by_no_rule(
    call: &Call,
    decision: &Decision,
    milder: &Decision,
) -> (ChangedBy, Range<usize>) {
    let Some(part) = decision.worst_part() else {
        return (ChangedBy::Other(decision.reason), 0..0);
    };
    // Of all the settings, only a Read rule keeps a command from being read-only.
    let was_read_only = milder
        .parts
        .iter()
        .any(|other| other.span == part.span && other.reason == Reason::ReadOnly);
    let changed_by = match (&part.need, part.reason) {
        (Need::Command(_), Reason::NoAllowRule) if was_read_only => ChangedBy::ReadByXargs,
        (Need::Command(need), Reason::NoAllowRule) => {
            let name = command_name(&call.tool, &need.written().join(" "));
            ChangedBy::NoRuleFor(name.unwrap_or_else(|| call.tool.to_string()))
        }
        (Need::Path(..), Reason::NoAllowRule) if !part.span.is_empty() => {
            ChangedBy::NoRuleFor("a redirection".into())
        }
        (_, Reason::NoAllowRule) => ChangedBy::NoRuleFor(call.tool.to_string()),
        // Of all the settings, only a Read deny rule makes the client give up on a command.
        (_, Reason::UnanalysableCommand)
            if decision.mode == milder.mode
                && milder
                    .parts
                    .iter()
                    .all(|other| other.reason > part.reason && other.reason != Reason::Sandbox) =>
        {
            ChangedBy::ReadAfterCd
        }
        (_, reason) => ChangedBy::Other(reason),
    };
    let span =
        if changed_by == ChangedBy::ReadAfterCd { 0..0 } else { shown_span(decision, &part.span) };
    (changed_by, span)
}

/// A path says little without its command.
fn shown_span(decision: &Decision, span: &Range<usize>) -> Range<usize> {
    let commands = decision.parts.iter().filter(|part| matches!(part.need, Need::Command(_)));
    let around = commands.map(|part| &part.span).filter(|command| command.start <= span.start);
    match around.max_by_key(|command| command.start) {
        Some(command) if !span.is_empty() => command.start..command.end.max(span.end),
        _ => span.clone(),
    }
}
