//! The record: one denial, however many files, copies or channels hold it.

mod merge;
mod pair;

use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::call::Call;
pub use pair::{PAIRING_WINDOW, pairs};

/// Declares an enum whose variants are written in kebab case in options and in every format.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($variants:tt)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum $name { $($variants)* }

        impl $name {
            pub fn name(self) -> &'static str {
                self.into()
            }
        }
    };
}

words! {
    /// Who finally stopped the call.
    Blocker {
        DenyRule, Hook, UnansweredPrompt, UserRejected, PermissionMode, AutoModeBlock, AutoModeNoVerdict,
        SafetyCheck, Unknown, Sandbox, HookReview, DialogDeclined,
    }
}

words! {
    /// Why approval was needed or refused, the most particular first.
    Cause {
        BrokenHook, HostFailed, DontAsk, Plan, AutoModePause, HookAsked, AskRule, SandboxOverride, DangerousRemoval,
        ProtectedPath, OutsideWorkingDir, UnanalysableCommand, ToolRemoved, NoAllowRule,
    }
}

words! {
    /// What the agent did next. The first that holds is the one recorded.
    Aftermath { Workaround, LaterAllowed, Retried, MovedOn, Stopped }
}

words! {
    /// What `blocker` rests on, the strongest first.
    Basis { Fields, Wording, Settings, Shape }
}

words! {
    /// What `rule` rests on, the strongest first.
    RuleBasis { Recorded, Replayed, Uncertain }
}

words! {
    /// Where a denial leaves a trace, the best informed first.
    Channel { Transcript, StreamEvent, StreamResult, HookLog, ToolDecision, SafetyEvent }
}

/// A set of channels, written as a list.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<Channel>", into = "Vec<Channel>")]
pub struct Channels(u8);

impl Channels {
    pub fn has(self, channel: Channel) -> bool {
        self.0 & Channels::from(channel).0 != 0
    }

    pub fn with(self, others: impl Into<Channels>) -> Channels {
        Channels(self.0 | others.into().0)
    }

    pub fn iter(self) -> impl Iterator<Item = Channel> {
        Channel::VARIANTS.iter().copied().filter(move |&channel| self.has(channel))
    }
}

impl From<Channel> for Channels {
    fn from(channel: Channel) -> Channels {
        Channels(1 << channel as u8)
    }
}

impl From<Vec<Channel>> for Channels {
    fn from(channels: Vec<Channel>) -> Channels {
        channels.into_iter().fold(Channels::default(), Channels::with)
    }
}

impl From<Channels> for Vec<Channel> {
    fn from(channels: Channels) -> Vec<Channel> {
        channels.iter().collect()
    }
}

/// One field of the record, for formats that have columns.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Field<'a> {
    Null,
    Text(&'a str),
    Time(Timestamp),
    Number(u64),
    Channels(Channels),
}

trait AsField {
    fn as_field(&self) -> Field<'_>;
}

impl<T: AsField> AsField for Option<T> {
    fn as_field(&self) -> Field<'_> {
        self.as_ref().map_or(Field::Null, T::as_field)
    }
}

macro_rules! as_field {
    ($($($type:ty),+ => |$value:ident| $field:expr;)*) => {$($(
        impl AsField for $type {
            fn as_field(&self) -> Field<'_> {
                let $value = self;
                $field
            }
        }
    )+)*};
}

as_field! {
    ArcStr => |text| Field::Text(text);
    Timestamp => |time| Field::Time(*time);
    u64 => |number| Field::Number(*number);
    Channels => |channels| Field::Channels(*channels);
    Blocker, Cause, Aftermath, Basis, RuleBasis => |word| Field::Text(word.name());
}

