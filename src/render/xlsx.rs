//! A workbook with a summary sheet and a sheet of denials. Rows go to a temporary file as they
//! are written.

use std::io::{self, Write};

use jiff::civil::DateTime;
use rust_xlsxwriter::{ExcelDateTime, Format, FormatAlign, Workbook, Worksheet, XlsxError};

use super::human::{Holds, bar, line, shown_columns};
use super::spreadsheet::{self, Value, cell_text};
use super::text::{Side, shorten, width, wrap};
use super::{Page, Style};
use crate::denial::Denial;
use crate::report::{Cell, Layout, Table};

const SHEET_ROWS: usize = 1_048_576;
const WIDEST_COLUMN: usize = 60;
/// The summary's tables share their columns, so each is as wide as the widest of them needs.
const WIDEST_SUMMARY_COLUMN: usize = 36;
const WIDEST_BAR: usize = 20;
/// Columns are fitted to about this many rows, spread over the sheet.
const ROWS_MEASURED: usize = 2000;

pub fn write(page: &Page, style: &Style, out: &mut (dyn Write + Send)) -> io::Result<()> {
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

pub fn workbook(page: &Page, style: &Style, sheet_rows: usize) -> Result<Workbook, XlsxError> {
    let (mut book, looks) = (Workbook::new(), Looks::new());
    for (number, lines) in summary(page, style).chunks(sheet_rows).enumerate() {
        write_summary(add_sheet(&mut book, "Summary", number)?, lines, &looks)?;
    }
    if page.lists_denials() {
        let headings_only = page.denials.is_empty().then_some(page.denials);
        for (number, denials) in
            page.denials.chunks(sheet_rows - 1).chain(headings_only).enumerate()
        {
            write_denials(add_sheet(&mut book, "Denials", number)?, denials, style, &looks)?;
        }
    }
    // A sheet can pass 4 GiB of XML. Not every reader knows ZIP64, so small workbooks lack it.
    book.use_zip_large_file(page.denials.len() > SHEET_ROWS / 4).set_zip_compression_level(2);
    Ok(book)
}

fn add_sheet<'a>(
    book: &'a mut Workbook,
    name: &str,
    number: usize,
) -> Result<&'a mut Worksheet, XlsxError> {
    let name = if number == 0 { name.to_owned() } else { format!("{name} {}", number + 1) };
    Ok(book.add_worksheet_with_constant_memory()?.set_name(name)?.set_landscape())
}

struct Looks {
    headline: Format,
    title: Format,
    note: Format,
    heading: Format,
    number_heading: Format,
    text: Format,
    whole_text: Format,
    number: Format,
    date: Format,
    bar: Format,
}

impl Looks {
    fn new() -> Looks {
        let top = Format::new().set_align(FormatAlign::Top);
        let heading =
            Format::new().set_bold().set_font_color(0xFFFFFF).set_background_color(0x33475B);
        Looks {
            headline: Format::new().set_bold().set_font_size(14),
            title: Format::new().set_bold().set_font_size(12),
            note: Format::new().set_font_color(0x59636E),
            number_heading: heading.clone().set_align(FormatAlign::Right).set_indent(1),
            heading,
            // The text format keeps a cell from turning into a formula when somebody edits it.
            text: top.clone().set_num_format("@"),
            whole_text: top.clone().set_num_format("@").set_text_wrap(),
            number: top.clone().set_num_format("#,##0").set_align(FormatAlign::Right).set_indent(1),
            date: top.clone().set_num_format("yyyy-mm-dd hh:mm:ss").set_align(FormatAlign::Left),
            bar: top.set_font_color(0x3B7DD8),
        }
    }

    fn write(
        &self,
        sheet: &mut Worksheet,
        row: u32,
        column: u16,
        value: &Value,
    ) -> Result<(), XlsxError> {
        match value {
            Value::Empty => return Ok(()),
            Value::Text(text) => {
                sheet.write_string_with_format(row, column, cell_text(text), &self.text)
            }
            Value::Number(number) => {
                sheet.write_number_with_format(row, column, *number as f64, &self.number)
            }
            Value::Date(date) => match excel_date(*date) {
                Some(date) => sheet.write_datetime_with_format(row, column, date, &self.date),
                None => sheet.write_string(row, column, date.to_string()),
            },
        }?;
        Ok(())
    }
}

/// None before 1900, where Excel has no dates.
fn excel_date(date: DateTime) -> Option<ExcelDateTime> {
    let day =
        ExcelDateTime::from_ymd(date.year().try_into().ok()?, date.month() as u8, date.day() as u8)
            .ok()?;
    day.and_hms(date.hour() as u16, date.minute() as u8, date.second()).ok()
}

#[derive(Default)]
struct Widths(Vec<usize>);

impl Widths {
    fn hold(&mut self, column: usize, width: usize) {
        self.0.resize(self.0.len().max(column + 1), 0);
        self.0[column] = self.0[column].max(width);
    }

    fn hold_value(&mut self, column: usize, value: &Value) {
        let needed = match value {
            Value::Empty => 0,
            Value::Text(text) => width(&shorten(text, WIDEST_COLUMN, Side::Start)),
            Value::Number(number) => number.to_string().len() * 4 / 3 + 1,
            Value::Date(_) => "2000-01-01 00:00:00".len(),
        };
        self.hold(column, needed);
    }

    fn apply(self, sheet: &mut Worksheet, widest: usize) -> Result<(), XlsxError> {
        let widths = self.0.into_iter().map(|width| width.min(widest));
        (0..).zip(widths).try_for_each(|(column, width)| {
            sheet.set_column_width(column, width as f64 + 2.0).map(drop)
        })
    }
}

