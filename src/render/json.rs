//! JSON and JSON lines. Both read back as exactly what was written.

use std::io::{self, BufWriter, Write};

use serde::ser::{Serialize, SerializeMap, SerializeSeq, Serializer};

use super::text::is_hidden;
use super::{DENIALS_KEY, Data, Page, write_batches};
use crate::denial::time_text;
use crate::flagged::FlaggedCall;
use crate::redact::Masked;
use crate::report::{Cell, Column, Layout, Report, Table};

pub(crate) fn write_document(page: &Page, out: &mut dyn Write) -> io::Result<()> {
    let mut out = Escaping(BufWriter::new(out));
    match page.data {
        Data::Denials => serde_json::to_writer_pretty(&mut out, page.denials)?,
        Data::Tables | Data::Both => serde_json::to_writer_pretty(&mut out, &JsonReport(page))?,
    }
    writeln!(out)?;
    out.flush()
}

pub(crate) fn write_lines(page: &Page, out: &mut dyn Write) -> io::Result<()> {
    match page.data {
        Data::Tables => write_rows(page.main_table(), out),
        Data::Denials | Data::Both => write_each(page.denials, out),
    }
}

pub(super) fn write_rows(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    write_each(&JsonRow::all(table, "").collect::<Vec<_>>(), out)
}

/// Writes the rows of each report's one table as one list.
pub(super) fn write_list(
    parts: impl Iterator<Item = io::Result<Masked<Report>>>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut out = Escaping(BufWriter::new(out));
    let mut json = serde_json::Serializer::pretty(&mut out);
    let mut list = json.serialize_seq(None)?;
    for part in parts {
        JsonRow::all(&part?.tables[0], "").try_for_each(|row| list.serialize_element(&row))?;
    }
    SerializeSeq::end(list)?;
    writeln!(out)?;
    out.flush()
}

pub(super) fn write_each(records: &[impl Serialize + Sync], out: &mut dyn Write) -> io::Result<()> {
    write_batches(records, out, |batch, bytes| {
        let mut line = Vec::new();
        batch.iter().try_for_each(|record| {
            line.clear();
            serde_json::to_writer(&mut line, record)?;
            line.push(b'\n');
            Escaping(&mut *bytes).write_all(&line)
        })
    })
}

/// A record in a feed, which mixes records of several kinds.
#[derive(serde::Serialize)]
struct FeedLine<Record> {
    kind: &'static str,
    run: i64,
    #[serde(flatten)]
    record: Record,
}

impl Page<'_> {
    /// Writes all that one audit reported. The report's one table holds its alerts.
    pub(crate) fn write_feed(
        &self,
        run: i64,
        calls: &Masked<Vec<FlaggedCall>>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        write_rows(self.main_table(), out)?;
        let calls =
            calls.iter().map(|call| FeedLine { kind: "flagged-call", run, record: call.row() });
        write_each(&Vec::from_iter(calls), out)?;
        let denials = self.denials.iter().map(|record| FeedLine { kind: "denial", run, record });
        write_each(&Vec::from_iter(denials), out)
    }
}

/// Escapes the hidden characters that JSON allows as they are. They can only be inside strings,
/// and serde_json never splits a character between two writes.
struct Escaping<W>(W);

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        if json.iter().fold(true, |plain, &byte| plain & (byte <= b'~')) {
            return self.0.write(json);
        }
        let text = str::from_utf8(json).map_err(io::Error::other)?;
        let mut written = 0;
        for (at, hidden) in text.match_indices(|c| c > '~' && is_hidden(c)) {
            self.0.write_all(&json[written..at])?;
            hidden.encode_utf16().try_for_each(|unit| write!(self.0, "\\u{unit:04x}"))?;
            written = at + hidden.len();
        }
        self.0.write_all(&json[written..])?;
        Ok(json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

struct JsonReport<'a>(&'a Page<'a>);

impl Serialize for JsonReport<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Page { report, denials, data } = *self.0;
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("headline", &report.headline)?;
        let (opening, others) = report.opening();
        for table in opening {
            object
                .serialize_entry(table.key, &Vec::from_iter(JsonRow::all(table, &table.title)))?;
        }
        let notes =
            report.notes_and_gaps().cloned().chain(report.tables.iter().flat_map(titled_notes));
        object.serialize_entry("notes", &notes.collect::<Vec<_>>())?;

        let mut done = if data == Data::Both { vec!["", DENIALS_KEY] } else { vec![""] };
        for key in others.iter().map(|table| table.key) {
            if done.contains(&key) {
                continue;
            }
            done.push(key);
            let tables: Vec<&Table> =
                report.tables.iter().filter(|table| table.key == key).collect();
            if let Some(value) = verbatim(&tables) {
                object.serialize_entry(key, &value)?;
            } else {
                let rows = tables.iter().flat_map(|table| JsonRow::all(table, &table.title));
                object.serialize_entry(key, &rows.collect::<Vec<_>>())?;
            }
        }
        if data == Data::Both {
            object.serialize_entry(DENIALS_KEY, denials)?;
        }
        object.end()
    }
}

fn titled_notes(table: &Table) -> impl Iterator<Item = String> {
    let separator = if table.title.is_empty() { "" } else { ": " };
    table.notes.iter().map(move |note| format!("{}{separator}{note}", table.title))
}

/// A block to paste is one value.
fn verbatim(tables: &[&Table]) -> Option<serde_json::Value> {
    let [Table { layout: Layout::Verbatim, rows, .. }] = tables else { return None };
    match rows.first()?.first()? {
        Cell::Json(value) => Some((**value).clone()),
        Cell::Text(text) => Some(text.as_str().into()),
        _ => None,
    }
}

struct JsonRow<'a> {
    table: &'a Table,
    /// Empty where the row need not say which table it is from.
    title: &'a str,
    cells: &'a [Cell],
}

impl<'a> JsonRow<'a> {
    fn all(table: &'a Table, title: &'a str) -> impl Iterator<Item = JsonRow<'a>> {
        table.rows.iter().map(move |cells| JsonRow { table, title, cells })
    }
}

impl Serialize for JsonRow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        if !self.title.is_empty() {
            object.serialize_entry("table", self.title)?;
        }
        for (&Column { key, .. }, cell) in self.table.columns.iter().zip(self.cells) {
            match cell {
                Cell::Empty => object.serialize_entry(key, &()),
                Cell::Text(text) | Cell::Path(text) | Cell::Marked(text, _) | Cell::Id(text, _) => {
                    object.serialize_entry(key, text)
                }
                Cell::Rate(rate) => object.serialize_entry(key, rate),
                Cell::Json(value) => object.serialize_entry(key, value),
                Cell::Count(number) | Cell::Bar { value: number, .. } => {
                    object.serialize_entry(key, number)
                }
                Cell::Time(time) | Cell::Recency(time) => {
                    object.serialize_entry(key, &time_text(*time))
                }
            }?;
        }
        object.end()
    }
}
