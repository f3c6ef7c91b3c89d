//! How cells, numbers and times read in every format that is made for people.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use super::Style;
use super::text::{self, Side};
use crate::report::{Cell, Column, Report, Table, rate_text, thousands};

pub(crate) const TO_THE_MINUTE: &str = "%Y-%m-%d %H:%M";
pub(crate) const TO_THE_SECOND: &str = "%Y-%m-%d %H:%M:%S";

/// `Asia/Tokyo`, or for a zone without a name, its offset at that time: `UTC+09:00`.
pub(crate) fn zone_name(zone: &TimeZone, at: Timestamp) -> String {
    match (zone.iana_name(), zone.to_offset(at)) {
        (Some("Etc/UTC"), _) | (None, Offset::UTC) => "UTC".to_owned(),
        (Some(name), _) => name.to_owned(),
        (None, offset) => offset_name(offset),
    }
}

/// The name starts with letters because a spreadsheet takes `+09:00` for a formula.
pub(crate) fn offset_name(offset: Offset) -> String {
    let sign = if offset.seconds() < 0 { '-' } else { '+' };
    let minutes = offset.seconds().abs() / 60;
    format!("UTC{sign}{:02}:{:02}", minutes / 60, minutes % 60)
}

impl Style {
    pub(super) fn local(&self, time: Timestamp, pattern: &str) -> String {
        self.timezone.to_datetime(time).strftime(pattern).to_string()
    }

    /// Returns the sentence that names the zone, unless no time is shown.
    pub(super) fn zone_note(&self, report: &Report, other_times: bool) -> Option<String> {
        if !other_times && !report.tables.iter().any(has_times) {
            return None;
        }
        Some(format!("Times are in {}.", zone_name(&self.timezone, self.now)))
    }
}

pub(crate) fn has_times(table: &Table) -> bool {
    table.rows.iter().flatten().any(|cell| matches!(cell, Cell::Time(_) | Cell::Recency(_)))
}

/// A short row reads as if it ended in empty cells.
pub(crate) fn cell_at(row: &[Cell], index: usize) -> &Cell {
    row.get(index).unwrap_or(&Cell::Empty)
}

/// Returns a cell's words, not yet made safe. A recent time is exact here, since a file is read
/// long after it is written.
pub(crate) fn words<'a>(cell: &'a Cell, style: &Style, time_pattern: &str) -> Cow<'a, str> {
    match cell {
        Cell::Empty | Cell::Bar { .. } => "".into(),
        Cell::Text(text) | Cell::Path(text) | Cell::Marked(text, _) => text.as_str().into(),
        Cell::Id(id, shown) => id[id.floor_char_boundary(id.len().saturating_sub(*shown))..].into(),
        Cell::Json(value) => format!("{value:#}").into(),
        Cell::Rate(rate) => rate_text(*rate).into(),
        Cell::Count(count) => thousands(*count).into(),
        Cell::Time(time) | Cell::Recency(time) => style.local(*time, time_pattern).into(),
    }
}

/// A cell as one printable line of at most `room` columns.
pub(crate) fn line<'a>(cell: &'a Cell, style: &Style, room: usize) -> Cow<'a, str> {
    let side = if matches!(cell, Cell::Path(_)) { Side::End } else { Side::Start };
    match words(cell, style, TO_THE_MINUTE) {
        Cow::Borrowed(foreign) => text::shorten(foreign, room, side),
        Cow::Owned(made) => text::shorten(&made, room, side).into_owned().into(),
    }
}

/// The words before, in and after a cell's mark. A mark that does not fit the text marks nothing.
pub(crate) fn around_mark<'a>(cell: &Cell, words: &'a str) -> [&'a str; 3] {
    match cell {
        Cell::Marked(_, mark) if words.get(mark.clone()).is_some() => {
            [&words[..mark.start], &words[mark.clone()], &words[mark.end..]]
        }
        _ => [words, "", ""],
    }
}

/// How many of `full` steps a bar takes. Anything above zero shows.
pub(crate) fn bar_steps(value: u64, most: u64, full: usize) -> usize {
    (u128::from(value.min(most)) * full as u128).div_ceil(u128::from(most.max(1))) as usize
}

pub(crate) const BLOCK: &str = "█";

/// One block for each call, while that fits.
pub(crate) fn bar(value: u64, most: u64, room: usize) -> String {
    BLOCK.repeat(bar_steps(value, most, most.min(room as u64) as usize))
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holds {
    Words,
    Numbers,
    Bars,
}

/// A column that has something in it.
pub(crate) struct Shown {
    index: usize,
    pub column: Column,
    pub holds: Holds,
}

impl Shown {
    pub(crate) fn cell<'a>(&self, row: &'a [Cell]) -> &'a Cell {
        cell_at(row, self.index)
    }
}

/// The tables have the same columns.
pub(crate) fn shared_columns(tables: &[&Table]) -> Vec<Shown> {
    let shown = |(index, &column)| {
        let mut rows = tables.iter().flat_map(|table| &table.rows);
        let holds = rows.find_map(|row| match cell_at(row, index) {
            Cell::Empty => None,
            Cell::Text(text) if text.is_empty() => None,
            Cell::Count(_) | Cell::Rate(_) => Some(Holds::Numbers),
            Cell::Bar { .. } => Some(Holds::Bars),
            _ => Some(Holds::Words),
        })?;
        Some(Shown { index, column, holds })
    };
    tables.iter().take(1).flat_map(|it| &it.columns).enumerate().filter_map(shown).collect()
}

pub(crate) fn shown_columns(table: &Table) -> Vec<Shown> {
    shared_columns(&[table])
}
