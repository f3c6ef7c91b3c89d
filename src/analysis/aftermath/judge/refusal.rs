//! Finds out what was refused: the rule's match, the part that the message names, or else the
//! weightiest parts of the line.

use super::blame::{Blame, blame};
use super::message::RefusalText;
use super::parts::{Part, Weight, parts, weights};
use crate::analysis::aftermath::turn::Refused;
use crate::call::Call;
use crate::denial::{Blocker, Cause, Denial};
use crate::effect::{Analysis, Normal, Step, Touch};
use crate::path::below;
use crate::tool::{Tool, ToolKind};

pub(crate) struct RefusedGoals<'a> {
    pub refused: &'a Refused<'a>,
    pub denial: &'a Denial,
    pub message: RefusalText<'a>,
    pub goals: Vec<Goal<'a>>,
    /// The tool that the rule is about, if a rule is known.
    rule_tool: Option<&'static Tool>,
}

/// A part of the denied call.
pub(crate) struct Goal<'a> {
    pub part: Part<'a>,
    pub weight: Weight,
    /// The touches that it was after.
    pub aims: Vec<&'a Touch>,
    /// The rule or the message singles it out.
    pub is_named: bool,
    /// It was refused for where it reached, and not for its program.
    pub is_about_path: bool,
    /// The rule matches its program, and not only a wrapper around it.
    pub is_ruled: bool,
}

