//! Reads an export's lines, and checks that each section of findings among them is whole.

use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;
use serde::Deserialize;

use super::{Calls, Extras, FORMAT, FindingsLine, Header, KEY_DIGITS};
use crate::denial::Denial;
use crate::source::{CallSetting, CountedCall, ManagedPolicy, Posture, Reading, UploadSpan};

/// A small archive can unpack to more calls than memory holds.
const MAX_CALLS: usize = 20_000_000;
const TOO_MANY: &str = "refused: findings are read up to 20,000,000 calls";
const CUT: &str = "the findings are cut: their end mark is missing";
const HEADLESS: &str = "the findings are damaged: their header is missing";

#[derive(Default)]
pub(crate) struct Sections {
    state: Stage,
}

#[derive(Default)]
enum Stage {
    /// Denials here are those of a plain export.
    #[default]
    Outside,
    Inside {
        origin: ArcStr,
        denials: usize,
        calls: usize,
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
    /// Returns false if the object is damaged.
    pub(crate) fn take(&mut self, reading: &mut Reading, json: &str, number: u64) -> bool {
        if let Ok(mut denial) = serde_json::from_str::<Denial>(json) {
            if let Stage::Inside { denials, .. } = &mut self.state {
                *denials += 1;
                restore(&mut denial, serde_json::from_str(json).unwrap_or_default());
            }
            reading.add(denial);
            return true;
        }
        if let Ok(AnyHeader { format, .. }) = serde_json::from_str(json)
            && format != FORMAT
        {
            self.finish(reading);
            reading.complain(None, format!("findings of format {format} need a newer whodenied"));
            self.state = Stage::Refused;
            return true;
        }
        match (serde_json::from_str(json), &mut self.state) {
            (Ok(FindingsLine::Header(header)), _) => {
                self.finish(reading);
                self.state = Stage::Inside { origin: header.origin.clone(), denials: 0, calls: 0 };
                add_header(reading, header);
            }
            (Ok(FindingsLine::End { .. }), Stage::Refused) => self.state = Stage::Outside,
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
            (Ok(FindingsLine::Calls(encoded)), Stage::Inside { origin, calls, .. }) => {
                let Some(decoded) = decode(encoded, origin) else { return false };
                *calls += decoded.len();
                decoded.iter().for_each(|call| reading.period.add(call.time));
                reading.calls.extend(decoded);
            }
            (
                Ok(FindingsLine::End { denials, calls }),
                Stage::Inside { denials: met, calls: seen, .. },
            ) => {
                if (denials, calls) != (*met, *seen) {
                    let cause = format!(
                        "the findings are damaged: they hold {met} of {denials} denials, \
                         and {seen} of {calls} calls"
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
    for problem in header.problems {
        reading.complain(None, format!("on its machine, {problem}"));
    }
    let posture = Posture {
        last_upload: Some(header.time),
        spans: [UploadSpan { since: header.since, made: header.time }].into(),
        last_activity: header.last_activity,
        client_versions: header.client_versions,
        policy: ManagedPolicy::from_text(header.managed_policy.as_deref()),
    };
    reading.origins.entry(header.origin).or_default().join(posture);
}

fn decode(encoded: Calls, origin: &ArcStr) -> Option<Vec<CountedCall>> {
    let Calls { session_id, project, repository, permission_mode, client_version, tools } = encoded;
    let origin = Some(origin.clone());
    let setting = Arc::new(CallSetting {
        origin,
        session_id,
        project,
        repository,
        permission_mode,
        client_version,
    });
    let mut calls = Vec::new();
    for (tool, encoded) in tools {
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

fn restore(denial: &mut Denial, extras: Extras) {
    denial.detail.rule_line = extras.rule_line;
    denial.detail.candidates = extras.candidates;
    if let Some(workaround) = extras.workaround {
        workaround.restore(denial);
    }
}
