//! What became of a call, and what it printed.

use std::fmt;
use std::ops::Deref;
use std::sync::OnceLock;

use arcstr::ArcStr;

use crate::classify::DecisionFields;
use crate::denial::Blocker;
use crate::json;

/// This much is kept of each end of an output.
const KEPT: usize = 1024;
/// A longer one is decoded and cut at once, since thousands of outputs may be held.
const LONGEST_UNDECODED: usize = 8 << 10;

/// What became of a call.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Outcome {
    Ran {
        succeeded: bool,
        /// Who let it run, where the client recorded that.
        approval: Option<Approval>,
        /// What it printed, if that can tell anything of what it did.
        output: Output,
        /// The subagent that the call started, where the result names it.
        subagent: Option<ArcStr>,
    },
    Denied(Blocker),
    /// It was cancelled, interrupted or malformed.
    Dropped,
}

#[derive(Debug, Clone, Copy, PartialEq, Hash)]
pub(crate) enum Approval {
    Rule,
    Mode,
    /// It needed no approval, or each part of its line passed. The client does not say whether an
    /// allow rule had a hand in that.
    Client,
    Classifier,
    Hook,
    Person,
}

impl Approval {
    pub(super) fn of(decision: &DecisionFields) -> Option<Approval> {
        if !decision.accepted() {
            return None;
        }
        Some(match (decision.source, decision.reason_type) {
            _ if decision.approved_by_person() => Approval::Person,
            (Some("hook"), _) | (_, Some("hook")) => Approval::Hook,
            (_, Some("classifier")) => Approval::Classifier,
            (_, Some("mode")) => Approval::Mode,
            (Some("user_permanent" | "user_temporary"), _) | (_, Some("rule")) => Approval::Rule,
            _ if decision.rule_source.is_some() => Approval::Rule,
            _ => Approval::Client,
        })
    }
}

impl Outcome {
    pub(crate) fn succeeded(&self) -> bool {
        matches!(self, Outcome::Ran { succeeded: true, .. })
    }

    /// Whether the client recorded that a person approved it.
    pub(crate) fn was_approved(&self) -> bool {
        matches!(self, Outcome::Ran { approval: Some(Approval::Person), .. })
    }

    pub(crate) fn name(&self) -> &'static str {
        match self {
            Outcome::Ran { succeeded: true, .. } => "ran",
            Outcome::Ran { .. } | Outcome::Dropped => "failed",
            Outcome::Denied(blocker) => blocker.name(),
        }
    }
}

/// What a call printed, which reads as the start and the end of the text. Few outputs are ever
/// looked at, so they are decoded on demand.
#[derive(Clone, Default)]
pub(crate) struct Output {
    /// A JSON string with its quotes. It is empty if the text was known from the start.
    json: ArcStr,
    text: OnceLock<ArcStr>,
}

impl Output {
    pub(crate) fn of_text(text: &str) -> Output {
        Output { json: ArcStr::new(), text: both_ends(text).into() }
    }

    pub(super) fn of_json(json: &str) -> Output {
        if json.len() > LONGEST_UNDECODED {
            Output::of_text(&decode(json))
        } else {
            Output { json: json.into(), text: OnceLock::new() }
        }
    }

    pub(crate) fn as_str(&self) -> &str {
        self.text.get_or_init(|| both_ends(&decode(&self.json)))
    }

    /// The text, perhaps still as JSON. That will do to look for a word that needs no escapes.
    pub(crate) fn as_kept(&self) -> &str {
        self.text.get().unwrap_or(&self.json)
    }
}

impl Deref for Output {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

fn decode(json: &str) -> String {
    json::first_value(json).unwrap_or_default()
}

fn both_ends(text: &str) -> ArcStr {
    if text.len() <= 2 * KEPT {
        return text.into();
    }
    let start = &text[..text.floor_char_boundary(KEPT)];
    [start, "\n", &text[text.floor_char_boundary(text.len() - KEPT)..]].concat().into()
}

impl PartialEq for Output {
    fn eq(&self, other: &Output) -> bool {
        self.as_str() == other.as_str()
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.as_str().fmt(formatter)
    }
}
