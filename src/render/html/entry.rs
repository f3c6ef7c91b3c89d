//! An *entry* is one line of the page's list, which opens to a record. It is a denial, or a row of
//! the report's table of calls, whose columns are told by their keys.

use std::borrow::Cow;

use jiff::Timestamp;

use crate::denial::{Aftermath, Denial, Severity};
use crate::report::{Cell, Record, Table, call_cell, subject_cell, why};

#[derive(Clone, Copy)]
pub(crate) enum Entry<'a> {
    Denial(&'a Denial),
    Call(&'a Table, &'a [Cell]),
}

impl<'a> Entry<'a> {
    /// Returns a field that is a name. A call lacks those of a denial, and the other way round.
    pub(crate) fn name(self, key: &str) -> Option<&'a str> {
        let Entry::Denial(denial) = self else {
            return match self.cell(key) {
                Some(Cell::Text(text) | Cell::Path(text) | Cell::Id(text, _)) => Some(text),
                _ if key == "repository" => self.name("project"),
                _ => None,
            };
        };
        match key {
            "id" => Some(&denial.id),
            "origin" => denial.origin.as_deref(),
            "tool" => denial.tool.as_deref(),
            "session_id" => denial.session_id.as_deref(),
            "severity" => Some(denial.severity().name()),
            "blocker" => Some(denial.blocker.name()),
            "aftermath" => denial.aftermath.map(Aftermath::name),
            "repository" => denial.repository.as_deref().or(denial.project.as_deref()),
            _ => None,
        }
    }

    fn cell(self, key: &str) -> Option<&'a Cell> {
        let Entry::Call(table, cells) = self else { return None };
        Some(&cells[table.columns.iter().position(|column| column.key == key)?])
    }

    pub(crate) fn time(self) -> Option<Timestamp> {
        match (self, self.cell("time")) {
            (Entry::Denial(denial), _) => denial.time,
            (_, Some(Cell::Time(time))) => Some(*time),
            _ => None,
        }
    }

    pub(crate) fn severity(self) -> Option<Severity> {
        self.name("severity")?.parse().ok()
    }

    /// Whether it is a denial of the headline.
    pub(crate) fn counts(self) -> bool {
        matches!(self, Entry::Denial(denial) if denial.counts())
    }

    /// Returns the word that sorts it at a glance, and gives it its colour.
    pub(crate) fn kind(self) -> &'a str {
        self.first_of(&["blocker", "effect", "flags", "outcome"]).unwrap_or_default()
    }

    /// Returns the word at the end of its line.
    pub(crate) fn sequel(self) -> Option<&'a str> {
        self.first_of(&["aftermath", "outcome"]).filter(|&word| word != self.kind())
    }

    fn first_of(self, keys: &[&str]) -> Option<&'a str> {
        keys.iter().find_map(|key| self.name(key))
    }

    pub(crate) fn call(self) -> Cell {
        if let Some(part) = self.name("part") {
            return part.into();
        }
        match (self, self.cell("subject")) {
            (Entry::Denial(denial), _) => call_cell(denial),
            (_, Some(Cell::Text(subject))) => {
                subject_cell(self.name("tool").unwrap_or_default(), subject)
            }
            (_, cell) => cell.cloned().unwrap_or_default(),
        }
    }

    pub(crate) fn why(self) -> Option<Cow<'a, str>> {
        match self {
            Entry::Denial(denial) => why(denial).map(Cow::from),
            Entry::Call(..) => self.first_of(&["why", "guard", "hook"]).map(Cow::from),
        }
    }

    pub(crate) fn record(self) -> Record {
        match self {
            Entry::Denial(denial) => Record::of_denial(denial),
            Entry::Call(table, cells) => Record::of_call(&table.columns, cells),
        }
    }
}
