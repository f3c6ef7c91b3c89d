//! A call's steps, gathered into *parts*: one for each program that it runs in the end.
//!
//! `timeout 9 rm a | tee log` has two parts. The first is `rm`, with the wrapper `timeout` and the
//! deletion of `a`. Its *weight* is grave, while the second only keeps a log.

use std::cell::OnceCell;

use super::normal::NormalCommand;
use super::operands::OperandSource;
use super::operation::Operation;
use super::program::{Action, Operands, Risk};
use super::programs::{Sense, Verb};
use super::risk;
use super::step::{Analysis, Effect, Step, Touch, Via};

/// How likely a guard is to object to a part, the least first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Weight {
    /// It sets the scene, prints, or trims another command's output.
    Filler,
    Looks,
    Prepares,
    Acts,
    /// It destroys something or sends it out.
    Grave,
}

/// A program with what it touches, or what a tool does that runs no program.
pub(crate) struct Part<'a> {
    pub step: &'a Step,
    pub command: Option<NormalCommand<'a>>,
    /// The steps of the wrappers and launchers around it.
    pub wrappers: Vec<&'a Step>,
    /// Each touch, with the layers that lead to it. The touches of inline code are among them.
    pub touches: Vec<(&'a Touch, &'a [Via])>,
    /// It only starts the shell or script of later parts.
    pub is_outer: bool,
    /// Most parts are never asked for it.
    operation: OnceCell<Option<Operation>>,
}

impl Analysis {
    pub(crate) fn parts(&self) -> Vec<Part<'_>> {
        let mut parts: Vec<Part> = Vec::new();
        let mut wrappers = Vec::new();
        for step in &self.steps {
            if step.run().is_some_and(|run| run.is_wrapper) {
                wrappers.push(step);
                continue;
            }
            if let Some(last) = parts.last_mut().filter(|part| part.step.span == step.span) {
                if let Some(touch) = step.touch() {
                    last.touches.push((touch, &step.via));
                    continue;
                }
                last.is_outer |= step.via.iter().skip(last.step.via.len()).any(Via::opens_text);
            }
            parts.push(Part {
                step,
                command: NormalCommand::of(step),
                wrappers: std::mem::take(&mut wrappers),
                touches: Vec::from_iter(step.touch().map(|touch| (touch, &step.via[..]))),
                is_outer: false,
                operation: OnceCell::new(),
            });
        }
        parts
    }
}

impl<'a> Part<'a> {
    pub(crate) fn operands(&self) -> Option<Operands> {
        self.command.as_ref().map(|command| command.invocation.row().operands)
    }

    /// The name of its program. It is empty for a tool.
    pub(crate) fn name(&self) -> &'a str {
        self.command.as_ref().map_or("", |command| command.invocation.name)
    }

    pub(crate) fn touched(&self) -> impl Iterator<Item = &'a Touch> {
        self.touches.iter().map(|&(touch, _)| touch)
    }

    pub(crate) fn operation(&self) -> Option<&Operation> {
        let operation = self.operation.get_or_init(|| match (&self.step.effect, &self.command) {
            (_, Some(command)) => Operation::of_command(command),
            (Effect::Ask(call), _) => Operation::of_mcp_call(call),
            (Effect::Touch(Touch { action: Action::Fetch, target, .. }), _) => {
                Operation::of_fetch(&target.path)
            }
            _ => None,
        });
        operation.as_ref()
    }

    pub(crate) fn is_piped(&self) -> bool {
        self.step.run().is_some_and(|run| run.is_piped())
    }

    pub(crate) fn is_privileged(&self) -> bool {
        self.step.via.contains(&Via::Wrapper("sudo"))
    }

    pub(crate) fn destroys(&self) -> bool {
        let risk = self.command.as_ref().and_then(|own| risk::of_run(own.run, &own.invocation));
        risk == Some(Risk::Destroys)
    }

    /// Whether its program only prints or filters text, so that a redirection is the point of it.
    fn handles_text(&self) -> bool {
        let Some(NormalCommand { invocation, .. }) = &self.command else { return true };
        matches!(self.operands(), Some(Operands::Filler | Operands::Report | Operands::Urls))
            && invocation.subcommands.is_empty()
            || invocation.action().is_some_and(|action| action <= Action::Read)
            || !invocation.is_known() && invocation.name.contains(' ')
    }

    /// The touches that are the point of it. A log is not, nor is the file that a copy reads.
    pub(crate) fn aims(&self) -> Vec<&'a Touch> {
        let mut aims: Vec<_> = self.touched().filter(|touch| !self.is_incidental(touch)).collect();
        let gravest = aims.iter().map(|touch| touch.action).max().unwrap_or(Action::Inspect);
        aims.retain(|touch| touch.action == gravest || touch.action >= Action::Write);
        aims
    }

    fn is_incidental(&self, touch: &Touch) -> bool {
        match (touch.action, self.operands()) {
            (Action::Write, Some(Operands::Urls)) | (Action::Delete, Some(Operands::Move)) => true,
            (Action::Write, _) => touch.source == OperandSource::Redirect && !self.handles_text(),
            _ => false,
        }
    }

    fn weight(&self) -> Weight {
        let Some(command) = &self.command else { return Weight::Acts };
        let (row, gravest) = (command.invocation.row(), self.aims().first().map(|aim| aim.action));
        let first_words = &command.words()[..command.words().len().min(2)];
        match gravest {
            _ if self.is_outer && !gravest.is_some_and(Action::changes_files) => Weight::Filler,
            Some(Action::Delete | Action::Execute) => Weight::Grave,
            _ if row.prepares => Weight::Prepares,
            Some(Action::Write | Action::Create | Action::SetMode | Action::Fetch) => Weight::Acts,
            // `git rm --cached` leaves the file, and still changes the repository.
            Some(_) if row.operands == Operands::Each(Action::Delete) => Weight::Acts,
            Some(_) if self.handles_text() || row.operands == Operands::Find => Weight::Looks,
            None if self.handles_text() => Weight::Filler,
            None if self.is_piped() && row.operands == Operands::Each(Action::Write) => {
                Weight::Filler
            }
            _ if row.operands == Operands::Report || first_words.iter().copied().any(looks) => {
                Weight::Looks
            }
            _ if self.is_privileged() || self.destroys() || command.is_final() => Weight::Grave,
            _ => Weight::Acts,
        }
    }
}

fn looks(word: &str) -> bool {
    Verb::named(word).is_some_and(|verb| verb.sense == Sense::Looks)
}

/// Returns the weight of each part. A `tee` at the end of another program's output keeps a log.
pub(crate) fn weights(parts: &[Part]) -> Vec<Weight> {
    let mut weights = Vec::with_capacity(parts.len());
    let mut is_output = false;
    for part in parts {
        is_output &= part.is_piped();
        let is_log = is_output
            && (part.handles_text() || matches!(part.name(), "tee" | "tee-object" | "out-file"));
        is_output |= !part.handles_text();
        weights.push(if is_log { Weight::Filler } else { part.weight() });
    }
    weights
}
