//! Sums up an audit's new denials batch by batch, so that they are never all in memory.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::denial::{Aftermath, Blocker, Denial};
use crate::ledger::FirstSeen;
use crate::report::action::action;
use crate::report::groups::{group, is_uncertain};
use crate::report::origins::DeniedByOrigin;
use crate::report::topic::{Topic, by_topic};
use crate::tool::Tool;

/// A row names the calls of this many of its latest denials.
const SAMPLE: usize = 5;

/// What a table's row says of some denials.
#[derive(Default)]
pub(super) struct Total {
    pub count: usize,
    pub origins: HashSet<ArcStr>,
    pub aftermaths: BTreeMap<Aftermath, usize>,
    /// The latest, in order of time.
    pub sample: VecDeque<Denial>,
    /// One whose rule or hook is uncertain.
    pub uncertain: Option<Box<Denial>>,
    /// It is empty unless the report links its rows to them.
    pub ids: Vec<ArcStr>,
}

impl Total {
    fn add(&mut self, denials: &[&Denial], keeps_ids: bool) {
        self.count += denials.len();
        self.origins.extend(denials.iter().filter_map(|denial| denial.origin.clone()));
        for aftermath in denials.iter().filter_map(|denial| denial.aftermath) {
            *self.aftermaths.entry(aftermath).or_default() += 1;
        }
        let latest = &denials[denials.len().saturating_sub(SAMPLE)..];
        self.sample.extend(latest.iter().copied().cloned());
        self.sample.drain(..self.sample.len().saturating_sub(SAMPLE));
        if let Some(&uncertain) = denials.iter().find(|denial| is_uncertain(denial)) {
            self.uncertain.get_or_insert_with(|| uncertain.clone().into());
        }
        if keeps_ids {
            self.ids.extend(denials.iter().map(|denial| denial.id.clone()));
        }
    }

    pub fn latest(&self) -> &Denial {
        self.sample.iter().rfind(|denial| denial.time.is_some()).unwrap_or(&self.sample[0])
    }
}

/// The denials of one rule, hook or command.
pub(super) struct Named {
    pub count: usize,
    pub origins: HashSet<ArcStr>,
    pub first: Denial,
}

#[derive(Default)]
pub struct Totals {
    keeps_ids: bool,
    pub(super) blockers: BTreeMap<Blocker, Total>,
    pub(super) topics: HashMap<(Blocker, Topic), Total>,
    pub(super) named: HashMap<FirstSeen, Named>,
    pub(super) origins: DeniedByOrigin,
}

impl Totals {
    /// `keeps_ids` is for a report that links each row to its denials.
    pub fn new(keeps_ids: bool) -> Totals {
        Totals { keeps_ids, ..Totals::default() }
    }

    /// The batches come in order of time.
    pub fn add(&mut self, denials: &[Denial]) {
        self.origins.add(denials);
        for blocker in group(denials.iter().map(|denial| (denial.blocker, denial))) {
            self.blockers.entry(blocker.key).or_default().add(&blocker.denials, self.keeps_ids);
            for topic in by_topic(&blocker.denials) {
                let total = self.topics.entry((blocker.key, topic.key)).or_default();
                total.add(&topic.denials, self.keeps_ids);
            }
        }
        for name in group(named(denials)) {
            let first = name.denials[0].clone();
            let none = Named { count: 0, origins: HashSet::default(), first };
            let named = self.named.entry(name.key).or_insert(none);
            named.count += name.denials.len();
            named.origins.extend(name.denials.iter().filter_map(|denial| denial.origin.clone()));
        }
    }

    /// The rules, hooks and commands, the most frequent first.
    pub fn names(&self) -> Vec<&FirstSeen> {
        let mut names: Vec<_> = self.named.keys().collect();
        names.sort_unstable_by_key(|&name| (Reverse(self.named[name].count), name));
        names
    }
}

/// The rules, hooks and commands of these denials.
pub fn names(denials: &[Denial]) -> Vec<FirstSeen> {
    named(denials).into_iter().map(|(name, _)| name).collect()
}

fn named(denials: &[Denial]) -> Vec<(FirstSeen, &Denial)> {
    let named = denials.par_iter().flat_map_iter(|denial| {
        let is_shell = denial.tool.as_ref().is_some_and(|tool| Tool::named(tool).is_shell());
        let command =
            if is_shell && denial.subject.is_some() { Some(action(denial)) } else { None };
        let names =
            [("rule", denial.rule.clone()), ("hook", denial.hook.clone()), ("command", command)];
        names.into_iter().filter_map(move |(kind, name)| {
            Some((FirstSeen { kind, name: name?.to_string() }, denial))
        })
    });
    named.collect()
}
