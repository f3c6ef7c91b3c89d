//! Every rule and blocking hook in a machine's settings, each with its flaw.

mod overlap;
#[cfg(test)]
mod tests;

use arcstr::ArcStr;
use foldhash::HashSet;
use jiff::Timestamp;

use super::flaws::{flaw_in, grants_any_code, hook_flaw};
use super::rule::{List, Rule};
use crate::settings::{HookEvent, KeyFlaw, Layer, Machine, Policy, Source};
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
            let extensions = self.extensions(&policy).with_hooks.iter().map(|one| &one.layer);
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
    let is_of_project = matches!(layer.source, Source::Project | Source::Local);
    let blank = Entry {
        kind: EntryKind::Setting,
        text: ArcStr::new(),
        event: None,
        source: layer.source,
        file: layer.file.name.clone(),
        line: None,
        modified: layer.file.modified,
        repository: is_of_project.then(|| repository.clone()),
        flaw: None,
        covered_by: None,
    };
    let overlaps = (!policy.is_too_large_to_compare()).then(|| Overlaps::new(policy));
    let rules = layer.file.rules.iter().map(|rule| {
        let (flaw, covered_by) = judge_rule(layer, rule, overlaps.as_ref());
        let (kind, text) = (rule.list.into(), rule.text.clone());
        Entry { kind, text, line: rule.line, flaw, covered_by, ..blank.clone() }
    });
    let hooks = layer.file.hooks.iter().map(|hook| Entry {
        kind: EntryKind::Hook,
        text: hook.command.clone(),
        event: Some(hook.event),
        line: hook.line,
        flaw: layer.hooks_ignored.map(ignored).or_else(|| hook_flaw(hook, &layer.file.hooks)),
        ..blank.clone()
    });
    let keys = layer.file.key_flaws(layer.source).map(|flaw| Entry {
        text: flaw.key.as_str().into(),
        line: Some(flaw.position.line),
        flaw: Some(describe(flaw, layer.source)),
        ..blank.clone()
    });
    rules.chain(hooks).chain(keys).collect()
}

/// Returns a rule's flaw, and the rule that covers it.
fn judge_rule(
    layer: &Layer,
    rule: &Rule,
    overlaps: Option<&Overlaps>,
) -> (Option<String>, Option<ArcStr>) {
    let own = layer.why_ignored(rule).map(ignored);
    let own = own.or_else(|| Some(flaw_in(rule, layer.source)?.to_string()));
    if own.is_some() || rule.list != List::Allow {
        return (own, None);
    }
    let obstacle = overlaps.and_then(|overlaps| overlaps.obstacle(layer, rule));
    let covering = overlaps.and_then(|overlaps| overlaps.covering(layer, rule));
    let flaw = obstacle.or_else(|| grants_any_code(rule).then(|| GRANTS_ANY_CODE.to_owned()));
    (flaw, covering.map(|other| other.text.clone()))
}

fn ignored(why: &str) -> String {
    format!("ignored: {why}")
}

fn describe(flaw: &KeyFlaw, source: Source) -> String {
    if flaw.is_fatal && source != Source::Policy {
        format!("{}; Claude Code skips the whole file", flaw.fault)
    } else {
        flaw.fault.to_string()
    }
}
