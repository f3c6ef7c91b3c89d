//! Denials per 1,000 calls.

use arcstr::ArcStr;
use foldhash::HashSet;

use super::{Cell, Column, View, plural};
use crate::denial::Denial;

pub const ALL_CALLS: Column = Column::fixed("all_calls", "All calls");
pub const PER_THOUSAND: Column = Column::fixed("per_1000", "Per 1,000");

/// It stands among numbers, and is set like them.
pub const BELOW_ONE: &str = "<1";

/// The calls that were counted, and whose they were.
pub struct Counted<'a> {
    pub total: u64,
    for_machines: bool,
    sessions: HashSet<&'a ArcStr>,
    /// The origins with counts that name no session.
    origins: HashSet<&'a ArcStr>,
}

impl<'a> Counted<'a> {
    pub fn of(view: &View<'a>) -> Counted<'a> {
        let (sessions, origins) = Default::default();
        let mut counted = Counted { total: 0, for_machines: view.for_machines, sessions, origins };
        for call in &view.scan.calls {
            counted.total += u64::from(call.count);
            match &call.setting.session_id {
                Some(session) => counted.sessions.extend([session]),
                None => counted.origins.extend(&call.setting.origin),
            }
        }
        counted
    }

    /// Whether the denial's input also held the calls around it. An export or a hook log does not.
    fn covers(&self, denial: &Denial) -> bool {
        denial.session_id.as_ref().is_some_and(|it| self.sessions.contains(it))
            || denial.origin.as_ref().is_some_and(|it| self.origins.contains(it))
    }

    /// The cells of `ALL_CALLS` and `PER_THOUSAND`. They are empty if `calls` leaves out the calls
    /// around any of the denials.
    pub fn cells(&self, denials: &[&Denial], calls: u64) -> [Cell; 2] {
        if calls == 0 || !denials.iter().all(|denial| self.covers(denial)) {
            return [Cell::Empty, Cell::Empty];
        }
        [Cell::Count(calls), self.per_thousand(denials.len(), calls)]
    }

    /// For people, a rate above zero never reads as zero.
    fn per_thousand(&self, denials: usize, calls: u64) -> Cell {
        match (denials as u64 * 1000 + calls / 2) / calls {
            0 if denials > 0 && !self.for_machines => Cell::text(BELOW_ONE),
            rate => Cell::Count(rate),
        }
    }

    /// The rate of the whole report, or why some rows have none.
    pub fn note(&self, view: &View) -> Option<String> {
        let denials = || view.scan.denials.iter().filter(|denial| denial.counts());
        match denials().filter(|denial| !self.covers(denial)).count() {
            0 if self.total == 0 => None,
            0 => Some(format!(
                "In all: {:.1} per 1,000 of {}.",
                denials().count() as f64 * 1000.0 / self.total as f64,
                plural(self.total as usize, "call")
            )),
            lacking => Some(format!(
                "There is no rate for {} whose input, such as an export, holds no other calls.",
                plural(lacking, "denial")
            )),
        }
    }
}
