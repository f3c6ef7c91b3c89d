//! Rules that cannot do what they seem to say.

use super::rule::{CommandPattern, List, MAIN_PARAMETERS, Rule, Scope, split};
use crate::path::{Flavour, Url};
use crate::settings::hooks::Hook;

const TOOLS: [&str; 13] = [
    "Bash",
    "PowerShell",
    "Read",
    "Edit",
    "Write",
    "NotebookEdit",
    "Grep",
    "Glob",
    "WebFetch",
    "WebSearch",
    "Agent",
    "Task",
    "Skill",
];

/// Why the rule matches nothing, and what to write instead.
pub fn flaw(rule: &Rule) -> Option<String> {
    let (tool, specifier) = split(&rule.text);
    let problem = match specifier {
        None if tool.contains(['(', ')']) => "its parentheses do not close it".to_owned(),
        _ if let Some(meant) =
            TOOLS.iter().find(|name| **name != tool && name.eq_ignore_ascii_case(tool.trim())) =>
        {
            format!("the tool is spelled {meant}, with no space around it")
        }
        None if matches!(rule.scope, Scope::Nothing) => {
            "an allow rule takes * only after mcp__SERVER__".to_owned()
        }
        None if tool.starts_with("mcp__") && tool.contains(['.', ' ']) => {
            format!("write {}", tool.replace(['.', ' '], "_"))
        }
        None => return None,
        Some(specifier) => specifier_flaw(rule, tool, specifier)?,
    };
    Some(format!("never matches: {problem}"))
}

fn specifier_flaw(rule: &Rule, tool: &str, specifier: &str) -> Option<String> {
    if let Some((name, value)) = specifier
        .split_once(':')
        .filter(|(name, value)| MAIN_PARAMETERS.contains(name) && *value != "*")
    {
        return Some(format!("rules cannot test `{name}`; write {tool}({value})"));
    }
    Some(match &rule.scope {
        Scope::Nothing if tool == "WebFetch" && specifier.contains('.') => domain_advice(specifier),
        Scope::Nothing | Scope::Agent(_) | Scope::Skill(_) if rule.tests_parameter() => {
            return None;
        }
        Scope::Nothing if matches!(specifier, "" | ":*" | "*") => format!("write {tool}"),
        Scope::Nothing if matches!(tool, "Write" | "MultiEdit" | "NotebookEdit") => {
            format!("write Edit({specifier})")
        }
        Scope::Nothing if matches!(tool, "Grep" | "Glob" | "LS") => {
            format!("write Read({specifier})")
        }
        Scope::Nothing if rule.list == List::Allow && specifier.contains(':') => {
            "allow rules cannot test parameters".to_owned()
        }
        Scope::Nothing => format!("{tool} takes no such pattern; write {tool}"),
        Scope::Command(_, CommandPattern::Prefix(prefix)) if prefix.contains('*') => {
            format!(
                "a * before :* is a literal star; write {tool}({}*)",
                prefix.trim_end_matches('*')
            )
        }
        Scope::Command(_, CommandPattern::Prefix(prefix)) if prefix.trim() != prefix => {
            format!("write {tool}({}:*)", prefix.trim())
        }
        Scope::Command(_, CommandPattern::Exact(exact)) if exact.trim() != exact => {
            format!("write {tool}({})", exact.trim())
        }
        Scope::Path(..) if let Some(rest) = specifier.strip_prefix("$HOME/") => {
            format!("write {tool}(~/{rest})")
        }
        Scope::Path(..)
            if Flavour::of(specifier).home_of(specifier).is_some()
                && !specifier.starts_with("/root")
                && !specifier.starts_with("/users") =>
        {
            format!("one slash is not the file system's root; write {tool}(/{specifier})")
        }
        Scope::Path(..) if specifier == "." => format!("write {tool}(./**)"),
        Scope::Path(..) if specifier.split('/').any(|part| part == "..") => {
            "`..` is not resolved; start with // or ~/".to_owned()
        }
        Scope::Path(..) if specifier.contains('{') && specifier.contains(',') => {
            "braces are not expanded; write one rule for each".to_owned()
        }
        Scope::Domain(host) if host.contains(['/', ':']) && !host.starts_with('[') => {
            domain_advice(host)
        }
        Scope::Agent(name) if name.contains('*') => "agent types take no wildcards".to_owned(),
        Scope::Skill(name)
            if name.contains('*') && !name.ends_with(" *") && !name.ends_with(":*") =>
        {
            "a skill's only wildcard is a final ` *`".to_owned()
        }
        _ => return None,
    })
}

/// Why the hook never runs, and what to write instead.
pub fn hook_flaw(hook: &Hook) -> Option<String> {
    if !hook.event.is_about_a_call() {
        hook.condition.as_ref()?;
        return Some(format!(
            "never runs: an `if` needs a call, and {} has none",
            hook.event.name()
        ));
    }
    let meant = |name: &str| {
        if name.starts_with("mcp__") && name.matches("__").count() == 1 {
            return Some(format!("{name}__.*"));
        }
        let tool = TOOLS.iter().find(|tool| **tool != name && tool.eq_ignore_ascii_case(name))?;
        Some((*tool).to_owned())
    };
    let meant: Vec<_> = hook.listed_names()?.map(meant).collect::<Option<_>>()?;
    Some(format!("never runs: write the matcher {}", meant.join("|")))
}

fn domain_advice(url: &str) -> String {
    format!(
        "write WebFetch(domain:{})",
        Url::parse(url).map_or_else(|| "HOST".to_owned(), |url| url.host)
    )
}
