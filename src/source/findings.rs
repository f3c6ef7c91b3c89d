//! Reads and writes findings: an export with a header before it and an end mark after it.
//!
//! Each origin has one *section*. Every line of it that is not a denial starts with `whodenied`:
//!
//! ```text
//! {"whodenied":"findings","format":3,"origin":"dev@pc7",…}
//! {"whodenied":"calls","session_id":"8775…","tools":{"Bash":{"keys":"…","times":[…]}}}
//! {"time":"2026-12-03T09:14:02.120Z","blocker":"deny-rule",…}
//! {"whodenied":"flagged","tool":"Bash",…,"grounds":[{"flag":"unsandboxed"}],…}
//! {"whodenied":"end","denials":1,"calls":12,"flagged":1}
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::guards::{GuardHistory, Statement};
use super::lines::{self, NumberedLine};
use super::{
    CountedCall, CountedSession, FileKind, MOST_DENIALS, ManagedPolicy, Posture, Reading,
    UploadSpan, salvage,
};
use crate::classify::quotes_a_person;
use crate::denial::{Blocker, Denial, Workaround};
use crate::effect::command_name;
use crate::flagged::{FlaggedCall, FlaggedRow};
use crate::input::Narrowing;
use crate::redact::{Masked, redact};
use crate::settings::SkippedFile;
use crate::tool::{Tool, ToolKind};

const FORMAT: u32 = 3;
/// Format 2 has no flagged calls, and format 1 was a plain export.
const OLDEST_FORMAT: u32 = 2;
const KEY_DIGITS: usize = 16;
/// This keeps a line short, so that damage to one loses little.
const CALLS_ON_A_LINE: usize = 2048;
/// A small archive can unpack to more calls than memory holds.
const MAX_CALLS: usize = 20_000_000;
const TOO_MANY: &str = "refused: findings are read up to 20,000,000 calls";
const TOO_MANY_FLAGGED: &str = "refused: findings are read up to 2,000,000 flagged calls";
const CUT: &str = "the findings are cut: their end mark is missing";
const HEADLESS: &str = "the findings are damaged: their header is missing";

#[derive(Serialize, Deserialize)]
#[serde(tag = "whodenied", rename_all = "lowercase")]
enum FindingsLine {
    #[serde(rename = "findings")]
    Header(Header),
    Calls(Calls),
    /// It is written as a `FlaggedLine`.
    #[serde(skip_serializing)]
    Flagged(Box<FlaggedCall>),
    End(Totals),
}

#[derive(Serialize)]
#[serde(tag = "whodenied", rename = "flagged")]
struct FlaggedLine<'a> {
    #[serde(flatten)]
    row: FlaggedRow<'a>,
}

/// What a section holds.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Totals {
    denials: usize,
    calls: usize,
    #[serde(default)]
    flagged: usize,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    origin: ArcStr,
    time: Timestamp,
    since: Option<Timestamp>,
    #[serde(flatten)]
    narrowing: Narrowing,
    minimal: bool,
    last_activity: Option<Timestamp>,
    client_versions: BTreeSet<ArcStr>,
    /// A digest, `none`, or null if it is not known.
    managed_policy: Option<ArcStr>,
    /// What could not be read on the machine, and why.
    problems: Vec<String>,
    /// A sentence for each settings file that the client skips there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    /// Those of each config folder. Format 2 states none.
    #[serde(default)]
    guards: Vec<Statement>,
    /// The rules of `collect --watch`.
    #[serde(default)]
    watched: Vec<String>,
    /// So many calls may have slipped unseen.
    #[serde(default)]
    calls_without_settings: usize,
}

/// Calls of one session in one state.
#[derive(Serialize, Deserialize)]
struct Calls {
    #[serde(flatten)]
    setting: CountedSession,
    tools: BTreeMap<ArcStr, ToolCalls>,
}

#[derive(Default, Serialize, Deserialize)]
struct ToolCalls {
    /// Each call's key, in `KEY_DIGITS` hexadecimal digits.
    keys: String,
    /// Each call's milliseconds since the time before it, and the first one's since 1970.
    times: Vec<Option<i64>>,
}

