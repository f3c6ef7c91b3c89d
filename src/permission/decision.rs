//! A verdict, and how it came about.

use std::ops::Range;
use std::rc::Rc;

use super::rule::{Access, Rule};
use crate::denial::Cause;
use crate::settings::{Layer, Mode};
use crate::shell::line::{Command, Line};

/// What becomes of a call, the mildest first.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Verdict {
    Allow,
    /// It depends on what is not on disk.
    Unknown,
    /// Auto mode decides.
    Classifier,
    Ask,
    Deny,
}

/// Why a call or a part gets its verdict. Of a call's parts, the first in this order decides.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Reason {
    HookDenied,
    DenyRule,
    /// A setting refuses file tools outside the working directories.
    BlockedOutside,
    DontAsk,
    DenyInsteadOfPrompting,
    AskRule,
    HookAsked,
    /// The tool puts a question or a plan to a person.
    NeedsPerson,
    /// Plan mode asks about an edit, whatever the allow rules say.
    Plan,
    /// A setting blocks reads outside the working directories, and the command may make one.
    MayReadOutside,
    DangerousRemoval,
    ProtectedPath,
    UnanalysableCommand,
    OutsideWorkingDir,
    SandboxOverride,
    NoAllowRule,
    /// The call hands work to another agent or a later turn, which auto mode reviews.
    Delegation,
    /// The answer lies in a skill's own declarations, a helper program, an unknown tool, a folder
    /// that the transcript does not name, or a line that could not be read.
    NotOnDisk,
    AllowRule,
    HookAllowed,
    Sandbox,
    /// `acceptEdits`, `auto` or `bypassPermissions` approves it.
    Mode,
    ReadOnly,
    /// The client never asks about this tool, site or file of its own.
    NeedsNoApproval,
}

impl Reason {
    pub(crate) fn allows(self) -> bool {
        self >= Reason::AllowRule
    }

    /// Whether an allow rule for the whole tool, or for the path, makes the part pass.
    pub(super) fn yields_to_allow_rule(self) -> bool {
        self > Reason::ProtectedPath && !self.allows()
    }

    /// Whether it takes a person's answer even where the classifier or the mode would decide.
    pub(super) fn needs_person(self) -> bool {
        (Reason::AskRule..=Reason::DangerousRemoval).contains(&self)
    }

    /// Returns the word that a denial's record has for it. A cause is the client's own account.
    pub(crate) fn as_cause(self) -> Option<Cause> {
        Some(match self {
            Reason::Plan => Cause::Plan,
            Reason::DontAsk => Cause::DontAsk,
            Reason::AskRule => Cause::AskRule,
            Reason::DangerousRemoval => Cause::DangerousRemoval,
            Reason::ProtectedPath => Cause::ProtectedPath,
            Reason::UnanalysableCommand => Cause::UnanalysableCommand,
            Reason::OutsideWorkingDir | Reason::BlockedOutside | Reason::MayReadOutside => {
                Cause::OutsideWorkingDir
            }
            Reason::SandboxOverride => Cause::SandboxOverride,
            Reason::NoAllowRule => Cause::NoAllowRule,
            _ => return None,
        })
    }
}

/// A rule that matched. It gives the text and line, and its layer gives the source and file.
#[derive(Debug, Clone)]
pub(crate) struct Match<'p> {
    pub rule: &'p Rule,
    pub layer: &'p Layer,
    /// The bytes of the command line that it matched. They are none for a rule on the whole call.
    pub span: Range<usize>,
}

#[derive(Debug)]
pub(crate) struct Decision<'p> {
    pub verdict: Verdict,
    pub reason: Reason,
    pub mode: Mode,
    /// The rule that decided; of several allow rules, the first.
    pub rule: Option<Match<'p>>,
    /// Every match of a deny rule, and then of an ask rule, whether or not it decided.
    pub stops: Vec<Match<'p>>,
    pub parts: Vec<PartVerdict<'p>>,
}

impl<'p> Decision<'p> {
    /// Returns the deciding rule, and then the rule of each part.
    pub(crate) fn rules(&self) -> impl Iterator<Item = &Match<'p>> {
        self.rule.iter().chain(self.parts.iter().filter_map(|part| part.rule.as_ref()))
    }

    /// Returns the part that fares worst.
    pub(crate) fn worst_part(&self) -> Option<&PartVerdict<'p>> {
        self.parts.iter().min_by_key(|part| part.reason)
    }
}

/// One thing that must pass for the call to run.
#[derive(Debug)]
pub(crate) struct PartVerdict<'p> {
    pub need: Need,
    /// Where it is in the command line, if there is one.
    pub span: Range<usize>,
    /// How it fares before the mode deals with what is left to ask.
    pub reason: Reason,
    pub rule: Option<Match<'p>>,
}

impl<'p> PartVerdict<'p> {
    pub(super) fn new(need: Need, span: Range<usize>, reason: Reason) -> PartVerdict<'p> {
        PartVerdict { need, span, reason, rule: None }
    }

    /// The part is allowed by `rule` if there is one, and otherwise fares as `reason` says.
    pub(super) fn unless_allowed(mut self, rule: Option<(&'p Layer, &'p Rule)>) -> PartVerdict<'p> {
        if let Some((layer, rule)) = rule {
            self.rule = Some(Match { rule, layer, span: self.span.clone() });
            self.reason = Reason::AllowRule;
        }
        self
    }
}

/// What an allow rule would have to grant.
#[derive(Debug)]
pub(crate) enum Need {
    Command(CommandNeed),
    /// The path is normalised.
    Path(Access, String),
    /// The call as such: its tool, host or skill, or its whole line.
    Call,
}

/// A simple command of a line.
#[derive(Debug)]
pub(crate) struct CommandNeed {
    pub(super) line: Rc<Line>,
    pub(super) index: usize,
    /// How many leading words are safe variables and harmless wrappers.
    pub(super) skipped: usize,
}

impl CommandNeed {
    pub(crate) fn command(&self) -> &Command {
        &self.line.commands[self.index]
    }

    /// Returns the words that a rule has to match, as they are written.
    pub(crate) fn written(&self) -> Vec<&str> {
        let words = self.command().words[self.skipped..].iter();
        words.map(|word| self.line.slice(word.span.clone())).collect()
    }

    /// Whether `xargs` adds arguments to it.
    pub(crate) fn is_under_xargs(&self) -> bool {
        self.command().words[..self.skipped].iter().any(|word| word.text == "xargs")
    }

    /// Whether an exact rule can spell it: nothing is expanded or added, and single spaces part
    /// its words.
    pub(crate) fn is_literal(&self) -> bool {
        let (command, written) = (self.command(), self.written());
        let start = command.words.get(self.skipped).map_or(0, |word| word.span.start);
        !self.is_under_xargs()
            && written.iter().all(|word| is_literal_word(word))
            && self.line.source.get(start..command.span.end) == Some(&written.join(" "))
    }
}

/// Whether a word, as written, can stand in a rule and mean itself.
pub(crate) fn is_literal_word(written: &str) -> bool {
    let single_quoted =
        written.starts_with('\'') && written[1..].find('\'') == written.len().checked_sub(2);
    !written.contains(['*', '\n']) && (single_quoted || !written.contains('$'))
}
