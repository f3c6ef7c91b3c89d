//! The report in full: what needs a look, the blockers, and a table of topics for each.

use std::sync::Mutex;

use arcstr::ArcStr;
use foldhash::HashMap;

use super::action::{action, call_cell, what};
use super::columns::*;
use super::groups::Uncertainty;
use super::lapses::Lapses;
use super::leads::{ATTEMPTS, WORKAROUNDS};
use super::overview::About;
use super::phrases::yes_or_no;
use super::rate::CallCounts;
use super::reason::{self, blocker_in_words};
use super::topic::{self, Topic};
use super::totals::{BlockerTotals, DenialsById, Subtotal, Totals};
use super::{Cell, Column, MainTable, Report, Table, View, loops, plural};
use crate::denial::{Aftermath, Blocker, Cause, Denial, Severity};

/// The most lines that a reason takes in a terminal.
pub(super) const MAX_REASON_LINES: usize = 3;

#[rustfmt::skip]
const MAIN_COLUMNS: &[&str] = &[
    "blocker", "group", "detail", "calls", "sessions", "last", "workarounds", "uncertain",
    "latest_subject", "latest_id", "reason", "counted", "severity",
];

pub(crate) fn by_blocker(view: &View) -> Report {
    let totals = Totals::of(&view.scan.denials);
    let topics = TopicTables::new(view, &totals);
    let blockers = totals.blockers();
    let (counted, uncounted) = blockers.split_at(blockers.partition_point(|row| row.1.is_counted));

    let mut tables = Vec::from(Lapses::of(view.scan).tables(view.top, view.id_tail));
    tables.extend(WORKAROUNDS.tables(view));
    tables.extend(ATTEMPTS.tables(view));
    tables.push(loops::table(view, &loops::find(&view.scan.denials)));
    tables.extend([rates(view, counted), not_counted(view, &topics.denials, uncounted)]);
    let gravest = totals.gravest_first().into_iter();
    tables.extend(gravest.map(|(blocker, sum)| topics.table(view, blocker, sum)));
    tables.push(pauses(view));
    Report {
        main: MainTable::new(&["groups"], MAIN_COLUMNS),
        about: About::Denials(totals),
        ..Report::new(view.headline(), view.notes(), tables)
    }
}

fn rates(view: &View, blockers: &[(Blocker, &BlockerTotals)]) -> Table {
    let calls = CallCounts::of(&view.scan.calls);
    let largest = blockers.first().map_or(0, |(_, sum)| sum.all.count);
    let mut table = Table::of("blockers", "", blockers)
        .column(BLOCKER, |(blocker, _)| blocker.name())
        .column(DENIED, |(_, sum)| sum.all.count)
        .column(ALL_CALLS, |_| (calls.total > 0).then_some(calls.total))
        .column(PER_THOUSAND, |(_, sum)| calls.rate(&sum.all, calls.total))
        .column(SESSIONS, |(_, sum)| sum.all.session_count())
        .column(LAST, |(_, sum)| sum.all.last.map(Cell::Recency))
        .column(BAR, |(_, sum)| Cell::bar(sum.all.count, largest))
        .finish();
    if calls.total > 0 {
        table.notes.extend(calls.notes(&view.scan.denials));
    }
    table
}

/// Returns one line for each blocker that the headline leaves out.
pub(super) fn not_counted(
    view: &View,
    denials: &DenialsById,
    blockers: &[(Blocker, &BlockerTotals)],
) -> Table {
    in_brief(view, denials, blockers, "uncounted", "Not counted")
}

/// Returns one line for each of these blockers.
pub(super) fn in_brief(
    view: &View,
    denials: &DenialsById,
    blockers: &[(Blocker, &BlockerTotals)],
    key: &'static str,
    title: &str,
) -> Table {
    let latest = Column::elastic("action", "Latest");
    Table::of(key, title, blockers)
        .column(CALLS, |(_, sum)| sum.all.count)
        .column(BLOCKER, |(blocker, _)| blocker.name())
        .column(latest, |(_, sum)| what(&[denials.get(&sum.all.latest)]))
        .column(Column::fixed("meaning", "Meaning"), |(blocker, _)| blocker_in_words(*blocker))
        .column(ID, |(_, sum)| view.id(&sum.all.latest))
        .finish()
}

/// Makes a blocker's table, with a row for each rule, hook or reason.
pub(super) struct TopicTables<'a> {
    totals: &'a Totals,
    pub denials: DenialsById<'a>,
    pub reason_lines: usize,
    pub shows_origins: bool,
    /// Naming the calls is most of the work, and a table may be made in several sizes. The key is
    /// the id of a row's latest denial.
    names: Mutex<HashMap<ArcStr, String>>,
}

