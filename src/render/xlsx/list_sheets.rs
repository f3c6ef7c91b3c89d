//! The sheets with a row for each denial or call. Rows go to a temporary file as they are written.

use rust_xlsxwriter::{FormatAlign, Workbook, Worksheet, XlsxError};

use super::looks::{self, A4, Looks};
use crate::render::spreadsheet::Value;
use crate::render::text::{Side, shorten, width};

const WIDEST_COLUMN: usize = 60;
/// Columns are fitted to about this many rows, spread over the sheet.
const ROWS_MEASURED: usize = 2000;
const FILTER_BUTTON: usize = 3;

/// Adds as many sheets of this name as the rows need.
pub(crate) fn add<'a, Row, Values: Iterator<Item = Value<'a>>>(
    book: &mut Workbook,
    (name, headings): (&str, &[&str]),
    rows: &'a [Row],
    values: impl Fn(&'a Row) -> Values,
    sheet_rows: usize,
) -> Result<(), XlsxError> {
    let headings_only = rows.is_empty().then_some(rows);
    for (number, rows) in (1..).zip(rows.chunks(sheet_rows - 1).chain(headings_only)) {
        let name = if number == 1 { name.to_owned() } else { format!("{name} {number}") };
        let sheet = book.add_worksheet_with_constant_memory()?.set_name(name)?;
        fill(sheet, headings, rows.iter().map(&values))?;
    }
    Ok(())
}

fn fill<'a>(
    sheet: &mut Worksheet,
    headings: &[&str],
    rows: impl ExactSizeIterator<Item = impl Iterator<Item = Value<'a>>>,
) -> Result<(), XlsxError> {
    let looks = Looks::new(looks::plain().set_align(FormatAlign::Top), "yyyy-mm-dd hh:mm:ss");
    // A height of our own keeps a command of many lines from stretching its row.
    sheet.set_default_row_height(14).set_landscape().set_paper_size(A4);
    sheet.write_row_with_format(0, 0, headings.iter().copied(), &looks::heading())?;
    let mut widths: Vec<_> = headings.iter().map(|name| name.len() + FILTER_BUTTON).collect();
    let count = rows.len();
    let measure_every = count.div_ceil(ROWS_MEASURED);
    for (index, values) in rows.enumerate() {
        for (column, value) in values.enumerate() {
            looks::write(sheet, (index as u32 + 1, column as u16), &value, looks.of(&value))?;
            if index % measure_every == 0 {
                widths[column] = widths[column].max(room_for(&value));
            }
        }
    }
    sheet.autofilter(0, 0, count as u32, widths.len() as u16 - 1)?;
    sheet.set_freeze_panes(1, 0)?.set_repeat_rows(0, 0)?;
    for (column, width) in (0..).zip(widths) {
        sheet.set_column_width(column, width as f64 + 1.0)?;
    }
    Ok(())
}

fn room_for(value: &Value) -> usize {
    match value {
        Value::Empty => 0,
        Value::Text(text) => width(&shorten(text, WIDEST_COLUMN, Side::Start)),
        Value::Rate(rate) => crate::report::rate_text(*rate).len(),
        Value::Number(number) => number.to_string().len() * 4 / 3 + 1,
        Value::Date(_) => "2000-01-01 00:00:00".len(),
    }
}
