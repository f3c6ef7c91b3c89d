//! Every deny rule, ask rule and blocking hook, with its hits.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use arcstr::ArcStr;
use jiff::Timestamp;

use super::groups::source_label;
use super::{Cell, Column, Report, Table, View, plural};
use crate::denial::{Blocker, Denial};
use crate::permission::EntryKind;
use crate::permission::rule::Wildcard;

const PLUGIN_ROOT: &str = "${CLAUDE_PLUGIN_ROOT}";

const KIND: Column = Column::fixed("kind", "Kind");
const HITS: Column = Column::fixed("hits", "Hits");
const LAST: Column = Column::fixed("last_hit", "Last");
const RULE: Column = Column::elastic("rule", "Rule or hook");
const SOURCE: Column = Column::fixed("source", "From");
const FILE: Column = Column::elastic("file", "File");
const FLAW: Column = Column::elastic("flaw", "Flaw");

/// A rule is told by its source and, on one machine, its file. A hook is told by its event.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    kind: &'static str,
    text: ArcStr,
    source_or_event: Option<ArcStr>,
    file: Option<ArcStr>,
}

#[derive(Default)]
struct Usage {
    hits: usize,
    last: Option<Timestamp>,
    source: Option<ArcStr>,
    places: BTreeSet<(ArcStr, Option<u32>)>,
    flaw: Option<String>,
}

impl Usage {
    fn place(&self) -> Cell {
        match (self.places.first(), self.places.len()) {
            (Some((file, Some(line))), 1) => Cell::Path(arcstr::format!("{file}:{line}")),
            (Some((file, None)), 1) => Cell::Path(file.clone()),
            (None, _) => Cell::Empty,
            (_, places) => Cell::text(plural(places, "place")),
        }
    }
}

fn usages(view: &View) -> Vec<(Key, Usage)> {
    let by_file = view.scan.homes.len() <= 1 && !view.has_several_origins();
    let file = |name: &ArcStr| if by_file { Some(name.clone()) } else { None };
    let mut usages: BTreeMap<Key, Usage> = BTreeMap::new();
    for entry in view.scan.machines.iter().flat_map(|machine| machine.inventory()) {
        let kind = match entry.kind {
            EntryKind::Deny => "deny",
            EntryKind::Ask => "ask",
            EntryKind::Allow => "allow",
            EntryKind::Hook => "hook",
        };
        let (source_or_event, file) = match entry.event {
            Some(event) => (Some(event.name().into()), None),
            None => (Some(entry.source.name().into()), file(&entry.file)),
        };
        let text = view.masked(&entry.text).as_ref().into();
        let usage = usages.entry(Key { kind, text, source_or_event, file }).or_default();
        usage.source = Some(entry.source.name().into());
        usage.places.insert((entry.file, entry.line));
        usage.flaw = usage
            .flaw
            .take()
            .into_iter()
            .chain(entry.flaw.map(|flaw| view.masked(&flaw).into_owned()))
            .min();
    }
    let texts = usages.keys().map(|key| &key.text);
    let plugin_hooks: Vec<_> = texts.filter(|text| text.contains(PLUGIN_ROOT)).cloned().collect();
    for denial in view.scan.denials.iter() {
        let rule = denial.rule.clone().map(|text| {
            let file = denial.rule_file.as_ref().and_then(file);
            let key = Key { kind: "deny", text, source_or_event: denial.rule_source.clone(), file };
            // A deny rule can also be the reason for a prompt.
            let is_deny_rule = denial.blocker == Blocker::DenyRule || usages.contains_key(&key);
            if is_deny_rule { key } else { Key { kind: "ask", ..key } }
        });
        let hook = denial.hook.clone().map(|text| Key {
            kind: "hook",
            text: as_written(text, &plugin_hooks),
            source_or_event: denial.hook_event.clone(),
            file: None,
        });
        for key in rule.into_iter().chain(hook) {
            let is_rule = key.kind != "hook";
            let usage = usages.entry(key).or_default();
            (usage.hits, usage.last) = (usage.hits + 1, usage.last.max(denial.time));
            if is_rule && usage.source.is_none() {
                usage.source = denial.rule_source.clone();
                usage.places.extend(denial.rule_file.clone().map(|file| (file, None)));
            }
        }
    }
    let mut usages: Vec<_> = usages.into_iter().collect();
    usages.sort_by_key(|(_, usage)| Reverse(usage.hits));
    usages
}

/// Newer clients name a plugin's hook with the plugin's folder filled in.
fn as_written(recorded: ArcStr, plugin_hooks: &[ArcStr]) -> ArcStr {
    let fits =
        |written: &&ArcStr| Wildcard::new(&written.replace(PLUGIN_ROOT, "*")).matches(&recorded);
    match plugin_hooks.iter().filter(fits).collect::<Vec<_>>()[..] {
        [only] => only.clone(),
        _ => recorded,
    }
}

