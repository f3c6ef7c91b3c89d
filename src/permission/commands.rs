//! How each part of a command line fares before deny rules, ask rules and the mode have their say.

use std::borrow::Cow;
use std::rc::Rc;

use super::decision::{CommandNeed, Need, PartVerdict, Reason};
use super::opaque::{hides_its_files, hides_its_meaning, uses_unchecked_variable};
use super::read_only::{is_read_only, reads_unnamed_files};
use super::request::Request;
use super::rule::{Access, CommandPattern, List, Rule, Scope, collapse_blanks};
use super::sed;
use super::tables::names::SAFE_VARIABLES;
use super::touched::{checked_words, program, without_options};
use crate::effect::client::{ClientView, is_harmless_wrapper, peel};
use crate::path::Flavour;
use crate::settings::{Layer, Mode};
use crate::shell::line::{Command, Line, Word};
use crate::tool::Dialect;

/// Wrappers nested deeper are not peeled.
const MAX_WRAPPERS: usize = 16;

pub(crate) fn parts<'p>(request: &Request<'p, '_>) -> Vec<PartVerdict<'p>> {
    let (Some(line), Some(dialect)) = (request.line(), request.tool.dialect()) else {
        return vec![PartVerdict::new(Need::Call, 0..0, Reason::NotOnDisk)];
    };
    let shell = Shell { request, line, dialect, moves: request.changes_folder().next().is_some() };
    let mut parts = shell.parts();
    let leaves_sandbox = shell.leaves_sandbox();
    let is_sandboxed = !leaves_sandbox && shell.sandbox_approves();
    let for_tool = request.allowing_call();
    for part in &mut parts {
        if leaves_sandbox && matches!(part.need, Need::Command(_)) && part.cause > Reason::AllowRule
        {
            part.cause = Reason::SandboxOverride;
        }
        if is_sandboxed && part.cause != Reason::DangerousRemoval {
            (part.cause, part.rule) = (Reason::Sandbox, None);
        }
    }
    let is_lifted = |part: &PartVerdict| part.cause > Reason::ProtectedPath && !part.cause.allows();
    let lift =
        |part: PartVerdict<'p>| if is_lifted(&part) { part.unless_allowed(for_tool) } else { part };
    parts.into_iter().map(lift).collect()
}

struct Shell<'r, 'p, 'c> {
    request: &'r Request<'p, 'c>,
    line: &'r Rc<Line>,
    dialect: Dialect,
    /// A `cd` leads to another folder.
    moves: bool,
}

impl<'p> Shell<'_, 'p, '_> {
    fn parts(&self) -> Vec<PartVerdict<'p>> {
        let Shell { request, line, .. } = *self;
        let for_line = self.allowing_line();
        let whole = |cause| PartVerdict::new(Need::Call, 0..line.source.len(), cause);
        let mut parts = Vec::new();
        if request.is_too_complex() {
            // The client reads PowerShell with a real parser, which may well understand more.
            let is_bash = self.dialect == Dialect::Bash;
            let cause = if is_bash { Reason::UnanalysableCommand } else { Reason::NotOnDisk };
            parts.push(whole(cause).unless_allowed(for_line));
        } else if line.forks || uses_unchecked_variable(line) {
            parts.push(whole(Reason::UnanalysableCommand));
        }

        let unfollowed_cd = request.unfollowed_cd(line);
        let has_pipe = line.commands.iter().any(|command| command.piped);
        for (index, command) in line.commands.iter().enumerate() {
            let starts = self.starts(command);
            let skipped = starts.last().copied().unwrap_or_default();
            let need = CommandNeed { line: line.clone(), index, skipped };
            let rule = self.allowing_command(command, &starts);
            let (cause, rule) = if self.removes_critical_path(command) {
                (Reason::DangerousRemoval, None)
            } else if request.is_too_complex() && for_line.is_some() {
                (Reason::AllowRule, for_line)
            } else if unfollowed_cd == Some(index) || hides_its_files(command) {
                (Reason::UnanalysableCommand, None)
            } else if hides_its_meaning(command) {
                (Reason::UnanalysableCommand, for_line)
            } else {
                (self.without_rule(index), if has_pipe { rule } else { rule.or(for_line) })
            };
            let part = PartVerdict::new(Need::Command(need), command.span.clone(), cause);
            parts.push(part.unless_allowed(rule));
        }

