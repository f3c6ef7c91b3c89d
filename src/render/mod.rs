//! Denials and tables → terminal, csv, json, markdown, html, xlsx.

mod csv;
mod html;
mod human;
mod json;
mod markdown;
mod spreadsheet;
mod terminal;
mod text;
mod xlsx;

#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::path::Path;

use clap::ValueEnum;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rayon::prelude::*;

pub(crate) use text::printable;

use crate::denial::Denial;
use crate::redact::Masked;
use crate::report::{Report, Table};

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

impl Format {
    /// Whether it opens with a summary of its own, for which every call is counted.
    pub(crate) fn has_overview(self) -> bool {
        matches!(self, Format::Html | Format::Xlsx)
    }

    /// Whether the denials themselves are written, and not only the report.
    pub(crate) fn holds_records(self, data: Data) -> bool {
        match self {
            Format::Table | Format::Markdown => false,
            Format::Csv | Format::Json | Format::Jsonl => data != Data::Tables,
            Format::Html | Format::Xlsx => true,
        }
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

#[derive(Debug, Clone)]
pub(crate) struct Style {
    pub timezone: TimeZone,
    pub now: Timestamp,
    /// The terminal's columns. None when the output is not a terminal.
    pub width: Option<usize>,
    pub color: bool,
}

/// What the formats for machines hold.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Data {
    Tables,
    Denials,
    /// Formats that have room for only one of the two hold the denials.
    Both,
}

#[derive(Debug, Clone, Copy)]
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

    /// Whether html and xlsx list the denials after their summary.
    fn lists_denials(&self) -> bool {
        self.data != Data::Tables || !self.denials.is_empty()
    }

    /// The tables that html and xlsx show.
    fn summary(&self) -> impl Iterator<Item = &'a Table> {
        let replaced = self.lists_denials();
        self.report.tables.iter().filter(move |table| !(replaced && table.key == DENIALS_KEY))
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

/// Formats rows on every core and writes them in order, holding only a few batches at a time.
fn write_batches<'a, Row: Sync>(
    rows: &'a [Row],
    out: &mut dyn Write,
    format: impl Fn(&'a [Row], &mut Vec<u8>) -> io::Result<()> + Sync,
) -> io::Result<()> {
    const BATCH: usize = 256;
    const BATCHES_HELD: usize = 32;
    let formatted = |batch| {
        let mut bytes = Vec::new();
        format(batch, &mut bytes).map(|()| bytes)
    };
    for held in rows.chunks(BATCH * BATCHES_HELD) {
        let batches: Vec<Vec<u8>> =
            held.par_chunks(BATCH).map(formatted).collect::<io::Result<_>>()?;
        batches.iter().try_for_each(|bytes| out.write_all(bytes))?;
    }
    Ok(())
}
