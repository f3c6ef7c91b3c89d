//! What `--summary` leaves of a report's own tables.
//!
//! Text is kept only in columns that are named here, so a new column is withheld until somebody
//! has decided that it holds neither a person's words nor a command.

use crate::report::{Cell, EACH_CALL, Layout, Table};

/// The keys of columns that hold names from settings, places, dates or this program's own words.
#[rustfmt::skip]
const NAMING_COLUMNS: &[&str] = &[
    "blocker", "top_blocker", "cause", "aftermath", "aftermath_how", "route", "slip_how",
    "tool", "channel", "hook", "event", "failure", "kind", "source", "file", "policy",
    "permission_mode", "effect", "answer", "severity", "needs",
    "origin", "project", "repository", "session_id", "day", "week", "month", "client_version",
];

/// The keys of tables whose rows are single denials, or are told apart by words or commands.
#[rustfmt::skip]
const WORDY_TABLES: &[&str] = &[
    "workarounds", "pauses", "first_seen", "loops", "missed", "later_calls", "each_slip",
    "flagged_calls", EACH_CALL,
];

/// The keys of tables that hold nothing but settings and this program's own words.
const WHOLE_TABLES: &[&str] = &["change", "limits"];

pub(super) fn drop_words(tables: &mut Vec<Table>) {
    // The rules that a report proposes as settings are made from commands.
    let proposes_rules = tables.iter().any(|table| table.key == "settings");
    tables.retain(|table| {
        is_whole(table) || table.layout == Layout::Rows && !WORDY_TABLES.contains(&table.key)
    });
    for table in tables.iter_mut().filter(|table| !is_whole(table)) {
        let mut rows = std::mem::take(&mut table.rows);
        for (column, cell) in rows.iter_mut().flat_map(|row| table.columns.iter().zip(row)) {
            let is_kept = match column.key {
                "rule" => !proposes_rules,
                key => is_number(cell) || NAMING_COLUMNS.contains(&key),
            };
            if !is_kept {
                *cell = Cell::Empty;
            }
        }
        *table = Table { rows, ..Table::new(table.key, &table.title, &*table.columns) };
    }
    // Numbers say nothing once their rows have no names.
    tables.retain(|table| {
        table.rows.iter().flatten().any(|cell| matches!(cell, Cell::Text(_) | Cell::Path(_)))
    });
}

fn is_whole(table: &Table) -> bool {
    WHOLE_TABLES.contains(&table.key)
}

fn is_number(cell: &Cell) -> bool {
    matches!(
        cell,
        Cell::Count(_) | Cell::Rate(_) | Cell::Bar { .. } | Cell::Time(_) | Cell::Recency(_)
    )
}
