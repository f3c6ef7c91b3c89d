//! The grammar of a permission rule: `Tool` or `Tool(specifier)`.
//!
//! A rule's *scope* is what its specifier means for its tool: `Bash(helm *)` has a command pattern,
//! `Read(~/.aws)` a path pattern, and `Write(dist)` nothing, as the client ignores that path.

mod command;
mod index;
mod path_glob;

use arcstr::ArcStr;
use memchr::memmem::Finder;
use serde_json::Value;

use crate::call::Call;
use crate::path::Url;
use crate::shell::line::is_identifier;
use crate::tool::{Dialect, current_name};
pub(crate) use command::{CommandPattern, Wildcard, collapse_blanks};
pub(super) use index::Indexes;
pub(crate) use index::Search;
pub(crate) use path_glob::{Anchor, PathPattern, levels};

/// Parameters that `Tool(parameter:value)` cannot test.
pub(crate) const MAIN_PARAMETERS: [&str; 5] =
    ["command", "file_path", "path", "notebook_path", "url"];
const BUILT_IN_AGENTS: [&str; 3] = ["Explore", "Plan", "general-purpose"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum List {
    Deny,
    Ask,
    Allow,
}

impl List {
    /// Returns its key in a settings file.
    pub(crate) fn name(self) -> &'static str {
        match self {
            List::Deny => "deny",
            List::Ask => "ask",
            List::Allow => "allow",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Edit,
}

#[derive(Debug, Clone)]
pub(crate) enum Scope {
    WholeTool,
    Command(Dialect, CommandPattern),
    Path(Access, PathPattern),
    Domain(String),
    Agent(String),
    Skill(String),
    Nothing,
}

#[derive(Debug, Clone)]
pub(crate) struct Rule {
    pub text: ArcStr,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub list: List,
    pub scope: Scope,
    /// Text that any matching command or path holds. One search for it rules out most calls.
    pub required_literal: Finder<'static>,
    tool: String,
    /// `Tool(parameter:value)`. `Bash(timeout:*)` is both this and a command pattern.
    parameter: Option<(String, Wildcard)>,
}

/// The tool and the specifier. Without a final parenthesis, all of it is taken for a tool's name.
pub(crate) fn split(text: &str) -> (&str, Option<&str>) {
    match text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        Some((tool, specifier)) => (tool, Some(specifier)),
        None => (text, None),
    }
}

/// Whether two texts are one rule, perhaps under a former name of its tool.
pub(crate) fn same_rule(one: &str, other: &str) -> bool {
    let ((tool, specifier), (other_tool, other_specifier)) = (split(one), split(other));
    current_name(tool) == current_name(other_tool) && specifier == other_specifier
}

impl Rule {
    /// Parses the `if` of a hook, where `src/**` is the top-level folder only.
    pub(crate) fn condition(text: &str) -> Rule {
        let anchored = Rule::parse(text, List::Allow, None);
        match anchored.scope {
            Scope::Path(..) => Rule { list: List::Ask, ..anchored },
            _ => Rule::parse(text, List::Ask, None),
        }
    }

    pub(crate) fn parse(text: &str, list: List, line: Option<u32>) -> Rule {
        let (tool, specifier) = split(text);
        let tool = current_name(tool);
        let specifier =
            specifier.map(|text| text.replace(r"\(", "(").replace(r"\)", ")").replace(r"\\", r"\"));
        let parameter =
            specifier.as_deref().and_then(|text| text.split_once(':')).and_then(|(name, value)| {
                let testable = list != List::Allow
                    && is_identifier(name.trim())
                    && !MAIN_PARAMETERS.contains(&name.trim());
                testable.then(|| (name.trim().to_owned(), Wildcard::new(value.trim())))
            });
        let scope = match (tool, specifier.as_deref()) {
            // An allow rule may only glob the tools of one MCP server.
            (_, None)
                if list == List::Allow
                    && tool.split_once('*').is_some_and(|(start, _)| !names_mcp_tool(start)) =>
            {
                Scope::Nothing
            }
            (_, None) => Scope::WholeTool,
            (_, Some("*")) if !tool.starts_with("mcp__") => Scope::WholeTool,
            (_, Some("" | ":*")) => Scope::Nothing,
            ("Bash" | "PowerShell", Some(pattern)) => {
                let dialect = if tool == "Bash" { Dialect::Bash } else { Dialect::PowerShell };
                Scope::Command(dialect, CommandPattern::new(dialect, pattern))
            }
            ("Read", Some(pattern)) => {
                Scope::Path(Access::Read, PathPattern::new(pattern, list == List::Allow))
            }
            ("Edit", Some(pattern)) => {
                Scope::Path(Access::Edit, PathPattern::new(pattern, list == List::Allow))
            }
            ("WebFetch", Some(text)) if let Some(host) = text.strip_prefix("domain:") => {
                Scope::Domain(host.trim_end_matches('.').to_lowercase())
            }
            ("Agent", Some(name)) => Scope::Agent(name.to_owned()),
            ("Skill", Some(name)) => Scope::Skill(name.trim_start_matches('/').to_owned()),
            _ => Scope::Nothing,
        };
        let required_literal = match &scope {
            Scope::Command(_, pattern) => pattern.required_literal(),
            Scope::Path(_, pattern) => &pattern.required_literal,
            _ => "",
        };
        let required_literal = Finder::new(required_literal).into_owned();
        Rule {
            text: text.into(),
            line,
            column: None,
            list,
            scope,
            required_literal,
            tool: tool.to_owned(),
            parameter,
        }
    }

    /// Whether a command or path that the rule matches can be part of `text`.
    pub(crate) fn may_match_in(&self, text: &str) -> bool {
        self.required_literal.find(text.as_bytes()).is_some()
    }

    /// If it matches a call, one of these is in the command, in the path or in `words_of_call`.
    fn words(&self) -> Vec<String> {
        let word = match &self.scope {
            Scope::Command(_, pattern) => pattern.required_literal(),
            Scope::Path(_, pattern) => &pattern.required_literal,
            Scope::Domain(pattern) => longest_piece(pattern),
            // A rule on one of the client's own tools may cover others too.
            Scope::WholeTool if !self.tool.starts_with("mcp__") => "",
            _ => longest_piece(&self.tool),
        };
        let parameter = self.parameter.iter().map(|(name, _)| name.clone());
        parameter.chain([word.to_owned()]).collect()
    }

    /// Whether it is a bare rule for this tool. As a deny rule it then removes the tool.
    pub(crate) fn covers_tool(&self, tool: &str) -> bool {
        if !matches!(self.scope, Scope::WholeTool) {
            return false;
        }
        let allows = self.list == List::Allow;
        match (&*self.tool, current_name(tool)) {
            ("Bash", "Monitor") => true,
            ("Bash", "mcp__workspace__bash") | ("WebFetch", "mcp__workspace__web_fetch") => !allows,
            (name, tool) if name.contains('*') => Wildcard::new(name).matches(tool),
            (name, tool) if name == tool => true,
            // A server's name may hold `__`, so a rule that stops calls takes any name for one.
            (name, _) if !name.starts_with("mcp__") || allows && names_mcp_tool(name) => false,
            (name, tool) => tool.strip_prefix(name).is_some_and(|rest| rest.starts_with("__")),
        }
    }

    /// Whether it matches on anything but a command or a path.
    pub(crate) fn covers_call(&self, call: &Call) -> bool {
        if matches!(self.scope, Scope::Command(..) | Scope::Path(..)) && self.parameter.is_none() {
            return false;
        }
        let tool = current_name(&call.tool);
        let by_scope = match &self.scope {
            Scope::WholeTool => return self.covers_tool(tool) || self.stops_edits_too(tool),
            _ if self.tool != tool => return false,
            Scope::Domain(pattern) => host(call).is_some_and(|host| domain_matches(pattern, &host)),
            Scope::Agent(name) => {
                let asked = call.text("subagent_type").unwrap_or("general-purpose");
                name == asked
                    || BUILT_IN_AGENTS.contains(&name.as_str()) && name.eq_ignore_ascii_case(asked)
            }
            Scope::Skill(pattern) => skill(call).is_some_and(|skill| {
                let prefix = pattern.strip_suffix(" *").or_else(|| pattern.strip_suffix(":*"));
                pattern == skill || prefix.is_some_and(|prefix| skill.starts_with(prefix))
            }),
            _ => false,
        };
        by_scope
            || self.parameter.as_ref().is_some_and(|(name, pattern)| match call.input.get(name) {
                Some(Value::String(_)) if name == "skill" => {
                    skill(call).is_some_and(|skill| pattern.matches(skill))
                }
                Some(Value::String(text)) => pattern.matches(text),
                Some(value @ (Value::Bool(_) | Value::Number(_))) => {
                    pattern.matches(&value.to_string())
                }
                _ => false,
            })
    }

    /// What may not be read may not be edited.
    pub(crate) fn stops_edits_too(&self, tool: &str) -> bool {
        self.list == List::Deny
            && self.tool == "Read"
            && matches!(tool, "Edit" | "MultiEdit" | "Write")
    }

    /// Whether it is `Read` or `Read(p)`.
    pub(crate) fn is_about_reading(&self) -> bool {
        self.tool == "Read" && matches!(self.scope, Scope::WholeTool | Scope::Path(..))
    }

    pub(crate) fn tests_parameter(&self) -> bool {
        self.parameter.is_some()
    }

    pub(crate) fn parameter(&self) -> Option<&str> {
        self.parameter.as_ref().map(|(name, _)| name.as_str())
    }
}

/// What a rule can name of a call, apart from its commands and paths.
pub(crate) fn words_of_call(call: &Call) -> String {
    let host = host(call).unwrap_or_default();
    let parameters = call.input.keys().map(String::as_str);
    Vec::from_iter(parameters.chain([current_name(&call.tool), &host])).join("\n")
}

/// Text that all that a pattern with stars matches must hold.
pub(crate) fn longest_piece(pattern: &str) -> &str {
    pattern.split(['*', '\\']).max_by_key(|piece| piece.len()).unwrap_or_default()
}

/// Whether the name goes on past `mcp__server`.
fn names_mcp_tool(name: &str) -> bool {
    name.strip_prefix("mcp__").is_some_and(|rest| rest.contains("__"))
}

pub(crate) fn host(call: &Call) -> Option<String> {
    Some(Url::parse(call.text("url")?)?.host)
}

pub(crate) fn skill(call: &Call) -> Option<&str> {
    Some(call.text("skill").or_else(|| call.text("command"))?.trim().trim_start_matches('/'))
}

/// A leading `*.` stands for one label or more. Any other star stays within its label.
fn domain_matches(pattern: &str, host: &str) -> bool {
    if pattern == "*" {
        return true;
    }
    let (subdomains, pattern) =
        pattern.strip_prefix("*.").map_or((false, pattern), |rest| (true, rest));
    let mut labels = host.rsplit('.');
    let ends_alike = pattern
        .rsplit('.')
        .all(|wanted| labels.next().is_some_and(|label| Wildcard::new(wanted).matches(label)));
    ends_alike && labels.next().is_some() == subdomains
}
