//! One call that is no denial: what became of it, who let it run, and why it is flagged.

use super::hole::verdict_today;
use super::{Length, at_line, fields, input_fields};
use crate::analysis::calls::{CallRecord, Decider, Flag, OpenedCall};
use crate::analysis::simulate::OutcomeKind;
use crate::report::hook_failure::{gist, remedy};
use crate::report::overview::About;
use crate::report::{Cell, Report, Table, View};
use crate::source::FailedHook;

/// If it `has_hole`, the table on that hole says what today's settings make of the call.
pub(crate) fn show_call(
    view: &View,
    call: &CallRecord,
    opened: &OpenedCall,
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
    let input = fields_of_input(view, opened, length);
    let tables = [input, answer(view, call, opened, has_hole), place(call, opened)];
    let headline = format!("{} call {what}", call.tool);
    Report { about: About::Calls, ..Report::new(headline, Vec::new(), tables) }
}

fn fields_of_input(view: &View, opened: &OpenedCall, length: Length) -> Table {
    let input = input_fields(view, opened.finished.call.call(), length);
    fields("call", "", input.iter().map(|(name, value)| (name.as_str(), value.clone())))
}

fn answer(view: &View, call: &CallRecord, opened: &OpenedCall, has_hole: bool) -> Table {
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
            if !has_hole {
                rows.extend(verdict_today(opened, !call.place.lacks_settings));
            }
        }
    }
    for &flag in &call.flags {
        let reasons = reasons(view, flag, call, opened);
        rows.extend(reasons.into_iter().map(|reason| (flag.into(), reason.into())));
    }
    let mut table = fields("answer", "Who let it run", rows);
    if call.outcome.ran() && call.place.hides_hook_failures {
        table.notes.push("This file would not show it if a hook had failed.".to_owned());
    }
    table
}

/// Says what a flag rests on.
fn reasons(view: &View, flag: Flag, call: &CallRecord, opened: &OpenedCall) -> Vec<String> {
    let OpenedCall { finished, evidence, .. } = opened;
    match flag {
        Flag::Unguarded => {
            finished.failed_guards.iter().map(|hook| failure(view, opened, hook)).collect()
        }
        Flag::Workaround => {
            call.got_round.iter().map(|id| format!("it got round the denial {id}")).collect()
        }
        Flag::Slipped => Vec::from_iter(evidence.slips.iter().map(|slipped| {
            let file = at_line(&slipped.layer.file.name, slipped.rule.line.map(u64::from));
            format!("it did what {} names ({}), in {file}", slipped.rule.text, slipped.slip.route)
        })),
        Flag::GuardEdit => {
            evidence.changed_guards.iter().map(|path| format!("it changed {path}")).collect()
        }
        Flag::Unsandboxed => vec!["it asked to run outside the sandbox".to_owned()],
    }
}

pub(super) fn failure(view: &View, opened: &OpenedCall, failed: &FailedHook) -> String {
    let FailedHook { hook, kind, error } = failed;
    let hook = hook.as_ref().map_or("a hook".to_owned(), |recorded| {
        let command =
            opened.machine.command_behind(&opened.context.project, "PreToolUse", recorded);
        format!("the hook {}", command.as_ref().unwrap_or(recorded))
    });
    let error = error.as_ref().map(|error| format!(": {}", gist(&view.masked(error))));
    format!("{hook} failed on it ({kind}){}\n{}", error.unwrap_or_default(), remedy(*kind))
}

fn place(record: &CallRecord, opened: &OpenedCall) -> Table {
    let (place, call) = (&record.place, &opened.finished.call);
    let took = record.took_ms.map(|took| format!("{:.1} s, with any wait", took as f64 / 1000.0));
    let folder = call.cwd.clone().filter(|_| call.cwd != place.project);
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
        ("Client", call.state.client_version.clone().into()),
        ("Evidence", at_line(&place.file, Some(record.line)).into()),
        ("ID", Cell::text(&record.id)),
    ];
    fields("context", "Where and when", rows)
}
