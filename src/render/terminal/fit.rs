//! Shares a terminal's width among a table's columns.

use std::borrow::Cow;

use rayon::prelude::*;

use super::GAP;
use super::grid::{Dates, text};
use crate::render::Style;
use crate::render::human::{Holds, Shown};
use crate::render::text::{Side, shorten, width};
use crate::report::{Cell, Table};

/// Below this, shortened text says nothing.
const NARROWEST: usize = 8;
/// An optional column goes before it would squeeze another's text below this.
const COMFORTABLE: usize = 28;
/// From this many columns on, a ranked list is whole even if it squeezes the others.
const ROOMY: usize = 100;
/// One absurd value must not pad every row of a column that is otherwise never shortened.
const WIDEST_FIXED: usize = 100;
const WIDEST_ELASTIC: usize = 1000;
/// A shorter bar would show no difference between rows.
const NARROWEST_BAR: usize = 4;
const WIDEST_BAR: usize = 50;

/// A column with its width.
pub(crate) struct Track {
    pub shown: Shown,
    pub dates: Dates,
    pub width: usize,
    /// Of a ranked list it shows only the first item.
    is_brief: bool,
}

impl Track {
    /// It is as wide as its widest cell.
    pub(crate) fn measure(shown: Shown, dates: Dates, tables: &[&Table], style: &Style) -> Track {
        let mut track = Track { shown, dates, width: 0, is_brief: false };
        track.width = track.widest(tables, style);
        track
    }

    pub(crate) fn text<'a>(&self, row: &'a [Cell], style: &Style, room: usize) -> Cow<'a, str> {
        match self.shown.cell(row) {
            Cell::Text(list) if self.is_brief => {
                shorten(list.split(", ").next().unwrap_or(list), room, Side::Start)
            }
            cell => text(cell, self.dates, style, room),
        }
    }

    fn widest(&self, tables: &[&Table], style: &Style) -> usize {
        let shown = &self.shown;
        let most = match shown.holds {
            Holds::Bars => NARROWEST,
            _ if shown.column.elastic => style.columns().min(WIDEST_ELASTIC),
            _ => WIDEST_FIXED,
        };
        let widest = |table: &&Table| {
            let rows = table.rows.par_iter().with_min_len(1024);
            rows.map(|row| width(&self.text(row, style, most))).max()
        };
        let width = tables.iter().filter_map(widest).max().unwrap_or(0);
        width.max(shown.column.heading.len()).max(1)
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
pub(crate) fn fit(mut tracks: Vec<Track>, tables: &[&Table], style: &Style) -> Vec<Track> {
    let room = style.columns();
    if room < ROOMY && total(&tracks, Track::comfortable_width) > room {
        for track in tracks.iter_mut().filter(|track| track.shown.column.ranked) {
            track.is_brief = true;
            track.width = track.widest(tables, style);
        }
    }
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
