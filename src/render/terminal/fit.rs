//! Shares a terminal's width among a table's columns.

use rayon::prelude::*;

use super::GAP;
use super::grid::{Dates, text};
use crate::render::Style;
use crate::render::human::{Holds, Shown};
use crate::render::text::width;
use crate::report::Table;

/// Below this, shortened text says nothing.
const NARROWEST: usize = 8;
/// An optional column goes before it would squeeze another's text below this.
const COMFORTABLE: usize = 28;
/// One absurd value must not pad every row of a column that is otherwise never shortened.
const WIDEST_FIXED: usize = 100;
const WIDEST_ELASTIC: usize = 1000;
/// A shorter bar would show no difference between rows.
const NARROWEST_BAR: usize = 4;
const WIDEST_BAR: usize = 50;

/// A column with its width.
pub struct Track {
    pub shown: Shown,
    pub dates: Dates,
    pub width: usize,
}

impl Track {
    /// It is as wide as its widest cell.
    pub fn measure(shown: Shown, dates: Dates, tables: &[&Table], style: &Style) -> Track {
        let most = match shown.holds {
            Holds::Bars => NARROWEST,
            _ if shown.column.elastic => style.columns().min(WIDEST_ELASTIC),
            _ => WIDEST_FIXED,
        };
        let widest = |table: &&Table| {
            let rows = table.rows.par_iter().with_min_len(1024);
            rows.map(|row| width(&text(shown.cell(row), dates, style, most))).max()
        };
        let width = tables.iter().filter_map(widest).max().unwrap_or(0);
        Track { width: width.max(shown.column.heading.len()).max(1), shown, dates }
    }

    fn can_shrink(&self) -> bool {
        self.shown.column.elastic && self.width > NARROWEST.max(self.shown.column.heading.len())
    }

    fn comfortable_width(&self) -> usize {
        match self.shown.holds {
            Holds::Bars => 1,
            _ if self.shown.column.elastic => self.width.min(COMFORTABLE),
            _ => self.width,
        }
    }

    /// A column of sentences keeps half as much again as the others.
    fn excess(&self) -> usize {
        self.width * if self.shown.column.lines > 1 { 2 } else { 3 }
    }
}

fn total(tracks: &[Track], width: impl Fn(&Track) -> usize) -> usize {
    tracks.iter().map(|track| width(track) + GAP).sum::<usize>().saturating_sub(GAP)
}

/// Elastic columns share what the others leave, and bars get the rest.
pub fn fit(mut tracks: Vec<Track>, room: usize) -> Vec<Track> {
    while total(&tracks, Track::comfortable_width) > room
        && let Some(last) = tracks.iter().rposition(|track| track.shown.column.optional)
    {
        tracks.remove(last);
    }
    let bar = tracks.iter().position(|track| track.shown.holds == Holds::Bars);
    if let Some(bar) = bar {
        tracks[bar].width = 1;
    }
    while total(&tracks, |track| track.width) > room
        && let Some(widest) =
            tracks.iter_mut().filter(|it| it.can_shrink()).max_by_key(|it| it.excess())
    {
        widest.width -= 1;
    }
    if let Some(bar) = bar {
        match room.saturating_sub(total(&tracks, |track| track.width)) + 1 {
            ..NARROWEST_BAR => drop(tracks.remove(bar)),
            spare => tracks[bar].width = spare.min(WIDEST_BAR),
        }
    }
    tracks
}
