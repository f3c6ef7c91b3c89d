//! Denials set against calls.

use arcstr::ArcStr;
use foldhash::HashSet;
use jiff::civil::DateTime;

use crate::analysis::counts::CountedCall;
use crate::denial::{Blocker, Denial};
use crate::report::{View, thousands};

#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub struct Rate {
    pub denials: u64,
    /// The denials of sessions whose calls were read. Others would swell the rate.
    pub rated: u64,
    pub calls: u64,
}

impl Rate {
    pub fn add(&mut self, other: Rate) {
        self.denials += other.denials;
        self.rated += other.rated;
        self.calls += other.calls;
    }

    pub fn per_thousand(self) -> Option<f64> {
        (self.calls > 0).then(|| 1000.0 * self.rated as f64 / self.calls as f64)
    }

    /// A rate above zero never reads as zero.
    pub fn text(self) -> Option<String> {
        self.per_thousand().map(|rate| match rate {
            0.0 => "0".to_owned(),
            ..0.05 => "<0.1".to_owned(),
            ..99.95 => format!("{rate:.1}"),
            _ => thousands(rate.round() as u64),
        })
    }
}

/// A denial that counts, or some calls.
pub struct Event<'a> {
    /// On the wall clock of the report's zone.
    pub time: Option<DateTime>,
    pub origin: Option<&'a ArcStr>,
    pub blocker: Option<Blocker>,
    pub rate: Rate,
}

/// Everything that a rate is made of.
pub struct Sample<'a>(pub Vec<Event<'a>>);

impl<'a> Sample<'a> {
    pub fn new(view: &View<'a>, calls: &'a [CountedCall]) -> Sample<'a> {
        let local = |time| view.timezone.to_datetime(time);
        let settings = calls.iter().map(|call| &call.setting);
        let read: HashSet<_> = settings.map(|it| (&it.origin, &it.session_id)).collect();
        let has_calls = |denial: &Denial| {
            [&denial.session_id, &None].iter().any(|&it| read.contains(&(&denial.origin, it)))
        };
        let counted = view.scan.denials.iter().filter(|denial| denial.counts());
        let denials = counted.map(|denial| Event {
            time: denial.time.map(local),
            origin: denial.origin.as_ref(),
            blocker: Some(denial.blocker),
            rate: Rate { denials: 1, rated: has_calls(denial).into(), calls: 0 },
        });
        let calls = calls.iter().map(|call| Event {
            time: call.time.map(local),
            origin: call.setting.origin.as_ref(),
            blocker: None,
            rate: Rate { calls: call.count.into(), ..Rate::default() },
        });
        Sample(denials.chain(calls).collect())
    }

    pub fn rate(&self, wanted: impl Fn(&Event) -> bool) -> Rate {
        let mut rate = Rate::default();
        self.0.iter().filter(|event| wanted(event)).for_each(|event| rate.add(event.rate));
        rate
    }

    /// The earliest and the latest time.
    pub fn extent(&self) -> Option<(DateTime, DateTime)> {
        let times = || self.0.iter().filter_map(|event| event.time);
        times().min().zip(times().max())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_needs_calls_and_is_never_rounded_to_nothing() {
        let text = |rated, calls| Rate { denials: rated, rated, calls }.text();
        assert_eq!(text(3, 0), None);
        let texts = [(0, 9), (1, 90_000), (3, 400), (2, 3)].map(|(of, all)| text(of, all).unwrap());
        assert_eq!(texts, ["0", "<0.1", "7.5", "667"]);
    }
}
