//! Every rule and blocking hook: its hits, its uses, what slipped past it, and its flaws.

mod fields;
mod rows;

use std::collections::BTreeSet;

use super::groups::source_label;
use super::{Cell, Column, Layout, Report, Table, View, plural};
use crate::analysis::rule_use::{MatchedCalls, RuleUse, RuleUses};
use crate::denial::{Blocker, Denial};
use crate::permission::EntryKind;
use fields::RuleColumn;
use rows::{RuleKey, RuleRow};

type RuleRows = [(RuleKey, RuleRow)];

/// Returns the report, and how many flaws it names.
pub(crate) fn rules(view: &View, uses: &RuleUses) -> (Report, usize) {
    let rows = rows::rows(view, uses);
    let flaw_count = rows.iter().filter(|(_, row)| row.flaw.is_some()).count();
    let flaws_found = if flaw_count == 0 { "No flaws".into() } else { plural(flaw_count, "flaw") };
    let mut notes = notes(view);
    let (headline, mut tables) = if view.scan.found_nothing() {
        let checked = rows.iter().filter(|(key, _)| key.kind != EntryKind::Setting).count();
        let noun = if checked == 1 { "rule or hook" } else { "rules and hooks" };
        (format!("{flaws_found} in settings with {checked} {noun}"), Vec::new())
    } else {
        let can_block = |key: &RuleKey| !matches!(key.kind, EntryKind::Allow | EntryKind::Setting);
        let blocking = || rows.iter().filter(|(key, _)| can_block(key));
        let hit = blocking().filter(|(_, row)| !row.hits.is_empty()).count();
        let (count, extent) = (blocking().count(), view.extent());
        notes.splice(..0, findings(&rows, flaw_count));
        (format!("{hit} of {count} rules and hooks stopped a call{extent}"), history(&rows))
    };
    let fields = [
        RuleColumn::Rule,
        RuleColumn::CoveredBy,
        RuleColumn::From,
        RuleColumn::File,
        RuleColumn::Places,
    ];
    let is_covered = |_: &RuleKey, row: &RuleRow| row.covered_by().is_some();
    let title = "Allow rules that another covers";
    tables.push(table("covered_rules", title, &fields, &rows, is_covered));
    tables.extend([flaws(view, &rows), files(view)]);
    tables.retain(|table| !table.rows.is_empty());
    if !view.for_machines {
        for table in &mut tables {
            blank_if_all(table, RuleColumn::Places, 1);
            blank_if_all(table, RuleColumn::Ran, 0);
        }
    }
    (Report { headline, notes, tables, flat: flat(&rows), ..Report::default() }, flaw_count)
}

fn table(
    key: &'static str,
    title: &str,
    fields: &[RuleColumn],
    rows: &RuleRows,
    belongs: impl Fn(&RuleKey, &RuleRow) -> bool,
) -> Table {
    let rows: Vec<_> = rows.iter().filter(|(key, row)| belongs(key, row)).collect();
    let cells =
        |(key, row): &&(RuleKey, RuleRow)| fields.iter().map(|it| it.cell(key, row)).collect();
    let mut table = Table::new(key, title, Vec::from_iter(fields.iter().map(|it| it.column())));
    table.rows = rows.iter().map(cells).collect();
    if fields.iter().any(|field| matches!(field, RuleColumn::Hits)) {
        table.row_denials = rows.iter().map(|(_, row)| row.hits.clone()).collect();
    }
    table
}

/// Empties a column that says nothing, so that people are not shown it.
fn blank_if_all(table: &mut Table, field: RuleColumn, usual: usize) {
    let Some(at) = table.columns.iter().position(|it| it.key == field.column().key) else { return };
    if table.rows.iter().all(|row| row[at] == Cell::count(usual) || row[at] == Cell::Empty) {
        table.rows.iter_mut().for_each(|row| row[at] = Cell::Empty);
    }
}

fn flat(rows: &RuleRows) -> Table {
    use RuleColumn::*;
    #[rustfmt::skip]
    let fields = [
        Kind, Rule, Event, Source, File, Hits, LastHit, Flaw, Places, Uses, LastUse, CoveredBy, Ran,
        Slipped, SlippedEarlier, LastSlip, SlipRoute, SlipExample, CatchingRule,
    ];
    let mut flat = table("rules", "", &fields, rows, |_, _| true);
    for cell in flat.rows.iter_mut().flatten() {
        if let Cell::Recency(time) = *cell {
            *cell = Cell::Time(time);
        }
    }
    flat
}

fn count(row: &RuleRow, calls: fn(&RuleUse) -> &MatchedCalls) -> Option<usize> {
    row.usage.as_ref().map(|usage| calls(usage).count())
}

