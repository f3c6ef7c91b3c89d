//! Joins the inventory of settings with denials and uses, into one row for each rule or hook.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use crate::analysis::hook_health::HookHealth;
use crate::analysis::rule_use::{RuleUse, RuleUses};
use crate::denial::{Blocker, Denial};
use crate::permission::rule::{List, Wildcard};
use crate::permission::{Entry, EntryKind};
use crate::report::{View, plural};
use crate::settings::HookEvent;
use crate::sorting::Sorting;

const PLUGIN_ROOT: &str = "${CLAUDE_PLUGIN_ROOT}";

/// A rule is told by its source and its scope. A hook is told by its event.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RuleKey {
    pub kind: EntryKind,
    /// It is empty for the runs of an event that name no hook.
    pub text: ArcStr,
    source_or_event: Option<ArcStr>,
    /// On one machine, a rule's repository or else its file. Across machines there is none.
    scope: Option<ArcStr>,
}

impl RuleKey {
    pub(crate) fn event(&self) -> Option<ArcStr> {
        if self.kind == EntryKind::Hook { self.source_or_event.clone() } else { None }
    }
}

#[derive(Default)]
pub(crate) struct RuleRow<'a> {
    /// The ids of the denials that it is behind.
    pub hits: Vec<ArcStr>,
    pub last_hit: Option<Timestamp>,
    pub source: Option<ArcStr>,
    pub places: BTreeSet<FileLine>,
    pub flaw: Option<String>,
    /// What to paste in its place, to mend that flaw.
    pub rewrite: Option<ArcStr>,
    pub flawed_places: BTreeSet<FileLine>,
    /// It has an item for each place: the allow rule that covers this one there.
    covers: BTreeSet<Option<ArcStr>>,
    /// It is missing if no call was held against the rule.
    pub usage: Option<RuleUse>,
    /// Whether it is a hook that cannot block, or none is named.
    pub is_passive: bool,
    pub health: HookHealth<'a>,
    /// Some failures on its event name no hook, and may be its own.
    is_suspect: bool,
}

/// A file, and a line of it.
pub(crate) type FileLine = (ArcStr, Option<u32>);

impl RuleRow<'_> {
    /// Returns the place to look first: one with the flaw, and a main checkout before a worktree.
    pub(crate) fn place(&self) -> Option<&FileLine> {
        let places = if self.flaw.is_some() { &self.flawed_places } else { &self.places };
        places.iter().min_by_key(|(file, _)| file.len())
    }

    /// Returns a rule that covers this one, if it is covered wherever it is written.
    pub(crate) fn covered_by(&self) -> Option<ArcStr> {
        self.covers.first()?.clone()
    }

    /// It is missing where nothing speaks for or against the hook.
    pub(crate) fn failures(&self) -> Option<usize> {
        let has_run_well =
            self.health.timed_runs > 0 && !self.health.was_cancelled && !self.is_suspect;
        Some(self.health.failures()).filter(|&count| count > 0 || has_run_well)
    }

    fn add(&mut self, entry: Entry, uses: &RuleUses) {
        let list = match entry.kind {
            EntryKind::Allow => Some(List::Allow),
            EntryKind::Deny => Some(List::Deny),
            _ => None,
        };
        if let Some(list) = list
            && uses.has_tried(&entry.file)
        {
            let usage = self.usage.get_or_insert_default();
            uses.of(&entry.file, list, &entry.text).into_iter().for_each(|more| usage.join(more));
        }
        let flaw =
            entry.flaw.as_ref().map(ToString::to_string).or_else(|| unseen_calls(&entry, uses));
        let source = Some(ArcStr::from(entry.source.name()));
        self.source = self.source.take().into_iter().chain(source).min();
        self.is_passive = entry.is_passive && (self.is_passive || self.places.is_empty());
        self.covers.insert(entry.covered_by);
        let place = (entry.file, entry.line);
        if let Some(flaw) = flaw {
            if self.flaw.as_ref().is_none_or(|known| flaw < *known) {
                self.flaw = Some(flaw.clone());
                self.rewrite =
                    entry.flaw.as_ref().and_then(|flaw| flaw.to_paste()).map(ArcStr::from);
                self.flawed_places.clear();
            }
            if self.flaw == Some(flaw) {
                self.flawed_places.insert(place.clone());
            }
        }
        self.places.insert(place);
    }
}

/// Returns the flaw of a guard on Bash, if commands went through PowerShell.
fn unseen_calls(entry: &Entry, uses: &RuleUses) -> Option<String> {
    let is_guard = entry.event == Some(HookEvent::PreToolUse) && !entry.is_passive;
    let unseen = uses.unseen_by.get(&entry.text).filter(|_| is_guard)?;
    Some(format!(
        "misses calls: it runs on Bash and not on PowerShell, so it never saw {} that ran; write \
         the matcher Bash|PowerShell",
        plural(unseen.count(), "PowerShell call")
    ))
}

