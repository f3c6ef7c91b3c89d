//! Findings, which `collect` writes: an export with a header before it and an end mark after it.
//!
//! Each origin has one *section*: its header, its counted calls, its denials and the end mark.
//! Every line that is not a denial starts with the key `whodenied`.

mod read;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use arcstr::ArcStr;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::denial::Workaround;
pub(super) use read::Sections;
pub(crate) use write::{Section, write};

const FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
#[serde(tag = "whodenied", rename_all = "lowercase")]
enum FindingsLine {
    #[serde(rename = "findings")]
    Header(Header),
    Calls(Calls),
    End {
        denials: usize,
        calls: usize,
    },
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    origin: ArcStr,
    time: Timestamp,
    since: Option<Timestamp>,
    minimal: bool,
    last_activity: Option<Timestamp>,
    client_versions: BTreeSet<ArcStr>,
    /// A digest, `none`, or null if it is not known.
    managed_policy: Option<ArcStr>,
    /// What could not be read on the machine, and why.
    problems: Vec<String>,
}

/// Calls of one session in one state.
#[derive(Serialize, Deserialize)]
struct Calls {
    session_id: Option<ArcStr>,
    project: Option<ArcStr>,
    repository: Option<ArcStr>,
    permission_mode: Option<ArcStr>,
    client_version: Option<ArcStr>,
    tools: BTreeMap<ArcStr, ToolCalls>,
}

#[derive(Default, Serialize, Deserialize)]
struct ToolCalls {
    /// Each call's key, in `KEY_DIGITS` hexadecimal digits.
    keys: String,
    /// Each call's milliseconds since the time before it, and the first one's since 1970.
    times: Vec<Option<i64>>,
}

const KEY_DIGITS: usize = 16;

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
