//! The report regrouped by one field, with a rate beside each count.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;

use arcstr::ArcStr;
use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};

use super::columns::*;
use super::groups::Uncertainty;
use super::overview::About;
use super::rate::{BYPASS_PERCENT, CallCounts, Rate};
use super::totals::{Subtotal, TotalsByKey};
use super::{Cell, Column, MainTable, Report, Table, View, blockers, origins};
use crate::denial::{Blocker, Denial};
use crate::sorting::Sorting;
use crate::source::CountedCall;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum By {
    Blocker,
    Rule,
    Hook,
    Cause,
    Tool,
    Mode,
    Project,
    Repository,
    Session,
    Origin,
    Version,
    Day,
    Week,
    Month,
}

type GroupKey = Option<ArcStr>;

impl By {
    fn column(self) -> Column {
        match self {
            By::Blocker => BLOCKER,
            By::Rule => Column::elastic("rule", "Rule"),
            By::Hook => Column::elastic("hook", "Hook"),
            By::Cause => Column::fixed("cause", "Cause"),
            By::Tool => Column::elastic("tool", "Tool"),
            By::Mode => Column::elastic("permission_mode", "Mode"),
            By::Project => Column::elastic("project", "Project"),
            By::Repository => Column::elastic("repository", "Repository"),
            By::Session => Column::elastic("session_id", "Session"),
            By::Origin => ORIGIN,
            By::Version => Column::elastic("client_version", "Version"),
            By::Day => Column::fixed("day", "Day"),
            By::Week => Column::fixed("week", "Week from"),
            By::Month => Column::fixed("month", "Month"),
        }
    }

    fn is_timeline(self) -> bool {
        matches!(self, By::Day | By::Week | By::Month)
    }

    /// A call that ran has no such key, so each row's rate is of all calls.
    fn is_only_of_denials(self) -> bool {
        matches!(self, By::Blocker | By::Rule | By::Hook | By::Cause)
    }

    /// Whether a row with calls and no denial tells something. Sessions and tools are too many.
    fn lists_quiet_rows(self) -> bool {
        !matches!(self, By::Session | By::Tool)
    }

    fn period(self, time: Option<Timestamp>, view: &View) -> GroupKey {
        let day: Date = view.timezone.to_datetime(time?).date();
        Some(match self {
            By::Week => {
                let monday = day.checked_sub(day.weekday().to_monday_zero_offset().days()).ok()?;
                arcstr::format!("{monday}")
            }
            By::Month => arcstr::format!("{}", day.strftime("%Y-%m")),
            _ => arcstr::format!("{day}"),
        })
    }

    fn key_of_denial(self, denial: &Denial, view: &View) -> GroupKey {
        match self {
            By::Blocker => Some(denial.blocker.name().into()),
            By::Rule => denial.rule.clone(),
            By::Hook => denial.hook.clone(),
            By::Cause => denial.cause.map(|cause| cause.name().into()),
            By::Tool => denial.tool.clone(),
            By::Mode => denial.permission_mode.clone(),
            By::Project => denial.project.clone(),
            By::Repository => denial.repository.clone().or_else(|| denial.project.clone()),
            By::Session => denial.session_id.clone(),
            By::Origin => denial.origin.clone(),
            By::Version => denial.client_version.clone(),
            By::Day | By::Week | By::Month => self.period(denial.time, view),
        }
    }

    fn key_of_call(self, call: &CountedCall, view: &View) -> GroupKey {
        let setting = &call.setting;
        match self {
            By::Blocker | By::Rule | By::Hook | By::Cause => None,
            By::Tool => Some(call.tool.clone()),
            By::Mode => setting.permission_mode.clone(),
            By::Project => setting.project.clone(),
            By::Repository => setting.repository.clone().or_else(|| setting.project.clone()),
            By::Session => setting.session_id.clone(),
            By::Origin => setting.origin.clone(),
            By::Version => setting.client_version.clone(),
            By::Day | By::Week | By::Month => self.period(call.time, view),
        }
    }
}

struct GroupRow<'a> {
    key: GroupKey,
    /// The denials that the headline counts.
    denied: &'a Subtotal,
    uncounted: usize,
    /// It holds only the calls.
    calls: Rate,
}

