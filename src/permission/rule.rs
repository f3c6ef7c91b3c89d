//! The grammar of a permission rule: `Tool` or `Tool(specifier)`.

use arcstr::ArcStr;
use memchr::memmem::Finder;
use serde_json::Value;

use super::command_pattern::{CommandPattern, Wildcard};
use super::path_pattern::PathPattern;
use crate::call::Call;
use crate::path::Url;
use crate::shell::among;
use crate::shell::line::{Dialect, is_identifier};
pub use crate::tool::current_name;

/// Parameters that `Tool(parameter:value)` cannot test.
pub const MAIN_PARAMETERS: &str = "command file_path path notebook_path url";
const BUILT_IN_AGENTS: [&str; 3] = ["Explore", "Plan", "general-purpose"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum List {
    Deny,
    Ask,
    Allow,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Edit,
}

#[derive(Debug)]
pub enum Scope {
    WholeTool,
    Command(Dialect, CommandPattern),
    Path(Access, PathPattern),
    Domain(String),
    Agent(String),
    Skill(String),
    Nothing,
}

#[derive(Debug)]
pub struct Rule {
    pub text: ArcStr,
    pub line: Option<u32>,
    pub list: List,
    pub scope: Scope,
    /// Text that any matching command or path holds. One search for it rules out most calls.
    pub landmark: Finder<'static>,
    tool: String,
    /// `Tool(parameter:value)`. `Bash(timeout:*)` is both this and a command pattern.
    parameter: Option<(String, Wildcard)>,
}

/// The tool and the specifier. Without a final parenthesis, all of it is taken for a tool's name.
pub fn split(text: &str) -> (&str, Option<&str>) {
    match text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        Some((tool, specifier)) => (tool, Some(specifier)),
        None => (text, None),
    }
}

impl Rule {
    pub fn parse(text: &str, list: List, line: Option<u32>) -> Rule {
        let (tool, specifier) = split(text);
        let tool = current_name(tool);
        let specifier =
            specifier.map(|text| text.replace(r"\(", "(").replace(r"\)", ")").replace(r"\\", r"\"));
        let parameter =
            specifier.as_deref().and_then(|text| text.split_once(':')).and_then(|(name, value)| {
                let testable = list != List::Allow
                    && is_identifier(name.trim())
                    && !among(name.trim(), MAIN_PARAMETERS);
                testable.then(|| (name.trim().to_owned(), Wildcard::new(value.trim())))
            });
        let command =
            |dialect, pattern| Scope::Command(dialect, CommandPattern::new(dialect, pattern));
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
            ("Bash", Some(pattern)) => command(Dialect::Bash, pattern),
            ("PowerShell", Some(pattern)) => command(Dialect::PowerShell, pattern),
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
        let landmark = match &scope {
            Scope::Command(_, pattern) => pattern.landmark(),
            Scope::Path(_, pattern) => &pattern.landmark,
            _ => "",
        };
        let landmark = Finder::new(landmark).into_owned();
        Rule { text: text.into(), line, list, scope, landmark, tool: tool.to_owned(), parameter }
    }

    /// Whether it is a bare rule for this tool. As a deny rule it then removes the tool.
    pub fn covers_tool(&self, tool: &str) -> bool {
        let on_server = || tool.strip_prefix(&self.tool).is_some_and(|rest| rest.starts_with("__"));
        matches!(self.scope, Scope::WholeTool)
            && match (&*self.tool, current_name(tool)) {
                ("Bash", "Monitor" | "mcp__workspace__bash")
                | ("WebFetch", "mcp__workspace__web_fetch") => true,
                (name, tool) if name.contains('*') => Wildcard::new(name).matches(tool),
                (name, tool) => {
                    name == tool
                        || name.starts_with("mcp__") && !names_mcp_tool(name) && on_server()
                }
            }
    }

    /// Whether it matches on anything but a command or a path.
    pub fn covers_call(&self, call: &Call) -> bool {
        let tool = current_name(&call.tool);
        let by_scope = match &self.scope {
            Scope::WholeTool => return self.covers_tool(tool) || self.stops_edits_too(tool),
            Scope::Command(..) | Scope::Path(..) if self.parameter.is_none() => return false,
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
    pub fn stops_edits_too(&self, tool: &str) -> bool {
        self.list == List::Deny && self.tool == "Read" && among(tool, "Edit MultiEdit Write")
    }

    pub fn tests_parameter(&self) -> bool {
        self.parameter.is_some()
    }
}

/// Whether the name goes on past `mcp__server`.
fn names_mcp_tool(name: &str) -> bool {
    name.strip_prefix("mcp__").is_some_and(|rest| rest.contains("__"))
}

pub fn host(call: &Call) -> Option<String> {
    Some(Url::parse(call.text("url")?)?.host)
}

pub fn skill(call: &Call) -> Option<&str> {
    Some(call.text("skill").or_else(|| call.text("command"))?.trim().trim_start_matches('/'))
}

/// A leading `*.` stands for one label or more. Any other star stays within its label.
fn domain_matches(pattern: &str, host: &str) -> bool {
    let (subdomains, pattern) =
        pattern.strip_prefix("*.").map_or((false, pattern), |rest| (true, rest));
    let mut labels = host.rsplit('.');
    let label_matches =
        |wanted: &str| labels.next().is_some_and(|label| Wildcard::new(wanted).matches(label));
    pattern == "*" && !subdomains
        || pattern.rsplit('.').all(label_matches) && labels.next().is_some() == subdomains
}
