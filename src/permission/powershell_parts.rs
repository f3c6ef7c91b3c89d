//! How each part of a PowerShell line fares before deny rules, ask rules and the mode.
//!
//! The client approves only statements and pipelines of commands with literal arguments. Under
//! `PowerShell(zig *)`, `zig build; zig test | select -Last 3` runs, while `zig build && zig test`,
//! `zig build $goal` and `zig build > log` ask. A command's rule does not cover its paths.

use std::rc::Rc;

use super::allow::FoundRule;
use super::cmdlets::{self, Cmdlet};
use super::decision::{CommandNeed, Need, PartVerdict, Reason};
use super::read_only::has_usage;
use super::request::Request;
use super::rule::collapse_blanks;
use crate::shell::line::{Command, Line};
use crate::shell::powershell::{is_expanded, with_canonical_program};

pub(super) fn parts<'p>(request: &Request<'p, '_>, line: &Rc<Line>) -> Vec<PartVerdict<'p>> {
    let source = with_canonical_program(&collapse_blanks(line.source.trim()));
    let for_line = request.allowing_line(&source).filter(|_| !line.irregular);
    let mut parts = Vec::new();
    if line.irregular || has_variable(line) {
        let reason = Reason::UnanalysableCommand;
        let whole = PartVerdict::new(Need::Call, 0..line.source.len(), reason);
        parts.push(whole.unless_allowed(for_line));
    }
    for (index, command) in line.commands.iter().enumerate() {
        let cmdlet = Cmdlet::of(&command.words);
        let removed = removed_paths(request, line, command);
        let (reason, rule) = if removed.iter().any(|path| request.is_vital(path)) {
            (Reason::DangerousRemoval, None)
        } else if is_unclear(line, command) || removed.iter().any(|path| request.is_critical(path))
        {
            (Reason::UnanalysableCommand, None)
        } else if cmdlet.takes_paths() && !cmdlets::has_known_parameters(&command.words) {
            (Reason::NotOnDisk, None)
        } else {
            (without_rule(request, line, command), allowing(request, line, command).or(for_line))
        };
        let need = Need::Command(CommandNeed { line: line.clone(), index, skipped: 0 });
        parts.push(PartVerdict::new(need, command.span.clone(), reason).unless_allowed(rule));
    }
    parts.extend(request.named_paths().map(|touched| request.path_part(touched)));
    parts
}

/// Even `$HOME` and `$true` count.
fn has_variable(line: &Line) -> bool {
    let mut words = line.commands.iter().flat_map(|command| &command.words);
    line.unanalysable || words.any(|word| is_expanded(line.slice(word.span.clone())))
}

/// Whether the client cannot tell what the command runs, or which files it takes.
fn is_unclear(line: &Line, command: &Command) -> bool {
    let cmdlet = Cmdlet::of(&command.words);
    cmdlet == Cmdlet::Evaluates
        || command.redirects.iter().any(|redirect| redirect.writes)
        || command.changes_directory() && line.commands.len() > 1
        || cmdlet.takes_paths() && command.piped
        || cmdlets::paths(line, &command.words).iter().any(|(_, path)| is_no_single_file(path))
}

/// Whether it is a wildcard, a list, or on a drive such as `env:`.
fn is_no_single_file(path: &str) -> bool {
    path.contains(['*', '?', '[', ',']) || path.find(':').is_some_and(|colon| colon > 1)
}

fn removed_paths(request: &Request, line: &Line, command: &Command) -> Vec<String> {
    if command.words.first().is_none_or(|program| program.text != "remove-item") {
        return Vec::new();
    }
    let paths = cmdlets::paths(line, &command.words).into_iter().filter(|(word, _)| !word.unknown);
    paths.filter_map(|(_, path)| request.place.resolve(path)).collect()
}

/// Returns the program's name in lower case, if it is written with `.exe`.
fn executable(line: &Line, command: &Command) -> Option<String> {
    let name = line.slice(command.words.first()?.span.clone()).to_lowercase();
    name.ends_with(".exe").then_some(name)
}

/// A rule for `zig.exe` covers `zig`, but not the other way round.
fn allowing<'p>(
    request: &Request<'p, '_>,
    line: &Line,
    command: &Command,
) -> Option<FoundRule<'p>> {
    let text = with_canonical_program(&collapse_blanks(&line.written(command.span.clone())));
    let executable = executable(line, command);
    request.allowing_command(&text).find(|(_, rule)| {
        executable.as_ref().is_none_or(|name| rule.text.to_lowercase().contains(name))
    })
}

fn without_rule(request: &Request, line: &Line, command: &Command) -> Reason {
    let Some((program, arguments)) = command.words.split_first() else { return Reason::ReadOnly };
    let arguments = match arguments {
        [first, rest @ ..] if first.text == "--no-pager" => rest,
        all => all,
    };
    match (Cmdlet::of(&command.words), &*program.text) {
        (Cmdlet::Edits, _) if request.accepts_edits() => Reason::Mode,
        (Cmdlet::ReadOnly, _) if !cmdlets::has_known_parameters(&command.words) => {
            Reason::NotOnDisk
        }
        (Cmdlet::ReadOnly | Cmdlet::Reads, _) => Reason::ReadOnly,
        (Cmdlet::Unrecorded, _) => Reason::NotOnDisk,
        // Only on Windows is `sort` an alias, and `git.exe` the name of a program.
        (_, "sort") => Reason::NotOnDisk,
        (_, name @ ("git" | "docker")) if has_usage(name, arguments) => {
            if executable(line, command).is_some() { Reason::NotOnDisk } else { Reason::ReadOnly }
        }
        _ => Reason::NoAllowRule,
    }
}
