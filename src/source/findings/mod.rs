//! The format of findings: an export with a header before it and an end mark after it.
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

mod read;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use arcstr::ArcStr;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::CountedSession;
use super::guards::Statement;
use crate::denial::{Denial, Workaround};
use crate::flagged::FlaggedCall;
use crate::input::Narrowing;
pub(super) use read::read;
pub(crate) use write::{Section, write};

const FORMAT: u32 = 3;
const KEY_DIGITS: usize = 16;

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

impl Extras {
    fn restore(self, denial: &mut Denial) {
        (denial.detail.rule_line, denial.detail.candidates) = (self.rule_line, self.candidates);
        if let Some(workaround) = self.workaround {
            workaround.restore(denial);
        }
    }
}
