//! Tables, their columns and their cells.
//!
//! A table is made from a list of items, one column after another:
//!
//! ```text
//! Table::of("loops", "Stuck loops", &loops)
//!     .column(CALLS, |run| run.denials.len())
//!     .column(LASTED.for_people(), |run| duration(run.seconds()))
//!     .data("seconds", Loop::seconds)
//!     .finish()
//! ```

use std::ops::Range;

use arcstr::ArcStr;
use jiff::Timestamp;
use rayon::prelude::*;

use super::phrases::plural;

/// Who gets a table or a column.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) enum Audience {
    #[default]
    Everyone,
    People,
    Programs,
}

impl Audience {
    pub(crate) fn includes(self, reader: Audience) -> bool {
        self == Audience::Everyone || self == reader
    }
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
    pub audience: Audience,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
    /// For each row, the ids of the denials or calls that it counts. It is empty if none has any.
    pub row_links: Vec<Vec<ArcStr>>,
    /// The same for the cells of some columns, by their keys.
    pub cell_links: Vec<(&'static str, Vec<Vec<ArcStr>>)>,
    /// For each row, the text that a page offers to copy. It is empty if none has any.
    pub to_copy: Vec<Option<ArcStr>>,
    /// Its cells were masked as whole records when they were gathered.
    pub is_masked: bool,
    /// Sentences under the table.
    pub notes: Vec<String>,
}

/// How a table is laid out for people.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) enum Layout {
    /// One line for each row, under headings. Empty columns are left out.
    #[default]
    Rows,
    /// Two columns without headings: a label, and a value that is shown whole.
    Fields,
    /// One cell, shown whole and unwrapped, ready to paste.
    Verbatim,
}

impl Table {
    pub(crate) fn new(
        key: &'static str,
        title: impl Into<String>,
        columns: impl Into<Vec<Column>>,
    ) -> Table {
        Table { key, title: title.into(), columns: columns.into(), ..Table::default() }
    }

    /// Starts a table with a row for each item.
    pub(crate) fn of<'a, T>(key: &'static str, title: &str, items: &'a [T]) -> TableOf<'a, T> {
        Table::top(usize::MAX, key, title, items)
    }

    /// Starts a table of the first `top` items. A note says how many more there are.
    pub(crate) fn top<'a, T>(
        top: usize,
        key: &'static str,
        title: &str,
        items: &'a [T],
    ) -> TableOf<'a, T> {
        let (shown, rest) = items.split_at(top.min(items.len()));
        let table = Table { rows: vec![Vec::new(); shown.len()], ..Table::new(key, title, []) };
        TableOf { table, shown, rest, rest_holds: String::new() }
    }

    /// Returns labelled values. A label without a value is left out.
    pub(crate) fn fields<'a>(
        key: &'static str,
        title: &str,
        fields: impl IntoIterator<Item = (&'a str, Cell)>,
    ) -> Table {
        let filled = fields.into_iter().filter(|(_, value)| *value != Cell::Empty);
        let rows = filled.map(|(label, value)| vec![label.into(), value]).collect();
        Table { layout: Layout::Fields, rows, ..Table::new(key, title, [LABEL, VALUE]) }
    }

    /// Returns a block to paste.
    pub(crate) fn verbatim(key: &'static str, title: &str, block: Cell) -> Table {
        let table = Table::new(key, title, [Column::fixed("text", "")]);
        Table { layout: Layout::Verbatim, rows: vec![vec![block]], ..table }
    }

    pub(crate) fn only_for(self, audience: Audience) -> Table {
        Table { audience, ..self }
    }

    /// Drops the columns that are only for the other audience.
    pub(crate) fn keep_for(&mut self, reader: Audience) {
        for row in &mut self.rows {
            let mut columns = self.columns.iter();
            row.retain_mut(|cell| {
                let Some(column) = columns.next() else { return true };
                if column.hides_zero && reader == Audience::People && *cell == Cell::Count(0) {
                    *cell = Cell::Empty;
                }
                column.audience.includes(reader)
            });
        }
        self.columns.retain(|column| column.audience.includes(reader));
    }
}

/// A table that is being made from items.
pub(crate) struct TableOf<'a, T> {
    table: Table,
    /// The items that have a row.
    pub shown: &'a [T],
    rest: &'a [T],
    /// What the note says of the items in `rest`, besides their number.
    rest_holds: String,
}

