//! What `--summary` leaves of a report's own tables.
//!
//! Text is kept only in columns that are named here, so a new column is withheld until somebody
//! has decided that it holds neither a person's words nor a command.

use crate::report::{Cell, Column, Layout, Table};

/// The keys of columns that hold names from settings, places, dates or this program's own words.
#[rustfmt::skip]
const NAMING_COLUMNS: &[&str] = &[
    "blocker", "top_blocker", "cause", "aftermath", "aftermath_how", "route", "slip_how",
    "tool", "channel", "hook", "event", "kind", "source", "file", "policy", "permission_mode",
    "origin", "project", "repository", "session_id", "day", "week", "month", "client_version",
];

/// The keys of tables whose rows are single denials, or are told apart by words or commands.
const WORDY_TABLES: &[&str] =
    &["workarounds", "pauses", "first_seen", "loops", "missed", "later_calls"];

pub(super) fn without_words(tables: &[Table]) -> Vec<Table> {
    // The rules that a report proposes as settings are made from commands.
    let proposes_rules = tables.iter().any(|table| table.key == "settings");
    let is_kept = |column: &Column, cell: &Cell| match column.key {
        "rule" => !proposes_rules,
        key => is_number(cell) || NAMING_COLUMNS.contains(&key),
    };
    let thinned = |table: &Table| {
        let row = |row: &Vec<Cell>| {
            let cells = table.columns.iter().zip(row);
            cells
                .map(|(it, cell)| if is_kept(it, cell) { cell.clone() } else { Cell::Empty })
                .collect()
        };
        let rows = table.rows.iter().map(row).collect();
        Table { rows, ..Table::new(table.key, &table.title, &*table.columns) }
    };
    // Numbers say nothing once their rows have no names.
    let has_names = |table: &Table| {
        table.rows.iter().flatten().any(|cell| matches!(cell, Cell::Text(_) | Cell::Path(_)))
    };
    let plain =
        tables.iter().filter(|it| it.layout == Layout::Rows && !WORDY_TABLES.contains(&it.key));
    plain.map(thinned).filter(has_names).collect()
}

fn is_number(cell: &Cell) -> bool {
    matches!(
        cell,
        Cell::Count(_) | Cell::Rate(_) | Cell::Bar { .. } | Cell::Time(_) | Cell::Recency(_)
    )
}
