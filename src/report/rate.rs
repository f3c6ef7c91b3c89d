//! Denials per 1,000 calls.
//!
//! In bypass mode nobody is asked, so a rate falls when the guards are switched off. A rate
//! therefore carries the share of its calls that ran so.

use std::iter::Sum;

use arcstr::ArcStr;
use foldhash::HashSet;

use super::totals::Subtotal;
use super::{Cell, Column, plural, thousands};
use crate::denial::Denial;
use crate::source::CountedCall;

pub(super) const BYPASS_MODE: &str = "bypassPermissions";
pub(crate) const BYPASS_PERCENT: Column = Column::fixed("bypass_percent", "Bypass %");

#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) struct Rate {
    pub denials: u64,
    /// The denials of sessions whose calls were counted. Others would swell the rate.
    pub rated: u64,
    pub calls: u64,
    /// The calls that ran in bypass mode.
    pub bypassed: u64,
    /// The calls whose mode the client did not record.
    pub modeless: u64,
}

impl Rate {
    pub(super) fn of_calls(call: &CountedCall) -> Rate {
        let calls = call.count.into();
        let rate = Rate { calls, ..Rate::default() };
        match call.setting.permission_mode.as_deref() {
            Some(BYPASS_MODE) => Rate { bypassed: calls, ..rate },
            Some(_) => rate,
            None => Rate { modeless: calls, ..rate },
        }
    }

    pub(crate) fn add(&mut self, other: Rate) {
        self.denials += other.denials;
        self.rated += other.rated;
        self.calls += other.calls;
        self.bypassed += other.bypassed;
        self.modeless += other.modeless;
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

    /// There is none unless some call states its mode.
    pub(crate) fn bypass_percent(self) -> Option<f64> {
        (self.calls > self.modeless).then(|| 100.0 * self.bypassed as f64 / self.calls as f64)
    }

    pub(crate) fn bypass_cell(self) -> Cell {
        self.bypass_percent().map(Cell::Rate).into()
    }

    /// Returns "58%", or None if no call is known to have run in bypass mode.
    pub(crate) fn bypass_text(self) -> Option<String> {
        match self.bypass_percent().filter(|_| self.bypassed > 0)?.round() {
            0.0 => Some("<1%".to_owned()),
            percent => Some(format!("{percent}%")),
        }
    }

    /// Returns what goes with the rate in a sentence: "58% in bypass mode".
    pub(crate) fn bypass_clause(self) -> String {
        let share = match self.bypass_text() {
            _ if self.bypass_percent().is_none() => "an unknown share".to_owned(),
            Some(share) if self.modeless > 0 => format!("{share} or more"),
            Some(share) => share,
            None if self.modeless > 0 => "none known to be".to_owned(),
            None => "none".to_owned(),
        };
        share + " in bypass mode"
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
    pub all: Rate,
    /// Each origin and session.
    sessions: HashSet<(&'a Option<ArcStr>, &'a Option<ArcStr>)>,
}

impl<'a> CallCounts<'a> {
    pub(crate) fn of(calls: &'a [CountedCall]) -> CallCounts<'a> {
        let settings = calls.iter().map(|call| &call.setting);
        let all: Rate = calls.iter().map(Rate::of_calls).sum();
        CallCounts {
            total: all.calls,
            all,
            sessions: settings.map(|setting| (&setting.origin, &setting.session_id)).collect(),
        }
    }

    /// Returns what some denials of one session add to a rate. They are rated if the session's
    /// calls were counted. Counts that name no session stand for all sessions of their origin.
    fn share(&self, origin: &Option<ArcStr>, session: &Option<ArcStr>, denials: u64) -> Rate {
        let has_calls = [session, &None].iter().any(|&id| self.sessions.contains(&(origin, id)));
        Rate { denials, rated: if has_calls { denials } else { 0 }, ..Rate::default() }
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
        let all: Rate = counted.map(|denial| self.share_of(denial)).chain([self.all]).sum();
        let calls = format!("{}, {}", plural(self.total as usize, "call"), all.bypass_clause());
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
        let text = |rated, calls| Rate { denials: rated, rated, calls, ..Rate::default() }.text();
        assert_eq!(text(3, 0), None);
        assert_eq!(Rate { denials: 3, rated: 0, calls: 9, ..Rate::default() }.text(), None);
        let texts = [(0, 9), (1, 90_000), (2, 3), (3, 3)].map(|(of, all)| text(of, all).unwrap());
        assert_eq!(texts, ["0.0", "<0.1", "666.7", "1,000.0"]);
    }

    #[test]
    fn calls_of_an_unknown_mode_do_not_pass_for_guarded_ones() {
        let clauses =
            [(0, 0), (580, 0), (1, 0), (0, 250), (0, 1000)].map(|(bypassed, modeless)| {
                Rate { calls: 1000, bypassed, modeless, ..Rate::default() }.bypass_clause()
            });
        let expected = [
            "none in bypass mode",
            "58% in bypass mode",
            "<1% in bypass mode",
            "none known to be in bypass mode",
            "an unknown share in bypass mode",
        ];
        assert_eq!(clauses, expected);
    }
}
