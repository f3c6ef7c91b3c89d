//! Denials and calls as one list of events, from which any rate can be taken.

use arcstr::ArcStr;
use jiff::civil::DateTime;

use crate::denial::Blocker;
use crate::report::View;
use crate::report::rate::{Counted, Rate};
use crate::source::CountedCall;

/// A denial that counts, or some calls.
pub(crate) struct Observation<'a> {
    /// On the wall clock of the report's zone.
    pub time: Option<DateTime>,
    pub origin: Option<&'a ArcStr>,
    pub blocker: Option<Blocker>,
    pub rate: Rate,
}

/// Everything that a rate is made of.
pub(crate) struct Sample<'a>(pub Vec<Observation<'a>>);

impl<'a> Sample<'a> {
    pub(crate) fn new(view: &View<'a>, calls: &'a [CountedCall]) -> Sample<'a> {
        let local = |time| view.timezone.to_datetime(time);
        let counted = Counted::of(calls);
        let denials =
            view.scan.denials.iter().filter(|denial| denial.counts()).map(|denial| Observation {
                time: denial.time.map(local),
                origin: denial.origin.as_ref(),
                blocker: Some(denial.blocker),
                rate: counted.rate([denial], 0),
            });
        let calls = calls.iter().map(|call| Observation {
            time: call.time.map(local),
            origin: call.setting.origin.as_ref(),
            blocker: None,
            rate: Rate { calls: call.count.into(), ..Rate::default() },
        });
        Sample(denials.chain(calls).collect())
    }

    pub(crate) fn rate(&self, wanted: impl Fn(&Observation) -> bool) -> Rate {
        let mut rate = Rate::default();
        self.0.iter().filter(|event| wanted(event)).for_each(|event| rate.add(event.rate));
        rate
    }

    /// The earliest and the latest time.
    pub(crate) fn extent(&self) -> Option<(DateTime, DateTime)> {
        let times = || self.0.iter().filter_map(|event| event.time);
        times().min().zip(times().max())
    }
}
