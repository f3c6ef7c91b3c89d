//! What a simulation keeps of each call, and the counts that it makes of that.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use crate::analysis::hook_run::HookResult;
use crate::analysis::replay::{CallSource, FinishedCall, ReplayedCall, shown_id};
use crate::analysis::slip::Hole;
use crate::denial::{Blocker, Route};
pub(crate) use crate::flagged::OutcomeKind;
use crate::permission::{Decision, Reason, Verdict};
use crate::redact::Secrets;
use crate::settings::rule::List;
use crate::settings::{Mode, Policy};
use crate::sorting::Sorting;
use crate::source::transcript::{Outcome, ToolCall};

/// Which calls get a row of their own, besides the slips.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) enum Listed {
    #[default]
    None,
    Changed,
    /// Those that have any topic.
    Touched,
    /// The same, for a summary. It only counts them, and names no topic after a command.
    Counted,
    All,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum ChangeTopic {
    Changed(VerdictChange, ChangedBy),
    /// The call ran, and would have slipped past this new deny rule.
    Slipped {
        rule: ArcStr,
        route: Route,
        hole: Hole,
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
    /// This came of a hook that fits the call.
    Answered {
        result: HookResult,
        hook: ArcStr,
    },
    /// The call ran, and a hook that bears on it did not.
    Unanswered,
    /// The call ran, and a hook that bears on it failed.
    HookFailed,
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
pub(crate) enum VerdictChange {
    Stopped,
    PromptAdded,
    PromptSaved,
    ToClassifier,
    Allowed,
    Unknown,
}

impl VerdictChange {
    /// The two verdicts differ.
    pub(super) fn of(before: Verdict, after: Verdict) -> VerdictChange {
        match (before, after) {
            (_, Verdict::Deny) => VerdictChange::Stopped,
            (_, Verdict::Ask) => VerdictChange::PromptAdded,
            (_, Verdict::Unknown) => VerdictChange::Unknown,
            (Verdict::Ask, _) => VerdictChange::PromptSaved,
            (_, Verdict::Classifier) => VerdictChange::ToClassifier,
            (_, Verdict::Allow) => VerdictChange::Allowed,
        }
    }
}

/// Why a verdict changed.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum ChangedBy {
    NewRule(ArcStr),
    LostRule(ArcStr),
    /// A rule that was there before now has another effect.
    OldRule(ArcStr),
    NewHook(ArcStr),
    LostHook(ArcStr),
    /// No rule covers this command or tool, so the mode decides.
    NoRuleFor(String),
    /// Under any Read deny rule, the client asks about a relative path after some `cd`s.
    ReadAfterCd,
    /// Under any Read deny or ask rule, the client asks before `xargs` hands files to a reader.
    ReadByXargs,
    Other(Reason),
}

/// The best call of a topic so far. It is masked only if it stays the best.
pub(super) struct Candidate {
    /// A call that ran is the better example, and then the later one.
    pub rank: (bool, Option<Timestamp>, u64),
    pub call: Arc<ToolCall>,
    pub span: Range<usize>,
    pub said: Option<ArcStr>,
}

impl Candidate {
    /// Two copies of a call may differ in their text, and the order of reading must not choose.
    pub(super) fn beats(&self, other: &Candidate) -> bool {
        let by_rank = self.rank.cmp(&other.rank);
        by_rank.then_with(|| self.call.call().subject().cmp(&other.call.call().subject())).is_gt()
    }

    pub(super) fn masked(self, secrets: Secrets) -> Example {
        let subject = self.call.shown_subject(secrets);
        let span = span_in_masked(&self.call, subject.as_deref(), self.span);
        Example { tool: self.call.name.clone(), subject, span, said: self.said }
    }
}

/// Finds a part of a call's subject again after masking. It is empty if a mask fell into it.
pub(super) fn span_in_masked(
    call: &ToolCall,
    masked: Option<&str>,
    span: Range<usize>,
) -> Range<usize> {
    let (whole, masked) = (call.call().subject().unwrap_or_default(), masked.unwrap_or_default());
    let part = whole.get(span).unwrap_or_default();
    masked.find(part).map_or(0..0, |start| start..start + part.len())
}

#[derive(Debug, Clone)]
pub(crate) struct Example {
    pub tool: ArcStr,
    /// It is masked as one record with the rest of its call.
    pub subject: Option<ArcStr>,
    /// The part of a command line that matters.
    pub span: Range<usize>,
    /// What the topic's hook said of the call.
    pub said: Option<ArcStr>,
}

impl OutcomeKind {
    pub(crate) fn of(outcome: Option<&Outcome>) -> OutcomeKind {
        match outcome {
            Some(Outcome::Ran { succeeded: true, .. } | Outcome::Denied(Blocker::HookReview)) => {
                OutcomeKind::Ran
            }
            Some(Outcome::Ran { .. } | Outcome::Denied(Blocker::Sandbox)) => OutcomeKind::Failed,
            Some(Outcome::Denied(_)) => OutcomeKind::Denied,
            Some(Outcome::Dropped) => OutcomeKind::Dropped,
            None => OutcomeKind::NoResult,
        }
    }
}

pub(crate) struct Verdicts {
    pub before: Verdict,
    pub after: Verdict,
    /// This and the rule are what decides after the change.
    pub reason: Reason,
    pub rule: Option<ArcStr>,
}

impl Verdicts {
    pub(crate) fn of(before: &Decision, after: &Decision) -> Verdicts {
        let rule = after.rule.as_ref().map(|found| found.rule.text.clone());
        Verdicts { before: before.verdict, after: after.verdict, reason: after.reason, rule }
    }
}

/// What neighbouring calls of a file have in common.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CallSite {
    pub file: ArcStr,
    pub origin: Option<ArcStr>,
    pub session_id: Option<ArcStr>,
    pub project: ArcStr,
    pub has_mode: bool,
    /// The project's and the managed settings could be looked for.
    pub has_all_settings: bool,
}

