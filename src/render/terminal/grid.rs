//! A table of rows, one line each, fitted to the terminal.

use std::borrow::Cow;
use std::io::{self, Write};

use comfy_table::{CellAlignment, ColumnConstraint, Width, presets};
use jiff::Timestamp;
use rayon::prelude::*;

use super::{BAR, GAP, QUIET};
use crate::render::human::{self, BLOCK, Holds, Shown, around_mark, bar, shown_columns};
use crate::render::text::{Side, shorten, width};
use crate::render::{Style, write_batches};
use crate::report::{Cell, Table};

/// Below this, shortened text says nothing.
const NARROWEST: usize = 8;
/// One absurd value must not pad every row of a column that is otherwise never shortened.
const WIDEST_FIXED: usize = 100;
const WIDEST_ELASTIC: usize = 1000;
const WIDEST_BAR: usize = 50;

pub fn write(table: &Table, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    let columns = shown_columns(table);
    if columns.is_empty() {
        return Ok(());
    }
    let grid = Grid { widths: fit(table, &columns, style), columns, style };
    let headings = grid.columns.iter().map(|shown| shown.column.heading.into()).collect();
    for line in grid.align([headings].into_iter()).iter().filter(|line| !line.is_empty()) {
        writeln!(out, "{}", style.paint(QUIET, line))?;
    }
    write_batches(&table.rows, out, |batch, bytes| {
        let lines = batch.iter().flat_map(|row| grid.lines_of(row));
        for line in grid.align(lines) {
            let (words, bar) = line.split_at(line.trim_end_matches(BLOCK).len());
            writeln!(bytes, "{words}{}", style.paint(BAR, bar))?;
        }
        Ok(())
    })
}

struct Grid<'a> {
    columns: Vec<Shown>,
    widths: Vec<usize>,
    style: &'a Style,
}

impl Grid<'_> {
    /// A row's cells, and under them its carets if it has a mark.
    fn lines_of<'a>(&self, row: &'a [Cell]) -> Vec<Vec<Cow<'a, str>>> {
        let cells =
            || self.columns.iter().zip(&self.widths).map(|(shown, &room)| (shown.cell(row), room));
        let texts = cells().map(|(cell, room)| text(cell, self.style, room)).collect();
        let mut lines = vec![texts];
        if cells().any(|(cell, room)| !carets(cell, room).is_empty()) {
            lines.push(cells().map(|(cell, room)| carets(cell, room).into()).collect());
        }
        lines
    }

    fn align<'a>(&self, lines: impl Iterator<Item = Vec<Cow<'a, str>>>) -> Vec<String> {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).add_rows(lines);
        for ((column, shown), &room) in table.column_iter_mut().zip(&self.columns).zip(&self.widths)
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

/// Each column's width. Elastic columns share what the others leave, and bars get the rest.
fn fit(table: &Table, columns: &[Shown], style: &Style) -> Vec<usize> {
    let wanted = |shown: &Shown| {
        let widest = match shown.holds {
            Holds::Bars => NARROWEST,
            _ if shown.column.elastic => style.columns().min(WIDEST_ELASTIC),
            _ => WIDEST_FIXED,
        };
        let rows = table.rows.par_iter().with_min_len(1024);
        let widths = rows.map(|row| width(&text(shown.cell(row), style, widest)));
        widths.max().unwrap_or(0).max(shown.column.heading.len()).max(1)
    };
    let mut widths: Vec<usize> = columns.iter().map(wanted).collect();
    let room = style.columns().saturating_sub(GAP * (columns.len() - 1));
    while widths.iter().sum::<usize>() > room {
        let can_shrink = |&at: &usize| {
            columns[at].column.elastic
                && widths[at] > NARROWEST.max(columns[at].column.heading.len())
        };
        let bar = (0..columns.len()).find(|&at| columns[at].holds == Holds::Bars && widths[at] > 1);
        let Some(widest) =
            (0..columns.len()).filter(can_shrink).max_by_key(|&at| widths[at]).or(bar)
        else {
            break;
        };
        widths[widest] -= 1;
    }
    if let Some(at) = columns.iter().position(|shown| shown.holds == Holds::Bars) {
        widths[at] = WIDEST_BAR.min(widths[at] + room.saturating_sub(widths.iter().sum()));
    }
    widths
}

fn text<'a>(cell: &'a Cell, style: &Style, room: usize) -> Cow<'a, str> {
    match *cell {
        Cell::Bar { value, most } => bar(value, most, room).into(),
        Cell::Recency(time) => roughly(time, style).into(),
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
        age if age.abs() < 300 * DAY => style.local(time, "%-d %b"),
        _ => style.local(time, "%-d %b %Y"),
    }
}
