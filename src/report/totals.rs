//! The one fold over denials, which feeds the default report, the overview and the audit.
//!
//! A *subtotal* is what one row says of some denials. `Totals` has one for each blocker, for each
//! of a blocker's topics, and for each origin. A subtotal holds ids and no denial, so an audit can
//! add a million denials batch by batch, and then fetch the few that its rows quote.
//!
//! Say that the rule `Bash(rm:*)` stopped two calls on `pc1`, and a hook stopped one on `pc2`:
//!
//! ```text
//! blockers  deny-rule 2 ─ topics  Bash(rm:*) (project) 2
//!           hook      1 ─ topics  guard.sh: No pushes  1
//! origins   pc1 2, pc2 1
//! ```

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rayon::prelude::*;
use strum::VariantArray;

use super::groups::{Uncertainty, group, is_uncertain};
use super::topic::Topic;
use crate::denial::{Aftermath, Blocker, Denial, Severity};
use crate::sorting::Sorting;

/// A row names the calls of this many of its latest denials, so brief totals keep no more ids.
const MAX_BRIEF_IDS: usize = 20;

#[derive(Default)]
pub(crate) struct Subtotal {
    pub count: usize,
    /// The ids, in order of time.
    pub ids: Vec<ArcStr>,
    /// The id of the latest that has a time, or else of the first.
    pub latest: ArcStr,
    pub last: Option<Timestamp>,
    /// The highest among them.
    pub severity: Option<Severity>,
    /// How many have a rule or hook that is uncertain.
    pub uncertain: usize,
    pub uncertainty: Uncertainty,
    pub origins: HashSet<ArcStr>,
    /// How many there are of each origin and session id.
    pub sessions: HashMap<(Option<ArcStr>, Option<ArcStr>), u64>,
    blockers: [u32; Blocker::VARIANTS.len()],
    aftermaths: [u32; Aftermath::VARIANTS.len()],
}

impl Subtotal {
    fn add(&mut self, denial: &Denial) {
        if self.count == 0 || denial.time.is_some() {
            (self.latest, self.last) = (denial.id.clone(), denial.time);
        }
        self.count += 1;
        self.severity = self.severity.max(Some(denial.severity()));
        self.ids.push(denial.id.clone());
        self.uncertain += usize::from(is_uncertain(denial));
        self.uncertainty = self.uncertainty.or(Uncertainty::of(denial));
        self.origins.extend(denial.origin.clone());
        *self.sessions.entry((denial.origin.clone(), denial.session_id.clone())).or_default() += 1;
        self.blockers[denial.blocker as usize] += 1;
        if let Some(aftermath) = denial.aftermath {
            self.aftermaths[aftermath as usize] += 1;
        }
    }

    fn forget_older_ids(&mut self) {
        self.ids.drain(..self.ids.len().saturating_sub(MAX_BRIEF_IDS));
        self.ids.shrink_to_fit();
    }

    fn add_all(&mut self, denials: &[&Denial], is_brief: bool) {
        denials.iter().for_each(|denial| self.add(denial));
        if is_brief {
            self.forget_older_ids();
            self.sessions = HashMap::default();
        }
    }

    pub(crate) fn session_count(&self) -> usize {
        let ids = self.sessions.keys().filter_map(|(_, session)| session.as_ref());
        ids.collect::<HashSet<_>>().len()
    }

    pub(crate) fn followed_by(&self, aftermath: Aftermath) -> usize {
        self.aftermaths[aftermath as usize] as usize
    }

    /// Returns the most frequent blocker.
    pub(crate) fn mostly(&self) -> Option<Blocker> {
        let present = Blocker::VARIANTS.iter().zip(self.blockers).filter(|&(_, count)| count > 0);
        present.min_by_key(|&(_, count)| Reverse(count)).map(|(&blocker, _)| blocker)
    }
}

/// The denials of an origin, a day or the like, parted by whether the headline counts them.
#[derive(Default)]
pub(crate) struct GroupTotals {
    pub counted: Subtotal,
    pub uncounted: Subtotal,
}

