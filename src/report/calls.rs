//! One row for each call.

use std::collections::BTreeMap;
use std::io;

use arcstr::ArcStr;
use serde_json::Value;

use super::action::{below_tops, subject_cell};
use super::columns::{CALL, ID, ORIGIN};
use super::list::speaks_for_itself;
use super::overview::About;
use super::{Cell, Column, MainTable, Report, Table, View, listing, plural, thousands};
use crate::analysis::calls::{CallList, CallRecord, Subjects};
use crate::flagged::{Flag, Grounds, OutcomeKind};
use crate::scan::{Scan, Selection};
use crate::tool::Tool;

/// The key of the table that has every field. A workbook gives it a sheet of its own.
pub(crate) const EACH_CALL: &str = "each_call";
/// This much of an id's end tells it from those of millions of other calls.
pub(super) const ID_TAIL: usize = 8;
/// No table for people shows more of a subject.
const MAX_SHOWN_BYTES: usize = 1000;

type Row<'a> = (&'a CallRecord, Option<ArcStr>);

fn rows<'a>(calls: &'a [CallRecord], subjects: &Subjects, most: usize) -> io::Result<Vec<Row<'a>>> {
    let rows = calls.iter().map(|call| {
        let subject = subjects.get(&call.subject)?.map(|whole| match whole.len() > most {
            true => arcstr::format!("{}…", &whole[..whole.floor_char_boundary(most)]),
            false => whole,
        });
        Ok((call, subject))
    });
    rows.collect()
}

/// Returns the headline and the notes, without a table.
pub(crate) fn calls_summary(view: &View, calls: &[CallRecord]) -> Report {
    let denied = calls.iter().filter(|call| call.outcome == OutcomeKind::Denied).count();
    let what = match (calls.len(), denied) {
        (0, _) => "No calls match".to_owned(),
        (all, 0) => plural(all, "call"),
        (all, denied) => format!("{}, {} denied", plural(all, "call"), thousands(denied as u64)),
    };
    let flagged = count_flags(calls.iter().map(|call| &call.grounds))
        .map(|counts| format!("Flagged: {counts}."));
    let notes = flagged.into_iter().collect();
    Report { about: About::Calls, ..Report::new(what + &view.extent(), notes, []) }
}

/// Returns such as "2 unguarded, 1 slipped".
fn count_flags<'g>(calls: impl Iterator<Item = &'g Grounds>) -> Option<String> {
    let mut counts = BTreeMap::new();
    for flag in calls.flat_map(Grounds::flags) {
        *counts.entry(flag).or_insert(0) += 1;
    }
    let counts = Vec::from_iter(counts.iter().map(|(flag, &n)| format!("{} {flag}", thousands(n))));
    (!counts.is_empty()).then(|| counts.join(", "))
}

/// Counts the flags in findings and ledgers, if a report on denials would pass one over. `inputs`
/// is what another command needs to read the same files.
pub(crate) fn stored_flags_note(scan: &Scan, inputs: &str) -> Option<String> {
    let calls = scan.flagged.iter().map(|call| &call.grounds);
    calls
        .clone()
        .flat_map(Grounds::flags)
        .find(|flag| ![Flag::Unguarded, Flag::Workaround].contains(flag))?;
    Some(format!("Flagged calls: {}. See `whodenied calls {inputs}`.", count_flags(calls)?))
}

/// Names the inputs that hold no calls, and those that hold only the flagged ones.
pub(crate) fn unsearched_note(scan: &Scan) -> Option<String> {
    let [bare, searched] = [false, true]
        .map(|is_searched| listing("file", scan.replayable.files_without_calls(is_searched)));
    let origins = listing("origin", scan.replayable.flag_gaps(&Selection::default()));
    let notes = [
        searched
            .as_ref()
            .map(|files| format!("Findings and ledgers hold only flagged calls ({files}).")),
        match bare {
            Some(files) => {
                Some(format!("Not searched for calls, as there are only denials in {files}."))
            }
            None => origins
                .map(|origins| format!("Not searched for flags: the latest calls of {origins}.")),
        },
    ];
    notes.into_iter().flatten().reduce(|first, second| format!("{first} {second}"))
}

/// Says of how many calls the input cannot show whether they have a flag, and why.
pub(crate) fn unshown_flag(flag: Flag, count: usize) -> Option<String> {
    let calls = plural(count, "call");
    (count > 0).then(|| match flag {
        Flag::Unguarded => format!(
            "the input would not show a failed hook on {calls}; that takes a transcript of client \
             2.1.98 or later"
        ),
        _ => format!("no settings were found for {calls}; --root or --settings gives them"),
    })
}

