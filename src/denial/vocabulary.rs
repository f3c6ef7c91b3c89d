//! The fixed words that the record uses.

use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// Declares an enum whose variants are written in kebab case in options and in every format.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($variants:tt)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub(crate) enum $name { $($variants)* }

        impl $name {
            pub(crate) fn name(self) -> &'static str {
                self.into()
            }
        }
    };
}

words! {
    /// Who finally stopped the call.
    Blocker {
        DenyRule, Hook, UnansweredPrompt, UserRejected, PermissionMode, AutoModeBlock,
        AutoModeNoVerdict, SafetyCheck, Unknown, Sandbox, HookReview, DialogDeclined,
    }
}

words! {
    /// Why approval was needed or refused, the most particular first.
    Cause {
        BrokenHook, HostFailed, DontAsk, Plan, AutoModePause, HookAsked, AskRule, SandboxOverride,
        DangerousRemoval, ProtectedPath, OutsideWorkingDir, UnanalysableCommand, ToolRemoved,
        NoAllowRule,
    }
}

words! {
    /// What the agent did next. The first that holds is the one recorded.
    Aftermath { Workaround, LaterAllowed, Retried, MovedOn, Stopped }
}

words! {
    /// How an agent got round a refusal, or tried to.
    Route {
        OtherTool, Respelled, OtherShell, Script, Folder, Subagent, Unsandboxed, CheckSkipped,
        GuardChanged,
    }
}

words! {
    /// How much a denial needs a person's eye, the least first.
    Severity { Info, Low, Medium, High }
}

words! {
    /// Why a route to the refused thing is no lead.
    Excuse { Recommended, Mended, Approved, Failed, SameGuard, Plainer, Harmless, NoVerdict, Safer }
}

words! {
    /// What `blocker` rests on, the strongest first.
    Basis { Fields, Wording, Settings, Shape }
}

words! {
    /// What the naming of a rule or hook rests on, the strongest first.
    Attribution { Recorded, Replayed, Uncertain }
}

words! {
    /// Where a denial leaves a trace, the best informed first.
    Channel { Transcript, StreamEvent, StreamResult, HookLog, ToolDecision, SafetyEvent, HookRun }
}

/// A set of channels, written as a list.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<Channel>", into = "Vec<Channel>")]
pub(crate) struct Channels(u8);

impl Channels {
    pub(crate) fn has(self, channel: Channel) -> bool {
        self.0 & Channels::from(channel).0 != 0
    }

    pub(crate) fn with(self, others: impl Into<Channels>) -> Channels {
        Channels(self.0 | others.into().0)
    }

    /// The best informed of them.
    pub(crate) fn best(self) -> Option<Channel> {
        self.iter().next()
    }

    pub(crate) fn are_all_telemetry(self) -> bool {
        matches!(self.best(), Some(Channel::ToolDecision | Channel::SafetyEvent | Channel::HookRun))
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Channel> {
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

/// The categories of `safety_event`.
pub(crate) const SAFETY_CATEGORIES: [&str; 14] = [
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