fn write_denials(
    sheet: &mut Worksheet,
    denials: &[Denial],
    style: &Style,
    looks: &Looks,
) -> Result<(), XlsxError> {
    const FILTER_BUTTON: usize = 3;
    let mut widths = Widths::default();
    // A height of our own keeps a command of many lines from stretching its row.
    sheet.set_default_row_height(16);
    for (column, heading) in spreadsheet::headings().enumerate() {
        sheet.write_string_with_format(0, column as u16, heading, &looks.heading)?;
        widths.hold(column, heading.len() + FILTER_BUTTON);
    }
    let measure_every = denials.len().div_ceil(ROWS_MEASURED);
    for (index, denial) in denials.iter().enumerate() {
        for (column, value) in spreadsheet::values(denial, &style.timezone).enumerate() {
            looks.write(sheet, index as u32 + 1, column as u16, &value)?;
            if index % measure_every == 0 {
                widths.hold_value(column, &value);
            }
        }
    }
    sheet.autofilter(0, 0, denials.len() as u32, widths.0.len() as u16 - 1)?;
    sheet.set_freeze_panes(1, 0)?.set_repeat_rows(0, 0)?;
    widths.apply(sheet, WIDEST_COLUMN)
}

/// One row of the summary sheet.
enum Line<'a> {
    Blank,
    Headline(&'a str),
    Title(&'a str),
    Note(String),
    Headings(Vec<(&'static str, Holds)>),
    /// Values that wrap in their cells, and a bar after them.
    Cells(Vec<Value<'a>>, Option<String>),
}

fn summary<'a>(page: &Page<'a>, style: &Style) -> Vec<Line<'a>> {
    let mut lines = vec![Line::Headline(&page.report.headline)];
    let zone_note = style.zone_note(page.report, !page.denials.is_empty());
    lines.extend(page.report.notes.iter().cloned().chain(zone_note).map(Line::Note));
    for table in page.summary().filter(|table| !table.rows.is_empty() || !table.notes.is_empty()) {
        lines.push(Line::Blank);
        if !table.title.is_empty() {
            lines.push(Line::Title(&table.title));
        }
        if table.layout == Layout::Rows {
            add_rows(table, style, &mut lines);
        } else {
            let values = |row: &'a Vec<Cell>| {
                row.iter().map(|cell| Value::of(cell, &style.timezone)).collect()
            };
            lines.extend(table.rows.iter().map(|row| Line::Cells(values(row), None)));
        }
        lines.extend(table.notes.iter().cloned().map(Line::Note));
    }
    lines
}

fn add_rows<'a>(table: &'a Table, style: &Style, lines: &mut Vec<Line<'a>>) {
    let mut columns = shown_columns(table);
    columns.retain(|shown| shown.holds != Holds::Bars);
    lines.push(Line::Headings(
        columns.iter().map(|shown| (shown.column.heading, shown.holds)).collect(),
    ));
    lines.extend(table.rows.iter().map(|row| {
        let values = columns.iter().map(|shown| match shown.cell(row) {
            cell @ (Cell::Text(_) | Cell::Path(_) | Cell::Marked(..)) => {
                Value::Text(line(cell, style, 4 * WIDEST_SUMMARY_COLUMN))
            }
            cell => Value::of(cell, &style.timezone),
        });
        let bar = row.iter().find_map(|cell| match *cell {
            Cell::Bar { value, most } => Some(bar(value, most, WIDEST_BAR)),
            _ => None,
        });
        Line::Cells(values.collect(), bar)
    }));
}

/// In points. LibreOffice does not grow a row to hold its wrapped text.
fn wrapped_height(values: &[Value]) -> f64 {
    const MOST_LINES: usize = 27;
    let lines = |value: &Value| match value {
        Value::Text(text) => {
            cell_text(text).lines().map(|line| wrap(line, WIDEST_SUMMARY_COLUMN).len()).sum()
        }
        _ => 1,
    };
    15.0 * values.iter().map(lines).max().unwrap_or(1).clamp(1, MOST_LINES) as f64
}

fn write_summary(sheet: &mut Worksheet, lines: &[Line], looks: &Looks) -> Result<(), XlsxError> {
    let mut widths = Widths::default();
    for (row, line) in (0..).zip(lines) {
        let mut put = |column: usize, text: &str, look| {
            sheet.write_string_with_format(row, column as u16, cell_text(text), look).map(drop)
        };
        match line {
            Line::Blank => {}
            Line::Headline(text) => put(0, text, &looks.headline)?,
            Line::Title(text) => put(0, text, &looks.title)?,
            Line::Note(text) => put(0, text, &looks.note)?,
            Line::Headings(headings) => {
                for (column, &(text, holds)) in headings.iter().enumerate() {
                    put(
                        column,
                        text,
                        if holds == Holds::Numbers {
                            &looks.number_heading
                        } else {
                            &looks.heading
                        },
                    )?;
                    widths.hold(column, text.len() + 1);
                }
            }
            Line::Cells(values, bar) => {
                bar.iter().try_for_each(|bar| put(values.len(), bar, &looks.bar))?;
                sheet.set_row_height(row, wrapped_height(values))?;
                for (column, value) in values.iter().enumerate() {
                    if let Value::Text(text) = value {
                        sheet.write_string_with_format(
                            row,
                            column as u16,
                            cell_text(text),
                            &looks.whole_text,
                        )?;
                    } else {
                        looks.write(sheet, row, column as u16, value)?;
                    }
                    widths.hold_value(column, value);
                }
            }
        }
    }
    sheet.set_screen_gridlines(false).set_print_fit_to_pages(1, 0);
    widths.apply(sheet, WIDEST_SUMMARY_COLUMN)
}
