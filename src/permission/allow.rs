//! Which allow rule, if any, covers a call, a command or a path.

use super::request::Request;
use super::rule::{
    Access, CommandPattern, List, Rule, Scope, Search, collapse_blanks, split, words_of_call,
};
use super::tables::names::RUNS_ANYTHING;
use super::touched::{Touched, other_name_on_macos};
use crate::settings::Layer;
use crate::tool::{Dialect, Tool};

pub(super) type FoundRule<'p> = (&'p Layer, &'p Rule);

impl<'p> Request<'p, '_> {
    /// Returns the allow rules that count in this mode, and may match the text.
    pub(super) fn allow_rules(
        &self,
        text: impl FnOnce() -> String,
    ) -> impl Iterator<Item = FoundRule<'p>> {
        let rules = self.policy.search(self.policy.places(List::Allow), Search::Matches, text);
        rules.filter(|(_, rule)| !self.suspends(rule))
    }

    /// Whether the mode sets an allow rule aside, so that the classifier sees its calls.
    pub(super) fn suspends(&self, rule: &Rule) -> bool {
        self.has_classifier()
            && (auto_mode_suspends(rule)
                || self.policy.switches.classifies_all_shell
                    && matches!(rule.scope, Scope::Command(..)))
    }

    /// Returns the rule that covers the call whatever its commands and paths are.
    pub(super) fn allowing_call(&self) -> Option<FoundRule<'p>> {
        self.allow_rules(|| words_of_call(self.call)).find(|(_, rule)| rule.covers_call(self.call))
    }

    /// Returns the rule that spells out a whole line.
    pub(super) fn allowing_line(&self, source: &str) -> Option<FoundRule<'p>> {
        self.allow_rules(|| source.to_owned()).find(|(_, rule)| {
            let pattern = self.command_pattern(rule);
            matches!(pattern, Some(CommandPattern::Exact(text)) if text == source)
        })
    }

    /// Returns the rule whose prefix is a whole list, as that of `Bash(a && b:*)` is.
    pub(super) fn allowing_list(&self, source: &str) -> Option<FoundRule<'p>> {
        self.allow_rules(|| source.to_owned()).find(|(_, rule)| {
            let pattern = self.command_pattern(rule);
            matches!(pattern, Some(CommandPattern::Prefix(text)) if text == source)
        })
    }

    /// Returns each rule that matches one command.
    pub(super) fn allowing_command(&self, text: &str) -> impl Iterator<Item = FoundRule<'p>> {
        let continuation = match self.tool.dialect() {
            Some(Dialect::PowerShell) => " `\n",
            _ => " \\\n",
        };
        let collapsed = collapse_blanks(&text.replace(continuation, " ")).into_owned();
        self.allow_rules(|| text.to_owned()).filter(move |(_, rule)| {
            self.command_pattern(rule).is_some_and(|pattern| pattern.matches(text, &collapsed))
        })
    }

    /// An Edit rule also lets a file tool read, but not a command.
    pub(super) fn allowing_path(&self, touched: &Touched) -> Option<FoundRule<'p>> {
        let is_mac = self.place.home.starts_with("/Users/");
        let other_name = other_name_on_macos(&touched.folded, &self.place).filter(|_| is_mac);
        let names = other_name.iter().chain([&touched.folded]);
        self.allow_rules(|| names.clone().cloned().collect()).find(|(layer, rule)| {
            let Scope::Path(access, pattern) = &rule.scope else { return false };
            (*access == touched.access || *access == Access::Edit && !self.tool.is_shell())
                && !pattern.negated
                && names
                    .clone()
                    .any(|name| self.path_matches(pattern, Some(layer), name, |_, _| false))
        })
    }
}

/// Whether auto mode sets an allow rule aside. The client goes by a list of interpreters, and takes
/// a rule that names one alone or with options: `python3 -m *`, but not `python3 tool.py *`.
pub(crate) fn auto_mode_suspends(rule: &Rule) -> bool {
    let (tool, specifier) = split(&rule.text);
    let (is_exact, specifier) = match &rule.scope {
        Scope::WholeTool => return Tool::named(tool).is_shell(),
        Scope::Command(_, pattern) => {
            (matches!(pattern, CommandPattern::Exact(_)), specifier.unwrap_or_default())
        }
        _ => return false,
    };
    let start = specifier.split('*').next().unwrap_or_default().trim_end_matches([':', ' ']);
    let program = match start.split_once(" -") {
        Some((program, _)) if !is_exact => program,
        _ => start,
    };
    let unversioned = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    start.is_empty() || RUNS_ANYTHING.iter().any(|name| name.eq_ignore_ascii_case(unversioned))
}