pub fn rules(view: &View) -> Report {
    let usages = usages(view);
    let source = |usage: &Usage| Cell::maybe(usage.source.as_deref().map(source_label));
    let event = |key: &Key| match key.kind {
        "hook" => Cell::maybe(key.source_or_event.clone()),
        _ => Cell::Empty,
    };
    let of_kind = |kind, key, title, heading| {
        let rows = usages.iter().filter(|(key, _)| key.kind == kind).map(|(key, usage)| {
            let last = usage.last.map_or(Cell::Empty, Cell::Recency);
            vec![
                Cell::count(usage.hits),
                last,
                if kind == "hook" { Cell::Path(key.text.clone()) } else { Cell::text(&key.text) },
                event(key),
                source(usage),
                usage.place(),
            ]
        });
        let columns =
            [HITS, LAST, Column { heading, ..RULE }, Column::fixed("event", "Event"), SOURCE, FILE];
        Table { rows: rows.collect(), ..Table::new(key, title, columns) }
    };
    let mut flaws = Table::new("flaws", "Rules that do nothing", [RULE, FLAW]);
    flaws.layout = super::Layout::Fields;
    flaws.rows.extend(usages.iter().filter_map(|(key, usage)| {
        let from = usage.source.as_deref().map_or("", source_label);
        Some(vec![
            Cell::text(&key.text),
            Cell::text(format!("{} ({from} {})", usage.flaw.as_ref()?, key.kind)),
        ])
    }));

    let mut flat = Table::new(
        "rules",
        "",
        [KIND, RULE, Column::fixed("event", ""), SOURCE, FILE, HITS, LAST, FLAW],
    );
    flat.rows.extend(usages.iter().map(|(key, usage)| {
        let (source, last) =
            (Cell::maybe(usage.source.clone()), usage.last.map_or(Cell::Empty, Cell::Time));
        vec![
            Cell::text(key.kind),
            Cell::text(&key.text),
            event(key),
            source,
            usage.place(),
            Cell::count(usage.hits),
            last,
            Cell::maybe(usage.flaw.clone()),
        ]
    }));

    let blocking = || usages.iter().filter(|(key, _)| key.kind != "allow");
    let hit = blocking().filter(|(_, usage)| usage.hits > 0).count();
    let tables = [
        of_kind("deny", "deny_rules", "Deny rules", "Rule"),
        of_kind("ask", "ask_rules", "Ask rules", "Rule"),
        of_kind("hook", "hooks", "Hooks that can block", "Hook"),
        flaws,
        files(view),
    ];
    Report {
        headline: format!(
            "{hit} of {} rules and hooks stopped a call{}",
            blocking().count(),
            view.extent()
        ),
        notes: notes(view),
        tables: tables.into_iter().filter(|table| !table.rows.is_empty()).collect(),
        flat,
        overview: None,
    }
}

fn files(view: &View) -> Table {
    let files = view.scan.machines.iter().flat_map(|machine| machine.files());
    let files: BTreeSet<_> =
        files.map(|(source, file)| (file.name.clone(), source, file.problem.clone())).collect();
    let rows = files.into_iter().map(|(name, source, problem)| {
        vec![Cell::text(source_label(source)), Cell::Path(name), Cell::maybe(problem)]
    });
    Table {
        rows: rows.collect(),
        ..Table::new(
            "files",
            "Files consulted",
            [SOURCE, FILE, Column::elastic("problem", "Problem")],
        )
    }
}

fn notes(view: &View) -> Vec<String> {
    let unnamed = |denial: &&Denial| match denial.blocker {
        Blocker::DenyRule => denial.rule.is_none(),
        Blocker::Hook | Blocker::HookReview => denial.hook.is_none(),
        _ => false,
    };
    let unnamed = view.scan.denials.iter().filter(unnamed).count();
    let mut notes = Vec::from_iter(view.left_out());
    if unnamed > 0 {
        let denials = plural(unnamed, "denial");
        notes.push(format!("Not counted: {denials} by a rule or hook that could not be named."));
    }
    let policies = view.scan.machines.iter().flat_map(|machine| {
        machine
            .loaded_policies()
            .into_iter()
            .map(|policy| machine.extensions(&policy).unread.clone())
    });
    let unread: BTreeSet<_> = policies.flatten().collect();
    if !unread.is_empty() {
        let names = Vec::from_iter(unread).join(", ");
        notes.push(format!("Hooks could not be read from: {}.", view.masked(&names)));
    }
    if view.has_second_hand_rows() {
        notes.push(
            "An export or ledger holds no settings: its rules with no hits, and those that do \
             nothing, are missing."
                .to_owned(),
        );
    }
    notes
}
