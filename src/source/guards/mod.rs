//! A machine's guards, as uploads state them and the ledger keeps them.
//!
//! A *set* is what guards the sessions of one folder: the rules and hooks of each file, and the
//! switches that all files add up to. The *machine's set* is that of a folder with no settings of
//! its own. A project has only what differs from it, so that equal machines have equal sets.
//!
//! Say that the user's file denies `Bash(rm *)`, and that `/srv/shop` switches the hooks off:
//!
//! ```text
//! machine:   {"files": {"~/.claude/settings.json": {"deny": ["Bash(rm *)"]}}, "mode": "default"}
//! /srv/shop: {"locks": {…}, "switches": {"disableAllHooks": true}, "files": {…}}
//! ```

mod compare;
mod held;
mod lists;
mod read;
mod spelling;
mod switches;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::redact::redact;
pub(crate) use compare::{Comparison, Weakening, WeakeningKind};
pub(crate) use read::{GuardReader, loosened};

/// Files go by names that are the same on every machine.
const USER_FILE: &str = "~/.claude/settings.json";

/// The guards of one config folder at one time.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Guards {
    pub machine: Arc<GuardSet>,
    /// Each project whose settings were all looked for.
    pub projects: BTreeMap<ArcStr, Arc<GuardSet>>,
    /// Copies of one time differ, so none is known to be the machine's.
    pub is_disputed: bool,
}

/// By the place of a config folder on its machine, and by when its copy was made. A home that is
/// read in place has no time.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct GuardHistory(pub BTreeMap<(ArcStr, Option<Timestamp>), Guards>);

