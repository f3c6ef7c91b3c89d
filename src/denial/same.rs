//! Whether two records are of one denial, where their ids say otherwise.
//!
//! Format 1 made some ids from too little, or from the verdict. Those denials have other ids now,
//! so a row that was stored with such a former id is matched by what it says.

use jiff::SignedDuration;

use super::nearby::best_matches;
use super::{Channel, Denial, MASK, PAIRING_WINDOW, id};

/// Each stored row that has a former id, with the record of the same denial that has today's, as
/// indices. `is_stored` is false for what this version has read first-hand, and `is_free` for two
/// that are known to be different.
pub(crate) fn successors(
    denials: &[Denial],
    is_stored: impl Fn(usize) -> bool,
    is_free: impl Fn(usize, usize) -> bool,
) -> Vec<(usize, usize)> {
    let is_former = |index: &usize| is_stored(*index) && id::is_former(&denials[*index].id);
    let former: Vec<usize> = (0..denials.len()).filter(is_former).collect();
    if former.is_empty() {
        return Vec::new();
    }
    let is_current = |index: &usize| !is_former(index) || is_lasting_digest(&denials[*index]);
    let current = (0..denials.len()).filter(is_current).collect();
    best_matches(denials, former, current, |old, new| {
        if is_free(old, new) { misfit(&denials[old], &denials[new]) } else { None }
    })
}

/// An OTLP event that has a session gets the same digest as in format 1.
fn is_lasting_digest(denial: &Denial) -> bool {
    id::is_digest(&denial.id) && denial.seen_in.are_all_telemetry() && denial.session_id.is_some()
}

/// Whether the evidence of a row with a former id can get this one today.
fn may_become(old: &Denial, new_id: &str) -> bool {
    if new_id.starts_with(id::CODE_MODE_PREFIX) || !id::is_digest(&old.id) {
        return true;
    }
    !is_lasting_digest(old) && id::is_digest(new_id)
}

fn misfit(old: &Denial, new: &Denial) -> Option<(SignedDuration, bool, bool)> {
    let same_owner = match (&old.session_id, &new.session_id) {
        (Some(one), Some(other)) => one == other,
        _ => old.origin == new.origin || old.file == new.file,
    };
    let same_call = old.tool == new.tool && old.may_have_subject_of(new);
    if !same_owner
        || !same_call
        || !may_become(old, &new.id)
        || !new.seen_in.has(old.seen_in.best()?)
    {
        return None;
    }
    // A record of several channels has the time of only one of them.
    let is_merged = old.seen_in.iter().count() > 1 || new.seen_in.iter().count() > 1;
    let gap = match (old.time, new.time) {
        (Some(one), Some(other)) => one.duration_since(other).abs(),
        (None, None) => SignedDuration::ZERO,
        _ if is_merged => PAIRING_WINDOW,
        _ => return None,
    };
    let fits = gap.is_zero() || (is_merged && gap <= PAIRING_WINDOW);
    fits.then_some((gap, old.subject != new.subject, old.line != new.line))
}

/// Whether both are known and they are not the same.
fn differ<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
    one.is_some() && other.is_some() && one != other
}

impl Denial {
    /// Versions mask differently, so only the text before the first mask is compared.
    pub(super) fn may_have_subject_of(&self, other: &Denial) -> bool {
        let (Some(one), Some(other)) = (&self.subject, &other.subject) else { return true };
        let starts_as = |masked: &str, text: &str| {
            masked.split_once(MASK).is_some_and(|(start, _)| text.starts_with(start))
        };
        one == other || starts_as(one, other) || starts_as(other, one)
    }

    /// Whether two records with one id are two denials all the same. A fork repeats a denial in
    /// another session, but with its time and call.
    pub(crate) fn clashes_with(&self, other: &Denial) -> bool {
        if self.session_id.is_none() && other.session_id.is_none() {
            let same_file = self.file == other.file;
            return differ(&self.origin, &other.origin) && !same_file && id::is_former(&self.id);
        }
        if !differ(&self.session_id, &other.session_id) {
            return false;
        }
        let (other_time, other_call) =
            (differ(&self.time, &other.time), !self.may_have_subject_of(other));
        if self.seen_in.has(Channel::Transcript) && other.seen_in.has(Channel::Transcript) {
            (other_time && other_call) || ((other_time || other_call) && id::is_former(&self.id))
        } else {
            id::is_former(&self.id)
        }
    }
}
