//! What PermissionDenied hooks logged: their input as JSON lines, or `<time> tool=… reason=…`.

use std::io::Read;
use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{FileKind, ReadOptions, Reading, salvage};
use crate::call::Call;
use crate::classify;
use crate::denial::{Channel, Denial, id};
use crate::json::Any;
use crate::redact;

/// Short lines compress so well that a small file could otherwise fill the memory.
const MOST_DENIALS: usize = 200_000;
const TOO_MANY: &str = "a hook log is read up to 200,000 denials; split it to read the rest";

/// The whole calls take more memory than the records, so they are let go this many at a time.
const CALLS_HELD: usize = 4096;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct HookEvent<'a> {
    timestamp: Any<'a>,
    time: Any<'a>,
    ts: Any<'a>,
    hook_event_name: Any<'a>,
    session_id: Any<'a>,
    cwd: Any<'a>,
    permission_mode: Any<'a>,
    agent_id: Any<'a>,
    agent_type: Any<'a>,
    tool_name: Any<'a>,
    tool_input: Option<&'a RawValue>,
    tool_use_id: Any<'a>,
    reason: Any<'a>,
}

impl HookEvent<'_> {
    fn sighting(&self) -> Option<Denial> {
        // One script often logs other events too.
        let is_denial = match self.hook_event_name.str() {
            Some(event) => event == "PermissionDenied",
            None => self.reason.str().is_some(),
        };
        if !is_denial {
            return None;
        }
        let (tool, reason) = (self.tool_name.str()?, self.reason.str().unwrap_or_default());
        let mut sighting = Denial {
            time: [&self.timestamp, &self.time, &self.ts]
                .iter()
                .find_map(|time| time.str()?.parse().ok()),
            cwd: self.cwd.text(),
            session_id: self.session_id.text(),
            agent_id: self.agent_id.text(),
            agent_type: self.agent_type.text(),
            permission_mode: self.permission_mode.text(),
            ..classify::classifier_reason(reason)
        };
        sighting.join(Arc::new(Call::new(tool, self.tool_input.map_or("", RawValue::get))));
        id::of_logged(&mut sighting, self.tool_use_id.str(), reason);
        Some(sighting)
    }
}

pub(super) fn text_line(line: &[u8]) -> Option<Denial> {
    let line = String::from_utf8_lossy(line.trim_ascii());
    let (time, rest) = line.trim_matches('\0').split_once(" tool=")?;
    let (tool, reason) = rest.split_once(" reason=")?;
    let time: Timestamp = time.parse().ok()?;
    let mut sighting =
        Denial { time: Some(time), tool: Some(tool.into()), ..classify::classifier_reason(reason) };
    id::of_logged(&mut sighting, None, reason);
    Some(sighting)
}

pub(super) fn read(lines: impl Read, options: &ReadOptions) -> Reading {
    // Two like denials in one second are two, while a second copy of the log adds none.
    let mut repeats: HashMap<ArcStr, u32> = HashMap::default();
    let mut first_unread = None;
    let mut reading = Reading::of_lines(FileKind::HookLog, lines, |reading, line, number| {
        if first_unread.is_some() {
            return true;
        }
        each_sighting(line, |mut sighting| {
            if reading.sightings.len() == MOST_DENIALS {
                first_unread = Some(number);
                return;
            }
            if id::is_digest(&sighting.id) {
                let earlier = repeats.entry(sighting.id.clone()).or_default();
                if *earlier > 0 {
                    sighting.id = id::of_repeat(&sighting.id, *earlier);
                }
                *earlier += 1;
            }
            reading.add(Denial {
                seen_in: Channel::HookLog.into(),
                line: Some(number),
                ..sighting
            });
            if !options.keeps_calls && reading.sightings.len().is_multiple_of(CALLS_HELD) {
                let latest = reading.sightings.rchunks_mut(CALLS_HELD).next().unwrap_or_default();
                latest.par_iter_mut().for_each(redact::release_call);
            }
        })
    });
    if first_unread.is_some() {
        reading.complaints.listed.push((first_unread, TOO_MANY.into()));
    }
    reading
}

/// Returns false if the line is damaged.
fn each_sighting(line: &[u8], mut take: impl FnMut(Denial)) -> bool {
    if !line.starts_with(b"{")
        && let Some(sighting) = text_line(line)
    {
        take(sighting);
        return true;
    }
    let lost = salvage::each_object(line, |json| {
        serde_json::from_str::<HookEvent>(json).map(|entry| entry.sighting().map(&mut take)).is_ok()
    });
    // Plain words are the further lines of a reason.
    lost.is_none_or(|lost| !["{\"", " tool=", "\"tool_"].iter().any(|mark| lost.contains(mark)))
}
