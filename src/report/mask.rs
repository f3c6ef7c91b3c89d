//! Masks a whole report on its way to a renderer.

use std::borrow::Cow;

use arcstr::ArcStr;
use rayon::prelude::*;

use super::{Cell, Report, Table};
use crate::denial::Denial;
use crate::redact::{Maskable, Masked, redact, redact_json};

impl Maskable for Report {
    fn mask(&mut self, records: &Masked<Vec<Denial>>) {
        let Report { headline, notes, gaps, tables, overview, main: _, about: _ } = self;
        notes.iter_mut().chain(gaps).chain([headline]).for_each(mask_sentence);
        let origins = overview.iter_mut().flat_map(|overview| &mut overview.origins);
        for name in origins.filter_map(|origin| origin.name.as_mut()) {
            *name = redact(name).as_ref().into();
        }
        let more = overview.iter_mut().flat_map(|overview| {
            [&mut overview.rules, &mut overview.workarounds, &mut overview.postures]
        });
        for table in tables.iter_mut().chain(more) {
            let Table { title, caption, rows, notes, to_copy, is_masked, .. } = table;
            notes.iter_mut().chain([title, caption]).for_each(mask_sentence);
            to_copy.iter_mut().flatten().for_each(|text| *text = redact(text).as_ref().into());
            if *is_masked {
                continue;
            }
            rows.par_iter_mut().enumerate().with_min_len(1024).for_each(|(at, row)| {
                row.iter_mut().for_each(|cell| mask_cell(cell, records.get(at)));
            });
        }
    }
}

fn mask_sentence(sentence: &mut String) {
    if let Cow::Owned(masked) = redact(sentence) {
        *sentence = masked;
    }
}

/// Returns None if the text holds no secret.
///
/// Row N of a list shares its long texts with record N, which is masked already. Those are skipped,
/// since masking them again would double the time of a long list.
fn masked(text: &ArcStr, record: Option<&Denial>) -> Option<ArcStr> {
    let mut shared =
        record.into_iter().flat_map(|record| [&record.subject, &record.reason]).flatten();
    if shared.any(|masked| ArcStr::ptr_eq(masked, text)) {
        return None;
    }
    match redact(text) {
        Cow::Owned(masked) => Some(masked.into()),
        Cow::Borrowed(_) => None,
    }
}

fn mask_cell(cell: &mut Cell, record: Option<&Denial>) {
    let replacement = match cell {
        // A mark would no longer fit its text.
        Cell::Text(text) | Cell::Marked(text, _) => masked(text, record).map(Cell::Text),
        Cell::Path(path) => masked(path, record).map(Cell::Path),
        Cell::Json(value) => return redact_json(value),
        Cell::Empty | Cell::Id(..) | Cell::Count(_) | Cell::Rate(_) | Cell::Bar { .. } => None,
        Cell::Time(_) | Cell::Recency(_) => None,
    };
    if let Some(replacement) = replacement {
        *cell = replacement;
    }
}
