//! Denials and tables → terminal, csv, json, markdown, html, xlsx.
//!
//! A *page* is all that one run writes: a report, and the denials behind it. A format's *medium*
//! says how much of that it has room for, so a command never asks for the format itself. `text` is
//! the one place that makes foreign text safe.

pub(crate) mod ci;
mod csv;
mod html;
mod human;
mod json;
mod markdown;
mod spreadsheet;
mod style;
mod terminal;
mod text;
mod xlsx;

#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::path::Path;

use clap::ValueEnum;
use rayon::prelude::*;

pub(crate) use style::Style;
pub(crate) use text::printable;

use crate::denial::Denial;
use crate::redact::Masked;
use crate::report::{EACH_CALL, Report, Table};

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Format {
    Table,
    Csv,
    Json,
    Jsonl,
    Markdown,
    Html,
    Xlsx,
}

/// What the formats of one kind have room for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Medium {
    /// A screen of tables for a person: the terminal and Markdown.
    Text,
    /// An overview, the tables and every denial, for a person: the page and the workbook.
    Document,
    /// One table and no notes, for a program: CSV and JSON lines.
    Rows,
    /// Every table and note, for a program.
    Json,
}

impl Medium {
    pub(crate) fn is_for_programs(self) -> bool {
        matches!(self, Medium::Rows | Medium::Json)
    }
}

impl Format {
    pub(crate) fn medium(self) -> Medium {
        match self {
            Format::Table | Format::Markdown => Medium::Text,
            Format::Html | Format::Xlsx => Medium::Document,
            Format::Csv | Format::Jsonl => Medium::Rows,
            Format::Json => Medium::Json,
        }
    }

    pub(crate) fn has_overview(self) -> bool {
        self.medium() == Medium::Document
    }

    pub(crate) fn has_lists(self) -> bool {
        matches!(self, Format::Json | Format::Jsonl)
    }

    pub(crate) fn from_extension(path: &Path) -> Option<Format> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "txt" => Some(Format::Table),
            "ndjson" => Some(Format::Jsonl),
            "md" => Some(Format::Markdown),
            "htm" => Some(Format::Html),
            name => Format::from_str(name, false).ok(),
        }
    }
}

/// What the formats for programs hold.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Data {
    Tables,
    Denials,
    /// Formats that have room for only one of the two hold the denials.
    Both,
}

#[derive(Clone, Copy)]
pub(crate) struct Page<'a> {
    report: &'a Report,
    denials: &'a [Denial],
    data: Data,
}

/// The name of the records in JSON. Where they are written, they replace a table of that key.
const DENIALS_KEY: &str = "denials";

impl<'a> Page<'a> {
    pub(crate) fn new(
        report: &'a Masked<Report>,
        denials: &'a Masked<Vec<Denial>>,
        data: Data,
    ) -> Self {
        Page { report, denials, data }
    }

    /// Whether html and xlsx list the denials after their tables.
    fn lists_denials(&self) -> bool {
        self.data != Data::Tables || !self.denials.is_empty()
    }

    /// Returns the one table of a report for `Medium::Rows`.
    fn main_table(&self) -> &'a Table {
        &self.report.tables[0]
    }

    /// Returns the tables that html and xlsx show.
    fn tables(&self) -> impl Iterator<Item = &'a Table> {
        let replaced = self.lists_denials();
        let tables = self.report.tables.iter().filter(|table| table.key != EACH_CALL);
        tables.filter(move |table| !(replaced && table.key == DENIALS_KEY))
    }
}

/// An error of `out` keeps its kind, so that the caller can tell a closed pipe.
pub(crate) fn write(
    format: Format,
    page: &Page,
    style: &Style,
    out: &mut (dyn Write + Send),
) -> io::Result<()> {
    match format {
        Format::Table => terminal::write(page.report, style, out),
        Format::Csv => csv::write(page, style, out),
        Format::Json => json::write_document(page, out),
        Format::Jsonl => json::write_lines(page, out),
        Format::Markdown => markdown::write(page.report, style, out),
        Format::Html => html::write(page, style, out),
        Format::Xlsx => xlsx::write(page, style, out),
    }
}

/// Writes denials as they come, as CSV if that is the format and else as JSON lines.
pub(crate) fn stream(
    format: Format,
    mut batches: impl Iterator<Item = io::Result<Masked<Vec<Denial>>>>,
    style: &Style,
    out: &mut dyn Write,
) -> io::Result<()> {
    if format == Format::Csv {
        csv::write_headings(spreadsheet::headings(), out)?;
        batches.try_for_each(|denials| csv::write_denials(&denials?, style, out))
    } else {
        batches.try_for_each(|denials| json::write_each(&denials?, out))
    }
}

/// Writes the one table of each report as part of a long one: as CSV, JSON lines or a JSON list.
pub(crate) fn stream_table(
    format: Format,
    parts: impl Iterator<Item = io::Result<Masked<Report>>>,
    style: &Style,
    out: &mut dyn Write,
) -> io::Result<()> {
    if format == Format::Json {
        return json::write_list(parts, out);
    }
    parts.enumerate().try_for_each(|(at, part)| match format {
        Format::Csv => {
            csv::write_part(&part?.tables[0], at == 0, Some(style.zone_name()), style, out)
        }
        _ => json::write_rows(&part?.tables[0], out),
    })
}

/// Formats rows on every core and writes them in order, holding only a few batches at a time.
fn write_batches<'a, Row: Sync>(
    rows: &'a [Row],
    out: &mut dyn Write,
    format: impl Fn(&'a [Row], &mut Vec<u8>) -> io::Result<()> + Sync,
) -> io::Result<()> {
    const BATCH: usize = 256;
    const BATCHES_HELD: usize = 32;
    for held in rows.chunks(BATCH * BATCHES_HELD) {
        let formatted = held.par_chunks(BATCH).map(|batch| {
            let mut bytes = Vec::new();
            format(batch, &mut bytes).map(|()| bytes)
        });
        let batches: Vec<Vec<u8>> = formatted.collect::<io::Result<_>>()?;
        batches.iter().try_for_each(|bytes| out.write_all(bytes))?;
    }
    Ok(())
}
