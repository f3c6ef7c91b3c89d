//! One row for each denial.

use super::action::{call_cell, in_project};
use super::columns::{BLOCKER, CALL, ID, ORIGIN, WHY};
use super::groups::{Uncertainty, is_uncertain};
use super::{Cell, Column, Report, Table, View, topic};
use crate::denial::{Aftermath, Denial};
use crate::tool::Tool;

/// Where there is little room, the call gets it.
pub(crate) fn list(view: &View, is_narrow: bool) -> Report {
    let denials = &view.scan.denials[..];
    let opening = Table::of("denials", "", denials)
        .column(Column::fixed("time", "Time"), |denial| denial.time.map(Cell::Time))
        .column(ORIGIN.shown_if(view.has_several_origins()), |denial| denial.origin.clone())
        .column(BLOCKER, |denial| denial.blocker.name());
    let middle = if is_narrow {
        opening.column(CALL, call_with_tool)
    } else {
        opening
            .column(Column::elastic("tool", "Tool"), |denial| denial.tool.clone())
            .column(CALL, call_cell)
            .column(WHY, why)
            .column(Column::fixed("aftermath", "Then"), |denial| {
                denial.aftermath.map(Aftermath::name)
            })
    };
    let mut table = middle.column(ID, |denial| view.id(&denial.id)).finish();
    if !is_narrow {
        table.notes.extend(Uncertainty::notes(denials.iter().map(Uncertainty::of)));
    }
    Report::new(view.headline(), view.notes(), [table])
}

pub(super) fn speaks_for_itself(tool: &Tool) -> bool {
    tool.is_shell() || tool.is_dialog()
}

fn call_with_tool(denial: &Denial) -> Cell {
    match (&denial.tool, &denial.subject) {
        (Some(tool), Some(subject)) if !speaks_for_itself(Tool::named(tool)) => {
            format!("{tool} {}", in_project(denial, subject)).into()
        }
        _ => call_cell(denial),
    }
}

fn why(denial: &Denial) -> Option<String> {
    let why = topic::why(denial);
    if is_uncertain(denial) { Some(format!("? {}", why.unwrap_or_default())) } else { why }
}
