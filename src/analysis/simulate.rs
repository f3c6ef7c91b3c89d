//! Replays every call under its machine's settings, and again under changed ones.
//!
//! `comparison` gives one call its two verdicts, and names the *topics* that it counts towards.
//! Under `--deny 'Bash(git push *)'`, a `git push` that ran has two: it is stopped by that rule,
//! and it is tightened to `deny`, which is what a gate looks for. A small record is kept of each
//! copy of a call, and one example of each topic; `tally` then counts each call once.

mod comparison;
mod tally;

use std::sync::Arc;

use foldhash::HashMap;

use super::replay::{CallConsumer, CallSource, ReplayedCall};
use crate::settings::{Changes, Machine};
use comparison::{Compared, PolicyPair};
pub(crate) use tally::{CallRow, ChangeTopic, ChangedBy, Count, Example, Summary, VerdictChange};
use tally::{CallSite, Replayed};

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
    saw_a_call: bool,
    calls: Vec<Replayed>,
    examples: HashMap<ChangeTopic, Example>,
}

impl<'a> Simulation<'a> {
    pub(crate) fn new(changes: &'a Changes, rows: Listed) -> Simulation<'a> {
        let (comparisons, saw_a_call, calls, examples) = Default::default();
        Simulation { changes, rows, comparisons, saw_a_call, calls, examples }
    }

    pub(crate) fn finish(self) -> Summary {
        let mut summary = Summary { saw_a_call: self.saw_a_call, ..Summary::default() };
        for pair in self.comparisons.values() {
            summary.new_rules.extend(pair.new_rules().map(|rule| (rule.list, rule.text.clone())));
            summary.default_modes.insert(pair.after.mode(None));
        }
        summary.count(self.calls, self.examples);
        summary
    }

    fn comparison(&mut self, machine: &Machine, project: &str) -> Arc<PolicyPair> {
        let policy = machine.policy(project);
        let entry = self.comparisons.entry(Arc::as_ptr(&policy).addr());
        entry.or_insert_with(|| Arc::new(PolicyPair::new(policy, self.changes))).clone()
    }

    /// Keeps the example, unless its topic has a better one.
    fn offer(&mut self, topic: ChangeTopic, example: Example) {
        if self.examples.get(&topic).is_none_or(|best| example.rank > best.rank) {
            self.examples.insert(topic, example);
        }
    }
}

impl CallConsumer for Simulation<'_> {
    const FOLLOWS_SCRIPTS: bool = true;

    fn take(&mut self, source: &CallSource, calls: &[ReplayedCall]) {
        self.saw_a_call |= !calls.is_empty();
        let mut last: Option<(Arc<CallSite>, Arc<PolicyPair>)> = None;
        for ReplayedCall { finished, context, .. } in calls.iter().filter(|call| call.is_selected) {
            let call = &*finished.call;
            let (session_id, has_mode) = (&call.state.session_id, context.mode.is_some());
            last.take_if(|(known, _)| {
                (&known.project, &known.session_id, known.has_mode)
                    != (&context.project, session_id, has_mode)
            });
            let (site, comparison) = last.get_or_insert_with(|| {
                let comparison = self.comparison(source.machine, &context.project);
                let site = CallSite {
                    file: source.file.clone(),
                    origin: source.origin.cloned(),
                    session_id: session_id.clone(),
                    project: context.project.clone(),
                    has_mode,
                    has_all_settings: comparison.before.complete,
                };
                (Arc::new(site), comparison)
            });
            let Compared { outcome, agrees, verdicts, topics } =
                comparison.compare(finished, context, self.rows == Listed::All);
            let (key, time, site) = (call.lasting_key(), call.time, site.clone());
            let is_listed = match self.rows {
                Listed::None => false,
                Listed::Changed => {
                    topics.iter().any(|(topic, _)| matches!(topic, ChangeTopic::Changed(..)))
                }
                Listed::All => true,
            };
            let row = verdicts.filter(|_| is_listed).map(|verdicts| {
                let (tool, id, line) = (call.name.clone(), call.id.clone(), call.line);
                let (subject, site) = (call.call().subject(), site.clone());
                Box::new(CallRow { time, tool, subject, outcome, verdicts, site, id, line })
            });
            let topics = topics.into_iter().map(|(topic, span)| {
                let (rank, subject) = ((outcome.ran(), time, key), call.call().subject());
                self.offer(topic.clone(), Example { rank, tool: call.name.clone(), subject, span });
                topic
            });
            let topics = topics.collect();
            self.calls.push(Replayed { key, time, site, outcome, agrees, topics, row });
        }
    }

    fn fork(&self) -> Self {
        Simulation::new(self.changes, self.rows)
    }

    fn join(&mut self, other: Self) {
        self.comparisons.extend(other.comparisons);
        self.saw_a_call |= other.saw_a_call;
        self.calls.extend(other.calls);
        other.examples.into_iter().for_each(|(topic, example)| self.offer(topic, example));
    }
}
