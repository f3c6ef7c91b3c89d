//! Names the rule or hook behind a denial.

use std::ops::Range;

use super::request::Request;
use super::rule::{List, Rule, current_name, split};
use crate::call::Call;
use crate::denial::{Attribution, Basis, Blocker, Cause, Denial};
use crate::settings::machine::{FLAG, Layer, Machine, POLICY, Project};
use crate::tool::Tool;

impl Machine {
    /// Fills in the rule or the hook. `call` is None for a prompt, a turn's end, or a call that was not found.
    pub fn attribute(&self, denial: &mut Denial, call: Option<&Call>) {
        let lacks_hook = denial.hook.is_none()
            && (matches!(denial.blocker, Blocker::Hook | Blocker::HookReview)
                || denial.cause == Some(Cause::HookAsked));
        let tool_is_missing =
            denial.blocker == Blocker::Unknown && denial.cause == Some(Cause::ToolRemoved);
        let list = match denial.blocker {
            Blocker::DenyRule => Some(List::Deny),
            _ if tool_is_missing => Some(List::Deny),
            _ => ask_rule_may_explain(denial).then_some(List::Ask),
        };
        if !lacks_hook && list.is_none() {
            return;
        }
        let project = self.project_of(denial);
        if project.layers.is_empty() {
            return;
        }
        if lacks_hook {
            name_hook(&project, denial, call);
        }
        let Some(list) = list else { return };
        let source = denial.rule_source.clone();
        let source =
            source.as_deref().or_else(|| denial.reason_code.as_deref()?.strip_prefix("rule:"));
        // A file from `--settings` may be a copy of the policy.
        let counts = |layer: &Layer| {
            source.is_none_or(|source| {
                source == layer.source || (source, layer.source) == (POLICY, FLAG)
            })
        };
        let rules = project.rules(list).filter(|(layer, _)| counts(layer));
        let found: Vec<_> = match (&denial.rule, call.filter(|_| !tool_is_missing)) {
            (Some(recorded), _) => {
                rules.filter(|(_, rule)| same_rule(&rule.text, recorded)).collect()
            }
            (None, Some(call)) => Request::new(&project, denial, call)
                .stopped_by(list)
                .filter(|(layer, _)| counts(layer))
                .collect(),
            (None, None) => rules
                .filter(|(_, rule)| denial.tool.as_ref().is_some_and(|tool| rule.covers_tool(tool)))
                .collect(),
        };
        let Some(&(layer, rule)) = found.first() else { return };
        let alone = found.iter().all(|(other_layer, other)| {
            other.text == rule.text && other_layer.file.name == layer.file.name
        });
        let certain = alone && (project.complete || source.is_some());
        denial.rule_source = Some(source.unwrap_or(layer.source).into());
        denial.rule_basis.get_or_insert(if certain {
            Attribution::Replayed
        } else {
            Attribution::Uncertain
        });
        denial.rule = Some(rule.text.clone());
        denial.rule_file = Some(layer.file.name.clone());
        denial.detail.rule_line = rule.line;
        if tool_is_missing {
            (denial.blocker, denial.basis) = (Blocker::DenyRule, Basis::Settings);
        } else if list == List::Ask
            && !matches!(denial.cause, Some(Cause::DontAsk | Cause::HostFailed))
        {
            denial.cause = Some(Cause::AskRule);
        }
    }

    /// The bytes of the command that the denial's rule matched.
    pub fn offending_part(&self, denial: &Denial, call: &Call) -> Option<Range<usize>> {
        let rule = Rule::parse(denial.rule.as_deref()?, List::Deny, None);
        let project = self.project_of(denial);
        let source = denial.rule_source.as_deref().unwrap_or_default();
        Request::new(&project, denial, call).hit(&rule, source, &[]).filter(|span| !span.is_empty())
    }
}

fn same_rule(one: &str, other: &str) -> bool {
    let ((tool, specifier), (other_tool, other_specifier)) = (split(one), split(other));
    current_name(tool) == current_name(other_tool) && specifier == other_specifier
}

/// Whether the client asked, or would have, and recorded no other reason for it.
fn ask_rule_may_explain(denial: &Denial) -> bool {
    let asked = matches!(denial.blocker, Blocker::UnansweredPrompt | Blocker::UserRejected)
        || denial.blocker == Blocker::PermissionMode && denial.cause == Some(Cause::DontAsk);
    asked
        && match (denial.reason_code.as_deref(), denial.cause) {
            (Some(code), _) if code.starts_with("rule:") => true,
            // These two hide why it asked.
            (_, Some(Cause::DontAsk | Cause::HostFailed)) => true,
            (Some(_), _) => false,
            // For a file tool, the wording is that of an ask rule too.
            (None, Some(Cause::OutsideWorkingDir)) => {
                denial.tool.as_deref().and_then(|tool| Tool::named(tool).dialect()).is_none()
            }
            (None, cause) => matches!(cause, None | Some(Cause::AskRule | Cause::NoAllowRule)),
        }
}

fn name_hook(project: &Project, denial: &mut Denial, call: Option<&Call>) {
    let tool = call.map(|call| &call.tool).or(denial.tool.as_ref());
    let events: &[&str] = match (denial.hook_event.as_deref(), denial.blocker, tool) {
        (Some(event), ..) => &[event],
        _ if denial.cause == Some(Cause::HookAsked) => &["PreToolUse"],
        (_, Blocker::HookReview, Some(_)) => &["PostToolUse", "PostToolUseFailure"],
        (_, Blocker::HookReview, None) => &["Stop", "SubagentStop"],
        (.., Some(_)) => &["PreToolUse", "PermissionRequest"],
        (.., None) => &["UserPromptSubmit"],
    };
    let request = call.map(|call| Request::new(project, denial, call));
    let layers = project.layers.iter().filter(|layer| layer.hooks_ignored.is_none());
    let mut fitting = layers
        .flat_map(|layer| layer.file.hooks.iter().map(move |hook| (layer, hook)))
        .filter(|(layer, hook)| {
            let name = if hook.event == "SubagentStop" { denial.agent_type.as_ref() } else { tool };
            events.contains(&hook.event)
                && name.is_none_or(|name| hook.may_match(name))
                && hook.condition.as_ref().zip(request.as_ref()).is_none_or(|(rule, request)| {
                    // The client runs the hook anyway when it cannot analyse the command.
                    request.hit(rule, layer.source, &[]).is_some()
                        || request.line().is_some_and(|line| line.unanalysable)
                })
        });
    let Some((_, hook)) = fitting.next() else { return };
    let others: Vec<_> = fitting.map(|(_, other)| other).collect();
    if others.iter().all(|other| other.command == hook.command) {
        denial.hook = Some(hook.command.clone());
        if others.iter().all(|other| other.event == hook.event) {
            denial.hook_event = Some(hook.event.into());
        }
    }
}
