//! Writes findings, and leaves out what must stay on the machine.

use std::collections::BTreeMap;
use std::io::{self, Write};

use arcstr::ArcStr;
use jiff::Timestamp;
use serde::Serialize;

use super::{Calls, Extras, FORMAT, FindingsLine, Header, KEY_DIGITS, ToolCalls, Totals};
use crate::classify::quotes_a_person;
use crate::denial::{Blocker, Denial, Workaround};
use crate::effect::command_name;
use crate::flagged::{FlaggedCall, FlaggedRow};
use crate::input::Narrowing;
use crate::redact::{Masked, redact};
use crate::sorting::Sorting;
use crate::source::{CountedCall, Posture};
use crate::tool::{Tool, ToolKind};

/// This keeps a line short, so that damage to one loses little.
const CALLS_ON_A_LINE: usize = 2048;

#[derive(Serialize)]
#[serde(tag = "whodenied", rename = "flagged")]
struct FlaggedLine<'a> {
    #[serde(flatten)]
    row: FlaggedRow<'a>,
}

pub(crate) struct Section {
    pub origin: ArcStr,
    pub time: Timestamp,
    pub since: Option<Timestamp>,
    pub narrowing: Narrowing,
    /// Free text is left out, but for the command's name.
    pub is_minimal: bool,
    pub posture: Posture,
    pub problems: Vec<String>,
    pub notes: Vec<String>,
    pub calls: Vec<CountedCall>,
    pub denials: Masked<Vec<Denial>>,
    pub flagged: Masked<Vec<FlaggedCall>>,
    pub watched: Vec<String>,
    pub calls_without_settings: usize,
}

#[derive(Serialize)]
struct FindingRow {
    #[serde(flatten)]
    denial: Denial,
    #[serde(flatten)]
    extras: Extras,
}

pub(crate) fn write(section: &Section, out: &mut dyn Write) -> io::Result<()> {
    write_line(out, &FindingsLine::Header(header(section)))?;
    let mut calls: Vec<&CountedCall> = section.calls.iter().collect();
    calls.order_by(|one, other| (&one.setting, one.time).cmp(&(&other.setting, other.time)));
    for alike in calls.chunk_by(|one, other| one.setting == other.setting) {
        for calls in alike.chunks(CALLS_ON_A_LINE) {
            write_line(out, &FindingsLine::Calls(encode(calls)))?;
        }
    }
    for denial in section.denials.iter() {
        let mut denial = Denial { origin: Some(section.origin.clone()), ..denial.clone() };
        drop_typed_text(&mut denial);
        write_line(out, &if section.is_minimal { minimal_row(denial) } else { row(denial) })?;
    }
    for call in section.flagged.iter() {
        let mut call = FlaggedCall { origin: Some(section.origin.clone()), ..call.clone() };
        cut_flagged(&mut call, section.is_minimal);
        write_line(out, &FlaggedLine { row: call.row() })?;
    }
    let (denials, flagged) = (section.denials.len(), section.flagged.len());
    write_line(out, &FindingsLine::End(Totals { denials, calls: calls.len(), flagged }))
}

fn write_line(out: &mut dyn Write, line: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, line)?;
    out.write_all(b"\n")
}

fn header(section: &Section) -> Header {
    Header {
        format: FORMAT,
        origin: section.origin.clone(),
        time: section.time,
        since: section.since,
        narrowing: section.narrowing.clone(),
        minimal: section.is_minimal,
        last_activity: section.posture.last_activity,
        client_versions: section
            .posture
            .client_versions
            .iter()
            .map(|text| redact(text).as_ref().into())
            .collect(),
        managed_policy: section.posture.policy.text().map(Into::into),
        guards: section.posture.guards.statements(),
        problems: section.problems.clone(),
        watched: section.watched.iter().map(|rule| redact(rule).into()).collect(),
        calls_without_settings: section.calls_without_settings,
        notes: section.notes.iter().map(|note| redact(note).into()).collect(),
    }
}

/// The calls share their setting, and there is at least one.
fn encode(calls: &[&CountedCall]) -> Calls {
    let mut tools: BTreeMap<&ArcStr, (ToolCalls, i64)> = BTreeMap::new();
    for call in calls {
        let (encoded, previous) = tools.entry(&call.tool).or_default();
        encoded.keys.push_str(&format!("{:0KEY_DIGITS$x}", call.key));
        let time = call.time.map(|time| time.as_millisecond());
        encoded.times.push(time.map(|time| time - std::mem::replace(previous, time)));
    }
    Calls {
        setting: calls[0].setting.masked(),
        tools: tools.into_iter().map(|(tool, (encoded, _))| (tool.clone(), encoded)).collect(),
    }
}

/// Takes out all that a person may have typed: the words of a No, the answers to questions, a plan
/// that they can edit, and a prompt that a hook may repeat. An unknown blocker may be a person too.
fn drop_typed_text(denial: &mut Denial) {
    let message = denial.message.as_deref().unwrap_or_default();
    let may_be_typed = match denial.blocker {
        // The client sets a person's words off from its own sentences by a colon or a new line.
        Blocker::UserRejected | Blocker::DialogDeclined => {
            denial.reason.is_some() || message.contains([':', '\n'])
        }
        Blocker::Unknown => true,
        _ => {
            let event = denial.hook_event.as_deref().unwrap_or_default();
            event.starts_with("UserPrompt") || quotes_a_person(message)
        }
    };
    if may_be_typed {
        (denial.reason, denial.message) = (None, None);
    }
    if denial.tool.as_ref().is_some_and(|tool| Tool::named(tool).kind == ToolKind::Dialog) {
        (denial.subject, denial.detail.call) = (None, None);
    }
    // The later call's tool is not kept, but the subject of a dialog is its whole input.
    denial.aftermath_subject.take_if(|subject| {
        subject.starts_with('{')
            && ["\"answers\":", "\"plan\":"].iter().any(|key| subject.contains(key))
    });
}

/// The input of a dialog holds a person's answers or their plan, and a hook's error may quote it.
fn cut_flagged(call: &mut FlaggedCall, is_minimal: bool) {
    if is_minimal || Tool::named(&call.tool).kind == ToolKind::Dialog {
        let name = call.subject.as_ref().and_then(|subject| command_name(&call.tool, subject));
        call.subject = name.map(ArcStr::from);
        call.grounds.drop_errors();
    }
    if is_minimal {
        (call.branch, call.minimal) = (None, true);
    }
}

fn row(denial: Denial) -> FindingRow {
    let extras = Extras {
        rule_line: denial.detail.rule_line,
        candidates: denial.detail.candidates.clone(),
        workaround: Workaround::of(&denial),
    };
    FindingRow { denial, extras }
}

fn minimal_row(denial: Denial) -> FindingRow {
    let subject = denial.command_name().map(ArcStr::from);
    let extras = Extras { rule_line: denial.detail.rule_line, ..Extras::default() };
    let (reason, message, refused_part, aftermath_subject, cwd, branch) = Default::default();
    let denial =
        Denial { subject, reason, message, refused_part, aftermath_subject, cwd, branch, ..denial };
    FindingRow { denial, extras }
}
