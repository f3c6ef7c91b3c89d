//! Rules and hooks that cannot do what they seem to say.
//!
//! A *flaw* has a kind, a problem and perhaps a *rewrite*. `write(/Users/kim/.zshrc)` has three:
//! the tool is misspelt, only `Edit` rules take the path of a write, and one slash does not start
//! at the root. The first is reported, and the rewrite `Edit(//Users/kim/.zshrc)` mends them all.
//!
//! A rewrite is offered only where the author can have meant one thing, and it has no flaw itself.

mod command_pattern;
mod exclusion;
mod kind;
mod matcher;
mod path_pattern;
mod script;
#[cfg(test)]
mod tests;

use std::fmt;

use super::rule::{List, MAIN_PARAMETERS, Rule, Scope, split};
use crate::path::{is_on_drive, normalise};
use crate::settings::{Source, is_one_typo_apart};
use crate::tool::{TOOLS, Tool, ToolKind};
pub(crate) use command_pattern::grants_any_code;
pub(crate) use exclusion::exclusion_flaw;
use kind::FlawKind::{SeveralRules, UnknownTool, UnusedPattern};
pub(crate) use kind::{FlawKind, Level};
pub(crate) use matcher::hook_flaw;
pub(crate) use script::script_words;
pub(crate) use script::{ScriptFolders, script_flaw};

/// A rewrite mends one flaw, and a rule seldom has more than this.
const MAX_REWRITES: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Flaw {
    pub kind: FlawKind,
    pub level: Level,
    /// Its effect and then its reason, as in "never matches: variables are not expanded".
    pub problem: String,
    rewrite: Option<String>,
}

impl FlawKind {
    pub(super) fn flaw(self, problem: impl Into<String>) -> Flaw {
        Flaw { kind: self, level: Level::Warning, problem: problem.into(), rewrite: None }
    }

    fn never(self, why: impl fmt::Display) -> Flaw {
        self.flaw(format!("never matches: {why}"))
    }

    /// Some odd call would still match.
    fn seldom(self, why: &str) -> Flaw {
        self.flaw(format!("seldom matches: {why}"))
    }
}

impl Flaw {
    fn write(self, rewrite: String) -> Flaw {
        Flaw { rewrite: Some(rewrite), ..self }
    }

    /// Makes it an error if it keeps a guard from holding.
    pub(super) fn breaking_a_guard(self, does: bool) -> Flaw {
        Flaw { level: if does { Level::Error } else { Level::Warning }, ..self }
    }

    /// Returns the rule that its author must have meant.
    pub(super) fn rewritten(&self, list: List) -> Option<Rule> {
        Some(Rule::parse(self.rewrite.as_ref()?, list, None))
    }

    /// Returns the rewrite, unless it is a sentence on several keys.
    pub(crate) fn to_paste(&self) -> Option<&str> {
        let rewrite = self.rewrite.as_deref()?;
        match rewrite.strip_prefix("the matcher ") {
            Some(matcher) => (!matcher.contains(' ')).then_some(matcher),
            None => Some(rewrite),
        }
    }

    pub(crate) fn remedy(&self) -> String {
        match &self.rewrite {
            Some(rewrite) => format!("Use {rewrite} instead."),
            None => self.kind.summary_and_remedy().1.to_owned(),
        }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.problem)?;
        self.rewrite.iter().try_for_each(|rewrite| write!(f, "; write {rewrite}"))
    }
}

/// Says why a rule misses the calls that it seems to name, wherever it is written.
pub(crate) fn flaw(rule: &Rule) -> Option<String> {
    Some(flaw_in(rule, Source::Project)?.to_string())
}

/// The source of a rule tells where its paths start.
pub(crate) fn flaw_in(rule: &Rule, source: Source) -> Option<Flaw> {
    let mut flaw = first_flaw(rule, source)?;
    for _ in 0..MAX_REWRITES {
        match flaw.rewritten(rule.list).and_then(|rule| first_flaw(&rule, source)) {
            Some(further) => flaw.rewrite = further.rewrite,
            None => return Some(flaw),
        }
    }
    Some(Flaw { rewrite: None, ..flaw })
}