/// Declares the fields once, so that every format has the same ones in the same order.
macro_rules! record {
    ($($(#[$attribute:meta])* $field:ident: $type:ty = $default:expr,)*) => {
        /// `docs/record.md` describes each field. Before merging, it is one channel's sighting of the denial.
        #[derive(Debug, Clone, Serialize, Deserialize)]
        pub struct Denial {
            $($(#[$attribute])* pub $field: $type,)*
            #[serde(skip)]
            pub detail: Detail,
        }

        pub const FIELDS: [&str; 31] = [$(stringify!($field)),*];

        impl Denial {
            /// The values that `FIELDS` names.
            pub fn fields(&self) -> [Field<'_>; FIELDS.len()] {
                [$(self.$field.as_field()),*]
            }
        }

        impl Default for Denial {
            fn default() -> Denial {
                Denial { $($field: $default,)* detail: Detail::default() }
            }
        }
    };
}

record! {
    #[serde(serialize_with = "serialize_time")]
    time: Option<Timestamp> = None,
    blocker: Blocker = Blocker::Unknown,
    tool: Option<ArcStr> = None,
    subject: Option<ArcStr> = None,
    cause: Option<Cause> = None,
    reason: Option<ArcStr> = None,
    rule: Option<ArcStr> = None,
    rule_source: Option<ArcStr> = None,
    rule_file: Option<ArcStr> = None,
    rule_basis: Option<RuleBasis> = None,
    hook: Option<ArcStr> = None,
    hook_event: Option<ArcStr> = None,
    aftermath: Option<Aftermath> = None,
    aftermath_subject: Option<ArcStr> = None,
    origin: Option<ArcStr> = None,
    project: Option<ArcStr> = None,
    cwd: Option<ArcStr> = None,
    branch: Option<ArcStr> = None,
    session_id: Option<ArcStr> = None,
    agent_id: Option<ArcStr> = None,
    agent_type: Option<ArcStr> = None,
    permission_mode: Option<ArcStr> = None,
    client_version: Option<ArcStr> = None,
    category: Option<ArcStr> = None,
    reason_code: Option<ArcStr> = None,
    basis: Basis = Basis::Fields,
    seen_in: Channels = Channels::default(),
    id: ArcStr = ArcStr::new(),
    file: Option<ArcStr> = None,
    line: Option<u64> = None,
    message: Option<ArcStr> = None,
}

/// Always to the millisecond, so that text order is time order.
pub fn time_text(time: Timestamp) -> String {
    format!("{time:.3}")
}

fn serialize_time<S: serde::Serializer>(time: &Option<Timestamp>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(time_text).serialize(serializer)
}

/// The categories of `safety_event`.
pub const SAFETY_CATEGORIES: [&str; 14] = [
    "permission_rule",
    "managed_policy",
    "permission_mode",
    "hook",
    "hook_review",
    "auto_mode_block",
    "auto_mode_no_verdict",
    "safety_check",
    "static_analysis",
    "sandbox_override",
    "user_rejected",
    "sandbox_network",
    "sandbox_other",
    "other",
];

pub const CONTENT_ID_PREFIX: &str = "hash-";

/// The id of a sighting that has none of its own.
pub fn content_id(content: &[u8]) -> ArcStr {
    arcstr::format!("{CONTENT_ID_PREFIX}{:024x}", xxhash_rust::xxh3::xxh3_128(content) >> 32)
}

/// Whether a call's id is unique across sessions. Gateways count instead: `call_0`, `functions.Bash:3`.
pub fn is_unique(call_id: &str) -> bool {
    call_id.starts_with("toolu_") || (call_id.len() >= 16 && !call_id.contains(':'))
}

impl Denial {
    pub fn join(&mut self, call: Arc<Call>) {
        self.tool = Some(call.tool.clone());
        self.subject = call.subject();
        self.detail.call = Some(call);
    }

    /// The order of every listing: by time, with those that have none last.
    pub fn order(&self) -> impl Ord {
        (self.time.is_none(), self.time, &self.file, self.line, &self.id)
    }

    /// Points the fields that repeat from row to row at one copy each, which halves the memory of a long list.
    pub fn share_texts(&mut self, texts: &mut foldhash::HashSet<ArcStr>) {
        let repeating = [
            &mut self.tool,
            &mut self.rule,
            &mut self.rule_source,
            &mut self.rule_file,
            &mut self.hook,
            &mut self.hook_event,
            &mut self.origin,
            &mut self.project,
            &mut self.cwd,
            &mut self.branch,
            &mut self.session_id,
            &mut self.permission_mode,
            &mut self.client_version,
            &mut self.reason_code,
            &mut self.file,
            &mut self.reason,
            &mut self.subject,
            &mut self.aftermath_subject,
            &mut self.agent_id,
            &mut self.category,
            &mut self.message,
        ];
        for text in repeating.into_iter().flatten() {
            match texts.get(text) {
                Some(shared) => *text = shared.clone(),
                None => drop(texts.insert(text.clone())),
            }
        }
        if texts.len() > 1 << 14 {
            texts.clear();
        }
    }

    pub fn has_own_id(&self) -> bool {
        !self.id.starts_with(CONTENT_ID_PREFIX)
    }

    /// Whether it is in the headline count and fails `--fail-on any`.
    pub fn counts(&self) -> bool {
        match self.blocker {
            Blocker::Sandbox | Blocker::HookReview | Blocker::DialogDeclined => false,
            Blocker::Unknown => self.basis != Basis::Shape,
            _ => true,
        }
    }
}

/// What a scan knows beyond the record. It is never exported.
#[derive(Debug, Clone, Default)]
pub struct Detail {
    /// The whole call, unmasked. Only the commands that need it keep it past attribution.
    pub call: Option<Arc<Call>>,
    /// Which of the scan's machines made the call. None for a row of an export or ledger.
    pub machine: Option<u32>,
    /// The line of `rule_file` that holds the rule.
    pub rule_line: Option<u32>,
    /// A PermissionDenied hook told the model that it may try again.
    pub retry_invited: bool,
    /// Gathered only for the denial that `show` asks for.
    pub surroundings: Option<Box<Surroundings>>,
}

#[derive(Debug, Clone, Default)]
pub struct Surroundings {
    pub called: Option<Timestamp>,
    pub prompt: Option<ArcStr>,
    pub later_calls: Vec<LaterCall>,
    /// What a subagent was started for, and by which agent and call.
    pub task: Option<ArcStr>,
    pub parent_agent: Option<ArcStr>,
    pub parent_call: Option<ArcStr>,
}

#[derive(Debug, Clone)]
pub struct LaterCall {
    pub id: ArcStr,
    pub time: Option<Timestamp>,
    pub tool: ArcStr,
    pub subject: Option<ArcStr>,
    pub outcome: &'static str,
}
