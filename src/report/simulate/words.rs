//! What a change did to a call, and why, in words.

use crate::analysis::simulate::{CallRow, ChangedBy, VerdictChange};
use crate::report::Cell;
use crate::report::explain::in_brief;

pub(super) fn title(effect: VerdictChange) -> &'static str {
    match effect {
        VerdictChange::Stopped => "Stopped",
        VerdictChange::PromptAdded => "Prompts added",
        VerdictChange::PromptSaved => "Prompts saved",
        VerdictChange::ToClassifier => "Left to the classifier",
        VerdictChange::Allowed => "Newly allowed",
        VerdictChange::Unknown => "Left in doubt",
    }
}

pub(super) fn effect_in_words(row: &CallRow) -> &'static str {
    match row.effect() {
        Some(VerdictChange::Stopped) => "stopped",
        Some(VerdictChange::PromptAdded) => "prompt added",
        Some(VerdictChange::PromptSaved) => "prompt saved",
        Some(VerdictChange::ToClassifier) => "left to the classifier",
        Some(VerdictChange::Allowed) => "newly allowed",
        Some(VerdictChange::Unknown) => "left in doubt",
        None if row.slip().is_some() => "slipped past",
        None => "unchanged",
    }
}

pub(super) fn changed_by_cell(changed_by: &ChangedBy, effect: VerdictChange) -> Cell {
    match changed_by {
        ChangedBy::NewRule(rule) | ChangedBy::OldRule(rule) => Cell::text(rule),
        ChangedBy::LostRule(rule) => Cell::text(format!("without {rule}")),
        ChangedBy::NewHook(hook) => Cell::text(format!("hook {hook}")),
        ChangedBy::LostHook(hook) => Cell::text(format!("without hook {hook}")),
        ChangedBy::NoRuleFor(name)
            if matches!(effect, VerdictChange::PromptSaved | VerdictChange::Allowed) =>
        {
            Cell::text(format!("the mode, for {name}"))
        }
        ChangedBy::NoRuleFor(name) => Cell::text(format!("no rule for {name}")),
        ChangedBy::ReadAfterCd => Cell::text("cd, under any Read deny rule"),
        ChangedBy::ReadByXargs => Cell::text("xargs, under any Read deny or ask rule"),
        ChangedBy::Other(reason) => Cell::text(in_brief(*reason)),
    }
}
