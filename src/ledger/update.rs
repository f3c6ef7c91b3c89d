//! What a stored denial becomes when it is seen again.
//!
//! Settings and folders change after the event, so what was first found of them stays. The
//! verdict and the aftermath follow from what the client wrote, so a newer revision corrects them.

use crate::denial::{Attribution, Blocker, Cause, Denial, Workaround, format_1};

/// Which parts of a stored record the sighting's take the place of.
#[derive(Debug, Clone, Copy)]
pub(crate) struct MayOverwrite {
    pub analysis: bool,
    pub origin: bool,
}

/// Whether the sighting comes from a source at least as good as the stored record's.
pub(crate) fn is_as_well_informed(sighting: &Denial, stored: &Denial) -> bool {
    let Some(channel) = sighting.seen_in.best() else { return false };
    sighting.detail.is_first_hand >= stored.detail.is_first_hand
        && stored.seen_in.best().is_none_or(|best| channel <= best)
}

pub(crate) fn updated(stored: &Denial, sighting: &Denial, may_overwrite: MayOverwrite) -> Denial {
    let mut earlier = stored.clone();
    if may_overwrite.analysis {
        correct(&mut earlier, sighting);
    }
    let mut merged = sighting.clone();
    merged.merge(earlier.clone());
    merged.id = sighting.id.clone();
    // What an export claimed is no history once the client's own file arrives.
    if earlier.detail.is_first_hand >= sighting.detail.is_first_hand {
        keep_names(&mut merged, &earlier);
        keep_origin(&mut merged, &earlier);
    }
    Workaround::keep(&mut merged, stored);
    if may_overwrite.origin {
        merged.origin = sighting.origin.clone();
    }
    merged
}

/// Replaces an older revision's answers with the sighting's.
fn correct(stored: &mut Denial, sighting: &Denial) {
    let has_more_channels = stored.seen_in.with(sighting.seen_in) != sighting.seen_in;
    if stored.blocker == sighting.blocker {
        stored.basis = sighting.basis;
        let follows_from_rule = stored.cause == Some(Cause::AskRule) && stored.rule.is_some();
        if !follows_from_rule && !has_more_channels {
            stored.cause = sighting.cause;
        }
        if !has_more_channels {
            stored.reason = sighting.reason.clone();
        }
    } else if sighting.blocker != Blocker::Unknown || !has_more_channels {
        stored.take_verdict(sighting);
        stored.take_hook(sighting);
        stored.hook_event = sighting.hook_event.clone();
        stored.reason = sighting.reason.clone();
    }
    if format_1::guessed_hook(stored, sighting) {
        stored.take_hook(sighting);
    }
    if sighting.aftermath.is_some() {
        stored.take_aftermath(sighting);
    }
}

/// Only the client's own word replaces a rule or hook that was named.
fn keep_names(merged: &mut Denial, stored: &Denial) {
    if merged.blocker != stored.blocker {
        return;
    }
    let same_rule = merged.rule == stored.rule;
    if stored.rule.is_some() && !is_firmer(merged.rule_basis, stored.rule_basis, same_rule) {
        merged.take_rule(stored);
    }
    let same_hook = merged.hook == stored.hook || format_1::shortened_hook(stored, merged);
    if stored.hook.is_some() && !is_firmer(merged.hook_basis, stored.hook_basis, same_hook) {
        merged.take_hook(stored);
    }
}

fn is_firmer(new: Option<Attribution>, old: Option<Attribution>, same_name: bool) -> bool {
    new != old && (same_name || new == Some(Attribution::Recorded))
}

fn keep_origin(merged: &mut Denial, stored: &Denial) {
    if stored.origin.is_none() || merged.origin == stored.origin {
        return;
    }
    merged.origin = stored.origin.clone();
    // A copy under another name is no better a source, but a better channel is.
    if merged.seen_in.best() == stored.seen_in.best() {
        (merged.file, merged.line) = (stored.file.clone(), stored.line);
    }
}
