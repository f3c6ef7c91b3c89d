//! A call's steps, gathered into parts: one for each program that it runs in the end.

use crate::effect::risk::{self, Risk};
use crate::effect::{Action, Analysis, Normal, OperandSource, Operands, Step, Touch, Via};

/// A command with one of these words sends something out, which guards care about most.
#[rustfmt::skip]
const SENDING_WORDS: &[&str] = &["push", "publish", "deploy", "release", "merge", "upload", "send",
    "migrate"];
/// A command with one of these words only asks a service for something.
const ASKING_WORDS: &[&str] = &["get", "list", "ls", "show", "view", "describe", "status", "logs"];
/// Further parts of one call are not judged.
const MAX_PARTS: usize = 128;

/// How likely a part is to be the one that was refused, the least first.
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

/// A program with what it touches, or the touch of a tool that runs no program.
pub(crate) struct Part<'a> {
    pub step: &'a Step,
    pub command: Option<Normal<'a>>,
    /// The steps of the wrappers and launchers around it.
    pub wrappers: Vec<&'a Step>,
    /// Each touch, with its route. The touches of inline code are among them.
    pub touches: Vec<(&'a Touch, &'a [Via])>,
    /// It only starts the shell or script of later parts.
    pub is_outer: bool,
}

pub(crate) fn parts(analysis: &Analysis) -> Vec<Part<'_>> {
    let mut parts: Vec<Part> = Vec::new();
    let mut wrappers = Vec::new();
    for step in &analysis.steps {
        if step.run().is_some_and(|run| run.is_wrapper) {
            wrappers.push(step);
            continue;
        }
        let last = parts.last_mut().filter(|part| part.step.span == step.span);
        match (step.touch(), last) {
            (Some(touch), Some(part)) => part.touches.push((touch, &step.via)),
            (touch, last) => {
                let opens = |via: &Via| matches!(via, Via::Shell | Via::Eval | Via::Script);
                if let Some(last) = last {
                    last.is_outer |= step.via.iter().skip(last.step.via.len()).any(opens);
                }
                if parts.len() == MAX_PARTS {
                    break;
                }
                parts.push(Part {
                    step,
                    command: step.normal(),
                    wrappers: std::mem::take(&mut wrappers),
                    touches: Vec::from_iter(touch.map(|touch| (touch, &step.via[..]))),
                    is_outer: false,
                });
            }
        }
    }
    parts
}

impl<'a> Part<'a> {
    pub(crate) fn operands(&self) -> Option<Operands> {
        self.command.as_ref().map(|command| command.invocation.row().operands)
    }

    pub(crate) fn name(&self) -> &'a str {
        self.command.as_ref().map_or("", |command| command.invocation.name)
    }

    pub(crate) fn is_piped(&self) -> bool {
        self.step.run().is_some_and(|run| run.is_piped())
    }

    pub(crate) fn is_privileged(&self) -> bool {
        self.step.via.contains(&Via::Wrapper("sudo"))
    }

    /// Whether its program only prints or filters text, so that a redirection is the point of it.
    pub(crate) fn handles_text(&self) -> bool {
        let Some(command) = &self.command else { return true };
        matches!(self.operands(), Some(Operands::Filler | Operands::Report | Operands::Urls))
            && command.invocation.subcommands.is_empty()
            || command.invocation.action().is_some_and(|action| action <= Action::Read)
            || !command.invocation.is_known() && command.invocation.name.contains(' ')
    }

    /// The touches that are the point of it. A log is not, nor is the file that a copy reads.
    pub(crate) fn aims(&self) -> Vec<&'a Touch> {
        let is_fetch = self.operands() == Some(Operands::Urls);
        let is_move = self.operands() == Some(Operands::Move);
        let is_log = |touch: &Touch| {
            touch.action == Action::Write
                && (is_fetch || touch.source == OperandSource::Redirect && !self.handles_text())
        };
        let touches = self.touches.iter().map(|&(touch, _)| touch);
        let mut aims: Vec<_> =
            touches.filter(|it| !(is_log(it) || is_move && it.action == Action::Delete)).collect();
        let gravest = aims.iter().map(|touch| touch.action).max().unwrap_or(Action::Inspect);
        aims.retain(|touch| touch.action == gravest || touch.action >= Action::Write);
        aims
    }

    pub(crate) fn weight(&self) -> Weight {
        let gravest = self.aims().first().map(|touch| touch.action);
        let Some(command) = &self.command else { return Weight::Acts };
        let row = command.invocation.row();
        let has_word = |text: &&str| text.split([':', '-']).any(|it| SENDING_WORDS.contains(&it));
        match gravest {
            _ if self.is_outer && gravest.is_none_or(|it| !it.changes_files()) => Weight::Filler,
            Some(Action::Delete) => Weight::Grave,
            _ if row.prepares => Weight::Prepares,
            Some(Action::Write | Action::Create | Action::SetMode | Action::Fetch) => Weight::Acts,
            Some(_) if self.handles_text() || row.operands == Operands::Find => Weight::Looks,
            None if self.handles_text() => Weight::Filler,
            None if self.is_piped() && row.operands == Operands::Each(Action::Write) => {
                Weight::Filler
            }
            _ if row.operands == Operands::Report
                || command.words().iter().take(2).any(|word| ASKING_WORDS.contains(word)) =>
            {
                Weight::Looks
            }
            _ if self.is_privileged()
                || risk::of_run(command.run, &command.invocation) == Some(Risk::Destroys)
                || command.words().iter().take(2).any(has_word) =>
            {
                Weight::Grave
            }
            _ => Weight::Acts,
        }
    }
}

/// Returns the weight of each part. A `tee` at the end of another program's output keeps a log.
pub(crate) fn weights(parts: &[Part]) -> Vec<Weight> {
    let mut is_output = false;
    let weigh = |part: &Part| {
        is_output &= part.is_piped();
        let is_log = is_output
            && (part.handles_text() || matches!(part.name(), "tee" | "tee-object" | "out-file"));
        is_output |= !part.handles_text();
        if is_log { Weight::Filler } else { part.weight() }
    };
    parts.iter().map(weigh).collect()
}