impl CallSite {
    pub(crate) fn of(source: &CallSource, replayed: &ReplayedCall, policy: &Policy) -> CallSite {
        CallSite {
            file: source.file.clone(),
            origin: source.origin.cloned(),
            session_id: replayed.finished.call.state.session_id.clone(),
            project: replayed.context.project.clone(),
            has_mode: replayed.context.mode.is_some(),
            has_all_settings: policy.complete,
        }
    }
}

/// One copy of a call.
pub(super) struct Replayed {
    pub key: u64,
    pub time: Option<Timestamp>,
    pub site: Arc<CallSite>,
    pub outcome: OutcomeKind,
    /// Whether the replay gives the verdict that the client recorded, if it recorded one.
    pub agrees: Option<bool>,
    pub topics: Box<[ChangeTopic]>,
    pub row: Option<Box<CallRow>>,
}

pub(crate) struct CallRow {
    pub key: u64,
    pub time: Option<Timestamp>,
    pub tool: ArcStr,
    /// It is masked as one record with the rest of its call.
    pub subject: Option<ArcStr>,
    pub outcome: OutcomeKind,
    pub verdicts: Verdicts,
    pub site: Arc<CallSite>,
    pub id: ArcStr,
    pub line: u64,
    pub hook: Option<Box<HookCells>>,
    /// The part of the command line that shows its first slip, or else its change.
    pub span: Range<usize>,
    /// This and `agrees` are filled in when the call is counted.
    pub topics: Box<[ChangeTopic]>,
    pub agrees: Option<bool>,
}

impl CallRow {
    /// It has no hook, span or topic yet.
    pub(crate) fn of(
        finished: &FinishedCall,
        site: Arc<CallSite>,
        verdicts: Verdicts,
        secrets: Secrets,
    ) -> CallRow {
        let call = &finished.call;
        CallRow {
            key: call.lasting_key(),
            time: call.time,
            tool: call.name.clone(),
            subject: call.shown_subject(secrets),
            outcome: OutcomeKind::of(finished.outcome.as_ref()),
            verdicts,
            site,
            id: call.id.clone(),
            line: call.line,
            hook: None,
            span: 0..0,
            topics: Box::default(),
            agrees: None,
        }
    }

    /// Unlike `id`, it is no other call's.
    pub(crate) fn shown_id(&self) -> ArcStr {
        shown_id(&self.id, self.key)
    }

    pub(crate) fn change(&self) -> Option<(VerdictChange, &ChangedBy)> {
        self.topics.iter().find_map(|topic| match topic {
            ChangeTopic::Changed(effect, changed_by) => Some((*effect, changed_by)),
            _ => None,
        })
    }

    /// A call may slip past several rules, and its row tells of the first.
    pub(crate) fn slip(&self) -> Option<(Route, &Hole)> {
        self.topics.iter().find_map(|topic| match topic {
            ChangeTopic::Slipped { route, hole, .. } => Some((*route, hole)),
            _ => None,
        })
    }

    pub(crate) fn effect(&self) -> Option<VerdictChange> {
        self.change().map(|(effect, _)| effect)
    }
}

/// What a call's row says of one of its hooks.
pub(crate) struct HookCells {
    pub hook: ArcStr,
    pub result: HookResult,
    pub said: Option<ArcStr>,
    pub took: Option<Duration>,
}

