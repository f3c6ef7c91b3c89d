//! The list at the foot of the page, and what it can be filtered by.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::entry::Entry;
use crate::denial::Severity;
use crate::render::style::{TO_THE_MINUTE, TO_THE_SECOND};
use crate::render::text::{Side, printable, printable_lines, shorten};
use crate::render::{Page, Style, human};
use crate::report::{Cell, EACH_CALL, UNKNOWN, thousands};
use crate::sorting::Sorting;

/// So many make a file of well over 100 MB. The page says so when there are more.
const MAX_LISTED: usize = 100_000;
/// Without a script, entries are folded in batches, so that only open ones are laid out.
pub(crate) const BATCH: usize = 250;
const LONGEST_LINE: usize = 200;
/// The style sheet hangs a record's wrapped lines by as much, and the script cuts as much off.
const NEXT_LINE: &str = "\n                   ";

/// The key and the label of each field that can be a facet.
const FACETS: [(&str, &str); 9] = [
    ("origin", "Origin"),
    ("severity", "Severity"),
    ("blocker", "Blocker"),
    ("aftermath", "Aftermath"),
    ("effect", "Effect"),
    ("flags", "Flags"),
    ("outcome", "Outcome"),
    ("tool", "Tool"),
    ("repository", "Repository"),
];

pub(crate) struct List<'a> {
    pub title: &'static str,
    /// The worst first, and then the latest.
    pub entries: Vec<Entry<'a>>,
    /// How many there are, listed or not.
    pub all: usize,
    pub facets: Vec<Facet<'a>>,
    sessions: Facet<'a>,
    places: HashMap<&'a str, usize>,
    style: &'a Style,
}

/// A field that is filtered by choosing one of its values.
pub(crate) struct Facet<'a> {
    pub key: &'static str,
    pub label: &'static str,
    /// In order.
    values: Vec<Option<&'a str>>,
}

impl<'a> Facet<'a> {
    fn new((key, label): (&'static str, &'static str), entries: &[Entry<'a>]) -> Facet<'a> {
        let values = BTreeSet::from_iter(entries.iter().map(|entry| entry.name(key)));
        let mut facet = Facet { key, label, values: Vec::from_iter(values) };
        facet.values.order_by_key(|&value| order(key, value));
        facet
    }

    fn choice_of(&self, entry: Entry) -> usize {
        let wanted = order(self.key, entry.name(self.key));
        self.values.partition_point(|&value| order(self.key, value) < wanted)
    }

    pub(crate) fn choices(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let nothing =
            if ["blocker", "flags", "outcome"].contains(&self.key) { "(none)" } else { UNKNOWN };
        self.values.iter().map(move |value| printable(value.unwrap_or(nothing)))
    }
}

/// Severities go from the worst, and other values by the alphabet.
fn order<'v>(key: &str, value: Option<&'v str>) -> (Reverse<Option<Severity>>, Option<&'v str>) {
    let severity = value.filter(|_| key == "severity").and_then(|name| name.parse().ok());
    (Reverse(severity), value)
}

impl<'a> List<'a> {
    pub(crate) fn of(page: &Page<'a>, style: &'a Style) -> List<'a> {
        let mut entries = Vec::from_iter(page.denials.iter().rev().map(Entry::Denial));
        // A call that ran may be a denial too, as when a hook objected afterwards.
        let denied = HashSet::from_iter(page.denials.iter().map(|denial| Some(denial.id.as_str())));
        for table in page.report.tables.iter().filter(|table| table.key == EACH_CALL) {
            let calls = table.rows.iter().rev().map(|cells| Entry::Call(table, cells));
            entries.extend(calls.filter(|call| !denied.contains(&call.name("id"))));
        }
        let all = entries.len();
        let title = match page.denials.len() {
            0 => "Calls",
            denials if denials < all => "Denials and calls",
            _ => "Denials",
        };
        let mut facets = Vec::from(FACETS.map(|names| Facet::new(names, &entries)));
        // A link may choose an unknown origin.
        facets.retain(|facet| facet.key == "origin" || facet.values != [None]);
        entries.order_by_key(|entry| Reverse((entry.severity(), entry.time())));
        entries.truncate(MAX_LISTED);
        let sessions = Facet::new(("session_id", ""), &entries);
        let ids = entries.iter().map(|entry| entry.name("id").unwrap_or_default());
        let places = ids.zip(0..).collect();
        List { title, entries, all, facets, sessions, places, style }
    }

    pub(crate) fn has_severities(&self) -> bool {
        self.facets.iter().any(|facet| facet.key == "severity")
    }

    /// Returns where in the list the entry with this id is.
    pub(crate) fn place(&self, id: &str) -> Option<usize> {
        self.places.get(id).copied()
    }

    /// Returns which choice of each facet the entry has, then the number of its session or -1, and
    /// then 1 if it counts.
    pub(crate) fn choices_of(&self, entry: &Entry) -> String {
        let choices = self.facets.iter().map(|facet| format!("{} ", facet.choice_of(*entry)));
        let session =
            entry.name("session_id").map_or(-1, |_| self.sessions.choice_of(*entry) as i64);
        format!("{}{session} {}", String::from_iter(choices), u8::from(entry.counts()))
    }

    pub(crate) fn time(&self, entry: &Entry) -> String {
        entry.time().map(|time| self.style.local(time, TO_THE_MINUTE)).unwrap_or_default()
    }

    pub(crate) fn call(&self, entry: &Entry) -> String {
        human::line(&entry.call(), self.style, LONGEST_LINE).into_owned()
    }

    /// Returns the story and then the details in one text, with an empty line between them. An
    /// element for each field would slow a long list down.
    pub(crate) fn record(&self, entry: &Entry) -> String {
        let record = entry.record();
        [record.story, record.details].map(|fields| self.lines(&fields)).join("\n")
    }

    fn lines(&self, fields: &[(&str, Cell)]) -> String {
        let mut lines = String::new();
        for (label, cell) in fields.iter().filter(|(_, cell)| *cell != Cell::Empty) {
            let words = human::words(cell, self.style, TO_THE_SECOND);
            let value = printable_lines(&words).replace('\n', NEXT_LINE);
            lines += &format!("{label:<width$.width$} {value}\n", width = NEXT_LINE.len() - 2);
        }
        lines
    }

    pub(crate) fn batch_title(&self, number: usize) -> String {
        let (before, all) = (number * BATCH, self.entries.len());
        format!("{} to {} of {}", count(before + 1), count(all.min(before + BATCH)), count(all))
    }
}

pub(crate) fn brief(text: Option<&str>) -> Cow<'_, str> {
    shorten(text.unwrap_or_default(), LONGEST_LINE, Side::Start)
}

/// Returns the class that gives a kind its colour. The kind may have several words.
pub(crate) fn hue(kind: &str) -> String {
    kind.to_lowercase().replace(' ', "-")
}

/// Returns the part of an address that chooses entries. The script reads the same names.
pub(super) fn filter(choices: &[(&str, &str)]) -> String {
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(choices).finish()
}

pub(super) fn count(count: usize) -> String {
    thousands(count as u64)
}
