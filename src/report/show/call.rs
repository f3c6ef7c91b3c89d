//! One call that is no denial: what became of it, who let it run, and why it is flagged.

use super::hole::verdict_today;
use super::{Length, at_line, fields, input_fields};
use crate::analysis::calls::{CallRecord, OpenedCall};
use crate::flagged::{Decider, Ground, OutcomeKind};
use crate::report::hook_failure::describe_failure;
use crate::report::overview::About;
use crate::report::{Cell, Report, Table, View};

/// If it `has_hole`, the table on that hole says what today's settings make of the call.
pub(crate) fn show_call(
    view: &View,
    call: &CallRecord,
    subject: Option<&str>,
    full: bool,
    has_hole: bool,
) -> Report {
    let length = if full { Length::Whole } else { Length::Short };
    let what = match call.outcome {
        OutcomeKind::Ran => "that ran",
        OutcomeKind::Failed => "that ran, and ended with an error",
        OutcomeKind::Denied => "that was denied",
        OutcomeKind::Dropped => "that was cancelled, interrupted or malformed",
        OutcomeKind::NoResult => "without a recorded result",
    };
    let input = match &call.opened {
        Some(opened) => fields_of_input(view, opened, length),
        None => fields("call", "", [("subject", length.maybe(subject))]),
    };
    let tables = [input, answer(call, has_hole), place(call)];
    let headline = format!("{} call {what}", call.tool);
    Report { about: About::Calls, ..Report::new(headline, Vec::new(), tables) }
}

fn fields_of_input(view: &View, opened: &OpenedCall, length: Length) -> Table {
    let input = input_fields(view, opened.finished.call.call(), length);
    fields("call", "", input.iter().map(|(name, value)| (name.as_str(), value.clone())))
}

fn answer(call: &CallRecord, has_hole: bool) -> Table {
    let label = if call.outcome == OutcomeKind::Denied { "Stopped by" } else { "Approved by" };
    let who = call.decided_by.map(|decider| match decider {
        Decider::Rule => "a rule",
        Decider::Mode => "the permission mode",
        Decider::Hook => "a hook",
        Decider::Person => "a person, or a host on their behalf",
        Decider::Classifier => "auto mode's classifier",
        Decider::Client => "the client: each part was allowed by a rule, or needed no approval",
    });
    let is_decided = call.outcome <= OutcomeKind::Denied;
    let mut rows = Vec::new();
    match who {
        _ if !is_decided => {}
        Some(who) => rows.push((label, Cell::text(who))),
        None if !call.outcome.ran() => rows.push((label, "unknown".into())),
        None => {
            rows.push(("Approval", "The client did not record who approved it.".into()));
            if let Some(opened) = call.opened.as_ref().filter(|_| !has_hole) {
                rows.extend(verdict_today(opened, !call.place.lacks_settings));
            }
        }
    }
    rows.extend(call.grounds.iter().map(|ground| (ground.flag().into(), reason(ground).into())));
    rows.extend(call.grounds.severity().map(|severity| ("Severity", severity.name().into())));
    let mut table = fields("answer", "Who let it run", rows);
    if call.outcome.ran() && call.place.hides_hook_failures {
        table.notes.push("This file would not show it if a hook had failed.".to_owned());
    }
    table
}

/// Says what a flag rests on.
fn reason(ground: &Ground) -> String {
    match ground {
        Ground::Unguarded { hook, failure, error } => {
            describe_failure(hook.as_deref(), *failure, error.as_deref())
        }
        Ground::Workaround { denial, .. } => format!("it got round the denial {denial}"),
        Ground::Slipped { rule, file, line, route } => {
            format!("it did what {rule} names ({route}), in {}", at_line(file, line.map(u64::from)))
        }
        Ground::GuardEdit { path } => format!("it changed {path}"),
        Ground::Unsandboxed => "it asked to run outside the sandbox".to_owned(),
        Ground::Watched { rule } => format!("it did what the watched rule {rule} names"),
    }
}

fn place(record: &CallRecord) -> Table {
    let place = &record.place;
    let took = record.took_ms.map(|took| format!("{:.1} s, with any wait", took as f64 / 1000.0));
    let folder = record.opened.as_ref().and_then(|opened| opened.finished.call.cwd.clone());
    let folder = folder.filter(|folder| Some(folder) != place.project.as_ref());
    let rows = [
        ("Time", record.time.map(Cell::Time).into()),
        ("Took", took.into()),
        ("Origin", place.origin.clone().into()),
        ("Project", place.project.clone().into()),
        ("Folder", folder.into()),
        ("Branch", place.branch.clone().into()),
        ("Session", place.session_id.clone().into()),
        ("Subagent", place.agent_id.clone().into()),
        ("Mode", place.mode.clone().into()),
        ("Client", place.client_version.clone().into()),
        ("Evidence", at_line(&place.file, record.line).into()),
        ("ID", Cell::text(&record.id)),
    ];
    let mut table = fields("context", "Where and when", rows);
    if place.is_stored {
        table.notes.push(
            "Findings and ledgers keep a flagged call's subject, but not the rest of its input. \
             Run show on the transcripts for that."
                .to_owned(),
        );
    }
    table
}