impl Replayed {
    /// Of a call's copies, the one that tells most sorts first.
    fn order(&self) -> impl Ord {
        let CallSite { has_all_settings, has_mode, .. } = *self.site;
        (self.key, self.outcome, !has_all_settings, !has_mode, self.agrees.is_none(), &self.site)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Count {
    pub calls: usize,
    /// How many of them ran at the time.
    pub ran: usize,
    pub sessions: HashSet<ArcStr>,
    pub origins: BTreeSet<ArcStr>,
    pub last: Option<Timestamp>,
}

impl Count {
    fn add(&mut self, call: &Replayed) {
        self.calls += 1;
        self.ran += usize::from(call.outcome.ran());
        self.last = self.last.max(call.time);
        self.sessions.extend(call.site.session_id.clone());
        self.origins.extend(call.site.origin.clone());
    }
}

#[derive(Default)]
pub(crate) struct Summary {
    /// The input held a call, even if the options left it out.
    pub saw_a_call: bool,
    pub all: Count,
    pub effects: BTreeMap<VerdictChange, Count>,
    /// The commonest come first.
    pub topics: Vec<(ChangeTopic, Count, Example)>,
    /// The calls that slipped past one new rule or more.
    pub slipped: usize,
    /// For each origin, its calls, and how many of them have each effect.
    pub origins: BTreeMap<ArcStr, (usize, BTreeMap<VerdictChange, usize>)>,
    /// The rules that the change brings to any project.
    pub new_rules: BTreeSet<(List, ArcStr)>,
    /// The deny and ask rules that it takes from any project, unless `--without` named them.
    pub dropped_rules: BTreeSet<(List, ArcStr)>,
    pub projects: BTreeSet<String>,
    /// `--hook` or `--run-hooks` was given.
    pub runs_hooks: bool,
    /// The commands of `--hook`.
    pub added_hooks: Vec<ArcStr>,
    /// How long each run of each hook took, the quickest first.
    pub hook_times: BTreeMap<ArcStr, Vec<Duration>>,
    /// The modes that sessions would be in by default after the change.
    pub default_modes: HashSet<Mode>,
    /// The calls whose verdict both the client and the replay give, and those where they agree.
    pub recorded: usize,
    pub agreed: usize,
    pub without_mode: usize,
    pub without_all_settings: usize,
    pub listed: Listed,
    /// In order of time.
    pub rows: Vec<CallRow>,
}

impl Summary {
    /// Counts each call once, whatever the order in which its copies were read.
    pub(super) fn count(
        &mut self,
        mut calls: Vec<Replayed>,
        examples: HashMap<ChangeTopic, Example>,
    ) {
        calls.par_order_by(|a, b| a.order().cmp(&b.order()));
        calls.dedup_by_key(|call| call.key);
        let mut counts = HashMap::default();
        calls.into_iter().for_each(|call| self.add(call, &mut counts));
        let topics = examples.into_iter();
        self.topics.extend(topics.filter_map(|(topic, example)| {
            counts.remove(&topic).map(|count| (topic, count, example))
        }));
        self.topics.order_by(|a, b| (b.1.calls, &a.0).cmp(&(a.1.calls, &b.0)));
        self.rows.par_order_by(|a, b| {
            (a.time, &a.site.file, a.line, &a.id).cmp(&(b.time, &b.site.file, b.line, &b.id))
        });
    }

    fn add(&mut self, call: Replayed, counts: &mut HashMap<ChangeTopic, Count>) {
        self.all.add(&call);
        self.recorded += usize::from(call.agrees.is_some());
        self.agreed += usize::from(call.agrees == Some(true));
        self.without_mode += usize::from(!call.site.has_mode);
        self.without_all_settings += usize::from(!call.site.has_all_settings);
        let origin = call.site.origin.clone().unwrap_or_default();
        let (calls_of_origin, effects_in_origin) = self.origins.entry(origin).or_default();
        *calls_of_origin += 1;
        let mut has_slipped = false;
        for topic in &call.topics {
            counts.entry(topic.clone()).or_default().add(&call);
            has_slipped |= matches!(topic, ChangeTopic::Slipped { .. });
            if let ChangeTopic::Changed(effect, _) = topic {
                self.effects.entry(*effect).or_default().add(&call);
                *effects_in_origin.entry(*effect).or_default() += 1;
            }
        }
        self.slipped += usize::from(has_slipped);
        let (topics, agrees) = (call.topics, call.agrees);
        self.rows.extend(call.row.map(|row| CallRow { topics, agrees, ..*row }));
    }

    pub(crate) fn holes(&self) -> Vec<Hole> {
        let holes = self.topics.iter().filter_map(|(topic, ..)| match topic {
            ChangeTopic::Slipped { hole, .. } => Some(hole.clone()),
            _ => None,
        });
        holes.collect()
    }

    pub(crate) fn count_of(&self, wanted: &ChangeTopic) -> Option<&Count> {
        self.topics.iter().find(|(topic, ..)| topic == wanted).map(|(_, count, _)| count)
    }

    pub(crate) fn calls_of(&self, wanted: &ChangeTopic) -> usize {
        self.count_of(wanted).map_or(0, |count| count.calls)
    }

    pub(crate) fn calls_with(&self, effect: VerdictChange) -> usize {
        self.effects.get(&effect).map_or(0, |count| count.calls)
    }
}
