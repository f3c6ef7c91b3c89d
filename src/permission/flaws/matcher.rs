//! Hooks that never run, or not on a tool that their matcher names.

use super::FlawKind::{InvalidMatcher, WrongIf, WrongMatcher};
use super::{Flaw, is_tool, only_near_tool, respelled};
use crate::permission::rule::{Rule, split};
use crate::settings::hooks::Hook;
use crate::tool::{TOOLS, Tool};

/// `siblings` are all the hooks of its file.
pub(crate) fn hook_flaw(hook: &Hook, siblings: &[Hook]) -> Option<Flaw> {
    let condition = hook.condition.as_ref().map(|rule| rule.text.as_str());
    if !hook.event.is_about_a_call() {
        let event = hook.event.name();
        let problem = format!("never runs: an `if` needs a call, and {event} has none");
        return condition.map(|_| WrongIf.flaw(problem));
    }
    if hook.condition.as_ref().is_some_and(Rule::holds_several) {
        let problem = "never runs: an `if` takes one rule, so each needs a hook of its own";
        return Some(WrongIf.flaw(problem));
    }
    let of_matcher = match hook.listed_names() {
        Some(names) => list_flaw(hook, &Vec::from_iter(names)),
        None => expression_flaw(hook),
    };
    of_matcher.or_else(|| Some(WrongIf.flaw(condition_problem(hook, condition?, siblings)?)))
}

/// Finds the tools that the matcher lets in and the `if` keeps out.
fn condition_problem(hook: &Hook, condition: &str, siblings: &[Hook]) -> Option<String> {
    let named = split(condition).0;
    if let Some(meant) = respelled(named).or_else(|| only_near_tool(named)) {
        return Some(format!("never runs: its `if` names {named}, and the tool is spelt {meant}"));
    }
    if is_tool(named) && !hook.may_match(named) {
        return Some(format!("never runs: its `if` names {named}, which its matcher leaves out"));
    }
    // Current clients have no MultiEdit, so nothing is missed there.
    let listed = hook.listed_names()?.filter(|name| is_tool(name) && *name != "MultiEdit");
    let missed = Vec::from_iter(listed.filter(|name| {
        let mut of_group = siblings.iter().filter(|other| other.event == hook.event);
        !of_group.any(|other| {
            (other.matcher == hook.matcher || other.command == hook.command)
                && other.may_match(name)
                && other.condition_admits(name)
        })
    }));
    let missed = Some(missed.join(" or ")).filter(|names| !names.is_empty())?;
    Some(format!("misses calls: an `if` names one tool, so it never runs on {missed}"))
}

fn list_flaw(hook: &Hook, names: &[&str]) -> Option<Flaw> {
    let missed = Vec::from_iter(names.iter().copied().filter(|name| meant(hook, name).is_some()));
    if missed.is_empty() {
        return None;
    }
    let mended = names.iter().map(|&name| meant(hook, name).unwrap_or_else(|| name.into()));
    let mut matcher = Vec::from_iter(mended).join("|");
    // A list compares whole names, but an expression would find `Edit` in `NotebookEdit`.
    if names.len() > 1 && matcher.contains(".*") {
        matcher = format!("^({matcher})$");
    }
    let effect = if missed.len() == names.len() { "never runs" } else { "misses calls" };
    let problem = format!("{effect}: no tool is named {}", missed.join(" or "));
    Some(WrongMatcher.flaw(problem).write(format!("the matcher {matcher}")))
}

/// Returns what a wrong name in a matcher should be. `Bash|bash` misses nothing, so it has none.
fn meant(hook: &Hook, name: &str) -> Option<String> {
    if name.starts_with("mcp__") && name.matches("__").count() == 1 {
        return Some(format!("{name}__.*"));
    }
    let tool = respelled(name).or_else(|| only_near_tool(name));
    tool.filter(|tool| !hook.may_match(tool)).map(str::to_owned)
}

fn expression_flaw(hook: &Hook) -> Option<Flaw> {
    const WHY: &str = "a matcher sees only the tool's name";
    let runs = TOOLS.iter().any(|tool| hook.may_match(tool.name)) || hook.matcher.contains("mcp__");
    let branches = hook.matcher.split('|');
    let mut named = branches.filter_map(|branch| Some(branch.split_once(['(', ':'])?.0));
    let missed = named.find(|tool| is_tool(tool) && !hook.may_match(tool));
    let problem = match (missed, split(&hook.matcher)) {
        (Some(_), (tool, Some(pattern)))
            if Tool::named(tool).is_shell()
                && is_rule_pattern(pattern)
                && hook.condition.is_none() =>
        {
            let condition = serde_json::Value::from(hook.matcher.as_str());
            let rewrite = format!("the matcher {tool}, and \"if\": {condition}");
            return Some(WrongMatcher.flaw(format!("never runs: {WHY}")).write(rewrite));
        }
        _ if hook.has_broken_matcher() => {
            let problem = "never runs: its matcher is no valid regular expression";
            return Some(InvalidMatcher.flaw(problem));
        }
        (Some(tool), _) if runs => format!("misses calls: it never runs on {tool}, as {WHY}"),
        (Some(_), _) => format!("never runs: {WHY}; a pattern belongs in `if`"),
        (None, _) if !runs && hook.matcher.contains("==") => format!("never runs: {WHY}"),
        (None, _) => return None,
    };
    Some(WrongMatcher.flaw(problem))
}

/// Whether it would mean the same in an `if`, which takes no regular expression.
fn is_rule_pattern(pattern: &str) -> bool {
    pattern.ends_with('*') && !pattern.contains(".*") && !pattern.contains(['|', '(', '\\', '['])
}
