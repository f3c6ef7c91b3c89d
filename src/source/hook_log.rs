//! What PermissionDenied hooks logged: their input as JSON lines, or `<time> tool=… reason=…`.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::{Arc, OnceLock};

use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::encoding::{self, Encoding};
use super::lines::{self, NumberedLine};
use super::unfold::Unfold;
use super::{FileKind, ReadOptions, Reading, salvage};
use crate::call::Call;
use crate::classify;
use crate::denial::{Channel, Denial, id};
use crate::input::Peeked;
use crate::json::Any;
use crate::redact;

/// Short lines compress so well that a small file could otherwise fill the memory.
const MOST_DENIALS: usize = 200_000;
const TOO_MANY: &str = "a hook log is read up to 200,000 denials; split it to read the rest";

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

pub(super) fn read(bytes: impl Read, options: &ReadOptions) -> Reading {
    // Two like denials in one second are two, while a second copy of the log adds none.
    let mut repeats: HashMap<ArcStr, u32> = HashMap::default();
    let first_unread = OnceLock::new();
    let mut reading = lines::read(
        FileKind::HookLog,
        bytes,
        |line| first_unread.get().is_none().then(|| parse(line, options)),
        |reading, parsed, line| {
            let Some((sightings, is_whole)) = parsed else { return true };
            for mut sighting in sightings {
                if reading.sightings.len() == MOST_DENIALS {
                    first_unread.get_or_init(|| line.number);
                    break;
                }
                number_repeat(&mut sighting, &mut repeats);
                reading.add(sighting);
            }
            is_whole || first_unread.get().is_some()
        },
    );
    if let Some(line) = first_unread.into_inner() {
        reading.complaints.listed.push((Some(line), TOO_MANY.into()));
    }
    reading
}

/// Returns the line's sightings, and whether it is whole.
fn parse(line: &NumberedLine, options: &ReadOptions) -> (Vec<Denial>, bool) {
    let mut sightings = Vec::with_capacity(1);
    let is_whole = each_sighting(line.bytes, |mut sighting| {
        (sighting.seen_in, sighting.line) = (Channel::HookLog.into(), Some(line.number));
        // The whole calls take more memory than the records.
        if !options.keeps_calls {
            redact::release_call(&mut sighting);
        }
        if sightings.len() <= MOST_DENIALS {
            sightings.push(sighting);
        }
    });
    (sightings, is_whole)
}

fn number_repeat(sighting: &mut Denial, repeats: &mut HashMap<ArcStr, u32>) {
    if id::is_digest(&sighting.id) {
        let earlier = repeats.entry(sighting.id.clone()).or_default();
        if *earlier > 0 {
            sighting.id = id::of_repeat(&sighting.id, *earlier);
        }
        *earlier += 1;
    }
}

/// Returns the entries whose denials `keep` picks, and whether no other entry was damaged.
pub(crate) fn excerpt(
    bytes: impl Read,
    keep: impl Fn(&Denial) -> bool,
) -> io::Result<(String, bool)> {
    let raw = Peeked::new(bytes, 512);
    let encoding = Encoding::of(raw.head());
    let text = BufReader::new(encoding::decode(raw)?);
    let mut entries = Unfold::new(text, Some(FileKind::HookLog), encoding);
    let (mut kept, mut is_whole) = (String::new(), true);
    for entry in BufReader::new(&mut entries).split(b'\n') {
        let entry = entry?;
        is_whole &= each_sighting(&entry, drop);
        match text_line(&entry).filter(|_| !entry.starts_with(b"{")) {
            Some(sighting) => kept.extend(keep(&sighting).then(|| String::from_utf8_lossy(&entry))),
            None => drop(salvage::each_object(&entry, |json| {
                each_sighting(json.as_bytes(), |sighting| {
                    kept.extend(keep(&sighting).then_some(json))
                })
            })),
        }
        kept.push('\n');
    }
    let mut reading = Reading::default();
    entries.finish(&mut reading);
    Ok((kept, is_whole && reading.complaints.is_empty()))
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
