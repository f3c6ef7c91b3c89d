//! A denial or a call under plain labels, for a reader who has not seen the manual.

use arcstr::ArcStr;
use serde_json::Value;

use super::aftermath::{aftermath_in_words, first_sentence, route_in_words};
use super::reason::{blocker_in_words, cause_in_words};
use super::{Cell, Column};
use crate::denial::{Aftermath, Channel, Denial, FIELDS, Field};
use crate::sorting::Sorting;
use crate::tool::Tool;

/// A prompt can hold a whole pasted file.
const MAX_WORDS_BYTES: usize = 2000;
const NO_WORDS: &str = "Not in this input. Ledgers, findings and exports keep no prompts; run \
                        `whodenied show` on the transcripts.";

/// The fields of a denial that its story tells.
#[rustfmt::skip]
const TOLD_FIELDS: &[&str] = &[
    "tool", "subject", "refused_part", "blocker", "cause", "rule", "hook", "reason", "message",
    "aftermath", "aftermath_subject", "aftermath_how",
];
/// The columns of a call that only say where and when it was. The others are its story.
#[rustfmt::skip]
const DETAIL_COLUMNS: &[&str] = &[
    "time", "origin", "project", "branch", "session_id", "agent_id", "permission_mode", "took_ms",
    "severity", "id", "file", "line",
];

