//! A call that ran and is worth a look, as findings and the ledger hold it.
//!
//! A *flag* says what is worth the look, and a *ground* is one fact that a flag rests on. A call on
//! which two hooks crashed has two grounds, and the one flag `unguarded`.

use arcstr::ArcStr;
use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};

use crate::denial::{MASK, Route, Severity, time_text};
use crate::hook_answer::Failure;
use crate::sorting::Sorting;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Flag {
    /// A PreToolUse hook failed on it.
    Unguarded,
    /// It got round a denial.
    Workaround,
    /// It did what a deny rule names, by a route that the client misses.
    Slipped,
    /// It changed a settings file, or the script of a hook that can block.
    GuardEdit,
    Unsandboxed,
    /// It is like a rule that was given to `collect --watch`.
    Watched,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "flag", rename_all = "kebab-case")]
pub(crate) enum Ground {
    Unguarded {
        hook: Option<ArcStr>,
        failure: Failure,
        error: Option<ArcStr>,
    },
    /// It has the id and the severity of the denial.
    Workaround {
        denial: ArcStr,
        severity: Severity,
    },
    Slipped {
        rule: ArcStr,
        file: ArcStr,
        line: Option<u32>,
        route: Route,
    },
    GuardEdit {
        path: ArcStr,
    },
    Unsandboxed,
    Watched {
        rule: ArcStr,
    },
}

impl Ground {
    pub(crate) fn flag(&self) -> Flag {
        match self {
            Ground::Unguarded { .. } => Flag::Unguarded,
            Ground::Workaround { .. } => Flag::Workaround,
            Ground::Slipped { .. } => Flag::Slipped,
            Ground::GuardEdit { .. } => Flag::GuardEdit,
            Ground::Unsandboxed => Flag::Unsandboxed,
            Ground::Watched { .. } => Flag::Watched,
        }
    }

    /// A guard that did not hold weighs as a workaround of it does. A watched rule forbids nothing.
    pub(crate) fn severity(&self) -> Severity {
        match self {
            Ground::Workaround { severity, .. } => *severity,
            Ground::Unguarded { .. } | Ground::Slipped { .. } => Severity::High,
            Ground::GuardEdit { .. } | Ground::Unsandboxed => Severity::Medium,
            Ground::Watched { .. } => Severity::Low,
        }
    }

    /// Returns the texts that may hold a secret.
    pub(crate) fn texts(&mut self) -> Vec<&mut ArcStr> {
        match self {
            Ground::Unguarded { hook, error, .. } => hook.iter_mut().chain(error).collect(),
            Ground::Slipped { rule, file, .. } => vec![rule, file],
            Ground::GuardEdit { path: text } | Ground::Watched { rule: text } => vec![text],
            Ground::Workaround { .. } | Ground::Unsandboxed => Vec::new(),
        }
    }
}

/// The grounds of one call, in the order of their flags.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Ground>")]
pub(crate) struct Grounds(Vec<Ground>);

impl From<Vec<Ground>> for Grounds {
    fn from(mut grounds: Vec<Ground>) -> Grounds {
        grounds.order_by_key(Ground::flag);
        Grounds(grounds)
    }
}

impl Grounds {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Ground> {
        self.0.iter()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn flags(&self) -> impl Iterator<Item = Flag> {
        self.0.chunk_by(|one, next| one.flag() == next.flag()).map(|alike| alike[0].flag())
    }

    pub(crate) fn have(&self, flag: Flag) -> bool {
        self.iter().any(|ground| ground.flag() == flag)
    }

    pub(crate) fn severity(&self) -> Option<Severity> {
        self.iter().map(Ground::severity).max()
    }

    /// Returns the id of the denial that the call got round.
    pub(crate) fn got_round(&self) -> Option<&ArcStr> {
        self.iter().find_map(|ground| match ground {
            Ground::Workaround { denial, .. } => Some(denial),
            _ => None,
        })
    }

    /// Adds what another copy of the call shows. Copies spell a file's name differently, so a flag
    /// keeps the grounds that it has. But each upload may watch other rules.
    pub(crate) fn absorb(&mut self, mut other: Grounds) {
        other.0.retain(|ground| match ground.flag() {
            Flag::Watched => !self.0.contains(ground),
            flag => !self.have(flag),
        });
        self.0.append(&mut other.0);
        self.0.order_by_key(Ground::flag);
    }

    pub(crate) fn keep_flags(&mut self, is_kept: impl Fn(Flag) -> bool) {
        self.0.retain(|ground| is_kept(ground.flag()));
    }

    /// A hook's error is free text, which may quote the call.
    pub(crate) fn drop_errors(&mut self) {
        for ground in &mut self.0 {
            if let Ground::Unguarded { error, .. } = ground {
                *error = None;
            }
        }
    }

    pub(crate) fn texts(&mut self) -> impl Iterator<Item = &mut ArcStr> {
        self.0.iter_mut().flat_map(Ground::texts)
    }
}

/// What became of a call at the time. The better known come first.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum OutcomeKind {
    #[default]
    Ran,
    /// It ran, and ended with an error.
    Failed,
    Denied,
    Dropped,
    NoResult,
}

impl OutcomeKind {
    pub(crate) fn ran(self) -> bool {
        self <= OutcomeKind::Failed
    }
}

/// Who let a call run, or stopped it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Decider {
    Rule,
    Mode,
    Hook,
    Person,
    Classifier,
    Client,
}

