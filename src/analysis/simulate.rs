//! Replays every call under its machine's settings, and again under changed ones.
//!
//! `comparison` gives one call its two verdicts, and names the *topics* that it counts towards.
//! Under `--deny 'Bash(git push *)'`, a `git push` that ran has two: it is stopped by that rule,
//! and it is tightened to `deny`, which is what a gate looks for. A small record is kept of each
//! copy of a call, and one example of each topic; `tally` then counts each call once.
//!
//! A call on which a hook may have to run *waits* until all input is read. Then the number of such
//! calls is known, and all cores share them, though they come from one file.

mod comparison;
mod hooks;
mod tally;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arcstr::ArcStr;
use foldhash::HashMap;
use rayon::prelude::*;

use super::hook_run::{HookResult, HookRunner, Occasion, Recorded};
use super::replay::{CallConsumer, CallSource, FinishedCall, ReplayedCall};
use crate::permission::Context;
use crate::settings::{Changes, Machine};
use crate::source::loosened;
use comparison::{Compared, PolicyPair};
use hooks::{EVENTS, HookedPair};
pub(crate) use tally::{
    CallRow, CallSite, ChangeTopic, ChangedBy, Count, Example, Listed, OutcomeKind, Summary,
    VerdictChange, Verdicts,
};
use tally::{Candidate, Replayed, span_in_masked};

pub(crate) struct Simulation<'a> {
    changes: &'a Changes,
    rows: Listed,
    runner: &'a HookRunner,
    /// The config folders of the user who runs the program.
    own_configs: &'a [PathBuf],
    /// The key is the address of the policy on disk, which each comparison keeps alive.
    comparisons: HashMap<usize, (Arc<PolicyPair>, Arc<Machine>)>,
    saw_a_call: bool,
    calls: Vec<Replayed>,
    examples: HashMap<ChangeTopic, Candidate>,
    waiting: Vec<Waiting>,
}

/// A call that waits for its hooks.
struct Waiting {
    finished: FinishedCall,
    context: Context,
    machine: Arc<Machine>,
    is_own: bool,
    agent_type: Option<ArcStr>,
    site: Arc<CallSite>,
    pair: Arc<PolicyPair>,
}

impl<'a> Simulation<'a> {
    pub(crate) fn new(
        changes: &'a Changes,
        rows: Listed,
        runner: &'a HookRunner,
        own_configs: &'a [PathBuf],
    ) -> Simulation<'a> {
        let (comparisons, saw_a_call, calls, examples, waiting) = Default::default();
        Simulation {
            changes,
            rows,
            runner,
            own_configs,
            comparisons,
            saw_a_call,
            calls,
            examples,
            waiting,
        }
    }

    pub(crate) fn calls_waiting(&self) -> usize {
        self.waiting.len()
    }

    /// Says how the change weakens the guards of any project that was replayed.
    pub(crate) fn weakenings(&self) -> BTreeSet<ArcStr> {
        let pairs = self.comparisons.values();
        pairs.flat_map(|(pair, machine)| loosened(machine, &pair.before, &pair.after)).collect()
    }

    /// Runs the hooks. `done` counts the calls that waited for them.
    pub(crate) fn finish(mut self, done: &AtomicU64) -> Summary {
        let waiting = std::mem::take(&mut self.waiting).into_iter().par_bridge();
        let forks = waiting.fold(
            || self.fork(),
            |mut fork, call| {
                fork.keep_with_hooks(&call);
                done.fetch_add(1, Ordering::Relaxed);
                fork
            },
        );
        forks.collect::<Vec<_>>().into_iter().for_each(|fork| self.join(fork));

        let mut summary = Summary {
            saw_a_call: self.saw_a_call,
            listed: self.rows,
            added_hooks: self
                .changes
                .added_hooks()
                .iter()
                .map(|hook| hook.command.clone())
                .collect(),
            runs_hooks: self.runner.runs_settings || !self.changes.added_hooks().is_empty(),
            hook_times: self.runner.times(),
            ..Summary::default()
        };
        for (pair, _) in self.comparisons.values() {
            summary.new_rules.extend(pair.new_rules().map(|rule| (rule.list, rule.text.clone())));
            let dropped = pair.dropped_stops().filter(|rule| !self.changes.removes(rule));
            summary.dropped_rules.extend(dropped.map(|rule| (rule.list, rule.text.clone())));
            summary.default_modes.insert(pair.after.mode(None));
            summary.projects.insert(pair.after.folders.project.clone());
        }
        let examples = self.examples.into_iter();
        let examples = examples.map(|(topic, best)| (topic, best.masked(self.runner.secrets)));
        summary.count(self.calls, examples.collect());
        summary
    }

    /// A call that was cancelled or malformed reached no hook.
    fn may_need_hooks(
        &self,
        machine: &Machine,
        pair: &PolicyPair,
        replayed: &ReplayedCall,
    ) -> bool {
        let ReplayedCall { finished, context, .. } = replayed;
        let sent = finished.call.as_sent();
        let is_changed = pair.changed_hooks.iter().any(|hook| hook.may_match(&sent.name));
        let mut policies =
            [&*pair.before, &pair.after].into_iter().filter(|_| self.runner.runs_settings);
        OutcomeKind::of(finished.outcome.as_ref()) != OutcomeKind::Dropped
            && (is_changed
                || policies.any(|policy| {
                    !machine.hooks_for(policy, context, sent.call(), &EVENTS).is_empty()
                }))
    }

    fn keep_with_hooks(&mut self, waiting: &Waiting) {
        let Waiting { finished, context, machine, is_own, agent_type, site, pair } = waiting;
        let (sent, wants_all) = (finished.call.as_sent(), self.runner.runs_settings);
        // What a hook made of the call at the time stands, unless that hook now runs again.
        let call = if wants_all && *is_own { sent.call() } else { finished.call.call() };
        let recorded =
            Some(Recorded { call: sent, file: &site.file, agent_type: agent_type.as_deref() });
        let occasion = Occasion { machine, context, call, is_own: *is_own, recorded };
        let hooked = HookedPair {
            before: self.runner.decide(&pair.before, &occasion),
            after: self.runner.decide(&pair.after, &occasion),
            changed_hooks: &pair.changed_hooks,
            wants_all,
        };
        self.keep(finished, context, site, pair, Some(&hooked));
    }

    fn keep(
        &mut self,
        finished: &FinishedCall,
        context: &Context,
        site: &Arc<CallSite>,
        pair: &PolicyPair,
        hooked: Option<&HookedPair>,
    ) {
        let Compared { outcome, agrees, verdicts, topics } =
            pair.compare(finished, context, self.rows == Listed::All, hooked);
        let slip = topics.iter().find(|(topic, _)| matches!(topic, ChangeTopic::Slipped { .. }));
        let has_slipped = slip.is_some();
        let span = slip.or(topics.first()).map_or(0..0, |(_, span)| span.clone());
        let answers = hooked.map(HookedPair::answers).unwrap_or_default().into_iter();
        let (call, is_summary) = (&finished.call, self.rows == Listed::Counted);
        let topics = topics.into_iter().map(|(mut topic, span)| {
            if is_summary && let ChangeTopic::Changed(_, ChangedBy::NoRuleFor(name)) = &mut topic {
                *name = call.name.to_string();
            }
            (topic, span, None)
        });
        let topics = topics.chain(answers.map(|(topic, said)| (topic, 0..0, said)));
        let (key, time, site) = (call.lasting_key(), call.time, site.clone());
        let topics = Box::from_iter(topics.map(|(topic, span, said)| {
            let rank = (outcome.ran(), time, key);
            self.offer(topic.clone(), Candidate { rank, call: call.clone(), span, said });
            topic
        }));
        let is_listed = match self.rows {
            Listed::None => false,
            Listed::Changed => topics.iter().any(earns_a_row),
            Listed::Touched | Listed::Counted => !topics.is_empty(),
            Listed::All => true,
        };
        let row = verdicts.filter(|_| is_listed || has_slipped).map(|verdicts| {
            let mut row = CallRow::of(finished, site.clone(), verdicts, self.runner.secrets);
            row.hook = hooked.and_then(HookedPair::cells).map(Box::new);
            row.span = span_in_masked(call, row.subject.as_deref(), span);
            Box::new(row)
        });
        self.calls.push(Replayed { key, time, site, outcome, agrees, topics, row });
    }

    fn comparison(&mut self, machine: &Arc<Machine>, project: &str) -> Arc<PolicyPair> {
        let policy = machine.policy(project);
        let entry = self.comparisons.entry(Arc::as_ptr(&policy).addr());
        let new = || (Arc::new(PolicyPair::new(policy, self.changes)), machine.clone());
        entry.or_insert_with(new).0.clone()
    }

    /// Keeps the example, unless its topic has a better one.
    fn offer(&mut self, topic: ChangeTopic, example: Candidate) {
        if self.examples.get(&topic).is_none_or(|best| example.beats(best)) {
            self.examples.insert(topic, example);
        }
    }
}