fn first_flaw(rule: &Rule, source: Source) -> Option<Flaw> {
    let (tool, specifier) = split(&rule.text);
    if rule.holds_several() {
        return Some(SeveralRules.never("it holds several rules, and each must be given alone"));
    }
    if let Some(flaw) = name_flaw(rule, tool, specifier) {
        return Some(flaw);
    }
    let specifier = specifier?;
    if let Some(flaw) = subject_test(tool, specifier) {
        return Some(flaw);
    }
    match &rule.scope {
        Scope::WholeTool => None,
        Scope::Command(_, pattern) => command_pattern::flaw(rule, pattern),
        Scope::Path(..) => path_pattern::flaw(tool, specifier, source),
        Scope::Domain(host) if host.contains(['/', ':']) && !host.starts_with('[') => {
            Some(site_flaw(host))
        }
        Scope::Domain(_) => None,
        Scope::Nothing => inert_specifier(rule, tool, specifier),
        Scope::Agent(_) | Scope::Skill(_) if rule.tests_parameter() => None,
        Scope::Agent(name) if name.contains('*') => {
            Some(UnusedPattern.never("agent types take no wildcards"))
        }
        Scope::Skill(name)
            if name.contains('*') && !name.ends_with(" *") && !name.ends_with(":*") =>
        {
            Some(UnusedPattern.never("a skill's only wildcard is a final ` *`"))
        }
        Scope::Agent(_) | Scope::Skill(_) => None,
    }
}

impl Rule {
    /// Whether another rule follows in its text, as in `Bash(rm *), Bash(mv *)`.
    pub(crate) fn holds_several(&self) -> bool {
        let (text, mut depth) = (self.text.as_str(), 0);
        let first_end = text.find(|character| {
            depth += i32::from(character == '(') - i32::from(character == ')');
            character == ')' && depth == 0
        });
        let (tools, rest) = text.split_at(first_end.map_or(text.len(), |at| at + 1));
        let next =
            rest.trim_start_matches([' ', '|', ',', '&', ';', '\n']).trim_start_matches("or ");
        let mut names = tools.split('(').next().unwrap_or_default().split(['|', ',']);
        let next_tool = next.split(['(', ',', ' ']).next().unwrap_or_default();
        is_tool(next_tool) || next_tool.starts_with("mcp__") || names.nth(1).is_some()
    }
}

fn is_tool(name: &str) -> bool {
    !Tool::named(name).name.is_empty()
}

/// Returns the name of the tool that differs from `name` only in case or in spaces around it.
fn respelled(name: &str) -> Option<&'static str> {
    if is_tool(name) {
        return None;
    }
    tool_names().find(|known| known.eq_ignore_ascii_case(name.trim()))
}

fn tool_names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().flat_map(|tool| tool.former_names.iter().chain([&tool.name])).copied()
}

/// Returns the tools that are one typo from an unknown name. A name far from all of them may be
/// that of a newer tool, and an MCP server names its own.
fn near_tools(name: &str) -> Vec<&'static str> {
    let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_word || Tool::named(name).kind == ToolKind::Mcp || is_tool(name) {
        return Vec::new();
    }
    // One letter turns `LS` into many another name.
    tool_names().filter(|known| known.len() > 2 && is_typo_of(name, known)).collect()
}

/// Case is forgiven too where the first letter agrees, so that `head` is not `Read`.
fn is_typo_of(name: &str, known: &str) -> bool {
    let (lower, known_lower) = (name.to_ascii_lowercase(), known.to_ascii_lowercase());
    lower.get(..1) == known_lower.get(..1) && is_one_typo_apart(&lower, &known_lower)
        || is_one_typo_apart(name, known)
}

fn only_near_tool(name: &str) -> Option<&'static str> {
    if let [only] = near_tools(name)[..] { Some(only) } else { None }
}

/// Whether a text has only the characters of a tool's name, and stars.
fn is_plain_name(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || "_-*".contains(c))
}

