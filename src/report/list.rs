//! One row for each denial.

use super::blockers::{BLOCKER, ID};
use super::groups::{UNCERTAIN, call_cell, classifier_label, rule_label};
use super::{Cell, Column, Report, Table, View};
use crate::denial::{Aftermath, Denial, RuleBasis};

/// Where there is little room, the call gets it: the reason is left out, and only a workaround is marked.
pub fn list(view: &View, is_narrow: bool) -> Report {
    let denials = &view.scan.denials;
    let (origin, tool) = (Column::elastic("origin", "Origin"), Column::elastic("tool", "Tool"));
    let (call, why) = (Column::elastic("subject", "Call"), Column::elastic("why", "Why"));
    let mut table = Table::new(
        "denials",
        "",
        [Column::fixed("time", "Time"), origin, BLOCKER, tool, call, why, Column::fixed("aftermath", "Then"), ID],
    );
    let several = view.has_several_origins();
    let row = |it: &Denial| {
        let why = rule_label(it)
            .or(it.hook.clone())
            .or_else(|| classifier_label(it))
            .or(it.cause.map(|cause| cause.name().into()));
        vec![
            it.time.map_or(Cell::Empty, Cell::Time),
            Cell::maybe(it.origin.clone().filter(|_| several)),
            Cell::text(it.blocker.name()),
            Cell::maybe(it.tool.clone()),
            it.subject.as_ref().map_or(Cell::Empty, |_| call_cell(it)),
            Cell::maybe(why.or(it.reason.clone()).filter(|_| !is_narrow)),
            Cell::maybe(it.aftermath.filter(|&then| !is_narrow || then == Aftermath::Workaround).map(Aftermath::name)),
            view.id(it),
        ]
    };
    table.rows = denials.iter().map(row).collect();
    if !is_narrow && denials.iter().any(|denial| denial.rule_basis == Some(RuleBasis::Uncertain)) {
        table.notes.push(UNCERTAIN.to_owned());
    }
    let tables = if denials.is_empty() { Vec::new() } else { vec![table] };
    Report { headline: view.headline(), notes: view.notes(), tables, flat: Table::default() }
}
