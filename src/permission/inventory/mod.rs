//! Every rule and blocking hook in a machine's settings, each with its flaw.

mod overlap;

use arcstr::ArcStr;
use foldhash::HashSet;
use jiff::Timestamp;

use super::flaws::{flaw_in, grants_any_code, hook_flaw};
use super::rule::{List, Rule};
use crate::settings::{HookEvent, Layer, Machine, Policy, Source};
use overlap::Overlaps;

/// Each allow rule is held against every other rule, which takes too long with more than this.
const MAX_COMPARED_RULES: usize = 5_000;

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
    pub source: Source,
    pub file: ArcStr,
    pub line: Option<u32>,
    pub modified: Option<Timestamp>,
    /// For a project's own files, the project with its worktrees folded into one.
    pub repository: Option<ArcStr>,
    pub flaw: Option<String>,
    /// Another allow rule that allows all that this one does.
    pub covered_by: Option<ArcStr>,
}

impl Machine {
    /// Covers the machine-wide files and the projects loaded so far.
    pub(crate) fn inventory(&self) -> Vec<Entry> {
        // The project without a folder sorts first, so that no one project's rules shadow a
        // machine-wide one.
        self.load_project("");
        let (mut entries, mut seen) = (Vec::new(), HashSet::default());
        for policy in self.loaded_policies() {
            let extensions = self.extensions(&policy).layers.iter().map(|(layer, _)| layer);
            let folders = &policy.folders;
            let repository = self.repository(&folders.flavour.spell(&folders.project));
            for layer in policy.layers.iter().chain(extensions) {
                if seen.insert((layer.source, layer.file.name.clone())) {
                    entries.extend(entries_of(&policy, layer, &repository));
                }
            }
        }
        entries
    }
}

impl Policy {
    /// Whether the inventory leaves out which of its allow rules are shadowed or covered.
    pub(crate) fn is_too_large_to_compare(&self) -> bool {
        self.layers.iter().map(|layer| layer.file.rules.len()).sum::<usize>() > MAX_COMPARED_RULES
    }
}

fn entries_of(policy: &Policy, layer: &Layer, repository: &ArcStr) -> Vec<Entry> {
    let ignored = |why: Option<&str>| why.map(|why| format!("ignored: {why}"));
    let is_of_project = matches!(layer.source, Source::Project | Source::Local);
    let entry = |kind, text: ArcStr, line, flaw| Entry {
        kind,
        text,
        event: None,
        source: layer.source,
        file: layer.file.name.clone(),
        line,
        modified: layer.file.modified,
        repository: if is_of_project { Some(repository.clone()) } else { None },
        flaw,
        covered_by: None,
    };
    let overlaps = Overlaps::new(policy);
    let of_rule = |rule: &Rule| {
        let mut flaw =
            ignored(layer.rules_ignored).or_else(|| Some(flaw_in(rule, layer.source)?.to_string()));
        let mut covered_by = None;
        if rule.list == List::Allow && flaw.is_none() {
            if !policy.is_too_large_to_compare() {
                flaw = overlaps.obstacle(layer, rule);
                covered_by = overlaps.covering(layer, rule).map(|other| other.text.clone());
            }
            if flaw.is_none() && grants_any_code(rule) {
                flaw = Some(
                    "grants any code: it lets the agent run whatever it likes, unasked".to_owned(),
                );
            }
        }
        Entry { covered_by, ..entry(rule.list.into(), rule.text.clone(), rule.line, flaw) }
    };
    let hooks = layer.file.hooks.iter().map(|hook| {
        let flaw = ignored(layer.hooks_ignored).or_else(|| hook_flaw(hook));
        let entry = entry(EntryKind::Hook, hook.command.clone(), hook.line, flaw);
        Entry { event: Some(hook.event), ..entry }
    });
    let keys = layer.file.key_flaws.iter().map(|it| {
        entry(EntryKind::Setting, it.key.as_str().into(), it.line, Some(it.problem.clone()))
    });
    layer.file.rules.iter().map(of_rule).chain(hooks).chain(keys).collect()
}
