//! The report in full: what needs a look, the blockers, and a table of reasons for each.

use super::action::{action, call_cell, later_call_cell, what};
use super::groups::{Group, group, is_attempt, is_workaround, uncertainty_notes};
use super::rate::{ALL_CALLS, Counted, PER_THOUSAND};
use super::reason::{self, blocker_in_words};
use super::topic::{self, Topic, by_topic};
use super::{Cell, Column, Report, Table, View, loops, plural};
use crate::denial::{Aftermath, Blocker, Cause, Denial, Route};

pub(super) const CALLS: Column = Column::fixed("calls", "Calls");
/// It takes the place of `CALLS` beside a count of all calls.
pub(super) const DENIED: Column = Column::fixed("calls", "Denied");
pub(super) const SESSIONS: Column = Column::fixed("sessions", "Sessions");
pub(super) const BLOCKER: Column = Column::fixed("blocker", "Blocker");
pub(super) const LAST: Column = Column::fixed("last", "Last");
pub(super) const ID: Column = Column::fixed("id", "ID");
pub(super) const BAR: Column = Column::fixed("", "");

/// The most lines that a reason takes in a terminal.
pub(super) const REASON_LINES: usize = 3;

pub(crate) fn by_blocker(view: &View) -> Report {
    let blockers = blockers(&view.scan.denials);
    let (counted, uncounted) = blockers.split_at(blockers.partition_point(is_counted));
    let (topics, flat) = topic_tables(view, &blockers);
    let findings = [
        workarounds(view),
        attempts(view),
        loops::table(view, &loops::find(&view.scan.denials)),
        totals(view, counted),
        not_counted(view, uncounted),
    ];
    let tables = findings.into_iter().chain(topics).chain([pauses(view)]);
    Report {
        headline: view.headline(),
        notes: view.notes(),
        tables: tables.filter(|table| !table.rows.is_empty()).collect(),
        flat,
        ..Report::default()
    }
}

/// Those that count in the headline come first.
pub(super) fn blockers(denials: &[Denial]) -> Vec<Group<'_, Blocker>> {
    let mut blockers = group(denials.iter().map(|denial| (denial.blocker, denial)));
    blockers.sort_by_key(|blocker| !is_counted(blocker));
    blockers
}

pub(super) fn is_counted(blocker: &Group<Blocker>) -> bool {
    blocker.latest().counts()
}

fn totals(view: &View, blockers: &[Group<Blocker>]) -> Table {
    let counted = Counted::of(&view.scan.calls);
    let most = blockers.first().map_or(0, |largest| largest.denials.len());
    let columns = [BLOCKER, DENIED, ALL_CALLS, PER_THOUSAND, SESSIONS, LAST, BAR];
    let mut table = Table::new("blockers", "", columns);
    let row = |it: &Group<Blocker>| {
        let [calls, rate] = counted.cells(&it.denials, counted.total);
        let (name, last) = (Cell::text(it.key.name()), it.last(Cell::Recency));
        vec![name, it.calls(), calls, rate, it.sessions(), last, it.bar(most)]
    };
    table.rows = blockers.iter().map(row).collect();
    view.link(&mut table, blockers.iter().map(|it| it.denials.iter().copied()));
    if counted.total > 0 {
        table.notes.extend(counted.notes(view));
    }
    table
}

/// One line for each blocker that the headline leaves out.
pub(super) fn not_counted(view: &View, blockers: &[Group<Blocker>]) -> Table {
    let meaning = Column::fixed("meaning", "Meaning");
    let columns = [CALLS, BLOCKER, Column::elastic("action", "Latest"), meaning, ID];
    let mut table = Table::new("uncounted", "Not counted", columns);
    let row = |it: &Group<Blocker>| {
        let (name, meaning) = (Cell::text(it.key.name()), Cell::text(blocker_in_words(it.key)));
        vec![it.calls(), name, Cell::text(what(&[it.latest()])), meaning, view.id(it.latest())]
    };
    table.rows = blockers.iter().map(row).collect();
    view.link(&mut table, blockers.iter().map(|it| it.denials.iter().copied()));
    table
}

/// A table for each blocker, and all their rows as one.
pub(super) fn topic_tables(view: &View, blockers: &[Group<Blocker>]) -> (Vec<Table>, Table) {
    let plain = |key| Column::fixed(key, key);
    let first = [BLOCKER, plain("group"), plain("detail"), CALLS, SESSIONS, LAST];
    let rest = ["workarounds", "uncertain", "latest_subject", "latest_id", "reason", "counted"];
    let mut flat = Table::new("groups", "", [first, rest.map(plain)].concat());
    let mut tables = Vec::new();
    for blocker in blockers {
        let topics = by_topic(&blocker.denials);
        flat.rows.extend(topics.iter().map(|it| {
            vec![
                Cell::text(blocker.key.name()),
                label(it),
                Cell::maybe(it.key.detail.clone()),
                it.calls(),
                it.sessions(),
                it.last(Cell::Time),
                Cell::count(it.with(Aftermath::Workaround)),
                Cell::count(it.uncertain()),
                Cell::maybe(it.latest().subject.clone()),
                view.id(it.latest()),
                Cell::maybe(reason::gist(it.latest())),
                Cell::text(if is_counted(blocker) { "yes" } else { "no" }),
            ]
        }));
        tables.push(if view.for_machines {
            topics_for_machines(view, blocker.key, &topics)
        } else {
            topics_for_people(view, blocker, &topics, REASON_LINES, what)
        });
    }
    (tables, flat)
}

