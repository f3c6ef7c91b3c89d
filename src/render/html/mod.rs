//! One self-contained page. The template escapes every value, and this file makes it printable.

mod timeline;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};

use askama::Template;

use self::timeline::Timeline;
use super::human::{self, Holds, Shown, TO_THE_MINUTE, TO_THE_SECOND, cell_at, shown_columns};
use super::spreadsheet::{self, Value};
use super::text::{Side, printable, printable_lines, shorten};
use super::{Page, Style};
use crate::denial::{Aftermath, Denial};
use crate::report::{Cell, Layout, Table, thousands};

const SCRIPT: &str = include_str!("filter.js");
/// Lets that script run, and no other. A test says how to renew it.
const SCRIPT_HASH: &str = "sha256-fS0de3m0P8HqqnbRno/VqrwDUs/qyWaeutuUa7MHOjE=";

/// These make a file of well over 100 MB. The page says so when there are more.
const MOST_LISTED: usize = 100_000;
/// Denials are folded in batches, so that a browser lays out only those that are open.
const BATCH: usize = 250;
const WIDEST_CELL: usize = 200;

pub fn write(page: &Page, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    let mut listed: Vec<&Denial> = page.denials.iter().collect();
    listed.sort_by_key(|denial| Reverse(denial.time));
    listed.truncate(MOST_LISTED);
    let zone_note = style.zone_note(page.report, !page.denials.is_empty());
    let mut out = BufWriter::new(out);
    Html { page, style, zone_note, timeline: Timeline::of(page.denials, style), listed }
        .write_into(&mut out)?;
    out.flush()
}

#[derive(Template)]
#[template(config = "src/render/html/askama.toml", path = "page.html")]
struct Html<'a> {
    page: &'a Page<'a>,
    style: &'a Style,
    zone_note: Option<String>,
    timeline: Option<Timeline>,
    listed: Vec<&'a Denial>,
}

impl Html<'_> {
    fn tables(&self) -> impl Iterator<Item = &Table> {
        self.page.summary().filter(|table| !table.rows.is_empty() || !table.notes.is_empty())
    }

    /// The text before, in and after the cell's mark.
    fn parts(&self, cell: &Cell, table: &Table) -> [String; 3] {
        let whole = table.layout != Layout::Rows;
        if !whole && !matches!(cell, Cell::Marked(..)) {
            return [
                human::line(cell, self.style, WIDEST_CELL).into_owned(),
                String::new(),
                String::new(),
            ];
        }
        let safe = |part| {
            if whole { printable_lines(part) } else { shorten(part, WIDEST_CELL, Side::Start) }
                .into_owned()
        };
        human::around_mark(cell, &human::words(cell, self.style, TO_THE_SECOND)).map(safe)
    }

    fn time(&self, denial: &Denial) -> String {
        denial.time.map(|time| self.style.local(time, TO_THE_MINUTE)).unwrap_or_default()
    }

    /// Every known field, as one text: an element for each would be too many for a long list.
    fn record(&self, denial: &Denial) -> String {
        /// The style sheet hangs wrapped lines by as much.
        const NEXT_LINE: &str = "\n                   ";
        let mut record = String::new();
        for (name, value) in
            spreadsheet::headings().zip(spreadsheet::values(denial, &self.style.timezone))
        {
            let text = match value {
                Value::Empty => continue,
                Value::Text(text) => printable_lines(&text).replace('\n', NEXT_LINE),
                Value::Number(number) => number.to_string(),
                Value::Date(date) => date.strftime(TO_THE_SECOND).to_string(),
            };
            record.extend([name, &NEXT_LINE[1 + name.len()..], &text, "\n"]);
        }
        record
    }

    /// The words that a filter can choose from.
    fn choices(&self) -> [(&'static str, BTreeSet<&'static str>); 2] {
        let denials = || self.listed.iter();
        [
            ("blocker", denials().map(|denial| denial.blocker.name()).collect()),
            (
                "aftermath",
                denials().filter_map(|denial| denial.aftermath.map(Aftermath::name)).collect(),
            ),
        ]
    }

    fn batch_title(&self, number: usize) -> String {
        let all = self.listed.len();
        format!(
            "{} to {} of {}",
            count(number * BATCH + 1),
            count(all.min((number + 1) * BATCH)),
            count(all)
        )
    }
}

fn count(count: usize) -> String {
    thousands(count as u64)
}

fn brief(text: Option<&str>) -> Cow<'_, str> {
    shorten(text.unwrap_or_default(), WIDEST_CELL, Side::Start)
}

fn class(shown: &Shown) -> &'static str {
    match shown.holds {
        Holds::Numbers => "number",
        Holds::Bars => "bar",
        Holds::Words if shown.column.elastic => "elastic",
        Holds::Words => "fixed",
    }
}

fn bar_percent(cell: &Cell) -> Option<usize> {
    let &Cell::Bar { value, most } = cell else { return None };
    Some(human::bar_steps(value, most, 100))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_policy_names_the_current_script() {
        assert_eq!(
            xxhash_rust::xxh3::xxh3_64(super::SCRIPT.replace('\r', "").as_bytes()),
            12_849_790_959_992_158_022,
            "filter.js has changed. Renew this number, and SCRIPT_HASH with \
             `openssl dgst -sha256 -binary src/render/html/filter.js | base64`"
        );
    }
}
