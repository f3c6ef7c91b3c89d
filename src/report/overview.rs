//! The summary that a page or a workbook opens with.

mod figures;
mod origins;
mod rankings;
mod sample;
mod summary;
mod trend;

pub(crate) use super::action::call_cell;
pub(crate) use super::topic::why;
use super::{Gaps, Layout, Report, Table, View};
use crate::denial::Blocker;
pub(crate) use figures::{Figure, Subset};
pub(crate) use origins::{OriginRow, UNKNOWN};
pub(crate) use rankings::meaning;
use sample::Sample;
pub(crate) use trend::{Slot, Trend};

/// The key of the table that sums a report up by blocker.
const BLOCKERS_KEY: &str = "blockers";

/// Only its tables and the names of its origins hold foreign text.
#[derive(Debug, Default, Clone)]
pub(crate) struct Overview {
    /// It goes before the report's tables, unless they answer a question of their own.
    pub leads: bool,
    /// `--summary` was given.
    pub is_summary: bool,
    pub figures: Vec<Figure>,
    pub trend: Option<Trend>,
    /// The denials of each blocker. Those that count come first, and then the largest.
    pub blockers: Vec<BlockerRow>,
    /// The most denied first.
    pub origins: Vec<OriginRow>,
    pub rules: Table,
    pub workarounds: Table,
    /// What is known of each origin besides its denials.
    pub postures: Table,
    /// What a summary keeps of the report's tables. It shows no others, even if some are added.
    pub kept: Vec<Table>,
    /// This many notes will be added last, and tell of gaps in the input.
    gaps: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct BlockerRow {
    pub blocker: Blocker,
    pub denials: u64,
    /// Whether they are in the headline.
    pub counts: bool,
}

impl Overview {
    pub(crate) fn tables_mut(&mut self) -> impl Iterator<Item = &mut Table> {
        self.kept.iter_mut().chain([&mut self.rules, &mut self.workarounds, &mut self.postures])
    }
}

impl Report {
    /// The report's own notes, and those on what could not be read.
    pub(crate) fn notes_and_gaps(&self) -> (&[String], &[String]) {
        let gaps = self.overview.as_ref().map_or(0, |overview| overview.gaps);
        self.notes.split_at(self.notes.len().saturating_sub(gaps))
    }
}

pub(crate) fn add_overview(report: &mut Report, view: &View, summary_only: bool) {
    // A report that opens with labelled values is about one denial, which has no trend or rate.
    let is_about_one = view.scan.denials.len() == 1
        && report.tables.first().is_some_and(|table| table.layout == Layout::Fields);
    let has_key = |key| report.tables.iter().any(|table| table.key == key);
    let leads = has_key(BLOCKERS_KEY) || report.tables.is_empty();
    // Only an audit has a column for the period before its run.
    let mut columns = report.tables.iter().flat_map(|table| &table.columns);
    let is_audit = has_key(BLOCKERS_KEY) && columns.any(|column| column.key == "before");
    let has_postures = report.tables.iter().any(origins::has_postures);
    for table in report.tables.iter_mut().filter(|table| origins::has_postures(table)) {
        origins::link(table, view);
    }
    // The overview has these totals, but not an audit's comparison with its last run.
    if !is_audit {
        report.tables.retain(|table| ![BLOCKERS_KEY, "uncounted"].contains(&table.key));
    }
    if is_about_one && !summary_only {
        return;
    }

    let sample = Sample::new(view, if is_about_one { &[] } else { &view.scan.calls });
    let blockers = rankings::blockers(&view.scan.denials);
    let mut only_gaps = Report::default();
    Gaps::of(view.scan).add_to(&mut only_gaps);
    report.overview = Some(Overview {
        leads,
        is_summary: summary_only,
        figures: figures::figures(view, &sample),
        trend: Trend::of(&sample, !is_audit && !view.has_second_hand_rows()),
        origins: origins::rows(view, &sample, &blockers),
        blockers,
        rules: rankings::rules(view, summary_only),
        workarounds: rankings::workarounds(view, summary_only),
        postures: if has_postures { Table::default() } else { origins::postures(view) },
        kept: if summary_only { summary::without_words(&report.tables) } else { Vec::new() },
        gaps: only_gaps.notes.len(),
    });
}