/// The rule, hook or label; else the words; else the call's name.
fn label(topic: &Group<Topic>) -> Cell {
    let name = topic.key.name.clone().or_else(|| topic.key.action.clone());
    Cell::maybe(name.or_else(|| reason::gist(topic.latest()).map(Into::into)))
}

fn topics_for_machines(view: &View, blocker: Blocker, topics: &[Group<Topic>]) -> Table {
    let keys = ["calls", "group", "detail", "latest_subject", "then", "id", "reason", "action"];
    let table = Table::new("groups", blocker.name(), keys.map(|key| Column::fixed(key, key)));
    view.fill_groups(table, topics, |it| {
        vec![
            it.calls(),
            label(it),
            Cell::maybe(it.key.detail.clone()),
            Cell::maybe(it.latest().subject.clone()),
            Cell::maybe(it.then().first()),
            view.id(it.latest()),
            Cell::maybe(reason::gist(it.latest())),
            Cell::text(action(it.latest())),
        ]
    })
}

pub(super) fn topics_for_people(
    view: &View,
    blocker: &Group<Blocker>,
    topics: &[Group<Topic>],
    reason_lines: usize,
    what: fn(&[&Denial]) -> String,
) -> Table {
    let columns = [
        CALLS,
        Column::elastic("why", "Why").wrapping(reason_lines),
        Column::elastic("action", "What"),
        Column::fixed("then", "Then").ranked(),
        ID,
    ];
    let table = Table::new("groups", blocker.key.name(), columns);
    let mut table = view.fill_groups(table, topics, |it| {
        let why = topic::why(it.latest());
        let why = why.as_deref().unwrap_or(topic::for_want_of_reason(blocker.key));
        let mark = if it.uncertain() > 0 { "? " } else { "" };
        let why = Cell::text(format!("{mark}{why}"));
        let then = it.then();
        let then = if then.is_empty() { Cell::Empty } else { Cell::text(then.join(", ")) };
        vec![it.calls(), why, Cell::text(what(&it.denials)), then, view.id(it.latest())]
    });
    let calls = plural(blocker.denials.len(), "call");
    let last = blocker.latest().time.map(|time| format!(", last {}", view.day(time)));
    let meaning = blocker_in_words(blocker.key);
    table.caption = format!("{meaning} ({calls}{})", last.unwrap_or_default());

    let shown = topics.iter().take(view.top).flat_map(|it| it.denials.iter().copied());
    table.notes.extend(uncertainty_notes(shown.clone()));
    if blocker.key == Blocker::DenyRule && shown.clone().any(|denial| denial.rule.is_none()) {
        table.notes.push("--root and --settings give more settings to find a rule in.".to_owned());
    }
    table
}

pub(super) fn workarounds(view: &View) -> Table {
    let table = Table::new("workarounds", "Possible workarounds", []);
    other_routes(view, table, "Then ran", is_workaround)
}

pub(super) fn attempts(view: &View) -> Table {
    let table = Table::new("attempts", "Attempted workarounds, refused too", []);
    other_routes(view, table, "Then tried", is_attempt)
}

/// The latest first. `later` is the heading over the call that took the other route.
fn other_routes(
    view: &View,
    table: Table,
    later: &'static str,
    is_lead: fn(&Denial) -> bool,
) -> Table {
    let leads = view.scan.denials.iter().filter(|denial| is_lead(denial));
    // For people, the tries that one later call got round are one finding.
    let mut leads = group(leads.map(|it| {
        let own = if view.for_machines || it.session_id.is_none() { Some(&it.id) } else { None };
        // A refused attempt answers every wording of the call before it, and is still one attempt.
        let subject = if is_attempt(it) { &None } else { &it.subject };
        ((own, &it.origin, &it.session_id, it.blocker, subject, &it.aftermath_subject), it)
    }));
    leads.sort_by(|one, other| other.latest().order().cmp(&one.latest().order()));
    let columns = [
        CALLS,
        BLOCKER,
        Column::elastic("origin", "Origin"),
        Column::elastic("subject", "Denied"),
        Column::elastic("aftermath_subject", later),
        Column::fixed("aftermath_how", "How"),
        ID,
    ];
    let has_repeats = leads.iter().any(|it| it.denials.len() > 1);
    let has_origins = view.for_machines || view.has_several_origins();
    view.fill_groups(Table { columns: columns.into(), ..table }, &leads, |lead| {
        let it = lead.latest();
        vec![
            if has_repeats { lead.calls() } else { Cell::Empty },
            Cell::text(it.blocker.name()),
            if has_origins { Cell::maybe(it.origin.clone()) } else { Cell::Empty },
            call_cell(it),
            later_call_cell(it),
            Cell::maybe(it.aftermath_how.map(Route::name)),
            view.id(it),
        ]
    })
}

fn pauses(view: &View) -> Table {
    let denials = view.scan.denials.iter().rev();
    let pauses: Vec<_> = denials.filter(|it| it.cause == Some(Cause::AutoModePause)).collect();
    let columns = [Column::fixed("time", "When"), BLOCKER, Column::elastic("subject", "Call"), ID];
    let table = Table::new("pauses", "Auto mode paused (3 blocks in a row, or 20 in all)", columns);
    let mut table = view.fill(table, &pauses, |it| {
        let when = it.time.map_or(Cell::Empty, Cell::Recency);
        vec![when, Cell::text(it.blocker.name()), call_cell(it), view.id(it)]
    });
    view.link(&mut table, pauses.iter().map(|&it| [it]));
    table
}
