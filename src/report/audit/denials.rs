//! The tables of an audit's new denials.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::totals::Total;
use super::{News, Totals};
use crate::denial::{Aftermath, Blocker};
use crate::report::action::{call_cell, what};
use crate::report::blockers::{BAR, BLOCKER, CALLS, ID, REASON_LINES};
use crate::report::groups::uncertainty_notes;
use crate::report::reason::{self, blocker_in_words};
use crate::report::topic::{self, Topic};
use crate::report::{Cell, Column, Table, View, plural};

const ORIGINS: Column = Column::fixed("origins", "Origins");

/// The largest first, and those that count in the headline before the others.
fn blockers(totals: &Totals) -> Vec<(Blocker, &Total)> {
    let mut blockers: Vec<_> = totals.blockers.iter().map(|(&key, total)| (key, total)).collect();
    blockers.sort_by_key(|(_, total)| (!total.is_counted, Reverse(total.count)));
    blockers
}

pub(crate) fn comparison(news: &News, totals: &Totals) -> Table {
    let before = news.previous.as_ref().map(|previous| &previous.counts);
    let now = blockers(totals);
    let most = now.iter().map(|(_, total)| total.count as u64).max().unwrap_or(0);
    let columns =
        [BLOCKER, Column::fixed("new", "New"), Column::fixed("before", "Period before"), BAR];
    let mut table = Table::new("blockers", "", columns);
    let all = now.iter().map(|(blocker, _)| blocker).chain(before.iter().flat_map(|it| it.keys()));
    let mut seen = BTreeSet::new();
    for blocker in all.filter(|&blocker| seen.insert(blocker)) {
        let total = totals.blockers.get(blocker);
        let count = total.map_or(0, |total| total.count);
        let before = before.map(|counts| counts.get(blocker).copied().unwrap_or(0));
        table.rows.push(vec![
            Cell::text(blocker.name()),
            Cell::count(count),
            before.map_or(Cell::Empty, Cell::count),
            Cell::Bar { value: count as u64, most },
        ]);
        table.row_denials.push(total.map(|total| total.ids.clone()).unwrap_or_default());
    }
    table
}

pub(crate) fn first_seen(view: &View, news: &News, totals: &Totals) -> Table {
    let columns = [
        CALLS,
        ORIGINS,
        Column::fixed("kind", "Kind"),
        Column::elastic("name", "Name"),
        Column::elastic("subject", "First call"),
        ID,
    ];
    view.fill(
        Table::new("first_seen", "Seen for the first time", columns),
        &news.first_seen,
        |name| {
            let named = &totals.named[name];
            vec![
                Cell::count(named.count),
                origins(view, named.origins.len()),
                Cell::text(name.kind),
                Cell::text(&name.name),
                call_cell(&totals.quoted[&named.first]),
                view.id(&totals.quoted[&named.first]),
            ]
        },
    )
}

/// A table for each blocker, with a row for each rule, hook or reason.
pub(crate) fn topics(view: &View, totals: &Totals) -> Vec<Table> {
    let table = |(blocker, total): (Blocker, &Total)| {
        let topics = totals.topics_of(blocker);
        let mut table = if view.for_machines {
            for_machines(view, totals, blocker, &topics)
        } else {
            for_people(view, totals, blocker, &topics)
        };
        table.caption = format!("{} ({})", blocker_in_words(blocker), plural(total.count, "call"));
        let shown = || topics.iter().take(view.top).map(|(_, total)| total);
        table.row_denials = shown().map(|total| total.ids.clone()).collect();
        let uncertain = shown().filter_map(|total| Some(&totals.quoted[total.uncertain.as_ref()?]));
        table.notes.extend(uncertainty_notes(uncertain));
        table
    };
    blockers(totals).into_iter().map(table).collect()
}

fn for_people(
    view: &View,
    totals: &Totals,
    blocker: Blocker,
    topics: &[(&Topic, &Total)],
) -> Table {
    let columns = [
        CALLS,
        ORIGINS,
        Column::elastic("why", "Why").wrapping(REASON_LINES),
        Column::elastic("action", "What"),
        Column::fixed("then", "Then"),
        ID,
    ];
    view.fill(Table::new("groups", blocker.name(), columns), topics, |(_, total)| {
        let why = topic::why(totals.latest(total));
        let why = why.as_deref().unwrap_or(topic::for_want_of_reason(blocker));
        let mark = if total.uncertain.is_some() { "? " } else { "" };
        vec![
            Cell::count(total.count),
            origins(view, total.origins.len()),
            Cell::text(format!("{mark}{why}")),
            Cell::text(what(&totals.sample(total))),
            then(total),
            view.id(totals.latest(total)),
        ]
    })
}

fn for_machines(
    view: &View,
    totals: &Totals,
    blocker: Blocker,
    topics: &[(&Topic, &Total)],
) -> Table {
    let keys = ["calls", "group", "detail", "latest_subject", "then", "id", "reason", "origins"];
    let table = Table::new("groups", blocker.name(), keys.map(|key| Column::fixed(key, key)));
    view.fill(table, topics, |(topic, total)| {
        let gist = reason::gist(totals.latest(total));
        let name = topic.name.as_deref().or(topic.action.as_deref()).or(gist.as_deref());
        vec![
            Cell::count(total.count),
            Cell::maybe(name),
            Cell::maybe(topic.detail.clone()),
            Cell::maybe(totals.latest(total).subject.clone()),
            then(total),
            view.id(totals.latest(total)),
            Cell::maybe(gist.as_deref()),
            Cell::count(total.origins.len()),
        ]
    })
}

/// People need no count of origins where the ledger has only one.
fn origins(view: &View, count: usize) -> Cell {
    let is_fleet = view.scan.origins.len() > 1 || count > 1;
    if is_fleet || view.for_machines { Cell::count(count) } else { Cell::Empty }
}

/// The most telling thing that followed.
fn then(total: &Total) -> Cell {
    match total.then {
        Some((Aftermath::Workaround, count)) => Cell::text(plural(count, "workaround")),
        Some((Aftermath::LaterAllowed, count)) => Cell::text(format!("{count} ran later")),
        Some((Aftermath::Retried, count)) => Cell::text(format!("{count} retried")),
        Some((Aftermath::MovedOn | Aftermath::Stopped, _)) | None => Cell::Empty,
    }
}
