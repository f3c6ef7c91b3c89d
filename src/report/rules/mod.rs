//! Every rule and hook: its hits, its uses, what slipped past it, its failures and its flaws.

mod cells;
mod entries;
mod hooks;

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::groups::source_label;
use super::table::{LABEL, VALUE};
use super::{Audience, Cell, Column, Layout, MainTable, Report, Table, View, plural};
use crate::analysis::rule_use::{MatchedCalls, RuleUses};
use crate::denial::{Blocker, Denial};
use crate::permission::EntryKind::{self, Allow, Ask, Deny, Setting};
use crate::sorting::Sorting;
use crate::source::Coverage;
use cells::RuleColumn::{self, *};
use entries::{RuleKey, RuleRow};

type RuleRows<'a> = [(RuleKey, RuleRow<'a>)];

/// The keys of the tables that call for a change, the most pressing first. They open the report.
const TO_CHANGE: [&str; 5] = ["hook_failures", "flaws", "slips", "offers", "covered_rules"];

/// Returns the report, and how many flaws it names. People get the files that were read without a
/// problem only if it `lists_files`.
pub(crate) fn rules(
    view: &View,
    uses: &RuleUses,
    sessions: &HashSet<Coverage>,
    lists_files: bool,
) -> (Report, usize) {
    let rows = entries::rows(view, uses);
    let flaw_count = rows.iter().filter(|(_, row)| row.flaw.is_some()).count();
    let flaws_found = if flaw_count == 0 { "No flaws".into() } else { plural(flaw_count, "flaw") };
    let mut notes = notes(view);
    let (headline, mut tables) = if view.scan.found_nothing() {
        let checked = rows.iter().filter(|(key, _)| key.kind != Setting).count();
        let noun = if checked == 1 { "rule or hook" } else { "rules and hooks" };
        (format!("{flaws_found} in settings with {checked} {noun}"), Vec::new())
    } else {
        let blocking = rows
            .iter()
            .filter(|(key, row)| !matches!(key.kind, Allow | Setting) && !row.is_passive);
        let hit = blocking.clone().filter(|(_, row)| !row.hits.is_empty()).count();
        let (count, extent) = (blocking.count(), view.extent());
        notes.splice(..0, highlights(&rows, flaw_count));
        let mut tables = vec![hooks::failures(view, &rows)];
        tables.extend(history(
            &rows,
            super::offers::offers(view, &uses.offers),
            hooks::caveats(&rows, sessions),
        ));
        (format!("{hit} of {count} rules and hooks stopped a call{extent}"), tables)
    };
    let (title, fields) =
        ("Allow rules that another covers", [Rule, CoveredBy, From, File, Places]);
    tables.push(table("covered_rules", title, &fields, &rows, |_, row| row.covered_by().is_some()));
    tables.push(flaws(&rows));
    tables.order_by_key(|table| TO_CHANGE.iter().take_while(|&&key| key != table.key).count());
    tables.push(files(view, lists_files).only_for(Audience::People));
    tables.push(files(view, true).only_for(Audience::Programs));
    let mut report = Report::new(headline, notes, tables);
    let all = all_rules(&rows);
    report.main = MainTable::whole(&all);
    report.tables.push(all);
    (report, flaw_count)
}

fn table(
    key: &'static str,
    title: &str,
    fields: &[RuleColumn],
    rows: &RuleRows,
    belongs: impl Fn(&RuleKey, &RuleRow) -> bool,
) -> Table {
    let rows: Vec<_> = rows.iter().filter(|(key, row)| belongs(key, row)).collect();
    let mut table = Table::of(key, title, &rows);
    for &field in fields {
        let is_telling = rows.iter().any(|(key, row)| field.is_telling(key, row));
        table =
            table.column(field.column().shown_if(is_telling), |(key, row)| field.cell(key, row));
        if matches!(field, Hits) {
            table = table.linked(|(_, row)| row.hits.clone());
        }
    }
    table.finish()
}

fn all_rules(rows: &RuleRows) -> Table {
    #[rustfmt::skip]
    let fields = [
        Kind, Rule, Event, Source, File, Hits, LastHit, Flaw, Places, Uses, LastUse, CoveredBy, Ran,
        Slipped, SlippedEarlier, LastSlip, SlipRoute, SlipExample, CatchingRule, Failures, Failure,
        LastFailure, TimedRuns, TimeMs, Unguarded, Error, Remedy,
    ];
    table("rules", "", &fields, rows, |_, _| true).only_for(Audience::Programs)
}

/// Returns how many calls that ran the rule matches, if it is of this kind and any were tried.
fn matched(kind: EntryKind, key: &RuleKey, row: &RuleRow) -> Option<usize> {
    row.usage.as_ref().filter(|_| key.kind == kind).map(|usage| usage.matched.count())
}

