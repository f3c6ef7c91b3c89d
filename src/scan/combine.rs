//! Sightings, in any order → each denial once.

use std::mem::take;

use crate::denial::{self, Denial, id};
use crate::sorting::Sorting;

/// The result is in order of time, with the denials that have none last.
pub(crate) fn combine(mut denials: Vec<Denial>) -> Vec<Denial> {
    sort_by_id(&mut denials);
    if set_clashes_apart(&mut denials) {
        sort_by_id(&mut denials);
    }
    // All first-hand evidence is merged before an export fills its gaps.
    merge_neighbours(&mut denials, |one, other| {
        one.id == other.id && one.detail.is_first_hand == other.detail.is_first_hand
    });
    merge_neighbours(&mut denials, |one, other| one.id == other.id);

    let successors =
        denial::successors(&denials, |index| !denials[index].detail.is_first_hand, |_, _| true);
    join(&mut denials, &successors, |current, mut former| {
        former.id = current.id.clone();
        current.merge(former);
    });
    let pairs = denial::pairs(&denials, |sighting, target| {
        !was_left_over(&denials[sighting], &denials[target])
    });
    join(&mut denials, &pairs, Denial::absorb);

    denials.par_order_by(|one, other| one.order().cmp(&other.order()));
    denials
}

/// Returns true if an exported sighting must not be paired again.
///
/// Two lines of a hook log can compete for one denial. If the denial already has such a line, the
/// other one lost when the export was made, and is a denial of its own.
fn was_left_over(sighting: &Denial, target: &Denial) -> bool {
    let Some(channel) = sighting.seen_in.best() else { return false };
    !sighting.detail.is_first_hand
        && target.seen_in.has(channel)
        && target.seen_in.best() != Some(channel)
}

fn sort_by_id(denials: &mut [Denial]) {
    denials.par_order_by(|one, other| {
        let by_id = one.id.cmp(&other.id);
        by_id
            .then_with(|| other.detail.is_first_hand.cmp(&one.detail.is_first_hand))
            .then_with(|| one.standing().cmp(&other.standing()))
    });
}

/// Gives another id to each record that only shares one with the first, and says if there was any.
fn set_clashes_apart(sorted: &mut [Denial]) -> bool {
    let mut found = false;
    for same_id in sorted.chunk_by_mut(|one, other| one.id == other.id) {
        let [first, others @ ..] = same_id else { continue };
        for other in others.iter_mut().filter(|other| other.clashes_with(first)) {
            id::set_apart(other);
            found = true;
        }
    }
    found
}

fn merge_neighbours(denials: &mut Vec<Denial>, belong_together: impl Fn(&Denial, &Denial) -> bool) {
    denials.dedup_by(|copy, kept| {
        let is_copy = belong_together(copy, kept);
        if is_copy {
            kept.merge(take(copy));
        }
        is_copy
    });
}

/// Moves the first record of each pair of indices into the second.
fn join(denials: &mut Vec<Denial>, pairs: &[(usize, usize)], merge: impl Fn(&mut Denial, Denial)) {
    if pairs.is_empty() {
        return;
    }
    let mut stays = vec![true; denials.len()];
    for &(moved, target) in pairs {
        let sighting = take(&mut denials[moved]);
        merge(&mut denials[target], sighting);
        stays[moved] = false;
    }
    let mut stays = stays.into_iter();
    denials.retain(|_| stays.next() == Some(true));
}
