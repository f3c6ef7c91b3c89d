//! The denials at the foot of the page, and what they can be filtered by.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::denial::{Aftermath, Denial};
use crate::render::Style;
use crate::render::human;
use crate::render::spreadsheet::{self, Value};
use crate::render::style::{TO_THE_MINUTE, TO_THE_SECOND};
use crate::render::text::{Side, printable, printable_lines, shorten};
use crate::report::thousands;
use crate::report::{UNKNOWN, call_cell, why};

/// So many make a file of well over 100 MB. The page says so when there are more.
const MAX_LISTED: usize = 100_000;
/// Without a script, denials are folded in batches, so that only open ones are laid out.
pub(crate) const BATCH: usize = 250;
const LONGEST_LINE: usize = 200;

pub(crate) struct DenialList<'a> {
    /// The latest first.
    pub denials: Vec<&'a Denial>,
    /// How many there are, listed or not.
    pub all: usize,
    pub facets: [Facet<'a>; 4],
    places: HashMap<&'a str, usize>,
    style: &'a Style,
}

/// A field that is filtered by choosing one of its values.
pub(crate) struct Facet<'a> {
    pub name: &'static str,
    pub label: &'static str,
    field: fn(&Denial) -> Option<&str>,
    /// In order.
    values: Vec<Option<&'a str>>,
}

impl<'a> Facet<'a> {
    fn new(
        name: &'static str,
        label: &'static str,
        denials: &'a [Denial],
        field: fn(&Denial) -> Option<&str>,
    ) -> Facet<'a> {
        let values: BTreeSet<_> = denials.iter().map(field).collect();
        Facet { name, label, field, values: values.into_iter().collect() }
    }

    fn choice_of(&self, denial: &Denial) -> usize {
        self.values.partition_point(|&value| value < (self.field)(denial))
    }

    pub(crate) fn choices(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.values.iter().map(|value| printable(value.unwrap_or(UNKNOWN)))
    }
}

impl<'a> DenialList<'a> {
    pub(crate) fn of(all: &'a [Denial], style: &'a Style) -> DenialList<'a> {
        let mut denials: Vec<&Denial> = all.iter().rev().collect();
        denials.sort_by_key(|denial| Reverse(denial.time));
        denials.truncate(MAX_LISTED);
        let facets = [
            Facet::new("origin", "Origin", all, |denial| denial.origin.as_deref()),
            Facet::new("blocker", "Blocker", all, |denial| Some(denial.blocker.name())),
            Facet::new("aftermath", "Aftermath", all, |denial| {
                denial.aftermath.map(Aftermath::name)
            }),
            Facet::new("repository", "Repository", all, |denial| {
                denial.repository.as_deref().or(denial.project.as_deref())
            }),
        ];
        let places = denials.iter().map(|denial| denial.id.as_str()).zip(0..).collect();
        DenialList { denials, all: all.len(), facets, places, style }
    }

    /// Returns where in the list the denial with this id is.
    pub(crate) fn place(&self, id: &str) -> Option<usize> {
        self.places.get(id).copied()
    }

    /// Returns which choice of each facet the denial has, and then 1 if it counts.
    pub(crate) fn choices_of(&self, denial: &Denial) -> String {
        let choices = self.facets.iter().map(|facet| format!("{} ", facet.choice_of(denial)));
        choices.collect::<String>() + if denial.counts() { "1" } else { "0" }
    }

    pub(crate) fn time(&self, denial: &Denial) -> String {
        denial.time.map(|time| self.style.local(time, TO_THE_MINUTE)).unwrap_or_default()
    }

    pub(crate) fn call(&self, denial: &Denial) -> String {
        human::line(&call_cell(denial), self.style, LONGEST_LINE).into_owned()
    }

    pub(crate) fn why(&self, denial: &Denial) -> String {
        brief(why(denial).as_deref()).into_owned()
    }

    /// Returns every known field in one text. An element for each would slow a long list down.
    pub(crate) fn record(&self, denial: &Denial) -> String {
        /// The style sheet hangs wrapped lines by as much, and the script cuts as much off.
        const NEXT_LINE: &str = "\n                   ";
        let mut record = String::new();
        let values = spreadsheet::values(denial, &self.style.timezone);
        for (name, value) in spreadsheet::headings().zip(values) {
            let text = match value {
                Value::Empty => continue,
                Value::Text(text) => printable_lines(&text).replace('\n', NEXT_LINE),
                Value::Rate(rate) => rate.to_string(),
                Value::Number(number) => number.to_string(),
                Value::Date(date) => date.strftime(TO_THE_SECOND).to_string(),
            };
            record.extend([name, &NEXT_LINE[1 + name.len()..], &text, "\n"]);
        }
        record
    }

    pub(crate) fn batch_title(&self, number: usize) -> String {
        let (before, all) = (number * BATCH, self.denials.len());
        format!("{} to {} of {}", count(before + 1), count(all.min(before + BATCH)), count(all))
    }
}

pub(crate) fn brief(text: Option<&str>) -> Cow<'_, str> {
    shorten(text.unwrap_or_default(), LONGEST_LINE, Side::Start)
}

/// Returns the part of an address that chooses denials. The script reads the same names.
pub(super) fn filter(choices: &[(&str, &str)]) -> String {
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(choices).finish()
}

pub(super) fn count(count: usize) -> String {
    thousands(count as u64)
}
