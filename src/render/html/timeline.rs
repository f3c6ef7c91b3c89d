//! Denials over time: one lane of bars for each blocker, all on one scale.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::Offset;

use crate::denial::{Blocker, Denial};
use crate::render::Style;
use crate::render::human::bar_steps;
use crate::report::thousands;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
const WEEK: i64 = 7 * DAY;
/// 5 January 1970. Counting from it starts every week on a Monday.
const A_MONDAY: i64 = 4 * DAY;

const FEWEST_SLOTS: i64 = 12;
const MOST_SLOTS: i64 = 100;
const TICKS: usize = 6;

pub struct Timeline {
    pub caption: String,
    pub slots: usize,
    pub lanes: Vec<Lane>,
    /// Labels, each with its distance from the left in percent.
    pub ticks: Vec<(f32, String)>,
}

pub struct Lane {
    pub blocker: Blocker,
    pub total: String,
    pub bars: Vec<Bar>,
}

pub struct Bar {
    pub slot: usize,
    pub percent: usize,
    pub title: String,
}

impl Timeline {
    /// None unless several denials have a time.
    pub fn of(denials: &[Denial], style: &Style) -> Option<Timeline> {
        // Seconds on the wall clock, where every day has the same length.
        let clock = |time: Timestamp| {
            time.as_second() + i64::from(style.timezone.to_offset(time).seconds()) - A_MONDAY
        };
        let timed: Vec<(Blocker, i64)> = denials
            .iter()
            .filter_map(|denial| Some((denial.blocker, clock(denial.time?))))
            .collect();
        if timed.len() < 2 {
            return None;
        }
        let times = || timed.iter().map(|&(_, time)| time);
        let (earliest, latest) = (times().min()?, times().max()?);

        let (step, unit, pattern) = scale(latest - earliest);
        let first = earliest.div_euclid(step);
        let slots = (latest.div_euclid(step) - first + 1).max(FEWEST_SLOTS) as usize;
        let label = |slot: usize| {
            let start = Timestamp::from_second((first + slot as i64) * step + A_MONDAY);
            start
                .map(|start| Offset::UTC.to_datetime(start).strftime(pattern).to_string())
                .unwrap_or_default()
        };

        let mut counts = BTreeMap::<Blocker, Vec<u64>>::new();
        for &(blocker, time) in &timed {
            counts.entry(blocker).or_insert_with(|| vec![0; slots])
                [(time.div_euclid(step) - first) as usize] += 1;
        }
        let most = *counts.values().flatten().max()?;
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|(_, counts)| Reverse(counts.iter().sum::<u64>()));
        let bar = |(slot, &count): (usize, &u64)| {
            let title = format!("{}: {}", label(slot), thousands(count));
            (count > 0).then(|| Bar { slot, percent: bar_steps(count, most, 100).max(4), title })
        };
        let lanes = counts.iter().map(|(blocker, counts)| Lane {
            blocker: *blocker,
            total: thousands(counts.iter().sum()),
            bars: counts.iter().enumerate().filter_map(bar).collect(),
        });

        let mut caption = format!("One bar for {unit}; the tallest is {}.", thousands(most));
        if timed.len() < denials.len() {
            caption += &format!(
                " Left out for lack of a time: {}.",
                thousands((denials.len() - timed.len()) as u64)
            );
        }
        let ticks = (0..slots - slots / 10).step_by(slots.div_ceil(TICKS));
        let ticks = ticks.map(|slot| (100.0 * slot as f32 / slots as f32, label(slot))).collect();
        Some(Timeline { caption, slots, lanes: lanes.collect(), ticks })
    }
}

/// The seconds in a bar, their name, and how a bar's start is written.
fn scale(span: i64) -> (i64, String, &'static str) {
    match span / (MOST_SLOTS * WEEK) + 1 {
        _ if span < 2 * DAY => (HOUR, "each hour".to_owned(), "%-d %b %H:%M"),
        _ if span < MOST_SLOTS * DAY => (DAY, "each day".to_owned(), "%-d %b"),
        1 => (WEEK, "each week".to_owned(), "%-d %b %Y"),
        weeks => (weeks * WEEK, format!("every {weeks} weeks"), "%-d %b %Y"),
    }
}
