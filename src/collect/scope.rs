//! What `--since`, `--until` and `--session` leave in an upload.
//!
//! A transcript is packed whole or not at all. `--until` and `--session` go by sessions, so a
//! subagent's file follows that of its parent.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader};

use anyhow::{Result, bail};
use jiff::Timestamp;

use crate::input::layout::{self, Role};
use crate::input::{Input, Narrowing};
use crate::json;
use crate::scan;

#[derive(Debug, Default, Clone)]
pub(crate) struct Scope {
    pub since: Option<Timestamp>,
    pub narrowing: Narrowing,
}

impl Scope {
    /// Whether a call or denial belongs in the upload. What has no time passes the times.
    pub(crate) fn allows(&self, time: Option<Timestamp>, session: Option<&str>) -> bool {
        let Narrowing { until, sessions } = &self.narrowing;
        time.zip(self.since).is_none_or(|(time, since)| time >= since)
            && time.zip(*until).is_none_or(|(time, until)| time <= until)
            && (sessions.is_empty() || sessions.iter().any(|id| Some(id.as_str()) == session))
    }

    /// Keeps the chosen sessions and the hook logs beside them, and spells their ids in full.
    pub(super) fn keep_sessions(&mut self, inputs: &mut Vec<Input>) -> Result<()> {
        if self.narrowing.sessions.is_empty() {
            return Ok(());
        }
        let transcripts = Vec::from_iter(inputs.iter().filter(|input| !is_hook_log(input)));
        let mut chosen = BTreeSet::new();
        for id in &mut self.narrowing.sessions {
            let files;
            (*id, files) = find_session(id, &transcripts)?;
            chosen.extend(files.into_iter().map(|input| input.name.clone()));
        }
        let configs: BTreeSet<_> = chosen.iter().map(|name| layout::place(name).config).collect();
        inputs.retain(|input| match is_hook_log(input) {
            true => configs.contains(&layout::place(&input.name).config),
            false => chosen.contains(&input.name),
        });
        Ok(())
    }

    /// Drops the sessions that began after `until`, and the transcripts that ended before `since`.
    pub(super) fn keep_period(&self, inputs: &mut Vec<Input>) {
        if let Some(until) = self.narrowing.until {
            let (mut begun, mut later) = (BTreeSet::new(), BTreeSet::new());
            for input in inputs.iter().filter(|input| !is_hook_log(input)) {
                match first_stated(input, "timestamp").and_then(|time| time.parse().ok()) {
                    Some(time) if until < time => later.insert(session_of(input)),
                    Some(_) => begun.insert(session_of(input)),
                    None => continue,
                };
            }
            later.retain(|session| !begun.contains(session));
            inputs.retain(|input| is_hook_log(input) || !later.contains(&session_of(input)));
        }
        if let Some(since) = self.since {
            inputs.retain(|input| !scan::ended_before(input, since));
        }
    }
}

fn is_hook_log(input: &Input) -> bool {
    layout::place(&input.name).role == Role::HookLog
}

/// Returns the one id that starts so, with its files. A resumed session may start with the rows of
/// an earlier one, so the rows count only if no file is named so.
fn find_session<'i>(start: &str, transcripts: &[&'i Input]) -> Result<(String, Vec<&'i Input>)> {
    let ways: [fn(&Input) -> String; 2] = [session_of, stated_session];
    for session in ways {
        let mut found = Vec::from_iter(transcripts.iter().map(|&input| (session(input), input)));
        let is_whole = found.iter().any(|(id, _)| id == start);
        found.retain(|(id, _)| id == start || (!is_whole && id.starts_with(start)));
        let ids = BTreeSet::from_iter(found.iter().map(|(id, _)| id.clone()));
        if ids.len() > 1 {
            bail!("--session {start} fits {} sessions: give more of the id", ids.len());
        } else if let Some(id) = ids.into_iter().next() {
            return Ok((id, found.into_iter().map(|(_, input)| input).collect()));
        }
    }
    bail!("--session {start}: no transcript is of such a session")
}

/// A session's files are `projects/P/ID.jsonl` and those in `projects/P/ID/`. Client 2.0 keeps
/// subagents beside their parent, and only their rows say whose they are.
fn session_of(input: &Input) -> String {
    let config = layout::place(&input.name).config.unwrap_or_default();
    let below = &input.name[config.len()..];
    let name = below.split('/').nth(2).unwrap_or(layout::split(below).1);
    if name.starts_with("agent-") {
        return stated_session(input);
    }
    name.split_once(".jsonl").map_or(name, |(id, _)| id).to_owned()
}

fn stated_session(input: &Input) -> String {
    first_stated(input, "sessionId").unwrap_or_default()
}

/// Returns the text under this key in the first row that has it.
fn first_stated(input: &Input, key: &str) -> Option<String> {
    let file = File::open(input.path.as_ref()?).ok()?;
    let text = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
    let mut rows = BufReader::new(text).split(b'\n').map_while(Result::ok);
    rows.find_map(|row| Some(json::member(&row, key)?.str()?.to_owned()))
}