impl GroupTotals {
    pub(crate) fn stopped_by(&self, blocker: Blocker) -> u64 {
        (self.counted.blockers[blocker as usize] + self.uncounted.blockers[blocker as usize]).into()
    }
}

/// Totals for each value of one field.
#[derive(Default)]
pub(crate) struct TotalsByKey(BTreeMap<Option<ArcStr>, GroupTotals>);

impl TotalsByKey {
    pub(crate) fn add(&mut self, denials: &[Denial], key: impl Fn(&Denial) -> Option<ArcStr>) {
        for denial in denials {
            let totals = self.0.entry(key(denial)).or_default();
            if denial.counts() { &mut totals.counted } else { &mut totals.uncounted }.add(denial);
        }
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &Option<ArcStr>> {
        self.0.keys()
    }

    /// A key without denials has totals of zero.
    pub(crate) fn get(&self, key: &Option<ArcStr>) -> &GroupTotals {
        static NONE: LazyLock<GroupTotals> = LazyLock::new(GroupTotals::default);
        self.0.get(key).unwrap_or(&NONE)
    }
}

#[derive(Default)]
pub(crate) struct BlockerTotals {
    /// Whether its denials are in the headline.
    pub is_counted: bool,
    pub all: Subtotal,
    /// Every denial may have a topic of its own. The boxes keep the map's spare room small.
    topics: HashMap<Topic, Box<Subtotal>>,
}

impl BlockerTotals {
    /// Returns the gravest first, and then the largest. Among equals, those with a reason come first.
    pub(crate) fn topics(&self) -> Vec<(&Topic, &Subtotal)> {
        let mut topics: Vec<_> = self.topics.iter().map(|(topic, sum)| (topic, &**sum)).collect();
        topics.order_by_key(|&(topic, sum)| {
            (Reverse((weight(topic, sum), sum.count)), topic.lacks_words(), topic)
        });
        topics
    }
}

/// What is mended needs nobody's eye.
pub(super) fn weight(topic: &Topic, sum: &Subtotal) -> Severity {
    sum.severity.filter(|_| !topic.is_mended).unwrap_or(Severity::Info)
}

#[derive(Default)]
pub(crate) struct Totals {
    is_brief: bool,
    blockers: BTreeMap<Blocker, BlockerTotals>,
    pub(super) origins: TotalsByKey,
    /// The time of the oldest denial.
    pub(super) first: Option<Timestamp>,
}

impl Totals {
    pub(crate) fn of(denials: &[Denial]) -> Totals {
        let mut totals = Totals::default();
        totals.add(denials);
        totals
    }

    /// Returns totals with the topics that people get.
    pub(super) fn by_message(
        denials: &[Denial],
        is_mended: impl Fn(&Denial) -> bool + Sync,
    ) -> Totals {
        let mut totals = Totals::default();
        totals.add_by(denials, &|denial| Topic::by_message(denial, is_mended(denial)));
        totals
    }

    /// Returns totals that keep only what a screen shows: each row's latest ids, and the sessions
    /// of origins alone. They grow with the rows, and not with the denials.
    pub(crate) fn brief() -> Totals {
        Totals { is_brief: true, ..Totals::default() }
    }

    /// The denials, and the batches, come in order of time.
    pub(crate) fn add(&mut self, denials: &[Denial]) {
        if self.is_brief {
            self.add_by(denials, &|denial| Topic::by_message(denial, false));
        } else {
            self.add_by(denials, &Topic::by_call);
        }
    }

    fn add_by(&mut self, denials: &[Denial], topic_of: &(dyn Fn(&Denial) -> Topic + Sync)) {
        self.first = self.first.or(denials.first().and_then(|denial| denial.time));
        for blocker in group(denials.iter().map(|denial| (denial.blocker, denial))) {
            let totals = self.blockers.entry(blocker.key).or_default();
            totals.is_counted = blocker.latest().counts();
            totals.all.add_all(&blocker.denials, self.is_brief);
            let denials = blocker.denials.par_iter().with_min_len(16);
            let keyed: Vec<_> = denials.map(|&denial| (topic_of(denial), denial)).collect();
            for topic in group(keyed) {
                totals.topics.entry(topic.key).or_default().add_all(&topic.denials, self.is_brief);
            }
        }
        self.origins.add(denials, |denial| denial.origin.clone());
        if self.is_brief {
            for origin in self.origins.0.values_mut() {
                origin.counted.forget_older_ids();
                origin.uncounted.forget_older_ids();
            }
        }
    }

