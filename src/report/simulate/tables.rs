//! The tables of a simulation.

use std::collections::BTreeMap;
use std::ops::Range;

use arcstr::ArcStr;
use strum::VariantArray;

use super::listing::Listing;
use super::words::{changed_by_cell, title};
use crate::analysis::offer::Offers;
use crate::analysis::simulate::{
    CallRow, ChangeTopic, ChangedBy, Count, Example, Summary, VerdictChange,
};
use crate::report::calls::ID_TAIL;
use crate::report::columns::{CALL, CALLS, EXAMPLE, ID, LAST, ORIGIN, ORIGINS, SESSIONS};
use crate::report::{Audience, Cell, Column, Table, View, thousands};
use crate::sorting::Sorting;
use crate::tool::Tool;

const ROUTE: Column = Column::fixed("route", "Route");

/// One table for each effect, with a row for each rule.
pub(crate) fn effects(view: &View, summary: &Summary, listing: &Listing) -> Vec<Table> {
    let tables = summary.effects.iter().map(|(&effect, total)| {
        let rows = summary.topics.iter().filter_map(|(topic, count, example)| match topic {
            ChangeTopic::Changed(its, changed_by) if *its == effect => {
                Some((count, changed_by, example))
            }
            _ => None,
        });
        let rows: Vec<(&Count, &ChangedBy, &Example)> = rows.collect();
        let mut table = Table::top(view.top, effect.into(), title(effect), &rows)
            .column(CALLS, |(count, ..)| count.calls)
            .column(SESSIONS.optional(), |(count, ..)| count.sessions.len())
            .column(ORIGINS.optional().for_people(), |(count, ..)| {
                (summary.origins.len() > 1).then_some(count.origins.len())
            })
            .data(ORIGINS.key, |(count, ..)| {
                Cell::Json(Box::new(count.origins.iter().map(|origin| origin.as_str()).collect()))
            })
            .column(LAST, |(count, ..)| count.last.map(Cell::Recency))
            .column(Column::elastic("rule", "Because of"), |(_, changed_by, _)| {
                changed_by_cell(changed_by, effect)
            })
            .column(EXAMPLE.for_people(), |(.., example)| example_cell(example))
            .data(EXAMPLE.key, |(.., example)| whole_example(example))
            .linked(|&(_, by, _)| listing.of_topic(&ChangeTopic::Changed(effect, by.clone())))
            .counting(|(count, ..)| count.calls)
            .finish();
        if effect == VerdictChange::Stopped && total.ran < total.calls {
            let calls = thousands((total.calls - total.ran) as u64);
            table.notes.push(format!("{calls} of these did not run at the time either."));
        }
        table
    });
    tables.collect()
}

/// One table for each new deny rule that calls would have slipped past.
pub(crate) fn slips(
    view: &View,
    summary: &Summary,
    offers: &Offers,
    listing: &Listing,
) -> Vec<Table> {
    let mut by_rule = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (topic, count, example) in &summary.topics {
        if let ChangeTopic::Slipped { rule, route, hole } = topic {
            let kind = by_rule.entry(rule).or_default().entry((route, offers.rule_for(hole)));
            let (calls, _, ids) = kind.or_insert((0, example, Vec::new()));
            *calls += count.calls;
            ids.extend(listing.of_topic(topic));
        }
    }
    let tables = by_rule.into_iter().map(|(rule, kinds)| {
        let mut kinds = Vec::from_iter(kinds);
        kinds.order_by_key(|&(_, (calls, ..))| std::cmp::Reverse(calls));
        Table::top(view.top, "slipped", &format!("Slipped past {rule}"), &kinds)
            .column(CALLS, |&(_, (calls, ..))| calls)
            .column(ROUTE, |((route, _), _)| route.name())
            .data("catching_rule", |&((_, offered), _)| offered)
            .column(EXAMPLE.for_people(), |(_, (_, example, _))| example_cell(example))
            .data(EXAMPLE.key, |(_, (_, example, _))| whole_example(example))
            .data("rule", |_| Cell::text(rule))
            .linked(|(_, (.., ids))| ids.clone())
            .counting(|&(_, (calls, ..))| calls)
            .finish()
    });
    tables.collect()
}

/// The latest come first. Programs have these rows in `calls`.
pub(crate) fn each_slip(view: &View, rows: &[CallRow]) -> Table {
    let slips = rows.iter().rev().filter_map(|row| Some((row, row.slip()?)));
    let slips = Vec::from_iter(slips);
    Table::top(view.top, "each_slip", "Each slip", &slips)
        .column(Column::fixed("time", "Time").optional(), |(row, _)| row.time.map(Cell::Time))
        .column(ROUTE.optional(), |(_, (route, ..))| route.name())
        .column(CALL, |(row, _)| part_cell(&row.tool, &row.subject, &row.span))
        .column(ID, |(row, _)| Cell::Id(row.shown_id(), ID_TAIL))
        .finish()
        .only_for(Audience::People)
}

