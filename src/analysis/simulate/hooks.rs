//! What hooks add to the comparison of one call.

use std::path::PathBuf;

use arcstr::ArcStr;

use super::tally::{ChangeTopic, ChangedBy, HookCells};
use crate::analysis::hook_run::{HookResult, HookUse, Hooked};
use crate::analysis::replay::CallSource;
use crate::hook_answer::Failure;
use crate::settings::hooks::Hook;
use crate::settings::{HookEvent, Policy};

/// The hooks of these events have a say before a call.
pub(super) const EVENTS: [HookEvent; 2] = [HookEvent::PreToolUse, HookEvent::PermissionRequest];

/// Whether a transcript lies in one of the user's config folders, and is judged by this machine's
/// settings. A stream that lies elsewhere may have come from anywhere, whatever folder it names.
pub(super) fn is_own(source: &CallSource, own_configs: &[PathBuf]) -> bool {
    let is_this_machine = source.machine.root().is_some_and(|root| !root.is_copy());
    source.machine.config().is_some_and(|config| {
        let mut own = own_configs.iter();
        is_this_machine
            && source.file.starts_with(&config.name)
            && own.any(|own| same_file::is_same_file(own, &config.name).unwrap_or(false))
    })
}

/// Returns the hooks of `EVENTS` that one policy has and the other lacks.
pub(super) fn changed_hooks(before: &Policy, after: &Policy) -> Vec<Hook> {
    let only_before = guards(before).filter(|hook| !guards(after).any(|other| other == *hook));
    let only_after = guards(after).filter(|hook| !guards(before).any(|other| other == *hook));
    only_before.chain(only_after).cloned().collect()
}

fn guards(policy: &Policy) -> impl Iterator<Item = &Hook> {
    let layers = policy.layers.iter().filter(|layer| layer.hooks_ignored.is_none());
    let hooks = layers.flat_map(|layer| &layer.file.hooks);
    hooks.filter(|hook| EVENTS.contains(&hook.event))
}

/// One call's verdicts before and after the change, with their hooks.
pub(super) struct HookedPair<'p> {
    pub before: Hooked<'p>,
    pub after: Hooked<'p>,
    pub changed_hooks: &'p [Hook],
    /// The user asked for the answers of all hooks, and not only of those that the change brings.
    pub wants_all: bool,
}

impl HookedPair<'_> {
    fn is_changed(&self, used: &HookUse) -> bool {
        self.changed_hooks.contains(used.hook)
    }

    /// Returns the hook that came or went, if it decides.
    pub(super) fn changed_by(&self) -> Option<ChangedBy> {
        let [new, lost] = [&self.after, &self.before].map(|side| {
            let used = side.deciding_hook().filter(|used| self.is_changed(used))?;
            Some(used.hook.command.clone())
        });
        new.map(ChangedBy::NewHook).or(lost.map(ChangedBy::LostHook))
    }

    /// Returns the hooks that the report speaks of: those that hold after the change, and those
    /// that it drops and whose answer is not known.
    fn reported(&self) -> impl Iterator<Item = &HookUse<'_>> {
        let after = self.after.hooks.iter().filter(|used| self.wants_all || self.is_changed(used));
        let lost = self.before.hooks.iter().filter(|used| self.is_changed(used));
        after.chain(lost.filter(|used| used.run.is_err()))
    }

    /// Whether a hook that bears on the call did not run. A new one that cannot start is more
    /// likely mistyped than harmless.
    pub(super) fn lacks_an_answer(&self) -> bool {
        self.reported().any(|used| match used.result() {
            HookResult::NotRun(_) => true,
            HookResult::Failed(Failure::NotFound | Failure::NotExecutable) => self.is_changed(used),
            _ => false,
        })
    }

    pub(super) fn has_a_failure(&self) -> bool {
        self.reported().any(|used| matches!(used.result(), HookResult::Failed(_)))
    }

    /// Returns a topic for each hook, with what the hook said.
    pub(super) fn answers(&self) -> Vec<(ChangeTopic, Option<ArcStr>)> {
        let mut answers = Vec::from_iter(self.reported().map(|used| {
            let (hook, result) = (used.hook.command.clone(), used.result());
            (ChangeTopic::Answered { result, hook }, used.said())
        }));
        answers.sort();
        answers.dedup_by(|one, other| one.0 == other.0);
        answers
    }

    /// A row names the hook that decided, or else the one with the gravest result.
    pub(super) fn cells(&self) -> Option<HookCells> {
        let gravest = self.reported().min_by_key(|used| (used.result(), &used.hook.command));
        let used = self.after.deciding_hook().or(gravest)?;
        Some(HookCells {
            hook: used.hook.command.clone(),
            result: used.result(),
            said: used.said(),
            took: used.run.as_ref().ok().map(|run| run.took),
        })
    }
}
