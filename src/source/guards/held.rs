//! Remembers guards while they do not count, so that none is dropped unseen.
//!
//! A guard is *suspended* while its file is skipped or locked, or while the sandbox is off. A
//! baseline *holds* it as it last counted, and it is *resumed* for the comparison in which it counts
//! again. Say that a file is skipped on Monday, and mended without its deny list on Tuesday.
//! Monday's baseline has the file as skipped but with Sunday's rules, and Tuesday names them.

use arcstr::ArcStr;

use super::switches::{MODE, SANDBOX, SWITCHES, needs_sandbox};
use super::{FileGuards, GuardSet, is_default, overlay};

/// This key of `held` says that the sandbox was once on.
const HAD_SANDBOX: &str = "sandbox";

impl GuardSet {
    /// Returns the baseline that follows `before`, once this set is seen.
    pub(crate) fn baseline_after(&self, before: &GuardSet) -> GuardSet {
        let mut next = self.completed_from(before);
        let holds_sandbox =
            !next.has_sandbox() && (before.has_sandbox() || before.held.contains_key(HAD_SANDBOX));
        for name in Vec::from_iter(before.files.keys().chain(next.files.keys()).cloned()) {
            let old = before.files.get(&name).cloned().unwrap_or_default();
            next.hold_file(&name, old, holds_sandbox);
            if let Some(lock) = before.locks.get(&name).filter(|_| next.skips(&name)) {
                next.locks.insert(name, lock.clone());
            }
        }
        next.files.retain(|_, file| !is_default(file));
        for key in SWITCHES.iter().map(|switch| switch.key).chain([MODE]) {
            if before.is_set_by_file_skipped_in(&next, key) || holds_sandbox && needs_sandbox(key) {
                let value = before.held.get(key).cloned().unwrap_or_else(|| before.value_of(key));
                next.held.insert(key.into(), value);
            }
        }
        if holds_sandbox {
            next.held.insert(HAD_SANDBOX.into(), "true".into());
        }
        next
    }

    fn hold_file(&mut self, name: &ArcStr, old: FileGuards, holds_sandbox: bool) {
        let lock = self.locks.get(name).cloned().unwrap_or_default();
        let file = self.files.entry(name.clone()).or_default();
        if file.skipped.is_some() {
            *file = FileGuards { skipped: file.skipped.take(), ..old };
            return;
        }
        if lock.rules.is_some() {
            (file.deny, file.ask) = (old.deny, old.ask);
        }
        if lock.hooks.is_some() {
            file.hooks = old.hooks;
        }
        if holds_sandbox {
            file.unsandboxed = old.unsandboxed;
            file.lists.retain(|key, _| !needs_sandbox(key));
            file.lists.extend(old.lists.into_iter().filter(|(key, _)| needs_sandbox(key)));
        }
    }

    /// Returns this baseline with all that counts again in `after` back in force.
    pub(super) fn resumed_in(mut self, after: &GuardSet) -> GuardSet {
        for (key, value) in std::mem::take(&mut self.held) {
            let key = if key == HAD_SANDBOX { SANDBOX.into() } else { key };
            let is_off = !after.has_sandbox() && needs_sandbox(&key);
            let stays_off = key == SANDBOX && !after.has_sandbox() && !self.is_set_by_skipped(&key);
            if is_off || stays_off || self.is_set_by_file_skipped_in(after, &key) {
                continue;
            } else if key == MODE {
                self.mode = Some(value);
            } else {
                overlay(&mut self.switches, &[(key, value.parse().ok())].into());
            }
        }
        for (name, file) in self.files.iter_mut().filter(|(name, _)| !after.skips(name)) {
            file.skipped = None;
            let Some(lock) = self.locks.get_mut(name) else { continue };
            // The allow rules that a lock kept out are news when it is lifted.
            if lock.rules.take_if(|_| after.rules_lock(name).is_none()).is_some() {
                file.allow.clear();
            }
            lock.hooks.take_if(|_| after.hooks_lock(name).is_none());
        }
        self
    }

    /// Leaves a project only the files that one of these sets has. The machine holds the others.
    pub(crate) fn with_files_of(mut self, sets: [&GuardSet; 2]) -> GuardSet {
        self.files.retain(|name, _| sets.iter().any(|set| set.files.contains_key(name)));
        self
    }

    fn is_set_by_skipped(&self, key: &str) -> bool {
        self.is_set_by_file_skipped_in(self, key)
    }

    fn is_set_by_file_skipped_in(&self, other: &GuardSet, key: &str) -> bool {
        self.files.iter().any(|(name, file)| file.sets.contains(key) && other.skips(name))
    }

    fn value_of(&self, key: &str) -> ArcStr {
        match SWITCHES.iter().find(|switch| switch.key == key) {
            Some(switch) => self.is_on(switch).to_string().into(),
            None => self.mode.clone().unwrap_or_default(),
        }
    }
}
