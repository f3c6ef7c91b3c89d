//! Origins against blockers.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use arcstr::ArcStr;

use super::BlockerRow;
use super::rate::{Rate, Sample};
use crate::denial::Aftermath;
use crate::report::View;

#[derive(Debug, Default, Clone)]
pub struct OriginRow {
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
