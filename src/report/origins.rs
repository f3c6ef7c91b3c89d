//! Every origin, with or without denials: what it did, and under which policy.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};

use super::columns::*;
use super::phrases::yes_or_no;
use super::rate::{BYPASS_MODE, BYPASS_PERCENT, CallCounts, Rate};
use super::totals::{GroupTotals, TotalsByKey};
use super::{Cell, Column, Table, plural};
use crate::denial::Blocker;
use crate::scan::Scan;
use crate::sorting::Sorting;
use crate::source::{ManagedPolicy, Posture};

/// It stands for a name that the record lacks.
pub(crate) const UNKNOWN: &str = "(unknown)";
/// This much of a digest tells a fleet's few policies apart.
const SHORT_DIGEST: usize = 8;

pub(super) struct OriginRow<'a> {
    pub name: Option<ArcStr>,
    pub denials: &'a GroupTotals,
    pub rate: Rate,
    posture: Option<&'a Posture>,
    bypass_sessions: usize,
    has_odd_policy: bool,
}

impl<'a> OriginRow<'a> {
    fn policy(&self) -> Option<&'a str> {
        match &self.posture?.policy {
            ManagedPolicy::Unknown => None,
            ManagedPolicy::Absent => Some("none"),
            ManagedPolicy::Digest(digest) => Some(digest),
        }
    }

    fn short_policy(&self) -> Option<String> {
        let mark = if self.has_odd_policy { "! " } else { "" };
        Some(format!("{mark}{:.SHORT_DIGEST$}", self.policy()?))
    }

    fn newest_client(&self) -> Option<&ArcStr> {
        self.posture?.client_versions.iter().max_by_key(|version| -> Vec<u64> {
            version.split(['.', '-']).map_while(|part| part.parse().ok()).collect()
        })
    }

    /// An origin that sent only an export has denials, but no count of calls.
    fn are_calls_counted(&self) -> bool {
        self.posture.is_some() || self.rate.calls > 0
    }
}

/// Returns those with the most denials first.
pub(super) fn rows<'a>(scan: &'a Scan, denials: &'a TotalsByKey) -> Vec<OriginRow<'a>> {
    let mut calls: HashMap<&Option<ArcStr>, (Rate, HashSet<_>)> = HashMap::default();
    for call in &scan.calls {
        let (rate, bypass_sessions) = calls.entry(&call.setting.origin).or_default();
        rate.add(Rate::of_calls(call));
        if call.setting.permission_mode.as_deref() == Some(BYPASS_MODE) {
            bypass_sessions.insert(&call.setting.session_id);
        }
    }
    let mut names: BTreeSet<_> = denials.keys().chain(calls.keys().copied()).cloned().collect();
    names.extend(scan.origins.keys().cloned().map(Some));

    let counts = CallCounts::of(&scan.calls);
    let mut rows = Vec::new();
    for name in names {
        let (mut rate, bypass_sessions) =
            calls.get(&name).map(|(rate, sessions)| (*rate, sessions.len())).unwrap_or_default();
        let denials = denials.get(&name);
        let posture = name.as_ref().and_then(|name| scan.origins.get(name));
        rate.add(counts.rate(&denials.counted, 0));
        rows.push(OriginRow {
            name,
            denials,
            rate,
            posture,
            bypass_sessions,
            has_odd_policy: false,
        });
    }
    let usual = usual_policy(&rows);
    for row in &mut rows {
        row.has_odd_policy = row.policy().is_some() && row.policy() != usual;
    }
    rows.order_by_key(|row| Reverse((row.denials.counted.count, row.denials.uncounted.count)));
    rows
}

/// Returns the policy that more origins have than any other. Without one, every policy is odd.
fn usual_policy<'a>(rows: &[OriginRow<'a>]) -> Option<&'a str> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for policy in rows.iter().filter_map(OriginRow::policy) {
        *counts.entry(policy).or_default() += 1;
    }
    let largest = *counts.values().max()?;
    counts.retain(|_, count| *count == largest);
    if counts.len() == 1 { counts.into_keys().next() } else { None }
}

/// The table is never cut, since the origin that matters may be the one without a denial. Programs
/// get the columns of every other `--by` first.
pub(super) fn table(
    key: &'static str,
    title: &str,
    rows: &[OriginRow],
    shows_counts: bool,
) -> Table {
    let mut table = Table::of(key, title, rows)
        .column(ORIGIN.for_people(), |row| row.name.as_deref().unwrap_or(UNKNOWN))
        .data(ORIGIN.key, |row| row.name.as_ref())
        .column(DENIED.shown_if(shows_counts), |row| row.denials.counted.count)
        .linked_cell(|row| row.denials.counted.ids.clone())
        .data(SESSIONS.key, |row| row.denials.counted.session_count())
        .data(LAST.key, |row| row.denials.counted.last.map(Cell::Time))
        .data(MOSTLY.key, |row| row.denials.counted.mostly().map(Blocker::name))
        .column(ALL_CALLS.shown_if(shows_counts), |row| {
            row.are_calls_counted().then_some(row.rate.calls)
        })
        .column(PER_THOUSAND.shown_if(shows_counts), |row| row.rate)
        .column(BYPASS_PERCENT.for_people(), |row| row.rate.bypass_cell())
        .column(UNCOUNTED.shown_if(shows_counts), |row| row.denials.uncounted.count)
        .linked_cell(|row| row.denials.uncounted.ids.clone())
        .data("bypass_sessions", |row| row.are_calls_counted().then_some(row.bypass_sessions))
        .column(Column::fixed("last_upload", "Upload").optional(), |row| {
            row.posture?.last_upload.map(Cell::Recency)
        })
        .column(Column::fixed("last_activity", "Active"), |row| {
            row.posture?.last_activity.map(Cell::Recency)
        })
        .column(Column::elastic("client_version", "Client").optional(), OriginRow::newest_client)
        .column(Column::elastic("policy", "Policy").for_people(), OriginRow::short_policy)
        .data("policy", OriginRow::policy)
        .data("odd_policy", |row| row.policy().map(|_| yes_or_no(row.has_odd_policy)))
        .data(BYPASS_PERCENT.key, |row| row.rate.bypass_cell())
        .linked(|row| [&row.denials.counted.ids[..], &row.denials.uncounted.ids].concat())
        .finish();
    let odd = rows.iter().filter(|row| row.has_odd_policy).count();
    if odd > 0 {
        let origins = plural(odd, "origin");
        table.notes.push(format!("! Not the managed policy that most have: {origins}."));
    }
    if rows.iter().any(|row| row.bypass_sessions > 0) {
        table.notes.push(format!(
            "Bypass % is the share of calls in {BYPASS_MODE}, where nobody is asked."
        ));
    }
    table
}
