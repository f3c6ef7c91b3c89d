//! How each part of a Bash line fares before deny rules, ask rules and the mode have their say.
//!
//! Under `Bash(just *)`, the line `CI=1 just test | tail > log` has three parts. The rule allows
//! the first once its safe variable is taken off, `tail` is read-only, and nothing allows the
//! write to `log`. Syntax that the client gives up on adds a part for the whole line.

use std::borrow::Cow;
use std::rc::Rc;

use super::allow::FoundRule;
use super::decision::{CommandNeed, Need, PartVerdict, Reason};
use super::opaque::{hides_its_files, hides_its_meaning, uses_unchecked_variable};
use super::programs::{
    Approval, KnownProgram, checked_operands, checked_words, innermost, is_harmless_wrapper,
    is_safe_assignment, layers, program, wrapped,
};
use super::read_only::{is_read_only, reads_unnamed_files};
use super::request::Request;
use super::rule::{Access, CommandPattern, List, Scope, collapse_blanks};
use super::sed;
use crate::path::Flavour;
use crate::settings::Mode;
use crate::shell::line::{Command, Line, Word};
use crate::tool::Dialect;

/// An allow rule is tried on no more layers of a command than these.
const MAX_LAYERS: usize = 16;

pub(super) fn parts<'p>(request: &Request<'p, '_>, line: &Rc<Line>) -> Vec<PartVerdict<'p>> {
    let bash = BashLine::new(request, line);
    let mut parts = bash.parts();
    let leaves_sandbox = bash.leaves_sandbox();
    let is_sandboxed = !leaves_sandbox && bash.sandbox_approves();
    for part in &mut parts {
        if leaves_sandbox
            && matches!(part.need, Need::Command(_))
            && part.reason > Reason::AllowRule
        {
            part.reason = Reason::SandboxOverride;
        }
        if is_sandboxed && part.reason > Reason::DangerousRemoval {
            (part.reason, part.rule) = (Reason::Sandbox, None);
        }
    }
    parts
}

/// Whether the client holds wildcards against the line as a whole. It does so once the line fails
/// one of its own checks. A command that merely lacks a rule is enough only beside a pipe.
pub(super) fn is_matched_whole(request: &Request) -> bool {
    let Some(line) = request.line() else { return false };
    let parts = BashLine::new(request, line).parts();
    let lacks_rule = parts.iter().any(|part| part.reason == Reason::NoAllowRule);
    let fails_check =
        parts.iter().filter(|part| !part.reason.allows()).any(|part| match part.need {
            Need::Command(_) => part.reason != Reason::NoAllowRule,
            Need::Path(..) => true,
            Need::Call => line.has_subshell || line.forks && !lacks_rule,
        });
    request.is_too_complex()
        || fails_check
        || lacks_rule && (line.has_pipe() || writes_unaccepted(request))
}

fn writes_unaccepted(request: &Request) -> bool {
    !request.accepts_edits() && request.named_paths().any(|path| path.access == Access::Edit)
}

struct BashLine<'r, 'p, 'c> {
    request: &'r Request<'p, 'c>,
    line: &'r Rc<Line>,
    /// A `cd` leads to another folder.
    moves: bool,
}

impl<'r, 'p, 'c> BashLine<'r, 'p, 'c> {
    fn new(request: &'r Request<'p, 'c>, line: &'r Rc<Line>) -> Self {
        BashLine { request, line, moves: request.changes_folder(line).next().is_some() }
    }

    fn parts(&self) -> Vec<PartVerdict<'p>> {
        let BashLine { request, line, .. } = *self;
        let source = match line.source.trim() {
            source if line.commands.len() > 1 => collapse_blanks(source),
            source => Cow::Borrowed(source),
        };
        let for_line = request.allowing_line(&source);
        let for_list = for_line.or_else(|| request.allowing_list(&source));
        let whole = PartVerdict::new(Need::Call, 0..line.source.len(), Reason::UnanalysableCommand);
        let mut parts = Vec::new();
        if request.is_too_complex() {
            parts.push(whole.unless_allowed(for_line));
        } else if line.forks || uses_unchecked_variable(line) {
            parts.push(whole);
        }

