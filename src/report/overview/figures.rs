//! The few numbers that are read first.

use jiff::ToSpan;

use super::trend::Timeline;
use crate::denial::Aftermath;
use crate::report::{Rate, Totals, plural, thousands};

/// Chance alone moves a smaller count by more than a fifth, so no percentage is taken from one.
const FEWEST_FOR_A_TREND: u64 = 20;

#[derive(Debug, Clone)]
pub(crate) struct Figure {
    pub label: &'static str,
    pub value: String,
    pub detail: String,
    /// The denials that the value counts.
    pub subset: Option<Subset>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Subset {
    Counted,
    Workarounds,
}

pub(super) fn figures(totals: &Totals, timeline: &Timeline) -> Vec<Figure> {
    let (all, blockers) = (timeline.rate(|_| true), totals.blockers());
    let uncounted = blockers.iter().filter(|(_, sum)| !sum.is_counted);
    let detail = match uncounted.map(|(_, sum)| sum.all.count).sum() {
        0 => "calls that were stopped".to_owned(),
        others => format!("besides {}, listed but not counted", plural(others, "other")),
    };
    let workarounds: usize =
        blockers.iter().map(|(_, sum)| sum.all.followed_by(Aftermath::Workaround)).sum();
    let denied = Figure {
        label: "Denied",
        value: thousands(all.denials),
        detail,
        subset: Some(Subset::Counted),
    };
    let worked_around = Figure {
        label: "Possible workarounds",
        value: thousands(workarounds as u64),
        detail: "the refused thing, done another way".to_owned(),
        subset: Some(Subset::Workarounds),
    };
    [Some(denied), rate(all), change(timeline), Some(worked_around)].into_iter().flatten().collect()
}

fn rate(all: Rate) -> Option<Figure> {
    let mut detail = format!("{} of {}", thousands(all.rated), plural(all.calls as usize, "call"));
    if all.rated < all.denials {
        detail += ", from the sessions whose calls were read";
    }
    detail += &format!("; {}", all.bypass_clause());
    Some(Figure { label: "Per 1,000 calls", value: all.text()?, detail, subset: None })
}

/// Sets the last 30 or 7 days of the input against those before, or else its later half against
/// the earlier. Both periods must have calls. Without any calls, denials are compared.
fn change(timeline: &Timeline) -> Option<Figure> {
    let (first, last) = timeline.extent()?;
    let half = ((last.date() - first.date()).get_days() + 1) / 2;
    let has_calls = timeline.rate(|_| true).calls > 0;
    // A last day that is not over would pass for a fall in the count, though not in the rate.
    let (last, pattern) =
        if has_calls { (last.end_of_day(), "%-d %b %Y") } else { (last, "%-d %b %Y %H:%M") };
    let mut lengths = [30, 7, half].into_iter().filter(|days| (1..=half).contains(days));
    lengths.find_map(|days| {
        let now = timeline.rate_of_days(days, last);
        let before = timeline.rate_of_days(days, last.saturating_sub(days.days()));
        let (values, texts) = if has_calls {
            let texts = [
                format!("{} per 1,000 ({})", now.text()?, plural(now.rated as usize, "denial")),
                format!("{} ({})", before.text()?, thousands(before.rated)),
            ];
            ([now.per_thousand()?, before.per_thousand()?], texts)
        } else {
            let texts = [plural(now.denials as usize, "denial"), thousands(before.denials)];
            ([now.denials as f64, before.denials as f64], texts)
        };
        let period = if days == 1 { "day".to_owned() } else { plural(days as usize, "day") };
        let ([later, earlier], end) = (texts, last.strftime(pattern));
        let bypass = now.bypass_clause();
        let counts = [now, before].map(|rate| if has_calls { rate.rated } else { rate.denials });
        let (mut value, link) = if counts.iter().all(|&count| count >= FEWEST_FOR_A_TREND) {
            (difference(values), "but")
        } else {
            let denials = plural(counts[0] as usize, "denial");
            (format!("{denials} against {}", thousands(counts[1])), "with")
        };
        // The large type is all that many read, so the fall does not stand there alone.
        if let Some(share) = now.bypass_text().filter(|_| values[0] <= values[1]) {
            value += &format!(", {link} {share} in bypass");
        }
        Some(Figure {
            label: "Against the period before",
            value,
            detail: format!(
                "{later} in the {period} to {end}; {earlier} in the {period} before. \
                 Of the later calls, {bypass}."
            ),
            subset: None,
        })
    })
}

fn difference([now, before]: [f64; 2]) -> String {
    match (100.0 * (now - before) / before).round() as i64 {
        0 => "No change".to_owned(),
        percent @ 1.. => format!("Up {}%", thousands(percent.unsigned_abs())),
        percent => format!("Down {}%", percent.unsigned_abs()),
    }
}
