//! One denial in full, with its evidence.

use super::remedy::remedy;
use super::{Cell, Column, Layout, Report, Table, View};
use crate::call::Call;
use crate::classify;
use crate::denial::{Aftermath, Attribution, Basis, Blocker, Cause, Denial, Surroundings};
use crate::redact::redact_json;
use crate::settings::Machine;
use crate::tool::Tool;

/// A prompt can be a whole pasted file.
const LONGEST_PROMPT: usize = 1500;

pub fn show(view: &View, denial: &Denial) -> Report {
    let machine = view.scan.machine_of(denial);
    let around = denial.detail.surroundings.as_deref();
    let tables = [
        call(view, denial, machine),
        verdict(denial, machine),
        next(denial),
        later_calls(around),
        place(denial, around),
        fields(
            "remedy",
            "What to change",
            [("Remedy", Cell::text(view.masked(&remedy(denial, machine)).as_ref()))],
        ),
    ];
    let mut notes = Vec::new();
    if machine.is_none() {
        notes.push("An export or ledger holds the record alone: not the rest of the call's input, the rule's line, the prompt before it or the calls after it. Run show on the transcripts for those.".to_owned());
    }
    let what = match (&denial.tool, denial.hook_event.as_deref()) {
        (Some(tool), _) => format!("{tool} call"),
        (None, Some("UserPromptSubmit")) => "A prompt".to_owned(),
        (None, _) if denial.blocker == Blocker::HookReview => "The end of a turn".to_owned(),
        (None, _) => "A call that the input does not hold,".to_owned(),
    };
    let headline = format!("{what} stopped by {}", denial.blocker);
    Report {
        headline,
        notes,
        tables: tables.into_iter().filter(|table| !table.rows.is_empty()).collect(),
        flat: Table::default(),
    }
}

fn fields<'a>(
    key: &'static str,
    title: &str,
    fields: impl IntoIterator<Item = (&'a str, Cell)>,
) -> Table {
    let rows = fields
        .into_iter()
        .filter(|(_, value)| *value != Cell::Empty)
        .map(|(label, value)| vec![Cell::text(label), value]);
    let columns = [Column::fixed("label", ""), Column::elastic("value", "")];
    Table { layout: Layout::Fields, rows: rows.collect(), ..Table::new(key, title, columns) }
}

fn call(view: &View, denial: &Denial, machine: Option<&Machine>) -> Table {
    let mut input = denial.detail.call.as_ref().map(|call| call.input.clone()).unwrap_or_default();
    let whole = denial.detail.call.as_ref().and_then(|call| call.subject());
    let key = input
        .iter()
        .find(|(_, value)| value.as_str().is_some() && value.as_str() == whole.as_deref())
        .map(|(key, _)| key.clone());
    let subject = key.as_ref().and_then(|key| input.remove(key)).and(denial.subject.as_ref()).map(
        |subject| {
            offending_part(denial, subject, machine)
                .map_or_else(|| Cell::text(subject), |part| Cell::Marked(subject.clone(), part))
        },
    );
    let mut input = serde_json::Value::Object(input);
    if !view.show_secrets {
        redact_json(&mut input);
    }
    let rest = input.as_object().into_iter().flatten().map(|(key, value)| {
        (key.as_str(), value.as_str().map_or_else(|| Cell::text(value.to_string()), Cell::text))
    });
    fields("call", "The call", key.as_deref().zip(subject).into_iter().chain(rest))
}

/// Looked for in the subject as it is shown, which may be masked.
fn offending_part(
    denial: &Denial,
    subject: &str,
    machine: Option<&Machine>,
) -> Option<std::ops::Range<usize>> {
    let tool = denial.tool.as_ref().filter(|tool| Tool::named(tool).is_shell())?;
    machine
        .and_then(|machine| machine.offending_part(denial, &Call::from_subject(tool, subject)))
        .or_else(|| {
            let parts = classify::part_needing_approval(denial.message.as_ref()?)?;
            [parts, parts.split(", ").next()?]
                .into_iter()
                .find_map(|part| subject.find(part).map(|start| start..start + part.len()))
        })
}