/// Whose work the change would have touched, if there are several origins.
pub(crate) fn origins(view: &View, summary: &Summary, listing: &Listing) -> Option<Table> {
    if summary.origins.len() < 2 || summary.effects.is_empty() {
        return None;
    }
    let origins = summary.origins.iter().filter(|(_, (_, counts))| !counts.is_empty());
    let mut origins: Vec<_> =
        origins.map(|(name, (calls, counts))| (name, *calls, counts)).collect();
    origins.order_by_key(|(.., counts)| std::cmp::Reverse(counts.values().sum::<usize>()));
    let mut table = Table::top(view.top, "origins", "By origin", &origins)
        .column(ORIGIN, |&(name, ..)| Cell::text(name))
        .column(CALLS, |&(_, calls, _)| calls)
        .linked_cell(|(name, ..)| listing.all_of_origin(name))
        .linked(|(name, ..)| listing.of_origin(name, VerdictChange::VARIANTS));
    for effect in summary.effects.keys() {
        let column = Column::fixed((*effect).into(), title(*effect));
        table = table
            .column(column, |(.., counts)| counts.get(effect).copied().unwrap_or(0))
            .linked_cell(|(name, ..)| listing.of_origin(name, &[*effect]));
    }
    Some(table.counting(|(.., counts)| counts.values().sum()).finish())
}

/// The headline's figures, for programs.
pub(crate) fn totals(summary: &Summary) -> Table {
    let mut figures = vec![("calls", summary.all.calls), ("sessions", summary.all.sessions.len())];
    figures.extend(
        VerdictChange::VARIANTS.iter().map(|&effect| (effect.into(), summary.calls_with(effect))),
    );
    figures.extend([
        ("slipped", summary.slipped),
        ("recorded", summary.recorded),
        ("agreed", summary.agreed),
    ]);
    let columns: Vec<_> = figures.iter().map(|&(key, _)| Column::fixed(key, key)).collect();
    let mut table = Table::new("totals", "", columns).only_for(Audience::Programs);
    table.rows.push(figures.iter().map(|&(_, figure)| Cell::count(figure)).collect());
    table
}

/// csv adds the time zone at the end, where the hooks' columns would take its place. So they come
/// only `with_hooks`.
pub(crate) fn calls(rows: &[CallRow], with_hooks: bool) -> Table {
    let table = Table::of("calls", "", rows)
        .data("time", |row| row.time.map(Cell::Time))
        .data("tool", |row| &row.tool)
        .data("subject", |row| row.subject.as_ref())
        .data("outcome", |row| <&str>::from(row.outcome))
        .data("before", |row| <&str>::from(row.verdicts.before))
        .data("after", |row| <&str>::from(row.verdicts.after))
        .data("cause", |row| <&str>::from(row.verdicts.reason))
        .data("rule", |row| row.verdicts.rule.as_ref())
        .data("origin", |row| row.site.origin.as_ref())
        .data("project", |row| Some(&row.site.project).filter(|project| !project.is_empty()))
        .data("session_id", |row| row.site.session_id.as_ref())
        .data(ID.key, |row| {
            let id = if row.slip().is_none() { row.id.clone() } else { row.shown_id() };
            Cell::Id(id, usize::MAX)
        })
        .data("file", |row| &row.site.file)
        .data("line", |row| row.line);
    if !with_hooks {
        return table.finish().only_for(Audience::Programs);
    }
    table
        .data("hook", |row| row.hook.as_ref().map(|cells| &cells.hook))
        .data("hook_answer", |row| row.hook.as_ref().map(|cells| cells.result.to_string()))
        .data("hook_message", |row| row.hook.as_ref().and_then(|cells| cells.said.as_ref()))
        .data("hook_ms", |row| {
            row.hook.as_ref().and_then(|cells| cells.took).map(|took| took.as_millis() as u64)
        })
        .finish()
        .only_for(Audience::Programs)
}

/// The columns come only with slips, as in CSV they move the last one, `timezone`.
pub(crate) fn add_slips(calls: &mut Table, rows: &[CallRow], offers: &Offers) {
    if rows.iter().all(|row| row.slip().is_none()) {
        return;
    }
    let slips = Table::of("", "", rows)
        .data("slipped_past", |row| row.slip().and_then(|(_, hole)| hole.rule.as_ref()))
        .data("slip_how", |row| row.slip().map(|(route, ..)| route.name()))
        .data("catching_rule", |row| row.slip().and_then(|(_, hole)| offers.rule_for(hole)))
        .finish();
    calls.columns.extend(slips.columns);
    calls.rows.iter_mut().zip(slips.rows).for_each(|(row, more)| row.extend(more));
}

pub(super) fn whole_example(example: &Example) -> Cell {
    example.subject.as_ref().unwrap_or(&example.tool).into()
}

pub(super) fn example_cell(example: &Example) -> Cell {
    part_cell(&example.tool, &example.subject, &example.span)
}

/// Of a long line, people see the command that matters.
fn part_cell(tool: &ArcStr, subject: &Option<ArcStr>, span: &Range<usize>) -> Cell {
    let Some(subject) = subject else { return Cell::text(tool) };
    let row = Tool::named(tool);
    match subject.get(span.clone()) {
        _ if row.takes_path() => Cell::Path(subject.clone()),
        _ if row.subject_key.is_none() => Cell::text(format!("{tool} {subject}")),
        Some(part) if !part.is_empty() => Cell::text(part),
        _ => Cell::text(subject),
    }
}
