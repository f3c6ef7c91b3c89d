//! All that serves the records which format 1 stored, in a ledger or an export.
//!
//! Format 1 made some ids from too little, or from the verdict. Those denials have other ids now,
//! so a row with such a *former* id is matched by what it says. For example, `functions_Bash_1` was
//! taken for unique. The same denial read today has its row's uuid for an id, and is that row's
//! *successor* because the session, the call and the time agree.

use jiff::SignedDuration;

use super::nearby::{PAIRING_WINDOW, best_matches};
use super::{Denial, id};

/// Whether the id has a form that format 1 gave to denials which now get another.
pub(crate) fn is_former(id: &str) -> bool {
    match id.strip_prefix(id::DIGEST_PREFIX) {
        Some(digits) => digits.len() == id::SHORT_DIGITS,
        None => id::is_long(id) && !id::is_unique(id),
    }
}

/// Whether the stored row names a hook without a basis, though today's sighting finds that several
/// could have run. Format 1 did not know the hooks of plugins.
pub(crate) fn guessed_hook(stored: &Denial, sighting: &Denial) -> bool {
    stored.hook_basis.is_none() && !sighting.detail.candidates.is_empty()
}

/// Whether the stored row has the sighting's hook without its arguments, as format 1 wrote a hook
/// in exec form.
pub(crate) fn shortened_hook(stored: &Denial, sighting: &Denial) -> bool {
    let (Some(short), Some(whole)) = (&stored.hook, &sighting.hook) else { return false };
    stored.hook_basis.is_none() && whole.starts_with(&format!("{short} "))
}

/// Returns the index of each stored row that has a former id, with that of its successor.
/// `is_stored` is false for what this version has read first-hand, and `is_free` for two
/// that are known to be different.
pub(crate) fn successors(
    denials: &[Denial],
    is_stored: impl Fn(usize) -> bool,
    is_free: impl Fn(usize, usize) -> bool,
) -> Vec<(usize, usize)> {
    let (former, mut current): (Vec<_>, Vec<_>) =
        (0..denials.len()).partition(|&index| is_stored(index) && is_former(&denials[index].id));
    if former.is_empty() {
        return Vec::new();
    }
    current.extend(former.iter().filter(|&&index| is_lasting_digest(&denials[index])));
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