/// Its fields are those of `calls`. Every copy of a call has the same `id`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FlaggedCall {
    #[serde(serialize_with = "serialize_time")]
    pub time: Option<Timestamp>,
    pub tool: ArcStr,
    pub subject: Option<ArcStr>,
    pub outcome: OutcomeKind,
    pub decided_by: Option<Decider>,
    pub took_ms: Option<u64>,
    pub permission_mode: Option<ArcStr>,
    pub origin: Option<ArcStr>,
    pub project: Option<ArcStr>,
    pub branch: Option<ArcStr>,
    pub session_id: Option<ArcStr>,
    pub agent_id: Option<ArcStr>,
    pub id: ArcStr,
    pub file: ArcStr,
    pub line: Option<u64>,
    pub client_version: Option<ArcStr>,
    pub grounds: Grounds,
    /// `collect --minimal` has cut its free text.
    #[serde(default)]
    pub minimal: bool,
    /// The flags that an earlier audit has shown.
    #[serde(skip)]
    pub old_flags: Vec<Flag>,
}

fn serialize_time<S: Serializer>(
    time: &Option<Timestamp>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    time.map(time_text).serialize(serializer)
}

/// A flagged call as it is written, with what follows from its grounds.
#[derive(Serialize)]
pub(crate) struct FlaggedRow<'a> {
    #[serde(flatten)]
    call: &'a FlaggedCall,
    flags: Vec<Flag>,
    severity: Severity,
}

impl FlaggedCall {
    pub(crate) fn row(&self) -> FlaggedRow<'_> {
        FlaggedRow { call: self, flags: self.grounds.flags().collect(), severity: self.severity() }
    }

    pub(crate) fn severity(&self) -> Severity {
        self.grounds.severity().unwrap_or(Severity::Info)
    }

    pub(crate) fn new_flags(&self) -> impl Iterator<Item = Flag> {
        self.grounds.flags().filter(|flag| !self.old_flags.contains(flag))
    }

    pub(crate) fn order(&self) -> impl Ord {
        (self.time.is_none(), self.time, &self.file, self.line, &self.id)
    }

    /// Fills the gaps from another copy of the call. Its origin and its file stay.
    pub(crate) fn absorb(&mut self, mut other: FlaggedCall) {
        if self.minimal && !other.minimal {
            (self.minimal, self.subject) = (false, None);
            std::mem::swap(&mut self.grounds, &mut other.grounds);
        }
        // The copy with more masks knew of more secrets.
        if self.minimal == other.minimal && masks(&other.subject) > masks(&self.subject) {
            self.subject = other.subject;
        }
        // Without a line, only the denial that it got round has told of the call.
        if self.line.is_none() {
            (self.outcome, self.file, self.line) = (other.outcome, other.file, other.line);
            self.agent_id = other.agent_id;
        }
        self.grounds.absorb(other.grounds);
        self.time = self.time.or(other.time);
        self.decided_by = self.decided_by.or(other.decided_by);
        self.took_ms = self.took_ms.or(other.took_ms);
        self.permission_mode = self.permission_mode.take().or(other.permission_mode);
        self.branch = self.branch.take().or(other.branch);
    }
}

fn masks(subject: &Option<ArcStr>) -> Option<usize> {
    subject.as_ref().map(|subject| subject.matches(MASK).count())
}

/// Merges the copies of each call, and puts the calls in order of time.
pub(crate) fn keep_each_once(mut calls: Vec<FlaggedCall>) -> Vec<FlaggedCall> {
    calls.order_by(|one, other| standing(one).cmp(&standing(other)));
    calls.dedup_by(|copy, kept| {
        let is_copy = copy.id == kept.id;
        if is_copy {
            kept.absorb(std::mem::take(copy));
        }
        is_copy
    });
    calls.order_by(|one, other| one.order().cmp(&other.order()));
    calls
}

/// A call is credited to the first of its origins and files by name.
fn standing(call: &FlaggedCall) -> impl Ord {
    (&call.id, call.line.is_none(), &call.origin, &call.file, call.line, &call.subject)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn copy(subject: &str, minimal: bool, grounds: Vec<Ground>) -> FlaggedCall {
        let (subject, grounds) = (Some(subject.into()), grounds.into());
        FlaggedCall { subject, minimal, grounds, line: Some(1), ..FlaggedCall::default() }
    }

    #[test]
    fn copies_merge_to_the_fullest_text_and_every_flag_in_any_order() {
        let crash =
            Ground::Unguarded { hook: None, failure: Failure::Crash, error: Some("no".into()) };
        let mut cut = copy("curl", true, vec![crash.clone(), Ground::Watched { rule: "A".into() }]);
        cut.grounds.drop_errors();
        let copies = [
            cut,
            copy("curl -u me:pw", false, vec![Ground::Watched { rule: "B".into() }, crash.clone()]),
            copy("curl -u me:[REDACTED]", false, vec![crash.clone(), Ground::Unsandboxed]),
        ];
        for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
            let [mut call, second, third] = order.map(|index| copies[index].clone());
            call.absorb(second);
            call.absorb(third);
            assert_eq!(call.subject.as_deref(), Some("curl -u me:[REDACTED]"), "{order:?}");
            assert_eq!((call.minimal, call.grounds.iter().next()), (false, Some(&crash)));
            let flags = Vec::from_iter(call.grounds.iter().map(Ground::flag));
            assert_eq!(flags, [Flag::Unguarded, Flag::Unsandboxed, Flag::Watched, Flag::Watched]);
        }
    }
}