        let (unfollowed_cd, has_pipe) = (request.unfollowed_cd(line), line.has_pipe());
        for (index, command) in line.commands.iter().enumerate() {
            let layers: Vec<_> = layers(&command.words, inside_allowed).take(MAX_LAYERS).collect();
            let (reason, rule) = if self.removes_critical_path(command) {
                (Reason::DangerousRemoval, None)
            } else if request.is_too_complex() && for_line.is_some() {
                (Reason::AllowRule, for_line)
            } else if unfollowed_cd == Some(index) || hides_its_files(command) {
                (Reason::UnanalysableCommand, None)
            } else if hides_its_meaning(command) {
                (Reason::UnanalysableCommand, for_line)
            } else {
                let rule = layers.iter().find_map(|layer| self.allowing_layer(command, layer));
                (self.without_rule(index), if has_pipe { rule } else { rule.or(for_list) })
            };
            let skipped = command.words.len() - layers[layers.len() - 1].len();
            let need = Need::Command(CommandNeed { line: line.clone(), index, skipped });
            parts.push(PartVerdict::new(need, command.span.clone(), reason).unless_allowed(rule));
        }

        for touched in request.named_paths() {
            let part = request.path_part(touched);
            // A command's own rule covers what it writes inside the working directories.
            let is_covered = touched.access == Access::Edit
                && !touched.is_redirect
                && part.reason >= Reason::NoAllowRule
                && request.is_inside(&touched.path);
            if !is_covered {
                parts.push(part);
            }
        }
        parts
    }

    fn allowing_layer(&self, command: &Command, layer: &[Word]) -> Option<FoundRule<'p>> {
        let program = layer.first()?;
        let mut written = self.line.written(program.span.start..command.span.end);
        // Only the program's name loses its quotes.
        if !program.is_assignment() && written.is_char_boundary(program.span.len()) {
            written.replace_range(..program.span.len(), &program.text);
        }
        // No exact rule spells out the arguments that `xargs` adds.
        let wrappers = &command.words[..command.words.len() - layer.len()];
        let is_complete = wrappers.iter().all(|word| word.text != "xargs");
        self.request.allowing_command(&written).find(|(_, rule)| {
            is_complete || !matches!(rule.scope, Scope::Command(_, CommandPattern::Exact(_)))
        })
    }

    fn without_rule(&self, index: usize) -> Reason {
        let command = &self.line.commands[index];
        if command.words.iter().all(Word::is_assignment) && command.redirects.is_empty() {
            return Reason::ReadOnly;
        }
        let words = innermost(&command.words, inside_read_only);
        // A command with a substitution is read-only only if that is too.
        let earlier = self.line.commands[..index].iter().rev();
        let mut nested =
            earlier.take_while(|inner| inner.substituted && inner.span.start > command.span.start);
        if !words.is_empty()
            && self.only_reads(words)
            && nested.all(|inner| self.only_reads(&inner.words))
        {
            Reason::ReadOnly
        } else if self.request.accepts_edits() && is_accepted_edit(words) {
            Reason::Mode
        } else {
            Reason::NoAllowRule
        }
    }

    /// Files that the line does not name cannot be held against Read rules, so any such rule asks.
    fn only_reads(&self, words: &[Word]) -> bool {
        let policy = self.request.policy;
        let mut stops = policy.rules(List::Deny).chain(policy.rules(List::Ask));
        is_read_only(words)
            && !(reads_unnamed_files(words) && stops.any(|(_, rule)| rule.is_about_reading()))
    }

    fn removes_critical_path(&self, command: &Command) -> bool {
        match checked_words(command) {
            [shell, option, script, ..]
                if matches!(&*shell.text, "sh" | "bash" | "zsh") && option.text == "-c" =>
            {
                let inner = Line::parse(Dialect::Bash, &script.text);
                inner.commands.iter().any(|command| self.is_critical_removal(command))
            }
            _ => self.is_critical_removal(command),
        }
    }

    fn is_critical_removal(&self, command: &Command) -> bool {
        if !matches!(program(command), "rm" | "rmdir") {
            return false;
        }
        checked_operands(command).filter(|word| !word.text.is_empty()).any(|word| {
            let everything_in =
                word.text.strip_suffix('*').filter(|rest| rest.is_empty() || rest.ends_with('/'));
            let path = everything_in.unwrap_or(&word.text);
            if word.unknown {
                // If the variable is empty, what is left is the root.
                return path.starts_with('$') && path.find('/') == Some(path.len() - 1);
            }
            // After a `cd`, a relative path is another folder's.
            let is_elsewhere =
                command.after_cd.is_some() && !path.starts_with(['/', '~', '$']) && self.moves;
            let resolved = self.request.place.resolve(path);
            !is_elsewhere && resolved.is_some_and(|path| self.request.is_critical(&path))
        })
    }

    fn has_sandbox(&self) -> bool {
        let policy = self.request.policy;
        policy.switches.sandbox_enabled == Some(true) && policy.folders.flavour == Flavour::Posix
    }

    fn leaves_sandbox(&self) -> bool {
        let asked = self.request.call.input.get("dangerouslyDisableSandbox");
        self.has_sandbox()
            && !self.request.policy.switches.sandbox_is_strict
            && asked.is_some_and(|value| value == true)
    }

    fn sandbox_approves(&self) -> bool {
        let BashLine { request, line, .. } = *self;
        self.has_sandbox()
            && request.policy.switches.sandbox_auto_allows == Some(true)
            && request.tool.name == "Bash"
            && !matches!(request.mode, Mode::Plan | Mode::Auto)
            && !line.commands.iter().all(|command| self.is_excluded_from_sandbox(command))
            && !line.commands.iter().any(asks_even_in_sandbox)
    }

    fn is_excluded_from_sandbox(&self, command: &Command) -> bool {
        self.request.policy.switches.excludes_from_sandbox(&self.line.written(command.span.clone()))
    }
}

