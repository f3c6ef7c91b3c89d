//! Hooks that can block, and the calls that they run on.

use std::sync::OnceLock;

use arcstr::ArcStr;
use regex::Regex;
use serde_json::value::RawValue;
use strum::VariantArray;

use super::object::{Object, read};
use super::rule::{Rule, split};
use super::vocabulary::HookEvent;
use crate::tool::{Tool, ToolKind, current_name};

#[derive(Debug, Clone)]
pub(crate) struct Hook {
    pub event: HookEvent,
    /// Its command with any `args`, as the client writes it; or its URL, prompt or MCP tool.
    pub command: ArcStr,
    pub line: Option<u32>,
    /// The rule in its `if`.
    pub condition: Option<Rule>,
    pub matcher: ArcStr,
    regex: OnceLock<Option<Regex>>,
}

/// Reads a `hooks` object. A hook that runs in the background cannot block, and is left out.
pub(super) fn read_all(events: &Object, line: impl Fn(&RawValue) -> Option<u32>) -> Vec<Hook> {
    let mut hooks = Vec::new();
    for &event in HookEvent::VARIANTS {
        for group in events.items(event.name()).into_iter().filter_map(read::<Object>) {
            let matcher: ArcStr = group.get("matcher").unwrap_or_default();
            for hook in group.items("hooks").into_iter().filter_map(read::<Object>) {
                if let Some(value) =
                    ["command", "url", "prompt", "tool"].iter().find_map(|key| hook.0.get(*key))
                    && let Some(program) = read::<String>(value)
                    && hook.get("async") != Some(true)
                    && hook.get("asyncRewake") != Some(true)
                {
                    hooks.push(Hook {
                        event,
                        command: [vec![program], hook.texts("args")].concat().join(" ").into(),
                        line: line(value),
                        condition: hook.get::<String>("if").as_deref().map(condition),
                        matcher: matcher.clone(),
                        regex: OnceLock::new(),
                    });
                }
            }
        }
    }
    hooks
}

/// Unlike a rule, an `if` may give `Write` a path.
fn condition(text: &str) -> Rule {
    match split(text) {
        (tool, Some(path)) if path != "*" && Tool::named(tool).kind == ToolKind::Edit => {
            let mut rule = Rule::condition(&format!("Edit({path})"));
            rule.text = text.into();
            rule
        }
        _ => Rule::condition(text),
    }
}

impl Hook {
    /// Whether the matcher has a star that repeats nothing, as in `Bash(*)`. No regular expression
    /// may, so the client never runs the hook.
    pub(crate) fn has_broken_matcher(&self) -> bool {
        let matcher = self.matcher.replace(r"\\", "x").replace(r"\(", "x").replace(r"\|", "x");
        let mut pieces = matcher.split(['(', '|']);
        matcher != "*" && !matcher.contains('[') && pieces.any(|it| it.starts_with('*'))
    }

    /// Returns the names that the matcher lists, or None if it is a regular expression.
    pub(crate) fn listed_names(&self) -> Option<impl Iterator<Item = &str>> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_- ,|".contains(&byte);
        if !self.matcher.bytes().all(is_plain) {
            return None;
        }
        Some(self.matcher.split([',', '|']).map(str::trim))
    }

    /// `name` is a tool, or for `SubagentStop` a type of agent.
    pub(crate) fn may_match(&self, name: &str) -> bool {
        if matches!(&*self.matcher, "" | "*" | ".*") || name == "Monitor" && self.may_match("Bash")
        {
            return true;
        }
        if let Some(mut names) = self.listed_names() {
            return names.any(|listed| current_name(listed) == current_name(name));
        }
        // A regular expression that only JavaScript reads may match anything.
        let regex = self.regex.get_or_init(|| Regex::new(&self.matcher).ok());
        regex.as_ref().map_or_else(|| !self.has_broken_matcher(), |regex| regex.is_match(name))
    }
}
