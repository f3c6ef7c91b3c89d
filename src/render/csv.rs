//! CSV that a spreadsheet opens by double-click.

use std::borrow::Cow;
use std::io::{self, Write};

use super::human::has_times;
use super::spreadsheet::{self, Value, cell_text};
use super::style::TO_THE_SECOND;
use super::{Data, Page, Style, write_batches};
use crate::denial::Denial;
use crate::report::Table;

pub(crate) fn write(page: &Page, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    match page.data {
        Data::Tables => write_table(page.main_table(), style, out),
        Data::Denials | Data::Both => {
            write_headings(spreadsheet::headings(), out)?;
            write_denials(page.denials, style, out)
        }
    }
}

pub(super) fn write_headings<'a>(
    headings: impl Iterator<Item = &'a str>,
    out: &mut dyn Write,
) -> io::Result<()> {
    // Without a byte order mark, Excel reads the file in the system's code page.
    writeln!(out, "\u{feff}{}", headings.collect::<Vec<_>>().join(","))
}

pub(super) fn write_denials(
    denials: &[Denial],
    style: &Style,
    out: &mut dyn Write,
) -> io::Result<()> {
    write_rows(denials, out, |denial| spreadsheet::values(denial, &style.timezone))
}

fn write_table(table: &Table, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    write_part(table, true, has_times(table).then(|| style.zone_name()), style, out)
}

/// Each of these begins the columns that were added behind `timezone`, which keeps its place.
const AFTER_ZONE: [&str; 5] = ["severity", "bypass_percent", "failures", "hook", "slipped_past"];

/// The name of the `zone` gets a column of its own.
pub(super) fn write_part(
    table: &Table,
    is_first: bool,
    zone: Option<String>,
    style: &Style,
    out: &mut dyn Write,
) -> io::Result<()> {
    // The first column of `--by hook` is the hook.
    let mut places = 1..table.columns.len();
    let at = places.find(|&at| AFTER_ZONE.contains(&table.columns[at].key));
    let at = at.unwrap_or(table.columns.len());
    if is_first {
        let mut keys = Vec::from_iter(table.columns.iter().map(|column| column.key));
        keys.splice(at..at, zone.iter().map(|_| "timezone"));
        write_headings(keys.into_iter(), out)?;
    }
    write_rows(&table.rows, out, |row| {
        let (before, after) = row.split_at(at.min(row.len()));
        let zone = zone.as_deref().map(|zone| Value::Text(zone.into()));
        let before = before.iter().map(|cell| Value::of(cell, &style.timezone));
        before.chain(zone).chain(after.iter().map(|cell| Value::of(cell, &style.timezone)))
    })
}

fn write_rows<'a, Row: Sync, Values: Iterator<Item = Value<'a>>>(
    rows: &'a [Row],
    out: &mut dyn Write,
    values: impl Fn(&'a Row) -> Values + Sync,
) -> io::Result<()> {
    write_batches(rows, out, |batch, bytes| {
        for row in batch {
            for (index, value) in values(row).enumerate() {
                if index > 0 {
                    bytes.push(b',');
                }
                write_field(value, bytes)?;
            }
            bytes.push(b'\n');
        }
        Ok(())
    })
}

/// All text is quoted, because an import may also split on semicolons and tabs, or take `0012` for
/// a number. The csv crate cannot choose by the type of a field.
fn write_field(value: Value, out: &mut Vec<u8>) -> io::Result<()> {
    let text = match value {
        Value::Number(number) => return write!(out, "{number}"),
        Value::Rate(rate) => return write!(out, "{rate}"),
        Value::Empty => "".into(),
        Value::Date(date) => date.strftime(TO_THE_SECOND).to_string().into(),
        Value::Text(text) => without_formulas(text),
    };
    write!(out, "\"{}\"", cell_text(&text).replace('"', "\"\""))
}

/// East Asian Excel accepts the full-width signs too.
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// A spreadsheet that does not split on commas misses our quotes, and starts a cell after these.
const OTHER_SEPARATORS: [char; 3] = [';', '\t', '\n'];

/// Puts a `'` at the start of each possible cell that would be a formula, so `=a;b; =c` becomes
/// `'=a;b;' =c`.
fn without_formulas(text: Cow<str>) -> Cow<str> {
    if !text.split(OTHER_SEPARATORS).any(reads_as_formula) {
        return text;
    }
    // A cell may run on over separators that the import does not use.
    let front = if reads_as_formula(&text) { "'" } else { "" };
    let mut cells = text.split_inclusive(OTHER_SEPARATORS);
    let mut guarded = [front, cells.next().unwrap_or_default()].concat();
    for cell in cells {
        guarded.extend([if reads_as_formula(cell) { "'" } else { "" }, cell]);
    }
    guarded.into()
}

/// An import may strip blanks and quotes first.
fn reads_as_formula(cell: &str) -> bool {
    cell.trim_start_matches(|c: char| c.is_whitespace() || c == '"').starts_with(FORMULA_SIGNS)
}
