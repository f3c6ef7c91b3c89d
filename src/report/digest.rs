//! The default report: one screen of reasons, and the command to run next.
//!
//! It tries each of `SIZES` in turn, and takes the first whose lines fit the screen.

use super::blockers::{MAX_REASON_LINES, TopicTables, not_counted};
use super::groups::{is_attempt, is_workaround};
use super::lapses::Lapses;
use super::leads::{ATTEMPTS, WORKAROUNDS};
use super::loops::{self, Loop};
use super::totals::{BlockerTotals, DenialsById, Totals};
use super::{Audience, Cell, Column, Layout, Report, Table, View};
use crate::denial::{Blocker, Cause, Denial};

const SCREEN_LINES: usize = 60;
/// Lines are reckoned for a terminal of 80 columns. This much of a sentence surely fits on one,
/// and this much of a reason.
const SENTENCE_ROOM: usize = 78;
const REASON_ROOM: usize = 28;

/// The rows of each table and the lines of each reason, from the fullest report to the briefest.
#[rustfmt::skip]
const SIZES: [(usize, usize); 9] =
    [(10, MAX_REASON_LINES), (10, 2), (6, 2), (5, 2), (4, 2), (3, 2), (2, 2), (2, 1), (1, 1)];

/// The key of the table that ends the report.
pub(crate) const NEXT: &str = "next";

/// What the report holds at any size.
struct Digest<'a> {
    view: &'a View<'a>,
    headline: String,
    notes: Vec<String>,
    lapses: Lapses<'a>,
    loops: Vec<Loop<'a>>,
    /// The blockers that get a table of topics.
    detailed: &'a [(Blocker, &'a BlockerTotals)],
    topics: TopicTables<'a>,
    ending: [Table; 2],
}

/// `inputs` is what another command needs to read the same files, quoted for a shell. With `top`,
/// the report takes what room it needs.
pub(crate) fn digest(view: &View, inputs: &str, top: Option<usize>) -> Report {
    let totals = Totals::of(&view.scan.denials);
    let blockers = totals.blockers();
    let (detailed, brief, notes) = match blockers.partition_point(|(_, sum)| sum.is_counted) {
        // Someone who selects only uncounted kinds wants more than one line of them.
        0 => (&blockers[..], &[][..], view.notes()),
        counted => (&blockers[..counted], &blockers[counted..], Vec::from_iter(view.left_out())),
    };
    let (topics, loops) = (TopicTables::new(view, &totals), loops::find(&view.scan.denials));
    let weightiest = loops.first().map(Loop::latest).or(largest_topic(detailed, &topics.denials));
    let lapses = Lapses::of(view.scan);
    let next = next_step(view, inputs, &lapses, weightiest);
    let ending = [not_counted(view, &topics.denials, brief), next];
    let mut digest =
        Digest { view, headline: view.headline(), notes, lapses, loops, detailed, topics, ending };

    if top.is_some() {
        return digest.sized((view.top, MAX_REASON_LINES));
    }
    let [fuller @ .., briefest] = SIZES;
    // The names of the calls never take a further line.
    digest.topics.names_calls = false;
    let size = fuller.into_iter().find(|&size| lines(&digest.sized(size)) <= SCREEN_LINES);
    digest.topics.names_calls = true;
    digest.sized(size.unwrap_or(briefest))
}

impl Digest<'_> {
    fn sized(&mut self, (top, reason_lines): (usize, usize)) -> Report {
        let view = &View { top, ..*self.view };
        self.topics.reason_lines = reason_lines;
        let mut tables = Vec::from(self.lapses.tables(top, view.id_tail));
        tables.extend(WORKAROUNDS.tables(view));
        tables.extend(ATTEMPTS.tables(view));
        tables.push(loops::table(view, &self.loops));
        let blockers = self.detailed.iter();
        tables.extend(blockers.map(|&(blocker, sum)| self.topics.table(view, blocker, sum)));
        tables.extend(self.ending.clone());
        let mut report = Report::new(self.headline.clone(), self.notes.clone(), tables);
        report.keep_for(Audience::People);
        report
    }
}

/// Returns no fewer lines than the report takes in a terminal.
fn lines(report: &Report) -> usize {
    let opening = sentence_lines(report.notes.iter().chain([&report.headline]));
    // The blockers' tables share one line of headings.
    opening + 1 + report.tables.iter().map(table_lines).sum::<usize>()
}

fn sentence_lines<'a>(sentences: impl Iterator<Item = &'a String>) -> usize {
    sentences.map(|sentence| sentence.len().div_ceil(SENTENCE_ROOM)).sum()
}

fn table_lines(table: &Table) -> usize {
    let headings = usize::from(table.layout == Layout::Rows && table.caption.is_empty());
    let rows =
        table.rows.iter().filter_map(|row| table.columns.iter().zip(row).map(cell_lines).max());
    2 + headings + rows.sum::<usize>() + sentence_lines(table.notes.iter())
}

fn cell_lines((column, cell): (&Column, &Cell)) -> usize {
    match cell {
        // A word that does not fit leaves the end of its line empty.
        Cell::Text(text) if text.len() > REASON_ROOM => {
            column.lines.min((text.len() * 3 / 2).div_ceil(REASON_ROOM))
        }
        _ => 1,
    }
}

/// Returns the latest denial of the largest topic, of those that a change could mend if any can.
fn largest_topic<'a>(
    blockers: &[(Blocker, &BlockerTotals)],
    denials: &DenialsById<'a>,
) -> Option<&'a Denial> {
    let firsts =
        blockers.iter().filter_map(|(blocker, sum)| Some((blocker, sum.topics().first()?.1)));
    let largest = firsts.rev().max_by_key(|&(&blocker, sum)| (can_be_mended(blocker), sum.count));
    largest.map(|(_, sum)| denials.get(&sum.latest))
}

/// A person's No and an outage of the classifier call for no change of settings.
fn can_be_mended(blocker: Blocker) -> bool {
    !matches!(blocker, Blocker::UserRejected | Blocker::AutoModeNoVerdict)
}

/// A guard that did not hold comes first, then a workaround, an attempt at one, and the
/// `weightiest` denial.
fn next_step(view: &View, inputs: &str, lapses: &Lapses, weightiest: Option<&Denial>) -> Table {
    let denials = &view.scan.denials;
    let workaround = denials.iter().rfind(|denial| is_workaround(denial));
    let attempt = denials.iter().rfind(|denial| is_attempt(denial));
    let (purpose, command, denial) = match weightiest {
        _ if lapses.are_grave() => {
            ("see why the guards did not hold, and the remedy", "rules", None)
        }
        _ if workaround.is_some() => {
            ("see whether the agent got round a refusal", "show", workaround)
        }
        _ if attempt.is_some() => {
            ("see how the agent tried to get round a refusal", "show", attempt)
        }
        Some(denial) if wants_allow_rule(denial) => {
            ("get the allow rules that would let these calls run", "suggest", None)
        }
        Some(_) => ("see who stopped it, why, and what to change", "show", weightiest),
        None if view.scan.tally.files.is_empty() => return Table::default(),
        None => ("check the rules and hooks that are in force", "rules", None),
    };
    let id = denial.map(|denial| format!(" {}", view.short_id(denial))).unwrap_or_default();
    let line = format!("whodenied {command}{id} {inputs}");
    Table::verbatim(NEXT, &format!("Next, {purpose}:"), line.trim_end().into())
}

fn wants_allow_rule(denial: &Denial) -> bool {
    matches!(denial.cause, Some(Cause::NoAllowRule | Cause::DontAsk)) && denial.tool.is_some()
}