/// What `show` needs of a denial besides its record.
#[derive(Default, Serialize, Deserialize)]
struct Extras {
    #[serde(skip_serializing_if = "Option::is_none")]
    rule_line: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    candidates: Vec<ArcStr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    workaround: Option<Workaround>,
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
    calls.sort_by(|one, other| (&one.setting, one.time).cmp(&(&other.setting, other.time)));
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

/// Reads an export's lines, and checks that each section of findings among them is whole.
#[derive(Default)]
struct Sections {
    state: Stage,
    /// The origins with a section that was not searched for flags.
    unsearched: BTreeSet<ArcStr>,
}

#[derive(Default)]
enum Stage {
    /// Denials here are those of a plain export.
    #[default]
    Outside,
    Inside {
        origin: ArcStr,
        met: Totals,
    },
    /// The section's header cannot be used, and that has been said.
    Refused,
}

/// The keys that every format's header has.
#[derive(Deserialize)]
struct AnyHeader {
    #[serde(rename = "whodenied")]
    _kind: String,
    format: u32,
}

impl Sections {
    fn take_denial(&mut self, reading: &mut Reading, mut denial: Denial, json: &[u8]) {
        if let Stage::Inside { met, .. } = &mut self.state {
            met.denials += 1;
            serde_json::from_slice::<Extras>(json).unwrap_or_default().restore(&mut denial);
        }
        reading.add(denial);
    }

    /// Returns false if the object is damaged.
    pub(crate) fn take(&mut self, reading: &mut Reading, json: &str, number: u64) -> bool {
        if let Ok(denial) = serde_json::from_str(json) {
            self.take_denial(reading, denial, json.as_bytes());
            return true;
        }
        if let Ok(AnyHeader { format, .. }) = serde_json::from_str(json)
            && !(OLDEST_FORMAT..=FORMAT).contains(&format)
        {
            self.finish(reading);
            reading.complain(None, format!("findings of format {format} need a newer whodenied"));
            self.state = Stage::Refused;
            return true;
        }
        match (serde_json::from_str(json), &mut self.state) {
            (Ok(FindingsLine::Header(header)), _) => {
                self.finish(reading);
                self.state =
                    Stage::Inside { origin: header.origin.clone(), met: Totals::default() };
                if header.format == OLDEST_FORMAT {
                    self.unsearched.insert(header.origin.clone());
                }
                add_header(reading, header);
            }
            (Ok(FindingsLine::End(_)), Stage::Refused) => self.state = Stage::Outside,
            (_, Stage::Refused) => {}
            (Err(_), _) => return false,
            (Ok(_), Stage::Outside) => {
                reading.complain(Some(number), HEADLESS);
                self.state = Stage::Refused;
            }
            (Ok(FindingsLine::Calls(_)), _) if reading.calls.len() >= MAX_CALLS => {
                reading.complain(None, TOO_MANY);
                self.state = Stage::Refused;
            }
            (Ok(FindingsLine::Calls(encoded)), Stage::Inside { origin, met }) => {
                let Some(decoded) = decode(encoded, origin) else { return false };
                met.calls += decoded.len();
                decoded.iter().for_each(|call| reading.period.add(call.time));
                reading.calls.extend(decoded);
            }
            (Ok(FindingsLine::Flagged(_)), _) if reading.flagged.len() >= MOST_DENIALS => {
                reading.complain(None, TOO_MANY_FLAGGED);
                self.state = Stage::Refused;
            }
            (Ok(FindingsLine::Flagged(call)), Stage::Inside { origin, met }) => {
                if call.grounds.is_empty() || !call.outcome.ran() {
                    return false;
                }
                met.flagged += 1;
                reading.period.add(call.time);
                reading.flagged.push(FlaggedCall { origin: Some(origin.clone()), ..*call });
            }
            (Ok(FindingsLine::End(stated)), Stage::Inside { met, .. }) => {
                if stated != *met {
                    let flagged = if stated.flagged == met.flagged {
                        String::new()
                    } else {
                        format!(", with {} of {} flagged", met.flagged, stated.flagged)
                    };
                    let cause = format!(
                        "the findings are damaged: they hold {} of {} denials, \
                         and {} of {} calls{flagged}",
                        met.denials, stated.denials, met.calls, stated.calls
                    );
                    reading.complain(None, cause);
                }
                self.state = Stage::Outside;
            }
        }
        true
    }

