//! A report's table as the page shows it, with the links from its numbers to the list.

use std::collections::BTreeSet;

use arcstr::ArcStr;

use super::list::{List, count, filter};
use crate::denial::{Blocker, Route};
use crate::render::Style;
use crate::render::human::{self, Holds, Shown, is_blank, shown_columns};
use crate::render::spreadsheet::{MAX_ROWS, rows_left_out};
use crate::render::style::TO_THE_SECOND;
use crate::render::text::{Side, printable, printable_lines, shorten};
use crate::report::{Cell, Layout, Table, route_in_words};

const LONGEST_CELL: usize = 240;
/// The columns that are set as code. The rest are prose.
const CODE_COLUMNS: &[&str] =
    &["rule", "hook", "subject", "latest_subject", "aftermath_subject", "example", "catching_rule"];

const RULE_COLUMNS: &[&str] = &["rule", "catching_rule", "why"];
const COUNT_COLUMNS: &[&str] = &["calls", "denials", "hits", "new"];
const ROUTE_COLUMNS: &[&str] = &["aftermath_how", "route", "slip_how"];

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
    pub cells: Vec<HtmlCell>,
    /// The text of its Copy button.
    pub to_copy: Option<String>,
}

#[derive(Default)]
pub(crate) struct HtmlCell {
    pub heading: &'static str,
    pub class: &'static str,
    /// The text before, in and after its mark.
    pub parts: [String; 3],
    pub bar_percent: Option<usize>,
    pub link: Option<Link>,
    /// It counts other entries than its row does, so a click on it follows no link but its own.
    pub stands_alone: bool,
    /// Its column is one that can count the row's entries.
    is_count: bool,
}

pub(crate) enum Link {
    /// To the entry with an id.
    One { filter: String, place: usize },
    /// To the entries in these places of the list. The address has the link's number.
    Several { number: usize, places: String, is_of_row: bool },
}

impl HtmlCell {
    fn holds_words(&self) -> bool {
        self.class != "number" && self.parts.iter().any(|part| !part.is_empty())
    }
}

/// Numbers the links across all tables of a page.
pub(crate) struct HtmlTables<'a> {
    list: &'a List<'a>,
    style: &'a Style,
    links: usize,
}

impl<'a> HtmlTables<'a> {
    pub(crate) fn new(list: &'a List<'a>, style: &'a Style) -> HtmlTables<'a> {
        HtmlTables { list, style, links: 0 }
    }

    pub(crate) fn of<'t>(&mut self, tables: impl IntoIterator<Item = &'t Table>) -> Vec<HtmlTable> {
        let filled = tables.into_iter().filter(|table| !is_blank(table));
        filled.map(|table| self.section(table)).collect()
    }

    fn section(&mut self, table: &Table) -> HtmlTable {
        let columns = shown_columns(table);
        let rows = (0..table.rows.len().min(MAX_ROWS)).map(|at| self.row(table, &columns, at));
        let notes = rows_left_out(table).into_iter().chain(table.notes.iter().cloned());
        let notes = routes(table, &columns).into_iter().map(route_in_words).chain(notes);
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

    fn row(&mut self, table: &Table, columns: &[Shown], at: usize) -> HtmlRow {
        let mut cells = Vec::new();
        if table.layout == Layout::Rows {
            for shown in columns {
                let mut cell = self.cell(shown, &table.rows[at]);
                let own = table.cell_links.iter().find(|(key, _)| *key == shown.column.key);
                if let Some((_, ids)) = own {
                    (cell.link, cell.stands_alone) = (self.link(&ids[at], false), true);
                }
                cells.push(cell);
            }
        } else {
            cells.extend(table.rows[at].iter().map(|cell| self.whole(cell)));
        }
        self.link_row(&mut cells, table.row_links.get(at).map_or(&[], Vec::as_slice));
        let to_copy = table.to_copy.get(at).and_then(Option::as_deref);
        HtmlRow { cells, to_copy: to_copy.map(|text| printable_lines(text).into_owned()) }
    }

    fn whole(&self, cell: &Cell) -> HtmlCell {
        let words = human::words(cell, self.style, TO_THE_SECOND);
        let parts = human::around_mark(cell, &words).map(|part| printable_lines(part).into_owned());
        HtmlCell { parts, ..HtmlCell::default() }
    }

    /// The link is on the number that counts the entries, or else on the row's first words. A row
    /// of one entry has its id for that.
    fn link_row(&mut self, cells: &mut [HtmlCell], ids: &[ArcStr]) {
        let is_named =
            ids.len() == 1 && cells.iter().any(|cell| matches!(cell.link, Some(Link::One { .. })));
        let counting = cells.iter().position(|cell| {
            cell.is_count && !cell.stands_alone && cell.parts[0] == count(ids.len())
        });
        let worded = cells.iter().enumerate();
        let worded =
            worded.filter(|(_, cell)| !is_named && cell.link.is_none() && cell.holds_words());
        // A fixed column holds a word of ours, such as a severity, which names no row.
        let first_words = worded.min_by_key(|(_, cell)| cell.class == "fixed").map(|(at, _)| at);
        if let Some(at) = counting.or(first_words) {
            cells[at].link = self.link(ids, true);
        }
    }

    fn link(&mut self, ids: &[ArcStr], is_of_row: bool) -> Option<Link> {
        let places = ids.iter().filter_map(|id| self.list.place(id));
        let places = Vec::from_iter(places.map(|place| place.to_string()));
        // Only a list that says it is cut may lead to fewer than a number counts.
        let is_partial = places.len() < ids.len() && self.list.entries.len() == self.list.all;
        if places.is_empty() || is_partial {
            return None;
        }
        self.links += 1;
        Some(Link::Several { number: self.links, places: places.join(" "), is_of_row })
    }

    fn cell(&self, shown: &Shown, cells: &[Cell]) -> HtmlCell {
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
        let mut html = HtmlCell {
            heading: shown.column.heading,
            class: class(shown),
            parts,
            is_count: COUNT_COLUMNS.contains(&shown.column.key),
            ..HtmlCell::default()
        };
        match cell {
            &Cell::Bar { value, largest } => {
                html.bar_percent = Some(human::bar_steps(value, largest, 100));
            }
            Cell::Id(id, _) => {
                let filter = filter(&[("id", &printable(id))]);
                html.class = "id";
                html.link = self.list.place(id).map(|place| Link::One { filter, place });
            }
            _ => {}
        }
        html
    }
}

/// Returns the routes that the table names, so that each can be explained under it.
fn routes(table: &Table, columns: &[Shown]) -> BTreeSet<Route> {
    let columns = columns.iter().filter(|shown| ROUTE_COLUMNS.contains(&shown.column.key));
    let cells = columns.flat_map(|shown| table.rows.iter().map(|row| shown.cell(row)));
    let routes = cells.filter_map(|cell| match cell {
        Cell::Text(name) => name.parse().ok(),
        _ => None,
    });
    routes.collect()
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
