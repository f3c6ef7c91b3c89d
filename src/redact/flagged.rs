//! Masks each flagged call as one record.

use arcstr::ArcStr;

use super::known::Known;
use super::masker::{Masker, may_hold_secret};
use super::{dotenv, redact};
use crate::call::Call;
use crate::flagged::{FlaggedCall, Ground, Grounds};

/// Masks every text but the origin and the ids, by which the call is found again.
pub(crate) fn redact_flagged(call: &mut FlaggedCall) {
    #[rustfmt::skip]
    let FlaggedCall {
        tool, subject, permission_mode, project, branch, file, client_version, grounds,
        id: _, session_id: _, agent_id: _, origin: _,
        time: _, outcome: _, decided_by: _, took_ms: _, line: _, minimal: _, old_flags: _,
    } = call;
    let mut masker = Masker::default();
    let others = [permission_mode, project, branch, client_version].into_iter().flatten();
    for text in others.chain([tool, file]) {
        mask_alone(text);
    }
    mask_together(subject.iter_mut().chain(grounds.texts()).collect(), &mut masker);
}

/// A hook's error may quote a word that only the call's whole input shows to be a secret.
pub(super) fn redact_grounds(grounds: &mut Grounds, call: &Call) {
    let mut masker = Masker::default();
    let has_error = grounds.iter().any(|ground| matches!(ground, Ground::Unguarded { .. }));
    if has_error || may_hold_secret(call, None) {
        masker.input(call);
    }
    // It may also quote lines of a `.env` file.
    for text in grounds.texts() {
        if let Some(masked) = masker.replace(text, dotenv::values(text, 0..text.len())) {
            *text = masked.into();
        }
    }
    mask_together(grounds.texts().collect(), &mut masker);
}

fn mask_alone(text: &mut ArcStr) {
    let masked = redact(text);
    if masked != text.as_str() {
        *text = masked.into();
    }
}

fn mask_together(mut texts: Vec<&mut ArcStr>, masker: &mut Masker) {
    for text in &mut texts {
        if let Some(masked) = masker.text(text) {
            **text = masked.into();
        }
    }
    let Some(known) = Known::new(&masker.found) else { return };
    for text in texts {
        if let Some(masked) = known.mask(text) {
            *text = masked.into();
        }
        mask_alone(text);
    }
}