        for touched in request.touched().iter().filter(|touched| !touched.is_alternative) {
            let part = request.path_part(touched);
            // A command's own rule covers what it writes inside the working directories.
            let is_covered = touched.access == Access::Edit
                && !touched.is_redirect
                && part.cause >= Reason::NoAllowRule
                && request.is_inside(&touched.path);
            if !is_covered {
                parts.push(part);
            }
        }
        parts
    }

    /// Returns where the command starts as each safe variable and harmless wrapper is taken off.
    fn starts(&self, command: &Command) -> Vec<usize> {
        let (mut starts, mut words) = (vec![0], &command.words[..]);
        while let [first, next, ..] = words
            && starts.len() <= MAX_WRAPPERS
        {
            let inner = match &*first.text {
                _ if is_safe_assignment(first) => Some(&words[1..]),
                "timeout" | "nice" | "stdbuf" => peel(words),
                _ if next.text.starts_with('-') => None,
                // The files that `xargs` would add could not be checked.
                "xargs" if ClientView::of(&next.text).checks_paths() => None,
                name if name == "xargs" || is_harmless_wrapper(name) => peel(words),
                _ => None,
            };
            let Some(inner) = inner else { break };
            words = inner;
            starts.push(command.words.len() - words.len());
        }
        starts
    }

    fn patterns(
        &self,
    ) -> impl Iterator<Item = (&'p Layer, &'p Rule, &'p CommandPattern)> + use<'p> {
        let wanted = self.dialect;
        self.request.allow_rules().filter_map(move |(layer, rule)| match &rule.scope {
            Scope::Command(dialect, pattern) if *dialect == wanted => Some((layer, rule, pattern)),
            _ => None,
        })
    }

    /// Returns the allow rule that spells out the whole line.
    fn allowing_line(&self) -> Option<(&'p Layer, &'p Rule)> {
        let source = match self.line.source.trim() {
            source if self.line.commands.len() > 1 => collapse_blanks(source),
            source => Cow::Borrowed(source),
        };
        let mut patterns = self.patterns();
        let found =
            patterns.find(|(.., it)| matches!(it, CommandPattern::Exact(it) if *it == source));
        found.map(|(layer, rule, _)| (layer, rule))
    }

    fn allowing_command(
        &self,
        command: &Command,
        starts: &[usize],
    ) -> Option<(&'p Layer, &'p Rule)> {
        starts.iter().find_map(|&start| {
            let program = command.words.get(start)?;
            let is_complete = command.words[..start].iter().all(|word| word.text != "xargs");
            let mut written = self.line.written(program.span.start..command.span.end);
            // Only the program's name loses its quotes, or in PowerShell its alias.
            if !program.is_assignment() && written.is_char_boundary(program.span.len()) {
                written.replace_range(..program.span.len(), &program.text);
            }
            if self.dialect == Dialect::PowerShell {
                written = written.to_lowercase();
            }
            let joined = written.replace(" \\\n", " ");
            let collapsed = collapse_blanks(&joined);
            let (layer, rule, _) = self.patterns().find(|(.., pattern)| {
                (is_complete || !matches!(pattern, CommandPattern::Exact(_)))
                    && pattern.matches(&written, &collapsed)
            })?;
            Some((layer, rule))
        })
    }

    fn without_rule(&self, index: usize) -> Reason {
        let command = &self.line.commands[index];
        let mut words = &command.words[..];
        if words.iter().all(Word::is_assignment) && command.redirects.is_empty() {
            return Reason::ReadOnly;
        }
        while let Some(first) = words.first() {
            words = match &*first.text {
                _ if is_safe_assignment(first) => &words[1..],
                "timeout" | "command" if let Some(inner) = peel(words) => inner,
                _ => break,
            };
        }
        let is_accepted_edit = || match words.split_first() {
            Some((sed, arguments)) if sed.text == "sed" => sed::only_substitutes(arguments, true),
            Some((program, _)) => ClientView::of(&program.text) == ClientView::AcceptedWriter,
            None => false,
        };
        // A command with a substitution is read-only only if that is too.
        let earlier = self.line.commands[..index].iter().rev();
        let mut nested =
            earlier.take_while(|it| it.substituted && it.span.start > command.span.start);
        if !words.is_empty()
            && self.only_reads(words)
            && nested.all(|it| self.only_reads(&it.words))
        {
            Reason::ReadOnly
        } else if self.request.accepts_edits() && is_accepted_edit() {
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
        if !matches!(program(command), "rm" | "rmdir" | "remove-item") {
            return false;
        }
        without_options(&checked_words(command)[1..], |_| false).iter().any(|word| {
            let everything_in =
                word.text.strip_suffix('*').filter(|it| it.is_empty() || it.ends_with('/'));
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
        let Shell { request, line, .. } = *self;
        let switches = &request.policy.switches;
        let is_excluded = |command: &Command| {
            let text = line.written(command.span.clone());
            let mut patterns = switches.sandbox_excluded.iter();
            patterns.any(|it| CommandPattern::new(Dialect::Bash, it).matches(&text, &text))
        };
        let is_doubtful = |command: &Command| {
            let mut variables = command.words.iter().take_while(|word| word.is_assignment());
            !program(command).is_empty() && !variables.all(is_safe_assignment)
                || hides_its_meaning(command)
                || program(command) == "rm" && command.words.iter().any(|word| word.unknown)
        };
        self.has_sandbox()
            && switches.sandbox_auto_allows == Some(true)
            && request.tool.name == "Bash"
            && !matches!(request.mode, Mode::Plan | Mode::Auto)
            && !line.commands.iter().all(is_excluded)
            && !line.commands.iter().any(is_doubtful)
    }
}

pub(super) fn is_safe_assignment(word: &Word) -> bool {
    word.text.split_once('=').is_some_and(|(name, value)| {
        SAFE_VARIABLES.contains(&name) && !word.unknown && !value.contains(char::is_whitespace)
    })
}
