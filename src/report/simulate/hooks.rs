//! What the hooks of a simulation answered, and how long they took.

use std::time::Duration;

use super::listing::Listing;
use super::tables::{example_cell, whole_example};
use crate::analysis::hook_run::HookResult;
use crate::analysis::simulate::{ChangeTopic, Summary};
use crate::report::columns::{CALLS, EXAMPLE};
use crate::report::{Column, Table, View, plural};
use crate::sorting::Sorting;

const HOOK: Column = Column::elastic("hook", "Hook");

/// Returns the sentences that must not be missed: a hook that failed or did not run stops nothing,
/// and would otherwise look harmless.
pub(crate) fn hook_warnings(summary: &Summary) -> Vec<String> {
    let (mut failures, mut skipped) = (0, Vec::new());
    for (topic, count, _) in &summary.topics {
        match topic {
            ChangeTopic::Answered { result: HookResult::Failed(_), .. } => failures += count.calls,
            ChangeTopic::Answered { result: HookResult::NotRun(why), hook } => {
                skipped.push((why, hook));
            }
            _ => {}
        }
    }
    skipped.sort();
    skipped.dedup();
    let mut notes = Vec::new();
    if failures > 0 {
        notes.push(format!("A hook failed {}.", plural(failures, "time")));
    }
    notes.extend(
        skipped.chunk_by(|one, other| one.0 == other.0).map(|hooks| {
            format!("Not run: {}, since {}.", plural(hooks.len(), "hook"), hooks[0].0)
        }),
    );
    let idle = summary.added_hooks.iter().filter(|hook| !summary.hook_times.contains_key(*hook));
    notes.extend(idle.map(|hook| format!("No call reaches the hook {hook}.")));
    notes
}

pub(super) fn answers(view: &View, summary: &Summary, listing: &Listing) -> Option<Table> {
    let mut rows = Vec::from_iter(summary.topics.iter().filter_map(|(topic, count, example)| {
        let ChangeTopic::Answered { result, hook } = topic else { return None };
        Some((*result, hook, count.calls, example))
    }));
    rows.order_by_key(|&(result, ..)| result);
    let is_one_hook = rows.iter().all(|(_, hook, ..)| *hook == rows[0].1);
    let title = match rows.first()? {
        (_, hook, ..) if is_one_hook => format!("Answers of {hook}"),
        _ => "Answers of the hooks".to_owned(),
    };
    let table = Table::top(view.top, "hook_answers", &title, &rows)
        .column(CALLS, |&(_, _, calls, _)| calls)
        .column(Column::fixed("answer", "Answer"), |(result, ..)| result.to_string())
        .column(HOOK.shown_if(!is_one_hook), |&(_, hook, ..)| hook)
        .column(EXAMPLE.for_people(), |(.., example)| example_cell(example))
        .data(EXAMPLE.key, |(.., example)| whole_example(example))
        .column(Column::elastic("message", "Message"), |(.., example)| example.said.as_ref())
        .linked(|&(result, hook, ..)| {
            listing.of_topic(&ChangeTopic::Answered { result, hook: hook.clone() })
        })
        .counting(|&(_, _, calls, _)| calls);
    Some(table.finish())
}

pub(super) fn times(view: &View, summary: &Summary) -> Option<Table> {
    let mut rows = Vec::from_iter(summary.hook_times.iter().map(|(hook, times)| {
        let figures = [times[times.len() / 2], times[times.len() - 1], times.iter().sum()];
        (hook, times.len(), figures)
    }));
    rows.order_by_key(|&(.., [_, _, total])| std::cmp::Reverse(total));
    let mut table = Table::top(view.top, "hook_times", "How long they took", &rows)
        .column(Column::fixed("runs", "Runs"), |&(_, runs, _)| runs);
    let columns = [("median_ms", "Median"), ("longest_ms", "Longest"), ("total_ms", "In all")];
    for (at, (key, title)) in columns.into_iter().enumerate() {
        table = table
            .column(Column::fixed(key, title).for_people(), |(.., times)| short_time(times[at]))
            .data(key, |(.., times)| times[at].as_millis() as u64);
    }
    let table = table.column(HOOK, |&(hook, ..)| hook).finish();
    (!rows.is_empty()).then_some(table)
}

pub(crate) fn short_time(time: Duration) -> String {
    match time.as_millis() {
        milliseconds @ 0..1000 => format!("{milliseconds} ms"),
        _ => format!("{:.1} s", time.as_secs_f64()),
    }
}
