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

/// The words that a call's commands and paths can be made of.
pub(crate) struct CallWords<'a> {
    policy: &'a Policy,
    context: &'a Context,
    call: &'a Call,
    tool: &'static Tool,
    unquoted: OnceCell<Cow<'a, str>>,
    path_pieces: OnceCell<String>,
}

impl<'a> CallWords<'a> {
    pub(crate) fn new(policy: &'a Policy, context: &'a Context, call: &'a Call) -> CallWords<'a> {
        let (unquoted, path_pieces) = Default::default();
        CallWords { policy, context, call, tool: Tool::named(&call.tool), unquoted, path_pieces }
    }

    pub(crate) fn may_meet(&self, rule: &Rule) -> bool {
        if !concerns_tool(rule, self.tool, &self.call.tool) {
            return false;
        }
        let is_by_text = match &rule.scope {
            Scope::Command(Dialect::Bash, pattern) => {
                [self.subject(), self.unquoted()].iter().any(|text| {
                    rule.may_match_in(text)
                        && pattern.first_word().is_none_or(|word| has_word(text, word))
                })
            }
            Scope::Path(_, pattern) => {
                // Any such rule makes the client wary of a read after `cd` or under `xargs`, and
                // may open the folders above an excluded one to searches.
                let stops_reads = rule.is_about_reading() && rule.list != List::Allow;
                pattern.negated
                    || stops_reads && !self.policy.switches.excluded_paths.is_empty()
                    || stops_reads && self.tool.is_shell() && self.may_hide_a_read()
                    || rule.may_match_in(self.path_pieces())
            }
            _ => true,
        };
        is_by_text || rule.covers_call(self.call) || self.may_hold_more()
    }

    fn subject(&self) -> &'a str {
        self.tool.subject_key.and_then(|key| self.call.text(key)).unwrap_or_default()
    }

    /// Whether the call may come to hold text that it does not show.
    fn may_hold_more(&self) -> bool {
        let subject = self.subject();
        match self.tool.kind {
            ToolKind::Shell(Dialect::PowerShell) => true,
            // The input was lost or cut off, for these tools cannot do without their subject.
            ToolKind::Shell(_) | ToolKind::Read | ToolKind::Edit if subject.is_empty() => true,
            // Only a variable that the line sets, `$HOME` or `$PWD` is ever filled in.
            ToolKind::Shell(Dialect::Bash) => {
                subject.split('$').skip(1).any(|after| !after.starts_with(['(', '?']))
                    && ["=", "HOME", "PWD"].iter().any(|sign| subject.contains(sign))
            }
            _ => false,
        }
    }

    fn may_hide_a_read(&self) -> bool {
        let text = self.unquoted();
        has_word(text, "xargs")
            || (has_word(text, "cd") || has_word(text, "pushd"))
                && Line::of(self.call).is_some_and(|line| {
                    let mut others = line.commands.iter().filter(|next| !next.changes_directory());
                    others.any(|command| !files(command).is_empty())
                })
    }

    fn unquoted(&self) -> &str {
        self.unquoted.get_or_init(|| {
            let subject = self.subject();
            if memchr::memchr3(b'\'', b'"', b'\\', subject.as_bytes()).is_none() {
                return subject.into();
            }
            let is_continued = subject.contains("\\\n");
            let joined = if is_continued { subject.replace("\\\n", "") } else { subject.into() };
            let mut bytes = joined.into_bytes();
            bytes.retain(|byte| !matches!(byte, b'\'' | b'"' | b'\\'));
            String::from_utf8(bytes).unwrap_or_default().into()
        })
    }

    /// Every name in a path of the call is one of these, in lower case.
    fn path_pieces(&self) -> &str {
        self.path_pieces.get_or_init(|| {
            let Context { project, cwd, .. } = self.context;
            let mut pieces = vec![self.subject(), self.unquoted(), project, "private"];
            pieces.extend(self.call.text("pattern").into_iter().chain(cwd.as_deref()));
            pieces.extend(self.policy.folders.homes.iter().map(String::as_str));
            pieces.join("/").to_lowercase()
        })
    }
}
