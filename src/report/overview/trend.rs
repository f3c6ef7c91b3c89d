//! Denials and calls over time, in few enough slots that each can show its numbers.

use std::collections::BTreeMap;

use jiff::civil::{Date, DateTime};
use jiff::{Span, ToSpan};

use crate::denial::Blocker;
use crate::report::rate::CallCounts;
use crate::report::{Rate, View};

/// A month of days fits, wherever in a day it starts.
const MAX_SLOTS: usize = 32;

/// A denial that counts, or some calls.
pub(super) struct Moment {
    /// On the wall clock of the report's zone.
    pub time: Option<DateTime>,
    blocker: Option<Blocker>,
    rate: Rate,
}

/// Denials and calls as one list, from which the rate of any period can be taken.
pub(super) struct Timeline(Vec<Moment>);

impl Timeline {
    pub(super) fn of(view: &View) -> Timeline {
        let counts = CallCounts::of(&view.scan.calls);
        let denials = view.scan.denials.iter().filter(|denial| denial.counts());
        let denials =
            denials.map(|denial| (denial.time, Some(denial.blocker), counts.share_of(denial)));
        let calls = view.scan.calls.iter().map(|call| (call.time, None, Rate::of_calls(call)));
        let moments = denials.chain(calls).map(|(time, blocker, rate)| Moment {
            time: time.map(|time| view.timezone.to_datetime(time)),
            blocker,
            rate,
        });
        Timeline(moments.collect())
    }

    pub(super) fn rate(&self, wanted: impl Fn(&Moment) -> bool) -> Rate {
        self.0.iter().filter(|moment| wanted(moment)).map(|moment| moment.rate).sum()
    }

    /// Returns the rate of so many days, up to and including `end`.
    pub(super) fn rate_of_days(&self, days: i32, end: DateTime) -> Rate {
        let start = end.saturating_sub(days.days());
        self.rate(|moment| moment.time.is_some_and(|time| start < time && time <= end))
    }

    /// Returns the earliest and the latest time.
    pub(super) fn extent(&self) -> Option<(DateTime, DateTime)> {
        let times = self.0.iter().filter_map(|moment| moment.time);
        times.clone().min().zip(times.max())
    }
}

pub(crate) struct Trend {
    /// "by week"
    pub unit: String,
    pub slots: Vec<Slot>,
    /// The denials that have no time, and so no slot.
    pub timeless: u64,
}

pub(crate) struct Slot {
    /// "Week of 7 Dec 2026"
    pub name: String,
    /// Its name on an axis, in a part that changes often and one that seldom does.
    pub tick: [String; 2],
    pub first_day: Date,
    pub last_day: Date,
    /// Set if the slot is only that hour of its day.
    pub hour: Option<i8>,
    pub rate: Rate,
    pub blockers: BTreeMap<Blocker, u64>,
}

#[derive(Clone, Copy)]
enum Unit {
    Hour,
    Day,
    Week,
    Month,
    Years(i16),
}

impl Unit {
    fn length(self) -> Span {
        match self {
            Unit::Hour => 1.hour(),
            Unit::Day => 1.day(),
            Unit::Week => 1.week(),
            Unit::Month => 1.month(),
            Unit::Years(years) => years.years(),
        }
    }

    fn start(self, time: DateTime) -> DateTime {
        let day = time.date();
        match self {
            Unit::Hour => day.at(time.hour(), 0, 0, 0),
            Unit::Day => day.into(),
            Unit::Week => day.saturating_sub(day.weekday().to_monday_zero_offset().days()).into(),
            Unit::Month => day.first_of_month().into(),
            Unit::Years(_) => day.first_of_year().into(),
        }
    }

    /// Returns None if there would be too many.
    fn starts(self, first: DateTime, last: DateTime) -> Option<Vec<DateTime>> {
        let series = self.start(first).series(self.length());
        let starts: Vec<_> =
            series.take_while(|&start| start <= last).take(MAX_SLOTS + 1).collect();
        (starts.len() <= MAX_SLOTS).then_some(starts)
    }

