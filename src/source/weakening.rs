//! What got looser between two uploads of a machine.
#![allow(dead_code)]

use arcstr::ArcStr;
use jiff::Timestamp;
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// The worst comes first.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum WeakeningKind {
    SkippedFile,
    DefaultMode,
    Switch,
    /// A managed setting silences the rules or hooks of a file.
    IgnoredFile,
    Hook,
    DenyRule,
    AnyCode,
    AskRule,
    /// A `!path` rule, or a command that may now leave the sandbox.
    Exemption,
}

/// One way in which a machine's guards got looser. Its texts are masked.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Weakening {
    pub kind: WeakeningKind,
    pub origin: ArcStr,
    /// When the upload that shows it was made.
    pub time: Timestamp,
    /// It is missing if the change holds for the whole machine.
    pub project: Option<ArcStr>,
    /// The rule, the hook's command, the mode, the switch's key or the file.
    pub what: ArcStr,
    /// It names neither origin nor project, and has no full stop.
    pub sentence: ArcStr,
}