    pub(crate) fn finish(&mut self, reading: &mut Reading) {
        if matches!(std::mem::take(&mut self.state), Stage::Inside { .. }) {
            reading.complain(None, CUT);
        }
    }
}

fn add_header(reading: &mut Reading, header: Header) {
    reading.calls_without_settings.push((header.origin.clone(), header.calls_without_settings));
    for problem in header.problems {
        reading.complain(None, format!("on its machine, {problem}"));
    }
    for (file, why) in header.notes.iter().filter_map(|note| SkippedFile::in_sentence(note)) {
        reading.skipped_settings.push((arcstr::format!("{}: {file}", header.origin), why.into()));
    }
    reading.notes.extend(header.notes.iter().map(|note| format!("On {}: {note}", header.origin)));
    reading.notes.extend(header.narrowing.note(&header.origin));
    let posture = Posture {
        last_activity: header.last_activity,
        client_versions: header.client_versions,
        guards: GuardHistory::stated(header.guards, header.time),
        policy: ManagedPolicy::from_text(header.managed_policy.as_deref()),
        ..Posture::of_upload(
            UploadSpan { since: header.since, made: header.time },
            &header.narrowing,
        )
    };
    reading.origins.entry(header.origin).or_default().join(posture);
}

fn decode(encoded: Calls, origin: &ArcStr) -> Option<Vec<CountedCall>> {
    let setting = Arc::new(CountedSession { origin: Some(origin.clone()), ..encoded.setting });
    let mut calls = Vec::new();
    for (tool, encoded) in encoded.tools {
        if encoded.keys.len() != encoded.times.len() * KEY_DIGITS {
            return None;
        }
        let mut previous = 0_i64;
        for (digits, gap) in encoded.keys.as_bytes().chunks(KEY_DIGITS).zip(encoded.times) {
            let key = u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
            let mut time = None;
            if let Some(gap) = gap {
                previous = previous.checked_add(gap)?;
                time = Some(Timestamp::from_millisecond(previous).ok()?);
            }
            let (setting, tool) = (setting.clone(), tool.clone());
            calls.push(CountedCall { key, time, setting, tool, count: 1 });
        }
    }
    Some(calls)
}

impl Extras {
    fn restore(self, denial: &mut Denial) {
        (denial.detail.rule_line, denial.detail.candidates) = (self.rule_line, self.candidates);
        if let Some(workaround) = self.workaround {
            workaround.restore(denial);
        }
    }
}

/// Most lines are one denial, and need nothing of the lines before them to be parsed.
fn whole_denial(line: &NumberedLine) -> Option<Box<Denial>> {
    let json = simdutf8::basic::from_utf8(line.bytes).ok()?;
    if json.starts_with(r#"{"whodenied":"#) { None } else { serde_json::from_str(json).ok() }
}

/// Reads findings, or the records that `list --format jsonl` or `json` wrote.
pub(super) fn read(bytes: impl io::Read) -> Reading {
    let mut sections = Sections::default();
    let mut reading =
        lines::read(FileKind::Export, bytes, whole_denial, |reading, denial, line| {
            if let Some(denial) = denial {
                sections.take_denial(reading, *denial, line.bytes);
                return true;
            }
            salvage::each_object(line.bytes, |json| sections.take(reading, json, line.number))
                .is_none()
        });
    sections.finish(&mut reading);
    let searched = reading.origins.keys().filter(|&origin| !sections.unsearched.contains(origin));
    reading.searched_origins = searched.cloned().collect();
    reading
}
