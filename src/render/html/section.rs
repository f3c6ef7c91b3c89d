//! A report's table as the page shows it, with the links from its rows to their denials.

use arcstr::ArcStr;

use super::denial_list::{DenialList, count, filter};
use crate::denial::Blocker;
use crate::render::Style;
use crate::render::human::{self, Holds, Shown, is_blank, shown_columns};
use crate::render::spreadsheet::{MAX_ROWS, rows_left_out};
use crate::render::style::TO_THE_SECOND;
use crate::render::text::{Side, printable, printable_lines, shorten};
use crate::report::{Cell, Layout, Table};

const LONGEST_CELL: usize = 240;
/// The columns that are set as code. The rest are prose.
const CODE_COLUMNS: &[&str] =
    &["rule", "hook", "subject", "latest_subject", "aftermath_subject", "example", "catching_rule"];

const RULE_COLUMNS: &[&str] = &["rule", "catching_rule", "why"];
const COUNT_COLUMNS: &[&str] = &["calls", "denials", "hits", "new"];

pub(crate) struct HtmlTable {
    pub title: String,
    /// The blocker that the table is about.
    pub blocker: Option<Blocker>,
    pub layout: Layout,
    /// Each with its class.
    pub headings: Vec<(&'static str, &'static str)>,
    pub rows: Vec<HtmlRow>,
    pub notes: Vec<String>,
}

pub(crate) struct HtmlRow {
    /// Its number on the page, and the places of its denials in the list.
    pub denials: Option<(usize, String)>,
    pub cells: Vec<HtmlCell>,
}

#[derive(Default)]
pub(crate) struct HtmlCell {
    pub heading: &'static str,
    pub class: &'static str,
    /// The text before, in and after its mark.
    pub parts: [String; 3],
    pub bar_percent: Option<usize>,
    pub filter: Option<String>,
    /// The place of the one denial that it names.
    pub place: Option<usize>,
    /// Its column is one that can count denials.
    is_count: bool,
}

impl HtmlCell {
    fn holds_words(&self) -> bool {
        self.class != "number" && self.parts.iter().any(|part| !part.is_empty())
    }
}

/// Numbers the rows across all tables of a page.
pub(crate) struct HtmlTables<'a> {
    list: &'a DenialList<'a>,
    style: &'a Style,
    linked_rows: usize,
}

impl<'a> HtmlTables<'a> {
    pub(crate) fn new(list: &'a DenialList<'a>, style: &'a Style) -> HtmlTables<'a> {
        HtmlTables { list, style, linked_rows: 0 }
    }

    pub(crate) fn of<'t>(&mut self, tables: impl IntoIterator<Item = &'t Table>) -> Vec<HtmlTable> {
        let filled = tables.into_iter().filter(|table| !is_blank(table));
        filled.map(|table| self.section(table)).collect()
    }

    fn section(&mut self, table: &Table) -> HtmlTable {
        let columns = shown_columns(table);
        let rows = table.rows.iter().take(MAX_ROWS).enumerate().map(|(at, cells)| {
            let entries = match table.layout {
                Layout::Rows => columns.iter().map(|shown| self.entry(shown, cells)).collect(),
                Layout::Fields | Layout::Verbatim => {
                    cells.iter().map(|cell| self.whole(cell)).collect()
                }
            };
            self.row(entries, table.row_denials.get(at).map_or(&[], Vec::as_slice))
        });
        let notes = rows_left_out(table).into_iter().chain(table.notes.iter().cloned());
        let first_word = table.title.split([' ', ':', ',']).next();
        HtmlTable {
            title: printable(&table.title).into_owned(),
            blocker: first_word.and_then(|word| word.parse().ok()),
            layout: table.layout,
            headings: columns.iter().map(|shown| (shown.column.heading, class(shown))).collect(),
            rows: rows.collect(),
            notes: notes.map(|note| printable(&note).into_owned()).collect(),
        }
    }

    fn whole(&self, cell: &Cell) -> HtmlCell {
        let words = human::words(cell, self.style, TO_THE_SECOND);
        let parts = human::around_mark(cell, &words).map(|part| printable_lines(part).into_owned());
        HtmlCell { parts, ..HtmlCell::default() }
    }

    /// The link is on the number that counts the denials, or else on the row's first words. A row
    /// of one denial has its id for that.
    fn row(&mut self, mut entries: Vec<HtmlCell>, ids: &[ArcStr]) -> HtmlRow {
        if ids.is_empty() || self.list.denials.is_empty() {
            return HtmlRow { denials: None, cells: entries };
        }
        self.linked_rows += 1;
        let is_named = ids.len() == 1 && entries.iter().any(|entry| entry.place.is_some());
        let counting =
            entries.iter().position(|entry| entry.is_count && entry.parts[0] == count(ids.len()));
        let first_words = entries.iter().position(|entry| !is_named && entry.holds_words());
        if let Some(at) = counting.or(first_words) {
            entries[at].filter = Some(filter(&[("row", &self.linked_rows.to_string())]));
        }
        let places = ids.iter().filter_map(|id| self.list.place(id));
        let places: Vec<_> = places.map(|place| place.to_string()).collect();
        HtmlRow { denials: Some((self.linked_rows, places.join(" "))), cells: entries }
    }

    fn entry(&self, shown: &Shown, cells: &[Cell]) -> HtmlCell {
        let cell = shown.cell(cells);
        // A rule is there to be read or pasted, so it wraps instead.
        let room = if RULE_COLUMNS.contains(&shown.column.key) {
            100 * LONGEST_CELL
        } else {
            LONGEST_CELL
        };
        let parts = match cell {
            Cell::Marked(text, _) => human::around_mark(cell, text)
                .map(|part| shorten(part, room, Side::Start).into_owned()),
            _ => [human::line(cell, self.style, room).into_owned(), String::new(), String::new()],
        };
        let mut entry = HtmlCell {
            heading: shown.column.heading,
            class: class(shown),
            parts,
            is_count: COUNT_COLUMNS.contains(&shown.column.key),
            ..HtmlCell::default()
        };
        match cell {
            &Cell::Bar { value, largest } => {
                entry.bar_percent = Some(human::bar_steps(value, largest, 100));
            }
            Cell::Id(id, _) => {
                entry.class = "id";
                entry.place = self.list.place(id);
                let id = printable(id);
                entry.filter = entry.place.map(|_| filter(&[("id", &id), ("open", &id)]));
            }
            _ => {}
        }
        entry
    }
}

fn class(shown: &Shown) -> &'static str {
    match shown.holds {
        Holds::Numbers => "number",
        Holds::Bars => "bar",
        Holds::Words if CODE_COLUMNS.contains(&shown.column.key) => "elastic code",
        Holds::Words if shown.column.elastic => "elastic",
        Holds::Words => "fixed",
    }
}
