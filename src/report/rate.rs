//! Denials per 1,000 calls.

use std::iter::Sum;

use arcstr::ArcStr;
use foldhash::HashSet;

use super::totals::Subtotal;
use super::{Cell, plural, thousands};
use crate::denial::Denial;
use crate::source::CountedCall;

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
}

impl Sum for Rate {
    fn sum<I: Iterator<Item = Rate>>(rates: I) -> Rate {
        let mut sum = Rate::default();
        rates.for_each(|rate| sum.add(rate));
        sum
    }
}

impl From<Rate> for Cell {
    fn from(rate: Rate) -> Cell {
        rate.per_thousand().map(Cell::Rate).into()
    }
}

/// Returns the rate with one decimal. A rate above zero never reads as zero.
pub(crate) fn rate_text(rate: f64) -> String {
    match (rate * 10.0).round() as u64 {
        0 if rate > 0.0 => "<0.1".to_owned(),
        tenths => format!("{}.{}", thousands(tenths / 10), tenths % 10),
    }
}

/// The calls that were counted, and whose they were.
pub(crate) struct CallCounts<'a> {
    pub total: u64,
    /// Each origin and session.
    sessions: HashSet<(&'a Option<ArcStr>, &'a Option<ArcStr>)>,
}

impl<'a> CallCounts<'a> {
    pub(crate) fn of(calls: &'a [CountedCall]) -> CallCounts<'a> {
        let settings = calls.iter().map(|call| &call.setting);
        CallCounts {
            total: calls.iter().map(|call| u64::from(call.count)).sum(),
            sessions: settings.map(|setting| (&setting.origin, &setting.session_id)).collect(),
        }
    }

    /// Returns what some denials of one session add to a rate. They are rated if the session's
    /// calls were counted. Counts that name no session stand for all sessions of their origin.
    fn share(&self, origin: &Option<ArcStr>, session: &Option<ArcStr>, denials: u64) -> Rate {
        let has_calls = [session, &None].iter().any(|&id| self.sessions.contains(&(origin, id)));
        Rate { denials, rated: if has_calls { denials } else { 0 }, calls: 0 }
    }

    pub(crate) fn share_of(&self, denial: &Denial) -> Rate {
        self.share(&denial.origin, &denial.session_id, 1)
    }

    pub(crate) fn rate(&self, denials: &Subtotal, calls: u64) -> Rate {
        let sessions = denials.sessions.iter();
        Rate { calls, ..sessions.map(|((origin, id), &count)| self.share(origin, id, count)).sum() }
    }

    /// Returns sentences on the rate of all these denials, and on what it leaves out.
    pub(crate) fn notes(&self, denials: &[Denial]) -> Vec<String> {
        let counted = denials.iter().filter(|denial| denial.counts());
        let all = Rate { calls: self.total, ..counted.map(|denial| self.share_of(denial)).sum() };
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