/// Returns the tables that rest on past calls.
fn history(rows: &RuleRows, offers: Table, on_hooks: Vec<String>) -> Vec<Table> {
    let any_ran = rows.iter().any(|(key, row)| matched(Deny, key, row) > Some(0));
    let fields = [Hits, LastHit, Ran, Rule, From, File, Places];
    let mut deny = table("deny_rules", "Deny rules", &fields, rows, |key, _| key.kind == Deny);
    if any_ran {
        deny.notes.push(
            "Ran counts the calls that the rule matches but that ran, as it did not hold then. \
             `whodenied simulate` lists what a rule would stop."
                .to_owned(),
        );
    }

    let fields = [Slipped, SlippedEarlier, LastSlip, Rule, SlipRoute, SlipExample];
    let title = "Calls that slipped past a deny rule";
    let mut slips = table("slips", title, &fields, rows, |_, row| {
        row.usage.as_ref().is_some_and(|usage| usage.slipped.count() > 0)
    });
    slips.notes.push(
        "Older counts those that ran before the rule's file was last changed, and so perhaps \
         before the rule."
            .to_owned(),
    );

    let fields = [Hits, LastHit, Rule, From, File, Places];
    let ask = table("ask_rules", "Ask rules", &fields, rows, |key, _| key.kind == Ask);
    let fields =
        [Hits, LastHit, Failures, TimedRuns, Time, Hook, HookName, Event, From, File, Places];
    let mut hooks = table("hooks", "Hooks that can block", &fields, rows, |key, row| {
        key.kind == EntryKind::Hook && !row.is_passive
    });
    let mut others =
        table("other_hooks", "Other hooks", &fields[2..], rows, |_, row| row.is_passive);
    if others.rows.is_empty() { &mut hooks } else { &mut others }.notes.extend(on_hooks);
    let fields = [Uses, LastUse, Rule, From, File, Places];
    let used = table("allow_rules", "Allow rules", &fields, rows, |key, row| {
        matched(Allow, key, row) > Some(0)
    });
    let (title, fields) = ("Allow rules that no call used", [Rule, From, File, Places]);
    let unused =
        table("unused_rules", title, &fields, rows, |key, row| matched(Allow, key, row) == Some(0));
    vec![deny, slips, offers, ask, hooks, others, used, unused]
}

/// Sums up what the tables further down hold.
fn highlights(rows: &RuleRows, flaw_count: usize) -> Option<String> {
    let (mut ran, mut slipped, mut unused) = (MatchedCalls::default(), MatchedCalls::default(), 0);
    for (key, row) in rows {
        match (key.kind, &row.usage) {
            (Deny, Some(usage)) => {
                ran.join(&usage.matched);
                slipped.join(&usage.slipped);
            }
            (Allow, Some(usage)) if usage.matched.count() == 0 => unused += 1,
            _ => {}
        }
    }
    let unguarded = HashSet::from_iter(rows.iter().flat_map(|(_, row)| row.health.unguarded()));
    let highlights = [
        (unguarded.len(), "call", " ran unguarded"),
        (rows.iter().map(|(_, row)| row.health.failures()).sum(), "hook run", " failed"),
        (ran.count(), "call", " that a deny rule matches ran"),
        (slipped.count(), "call", " slipped past a deny rule"),
        (unused, "allow rule", " went unused"),
        (flaw_count, "flaw", " turned up"),
    ];
    let found = highlights.iter().filter(|(count, ..)| *count > 0);
    let found: Vec<_> = found.map(|(count, noun, rest)| plural(*count, noun) + rest).collect();
    if found.is_empty() { None } else { Some(found.join("; ") + ".") }
}

/// People get each flaw whole, in the order of the lines that they have to mend.
fn flaws(rows: &RuleRows) -> Table {
    let mut flawed: Vec<_> = rows.iter().filter(|(_, row)| row.flaw.is_some()).collect();
    flawed.order_by_key(|(_, row)| row.place());
    let mut table = Table::of("flaws", "Flaws", &flawed)
        .column(LABEL.for_people(), |(key, row)| Kind.cell(key, row))
        .column(VALUE.for_people(), |(key, row)| flaw_in_words(key, row))
        .copying(|(_, row)| row.rewrite.clone());
    for field in [Rule, Flaw, Kind, File] {
        table = table.data(field.column().key, |(key, row)| field.cell(key, row));
    }
    Table { layout: Layout::Fields, ..table.finish() }
}

fn flaw_in_words(key: &RuleKey, row: &RuleRow) -> String {
    let text = key.text.lines().next().unwrap_or_default();
    let mut lines = format!("{text}\n{}", row.flaw.as_deref().unwrap_or_default());
    if let Cell::Path(place) = File.cell(key, row) {
        lines.extend(["\nin ", &place]);
    }
    if row.flawed_places.len() > 1 {
        lines += &format!(" and {}", plural(row.flawed_places.len() - 1, "other place"));
    }
    lines
}

fn files(view: &View, lists_all: bool) -> Table {
    let files = view.scan.machines.iter().flat_map(|machine| machine.files());
    let files = files.filter(|(_, file)| lists_all || file.problem.is_some());
    let title = if lists_all { "Files consulted" } else { "Files with a problem" };
    let files: BTreeSet<_> =
        files.map(|(source, file)| (file.name.clone(), source, file.problem.clone())).collect();
    Table::of("files", title, &Vec::from_iter(files))
        .column(From.column(), |(_, source, _)| source_label(source))
        .column(Column::elastic("file", "File"), |(name, ..)| Cell::Path(name.clone()))
        .column(Column::elastic("problem", "Problem").wrapping(3), |(.., problem)| problem.clone())
        .finish()
}

fn lacks_name(denial: &Denial) -> bool {
    match denial.blocker {
        Blocker::DenyRule => denial.rule.is_none(),
        Blocker::Hook | Blocker::HookReview => denial.hook.is_none(),
        _ => false,
    }
}

fn notes(view: &View) -> Vec<String> {
    let unnamed = view.scan.denials.iter().filter(|denial| lacks_name(denial)).count();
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