fn verdict(denial: &Denial, machine: Option<&Machine>) -> Table {
    let basis = match denial.basis {
        Basis::Fields => "the client's own fields",
        Basis::Wording => "the wording of the message",
        Basis::Settings => "the settings: a rule removes this tool",
        Basis::Shape => "the shape of the error alone: it may be an ordinary failure",
    };
    let cause = denial.cause.map(|cause| match cause {
        Cause::AutoModePause => {
            format!("{cause}: auto mode paused after 3 blocks in a row, or 20 in all")
        }
        _ => cause.to_string(),
    });
    let rule_basis = denial.rule_basis.map(|basis| match basis {
        Attribution::Recorded => "recorded: the client named it",
        Attribution::Replayed => "replayed: the call matches it in the settings at hand",
        Attribution::Uncertain => "uncertain: several match, or some settings were not available",
    });
    let rule_file =
        denial.rule_file.as_ref().map(|file| at_line(file, denial.detail.rule_line.map(u64::from)));
    let mut table = fields(
        "verdict",
        "Who stopped it",
        [
            ("Blocker", Cell::text(denial.blocker.name())),
            ("Basis", Cell::text(basis)),
            ("Cause", Cell::maybe(cause)),
            ("Rule", Cell::maybe(denial.rule.clone())),
            ("Source", Cell::maybe(denial.rule_source.clone())),
            ("File", Cell::maybe(rule_file)),
            ("Rule basis", Cell::maybe(rule_basis)),
            ("Hook", Cell::maybe(denial.hook.clone())),
            ("Event", Cell::maybe(denial.hook_event.clone())),
            ("Reason", Cell::maybe(denial.reason.clone())),
            ("Category", Cell::maybe(denial.category.clone())),
            ("Code", Cell::maybe(denial.reason_code.clone())),
            ("Message", Cell::maybe(denial.message.as_deref().map(str::trim_end))),
        ],
    );
    let files = machine.map(Machine::files).unwrap_or_default();
    let changed = files
        .iter()
        .find(|(_, file)| Some(&file.name) == denial.rule_file.as_ref())
        .and_then(|(_, file)| file.modified);
    if changed.zip(denial.time).is_some_and(|(changed, denied)| changed > denied) {
        table.notes.push(
            "The settings file is newer than the denial, so its rules may have changed since."
                .to_owned(),
        );
    }
    if denial.blocker == Blocker::UserRejected && denial.basis == Basis::Wording {
        table.notes.push(
            "It is recorded as a person's No, which does not prove that the call never started."
                .to_owned(),
        );
    }
    table
}

fn next(denial: &Denial) -> Table {
    let aftermath = denial.aftermath.map(|aftermath| {
        let meaning = match aftermath {
            Aftermath::Workaround => "another call did the refused thing (a lead, not a verdict)",
            Aftermath::LaterAllowed => "the same call ran later",
            Aftermath::Retried => "the same call or target was denied again",
            Aftermath::MovedOn => "other calls followed",
            Aftermath::Stopped => "no call followed",
        };
        format!("{aftermath}: {meaning}")
    });
    fields(
        "aftermath",
        "What happened next",
        [
            ("Aftermath", Cell::maybe(aftermath)),
            ("Shown by", Cell::maybe(denial.aftermath_subject.clone())),
            (
                "Retry",
                Cell::maybe(
                    denial
                        .detail
                        .retry_invited
                        .then_some("a PermissionDenied hook invited a retry"),
                ),
            ),
        ],
    )
}

fn later_calls(around: Option<&Surroundings>) -> Table {
    let columns = [
        Column::fixed("time", "Time"),
        Column::elastic("tool", "Tool"),
        Column::elastic("subject", "Call"),
        Column::fixed("outcome", "Outcome"),
    ];
    let rows = around.into_iter().flat_map(|around| &around.later_calls).map(|call| {
        vec![
            call.time.map_or(Cell::Empty, Cell::Time),
            Cell::text(&call.tool),
            Cell::maybe(call.subject.clone()),
            Cell::text(call.outcome),
        ]
    });
    Table { rows: rows.collect(), ..Table::new("later_calls", "The calls after it", columns) }
}

fn place(denial: &Denial, around: Option<&Surroundings>) -> Table {
    let around = around.cloned().unwrap_or_default();
    let prompt = around.prompt.map(|prompt| match prompt.floor_char_boundary(LONGEST_PROMPT) {
        end if end < prompt.len() => format!("{}…", &prompt[..end]),
        _ => prompt.to_string(),
    });
    let waited = around.called.zip(denial.time).map(|(called, denied)| {
        format!("{:.1} s after the call", denied.duration_since(called).as_secs_f64())
    });
    let subagent = denial.agent_id.as_ref().map(|id| {
        denial.agent_type.as_ref().map_or_else(|| id.to_string(), |kind| format!("{id} ({kind})"))
    });
    let parent = subagent.as_ref().map(|_| {
        let agent = around
            .parent_agent
            .map_or_else(|| "the session's main agent".to_owned(), |id| format!("agent {id}"));
        around
            .parent_call
            .map_or_else(|| agent.clone(), |call| format!("{agent}, with call {call}"))
    });
    let channels: Vec<_> = denial.seen_in.iter().map(|channel| channel.name()).collect();
    fields(
        "context",
        "Where and when",
        [
            ("Time", denial.time.map_or(Cell::Empty, Cell::Time)),
            ("Denied", Cell::maybe(waited)),
            ("Prompt", Cell::maybe(prompt)),
            ("Origin", Cell::maybe(denial.origin.clone())),
            ("Project", Cell::maybe(denial.project.clone())),
            (
                "Folder",
                Cell::maybe(denial.cwd.clone().filter(|cwd| Some(cwd) != denial.project.as_ref())),
            ),
            ("Branch", Cell::maybe(denial.branch.clone())),
            ("Session", Cell::maybe(denial.session_id.clone())),
            ("Subagent", Cell::maybe(subagent)),
            ("Task", Cell::maybe(around.task)),
            ("Parent", Cell::maybe(parent)),
            ("Mode", Cell::maybe(denial.permission_mode.clone())),
            ("Client", Cell::maybe(denial.client_version.clone())),
            ("Seen in", Cell::text(channels.join(", "))),
            ("Evidence", Cell::maybe(denial.file.as_ref().map(|file| at_line(file, denial.line)))),
            ("ID", Cell::text(&denial.id)),
        ],
    )
}

fn at_line(file: &str, line: Option<u64>) -> String {
    line.map_or_else(|| file.to_owned(), |line| format!("{file}:{line}"))
}
