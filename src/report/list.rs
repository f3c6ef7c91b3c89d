//! One row for each denial.

use rayon::prelude::*;

use super::action::{call_cell, in_project};
use super::blockers::{BLOCKER, ID};
use super::groups::{is_uncertain, uncertainty_notes};
use super::{Cell, Column, Report, Table, View, topic};
use crate::denial::{Aftermath, Denial};
use crate::tool::Tool;

/// Where there is little room, the call gets it.
pub(crate) fn list(view: &View, is_narrow: bool) -> Report {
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
    table.rows = denials.par_iter().with_min_len(1024).map(row).collect();
    if !is_narrow {
        table.notes = uncertainty_notes(denials.iter());
    }
    let tables = if denials.is_empty() { Vec::new() } else { vec![table] };
    Report { headline: view.headline(), notes: view.notes(), tables, ..Report::default() }
}

fn speaks_for_itself(tool: &Tool) -> bool {
    tool.is_shell() || tool.is_dialog()
}

fn briefly(denial: &Denial) -> [Cell; 4] {
    let call = match (&denial.tool, &denial.subject) {
        (Some(tool), Some(subject)) if !speaks_for_itself(Tool::named(tool)) => {
            Cell::text(format!("{tool} {}", in_project(denial, subject)))
        }
        _ => call_cell(denial),
    };
    [Cell::Empty, call, Cell::Empty, Cell::Empty]
}

fn fully(denial: &Denial) -> [Cell; 4] {
    let why = topic::why(denial);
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
