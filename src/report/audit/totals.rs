//! Sums up an audit's new denials batch by batch, so that they are never all in memory.

use std::cmp::Reverse;
use std::collections::BTreeMap;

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

/// What a table's row says of some denials. Every denial may have a reason of its own, and so a
/// row, which therefore holds only ids.
#[derive(Default)]
pub(super) struct Total {
    pub count: usize,
    /// Whether they count in the headline.
    pub is_counted: bool,
    pub origins: HashSet<ArcStr>,
    /// The aftermath that goes furthest, and how many had it.
    pub then: Option<(Aftermath, usize)>,
    /// The latest, in order of time.
    sample: Vec<ArcStr>,
    /// One whose rule or hook is uncertain.
    pub uncertain: Option<ArcStr>,
    /// It is empty unless the report links its rows to them.
    pub ids: Vec<ArcStr>,
}

impl Total {
    fn add(&mut self, denials: &[&Denial], detail: TotalsDetail) {
        self.count += denials.len();
        self.is_counted = denials[0].counts();
        self.origins.extend(denials.iter().filter_map(|denial| denial.origin.clone()));
        for aftermath in denials.iter().filter_map(|denial| denial.aftermath) {
            match &mut self.then {
                Some((furthest, count)) if *furthest == aftermath => *count += 1,
                Some((furthest, _)) if *furthest < aftermath => {}
                then => *then = Some((aftermath, 1)),
            }
        }
        let latest = &denials[denials.len().saturating_sub(SAMPLE)..];
        self.sample.extend(latest.iter().map(|denial| denial.id.clone()));
        self.sample.drain(..self.sample.len().saturating_sub(SAMPLE));
        self.sample.shrink_to(SAMPLE);
        if let Some(uncertain) = denials.iter().find(|denial| is_uncertain(denial)) {
            self.uncertain = Some(uncertain.id.clone());
        }
        if detail == TotalsDetail::LinkedTables {
            self.ids.extend(denials.iter().map(|denial| denial.id.clone()));
        }
    }
}

/// The denials of one rule, hook or command.
pub(super) struct Named {
    pub count: usize,
    pub origins: HashSet<ArcStr>,
    pub first: ArcStr,
}

/// How much the report needs.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) enum TotalsDetail {
    /// No table is written, but the ledger remembers the names.
    Names,
    #[default]
    Tables,
    /// Each row lists its denials.
    LinkedTables,
}

#[derive(Default)]
pub(crate) struct Totals {
    detail: TotalsDetail,
    pub(super) blockers: BTreeMap<Blocker, Total>,
    /// In boxes, so that the table's spare room is small.
    pub(super) topics: HashMap<Box<(Blocker, Topic)>, Box<Total>>,
    pub(super) named: HashMap<FirstSeen, Named>,
    pub(super) origins: DeniedByOrigin,
    /// By id, the denials that the report's rows quote.
    pub(super) quoted: HashMap<ArcStr, Denial>,
}

impl Totals {
    pub(crate) fn new(detail: TotalsDetail) -> Totals {
        Totals { detail, ..Totals::default() }
    }

    /// The batches come in order of time.
    pub(crate) fn add(&mut self, denials: &[Denial]) {
        for name in group(named(denials)) {
            let first = name.denials[0].id.clone();
            let none = Named { count: 0, origins: HashSet::default(), first };
            let named = self.named.entry(name.key).or_insert(none);
            named.count += name.denials.len();
            named.origins.extend(name.denials.iter().filter_map(|denial| denial.origin.clone()));
        }
        if self.detail == TotalsDetail::Names {
            return;
        }
        self.origins.add(denials);
        for blocker in group(denials.iter().map(|denial| (denial.blocker, denial))) {
            self.blockers.entry(blocker.key).or_default().add(&blocker.denials, self.detail);
            for topic in by_topic(&blocker.denials) {
                let total = self.topics.entry((blocker.key, topic.key).into()).or_default();
                total.add(&topic.denials, self.detail);
            }
        }
    }

    /// The largest first.
    pub(super) fn topics_of(&self, blocker: Blocker) -> Vec<(&Topic, &Total)> {
        let its_own = self.topics.iter().filter(|(key, _)| key.0 == blocker);
        let mut topics: Vec<_> = its_own.map(|(key, total)| (&key.1, &**total)).collect();
        topics.sort_unstable_by_key(|&(topic, total)| (Reverse(total.count), topic));
        topics
    }

    /// The ids that a report with `top` rows to a table quotes. Give their denials to `quote`.
    pub(crate) fn to_quote(&self, top: usize, first_seen: &[FirstSeen]) -> Vec<&str> {
        let rows = self.blockers.keys().flat_map(|&it| self.topics_of(it).into_iter().take(top));
        let in_rows = rows.flat_map(|(_, total)| total.sample.iter().chain(&total.uncertain));
        let firsts = first_seen.iter().map(|name| &self.named[name].first);
        in_rows.chain(firsts).map(ArcStr::as_str).collect()
    }

    pub(crate) fn quote(&mut self, denials: &[Denial]) {
        self.quoted.extend(denials.iter().map(|denial| (denial.id.clone(), denial.clone())));
    }

    pub(super) fn sample(&self, total: &Total) -> Vec<&Denial> {
        total.sample.iter().map(|id| &self.quoted[id]).collect()
    }

    pub(super) fn latest(&self, total: &Total) -> &Denial {
        let sample = self.sample(total);
        sample.iter().rfind(|denial| denial.time.is_some()).unwrap_or(&sample[0])
    }

    /// The rules, hooks and commands, the most frequent first.
    pub(crate) fn names(&self) -> Vec<&FirstSeen> {
        let mut names: Vec<_> = self.named.keys().collect();
        names.sort_unstable_by_key(|&name| (Reverse(self.named[name].count), name));
        names
    }
}

/// The rules, hooks and commands of these denials.
pub(crate) fn names(denials: &[Denial]) -> Vec<FirstSeen> {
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
