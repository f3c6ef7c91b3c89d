//! Sightings, in any order → each denial once.

use rayon::prelude::*;

use crate::denial::{self, Denial};

/// The result is in order of time, with the denials that have none last.
pub fn combine(mut denials: Vec<Denial>) -> Vec<Denial> {
    denials.par_sort_unstable_by(|one, other| {
        one.id.cmp(&other.id).then_with(|| one.standing().cmp(&other.standing()))
    });
    denials.dedup_by(|copy, kept| {
        let same = copy.id == kept.id;
        if same {
            kept.merge(std::mem::take(copy));
        }
        same
    });
    let pairs = denial::pairs(&denials);
    for &(nameless, target) in &pairs {
        let sighting = std::mem::take(&mut denials[nameless]);
        denials[target].absorb(sighting);
    }
    if !pairs.is_empty() {
        denials.retain(|denial| !denial.id.is_empty());
    }
    denials.par_sort_unstable_by(|one, other| one.order().cmp(&other.order()));
    denials
}
