//! A *topic* is what a blocker's denials are grouped by: the thing that a reader would change.
//!
//! A hook that says "src/a.rs is too long" and then "src/b.rs is too long" has one topic, since the
//! two messages share a template. Its "No pushes" is a second topic.
//!
//! Where a blocker has no words, programs get a topic for each name of a call. People get one for
//! the message, whatever its calls, and another for those that are mended by now.

use arcstr::ArcStr;

use super::action::{action, hook_name};
use super::groups::source_label;
use super::reason::{self, cause_in_words, classifier_label};
use crate::denial::{Blocker, Cause, Denial};

#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Topic {
    /// The rule, the hook or the classifier's label.
    pub name: Option<ArcStr>,
    /// The rule's source, the hook's event, or the cause.
    pub detail: Option<ArcStr>,
    /// The template of the blocker's own words.
    template: Option<String>,
    /// It stands in where there is neither a name nor words.
    pub action: Option<ArcStr>,
    pub is_mended: bool,
}

/// The client's checks quote the call after about so many words.
const FIXED_WORDS: usize = 6;
const SLEEP_GUARD: &str = "waiting with sleep is not allowed";

pub(super) fn name(denial: &Denial) -> Option<ArcStr> {
    match denial.blocker {
        Blocker::AutoModeBlock => classifier_label(denial),
        Blocker::Hook | Blocker::HookReview => denial.hook.clone(),
        _ => denial.rule.clone().or_else(|| denial.hook.clone()),
    }
}

impl Topic {
    pub(crate) fn by_call(denial: &Denial) -> Topic {
        let topic = Topic::by_words(denial);
        let action = topic.lacks_words().then(|| action(denial));
        Topic { action, ..topic }
    }

    pub(crate) fn by_message(denial: &Denial, is_mended: bool) -> Topic {
        let topic = Topic::by_words(denial);
        match denial.blocker {
            _ if is_mended => Topic { is_mended, ..Topic::default() },
            _ if denial.is_sleep_guard() => Topic { template: Some(SLEEP_GUARD.into()), ..topic },
            Blocker::SafetyCheck => {
                let template = reason::template(denial).map(|whole| opening(&whole));
                Topic { template, ..topic }
            }
            _ => topic,
        }
    }

    pub(crate) fn lacks_words(&self) -> bool {
        self.name.is_none() && self.template.is_none()
    }

    fn by_words(denial: &Denial) -> Topic {
        let name = name(denial);
        let is_broken = denial.cause == Some(Cause::BrokenHook);
        let detail = match denial.blocker {
            Blocker::DenyRule => {
                denial.rule_source.as_deref().map(|source| source_label(source).into())
            }
            Blocker::Hook | Blocker::HookReview if is_broken => Some("(broken)".into()),
            Blocker::Hook | Blocker::HookReview => denial.hook_event.clone(),
            Blocker::AutoModeBlock => None,
            _ => denial.cause.map(|cause| cause.name().into()),
        };
        // The classifier words each block anew, and the client's checks quote the call.
        let template = match denial.blocker {
            Blocker::AutoModeBlock | Blocker::DenyRule if name.is_some() => None,
            Blocker::SafetyCheck => None,
            _ => reason::template(denial),
        };
        Topic { name, detail, template, action: None, is_mended: false }
    }
}

fn opening(template: &str) -> String {
    Vec::from_iter(template.split(' ').take(FIXED_WORDS)).join(" ")
}

/// Returns the reason on one line: the rule, the words or the cause.
pub(crate) fn why(denial: &Denial) -> Option<String> {
    if denial.is_sleep_guard() {
        return Some(SLEEP_GUARD.into());
    }
    let (name, gist) = (name(denial), reason::gist(denial));
    let is_hook = name.is_some() && name == denial.hook;
    let name = name.map(|name| if is_hook { script_name(&name) } else { name.to_string() });
    let name = name.as_deref();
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

pub(crate) fn why_or_unknown(denial: &Denial) -> String {
    let is_rule = denial.blocker == Blocker::DenyRule;
    why(denial)
        .unwrap_or_else(|| if is_rule { "(rule not found)" } else { "(no reason at hand)" }.into())
}

/// Returns `guard.sh` for `bash "$DIR/hooks/guard.sh"`. Any other command keeps its words.
fn script_name(command: &str) -> String {
    let words: Vec<_> = command.split_whitespace().take(4).collect();
    match words[..] {
        [.., last] if words.len() < 4 && last.contains(['/', '\\']) => {
            let name = last.rsplit(['/', '\\']).next().unwrap_or(last).trim_matches(['"', '\'']);
            if name.contains('.') || words.len() == 1 { name.into() } else { hook_name(command) }
        }
        _ => hook_name(command),
    }
}
