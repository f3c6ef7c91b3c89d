//! The workbook's colours and formats, and the one way in which a value gets into a cell.

use jiff::civil::DateTime;
use rust_xlsxwriter::{ExcelDateTime, Format, FormatAlign, Worksheet, XlsxError};

use crate::render::spreadsheet::{Value, cell_text};

pub(crate) const INK: u32 = 0x1B2330;
pub(crate) const QUIET: u32 = 0x566070;
pub(crate) const RULE: u32 = 0xD9DDE3;
pub(crate) const SUNK: u32 = 0xF2F4F7;
pub(crate) const BLUE: u32 = 0x4A7FD0;
pub(crate) const ORANGE: u32 = 0xD9882A;
pub(crate) const A4: u8 = 9;

pub(crate) fn plain() -> Format {
    Format::new().set_font_name("Arial").set_font_size(9).set_font_color(INK)
}

pub(crate) fn heading() -> Format {
    let look = plain().set_bold().set_font_color(QUIET).set_background_color(SUNK);
    look.set_align(FormatAlign::VerticalCenter)
}

/// The pattern makes the margin, because LibreOffice drops some indents.
pub(crate) fn to_the_right(look: Format, pattern: &str) -> Format {
    look.set_align(FormatAlign::Right).set_num_format(format!("{pattern}_W"))
}

/// One look for each kind of value.
pub(crate) struct Looks {
    text: Format,
    number: Format,
    rate: Format,
    date: Format,
}

impl Looks {
    pub(crate) fn new(base: Format, date_pattern: &str) -> Looks {
        Looks {
            // The text format keeps a cell from turning into a formula when somebody edits it.
            text: base.clone().set_num_format("@"),
            number: to_the_right(base.clone(), "#,##0"),
            rate: to_the_right(base.clone(), r#"[=0]0.0_W;[<0.05]"<0.1"_W;#,##0.0"#),
            date: base.set_num_format(date_pattern).set_align(FormatAlign::Left),
        }
    }

    pub(crate) fn of(&self, value: &Value) -> &Format {
        match value {
            Value::Empty | Value::Text(_) => &self.text,
            Value::Number(_) => &self.number,
            Value::Rate(_) => &self.rate,
            Value::Date(_) => &self.date,
        }
    }
}

pub(crate) fn write(
    sheet: &mut Worksheet,
    (row, column): (u32, u16),
    value: &Value,
    look: &Format,
) -> Result<(), XlsxError> {
    match value {
        Value::Empty => return Ok(()),
        Value::Text(text) => sheet.write_string_with_format(row, column, cell_text(text), look),
        Value::Number(number) => sheet.write_number_with_format(row, column, *number as f64, look),
        Value::Rate(rate) => sheet.write_number_with_format(row, column, *rate, look),
        Value::Date(date) => match excel_date(*date) {
            Some(date) => sheet.write_datetime_with_format(row, column, date, look),
            None => sheet.write_string_with_format(row, column, date.to_string(), look),
        },
    }?;
    Ok(())
}

/// None before 1900, where Excel has no dates.
fn excel_date(date: DateTime) -> Option<ExcelDateTime> {
    let day =
        ExcelDateTime::from_ymd(date.year().try_into().ok()?, date.month() as u8, date.day() as u8)
            .ok()?;
    day.and_hms(date.hour() as u16, date.minute() as u8, date.second()).ok()
}
