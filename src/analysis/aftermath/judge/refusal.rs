//! Finds out what was refused: the rule's match, the part that the message names, or else the
//! weightiest parts of the line.

use super::message::RefusalText;
use super::parts::{Part, Weight, parts, weights};
use crate::analysis::aftermath::turn::Refused;
use crate::call::Call;
use crate::denial::{Blocker, Cause, Denial};
use crate::effect::{Analysis, Normal, Step, Touch};
use crate::path::below;
use crate::tool::{Tool, ToolKind};

/// The message has the part's very words.
const QUOTED: u8 = 3;
/// It names the `cd` or the `sleep`. The sleep guard quotes the rest of the line as well.
const SCENE_NAMED: u8 = 4;

pub(crate) struct Refusal<'a> {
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

impl<'a> Refusal<'a> {
    pub(crate) fn new(refused: &'a Refused<'a>, analysis: &'a Analysis) -> Refusal<'a> {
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
        let mut refusal = Refusal { refused, denial, message, goals, rule_tool };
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
        let scores: Vec<_> = self.goals.iter().map(|goal| self.score(goal)).collect();
        let best = scores.iter().copied().max().unwrap_or(0);
        let is_about_paths =
            matches!(self.denial.cause, Some(Cause::OutsideWorkingDir | Cause::ProtectedPath))
                || self.refused.call.tool.kind == ToolKind::Read;
        let is_by_hook = self.is_by_hook();
        // A rule that stops a mere look is most likely about the path.
        let is_unknown_rule = self.denial.blocker == Blocker::DenyRule && self.rule_tool.is_none();
        for (goal, score) in self.goals.iter_mut().zip(scores) {
            goal.is_named = best > 0 && score == best;
            let touches = goal.part.touches.iter().map(|&(touch, _)| touch);
            let named: Vec<_> =
                touches.filter(|touch| self.message.names_file(touch.target.name())).collect();
            let is_wide = |touch: &&Touch| below(&goal.part.step.cwd, &touch.target.path).is_some();
            goal.is_about_path = !goal.aims.iter().any(is_wide)
                && (is_about_paths
                    || !named.is_empty() && is_by_hook && score != QUOTED
                    || is_unknown_rule
                        && (goal.weight == Weight::Looks || goal.part.command.is_none()));
            // A message that repeats the command names all its files, and so none.
            let is_echoed = score == QUOTED;
            if !named.is_empty() && named.len() < goal.part.touches.len() && !is_echoed {
                let gravest = named.iter().map(|touch| touch.action).max();
                goal.aims = named.into_iter().filter(|it| Some(it.action) == gravest).collect();
            }
        }
    }

    /// How plainly the message names a part. Zero is not at all.
    fn score(&self, goal: &Goal) -> u8 {
        let Some(command) = &goal.part.command else { return 0 };
        let name = command.invocation.name;
        if matches!(name, "cd" | "sleep" | "set-location" | "start-sleep") {
            return match name.rsplit('-').next() {
                // The client may list the `cd` among other parts that need approval.
                Some(word) if self.message.mentions(word) && self.message.quotes("approval: ") => {
                    QUOTED
                }
                Some(word) if self.message.mentions(word) => SCENE_NAMED,
                _ => 0,
            };
        }
        let words: Vec<_> = command.run.words().iter().map(|word| &*word.text).collect();
        let is_listed = self.message.quotes("approval: ") && self.message.mentions(name);
        if (words.len() > 1 || is_listed) && self.message.quotes(&words.join(" ")) {
            return QUOTED;
        }
        let mut touches = goal.part.touches.iter().map(|&(touch, _)| touch);
        let names_file = touches.any(|touch| self.message.names_file(touch.target.name()));
        if goal.weight == Weight::Filler {
            return u8::from(names_file);
        }
        // A gate names the tests and linters that it ran, which are not what it refused.
        if self.is_gate() && goal.weight < Weight::Grave && name != "git" {
            return 0;
        }
        let action = match command.words().first() {
            Some(subcommand) if command.invocation.program.name_words > 0 => subcommand,
            _ => name,
        };
        let names_sudo = self.message.mentions("sudo") && goal.part.is_privileged();
        u8::from(names_file) + u8::from(self.message.mentions(action) || names_sudo)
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