/// Returns the rows with the most hits first, and then by their uses, failures and time.
pub(crate) fn rows<'a>(view: &View<'a>, uses: &RuleUses) -> Vec<(RuleKey, RuleRow<'a>)> {
    // A machine with no denials shows only in `homes`, and one that sent findings only in denials.
    let is_mixed = !view.scan.machines.is_empty() && view.scan.replayable.missing().count() > 0;
    let is_one_machine = view.scan.homes.len() <= 1 && !view.has_several_origins() && !is_mixed;
    let mut scopes = HashMap::default();
    let mut rows: BTreeMap<RuleKey, RuleRow> = BTreeMap::new();
    for entry in view.scan.machines.iter().flat_map(|machine| machine.inventory()) {
        let scope = entry.repository.as_ref().unwrap_or(&entry.file);
        let scope = scopes.entry(entry.file.clone()).or_insert_with(|| scope.clone()).clone();
        let (source_or_event, scope) = match entry.event {
            Some(event) => (event.name(), None),
            None => (entry.source.name(), is_one_machine.then_some(scope)),
        };
        let text = view.masked(&entry.text).as_ref().into();
        let key = RuleKey {
            kind: entry.kind,
            text,
            source_or_event: Some(source_or_event.into()),
            scope,
        };
        rows.entry(key).or_default().add(entry, uses);
    }

    let texts = rows.keys().map(|key| &key.text);
    let plugin_hooks: Vec<_> = texts.filter(|text| text.contains(PLUGIN_ROOT)).cloned().collect();
    for denial in view.scan.denials.iter() {
        if let Some(text) = denial.rule.clone() {
            let scope = match &denial.rule_file {
                Some(file) if is_one_machine => Some(scopes.get(file).unwrap_or(file).clone()),
                _ => None,
            };
            let source_or_event = denial.rule_source.clone();
            let mut key = RuleKey { kind: EntryKind::Deny, text, source_or_event, scope };
            // A deny rule can also be the reason for a prompt.
            if denial.blocker != Blocker::DenyRule && !rows.contains_key(&key) {
                key.kind = EntryKind::Ask;
            }
            let row = count_hit(rows.entry(key).or_default(), denial);
            if row.source.is_none() {
                row.source = denial.rule_source.clone();
                row.places.extend(denial.rule_file.clone().map(|file| (file, None)));
            }
        }
        if let Some(text) = denial.hook.clone() {
            let (text, source_or_event) =
                (as_written(text, &plugin_hooks), denial.hook_event.clone());
            let key = RuleKey { kind: EntryKind::Hook, text, source_or_event, scope: None };
            count_hit(rows.entry(key).or_default(), denial);
        }
    }
    add_hook_runs(view, &plugin_hooks, &mut rows);
    let mut rows = Vec::from_iter(rows);
    rows.order_by_key(|(_, row)| {
        let uses = row.usage.as_ref().map_or(0, |usage| usage.matched.count());
        Reverse((row.hits.len(), uses, row.health.failures(), row.health.time_ms))
    });
    rows
}

/// A hook that no settings have gets a row here.
fn add_hook_runs<'a>(
    view: &View<'a>,
    plugin_hooks: &[ArcStr],
    rows: &mut BTreeMap<RuleKey, RuleRow<'a>>,
) {
    let (mut texts, mut unnamed_failures) = (HashMap::default(), HashSet::default());
    for run in &view.scan.hook_runs {
        let text = texts.entry(&run.hook).or_insert_with(|| {
            let recorded = view.masked(run.hook.as_deref().unwrap_or_default());
            as_written(recorded.as_ref().into(), plugin_hooks)
        });
        let (text, source_or_event) = (text.clone(), Some(run.event.clone()));
        if run.hook.is_none() && run.failed.is_some() {
            unnamed_failures.insert(source_or_event.clone());
        }
        let key = RuleKey { kind: EntryKind::Hook, text, source_or_event, scope: None };
        let is_passive = run.hook.is_none() || !run.event.parse().is_ok_and(HookEvent::can_block);
        let row = rows.entry(key).or_insert_with(|| RuleRow { is_passive, ..RuleRow::default() });
        row.health.add(run);
    }
    for (key, row) in rows {
        row.is_suspect = unnamed_failures.contains(&key.event());
    }
}

fn count_hit<'r, 'a>(row: &'r mut RuleRow<'a>, denial: &Denial) -> &'r mut RuleRow<'a> {
    row.hits.push(denial.id.clone());
    row.last_hit = row.last_hit.max(denial.time);
    row
}

/// Newer clients name a plugin's hook with the plugin's folder filled in.
fn as_written(recorded: ArcStr, plugin_hooks: &[ArcStr]) -> ArcStr {
    let fitting = plugin_hooks
        .iter()
        .filter(|written| Wildcard::new(&written.replace(PLUGIN_ROOT, "*")).matches(&recorded));
    match fitting.collect::<Vec<_>>()[..] {
        [only] => only.clone(),
        _ => recorded,
    }
}