impl GroupRow<'_> {
    fn name_for_people(&self, by: By) -> Cell {
        match self.key.clone() {
            None if by.is_only_of_denials() => "(none)".into(),
            None => origins::UNKNOWN.into(),
            Some(name) if matches!(by, By::Rule | By::Hook) && self.denied.uncertain > 0 => {
                format!("? {name}").into()
            }
            Some(path) if matches!(by, By::Project | By::Repository | By::Hook) => Cell::Path(path),
            Some(name) => name.into(),
        }
    }

    /// Periods go in order of time, and other rows by size. The denials without a rule, hook or
    /// cause come last, however many they are.
    fn order(&self, other: &GroupRow, by: By) -> Ordering {
        let [one, other] = [self, other].map(|row| {
            let size = (row.denied.count, row.uncounted, row.calls.calls);
            let is_left_over = by.is_only_of_denials() && row.key.is_none();
            (
                is_left_over,
                (!by.is_timeline()).then_some(Reverse(size)),
                row.key.is_none(),
                &row.key,
            )
        });
        one.cmp(&other)
    }
}

fn rows<'a>(view: &View, by: By, denials: &'a TotalsByKey, all_calls: Rate) -> Vec<GroupRow<'a>> {
    let unmatched = if by.is_only_of_denials() { all_calls } else { Rate::default() };
    let mut calls: BTreeMap<_, _> = denials.keys().map(|key| (key.clone(), unmatched)).collect();
    if !by.is_only_of_denials() {
        for call in &view.scan.calls {
            calls.entry(by.key_of_call(call, view)).or_default().add(Rate::of_calls(call));
        }
    }
    let rows = calls.into_iter().map(|(key, calls)| {
        let totals = denials.get(&key);
        GroupRow { key, denied: &totals.counted, uncounted: totals.uncounted.count, calls }
    });
    let mut rows: Vec<_> =
        rows.filter(|row| by.lists_quiet_rows() || row.denied.count + row.uncounted > 0).collect();
    rows.order_by(|one, other| one.order(other, by));
    rows
}

fn table(view: &View, by: By, denials: &TotalsByKey, calls: &CallCounts) -> Table {
    let rows = rows(view, by, denials, calls.all);
    // The row of a mode says it already, and the note does for rows that share all calls.
    let shows_bypass = calls.all.bypassed > 0 && by != By::Mode && !by.is_only_of_denials();
    let largest = rows.iter().map(|row| row.denied.count).max().unwrap_or(0);
    let sessions = SESSIONS.optional().without_zeros().shown_if(by != By::Session);
    let top = if by.is_timeline() { usize::MAX } else { view.top };
    let mut table = Table::top(top, "groups", "", &rows)
        .column(by.column().for_people(), |row| row.name_for_people(by))
        .data(by.column().key, |row| row.key.as_ref())
        .column(DENIED, |row| row.denied.count)
        .column(ALL_CALLS, |row| (row.calls.calls > 0).then_some(row.calls.calls))
        .column(PER_THOUSAND, |row| calls.rate(row.denied, row.calls.calls))
        .column(BYPASS_PERCENT.shown_if(shows_bypass), |row| row.calls.bypass_cell())
        .column(MOSTLY.optional(), |row| row.denied.mostly().map(Blocker::name))
        .column(UNCOUNTED, |row| row.uncounted)
        .column(sessions, |row| row.denied.session_count())
        .column(LAST.optional(), |row| row.denied.last.map(Cell::Recency))
        .column(BAR, |row| Cell::bar(row.denied.count, largest))
        .linked(|row| row.denied.ids.clone())
        .counting_denied(|row| row.denied.count)
        .finish();
    if matches!(by, By::Rule | By::Hook) {
        let named = rows.iter().take(top).filter(|row| row.key.is_some());
        table.notes.extend(Uncertainty::notes(named.map(|row| row.denied.uncertainty)));
    }
    table
}

/// The scan must have counted calls.
pub(crate) fn breakdown(view: &View, by: By) -> Report {
    if by == By::Blocker {
        return blockers::by_blocker(view);
    }
    let mut denials = TotalsByKey::default();
    denials.add(&view.scan.denials, |denial| by.key_of_denial(denial, view));
    let calls = CallCounts::of(&view.scan.calls);
    let (mut table, main, about) = if by == By::Origin {
        let table = origins::table("groups", "", &origins::rows(view.scan, &denials), true);
        let main = MainTable::whole(&table);
        (table, main, About::Origins)
    } else {
        let columns = [
            by.column(),
            DENIED,
            SESSIONS,
            LAST,
            MOSTLY,
            ALL_CALLS,
            PER_THOUSAND,
            UNCOUNTED,
            BYPASS_PERCENT,
        ];
        let main = MainTable::new(&["groups"], &columns.map(|column| column.key));
        (table(view, by, &denials, &calls), main, About::Other)
    };
    table.notes.extend(calls.notes(&view.scan.denials));
    Report { main, about, ..Report::new(view.headline(), view.notes(), [table]) }
}