/// The guards of one config folder, as findings hold them.
#[derive(Serialize, Deserialize)]
pub(super) struct Statement {
    config: ArcStr,
    machine: GuardSet,
    projects: BTreeMap<ArcStr, GuardSet>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct GuardSet {
    #[serde(skip_serializing_if = "is_default")]
    files: BTreeMap<ArcStr, FileGuards>,
    /// By file.
    #[serde(skip_serializing_if = "is_default")]
    locks: BTreeMap<ArcStr, Lock>,
    #[serde(skip_serializing_if = "is_default")]
    mode: Option<ArcStr>,
    /// Those that do not have their default.
    #[serde(skip_serializing_if = "is_default")]
    switches: BTreeMap<ArcStr, Option<bool>>,
    /// Nothing is known of a file whose name starts with one of these.
    #[serde(skip_serializing_if = "is_default")]
    unread: BTreeSet<ArcStr>,
    /// Only a baseline has these: by key, the value that a suspended switch or mode last had.
    #[serde(skip_serializing_if = "is_default")]
    held: BTreeMap<ArcStr, ArcStr>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
struct FileGuards {
    /// Why the client skips the file, which then has only what a baseline holds.
    #[serde(skip_serializing_if = "is_default")]
    skipped: Option<ArcStr>,
    #[serde(skip_serializing_if = "is_default")]
    deny: BTreeSet<ArcStr>,
    #[serde(skip_serializing_if = "is_default")]
    ask: BTreeSet<ArcStr>,
    /// Only the rules that grant any code, or open the whole home folder.
    #[serde(skip_serializing_if = "is_default")]
    allow: BTreeSet<ArcStr>,
    /// The entries of `sandbox.excludedCommands`.
    #[serde(skip_serializing_if = "is_default")]
    unsandboxed: BTreeSet<ArcStr>,
    /// By key, the paths and domains that it denies or grants.
    #[serde(skip_serializing_if = "is_default")]
    lists: BTreeMap<ArcStr, BTreeSet<ArcStr>>,
    #[serde(skip_serializing_if = "is_default")]
    hooks: BTreeSet<HookGuard>,
    /// The keys of the switches that it sets.
    #[serde(skip_serializing_if = "is_default")]
    sets: BTreeSet<ArcStr>,
}

/// A hook that can stop a call or a prompt.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
struct HookGuard {
    event: ArcStr,
    matcher: ArcStr,
    command: ArcStr,
    #[serde(rename = "if", skip_serializing_if = "is_default")]
    condition: Option<ArcStr>,
    #[serde(skip_serializing_if = "is_default")]
    fails_closed: bool,
}

/// Why the client ignores the rules or the hooks of a file that it reads.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
struct Lock {
    #[serde(skip_serializing_if = "is_default")]
    rules: Option<ArcStr>,
    #[serde(skip_serializing_if = "is_default")]
    hooks: Option<ArcStr>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl GuardHistory {
    pub(crate) fn of(config: ArcStr, time: Option<Timestamp>, guards: Guards) -> GuardHistory {
        GuardHistory([((config, time), guards)].into())
    }

    pub(crate) fn join(&mut self, other: GuardHistory) {
        for (key, other) in other.0 {
            let own = self.0.entry(key).or_insert_with(|| other.clone());
            own.is_disputed |= other.is_disputed || own.machine != other.machine;
            for (project, set) in other.projects {
                own.is_disputed |= *own.projects.entry(project).or_insert(set.clone()) != set;
            }
        }
    }

    /// Returns it masked, as findings hold it.
    pub(super) fn statements(&self) -> Vec<Statement> {
        let known = self.0.iter().filter(|(_, guards)| !guards.is_disputed);
        let statements = known.map(|((config, _), Guards { machine, projects, .. })| Statement {
            config: mask(config),
            machine: machine.masked(),
            projects: projects.iter().map(|(name, set)| (mask(name), set.masked())).collect(),
        });
        statements.collect()
    }

    pub(super) fn stated(statements: Vec<Statement>, time: Timestamp) -> GuardHistory {
        let mut history = GuardHistory::default();
        for Statement { config, machine, projects } in statements {
            let projects = projects.into_iter().map(|(name, set)| (name, Arc::new(set))).collect();
            let guards = Guards { machine: Arc::new(machine), projects, is_disputed: false };
            history.join(GuardHistory::of(config, Some(time), guards));
        }
        history
    }
}

impl GuardSet {
    /// Returns a project's whole set, given what it has of its own.
    pub(crate) fn with(&self, project: &GuardSet) -> GuardSet {
        let mut whole = self.clone();
        overlay(&mut whole.files, &project.files);
        overlay(&mut whole.locks, &project.locks);
        overlay(&mut whole.switches, &project.switches);
        whole.mode = project.mode.clone().or(whole.mode);
        whole.held.retain(|key, _| project.files.values().all(|file| !file.sets.contains(key)));
        overlay(&mut whole.held, &project.held);
        whole.unread.extend(project.unread.iter().cloned());
        whole
    }

    /// The opposite of `with`.
    pub(crate) fn without(self, machine: &GuardSet) -> GuardSet {
        GuardSet {
            files: difference(self.files, &machine.files),
            locks: difference(self.locks, &machine.locks),
            switches: difference(self.switches, &machine.switches),
            mode: self.mode.filter(|mode| machine.mode.as_ref() != Some(mode)),
            unread: &self.unread - &machine.unread,
            held: difference(self.held, &machine.held),
        }
    }

    /// Returns it with each file that could not be read as the other set has it.
    fn completed_from(&self, other: &GuardSet) -> GuardSet {
        let mut whole = self.clone();
        for (name, file) in other.files.iter().filter(|(name, _)| self.is_unread(name)) {
            whole.files.entry(name.clone()).or_insert_with(|| file.clone());
            for key in &file.sets {
                if key == switches::MODE {
                    whole.mode = other.mode.clone();
                } else {
                    let value = other.switches.get(key).copied().flatten();
                    overlay(&mut whole.switches, &[(key.clone(), value)].into());
                }
            }
            // Whether other files count may hang on those switches.
            if !file.sets.is_empty() {
                overlay(&mut whole.locks, &other.locks);
            }
        }
        whole.unread.retain(|start| {
            other.is_unread(start) || other.unread.iter().any(|name| name.starts_with(&**start))
        });
        whole
    }

    /// Returns each file that the client skips, with the reason.
    pub(crate) fn skipped_files(&self) -> impl Iterator<Item = (&ArcStr, &ArcStr)> {
        self.files.iter().filter_map(|(name, file)| Some((name, file.skipped.as_ref()?)))
    }

    fn is_unread(&self, file: &str) -> bool {
        self.unread.iter().any(|start| file.starts_with(&**start))
    }

    pub(crate) fn masked(&self) -> GuardSet {
        let locks = self.locks.iter().map(|(name, Lock { rules, hooks })| {
            (mask(name), Lock { rules: rules.as_ref().map(mask), hooks: hooks.as_ref().map(mask) })
        });
        GuardSet {
            files: self.files.iter().map(|(name, file)| (mask(name), file.masked())).collect(),
            locks: locks.collect(),
            mode: self.mode.as_ref().map(mask),
            switches: self.switches.iter().map(|(key, &value)| (mask(key), value)).collect(),
            unread: mask_all(&self.unread),
            held: self.held.clone(),
        }
    }
}

impl FileGuards {
    fn masked(&self) -> FileGuards {
        let hooks = self.hooks.iter().map(|hook| HookGuard {
            event: mask(&hook.event),
            matcher: mask(&hook.matcher),
            command: mask(&hook.command),
            condition: hook.condition.as_ref().map(mask),
            fails_closed: hook.fails_closed,
        });
        FileGuards {
            skipped: self.skipped.as_ref().map(mask),
            deny: mask_all(&self.deny),
            ask: mask_all(&self.ask),
            allow: mask_all(&self.allow),
            unsandboxed: mask_all(&self.unsandboxed),
            lists: self.lists.iter().map(|(key, list)| (mask(key), mask_all(list))).collect(),
            hooks: hooks.collect(),
            sets: mask_all(&self.sets),
        }
    }
}

fn mask(text: &ArcStr) -> ArcStr {
    redact(text).as_ref().into()
}

fn mask_all(texts: &BTreeSet<ArcStr>) -> BTreeSet<ArcStr> {
    texts.iter().map(mask).collect()
}

/// A default value stands for no entry.
fn overlay<T: Clone + Default + PartialEq>(
    base: &mut BTreeMap<ArcStr, T>,
    changes: &BTreeMap<ArcStr, T>,
) {
    base.extend(changes.clone());
    base.retain(|_, value| !is_default(value));
}

/// Returns the changes with which `overlay` makes `whole` of `base`.
fn difference<T: Default + PartialEq>(
    mut whole: BTreeMap<ArcStr, T>,
    base: &BTreeMap<ArcStr, T>,
) -> BTreeMap<ArcStr, T> {
    for key in base.keys() {
        whole.entry(key.clone()).or_default();
    }
    whole.retain(|key, value| base.get(key) != Some(value));
    whole
}
