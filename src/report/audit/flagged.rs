//! The calls that ran and are worth a look.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use arcstr::ArcStr;
use serde_json::Value;

use super::News;
use crate::flagged::{Flag, FlaggedCall, Ground};
use crate::report::action::{hook_name, subject_cell};
use crate::report::columns::{CALLS, ID, ORIGIN};
use crate::report::hook_failure::UNNAMED;
use crate::report::lapses::FLAGGED_CALLS;
use crate::report::{Audience, Cell, Column, EACH_CALL, Table, View, plural};

impl FlaggedCall {
    /// A call that only got round a denial is reported with that denial.
    pub(crate) fn stands_alone(&self) -> bool {
        self.grounds.flags().any(|flag| flag != Flag::Workaround)
    }
}

pub(super) fn tables(view: &View, news: &News, calls: &[&FlaggedCall]) -> Vec<Table> {
    let for_programs = in_full(FLAGGED_CALLS, calls, flags_as_list).only_for(Audience::Programs);
    let mut tables = vec![in_brief(view, calls, &news.same_rows), for_programs];
    if news.lists_calls {
        tables.push(in_full(EACH_CALL, calls, |call| flags(call).into()));
    }
    tables
}

fn in_brief(view: &View, calls: &[&FlaggedCall], same_rows: &str) -> Table {
    let mut alike: BTreeMap<_, Vec<&FlaggedCall>> = BTreeMap::new();
    for &call in calls {
        // A broken hook flags every call, whatever it does. These two say what the call did.
        let is_single = call.grounds.have(Flag::GuardEdit) || call.grounds.have(Flag::Slipped);
        let kind = (flags(call), guard(call), is_single.then_some((call.time, &call.id)));
        alike.entry((Reverse(call.severity()), &call.origin, kind)).or_default().push(call);
    }
    let rows = Vec::from_iter(alike.values().filter_map(|calls| Some((calls, *calls.last()?))));
    let mut table = Table::of(FLAGGED_CALLS, "Flagged calls", &rows)
        .column(CALLS.shown_if(rows.len() < calls.len()), |(calls, _)| calls.len())
        .column(ORIGIN, |(_, latest)| latest.origin.as_ref())
        .column(Column::fixed("flags", "Flags"), |(_, latest)| flags(latest))
        .column(Column::elastic("guard", "Hook, rule or file"), |(_, latest)| guard_cell(latest))
        .column(Column::elastic("subject", "Latest call").under("guard"), |(_, latest)| {
            call_cell(latest)
        })
        .column(ID, |(_, latest)| view.id(&latest.id))
        .linked(|(calls, _)| calls.iter().map(|call| call.id.clone()).collect())
        .finish();
    let mut present = BTreeSet::from_iter(calls.iter().flat_map(|call| call.grounds.flags()));
    present.remove(&Flag::Workaround);
    let names = Vec::from_iter(present.iter().map(<&str>::from)).join(",");
    let count = plural(calls.len(), "flagged call");
    table.notes.push(format!("To list the {count}: `whodenied calls --flag {names} {same_rows}`."));
    table.only_for(Audience::People)
}

fn in_full(key: &'static str, calls: &[&FlaggedCall], flags: fn(&FlaggedCall) -> Cell) -> Table {
    Table::of(key, "", calls)
        .column(field("time"), |call| call.time.map(Cell::Time))
        .column(field("severity"), |call| call.severity().name())
        .column(field("flags"), |call| flags(call))
        .column(field("guard"), |call| guard(call))
        .column(field("tool"), |call| &call.tool)
        .column(field("subject"), |call| call.subject.as_ref())
        .column(field("outcome"), |call| <&str>::from(call.outcome))
        .column(field("permission_mode"), |call| call.permission_mode.as_ref())
        .column(field("origin"), |call| call.origin.as_ref())
        .column(field("project"), |call| call.project.as_ref())
        .column(field("session_id"), |call| call.session_id.as_ref())
        .column(field("id"), |call| &call.id)
        .finish()
}

fn field(key: &'static str) -> Column {
    Column::fixed(key, key)
}

fn flags(call: &FlaggedCall) -> String {
    Vec::from_iter(call.grounds.flags().map(<&str>::from)).join(" ")
}

fn flags_as_list(call: &FlaggedCall) -> Cell {
    Cell::Json(Box::new(Value::from_iter(call.grounds.flags().map(<&str>::from))))
}

fn guard_cell(call: &FlaggedCall) -> Cell {
    match call.grounds.iter().next() {
        Some(Ground::Unguarded { hook, failure, .. }) => {
            let hook = hook.as_deref().map_or(UNNAMED.into(), hook_name);
            format!("{}: {hook}", <&str>::from(failure)).into()
        }
        Some(Ground::GuardEdit { path }) => Cell::Path(path.clone()),
        _ => guard(call).into(),
    }
}

/// Returns the hook, rule or file that the call's first flag is about.
fn guard(call: &FlaggedCall) -> Option<&ArcStr> {
    call.grounds.iter().find_map(|ground| match ground {
        Ground::Unguarded { hook, .. } => hook.as_ref(),
        Ground::Slipped { rule, .. } | Ground::Watched { rule } => Some(rule),
        Ground::GuardEdit { path } => Some(path),
        Ground::Workaround { .. } | Ground::Unsandboxed => None,
    })
}

/// The path of an edit is in the column before.
fn call_cell(call: &FlaggedCall) -> Cell {
    match &call.subject {
        Some(subject) if guard(call) != Some(subject) => subject_cell(&call.tool, subject),
        _ => Cell::text(&call.tool),
    }
}
