//! `whodenied hook`: a PermissionDenied hook that logs. No failure disturbs the client.

use std::fs;
use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::Value;

use super::exit::{Exit, warn};
use crate::classify;
use crate::denial::{Blocker, time_text};
use crate::fs::append_privately;
use crate::input::{LocalUser, layout};
use crate::json::without_lone_surrogates;
use crate::redact::redact_json;

const LONGEST_INPUT: u64 = 64 << 20;
const RETRY: &str = r#"{"hookSpecificOutput":{"hookEventName":"PermissionDenied","retry":true}}"#;

pub(crate) fn run(retry: bool, log: Option<PathBuf>) -> Exit {
    let logged = read().and_then(|input| {
        // The client ignores a retry after no verdict, and a pause is a question for a person.
        let is_verdict = input["reason"].as_str().is_some_and(|reason| {
            classify::classifier_reason(reason).blocker == Blocker::AutoModeBlock
        });
        if retry && is_verdict {
            let _ = writeln!(io::stdout(), "{RETRY}");
        }
        append(input, log)
    });
    if let Err(error) = logged {
        warn(format!("nothing was logged: {error:#}"));
    }
    Exit::Done
}

fn read() -> Result<Value> {
    ensure!(
        !io::stdin().is_terminal(),
        "this command is for the client to run; see whodenied hook --help"
    );
    let mut bytes = Vec::new();
    io::stdin().take(LONGEST_INPUT).read_to_end(&mut bytes)?;
    // Leaving early would break the client's pipe.
    ensure!(io::copy(&mut io::stdin(), &mut io::sink())? == 0, "the input is longer than 64 MiB");
    let text = String::from_utf8_lossy(&bytes);
    let input: Value =
        serde_json::from_str(&without_lone_surrogates(text.trim_start_matches('\u{feff}')))
            .context("the input is not JSON")?;
    let is_denial =
        input["hook_event_name"].as_str().is_none_or(|event| event == "PermissionDenied");
    ensure!(
        is_denial && input["tool_name"].is_string(),
        "the input is not a PermissionDenied event"
    );
    Ok(input)
}

fn append(mut input: Value, log: Option<PathBuf>) -> Result<()> {
    // The ids join the line to other records of the call, so they stay as they are.
    let ids = ["session_id", "tool_use_id"].map(|key| (key, input.get(key).cloned()));
    redact_json(&mut input);
    for (key, id) in ids {
        if let Some(id) = id {
            input[key] = id;
        }
    }
    input["hook_event_name"] = "PermissionDenied".into();
    input["timestamp"] = time_text(Timestamp::now()).into();

    let log = log
        .or_else(|| Some(LocalUser::current_config()?.join(layout::HOOK_LOG)))
        .context("there is no home folder")?;
    // Opening a pipe would wait for its reader.
    ensure!(
        log.metadata().ok().is_none_or(|about| about.is_file()),
        "{} is not a file",
        log.display()
    );
    log.parent().map_or(Ok(()), fs::create_dir_all)?;
    // One write in append mode keeps the lines of many agents apart, with no lock to wait for.
    Ok(append_privately(&log)?.write_all(format!("{input}\n").as_bytes())?)
}
