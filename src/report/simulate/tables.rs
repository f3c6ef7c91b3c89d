//! The tables of a simulation.

use std::collections::BTreeMap;

use strum::VariantArray;

use crate::analysis::simulate::{
    CallRow, ChangeTopic, Consequence, Count, Example, Ground, Summary,
};
use crate::report::explain::in_brief;
use crate::report::{Cell, Column, Table, View, plural, thousands};
use crate::tool::Tool;

const CALLS: Column = Column::fixed("calls", "Calls");
const LAST: Column = Column::fixed("last", "Last");
const EXAMPLE: Column = Column::elastic("example", "For example");

fn title(effect: Consequence) -> &'static str {
    match effect {
        Consequence::Stopped => "Stopped",
        Consequence::PromptAdded => "Prompts added",
        Consequence::PromptSaved => "Prompts saved",
        Consequence::ToClassifier => "Left to the classifier",
        Consequence::Allowed => "Newly allowed",
        Consequence::Unknown => "Left in doubt",
    }
}

/// One table for each effect, with a row for each rule.
pub(crate) fn effects(view: &View, summary: &Summary) -> Vec<Table> {
    let tables = summary.effects.iter().map(|(&effect, total)| {
        let columns = [
            CALLS,
            Column::fixed("sessions", "Sessions").optional(),
            Column::fixed("origins", "Origins").optional(),
            LAST,
            Column::elastic("rule", "Because of"),
            EXAMPLE,
        ];
        let mut table = Table::new(effect.into(), title(effect), columns);
        let rows = summary.topics.iter().filter_map(|(topic, count, example)| match topic {
            ChangeTopic::Changed(its, ground) if *its == effect => Some((count, ground, example)),
            _ => None,
        });
        table.rows.extend(rows.clone().take(view.top).map(|(count, ground, example)| {
            vec![
                Cell::count(count.calls),
                Cell::count(count.sessions.len()),
                origins_cell(view, summary, count),
                count.last.map_or(Cell::Empty, Cell::Recency),
                ground_cell(ground, effect),
                example_cell(view, example),
            ]
        }));
        table.notes.extend(left_out(rows.skip(view.top).map(|(count, ..)| count.calls)));
        if effect == Consequence::Stopped && total.ran < total.calls {
            let calls = thousands((total.calls - total.ran) as u64);
            table.notes.push(format!("{calls} of these did not run at the time either."));
        }
        table
    });
    tables.collect()
}

/// One table for each new deny rule that calls would have slipped past.
pub(crate) fn slips(view: &View, summary: &Summary) -> Vec<Table> {
    let mut by_rule = BTreeMap::<_, Vec<_>>::new();
    for (topic, count, example) in &summary.topics {
        if let ChangeTopic::Slipped { rule, route, catching_rule } = topic {
            by_rule.entry(rule).or_default().push((count, route, catching_rule, example));
        }
    }
    let tables = by_rule.into_iter().map(|(rule, slips)| {
        let columns = [
            CALLS,
            Column::fixed("route", "Route"),
            Column::elastic("catching_rule", "To catch it, also deny"),
            EXAMPLE,
            Column::fixed("rule", "Rule"),
        ];
        let mut table = Table::new("slipped", format!("Slipped past {rule}"), columns);
        table.rows.extend(slips.iter().take(view.top).map(|(count, route, catching, example)| {
            vec![
                Cell::count(count.calls),
                Cell::text(route.name()),
                Cell::maybe(catching.as_deref()),
                example_cell(view, example),
                if view.for_machines { Cell::text(rule) } else { Cell::Empty },
            ]
        }));
        table.notes.extend(left_out(slips.iter().skip(view.top).map(|(count, ..)| count.calls)));
        table
    });
    tables.collect()
}

/// Whose work the change would have touched, if there are several origins.
pub(crate) fn origins(view: &View, summary: &Summary) -> Option<Table> {
    if summary.origins.len() < 2 || summary.effects.is_empty() {
        return None;
    }
    let effects = || summary.effects.keys();
    let mut columns = vec![Column::elastic("origin", "Origin"), CALLS];
    columns.extend(effects().map(|&effect| Column::fixed(effect.into(), title(effect))));
    let mut table = Table::new("origins", "By origin", columns);
    let mut origins: Vec<_> = summary.origins.iter().filter(|it| !it.1.1.is_empty()).collect();
    let changed = |counts: &BTreeMap<Consequence, usize>| counts.values().sum::<usize>();
    origins.sort_by_key(|(_, (_, counts))| std::cmp::Reverse(changed(counts)));
    for (origin, (calls, counts)) in origins.iter().take(view.top) {
        let mut row = vec![Cell::text(*origin), Cell::count(*calls)];
        row.extend(effects().map(|it| Cell::count(counts.get(it).copied().unwrap_or(0))));
        table.rows.push(row);
    }
    table.notes.extend(left_out(origins.iter().skip(view.top).map(|(_, (_, it))| changed(it))));
    Some(table)
}

