//! One row for each denial.

use super::blockers::{BLOCKER, ID};
use super::groups::{call_cell, classifier_label, in_project, is_uncertain, uncertainty_notes};
use super::{Cell, Column, Report, Table, View};
use crate::denial::{Aftermath, Denial};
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
        let origin = if several { Cell::maybe(it.origin.clone()) } else { Cell::Empty };
        let [tool, call, why, then] = if is_narrow { briefly(it) } else { fully(it) };
        vec![time, origin, blocker, tool, call, why, then, view.id(it)]
    };
    table.rows = denials.iter().map(row).collect();
    if !is_narrow {
        table.notes = uncertainty_notes(denials.iter());
    }
    let tables = if denials.is_empty() { Vec::new() } else { vec![table] };
    Report { headline: view.headline(), notes: view.notes(), tables, ..Report::default() }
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
    let named = denial.rule.clone().or_else(|| denial.hook.clone());
    let why = named
        .or_else(|| classifier_label(denial))
        .or_else(|| denial.cause.map(|cause| cause.name().into()))
        .or_else(|| denial.reason.clone());
    let why = if is_uncertain(denial) {
        Cell::text(format!("? {}", why.unwrap_or_default()))
    } else {
        Cell::maybe(why)
    };
    [
        Cell::maybe(denial.tool.clone()),
        call_cell(denial),
        why,
        Cell::maybe(denial.aftermath.map(Aftermath::name)),
    ]
}