/// The tables that rest on past calls.
fn history(rows: &RuleRows) -> Vec<Table> {
    use RuleColumn::*;
    let of_kind = |kind| move |key: &RuleKey, _: &RuleRow| key.kind == kind;
    let has = |row: &RuleRow, calls| count(row, calls).is_some_and(|count| count > 0);
    let is_deny = of_kind(EntryKind::Deny);
    let any_ran = rows.iter().any(|(key, row)| is_deny(key, row) && has(row, |it| &it.matched));

    let fields = [Hits, LastHit, Ran, Rule, From, File, Places];
    let mut deny = table("deny_rules", "Deny rules", &fields, rows, is_deny);
    if any_ran {
        deny.notes.push(
            "Ran counts the calls that the rule matches but that ran, as it did not hold then. \
             `whodenied simulate` lists what a rule would stop."
                .to_owned(),
        );
    }

    let fields = [Slipped, SlippedEarlier, LastSlip, Rule, SlipRoute, SlipExample];
    let title = "Calls that slipped past a deny rule";
    let mut slips = table("slips", title, &fields, rows, |_, row| has(row, |it| &it.slipped));
    slips.notes.push(
        "Older counts those that ran before the rule's file was last changed, and so perhaps \
         before the rule."
            .to_owned(),
    );
    let examples = rows.iter().filter_map(|(_, row)| row.usage.as_ref()?.example.as_ref());
    let catching: BTreeSet<_> = examples.filter_map(|it| it.catching_rule.as_deref()).collect();
    if !catching.is_empty() {
        let rules = Vec::from_iter(catching).join(", ");
        slips.notes.push(format!("To catch such examples, also deny: {rules}"));
    }

    let is_allow = of_kind(EntryKind::Allow);
    let is_used = |key: &RuleKey, row: &RuleRow| is_allow(key, row) && has(row, |it| &it.matched);
    let is_unused = |key: &RuleKey, row: &RuleRow| {
        is_allow(key, row) && count(row, |it| &it.matched) == Some(0)
    };
    let (asking, hooks) = (
        [Hits, LastHit, Rule, From, File, Places],
        [Hits, LastHit, Hook, Event, From, File, Places],
    );
    vec![
        deny,
        slips,
        table("ask_rules", "Ask rules", &asking, rows, of_kind(EntryKind::Ask)),
        table("hooks", "Hooks that can block", &hooks, rows, of_kind(EntryKind::Hook)),
        table(
            "allow_rules",
            "Allow rules",
            &[Uses, LastUse, Rule, From, File, Places],
            rows,
            is_used,
        ),
        table(
            "unused_rules",
            "Allow rules that no call used",
            &[Rule, From, File, Places],
            rows,
            is_unused,
        ),
    ]
}

/// Sums up what the tables further down hold.
fn findings(rows: &RuleRows, flaw_count: usize) -> Option<String> {
    let (mut ran, mut slipped, mut unused) = (MatchedCalls::default(), MatchedCalls::default(), 0);
    for (key, row) in rows {
        match (key.kind, &row.usage) {
            (EntryKind::Deny, Some(usage)) => {
                ran.join(&usage.matched);
                slipped.join(&usage.slipped);
            }
            (EntryKind::Allow, Some(usage)) if usage.matched.count() == 0 => unused += 1,
            _ => {}
        }
    }
    let findings = [
        (ran.count(), "call", " that a deny rule matches ran"),
        (slipped.count(), "call", " slipped past a deny rule"),
        (unused, "allow rule", " went unused"),
        (flaw_count, "flaw", " turned up"),
    ];
    let found = findings.iter().filter(|(count, ..)| *count > 0);
    let found: Vec<_> = found.map(|(count, noun, rest)| plural(*count, noun) + rest).collect();
    if found.is_empty() { None } else { Some(found.join("; ") + ".") }
}

/// People get each flaw whole, in the order of the lines that they have to mend.
fn flaws(view: &View, rows: &RuleRows) -> Table {
    let mut flawed: Vec<_> = rows.iter().filter(|(_, row)| row.flaw.is_some()).collect();
    flawed.sort_by_key(|(_, row)| row.place());
    let fields = [RuleColumn::Rule, RuleColumn::Flaw, RuleColumn::Kind, RuleColumn::File];
    if view.for_machines {
        let cells = |(key, row): &&(RuleKey, RuleRow)| fields.map(|it| it.cell(key, row)).to_vec();
        let rows = flawed.iter().map(cells).collect();
        return Table { rows, ..Table::new("flaws", "Flaws", fields.map(RuleColumn::column)) };
    }
    let mut table =
        Table::new("flaws", "Flaws", [RuleColumn::Kind.column(), RuleColumn::Flaw.column()]);
    table.layout = Layout::Fields;
    for (key, row) in flawed {
        let text = key.text.lines().next().unwrap_or_default();
        let mut lines = format!("{text}\n{}", row.flaw.as_deref().unwrap_or_default());
        if let Cell::Path(place) = RuleColumn::File.cell(key, row) {
            lines.extend(["\nin ", &place]);
        }
        if row.flawed_places.len() > 1 {
            lines += &format!(" and {}", plural(row.flawed_places.len() - 1, "other place"));
        }
        table.rows.push(vec![RuleColumn::Kind.cell(key, row), Cell::text(lines)]);
    }
    table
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
            [
                RuleColumn::From.column(),
                RuleColumn::File.column(),
                Column::elastic("problem", "Problem"),
            ],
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
    let mut policies = view.scan.machines.iter().flat_map(|machine| machine.loaded_policies());
    if policies.any(|policy| policy.is_too_large_to_compare()) {
        notes.push("Some settings have too many rules to say which shadow or cover others.".into());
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
