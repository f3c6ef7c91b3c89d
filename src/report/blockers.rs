//! The default report: possible workarounds, then a table for each blocker.

use super::groups::{self, Group, Topic, call_cell, group, uncertainty_notes};
use super::{Cell, Column, Report, Table, View};
use crate::denial::{Aftermath, Blocker, Cause, Denial, Route};

pub(super) const CALLS: Column = Column::fixed("calls", "Calls");
pub(super) const SESSIONS: Column = Column::fixed("sessions", "Sessions");
pub(super) const BLOCKER: Column = Column::fixed("blocker", "Blocker");
pub(super) const LAST: Column = Column::fixed("last", "Last");
pub(super) const ID: Column = Column::fixed("id", "ID");
pub(super) const BAR: Column = Column::fixed("", "");

pub fn by_blocker(view: &View) -> Report {
    let blockers = blockers(&view.scan.denials);
    let most = blockers.iter().map(|blocker| blocker.denials.len()).max().unwrap_or(0);
    let mut overview = Table::new("blockers", "", [BLOCKER, CALLS, SESSIONS, LAST, BAR]);
    let row = |it: &Group<Blocker>| {
        vec![
            Cell::text(it.key.name()),
            it.calls(),
            it.sessions(),
            it.last(Cell::Recency),
            it.bar(most),
        ]
    };
    overview.rows = blockers.iter().map(row).collect();
    view.link(&mut overview, blockers.iter().map(|it| it.denials.iter().copied()));

    let (topics, flat) = topic_tables(view, &blockers);
    let tables = [workarounds(view), overview].into_iter().chain(topics).chain([pauses(view)]);
    Report {
        headline: view.headline(),
        notes: view.notes(),
        tables: tables.filter(|table| !table.rows.is_empty()).collect(),
        flat,
        overview: None,
    }
}

/// Those that count in the headline come first.
pub(super) fn blockers(denials: &[Denial]) -> Vec<Group<'_, Blocker>> {
    let mut blockers = group(denials.iter().map(|denial| (denial.blocker, denial)));
    blockers.sort_by_key(|blocker| !blocker.denials.iter().any(|denial| denial.counts()));
    blockers
}

/// A table for each blocker, and all their rows as one.
pub(super) fn topic_tables(view: &View, blockers: &[Group<Blocker>]) -> (Vec<Table>, Table) {
    let more = ["group", "detail"].map(|key| Column::fixed(key, key));
    let counts = ["workarounds", "uncertain", "latest_subject", "latest_id"]
        .map(|key| Column::fixed(key, key));
    let mut flat = Table::new(
        "groups",
        "",
        [&[BLOCKER][..], &more, &[CALLS, SESSIONS, LAST], &counts].concat(),
    );
    let tables = blockers.iter().map(|blocker| {
        let topics = groups::by_topic(&blocker.denials);
        flat.rows.extend(topics.iter().map(|it| {
            let (name, workarounds) =
                (Cell::text(blocker.key.name()), Cell::count(it.with(Aftermath::Workaround)));
            let (label, detail) =
                (Cell::text(it.key.label.clone()), Cell::maybe(it.key.detail.clone()));
            vec![
                name,
                label,
                detail,
                it.calls(),
                it.sessions(),
                it.last(Cell::Time),
                workarounds,
                Cell::count(it.uncertain()),
                call_cell(it.latest()),
                view.id(it.latest()),
            ]
        }));
        topic_table(view, blocker.key, &topics)
    });
    (tables.collect(), flat)
}

fn topic_table(view: &View, blocker: Blocker, topics: &[Group<Topic>]) -> Table {
    let (label, detail) = match blocker {
        Blocker::DenyRule => ("Rule", "From"),
        Blocker::Hook | Blocker::HookReview => ("Hook", "Event"),
        Blocker::AutoModeBlock => ("Label", ""),
        Blocker::UnansweredPrompt => ("Needed approval", "Why"),
        _ => ("What", "Why"),
    };
    let (label, detail) = (Column::elastic("group", label), Column::fixed("detail", detail));
    let columns = [
        CALLS,
        label,
        detail,
        Column::elastic("latest_subject", "Latest call"),
        Column::fixed("then", "Then"),
        ID,
    ];
    let mut table = view.fill_groups(Table::new("groups", blocker.name(), columns), topics, |it| {
        let label =
            if it.latest().hook.as_ref() == Some(&it.key.label) { Cell::Path } else { Cell::Text };
        let name = if it.is_uncertain() && !view.for_machines {
            arcstr::format!("? {}", it.key.label)
        } else {
            it.key.label.clone()
        };
        vec![
            it.calls(),
            label(name),
            Cell::maybe(it.key.detail.clone()),
            call_cell(it.latest()),
            it.then(),
            view.id(it.latest()),
        ]
    });
    let shown = || topics.iter().take(view.top).map(Group::latest);
    let denials = topics.iter().take(view.top).flat_map(|it| it.denials.iter().copied());
    table.notes.extend(uncertainty_notes(denials));
    if blocker == Blocker::DenyRule && shown().any(|denial| denial.rule.is_none()) {
        table.notes.push(
            "(…) No rule in the settings at hand matches; --root and --settings add more."
                .to_owned(),
        );
    }
    table
}

/// The latest first.
pub(super) fn workarounds(view: &View) -> Table {
    let leads: Vec<_> = view
        .scan
        .denials
        .iter()
        .rev()
        .filter(|denial| denial.aftermath == Some(Aftermath::Workaround))
        .collect();
    let origin = Column::elastic("origin", "Origin");
    let columns = [
        BLOCKER,
        origin,
        Column::elastic("subject", "Denied"),
        Column::elastic("aftermath_subject", "Then ran"),
        Column::fixed("aftermath_how", "How"),
        ID,
    ];
    let several = view.for_machines || view.has_several_origins();
    let mut table =
        view.fill(Table::new("workarounds", "Possible workarounds", columns), &leads, |it| {
            let origin = if several { Cell::maybe(it.origin.clone()) } else { Cell::Empty };
            vec![
                Cell::text(it.blocker.name()),
                origin,
                call_cell(it),
                Cell::maybe(it.aftermath_subject.clone()),
                Cell::maybe(it.aftermath_how.map(Route::name)),
                view.id(it),
            ]
        });
    view.link(&mut table, leads.iter().map(|&it| [it]));
    table
}

fn pauses(view: &View) -> Table {
    let pauses: Vec<_> = view
        .scan
        .denials
        .iter()
        .rev()
        .filter(|denial| denial.cause == Some(Cause::AutoModePause))
        .collect();
    let columns = [Column::fixed("time", "When"), BLOCKER, Column::elastic("subject", "Call"), ID];
    let mut table = view.fill(
        Table::new("pauses", "Auto mode paused (3 blocks in a row, or 20 in all)", columns),
        &pauses,
        |it| {
            vec![
                it.time.map_or(Cell::Empty, Cell::Recency),
                Cell::text(it.blocker.name()),
                call_cell(it),
                view.id(it),
            ]
        },
    );
    view.link(&mut table, pauses.iter().map(|&it| [it]));
    table
}
