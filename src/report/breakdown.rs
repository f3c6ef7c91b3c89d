//! The report regrouped by one field.

use arcstr::ArcStr;
use jiff::ToSpan;

use super::blockers::{BAR, CALLS, LAST, SESSIONS};
use super::groups::{Group, group};
use super::{Cell, Column, Report, Table, View};
use crate::denial::Denial;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum By {
    Blocker,
    Tool,
    Project,
    Session,
    Origin,
    Cause,
    Version,
    Day,
    Week,
}

impl By {
    fn column(self) -> Column {
        match self {
            By::Blocker => Column::fixed("blocker", "Blocker"),
            By::Tool => Column::elastic("tool", "Tool"),
            By::Project => Column::elastic("project", "Project"),
            By::Session => Column::elastic("session_id", "Session"),
            By::Origin => Column::elastic("origin", "Origin"),
            By::Cause => Column::fixed("cause", "Cause"),
            By::Version => Column::elastic("client_version", "Version"),
            By::Day => Column::fixed("day", "Day"),
            By::Week => Column::fixed("week", "Week from"),
        }
    }

    fn key(self, denial: &Denial, view: &View) -> Option<ArcStr> {
        let date = || Some(view.timezone.to_datetime(denial.time?).date());
        match self {
            By::Blocker => Some(denial.blocker.name().into()),
            By::Tool => denial.tool.clone(),
            By::Project => denial.project.clone(),
            By::Session => denial.session_id.clone(),
            By::Origin => denial.origin.clone(),
            By::Cause => denial.cause.map(|cause| cause.name().into()),
            By::Version => denial.client_version.clone(),
            By::Day => date().map(|day| arcstr::format!("{day}")),
            By::Week => date()
                .and_then(|day| day.checked_sub(day.weekday().to_monday_zero_offset().days()).ok())
                .map(|day| arcstr::format!("{day}")),
        }
    }
}

pub fn breakdown(view: &View, by: By) -> Report {
    let mut groups = group(view.scan.denials.iter().map(|denial| (by.key(denial, view), denial)));
    let most = groups.first().map_or(0, |largest| largest.denials.len());
    let is_timeline = matches!(by, By::Day | By::Week);
    if is_timeline {
        groups.sort_by(|one, other| {
            (one.key.is_none(), &one.key).cmp(&(other.key.is_none(), &other.key))
        });
    }
    let row = |it: &Group<Option<ArcStr>>, for_people: bool| {
        let name = match it.key.clone() {
            Some(path) if by == By::Project => Cell::Path(path),
            None if for_people => Cell::text("(unknown)"),
            name => Cell::maybe(name),
        };
        let mostly = group(it.denials.iter().map(|&denial| (denial.blocker, denial)))[0].key;
        let last = it.last(if for_people { Cell::Recency } else { Cell::Time });
        vec![name, it.calls(), it.sessions(), last, Cell::text(mostly.name()), it.bar(most)]
    };
    let empty = Table::new(
        "groups",
        "",
        [by.column(), CALLS, SESSIONS, LAST, Column::fixed("top_blocker", "Mostly"), BAR],
    );
    let flat = Table { rows: groups.iter().map(|it| row(it, false)).collect(), ..empty.clone() };
    let view = &View { top: if is_timeline { usize::MAX } else { view.top }, ..*view };
    let tables = Some(view.fill_groups(empty, &groups, |it| row(it, true)))
        .filter(|table| !table.rows.is_empty());
    Report {
        headline: view.headline(),
        notes: view.notes(),
        tables: tables.into_iter().collect(),
        flat,
        overview: None,
    }
}
