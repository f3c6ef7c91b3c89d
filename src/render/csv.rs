//! CSV that a spreadsheet opens by double-click.

use std::io::{self, Write};

use csv::{QuoteStyle, WriterBuilder};

use super::people::{TO_THE_SECOND, cell_at, has_times, zone_name};
use super::spreadsheet::{self, Value, cell_text};
use super::{Data, Page, Style, write_batches};
use crate::report::Table;

pub fn write(page: &Page, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    match page.data {
        Data::Tables => write_table(&page.report.flat, style, out),
        Data::Denials | Data::Both => write_rows(
            spreadsheet::headings(),
            page.denials,
            |denial| spreadsheet::values(denial, &style.timezone),
            out,
        ),
    }
}

fn write_table(table: &Table, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    let keyed = || table.columns.iter().enumerate().filter(|(_, column)| !column.key.is_empty());
    let zone = has_times(table).then(|| zone_name(&style.timezone, style.now));
    let headings =
        keyed().map(|(_, column)| column.key).chain(zone.is_some().then_some("timezone"));
    write_rows(
        headings,
        &table.rows,
        |row| {
            let cells = keyed().map(|(index, _)| Value::of(cell_at(row, index), &style.timezone));
            cells.chain(zone.as_deref().map(|zone| Value::Text(zone.into())))
        },
        out,
    )
}

fn write_rows<'a, Row: Sync, Values: Iterator<Item = Value<'a>>>(
    headings: impl Iterator<Item = &'static str>,
    rows: &'a [Row],
    values: impl Fn(&'a Row) -> Values + Sync,
    out: &mut dyn Write,
) -> io::Result<()> {
    // Without a byte order mark, Excel reads the file in the system's code page.
    writeln!(out, "\u{feff}{}", headings.collect::<Vec<_>>().join(","))?;
    write_batches(rows, out, |batch, bytes| {
        // All text is quoted, because an import may also split on semicolons and tabs.
        let mut writer =
            WriterBuilder::new().quote_style(QuoteStyle::NonNumeric).from_writer(bytes);
        for row in batch {
            for value in values(row) {
                match value {
                    Value::Empty => writer.write_field(""),
                    Value::Text(text) if reads_as_formula(&text) => {
                        writer.write_field(cell_text(&format!("'{text}")).as_bytes())
                    }
                    Value::Text(text) => writer.write_field(cell_text(&text).as_bytes()),
                    Value::Number(number) => writer.write_field(number.to_string()),
                    Value::Date(date) => {
                        writer.write_field(date.strftime(TO_THE_SECOND).to_string())
                    }
                }?;
            }
            writer.write_record(None::<&[u8]>)?;
        }
        writer.flush()
    })
}

/// An import may trim spaces first, and East Asian Excel accepts the full-width signs too.
fn reads_as_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}