impl<'a> TopicTables<'a> {
    /// The view must hold the denials that the rows quote.
    pub(super) fn new(view: &View<'a>, totals: &'a Totals) -> TopicTables<'a> {
        TopicTables {
            totals,
            denials: DenialsById::new(&view.scan.denials),
            reason_lines: MAX_REASON_LINES,
            shows_origins: false,
            names: Mutex::default(),
        }
    }

    fn latest(&self, sum: &Subtotal) -> &'a Denial {
        self.denials.get(&sum.latest)
    }

    pub(super) fn table(&self, view: &View, blocker: Blocker, totals: &BlockerTotals) -> Table {
        let topics = totals.topics();
        let rows = Table::top(view.top, "groups", blocker.name(), &topics)
            .column(CALLS, |(_, sum)| sum.count)
            .data("group", |(topic, sum)| self.label(topic, sum))
            .data("detail", |(topic, _)| topic.detail.clone())
            .data("latest_subject", |(_, sum)| self.latest(sum).subject.clone())
            .data("then", |(_, sum)| then(sum).into_iter().next())
            .column(ORIGINS.shown_if(self.shows_origins), |(_, sum)| sum.origins.len())
            .column(WHY.wrapping(self.reason_lines).for_people(), |(topic, sum)| {
                self.why(topic, sum)
            })
            .column(WHAT.wrapping(self.reason_lines.min(2)).for_people(), |(_, sum)| self.what(sum))
            .column(Column::fixed("then", "Then").ranked().for_people(), |(_, sum)| {
                Some(then(sum).join(", ")).filter(|phrases| !phrases.is_empty())
            })
            .column(ID, |(_, sum)| view.id(&sum.latest))
            .data("reason", |(_, sum)| reason::gist(self.latest(sum)))
            .data("action", |(_, sum)| action(self.latest(sum)))
            .data("blocker", |_| blocker.name())
            .data("sessions", |(_, sum)| sum.session_count())
            .data("last", |(_, sum)| sum.last.map(Cell::Time))
            .data("workarounds", |(_, sum)| sum.followed_by(Aftermath::Workaround))
            .data("uncertain", |(_, sum)| sum.uncertain)
            .data("latest_id", |(_, sum)| view.id(&sum.latest))
            .data("counted", |_| yes_or_no(totals.is_counted))
            .data("severity", |(_, sum)| sum.severity.map(Severity::name))
            .linked(|(_, sum)| sum.ids.clone())
            .counting_denied(|(_, sum)| sum.count);
        let shown = rows.shown;
        let mut table =
            Table { caption: self.caption(view, blocker, &totals.all), ..rows.finish() };
        table.notes.extend(Uncertainty::notes(shown.iter().map(|(_, sum)| sum.uncertainty)));
        let mut unmended = shown.iter().filter(|(topic, _)| !topic.is_mended);
        if blocker == Blocker::DenyRule && unmended.any(|(topic, _)| topic.name.is_none()) {
            table.notes.push("--root and --settings give more settings to find a rule in.".into());
        }
        table
    }

    /// Returns the rule, hook or label; else the call's name; else the blocker's words.
    fn label(&self, topic: &Topic, sum: &Subtotal) -> Cell {
        match topic.name.as_ref().or(topic.action.as_ref()) {
            Some(name) => name.into(),
            None => reason::gist(self.latest(sum)).into(),
        }
    }

    fn what(&self, sum: &Subtotal) -> String {
        let known = self.names.lock().ok().and_then(|names| names.get(&sum.latest).cloned());
        let name = known.unwrap_or_else(|| what(&self.denials.all(sum)));
        if let Ok(mut names) = self.names.lock() {
            names.insert(sum.latest.clone(), name.clone());
        }
        name
    }

    fn why(&self, topic: &Topic, sum: &Subtotal) -> String {
        if topic.is_mended {
            return "mended: today's settings allow it".to_owned();
        }
        let mark = if sum.uncertain > 0 { "? " } else { "" };
        format!("{mark}{}", topic::why_or_unknown(self.latest(sum)))
    }

    /// All captions give the year of their day, or none does.
    fn caption(&self, view: &View, blocker: Blocker, all: &Subtotal) -> String {
        let last = all.last.map(|last| view.days([last, self.totals.first.unwrap_or(last)]));
        let last = last.map(|[day, _]| format!(", last {day}")).unwrap_or_default();
        format!("{} ({}{last})", blocker_in_words(blocker), plural(all.count, "call"))
    }
}

/// Returns what followed, the most telling first.
fn then(sum: &Subtotal) -> Vec<String> {
    let telling = [Aftermath::Workaround, Aftermath::LaterAllowed, Aftermath::Retried];
    let phrases = telling.map(|aftermath| match (aftermath, sum.followed_by(aftermath)) {
        (_, 0) => None,
        (Aftermath::Workaround, count) => Some(plural(count, "workaround")),
        (Aftermath::LaterAllowed, count) => Some(format!("{count} ran later")),
        (_, count) => Some(format!("{count} retried")),
    });
    phrases.into_iter().flatten().collect()
}

fn pauses(view: &View) -> Table {
    let denials = view.scan.denials.iter().rev();
    let pauses: Vec<_> =
        denials.filter(|denial| denial.cause == Some(Cause::AutoModePause)).collect();
    Table::top(view.top, "pauses", "Auto mode paused (3 blocks in a row, or 20 in all)", &pauses)
        .column(Column::fixed("time", "When"), |denial| denial.time.map(Cell::Recency))
        .column(BLOCKER, |denial| denial.blocker.name())
        .column(CALL, |denial| call_cell(denial))
        .column(ID, |denial| view.id(&denial.id))
        .linked(|denial| vec![denial.id.clone()])
        .finish()
}
