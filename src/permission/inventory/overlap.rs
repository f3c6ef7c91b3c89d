//! What the rest of a policy does to a rule.
//!
//! Each rule has a *sample*, the most general call that it matches. What stops or allows the sample
//! stops or allows them all. The sample of `Bash(git log *)` is `git log ANYTHING`. The deny rule
//! `Bash(git *)` matches that, and so *shadows* it. The allow rule `Bash(git l*)` matches it too,
//! and so *covers* it: taking it out would change no verdict in any mode.

use crate::call::Call;
use crate::effect::{Programs, spellings};
use crate::permission::allow::auto_mode_suspends;
use crate::permission::flaws::{Flaw, FlawKind, grants_any_code};
use crate::permission::rule::{Access, CommandPattern, List, Rule, Scope, split};
use crate::permission::{Context, Match, Need, Reason, Request, Verdict, decide};
use crate::settings::{Changes, Layer, Machine, MachineFiles, Mode, Policy};
use crate::tool::Dialect;

/// It stands for any text in a sample: no pattern matches it but by a wildcard.
const ANYTHING: &str = "\u{e000}";

pub(crate) struct Overlaps<'p> {
    policy: &'p Policy,
    context: Context,
}

impl<'p> Overlaps<'p> {
    pub(crate) fn new(policy: &'p Policy) -> Overlaps<'p> {
        let project = policy.folders.project.as_str().into();
        let context = Context { project, mode: Some(Mode::Default), ..Context::default() };
        Overlaps { policy, context }
    }

    fn sample(&self, layer: &Layer, allow: &Rule) -> Option<Call> {
        let (tool, _) = split(&allow.text);
        let subject = match &allow.scope {
            Scope::WholeTool => ANYTHING.to_owned(),
            Scope::Command(_, pattern) => pattern.sample(ANYTHING),
            Scope::Path(_, pattern) if pattern.negated => return None,
            Scope::Path(_, pattern) => {
                let call = Call::new(tool, "");
                let request = Request::new(self.policy, &self.context, &call);
                let anchor = *request.anchors(pattern.anchor, Some(layer)).first()?;
                let anchor = if anchor.is_empty() { "." } else { anchor };
                format!("{anchor}/{}", pattern.sample(ANYTHING))
            }
            Scope::Domain(host) => format!("https://{}", host.replace('*', ANYTHING)),
            Scope::Agent(name) | Scope::Skill(name) => name.replace([' ', '*'], ANYTHING),
            Scope::Nothing => return None,
        };
        Some(Call::from_subject(&tool.replace('*', ANYTHING), &subject))
    }

    /// Says what keeps an allow rule from ever allowing a call.
    pub(crate) fn obstacle(&self, layer: &Layer, allow: &Rule) -> Option<Flaw> {
        let sample = self.sample(layer, allow)?;
        let decision = decide(self.policy, &self.context, &sample);
        if decision.rule.as_ref().is_none_or(|decider| decider.rule.list == List::Allow) {
            return self.protection(allow, &sample);
        }
        let Match { rule, layer, .. } =
            decision.stops.iter().find(|stop| stops_all(stop.rule, allow))?;
        let (list, source) = (rule.list.name(), layer.source.name());
        let problem = format!("shadowed by the {list} rule {} in {source}", rule.text);
        Some(FlawKind::Shadowed.flaw(problem))
    }

    /// Finds a spelling of what a deny rule stops that an allow rule for its program lets run. A
    /// wider allow rule lets any deny rule be got round, and has a flaw of its own.
    pub(crate) fn way_round(&self, layer: &Layer, deny: &Rule) -> Option<Flaw> {
        let Scope::Command(Dialect::Bash, pattern) = &deny.scope else { return None };
        let program = pattern.first_word()?;
        let mut allows = self.policy.rules(List::Allow);
        if deny.list != List::Deny || !allows.any(|(_, allow)| is_for_program(allow, program)) {
            return None;
        }
        // A wildcard that stands alone is an argument, and one within a word adds nothing.
        let line = pattern.sample(ANYTHING).replace(&format!(" {ANYTHING}"), " ARG");
        let line = line.replace(ANYTHING, "");
        let sample = Call::from_subject("Bash", &line);
        Request::new(self.policy, &self.context, &sample).hit(deny, Some(layer))?;
        spellings(&line, Programs::Same).into_iter().find_map(|spelling| {
            let decision =
                decide(self.policy, &self.context, &Call::from_subject("Bash", &spelling));
            let allow = decision.rule.filter(|_| decision.verdict == Verdict::Allow)?.rule;
            let problem = format!("is got round: {} allows `{spelling}`", allow.text);
            is_for_program(allow, program).then(|| FlawKind::OtherSpelling.flaw(problem))
        })
    }

    fn allows(&self, call: &Call) -> bool {
        decide(self.policy, &self.context, call).verdict == Verdict::Allow
    }

    fn protection(&self, allow: &Rule, sample: &Call) -> Option<Flaw> {
        let Scope::Path(Access::Edit, _) = allow.scope else { return None };
        let path = sample.subject()?;
        // The client exempts some files under these, and a sample may name their folder.
        let has_exemptions = ["agent-memory", "worktrees", "plans", "projects"]
            .iter()
            .any(|folder| path.contains(&format!(".claude/{folder}")));
        // Where the project is not known, no relative path is found to be protected.
        let path = path.strip_prefix(['.', '~']).unwrap_or(&path);
        let call = Call::from_subject("Edit", &format!("/project/{path}"));
        let context = Context { project: "/project".into(), ..self.context.clone() };
        let policy = Machine::new(MachineFiles::default()).policy(&context.project);
        if has_exemptions || decide(&policy, &context, &call).reason != Reason::ProtectedPath {
            return None;
        }
        let problem = "still asks: no allow rule approves a write to a protected path";
        Some(FlawKind::ProtectedPath.flaw(problem))
    }

    /// Returns another allow rule that makes this one needless. Of two that allow the same, the
    /// first is the one that is needed.
    pub(crate) fn covering(&self, layer: &Layer, allow: &Rule) -> Option<&'p Rule> {
        let sample = self.sample(layer, allow)?;
        let request = Request::new(self.policy, &self.context, &sample);
        let mut is_earlier = true;
        for (other_layer, other) in self.policy.rules(List::Allow) {
            if std::ptr::eq(other, allow) {
                is_earlier = false;
            } else if covers(&request, allow, other_layer, other)
                && can_stand_in(other, allow)
                && (is_earlier || !self.is_covered(other_layer, other, layer, allow))
            {
                return Some(other);
            }
        }
        None
    }