impl<'a> RefusedGoals<'a> {
    pub(crate) fn new(refused: &'a Refused<'a>, analysis: &'a Analysis) -> RefusedGoals<'a> {
        let denial = refused.denial;
        let parts = parts(analysis);
        // Where the line is one command, a message that repeats it may well be giving advice.
        let echo = if parts.len() > 1 { refused.call.call().text("command") } else { None };
        let message = RefusalText::new(denial.message.as_deref().unwrap_or_default(), echo);
        let weights = weights(&parts);
        let goal = |(part, weight): (Part<'a>, Weight)| Goal {
            aims: part.aims(),
            part,
            weight,
            is_named: false,
            is_about_path: false,
            is_ruled: false,
        };
        let goals = parts.into_iter().zip(weights).map(goal).collect();
        let rule_tool = denial.rule.as_ref().and_then(|it| it.split('(').next()).map(Tool::named);
        let mut refusal = RefusedGoals { refused, denial, message, goals, rule_tool };
        if rule_tool.is_some_and(Tool::is_shell) {
            refusal.apply_command_rule();
        } else if rule_tool.is_some_and(Tool::takes_path) {
            refusal.apply_path_rule();
        }
        if !refusal.has_named() {
            refusal.apply_message();
        }
        refusal
    }

    pub(crate) fn has_named(&self) -> bool {
        self.goals.iter().any(|goal| goal.is_named)
    }

    /// Whether a program of the user's own may have refused it.
    pub(crate) fn is_by_hook(&self) -> bool {
        matches!(self.denial.blocker, Blocker::Hook | Blocker::Unknown)
    }

    /// Whether the message complains of something that the agent can mend.
    pub(crate) fn is_gate(&self) -> bool {
        self.is_by_hook() && self.message.is_gate()
    }

    fn rule_matches(&self, line: &str) -> bool {
        let tool = &self.refused.call.name;
        self.refused.matched_part(&Call::from_subject(tool, line)).is_some()
    }

    /// Whether a file is among those that were refused with a folder. Only a rule can say no.
    pub(crate) fn extends_to(&self, path: &str) -> bool {
        let line = format!("cat '{}'", path.replace('\'', r"'\''"));
        !self.denial.rule.as_ref().is_some_and(|rule| rule.starts_with("Read"))
            || self.refused.matched_part(&Call::from_subject("Bash", &line)).is_some()
    }

    /// Whether the rule would match the command if that were written in a usual way.
    pub(crate) fn rule_names(&self, command: &Normal) -> bool {
        command.usual_spellings().iter().any(|line| self.rule_matches(line))
    }

    fn apply_command_rule(&mut self) {
        let matches = |step: &Step| {
            step.run().is_some_and(|run| {
                let words: Vec<_> = run.words().iter().map(|word| run.written(word)).collect();
                self.rule_matches(&words.join(" "))
            })
        };
        let judge = |goal: &Goal| {
            let is_ruled = matches(goal.part.step);
            (is_ruled, is_ruled || goal.part.wrappers.iter().any(|step| matches(step)))
        };
        let found: Vec<_> = self.goals.iter().map(judge).collect();
        for (goal, (is_ruled, is_named)) in self.goals.iter_mut().zip(found) {
            (goal.is_ruled, goal.is_named) = (is_ruled, is_named);
        }
    }

    fn apply_path_rule(&mut self) {
        let call = self.refused.call.call();
        let is_about_reading = self.denial.rule.as_ref().is_some_and(|it| it.starts_with("Read"));
        let span = self.refused.matched_part(call).unwrap_or_default();
        let word = call.text("command").and_then(|line| line.get(span)).unwrap_or_default();
        let is_alone = self.goals.len() == 1;
        for goal in &mut self.goals {
            let touches = goal.part.touches.iter().map(|&(touch, _)| touch);
            let matched = touches.filter(|touch| {
                word.contains(touch.target.name())
                    && (!is_about_reading || !touch.action.changes_files())
            });
            let matched: Vec<_> = matched.collect();
            goal.is_about_path = is_alone || !matched.is_empty();
            goal.is_named = goal.is_about_path;
            if !matched.is_empty() {
                goal.aims = matched;
            }
        }
    }

    fn apply_message(&mut self) {
        let blame =
            |goal: &Goal| blame(self.denial.blocker, &self.message, &goal.part, goal.weight);
        let blames: Vec<_> = self.goals.iter().map(blame).collect();
        let best = blames.iter().copied().max().unwrap_or(Blame::None);
        let is_about_paths =
            matches!(self.denial.cause, Some(Cause::OutsideWorkingDir | Cause::ProtectedPath))
                || self.refused.call.tool.kind == ToolKind::Read;
        let is_by_hook = self.is_by_hook();
        // A rule that stops a mere look is most likely about the path.
        let is_unknown_rule = self.denial.blocker == Blocker::DenyRule && self.rule_tool.is_none();
        for (goal, blame) in self.goals.iter_mut().zip(blames) {
            goal.is_named = best > Blame::None && blame == best;
            // A message that repeats the command names all its files, and so none.
            let is_echoed = blame == Blame::Quoted;
            let touches = goal.part.touches.iter().map(|&(touch, _)| touch);
            let named: Vec<_> =
                touches.filter(|touch| self.message.names_file(touch.target.name())).collect();
            let is_wide = |touch: &&Touch| below(&goal.part.step.cwd, &touch.target.path).is_some();
            goal.is_about_path = !goal.aims.iter().any(is_wide)
                && (is_about_paths
                    || !named.is_empty() && is_by_hook && !is_echoed
                    || is_unknown_rule
                        && (goal.weight == Weight::Looks || goal.part.command.is_none()));
            if !named.is_empty() && named.len() < goal.part.touches.len() && !is_echoed {
                let gravest = named.iter().map(|touch| touch.action).max();
                goal.aims = named.into_iter().filter(|it| Some(it.action) == gravest).collect();
            }
        }
    }

    /// The indices of the goals that may be what was refused, given those that have since run.
    pub(crate) fn suspects(&self, cleared: &[bool]) -> Vec<usize> {
        let has_named = self.has_named();
        let candidates =
            || self.goals.iter().enumerate().filter(|(_, it)| it.is_named == has_named);
        let open = || candidates().filter(|&(at, _)| !cleared[at]);
        if has_named && self.rule_tool.is_some() {
            return open().map(|(at, _)| at).collect();
        }
        // Once a weighty part has run, a slight one is no likelier to have been the trouble.
        let least = candidates().map(|(_, goal)| goal.weight).max().min(Some(Weight::Acts));
        let heaviest = open().map(|(_, goal)| goal.weight).max().max(least);
        open().filter(|(_, goal)| Some(goal.weight) == heaviest).map(|(at, _)| at).collect()
    }
}