type Fields = Vec<(&'static str, Cell)>;

pub(crate) struct Record {
    /// What happened, in the order that it did.
    pub story: Fields,
    pub details: Fields,
}

impl Record {
    pub(crate) fn of_denial(denial: &Denial) -> Record {
        let fields = FIELDS.into_iter().zip(denial.fields());
        let untold = fields.filter(|(key, _)| !TOLD_FIELDS.contains(key));
        let details = untold.map(|(key, field)| (label(key).unwrap_or(key), cell(field)));
        Record { story: story(denial), details: details.collect() }
    }

    pub(crate) fn of_call(columns: &[Column], cells: &[Cell]) -> Record {
        let mut record = Record { story: Vec::new(), details: Vec::new() };
        let mut tool = "";
        for (column, cell) in columns.iter().zip(cells) {
            let label = label(column.key).unwrap_or(column.heading);
            let is_detail = DETAIL_COLUMNS.contains(&column.key);
            let fields = if is_detail { &mut record.details } else { &mut record.story };
            match (column.key, cell) {
                ("subject", Cell::Text(subject)) => fields.extend(call(label, tool, subject)),
                (_, Cell::Id(id, _)) => fields.push((label, id.into())),
                _ => fields.push((label, cell.clone())),
            }
            if let ("tool", Cell::Text(name)) = (column.key, cell) {
                tool = name;
            }
        }
        record
    }
}

fn story(denial: &Denial) -> Fields {
    let around = denial.detail.surroundings.as_deref();
    let is_workaround = denial.aftermath == Some(Aftermath::Workaround);
    let prompt = match around.and_then(|around| around.prompt.as_deref()) {
        Some(prompt) => brief(prompt),
        None => (is_workaround && denial.detail.machine.is_none()).then_some(NO_WORDS).into(),
    };
    // Only the main agent gets its prompts from a person.
    let asker = if denial.agent_id.is_some() { "Subagent's task" } else { "Person's prompt" };
    let mut story = vec![(asker, prompt), ("Tool", denial.tool.as_ref().into())];
    let tool = denial.tool.as_deref().unwrap_or_default();
    story.extend(denial.subject.iter().flat_map(|subject| call("Call", tool, subject)));

    let blocker = format!("{}: {}", denial.blocker, blocker_in_words(denial.blocker));
    let cause = denial.cause.map(|cause| format!("{cause}: {}", cause_in_words(cause)));
    let said = around.and_then(|around| around.next_words.as_deref()).map(first_sentence);
    let spoke_late = around.is_some_and(|around| around.spoke_late);
    let speaker = if spoke_late { "Agent said later" } else { "Agent said next" };
    story.extend([
        ("Refused part", denial.refused_part.as_ref().into()),
        ("Stopped by", blocker.into()),
        ("Cause", cause.into()),
        ("Rule", denial.rule.as_ref().into()),
        ("Hook", denial.hook.as_ref().into()),
        ("Reason given", denial.reason.as_ref().into()),
        ("Agent was told", denial.message.as_ref().into()),
        (speaker, said.map(brief).into()),
        ("What followed", aftermath_in_words(denial).into()),
        ("Route", denial.aftermath_how.map(route_in_words).into()),
    ]);

    let later_tool = denial.detail.shown_call().map(|later| later.tool.as_str());
    let (tool_label, call_label) = if is_workaround {
        ("Tool that ran", "Call that ran")
    } else {
        ("Later tool", "Later call")
    };
    story.push((tool_label, later_tool.into()));
    let later = denial.aftermath_subject.iter();
    story.extend(later.flat_map(|subject| call(call_label, later_tool.unwrap_or(tool), subject)));
    story
}

/// The text is masked already, so it can be cut.
fn brief(words: &str) -> Cell {
    match words.floor_char_boundary(MAX_WORDS_BYTES) {
        end if end < words.len() => format!("{}…", &words[..end]).into(),
        _ => words.into(),
    }
}

/// Where the subject is the whole input, its JSON becomes text. A plan gets a field of its own.
fn call(label: &'static str, tool: &str, subject: &ArcStr) -> Fields {
    let is_input = subject.starts_with("{\"") && !Tool::named(tool).is_shell();
    let Some(Ok(Value::Object(mut input))) = is_input.then(|| serde_json::from_str(subject)) else {
        return vec![(label, subject.into())];
    };
    let plan = input.remove("plan").map(|plan| ("Plan", as_text(&plan).into()));
    let rest = (!input.is_empty()).then(|| (label, as_text(&input.into()).into()));
    plan.into_iter().chain(rest).collect()
}

/// Returns an outline with a line for each member or item, and with no quotes or escapes.
fn as_text(value: &Value) -> String {
    let lines: Vec<_> = match value {
        Value::String(text) => return text.trim_end().to_owned(),
        Value::Array(items) if !items.is_empty() => {
            items.iter().map(|item| format!("- {}", as_text(item)).replace('\n', "\n  ")).collect()
        }
        Value::Object(members) if !members.is_empty() => {
            // What names a thing is shorter than what describes it.
            let mut lines = Vec::from_iter(members.iter().map(member));
            lines.order_by_key(String::len);
            lines
        }
        _ => return value.to_string(),
    };
    lines.join("\n")
}

fn member((name, value): (&String, &Value)) -> String {
    let text = as_text(value);
    let is_block = text.contains('\n') || value.is_array() || value.is_object();
    format!("{name}:{}{text}", if is_block { '\n' } else { ' ' }).replace('\n', "\n  ")
}

fn cell(field: Field) -> Cell {
    match field {
        Field::Null => Cell::Empty,
        Field::Text(text) => text.into(),
        Field::Time(time) => Cell::Time(time),
        Field::Number(number) => number.to_string().into(),
        Field::Channels(channels) => {
            Vec::from_iter(channels.iter().map(Channel::name)).join(", ").into()
        }
    }
}

fn label(key: &str) -> Option<&'static str> {
    Some(match key {
        "time" => "Time",
        "tool" => "Tool",
        "subject" => "Call",
        "severity" => "Severity",
        "outcome" => "At the time",
        "decided_by" => "Decided by",
        "flags" => "Flags",
        "guard" => "Hook, rule or file",
        "took_ms" => "Milliseconds taken",
        "rule_source" => "Rule's source",
        "rule_file" => "Rule's file",
        "rule_basis" => "Rule is",
        "hook_event" => "Hook's event",
        "hook_basis" => "Hook is",
        "origin" => "Origin",
        "project" => "Project",
        "repository" => "Repository",
        "cwd" => "Folder",
        "branch" => "Branch",
        "session_id" => "Session",
        "agent_id" => "Subagent",
        "agent_type" => "Subagent's type",
        "permission_mode" => "Mode",
        "client_version" => "Client",
        "category" => "Category",
        "reason_code" => "Client's code",
        "basis" => "Blocker known from",
        "seen_in" => "Seen in",
        "id" => "ID",
        "file" => "File",
        "line" => "Line",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_field_of_a_denial_is_told_or_has_a_label() {
        for key in FIELDS {
            assert!(TOLD_FIELDS.contains(&key) || label(key).is_some(), "{key}");
        }
    }

    #[test]
    fn an_input_becomes_an_outline() {
        let input = r#"{"questions":[{"options":["a","b"],"question":"\"A\"?"}]}"#;
        let outline = "questions:\n  - question: \"A\"?\n    options:\n      - a\n      - b";
        assert_eq!(call("Call", "AskUserQuestion", &input.into()), [("Call", outline.into())]);
        assert_eq!(call("Call", "Bash", &input.into()), [("Call", input.into())]);
    }
}
