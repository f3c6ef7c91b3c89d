//! Whether one rule names every call that another names, told from the two rules alone.

use super::rule::{Anchor, PathPattern, Rule, Scope, levels, split};
use crate::call::Call;
use crate::path::Flavour;

/// It stands for any text in a sample call: no pattern matches it but by a star.
const ANYTHING: &str = "\u{e000}\u{e000}";

/// A rule with the folders at which its paths start. They are normalised.
pub(crate) struct PlacedRule<'a> {
    pub rule: Rule,
    pub home: &'a str,
    pub project: &'a str,
    /// Where `/p` starts.
    pub settings: &'a str,
}

impl PlacedRule<'_> {
    pub(crate) fn covers(&self, narrow: &PlacedRule) -> bool {
        let (tool, _) = split(&narrow.rule.text);
        let subject = match (&self.rule.scope, &narrow.rule.scope) {
            (Scope::Path(access, wide), Scope::Path(other_access, pattern)) => {
                return access == other_access && self.covers_paths(wide, narrow, pattern);
            }
            _ if self.rule.text == narrow.rule.text => return true,
            (Scope::Command(dialect, wide), Scope::Command(other_dialect, pattern)) => {
                let command = pattern.sample(ANYTHING);
                // A final wildcard also matches no words at all.
                let bare = command.strip_suffix(ANYTHING).and_then(|rest| rest.strip_suffix(' '));
                let bare = bare.filter(|bare| pattern.matches(bare, bare));
                let mut samples = bare.into_iter().chain([&*command]);
                return dialect == other_dialect && samples.all(|text| wide.matches(text, text));
            }
            // A path rule also holds for commands, and a bare one does not.
            (_, Scope::Path(..)) => return false,
            (Scope::WholeTool, _) => ANYTHING.to_owned(),
            (_, Scope::Domain(host)) => format!("https://{}", host.replace('*', ANYTHING)),
            (_, Scope::Agent(name) | Scope::Skill(name)) => name.replace('*', ANYTHING),
            _ => return false,
        };
        let tool = tool.replace('*', ANYTHING);
        // The name of an MCP server stands for all its tools.
        let of_server = format!("{tool}__{ANYTHING}");
        let is_server = tool.matches("__").count() == 1 && narrow.rule.covers_tool(&of_server);
        let call = Call::from_subject(if is_server { &of_server } else { &tool }, &subject);
        self.rule.covers_call(&call)
    }

    fn covers_paths(&self, wide: &PathPattern, narrow: &PlacedRule, pattern: &PathPattern) -> bool {
        let (top, narrow_top) = (self.top(wide.anchor), narrow.top(pattern.anchor));
        if wide.negated || pattern.negated {
            return self.rule.text == narrow.rule.text;
        }
        let sample = pattern.sample(ANYTHING);
        if top == narrow_top && wide.sample(ANYTHING) == sample {
            return true;
        }
        let inside = if narrow.rule.text.ends_with("/**)") { ANYTHING } else { "" };
        let path = format!("{}/{sample}/{inside}", narrow_top.trim_end_matches('/'));
        let below = Flavour::Posix.below(path.trim_end_matches('/'), &top).unwrap_or_default();
        levels(below).any(|(level, is_folder)| wide.names(level, is_folder))
    }

    fn top(&self, anchor: Anchor) -> String {
        let folder = match anchor {
            Anchor::FileSystem => "/",
            Anchor::Home => self.home,
            Anchor::Settings => self.settings,
            Anchor::Relative => self.project,
        };
        folder.to_lowercase()
    }
}
