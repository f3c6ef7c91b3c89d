//! What is new since the last audit.

use std::collections::BTreeSet;

use jiff::SignedDuration;
use rayon::prelude::*;

use super::blockers::{self, BAR, BLOCKER, CALLS, ID};
use super::groups::{Group, action, call_cell, group};
use super::{Cell, Column, Report, Table, View, plural};
use crate::denial::{Blocker, Denial};
use crate::ledger::{Novelty, Origin, PreviousRun};
use crate::tool::Tool;

/// An origin whose newest record is older than this counts as silent, though its files still arrive.
const QUIET: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct News<'a> {
    pub previous: Option<PreviousRun>,
    pub first_seen: Vec<(Novelty, Vec<&'a Denial>)>,
    pub origins: Vec<Origin>,
    pub unchanged_inputs: usize,
    /// New denials that the options leave out.
    pub held_back: usize,
}

/// The rules, hooks and commands of these denials, the most frequent first.
pub fn novelties(denials: &[Denial]) -> Vec<(Novelty, Vec<&Denial>)> {
    let named = denials.par_iter().flat_map_iter(|denial| {
        let command = denial
            .tool
            .as_ref()
            .filter(|tool| Tool::named(tool).is_shell())
            .and(denial.subject.as_ref())
            .map(|_| action(denial));
        let names =
            [("rule", denial.rule.clone()), ("hook", denial.hook.clone()), ("command", command)];
        names.into_iter().filter_map(move |(kind, name)| Some(((kind, name?), denial)))
    });
    let groups = group(named.collect::<Vec<_>>());
    groups
        .into_iter()
        .map(|it| (Novelty { kind: it.key.0, name: it.key.1.to_string() }, it.denials))
        .collect()
}

pub fn audit(view: &View, news: &News) -> Report {
    let count = view.scan.denials.iter().filter(|denial| denial.counts()).count();
    let new = if count == 0 { "No new denials".to_owned() } else { plural(count, "new denial") };
    let headline = match &news.previous {
        Some(previous) => format!(
            "{new} since {}",
            previous.time.to_zoned_datetime(view.timezone.clone()).strftime("%-d %b %Y %H:%M %Z")
        ),
        None => format!("{new}: this is the ledger's first run, so everything is new"),
    };
    let read = view.scan.tally.files.values().sum::<u64>() as usize;
    let mut notes = vec![format!(
        "Read {}; skipped {}.",
        plural(read, "file"),
        plural(news.unchanged_inputs, "unchanged input")
    )];
    notes.extend(view.notes());
    notes.extend((news.held_back > 0).then(|| {
        format!("Kept for a later report, as the options leave them out: {}.", news.held_back)
    }));

    let blockers = blockers::blockers(&view.scan.denials);
    let (topics, flat) = blockers::topic_tables(view, &blockers);
    let tables = [
        blockers::workarounds(view),
        comparison(&blockers, news),
        first_seen(view, news),
        silent(view, news),
    ]
    .into_iter()
    .chain(topics);
    Report {
        headline,
        notes,
        tables: tables.filter(|table| !table.rows.is_empty()).collect(),
        flat,
    }
}

fn comparison(now: &[Group<Blocker>], news: &News) -> Table {
    let before = news.previous.as_ref().map(|previous| &previous.counts);
    let mut seen = BTreeSet::new();
    let counts = now
        .iter()
        .map(|it| (it.key, it.denials.len()))
        .chain(before.into_iter().flatten().map(|(&blocker, _)| (blocker, 0)));
    let most = now.iter().map(|it| it.denials.len() as u64).max().unwrap_or(0);
    let rows = counts.filter(|&(blocker, _)| seen.insert(blocker)).map(|(blocker, count)| {
        let before = before.map(|counts| counts.get(&blocker).copied().unwrap_or(0));
        let bar = Cell::Bar { value: count as u64, most };
        vec![
            Cell::text(blocker.name()),
            Cell::count(count),
            before.map_or(Cell::Empty, Cell::count),
            bar,
        ]
    });
    let columns =
        [BLOCKER, Column::fixed("new", "New"), Column::fixed("before", "Period before"), BAR];
    Table { rows: rows.collect(), ..Table::new("blockers", "", columns) }
}

fn first_seen(view: &View, news: &News) -> Table {
    let columns = [
        CALLS,
        Column::fixed("kind", "Kind"),
        Column::elastic("name", "Name"),
        Column::elastic("subject", "First call"),
        ID,
    ];
    let items = if news.previous.is_some() { &news.first_seen[..] } else { &[] };
    view.fill(
        Table::new("first_seen", "Seen for the first time", columns),
        items,
        |(novelty, denials)| {
            vec![
                Cell::count(denials.len()),
                Cell::text(novelty.kind),
                Cell::text(&novelty.name),
                call_cell(denials[0]),
                view.id(denials[0]),
            ]
        },
    )
}

/// All of them: a machine that stopped reporting must not hide below a cut.
fn silent(view: &View, news: &News) -> Table {
    let rows = news.origins.iter().filter_map(|origin| {
        let is_quiet = news.previous.is_some()
            && origin.last_activity.is_some_and(|last| view.now.duration_since(last) > QUIET);
        let why = match origin.missing_since {
            Some(last) => format!("no input since the run of {}", view.days([last])[0]),
            None => is_quiet.then(|| "no activity for over 7 days".to_owned())?,
        };
        Some(vec![
            Cell::text(&origin.name),
            origin.last_activity.map_or(Cell::Empty, Cell::Recency),
            Cell::text(why),
        ])
    });
    let columns = [
        Column::elastic("origin", "Origin"),
        Column::fixed("last_activity", "Last activity"),
        Column::fixed("why", "Why"),
    ];
    Table {
        rows: rows.collect(),
        ..Table::new("silent_origins", "Origins that have gone silent", columns)
    }
}
