//! Replays every call under its machine's settings, and again under changed ones.
//!
//! `comparison` judges one call and names the *topics* that it counts towards. A few bytes are kept
//! of each copy of a call, and one example of each topic; `summary` then counts each call once.

mod comparison;
mod summary;
mod topic;

use std::collections::hash_map::Entry;
use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::Timestamp;

use super::replay::{CallConsumer, CallSource, ReplayedCall};
use crate::settings::{Changes, Machine};
use crate::source::transcript::ToolCall;
pub(crate) use comparison::{Fate, Verdicts};
use comparison::{Judgement, PolicyPair};
pub(crate) use summary::{Count, Summary};
use topic::Rank;
pub(crate) use topic::{ChangeTopic, Consequence, Example, Ground};

/// Which calls get a row of their own.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Listed {
    None,
    Changed,
    All,
}

pub(crate) struct Simulation<'a> {
    changes: &'a Changes,
    rows: Listed,
    /// The key is the address of the policy on disk, which each comparison keeps alive.
    comparisons: HashMap<usize, Arc<PolicyPair>>,
    gathered: Gathered,
}

#[derive(Default)]
struct Gathered {
    saw_a_call: bool,
    calls: Vec<Replayed>,
    /// Each topic's number and best example.
    topics: HashMap<ChangeTopic, (u32, Example)>,
}

impl Gathered {
    /// Returns a topic's number. `example` is asked for if the topic has none of this rank.
    fn number_of(
        &mut self,
        topic: ChangeTopic,
        rank: Rank,
        example: impl FnOnce() -> Example,
    ) -> u32 {
        let next = self.topics.len() as u32;
        match self.topics.entry(topic) {
            Entry::Vacant(place) => place.insert((next, example())).0,
            Entry::Occupied(known) => {
                let (number, best) = known.into_mut();
                if rank > best.rank {
                    *best = example();
                }
                *number
            }
        }
    }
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
    pub(crate) fn new(changes: &'a Changes, rows: Listed) -> Simulation<'a> {
        Simulation { changes, rows, comparisons: HashMap::default(), gathered: Gathered::default() }
    }

    pub(crate) fn finish(self) -> Summary {
        Summary::of(self.gathered, self.comparisons.into_values())
    }

    fn comparison(&mut self, machine: &Machine, project: &str) -> Arc<PolicyPair> {
        let policy = machine.policy(project);
        let entry = self.comparisons.entry(Arc::as_ptr(&policy).addr());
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
    const FOLLOWS_SCRIPTS: bool = true;

    fn take(&mut self, source: &CallSource, calls: &[ReplayedCall]) {
        self.gathered.saw_a_call |= !calls.is_empty();
        let mut last: Option<(Arc<Setting>, Arc<PolicyPair>)> = None;
        for ReplayedCall { finished, context, .. } in calls.iter().filter(|call| call.is_selected) {
            let call = &*finished.call;
            let (session_id, has_mode) = (&call.situation.session_id, context.mode.is_some());
            last.take_if(|(known, _)| {
                (&known.project, &known.session_id, known.has_mode)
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
            let mut judged = comparison.judge(finished, context, self.rows == Listed::All);
            let row = self.row(call, &mut judged, setting).map(Box::new);
            let Judgement { fate, agrees, topics, .. } = judged;
            let numbers = topics.into_iter().map(|(topic, span)| {
                let rank = Example::rank_of(call, fate);
                self.gathered.number_of(topic, rank, || Example::new(call, fate, span))
            });
            let (key, time, topics) = (call.lasting_key(), call.time, numbers.collect());
            let setting = setting.clone();
            self.gathered.calls.push(Replayed { key, time, setting, fate, agrees, topics, row });
        }
    }

    fn fork(&self) -> Self {
        Simulation::new(self.changes, self.rows)
    }

    fn join(&mut self, other: Self) {
        self.comparisons.extend(other.comparisons);
        let Gathered { saw_a_call, mut calls, topics } = other.gathered;
        // Each fork has numbered the topics in its own order.
        let mut numbers = vec![0; topics.len()];
        for (topic, (theirs, example)) in topics {
            numbers[theirs as usize] = self.gathered.number_of(topic, example.rank, || example);
        }
        for number in calls.iter_mut().flat_map(|call| &mut call.topics) {
            *number = numbers[*number as usize];
        }
        self.gathered.saw_a_call |= saw_a_call;
        self.gathered.calls.append(&mut calls);
    }
}
