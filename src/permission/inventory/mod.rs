//! Every rule and hook in a machine's settings, each with its flaw.

mod overlap;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::BTreeMap;

use arcstr::ArcStr;
use foldhash::HashSet;
use jiff::Timestamp;

use super::flaws::{
    Flaw, FlawKind, ScriptFolders, exclusion_flaw, flaw_in, grants_any_code, hook_flaw, script_flaw,
};
use super::rule::{List, Rule};
use crate::fs::name_of;
use crate::settings::hooks::Hook;
use crate::settings::{HookEvent, KeyFault, KeyFlaw, Layer, Machine, Policy, ScriptFault, Source};
use overlap::Overlaps;

/// Each allow rule is held against every other rule, which takes too long with more than this.
const MAX_COMPARED_RULES: usize = 5_000;
const GRANTS_ANY_CODE: &str = "grants any code: it lets the agent run whatever it likes, unasked";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum EntryKind {
    Deny,
    Ask,
    Allow,
    Hook,
    /// A key that has a flaw. Other keys are not listed.
    Setting,
}

impl From<List> for EntryKind {
    fn from(list: List) -> EntryKind {
        match list {
            List::Deny => EntryKind::Deny,
            List::Ask => EntryKind::Ask,
            List::Allow => EntryKind::Allow,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Entry {
    pub kind: EntryKind,
    /// The rule, the hook's command, or the key.
    pub text: ArcStr,
    pub event: Option<HookEvent>,
    /// It is a hook that cannot block.
    pub is_passive: bool,
    pub source: Source,
    pub file: ArcStr,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub modified: Option<Timestamp>,
    /// For a project's own files, the project with its worktrees folded into one.
    pub repository: Option<ArcStr>,
    pub flaw: Option<Flaw>,
    /// Another allow rule that allows all that this one does.
    pub covered_by: Option<ArcStr>,
}

impl Machine {
    /// Covers the machine-wide files and the projects loaded so far.
    pub(crate) fn inventory(&self) -> Vec<Entry> {
        self.inventory_with(&|path| self.root()?.script_fault(path))
    }

    /// Returns the faults of scripts that `inventory` meets, for a copy of the machine to state.
    pub(crate) fn broken_scripts(&self) -> BTreeMap<String, ScriptFault> {
        let broken = RefCell::new(BTreeMap::new());
        self.inventory_with(&|path| {
            let fault = self.root()?.script_fault(path)?;
            broken.borrow_mut().insert(path.to_owned(), fault);
            Some(fault)
        });
        broken.into_inner()
    }

    fn inventory_with(&self, fault_of: &dyn Fn(&str) -> Option<ScriptFault>) -> Vec<Entry> {
        // The project without a folder sorts first, so that no one project's rules shadow a
        // machine-wide one.
        self.load_project("");
        let (mut entries, mut seen) = (Vec::new(), HashSet::default());
        for policy in self.loaded_policies() {
            let extensions = self.extensions(&policy).with_hooks.iter().map(|one| &one.layer);
            let folders = &policy.folders;
            let repository = self.repository(&folders.flavour.spell(&folders.project));
            for layer in policy.layers.iter().chain(extensions) {
                if seen.insert((layer.source, layer.file.name.clone())) {
                    let scripts = self.script_folders(&policy, layer, fault_of);
                    entries.extend(entries_of(&policy, layer, &repository, &scripts));
                }
            }
        }
        entries
    }

    /// A `--settings` file lies on this computer, but beside a copy it may be a part of that.
    fn script_folders<'f>(
        &self,
        policy: &Policy,
        layer: &Layer,
        fault_of: &'f dyn Fn(&str) -> Option<ScriptFault>,
    ) -> ScriptFolders<'f> {
        let (folders, project) = (&policy.folders, layer.project_on_disk());
        let is_beside_copy = self.root().is_some_and(|root| root.is_copy());
        if layer.source == Source::Flag {
            return ScriptFolders::on_disk(project.filter(|_| !is_beside_copy));
        }
        ScriptFolders {
            project: project.and_then(|project| self.root()?.path_of(&name_of(project))),
            home: folders.homes.first().cloned(),
            fault_of,
        }
    }
}

impl Policy {
    /// Returns the entries with a flaw, of files that lie on this computer but may be meant for
    /// others. Of a file that the client skips, it leaves out those that only say so.
    pub(crate) fn flawed_entries(&self) -> Vec<Entry> {
        let mut flawed = Vec::new();
        for layer in &self.layers {
            let scripts = ScriptFolders::on_disk(layer.project_on_disk());
            let entries = entries_of(self, layer, &ArcStr::new(), &scripts).into_iter();
            let is_skipped = layer.is_skipped();
            flawed.extend(entries.filter(|entry| {
                entry.flaw.is_some() && (!is_skipped || entry.kind == EntryKind::Setting)
            }));
        }
        flawed
    }