fn earns_a_row(topic: &ChangeTopic) -> bool {
    matches!(
        topic,
        ChangeTopic::Changed(..)
            | ChangeTopic::Answered { result: HookResult::Failed(_) | HookResult::Rewrite, .. }
    )
}

impl CallConsumer for Simulation<'_> {
    const FOLLOWS_SCRIPTS: bool = true;
    const SKIPS_DENIALS: bool = true;

    fn take(&mut self, source: &CallSource, calls: &[ReplayedCall]) {
        self.saw_a_call |= !calls.is_empty();
        let mut is_own = None;
        let mut last: Option<(Arc<CallSite>, Arc<PolicyPair>)> = None;
        for replayed in calls.iter().filter(|call| call.is_selected) {
            let ReplayedCall { finished, context, .. } = replayed;
            let call = &*finished.call;
            let (session_id, has_mode) = (&call.state.session_id, context.mode.is_some());
            last.take_if(|(known, _)| {
                (&known.project, &known.session_id, known.has_mode)
                    != (&context.project, session_id, has_mode)
            });
            let (site, comparison) = last.get_or_insert_with(|| {
                let comparison = self.comparison(source.machine, &context.project);
                (Arc::new(CallSite::of(source, replayed, &comparison.before)), comparison)
            });
            if !self.may_need_hooks(source.machine, comparison, replayed) {
                self.keep(finished, context, site, comparison, None);
                continue;
            }
            self.waiting.push(Waiting {
                finished: FinishedCall::clone(finished),
                context: context.clone(),
                machine: source.machine.clone(),
                is_own: *is_own.get_or_insert_with(|| hooks::is_own(source, self.own_configs)),
                agent_type: if call.agent.is_empty() { None } else { (source.agent_type)() },
                site: site.clone(),
                pair: comparison.clone(),
            });
        }
    }

    fn fork(&self) -> Self {
        Simulation::new(self.changes, self.rows, self.runner, self.own_configs)
    }

    fn join(&mut self, other: Self) {
        self.comparisons.extend(other.comparisons);
        self.saw_a_call |= other.saw_a_call;
        self.calls.extend(other.calls);
        self.waiting.extend(other.waiting);
        other.examples.into_iter().for_each(|(topic, example)| self.offer(topic, example));
    }
}
