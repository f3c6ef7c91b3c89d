//! What is new since the last audit.

use std::collections::BTreeSet;

use jiff::SignedDuration;
use rayon::prelude::*;

use super::blockers::{self, BAR, BLOCKER, CALLS, ID};
use super::groups::{Group, action, call_cell, group};
use super::{Cell, Column, Report, Table, View, plural};
use crate::denial::{Blocker, Denial};
use crate::ledger::{FirstSeen, Origin, PreviousRun, Silence};
use crate::tool::Tool;

/// An origin whose newest record is older than this is silent, though its files still arrive.
const QUIET: SignedDuration = SignedDuration::from_hours(7 * 24);
/// A sentence names this many origins. The table has them all.
const NAMED_ORIGINS: usize = 20;

pub struct News<'a> {
    pub previous: Option<PreviousRun>,
    pub first_seen: Vec<(FirstSeen, Vec<&'a Denial>)>,
    pub origins: Vec<Origin>,
    pub unchanged_inputs: usize,
    /// New denials that the options leave out.
    pub held_back: usize,
}

impl News<'_> {
    pub fn origins_that_sent_nothing(&self) -> Option<String> {
        let names = listing(self.origins.iter().filter(|origin| origin.silence.is_some()))?;
        Some(format!("nothing new from {names}"))
    }
}

/// "2 origins: pc1, pc2"
fn listing<'a>(origins: impl Iterator<Item = &'a Origin>) -> Option<String> {
    let mut names: Vec<&str> = origins.map(|origin| origin.name.as_str()).collect();
    let count = names.len();
    if count == 0 {
        return None;
    }
    if count > NAMED_ORIGINS {
        names.truncate(NAMED_ORIGINS);
        names.push("…");
    }
    Some(format!("{}: {}", plural(count, "origin"), names.join(", ")))
}

/// The rules, hooks and commands of these denials, the most frequent first.
pub fn novelties(denials: &[Denial]) -> Vec<(FirstSeen, Vec<&Denial>)> {
    let named = denials.par_iter().flat_map_iter(|denial| {
        let is_shell = denial.tool.as_ref().is_some_and(|tool| Tool::named(tool).is_shell());
        let command =
            if is_shell && denial.subject.is_some() { Some(action(denial)) } else { None };
        let names =
            [("rule", denial.rule.clone()), ("hook", denial.hook.clone()), ("command", command)];
        names.into_iter().filter_map(move |(kind, name)| Some(((kind, name?), denial)))
    });
    let groups = group(named.collect::<Vec<_>>());
    groups
        .into_iter()
        .map(|it| (FirstSeen { kind: it.key.0, name: it.key.1.to_string() }, it.denials))
        .collect()
}

/// `uncut` is the same view with no limit on rows. A second audit shows nothing again, so what
/// needs a person's eye is never cut.
pub fn audit(view: &View, uncut: &View, news: &News) -> Report {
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
    if news.held_back > 0 {
        let count = news.held_back;
        notes.push(format!("Kept for a later report, as the options leave them out: {count}."));
    }
    let silent = silent_origins(view, news);
    if let Some(names) = listing(silent.iter().map(|(origin, _)| *origin)) {
        notes.push(format!("Denials may be missing from {names} (gone silent)."));
    }

    let blockers = blockers::blockers(&view.scan.denials);
    let (topics, flat) = blockers::topic_tables(view, &blockers);
    if flat.rows.len() > topics.iter().map(|table| table.rows.len()).sum() {
        notes.push("For the rows cut below, run `whodenied --top 0` on the ledger.".to_owned());
    }
    let tables = [
        blockers::workarounds(uncut),
        comparison(&blockers, news),
        first_seen(uncut, news),
        silent_table(&silent),
    ]
    .into_iter()
    .chain(topics);
    Report {
        headline,
        notes,
        tables: tables.filter(|table| !table.rows.is_empty()).collect(),
        flat,
        overview: None,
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
        |(item, denials)| {
            vec![
                Cell::count(denials.len()),
                Cell::text(item.kind),
                Cell::text(&item.name),
                call_cell(denials[0]),
                view.id(denials[0]),
            ]
        },
    )
}

/// Each with the reasons why it counts as silent.
fn silent_origins<'a>(view: &View, news: &'a News) -> Vec<(&'a Origin, String)> {
    let since = |what: &str, run| format!("{what} since the run of {}", view.days([run])[0]);
    let mut silent = Vec::new();
    for origin in &news.origins {
        let mut reasons = Vec::new();
        match origin.silence {
            Some(Silence::Missing(run)) => reasons.push(since("no input", run)),
            Some(Silence::Unchanged(run)) => reasons.push(since("nothing new", run)),
            None => {}
        }
        let is_quiet = origin.last_activity.is_some_and(|it| view.now.duration_since(it) > QUIET);
        if is_quiet && news.previous.is_some() {
            reasons.push("no activity for over 7 days".to_owned());
        }
        if !reasons.is_empty() {
            silent.push((origin, reasons.join("; ")));
        }
    }
    silent
}

fn silent_table(silent: &[(&Origin, String)]) -> Table {
    let rows = silent.iter().map(|(origin, why)| {
        let last_activity = origin.last_activity.map_or(Cell::Empty, Cell::Recency);
        vec![Cell::text(&origin.name), last_activity, Cell::text(why)]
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