impl<'a, T: Sync> TableOf<'a, T> {
    pub(crate) fn column<C: Into<Cell>>(
        mut self,
        column: Column,
        cell: impl Fn(&'a T) -> C + Sync,
    ) -> Self {
        let items = self.shown;
        self.table.columns.push(column);
        push_cells(&mut self.table.rows, &|at| cell(&items[at]).into());
        self
    }

    /// Adds a column that only programs get.
    pub(crate) fn data<C: Into<Cell>>(
        self,
        key: &'static str,
        cell: impl Fn(&'a T) -> C + Sync,
    ) -> Self {
        self.column(Column::fixed(key, key).shown_if(false), cell)
    }

    /// Records which denials or calls each row counts, so that a page can lead to them.
    pub(crate) fn linked(mut self, ids: impl Fn(&'a T) -> Vec<ArcStr>) -> Self {
        self.table.row_links = self.shown.iter().map(ids).collect();
        self
    }

    /// As `linked`, for the cells of the column that was added last.
    pub(crate) fn linked_cell(mut self, ids: impl Fn(&'a T) -> Vec<ArcStr>) -> Self {
        let key = self.table.columns.last().map_or("", |column| column.key);
        self.table.cell_links.push((key, self.shown.iter().map(ids).collect()));
        self
    }

    /// Records the text of each row that is made to be pasted, so that a page can offer to copy it.
    pub(crate) fn copying(mut self, text: impl Fn(&'a T) -> Option<ArcStr>) -> Self {
        self.table.to_copy = self.shown.iter().map(text).collect();
        self
    }

    /// Makes the note on the rows that are left out say how many calls they count.
    pub(crate) fn counting(mut self, calls: impl Fn(&'a T) -> usize) -> Self {
        self.rest_holds = format!(" with {}", plural(self.rest.iter().map(calls).sum(), "call"));
        self
    }

    /// As `counting`, for calls that were denied.
    pub(crate) fn counting_denied(self, calls: impl Fn(&'a T) -> usize) -> Self {
        let mut counted = self.counting(calls);
        counted.rest_holds += " denied";
        counted
    }

    pub(crate) fn finish(mut self) -> Table {
        if !self.rest.is_empty() {
            let rows = plural(self.rest.len(), "more row");
            self.table.notes.push(format!("and {rows}{} (--top 0 shows all)", self.rest_holds));
        }
        self.table
    }
}

/// A cell may take a parse, so a long table is filled on every core. The function is not generic,
/// so that the parallel loop is compiled once and not for each column.
fn push_cells(rows: &mut [Vec<Cell>], cell: &(dyn Fn(usize) -> Cell + Sync)) {
    rows.par_iter_mut().enumerate().with_min_len(256).for_each(|(at, row)| row.push(cell(at)));
}

/// What a format with room for one table holds. Programs may take its columns by their places, so
/// a new one goes at the end.
#[derive(Debug, Default, Clone)]
pub(crate) struct MainTable {
    /// The keys of the tables whose rows it holds.
    tables: Vec<&'static str>,
    columns: Vec<&'static str>,
}

impl MainTable {
    pub(crate) fn new(tables: &[&'static str], columns: &[&'static str]) -> MainTable {
        MainTable { tables: tables.into(), columns: columns.into() }
    }

    /// Returns the choice of all that programs get of this table.
    pub(crate) fn whole(table: &Table) -> MainTable {
        let columns = table.columns.iter().filter(|column| column.audience != Audience::People);
        MainTable { tables: vec![table.key], columns: columns.map(|column| column.key).collect() }
    }

    /// A table that lacks one of the columns has empty cells there.
    pub(super) fn join(&self, tables: Vec<Table>) -> Table {
        let columns = self.columns.iter().map(|key| Column::fixed(key, key));
        let mut joined = Table::new("", "", Vec::from_iter(columns));
        for table in tables.into_iter().filter(|table| self.tables.contains(&table.key)) {
            let places: Vec<Option<usize>> = (self.columns.iter())
                .map(|&key| table.columns.iter().position(|column| column.key == key))
                .collect();
            for mut row in table.rows {
                let cells = places.iter().map(|place| place.map(|at| std::mem::take(&mut row[at])));
                joined.rows.push(cells.map(Cell::from).collect());
            }
        }
        joined
    }
}

/// The two columns of `Layout::Fields`.
pub(super) const LABEL: Column = Column::fixed("label", "");
pub(super) const VALUE: Column = Column::elastic("value", "");

#[derive(Debug, Clone, Copy)]
pub(crate) struct Column {
    /// Its name in CSV and JSON. A page and a summary also tell by it what the column holds.
    pub key: &'static str,
    pub heading: &'static str,
    audience: Audience,
    /// Whether its text may be shortened to fit a terminal.
    pub elastic: bool,
    /// How many lines of a terminal its text may take.
    pub lines: usize,
    /// Whether it is left out where a terminal has no room for it.
    pub optional: bool,
    /// Whether its text is a list with commas, of which a narrow terminal shows the first item.
    pub ranked: bool,
    /// The key of the column under which it goes where a terminal is too narrow for both.
    pub under: Option<&'static str>,
    hides_zero: bool,
}

impl Column {
    pub(crate) const fn fixed(key: &'static str, heading: &'static str) -> Column {
        Column {
            key,
            heading,
            audience: Audience::Everyone,
            elastic: false,
            lines: 1,
            optional: false,
            ranked: false,
            under: None,
            hides_zero: false,
        }
    }

    pub(crate) const fn elastic(key: &'static str, heading: &'static str) -> Column {
        Column { elastic: true, ..Column::fixed(key, heading) }
    }

    pub(crate) const fn wrapping(self, lines: usize) -> Column {
        Column { lines, ..self }
    }

    pub(crate) const fn under(self, key: &'static str) -> Column {
        Column { under: Some(key), ..self }
    }

    pub(crate) const fn ranked(self) -> Column {
        Column { ranked: true, ..self }
    }

    pub(crate) const fn optional(self) -> Column {
        Column { optional: true, ..self }
    }

    /// People see a blank for a count of zero.
    pub(crate) const fn without_zeros(self) -> Column {
        Column { hides_zero: true, ..self }
    }

    pub(crate) const fn for_people(self) -> Column {
        Column { audience: Audience::People, ..self }
    }

    /// People see the column only if it has something to tell them. Programs always get it.
    pub(crate) const fn shown_if(self, is_shown: bool) -> Column {
        if is_shown { self } else { Column { audience: Audience::Programs, ..self } }
    }
}

#[derive(Debug, Default, Clone, PartialEq)]
pub(crate) enum Cell {
    #[default]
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
    /// A number that people see as a length, beside the largest of its column.
    Bar {
        value: u64,
        largest: u64,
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

    pub(crate) fn bar(value: usize, largest: usize) -> Cell {
        Cell::Bar { value: value as u64, largest: largest as u64 }
    }
}

/// Lets a column's function return a plain value.
macro_rules! cells_from {
    ($($type:ty => $make:expr),* $(,)?) => {$(
        impl From<$type> for Cell {
            fn from(value: $type) -> Cell {
                $make(value)
            }
        }
    )*};
}

cells_from! {
    &str => Cell::text,
    String => Cell::text,
    &ArcStr => Cell::text,
    ArcStr => Cell::Text,
    usize => Cell::count,
    u64 => Cell::Count,
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Cell {
        value.map_or(Cell::Empty, T::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(top: usize) -> Table {
        Table::top(top, "counts", "", &[0_usize, 2, 3])
            .column(Column::fixed("name", "Name").for_people(), |count| format!("#{count}"))
            .column(Column::fixed("count", "Count").without_zeros(), |&count| count)
            .data("double", |count| count * 2)
            .counting_denied(|&count| count)
            .finish()
    }

    #[test]
    fn each_audience_gets_its_own_columns_of_one_table() {
        let [mut people, mut programs] = [counts(1), counts(1)];
        people.keep_for(Audience::People);
        programs.keep_for(Audience::Programs);
        assert_eq!(people.rows, [[Cell::text("#0"), Cell::Empty]]);
        assert_eq!(programs.rows, [[Cell::Count(0), Cell::Count(0)]]);
        assert_eq!(people.notes, ["and 2 more rows with 5 calls denied (--top 0 shows all)"]);
    }

    #[test]
    fn the_main_table_joins_the_rows_of_its_tables_in_its_own_order_of_columns() {
        let main = MainTable::new(&["counts"], &["double", "absent", "count"]);
        let joined = main.join(vec![counts(2), Table { key: "other", ..counts(3) }, counts(1)]);
        assert_eq!(joined.rows.len(), 3);
        assert_eq!(joined.rows[1], [Cell::Count(4), Cell::Empty, Cell::Count(2)]);
    }
}
