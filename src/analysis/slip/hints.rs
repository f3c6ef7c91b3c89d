//! A quick look at a call's text, which rules out most rules before the call is analysed.
//!
//! `bears_on` asks it of one rule. Many rules are first looked up by their words, so each way in
//! which a call can bear on a rule has a word in both `words_of` and `RanCall::words`.

use std::sync::LazyLock;

use regex::Regex;

use super::{DELETING, RanCall, regex};
use crate::analysis::goal::{HeldRule, Named};
use crate::effect::{Action, Step};
use crate::settings::rule::{List, Rule, Scope, Search, longest_piece, split};
use crate::settings::{Layer, RulePlace};
use crate::tool::{Tool, ToolKind};

/// A command that takes a file without naming it holds one of these.
static SWEEPING: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(cp|tar|zip|rsync|rm|mv|pkg|-exec) |-recurse|[*?]"));
/// A command that is encoded holds one of these, and may do anything.
const ENCODING: [&str; 2] = ["base64", " -enc"];
/// A cmdlet has aliases, which are no hints, so it may be in any line for one of these.
const POWERSHELLS: [&str; 2] = ["pwsh", "powershell"];

// These words stand for what a call is or does, whatever its text.
const IS_ENCODED: &str = "<encoded>";
const IS_MCP: &str = "<mcp>";
const DELETES: &str = "<deletes>";
const SWEEPS: &str = "<sweeps>";

fn words_of(rule: &Rule) -> Vec<String> {
    if rule.list != List::Deny {
        return Vec::new();
    }
    let (tool, named) = (Tool::named(split(&rule.text).0), Named::of(rule));
    let mut words = vec![IS_ENCODED];
    match (&rule.scope, tool.kind) {
        (Scope::Command(..), _) | (Scope::WholeTool, ToolKind::Mcp) => {
            words.extend(named.hints.iter().map(String::as_str).chain([IS_MCP]));
            words.extend(POWERSHELLS.into_iter().filter(|_| tool.name == "PowerShell"));
            words.extend((named.purpose == Some(Action::Delete)).then_some(DELETES));
        }
        (Scope::WholeTool, _) => words.push(""),
        (Scope::Path(_, pattern), _) => words.extend([&pattern.required_literal, SWEEPS]),
        (Scope::Domain(pattern), _) => words.push(longest_piece(pattern)),
        _ => {}
    }
    words.into_iter().map(str::to_owned).collect()
}

impl<'a> RanCall<'a> {
    /// Returns those of these deny rules that the call may have slipped past.
    pub(super) fn candidates(
        &self,
        among: &[RulePlace],
    ) -> impl Iterator<Item = (&'a Layer, &'a Rule)> {
        self.policy.search(among, Search::Slips(words_of), || self.words())
    }

    fn words(&self) -> String {
        let (text, tool) = (self.folded(), self.call.tool.to_lowercase());
        let mut words = vec![text, &tool, self.output.as_kept()];
        words.extend(self.is_encoded().then_some(IS_ENCODED));
        words.extend((Tool::named(&self.call.tool).kind == ToolKind::Mcp).then_some(IS_MCP));
        words.extend(DELETING.is_match(text).then_some(DELETES));
        let mut words = words.join("\n");
        // Most lines that look as if they might sweep take only the files that they name.
        let steps = if self.may_sweep() { &self.analysis().steps[..] } else { &[] };
        for target in steps.iter().filter_map(Step::touch).map(|touch| &touch.target) {
            words += &target.path.to_lowercase();
            words.extend((target.is_tree || target.is_glob).then_some(SWEEPS));
        }
        words
    }

    fn is_encoded(&self) -> bool {
        let text = self.folded();
        *self.known.is_encoded.get_or_init(|| ENCODING.iter().any(|word| text.contains(word)))
    }

    fn may_sweep(&self) -> bool {
        *self.known.may_sweep.get_or_init(|| SWEEPING.is_match(self.folded()))
    }

    /// The client holds its own file tools to the rules.
    pub(super) fn has_other_routes(&self) -> bool {
        matches!(Tool::named(&self.call.tool).kind, ToolKind::Shell(_) | ToolKind::Mcp)
    }

    pub(super) fn bears_on(&self, held: HeldRule) -> bool {
        let (tool, rule, text) = (Tool::named(&self.call.tool), held.rule, self.folded());
        match (&rule.scope, held.tool().kind) {
            (Scope::WholeTool, ToolKind::Shell(_) | ToolKind::Read | ToolKind::Edit) => {
                tool.is_shell()
            }
            (Scope::WholeTool, ToolKind::Fetch) => tool.is_shell() && text.contains("http"),
            _ if self.is_encoded() => true,
            (Scope::Command(..), _) | (Scope::WholeTool, ToolKind::Mcp) => {
                let named = held.named();
                let may_use_alias = held.tool().name == "PowerShell"
                    && (tool.name == "PowerShell"
                        || POWERSHELLS.iter().any(|shell| text.contains(shell)));
                !tool.is_shell()
                    || may_use_alias
                    || named.hints.iter().any(|hint| text.contains(hint))
                    || named.purpose == Some(Action::Delete) && DELETING.is_match(text)
            }
            (Scope::Path(_, pattern), _) if !pattern.negated => {
                self.may_sweep()
                    || text.contains(&pattern.required_literal)
                    || rule.may_match_in(self.output.as_kept())
            }
            (Scope::Domain(pattern), _) => pattern.split('*').all(|piece| text.contains(piece)),
            _ => false,
        }
    }
}