fn name_flaw(rule: &Rule, tool: &str, specifier: Option<&str>) -> Option<Flaw> {
    let rest = &rule.text[tool.len()..];
    Some(if tool.contains(['(', ')']) {
        UnknownTool.never("its parentheses do not close it")
    } else if matches!(tool, "ls" | "grep") {
        UnknownTool.never("it names a program, and a rule starts with a tool, such as Bash")
    } else if let Some(meant) = respelled(tool) {
        UnknownTool.never(format!("the tool is spelt {meant}")).write(format!("{meant}{rest}"))
    } else if let near @ [_, ..] = &near_tools(tool)[..] {
        let why = format!("{tool} is no known tool, and one typo from {}", near.join(" or "));
        Flaw {
            rewrite: only_near_tool(tool).map(|meant| format!("{meant}{rest}")),
            ..UnknownTool.never(why)
        }
    } else if specifier.is_none() && matches!(rule.scope, Scope::Nothing) {
        UnknownTool.never("an allow rule takes * only after mcp__SERVER__")
    } else if is_plain_name(tool) {
        return None;
    } else if tool.starts_with("mcp__") && tool.ends_with("__.*") {
        UnknownTool.never("a rule is no regular expression").write(tool.replace(".*", "*") + rest)
    } else if tool.starts_with("mcp__") && tool.contains(['.', ' ']) && !tool.contains('*') {
        let meant = tool.trim().replace(['.', ' '], "_");
        UnknownTool.never("a server's dots and spaces become underscores").write(meant + rest)
    } else {
        UnknownTool.never("no tool has such a name; a rule is Tool or Tool(pattern)")
    })
}

/// `Bash(command:rm *)` tries to test the parameter that the pattern itself stands for.
fn subject_test(tool: &str, specifier: &str) -> Option<Flaw> {
    let (name, value) = specifier.split_once(':')?;
    let row = Tool::named(tool);
    // `Bash(command:*)` is about the shell's `command`.
    if !MAIN_PARAMETERS.contains(&name) || row.subject_key != Some(name) || value == "*" {
        return None;
    }
    let root = if row.takes_path() && value.starts_with('/') { "/" } else { "" };
    let rewrite = format!("{tool}({root}{})", value.trim());
    Some(UnusedPattern.never(format!("rules cannot test `{name}`")).write(rewrite))
}

/// The client has no use for the text in the parentheses, unless it tests a parameter.
fn inert_specifier(rule: &Rule, tool: &str, specifier: &str) -> Option<Flaw> {
    let row = Tool::named(tool);
    let is_drive = specifier.get(1..2) == Some(":") && is_on_drive(&normalise(specifier));
    let tests_parameter = rule.tests_parameter() && !is_drive && !specifier.contains("://");
    Some(match row.kind {
        _ if matches!(specifier, "" | ":*")
            && (!row.name.is_empty() || tool.starts_with("mcp__")) =>
        {
            UnusedPattern.never("its pattern is empty; the name alone stands for the whole tool")
        }
        ToolKind::Mcp if specifier == "*" => {
            UnusedPattern.never("an MCP tool takes no pattern").write(tool.to_owned())
        }
        ToolKind::Mcp if rule.tests_parameter() => return None,
        ToolKind::Mcp if rule.list == List::Allow => {
            UnusedPattern.never("an allow rule for an MCP tool takes no pattern or parameter")
        }
        ToolKind::Mcp => UnusedPattern.never("an MCP tool takes no such pattern"),
        ToolKind::Fetch if specifier.starts_with("prompt:") && rule.tests_parameter() => {
            return None;
        }
        ToolKind::Fetch if tool == "WebFetch" => site_flaw(specifier),
        _ if tests_parameter => return None,
        ToolKind::Edit => {
            let path =
                if is_drive { format!("/{}", normalise(specifier)) } else { specifier.into() };
            UnusedPattern
                .never("only Edit rules take the path of a write")
                .write(format!("Edit({path})"))
        }
        // A Read rule would also decide on reading the files, which its author may not want.
        ToolKind::Search | ToolKind::List => UnusedPattern
            .never("only Read rules take the path of a search, and they cover reading too"),
        _ if tool == "WebSearch" => UnusedPattern.never("WebSearch takes no pattern"),
        _ => return None,
    })
}

/// A rule for a host would be wider than one for a page or a port, so only a whole site has one.
fn site_flaw(site: &str) -> Flaw {
    let flaw = UnusedPattern
        .never("WebFetch takes only `domain:` and a host, with no scheme, port or path");
    let site = site.split_once("://").map_or(site, |(_, rest)| rest);
    let (host, page) = site.split_once('/').unwrap_or((site, ""));
    let is_host = host.contains('.') && !host.contains([':', ' ', '@']) && !host.ends_with('*');
    if is_host && page.chars().all(|c| c == '*') {
        flaw.write(format!("WebFetch(domain:{host})"))
    } else {
        flaw
    }
}
