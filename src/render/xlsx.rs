//! A workbook: an overview of one page, the report's tables, the chart's numbers, and the denials.

mod list_sheets;
mod looks;
mod overview_sheet;
mod sheet;

use std::io::{self, Write};

use rust_xlsxwriter::{Workbook, XlsxError};

use self::sheet::{RowLimit, SheetWriter};
use super::human::zone_note;
use super::spreadsheet::{self, Value};
use super::{Page, Style};
use crate::report::{EACH_CALL, Table};

const SHEET_ROWS: usize = 1_048_576;

pub(crate) fn write(page: &Page, style: &Style, out: &mut (dyn Write + Send)) -> io::Result<()> {
    let mut out = HoldsError { out, result: Ok(()) };
    workbook(page, style, SHEET_ROWS)
        .and_then(|mut book| book.save_to_writer(&mut out))
        .map_err(io::Error::other)?;
    out.result
}

/// Keeps the first error from the zip writer, which would print it, even for a closed pipe.
struct HoldsError<W> {
    out: W,
    result: io::Result<()>,
}

impl<W: Write> Write for HoldsError<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.result.is_ok() {
            self.result = self.out.write_all(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn workbook(
    page: &Page,
    style: &Style,
    sheet_rows: usize,
) -> Result<Workbook, XlsxError> {
    let mut book = Workbook::new();
    let overview = page.report.overview.as_ref();
    let comes_first = overview.is_some_and(|overview| overview.comes_first);
    if !comes_first {
        add_tables(&mut book, "Findings", page, style)?;
    }
    if let Some(overview) = overview {
        overview_sheet::add(&mut book, page.report, overview, style)?;
        if comes_first {
            add_tables(&mut book, "Details", page, style)?;
        }
        if let Some(trend) = &overview.trend {
            overview_sheet::add_trend(&mut book, trend)?;
        }
    }
    if page.lists_denials() && !overview.is_some_and(|overview| overview.is_summary) {
        let headings = Vec::from_iter(spreadsheet::headings());
        list_sheets::add(
            &mut book,
            ("Denials", &headings),
            page.denials,
            |denial| spreadsheet::values(denial, &style.timezone),
            sheet_rows,
        )?;
    }
    let calls = page.report.tables.iter().find(|table| table.key == EACH_CALL);
    if let Some(Table { columns, rows, .. }) = calls {
        let headings = Vec::from_iter(columns.iter().map(|column| column.key));
        list_sheets::add(
            &mut book,
            ("Calls", &headings),
            rows,
            |row| row.iter().map(|cell| Value::of(cell, &style.timezone)),
            sheet_rows,
        )?;
    }
    let rows = page.denials.len() + calls.map_or(0, |table| table.rows.len());
    // A sheet can pass 4 GiB of XML. Not every reader knows ZIP64, so small workbooks lack it.
    book.use_zip_large_file(rows > SHEET_ROWS / 4).set_zip_compression_level(2);
    Ok(book)
}

/// Adds every note and table, for which the overview has no room.
fn add_tables(
    book: &mut Workbook,
    name: &str,
    page: &Page,
    style: &Style,
) -> Result<(), XlsxError> {
    let report = page.report;
    let sheet = book.add_worksheet().set_name(name)?.set_landscape().set_print_fit_to_pages(1, 0);
    let mut writer = SheetWriter::new(sheet, style, 60)?;
    writer.headline(&report.headline)?;
    let zone_note = zone_note(report, style, !page.denials.is_empty());
    report.notes_and_gaps().chain(&zone_note).try_for_each(|note| writer.note(note))?;
    page.tables().try_for_each(|table| writer.table(table, RowLimit::All))?;
    let Some(overview) = &report.overview else { return Ok(()) };
    if overview.is_summary {
        writer.table(&overview.rules, RowLimit::All)?;
        writer.table(&overview.workarounds, RowLimit::All)?;
    }
    if overview.comes_first {
        writer.table(&overview_sheet::origins(overview), RowLimit::All)?;
    }
    writer.table(&overview.postures, RowLimit::All)
}
