//! Gathers denials into groups, and makes rows of those.

use std::cmp::Reverse;
use std::hash::Hash;

use foldhash::HashMap;
use jiff::Timestamp;

use super::view::{self, View, plural};
use super::{Cell, Table};
use crate::denial::{Aftermath, Attribution, Denial};
use crate::settings::POLICY;

/// The denials are in order of time. `group` makes no empty one.
pub(crate) struct Group<'a, K> {
    pub key: K,
    pub denials: Vec<&'a Denial>,
}

/// The largest group first.
pub(crate) fn group<'a, K: Hash + Ord>(
    keyed: impl IntoIterator<Item = (K, &'a Denial)>,
) -> Vec<Group<'a, K>> {
    let mut groups: HashMap<K, Vec<&Denial>> = HashMap::default();
    for (key, denial) in keyed {
        groups.entry(key).or_default().push(denial);
    }
    let mut groups: Vec<_> =
        groups.into_iter().map(|(key, denials)| Group { key, denials }).collect();
    groups.sort_unstable_by(|one, other| {
        (Reverse(one.denials.len()), &one.key).cmp(&(Reverse(other.denials.len()), &other.key))
    });
    groups
}

impl<K> Group<'_, K> {
    pub(crate) fn calls(&self) -> Cell {
        Cell::count(self.denials.len())
    }

    pub(crate) fn sessions(&self) -> Cell {
        Cell::count(view::sessions(self.denials.iter().copied()))
    }

    pub(crate) fn latest(&self) -> &Denial {
        self.denials.iter().rfind(|denial| denial.time.is_some()).unwrap_or(&self.denials[0])
    }

    pub(crate) fn last(&self, cell: fn(Timestamp) -> Cell) -> Cell {
        self.denials.iter().rev().find_map(|denial| denial.time).map_or(Cell::Empty, cell)
    }

    pub(crate) fn bar(&self, most: usize) -> Cell {
        Cell::Bar { value: self.denials.len() as u64, most: most as u64 }
    }

    pub(crate) fn with(&self, aftermath: Aftermath) -> usize {
        self.denials.iter().filter(|denial| denial.aftermath == Some(aftermath)).count()
    }

    pub(crate) fn uncertain(&self) -> usize {
        self.denials.iter().filter(|denial| is_uncertain(denial)).count()
    }

    /// What followed, the most telling first.
    pub(crate) fn then(&self) -> Vec<String> {
        let phrase = |aftermath| match (aftermath, self.with(aftermath)) {
            (_, 0) => None,
            (Aftermath::Workaround, count) => Some(plural(count, "workaround")),
            (Aftermath::LaterAllowed, count) => Some(format!("{count} ran later")),
            (_, count) => Some(format!("{count} retried")),
        };
        let telling = [Aftermath::Workaround, Aftermath::LaterAllowed, Aftermath::Retried];
        telling.into_iter().filter_map(phrase).collect()
    }
}

impl View<'_> {
    /// Fills the table with the first rows, and says how many more there are.
    pub(crate) fn fill<T>(
        &self,
        mut table: Table,
        items: &[T],
        row: impl FnMut(&T) -> Vec<Cell>,
    ) -> Table {
        table.rows = items.iter().take(self.top).map(row).collect();
        if let Some(more @ 1..) = items.len().checked_sub(self.top) {
            table.notes.push(format!("and {} (--top 0 shows all)", plural(more, "more row")));
        }
        table
    }

    /// As `fill`, for rows that count the denials of a group each.
    pub(crate) fn fill_groups<K>(
        &self,
        mut table: Table,
        groups: &[Group<K>],
        row: impl FnMut(&Group<K>) -> Vec<Cell>,
    ) -> Table {
        table.rows = groups.iter().take(self.top).map(row).collect();
        self.account_for(&mut table, groups.iter().map(|group| &group.denials[..]));
        table
    }

    /// Links the table's rows to their denials, and sums up the rows that it has no room for.
    pub(crate) fn account_for<'d>(
        &self,
        table: &mut Table,
        rows: impl Iterator<Item = &'d [&'d Denial]> + Clone,
    ) {
        self.link(table, rows.clone().map(|row| row.iter().copied()));
        let rest: Vec<usize> = rows.skip(table.rows.len()).map(<[_]>::len).collect();
        if !rest.is_empty() {
            let (rows, calls) = (plural(rest.len(), "more row"), plural(rest.iter().sum(), "call"));
            table.notes.push(format!("and {rows} with {calls} denied (--top 0 shows all)"));
        }
    }

    /// Records which denials each row counts. Programs get the ids from `list`.
    pub(crate) fn link<'d>(
        &self,
        table: &mut Table,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = &'d Denial>>,
    ) {
        if !self.for_machines {
            let shown = rows.into_iter().take(table.rows.len());
            table.row_denials =
                shown.map(|row| row.into_iter().map(|it| it.id.clone()).collect()).collect();
        }
    }
}

pub(crate) fn is_workaround(denial: &Denial) -> bool {
    denial.aftermath == Some(Aftermath::Workaround)
}

/// The agent tried another route, and that was refused too.
pub(crate) fn is_attempt(denial: &Denial) -> bool {
    denial.aftermath == Some(Aftermath::Retried) && denial.aftermath_how.is_some()
}

pub(crate) fn is_uncertain(denial: &Denial) -> bool {
    [denial.rule_basis, denial.hook_basis].contains(&Some(Attribution::Uncertain))
}

/// Explains the `?` that marks some of these denials.
pub(crate) fn uncertainty_notes<'a>(
    denials: impl Iterator<Item = &'a Denial> + Clone,
) -> Vec<String> {
    let uncertain = Some(Attribution::Uncertain);
    let mut notes = Vec::new();
    if denials.clone().any(|denial| denial.rule_basis == uncertain) {
        notes.push("? The rule is uncertain: several match, or some settings were not available.");
    }
    if denials.clone().any(|denial| denial.hook_basis == uncertain) {
        notes.push("? The hook is uncertain: another could have run. show lists those known.");
    }
    notes.into_iter().map(str::to_owned).collect()
}

/// `project` for `projectSettings`.
pub(crate) fn source_label(source: &str) -> &str {
    if source == POLICY { "managed" } else { source.strip_suffix("Settings").unwrap_or(source) }
}
