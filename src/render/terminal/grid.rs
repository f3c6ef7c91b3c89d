//! Rows under headings, fitted to the terminal.

use std::borrow::Cow;
use std::io::{self, Write};

use comfy_table::{CellAlignment, ColumnConstraint, Width, presets};
use jiff::Timestamp;

use super::fit::{Track, fit};
use super::{BAR, GAP, QUIET};
use crate::render::human::{self, BLOCK, Holds, around_mark, bar, shared_columns};
use crate::render::text::{Side, shorten, width, wrap};
use crate::render::{Style, write_batches};
use crate::report::{Cell, Table, is_recent};

pub(crate) struct Grid<'a> {
    tracks: Vec<Track>,
    style: &'a Style,
}

impl<'s> Grid<'s> {
    /// The tables have the same columns.
    pub(crate) fn fitting(tables: &[&Table], style: &'s Style) -> Grid<'s> {
        let rows = || tables.iter().flat_map(|table| &table.rows);
        let tracks = shared_columns(tables).into_iter().map(|shown| {
            let dates = Dates::of(rows().map(|row| shown.cell(row)), style);
            Track::measure(shown, dates, tables, style)
        });
        Grid { tracks: fit(tracks.collect(), tables, style), style }
    }

    pub(crate) fn write_headings(&self, out: &mut dyn Write) -> io::Result<()> {
        let headings = self.tracks.iter().map(|it| it.shown.column.heading.into()).collect();
        let lines = self.align([headings].into_iter());
        let mut lines = lines.iter().filter(|line| !line.is_empty());
        lines.try_for_each(|line| writeln!(out, "{}", self.style.paint(QUIET, line)))
    }

    pub(crate) fn write_rows(&self, table: &Table, out: &mut dyn Write) -> io::Result<()> {
        write_batches(&table.rows, out, |batch, bytes| {
            for line in self.align(batch.iter().flat_map(|row| self.lines_of(row))) {
                let (words, bar) = line.split_at(line.trim_end_matches(BLOCK).len());
                writeln!(bytes, "{words}{}", self.style.paint(BAR, bar))?;
            }
            Ok(())
        })
    }

    /// A row's cells, and under them what was wrapped and any carets.
    fn lines_of<'a>(&self, row: &'a [Cell]) -> Vec<Vec<Cow<'a, str>>> {
        let blank = || vec![Cow::from(""); self.tracks.len()];
        let mut lines = vec![blank()];
        let mut put = |line: usize, column: usize, text| {
            lines.resize_with(lines.len().max(line + 1), blank);
            lines[line][column] = text;
        };
        for (column, track) in self.tracks.iter().enumerate() {
            let cell = track.shown.cell(row);
            if track.shown.column.lines > 1 {
                let wrapped = self.wrapped(cell, track).into_iter().enumerate();
                wrapped.for_each(|(line, text)| put(line, column, text.into()));
                continue;
            }
            put(0, column, track.text(row, self.style, track.width));
            let carets = carets(cell, track.width);
            if !carets.is_empty() {
                put(1, column, carets.into());
            }
        }
        lines
    }

    /// The last line that the column allows takes what is left, shortened.
    fn wrapped(&self, cell: &Cell, track: &Track) -> Vec<String> {
        let most = track.shown.column.lines;
        let whole = human::line(cell, self.style, track.width * (most + 1));
        let parts = wrap(&whole, track.width).into_iter().take(most).enumerate();
        let line = |(index, part): (usize, std::ops::Range<usize>)| {
            let end = if index + 1 == most { whole.len() } else { part.end };
            shorten(&whole[part.start..end], track.width, Side::Start).into_owned()
        };
        parts.map(line).collect()
    }

    fn align<'a>(&self, lines: impl Iterator<Item = Vec<Cow<'a, str>>>) -> Vec<String> {
        if self.tracks.is_empty() {
            return Vec::new();
        }
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).add_rows(lines);
        for (column, Track { shown, width: room, .. }) in table.column_iter_mut().zip(&self.tracks)
        {
            column.set_padding((0, GAP as u16));
            column.set_constraint(ColumnConstraint::Absolute(Width::Fixed((room + GAP) as u16)));
            if shown.holds == Holds::Numbers {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table.lines().map(|line| line.trim_end().to_owned()).collect()
    }
}

/// How a column writes a time that people see roughly.
#[derive(Clone, Copy)]
pub(crate) enum Dates {
    Recent,
    /// One of them is old, so all have their years.
    WithYear,
}

impl Dates {
    fn of<'a>(mut cells: impl Iterator<Item = &'a Cell>, style: &Style) -> Dates {
        let is_old = |cell: &Cell| match *cell {
            Cell::Recency(time) => !is_recent(time, style.now),
            _ => false,
        };
        if cells.any(is_old) { Dates::WithYear } else { Dates::Recent }
    }
}

pub(crate) fn text<'a>(cell: &'a Cell, dates: Dates, style: &Style, room: usize) -> Cow<'a, str> {
    match (cell, dates) {
        (&Cell::Bar { value, most }, _) => bar(value, most, room).into(),
        (&Cell::Recency(time), Dates::Recent) => roughly(time, style).into(),
        (&Cell::Recency(time), Dates::WithYear) => style.local(time, "%-d %b %Y").into(),
        _ => human::line(cell, style, room),
    }
}

fn carets(cell: &Cell, room: usize) -> String {
    let Cell::Marked(text, _) = cell else { return String::new() };
    let [before, marked, _] =
        around_mark(cell, text).map(|part| width(&shorten(part, room + 2, Side::Start)));
    match marked.min(room.saturating_sub(before)) {
        0 => String::new(),
        visible => " ".repeat(before) + &"^".repeat(visible),
    }
}

fn roughly(time: Timestamp, style: &Style) -> String {
    const MINUTE: i64 = 60;
    const HOUR: i64 = 60 * MINUTE;
    const DAY: i64 = 24 * HOUR;
    match style.now.as_second() - time.as_second() {
        0..MINUTE => "just now".to_owned(),
        age @ MINUTE..HOUR => format!("{} min ago", age / MINUTE),
        age @ HOUR..DAY => format!("{} h ago", age / HOUR),
        _ => style.local(time, "%-d %b"),
    }
}
