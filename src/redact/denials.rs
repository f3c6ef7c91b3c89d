//! Masks each denial as one record.

use std::mem::take;
use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;
use serde_json::Value;

use super::dotenv;
use super::known::Known;
use super::masker::{Masker, may_hold_secret};
use crate::call::Call;
use crate::denial::{Denial, Detail, Surroundings};

/// What masking one text gave.
struct MaskedText {
    masked: ArcStr,
    found: Vec<String>,
}

/// Masks every text of each denial but its origin and its ids, by which it is found again.
///
/// Secrets are also learned from `detail.call`. That call stays as it is, because rules are matched
/// against it, unless the denial has the surroundings that `show` prints along with it.
pub(crate) fn redact_denials(denials: &mut [Denial]) {
    // Neighbours share many of their texts.
    let mut done: HashMap<ArcStr, MaskedText> = HashMap::default();
    for denial in denials.iter_mut() {
        let mut masker = Masker { found: take(&mut denial.detail.secrets_of_call).into() };
        let is_shown = denial.detail.surroundings.is_some();
        let subject = denial.subject.as_deref();
        let call =
            denial.detail.call.as_deref().filter(|call| is_shown || may_hold_secret(call, subject));
        let input = call.map(|call| masker.input(call));
        mask_quoted_files(denial, &mut masker);
        for_each_text(denial, |text| {
            let done = done.entry(text.clone()).or_insert_with(|| {
                let mut masker = Masker::default();
                let masked = masker.text(text).map_or_else(|| text.clone(), ArcStr::from);
                MaskedText { masked, found: masker.found }
            });
            masker.found.extend_from_slice(&done.found);
            *text = done.masked.clone();
        });
        for call in denial.detail.surroundings.iter().flat_map(|around| &around.later_calls) {
            if let Some(subject) = &call.subject {
                masker.input(&Call::from_subject(&call.tool, subject));
            }
        }
        if masker.found.is_empty() {
            continue;
        }
        let known = Known::new(&masker.found);
        if let Some(known) = &known {
            for_each_text(denial, |text| {
                if let Some(masked) = known.mask(text) {
                    *text = masked.into();
                }
            });
        }
        if let Detail { call: Some(call), surroundings: Some(_), .. } = &mut denial.detail
            && let Some(mut input) = input
        {
            if let Some(known) = &known {
                known.mask_json(&mut input);
            }
            if let Value::Object(input) = input {
                *call = Arc::new(Call { tool: call.tool.clone(), input });
            }
        }
    }
    // Only the rest of the line may show a word to be a secret, and then the part would keep it.
    for denial in denials.iter_mut().filter(|denial| denial.refused_span().is_none()) {
        denial.refused_part = None;
    }
}

/// A hook or a person may quote lines of a `.env` file. Those that quote the call are not such.
fn mask_quoted_files(denial: &mut Denial, masker: &mut Masker) {
    let subject = denial.subject.as_deref().unwrap_or_default();
    let prompt = denial.detail.surroundings.as_mut().and_then(|around| around.prompt.as_mut());
    for text in denial.message.iter_mut().chain(&mut denial.reason).chain(prompt) {
        let mut values = dotenv::values(text, 0..text.len());
        values.retain(|value| !subject.contains(&text[value.clone()]));
        if let Some(masked) = masker.replace(text, values) {
            *text = masked.into();
        }
    }
}

/// Lets a denial's whole call go, and keeps only the secrets that masking would learn from it.
pub(crate) fn release_call(denial: &mut Denial) {
    let Some(call) = denial.detail.call.take() else { return };
    if may_hold_secret(&call, denial.subject.as_deref()) {
        let mut masker = Masker::default();
        masker.input(&call);
        denial.detail.secrets_of_call = masker.found.into();
    }
}

/// The record is taken apart in full, so that a new field does not compile until it is listed.
fn for_each_text(denial: &mut Denial, mut visit: impl FnMut(&mut ArcStr)) {
    #[rustfmt::skip]
    let Denial {
        tool, subject, reason, rule, rule_source, rule_file, hook, hook_event, aftermath_subject,
        project, repository, cwd, branch, agent_type, permission_mode, client_version, category,
        reason_code, file, message, refused_part, detail,
        id: _, session_id: _, agent_id: _, origin: _,
        time: _, blocker: _, cause: _, rule_basis: _, hook_basis: _, aftermath: _,
        aftermath_how: _, basis: _, seen_in: _, line: _,
    } = denial;
    #[rustfmt::skip]
    let fields = [
        tool, subject, reason, rule, rule_source, rule_file, hook, hook_event, aftermath_subject,
        project, repository, cwd, branch, agent_type, permission_mode, client_version, category,
        reason_code, file, message, refused_part, &mut detail.moved_to,
    ];
    fields.into_iter().flatten().for_each(&mut visit);
    detail.candidates.iter_mut().chain(&mut detail.added_folders).for_each(&mut visit);
    detail.announced_hooks.iter_mut().for_each(|(_, command)| visit(command));
    if let Some(Surroundings { prompt, task, next_words, later_calls, .. }) =
        detail.surroundings.as_deref_mut()
    {
        prompt.iter_mut().chain(task).chain(next_words).for_each(&mut visit);
        for call in later_calls {
            visit(&mut call.tool);
            call.subject.iter_mut().for_each(&mut visit);
        }
    }
}