    /// Returns those that count in the headline first, and then the largest first.
    pub(super) fn blockers(&self) -> Vec<(Blocker, &BlockerTotals)> {
        let mut blockers: Vec<_> = self.blockers.iter().map(|(&key, sum)| (key, sum)).collect();
        blockers.order_by_key(|(_, totals)| (!totals.is_counted, Reverse(totals.all.count)));
        blockers
    }

    /// As `blockers`, but the one with the gravest topic goes before the largest.
    pub(super) fn gravest_first(&self) -> Vec<(Blocker, &BlockerTotals)> {
        let mut blockers = self.blockers();
        blockers.order_by_key(|(_, totals)| {
            let weights = totals.topics.iter().map(|(topic, sum)| weight(topic, sum));
            (!totals.is_counted, Reverse(weights.max()))
        });
        blockers
    }

    /// Returns the ids that tables of `top` topics quote.
    pub(super) fn quoted_ids(&self, top: usize) -> impl Iterator<Item = &ArcStr> {
        let rows = self.blockers.values().flat_map(move |sum| sum.topics().into_iter().take(top));
        rows.flat_map(|(_, sum)| sum.ids.iter().chain([&sum.latest]))
    }
}

/// Finds the denials that a row quotes.
pub(crate) struct DenialsById<'a>(HashMap<&'a str, &'a Denial>);

impl<'a> DenialsById<'a> {
    pub(crate) fn new(denials: &'a [Denial]) -> DenialsById<'a> {
        DenialsById(denials.iter().map(|denial| (denial.id.as_str(), denial)).collect())
    }

    pub(crate) fn get(&self, id: &str) -> &'a Denial {
        self.0[id]
    }

    pub(crate) fn all(&self, sum: &Subtotal) -> Vec<&'a Denial> {
        sum.ids.iter().map(|id| self.get(id)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn denial(number: usize) -> Denial {
        Denial {
            id: arcstr::format!("id{number}"),
            time: Timestamp::from_second(number as i64).ok().filter(|_| number < 200),
            blocker: [Blocker::DenyRule, Blocker::Hook, Blocker::Sandbox][number % 3],
            rule: Some(arcstr::format!("Bash(tool{})", number % 2)),
            origin: Some(arcstr::format!("pc{}", number % 5)),
            aftermath: Some(Aftermath::VARIANTS[number % 4]),
            ..Denial::default()
        }
    }

    /// Returns what a screen shows of each row.
    fn shown(totals: &Totals) -> Vec<String> {
        let topics = totals.blockers().into_iter().flat_map(|(_, sum)| sum.topics());
        let origins = totals.origins.0.values().map(|origin| &origin.counted);
        let sums = topics.map(|(_, sum)| sum).chain(origins);
        sums.map(|sum| {
            let named: Vec<_> = sum.ids.iter().rev().take(MAX_BRIEF_IDS).collect();
            let counts = (sum.count, sum.origins.len(), sum.blockers, sum.aftermaths);
            format!("{counts:?} {} {:?} {named:?}", sum.latest, sum.last)
        })
        .collect()
    }

    #[test]
    fn brief_totals_of_batches_show_what_whole_ones_do() {
        let denials: Vec<_> = (0..400).map(denial).collect();
        let mut brief = Totals::brief();
        denials.chunks(7).for_each(|batch| brief.add(batch));
        assert_eq!(shown(&brief), shown(&Totals::by_message(&denials, |_| false)));
        assert!(brief.quoted_ids(1).count() <= 3 * (MAX_BRIEF_IDS + 1));
    }
}
