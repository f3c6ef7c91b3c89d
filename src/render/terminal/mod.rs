//! The report as plain text that fits a terminal.

mod fit;
mod grid;

use std::io::{self, Write};

use anstyle::{AnsiColor, Style as Ink};

use super::Style;
use super::human::{TO_THE_SECOND, around_mark, cell_at, line, words};
use super::text::{Side, printable, printable_lines, shorten, width, wrap};
use crate::report::{Cell, Layout, NEXT, Report, Table};
use grid::Grid;

const PLAIN: Ink = Ink::new();
const TITLE: Ink = Ink::new().bold();
const QUIET: Ink = Ink::new().dimmed();
const BAR: Ink = AnsiColor::Cyan.on_default();
const MARK: Ink = AnsiColor::Red.on_default().bold();

/// The columns between two cells.
const GAP: usize = 2;

impl Style {
    fn columns(&self) -> usize {
        self.width.unwrap_or(80).max(20)
    }

    fn paint(&self, ink: Ink, text: &str) -> String {
        if self.color && !text.is_empty() { format!("{ink}{text}{ink:#}") } else { text.to_owned() }
    }
}

pub(crate) fn write(report: &Report, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    write_headline(&report.headline, style, out)?;
    report.notes.iter().try_for_each(|note| write_sentence(note, PLAIN, style, out))?;
    let mut started = !report.headline.is_empty() || !report.notes.is_empty();
    let is_shown = |table: &&Table| !table.rows.is_empty() || !table.notes.is_empty();
    let tables: Vec<&Table> = report.tables.iter().filter(is_shown).collect();
    for run in tables.chunk_by(|one, other| !one.caption.is_empty() && !other.caption.is_empty()) {
        if std::mem::replace(&mut started, true) {
            writeln!(out)?;
        }
        match run {
            [table] if table.caption.is_empty() => write_table(table, style, out)?,
            sections => write_sections(sections, style, out)?,
        }
    }
    // The command to run next is the last line, where the eye and the mouse find it.
    let ends_with_command = tables.last().is_some_and(|table| table.key == NEXT);
    if !ends_with_command && let Some(note) = style.zone_note(report, false) {
        writeln!(out)?;
        write_sentence(&note, QUIET, style, out)?;
    }
    Ok(())
}

/// One that is too long breaks before its brackets, and not inside them.
fn write_headline(headline: &str, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    let is_long = width(headline) > style.columns();
    let end = if is_long { headline.find(" (") } else { None };
    let (main, aside) = headline.split_at(end.unwrap_or(headline.len()));
    write_sentence(main, TITLE, style, out)?;
    write_sentence(aside.trim_start(), TITLE, style, out)
}

fn write_table(table: &Table, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    write_sentence(&table.title, TITLE, style, out)?;
    match table.layout {
        Layout::Rows => {
            let grid = Grid::fitting(&[table], style);
            grid.write_headings(out)?;
            grid.write_rows(table, out)?;
        }
        Layout::Fields => write_fields(table, style, out)?,
        Layout::Verbatim => table.rows.iter().flatten().try_for_each(|cell| {
            writeln!(out, "{}", printable_lines(&words(cell, style, TO_THE_SECOND)).trim_end())
        })?,
    }
    table.notes.iter().try_for_each(|note| write_sentence(note, PLAIN, style, out))
}

/// Writes tables as the sections of one, with their columns in line.
fn write_sections(tables: &[&Table], style: &Style, out: &mut dyn Write) -> io::Result<()> {
    let grid = Grid::fitting(tables, style);
    grid.write_headings(out)?;
    for (index, table) in tables.iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        let title = printable(&table.title);
        let room = style.columns().saturating_sub(width(&title) + GAP);
        let caption = shorten(&table.caption, room, Side::Start);
        writeln!(out, "{}: {}", style.paint(TITLE, &title), style.paint(QUIET, &caption))?;
        grid.write_rows(table, out)?;
        table.notes.iter().try_for_each(|note| write_sentence(note, QUIET, style, out))?;
    }
    Ok(())
}

fn write_sentence(sentence: &str, ink: Ink, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    let safe = printable(sentence);
    let mut parts = wrap(&safe, style.columns()).into_iter().filter(|part| !part.is_empty());
    parts.try_for_each(|part| writeln!(out, "{}", style.paint(ink, &safe[part])))
}

fn write_fields(table: &Table, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    let rows = || table.rows.iter().filter(|row| *cell_at(row, 1) != Cell::Empty);
    let label_of = |row| line(cell_at(row, 0), style, style.columns() / 2);
    let indent = rows().map(|row: &Vec<Cell>| width(&label_of(row))).max().unwrap_or(0) + GAP;
    for row in rows() {
        let mut label = label_of(row);
        for line in whole_value(cell_at(row, 1), style, style.columns() - indent) {
            let padding = if line.is_empty() { 0 } else { indent - width(&label) };
            writeln!(out, "{}{}{line}", style.paint(QUIET, &label), " ".repeat(padding))?;
            label = "".into();
        }
    }
    Ok(())
}

/// All of a cell in lines of at most `room` columns, with carets under its marked part.
pub(crate) fn whole_value(cell: &Cell, style: &Style, room: usize) -> Vec<String> {
    let words = words(cell, style, TO_THE_SECOND);
    let parts = around_mark(cell, &words).map(|part| printable_lines(part).replace('\t', "    "));
    let mark = parts[0].len()..parts[0].len() + parts[1].len();
    let (mut lines, mut line_start) = (Vec::new(), 0);
    for line in parts.concat().trim_end().split('\n') {
        for part in wrap(line, room) {
            let within = |at: usize| at.saturating_sub(line_start).clamp(part.start, part.end);
            let (from, to) = (within(mark.start), within(mark.end));
            let (before, marked, after) =
                (&line[part.start..from], &line[from..to], &line[to..part.end]);
            lines.push(format!("{before}{}{after}", style.paint(MARK, marked)));
            if width(marked) > 0 {
                lines.push(
                    " ".repeat(width(before)) + &style.paint(MARK, &"^".repeat(width(marked))),
                );
            }
        }
        line_start += line.len() + 1;
    }
    lines
}
