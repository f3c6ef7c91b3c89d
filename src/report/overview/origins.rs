//! Origins against blockers, and what else is known of each.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use arcstr::ArcStr;

use super::BlockerRow;
use super::sample::Sample;
use crate::denial::Aftermath;
use crate::report::Rate;
use crate::report::groups::group;
use crate::report::{Cell, Table, View, origins};

/// It stands for a name that the record lacks.
pub(crate) const UNKNOWN: &str = "(unknown)";

#[derive(Debug, Default, Clone)]
pub(crate) struct OriginRow {
    pub name: Option<ArcStr>,
    pub rate: Rate,
    pub workarounds: u64,
    /// Its denials under each of the overview's blockers, in their order.
    pub by_blocker: Vec<u64>,
}

/// An origin with calls and no denials has a row too.
pub(super) fn rows(view: &View, sample: &Sample, blockers: &[BlockerRow]) -> Vec<OriginRow> {
    let blank = |name: &Option<&ArcStr>| OriginRow {
        name: name.cloned(),
        by_blocker: vec![0; blockers.len()],
        ..OriginRow::default()
    };
    let mut rows = BTreeMap::new();
    for event in &sample.0 {
        rows.entry(event.origin).or_insert_with_key(blank).rate.add(event.rate);
    }
    for denial in view.scan.denials.iter() {
        let row = rows.entry(denial.origin.as_ref()).or_insert_with_key(blank);
        row.workarounds += u64::from(denial.aftermath == Some(Aftermath::Workaround));
        if let Some(column) = blockers.iter().position(|it| it.blocker == denial.blocker) {
            row.by_blocker[column] += 1;
        }
    }
    let mut rows: Vec<_> = rows.into_values().collect();
    rows.sort_by_key(|row| Reverse(row.rate.denials));
    rows
}

/// The table of origins, without the counts that `rows` has.
pub(super) fn postures(view: &View) -> Table {
    const COUNTS: [&str; 4] = ["calls", "all_calls", "per_1000", "uncounted"];
    if view.scan.origins.is_empty() {
        return Table::default();
    }
    let mut table = origins::table(view);
    table.title = "Origins and their policy".to_owned();
    for row in &mut table.rows {
        for (cell, column) in row.iter_mut().zip(&table.columns) {
            if COUNTS.contains(&column.key) {
                *cell = Cell::Empty;
            }
        }
    }
    link(&mut table, view);
    table
}

/// Whether it is the table of origins, which some reports have under a key of their own.
pub(super) fn has_postures(table: &Table) -> bool {
    table.columns.iter().any(|column| column.key == "odd_policy")
}

/// Makes each row of the table of origins lead to that origin's denials.
pub(super) fn link(table: &mut Table, view: &View) {
    let named = view.scan.denials.iter().map(|it| (it.origin.as_deref().unwrap_or(UNKNOWN), it));
    let denials: BTreeMap<_, _> = group(named).into_iter().map(|it| (it.key, it.denials)).collect();
    let ids = |row: &Vec<Cell>| {
        let own = if let Cell::Text(name) = &row[0] { denials.get(name.as_str()) } else { None };
        own.into_iter().flatten().map(|denial| denial.id.clone()).collect()
    };
    table.row_denials = table.rows.iter().map(ids).collect();
}
