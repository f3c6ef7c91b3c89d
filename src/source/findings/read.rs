//! Reads findings and plain exports.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;
use serde::Deserialize;

use super::{Calls, Extras, FORMAT, FindingsLine, Header, KEY_DIGITS, Totals};
use crate::denial::Denial;
use crate::flagged::FlaggedCall;
use crate::settings::SkippedFile;
use crate::source::guards::GuardHistory;
use crate::source::lines::{self, NumberedLine};
use crate::source::{
    CountedCall, CountedSession, FileKind, MOST_DENIALS, ManagedPolicy, Posture, Reading,
    UploadSpan, salvage,
};

/// Format 2 has no flagged calls, and format 1 was a plain export.
const OLDEST_FORMAT: u32 = 2;
/// A small archive can unpack to more calls than memory holds.
const MAX_CALLS: usize = 20_000_000;
const TOO_MANY: &str = "refused: findings are read up to 20,000,000 calls";
const TOO_MANY_FLAGGED: &str = "refused: findings are read up to 2,000,000 flagged calls";
const CUT: &str = "the findings are cut: their end mark is missing";
const HEADLESS: &str = "the findings are damaged: their header is missing";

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
    fn take(&mut self, reading: &mut Reading, json: &str, number: u64) -> bool {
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

    fn finish(&mut self, reading: &mut Reading) {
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

/// Most lines are one denial, and need nothing of the lines before them to be parsed.
fn whole_denial(line: &NumberedLine) -> Option<Box<Denial>> {
    let json = simdutf8::basic::from_utf8(line.bytes).ok()?;
    if json.starts_with(r#"{"whodenied":"#) { None } else { serde_json::from_str(json).ok() }
}

/// Reads findings, or the records that `list --format jsonl` or `json` wrote.
pub(crate) fn read(bytes: impl io::Read) -> Reading {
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
