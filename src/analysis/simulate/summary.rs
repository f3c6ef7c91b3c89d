//! Counts each replayed call once, whatever the order in which its copies were read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashSet;
use jiff::Timestamp;
use rayon::prelude::*;

use super::comparison::PolicyPair;
use super::{CallRow, ChangeTopic, Consequence, Example, Gathered, Replayed};
use crate::settings::Mode;
use crate::settings::rule::List;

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
        self.ran += usize::from(call.fate.ran());
        self.last = self.last.max(call.time);
        if let Some(session) = &call.setting.session_id
            && !self.sessions.contains(session)
        {
            self.sessions.insert(session.clone());
        }
        if let Some(origin) = &call.setting.origin
            && !self.origins.contains(origin)
        {
            self.origins.insert(origin.clone());
        }
    }
}

#[derive(Default)]
pub(crate) struct Summary {
    /// The input held a call, even if the options left it out.
    pub saw_a_call: bool,
    pub all: Count,
    pub effects: BTreeMap<Consequence, Count>,
    /// The commonest come first.
    pub topics: Vec<(ChangeTopic, Count, Example)>,
    /// The calls that slipped past one new rule or more.
    pub slipped: usize,
    /// For each origin, its calls, and how many of them have each effect.
    pub origins: BTreeMap<ArcStr, (usize, BTreeMap<Consequence, usize>)>,
    /// The rules that the change brings to any project.
    pub new_rules: BTreeSet<(List, ArcStr)>,
    /// The modes that sessions would be in by default after the change.
    pub default_modes: HashSet<Mode>,
    /// The calls whose verdict both the client and the replay give, and those where they agree.
    pub recorded: usize,
    pub agreed: usize,
    pub without_mode: usize,
    pub without_all_settings: usize,
    /// In order of time.
    pub rows: Vec<CallRow>,
}

impl Summary {
    pub(super) fn of(
        Gathered { saw_a_call, mut calls, topics }: Gathered,
        comparisons: impl Iterator<Item = Arc<PolicyPair>>,
    ) -> Summary {
        let mut summary = Summary { saw_a_call, ..Summary::default() };
        for comparison in comparisons {
            summary.new_rules.extend(comparison.new_rules().map(|it| (it.list, it.text.clone())));
            summary.default_modes.insert(comparison.after.mode(None));
        }
        let mut topics: Vec<_> = topics.into_iter().collect();
        topics.sort_unstable_by_key(|(_, (number, _))| *number);
        let topics = topics.into_iter().map(|(it, (_, example))| (it, Count::default(), example));
        summary.topics = topics.collect();

        // Of a call's copies, the one that tells most is kept.
        let doubts = |it: &Replayed| {
            let setting = &it.setting;
            (it.key, it.fate, !setting.has_all_settings, !setting.has_mode, it.agrees.is_none())
        };
        calls.par_sort_by(|a, b| doubts(a).cmp(&doubts(b)).then_with(|| a.setting.cmp(&b.setting)));
        calls.dedup_by_key(|call| call.key);
        calls.into_iter().for_each(|call| summary.add(call));

        summary.topics.retain(|(_, count, _)| count.calls > 0);
        summary.topics.sort_unstable_by(|a, b| (b.1.calls, &a.0).cmp(&(a.1.calls, &b.0)));
        summary.rows.par_sort_unstable_by(|a, b| {
            (a.time, &a.setting.file, a.line, &a.id).cmp(&(b.time, &b.setting.file, b.line, &b.id))
        });
        summary
    }

    fn add(&mut self, call: Replayed) {
        self.all.add(&call);
        self.recorded += usize::from(call.agrees.is_some());
        self.agreed += usize::from(call.agrees == Some(true));
        self.without_mode += usize::from(!call.setting.has_mode);
        self.without_all_settings += usize::from(!call.setting.has_all_settings);
        let origin = call.setting.origin.clone().unwrap_or_default();
        let (calls_of_origin, effects_in_origin) = self.origins.entry(origin).or_default();
        *calls_of_origin += 1;
        let mut has_slipped = false;
        for &number in &call.topics {
            let (topic, count, _) = &mut self.topics[number as usize];
            count.add(&call);
            has_slipped |= matches!(topic, ChangeTopic::Slipped { .. });
            if let ChangeTopic::Changed(effect, _) = topic {
                self.effects.entry(*effect).or_default().add(&call);
                *effects_in_origin.entry(*effect).or_default() += 1;
            }
        }
        self.slipped += usize::from(has_slipped);
        self.rows.extend(call.row.map(|row| *row));
    }

    pub(crate) fn count_of(&self, wanted: &ChangeTopic) -> Option<&Count> {
        self.topics.iter().find(|(topic, ..)| topic == wanted).map(|(_, count, _)| count)
    }

    pub(crate) fn calls_of(&self, wanted: &ChangeTopic) -> usize {
        self.count_of(wanted).map_or(0, |count| count.calls)
    }

    pub(crate) fn calls_with(&self, effect: Consequence) -> usize {
        self.effects.get(&effect).map_or(0, |count| count.calls)
    }
}