/// Says how many calls would be flagged as slips but for their age.
pub(crate) fn earlier_slips_note(list: &CallList) -> Option<String> {
    (list.earlier_slips > 0).then(|| {
        format!(
            "{} did what a deny rule names before its file was last changed, and got no flag; \
             see `whodenied rules`",
            plural(list.earlier_slips, "call")
        )
    })
}

/// The few columns that fit a screen.
pub(crate) fn calls_in_brief(calls: &[CallRecord], subjects: &Subjects) -> io::Result<Table> {
    let rows = rows(calls, subjects, MAX_SHOWN_BYTES)?;
    let has_origins = calls.windows(2).any(|pair| pair[0].place.origin != pair[1].place.origin);
    // In a fleet, whose call it was matters more than who decided it.
    let by = Column::fixed("decided_by", "By");
    let by = if has_origins { by.optional() } else { by };
    let table = Table::of("calls", "", &rows)
        .column(Column::fixed("time", "Time"), |(call, _)| call.time.map(Cell::Time))
        .column(ORIGIN.shown_if(has_origins), |(call, _)| call.place.origin.clone())
        .column(CALL, call_with_tool)
        .column(Column::fixed("outcome", "Outcome"), |(call, _)| outcome(call))
        .column(by, |(call, _)| decider(call))
        .column(Column::fixed("flags", "Flags"), |(call, _)| flags_as_text(call))
        .column(ID, |(call, _)| Cell::Id(call.id.clone(), ID_TAIL));
    Ok(Table { is_masked: true, ..table.finish() })
}

/// Returns a report of one table with every field. Only JSON has lists, which `flags` is.
pub(crate) fn calls_in_full(
    calls: &[CallRecord],
    subjects: &Subjects,
    has_lists: bool,
) -> io::Result<Report> {
    let rows = rows(calls, subjects, usize::MAX)?;
    let table = Table::of(EACH_CALL, "", &rows)
        .column(field("time"), |(call, _)| call.time.map(Cell::Time))
        .column(field("tool"), |(call, _)| &call.tool)
        .column(field("subject"), |(_, subject)| subject.as_ref())
        .column(field("outcome"), |(call, _)| outcome(call))
        .column(field("decided_by"), |(call, _)| decider(call))
        .column(field("flags"), |(call, _)| match has_lists {
            true => Cell::Json(Box::new(Value::from_iter(call.grounds.flags().map(<&str>::from)))),
            false => flags_as_text(call),
        })
        .column(field("took_ms"), |(call, _)| call.took_ms)
        .column(field("permission_mode"), |(call, _)| call.place.mode.as_ref())
        .column(field("origin"), |(call, _)| call.place.origin.as_ref())
        .column(field("project"), |(call, _)| call.place.project.as_ref())
        .column(field("branch"), |(call, _)| call.place.branch.as_ref())
        .column(field("session_id"), |(call, _)| call.place.session_id.as_ref())
        .column(field("agent_id"), |(call, _)| call.place.agent_id.as_ref())
        .column(field("id"), |(call, _)| &call.id)
        .column(field("file"), |(call, _)| &call.place.file)
        .column(field("line"), |(call, _)| call.line)
        .column(field("severity"), |(call, _)| call.grounds.severity().map(<&str>::from));
    let table = Table { is_masked: true, ..table.finish() };
    Ok(Report { main: MainTable::whole(&table), tables: vec![table], ..Report::default() })
}

fn call_with_tool((call, subject): &Row) -> Cell {
    let Some(subject) = subject else { return Cell::text(&call.tool) };
    if speaks_for_itself(Tool::named(&call.tool)) {
        return subject_cell(&call.tool, subject);
    }
    format!("{} {}", call.tool, below_tops(subject, [call.place.project.as_deref()])).into()
}

fn field(key: &'static str) -> Column {
    Column::fixed(key, key)
}

fn outcome(call: &CallRecord) -> &'static str {
    call.outcome.into()
}

fn decider(call: &CallRecord) -> Option<&'static str> {
    call.decided_by.map(Into::into)
}

fn flags_as_text(call: &CallRecord) -> Cell {
    let names = Vec::from_iter(call.grounds.flags().map(<&str>::from));
    Cell::maybe((!names.is_empty()).then(|| names.join(" ")))
}
