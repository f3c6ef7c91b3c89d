//! The report regrouped by one field, with a rate beside each count.

use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};

use super::blockers::{self, BAR, BLOCKER, DENIED, LAST, SESSIONS};
use super::groups::{Group, group, is_uncertain, uncertainty_notes};
use super::rate::{ALL_CALLS, Counted, PER_THOUSAND, UNCOUNTED};
use super::{Cell, Column, Report, Table, View, origins};
use crate::denial::Denial;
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
            By::Origin => Column::elastic("origin", "Origin"),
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
    /// The denials that the headline counts.
    counted: Group<'a, GroupKey>,
    uncounted: usize,
    calls: u64,
}

fn rows<'a>(view: &View<'a>, by: By, all_calls: u64) -> Vec<GroupRow<'a>> {
    let mut calls: HashMap<GroupKey, u64> = HashMap::default();
    if !by.is_only_of_denials() {
        for call in &view.scan.calls {
            *calls.entry(by.key_of_call(call, view)).or_default() += u64::from(call.count);
        }
    }
    let mut rows = Vec::new();
    for mut it in group(view.scan.denials.iter().map(|it| (by.key_of_denial(it, view), it))) {
        let uncounted = it.denials.extract_if(.., |denial| !denial.counts()).count();
        let own = calls.remove(&it.key).unwrap_or(0);
        let calls = if by.is_only_of_denials() { all_calls } else { own };
        rows.push(GroupRow { counted: it, uncounted, calls });
    }
    if by.lists_quiet_rows() {
        let quiet = |(key, calls)| GroupRow {
            counted: Group { key, denials: Vec::new() },
            uncounted: 0,
            calls,
        };
        rows.extend(calls.into_iter().map(quiet));
    }
    rows.sort_by(|one, other| {
        let size = |row: &GroupRow| (row.counted.denials.len(), row.uncounted, row.calls);
        let (key, other_key) = (&one.counted.key, &other.counted.key);
        let by_key = (key.is_none(), key).cmp(&(other_key.is_none(), other_key));
        // The denials without a rule, hook or cause are what is left, however many they are.
        let is_one_left_over = by.is_only_of_denials() && key.is_none() != other_key.is_none();
        if by.is_timeline() || is_one_left_over {
            by_key
        } else {
            size(other).cmp(&size(one)).then(by_key)
        }
    });
    rows
}

fn name_for_people(by: By, group: &Group<GroupKey>) -> Cell {
    let is_named = matches!(by, By::Rule | By::Hook);
    match group.key.clone() {
        None if by.is_only_of_denials() => Cell::text("(none)"),
        None => Cell::text("(unknown)"),
        Some(name) if is_named && group.denials.iter().any(|denial| is_uncertain(denial)) => {
            Cell::text(format!("? {name}"))
        }
        Some(path) if matches!(by, By::Project | By::Repository | By::Hook) => Cell::Path(path),
        Some(name) => Cell::Text(name),
    }
}

fn top_blocker(denials: &[&Denial]) -> Cell {
    let blockers = group(denials.iter().map(|&denial| (denial.blocker, denial)));
    Cell::maybe(blockers.first().map(|largest| largest.key.name()))
}

pub(super) const MOSTLY: Column = Column::fixed("top_blocker", "Mostly");

/// Programs may take the columns by their places, so new ones go at the end.
fn for_machines(by: By, rows: &[GroupRow], counted: &Counted) -> Table {
    let columns = [by.column(), DENIED, SESSIONS, LAST, MOSTLY, ALL_CALLS, PER_THOUSAND, UNCOUNTED];
    let cells = |row: &GroupRow| {
        let it = &row.counted;
        let [calls, rate] = counted.cells(&it.denials, row.calls);
        let (name, mostly) = (Cell::maybe(it.key.clone()), top_blocker(&it.denials));
        let uncounted = Cell::count(row.uncounted);
        vec![name, it.calls(), it.sessions(), it.last(Cell::Time), mostly, calls, rate, uncounted]
    };
    Table { rows: rows.iter().map(cells).collect(), ..Table::new("groups", "", columns) }
}

fn for_people(view: &View, by: By, rows: &[GroupRow], counted: &Counted) -> Table {
    let columns = [
        by.column(),
        DENIED,
        ALL_CALLS,
        PER_THOUSAND,
        MOSTLY.optional(),
        UNCOUNTED.optional(),
        SESSIONS.optional(),
        LAST.optional(),
        BAR,
    ];
    let most = rows.iter().map(|row| row.counted.denials.len()).max().unwrap_or(0);
    let unless_zero = |cell| if cell == Cell::Count(0) { Cell::Empty } else { cell };
    let cells = |row: &GroupRow| {
        let it = &row.counted;
        let [calls, rate] = counted.cells(&it.denials, row.calls);
        vec![
            name_for_people(by, it),
            it.calls(),
            calls,
            rate,
            top_blocker(&it.denials),
            unless_zero(Cell::count(row.uncounted)),
            if by == By::Session { Cell::Empty } else { unless_zero(it.sessions()) },
            it.last(Cell::Recency),
            it.bar(most),
        ]
    };
    let mut table = Table::new("groups", "", columns);
    table.rows = rows.iter().take(view.top).map(cells).collect();
    view.account_for(&mut table, rows.iter().map(|row| &row.counted.denials[..]));
    if matches!(by, By::Rule | By::Hook) {
        let named = rows.iter().take(view.top).filter(|row| row.counted.key.is_some());
        table
            .notes
            .extend(uncertainty_notes(named.flat_map(|it| it.counted.denials.iter().copied())));
    }
    table
}

/// The scan must have counted calls.
pub(crate) fn breakdown(view: &View, by: By) -> Report {
    match by {
        By::Blocker => return blockers::by_blocker(view),
        By::Origin => return origins::report(view),
        _ => {}
    }
    let counted = Counted::of(&view.scan.calls);
    let rows = rows(view, by, counted.total);
    let view = &View { top: if by.is_timeline() { usize::MAX } else { view.top }, ..*view };
    let mut table = if view.for_machines {
        for_machines(by, &rows[..rows.len().min(view.top)], &counted)
    } else {
        for_people(view, by, &rows, &counted)
    };
    table.notes.extend(counted.notes(view));
    Report {
        headline: view.headline(),
        notes: view.notes(),
        tables: if rows.is_empty() { Vec::new() } else { vec![table] },
        flat: for_machines(by, &rows, &counted),
        ..Report::default()
    }
}
