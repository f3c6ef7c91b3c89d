//! Hooks in settings, and the calls that they run on.

use std::sync::OnceLock;

use arcstr::ArcStr;
use regex::Regex;

use crate::permission::rule::{Rule, current_name};

pub const BLOCKING_EVENTS: [&str; 7] = [
    "PreToolUse",
    "PermissionRequest",
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SubagentStop",
];

#[derive(Debug)]
pub struct Hook {
    pub event: &'static str,
    /// Its command, URL, prompt or MCP tool.
    pub command: ArcStr,
    pub line: Option<u32>,
    /// The rule in its `if`.
    pub condition: Option<Rule>,
    matcher: ArcStr,
    regex: OnceLock<Option<Regex>>,
}

impl Hook {
    pub fn new(
        event: &'static str,
        command: ArcStr,
        line: Option<u32>,
        matcher: ArcStr,
        condition: Option<Rule>,
    ) -> Hook {
        Hook { event, command, line, condition, matcher, regex: OnceLock::new() }
    }

    /// `name` is a tool, or for `SubagentStop` a type of agent. A regex that only JavaScript reads may match anything.
    pub fn may_match(&self, name: &str) -> bool {
        if matches!(&*self.matcher, "" | "*" | ".*") {
            return true;
        }
        if self.matcher.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_- ,|".contains(&byte))
        {
            return self
                .matcher
                .split([',', '|'])
                .any(|listed| current_name(listed.trim()) == current_name(name));
        }
        self.regex
            .get_or_init(|| Regex::new(&self.matcher).ok())
            .as_ref()
            .is_none_or(|regex| regex.is_match(name))
    }
}