    fn name(self) -> String {
        match self {
            Unit::Hour => "by hour".to_owned(),
            Unit::Day => "by day".to_owned(),
            Unit::Week => "by week".to_owned(),
            Unit::Month => "by month".to_owned(),
            Unit::Years(1) => "by year".to_owned(),
            Unit::Years(years) => format!("in steps of {years} years"),
        }
    }

    fn slot(self, start: DateTime) -> Slot {
        let patterns = match self {
            Unit::Hour => ["%-d %b %Y %H:%M", "%H", "%-d %b"],
            Unit::Day => ["%-d %b %Y", "%-d", "%b"],
            Unit::Week => ["Week of %-d %b %Y", "%-d", "%b"],
            Unit::Month => ["%b %Y", "%b", "%Y"],
            Unit::Years(_) => ["%Y", "%Y", ""],
        };
        let [name, often, seldom] = patterns.map(|pattern| start.strftime(pattern).to_string());
        Slot {
            name,
            tick: [often, seldom],
            first_day: start.date(),
            last_day: start.saturating_add(self.length()).saturating_sub(1.second()).date(),
            hour: matches!(self, Unit::Hour).then_some(start.hour()),
            rate: Rate::default(),
            blockers: BTreeMap::new(),
        }
    }
}

impl Trend {
    /// Returns None unless a denial has a time.
    pub(super) fn of(timeline: &Timeline, has_hours: bool) -> Option<Trend> {
        if timeline.rate(|moment| moment.time.is_some()).denials == 0 {
            return None;
        }
        let (first, last) = timeline.extent()?;
        let years = Unit::Years((last.year() - first.year()) / MAX_SLOTS as i16 + 1);
        let units = [Unit::Hour, Unit::Day, Unit::Week, Unit::Month, years];
        let units = if has_hours { &units[..] } else { &units[1..] };
        let (unit, starts) =
            units.iter().find_map(|&unit| Some((unit, unit.starts(first, last)?)))?;

        let mut slots: Vec<_> = starts.iter().map(|&start| unit.slot(start)).collect();
        for moment in &timeline.0 {
            let Some(time) = moment.time else { continue };
            let slot = &mut slots[starts.partition_point(|&start| start <= time) - 1];
            slot.rate.add(moment.rate);
            if let Some(blocker) = moment.blocker {
                *slot.blockers.entry(blocker).or_default() += 1;
            }
        }
        let timeless = timeline.rate(|moment| moment.time.is_none()).denials;
        Some(Trend { unit: unit.name(), slots, timeless })
    }

    pub(crate) fn total(&self) -> Rate {
        self.slots.iter().map(|slot| slot.rate).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trend(times: &[Option<DateTime>]) -> Trend {
        let rate = Rate { denials: 1, ..Rate::default() };
        let event = |&time| Moment { time, blocker: Some(Blocker::Hook), rate };
        Trend::of(&Timeline(times.iter().map(event).collect()), true).unwrap()
    }

    #[test]
    fn the_unit_is_the_finest_that_fits() {
        for (last, unit, slots, name, last_day) in [
            ("2026-03-04T15:00", "by hour", 7, "4 Mar 2026 09:00", "2026-03-04"),
            ("2026-04-04T00:00", "by day", 32, "4 Mar 2026", "2026-03-04"),
            ("2026-04-05T00:00", "by week", 5, "Week of 2 Mar 2026", "2026-03-08"),
            ("2027-01-01T00:00", "by month", 11, "Mar 2026", "2026-03-31"),
            ("2031-01-01T00:00", "by year", 6, "2026", "2026-12-31"),
        ] {
            let trend = trend(&["2026-03-04T09:30", last, ""].map(|time| time.parse().ok()));
            let first = &trend.slots[0];
            assert_eq!((&*trend.unit, trend.slots.len(), &*first.name), (unit, slots, name));
            assert_eq!(first.last_day.to_string(), last_day);
            assert_eq!((first.rate.denials, trend.total().denials, trend.timeless), (1, 2, 1));
        }
    }

    #[test]
    fn the_earliest_and_latest_times_have_slots() {
        assert_eq!(trend(&[Some(DateTime::MIN), Some(DateTime::MAX)]).total().denials, 2);
    }
}
