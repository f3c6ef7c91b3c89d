//! One row for each denial.

use super::blockers::{BLOCKER, ID};
use super::groups::{UNCERTAIN, call_cell, classifier_label, in_project};
use super::{Cell, Column, Report, Table, View};
use crate::denial::{Aftermath, Attribution, Denial};
use crate::tool::Tool;

/// Where there is little room, the call gets it.
pub fn list(view: &View, is_narrow: bool) -> Report {
    let denials = &view.scan.denials;
    let (origin, tool) = (Column::elastic("origin", "Origin"), Column::elastic("tool", "Tool"));
    let (call, why) = (Column::elastic("subject", "Call"), Column::elastic("why", "Why"));
    let mut table = Table::new(
        "denials",
        "",
        [
            Column::fixed("time", "Time"),
            origin,
            BLOCKER,
            tool,
            call,
            why,
            Column::fixed("aftermath", "Then"),
            ID,
        ],
    );
    let several = view.has_several_origins();
    let row = |it: &Denial| {
        let (time, blocker) =
            (it.time.map_or(Cell::Empty, Cell::Time), Cell::text(it.blocker.name()));
        let origin = Cell::maybe(it.origin.clone().filter(|_| several));
        let [tool, call, why, then] = if is_narrow { briefly(it) } else { fully(it) };
        vec![time, origin, blocker, tool, call, why, then, view.id(it)]
    };
    table.rows = denials.iter().map(row).collect();
    if !is_narrow && denials.iter().any(|denial| denial.rule_basis == Some(Attribution::Uncertain))
    {
        table.notes.push(UNCERTAIN.to_owned());
    }
    let tables = if denials.is_empty() { Vec::new() } else { vec![table] };
    Report { headline: view.headline(), notes: view.notes(), tables, flat: Table::default() }
}

/// A command speaks for itself; any other call is shown with its tool.
fn briefly(denial: &Denial) -> [Cell; 4] {
    let call = match (&denial.tool, &denial.subject) {
        (Some(tool), Some(subject)) if !Tool::named(tool).is_shell() => {
            Cell::text(format!("{tool} {}", in_project(denial, subject)))
        }
        _ => call_cell(denial),
    };
    [Cell::Empty, call, Cell::Empty, Cell::Empty]
}

fn fully(denial: &Denial) -> [Cell; 4] {
    let mark = if denial.rule_basis == Some(Attribution::Uncertain) { "? " } else { "" };
    let rule = denial.rule.as_ref().map(|rule| arcstr::format!("{mark}{rule}"));
    let why = rule
        .or(denial.hook.clone())
        .or_else(|| classifier_label(denial))
        .or(denial.cause.map(|cause| cause.name().into()));
    let why = Cell::maybe(why.or(denial.reason.clone()));
    [
        Cell::maybe(denial.tool.clone()),
        call_cell(denial),
        why,
        Cell::maybe(denial.aftermath.map(Aftermath::name)),
    ]
}
