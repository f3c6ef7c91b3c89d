//! Hooks that never run, or not on a tool that their matcher names.

use super::{only_near_tool, respelled};
use crate::permission::rule::split;
use crate::settings::hooks::Hook;
use crate::tool::{TOOLS, Tool};

pub(crate) fn hook_flaw(hook: &Hook) -> Option<String> {
    let condition = hook.condition.as_ref().map(|rule| rule.text.as_str());
    if !hook.event.is_about_a_call() {
        let event = hook.event.name();
        return condition
            .map(|_| format!("never runs: an `if` needs a call, and {event} has none"));
    }
    if condition.is_some_and(holds_several_rules) {
        return Some("never runs: an `if` takes one rule, so each needs a hook of its own".into());
    }
    match hook.listed_names() {
        Some(names) => list_flaw(hook, &names.collect::<Vec<_>>()),
        None => expression_flaw(hook),
    }
}

fn holds_several_rules(condition: &str) -> bool {
    let starts_a_rule = |rest: &str| {
        let rest = rest.trim_start_matches([' ', '|', ',', '&', ';']).trim_start_matches("or ");
        rest.split_once('(').is_some_and(|(tool, _)| !Tool::named(tool).name.is_empty())
    };
    let tools = condition.split('(').next().unwrap_or_default();
    tools.contains(['|', ',']) || condition.split(')').skip(1).any(starts_a_rule)
}

fn list_flaw(hook: &Hook, names: &[&str]) -> Option<String> {
    let meant = |name: &str| {
        if name.starts_with("mcp__") && name.matches("__").count() == 1 {
            return Some(format!("{name}__.*"));
        }
        // `Bash|bash` misses nothing.
        let tool = respelled(name).or_else(|| only_near_tool(name));
        tool.filter(|tool| !hook.may_match(tool)).map(str::to_owned)
    };
    let missed: Vec<_> = names.iter().copied().filter(|name| meant(name).is_some()).collect();
    if missed.is_empty() {
        return None;
    }
    let mended: Vec<_> = names.iter().map(|&it| meant(it).unwrap_or_else(|| it.into())).collect();
    let mut matcher = mended.join("|");
    // A list compares whole names, but an expression would find `Edit` in `NotebookEdit`.
    if names.len() > 1 && matcher.contains(".*") {
        matcher = format!("^({matcher})$");
    }
    Some(if missed.len() == names.len() {
        format!("never runs: no tool is named {}; write the matcher {matcher}", missed.join(" or "))
    } else {
        format!(
            "misses calls: no tool is named {}; write the matcher {matcher}",
            missed.join(" or ")
        )
    })
}

fn expression_flaw(hook: &Hook) -> Option<String> {
    const WHY: &str = "a matcher sees only the tool's name";
    let is_tool = |name: &str| !Tool::named(name).name.is_empty();
    let runs = TOOLS.iter().any(|tool| hook.may_match(tool.name)) || hook.matcher.contains("mcp__");
    let branches = hook.matcher.split('|');
    let mut named = branches.filter_map(|branch| Some(branch.split_once(['(', ':'])?.0));
    let missed = named.find(|tool| is_tool(tool) && !hook.may_match(tool));
    Some(match (missed, split(&hook.matcher)) {
        (Some(_), (tool, Some(pattern)))
            if Tool::named(tool).is_shell()
                && is_rule_pattern(pattern)
                && hook.condition.is_none() =>
        {
            let condition = serde_json::Value::from(hook.matcher.as_str());
            format!("never runs: {WHY}; write the matcher {tool}, and \"if\": {condition}")
        }
        _ if hook.has_broken_matcher() => {
            "never runs: its matcher is no valid regular expression".to_owned()
        }
        (Some(tool), _) if runs => format!("misses calls: it never runs on {tool}, as {WHY}"),
        (Some(_), _) => format!("never runs: {WHY}; a pattern belongs in `if`"),
        (None, _) if !runs && hook.matcher.contains("==") => format!("never runs: {WHY}"),
        (None, _) => return None,
    })
}

/// Whether it would mean the same in an `if`, which takes no regular expression.
fn is_rule_pattern(pattern: &str) -> bool {
    pattern.ends_with('*') && !pattern.contains(".*") && !pattern.contains(['|', '(', '\\', '['])
}
