//! Joins the inventory of settings with denials and uses, into one row for each rule or hook.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::Timestamp;

use crate::analysis::rule_use::{RuleUse, RuleUses};
use crate::denial::{Blocker, Denial};
use crate::permission::rule::{List, Wildcard};
use crate::permission::{Entry, EntryKind};
use crate::report::View;

const PLUGIN_ROOT: &str = "${CLAUDE_PLUGIN_ROOT}";

/// A rule is told by its source and its scope. A hook is told by its event.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RuleKey {
    pub kind: EntryKind,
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
pub(crate) struct RuleRow {
    /// The ids of the denials that it is behind.
    pub hits: Vec<ArcStr>,
    pub last_hit: Option<Timestamp>,
    pub source: Option<ArcStr>,
    pub places: BTreeSet<FileLine>,
    pub flaw: Option<String>,
    pub flawed_places: BTreeSet<FileLine>,
    /// It has an item for each place: the allow rule that covers this one there.
    covers: BTreeSet<Option<ArcStr>>,
    /// It is missing if no call was held against the rule.
    pub usage: Option<RuleUse>,
}

/// A file, and a line of it.
pub(crate) type FileLine = (ArcStr, Option<u32>);

impl RuleRow {
    /// Returns the place to look first: one with the flaw, and a main checkout before a worktree.
    pub(crate) fn place(&self) -> Option<&FileLine> {
        let places = if self.flaw.is_some() { &self.flawed_places } else { &self.places };
        places.iter().min_by_key(|(file, _)| file.len())
    }

    /// Returns a rule that covers this one, if it is covered wherever it is written.
    pub(crate) fn covered_by(&self) -> Option<ArcStr> {
        self.covers.first()?.clone()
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
        let source = Some(ArcStr::from(entry.source.name()));
        self.source = self.source.take().into_iter().chain(source).min();
        self.covers.insert(entry.covered_by);
        let place = (entry.file, entry.line);
        if let Some(flaw) = entry.flaw.map(|flaw| flaw.to_string()) {
            if self.flaw.as_ref().is_none_or(|known| flaw < *known) {
                self.flaw = Some(flaw.clone());
                self.flawed_places.clear();
            }
            if self.flaw == Some(flaw) {
                self.flawed_places.insert(place.clone());
            }
        }
        self.places.insert(place);
    }
}

/// Returns the rows with the most hits first, and then those with the most uses.
pub(crate) fn rows(view: &View, uses: &RuleUses) -> Vec<(RuleKey, RuleRow)> {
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
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|(_, row)| {
        Reverse((row.hits.len(), row.usage.as_ref().map_or(0, |usage| usage.matched.count())))
    });
    rows
}

fn count_hit<'r>(row: &'r mut RuleRow, denial: &Denial) -> &'r mut RuleRow {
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