    fn is_covered(&self, layer: &Layer, narrow: &Rule, wide_layer: &Layer, wide: &Rule) -> bool {
        self.sample(layer, narrow).is_some_and(|call| {
            covers(&Request::new(self.policy, &self.context, &call), narrow, wide_layer, wide)
        })
    }
}

impl Policy {
    /// Finds a deny rule that holds today, and that a new allow rule would let another spelling
    /// round.
    pub(crate) fn deny_got_round_by(&self, allow: &Rule) -> Option<&Rule> {
        let Scope::Command(_, pattern) = &allow.scope else { return None };
        let program = pattern.first_word()?;
        let mut denies =
            self.rules(List::Deny).filter(|(_, deny)| is_for_program(deny, program)).peekable();
        denies.peek()?;
        let mut changes = Changes::default();
        changes.add(List::Allow, &allow.text);
        let changed = self.changed(&changes);
        let (before, after) = (Overlaps::new(self), Overlaps::new(&changed));
        let (_, deny) = denies.find(|(layer, deny)| {
            let reordered = reordered(deny, pattern);
            reordered.is_some_and(|call| after.allows(&call) && !before.allows(&call))
                || after.way_round(layer, deny).is_some() && before.way_round(layer, deny).is_none()
        })?;
        Some(deny)
    }
}

