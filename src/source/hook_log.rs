//! What PermissionDenied hooks logged: their input as JSON lines, or `<time> tool=… reason=…`.

use std::io::Read;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Kind, Reading, salvage};
use crate::call::Call;
use crate::classify;
use crate::denial::{self, Channel, Denial};
use crate::json::Any;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Entry<'a> {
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

impl Entry<'_> {
    fn sighting(&self) -> Option<Denial> {
        // One script often logs other events too.
        let denied = self
            .hook_event_name
            .str()
            .map_or(self.reason.str().is_some(), |event| event == "PermissionDenied");
        let tool = self.tool_name.str().filter(|_| denied)?;
        let mut sighting = Denial {
            time: [&self.timestamp, &self.time, &self.ts]
                .iter()
                .find_map(|time| time.str()?.parse().ok()),
            cwd: self.cwd.text(),
            session_id: self.session_id.text(),
            agent_id: self.agent_id.text(),
            agent_type: self.agent_type.text(),
            permission_mode: self.permission_mode.text(),
            id: self.tool_use_id.text().filter(|id| denial::is_unique(id)).unwrap_or_default(),
            ..classify::classifier_reason(self.reason.str().unwrap_or_default())
        };
        sighting.join(Arc::new(Call::new(tool, self.tool_input.map_or("", RawValue::get))));
        Some(sighting)
    }
}

pub(super) fn text_line(line: &[u8]) -> Option<Denial> {
    let line = String::from_utf8_lossy(line.trim_ascii());
    let (time, rest) = line.trim_matches('\0').split_once(" tool=")?;
    let (tool, reason) = rest.split_once(" reason=")?;
    let time: Timestamp = time.parse().ok()?;
    Some(Denial {
        time: Some(time),
        tool: Some(tool.into()),
        ..classify::classifier_reason(reason)
    })
}

pub(super) fn read(lines: impl Read) -> Reading {
    // Two like denials in one second are two, while a second copy of the log adds none.
    let mut repeats: HashMap<_, u32> = HashMap::default();
    Reading::of_lines(Kind::HookLog, lines, |reading, line, number| {
        let mut add = |mut sighting: Denial| {
            if sighting.id.is_empty() {
                let said = (
                    sighting.time,
                    &sighting.session_id,
                    &sighting.tool,
                    &sighting.subject,
                    &sighting.reason,
                    sighting.blocker,
                );
                let content = denial::content_id(format!("{said:?}").as_bytes());
                let repeat =
                    repeats.entry(content.clone()).and_modify(|count| *count += 1).or_default();
                sighting.id = denial::content_id(format!("{content}{repeat}").as_bytes());
            }
            reading.add(Denial {
                seen_in: Channel::HookLog.into(),
                line: Some(number),
                ..sighting
            });
        };
        if let Some(sighting) =
            line.first().filter(|&&byte| byte != b'{').and_then(|_| text_line(line))
        {
            add(sighting);
            return true;
        }
        let lost = salvage::each_object(line, |json| {
            serde_json::from_str::<Entry>(json).map(|entry| entry.sighting().map(&mut add)).is_ok()
        });
        // Plain words are the further lines of a reason.
        lost.is_none_or(|lost| {
            !lost.contains("{\"") && !lost.contains(" tool=") && !lost.contains("\"tool_")
        })
    })
}
