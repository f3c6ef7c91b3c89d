//! Names the rule or hook behind a denial.

use std::ops::Range;

use super::context::Context;
use super::decide::decide;
use super::request::Request;
use super::rule::{List, Rule, same_rule};
use crate::call::Call;
use crate::denial::{Attribution, Basis, Blocker, Cause, Denial};
use crate::settings::{Changes, Layer, Machine, Policy, Source, worktree_top};
use crate::tool::Tool;

impl Machine {
    /// Fills in the rule or the hook. `call` is None for a prompt, a turn's end, or a call that was
    /// not found.
    pub(crate) fn attribute(&self, denial: &mut Denial, call: Option<&Call>) {
        if denial.hook.is_some() {
            denial.hook_basis.get_or_insert(Attribution::Recorded);
            self.name_by_status_message(denial, call);
        } else if matches!(denial.blocker, Blocker::Hook | Blocker::HookReview)
            || denial.cause == Some(Cause::HookAsked)
        {
            self.name_hook(denial, call);
        }
        if denial.rule.is_some() {
            denial.rule_basis.get_or_insert(Attribution::Recorded);
        }

        let tool_is_missing =
            denial.blocker == Blocker::Unknown && denial.cause == Some(Cause::ToolRemoved);
        let is_denied = denial.blocker == Blocker::DenyRule || tool_is_missing;
        let lists: &[List] = match denial.rule {
            _ if is_denied => &[List::Deny],
            // A message may name a deny rule as the reason for a prompt.
            Some(_) => &[List::Ask, List::Deny],
            None if ask_rule_may_explain(denial) => &[List::Ask],
            None => return,
        };
        let call = if tool_is_missing { None } else { call };
        let Some(list) = lists.iter().copied().find(|&list| self.name_rule(denial, call, list))
        else {
            return;
        };
        if tool_is_missing {
            (denial.blocker, denial.basis) = (Blocker::DenyRule, Basis::Settings);
        } else if list == List::Ask
            && !matches!(denial.cause, Some(Cause::DontAsk | Cause::HostFailed))
        {
            denial.cause = Some(Cause::AskRule);
        }
    }

    /// Returns whether a rule of the list was found.
    fn name_rule(&self, denial: &mut Denial, call: Option<&Call>, list: List) -> bool {
        let mut context = Context::of(denial);
        let policy = self.policy(&context.project);
        if name_from(&policy, &context, denial, call, list, true) {
            return true;
        }
        // A file from `--settings` may be a copy of the managed settings.
        if recorded_source(denial) == Some(Source::Policy.name()) {
            let copies = policy.layers.iter().filter(|layer| layer.source == Source::Flag);
            for copy in copies {
                let mut changes = Changes::default();
                changes.files.push((Source::Policy, copy.file.clone()));
                if name_from(&policy.changed(&changes), &context, denial, call, list, true) {
                    return true;
                }
            }
        }
        // Not every client records that a session moved to a worktree or another folder.
        let cwd = context.cwd.clone().unwrap_or_default();
        let folder = worktree_top(&cwd).unwrap_or(&cwd);
        if list == List::Ask || folder.is_empty() || folder == context.project {
            return false;
        }
        context.project = folder.into();
        name_from(&self.policy(folder), &context, denial, call, list, false)
    }

    /// Returns the bytes of the command that the denial's rule matched.
    pub(crate) fn offending_part(&self, denial: &Denial, call: &Call) -> Option<Range<usize>> {
        let rule = Rule::parse(denial.rule.as_deref()?, List::Deny, None);
        let context = Context::of(denial);
        let policy = self.policy(&context.project);
        let layer =
            policy.layers.iter().find(|layer| Some(&layer.file.name) == denial.rule_file.as_ref());
        Request::new(&policy, &context, call).hit(&rule, layer).filter(|span| !span.is_empty())
    }
}

fn recorded_source(denial: &Denial) -> Option<&str> {
    denial.rule_source.as_deref().or_else(|| denial.reason_code.as_deref()?.strip_prefix("rule:"))
}

/// Names the first rule that matches, and returns whether there was one. `is_sure` is false if the
/// policy may not be the one that held.
fn name_from(
    policy: &Policy,
    context: &Context,
    denial: &mut Denial,
    call: Option<&Call>,
    list: List,
    is_sure: bool,
) -> bool {
    if policy.rules(list).next().is_none() {
        return false;
    }
    let mut found: Vec<(&Layer, &Rule)> = match (&denial.rule, call, &denial.tool) {
        (Some(named), ..) => {
            policy.rules(list).filter(|(_, rule)| same_rule(&rule.text, named)).collect()
        }
        (None, Some(call), _) => {
            let stops = decide(policy, context, call).stops.into_iter();
            stops
                .filter(|stop| stop.rule.list == list)
                .map(|stop| (stop.layer, stop.rule))
                .collect()
        }
        (None, None, Some(tool)) => {
            policy.rules(list).filter(|(_, rule)| rule.covers_tool(tool)).collect()
        }
        (None, None, None) => Vec::new(),
    };
    let source = recorded_source(denial);
    found.retain(|(layer, _)| source.is_none_or(|source| source == layer.source.name()));
    found.dedup_by_key(|(layer, rule)| (layer.file.name.clone(), rule.text.clone()));
    let Some(&(layer, rule)) = found.first() else { return false };

    let is_certain = is_sure && found.len() == 1 && (policy.complete || source.is_some());
    if denial.rule_basis.is_none() {
        denial.rule_basis =
            Some(if is_certain { Attribution::Replayed } else { Attribution::Uncertain });
        if found.len() > 1 {
            for (layer, rule) in &found {
                denial.detail.candidates.push(arcstr::format!(
                    "{} ({})",
                    rule.text,
                    layer.file.name
                ));
            }
        }
    }
    denial.rule = Some(rule.text.clone());
    denial.rule_source = Some(layer.source.name().into());
    denial.rule_file = Some(layer.file.name.clone());
    denial.detail.rule_line = rule.line;
    true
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