/// Puts a deny rule's own words after the arguments that a pattern for the same command leaves
/// open. `git commit --no-verify *` and `git commit -m *` give `git commit -m ARG --no-verify ARG`.
fn reordered(deny: &Rule, allowed: &CommandPattern) -> Option<Call> {
    let Scope::Command(_, denied) = &deny.scope else { return None };
    let open = allowed.sample(ANYTHING);
    let stem = open.strip_suffix(ANYTHING)?;
    let command = stem.split(" -").next()?.trim_end();
    let denied = denied.sample(ANYTHING).replace(&format!(" {ANYTHING}"), " ARG");
    let rest = denied.strip_prefix(command)?.strip_prefix(' ')?.replace(ANYTHING, "");
    Some(Call::from_subject("Bash", &format!("{stem}ARG {rest}")))
}

fn is_for_program(rule: &Rule, program: &str) -> bool {
    let Scope::Command(Dialect::Bash, pattern) = &rule.scope else { return false };
    pattern.sample(" ").split(' ').next() == Some(program)
}

/// Whether a rule that stops the sample of an allow rule stops all of its calls. A bare allow
/// reaches beyond any path, and an Edit rule also lets Write and NotebookEdit through.
fn stops_all(stop: &Rule, allow: &Rule) -> bool {
    match (&allow.scope, &stop.scope) {
        (Scope::WholeTool, Scope::Path(..)) => false,
        (Scope::Path(Access::Edit, _), Scope::WholeTool) => false,
        (Scope::Command(_, pattern), Scope::Path(..)) => {
            !pattern.sample(ANYTHING).contains(ANYTHING)
        }
        _ => true,
    }
}

/// Auto mode needs the narrow rule where it suspends only the wide one. And a rule that grants any
/// code is itself the one to take out.
fn can_stand_in(wide: &Rule, narrow: &Rule) -> bool {
    !grants_any_code(wide) && (!auto_mode_suspends(wide) || auto_mode_suspends(narrow))
}

/// `request` is that of the narrow rule's sample.
fn covers(request: &Request, narrow: &Rule, layer: &Layer, wide: &Rule) -> bool {
    match (&narrow.scope, &wide.scope) {
        (Scope::Command(dialect, pattern), Scope::Command(other_dialect, other)) => {
            let command = request.call.text("command").unwrap_or_default();
            // A final wildcard also matches no words at all.
            let bare = command.strip_suffix(ANYTHING).and_then(|rest| rest.strip_suffix(' '));
            dialect == other_dialect
                && other.matches(command, command)
                && bare.is_none_or(|bare| !pattern.matches(bare, bare) || other.matches(bare, bare))
                && (!matches!(pattern, CommandPattern::Exact(_))
                    || allows_alone(wide, request.call))
        }
        (Scope::Path(access, _), Scope::Path(other_access, other)) => {
            let path = request.touched().first().map(|touched| &touched.folded);
            access == other_access
                && !other.negated
                && path.is_some_and(|path| {
                    request.path_matches(other, Some(layer), path, |_, _| false)
                })
        }
        // A path rule also holds for commands, and a bare one does not.
        (Scope::Path(..), _) | (_, Scope::Command(..) | Scope::Path(..)) => false,
        (Scope::WholeTool, Scope::WholeTool) => wide.covers_call(request.call),
        (Scope::WholeTool, _) => false,
        _ => wide.covers_call(request.call),
    }
}

/// An exact rule approves some lines that no pattern does, such as one of several commands.
fn allows_alone(rule: &Rule, call: &Call) -> bool {
    let mut changes = Changes::default();
    changes.add(List::Allow, &rule.text);
    let policy = Machine::new(MachineFiles::default()).policy("").changed(&changes);
    let parts = decide(&policy, &Context::default(), call).parts;
    parts.iter().all(|part| part.reason.allows() || matches!(part.need, Need::Path(..)))
}
