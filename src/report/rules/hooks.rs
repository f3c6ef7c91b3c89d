//! What `rules` says of the health of hooks.

use foldhash::HashSet;

use super::RuleRows;
use super::cells::RuleColumn::{self, *};
use super::entries::{RuleKey, RuleRow};
use crate::permission::EntryKind;
use crate::report::hook_failure::{UNNAMED, gist, remedy};
use crate::report::table::{LABEL, VALUE};
use crate::report::{Layout, Table, View, plural};
use crate::sorting::Sorting;
use crate::source::{Coverage, FileKind, records_hook_failures};

/// People get each failing hook whole, those that let calls through first.
pub(super) fn failures(view: &View, rows: &RuleRows) -> Table {
    let mut failing = Vec::from_iter(rows.iter().filter(|(_, row)| row.health.failures() > 0));
    failing.order_by_key(|(_, row)| {
        std::cmp::Reverse((row.health.unguarded().len(), row.health.failures()))
    });
    let mut table = Table::of("hook_failures", "Hooks that failed", &failing)
        .column(LABEL.for_people(), |(_, row)| row.health.kind().map_or("failed", <&str>::from))
        .column(VALUE.for_people(), |(key, row)| failure_in_words(view, key, row));
    const FIELDS: [RuleColumn; 8] =
        [Rule, Event, Failures, Failure, LastFailure, Unguarded, Error, Remedy];
    for field in FIELDS {
        table = table.data(field.column().key, |(key, row)| field.cell(key, row));
    }
    Table { layout: Layout::Fields, ..table.finish() }
}

fn failure_in_words(view: &View, key: &RuleKey, row: &RuleRow) -> String {
    let health = &row.health;
    let (event, runs) = (key.event().unwrap_or_default(), plural(health.failures(), "run"));
    let mut count = format!("{event}: {runs} failed");
    if let Some(last) = health.last_failure() {
        count += &format!(", last on {}", view.days([last])[0]);
    }
    if let calls @ 1.. = health.unguarded().len() {
        count += &format!("; {} ran unguarded", plural(calls, "call"));
    }
    let mut lines = vec![key.text.lines().next().unwrap_or(UNNAMED).to_owned(), count];
    lines.extend(health.error().map(|error| format!("Error: {}", gist(error))));
    lines.extend(health.kind().map(|kind| remedy(kind).to_owned()));
    lines.join("\n")
}

/// Says why a hook without failures may not be healthy.
pub(super) fn caveats(rows: &RuleRows, sessions: &HashSet<Coverage>) -> Vec<String> {
    if rows.iter().all(|(key, _)| key.kind != EntryKind::Hook) {
        return Vec::new();
    }
    let mut notes = vec![
        "A run that prints nothing leaves no trace, so a hook without failures may never have run, \
         and Time is a lower bound."
            .to_owned(),
    ];
    let transcripts = sessions.iter().filter(|seen| seen.kind == FileKind::Transcript);
    let all = HashSet::from_iter(transcripts.clone().map(|seen| &seen.session));
    let old = transcripts
        .filter(|seen| seen.version.is_some() && !records_hook_failures(seen.version.as_deref()));
    if let count @ 1.. = HashSet::from_iter(old.map(|seen| &seen.session)).len() {
        notes.push(format!(
            "In {count} of {}, Claude Code was older than 2.1.98, and recorded failures only of \
             Stop hooks.",
            plural(all.len(), "session")
        ));
    }
    if rows.iter().any(|(key, _)| key.event().is_some_and(|event| event == "PermissionRequest")) {
        notes.push("No transcript records the failures of a PermissionRequest hook.".to_owned());
    }
    notes
}
