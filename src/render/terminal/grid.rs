//! Rows under headings, fitted to the terminal.
//!
//! A *track* is a column with its width. Each starts as wide as its widest cell. If they do not
//! fit, the columns that may go under another do so, ranked lists are cut to their first item,
//! optional columns go, and then the widest elastic track gives up one character at a time. A bar
//! gets what is left.
//!
//! In 30 columns, a count of 5, an elastic call of 40 and an id of 6 end as 5, 15 and 6:
//!
//! ```text
//! Calls  Call             ID
//!    12  git push origi…  7uQf3k
//! ```

use std::borrow::Cow;
use std::io::{self, Write};

use jiff::Timestamp;
use rayon::prelude::*;

use crate::render::human::{self, BLOCK, Holds, Shown, around_mark, bar, shared_columns};
use crate::render::style::{BAR, QUIET, Style};
use crate::render::text::{Side, shorten, width, wrap};
use crate::render::write_batches;
use crate::report::{Cell, Table, is_recent};

/// The columns between two cells.
pub(super) const GAP: usize = 2;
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

pub(super) struct Grid<'a> {
    tracks: Vec<Track>,
    style: &'a Style,
}

impl<'a> Grid<'a> {
    /// The tables have the same columns.
    pub(super) fn fitting(tables: &[&Table], style: &'a Style) -> Grid<'a> {
        let tracks =
            shared_columns(tables).into_iter().map(|shown| Track::new(shown, tables, style));
        Grid { tracks: fit(tracks.collect(), tables, style), style }
    }

    pub(super) fn write_headings(&self, out: &mut dyn Write) -> io::Result<()> {
        for tier in [Track::upper as Tier, Track::lower] {
            let headings = self.tracks.iter().map(|track| tier(track).map_or("", Track::heading));
            let line = self.align(headings);
            if !line.is_empty() {
                writeln!(out, "{}", self.style.paint(QUIET, &line))?;
            }
        }
        Ok(())
    }

    pub(super) fn write_rows(&self, table: &Table, out: &mut dyn Write) -> io::Result<()> {
        write_batches(&table.rows, out, |batch, bytes| {
            batch.iter().try_for_each(|row| {
                self.write_tier(row, Track::upper, bytes)?;
                self.write_tier(row, Track::lower, bytes)
            })
        })
    }

    fn write_tier(&self, row: &[Cell], tier: Tier, out: &mut Vec<u8>) -> io::Result<()> {
        if self.tracks.iter().all(|track| tier(track).is_none()) {
            return Ok(());
        }
        let tracks = self.tracks.iter().map(tier);
        let cells: Vec<_> = tracks
            .map(|track| track.map_or(Vec::new(), |track| track.lines(row, self.style)))
            .collect();
        for at in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let line =
                self.align(cells.iter().map(|lines| lines.get(at).map_or("", |text| &**text)));
            let (words, bar) = line.split_at(line.trim_end_matches(BLOCK).len());
            writeln!(out, "{words}{}", self.style.paint(BAR, bar))?;
        }
        Ok(())
    }

    /// Pads a text for each track to its width. Numbers go to the right.
    fn align<'t>(&self, texts: impl Iterator<Item = &'t str>) -> String {
        let mut line = String::new();
        for (track, text) in self.tracks.iter().zip(texts) {
            let spare = track.width.saturating_sub(width(text));
            let before = if track.shown.holds == Holds::Numbers { spare } else { 0 };
            line.extend(std::iter::repeat_n(' ', before));
            line.push_str(text);
            line.extend(std::iter::repeat_n(' ', spare - before + GAP));
        }
        line.truncate(line.trim_end().len());
        line
    }
}

struct Track {
    shown: Shown,
    width: usize,
    /// If one of its rough times is old, all have their years.
    shows_years: bool,
    /// Of a ranked list it shows only the first item.
    is_brief: bool,
    /// A track that wraps would rather be this wide. Any other is cut wherever it ends.
    longest_word: usize,
    /// It follows on lines of its own in each row, and ends up as wide as this one.
    lower: Option<Box<Track>>,
}

/// Picks a track itself, or the one under it.
type Tier = fn(&Track) -> Option<&Track>;

impl Track {
    fn upper(&self) -> Option<&Track> {
        Some(self)
    }

    fn lower(&self) -> Option<&Track> {
        self.lower.as_deref()
    }

    fn heading(&self) -> &str {
        self.shown.column.heading
    }

    fn new(shown: Shown, tables: &[&Table], style: &Style) -> Track {
        let mut cells = tables.iter().flat_map(|table| &table.rows).map(|row| shown.cell(row));
        let shows_years =
            cells.any(|cell| matches!(*cell, Cell::Recency(time) if !is_recent(time, style.now)));
        let cells = tables.iter().flat_map(|table| &table.rows).map(|row| shown.cell(row));
        let longest_word = match shown.column.lines {
            1 => NARROWEST + GAP,
            _ => cells.map(longest_word).max().unwrap_or(0),
        };
        let mut track =
            Track { shown, width: 0, shows_years, is_brief: false, longest_word, lower: None };
        track.width = track.widest(tables, style);
        track
    }