/// Takes off one safe variable, or one wrapper that an allow rule sees through.
fn inside_allowed(words: &[Word]) -> Option<&[Word]> {
    let [first, next, ..] = words else { return None };
    match &*first.text {
        _ if is_safe_assignment(first) => Some(&words[1..]),
        "timeout" | "nice" | "stdbuf" => wrapped(words),
        _ if next.text.starts_with('-') => None,
        // The files that `xargs` would add could not be checked.
        "xargs" if KnownProgram::named(&next.text).checks_paths() => None,
        name if name == "xargs" || is_harmless_wrapper(name) => wrapped(words),
        _ => None,
    }
}

/// Takes off one safe variable, or one wrapper under which a command stays read-only.
fn inside_read_only(words: &[Word]) -> Option<&[Word]> {
    match words.split_first()? {
        (first, rest) if is_safe_assignment(first) => Some(rest),
        (first, _) if matches!(&*first.text, "timeout" | "command") => wrapped(words),
        _ => None,
    }
}

fn is_accepted_edit(words: &[Word]) -> bool {
    words.split_first().is_some_and(|(program, arguments)| match &*program.text {
        "sed" => sed::only_substitutes(arguments, true),
        name => KnownProgram::named(name).approval == Approval::AcceptEdits,
    })
}

fn asks_even_in_sandbox(command: &Command) -> bool {
    let mut variables = command.words.iter().take_while(|word| word.is_assignment());
    !program(command).is_empty() && !variables.all(is_safe_assignment)
        || hides_its_meaning(command)
        || program(command) == "rm" && command.words.iter().any(|word| word.unknown)
}
