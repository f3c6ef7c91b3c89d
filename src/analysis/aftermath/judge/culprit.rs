//! The one command of a line that a report blames. It needs only the record.

use std::cmp::Reverse;
use std::ops::Range;

use super::blame::{Blame, blame};
use super::message::RefusalText;
use super::parts::{Part, Weight, parts, weights};
use crate::call::Call;
use crate::denial::Denial;
use crate::effect::{Analysis, Via, command_name};
use crate::path::Place;
use crate::settings::Machine;

pub(crate) struct RefusedPart {
    /// The bytes of the line that lead to it.
    pub span: Range<usize>,
    /// The command's short name, such as `git push`.
    pub name: String,
}

/// Returns the command that was most likely refused: the rule's match, the part that the message
/// names, or else the first of the weightiest.
pub(crate) fn refused_part(denial: &Denial, call: &Call, machine: &Machine) -> Option<RefusedPart> {
    let line = call.text("command")?;
    let analysis = Analysis::of(call, &Place::new(denial.cwd.as_deref(), None));
    let parts = parts(&analysis);
    let ruled = machine.offending_part(denial, call).map(|span| span.start);
    let said = without_echo(denial.message.as_deref().unwrap_or_default(), line, &parts);
    let message = RefusalText::new(&said, Some(line));
    // Where only its company makes a `cd` suspect, the other command tells more.
    let is_scene_refused =
        message.mentions("sleep") || message.quotes("cd to ") || message.quotes("cd in '");
    let rank = |(part, weight): &(&Part, Weight)| {
        let is_ruled = ruled.is_some_and(|start| part.step.span.contains(&start));
        let blame = match blame(denial.blocker, &message, part, *weight) {
            Blame::Scene if !is_scene_refused => Blame::None,
            blame => blame,
        };
        // These may write a file, but say least of what a line is for.
        let is_telling = !matches!(part.name(), "cd" | "echo" | "printf");
        let is_telling = is_telling && *weight > Weight::Filler;
        Reverse((is_ruled, blame, is_telling, *weight, part.name() != "cd"))
    };
    let (part, _) = parts.iter().zip(weights(&parts)).min_by_key(rank)?;
    let span = part.step.span.clone();
    let text = line.get(span.clone())?;
    let is_inside_shell = part.step.via.contains(&Via::Shell);
    let name = match &part.command {
        Some(inner) if is_inside_shell => inner.invocation.short_name(),
        _ => command_name(&call.tool, text)?,
    };
    Some(RefusedPart { span, name })
}

/// A guard may repeat the line cut short or with its quotes escaped, which names no part of it.
fn without_echo(message: &str, line: &str, parts: &[Part]) -> String {
    let starts = || parts.iter().map(|part| part.step.span.start);
    let first = starts().min();
    let second = starts().filter(|&start| Some(start) > first).min();
    let Some(opening) = second.and_then(|at| line.get(..=at)) else { return message.to_owned() };
    let is_echo = |said: &str| said.contains(opening) && !said.contains(line);
    message.lines().filter(|said| !is_echo(said)).collect::<Vec<_>>().join("\n")
}
