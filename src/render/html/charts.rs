//! The overview's numbers as sizes and links.

use super::list::filter;
use crate::denial::Blocker;
use crate::render::human::bar_steps;
use crate::render::text::printable;
use crate::report::overview::{BlockerRow, Figure, MatrixRow, Overview, Slot, Subset, Trend};
use crate::report::{UNKNOWN, plural, thousands};

/// The choice of every blocker that is in the headline.
const COUNTED: (&str, &str) = ("blocker", "counted");

pub(crate) struct Charts<'a> {
    pub overview: &'a Overview,
}

/// A number that leads to its denials.
pub(crate) struct Linked {
    pub text: String,
    /// None if there are no denials to lead to.
    pub filter: Option<String>,
    /// Its size beside the largest of its kind.
    pub percent: usize,
}

pub(crate) struct Bar<'a> {
    pub slot: &'a Slot,
    pub denials: Linked,
    /// The seldom changing part of its name, where that changes.
    pub era: &'a str,
    /// One for each of the chart's blockers, with its denials.
    pub segments: Vec<(Blocker, u64, Linked)>,
}

impl Charts<'_> {
    fn linked(&self, denials: u64, largest: u64, choices: &[(&str, &str)]) -> Linked {
        let is_listed = denials > 0 && !self.overview.is_summary;
        Linked {
            text: thousands(denials),
            filter: is_listed.then(|| filter(choices)),
            percent: bar_steps(denials, largest, 100),
        }
    }

    pub(crate) fn figure(&self, figure: &Figure) -> Linked {
        let choice = figure.subset.map(|subset| match subset {
            Subset::Counted => COUNTED,
            Subset::Workarounds => ("aftermath", "workaround"),
        });
        let is_listed = figure.value != "0" && !self.overview.is_summary;
        let filter = if is_listed { choice.map(|choice| filter(&[choice])) } else { None };
        Linked { text: figure.value.clone(), filter, percent: 0 }
    }

    pub(crate) fn bars<'t>(&self, trend: &'t Trend) -> Vec<Bar<'t>> {
        let largest = trend.slots.iter().map(|slot| slot.rate.denials).max().unwrap_or(0);
        let mut previous_era = "";
        let bars = trend.slots.iter().map(|slot| {
            let era = &slot.tick[1];
            let is_new_era = std::mem::replace(&mut previous_era, era) != era;
            self.bar(slot, largest, if is_new_era { era } else { "" })
        });
        bars.collect()
    }

    fn bar<'t>(&self, slot: &'t Slot, largest: u64, era: &'t str) -> Bar<'t> {
        let (from, to) = (slot.first_day.to_string(), slot.last_day.to_string());
        let hour = slot.hour.map(|hour| format!("{hour:02}"));
        let mut period = vec![("from", from.as_str()), ("to", &to)];
        period.extend(hour.as_deref().map(|hour| ("hour", hour)));
        let segments = self.counted_blockers().into_iter().map(|blocker| {
            let denials = slot.blockers.get(&blocker).copied().unwrap_or(0);
            let choices = [&[("blocker", blocker.name())], &period[..]].concat();
            (blocker, denials, self.linked(denials, largest, &choices))
        });
        let denials = self.linked(slot.rate.denials, largest, &[&[COUNTED], &period[..]].concat());
        Bar { slot, denials, era, segments: segments.collect() }
    }

    pub(crate) fn counted_blockers(&self) -> Vec<Blocker> {
        self.overview.blockers.iter().filter(|row| row.is_counted).map(|row| row.blocker).collect()
    }

    /// Returns the length of the longest value at a bar, which sets the size of them all.
    pub(crate) fn digits(&self, trend: &Trend) -> usize {
        let texts = trend
            .slots
            .iter()
            .flat_map(|slot| [Some(thousands(slot.rate.denials)), slot.rate.text()]);
        texts.flatten().map(|text| text.len()).fold("Dec".len(), usize::max)
    }

    pub(crate) fn blocker(&self, row: &BlockerRow) -> Linked {
        let largest = self.overview.blockers.iter().map(|row| row.denials).max().unwrap_or(0);
        self.linked(row.denials, largest, &[("blocker", row.blocker.name())])
    }

    pub(crate) fn origin_name(&self, row: &MatrixRow) -> String {
        printable(row.name.as_deref().unwrap_or(UNKNOWN)).into_owned()
    }

    pub(crate) fn origin_total(&self, row: &MatrixRow) -> Linked {
        self.linked(row.rate.denials, 0, &[("origin", &self.origin_name(row)), COUNTED])
    }

    /// Each is sized against the origin's own largest, so that a row shows what stops that origin.
    pub(crate) fn origin_cells(&self, row: &MatrixRow) -> Vec<(Blocker, Linked)> {
        let (name, largest) = (self.origin_name(row), row.by_blocker.iter().max());
        let cells = self.overview.blockers.iter().zip(&row.by_blocker).map(|(column, &denials)| {
            let choices = [("origin", name.as_str()), ("blocker", column.blocker.name())];
            (column.blocker, self.linked(denials, largest.copied().unwrap_or(0), &choices))
        });
        cells.collect()
    }

    pub(crate) fn has_rates(&self) -> bool {
        self.overview.origins.iter().any(|row| row.rate.calls > 0)
    }

    pub(crate) fn has_bypass(&self) -> bool {
        self.overview.origins.iter().any(|row| row.rate.bypassed > 0)
    }
}

impl Bar<'_> {
    pub(crate) fn description(&self) -> String {
        let Slot { name, rate, .. } = self.slot;
        let mut text = format!("{name}: {}", plural(rate.denials as usize, "denial"));
        if let Some(per_thousand) = rate.text() {
            let calls = plural(rate.calls as usize, "call");
            text += &format!(" in {calls}, {per_thousand} per 1,000, {}", rate.bypass_clause());
        }
        text
    }
}