/// The headline's figures, for programs.
pub(crate) fn totals(summary: &Summary) -> Table {
    let mut figures = vec![("calls", summary.all.calls), ("sessions", summary.all.sessions.len())];
    figures.extend(Consequence::VARIANTS.iter().map(|&it| (it.into(), summary.calls_with(it))));
    figures.extend([
        ("slipped", summary.slipped),
        ("recorded", summary.recorded),
        ("agreed", summary.agreed),
    ]);
    let columns: Vec<_> = figures.iter().map(|&(key, _)| Column::fixed(key, key)).collect();
    let mut table = Table::new("totals", "", columns);
    table.rows.push(figures.iter().map(|&(_, figure)| Cell::count(figure)).collect());
    table
}

pub(crate) fn calls(rows: Vec<CallRow>) -> Table {
    #[rustfmt::skip]
    let keys = [
        "time", "tool", "subject", "outcome", "before", "after", "cause", "rule", "origin",
        "project", "session_id", "id", "file", "line",
    ];
    let mut table = Table::new("calls", "", keys.map(|key| Column::fixed(key, key)));
    let word = |word: &'static str| Cell::text(word);
    table.rows.extend(rows.into_iter().map(|row| {
        let CallRow { verdicts, setting, .. } = row;
        vec![
            row.time.map_or(Cell::Empty, Cell::Time),
            Cell::Text(row.tool),
            Cell::maybe(row.subject),
            word(row.fate.into()),
            word(verdicts.before.into()),
            word(verdicts.after.into()),
            word(verdicts.cause.into()),
            Cell::maybe(verdicts.rule),
            Cell::maybe(setting.origin.as_ref()),
            Cell::maybe(Some(&setting.project).filter(|project| !project.is_empty())),
            Cell::maybe(setting.session_id.as_ref()),
            Cell::Id(row.id.clone(), row.id.len()),
            Cell::text(&setting.file),
            Cell::Count(row.line),
        ]
    }));
    table
}

fn left_out(calls: impl Iterator<Item = usize>) -> Option<String> {
    let (rows, calls) = calls.fold((0, 0), |(rows, sum), calls| (rows + 1, sum + calls));
    let (rows_left, calls) = (plural(rows, "more row"), plural(calls, "call"));
    (rows > 0).then(|| format!("And {rows_left} with {calls}; --top 0 shows all."))
}

fn origins_cell(view: &View, summary: &Summary, count: &Count) -> Cell {
    if view.for_machines {
        Cell::Json(Box::new(count.origins.iter().map(|origin| origin.as_str()).collect()))
    } else if summary.origins.len() > 1 {
        Cell::count(count.origins.len())
    } else {
        Cell::Empty
    }
}

fn ground_cell(ground: &Ground, effect: Consequence) -> Cell {
    match ground {
        Ground::NewRule(rule) | Ground::OldRule(rule) => Cell::text(rule),
        Ground::LostRule(rule) => Cell::text(format!("without {rule}")),
        Ground::NoRuleFor(name)
            if matches!(effect, Consequence::PromptSaved | Consequence::Allowed) =>
        {
            Cell::text(format!("the mode, for {name}"))
        }
        Ground::NoRuleFor(name) => Cell::text(format!("no rule for {name}")),
        Ground::ReadAfterCd => Cell::text("cd, under any Read deny rule"),
        Ground::ReadByXargs => Cell::text("xargs, under any Read deny or ask rule"),
        Ground::Other(reason) => Cell::text(in_brief(*reason)),
    }
}

/// Of a long line, people see the command that matters.
fn example_cell(view: &View, Example { tool, subject, span, .. }: &Example) -> Cell {
    let Some(subject) = subject else { return Cell::text(tool) };
    let row = Tool::named(tool);
    match subject.get(span.clone()) {
        _ if view.for_machines => Cell::text(subject),
        _ if row.takes_path() => Cell::Path(subject.clone()),
        _ if row.subject_key.is_none() => Cell::text(format!("{tool} {subject}")),
        // Only the whole line is sure to be masked rightly.
        Some(part) if !part.is_empty() => {
            let masked = view.masked(subject);
            Cell::text(if masked.contains(part) { part } else { &masked })
        }
        _ => Cell::text(subject),
    }
}
