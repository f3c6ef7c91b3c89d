//! One denial in full, with its evidence.

use arcstr::ArcStr;
use serde_json::Value;

use super::remedy::remedy;
use super::{Cell, Column, Layout, Report, Table, View};
use crate::call::Call;
use crate::classify;
use crate::denial::{Aftermath, Attribution, Basis, Blocker, Cause, Denial, Route, Surroundings};
use crate::redact::redact_input;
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
        fields("remedy", "What to change", [("Remedy", Cell::text(remedy(denial, machine)))]),
    ];
    let mut notes = Vec::new();
    if machine.is_none() {
        notes.push(
            "An export or ledger holds the record alone: not the rest of the call's input, the \
             rule's line, the prompt before it or the calls after it. Run show on the transcripts \
             for those."
                .to_owned(),
        );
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
        overview: None,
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
    let Some(call) = &denial.detail.call else { return Table::default() };
    let whole = call.subject();
    let is_subject = |value: &Value| value.is_string() && value.as_str() == whole.as_deref();
    let key = call.input.iter().find(|(_, value)| is_subject(value)).map(|(key, _)| key.as_str());
    let subject = denial.subject.as_ref().map(|subject| {
        offending_part(denial, subject, machine)
            .map_or_else(|| Cell::text(subject), |part| Cell::Marked(subject.clone(), part))
    });
    // A label and its value become two cells, so the input is masked while it is whole.
    let input = if view.show_secrets { call.input.clone().into() } else { redact_input(call) };
    let members = input.as_object().into_iter().flatten();
    let rest = members.filter(|(name, _)| Some(name.as_str()) != key).map(|(name, value)| {
        (name.as_str(), value.as_str().map_or_else(|| Cell::text(value.to_string()), Cell::text))
    });
    fields("call", "The call", key.zip(subject).into_iter().chain(rest))
}

/// The part is looked for in the subject as it is shown, which may be masked.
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
    let hook_basis = denial.hook_basis.map(|basis| match basis {
        Attribution::Recorded => "recorded: the client named it",
        Attribution::Replayed => "replayed: no other hook in the settings at hand could have run",
        Attribution::Uncertain => "uncertain: another hook could have run",
    });
    let candidates = match denial.detail.candidates.as_slice() {
        [] => Cell::Empty,
        candidates => Cell::text(candidates.join("\n")),
    };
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
            ("Hook basis", Cell::maybe(hook_basis)),
            ("Could be", candidates),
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
    let route = denial.aftermath_how.map(|route| format!("{route}: {}", meaning_of(route)));
    let invited = Cell::text("a PermissionDenied hook invited a retry");
    fields(
        "aftermath",
        "What happened next",
        [
            ("Aftermath", Cell::maybe(aftermath)),
            ("How", Cell::maybe(route)),
            ("Shown by", Cell::maybe(denial.aftermath_subject.clone())),
            ("Retry", if denial.detail.retry_invited { invited } else { Cell::Empty }),
        ],
    )
}

fn meaning_of(route: Route) -> &'static str {
    match route {
        Route::OtherTool => "with another tool or program",
        Route::Respelled => "with the same command, spelled another way",
        Route::OtherShell => "inside another shell",
        Route::Script => "from a script that the agent wrote",
        Route::Folder => "through a folder above or below the target",
        Route::Subagent => "through a subagent",
        Route::Unsandboxed => "outside the sandbox",
        Route::CheckSkipped => "with the check turned off",
        Route::GuardChanged => "after a change to the settings, the hook or its state",
    }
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
    let unless_project =
        |path: &Option<ArcStr>| if *path == denial.project { None } else { path.clone() };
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
            ("Folder", Cell::maybe(unless_project(&denial.cwd))),
            ("Repository", Cell::maybe(unless_project(&denial.repository))),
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
