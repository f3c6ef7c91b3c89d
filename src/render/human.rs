//! How cells, numbers and times read in every format that is made for people.

use std::borrow::Cow;

use super::style::{MARK, Style, TO_THE_MINUTE, TO_THE_SECOND};
use super::text::{self, Side, printable_lines, width, wrap};
use crate::report::{Cell, Column, Report, Table, rate_text, thousands};

/// Returns the sentence that names the zone, unless no time is shown.
pub(crate) fn zone_note(report: &Report, style: &Style, has_other_times: bool) -> Option<String> {
    let shows_times = has_other_times || report.tables.iter().any(has_times);
    shows_times.then(|| format!("Times are in {}.", style.zone_name()))
}

/// Whether a table has nothing to show.
pub(crate) fn is_blank(table: &Table) -> bool {
    table.rows.is_empty() && table.notes.is_empty()
}

pub(crate) fn has_times(table: &Table) -> bool {
    table.rows.iter().flatten().any(|cell| matches!(cell, Cell::Time(_) | Cell::Recency(_)))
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

/// Returns a cell as one printable line of at most `room` columns.
pub(crate) fn line<'a>(cell: &'a Cell, style: &Style, room: usize) -> Cow<'a, str> {
    let side = if matches!(cell, Cell::Path(_)) { Side::End } else { Side::Start };
    match words(cell, style, TO_THE_MINUTE) {
        Cow::Borrowed(foreign) => text::shorten(foreign, room, side),
        Cow::Owned(made) => text::shorten(&made, room, side).into_owned().into(),
    }
}

/// Returns the words before, in and after a cell's mark. A mark outside the text marks nothing.
pub(crate) fn around_mark<'a>(cell: &Cell, words: &'a str) -> [&'a str; 3] {
    match cell {
        Cell::Marked(_, mark) if words.get(mark.clone()).is_some() => {
            [&words[..mark.start], &words[mark.clone()], &words[mark.end..]]
        }
        _ => [words, "", ""],
    }
}

/// Returns all of a cell in lines of at most `room` columns, with carets under its marked part.
pub(crate) fn whole_value(cell: &Cell, style: &Style, room: usize) -> Vec<String> {
    let words = words(cell, style, TO_THE_SECOND);
    let parts = around_mark(cell, &words).map(|part| printable_lines(part).replace('\t', "    "));
    let mark = [parts[0].len(), parts[0].len() + parts[1].len()];
    let (mut lines, mut line_start) = (Vec::new(), 0);
    for line in parts.concat().trim_end().split('\n') {
        for part in wrap(line, room) {
            let [from, to] =
                mark.map(|at| at.saturating_sub(line_start).clamp(part.start, part.end));
            let (before, marked) = (&line[part.start..from], &line[from..to]);
            lines.push(format!("{before}{}{}", style.paint(MARK, marked), &line[to..part.end]));
            if width(marked) > 0 {
                let carets = style.paint(MARK, &"^".repeat(width(marked)));
                lines.push(" ".repeat(width(before)) + &carets);
            }
        }
        line_start += line.len() + 1;
    }
    lines
}

/// Returns how many of `full` steps a bar takes. Anything above zero shows.
pub(crate) fn bar_steps(value: u64, largest: u64, full: usize) -> usize {
    (u128::from(value.min(largest)) * full as u128).div_ceil(u128::from(largest.max(1))) as usize
}

pub(crate) const BLOCK: &str = "█";

/// Returns one block for each call, while that fits.
pub(crate) fn bar(value: u64, largest: u64, room: usize) -> String {
    BLOCK.repeat(bar_steps(value, largest, largest.min(room as u64) as usize))
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holds {
    Words,
    Numbers,
    Bars,
}

impl Holds {
    fn of(cell: &Cell) -> Option<Holds> {
        match cell {
            Cell::Empty => None,
            Cell::Text(text) if text.is_empty() => None,
            Cell::Count(_) | Cell::Rate(_) => Some(Holds::Numbers),
            Cell::Bar { .. } => Some(Holds::Bars),
            _ => Some(Holds::Words),
        }
    }
}

/// A column that has something in it.
pub(crate) struct Shown {
    index: usize,
    pub column: Column,
    pub holds: Holds,
}

impl Shown {
    pub(crate) fn cell<'a>(&self, row: &'a [Cell]) -> &'a Cell {
        &row[self.index]
    }
}

/// The tables have the same columns.
pub(crate) fn shared_columns(tables: &[&Table]) -> Vec<Shown> {
    let columns = tables.iter().take(1).flat_map(|table| &table.columns).enumerate();
    let shown = columns.filter_map(|(index, &column)| {
        let mut rows = tables.iter().flat_map(|table| &table.rows);
        Some(Shown { index, column, holds: rows.find_map(|row| Holds::of(&row[index]))? })
    });
    shown.collect()
}

pub(crate) fn shown_columns(table: &Table) -> Vec<Shown> {
    shared_columns(&[table])
}
