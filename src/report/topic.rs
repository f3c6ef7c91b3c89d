//! A *topic* is what a blocker's denials are grouped by: the thing that a reader would change.

use std::cmp::Reverse;

use arcstr::ArcStr;
use rayon::prelude::*;

use super::action::action;
use super::groups::{Group, group, source_label};
use super::reason::{self, cause_in_words, classifier_label};
use crate::denial::{Blocker, Cause, Denial};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Topic {
    /// The rule, the hook or the classifier's label.
    pub name: Option<ArcStr>,
    /// The rule's source, the hook's event, or the cause.
    pub detail: Option<ArcStr>,
    /// The shape of the blocker's own words.
    shape: Option<String>,
    /// It stands in where there is neither a name nor words.
    pub action: Option<ArcStr>,
}

fn name(denial: &Denial) -> Option<ArcStr> {
    match denial.blocker {
        Blocker::AutoModeBlock => classifier_label(denial),
        Blocker::Hook | Blocker::HookReview => denial.hook.clone(),
        _ => denial.rule.clone().or_else(|| denial.hook.clone()),
    }
}

fn topic(denial: &Denial) -> Topic {
    let name = name(denial);
    let is_broken = denial.cause == Some(Cause::BrokenHook);
    let detail = match denial.blocker {
        Blocker::DenyRule => denial.rule_source.as_deref().map(|it| source_label(it).into()),
        Blocker::Hook | Blocker::HookReview if is_broken => Some("(broken)".into()),
        Blocker::Hook | Blocker::HookReview => denial.hook_event.clone(),
        Blocker::AutoModeBlock => None,
        _ => denial.cause.map(|cause| cause.name().into()),
    };
    // The classifier words each block anew, and the client's checks quote the call.
    let shape = match denial.blocker {
        Blocker::AutoModeBlock | Blocker::DenyRule if name.is_some() => None,
        Blocker::SafetyCheck => None,
        _ => reason::shape(denial),
    };
    let action = if name.is_none() && shape.is_none() { Some(action(denial)) } else { None };
    Topic { name, detail, shape, action }
}

pub(crate) fn by_topic<'a>(denials: &[&'a Denial]) -> Vec<Group<'a, Topic>> {
    let keyed = denials.par_iter().with_min_len(16).map(|&denial| (topic(denial), denial));
    let mut topics = group(keyed.collect::<Vec<_>>());
    // Among rows of one size, those with a reason come first.
    topics.sort_by_key(|it| (Reverse(it.denials.len()), it.key.action.is_some()));
    topics
}

/// The reason on one line: the rule, the words or the cause.
pub(crate) fn why(denial: &Denial) -> Option<String> {
    let (name, gist) = (name(denial), reason::gist(denial));
    let is_hook = name.is_some() && name == denial.hook;
    let name = name.as_deref().map(|name| if is_hook { script_name(name) } else { name });
    let remark = match denial.blocker {
        Blocker::DenyRule => denial.rule_source.as_deref().map(source_label),
        _ => denial.cause.map(cause_in_words),
    };
    match (name, gist, remark) {
        (Some(name), _, _) if denial.cause == Some(Cause::BrokenHook) => {
            Some(format!("{name} is broken"))
        }
        (Some(name), Some(gist), _) if !gist.contains(name) => Some(format!("{name}: {gist}")),
        (_, Some(gist), _) => Some(gist),
        (Some(name), None, Some(remark)) => Some(format!("{name} ({remark})")),
        (Some(name), None, None) => Some(name.to_owned()),
        (None, None, Some(source)) if denial.blocker == Blocker::DenyRule => {
            Some(format!("a {source} rule that is not at hand"))
        }
        (None, None, remark) => remark.map(str::to_owned),
    }
}

/// What to say where `why` has nothing.
pub(crate) fn for_want_of_reason(blocker: Blocker) -> &'static str {
    match blocker {
        Blocker::DenyRule => "(rule not found)",
        _ => "(no reason given)",
    }
}

/// `guard.sh` for `bash "$DIR/hooks/guard.sh"`. Any other command stays whole.
fn script_name(command: &str) -> &str {
    let words: Vec<_> = command.split_whitespace().take(4).collect();
    match words[..] {
        [.., last] if words.len() < 4 && last.contains(['/', '\\']) => {
            let name = last.rsplit(['/', '\\']).next().unwrap_or(last).trim_matches(['"', '\'']);
            if name.contains('.') || words.len() == 1 { name } else { command }
        }
        _ => command,
    }
}
