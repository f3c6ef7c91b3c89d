//! Matches sightings to denials one to one, comparing each only with those near it.

use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::SignedDuration;

use super::Denial;
use crate::sorting::Sorting;

/// Two channels time one denial within this of each other.
pub(crate) const PAIRING_WINDOW: SignedDuration = SignedDuration::from_secs(2);
/// How many denials on each side in time are compared.
const NEIGHBOURS: usize = 32;
/// How many of a sighting's best fits are kept, in case others take some of them.
const CHOICES: usize = 8;

/// Names a list of denials. Without the narrower lists, a busy fleet would crowd out the right one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ListKey<'a> {
    All,
    Origin(&'a Option<ArcStr>),
    Session(&'a Option<ArcStr>),
    Call { session: &'a Option<ArcStr>, subject: &'a Option<ArcStr> },
}

fn lists_that_hold(denial: &Denial) -> [ListKey<'_>; 4] {
    let (session, subject) = (&denial.session_id, &denial.subject);
    [
        ListKey::All,
        ListKey::Origin(&denial.origin),
        ListKey::Session(session),
        ListKey::Call { session, subject },
    ]
}

fn lists_to_search(sighting: &Denial) -> Vec<ListKey<'_>> {
    let [all, origin, session, call] = lists_that_hold(sighting);
    match (&sighting.session_id, sighting.time) {
        (None, _) => vec![origin, all],
        (Some(_), Some(_)) => vec![session, ListKey::Session(&None)],
        (Some(_), None) => vec![call, session],
    }
}

/// Takes and returns indices of `denials`, as (sighting, target). `misfit` is None for two that
/// cannot be one denial, and the smallest is matched first. The order of `denials` does not matter.
pub(crate) fn best_matches<Misfit: Ord>(
    denials: &[Denial],
    mut sightings: Vec<usize>,
    mut targets: Vec<usize>,
    misfit: impl Fn(usize, usize) -> Option<Misfit>,
) -> Vec<(usize, usize)> {
    sightings.order_by_key(|&index| place(&denials[index]));
    targets.order_by_key(|&index| place(&denials[index]));
    let mut lists: HashMap<ListKey, Vec<usize>> = HashMap::default();
    for &target in &targets {
        for list in lists_that_hold(&denials[target]) {
            lists.entry(list).or_default().push(target);
        }
    }

    // Of many sightings with one time or none, the n-th looks around the n-th such target.
    let mut searches: HashMap<_, usize> = HashMap::default();
    let mut offers = Vec::new();
    for (turn, &sighting) in sightings.iter().enumerate() {
        let time = denials[sighting].time;
        let mut choices = Vec::new();
        for name in lists_to_search(&denials[sighting]) {
            let Some(list) = lists.get(&name) else { continue };
            let earlier = searches.entry((name, time)).or_default();
            let start = list.partition_point(|&target| denials[target].time < time);
            let middle = list.len().min(start + *earlier);
            *earlier += 1;
            for at in middle.saturating_sub(NEIGHBOURS)..list.len().min(middle + NEIGHBOURS) {
                if let Some(misfit) = misfit(sighting, list[at]) {
                    choices.push((
                        misfit,
                        at.abs_diff(middle),
                        turn,
                        &denials[list[at]].id,
                        list[at],
                    ));
                }
            }
        }
        choices.sort_unstable();
        offers.extend(choices.into_iter().take(CHOICES));
    }

    offers.sort_unstable();
    let mut is_matched = vec![false; denials.len()];
    let mut matches = Vec::new();
    for (_, _, turn, _, target) in offers {
        let sighting = sightings[turn];
        if !is_matched[sighting] && !is_matched[target] {
            (is_matched[sighting], is_matched[target]) = (true, true);
            matches.push((sighting, target));
        }
    }
    matches
}

fn place(denial: &Denial) -> impl Ord {
    (denial.time, denial.line, &denial.id)
}
