//! The overview's numbers as sizes and links.

use super::filter;
use crate::denial::Blocker;
use crate::render::human::bar_steps;
use crate::render::text::printable;
use crate::report::overview::{
    BlockerRow, Figure, OriginRow, Overview, Slot, Subset, Trend, UNKNOWN,
};
use crate::report::{plural, thousands};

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
    pub parts: Vec<(Blocker, u64)>,
    pub description: String,
}

impl<'a> Charts<'a> {
    pub(crate) fn of(overview: &'a Overview) -> Charts<'a> {
        Charts { overview }
    }

    fn linked(&self, denials: u64, most: u64, choices: &[(&str, &str)]) -> Linked {
        let is_listed = denials > 0 && !self.overview.is_summary;
        Linked {
            text: thousands(denials),
            filter: is_listed.then(|| filter(choices)),
            percent: bar_steps(denials, most, 100),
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
        let most = trend.slots.iter().map(|slot| slot.rate.denials).max().unwrap_or(0);
        let mut latest_era = "";
        let bar = |slot: &'t Slot| {
            let (from, to) = (slot.first_day.to_string(), slot.last_day.to_string());
            let hour = slot.hour.map(|hour| format!("{hour:02}"));
            let mut choices = vec![COUNTED, ("from", &from), ("to", &to)];
            choices.extend(hour.as_deref().map(|hour| ("hour", hour)));
            let era = if slot.tick[1] == latest_era { "" } else { &slot.tick[1] };
            latest_era = &slot.tick[1];
            let part = |row: &BlockerRow| Some((row.blocker, *slot.blockers.get(&row.blocker)?));
            let parts: Vec<_> = self.overview.blockers.iter().filter_map(part).collect();
            let description = describe(slot, &parts);
            let denials = self.linked(slot.rate.denials, most, &choices);
            Bar { slot, denials, era, parts, description }
        };
        trend.slots.iter().map(bar).collect()
    }

    /// The length of the longest value above or under a bar, which sets the size of them all.
    pub(crate) fn digits(&self, trend: &Trend) -> usize {
        let texts =
            trend.slots.iter().flat_map(|it| [Some(thousands(it.rate.denials)), it.rate.text()]);
        texts.flatten().map(|text| text.len()).fold("Dec".len(), usize::max)
    }

    pub(crate) fn blocker(&self, row: &BlockerRow) -> Linked {
        let most = self.overview.blockers.iter().map(|row| row.denials).max().unwrap_or(0);
        self.linked(row.denials, most, &[("blocker", row.blocker.name())])
    }

    pub(crate) fn origin_name(&self, row: &OriginRow) -> String {
        printable(row.name.as_deref().unwrap_or(UNKNOWN)).into_owned()
    }

    pub(crate) fn origin_total(&self, row: &OriginRow) -> Linked {
        self.linked(row.rate.denials, 0, &[("origin", &self.origin_name(row)), COUNTED])
    }

    /// Each is sized against the origin's own largest, so that a row shows what stops that origin.
    pub(crate) fn origin_cells(&self, row: &OriginRow) -> Vec<(Blocker, Linked)> {
        let (name, most) = (self.origin_name(row), row.by_blocker.iter().max());
        let cell = |(column, &denials): (&BlockerRow, &u64)| {
            let choices = [("origin", name.as_str()), ("blocker", column.blocker.name())];
            (column.blocker, self.linked(denials, most.copied().unwrap_or(0), &choices))
        };
        self.overview.blockers.iter().zip(&row.by_blocker).map(cell).collect()
    }

    pub(crate) fn has_rates(&self) -> bool {
        self.overview.origins.iter().any(|row| row.rate.calls > 0)
    }
}

fn describe(slot: &Slot, parts: &[(Blocker, u64)]) -> String {
    let mut text = format!("{}: {}", slot.name, plural(slot.rate.denials as usize, "denial"));
    if let Some(rate) = slot.rate.text() {
        text += &format!(" in {}, {rate} per 1,000", plural(slot.rate.calls as usize, "call"));
    }
    for &(blocker, denials) in parts {
        text += &format!("\n{blocker}: {}", thousands(denials));
    }
    text
}
