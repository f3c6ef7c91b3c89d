//! What a simulation counts calls by.

use std::ops::Range;

use arcstr::ArcStr;
use jiff::Timestamp;

use super::Fate;
use crate::denial::Route;
use crate::permission::{Reason, Verdict};
use crate::source::transcript::ToolCall;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum ChangeTopic {
    Changed(Consequence, Ground),
    /// The call ran, and would have slipped past this new deny rule.
    Slipped {
        rule: ArcStr,
        route: Route,
        catching_rule: Option<String>,
    },
    /// This new rule matches the call, whose verdict is this with or without the change.
    Unchanged {
        rule: ArcStr,
        verdict: Verdict,
    },
    /// The call ran, and the change gives it this stricter verdict.
    Tightened(Verdict),
    /// The call ran, the change may bear on it, and its verdict is not known.
    Undecided,
}

/// What a change of verdict comes to, the gravest first.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Consequence {
    Stopped,
    PromptAdded,
    PromptSaved,
    ToClassifier,
    Allowed,
    Unknown,
}

impl Consequence {
    /// The two verdicts differ.
    pub(super) fn of(before: Verdict, after: Verdict) -> Consequence {
        match (before, after) {
            (_, Verdict::Deny) => Consequence::Stopped,
            (_, Verdict::Ask) => Consequence::PromptAdded,
            (_, Verdict::Unknown) => Consequence::Unknown,
            (Verdict::Ask, _) => Consequence::PromptSaved,
            (_, Verdict::Classifier) => Consequence::ToClassifier,
            (_, Verdict::Allow) => Consequence::Allowed,
        }
    }
}

/// Why a verdict changed.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Ground {
    NewRule(ArcStr),
    LostRule(ArcStr),
    /// A rule that was there before now has another effect.
    OldRule(ArcStr),
    /// No rule covers this command or tool, so the mode decides.
    NoRuleFor(String),
    /// Under any Read deny rule, the client asks about a relative path after some `cd`s.
    ReadAfterCd,
    /// Under any Read deny or ask rule, the client asks before `xargs` hands files to a reader.
    ReadByXargs,
    Other(Reason),
}

/// A call that ran is the better example, and then the later one.
pub(crate) type Rank = (bool, Option<Timestamp>, u64);

#[derive(Debug, Clone)]
pub(crate) struct Example {
    pub(super) rank: Rank,
    pub tool: ArcStr,
    /// It is whole, because a piece of a line may not show that it holds a secret.
    pub subject: Option<ArcStr>,
    /// The part of a command line that matters.
    pub span: Range<usize>,
}

impl Example {
    pub(super) fn new(call: &ToolCall, fate: Fate, span: Range<usize>) -> Example {
        let (rank, subject) = (Example::rank_of(call, fate), call.call().subject());
        Example { rank, tool: call.name.clone(), subject, span }
    }

    pub(super) fn rank_of(call: &ToolCall, fate: Fate) -> Rank {
        (fate.ran(), call.time, call.lasting_key())
    }
}
