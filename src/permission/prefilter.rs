//! Whether a rule can have any bearing on a call's verdict, told mostly from the call's text.
//! A "no" is certain; after a "yes", only `decide` can say.
//!
//! `Bash(git push *)` cannot bear on `make test`, which lacks the word `push`. It may bear on
//! `echo "git push"`, and on `c=git; $c pu"sh"`, since quotes and variables can hide a word.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::context::Context;
use super::rule::{List, Rule, Scope, split};
use super::touched::files;
use crate::call::Call;
use crate::settings::Policy;
use crate::shell::line::Line;
use crate::tool::{Dialect, Tool, ToolKind, current_name};
use crate::words::has_word;

/// Whether the rule bears on any call of the tool, whose name is `name`.
pub(crate) fn concerns_tool(rule: &Rule, tool: &Tool, name: &str) -> bool {
    match &rule.scope {
        _ if tool.is_shell() && rule.is_about_reading() => true,
        Scope::WholeTool => rule.covers_tool(name) || rule.stops_edits_too(name),
        Scope::Command(dialect, _) => tool.dialect() == Some(*dialect),
        Scope::Path(..) => tool.is_shell() || tool.takes_path(),
        _ => current_name(split(&rule.text).0) == current_name(name),
    }
}

/// The words that the commands of a Bash line can be made of.
pub(crate) struct LineWords<'a> {
    line: &'a str,
    unquoted: OnceCell<Cow<'a, str>>,
    may_hold_more: OnceCell<bool>,
}

impl<'a> LineWords<'a> {
    pub(crate) fn new(line: &'a str) -> LineWords<'a> {
        LineWords { line, unquoted: OnceCell::new(), may_hold_more: OnceCell::new() }
    }

    /// Only a rule on a command can be ruled out by the line alone.
    pub(crate) fn may_meet(&self, rule: &Rule) -> bool {
        let Scope::Command(Dialect::Bash, pattern) = &rule.scope else { return true };
        let unquoted = Some(self.unquoted()).filter(|text| text.len() < self.line.len());
        [self.line].into_iter().chain(unquoted).any(|text| {
            rule.may_match_in(text) && pattern.first_word().is_none_or(|word| has_word(text, word))
        }) || self.may_hold_more()
    }

    /// Only a variable that the line sets, `$HOME` or `$PWD` is ever filled in. An empty line was
    /// lost or cut off.
    fn may_hold_more(&self) -> bool {
        let line = self.line;
        *self.may_hold_more.get_or_init(|| {
            line.is_empty()
                || line.split('$').skip(1).any(|after| !after.starts_with(['(', '?']))
                    && ["=", "HOME", "PWD"].iter().any(|sign| line.contains(sign))
        })
    }

    fn unquoted(&self) -> &str {
        self.unquoted.get_or_init(|| {
            let line = self.line;
            if memchr::memchr3(b'\'', b'"', b'\\', line.as_bytes()).is_none() {
                return line.into();
            }
            let is_continued = line.contains("\\\n");
            let joined =
                if is_continued { line.replace("\\\n", "").into() } else { Cow::from(line) };
            let (mut unquoted, mut start) = (String::with_capacity(joined.len()), 0);
            for quote in memchr::memchr3_iter(b'\'', b'"', b'\\', joined.as_bytes()) {
                unquoted += &joined[start..quote];
                start = quote + 1;
            }
            (unquoted + &joined[start..]).into()
        })
    }
}

/// The words that a call's commands and paths can be made of.
pub(crate) struct CallWords<'a> {
    policy: &'a Policy,
    context: &'a Context,
    call: &'a Call,
    tool: &'static Tool,
    subject: LineWords<'a>,
    path_pieces: OnceCell<String>,
}

impl<'a> CallWords<'a> {
    pub(crate) fn new(policy: &'a Policy, context: &'a Context, call: &'a Call) -> CallWords<'a> {
        let tool = Tool::named(&call.tool);
        let subject = tool.subject_key.and_then(|key| call.text(key)).unwrap_or_default();
        let (subject, path_pieces) = (LineWords::new(subject), OnceCell::new());
        CallWords { policy, context, call, tool, subject, path_pieces }
    }

    pub(crate) fn may_meet(&self, rule: &Rule) -> bool {
        if !concerns_tool(rule, self.tool, &self.call.tool) {
            return false;
        }
        let is_by_text = match &rule.scope {
            Scope::Path(_, pattern) => {
                // Any such rule makes the client wary of a read after `cd` or under `xargs`, and
                // may open the folders above an excluded one to searches.
                let stops_reads = rule.is_about_reading() && rule.list != List::Allow;
                pattern.negated
                    || stops_reads && !self.policy.switches.excluded_paths.is_empty()
                    || self.may_hold_more()
                    || rule.may_match_in(self.path_pieces())
                    || stops_reads && self.tool.is_shell() && self.may_hide_a_read()
            }
            _ => self.subject.may_meet(rule),
        };
        is_by_text || rule.covers_call(self.call)
    }

    /// Whether the call may come to hold text that it does not show.
    fn may_hold_more(&self) -> bool {
        match self.tool.kind {
            ToolKind::Shell(Dialect::PowerShell) => true,
            ToolKind::Shell(Dialect::Bash) => self.subject.may_hold_more(),
            // The input was lost or cut off, for these tools cannot do without their subject.
            ToolKind::Read | ToolKind::Edit => self.subject.line.is_empty(),
            _ => false,
        }
    }

    fn may_hide_a_read(&self) -> bool {
        let text = self.subject.unquoted();
        has_word(text, "xargs")
            || (has_word(text, "cd") || has_word(text, "pushd"))
                && Line::of(self.call).is_some_and(|line| {
                    let mut others = line.commands.iter().filter(|next| !next.changes_directory());
                    others.any(|command| !files(command).is_empty())
                })
    }

    /// Every name in a path of the call is one of these, in lower case.
    fn path_pieces(&self) -> &str {
        self.path_pieces.get_or_init(|| {
            let Context { project, cwd, .. } = self.context;
            let mut pieces = vec![self.subject.line, self.subject.unquoted(), project, "private"];
            pieces.extend(self.call.text("pattern").into_iter().chain(cwd.as_deref()));
            pieces.extend(self.policy.folders.homes.iter().map(String::as_str));
            pieces.join("/").to_lowercase()
        })
    }
}
