//! Denials per 1,000 calls.

use arcstr::ArcStr;
use foldhash::HashSet;

use super::{Cell, Column, View, plural, thousands};
use crate::denial::Denial;
use crate::source::CountedCall;

pub(crate) const ALL_CALLS: Column = Column::fixed("all_calls", "All calls");
pub(crate) const PER_THOUSAND: Column = Column::fixed("per_1000", "Per 1,000");
pub(crate) const UNCOUNTED: Column = Column::fixed("uncounted", "Not counted");

#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) struct Rate {
    pub denials: u64,
    /// The denials of sessions whose calls were counted. Others would swell the rate.
    pub rated: u64,
    pub calls: u64,
}

impl Rate {
    pub(crate) fn add(&mut self, other: Rate) {
        self.denials += other.denials;
        self.rated += other.rated;
        self.calls += other.calls;
    }

    /// There is none without calls, or if the calls say nothing of any of the denials.
    pub(crate) fn per_thousand(self) -> Option<f64> {
        if self.calls == 0 || (self.rated == 0 && self.denials > 0) {
            return None;
        }
        Some(1000.0 * self.rated as f64 / self.calls as f64)
    }

    pub(crate) fn text(self) -> Option<String> {
        self.per_thousand().map(rate_text)
    }

    pub(crate) fn cell(self) -> Cell {
        self.per_thousand().map_or(Cell::Empty, Cell::Rate)
    }
}

/// One decimal. A rate above zero never reads as zero.
pub(crate) fn rate_text(rate: f64) -> String {
    match (rate * 10.0).round() as u64 {
        0 if rate > 0.0 => "<0.1".to_owned(),
        tenths => format!("{}.{}", thousands(tenths / 10), tenths % 10),
    }
}

/// The calls that were counted, and whose they were.
pub(crate) struct Counted<'a> {
    pub total: u64,
    /// Each origin and session.
    sessions: HashSet<(&'a Option<ArcStr>, &'a Option<ArcStr>)>,
}

impl<'a> Counted<'a> {
    pub(crate) fn of(calls: &'a [CountedCall]) -> Counted<'a> {
        let settings = calls.iter().map(|call| &call.setting);
        Counted {
            total: calls.iter().map(|call| u64::from(call.count)).sum(),
            sessions: settings.map(|it| (&it.origin, &it.session_id)).collect(),
        }
    }

    /// The rate of so many denials of one session, before any calls are added. An export or a hook
    /// log holds no calls. Counts that name no session stand for all of their origin's.
    pub(crate) fn in_session(
        &self,
        origin: &Option<ArcStr>,
        session: &Option<ArcStr>,
        denials: u64,
    ) -> Rate {
        let has_calls = [session, &None].iter().any(|&it| self.sessions.contains(&(origin, it)));
        Rate { denials, rated: if has_calls { denials } else { 0 }, calls: 0 }
    }

    pub(crate) fn rate<'d>(
        &self,
        denials: impl IntoIterator<Item = &'d Denial>,
        calls: u64,
    ) -> Rate {
        let mut rate = Rate { calls, ..Rate::default() };
        denials.into_iter().for_each(|it| rate.add(self.in_session(&it.origin, &it.session_id, 1)));
        rate
    }

    /// The cells of `ALL_CALLS` and `PER_THOUSAND`.
    pub(crate) fn cells(&self, denials: &[&Denial], calls: u64) -> [Cell; 2] {
        let all_calls = if calls == 0 { Cell::Empty } else { Cell::Count(calls) };
        [all_calls, self.rate(denials.iter().copied(), calls).cell()]
    }

    /// The rate of the whole report, and what it leaves out.
    pub(crate) fn notes(&self, view: &View) -> Vec<String> {
        let all = self.rate(view.scan.denials.iter().filter(|it| it.counts()), self.total);
        let calls = plural(self.total as usize, "call");
        let mut notes =
            Vec::from_iter(all.text().map(|rate| format!("In all: {rate} per 1,000 of {calls}.")));
        if all.rated < all.denials {
            notes.push(format!(
                "Rates leave out {} whose input, such as an export, holds no other calls.",
                plural((all.denials - all.rated) as usize, "denial")
            ));
        }
        notes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_needs_calls_and_is_never_rounded_to_nothing() {
        let text = |rated, calls| Rate { denials: rated, rated, calls }.text();
        assert_eq!(text(3, 0), None);
        assert_eq!(Rate { denials: 3, rated: 0, calls: 9 }.text(), None);
        let texts = [(0, 9), (1, 90_000), (2, 3), (3, 3)].map(|(of, all)| text(of, all).unwrap());
        assert_eq!(texts, ["0.0", "<0.1", "666.7", "1,000.0"]);
    }
}
