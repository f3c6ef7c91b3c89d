//! Replays every call under its machine's settings, and again under changed ones.
//!
//! `comparison` judges one call and names the *topics* that it counts towards. A few bytes are kept
//! of each copy of a call, and one example of each topic; `summary` then counts each call once.

mod comparison;
mod summary;
mod topic;

use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::replay::{CallConsumer, CallSource, FinishedCall};
use crate::permission::Context;
use crate::settings::{Changes, Machine};
use crate::source::transcript::ToolCall;
pub(crate) use comparison::{Fate, Verdicts};
use comparison::{Judgement, PolicyPair};
pub(crate) use summary::{Count, Summary};
pub(crate) use topic::{ChangeTopic, Consequence, Example, Ground};

/// Which calls get a row of their own.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Listed {
    None,
    Changed,
    All,
}

/// Says whether the user asked for a call, given its origin and project.
pub(crate) type Filter<'a> = &'a (dyn Fn(&ToolCall, Option<&str>, &Context) -> bool + Sync);

pub(crate) struct Simulation<'a> {
    changes: &'a Changes,
    rows: Listed,
    filter: Filter<'a>,
    /// The key is the address of the policy on disk, which each comparison keeps alive.
    comparisons: Mutex<HashMap<usize, Arc<PolicyPair>>>,
    gathered: Mutex<Gathered>,
}

#[derive(Default)]
struct Gathered {
    saw_a_call: bool,
    calls: Vec<Replayed>,
    /// Each topic's number and best example.
    topics: HashMap<ChangeTopic, (u32, Example)>,
}

/// What neighbouring calls of a file have in common.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Setting {
    pub file: ArcStr,
    pub origin: Option<ArcStr>,
    pub session_id: Option<ArcStr>,
    pub project: ArcStr,
    pub has_mode: bool,
    /// The project's and the managed settings could be looked for.
    pub has_all_settings: bool,
}

/// One copy of a call.
struct Replayed {
    key: u64,
    time: Option<Timestamp>,
    setting: Arc<Setting>,
    fate: Fate,
    /// Whether the replay gives the verdict that the client recorded, if it recorded one.
    agrees: Option<bool>,
    topics: Box<[u32]>,
    row: Option<Box<CallRow>>,
}

pub(crate) struct CallRow {
    pub time: Option<Timestamp>,
    pub tool: ArcStr,
    pub subject: Option<ArcStr>,
    pub fate: Fate,
    pub verdicts: Verdicts,
    pub setting: Arc<Setting>,
    pub id: ArcStr,
    pub line: u64,
}

impl<'a> Simulation<'a> {
    pub(crate) fn new(changes: &'a Changes, rows: Listed, filter: Filter<'a>) -> Simulation<'a> {
        let (comparisons, gathered) = Default::default();
        Simulation { changes, rows, filter, comparisons, gathered }
    }

    /// Counts what was taken so far, and forgets it.
    pub(crate) fn finish(&self) -> Summary {
        let comparisons = std::mem::take(&mut *self.comparisons.lock());
        Summary::of(std::mem::take(&mut *self.gathered.lock()), comparisons.into_values())
    }

    fn comparison(&self, machine: &Machine, project: &str) -> Arc<PolicyPair> {
        let policy = machine.policy(project);
        let mut comparisons = self.comparisons.lock();
        let entry = comparisons.entry(Arc::as_ptr(&policy).addr());
        entry.or_insert_with(|| Arc::new(PolicyPair::new(policy, self.changes))).clone()
    }

    fn row(
        &self,
        call: &ToolCall,
        judged: &mut Judgement,
        setting: &Arc<Setting>,
    ) -> Option<CallRow> {
        let verdicts = judged.verdicts.take()?;
        let is_wanted = match self.rows {
            Listed::None => false,
            Listed::Changed => verdicts.before != verdicts.after,
            Listed::All => true,
        };
        is_wanted.then(|| CallRow {
            time: call.time,
            tool: call.name.clone(),
            subject: call.call().subject(),
            fate: judged.fate,
            verdicts,
            setting: setting.clone(),
            id: call.id.clone(),
            line: call.line,
        })
    }
}

impl CallConsumer for Simulation<'_> {
    fn follows_scripts(&self) -> bool {
        true
    }

    fn take(&self, source: &CallSource, calls: &[FinishedCall]) {
        let mut last: Option<(Arc<Setting>, Arc<PolicyPair>)> = None;
        let mut judged_calls = Vec::with_capacity(calls.len());
        for finished in calls {
            let (call, context) = (&*finished.call, finished.context());
            if !(self.filter)(call, source.origin.map(ArcStr::as_str), &context) {
                continue;
            }
            let (session_id, has_mode) = (&call.situation.session_id, context.mode.is_some());
            last.take_if(|(it, _)| {
                (&it.project, &it.session_id, it.has_mode)
                    != (&context.project, session_id, has_mode)
            });
            let (setting, comparison) = last.get_or_insert_with(|| {
                let comparison = self.comparison(source.machine, &context.project);
                let setting = Setting {
                    file: source.file.clone(),
                    origin: source.origin.cloned(),
                    session_id: session_id.clone(),
                    project: context.project.clone(),
                    has_mode,
                    has_all_settings: comparison.before.complete,
                };
                (Arc::new(setting), comparison)
            });
            let mut judged = comparison.judge(finished, &context, self.rows == Listed::All);
            let replayed = Replayed {
                key: call.lasting_key(),
                time: call.time,
                setting: setting.clone(),
                fate: judged.fate,
                agrees: judged.agrees,
                topics: Box::default(),
                row: self.row(call, &mut judged, setting).map(Box::new),
            };
            judged_calls.push((replayed, call, judged.topics));
        }

        let gathered = &mut *self.gathered.lock();
        gathered.saw_a_call |= !calls.is_empty();
        for (mut replayed, call, topics) in judged_calls {
            let numbers = topics.into_iter().map(|(topic, span)| {
                let example = || Example::new(call, replayed.fate, span.clone());
                let next = gathered.topics.len() as u32;
                let (number, best) =
                    gathered.topics.entry(topic).or_insert_with(|| (next, example()));
                if Example::rank_of(call, replayed.fate) > best.rank {
                    *best = example();
                }
                *number
            });
            replayed.topics = numbers.collect();
            gathered.calls.push(replayed);
        }
    }
}
