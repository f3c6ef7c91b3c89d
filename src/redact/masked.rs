//! The proof that a value has been through the masker. Renderers accept nothing else.

use std::borrow::Cow;
use std::ops::Deref;

use arcstr::ArcStr;
use rayon::prelude::*;

use super::flagged::redact_grounds;
use super::{redact, redact_denials, redact_flagged, redact_subject};
use crate::call::Call;
use crate::denial::Denial;
use crate::flagged::{FlaggedCall, Grounds};

/// What the user chose to do about secrets.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Secrets {
    #[default]
    Mask,
    /// Only `--no-redact` chooses this.
    Show,
}

/// A value that may be written out. It can be read freely, but changed only in ways that bring
/// in no text from outside.
#[derive(Debug, Clone)]
pub(crate) struct Masked<T>(T);

/// Something made from denials and other text, such as a report.
pub(crate) trait Maskable {
    /// Passes every text through `redact`, except those that it shares with `records`.
    fn mask(&mut self, records: &Masked<Vec<Denial>>);
}

impl Secrets {
    pub(crate) fn text(self, text: &str) -> Cow<'_, str> {
        if self == Secrets::Show { text.into() } else { redact(text) }
    }

    pub(crate) fn subject(self, call: &Call) -> Option<ArcStr> {
        let subject = call.subject()?;
        let masked = if self == Secrets::Mask { redact_subject(call, &subject) } else { None };
        Some(masked.map_or(subject, ArcStr::from))
    }

    pub(crate) fn denials(self, mut denials: Vec<Denial>) -> Masked<Vec<Denial>> {
        if self == Secrets::Mask {
            denials.par_chunks_mut(512).for_each(redact_denials);
        }
        Masked(denials)
    }

    pub(crate) fn flagged(self, mut calls: Vec<FlaggedCall>) -> Masked<Vec<FlaggedCall>> {
        if self == Secrets::Mask {
            calls.par_iter_mut().with_min_len(256).for_each(redact_flagged);
        }
        Masked(calls)
    }

    pub(crate) fn grounds(self, mut grounds: Grounds, call: &Call) -> Grounds {
        if self == Secrets::Mask {
            redact_grounds(&mut grounds, call);
        }
        grounds
    }

    pub(crate) fn report<T: Maskable>(
        self,
        mut report: T,
        records: &Masked<Vec<Denial>>,
    ) -> Masked<T> {
        if self == Secrets::Mask {
            report.mask(records);
        }
        Masked(report)
    }
}

impl<T> Deref for Masked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Default for Masked<Vec<T>> {
    fn default() -> Self {
        Masked(Vec::new())
    }
}

impl<T> Masked<Vec<T>> {
    pub(crate) fn append(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    pub(crate) fn take(&mut self) -> Self {
        std::mem::take(self)
    }

    pub(crate) fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.0.retain(keep);
    }

    /// Takes out the records that are `wanted`, in their order.
    pub(crate) fn extract(&mut self, mut wanted: impl FnMut(&T) -> bool) -> Self {
        Masked(self.0.extract_if(.., |record| wanted(record)).collect())
    }

    /// Sorts and merges the records. `combine` is a plain function, which can capture no text.
    pub(crate) fn merge(self, combine: fn(Vec<T>) -> Vec<T>) -> Self {
        Masked(combine(self.0))
    }

    pub(crate) fn into_inner(self) -> Vec<T> {
        self.0
    }
}

impl Masked<Vec<Denial>> {
    /// The masker learns secrets from each whole call, which only some commands need afterwards.
    /// A row of an export gets what its subject tells of its call.
    pub(crate) fn keep_calls_of(&mut self, wanted: impl Fn(&Denial) -> bool) {
        for denial in &mut self.0 {
            if !wanted(denial) {
                denial.detail.call = None;
            } else if let (None, Some(tool), Some(subject)) =
                (&denial.detail.call, &denial.tool, &denial.subject)
            {
                denial.detail.call = Some(Call::from_subject(tool, subject).into());
            }
        }
    }
}
