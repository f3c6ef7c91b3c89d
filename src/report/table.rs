//! What every command hands to the renderers.

use std::ops::Range;

use arcstr::ArcStr;
use jiff::Timestamp;

use super::overview::Overview;

/// All text in a report is untrusted; making it safe is the renderer's job.
#[derive(Debug, Default, Clone)]
pub(crate) struct Report {
    pub headline: String,
    /// Sentences under the headline.
    pub notes: Vec<String>,
    pub tables: Vec<Table>,
    /// The same findings as one table with no row left out, for csv and jsonl.
    pub flat: Table,
    /// `add_overview` fills it in, for a page or a workbook.
    pub overview: Option<Overview>,
}

#[derive(Debug, Default, Clone)]
pub(crate) struct Table {
    /// Its name in JSON.
    pub key: &'static str,
    /// Empty for a table that follows the headline directly.
    pub title: String,
    /// Our own words after the title. In a terminal, neighbours that have them share one line of
    /// headings, so they must have the same columns.
    pub caption: String,
    pub layout: Layout,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
    /// For each row, the ids of the denials that it counts. It is empty if the rows count none.
    pub row_denials: Vec<Vec<ArcStr>>,
    /// Sentences under the table.
    pub notes: Vec<String>,
}

impl Table {
    pub(crate) fn new(
        key: &'static str,
        title: impl Into<String>,
        columns: impl Into<Vec<Column>>,
    ) -> Table {
        Table { key, title: title.into(), columns: columns.into(), ..Table::default() }
    }
}

#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) enum Layout {
    /// One line for each row, under headings. Empty columns are left out for people.
    #[default]
    Rows,
    /// Two columns without headings: a label, and a value that is shown whole.
    Fields,
    /// One cell, shown whole and unwrapped, ready to paste.
    Verbatim,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Column {
    /// Its name in CSV and JSON. Empty for a column that only people see, such as a bar.
    pub key: &'static str,
    pub heading: &'static str,
    /// Whether its text may be shortened to fit a terminal.
    pub elastic: bool,
    /// How many lines of a terminal its text may take.
    pub lines: usize,
    /// Whether it is left out where a terminal has no room for it.
    pub optional: bool,
    /// Whether its text is a list with commas, of which a narrow terminal shows the first item.
    pub ranked: bool,
}

impl Column {
    pub(crate) const fn fixed(key: &'static str, heading: &'static str) -> Column {
        Column { key, heading, elastic: false, lines: 1, optional: false, ranked: false }
    }

    pub(crate) const fn elastic(key: &'static str, heading: &'static str) -> Column {
        Column { elastic: true, ..Column::fixed(key, heading) }
    }

    pub(crate) const fn wrapping(self, lines: usize) -> Column {
        Column { lines, ..self }
    }

    pub(crate) const fn ranked(self) -> Column {
        Column { ranked: true, ..self }
    }

    pub(crate) const fn optional(self) -> Column {
        Column { optional: true, ..self }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Cell {
    Empty,
    Text(ArcStr),
    /// A path: when it is shortened, its end stays.
    Path(ArcStr),
    /// Text with one range of bytes to draw the eye to.
    Marked(ArcStr, Range<usize>),
    /// A whole id. Tables for people show the given number of bytes from its end.
    Id(ArcStr, usize),
    /// A value that JSON holds as it is, and other formats as indented text.
    Json(Box<serde_json::Value>),
    Count(u64),
    /// Denials per 1,000 calls. People see one decimal.
    Rate(f64),
    /// An exact time.
    Time(Timestamp),
    /// A time that people see roughly: "2 h ago", "28 Dec".
    Recency(Timestamp),
    Bar {
        value: u64,
        most: u64,
    },
}

impl Cell {
    pub(crate) fn text(text: impl Into<ArcStr>) -> Cell {
        Cell::Text(text.into())
    }

    pub(crate) fn maybe(text: Option<impl Into<ArcStr>>) -> Cell {
        text.map_or(Cell::Empty, Cell::text)
    }

    pub(crate) fn count(count: usize) -> Cell {
        Cell::Count(count as u64)
    }
}
