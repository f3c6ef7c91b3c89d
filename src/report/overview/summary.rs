//! What `--summary` leaves of a report's own tables.
//!
//! Text is kept only in columns that are named here, so a new column is withheld until somebody
//! has decided that it holds neither a person's words nor a command.

use crate::report::{Cell, Layout, Report, Table};

/// The keys of columns that hold names from settings, places, dates or this program's own words.
#[rustfmt::skip]
const NAMING_COLUMNS: &[&str] = &[
    "blocker", "top_blocker", "cause", "aftermath", "aftermath_how", "tool", "channel",
    "rule", "hook", "event", "source", "policy", "permission_mode", "client_version",
    "origin", "project", "repository", "session_id", "day", "week", "month", "before", "after",
];

/// The keys of tables whose rows are single denials, or are told apart by words or commands.
const WORDY_TABLES: &[&str] = &["workarounds", "pauses", "first_seen", "loops"];

pub(super) fn withhold_words(report: &mut Report) {
    report.flat = Table::default();
    report.tables.retain_mut(|table| {
        if table.layout != Layout::Rows || WORDY_TABLES.contains(&table.key) {
            return false;
        }
        table.notes.clear();
        table.row_denials.clear();
        for row in &mut table.rows {
            for (cell, column) in row.iter_mut().zip(&table.columns) {
                if !is_number(cell) && !NAMING_COLUMNS.contains(&column.key) {
                    *cell = Cell::Empty;
                }
            }
        }
        // Numbers say nothing once their rows have no names.
        table.rows.iter().flatten().any(|cell| matches!(cell, Cell::Text(_) | Cell::Path(_)))
    });
}

fn is_number(cell: &Cell) -> bool {
    matches!(cell, Cell::Count(_) | Cell::Bar { .. } | Cell::Time(_) | Cell::Recency(_))
}
