//! The report as plain text that fits a terminal.

mod grid;

use std::io::{self, Write};

use anstyle::Style as Ink;

use super::human::{is_blank, line, whole_value, words, zone_note};
use super::style::{PLAIN, QUIET, Style, TITLE, TO_THE_SECOND};
use super::text::{Side, printable, printable_lines, shorten, width, wrap};
use crate::report::{Cell, Layout, NEXT, Report, Table};
use grid::{GAP, Grid};

pub(crate) fn write(report: &Report, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    write_headline(&report.headline, style, out)?;
    let (opening, tables) = report.opening();
    for table in opening {
        writeln!(out)?;
        write_table(table, style, out)?;
        writeln!(out)?;
    }
    report.notes_and_gaps().try_for_each(|note| write_sentence(note, PLAIN, style, out))?;
    let mut started = !report.headline.is_empty() || report.notes_and_gaps().next().is_some();
    let tables: Vec<&Table> = tables.iter().filter(|table| !is_blank(table)).collect();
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
    if !ends_with_command && let Some(note) = zone_note(report, style, false) {
        writeln!(out)?;
        write_sentence(&note, QUIET, style, out)?;
    }
    Ok(())
}

impl Style {
    /// Returns how many lines a report takes. A terminal under 80 columns has to scroll.
    pub(crate) fn lines(&self, report: &Report) -> usize {
        let style = Style { width: self.width.max(Some(80)), color: false, ..self.clone() };
        let mut text = Vec::new();
        write(report, &style, &mut text).map_or(0, |()| memchr::memchr_iter(b'\n', &text).count())
    }
}

/// A headline that is too long breaks before its brackets, and not inside them.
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
    let filled = table.rows.iter().filter(|row| row[1] != Cell::Empty);
    let fields: Vec<_> =
        filled.map(|row| (line(&row[0], style, style.columns() / 2), &row[1])).collect();
    let indent = fields.iter().map(|(label, _)| width(label)).max().unwrap_or(0) + GAP;
    for (mut label, value) in fields {
        for line in whole_value(value, style, style.columns() - indent) {
            let padding = if line.is_empty() { 0 } else { indent - width(&label) };
            writeln!(out, "{}{}{line}", style.paint(QUIET, &label), " ".repeat(padding))?;
            label = "".into();
        }
    }
    Ok(())
}