    fn text<'a>(&self, row: &'a [Cell], style: &Style, room: usize) -> Cow<'a, str> {
        match self.shown.cell(row) {
            Cell::Text(list) if self.is_brief => {
                shorten(list.split(", ").next().unwrap_or(list), room, Side::Start)
            }
            &Cell::Bar { value, largest } => bar(value, largest, room).into(),
            &Cell::Recency(time) if self.shows_years => style.local(time, "%-d %b %Y").into(),
            &Cell::Recency(time) => roughly(time, style).into(),
            cell => human::line(cell, style, room),
        }
    }

    /// Returns the row's text, and under it what was wrapped or any carets.
    fn lines<'a>(&self, row: &'a [Cell], style: &Style) -> Vec<Cow<'a, str>> {
        let (cell, max_lines) = (self.shown.cell(row), self.shown.column.lines);
        if max_lines == 1 {
            let carets = Some(carets(cell, self.width)).filter(|carets| !carets.is_empty());
            return [self.text(row, style, self.width)]
                .into_iter()
                .chain(carets.map(Cow::from))
                .collect();
        }
        let whole = human::line(cell, style, self.width * (max_lines + 1));
        let lines =
            wrap(&whole, self.width).into_iter().zip(1..=max_lines).map(|(part, number)| {
                // The last line takes what is left, shortened.
                let end = if number == max_lines { whole.len() } else { part.end };
                shorten(&whole[part.start..end], self.width, Side::Start).into_owned().into()
            });
        lines.collect()
    }

    fn widest(&self, tables: &[&Table], style: &Style) -> usize {
        let room = match self.shown.holds {
            Holds::Bars => NARROWEST,
            _ if self.shown.column.elastic => style.columns().min(WIDEST_ELASTIC),
            _ => WIDEST_FIXED,
        };
        let widths = tables.iter().filter_map(|table| {
            let rows = table.rows.par_iter().with_min_len(1024);
            rows.map(|row| width(&self.text(row, style, room))).max()
        });
        widths.fold(self.shown.column.heading.len().max(1), usize::max)
    }

    fn can_shrink(&self) -> bool {
        let mut tiers = self.upper().into_iter().chain(self.lower());
        tiers.clone().any(|track| track.shown.column.elastic)
            && tiers.all(|track| self.width > NARROWEST.max(track.heading().len()))
    }

    fn comfortable_width(&self) -> usize {
        match self.shown.holds {
            Holds::Bars => 1,
            _ if self.shown.column.elastic => self.width.min(COMFORTABLE),
            _ => self.width,
        }
    }

    /// The track with the most excess shrinks next, and one that would break a word comes last.
    /// The `main` track ends up half as wide again as the others.
    fn excess(&self, main: Option<&str>) -> (bool, usize) {
        let is_main = Some(self.shown.column.key) == main;
        (self.width > self.longest_word, self.width * if is_main { 2 } else { 3 })
    }
}

/// A word that would be uncomfortably wide has to break anyway.
fn longest_word(cell: &Cell) -> usize {
    let Cell::Text(text) = cell else { return 0 };
    text.split(' ').map(str::len).filter(|&length| length <= COMFORTABLE).max().unwrap_or(0)
}

fn total(tracks: &[Track], width: impl Fn(&Track) -> usize) -> usize {
    tracks.iter().map(|track| width(track) + GAP).sum::<usize>().saturating_sub(GAP)
}

/// Elastic columns share what the others leave, and bars get the rest.
fn fit(mut tracks: Vec<Track>, tables: &[&Table], style: &Style) -> Vec<Track> {
    let room = style.columns();
    if total(&tracks, |track| track.width) > room {
        stack(&mut tracks);
    }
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
    let mut columns = tracks.iter().map(|track| track.shown.column);
    let main = columns.find(|column| column.lines > 1).map(|column| column.key);
    while total(&tracks, |track| track.width) > room
        && let Some(widest) = tracks
            .iter_mut()
            .filter(|track| track.can_shrink())
            .max_by_key(|track| track.excess(main))
    {
        widest.width -= 1;
    }
    if let Some(bar) = bar {
        match room.saturating_sub(total(&tracks, |track| track.width)) + 1 {
            ..NARROWEST_BAR => drop(tracks.remove(bar)),
            spare => tracks[bar].width = spare.min(WIDEST_BAR),
        }
    }
    for Track { width, lower, .. } in &mut tracks {
        lower.iter_mut().for_each(|lower| lower.width = *width);
    }
    tracks
}

fn stack(tracks: &mut Vec<Track>) {
    let lowers = Vec::from_iter(tracks.extract_if(.., |track| track.shown.column.under.is_some()));
    for lower in lowers {
        let key = lower.shown.column.under;
        match tracks.iter_mut().find(|track| Some(track.shown.column.key) == key) {
            Some(upper) => {
                upper.width = upper.width.max(lower.width);
                upper.lower = Some(Box::new(lower));
            }
            None => tracks.push(lower),
        }
    }
}

fn carets(cell: &Cell, room: usize) -> String {
    let Cell::Marked(text, _) = cell else { return String::new() };
    let [before, marked, _] =
        around_mark(cell, text).map(|part| width(&shorten(part, room + 2, Side::Start)));
    match marked.min(room.saturating_sub(before)) {
        0 => String::new(),
        visible => " ".repeat(before) + &"^".repeat(visible),
    }
}

fn roughly(time: Timestamp, style: &Style) -> String {
    const MINUTE: i64 = 60;
    const HOUR: i64 = 60 * MINUTE;
    const DAY: i64 = 24 * HOUR;
    match style.now.as_second() - time.as_second() {
        0..MINUTE => "just now".to_owned(),
        age @ MINUTE..HOUR => format!("{} min ago", age / MINUTE),
        age @ HOUR..DAY => format!("{} h ago", age / HOUR),
        _ => style.local(time, "%-d %b"),
    }
}
