//! Results → a headline, notes and titled tables, free of any format.
//!
//! A command first works out its result as a typed value, such as `Totals`. It makes tables of that
//! last, and each table once: a column says whether it is for people, for programs or for both.
//! The writer then keeps what its reader needs.
//!
//! For example, the default report has a table `groups` for each blocker. A terminal shows its
//! columns "Why" and "What". JSON holds `group` and `reason` in their place. CSV has room for only
//! one table, so it joins them all, with the columns that the report's `MainTable` names.

mod action;
mod aftermath;
mod audit;
mod blockers;
mod breakdown;
mod calls;
pub(crate) mod check;
mod columns;
mod digest;
mod explain;
mod groups;
mod hook_failure;
mod lapses;
mod leads;
mod list;
mod loops;
mod mask;
mod missed;
mod offers;
mod origins;
pub(crate) mod overview;
mod phrases;
mod rate;
mod reason;
mod reconcile;
mod record;
mod remedy;
mod rules;
mod show;
mod simulate;
mod suggest;
mod table;
mod topic;
mod totals;
mod view;

use std::collections::BTreeSet;

pub(crate) use action::{call_cell, subject_cell};
pub(crate) use aftermath::route_in_words;
pub(crate) use audit::{News, audit, listing, names};
pub(crate) use blockers::by_blocker;
pub(crate) use breakdown::{By, breakdown};
pub(crate) use calls::{
    EACH_CALL, calls_in_brief, calls_in_full, calls_summary, earlier_slips_note, stored_flags_note,
    unsearched_note, unshown_flag,
};
pub(crate) use digest::{NEXT, digest};
pub(crate) use explain::{Question, explain};
pub(crate) use groups::is_workaround;
pub(crate) use list::list;
pub(crate) use loops::loop_note;
pub(crate) use origins::UNKNOWN;
use overview::{About, Overview};
pub(crate) use phrases::{is_recent, plural, thousands};
pub(crate) use rate::{BYPASS_PERCENT, Rate, rate_text};
pub(crate) use reason::blocker_explained;
pub(crate) use reconcile::reconcile;
pub(crate) use record::Record;
pub(crate) use rules::rules;
pub(crate) use show::{add_hole, fit, show, show_call, show_in_full};
pub(crate) use simulate::{hook_warnings, simulate};
pub(crate) use suggest::suggest;
pub(crate) use table::{Audience, Cell, Column, Layout, MainTable, Table};
pub(crate) use topic::why;
pub(crate) use totals::Totals;
pub(crate) use view::{View, id_tail};

use crate::scan::Scan;

/// The scan's notes on skipped settings start so.
const SKIPS: &str = "Claude Code skips ";

/// What every command hands to the renderers. All its text is untrusted, and making that safe is
/// the renderer's job.
#[derive(Default)]
pub(crate) struct Report {
    pub headline: String,
    /// Sentences under the headline.
    pub notes: Vec<String>,
    /// Sentences on what the scan could not read.
    pub gaps: Vec<String>,
    pub tables: Vec<Table>,
    pub main: MainTable,
    pub about: About,
    /// Only a page and a workbook have one.
    pub overview: Option<Overview>,
}

impl Report {
    /// Tables without rows are left out.
    fn new(
        headline: String,
        notes: Vec<String>,
        tables: impl IntoIterator<Item = Table>,
    ) -> Report {
        let tables = tables.into_iter().filter(|table| !table.rows.is_empty()).collect();
        Report { headline, notes, tables, ..Report::default() }
    }

    /// Drops the tables and columns that are only for the other audience.
    pub(crate) fn keep_for(&mut self, reader: Audience) {
        self.tables.retain(|table| table.audience.includes(reader));
        self.tables.iter_mut().for_each(|table| table.keep_for(reader));
    }

    /// Leaves the one table that CSV and JSON lines hold.
    pub(crate) fn keep_main_table(&mut self) {
        self.tables = vec![self.main.join(std::mem::take(&mut self.tables))];
    }

    pub(crate) fn add_overview(&mut self, view: &View, is_summary: bool) {
        let about = std::mem::take(&mut self.about);
        self.overview = Overview::new(about, &mut self.tables, view, is_summary);
    }

    /// Names each file with its first problem. None is cut, since that could hide a machine.
    pub(crate) fn add_gaps(&mut self, scan: &Scan) {
        let mut files = BTreeSet::new();
        let firsts = scan.problems.iter().filter(|problem| files.insert(&problem.file));
        self.gaps.extend(firsts.map(|problem| format!("Not read in full: {problem}")));
        let has_table = self.tables.iter().any(|table| table.key == lapses::SKIPPED_SETTINGS);
        let notes = scan.notes.iter().filter(|note| !(has_table && note.starts_with(SKIPS)));
        self.gaps.extend(notes.cloned());
        if !files.is_empty() {
            let files = plural(files.len(), "file");
            self.headline += &format!("; {files} could not be read in full");
        }
    }

    pub(crate) fn notes_and_gaps(&self) -> impl Iterator<Item = &String> {
        self.notes.iter().chain(&self.gaps)
    }
}