    /// Whether the inventory leaves out which of its allow rules are shadowed or covered.
    pub(crate) fn is_too_large_to_compare(&self) -> bool {
        self.layers.iter().map(|layer| layer.file.rules.len()).sum::<usize>() > MAX_COMPARED_RULES
    }
}

fn entries_of(
    policy: &Policy,
    layer: &Layer,
    repository: &ArcStr,
    scripts: &ScriptFolders,
) -> Vec<Entry> {
    let is_of_project = matches!(layer.source, Source::Project | Source::Local);
    let blank = Entry {
        kind: EntryKind::Setting,
        text: ArcStr::new(),
        event: None,
        is_passive: false,
        source: layer.source,
        file: layer.file.name.clone(),
        line: None,
        column: None,
        modified: layer.file.modified,
        repository: is_of_project.then(|| repository.clone()),
        flaw: None,
        covered_by: None,
    };
    let overlaps = (!policy.is_too_large_to_compare()).then(|| Overlaps::new(policy));
    let rules = layer.file.rules.iter().map(|rule| {
        let (flaw, covered_by) = judge_rule(layer, rule, overlaps.as_ref());
        let (kind, text) = (rule.list.into(), rule.text.clone());
        Entry {
            kind,
            text,
            line: rule.line,
            column: rule.column,
            flaw,
            covered_by,
            ..blank.clone()
        }
    });
    let hooks = layer.file.hooks.iter().chain(&layer.file.passive_hooks).map(|hook| Entry {
        kind: EntryKind::Hook,
        text: hook.command.clone(),
        event: Some(hook.event),
        line: hook.line,
        column: hook.column,
        is_passive: hook.is_passive,
        flaw: if hook.is_passive { None } else { judge_hook(layer, hook, scripts) },
        ..blank.clone()
    });
    let keys = layer.file.key_flaws(layer.source).map(|flaw| Entry {
        text: flaw.key.as_str().into(),
        line: Some(flaw.position.line),
        column: Some(flaw.position.column),
        flaw: Some(judge_key(flaw, layer.source)),
        ..blank.clone()
    });
    let exclusions = layer.file.exclusions.iter().filter_map(|(entry, position)| {
        Some(Entry {
            text: "sandbox.excludedCommands[]".into(),
            line: Some(position.line),
            column: Some(position.column),
            flaw: Some(exclusion_flaw(entry)?),
            ..blank.clone()
        })
    });
    rules.chain(hooks).chain(keys).chain(exclusions).collect()
}

/// Returns a rule's flaw, and the rule that covers it.
fn judge_rule(
    layer: &Layer,
    rule: &Rule,
    overlaps: Option<&Overlaps>,
) -> (Option<Flaw>, Option<ArcStr>) {
    let own = layer.why_ignored(rule).map(ignored).or_else(|| flaw_in(rule, layer.source));
    if let Some(flaw) = own {
        return (Some(flaw.breaking_a_guard(rule.list != List::Allow)), None);
    }
    if rule.list != List::Allow {
        return (overlaps.and_then(|overlaps| overlaps.way_round(layer, rule)), None);
    }
    let obstacle = overlaps.and_then(|overlaps| overlaps.obstacle(layer, rule));
    let covering = overlaps.and_then(|overlaps| overlaps.covering(layer, rule));
    let any_code = grants_any_code(rule).then(|| FlawKind::AnyCode.flaw(GRANTS_ANY_CODE));
    (obstacle.or(any_code), covering.map(|other| other.text.clone()))
}

fn judge_hook(layer: &Layer, hook: &Hook, scripts: &ScriptFolders) -> Option<Flaw> {
    let flaw = (layer.hooks_ignored.map(ignored))
        .or_else(|| hook_flaw(hook, &layer.file.hooks))
        .or_else(|| script_flaw(hook.program.as_ref()?, scripts))?;
    Some(flaw.breaking_a_guard(hook.event.guards_calls()))
}

fn ignored(why: &str) -> Flaw {
    FlawKind::Ignored.flaw(format!("ignored: {why}"))
}

fn judge_key(flaw: &KeyFlaw, source: Source) -> Flaw {
    let kind = match flaw.fault {
        KeyFault::Unparsable(_) => FlawKind::InvalidJson,
        KeyFault::WrongType { .. } | KeyFault::WrongValue { .. } | KeyFault::Missing { .. } => {
            FlawKind::InvalidValue
        }
        KeyFault::StrayHooks => FlawKind::StrayHooks,
        KeyFault::Misnamed { .. } => FlawKind::MisnamedKey,
        KeyFault::Repeated { .. } => FlawKind::RepeatedKey,
        KeyFault::IgnoredIn(_) => FlawKind::Ignored,
    };
    let skips = flaw.is_fatal && source != Source::Policy;
    let cost = if skips { "; Claude Code skips the whole file" } else { "" };
    let is_error = skips || kind == FlawKind::InvalidJson || flaw.loses_a_guard();
    kind.flaw(format!("{}{cost}", flaw.fault)).breaking_a_guard(is_error)
}
