//! The rules, hooks and commands that a report is the first to show.

use std::cmp::Reverse;

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::denial::{Aftermath, Blocker, Denial};
use crate::ledger::FirstSeen;
use crate::report::action::{action, call_cell};
use crate::report::columns::{CALLS, ID, ORIGINS};
use crate::report::totals::DenialsById;
use crate::report::{Column, Table, View};
use crate::sorting::Sorting;
use crate::tool::Tool;

/// These are a person's own answers, of which an audit gives only the number.
pub(super) const ANSWERS: [Blocker; 2] = [Blocker::UserRejected, Blocker::DialogDeclined];

/// The rules, hooks and commands of the new denials, summed batch by batch.
#[derive(Default)]
pub(crate) struct Names(HashMap<FirstSeen, NameUse>);

#[derive(Default)]
struct NameUse {
    denials: usize,
    origins: HashSet<ArcStr>,
    first_id: ArcStr,
}

impl Names {
    pub(crate) fn add(&mut self, denials: &[Denial]) {
        let by_guards = denials.par_iter().filter(|denial| !is_persons_answer(denial));
        let named: Vec<_> = by_guards.map(|denial| (denial, names_of(denial))).collect();
        for (denial, names) in named {
            for name in names {
                let unused = NameUse { first_id: denial.id.clone(), ..NameUse::default() };
                let sum = self.0.entry(name).or_insert(unused);
                sum.denials += 1;
                sum.origins.extend(denial.origin.clone());
            }
        }
    }

    pub(super) fn first_id(&self, name: &FirstSeen) -> &ArcStr {
        &self.0[name].first_id
    }

    pub(crate) fn most_frequent_first(&self) -> Vec<&FirstSeen> {
        let mut names: Vec<_> = self.0.keys().collect();
        names.order_by_key(|&name| (Reverse(self.0[name].denials), name));
        names
    }
}

/// Returns the rules, hooks and commands of these denials.
pub(crate) fn names(denials: &[Denial]) -> Vec<FirstSeen> {
    denials.par_iter().flat_map_iter(names_of).collect()
}

fn names_of(denial: &Denial) -> Vec<FirstSeen> {
    let is_shell = denial.tool.as_ref().is_some_and(|tool| Tool::named(tool).is_shell());
    let command = (is_shell && denial.subject.is_some()).then(|| action(denial));
    let names = [("rule", &denial.rule), ("hook", &denial.hook), ("command", &command)].into_iter();
    names
        .filter_map(|(kind, name)| Some(FirstSeen { kind, name: name.as_ref()?.to_string() }))
        .collect()
}

fn is_persons_answer(denial: &Denial) -> bool {
    ANSWERS.contains(&denial.blocker) && denial.aftermath != Some(Aftermath::Workaround)
}

pub(super) fn first_seen(
    view: &View,
    names: &Names,
    firsts: &[FirstSeen],
    denials: &DenialsById,
    shows_origins: bool,
) -> Table {
    let rows: Vec<_> = firsts.iter().map(|name| (name, &names.0[name])).collect();
    let mut ids = HashMap::<_, Vec<_>>::default();
    let by_guards = view.scan.denials.iter().filter(|denial| !is_persons_answer(denial));
    for denial in by_guards.filter(|_| !firsts.is_empty()) {
        for name in names_of(denial) {
            ids.entry(name).or_default().push(denial.id.clone());
        }
    }
    let first_call = Column::elastic("subject", "First call");
    Table::of("first_seen", "Seen for the first time", &rows)
        .column(CALLS, |(_, sum)| sum.denials)
        .column(ORIGINS.shown_if(shows_origins), |(_, sum)| sum.origins.len())
        .column(Column::fixed("kind", "Kind"), |(name, _)| name.kind)
        .column(Column::elastic("name", "Name"), |(name, _)| name.name.as_str())
        .column(first_call, |(_, sum)| call_cell(denials.get(&sum.first_id)))
        .column(ID, |(_, sum)| view.id(&sum.first_id))
        .linked(|(name, _)| ids.get(*name).cloned().unwrap_or_default())
        .finish()
}
